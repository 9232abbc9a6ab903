//! Scanned evidence: the tree is compared before and after the command. That shows what changed
//! but not who changed it, so `verdict` decides how much can be said.

mod command;
mod staged;
mod switched;
mod verdict;

use std::collections::BTreeSet;

use super::{Ran, commits, revealed};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{
    Baseline, CallRecord, Evidence, FileState, Image, Position, Reading, Record, Watch, WriteKind,
};
use crate::limits;
use crate::path::RepoPath;
use crate::record::{Credit, Observation, Part, found, losses, record, writers};
use crate::session::SessionId;
use crate::time::Timestamp;
use crate::work::Work;
use crate::work::snapshot::{Copies, Snapshot};
use verdict::Judge;

/// A snapshot, with where the ledger ended when it was begun.
pub struct Scan {
    pub snapshot: Snapshot,
    pub position: Position,
}

impl Scan {
    /// Saves everything uncommitted.
    pub fn take(work: &Work) -> Result<Self> {
        Ok(Self {
            position: work.ledger().position(),
            snapshot: work.snapshot(Copies::Save)?,
        })
    }

    /// For after a command, which may have changed git's settings too.
    fn retake(&self, work: &mut Work) -> Result<Self> {
        work.close_repo();
        work.refresh()?;
        let mut scan = Self::take(work)?;
        scan.snapshot = scan.snapshot.aligned_with(&self.snapshot);
        Ok(scan)
    }

    pub fn load(work: &Work, Baseline { snapshot, position }: Baseline) -> Result<Self> {
        Ok(Self {
            snapshot: Snapshot::load(work.images(), snapshot)?,
            position,
        })
    }

    pub fn store(&self, work: &Work) -> Result<Watch> {
        let snapshot = self.snapshot.save(work.images())?;
        Ok(Watch::Scan(Baseline {
            snapshot,
            position: self.position,
        }))
    }

    pub(super) fn reading(&self, path: &RepoPath) -> Option<Reading> {
        Some(Reading {
            position: self.position,
            state: self.snapshot.state(path)?,
        })
    }
}

/// Saves everything uncommitted, for [`after`] to compare with.
pub fn before(work: &mut Work, caller: &SessionId) -> Result<Watch> {
    let scan = Scan::take(work)?;
    // The scan may have seen the writes of calls that began while it ran.
    work.refresh_ledger()?;
    let mut paths = BTreeSet::from_iter(work.ledger().paths());
    paths.extend(
        work.open_calls()
            .flat_map(|call| &call.declared)
            .map(|edit| edit.path.clone()),
    );
    // What a running command has written by now cannot be this one's.
    let is_being_written = |path: &RepoPath, now| !work.writers_by_name(path, now).is_empty();
    if work.open_calls().next().is_some() {
        let files = scan.snapshot.files.iter();
        let written = files.filter(|(path, seen)| is_being_written(path, seen.image));
        paths.extend(written.map(|(path, _)| path.clone()));
    }
    let is_clean = |state: FileState| matches!(state.image, Image::Committed(_));
    let is_news = |path: &RepoPath, now: FileState| match work.live_log_of(path).last() {
        Some(last) if is_clean(last.state) && is_clean(now) => false,
        Some(last) => work.contents().differs(path, last.state, now).or_log() == Some(true),
        None => {
            is_being_written(path, now.image)
                || work.open_calls().any(|call| call.edit_of(path).is_some())
        }
    };
    let changed = paths.into_iter().filter_map(|path| {
        let reading = scan.reading(&path).filter(|it| is_news(&path, it.state))?;
        Some((path, reading))
    });
    let changed = changed.collect();
    // What goes wrong for one file must not cost the command its copies.
    found::note(work, changed).or_log();
    // What was left for other calls to explain must not wait for them for ever.
    let opened = work.open_calls().map(|call| call.opened).min();
    let mut waiting = Vec::from_iter(
        opened
            .into_iter()
            .flat_map(|it| work.ledger().paths_since(it)),
    );
    waiting.retain(|path| {
        let log = work.live_log_of(path);
        log.may_hold(caller)
            && log.has_unexplained_since(opened.unwrap_or_default().max(log.reported))
    });
    losses::report(work, &waiting).or_log();
    scan.store(work)
}

/// Records what changed since `baseline`, and ends the call. One that goes on, `then`, is compared
/// with the tree as it is now. Returns the files that are surely its writes.
pub fn after(
    work: &mut Work,
    ran: &Ran,
    baseline: Baseline,
    then: Option<&CallRecord>,
) -> Result<Vec<RepoPath>> {
    let before = Scan::load(work, baseline)?;
    let mut after = before.retake(work)?;
    let mut ran = ran.clone();
    // onetree's own replacement of a file may still have to merge in what the command wrote to it.
    let replaces = |call: &CallRecord| {
        call.session != ran.record.session
            && writers::replaced_by(call)
                .any(|path| before.snapshot.image(path) != after.snapshot.image(path))
    };
    work.refresh()?;
    writers::wait(work, limits::EDIT_WAIT, |_, call| replaces(call))?;
    let calls = &work.ledger().state().calls;
    if calls
        .iter()
        .any(|call| call.finished > Some(after.position) && replaces(call))
    {
        (ran.ended, after) = (Timestamp::now(), before.retake(work)?);
    }
    let closing = match then {
        Some(call) => {
            let [_, rest] = work.continue_call(call, after.store(work)?);
            vec![ran.record.finish(), rest]
        }
        None => vec![ran.record.finish()],
    };
    compare(work, &ran, (&before, &after), Some(&closing))
}

