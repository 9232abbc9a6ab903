//! Keeps the log short: events become checkpoints, and what is over leaves it.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use super::fold::Fold;
use super::snapshot::{self, Snapshot};
use super::{FileLog, Work};
use crate::error::Result;
use crate::ledger::{Checkpoint, Compacted, Event, FileRecord, ImageId, News, Record, Told, Watch};
use crate::limits;
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

const HOUR: Duration = Duration::from_hours(1);
const DAY: Duration = Duration::from_hours(24);

/// How many commits are remembered as somebody's own.
const COMMITS: usize = 256;

/// How many files are remembered, beyond an hour, only for lines that a `git stash pop` may put back.
const HAUNTED_FILES: usize = 512;

/// Many edits of one long file make a fold slow well before they make the log long.
const LONG_FOLD_BYTES: usize = 8 << 20;
const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Parts {
    kept: Vec<Record>,
    archived: Vec<Record>,
}

impl Work {
    pub fn compact_if_due(&mut self) -> Result<()> {
        // An open call keeps events from being folded, so trying again at once would gain nothing.
        let may_gain = self.open_calls().next().is_none()
            || self.now.since(self.ledger.state().compacted.at) > RETRY;
        if self.ledger.wants_compaction(self.now)
            || (self.spared_by_compaction.take() > LONG_FOLD_BYTES && may_gain)
        {
            self.compact()
        } else {
            Ok(())
        }
    }

    /// Does nothing while another process compacts.
    pub fn compact(&mut self) -> Result<()> {
        let Some(compaction) = self.ledger.start_compaction()? else {
            return Ok(());
        };
        self.refresh()?;
        let _ = self.salvage(|call| call.process.is_some());
        let paths = self.ledger.paths();
        // A file that cannot be folded now, for a broken filter say, keeps its events.
        if self.look(&paths).is_err() || self.settle_all(&paths).is_err() {
            for path in paths.chunks(1) {
                let _ = self.look(path).and_then(|()| self.settle_all(path));
            }
        }
        let settled_at = self.now;
        self.refresh()?;
        let mut parts = Parts::default();
        self.compact_files(settled_at, &mut parts);
        self.compact_sessions(&mut parts);
        let last = self.ledger.state().compacted.collected;
        let collect = self.now.since(last) > HOUR;
        parts.kept.push(Record::Compacted(Compacted {
            at: self.now,
            collected: if collect { self.now } else { last },
        }));
        self.ledger.rewrite(
            &compaction,
            self.ledger.mark(),
            &parts.kept,
            &parts.archived,
        )?;
        self.spared_by_compaction.take();
        if collect {
            self.ledger
                .collect(&compaction, self.images_of_calls(), self.now)?;
        }
        Ok(())
    }

    fn compact_files(&self, settled_at: Timestamp, parts: &mut Parts) {
        let calls: Vec<_> = self
            .open_calls()
            .filter(|call| self.now.since(call.began) <= self.config.notice.window)
            .collect();
        let mut haunted = Vec::new();
        for path in self.ledger.paths() {
            // An open call may yet put a write of its own among the events since it began.
            let pinning = calls.iter().filter(|call| {
                call.watch != Watch::Nothing || call.declared.iter().any(|it| it.path == path)
            });
            let horizon = pinning
                .map(|call| call.began)
                .fold(settled_at, Timestamp::min);
            let log = self.log_of(&path);
            let (checkpoint, horizon) = match self.checkpoint(&path, &log, horizon) {
                Ok(checkpoint) => (checkpoint, horizon),
                Err(_) => (log.checkpoint.clone(), Timestamp::default()),
            };
            let pending = log.events.last().is_some_and(|(at, _)| *at >= horizon);
            let record = |record| Record::File(path.clone(), record);
            match checkpoint {
                Some(checkpoint) if pending || !checkpoint.writers.is_empty() => {
                    parts.kept.push(record(FileRecord::Checkpoint(checkpoint)))
                }
                Some(checkpoint)
                    if checkpoint.ghosts && self.now.since(checkpoint.at) <= limits::KEEP =>
                {
                    haunted.push((path.clone(), checkpoint))
                }
                _ => {}
            }
            let events = log
                .events
                .into_iter()
                .map(|(at, event)| (at, FileRecord::Event(at, event)));
            let removals = log
                .removals
                .into_iter()
                .map(|removal| (removal.at, FileRecord::Removal(removal)));
            for (at, it) in events.chain(removals).chain(
                log.settled
                    .into_iter()
                    .map(|at| (at, FileRecord::Settled(at))),
            ) {
                match it {
                    _ if at >= horizon => parts.kept.push(record(it)),
                    FileRecord::Event(_, Event::Sighting(_)) | FileRecord::Settled(_) => {}
                    _ => parts.archived.push(record(it)),
                }
            }
        }
        haunted.sort_by_key(|(_, checkpoint)| std::cmp::Reverse(checkpoint.at));
        let recent =
            haunted.partition_point(|(_, checkpoint)| self.now.since(checkpoint.at) < HOUR);
        haunted.truncate(recent.max(HAUNTED_FILES));
        parts.kept.extend(
            haunted
                .into_iter()
                .map(|(path, checkpoint)| Record::File(path, FileRecord::Checkpoint(checkpoint))),
        );
    }

