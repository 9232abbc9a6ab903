//! Commits what the caller did to the index alone.

use super::plan::Plan;
use crate::changes::{self, IndexWork, Request};
use crate::error::Result;
use crate::git::{Content, Head, Spilled};
use crate::ledger::IndexChange;
use crate::view::Changes;
use crate::work::Work;

/// Adds it to `changes`.
pub(super) fn include(work: &Work, request: &Request, changes: &mut Changes) -> Result<()> {
    for IndexWork {
        path,
        change,
        entry,
        ..
    } in changes::index_work(work, request)?
    {
        let repo = work.repo()?;
        let content = match (change, entry) {
            (IndexChange::Force, _) if changes.contains_key(&path) => continue,
            (IndexChange::Mode, Some((mode, _))) => {
                let planned = changes.get(&path).map(Spilled::load_any);
                match planned.unwrap_or_else(|| repo.content(work.head()?.commit, &path))? {
                    Some(content) => Some(Content { mode, ..content }),
                    None => continue,
                }
            }
            _ => entry
                .map(|(mode, id)| repo.content_of(mode, id))
                .transpose()?,
        };
        changes.insert(path, content.map(Spilled::from));
    }
    Ok(())
}

/// For once the commit has landed. A file that it only untracked stops being the caller's work, or
/// the next commit would add it again.
pub(super) fn conclude(work: &mut Work, request: &Request, plan: &Plan, head: &Head) -> Result<()> {
    let caller = &request.owner;
    if changes::staged_by(work, caller).is_empty() {
        return Ok(());
    }
    let deleted = plan.changes.iter().filter(|(_, content)| content.is_none());
    let untracked = deleted.filter(|(path, _)| work.checkout().absolute(path).is_file());
    let records = untracked.filter_map(|(path, _)| changes::give_up(work, caller, path, head));
    work.append(&Vec::from_iter(records))?;
    changes::forget_settled(work, caller, head.commit)
}
