//! Keeps the log short: events become checkpoints, and what is over leaves it.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::{abandoned, found, losses};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{
    CallRecord, Checkpoint, Compacted, Event, Events, FileRecord, ImageId, News, Position, Record,
    Told, Watch,
};
use crate::limits;
use crate::path::RepoPath;
use crate::session::SessionId;
use crate::time::Timestamp;
use crate::work::snapshot::{self, Snapshot};
use crate::work::{FileLog, Fold, Work};

const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

/// How many commits are remembered as somebody's own.
const COMMITS: usize = 256;

/// How many finished calls are remembered for the open ones that they overlapped.
const FINISHED_CALLS: usize = 32;

/// How many files are remembered, beyond an hour, only for lines that a `git stash pop` may put back.
const TOMBSTONE_FILES: usize = 512;

/// Many edits of one long file make a fold slow well before they make the log long.
const LONG_FOLD_BYTES: usize = 8 << 20;
const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Parts {
    kept: Vec<(Position, Record)>,
    archived: Vec<(Position, Record)>,
}

pub fn if_due(work: &mut Work) -> Result<()> {
    // An open call keeps events from being folded, so trying again at once would gain nothing.
    let may_gain = work.open_calls().next().is_none()
        || work.now().since(work.ledger().state().compacted.at) > RETRY;
    let is_due = work.ledger().wants_compaction(work.now())
        || (work.longest_fold.take() > LONG_FOLD_BYTES && may_gain);
    if is_due { compact(work) } else { Ok(()) }
}

/// Does nothing while another process compacts.
fn compact(work: &mut Work) -> Result<()> {
    let Some(compaction) = work.ledger_mut().start_compaction()? else {
        return Ok(());
    };
    work.refresh()?;
    abandoned::close(work, abandoned::had_process).or_log();
    let paths = work.ledger().paths();
    found::look_at(work, &paths).or_log();
    let reported = work.ledger().position();
    losses::report_from(work, &paths, Work::log_of, true).or_log();
    work.refresh()?;
    let (mut parts, now) = (Parts::default(), work.now());
    compact_files(work, reported, &mut parts);
    parts.kept.extend(work.guard_notes().still_needed());
    compact_sessions(work, &mut parts);
    let last = work.ledger().state().compacted.collected;
    let collect = now.since(last) > HOUR;
    let compacted = Compacted {
        at: now,
        collected: if collect { now } else { last },
    };
    parts
        .kept
        .push((work.ledger().position(), Record::Compacted(compacted)));
    let mark = work.ledger().mark();
    work.ledger_mut()
        .rewrite(&compaction, mark, &parts.kept, &parts.archived)?;
    work.longest_fold.take();
    // An open call whose snapshot cannot be read now may need any image.
    if collect && let Some(needed) = images_of_calls(work).or_log() {
        work.ledger()
            .collect(&compaction, needed, now.for_deleting())?;
    }
    Ok(())
}

/// From where on an open call may yet revise a file's events.
fn pinned_from(call: &CallRecord, path: &RepoPath) -> Option<Position> {
    let watched = (call.watch != Watch::Nothing).then_some(call.opened);
    call.edit_of(path)
        .map(|edit| edit.before.position)
        .or(watched)
}

