//! Notices when work goes or is committed: keeps a copy on record, and leaves word for the sessions
//! concerned. Whichever call first sees it does so, once.

use std::collections::{BTreeMap, BTreeSet};

use super::writers;
use crate::debug::debug;
use crate::error::{Context, Result};
use crate::ledger::{
    CallRecord, Cause, Evidence, FileRecord, Image, Means, News, Position, Record, Removal, Watch,
    Write, WriteKind,
};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::work::{Consequence, Entry, FileLog, Fold, Work};

/// What a session has to hear of some files.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Removed(Cause),
    Lost(Cause),
    Committed(Option<Owner>),
    Deleted { by: Owner, of: Owner },
}

/// What one file's events did.
#[derive(Default)]
struct Findings {
    records: Vec<FileRecord>,
    /// On record from before a revision, and not confirmed so far.
    doubtful: Vec<Removal>,
    topics: BTreeSet<(SessionId, Topic)>,
}

/// Records what these files' events removed or committed of others' work.
pub fn report(work: &mut Work, paths: &[RepoPath]) -> Result<()> {
    report_from(work, paths, Work::live_log_of, true)
}

/// [`report`], without leaving anything for a running call to explain.
pub fn report_now(work: &mut Work, paths: &[RepoPath]) -> Result<()> {
    report_from(work, paths, Work::live_log_of, false)
}

/// [`report`] for the changes that were left for this call to explain, and that it did not.
pub fn report_after(work: &mut Work, call: &CallRecord) -> Result<()> {
    let mut paths = Vec::from_iter(work.ledger().paths_since(call.opened));
    paths.retain(|path| {
        (call.watch != Watch::Nothing || call.edit_of(path).is_some())
            && work.log_of(path).has_unexplained_since(call.opened)
    });
    report(work, &paths)
}

/// A file that cannot be folded, for a broken filter say, keeps no other from being reported.
pub(super) fn report_from(
    work: &mut Work,
    paths: &[RepoPath],
    log_of: fn(&Work, &RepoPath) -> FileLog,
    patient: bool,
) -> Result<()> {
    let paths: BTreeSet<_> = paths.iter().collect();
    work.transact(
        |path| paths.contains(path),
        |work| {
            let (mut records, mut topics, mut outcome) =
                (Vec::new(), BTreeMap::<_, Vec<_>>::new(), Ok(()));
            for &path in &paths {
                match examine(work, path, &log_of(work, path), patient) {
                    Ok(findings) => {
                        records.extend(
                            findings
                                .records
                                .into_iter()
                                .map(|it| Record::File(path.clone(), it)),
                        );
                        for topic in findings.topics {
                            topics.entry(topic).or_default().push(path.clone());
                        }
                    }
                    Err(error) => {
                        outcome =
                            Err(error).with_context(|| format!("cannot follow the work in {path}"))
                    }
                }
            }
            records.extend(topics.into_iter().map(|(topic, paths)| news(topic, paths)));
            Ok((records, outcome))
        },
    )?
}

fn examine(work: &Work, path: &RepoPath, log: &FileLog, patient: bool) -> Result<Findings> {
    let mut findings = Findings::default();
    let (Some(last), Some(newest)) = (log.last(), log.entries.last()) else {
        return Ok(findings);
    };
    let (mut fold, mut reported) = (Fold::of(work, path, log, log.reported)?, None);
    // A command that has only just begun will soon say what it did.
    let awaited = writers::expected(work, path)
        .filter(|_| patient)
        .map(|call| call.opened)
        .min()
        .unwrap_or(Position::LAST);
    findings.doubtful = log.removals_in_doubt();
    let mut is_complete = true;
    for group in log
        .split_at(log.reported)
        .1
        .chunk_by(|a, b| a.position == b.position)
    {
        let mut consequences = Vec::new();
        for entry in group {
            consequences.extend(fold.apply_and_compare(entry)?);
        }
        if group[0].position > awaited && consequences.iter().any(|it| it.write.is_none()) {
            findings
                .doubtful
                .retain(|it| it.position < group[0].position);
            is_complete = false;
            break;
        }
        for consequence in &consequences {
            note_commit(consequence, &mut findings);
            note_removal(work, log, group, consequence, &mut findings)?;
            reported = Some(group[0].position);
        }
    }
    // Those that were not found again did not happen like that.
    let void = |it| {
        FileRecord::Removal(Removal {
            owners: Vec::new(),
            losers: Vec::new(),
            ..it
        })
    };
    findings
        .records
        .splice(..0, findings.doubtful.drain(..).map(void));
    findings.records.extend(reported.map(FileRecord::Reported));
    let sole = fold
        .sole()
        .filter(|id| is_complete && !log.is_solely(id, last.state.image));
    findings
        .records
        .extend(sole.map(|id| FileRecord::Sole(newest.position, id)));
    Ok(findings)
}

