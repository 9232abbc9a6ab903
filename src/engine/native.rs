//! The native protocol, for any harness. `docs/harness.md` is its reference.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::report::{self, Outcome, Report, Step, Swap};
use super::{Engine, Reply, heard, patch};
use crate::call::{Action, Described};
use crate::error::{Context, Error, Result};
use crate::session::{Caller, SessionId};

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Event {
    event: Kind,
    session: SessionId,
    cwd: BString,
    title: Option<BString>,
    parent: Option<String>,
    predecessor: Option<SessionId>,
    engine: Option<String>,
    call: Option<String>,
    command: Option<BString>,
    writes: Option<Vec<BString>>,
    content: Option<BString>,
    replace: Option<Vec<Swap>>,
    patch: Option<BString>,
    output: Option<BString>,
    failed: Option<bool>,
    running: Option<bool>,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Before,
    After,
    Idle,
    End,
}

#[derive(Serialize, Default)]
struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    refuse: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub fn answer(event: &[u8]) -> Result<Reply> {
    let event: Event = serde_json::from_slice(event).context("not a native event")?;
    if let Some(engine) = event
        .engine
        .as_ref()
        .and_then(|name| Engine::from_str(name, true).ok())
    {
        heard::note(engine);
    }
    let answer = event.report()?.deliver()?;
    let said = answer.refuse.is_some() || answer.notice.is_some();
    let response = Response {
        refuse: answer.refuse,
        notice: answer.notice,
        error: answer
            .warnings
            .first()
            .filter(|_| !said)
            .map(Error::to_string),
    };
    Ok(Reply {
        json: serde_json::to_string(&response)?,
        problems: answer.warnings,
    })
}

pub fn failure(error: &Error) -> String {
    let response = Response {
        error: Some(error.to_string()),
        ..Response::default()
    };
    serde_json::to_string(&response).unwrap_or_default()
}

impl Event {
    fn report(mut self) -> Result<Report> {
        let step = match self.event {
            Kind::Before => Step::Before(self.call.take(), self.action()?),
            Kind::After => {
                let outcome = Outcome {
                    output: self.output.take().unwrap_or_default(),
                    failed: self.failed.unwrap_or(false),
                    still_running: self.running.unwrap_or(false),
                    ..Outcome::default()
                };
                Step::After(self.call.take(), self.action()?, outcome)
            }
            Kind::Idle => Step::EndTurn,
            Kind::End => Step::End,
        };
        let parent = self
            .parent
            .filter(|id| !id.is_empty() && id != self.session.as_str());
        let caller = Caller {
            title: self.title.map(|title| title.to_string()),
            parent: parent.as_deref().map(SessionId::new).transpose()?,
            predecessor: self.predecessor,
            ..Caller::new(self.session)
        };
        Ok(Report {
            caller,
            cwd: path(self.cwd),
            steps: vec![step],
        })
    }

    fn action(&mut self) -> Result<Action> {
        let mut writes = self.writes.take().unwrap_or_default();
        if writes.iter().any(|path| path.is_empty()) {
            return Err(Error::new("a path in `writes` is empty"));
        }
        let content = self
            .content
            .take()
            .map(|text| Described::Content(text.into()));
        let change = content.or(self.replace.take().map(report::replacing));
        Ok(match (&self.command, &self.patch, change, writes.len()) {
            (None, None, None, 0) => Action::Read,
            (Some(command), None, None, 0) => Action::Shell(command.to_string()),
            (None, Some(text), None, _) => Action::Edit(patch::edits(&text.to_str_lossy())),
            (None, None, Some(change), 1) => {
                Action::Edit(vec![report::edit(path(writes.remove(0)), change)])
            }
            (None, None, None, _) => {
                let edit = |written| report::edit(path(written), Described::Unknown);
                Action::Edit(writes.into_iter().map(edit).collect())
            }
            (None, None, Some(_), _) => {
                return Err(Error::new(
                    "`content` and `replace` need exactly one path in `writes`",
                ));
            }
            _ => {
                return Err(Error::new(
                    "a call has only one of `command`, `writes` and `patch`",
                ));
            }
        })
    }
}

fn path(bytes: BString) -> PathBuf {
    OsString::from_vec(bytes.into()).into()
}
