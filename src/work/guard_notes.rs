//! Reads the guard's notes: whose the merge in progress and the stash entries are, and what a
//! session has been warned of.

use bstr::ByteSlice;
use gix::ObjectId;

use super::Work;
use crate::git::Oid;
use crate::ledger::{Fact, GuardNote, Pending, Position, Record, Stamp};
use crate::limits;
use crate::session::Owner;
use crate::time::Timestamp;

/// The first of these files that exists was written when the operation began, and is not again.
pub const OPERATION_MARKS: [&str; 6] = [
    "rebase-merge/onto",
    "rebase-apply/last",
    "sequencer/head",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
];

#[derive(Clone, Copy)]
pub struct GuardNotes<'w>(&'w Work);

impl Work {
    pub fn guard_notes(&self) -> GuardNotes<'_> {
        GuardNotes(self)
    }
}

impl<'w> GuardNotes<'w> {
    pub fn record(&self, by: &Owner, fact: Fact) -> Record {
        let (by, at) = (by.clone(), self.0.now());
        Record::Guard(GuardNote { by, at, fact })
    }

    fn has_reftable(&self) -> bool {
        self.0.checkout().common_dir.join("reftable").exists()
    }

    pub fn operation(&self) -> Option<Pending> {
        // A reftable holds the last two marks as refs.
        let message = self.has_reftable().then_some("MERGE_MSG");
        let mut marks = OPERATION_MARKS.into_iter().chain(message);
        let mark = marks.find_map(|name| self.0.checkout().git_dir.join(name).metadata().ok())?;
        Some(Pending::Operation(Stamp::from(&mark).modified))
    }

    /// The stash entries, newest first. All worktrees of a repository share them.
    pub fn stashes(&self) -> Vec<Oid> {
        let id = |hex: &[u8]| ObjectId::from_hex(hex).ok().map(Oid);
        if self.has_reftable() {
            let list = |repo: &crate::git::Repo| repo.git(["stash", "list", "--format=%H"]);
            let list = self.0.repo().and_then(list).unwrap_or_default();
            return list.lines().filter_map(id).collect();
        }
        let log = self.0.checkout().common_dir.join("logs/refs/stash");
        let log = std::fs::read(log).unwrap_or_default();
        let entries = log.lines().rev();
        entries.filter_map(|it| id(it.fields().nth(1)?)).collect()
    }

    /// Who started it, where that was noted, and whether it is sure.
    pub fn starter(&self, pending: Pending) -> Option<(&'w Owner, Position, bool)> {
        let mut notes = self.0.ledger().state().guard.iter();
        notes.find_map(|(position, note)| match note.fact {
            Fact::Started { what, sure } if what == pending => Some((&note.by, *position, sure)),
            _ => None,
        })
    }

    /// What has lately been noted of an owner, since it last committed.
    pub fn since_commit(&self, by: &'w Owner) -> impl Iterator<Item = &'w Fact> + use<'w> {
        let notes = self.0.ledger().state().guard.iter().map(|(_, note)| note);
        let (since, now) = (self.last_commit(by), self.0.now());
        let is_current = move |at| Some(at) > since && now.since(at) <= limits::WARNING_KEEP;
        let current = notes.filter(move |note| note.by == *by && is_current(note.at));
        current.map(|note| &note.fact)
    }

    fn last_commit(&self, by: &Owner) -> Option<Timestamp> {
        let mut commits = self.0.ledger().state().commits.iter();
        commits.rfind(|it| it.1 == *by).map(|it| it.2)
    }

    /// What a compaction keeps.
    pub fn still_needed(&self) -> Vec<(Position, Record)> {
        let stashes = once_cell::unsync::Lazy::new(|| self.stashes());
        let is_needed = |note: &GuardNote| match &note.fact {
            Fact::Started { what, .. } => match what {
                Pending::Stash(id) => stashes.contains(id),
                operation => self.operation() == Some(*operation),
            },
            _ if self.0.now().since(note.at) > limits::WARNING_KEEP => false,
            Fact::Copied(_, files) => !files.is_empty(),
            _ => Some(note.at) > self.last_commit(&note.by),
        };
        let notes = self.0.ledger().state().guard.iter();
        notes
            .filter(|(_, note)| is_needed(note))
            .map(|(position, note)| (*position, Record::Guard(note.clone())))
            .collect()
    }
}
