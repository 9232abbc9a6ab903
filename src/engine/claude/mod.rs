//! Claude Code's tools and titles.

pub mod shell;

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::Engine;
use super::hooks::{Dialect, Event, Payload, latest_records};
use super::report::{self, Outcome, Swap};
use crate::call::{Action, Described};
use crate::error::Result;

pub struct Claude;

const TOOLS: &str = "Bash|Edit|Write|MultiEdit|NotebookEdit";

/// The events that `install` asks for, with the tools that each is limited to.
pub const HOOKS: &[(&str, Option<&str>)] = &[
    ("SessionStart", None),
    ("UserPromptSubmit", None),
    ("PreToolUse", Some(TOOLS)),
    // The further ones fetch a background command's output.
    (
        "PostToolUse",
        Some("Bash|Edit|Write|MultiEdit|NotebookEdit|Read|TaskOutput|BashOutput"),
    ),
    ("PostToolUseFailure", Some(TOOLS)),
    ("Stop", None),
    ("SubagentStop", None),
    ("SessionEnd", None),
];

#[derive(Deserialize)]
struct Bash {
    command: BString,
}

#[derive(Deserialize)]
struct FileTool {
    #[serde(alias = "notebook_path")]
    file_path: PathBuf,
    content: Option<BString>,
    #[serde(default)]
    edits: Vec<Swap>,
}

/// The fields that we read, of every tool's response.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Response {
    stdout: BString,
    stderr: BString,
    background_task_id: Option<String>,
    #[serde(alias = "original_file", alias = "originalFileContents")]
    original_file: Option<BString>,
    #[serde(alias = "task")]
    file: Option<Fetched>,
}

#[derive(Deserialize)]
struct Fetched {
    #[serde(default, alias = "output")]
    content: BString,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TitleRecord {
    custom_title: Option<String>,
    ai_title: Option<String>,
}

impl Dialect for Claude {
    const ENGINE: Engine = Engine::Claude;

    fn action(payload: &Payload) -> Result<Option<Action>> {
        let tool = payload.tool_name.as_str();
        Ok(match tool {
            "Bash" => Some(Action::Shell(payload.input::<Bash>()?.command.to_string())),
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => {
                let file: FileTool = payload.input()?;
                let change = match (tool, file.content) {
                    ("Edit", _) => report::replacing(vec![as_applied(payload.input()?)]),
                    (_, Some(content)) => Described::Content(content.into()),
                    _ => report::replacing(file.edits.into_iter().map(as_applied).collect()),
                };
                Some(Action::Edit(vec![report::edit(file.file_path, change)]))
            }
            _ if payload.hook_event_name != Event::PostToolUse => None,
            "Read" => holds_output(&payload.input::<FileTool>()?.file_path).then_some(Action::Read),
            "TaskOutput" | "BashOutput" => Some(Action::Read),
            _ => None,
        })
    }

    fn outcome(payload: &Payload) -> Outcome {
        let response: Response = payload.response();
        let fetched = response.file.map(|file| file.content);
        let parts = [
            Some(response.stdout),
            Some(response.stderr),
            fetched,
            payload.error.clone(),
        ];
        Outcome {
            output: bstr::join("\n", parts.into_iter().flatten()).into(),
            original: response.original_file,
            failed: payload.hook_event_name == Event::PostToolUseFailure,
            still_running: response.background_task_id.is_some(),
        }
    }

    /// The end of a background command comes as a prompt.
    fn ended_calls(payload: &Payload) -> Vec<String> {
        let prompt = payload
            .prompt
            .as_ref()
            .filter(|p| p.starts_with(b"<task-notification>"));
        let id = |rest: &[u8]| Some(rest.split_once_str("</")?.0.to_str().ok()?.to_owned());
        prompt
            .iter()
            .flat_map(|p| p.split_str("<tool-use-id>").skip(1))
            .filter_map(id)
            .collect()
    }

    fn start(cwd: &Path) -> Result<()> {
        shell::install(cwd)
    }

    fn title(payload: &Payload) -> Option<String> {
        if let Some(title) = &payload.session_title {
            return Some(title.to_string());
        }
        let records: Vec<TitleRecord> =
            latest_records(payload.transcript_path.as_ref()?, "-title\"");
        let given = records
            .iter()
            .find_map(|record| record.custom_title.clone());
        given.or_else(|| records.into_iter().find_map(|record| record.ai_title))
    }
}

/// Claude Code deletes the line end after deleted text too. Where there is none, this matches
/// nothing, and the change from the file that the tool found counts.
fn as_applied(mut swap: Swap) -> Swap {
    if swap.new.is_empty() && swap.old.last().is_some_and(|last| *last != b'\n') {
        swap.old.push(b'\n');
    }
    swap
}

/// Whether Claude Code keeps a command's output there: one in the background, or a long one.
fn holds_output(path: &Path) -> bool {
    let is_in = |folder| path.parent().is_some_and(|parent| parent.ends_with(folder));
    is_in("tasks") && path.extension().is_some_and(|end| end == "output") || is_in("tool-results")
}