fn compact_files(work: &Work, reported: Position, parts: &mut Parts) {
    let (now, window) = (work.now(), work.config().notice.window);
    let calls = Vec::from_iter(
        work.open_calls()
            .filter(|call| call.background || now.since(call.began) <= window),
    );
    let mut only_tombstones = Vec::new();
    for path in work.ledger().paths() {
        let horizon = calls
            .iter()
            .filter_map(|call| pinned_from(call, &path))
            .fold(reported, Position::min);
        let log = work.log_of(&path);
        // A file that cannot be folded now, for a broken filter say, keeps its events.
        let (checkpoint, horizon) = match checkpoint(work, &path, &log, horizon).or_log() {
            Some(checkpoint) => (checkpoint, horizon),
            None => (log.checkpoint.clone(), Position::default()),
        };
        let record = |position, record| (position, Record::File(path.clone(), record));
        match checkpoint {
            Some(it) if !log.split_at(horizon).1.is_empty() || !it.writers.is_empty() => parts
                .kept
                .push(record(it.position, FileRecord::Checkpoint(it))),
            Some(it) if it.tombstones && now.for_deleting().since(it.at) <= limits::KEEP => {
                only_tombstones.push((it.at, record(it.position, FileRecord::Checkpoint(it))))
            }
            _ => {}
        }
        let groups = log
            .entries
            .chunk_by(|a, b| a.position == b.position)
            .map(|group| {
                let events = group.iter().map(|entry| entry.event.clone()).collect();
                (
                    group[0].position,
                    FileRecord::Events(Events {
                        revises: None,
                        at: group[0].at,
                        events,
                    }),
                )
            });
        let removals = log
            .removals
            .iter()
            .map(|it| (it.position, FileRecord::Removal(it.clone())));
        for (position, it) in groups
            .chain(removals)
            .chain([(log.reported, FileRecord::Reported(log.reported))])
        {
            match it {
                _ if position > horizon => parts.kept.push(record(position, it)),
                FileRecord::Reported(_) => {}
                FileRecord::Events(it)
                    if it.events.iter().all(|it| matches!(it, Event::Found(_))) => {}
                _ => parts.archived.push(record(position, it)),
            }
        }
    }
    only_tombstones.sort_by_key(|(at, _)| std::cmp::Reverse(*at));
    let recent = only_tombstones.partition_point(|(at, _)| now.since(*at) < HOUR);
    only_tombstones.truncate(recent.max(TOMBSTONE_FILES));
    parts
        .kept
        .extend(only_tombstones.into_iter().map(|(_, record)| record));
}

fn checkpoint(
    work: &Work,
    path: &RepoPath,
    log: &FileLog,
    horizon: Position,
) -> Result<Option<Checkpoint>> {
    if let Some(checkpoint) = work.owners().current(path, log)? {
        return Ok(Some(checkpoint.clone()));
    }
    let Some(mut checkpoint) = Fold::of(work, path, log, horizon)?.checkpoint()? else {
        return Ok(None);
    };
    let (looked, found) = (Timestamp::now().on_system_clock(), work.read(path)?);
    if snapshot::was_settled(&found.stamp, looked)
        && work
            .contents()
            .same(path, found.image, checkpoint.state.image)?
    {
        checkpoint.current = Some((
            found.stamp,
            work.contents().blob_in(checkpoint.state.head, path)?,
        ));
    }
    Ok(Some(checkpoint))
}

