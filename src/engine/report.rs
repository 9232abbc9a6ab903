//! An engine's event in onetree's words, and its delivery to the call pipeline.
//!
//! Free text is read from JSON as bytes: engines cut long output in the middle of a surrogate
//! pair, which is not a valid string.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::secrets;
use crate::call::{self, Action, Answer, Call, Described, Done, Edit, Replacement};
use crate::error::{Error, Result};
use crate::session::{Caller, SessionId};
use crate::{identity, text};

pub struct Report {
    pub caller: Caller,
    pub cwd: PathBuf,
    pub steps: Vec<Step>,
}

pub enum Step {
    /// The session began, or may have a new title.
    Greet,
    Before(Option<String>, Action),
    After(Option<String>, Action, Outcome),
    EndTurn,
    /// The conversation that this one replaced is over.
    EndPredecessor(SessionId),
    End,
}

impl Step {
    /// The end of a call of which only the id is known.
    pub fn close(id: String) -> Self {
        Self::After(Some(id), Action::Read, Outcome::default())
    }
}

/// [`Done`], owning its text.
#[derive(Default)]
pub struct Outcome {
    pub output: BString,
    pub original: Option<BString>,
    pub failed: bool,
    pub still_running: bool,
    pub approved: Option<call::ApprovedRun>,
}

impl Report {
    pub fn deliver(self) -> Result<Answer> {
        let Self {
            mut caller,
            cwd,
            steps,
        } = self;
        // An engine's own title may be the first prompt too.
        for title in [&mut caller.title, &mut caller.default_title] {
            *title = title.as_deref().and_then(secrets::leave_out);
        }
        if !cwd.is_absolute() {
            return Err(Error::new("`cwd` must be an absolute path"));
        }
        let call = |id, action| Call {
            caller: caller.clone(),
            cwd: cwd.clone(),
            id,
            action,
        };
        let mut all = Answer::default();
        for step in steps {
            let answer = match step {
                Step::Before(id, action) => call::before(&call(id, action))?,
                Step::After(id, action, outcome) => {
                    let done = Done {
                        output: &outcome.output,
                        original: outcome.original.as_ref().map(|text| text.as_slice()),
                        failed: outcome.failed,
                        still_running: outcome.still_running,
                        approved: outcome.approved.as_ref(),
                    };
                    let must_choose = matches!(&action, Action::Shell(text) if text.contains("onetree"))
                        && outcome.output.contains_str(identity::AMBIGUOUS);
                    let mut answer = call::after(&call(id, action), done)?;
                    if must_choose {
                        answer.notice = joined(answer.notice, Some(own_session(&caller)));
                    }
                    answer
                }
                Step::Greet => call::greet(&caller, &cwd).map(|()| Answer::default())?,
                Step::EndTurn => call::end_turn(&caller).map(|()| Answer::default())?,
                Step::EndPredecessor(id) => {
                    call::end(&Caller::new(id)).map(|()| Answer::default())?
                }
                Step::End => call::end(&caller).map(|()| Answer::default())?,
            };
            all.refuse = answer.refuse;
            all.notice = joined(all.notice, answer.notice);
            all.warnings.extend(answer.warnings);
        }
        Ok(all)
    }
}

fn joined(first: Option<String>, second: Option<String>) -> Option<String> {
    first.into_iter().chain(second).reduce(|a, b| a + "\n" + &b)
}

/// A command cannot tell which of several sub-agents runs it, but its hook can.
fn own_session(caller: &Caller) -> String {
    let id = text::shell_word(caller.id.as_str());
    format!("[one tree] Yours is --session {id}")
}

/// One search and replace.
#[derive(Deserialize)]
pub struct Swap {
    pub old: BString,
    pub new: BString,
    pub all: Option<bool>,
}

pub fn replacing(swaps: Vec<Swap>) -> Described {
    match &swaps[..] {
        [] => Described::Unknown,
        // That is how edit tools make a new file.
        [only] if only.old.is_empty() => Described::Content(only.new.to_vec()),
        _ => Described::Replace(
            swaps
                .iter()
                .map(|swap| Replacement {
                    old: swap.old.to_string(),
                    new: swap.new.to_string(),
                    all: swap.all.unwrap_or(false),
                })
                .collect(),
        ),
    }
}

pub fn edit(path: impl Into<PathBuf>, change: Described) -> Edit {
    Edit {
        path: path.into(),
        change,
        moved_from: None,
    }
}

/// The first line of a prompt, which names a session until its engine does.
pub fn headline(prompt: &[u8]) -> Option<String> {
    Some(prompt.trim().lines().next()?.to_str_lossy().into_owned())
}
