//! Evidence: finds out what a call wrote, and records it as surely as it is known.

pub mod commits;
pub mod declared;
mod described;
pub mod patch;
pub mod scan;
pub mod trace;

pub use described::{Described, Replacement};

use crate::ledger::CallRecord;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::Loss;

/// The git commands that can leave HEAD on another branch, or on none.
const SWITCHING: [&str; 7] = [
    "checkout", "switch", "branch", "rebase", "bisect", "pull", "stash",
];

/// A call that has run.
#[derive(Clone)]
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

    /// Whether a change of branch meanwhile counts as its own doing.
    pub fn may_have_switched(&self) -> bool {
        self.was_quick() || self.runs_git(&SWITCHING)
    }

    fn unstashes(&self) -> bool {
        let invocations = self.script.iter().flat_map(|script| script.invocations());
        invocations
            .filter_map(crate::shell::Git::of)
            .any(|git| git.unstashes())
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
