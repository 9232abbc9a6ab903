//! Writes the incoming files, once the branch has moved.

use std::fs;

use serde::{Deserialize, Serialize};

use super::incoming::Step;
use crate::config::Feature;
use crate::error::{Error, Result};
use crate::git::{Content, Edit, Oid, Repo};
use crate::ledger::{Evidence, FileState, Image, ImageId, WriteKind};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::time::Timestamp;
use crate::work::{Gap, Moment, Replacement, Work, Written};

/// How often a file is merged again because it was saved just before it could be written.
const ATTEMPTS: usize = 50;

/// The move of the branch.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    pub from: Option<Oid>,
    pub to: Oid,
}

impl Span {
    pub fn edits(self, repo: &Repo) -> Result<Vec<Edit>> {
        repo.edits_between(repo.root_tree(self.from)?, repo.root_tree(self.to)?)
    }
}

/// Writes all that it can, and then fails if that was not all.
pub fn write(work: &mut Work, span: Span, steps: Vec<Step>) -> Result<()> {
    let (mut behind, mut cause) = (Vec::new(), None);
    for step in steps {
        let path = step.path.clone();
        let outcome = write_one(work, span, step);
        if path.file_name() == b".gitattributes" {
            work.close_repo();
        }
        if outcome != Ok(true) {
            cause = cause.or(outcome.err());
            behind.push(path);
        }
    }
    if behind.is_empty() {
        Ok(())
    } else {
        Err(left_behind(&behind, cause))
    }
}

/// Whether the file now has all of its incoming change.
fn write_one(work: &mut Work, span: Span, mut step: Step) -> Result<bool> {
    for attempt in 1.. {
        let Some(content) = step.on_disk(work)? else {
            break;
        };
        let replacement = Replacement {
            path: step.path.clone(),
            found: step.found.clone(),
            content,
            carried: None,
        };
        let recorded = step.dirty && work.config().is_on(Feature::OneTree);
        if recorded {
            // A ledger that cannot be written stops nothing: the merge keeps every uncommitted line.
            let _ = work.images().save(&step.found);
        }
        let began = Timestamp::now();
        match work.put_on_disk(&replacement) {
            Err(_) if attempt < ATTEMPTS && work.read(&step.path)?.image != step.found.image => {
                step = step.again(work.repo()?)?
            }
            written => {
                written?;
                if recorded {
                    let _ = record(work, span, &replacement, began);
                }
                break;
            }
        }
    }
    if step.brings_submodule() {
        fs::create_dir_all(work.checkout().absolute(&step.path))?;
    }
    Ok(step.complete)
}

/// HEAD and the file change in one step, in which every uncommitted line keeps its owner. The record
/// also keeps the scan of a command that is running from taking the change for its own.
fn record(work: &mut Work, span: Span, written: &Replacement, began: Timestamp) -> Result<()> {
    let save = |Content { mode, bytes }: &Content| {
        work.images()
            .put(bytes)
            .map(|id: ImageId| Image::Saved { id, mode: *mode })
    };
    let image = written.content.as_ref().map_or(Ok(Image::Absent), save)?;
    let at = work.log_of(&written.path).after_all(Timestamp::now());
    let before = FileState {
        image: written.found.image,
        head: span.from,
        modified: written.found.stamp.modified,
    };
    let after = FileState {
        image,
        head: Some(span.to),
        modified: at,
    };
    let gap = Gap {
        before: Moment {
            at: began,
            side: before,
        },
        after: Moment { at, side: after },
    };
    let mut record = Written::new(
        &written.path,
        gap,
        &Owner::User,
        Evidence::Declared,
        WriteKind::Edit,
    );
    record.write.command = Some("onetree pull".to_owned());
    work.append(&[record.into()])
}

/// The pull stands, but these files lack some of it.
fn left_behind(paths: &[RepoPath], cause: Option<Error>) -> Error {
    let list = text::list(paths.iter().map(RepoPath::to_string), 10);
    let cause = cause.map_or(
        "they were changed meanwhile, and those changes were kept".into(),
        |cause| cause.to_string(),
    );
    Error::new(format!(
        "the branch was pulled, but these files lack some of what came in: {list}: {cause}"
    ))
    .hint("`git diff` shows what is missing")
}
