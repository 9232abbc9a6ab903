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

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::BString;
use serde::{Deserialize, Serialize};

pub use system::{Tracer, knock};
pub use untraced::{Hindered, Untraced, explain};

use crate::config::Level;
use crate::error::Result;
use crate::git::Checkout;
use crate::ledger::CallKey;
use crate::path::RepoPath;
use crate::process::fork::Leaving;
use crate::session::{Caller, SessionId};
use crate::shell::Script;
use crate::time::Timestamp;
use crate::work::{Loss, Work};

use super::{Observed, Ran};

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
    checkouts: Vec<Touched>,
    pub hindered: Option<Hindered>,
    /// The first thing that could not be recorded.
    pub failure: Option<String>,
    /// The supervisor stays for the command's children.
    staying: bool,
    #[serde(skip)]
    _supervisor: Option<Leaving>,
}

#[derive(Debug, Default, Clone, Serialize, Deserialize)]
struct Touched {
    root: BString,
    /// Written, or taken out of the index.
    paths: BTreeSet<RepoPath>,
    /// One of the command's processes locked HEAD.
    moved_head: bool,
}

impl Outcome {
    fn touched(&self, work: &Work) -> Option<&Touched> {
        let root = work.checkout().root.as_os_str().as_encoded_bytes();
        self.checkouts.iter().find(|touched| touched.root == root)
    }

    pub fn moved_head(&self, work: &Work) -> bool {
        self.touched(work).is_some_and(|touched| touched.moved_head)
    }

    /// What the command did in one checkout.
    pub fn observed(&self, work: &Work, ran: &Ran) -> Result<Observed> {
        match self.touched(work) {
            Some(touched) => recorded(work, ran, &touched.paths),
            None => Ok(Observed::default()),
        }
    }
}

/// What the ledger has of a call's doings in these files, whoever was first to notice a loss. One
/// that the command itself made good again does not count.
pub fn recorded(work: &Work, ran: &Ran, paths: &BTreeSet<RepoPath>) -> Result<Observed> {
    let (by, began) = (&ran.by, ran.record.began);
    let (mut observed, mut removals, mut unsure) = (Observed::default(), Vec::new(), Vec::new());
    for path in paths {
        let log = work.log_of(path);
        for (at, write) in log
            .writes()
            .filter(|(at, write)| *at >= began && write.by == *by)
        {
            if write.evidence.is_sure() {
                observed.written.push(path.clone());
            } else {
                unsure.push(at);
            }
        }
        removals.extend(
            log.removals
                .into_iter()
                .map(|removal| (path.clone(), removal)),
        );
    }
    observed.written.dedup();
    if work.ledger().state().compacted.at >= began {
        removals = work.ledger().history()?.removals;
    }
    removals.retain(|(_, removal)| {
        removal.loss && removal.at >= began && removal.cause.by.as_ref() == Some(by)
    });
    for (path, removal) in removals {
        let mut owners = Vec::new();
        for owner in removal.owners.iter().filter(|owner| *owner != by) {
            if !work.is_back(&path, &removal, owner, &[])? {
                owners.push(owner.clone());
            }
        }
        if !owners.is_empty() {
            observed.losses.push(Loss {
                path,
                owners,
                sure: !unsure.contains(&removal.at),
                cause: removal.cause,
            });
        }
    }
    Ok(observed)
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
