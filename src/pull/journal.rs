//! The note that a pull is between moving the branch and writing its last file.
//!
//! It exists only while its writer is at the front of the commit queue, or dead. So every call
//! that finds it joins the queue, and none ever sees half a pull.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::arrive::{self, Span};
use super::incoming::{Plan, Step};
use crate::error::{Context, Result};
use crate::files;
use crate::git::{Checkout, Queue, Repo};
use crate::ledger::ImageId;
use crate::path::{self, RepoPath};
use crate::work::Work;

#[derive(Serialize, Deserialize)]
struct Journal {
    span: Span,
    /// What the files with uncommitted work become, so that none is merged twice.
    merged: Vec<(RepoPath, ImageId)>,
}

fn file(checkout: &Checkout) -> PathBuf {
    checkout.private_dir().join("pull")
}

pub fn begin(checkout: &Checkout, span: Span, plan: &Plan) -> Result<()> {
    let merged = |step: &Step| {
        Some((
            step.path.clone(),
            ImageId::of(&step.target.as_ref()?.as_ref()?.bytes),
        ))
    };
    let merged = plan
        .steps
        .iter()
        .filter(|step| step.dirty)
        .filter_map(merged)
        .collect();
    let bytes = postcard::to_stdvec(&Journal { span, merged })?;
    files::replace(&file(checkout), &bytes).context("cannot note the pull")
}

pub fn end(checkout: &Checkout) -> Result<()> {
    Ok(fs::remove_file(file(checkout))?)
}

/// Waits for a pull that is writing files, or finishes one that was killed. Costs one `stat` when
/// there is neither. An error is something to tell the caller, and stops nothing.
pub fn recover(work: &mut Work) -> Result<()> {
    if !file(work.checkout()).exists() {
        return Ok(());
    }
    let failed = "cannot finish an interrupted pull, so some files lack its changes";
    let repo = Repo::open(work.checkout())?;
    let _queue = Queue::enter(&repo).context(failed)?;
    work.refresh()?;
    let Some(bytes) = files::if_present(fs::read(file(work.checkout())))? else {
        return Ok(());
    };
    let finished = postcard::from_bytes(&bytes)
        .context(failed)
        .and_then(|journal| finish(work, &repo, journal));
    end(work.checkout())?;
    finished
}

fn finish(work: &mut Work, repo: &Repo, Journal { span, merged }: Journal) -> Result<()> {
    // If the branch never moved, or has gone elsewhere since, this leaves nothing to do.
    let mut edits = Vec::new();
    for edit in span.edits(repo)? {
        if repo.entry(work.head()?.commit, &edit.path)? == edit.entry {
            edits.push(edit);
        }
    }
    let folders: std::collections::BTreeSet<_> = edits
        .iter()
        .filter_map(|edit| edit.path.as_path().parent())
        .collect();
    for folder in folders {
        files::remove_leftovers(&repo.checkout().root.join(folder));
    }
    let mut steps = Plan::new(repo, span.from, &edits)?.steps;
    steps.retain(|step| {
        step.ours
            .is_none_or(|ours| !merged.contains(&(step.path.clone(), ours)))
    });
    for step in &mut steps {
        if !path::is_behind_symlink(&repo.checkout().root, step.path.as_path())
            && !step.brings_submodule()
        {
            step.resume();
        }
    }
    arrive::write(work, span, steps)
}
