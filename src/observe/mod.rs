//! Evidence: finds out what a call wrote, and records it as surely as it is known.

pub mod commits;
pub mod declared;
pub mod pending;
pub mod revealed;
pub mod scan;
pub mod trace;

use crate::ledger::{CallRecord, Evidence, Means, WriteKind};
use crate::limits;
use crate::record::Credit;
use crate::session::Owner;
use crate::shell::{Script, Tool};
use crate::time::Timestamp;
use crate::work::Work;

/// The git commands that can take uncommitted work away.
const WIPING: [&str; 6] = ["reset", "checkout", "restore", "stash", "rm", "clean"];

/// The git commands that can leave HEAD on another branch, or on none.
const SWITCHING: [&str; 7] = [
    "checkout", "switch", "branch", "rebase", "bisect", "pull", "stash",
];

/// The part of a shell call after its permission prompt.
#[derive(Debug, Clone)]
pub struct ApprovedRun {
    pub took: std::time::Duration,
    /// The lines that came or went in any file in that time, by whoever's doing.
    pub changed_lines: Vec<u8>,
}

/// A call that has run.
#[derive(Clone)]
pub struct Ran<'a> {
    pub record: &'a CallRecord,
    pub by: Owner,
    pub ended: Timestamp,
    /// A shell call's text, as read and as it is shown. Its shell has left a detached one's behind.
    pub script: Option<Script>,
    pub label: Option<String>,
    /// Whether one of its processes locked HEAD, where tracing can tell.
    pub moved_head: Option<bool>,
    pub approved: Option<&'a ApprovedRun>,
    /// It had no `after`, so nobody knows when it ended, or whether it began.
    pub is_abandoned: bool,
}

impl<'a> Ran<'a> {
    /// The command is read as it was at the `before`: the session's folder may have changed since.
    pub fn new(work: &Work, record: &'a CallRecord, ended: Timestamp) -> Self {
        let script = work.script_of(record);
        Self {
            record,
            by: record.session.clone().into(),
            ended,
            label: script
                .as_ref()
                .map(|script| script.label(&work.checkout().root)),
            script: script.filter(|_| !record.is_detached),
            moved_head: None,
            approved: None,
            is_abandoned: false,
        }
    }

    fn credit<'c>(&self, evidence: Evidence, kind: WriteKind) -> Credit<'c> {
        Credit::new(&self.by, evidence, kind, self.label.as_deref())
    }

    /// Whether this moment, as the file system tells time, is too near the call's start for a
    /// permission prompt or a test run to lie in between.
    fn is_soon(&self, moment: Timestamp) -> bool {
        moment.since(self.record.began.on_system_clock()) <= limits::soon()
    }

    fn is_unattended(&self) -> bool {
        self.record.background || self.is_abandoned
    }

    fn was_quick(&self) -> bool {
        !self.is_unattended() && self.is_soon(self.ended.on_system_clock())
    }

    /// Whether a change of branch meanwhile counts as its own doing.
    pub fn may_have_switched(&self) -> bool {
        self.was_quick() || self.runs_git(&SWITCHING)
    }

    /// Whether its text runs one of these git commands.
    pub fn runs_git(&self, verbs: &[&str]) -> bool {
        self.script
            .as_ref()
            .is_some_and(|script| runs_git(script, verbs))
    }
}

fn means_of(tool: Option<Tool>) -> Means {
    match tool {
        Some(Tool::Editor) => Means::Hand,
        Some(Tool::Formatter | Tool::FolderFormatter) => Means::Formatter,
        _ => Means::Program,
    }
}

pub fn runs_git(script: &Script, verbs: &[&str]) -> bool {
    script
        .invocations()
        .iter()
        .filter_map(crate::shell::Git::of)
        .any(|git| verbs.contains(&git.verb()))
}