    fn checkpoint(
        &self,
        path: &RepoPath,
        log: &FileLog,
        horizon: Timestamp,
    ) -> Result<Option<Checkpoint>> {
        if let Some(checkpoint) = self.current(path, log)? {
            return Ok(Some(checkpoint.clone()));
        }
        let Some(mut checkpoint) = Fold::of(self, path, log, Some(horizon))?.checkpoint()? else {
            return Ok(None);
        };
        let (looked, found) = (Timestamp::now().on_system_clock(), self.read(path)?);
        if snapshot::was_settled(&found.stamp, looked)
            && self.same(path, found.image, checkpoint.side.image)?
        {
            checkpoint.current = Some((found.stamp, self.blob_in(checkpoint.side.head, path)?));
        }
        Ok(Some(checkpoint))
    }

    fn compact_sessions(&self, parts: &mut Parts) {
        let (state, sessions) = (self.ledger.state(), self.sessions());
        let mut needed: BTreeSet<SessionId> =
            parts.kept.iter().flat_map(sessions_in).cloned().collect();
        needed.extend(
            sessions
                .iter()
                .map(|session| &session.id)
                .filter(|id| {
                    let idle = self.now.since(
                        sessions
                            .get(id)
                            .map_or(self.now, |session| session.last_call),
                    );
                    let has_news = state.told.get(id).is_some_and(|told| !told.news.is_empty());
                    idle <= match sessions.ended_at(id) {
                        Some(_) => self.config.notice.window,
                        None if has_news => limits::KEEP,
                        None => DAY.max(self.config.notice.window),
                    }
                })
                .cloned(),
        );
        needed.extend(
            needed
                .clone()
                .iter()
                .flat_map(|id| sessions.ancestors(id))
                .cloned(),
        );
        for session in state.sessions.values() {
            if needed.contains(&session.id) {
                parts.kept.push(Record::Session(session.clone()));
                parts.kept.extend(
                    state
                        .told
                        .get(&session.id)
                        .into_iter()
                        .flat_map(|told| self.still_told(&session.id, told)),
                );
            } else {
                parts.archived.push(Record::Session(session.clone()));
            }
        }
        let earliest = self
            .open_calls()
            .filter(|call| call.watch != Watch::Nothing)
            .map(|call| call.began)
            .min();
        let calls = state.calls.iter().filter(|call| match call.finished {
            Some(finished) => earliest
                .is_some_and(|began| finished > began.max(self.now - limits::QUICK_COMMAND * 20)),
            // A command may outlast the window and still report.
            None => {
                self.is_open(call) || (call.process.is_none() && self.now.since(call.began) <= DAY)
            }
        });
        parts.kept.extend(calls.cloned().map(Record::Began));
        let commits = &state.commits[state.commits.len().saturating_sub(COMMITS)..];
        parts.kept.extend(
            commits
                .iter()
                .map(|(commit, by, at)| Record::Commit(*commit, by.clone(), *at)),
        );
    }

    fn still_told(&self, id: &SessionId, told: &Told) -> Vec<Record> {
        let named = told
            .named
            .iter()
            .filter(|(_, at)| self.now.since(**at) < self.config.notice.quiet);
        let named = named.map(|(path, at)| Record::Named(id.clone(), *at, vec![path.clone()]));
        let refused = told
            .refused
            .iter()
            .filter(|(path, (image, _))| self.read(path).is_ok_and(|found| found.image == *image));
        let refused = refused
            .map(|(path, (image, key))| Record::Refused(id.clone(), path.clone(), *image, *key));
        let branch = told
            .branch
            .iter()
            .map(|branch| Record::OnBranch(id.clone(), branch.clone()));
        // Should it ever be resumed, only a loss is still worth telling a session that has ended.
        let ended = self.sessions().ended_at(id).is_some();
        let news = told
            .news
            .iter()
            .filter(|(_, news)| !ended || matches!(news, News::Lost(..)))
            .map(|(at, news)| Record::News(id.clone(), *at, news.clone()));
        named.chain(refused).chain(branch).chain(news).collect()
    }

    /// What unfinished calls, and the next scan, count on finding in the store.
    fn images_of_calls(&self) -> HashSet<ImageId> {
        let mut needed: HashSet<ImageId> = snapshot::cached_images(&self.scan_cache())
            .into_iter()
            .collect();
        for call in self
            .ledger
            .state()
            .calls
            .iter()
            .filter(|call| call.finished.is_none())
        {
            needed.extend(call.command);
            let declared = call
                .declared
                .iter()
                .flat_map(|it| [it.before.image].into_iter().chain(it.expected));
            needed.extend(declared.filter_map(|image| image.saved()));
            if let Watch::Scan(id) = call.watch {
                let snapshot: Snapshot = self.images().get_value(id).unwrap_or_default();
                let images = snapshot
                    .files
                    .values()
                    .map(|seen| seen.image)
                    .chain(snapshot.staged.into_values());
                needed.extend(images.filter_map(|image| image.saved()).chain([id]));
            }
        }
        needed
    }
}

fn sessions_in(record: &Record) -> Vec<&SessionId> {
    let owner: Option<&Owner> = match record {
        Record::File(_, FileRecord::Checkpoint(checkpoint)) => {
            return checkpoint.writers.iter().map(|writer| &writer.id).collect();
        }
        Record::File(_, FileRecord::Event(_, Event::Write(write))) => Some(&write.by),
        Record::File(_, FileRecord::Event(_, Event::Claim { to, .. })) => Some(to),
        _ => None,
    };
    Vec::from_iter(owner.and_then(Owner::session))
}
