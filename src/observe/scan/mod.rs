//! Scanned evidence: the tree is compared before and after the command. That shows what changed
//! but not who changed it, so `verdict` decides how much can be said.

mod staged;
mod verdict;

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::{Observed, Ran, commits};
use crate::error::Result;
use crate::ledger::{
    CallRecord, Declared, Event, Evidence, FileRecord, FileState, Image, ImageId, Record, Watch,
    WriteKind,
};
use crate::limits;
use crate::path::RepoPath;
use crate::shell::Naming;
use crate::time::Timestamp;
use crate::work::snapshot::{Copies, Snapshot};
use crate::work::{Gap, Moment, Work, Written};
use verdict::Judge;

fn side(snapshot: &Snapshot, path: &RepoPath) -> Option<FileState> {
    let modified = snapshot
        .files
        .get(path)
        .map(|seen| seen.stamp.modified)
        .unwrap_or_default();
    Some(FileState {
        image: snapshot.image(path)?,
        head: snapshot.head.commit,
        modified,
    })
}

/// Saves everything uncommitted, and returns the saved snapshot.
pub fn before(work: &mut Work) -> Result<ImageId> {
    let at = Timestamp::now();
    let snapshot = work.snapshot(Copies::Save)?;
    let mut changed = Vec::new();
    for path in work.ledger().paths() {
        if let (Some(last), Some(side)) =
            (work.live_log_of(&path).last(None), side(&snapshot, &path))
        {
            let both_clean = matches!(
                (last.side.image, side.image),
                (Image::Committed(_), Image::Committed(_))
            );
            if !both_clean && work.differs(&path, last.side, side)? {
                changed.push((path, Moment { at, side }));
            }
        }
    }
    // What went wrong for one file must not cost the command its copies.
    let saved = work.images().put_value(&snapshot)?;
    let _ = work.sight(&changed);
    Ok(saved)
}

/// Records what changed since the snapshot `saved`, and with that `closing`.
pub fn after(
    work: &mut Work,
    ran: &Ran,
    saved: ImageId,
    closing: Option<Record>,
) -> Result<Observed> {
    let before: Snapshot = work.images().get_value(saved)?;
    let (mut after, mut ended) = (rescan(work)?, ran.ended);
    if await_edits(work, ran, (&before, &after))? {
        (ended, after) = (Timestamp::now(), rescan(work)?);
    }
    let ran = Ran {
        ended,
        ..ran.clone()
    };
    compare(
        work,
        &ran,
        (&before, &after),
        Scope::Everything,
        closing.as_slice(),
    )
}

/// [`after`] for a command that goes on: the rest of it is compared with the tree as it is now.
pub fn so_far(work: &mut Work, ran: &Ran, saved: ImageId) -> Result<Observed> {
    let before: Snapshot = work.images().get_value(saved)?;
    let now = rescan(work)?;
    let closing = [
        Record::Finished(ran.record.session.clone(), Some(ran.record.key), ran.ended),
        Record::Began(CallRecord {
            began: ran.ended,
            watch: Watch::Scan(work.images().put_value(&now)?),
            ..ran.record.clone()
        }),
    ];
    compare(work, ran, (&before, &now), Scope::Everything, &closing)
}

/// For a traced command that ran git: records what became of HEAD and of staged content since
/// `before`, which no write to a file shows. Returns the files from which work went.
pub fn index_and_head(work: &mut Work, ran: &Ran, before: &Snapshot) -> Result<Vec<RepoPath>> {
    let after = rescan(work)?;
    let observed = compare(work, ran, (before, &after), Scope::IndexAndHead, &[])?;
    Ok(observed.losses.into_iter().map(|loss| loss.path).collect())
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Everything,
    IndexAndHead,
}

fn rescan(work: &mut Work) -> Result<Snapshot> {
    work.close_repo();
    work.snapshot(Copies::Save)
}

