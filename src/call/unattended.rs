//! Scanned commands that no agent is waiting for: those in the background, the jobs that a command
//! has left running, and those that were interrupted. What changes meanwhile is unsure.

use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{CallKey, CallRecord, Record, Watch};
use crate::observe::{Ran, declared, revealed, scan};
use crate::record::abandoned;
use crate::session::{Process, Session, SessionId};
use crate::time::Timestamp;
use crate::work::Work;
use crate::{limits, path, process};

/// The call that goes on after this `after`, if anything of the command does.
pub fn rest_of(work: &Work, ran: &Ran, still_running: bool) -> Option<CallRecord> {
    let call = ran.record;
    let detaches = still_running || ran.script.as_ref().is_some_and(|it| it.detaches);
    let jobs = match call.background {
        true if still_running => call.jobs.clone(),
        // By now, too much else has started to go by time and folder alone.
        true => jobs_of(work, ran, false),
        false => jobs_of(work, ran, detaches),
    };
    let rest = CallRecord {
        began: ran.ended,
        background: true,
        jobs,
        ..call.clone()
    };
    match still_running {
        true => Some(rest),
        false => (!rest.jobs.is_empty()).then(|| detached(work, rest)),
    }
}

fn jobs_of(work: &Work, ran: &Ran, detaches: bool) -> Vec<Process> {
    let first = ran.record.opener;
    let Some(first) = first.filter(|it| it.namespace == process::namespace()) else {
        return Vec::new();
    };
    let is_near = |folder: &std::path::Path| {
        let entered = ran.script.iter().flat_map(|it| it.invocations());
        let mut entered = entered.filter_map(|it| it.folder()).filter(|_| detaches);
        folder.starts_with(&work.checkout().root) || entered.any(|it| path::follow(it) == folder)
    };
    // A command that says that it leaves a job has the better claim to one.
    let is_better = |call: &&CallRecord| {
        call.session != ran.record.session && work.script_of(call).is_some_and(|it| it.detaches)
    };
    let rivals = work
        .open_calls()
        .filter(|call| !detaches && !call.jobs.is_empty());
    let others = Vec::from_iter(
        rivals
            .filter(is_better)
            .flat_map(|call| &call.jobs)
            .map(|it| it.pid),
    );
    let left =
        process::left_since((first.pid, first.started), detaches, &others, is_near).into_iter();
    let job = |it: process::Info| Process {
        pid: it.pid,
        started: it.started,
        namespace: first.namespace,
    };
    left.take(limits::JOBS).map(job).collect()
}

/// It gets a key of its own, so that no further `after` is taken for its end.
fn detached(work: &Work, call: CallRecord) -> CallRecord {
    CallRecord {
        key: CallKey(call.key.0.wrapping_add(work.ledger().position().0)),
        process: None,
        is_detached: true,
        ..call
    }
}

/// Records what has changed while anybody's background commands ran.
pub fn catch_up(work: &mut Work) -> Result<()> {
    scan_background(work, true)
}

/// Ends the calls whose jobs have. Until then, each save of the user's is unsure.
pub fn end_finished(work: &mut Work) -> Result<()> {
    scan_background(work, false)
}

fn scan_background(work: &mut Work, running_too: bool) -> Result<()> {
    let calls = work.ledger().state().calls.iter();
    let calls = calls.filter(|call| call.background && work.is_open(call));
    for call in Vec::from_iter(calls.cloned()) {
        let goes_on = !is_over(work, &call);
        if let Watch::Scan(baseline) = call.watch
            && (running_too || !goes_on)
        {
            let ran = Ran::new(work, &call, Timestamp::now());
            scan::after(work, &ran, baseline, goes_on.then_some(&call))?;
        }
    }
    Ok(())
}

/// Jobs count for as long as their session, or one that replaces it, may come to commit.
fn is_over(work: &Work, call: &CallRecord) -> bool {
    if call.jobs.is_empty() || !call.is_detached && work.is_recent(call) {
        return false;
    }
    let sessions = work.sessions();
    let may_commit = |session: &Session| match sessions.ended_at(&session.id) {
        Some(ended) => work.now().since(ended) <= work.config().notice.window,
        None => work.now().since(session.last_call) <= limits::IDLE_JOBS,
    };
    let is_heir = |session: &&Session| {
        session.id == call.session
            || (sessions.predecessors(&session.id)).any(|it| *it == call.session)
    };
    !work.has_running_job(call) || !sessions.iter().filter(is_heir).any(may_commit)
}

/// For sessions that are about to end: the records that then let their jobs go on as `heir`'s.
pub fn outliving(work: &mut Work, ending: &[SessionId], heir: &SessionId) -> Vec<Record> {
    let is_theirs = |call: &CallRecord| call.background && ending.contains(&call.session);
    if work.open_calls().any(is_theirs) {
        catch_up(work).or_log();
    }
    let going_on = (work.open_calls()).filter(|call| is_theirs(call) && work.has_running_job(call));
    let again = |call: &CallRecord| {
        Record::Began(CallRecord {
            session: heir.clone(),
            ..detached(work, call.clone())
        })
    };
    going_on.map(again).collect()
}

/// Ends the calls that `meant` picks, which will have no `after`.
pub fn abandon(work: &mut Work, meant: impl Fn(&CallRecord) -> bool) -> Result<()> {
    for call in abandoned::unattended(work, |call| meant(call) && !call.background) {
        if let Watch::Scan(baseline) = call.watch {
            scan::abandoned(work, call, baseline).or_log();
        } else if !abandoned::had_process(&call) && !call.declared.is_empty() {
            declared::abandoned(work, &call).or_log();
            revealed::after(work, &call, &call.hidden).or_log();
        }
    }
    abandoned::close(work, meant)
}
