//! What a commit leaves uncommitted, and for whom.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::plan::Plan;
use super::{cleanup, object};
use crate::changes::{self, FileStatus, Request};
use crate::debug::OrLog;
use crate::error::{Error, Result};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::work::Work;

/// How many of other sessions' files are looked at, so that their number does not slow a commit.
const LOOKED_AT: usize = 5;
const NAMED: usize = 5;

#[derive(Debug, Default)]
pub struct Left {
    pub files: Vec<FileStatus>,
    /// There may be others.
    pub more: bool,
    /// The files in which work of the caller's stays.
    pub own: Vec<RepoPath>,
}

impl Left {
    /// Among the caller's files, the named ones, and those that other sessions wrote last. Finding
    /// the user's other changes would take a scan.
    pub(super) fn after(work: &Work, plan: &Plan, request: &Request) -> Self {
        let mut files = plan.selected.left.clone();
        let is_new = |path: &RepoPath| {
            !plan.changes.contains_key(path) && files.iter().all(|file| file.path != *path)
        };
        let others: Vec<_> = work
            .sessions()
            .iter()
            .filter(|other| request.owner.session() != Some(&other.id))
            .collect();
        let mut written: Vec<_> = (work.ledger().paths().into_iter())
            .filter(|path| !others.is_empty() && is_new(path))
            .map(|path| (work.live_log_of(&path), path))
            .filter(|(log, _)| others.iter().any(|other| log.may_hold(&other.id)))
            .map(|(log, path)| (Reverse(log.last().map(|last| last.position)), path))
            .collect();
        written.sort();
        let more = written.len() > LOOKED_AT;
        let named = request
            .paths
            .iter()
            .filter(|path| !path.is_root() && is_new(path))
            .cloned();
        let paths: BTreeSet<_> = written
            .into_iter()
            .take(LOOKED_AT)
            .map(|(_, path)| path)
            .chain(named)
            .collect();
        files.extend(
            paths
                .iter()
                .filter_map(|path| FileStatus::of(&work.owners().file(path).or_log()?)),
        );
        let own = own_remainder(work, plan, request);
        files.retain(|file| request.covers(&file.path) || !own.contains(&file.path));
        Self { files, more, own }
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
        paths.extend(
            work.owners()
                .paths_of(id)
                .into_iter()
                .filter(|path| !request.covers(path)),
        );
    }
    let stays = |path: &RepoPath| {
        let file = work.owners().file(path).or_log();
        file.and_then(|it| FileStatus::of(&it))
            .is_some_and(|it| has_own(&it))
            && work.is_ignored(path) == Ok(false)
    };
    paths.into_iter().filter(stays).collect()
}

/// The refusal, with every way to something that the caller could commit.
pub(super) fn nothing_to_commit(work: &mut Work, request: &Request) -> Result<Error> {
    let all = changes::status(work, false)?;
    let (sessions, caller) = (work.sessions(), &request.owner);
    let within = if request.paths.is_empty() {
        ""
    } else {
        " in those paths"
    };
    let mut error = Error::new(format!(
        "nothing to commit: this session has no uncommitted work{within}"
    ));
    let files = || all.iter().filter(|file| request.covers(&file.path));
    let names = |files: &[&FileStatus]| {
        text::list(
            files
                .iter()
                .map(|file| text::plain(file.path.seen_from(&request.folder))),
            NAMED,
        )
    };
    let operands = |files: &[&FileStatus], flag: &str| -> String {
        files
            .iter()
            .take(NAMED)
            .map(|file| format!(" {flag}{}", file.path.operand(&request.folder)))
            .collect()
    };
    let onetree = request.program();

    let unsure: Vec<_> = files()
        .filter(|file| file.may_be_of(caller, sessions))
        .collect();
    if let Some(first) = unsure.first().and_then(|file| file.summary.unsure.first()) {
        let (cause, again) = (first.cause(), &request.again);
        let take = operands(&unsure, "--take ");
        error = error.hint(format!(
            "unsure: {} ({cause}); if that was you: {again}{take}",
            names(&unsure)
        ));
    }
    let owners: BTreeSet<&Owner> = files()
        .flat_map(FileStatus::owners)
        .filter(|owner| *owner != caller)
        .collect();
    for owner in owners {
        let theirs: Vec<_> = files()
            .filter(|file| file.owners().any(|other| other == owner))
            .collect();
        let has = format!("{} has changes in {}", sessions.name(owner), names(&theirs));
        error = error.hint(match owner {
            _ if sessions.is_neighbour(caller, owner) => format!("{has}, and is still at work"),
            Owner::User => format!(
                "{has}; if you made them: {onetree} claim{}",
                operands(&theirs, "")
            ),
            Owner::Session(id) => {
                let (state, id) = (sessions.state(id), text::shell_word(id.as_str()));
                format!("{has}, and is {state}; to take them over: {onetree} claim --from {id}")
            }
        });
    }
    Ok(last_commit(work, caller)
        .into_iter()
        .fold(error, Error::hint))
}

/// For one who tries again after a kill, not knowing that the commit had landed.
fn last_commit(work: &Work, caller: &Owner) -> Option<String> {
    let commits = &work.ledger().state().commits;
    let (id, ..) = commits.iter().rfind(|(_, owner, _)| owner == caller)?;
    let commit = object::read(work.repo().or_log()?, *id).or_log()?;
    let parent = commit.parents.first().copied().map(crate::git::Oid);
    let since = work
        .commits()
        .head_move(parent, work.head().or_log()?.commit)
        .or_log()?;
    let subject = text::plain(cleanup::subject(&commit.message));
    since.came.contains(id).then(|| {
        format!(
            "your last commit has landed: {} {subject}",
            id.0.to_hex_with_len(7)
        )
    })
}
