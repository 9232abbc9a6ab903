//! What a view is asked to hold, and what it says while it is being prepared.

use std::collections::BTreeMap;
use std::fmt;

use super::relocate::Relocation;
use crate::git::{Head, Spilled};
use crate::path::RepoPath;
use crate::session::Owner;

/// What to put on top of HEAD, in git's clean form. `None` deletes the path.
pub type Changes = BTreeMap<RepoPath, Option<Spilled>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The changes are on disk only.
    Run,
    /// The changes are staged too, as a commit's hooks expect.
    Commit,
}

pub struct Request<'a> {
    pub head: &'a Head,
    pub changes: &'a Changes,
    /// Whose work it is. `None` for HEAD alone.
    pub owner: Option<&'a Owner>,
    pub purpose: Purpose,
}

/// Why entering takes long. A warm view reports nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Waiting,
    Starting,
    Cleared,
    CheckingOut { done: usize, total: usize },
    Mirroring { files: usize },
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Waiting => f.write_str("waiting for a free view"),
            Self::Starting => f.write_str("preparing a view, which later runs reuse"),
            Self::Cleared => {
                f.write_str("this view last held other work, so its build output was removed")
            }
            Self::CheckingOut { done, total } => write!(f, "checked out {done} of {total} files"),
            Self::Mirroring { files } => write!(f, "mirrored {files} files of dependencies"),
        }
    }
}

/// May be called often, and from several threads.
pub type Report<'a> = &'a (dyn Fn(Progress) + Sync);

/// What is the same for a view and for its submodules.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub purpose: Purpose,
    pub owner: Option<&'a Owner>,
    pub patterns: &'a [String],
    pub relocation: &'a Relocation,
    pub report: Report<'a>,
}