fn note_commit(step: &Consequence, findings: &mut Findings) {
    // Lines that a rebase brings to HEAD and the disk at once were never the writer's work.
    let knows = [
        step.committer.as_ref(),
        step.write.as_ref().map(|write| &write.by),
    ];
    let owners = step
        .outcome
        .committed
        .iter()
        .filter(|owner| !knows.contains(&Some(owner)));
    let topic = |id: &SessionId| (id.clone(), Topic::Committed(step.committer.clone()));
    findings
        .topics
        .extend(owners.filter_map(Owner::session).map(topic));
}

/// Whether the step replaces a file that its own command made, and tracing saw only a part of what
/// that command wrote. The rest is then no more the user's than under the scan, which sees none of it.
fn is_scratch(work: &Work, log: &FileLog, step: &Consequence, position: Position) -> bool {
    let Some(write) = step.write.as_ref() else {
        return false;
    };
    let made_it = |call: &CallRecord| {
        log.writes().any(|(entry, first)| {
            (call.opened..=position).contains(&entry.position)
                && (first.evidence, first.before.image) == (Evidence::Traced, Image::Absent)
                && (&first.by, &first.command) == (&write.by, &write.command)
        })
    };
    work.ledger().state().calls.iter().any(|call| {
        matches!(call.watch, Watch::Scan(_))
            && write.by.session() == Some(&call.session)
            && call.finished.is_none_or(|finished| finished >= position)
            && made_it(call)
    })
}

fn note_removal(
    work: &Work,
    log: &FileLog,
    group: &[Entry],
    step: &Consequence,
    findings: &mut Findings,
) -> Result<()> {
    let Some((owners, mut losers)) = judge(step) else {
        return Ok(());
    };
    losers.retain(|it| *it != Owner::User || !is_scratch(work, log, step, group[0].position));
    let sure = step
        .write
        .as_ref()
        .is_some_and(|write| write.evidence.is_sure());
    let mut causes = Vec::from_iter(step.write.iter().map(|write| Cause {
        by: Some(write.by.clone()),
        command: write.command.clone(),
    }));
    for suspect in suspects(work, group, &losers).filter(|_| !sure && !losers.is_empty()) {
        if causes.iter().all(|cause| cause.by != suspect.by) {
            causes.push(suspect);
        }
    }
    causes.sort_by_key(|cause| cause.by.as_ref().is_some_and(|by| losers.contains(by)));
    let (position, at) = (group[0].position, group[0].at);
    let is_known = |it: &Removal| {
        (
            it.position,
            it.before.image,
            &it.losers,
            &it.causes,
            &it.owners,
        ) == (position, step.before.image, &losers, &causes, &owners)
    };
    if findings.doubtful.extract_if(.., |it| is_known(it)).count() > 0 {
        return Ok(());
    }
    let removal = Removal {
        position,
        at,
        owners,
        losers,
        causes,
        sure,
        kind: step.write.as_ref().map(|write| write.kind),
        before: step.before,
        after: step.after,
        weave: Some(work.images().put_value(&step.earlier.to_stored())?),
        attempts: BTreeMap::new(),
    };
    debug!("work went: {removal:?}");
    findings.topics.extend(topics(&removal));
    note_deletion(step, findings);
    findings.records.push(FileRecord::Removal(removal));
    Ok(())
}

/// Word for a session whose lines were deleted by hand, and for whoever did that.
fn note_deletion(step: &Consequence, findings: &mut Findings) {
    let by = match &step.write {
        Some(write) if write.means == Means::Hand => &write.by,
        Some(_) => return,
        None => &Owner::User,
    };
    for of in step.outcome.deleted.iter().filter(|it| **it != Owner::User) {
        let topic = |id: &SessionId| {
            (
                id.clone(),
                Topic::Deleted {
                    by: by.clone(),
                    of: of.clone(),
                },
            )
        };
        findings
            .topics
            .extend([by, of].into_iter().filter_map(Owner::session).map(topic));
    }
}

