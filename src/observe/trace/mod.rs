//! Traced evidence: the kernel reports what a command's own processes write, so nothing is guessed
//! and the size of the tree does not matter. `docs/tracing.md` says where it applies.

#[cfg_attr(
    all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(
        target_os = "linux",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "elsewhere.rs"
)]
mod system;
mod untraced;

use std::path::PathBuf;

use bstr::BString;
use serde::{Deserialize, Serialize};

pub use system::{Tracer, knock};
pub use untraced::{Hindered, Untraced, explain};

use crate::config::Level;
use crate::error::Result;
use crate::git::Checkout;
use crate::ledger::{CallKey, CallRecord};
use crate::path::RepoPath;
use crate::process::fork::ReapOnDrop;
use crate::session::{Caller, SessionId};
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::Work;

/// Whether commands can be traced at this level here.
pub fn is_available(level: Level) -> bool {
    Tracer::check(level).is_ok()
}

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

/// What the supervisor has recorded by the time the command ends.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    /// The roots of the checkouts in which one of its processes locked HEAD.
    moved_head: Vec<BString>,
    pub hindered: Option<Hindered>,
    /// The first thing that could not be recorded.
    pub failure: Option<String>,
    /// The supervisor stays for the command's children.
    staying: bool,
    #[serde(skip)]
    _supervisor: Option<ReapOnDrop>,
}

impl Outcome {
    pub fn moved_head(&self, work: &Work) -> bool {
        let root = work.checkout().root.as_os_str().as_encoded_bytes();
        self.moved_head.iter().any(|moved| moved == root)
    }
}

/// The files that a traced call has surely written. Its supervisor has recorded them already.
pub fn written(work: &Work, call: &CallRecord) -> Vec<RepoPath> {
    let mut paths = Vec::from_iter(work.ledger().paths_since(call.opened));
    paths.retain(|path| {
        work.log_of(path).writes().any(|(entry, write)| {
            entry.position > call.opened
                && write.by.session() == Some(&call.session)
                && write.evidence.is_sure()
        })
    });
    paths
}

/// What an onetree tells the supervisor of a command that it may be running in. Whatever it says,
/// the command's writes so far are in the ledger afterwards.
#[derive(Clone, Copy)]
pub enum Knock<'a> {
    Reading,
    /// It will change files that are not simply the caller's, as `restore` does.
    Writing,
    /// It is a call of this session.
    Calling(&'a SessionId),
}

/// Whether this process is part of a traced command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Enclosure {
    None,
    /// Its writes are credited to the right session.
    Tracing,
    /// It cannot be traced again, and has to scan for itself.
    Scanning,
}
