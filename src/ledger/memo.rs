//! What `commit` and `push` remember about each caller from one call to the next.

use std::collections::{BTreeMap, BTreeSet};

use minicbor::{Decode, Encode};

use super::{ImageId, Position};
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::SessionId;

/// How many of a session's commands on the index are remembered until it commits.
const INDEX_COMMANDS: usize = 64;

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub enum Memo {
    /// The caller answered `--leave` for this in these files.
    #[n(0)] Left(#[n(0)] Declined, #[n(1)] Vec<RepoPath>),
    /// Work of its own went from these files, and may not be back.
    #[n(1)] Lost(#[n(0)] Vec<RepoPath>),
    /// Those losses need no more looking at.
    #[n(2)] Settled(#[n(0)] Vec<RepoPath>),
    #[n(3)] Staged(#[n(0)] IndexCommand),
    /// All that it did to the index is committed or discarded.
    #[n(4)] IndexSettled,
    /// The last question showed these unsure lines of a file. Compaction drops this.
    #[n(5)] Shown(#[n(0)] RepoPath, #[n(1)] Vec<ShownLines>),
    /// The commits that it has lately dropped on purpose. Compaction drops this.
    #[n(6)] TookBack(#[n(0)] Vec<Oid>),
}

/// Lines in a row, by their numbers.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct ShownLines {
    #[n(0)] pub first: usize,
    #[n(1)] pub last: usize,
    #[n(2)] pub text: ImageId,
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum Declined {
    /// Whatever changes while this command runs.
    #[n(0)] Command(#[n(0)] String),
    /// The work of a conversation that the caller replaced.
    #[n(1)] WorkOf(#[n(0)] SessionId),
    /// The removal at this position.
    #[n(2)] Loss(#[n(0)] Position),
}

/// A git command that can change the index in a way that no file on disk shows.
#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct IndexCommand {
    #[n(0)] pub change: IndexChange,
    /// Where it ran.
    #[n(1)] pub folder: RepoPath,
    #[n(2)] pub pathspecs: Vec<minicbor::bytes::ByteVec>,
}

impl IndexCommand {
    pub fn of_file(change: IndexChange, path: &RepoPath) -> Self {
        Self {
            change,
            folder: RepoPath::default(),
            pathspecs: vec![[b":(literal)", path.as_bytes()].concat().into()],
        }
    }
}

#[rustfmt::skip]
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
#[cbor(index_only)]
pub enum IndexChange {
    /// `git rm --cached`
    #[n(0)] Untrack,
    /// `git add --force`
    #[n(1)] Force,
    /// `--chmod`
    #[n(2)] Mode,
    /// `git add SUBMODULE`
    #[n(3)] Pointer,
}

/// What one caller's memos add up to.
#[derive(Debug, Default)]
pub struct Memory {
    declined: BTreeMap<Declined, BTreeSet<RepoPath>>,
    pub lost: BTreeSet<RepoPath>,
    /// Oldest first.
    pub staged: Vec<IndexCommand>,
    pub shown: BTreeMap<RepoPath, Vec<ShownLines>>,
    pub taken_back: Vec<Oid>,
}

impl Memory {
    pub(super) fn apply(&mut self, memo: Memo) {
        match memo {
            Memo::Left(what, paths) => self.declined.entry(what).or_default().extend(paths),
            Memo::Lost(paths) => self.lost.extend(paths),
            Memo::Settled(paths) => paths.iter().for_each(|path| _ = self.lost.remove(path)),
            Memo::Staged(command) => {
                self.staged.retain(|earlier| *earlier != command);
                self.staged.push(command);
                self.staged
                    .drain(..self.staged.len().saturating_sub(INDEX_COMMANDS));
            }
            Memo::Shown(path, lines) => drop(self.shown.insert(path, lines)),
            Memo::IndexSettled => self.staged.clear(),
            Memo::TookBack(commits) => self.taken_back = commits,
        }
    }

    pub fn has_declined(&self, what: &Declined, path: &RepoPath) -> bool {
        self.declined.get(what).is_some_and(|it| it.contains(path))
    }

    /// The memos that add up to this again, with answers only for the files that pass `matters`.
    pub fn memos(&self, matters: impl Fn(&RepoPath) -> bool) -> Vec<Memo> {
        let declined = self.declined.iter().filter_map(|(what, paths)| {
            let paths = Vec::from_iter(paths.iter().filter(|path| matters(path)).cloned());
            (!paths.is_empty()).then(|| Memo::Left(what.clone(), paths))
        });
        let lost = (!self.lost.is_empty()).then(|| Memo::Lost(self.lost.iter().cloned().collect()));
        let staged = self.staged.iter().cloned().map(Memo::Staged);
        declined.chain(lost).chain(staged).collect()
    }
}