/// For a call that will have no `after`: what it may have written is unsure. The call stays open,
/// and what it may have wiped is left to whoever ends it.
pub fn abandoned(work: &mut Work, call: CallRecord, baseline: Baseline) -> Result<()> {
    let before = Scan::load(work, baseline)?;
    let after = before.retake(work)?;
    let ran = Ran {
        script: None,
        is_abandoned: true,
        ..Ran::new(work, &call, Timestamp::now())
    };
    compare(work, &ran, (&before, &after), Some(&[])).map(drop)
}

/// For a traced command that ran git: records what became of HEAD and of staged content since
/// `before`, which no write to a file shows.
pub fn index_and_head(work: &mut Work, ran: &Ran, before: &Scan) -> Result<()> {
    let after = before.retake(work)?;
    compare(work, ran, (before, &after), None).map(drop)
}

/// With no `closing`, files' contents are another observer's business.
fn compare(
    work: &mut Work,
    ran: &Ran,
    (before, after): (&Scan, &Scan),
    closing: Option<&[Record]>,
) -> Result<Vec<RepoPath>> {
    // A call that made any of these changes is in the ledger by now.
    work.refresh()?;
    let (judge, heads) = (
        Judge::new(work, ran),
        [before, after].map(|it| it.snapshot.head.commit),
    );
    let scripts = Vec::from_iter(judge.rivals().map(|rival| work.script_of(&rival.record)));
    let made = |to| commits::made_by(work, ran, heads[0], to, scripts.iter().map(Option::as_ref));
    let left = switched::left_behind(work, ran, heads)?;
    let mut records = left.map_or(Ok(Vec::new()), |tip| made(Some(tip)))?;
    records.extend(made(heads[1])?);
    records.extend(commits::taken_back(work, ran, heads[0], heads[1])?);
    work.append(&records)?;

    // Work can also have come and gone between the two scans.
    let recorded = work.ledger().paths_since(before.position);
    let differing = before
        .snapshot
        .files
        .keys()
        .chain(after.snapshot.files.keys());
    let paths: BTreeSet<&RepoPath> = differing.chain(&recorded).collect();
    let mut observations = Vec::new();
    for path in paths
        .into_iter()
        .filter(|path| ran.record.edit_of(path).is_none())
    {
        let (Some(mut first), Some(mut last)) = (before.reading(path), after.reading(path)) else {
            continue;
        };
        let has_events = recorded.contains(path);
        if !has_events
            && (first.state.image, first.state.head) == (last.state.image, last.state.head)
        {
            continue;
        }
        let log = work.log_of(path);
        first = log.newest(first, ran.record.opened);
        // It was read at some moment up to then, and so may show a write that began as late as that.
        first.position = first.position.max(ran.record.opened);
        let is_quiet = log.split_at(first.position).1.is_empty();
        // The switch took the file's work off the disk only once it was committed.
        if let Some(tip) = left.filter(|_| is_quiet)
            && matches!(last.state.image, Image::Committed(_) | Image::Absent)
            && switched::holds_work(work, tip, path, first.state)?
        {
            first.state = FileState::committed(left);
        }
        let (from, to) = (first.state, last.state);
        let credit = if is_quiet && work.contents().same(path, from.image, to.image)? {
            if !work.contents().differs(path, from, to)? {
                continue;
            }
            // The file stayed as it was while HEAD took lines in, or let them out again.
            let owner = work.commits().uncommitted_by(path, from.head, to.head)?;
            owner.map(|owner| Credit {
                part: Part::Whole,
                ..Credit::new(&owner, Evidence::Scanned, WriteKind::Edit, None)
            })
        } else if closing.is_some() {
            let changed = after.snapshot.files.get(path).map(|it| it.stamp.changed);
            let changed = changed.unwrap_or(ran.ended.on_system_clock());
            let mut credit = match judge.end_of_own_part(work, path, (first, last), changed) {
                None => judge.verdict(work, path, (from, to), changed),
                Some(end) if work.contents().same(path, from.image, end.state.image)? => None,
                Some(end) => {
                    last = end;
                    judge.verdict(work, path, (from, end.state), end.state.modified)
                }
            };
            // The running command that names a file which has gone may be renaming it.
            if credit.is_none() && work.contents().is_gone(path, to.image) {
                continue;
            }
            if after.snapshot.may_be_only_touched(&before.snapshot, path) {
                credit
                    .iter_mut()
                    .for_each(|it| it.evidence = Evidence::Unsure);
            }
            credit
        } else {
            continue;
        };
        if credit.is_some() || !log.is_empty() {
            observations.push(Observation {
                path: path.clone(),
                before: first,
                after: last,
                credit,
            });
        }
    }
    if closing.is_some() {
        let also = |path: &RepoPath, now| judge.also_running(work, path, now);
        let scans = (&before.snapshot.hidden, after);
        observations.extend(revealed::observe(work, ran.record, scans, also)?);
    }
    let staged = staged::removals(work, ran, &before.snapshot, &after.snapshot).or_log();
    work.append(&staged.unwrap_or_default())?;
    record(
        work,
        &observations,
        closing.map(|closing| (ran.record, closing)),
    )
}