/// Waits for the edits that have changed a file and not reported yet, and says whether there were
/// any. Their records tell their part from ours, and onetree's own may still have to merge in what
/// we wrote to the file that they replaced.
fn await_edits(
    work: &mut Work,
    ran: &Ran,
    (before, after): (&Snapshot, &Snapshot),
) -> Result<bool> {
    let (start, mut waited) = (Instant::now(), false);
    loop {
        work.refresh()?;
        // onetree's own edits never wait for a permission, so they are about to land if they have not.
        let is_due = |call: &CallRecord, edit: &Declared| {
            let now = after
                .image(&edit.path)
                .filter(|now| edit.expected.is_some() && Some(*now) != before.image(&edit.path));
            now.is_some_and(|now| {
                call.process.is_some() || verdict::may_have_landed(work, edit, now).unwrap_or(false)
            })
        };
        // One that has finished since we looked may have merged since, too.
        let calls = work.ledger().state().calls.iter().filter(|call| {
            let was_open = call
                .finished
                .map_or_else(|| work.is_open(call), |finished| finished > ran.ended);
            was_open
                && call.session != ran.record.session
                && call.declared.iter().any(|edit| is_due(call, edit))
        });
        let open: Vec<bool> = calls.map(|call| call.finished.is_none()).collect();
        waited |= !open.is_empty();
        if !open.contains(&true) || start.elapsed() > limits::EDIT_WAIT {
            return Ok(waited);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn compare(
    work: &mut Work,
    ran: &Ran,
    (before, after): (&Snapshot, &Snapshot),
    scope: Scope,
    closing: &[Record],
) -> Result<Observed> {
    // A call that made any of these changes is in the ledger by now.
    work.refresh()?;
    let judge = Judge::new(work, ran);
    let made = commits::made_by(
        work,
        ran,
        before.head.commit,
        after.head.commit,
        judge.rivals().map(|rival| rival.script.as_ref()),
    )?;
    work.append(&made)?;

    let paths: BTreeSet<&RepoPath> = before.files.keys().chain(after.files.keys()).collect();
    let changes: Vec<(&RepoPath, Gap)> = paths
        .into_iter()
        .filter_map(|path| {
            let (before, after) = (side(before, path)?, side(after, path)?);
            let gap = Gap {
                before: Moment {
                    at: ran.record.began,
                    side: before,
                },
                after: Moment {
                    at: ran.ended,
                    side: after,
                },
            };
            let declared = ran
                .record
                .declared
                .iter()
                .any(|declared| declared.path == *path);
            (!declared && (before.image != after.image || before.head != after.head))
                .then_some((path, gap))
        })
        .collect();
    let (written, touched) = work.decide(|work| {
        let (mut writes, mut records, mut touched) = (Vec::new(), Vec::new(), Vec::new());
        let unfinished = work
            .ledger()
            .state()
            .unfinished(&ran.record.session, ran.record.key)
            .is_some();
        for &(path, change) in changes
            .iter()
            .filter(|_| unfinished || scope == Scope::IndexAndHead)
        {
            let recorded = writes.len() + records.len();
            if work.same(path, change.before.side.image, change.after.side.image)? {
                records.extend(head_moved(work, path, change)?);
            } else if scope == Scope::Everything {
                writes.extend(credit(work, ran, &judge, path, change)?);
            }
            if writes.len() + records.len() > recorded {
                touched.push(path.clone());
            }
        }
        work.link_renames(&mut writes, |path| judge.renamed_from(work, path))?;
        let sure = writes
            .iter()
            .filter(|written| written.write.evidence.is_sure());
        let written: Vec<_> = sure.map(|written| written.path.clone()).collect();
        records.extend(writes.into_iter().map(Record::from));
        records.extend(closing.iter().filter(|_| unfinished).cloned());
        Ok((records, (written, touched)))
    })?;
    // A file that was as in HEAD, and had no other event, had nothing to lose.
    let at_risk =
        |path: &RepoPath| before.files.contains_key(path) || work.log_of(path).events.len() > 1;
    let touched: Vec<_> = touched.into_iter().filter(at_risk).collect();
    let mut losses = work.settle(&touched)?;
    losses.extend(staged::removals(work, ran, before, after)?);
    Ok(Observed { written, losses })
}

fn credit(
    work: &Work,
    ran: &Ran,
    judge: &Judge,
    path: &RepoPath,
    change: Gap,
) -> Result<Vec<Written>> {
    let log = work.log_of(path);
    let Some((evidence, naming)) = judge.verdict(work, path, &log, change)? else {
        return Ok(Vec::new());
    };
    let manner = if naming == Some(Naming::Edit) {
        WriteKind::Edit
    } else {
        WriteKind::Replace
    };
    let gaps = work.gaps(path, &log, evidence, change.before, change.after)?;
    let written = gaps.into_iter().map(|gap| {
        let mut written = Written::new(path, gap, &ran.by, evidence, manner);
        written.write.command.clone_from(&ran.label);
        written
    });
    Ok(written.collect())
}

/// The file stayed as it was while HEAD took lines in, or let them out again.
fn head_moved(work: &Work, path: &RepoPath, change: Gap) -> Result<Option<Record>> {
    let (before, after) = (change.before.side, change.after.side);
    if !work.differs(path, before, after)? {
        return Ok(None);
    }
    let log = work.log_of(path);
    if log
        .last(None)
        .is_some_and(|last| last.at > change.before.at)
    {
        return Ok(None);
    }
    Ok(match work.uncommitted_by(path, before.head, after.head)? {
        Some(owner) => {
            Some(Written::new(path, change, &owner, Evidence::Scanned, WriteKind::Edit).into())
        }
        None => (!log.is_empty()).then(|| {
            Record::File(
                path.clone(),
                FileRecord::Event(change.after.at, Event::Sighting(after)),
            )
        }),
    })
}
