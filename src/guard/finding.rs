//! One harm that a command would do, and to whom.

use std::collections::BTreeSet;

use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::Owner;

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harm {
    ActAs,
    Switch,
    /// Concludes, cancels or alters a merge or the like.
    Interrupt,
    /// Commits the deletion of the files that the index has lost.
    Empty,
    Drop,
    Rewrite,
    Remove,
    /// Removes an ignored file of which no copy can be kept.
    Destroy,
    /// Replaces a whole file by content that lacks uncommitted work.
    Erase,
    /// The same, where it lacks what a recent commit changed.
    Undo,
    Unstash,
    Hide,
    Commit,
    Revert,
    Stage,
    Hook,
    /// Commits on a branch that the caller does not know it is on.
    Misplace,
    /// The command is past a limit, so what it does is not known.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Object {
    File(RepoPath),
    /// A file whose change may as well have come from a command of the caller's.
    Unsure(RepoPath),
    Commit(Oid),
    /// Anything else, in words.
    Named(String),
    Session,
}

#[derive(Clone, Debug, Hash)]
pub struct Finding {
    pub harm: Harm,
    pub owner: Owner,
    pub object: Object,
    /// The user may have asked for this, so only the first try is refused.
    pub once: bool,
}

impl Finding {
    pub fn once(harm: Harm, owner: Owner, object: Object) -> Self {
        Self {
            harm,
            owner,
            object,
            once: true,
        }
    }

    /// Sorted, and each once.
    pub fn files(findings: &[Self]) -> Vec<RepoPath> {
        let files = BTreeSet::from_iter(findings.iter().filter_map(Self::file));
        files.into_iter().cloned().collect()
    }

    pub fn file(&self) -> Option<&RepoPath> {
        match &self.object {
            Object::File(path) | Object::Unsure(path) => Some(path),
            _ => None,
        }
    }
}
