//! The calls that are writing a file just now, and the one wait for them.
//!
//! `cmd > file` empties the file first. Read at that moment, it looks as if the user had removed
//! everyone's lines, and a commit would go ahead without the caller's.

use std::time::{Duration, Instant};

use crate::error::Result;
use crate::ledger::{CallRecord, Watch};
use crate::limits;
use crate::path::RepoPath;
use crate::work::Work;

const POLL: Duration = Duration::from_millis(2);

/// Waits until no open call passes `is_awaited`, or for `limit`. Says whether there was one.
pub fn wait(
    work: &mut Work,
    limit: Duration,
    is_awaited: impl Fn(&Work, &CallRecord) -> bool,
) -> Result<bool> {
    let (start, mut waited) = (Instant::now(), false);
    while work.open_calls().any(|call| is_awaited(work, call)) && start.elapsed() < limit {
        std::thread::sleep(POLL);
        work.refresh()?;
        waited = true;
    }
    Ok(waited)
}

/// Whether a call's edits, or its command's text, name one of these files.
pub fn names_any<'p>(
    work: &Work,
    call: &CallRecord,
    paths: impl IntoIterator<Item = &'p RepoPath>,
) -> bool {
    let effects = work.effects_of(call);
    (paths.into_iter()).any(|path| {
        call.edit_of(path).is_some() || effects.names(&work.checkout().absolute(path)).is_some()
    })
}

/// The files that onetree itself is replacing in this call. Unlike an agent's edit, which may be
/// waiting for a permission, that is sure to be over in a moment.
pub fn replaced_by(call: &CallRecord) -> impl Iterator<Item = &RepoPath> {
    let edits = call
        .declared
        .iter()
        .filter(|edit| call.process.is_some() && edit.expected.is_some());
    edits.map(|edit| &edit.path)
}

/// Holds a call that has begun while an earlier one has its turn at a file. A command and onetree's
/// own replacement take turns, so that the command does not open a file that is about to lose its name.
pub fn take_turn(work: &mut Work, own: &CallRecord) -> Result<()> {
    let calls = work.ledger().state().calls.iter();
    let earlier = calls
        .take_while(|call| !call.is(own))
        .filter(|call| call.finished.is_none() && call.session != own.session);
    let earlier: Vec<_> = earlier.map(|call| call.key).collect();
    let collides = |work: &Work, call: &CallRecord| match own.command {
        Some(_) => names_any(work, own, replaced_by(call)),
        None => {
            call.command.is_some()
                && work.now().since(call.began) < limits::EDIT_WAIT
                && names_any(work, call, replaced_by(own))
        }
    };
    wait(work, limits::EDIT_WAIT, |work, call| {
        earlier.contains(&call.key) && collides(work, call)
    })
    .map(drop)
}

/// The calls that began so lately that a change of `path` is left for them to explain.
pub fn expected<'w>(work: &'w Work, path: &'w RepoPath) -> impl Iterator<Item = &'w CallRecord> {
    work.open_calls().filter(move |call| {
        (call.watch != Watch::Nothing || call.edit_of(path).is_some())
            && work.now().since(call.began) < limits::REPORT_WAIT
    })
}
