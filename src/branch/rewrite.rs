//! What the commands that rewrite unpushed commits have in common.

use crate::error::{Error, Result};
use crate::git::{Oid, Repo};
use crate::ledger::Record;
use crate::work::Work;

pub fn check_no_operation(repo: &Repo) -> Result<()> {
    repo.operation_in_progress().map_or(Ok(()), |operation| {
        Err(Error::new(format!(
            "a git {operation} is in progress, so nothing was changed"
        ))
        .hint("`git status` says how to finish it"))
    })
}

/// Gives each new commit the maker and the time of the one that it replaces. Call it before the
/// branch moves, so that no kill comes between.
pub fn keep_owners(work: &mut Work, copies: &[(Oid, Oid)]) -> Result<()> {
    let commits = work.commits();
    let record = |&(new, old): &(Oid, Oid)| {
        Some(Record::Commit(
            new,
            commits.owner(old)?,
            commits.made_at(old)?,
        ))
    };
    let records = Vec::from_iter(
        copies
            .iter()
            .filter(|(new, old)| new != old)
            .filter_map(record),
    );
    work.append(&records)
}
