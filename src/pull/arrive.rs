//! Writes the incoming files, once the branch has moved.

use std::fs;

use serde::{Deserialize, Serialize};

use super::incoming::Step;
use crate::config::Feature;
use crate::debug::OrLog;
use crate::error::{Error, Result};
use crate::git::{Edit, Oid, Repo};
use crate::ledger::{Evidence, WriteKind};
use crate::path::RepoPath;
use crate::record::replace::{self, NewFile};
use crate::record::{Credit, Observation, Part, record};
use crate::session::Owner;
use crate::text;
use crate::work::Work;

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
    let mut is_first = true;
    replace::update(work, |work| {
        if !std::mem::take(&mut is_first) {
            step = step.again(work.repo()?)?;
        }
        let Some(content) = step.on_disk(work)? else {
            return Ok(());
        };
        let file = NewFile {
            path: step.path.clone(),
            found: step.found.clone(),
            content,
            carried: None,
        };
        // A ledger that cannot be written stops nothing: the merge keeps every uncommitted line.
        let is_recorded = step.dirty && work.config().is_on(Feature::OneTree);
        let observation = is_recorded
            .then(|| observe(work, span, &file).or_log())
            .flatten();
        replace::put_on_disk(work, &file)?;
        record(work, observation.as_slice(), None).or_log();
        Ok(())
    })?;
    if step.brings_submodule() {
        fs::create_dir_all(work.checkout().absolute(&step.path))?;
    }
    Ok(step.complete)
}

/// HEAD and the file change in one step, in which every uncommitted line keeps its owner. The record
/// also keeps the scan of a command that is running from taking the change for its own.
fn observe(work: &Work, span: Span, file: &NewFile) -> Result<Observation<'static>> {
    let (mut before, mut after) = file.save(work)?;
    (before.state.head, after.state.head) = (span.from, Some(span.to));
    let credit = Credit {
        part: Part::Whole,
        ..Credit::new(
            &Owner::User,
            Evidence::Declared,
            WriteKind::Edit,
            Some("onetree pull"),
        )
    };
    Ok(Observation {
        path: file.path.clone(),
        before,
        after,
        credit: Some(credit),
    })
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
