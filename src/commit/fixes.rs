//! Makes what hooks changed the caller's work in the checkout, whether they then passed or failed.
//!
//! Only the files of the commit count: the caller's, and those that a hook staged. A hook that
//! fails may be asking for its change to another tracked file, as to a lock file, so then those do too.

use std::collections::BTreeSet;

use super::hooks::Place;
use super::plan::Plan;
use super::{Note, Tell};
use crate::error::Result;
use crate::git::merge::{Merged, merge};
use crate::git::{Mode, Spilled};
use crate::ledger::{Evidence, Image, OnDisk, Reading, WriteKind};
use crate::limits;
use crate::path::RepoPath;
use crate::record::replace::{self, NewFile};
use crate::record::{Credit, Observation, found, record, writers};
use crate::session::Owner;
use crate::view::{Changes, View};
use crate::work::Work;

/// How the ledger names these writes.
const COMMAND: &str = "a hook of onetree commit";

/// The commit's files, if hooks are about to run on the checkout's own.
pub(super) fn read_before(
    work: &Work,
    place: &Place,
    plan: &Plan,
) -> Result<Vec<(RepoPath, Reading)>> {
    let paths = (plan.changes.keys()).filter(|_| !matches!(place, Place::View(_)));
    let read = |path: &RepoPath| Ok((path.clone(), found::save(work, path)?));
    paths.map(read).collect()
}

/// Credits the caller with the changes to those that no other call accounts for. Returns the files.
pub(super) fn credit(
    work: &mut Work,
    owner: &Owner,
    files: Vec<(RepoPath, Reading)>,
) -> Result<Vec<RepoPath>> {
    let credit = Credit::new(owner, Evidence::Declared, WriteKind::Edit, Some(COMMAND));
    let mut observations = Vec::new();
    for (path, before) in files {
        await_others(work, owner, &path)?;
        observations.push(Observation {
            after: found::save(work, &path)?,
            credit: Some(credit.clone()),
            path,
            before,
        });
    }
    record(work, &observations, None)
}

/// Merges what hooks changed in a view into the checkout. Returns the files that it wrote.
pub(super) fn bring_back(
    work: &mut Work,
    owner: &Owner,
    view: &View,
    plan: &Plan,
    (staged, has_failed): (Option<&Changes>, bool),
    tell: Tell,
) -> Result<Vec<RepoPath>> {
    work.refresh()?;
    let mut paths = BTreeSet::from_iter(plan.changes.keys().cloned());
    paths.extend(staged.into_iter().flat_map(Changes::keys).cloned());
    if has_failed {
        paths.extend(view.changed_files()?);
    }
    let mut fixed = Vec::new();
    for path in paths {
        fixed.extend(merge_fix(work, owner, view, plan, &path, tell)?.then_some(path));
    }
    Ok(fixed)
}

/// A session that began while the hooks ran may be writing the file.
fn await_others(work: &mut Work, owner: &Owner, path: &RepoPath) -> Result<bool> {
    work.refresh()?;
    writers::wait(work, limits::WRITE_WAIT, |work, call| {
        owner.session() != Some(&call.session) && writers::names_any(work, call, [path])
    })
}

/// Says whether the checkout's file was written.
fn merge_fix(
    work: &mut Work,
    owner: &Owner,
    view: &View,
    plan: &Plan,
    path: &RepoPath,
    tell: Tell,
) -> Result<bool> {
    let head = plan.head().commit;
    let given = match plan.changes.get(path) {
        Some(content) => Spilled::load_any(content)?,
        None => work.repo()?.content(head, path)?,
    };
    // The old name of a file whose spelling is being changed opens it too.
    if given.is_none() && work.checkout().is_misspelt(path) {
        return Ok(false);
    }
    let clean = |work: &Work, found: &OnDisk| {
        let stored = |content| work.contents().checked_in(path, content, head);
        found.content.as_ref().map(stored).transpose()
    };
    let has_no_copy =
        |found: &OnDisk| matches!(found.image, Image::Large { .. } | Image::Gitlink(_));
    let in_view = OnDisk::in_checkout(view.checkout(), path)?;
    let fixed = clean(work, &in_view)?;
    let is_submodule = given.as_ref().is_some_and(|it| it.mode == Mode::Gitlink);
    if fixed == given || has_no_copy(&in_view) || is_submodule {
        return Ok(false);
    }
    let (written, complete) = replace::update(work, |work| {
        await_others(work, owner, path)?;
        let found = work.read(path)?;
        if has_no_copy(&found) {
            return Ok((false, false));
        }
        let current = clean(work, &found)?;
        let Merged { content, complete } = merge(given.as_ref(), current.as_ref(), fixed.as_ref());
        if content == current {
            return Ok((false, complete));
        }
        let content = content
            .map(|content| work.contents().checked_out_like(path, content, &found))
            .transpose()?;
        let file = NewFile {
            path: path.clone(),
            found,
            content,
            carried: None,
        };
        replace::replace(work, owner, WriteKind::Edit, COMMAND, vec![file])?;
        Ok((true, complete))
    })?;
    if !complete {
        tell(Note::FixDidNotFit(path.clone()));
    }
    Ok(written)
}
