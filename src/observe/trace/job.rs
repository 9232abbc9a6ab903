//! What a tracer is given, what it gives back, and what an onetree inside its command tells it.

use std::path::PathBuf;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::untraced::{Hindered, Untraced};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Checkout;
use crate::ledger::CallKey;
use crate::process::fork::ReapOnDrop;
use crate::session::{Caller, SessionId};
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::Work;

/// In the ledger's folder: the last command that was scanned for a reason of its own.
pub const NOTE: &str = "untraced";

/// A call to be traced.
pub struct Job {
    pub caller: Caller,
    pub key: CallKey,
    pub began: Timestamp,
    pub text: String,
    pub script: Script,
    pub cwd: PathBuf,
    /// The checkouts in which the call is on record. The command may write in others too.
    pub checkouts: Vec<Checkout>,
    /// The folder of the first one's ledger.
    pub notes: PathBuf,
    /// Opens any other for the caller, unless onetree is off there.
    pub enter: fn(Checkout, &Caller) -> Result<Option<Work>>,
}

impl Job {
    pub(super) fn label(&self) -> String {
        let root = self
            .checkouts
            .first()
            .map_or(&self.cwd, |checkout| &checkout.root);
        self.script.label(root)
    }

    /// Leaves word for `explain`.
    pub(super) fn note(&self, why: &Untraced) {
        let line = format!("`{}`, because {why}", self.label());
        // It only adds to what `doctor` can say.
        std::fs::write(self.notes.join(NOTE), line).or_log();
    }
}

/// What the supervisor has recorded by the time the command ends.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The roots of the checkouts in which one of its processes locked HEAD.
    pub(super) moved_head: Vec<BString>,
    pub hindered: Option<Hindered>,
    /// The first thing that could not be recorded.
    pub failure: Option<String>,
    /// The supervisor stays for the command's children.
    pub(super) staying: bool,
    #[serde(skip)]
    pub(super) _supervisor: Option<ReapOnDrop>,
}

impl Outcome {
    pub fn moved_head(&self, work: &Work) -> bool {
        let root = work.checkout().root.as_os_str().as_encoded_bytes();
        self.moved_head.iter().any(|moved| moved == root)
    }
}

/// What an onetree tells the supervisor of a command that it may be running in. Whatever it says,
/// the command's writes so far are in the ledger afterwards.
#[derive(Clone, Copy)]
pub enum NestedActivity<'a> {
    Reading,
    /// It will change files that are not simply the caller's, as `restore` does.
    Writing,
    /// It is a call of this session.
    Calling(&'a SessionId),
}

/// Whether this process is part of a traced command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParentTrace {
    None,
    /// Its writes are credited to the right session.
    Tracing,
    /// It cannot be traced again, and has to scan for itself.
    Scanning,
}
