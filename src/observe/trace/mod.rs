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

use crate::error::Result;
use crate::git::Checkout;
use crate::ledger::{CallKey, Evidence, Manner};
use crate::path::RepoPath;
use crate::session::{Caller, Owner, SessionId};
use crate::time::Timestamp;
use crate::work::{Loss, Work};

use super::Observed;

/// A call to be traced.
pub struct Job {
    pub caller: Caller,
    pub key: CallKey,
    pub began: Timestamp,
    pub text: String,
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

    /// What the call that began at `began` did in one checkout. The ledger has the losses, whoever
    /// was first to notice them; those that the command itself made good again do not count.
    pub fn observed(&self, work: &Work, by: &Owner, began: Timestamp) -> Result<Observed> {
        let mut observed = Observed::default();
        let Some(touched) = self.touched(work) else {
            return Ok(observed);
        };
        for path in &touched.paths {
            let log = work.log_of(path);
            let own = log
                .writes()
                .filter(|(at, write)| *at >= began && write.by == *by);
            let own: Vec<_> = own
                .map(|(at, write)| (at, write.evidence, write.manner))
                .collect();
            if own.iter().any(|(_, evidence, _)| evidence.is_sure()) {
                observed.written.push(path.clone());
            }
            for removal in &log.removals {
                if removal.loss
                    && removal.at >= began
                    && removal.cause.by.as_ref() == Some(by)
                    && !work.is_back(path, removal)?
                {
                    observed.losses.push(Loss {
                        path: path.clone(),
                        owners: removal
                            .owners
                            .iter()
                            .filter(|owner| *owner != by)
                            .cloned()
                            .collect(),
                        cause: removal.cause.clone(),
                        sure: !own.contains(&(removal.at, Evidence::Unsure, Manner::Replace)),
                    });
                }
            }
        }
        Ok(observed)
    }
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
