//! Lines to owners. Pure: no files, no clock.
//!
//! A [`Weave`] holds every line of one file that is in HEAD, on disk, or was either a moment ago,
//! each marked with the change that added it and the change that removed it. HEAD, the disk and
//! "HEAD plus one owner's work" are all filters over that one sequence, so no merge can conflict.
//! It reads text, not syntax: `docs/ownership.md` lists what that gets wrong.

mod align;
mod blocks;
mod change;
mod doubles;
mod edit;
mod format;
mod group;
mod head;
mod hunk;
mod import;
mod join;
mod kind;
mod literals;
mod meaning;
mod moves;
mod names;
mod needs;
mod parentheses;
mod put_back;
mod render;
mod restore;
mod rule;
mod run;
mod select;
mod settle;
mod shape;
mod slide;
mod step;
mod stored;
mod summary;
#[cfg(test)]
mod tests;
mod token;
mod touch;
mod unsure;
mod version;
mod whole_file;
mod write;

pub use change::{Author, Claimed};
pub use names::with_merged_imports;
pub use restore::{Moments, Restored};
pub use select::{Choice, OnDoubt, Selection, Stop};
pub use step::{Intent, Outcome, Step};
pub use summary::{Doubt, Share, Summary, UnsureShare};
pub use unsure::DoubtfulLine;
pub use version::Version;

use crate::path::RepoPath;
use change::Changes;
use kind::Kind;
use run::{Marks, Run};
use version::{Body, Parts};
use whole_file::WholeFileValue;

/// One file's uncommitted work, with its owners. Contents are in git's clean form.
///
/// The name is SCCS's, for one sequence that interleaves the lines of all versions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Weave {
    kind: Kind,
    /// While the disk holds no text, these show HEAD's, and `body` alone tells what happened.
    runs: Vec<Run>,
    body: WholeFileValue<Body>,
    executable: WholeFileValue<bool>,
    changes: Changes,
}

impl Weave {
    /// A file that is on disk as it is in HEAD.
    pub fn new(path: &RepoPath, head: &Version) -> Self {
        Self::of_kind(Kind::of(path), head)
    }

    fn of_kind(kind: Kind, head: &Version) -> Self {
        let head = Parts::of(head);
        let run = Run {
            text: head.text.into_owned().into(),
            marks: Marks::KEPT,
        };
        Self {
            kind,
            runs: Vec::from_iter((!run.text.is_empty()).then_some(run)),
            body: WholeFileValue::new(head.body),
            executable: WholeFileValue::new(head.executable),
            changes: Changes::default(),
        }
    }

    /// Whether the disk is as HEAD has it.
    pub fn is_clean(&self) -> bool {
        self.live_changes().next().is_none()
    }

    /// Whether work that was taken away is remembered, in case it is put back.
    pub fn has_tombstones(&self) -> bool {
        self.tombstone_changes().next().is_some()
    }

    /// Stops remembering this owner's removed work, so that whoever writes the same again owns it.
    /// For after a discard, which the weave cannot tell from a stash.
    pub fn forget(&mut self, owner: &crate::session::Owner) {
        let ids = self
            .changes
            .ids_where(|author| author.owner() == Some(owner));
        self.drop_tombstones(|id, _| ids.contains(&id));
        self.pack();
    }

    /// The changes that make the disk differ from HEAD, with repeats.
    fn live_changes(&self) -> impl Iterator<Item = change::ChangeId> {
        let lines = self.runs.iter().flat_map(|run| run.marks.changes());
        lines.chain(self.body.by.iter().chain(&self.executable.by).copied())
    }

    fn tombstone_changes(&self) -> impl Iterator<Item = change::ChangeId> {
        let lines = self.runs.iter().filter_map(|run| run.marks.tombstone_of());
        lines.chain(
            self.body
                .tombstone_changes()
                .chain(self.executable.tombstone_changes()),
        )
    }
}
