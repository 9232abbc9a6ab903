//! A hook's event, under whichever names its engine gives the fields.
//!
//! Some engines send a field under two names at once, which serde's aliases reject.

use std::collections::BTreeMap;
use std::path::PathBuf;

use bstr::BString;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::error::{Context, Result};
use crate::session::{Caller, SessionId};

/// A JSON object whose values are read only when asked for.
#[derive(Default, Deserialize)]
pub struct Fields<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// No fields, for a value that is no object.
    pub fn of(value: Option<&'a RawValue>) -> Self {
        value.and_then(read).unwrap_or_default()
    }

    /// The first of these fields that has a value.
    pub fn raw(&self, names: &[&str]) -> Option<&'a RawValue> {
        let mut present = names.iter().filter_map(|name| self.0.get(*name).copied());
        present.find(|value| value.get() != "null")
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(&[name]).is_some()
    }

    /// `None` also for a value of another type.
    pub fn get<T: Deserialize<'a>>(&self, names: &[&str]) -> Option<T> {
        read(self.raw(names)?)
    }

    pub fn optional<T: Deserialize<'a>>(&self, names: &[&str]) -> Result<Option<T>> {
        let value = self.raw(names).map(|raw| serde_json::from_str(raw.get()));
        value
            .transpose()
            .with_context(|| format!("cannot read `{}`", names[0]))
    }

    pub fn required<T: Deserialize<'a>>(&self, names: &[&str]) -> Result<T> {
        self.optional(names)?
            .with_context(|| format!("missing field `{}`", names[0]))
    }
}

pub fn read<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

pub struct Payload<'a> {
    pub event_name: String,
    /// The main conversation's, also in most engines' sub-agents.
    pub session: SessionId,
    pub caller: Caller,
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    pub prompt: Option<BString>,
    pub tool_name: String,
    pub call_id: Option<String>,
    pub raw_input: Option<&'a RawValue>,
    pub input: Fields<'a>,
    pub response: Option<&'a RawValue>,
    /// For what only one engine sends.
    pub fields: Fields<'a>,
}

impl<'a> Payload<'a> {
    pub fn new(fields: Fields<'a>) -> Result<Self> {
        let session: SessionId =
            fields.required(&["conversation_id", "session_id", "sessionId"])?;
        let agent = fields.optional(&["agent_id"])?;
        let mut caller = Caller::new(agent.unwrap_or_else(|| session.clone()));
        let parent = fields.get(&["parent_agent_id"]);
        caller.parent = parent
            .or_else(|| Some(session.clone()))
            .filter(|parent| *parent != caller.id);
        let roots: Vec<PathBuf> = fields.get(&["workspace_roots"]).unwrap_or_default();
        let given: Option<PathBuf> = fields.optional(&["cwd"])?;
        let mut folders = given.into_iter().chain(roots);
        let raw_input = fields.raw(&["tool_input", "toolInput"]);
        Ok(Self {
            event_name: fields.required(&["hook_event_name", "hookEventName"])?,
            session,
            caller,
            cwd: folders
                .find(|folder| !folder.as_os_str().is_empty())
                .context("missing field `cwd`")?,
            transcript: fields.get(&["transcript_path"]),
            prompt: fields.get(&["prompt"]),
            tool_name: fields.get(&["tool_name", "toolName"]).unwrap_or_default(),
            call_id: fields.get(&["tool_use_id", "toolUseId"]),
            raw_input,
            input: Fields::of(raw_input),
            response: fields.raw(&[
                "tool_response",
                "toolResponse",
                "tool_result",
                "tool_output",
            ]),
            fields,
        })
    }
}
