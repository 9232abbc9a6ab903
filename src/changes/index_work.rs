//! What an owner did to the index alone, which no file on disk shows.
//!
//! A difference between the index and HEAD is the owner's if one of its commands named the path,
//! and was of the kind that makes such a difference.

use gix::ObjectId;

use super::staging::is_still_to_run;
use super::{Request, staged_by};
use crate::error::Result;
use crate::git::index::Index;
use crate::git::{Mode, Oid};
use crate::ledger::{IndexChange, Memo, Record};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

pub struct IndexWork {
    pub path: RepoPath,
    pub change: IndexChange,
    /// What the index has.
    pub entry: Option<(Mode, ObjectId)>,
    /// As a submodule's pointer can be, which then still stands against the one on disk.
    is_in_head: bool,
}

/// In the order of the commands.
pub fn index_work(work: &Work, request: &Request) -> Result<Vec<IndexWork>> {
    let each = left_by_each(work, request, work.head()?.commit)?;
    Ok(each.into_iter().flatten().collect())
}

/// Forgets the owner's commands of which nothing is left under `head`, so that a later difference in
/// their paths is another's. Those in a call that still runs may have yet to have their turn.
pub fn forget_settled(work: &mut Work, owner: &Owner, head: Option<Oid>) -> Result<()> {
    let each = left_by_each(work, &Request::all_of(owner.clone()), head)?;
    let commands = staged_by(work, owner).iter().zip(each);
    let (kept, settled): (Vec<_>, Vec<_>) = commands.partition(|(command, left)| {
        left.iter().any(|it| !it.is_in_head) || is_still_to_run(work, owner, command)
    });
    if settled.is_empty() {
        return Ok(());
    }
    let kept = kept.into_iter().map(|(it, _)| Memo::Staged(it.clone()));
    let memos = [Memo::IndexSettled].into_iter().chain(kept);
    work.append(&Vec::from_iter(
        memos.map(|it| Record::Memo(owner.clone(), it)),
    ))
}

/// What is left of each command of the request's owner.
fn left_by_each(work: &Work, request: &Request, head: Option<Oid>) -> Result<Vec<Vec<IndexWork>>> {
    let (commands, mut each) = (staged_by(work, &request.owner), Vec::new());
    if commands.is_empty() {
        return Ok(each);
    }
    let repo = work.repo()?;
    let index = Index::read(repo)?;
    for command in commands {
        let mut found = Vec::new();
        let mut paths = command.paths(work);
        paths.retain(|path| request.covers(path));
        let staged = index.staged(repo, &paths)?;
        for (path, staged) in paths.into_iter().zip(staged) {
            let (change, entry, committed) =
                (command.change, staged.entry, repo.entry(head, &path)?);
            let is_its_doing = match (change, entry, committed) {
                (IndexChange::Untrack, None, Some(_)) => !staged.listed,
                (IndexChange::Force, Some(_), None) => work.rules_cover(&path, false)?,
                (IndexChange::Pointer, Some((Mode::Gitlink, _)), _) => true,
                (IndexChange::Mode, Some((mode @ (Mode::File | Mode::Executable), _)), _) => {
                    committed.is_none_or(|(old, _)| old != mode)
                }
                _ => false,
            };
            found.extend(is_its_doing.then_some(IndexWork {
                path,
                change,
                entry,
                is_in_head: entry == committed,
            }));
        }
        each.push(found);
    }
    Ok(each)
}
