//! Files that are found changed by nobody's known doing.

use super::{Observation, record, renames, writers};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::Reading;
use crate::path::RepoPath;
use crate::work::{FileLog, Work};

/// Reads a file and HEAD as they are now, and saves a copy.
pub fn save(work: &Work, path: &RepoPath) -> Result<Reading> {
    let (position, found) = (work.ledger().position(), work.read(path)?);
    work.images().save(&found)?;
    let state = work
        .contents()
        .state_under(work.checkout().head()?.commit, path, &found)?;
    Ok(Reading { position, state })
}

/// Puts these readings on record, where they are news. Their images must have been saved.
pub fn note(work: &mut Work, readings: Vec<(RepoPath, Reading)>) -> Result<()> {
    if readings.is_empty() {
        return Ok(());
    }
    // A call that made any of these changes is in the ledger by now.
    work.refresh()?;
    let mut observations = Vec::new();
    for (path, after) in readings {
        let before = work.log_of(&path).last().unwrap_or(after);
        // A running command may be renaming it, which only that command's call can tell.
        let is_in_transit = work.contents().is_gone(&path, after.state.image)
            && (writers::expected(work, &path).next().is_some()
                || work
                    .open_calls()
                    .any(|call| writers::names_any(work, call, [&path])));
        if before.position <= after.position && !is_in_transit {
            observations.push(Observation {
                path,
                before,
                after,
                credit: None,
            });
        }
    }
    renames::add_users(work, &mut observations)?;
    record(work, &observations, None).map(drop)
}

/// Reads those of these files that may not be as they were last known, and notes them.
pub fn look_at(work: &mut Work, paths: &[RepoPath]) -> Result<()> {
    let mut changed = Vec::new();
    for path in paths {
        // An unreadable file is as good as unchanged.
        changed.extend(if_changed(work, path).or_log().flatten());
    }
    note(work, changed)
}

fn if_changed(work: &Work, path: &RepoPath) -> Result<Option<(RepoPath, Reading)>> {
    let (log, position) = (work.log_of(path), work.ledger().position());
    let (Some(last), None) = (log.last(), work.owners().current(path, &log)?) else {
        return Ok(None);
    };
    let found = work.read(path)?;
    let state = work.contents().state_of(path, &found)?;
    if !work.contents().differs(path, last.state, state)? || work.is_ignored(path)? {
        return Ok(None);
    }
    work.images().save(&found)?;
    Ok(Some((path.clone(), Reading { position, state })))
}

/// Looks for where the recorded files went that are gone. Where the ledger cannot be written, they
/// count as deleted.
pub fn follow_renames(work: &mut Work, among: impl Fn(&RepoPath, &FileLog) -> bool) {
    let mut gone = work.ledger().paths();
    gone.retain(|path| {
        let log = work.live_log_of(path);
        among(path, &log)
            && log
                .last()
                .is_some_and(|last| renames::content(last.state.image).is_some())
            && work.checkout().absolute(path).symlink_metadata().is_err()
    });
    look_at(work, &gone).or_log();
}
