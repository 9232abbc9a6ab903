//! Evidence: finds out what a call wrote, and records it as surely as it is known.

pub mod commits;
pub mod declared;
mod described;
mod label;
pub mod scan;
pub mod trace;

pub use described::{Described, Replacement};
pub use label::label;

use crate::ledger::CallRecord;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::Loss;

/// A call that has run.
pub struct Ran<'a> {
    pub record: &'a CallRecord,
    pub by: Owner,
    pub ended: Timestamp,
    /// A shell call's text, as read and as it is shown.
    pub script: Option<&'a Script>,
    pub label: Option<String>,
    /// Whether one of its processes locked HEAD, where tracing can tell.
    pub moved_head: Option<bool>,
}

/// What an observer found.
#[derive(Debug, Default)]
pub struct Observed {
    /// The files that are the caller's writes.
    pub written: Vec<RepoPath>,
    pub losses: Vec<Loss>,
}

impl Observed {
    pub fn extend(&mut self, other: Self) {
        self.written.extend(other.written);
        self.losses.extend(other.losses);
    }
}

impl Ran<'_> {
    pub fn was_quick(&self) -> bool {
        !self.record.background
            && self.ended.since(self.record.ready) < crate::limits::QUICK_COMMAND
    }

    /// Whether its text runs one of these git commands.
    pub fn runs_git(&self, verbs: &[&str]) -> bool {
        self.script.is_some_and(|script| runs_git(script, verbs))
    }
}

fn runs_git(script: &Script, verbs: &[&str]) -> bool {
    script
        .invocations()
        .iter()
        .filter_map(crate::shell::Git::of)
        .any(|git| verbs.contains(&git.verb()))
}
