//! Traced evidence: the kernel reports what a command's own processes write, so nothing is guessed
//! and the size of the tree does not matter. `docs/tracing.md` says where it applies.

mod job;
#[cfg_attr(
    all(target_os = "linux", target_arch = "x86_64"),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "elsewhere.rs"
)]
mod system;
mod untraced;

pub use job::{Job, NestedActivity, Outcome, ParentTrace};
pub use system::{Tracer, notify_supervisor};
pub use untraced::Untraced;

use crate::config::Feature;
use crate::ledger::CallRecord;
use crate::path::RepoPath;
use crate::work::Work;
use crate::{files, limits, text};

/// Whether this system can trace commands.
pub fn is_available() -> bool {
    Tracer::check().is_ok()
}

/// Whether commands are to be traced in this checkout. Where case is ignored, a name in a system
/// call is not yet git's: `git mv a A` changes the index only afterwards.
pub fn is_on(work: &Work) -> bool {
    work.config().is_on(Feature::Trace) && !work.checkout().ignores_case()
}

/// Which evidence `run` gets in this checkout, and why, as one or two sentences.
pub fn explain(work: &Work) -> String {
    let caveat = if !work.config().is_on(Feature::Trace) {
        Err(Untraced::Off)
    } else if cfg!(target_os = "linux") && work.checkout().ignores_case() {
        Err(Untraced::IgnoresCase)
    } else {
        Tracer::check()
    };
    let traced = match caveat {
        Ok(Some(caveat)) => format!("Commands under `run` are traced, {caveat}."),
        Ok(None) => "Commands under `run` are traced.".to_owned(),
        Err(why) => return format!("Commands are scanned, because {why}."),
    };
    match files::read(
        &work.ledger().folder().join(job::NOTE),
        limits::CONFIG_BYTES,
    ) {
        Ok(last) => format!(
            "{traced} The last one that had to be scanned was {}.",
            text::plain(last)
        ),
        Err(_) => traced,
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
