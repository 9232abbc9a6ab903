//! What commands are made of, as far as they can harm anybody's work.

use std::collections::BTreeMap;

use gix::ObjectId;

use super::finding::Harm;
use crate::git::{Mode, Oid};
use crate::path::RepoPath;
use crate::session::Owner;

/// One version of a file; `None` if it is absent.
pub type Entry = Option<(Mode, ObjectId)>;

/// The paths that a step reaches, each with whether the command spells it out.
pub type Paths = BTreeMap<RepoPath, bool>;

/// One thing that a command does.
#[derive(Debug)]
pub enum Step {
    Files(Paths, Change),
    /// Does this to commits, each given with its maker.
    History(Harm, Vec<(Oid, Owner)>),
    /// Takes the stash entry with this number, or else all, off the list. With `apply`, its
    /// changes go to the disk first.
    Unstash {
        which: Option<usize>,
        apply: bool,
    },
    /// Ends the merge, cherry-pick or revert in progress; with `any`, also a rebase or an `am`.
    Conclude {
        any: bool,
    },
    /// Leaves the index with an entry for every tracked file, or with next to none.
    Reindex {
        whole: bool,
    },
    /// Commits the index as a whole.
    CommitIndex,
    /// Commits on a branch other than this one, which the caller believes it is on.
    CommitElsewhere(String),
    Switch,
    ActAs(Owner),
}

#[derive(Debug)]
pub enum Change {
    /// Copies the disk to the index.
    Stage {
        untracked: bool,
        deletions: bool,
    },
    /// Copies the index to HEAD.
    Commit,
    /// Runs a hook that may shelve whatever is not staged.
    Hook,
    /// With `overlay`, a file that the source lacks is left alone.
    Restore {
        source: Source,
        into: Destination,
        overlay: bool,
    },
    /// `reset --merge`: takes back what is staged, and gives up if the disk has more.
    Unmerge(Source),
    Delete,
    DeleteUntracked,
    Stash {
        untracked: bool,
        keep_index: bool,
    },
    /// A stash that the same command puts back.
    Autostash,
    StashStaged,
}

impl Change {
    pub const STAGE_ALL: Self = Self::Stage {
        untracked: true,
        deletions: true,
    };

    /// Makes the destination as `source` is, removing what that lacks.
    pub fn reset(source: Source, into: Destination) -> Self {
        Self::Restore {
            source,
            into,
            overlay: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Destination {
    Index,
    Disk,
    Both,
}

impl Destination {
    /// For a command that writes the index.
    pub fn index_and_disk_if(disk: bool) -> Self {
        if disk { Self::Both } else { Self::Index }
    }
}

#[derive(Debug)]
pub enum Source {
    Index,
    Head,
    /// What another commit has at the paths.
    Commit(BTreeMap<RepoPath, Entry>),
    Nothing,
}
