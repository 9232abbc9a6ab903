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

/// The caller's files before hooks run in the checkout itself.
pub(super) struct Watch(Vec<(RepoPath, Reading)>);

impl Watch {
    pub fn begin(work: &Work, place: &Place, plan: &Plan) -> Result<Self> {
        let paths = plan
            .changes
            .keys()
            .filter(|_| !matches!(place, Place::View(_)));
        paths
            .map(|path| Ok((path.clone(), found::save(work, path)?)))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn finish(
        self,
        work: &mut Work,
        owner: &Owner,
        place: &Place,
        plan: &Plan,
        (staged, has_failed): (Option<&Changes>, bool),
        tell: Tell,
    ) -> Result<()> {
        work.refresh()?;
        let fixed = match place {
            Place::View(view) => {
                let changed = has_failed.then(|| view.changed_files()).transpose()?;
                let paths: BTreeSet<_> = plan
                    .changes
                    .keys()
                    .chain(changed.iter().flatten())
                    .chain(staged.into_iter().flat_map(Changes::keys))
                    .collect();
                let mut fixed = Vec::new();
                for path in paths {
                    if bring_back(work, owner, view, plan, path, tell)? {
                        fixed.push(path.clone());
                    }
                }
                fixed
            }
            _ => self.record(work, owner)?,
        };
        if !fixed.is_empty() {
            tell(Note::Fixed(fixed));
        }
        Ok(())
    }

    /// Credits the caller with the changes to its files that no other call accounts for.
    fn record(self, work: &mut Work, owner: &Owner) -> Result<Vec<RepoPath>> {
        let credit = Some(Credit::new(
            owner,
            Evidence::Declared,
            WriteKind::Edit,
            Some(COMMAND),
        ));
        let mut observations = Vec::new();
        for (path, before) in self.0 {
            await_others(work, owner, &path)?;
            let (after, credit) = (found::save(work, &path)?, credit.clone());
            observations.push(Observation {
                path,
                before,
                after,
                credit,
            });
        }
        record(work, &observations, None)
    }
}

/// A session that began while the hooks ran may be writing the file.
fn await_others(work: &mut Work, owner: &Owner, path: &RepoPath) -> Result<bool> {
    work.refresh()?;
    writers::wait(work, limits::WRITE_WAIT, |work, call| {
        owner.session() != Some(&call.session) && writers::names_any(work, call, [path])
    })
}

/// Merges the view's change of one file into the checkout's. Says whether that was written.
fn bring_back(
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
        found
            .content
            .as_ref()
            .map(|content| work.contents().checked_in(path, content, head))
            .transpose()
    };
    let has_no_copy =
        |found: &OnDisk| matches!(found.image, Image::Large { .. } | Image::Gitlink(_));
    let in_view = OnDisk::in_checkout(view.checkout(), path)?;
    let fixed = clean(work, &in_view)?;
    if fixed == given
        || has_no_copy(&in_view)
        || given
            .as_ref()
            .is_some_and(|given| given.mode == Mode::Gitlink)
    {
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
