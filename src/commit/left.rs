//! What a commit leaves uncommitted, and for whom.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::plan::Plan;
use crate::changes::{FileStatus, Request, nested};
use crate::debug::OrLog;
use crate::path::RepoPath;
use crate::work::Work;

/// How many of other sessions' files are looked at, so that their number does not slow a commit.
const LOOKED_AT: usize = 5;

#[derive(Debug, Default)]
pub struct Left {
    pub files: Vec<FileStatus>,
    /// There may be others.
    pub more: bool,
    /// The files in which work of the caller's stays.
    pub own: Vec<RepoPath>,
    /// The nested repositories that the caller has worked in.
    pub nested: Vec<RepoPath>,
}

impl Left {
    /// Among the caller's files, the named ones, and those that other sessions wrote last. Finding
    /// the user's other changes would take a scan.
    pub(super) fn after(work: &Work, plan: &Plan, request: &Request) -> Self {
        let mut files = plan.selected.left.clone();
        let is_new = |path: &RepoPath| {
            !plan.changes.contains_key(path) && files.iter().all(|file| file.path != *path)
        };
        let mut others = Vec::from_iter(work.sessions().iter().map(|it| &it.id));
        others.retain(|id| request.owner.session() != Some(id));
        let mut written: Vec<_> = (work.ledger().paths().into_iter())
            .filter(|path| !others.is_empty() && is_new(path))
            .map(|path| (work.live_log_of(&path), path))
            .filter(|(log, _)| others.iter().any(|id| log.may_hold(id)))
            .map(|(log, path)| (Reverse(log.last().map(|last| last.position)), path))
            .collect();
        written.sort();
        let more = written.len() > LOOKED_AT;
        let named = (request.paths.iter()).filter(|path| !path.is_root() && is_new(path));
        let newest = written.iter().take(LOOKED_AT).map(|(_, path)| path);
        let paths = BTreeSet::from_iter(newest.chain(named));
        files.extend(paths.into_iter().filter_map(|path| status(work, path)));
        files.retain(|file| work.is_ignored(&file.path) != Ok(true));
        let own = own_remainder(work, plan, request);
        files.retain(|file| request.covers(&file.path) || !own.contains(&file.path));
        let mut nested = nested::visited_by(work, &request.owner)
            .or_log()
            .unwrap_or_default();
        nested.retain(|path| request.covers(path) && !plan.changes.contains_key(path));
        Self {
            files,
            more,
            own,
            nested,
        }
    }
}

/// Work outside the named paths, and lines that were left because they are shared.
fn own_remainder(work: &Work, plan: &Plan, request: &Request) -> Vec<RepoPath> {
    let caller = &request.owner;
    let has_own = |file: &FileStatus| file.owners().any(|owner| owner == caller);
    let answered = (plan.selected.left.iter())
        .filter(|it| has_own(it) && request.leave.iter().any(|left| left.covers(&it.path)));
    let mut paths = BTreeSet::from_iter(answered.map(|file| file.path.clone()));
    if let Some(id) = caller.session().filter(|_| !request.paths.is_empty()) {
        let all = work.owners().paths_of(id).into_iter();
        paths.extend(all.filter(|path| !request.covers(path)));
    }
    paths.retain(|path| {
        status(work, path).is_some_and(|it| has_own(&it)) && work.is_ignored(path) == Ok(false)
    });
    Vec::from_iter(paths)
}

fn status(work: &Work, path: &RepoPath) -> Option<FileStatus> {
    FileStatus::of(&work.owners().file(path).or_log()?)
}
