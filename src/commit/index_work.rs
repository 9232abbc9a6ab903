//! What the caller did to the index alone, which no file on disk shows.
//!
//! A difference between the index and HEAD is the caller's if one of its commands named the path,
//! and was of the kind that makes such a difference.

use super::plan::Plan;
use crate::changes::{self, Request};
use crate::error::Result;
use crate::git::index::Index;
use crate::git::{Content, Head, Mode, Spilled};
use crate::ledger::{IndexChange, Memo, Record};
use crate::view::Changes;
use crate::work::Work;

/// Adds it to `changes`.
pub(super) fn include(work: &Work, request: &Request, changes: &mut Changes) -> Result<()> {
    let commands = changes::staged_by(work, &request.owner);
    if commands.is_empty() {
        return Ok(());
    }
    let (repo, head) = (work.repo()?, work.head()?.commit);
    let index = Index::read(repo)?;
    for command in commands {
        let mut paths = command.paths(work);
        paths.retain(|path| request.covers(path));
        for (path, staged) in paths.iter().zip(index.staged(repo, &paths)?) {
            let committed = repo.entry(head, path)?;
            let content = match (command.change, staged.entry, committed) {
                (IndexChange::Untrack, None, Some(_)) if !staged.listed => None,
                (IndexChange::Force, Some((mode, id)), None) => {
                    let is_ignored = work.rules_cover(path, false)?;
                    if !is_ignored || changes.contains_key(path) {
                        continue;
                    }
                    Some(repo.content_of(mode, id)?)
                }
                (IndexChange::Pointer, Some((Mode::Gitlink, id)), _) => {
                    Some(repo.content_of(Mode::Gitlink, id)?)
                }
                (IndexChange::Mode, Some((mode @ (Mode::File | Mode::Executable), _)), _)
                    if committed.is_none_or(|(old, _)| old != mode) =>
                {
                    let planned = changes.get(path).map(Spilled::load_any);
                    match planned.unwrap_or_else(|| repo.content(head, path))? {
                        Some(content) => Some(Content { mode, ..content }),
                        None => continue,
                    }
                }
                _ => continue,
            };
            changes.insert(path.clone(), content.map(Spilled::from));
        }
    }
    Ok(())
}

/// For once the commit has landed. A file that it only untracked stops being the caller's work, or
/// the next commit would add it again. After a commit of all the caller's work, a later difference
/// in the paths that its commands named is another's.
pub(super) fn conclude(work: &mut Work, request: &Request, plan: &Plan, head: &Head) -> Result<()> {
    let caller = &request.owner;
    if changes::staged_by(work, caller).is_empty() {
        return Ok(());
    }
    let deleted = plan.changes.iter().filter(|(_, content)| content.is_none());
    let untracked = deleted.filter(|(path, _)| work.checkout().absolute(path).is_file());
    let mut records = Vec::from_iter(
        untracked.filter_map(|(path, _)| changes::give_up(work, caller, path, head)),
    );
    records.extend(
        (request.paths.is_empty()).then(|| Record::Memo(caller.clone(), Memo::IndexCommitted)),
    );
    work.append(&records)
}