/// Whose work is worth a copy, and for which of them its going is a loss. Pure.
fn judge(step: &Consequence) -> Option<(Vec<Owner>, Vec<Owner>)> {
    let by = step.write.as_ref().map_or(&Owner::User, |write| &write.by);
    let others = |owners: &[Owner]| Vec::from_iter(owners.iter().filter(|it| *it != by).cloned());
    let (removed, mut losers) = (&step.outcome.removed, others(&step.outcome.removed));
    let mut owners = BTreeSet::from_iter(
        others(&step.outcome.rewritten)
            .into_iter()
            .chain(losers.clone()),
    );
    losers.retain(|owner| !step.outcome.deleted.contains(owner));
    if let Some(write) = &step.write {
        owners.extend(removed.iter().cloned());
        match write.kind {
            WriteKind::Move => return None,
            // An edit that makes the file as HEAD has it leaves nothing to commit: a loss.
            WriteKind::Edit if write.means == Means::Hand => {}
            WriteKind::Edit | WriteKind::Restore => losers.clear(),
            // `--take` was asked about the user's lines, but another session was not.
            WriteKind::Discard => losers.retain(|owner| *owner != Owner::User),
            _ if write.evidence.is_sure() => {}
            // Nothing says that the owner's own command did it.
            WriteKind::Unstated if removed.contains(by) && !step.remaining.contains(by) => {
                losers.clone_from(removed)
            }
            // The user may have deleted the user's own lines while a long command ran.
            _ if losers == [Owner::User] && step.after.image.has_content() => losers.clear(),
            _ => {}
        }
    }
    (!owners.is_empty()).then(|| (Vec::from_iter(owners), losers))
}

/// The scanned commands that were running when these events came about.
fn suspects<'w>(
    work: &'w Work,
    group: &[Entry],
    losers: &[Owner],
) -> impl Iterator<Item = Cause> + use<'w> {
    let (position, calls) = (group[0].position, &work.ledger().state().calls);
    // One that finished earlier would have seen the change, unless it undid a write that nobody saw.
    let written = group
        .iter()
        .filter_map(|entry| entry.event.write())
        .filter(|write| write.evidence.is_sure());
    // Such a write can have come and gone at any time in its call.
    let earliest = |write: &Write| {
        let is_its_call = |call: &&CallRecord| {
            write.by.session() == Some(&call.session)
                && losers.contains(&write.by)
                && call.finished.is_none_or(|finished| finished > position)
        };
        let opened = calls.iter().filter(is_its_call).map(|call| call.opened);
        opened.fold(write.since, Position::min)
    };
    let since = written.map(earliest).fold(position, Position::min);
    let running = calls.iter().rev().filter(move |call| {
        matches!(call.watch, Watch::Scan(_))
            && call.opened < position
            && call
                .finished
                .map_or_else(|| work.is_open(call), |finished| finished > since)
    });
    running.map(|call| Cause {
        by: Some(call.session.clone().into()),
        command: work.label_of(call),
    })
}

/// Word for each session that lost work in a removal, and for each that may have caused that.
fn topics(removal: &Removal) -> impl Iterator<Item = (SessionId, Topic)> {
    let losers = removal.losers.iter().filter_map(Owner::session);
    let causes = removal.causes.iter().filter_map(|cause| {
        let by = cause
            .by
            .as_ref()
            .filter(|by| removal.losers.iter().any(|loser| loser != *by))?;
        Some((by.session()?.clone(), Topic::Removed(cause.clone())))
    });
    losers
        .map(|id| (id.clone(), Topic::Lost(removal.cause())))
        .chain(causes)
}

/// The records for a removal that no file's events show, as of content that was only staged.
pub fn of_removal(path: &RepoPath, removal: Removal) -> Vec<Record> {
    let mut records = Vec::from_iter(topics(&removal).map(|topic| news(topic, vec![path.clone()])));
    records.insert(0, Record::File(path.clone(), FileRecord::Removal(removal)));
    records
}

fn news((id, topic): (SessionId, Topic), paths: Vec<RepoPath>) -> Record {
    let news = match topic {
        Topic::Removed(cause) => News::Removed(paths, cause),
        Topic::Lost(cause) => News::Lost(paths, cause),
        Topic::Deleted { by, of } => News::Deleted(paths, by, of),
        Topic::Committed(by) => News::Committed(paths, by),
    };
    Record::News(id, news)
}
