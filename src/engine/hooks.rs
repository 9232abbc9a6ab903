//! The hook format that Claude Code introduced and Codex adopted: the fields and answers that
//! the two have in common.
//!
//! Codex drops an answer that has a field it does not know, so nothing else may be added.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::report::{self, Outcome, Report, Step};
use super::{Engine, Reply, heard};
use crate::call::{Action, Answer};
use crate::debug::OrLog;
use crate::error::{Context, Result};
use crate::limits;
use crate::session::{Caller, SessionId};

/// What differs between the engines.
pub trait Dialect {
    const ENGINE: Engine;

    /// `None` for a tool that is no concern of ours.
    fn action(payload: &Payload) -> Result<Option<Action>>;

    fn outcome(payload: &Payload) -> Outcome;

    /// The calls whose end this event implies.
    fn ended_calls(payload: &Payload) -> Vec<String>;

    /// False for a prompt that may be the engine's own errand, which must not become a neighbour.
    fn is_conversation(_payload: &Payload) -> bool {
        true
    }

    /// Prepares a session that starts or is resumed in `cwd`.
    fn start(_cwd: &Path) -> Result<()> {
        Ok(())
    }

    /// Asked only when a turn starts or ends, since it may read a file.
    fn title(payload: &Payload) -> Option<String>;
}

#[derive(Deserialize)]
pub struct Payload<'a> {
    pub hook_event_name: Event,
    pub session_id: SessionId,
    cwd: PathBuf,
    agent_id: Option<SessionId>,
    pub transcript_path: Option<PathBuf>,
    pub session_title: Option<BString>,
    pub prompt: Option<BString>,
    #[serde(default)]
    pub tool_name: String,
    tool_use_id: Option<String>,
    pub parent_tool_use_id: Option<String>,
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
    pub error: Option<BString>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStop,
    SessionEnd,
    /// Also every event of Cursor, which runs Claude Code's hooks with names of its own.
    #[serde(other)]
    Other,
}

impl Payload<'_> {
    pub fn input<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.tool_input.map_or("null", RawValue::get))
            .context("cannot read the tool's input")
    }

    /// The default for a response of another shape: the call has ended all the same.
    pub fn response<T: DeserializeOwned + Default>(&self) -> T {
        self.tool_response
            .and_then(|raw| serde_json::from_str(raw.get()).ok())
            .unwrap_or_default()
    }

    fn report<D: Dialect>(&self) -> Result<Report> {
        let mut caller = Caller::new(self.agent_id.as_ref().unwrap_or(&self.session_id).clone());
        caller.parent = (caller.id != self.session_id).then(|| self.session_id.clone());
        let is_turn_edge = matches!(
            self.hook_event_name,
            Event::SessionStart | Event::UserPromptSubmit | Event::Stop
        );
        if is_turn_edge && caller.parent.is_none() {
            caller.title = D::title(self);
            // What the engine itself submits is in tags.
            let typed = self
                .prompt
                .as_ref()
                .filter(|prompt| !prompt.starts_with(b"<"));
            caller.default_title = typed.and_then(|prompt| report::headline(prompt));
        }
        let id = self.tool_use_id.clone();
        let step = match self.hook_event_name {
            // A window that is only open is nobody's neighbour.
            Event::SessionStart => caller.title.is_some().then_some(Step::Greet),
            Event::UserPromptSubmit => D::is_conversation(self).then_some(Step::Greet),
            Event::PreToolUse => D::action(self)?.map(|action| Step::Before(id, action)),
            Event::PostToolUse | Event::PostToolUseFailure => {
                D::action(self)?.map(|action| Step::After(id, action, D::outcome(self)))
            }
            Event::Stop => Some(Step::EndTurn),
            Event::SubagentStop => caller.parent.is_some().then_some(Step::End),
            Event::SessionEnd => Some(Step::End),
            Event::Other => None,
        };
        // A generated title is there only once the first turn is under way.
        let renamed = self.hook_event_name == Event::Stop && caller.title.is_some();
        let steps = D::ended_calls(self)
            .into_iter()
            .map(Step::close)
            .chain(renamed.then_some(Step::Greet))
            .chain(step)
            .collect();
        Ok(Report {
            caller,
            cwd: self.cwd.clone(),
            steps,
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<ForModel>,
    /// Shown to the user alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum ForModel {
    Denial {
        hook_event_name: Event,
        permission_decision: &'static str,
        permission_decision_reason: String,
    },
    Context {
        hook_event_name: Event,
        additional_context: String,
    },
}

pub fn answer<D: Dialect>(event: &[u8]) -> Result<Reply> {
    let payload: Payload = serde_json::from_slice(event)
        .with_context(|| format!("not an event of {}", D::ENGINE.title()))?;
    let hook_event_name = payload.hook_event_name;
    let report = payload.report::<D>()?;
    if !report.steps.is_empty() {
        heard::note(D::ENGINE);
    }
    let started = (hook_event_name == Event::SessionStart).then(|| D::start(&payload.cwd));
    let Answer {
        refuse,
        notice,
        mut warnings,
    } = report.deliver().unwrap_or_else(|error| Answer {
        warnings: vec![error],
        ..Answer::default()
    });
    warnings.extend(started.and_then(Result::err));
    let denial = refuse.map(|permission_decision_reason| ForModel::Denial {
        hook_event_name,
        permission_decision: "deny",
        permission_decision_reason,
    });
    let context = notice.map(|additional_context| ForModel::Context {
        hook_event_name,
        additional_context,
    });
    let response = Response {
        hook_specific_output: denial.or(context),
        system_message: warnings
            .first()
            .map(|warning| format!("onetree: {warning}")),
    };
    Ok(Reply {
        json: serde_json::to_string(&response)?,
        problems: warnings,
    })
}

/// The lines that hold `needle` near the end of an engine's own JSON Lines file, newest first.
/// Those files are no public interface, so any trouble gives no lines.
pub fn latest_records<T: DeserializeOwned>(path: &Path, needle: &str) -> Vec<T> {
    let tail = || {
        let file = File::options()
            .read(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)
            .ok()?;
        let length = file.metadata().or_log()?.len();
        let start = length.saturating_sub(limits::TITLE_SEARCH_BYTES);
        let mut bytes = vec![0; (length - start) as usize];
        file.read_exact_at(&mut bytes, start)
            .or_log()
            .map(|()| bytes)
    };
    tail()
        .unwrap_or_default()
        .rsplit_str("\n")
        .filter(|line| line.contains_str(needle))
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}
