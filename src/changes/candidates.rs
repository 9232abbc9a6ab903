//! Reads the files that may hold a request's work, at a moment when nobody is writing them.

use std::collections::BTreeSet;
use std::time::Instant;

use super::Request;
use super::answers::Asked;
use crate::error::Result;
use crate::ledger::Checkpoint;
use crate::limits;
use crate::ownership::OnDoubt;
use crate::path::RepoPath;
use crate::record::{found, writers};
use crate::session::Owner;
use crate::shell::Script;
use crate::work::snapshot::Copies;
use crate::work::{FileWork, Work};

/// Read one at a time, since a file with its owners takes many times its size.
pub(super) type Files<'a> = &'a mut dyn Iterator<Item = Result<FileWork>>;

/// What `take` makes of the request's files, all under one HEAD. They are read again if one was
/// caught in the middle of another session's write.
pub(super) fn read<T>(
    work: &mut Work,
    request: &Request,
    take: impl Fn(&Work, Files) -> Result<T>,
) -> Result<T> {
    let (start, caller) = (Instant::now(), request.owner.session());
    loop {
        work.refresh()?;
        found::follow_renames(work, |_, log| caller.is_none_or(|id| log.may_hold(id)));
        let mut unexplained = Vec::new();
        let mut files = paths(work, request)?.into_iter().map(|path| {
            let (file, log) = (work.owners().file(&path)?, work.log_of(&path));
            let written = log.last_where(|entry| entry.event.write().is_some());
            if (written.or(log.last())).is_some_and(|it| it.state.image != file.found.image) {
                unexplained.push(path);
            }
            Ok(file)
        });
        let taken = take(work, &mut files)?;
        if unexplained.is_empty() || start.elapsed() > limits::WRITE_WAIT {
            return Ok(taken);
        }
        // A call is in the ledger before it writes.
        let position = work.ledger().position();
        work.refresh_ledger()?;
        let waited = writers::wait(work, limits::WRITE_WAIT, |work, call| {
            caller != Some(&call.session) && writers::names_any(work, call, &unexplained)
        })?;
        let recorded = work.ledger().paths_since(position);
        if !waited && !recorded.iter().any(|path| unexplained.contains(path)) {
            return Ok(taken);
        }
    }
}

fn paths(work: &Work, request: &Request) -> Result<Vec<RepoPath>> {
    let is_covered = |path: &RepoPath| request.covers(path);
    if request.owner == Owner::User {
        let changed = work.snapshot(Copies::Skip)?.files.into_keys();
        return Ok(changed.filter(is_covered).collect());
    }
    let (asked, mut paths) = (Asked::new(work, request), Vec::new());
    let is_others = |it: &Checkpoint| it.writers.iter().all(|it| !asked.is_tied_to(&it.id));
    for path in work.ledger().paths().into_iter().filter(is_covered) {
        let log = work.live_log_of(&path);
        if request.on_doubt(&path) == OnDoubt::Take
            || request.lines_taken(&path).next().is_some()
            || (asked.sessions().any(|id| log.may_hold(id))
                && !work.owners().current(&path, &log)?.is_some_and(is_others))
        {
            paths.push(path);
        }
    }
    paths.extend(
        unreported(work, request, &asked)?
            .into_iter()
            .filter(is_covered),
    );
    paths.sort();
    paths.dedup();
    Ok(paths)
}

/// The files that the caller's commands may have changed, of those that still run beside this one.
/// A hook call may have been denied, so it counts only for files that the caller takes.
fn unreported(work: &Work, request: &Request, asked: &Asked) -> Result<Vec<RepoPath>> {
    // The command that started onetree has just been scanned.
    let starts_onetree =
        |script: Script| (script.invocations().iter()).any(|it| it.program() == "onetree");
    let running = work.open_calls().filter(|call| {
        (asked.is_tied_to(&call.session) && !call.background)
            && (call.process.is_some() || !request.take.is_empty())
            && work.script_of(call).is_some_and(|it| !starts_onetree(it))
    });
    let running = BTreeSet::from_iter(running.map(|call| call.opened));
    if running.is_empty() {
        return Ok(Vec::new());
    }
    let mut files = work.snapshot(Copies::Skip)?.files;
    files.retain(|path, seen| {
        let is_taken = request.on_doubt(path) == OnDoubt::Take;
        let mut writers = work.possible_writers(path, seen.image).into_iter();
        writers.any(|call| running.contains(&call.opened) && (is_taken || call.process.is_some()))
    });
    Ok(files.into_keys().collect())
}
