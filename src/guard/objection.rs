//! What is wrong with a push, although it removes nothing, and the way on.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::context::GuardContext;
use super::own_branch::{self, Part};
use crate::branch::{self, Branches};
use crate::error::Result;
use crate::shell::{Invocation, Script};
use crate::text::shell_word;

#[derive(Debug)]
pub enum Objection {
    /// It would publish these commits, in words, which have a branch of their own.
    Held(String),
    /// It would send this branch of the caller's without what the same call commits.
    Late(String),
    /// Its hook would see the work of these sessions.
    Hook {
        names: Vec<String>,
        /// Whether `onetree push` sends the same to the same place.
        has_equivalent: bool,
    },
}

impl Objection {
    /// What to run in place of `push`, with what that is for.
    pub fn way_on(
        &self,
        context: &GuardContext,
        cwd: &Path,
        script: &Script,
        push: &Invocation,
    ) -> Result<(&'static str, String)> {
        let is_other = matches!(
            self,
            Self::Hook {
                has_equivalent: false,
                ..
            }
        );
        if !is_other && let Some(offer) = own_branch::offer(context, cwd, script, Some(Part::Push))?
        {
            return Ok(offer);
        }
        let folder = push.folder().filter(|it| *it != cwd);
        let enter = folder.map(|it| format!("cd {} && ", shell_word(it.as_os_str().as_bytes())));
        let enter = enter.unwrap_or_default();
        let typed = match push.is_plain() {
            true => push.to_string(),
            false => "YOUR-GIT-PUSH".to_owned(),
        };
        let is_all = (script.invocations().iter()).all(|it| it == push || it.only_reads());
        let (work, caller) = (context.work, context.caller);
        Ok(match self {
            Self::Hook { .. } => (
                match is_all {
                    true => "To do the same with the hook on just what is committed",
                    false => {
                        "To push with the hook on just what is committed, after the rest of the command"
                    }
                },
                format!("{enter}onetree run --alone=head -- {typed}"),
            ),
            Self::Late(_) => (
                "To push, in a call of its own after the rest of the command",
                format!("{enter}{typed}"),
            ),
            Self::Held(_) => {
                let branches = Branches::existing(work.repo()?)?;
                let own = branches.of(caller, work.head()?);
                let name = match own.is_some_and(|at| !branches.0[at].closed) {
                    true => String::new(),
                    false => format!(" {}", shell_word(branch::free_name(work, caller)?)),
                };
                (
                    "Push a branch of your own there instead, by its name. To get that",
                    format!("{enter}onetree branch{name}"),
                )
            }
        })
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Held(commits) => write!(f, "would publish {commits}"),
            Self::Late(branch) => write!(
                f,
                "would send {branch} as it is now: git's commits reach it when the call ends"
            ),
            Self::Hook { names, .. } => write!(
                f,
                "would run the pre-push hook on uncommitted work of {}",
                names.join(" and ")
            ),
        }
    }
}
