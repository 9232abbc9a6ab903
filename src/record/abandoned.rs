//! Scanned calls that had no `after`: killed, interrupted, or never allowed to run.
//!
//! Nobody knows when such a command ended, or whether it began, so it is credited with nothing. But
//! its snapshot may be the only copy of what it wiped, and that has to be on record to be restored.

use std::collections::BTreeSet;

use super::{Credit, Observation, found, losses, renames};
use crate::debug::OrLog;
use crate::error::Result;
use crate::files;
use crate::ledger::{CallRecord, Evidence, Image, Means, Reading, Stamp, Watch, WriteKind};
use crate::shell::{Naming, Script};
use crate::work::Work;
use crate::work::snapshot::Snapshot;

/// Ends the unfinished calls that `meant` picks, unless a process of ours still waits for them.
pub fn close(work: &mut Work, meant: impl Fn(&CallRecord) -> bool) -> Result<()> {
    let calls = unattended(work, meant);
    if calls.is_empty() {
        return Ok(());
    }
    remove_leftovers(work);
    for call in &calls {
        // What goes wrong there must not cost the next command its copies.
        record_wipes_of(work, call).or_log();
    }
    work.append(&Vec::from_iter(calls.iter().map(CallRecord::finish)))?;
    calls
        .iter()
        .try_for_each(|call| losses::report_after(work, call))
}

/// Whether a `run` or an `edit` was waiting for the call. Unattended, it was killed.
pub fn had_process(call: &CallRecord) -> bool {
    call.process.is_some()
}

/// Removes the temporary files that killed calls were writing.
pub fn remove_leftovers(work: &Work) {
    let killed = unattended(work, had_process);
    let declared = killed.iter().flat_map(|call| &call.declared);
    let folders = declared.filter_map(|declared| declared.path.as_path().parent());
    for folder in folders.collect::<BTreeSet<_>>() {
        files::remove_leftovers(&work.checkout().root.join(folder));
    }
}

/// Records what the unattended calls may have wiped so far. They may yet report.
pub fn record_wipes(work: &mut Work) {
    for call in unattended(work, |_| true) {
        record_wipes_of(work, &call).or_log();
    }
}

pub fn unattended(work: &Work, meant: impl Fn(&CallRecord) -> bool) -> Vec<CallRecord> {
    let calls = work
        .ledger()
        .state()
        .calls
        .iter()
        .filter(|call| call.finished.is_none() && meant(call));
    calls
        .filter(|call| !had_process(call) || !work.is_open(call))
        .cloned()
        .collect()
}

fn record_wipes_of(work: &mut Work, call: &CallRecord) -> Result<()> {
    let (Watch::Scan(baseline), Some((text, cwd))) = (call.watch, work.command_of(call)) else {
        return Ok(());
    };
    let snapshot = Snapshot::load(work.images(), baseline.snapshot)?;
    let effects = Script::parse(&text, &cwd).effects();
    let credit = Credit {
        means: Means::Unattended,
        ..Credit::new(
            &call.session.clone().into(),
            Evidence::Unsure,
            WriteKind::Replace,
            work.label_of(call).as_deref(),
        )
    };
    let mut wiped = Vec::new();
    for (path, seen) in &snapshot.files {
        let absolute = work.checkout().absolute(path);
        if absolute
            .symlink_metadata()
            .is_ok_and(|now| Stamp::from(&now) == seen.stamp)
        {
            continue;
        }
        let (Some(state), Some(mut after)) =
            (snapshot.state(path), found::save(work, path).or_log())
        else {
            continue;
        };
        let committed = Image::at_head(after.state.head);
        if work.contents().same(path, after.state.image, committed)? {
            after.state.image = committed;
        } else if after.state.image != Image::Absent
            && effects.names(&absolute) != Some(Naming::Replace)
        {
            continue;
        }
        let before = work.log_of(path).newest(
            Reading {
                position: baseline.position,
                state,
            },
            call.opened,
        );
        wiped.push(Observation {
            path: path.clone(),
            before,
            after,
            credit: Some(credit.clone()),
        });
    }
    renames::add_users(work, &mut wiped)?;
    super::record(work, &wiped, None).map(drop)
}