fn compact_sessions(work: &Work, parts: &mut Parts) {
    let (state, sessions) = (work.ledger().state(), work.sessions());
    let (now, window) = (work.now(), work.config().notice.window);
    let mut needed: BTreeSet<&SessionId> = parts
        .kept
        .iter()
        .flat_map(|(_, it)| sessions_in(it))
        .collect();
    for session in sessions.iter() {
        let has_news = state
            .told
            .get(&session.id)
            .is_some_and(|told| !told.news.is_empty());
        let kept_for = match sessions.ended_at(&session.id) {
            Some(_) => window,
            None if has_news => limits::KEEP,
            None => DAY.max(window),
        };
        needed.extend((now.since(session.last_call) <= kept_for).then_some(&session.id));
    }
    needed.extend(
        needed
            .clone()
            .into_iter()
            .flat_map(|id| sessions.ancestors(id).chain(sessions.predecessors(id))),
    );
    let (mut kept, mut news) = (Vec::new(), Vec::new());
    for (id, session) in &state.sessions {
        let record = Record::Session(session.clone());
        if !needed.contains(id) {
            parts.archived.push((state.position, record));
            continue;
        }
        kept.push(record);
        let Some(told) = state.told.get(id) else {
            continue;
        };
        kept.extend(still_told(work, id, told));
        // Should it ever be resumed, only a loss is still worth telling a session that has ended.
        let due = told
            .news
            .iter()
            .filter(|(_, it)| sessions.ended_at(id).is_none() || matches!(it, News::Lost(..)));
        news.extend(due.map(|(position, it)| (*position, Record::News(id.clone(), it.clone()))));
    }
    let files = BTreeSet::from_iter(work.ledger().paths());
    for (owner, memory) in &state.memory {
        if owner.session().is_none_or(|id| needed.contains(id)) {
            let memos = memory.memos(|path| files.contains(path)).into_iter();
            kept.extend(memos.map(|memo| Record::Memo(owner.clone(), memo)));
        }
    }
    let earliest = work
        .open_calls()
        .filter(|call| call.may_write())
        .map(|call| call.opened)
        .min();
    let mut ends = Vec::from_iter(state.calls.iter().filter_map(|call| call.finished));
    ends.sort();
    let horizon = earliest.unwrap_or(Position::LAST).max(
        ends.into_iter()
            .nth_back(FINISHED_CALLS)
            .unwrap_or_default(),
    );
    let calls = state.calls.iter().filter(|call| match call.finished {
        Some(finished) => finished > horizon,
        // A command may outlast the window and still report.
        None => work.is_open(call) || (call.process.is_none() && now.since(call.began) <= DAY),
    });
    kept.extend(calls.cloned().map(Record::Began));
    let commits = &state.commits[state.commits.len().saturating_sub(COMMITS)..];
    kept.extend(
        commits
            .iter()
            .map(|(commit, by, at)| Record::Commit(*commit, by.clone(), *at)),
    );
    kept.extend(state.last_head.map(Record::Head));
    parts.kept.extend(
        kept.into_iter()
            .map(|record| (state.position, record))
            .chain(news),
    );
}

fn still_told(work: &Work, id: &SessionId, told: &Told) -> Vec<Record> {
    let named = told
        .named
        .iter()
        .filter(|(_, at)| work.now().since(**at) < work.config().notice.quiet);
    let named = named.map(|(path, at)| Record::Named(id.clone(), *at, vec![path.clone()]));
    let branch = told
        .branch
        .iter()
        .map(|branch| Record::OnBranch(id.clone(), branch.clone()));
    let of_commit = told.of_commit.then(|| Record::ToldOfCommit(id.clone()));
    let left = (told.switched_from.clone()).map(|it| Record::SwitchedFrom(id.clone(), it));
    named.chain(branch).chain(left).chain(of_commit).collect()
}

/// What unfinished calls, and the next scan, count on finding in the store.
fn images_of_calls(work: &Work) -> Result<HashSet<ImageId>> {
    let mut needed = HashSet::from_iter(snapshot::cached_images(&work.scan_cache()));
    for call in work
        .ledger()
        .state()
        .calls
        .iter()
        .filter(|call| call.finished.is_none())
    {
        needed.extend(call.command);
        let declared = call
            .declared
            .iter()
            .flat_map(|it| [it.before.state.image].into_iter().chain(it.expected));
        needed.extend(declared.filter_map(|image| image.saved()));
        if let Watch::Scan(baseline) = call.watch {
            let snapshot = Snapshot::load(work.images(), baseline.snapshot)?;
            let images = snapshot
                .files
                .values()
                .map(|seen| seen.image)
                .chain(snapshot.staged.into_values());
            needed.extend(
                images
                    .filter_map(|image| image.saved())
                    .chain([baseline.snapshot]),
            );
        }
    }
    Ok(needed)
}

fn sessions_in(record: &Record) -> Vec<&SessionId> {
    fn owner(event: &Event) -> Option<&SessionId> {
        match event {
            Event::Write(write) => write.by.session(),
            Event::Claim { to, .. } => to.session(),
            Event::Found(_) => None,
        }
    }
    match record {
        Record::File(_, FileRecord::Checkpoint(it)) => {
            it.writers.iter().map(|writer| &writer.id).collect()
        }
        Record::File(_, FileRecord::Events(it)) => it.events.iter().filter_map(owner).collect(),
        Record::Guard(note) => Vec::from_iter(note.by.session()),
        _ => Vec::new(),
    }
}
