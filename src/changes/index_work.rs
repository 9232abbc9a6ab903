//! What an owner did to the index alone, which no file on disk shows.
//!
//! A difference between the index and HEAD is the owner's if one of its commands named the path,
//! and was of the kind that makes such a difference.

use gix::ObjectId;

use super::{Request, staged_by};
use crate::error::Result;
use crate::git::Mode;
use crate::git::index::Index;
use crate::ledger::{IndexChange, IndexCommand, Memo, Record};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

pub struct IndexWork {
    pub path: RepoPath,
    pub change: IndexChange,
    /// What the index has.
    pub entry: Option<(Mode, ObjectId)>,
}

/// In the order of the commands.
pub fn index_work(work: &Work, request: &Request) -> Result<Vec<IndexWork>> {
    left_by(work, request, staged_by(work, &request.owner))
}

/// Forgets the owner's commands of which nothing is left, so that a later difference in their paths
/// is another's.
pub(super) fn forget_undone(work: &mut Work, owner: &Owner) -> Result<()> {
    let (commands, all) = (staged_by(work, owner), Request::all_of(owner.clone()));
    if commands.is_empty() {
        return Ok(());
    }
    let mut memos = vec![Memo::IndexSettled];
    for command in commands {
        if !left_by(work, &all, std::slice::from_ref(command))?.is_empty() {
            memos.push(Memo::Staged(command.clone()));
        }
    }
    work.append(&Vec::from_iter(
        memos.into_iter().map(|it| Record::Memo(owner.clone(), it)),
    ))
}

fn left_by(work: &Work, request: &Request, commands: &[IndexCommand]) -> Result<Vec<IndexWork>> {
    let mut found = Vec::new();
    if commands.is_empty() {
        return Ok(found);
    }
    let (repo, head) = (work.repo()?, work.head()?.commit);
    let index = Index::read(repo)?;
    for command in commands {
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
            }));
        }
    }
    Ok(found)
}
