//! What the ledger is told of a commit.

use super::plan::Plan;
use crate::changes::Change;
use crate::error::Result;
use crate::git::{Oid, Spilled};
use crate::ledger::{FileRecord, OnDisk, Reading, Record};
use crate::record::found;
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::Work;

/// Notes whose commit this is. Call it before the branch moves, so that no kill comes between.
pub(super) fn before_landing(
    work: &mut Work,
    owner: &Owner,
    commit: Oid,
    plan: &Plan,
) -> Result<()> {
    work.append(&[Record::Commit(commit, owner.clone(), Timestamp::now())])?;
    // The fold has to meet a file as it was committed before it meets the commit.
    let (position, mut readings) = (plan.selected.position, Vec::new());
    for change @ Change { path, .. } in &plan.selected.changes {
        let last = work.log_of(path).last();
        if last.is_some_and(|last| last.state.image != change.found.image) {
            let found = &OnDisk {
                content: Spilled::load_any(&change.read)?,
                ..change.found
            };
            work.images().save(found)?;
            let state = (work.contents()).state_under(plan.head().commit, path, found)?;
            readings.push((path.clone(), Reading { position, state }));
        }
    }
    found::note(work, readings)
}

/// Notes which files it left clean, so that no later fold goes over their past.
pub(super) fn after_landing(work: &mut Work, plan: &Plan) -> Result<()> {
    // A hook may have changed what was committed.
    let is_clean = |it: &&Change| {
        it.sole && it.read.is_some() && plan.changes.get(&it.path) == Some(&it.content)
    };
    let clean = plan.selected.changes.iter().filter(is_clean);
    let record =
        |it: &Change| Record::File(it.path.clone(), FileRecord::Clean(plan.selected.position));
    work.append(&Vec::from_iter(clean.map(record)))
}
