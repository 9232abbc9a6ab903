//! Codex's tools and titles.

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::hooks::{Dialect, Event, Payload, latest_records};
use super::report::Outcome;
use super::{Engine, patch};
use crate::call::Action;
use crate::error::Result;

pub struct Codex;

const TOOLS: &str = "Bash|apply_patch";

/// The events that `install` asks for, with the tools that each is limited to.
pub const HOOKS: &[(&str, Option<&str>)] = &[
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    ("PreToolUse", Some(TOOLS)),
    ("PostToolUse", Some(TOOLS)),
    ("Stop", None),
    ("SubagentStop", None),
    ("SessionEnd", None),
];

#[derive(Deserialize)]
struct Input {
    command: BString,
}

#[derive(Deserialize)]
struct IndexRecord {
    id: String,
    thread_name: String,
}

impl Dialect for Codex {
    const ENGINE: Engine = Engine::Codex;

    fn action(payload: &Payload) -> Result<Option<Action>> {
        let command = || payload.input::<Input>().map(|input| input.command);
        Ok(match payload.tool_name.as_str() {
            "Bash" => Some(Action::Shell(command()?.to_string())),
            "apply_patch" => Some(Action::Edit(patch::edits(&command()?.to_str_lossy()))),
            _ => None,
        })
    }

    fn outcome(payload: &Payload) -> Outcome {
        Outcome {
            output: payload.response(),
            ..Outcome::default()
        }
    }

    /// Codex turns a shell call that is only `apply_patch <<EOF` into a patch, and never ends it.
    fn ended_calls(payload: &Payload) -> Vec<String> {
        let replaced =
            payload.hook_event_name == Event::PreToolUse && payload.tool_name == "apply_patch";
        payload
            .parent_tool_use_id
            .iter()
            .filter(|_| replaced)
            .cloned()
            .collect()
    }

    /// Titles are generated in a thread that has no transcript, and never reports its end.
    fn is_conversation(payload: &Payload) -> bool {
        payload.transcript_path.is_some()
    }

    fn title(payload: &Payload) -> Option<String> {
        let id = payload.session_id.as_str();
        let index = Engine::Codex
            .user_folder()
            .ok()?
            .join("session_index.jsonl");
        let records: Vec<IndexRecord> = latest_records(&index, id);
        Some(
            records
                .into_iter()
                .find(|record| record.id == id)?
                .thread_name,
        )
    }
}
