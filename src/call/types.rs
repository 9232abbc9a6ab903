//! What a harness says about a call, and what it is answered.

use std::path::PathBuf;

use crate::error::Error;
pub use crate::observe::ApprovedRun;
pub use crate::record::{Described, Replacement};
use crate::session::Caller;

/// One shell command or one edit. Its `before` and its `after` are given equal values.
#[derive(Debug, Clone)]
pub struct Call {
    pub caller: Caller,
    /// Absolute. Relative paths start here, and a notice's paths are relative to it.
    pub cwd: PathBuf,
    /// Pairs a `before` with its `after`. Without one, the action does.
    pub id: Option<String>,
    pub action: Action,
}

#[derive(Debug, Clone)]
pub enum Action {
    /// Shell text.
    Shell(String),
    Edit(Vec<Edit>),
    /// Changes nothing; only its output matters.
    Read,
}

#[derive(Debug, Clone)]
pub struct Edit {
    /// Absolute, or relative to the call's folder.
    pub path: PathBuf,
    pub change: Described,
    /// The other end of a rename, which is an [`Edit`] of the same call too.
    pub moved_from: Option<PathBuf>,
}

/// How a call went.
#[derive(Debug, Clone, Copy, Default)]
pub struct Done<'a> {
    /// What the model will read.
    pub output: &'a [u8],
    /// For an edit of one file: the text that the tool found there, if the engine says.
    pub original: Option<&'a [u8]>,
    /// A failed edit wrote nothing.
    pub failed: bool,
    /// The command goes on in the background; another `after` may follow.
    pub still_running: bool,
    /// For a shell command: what it did once it was allowed to run, if the engine says.
    pub approved: Option<&'a ApprovedRun>,
}

#[derive(Debug, Clone, Default)]
pub struct Answer {
    /// Only from a `before`: the call must not run.
    pub refuse: Option<String>,
    /// Lines for the model, at the end of the call's result.
    pub notice: Option<String>,
    /// What went wrong on our side without stopping the call.
    pub warnings: Vec<Error>,
}
