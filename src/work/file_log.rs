//! One file's records, put in the order in which things happened.
//!
//! A call records its writes when it ends, so they can reach the ledger after a sighting or an
//! unsure write of the same change. They then take those records' place.

use super::Work;
use crate::error::Result;
use crate::ledger::{
    Checkpoint, Event, Evidence, FileRecord, FileState, Image, Record, Removal, Write, WriteKind,
};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

#[derive(Debug, Default)]
pub struct FileLog {
    pub checkpoint: Option<Checkpoint>,
    pub events: Vec<(Timestamp, Event)>,
    pub removals: Vec<Removal>,
    pub settled: Vec<Timestamp>,
    sole: Option<(Timestamp, SessionId)>,
    clean: Option<Timestamp>,
}

/// A file as it was found, and when.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub at: Timestamp,
    pub side: FileState,
}

/// A change that no record accounts for. A write of it belongs at `after.at`.
#[derive(Debug, Clone, Copy)]
pub struct Gap {
    pub before: Moment,
    pub after: Moment,
}

/// One call's write of one file, and where it belongs among that file's events.
#[derive(Debug, Clone)]
pub struct Written {
    pub path: RepoPath,
    pub at: Timestamp,
    pub write: Write,
}

impl Written {
    pub fn new(
        path: &RepoPath,
        Gap { before, after }: Gap,
        by: &Owner,
        evidence: Evidence,
        manner: WriteKind,
    ) -> Self {
        let write = Write {
            by: by.clone(),
            evidence,
            before: before.side,
            after: after.side,
            since: before.at,
            command: None,
            manner,
            tool: false,
            carried: None,
        };
        Self {
            path: path.clone(),
            at: after.at,
            write,
        }
    }
}

impl From<Written> for Record {
    fn from(Written { path, at, write }: Written) -> Self {
        Self::File(path, FileRecord::Event(at, Event::Write(Box::new(write))))
    }
}

/// The file before and after an event.
fn sides(event: &Event) -> Option<(FileState, FileState)> {
    match event {
        Event::Write(write) => Some((write.before, write.after)),
        Event::Sighting(side) => Some((*side, *side)),
        Event::Claim { found, .. } => found.map(|side| (side, side)),
    }
}

/// Whether a write on this evidence takes the event's place.
fn yields_to(event: &Event, evidence: Evidence) -> bool {
    match event {
        Event::Sighting(_) => true,
        Event::Write(write) if write.evidence == Evidence::Contested => {
            evidence == Evidence::Declared
        }
        Event::Write(write) => write.evidence == Evidence::Unsure && evidence != Evidence::Unsure,
        Event::Claim { .. } => false,
    }
}

impl FileLog {
    pub fn new(records: Vec<FileRecord>) -> Self {
        let mut log = Self::default();
        let mut events = Vec::new();
        for record in records {
            match record {
                FileRecord::Event(at, event) => events.push((at, event)),
                FileRecord::Checkpoint(checkpoint) => log.checkpoint = Some(checkpoint),
                FileRecord::Removal(removal) => log.removals.push(removal),
                FileRecord::Settled(at) => log.settled.push(at),
                FileRecord::Sole(at, id) => log.sole = Some((at, id)),
                FileRecord::Clean(at) => log.clean = log.clean.max(Some(at)),
            }
        }
        events.sort_by_key(|(at, _)| *at);
        events.dedup();
        for (at, event) in events {
            if let Event::Write(write) = &event {
                let first = log.events.partition_point(|(at, _)| *at <= write.since);
                log.events
                    .extract_if(first.., |(_, earlier)| yields_to(earlier, write.evidence))
                    .for_each(drop);
            }
            log.events.push((at, event));
        }
        log
    }

    /// Without what a commit of the whole file has made history.
    pub fn since_clean(mut self) -> Self {
        if let Some(clean) = self.clean {
            self.checkpoint.take_if(|checkpoint| checkpoint.at <= clean);
            self.events.retain(|(at, _)| *at > clean);
        }
        self
    }

    /// Whether the records alone show that a file with this image holds no work but this session's.
    pub fn is_solely(&self, id: &SessionId, image: Image) -> bool {
        let folded = self.checkpoint.as_ref().filter(|checkpoint| {
            checkpoint.sole.is_some() && checkpoint.writers.iter().all(|writer| writer.id == *id)
        });
        let mut known = folded.map(|checkpoint| checkpoint.side.image);
        for (at, event) in &self.events {
            let own = |write: &Write| {
                write.by.session() == Some(id)
                    && write.evidence.is_sure()
                    && write.carried.is_none()
            };
            known = match event {
                _ if self
                    .sole
                    .as_ref()
                    .is_some_and(|(sole_at, sole)| sole_at == at && sole == id) =>
                {
                    sides(event).map(|(_, after)| after.image)
                }
                Event::Write(write)
                    if own(write)
                        && (write.before.image == Image::Absent
                            && self.checkpoint.is_none()
                            && *at == self.events[0].0
                            || known == Some(write.before.image)) =>
                {
                    Some(write.after.image)
                }
                _ => None,
            };
        }
        known == Some(image) || (self.is_empty() && image == Image::Absent)
    }

    pub fn is_empty(&self) -> bool {
        self.checkpoint.is_none() && self.events.is_empty()
    }

    /// The file as it was last known, by the events that a write on `evidence` would leave standing,
    /// or by all.
    pub fn last(&self, evidence: Option<Evidence>) -> Option<Moment> {
        let mut standing = self
            .events
            .iter()
            .rev()
            .filter(|(_, event)| !evidence.is_some_and(|by| yields_to(event, by)));
        let event = standing.find_map(|(at, event)| {
            Some(Moment {
                at: *at,
                side: sides(event)?.1,
            })
        });
        event.or(self.checkpoint.as_ref().map(|checkpoint| Moment {
            at: checkpoint.at,
            side: checkpoint.side,
        }))
    }

    /// `at`, or just after the last event if the clock was set back since.
    pub fn after_all(&self, at: Timestamp) -> Timestamp {
        let last = self
            .events
            .last()
            .map(|(at, _)| *at)
            .or(self.checkpoint.as_ref().map(|checkpoint| checkpoint.at));
        last.map_or(at, |last| at.max(Timestamp(last.0.saturating_add(2))))
    }

    /// `at`, or past the events right after it whose place a write on `evidence` would take.
    pub fn past_yielding(&self, at: Timestamp, evidence: Evidence) -> Timestamp {
        let later = self.events.iter().filter(|(later, _)| *later >= at);
        let yielding = later.take_while(|(_, event)| yields_to(event, evidence));
        yielding
            .last()
            .map_or(at, |(last, _)| Timestamp(last.0.saturating_add(1)))
    }

    pub fn writes(&self) -> impl DoubleEndedIterator<Item = (Timestamp, &Write)> {
        self.events.iter().filter_map(|(at, event)| match event {
            Event::Write(write) => Some((*at, &**write)),
            _ => None,
        })
    }

    /// False only if a fold would find no line of this session's, sure or unsure.
    pub fn may_hold(&self, id: &SessionId) -> bool {
        let is = |owner: &Owner| owner.session() == Some(id);
        self.checkpoint
            .iter()
            .flat_map(|checkpoint| &checkpoint.writers)
            .any(|writer| writer.id == *id)
            || self
                .checkpoint
                .as_ref()
                .is_some_and(|checkpoint| checkpoint.ghosts)
            || self.events.iter().any(|(_, event)| match event {
                Event::Write(write) => is(&write.by) || write.carried.is_some(),
                Event::Claim { to, .. } => is(to),
                Event::Sighting(_) => false,
            })
    }
}

impl Work {
    pub fn log_of(&self, path: &RepoPath) -> FileLog {
        FileLog::new(self.ledger.file(path))
    }

    /// The records that bear on who owns a file's lines now.
    pub fn live_log_of(&self, path: &RepoPath) -> FileLog {
        self.log_of(path).since_clean()
    }

    /// The parts of a file's change from `start` to `end` that a write on `evidence` could own,
    /// around the writes that other calls recorded meanwhile.
    pub fn gaps(
        &self,
        path: &RepoPath,
        log: &FileLog,
        evidence: Evidence,
        mut start: Moment,
        mut end: Moment,
    ) -> Result<Vec<Gap>> {
        let same = |a: Image, b: Image| self.same(path, a, b);
        if let Some(checkpoint) = log
            .checkpoint
            .as_ref()
            .filter(|checkpoint| checkpoint.at > start.at)
        {
            start = Moment {
                at: checkpoint.at,
                side: checkpoint.side,
            };
        }
        let standing = log
            .events
            .iter()
            .filter(|(at, event)| *at > start.at && !yields_to(event, evidence));
        let mut others: Vec<_> = standing
            .filter_map(|(at, event)| Some((*at, sides(event)?)))
            .collect();
        // Those that were made before we looked, and recorded after.
        if others
            .first()
            .is_some_and(|(_, (before, _))| before.image != start.side.image)
            && let Some(last) = others
                .iter()
                .position(|(_, (_, after))| after.image == start.side.image)
        {
            start.at = others[last].0;
            others.drain(..=last);
        }
        let mut gaps = Vec::new();
        for (at, (before, after)) in others {
            // An edit that reported later, on finding the file as we did, is part of what we found.
            if after.modified == end.side.modified && after.modified != Timestamp::default() {
                end.at = end.at.max(Timestamp(at.0.saturating_add(2)));
            }
            let late = at > end.at;
            if late
                && (same(start.side.image, end.side.image)?
                    || !(same(before.image, end.side.image)? || same(after.image, end.side.image)?))
            {
                return Ok(gaps);
            }
            if !same(start.side.image, before.image)? {
                gaps.push(Gap {
                    before: start,
                    after: Moment {
                        at: Timestamp(at.0 - 1),
                        side: before,
                    },
                });
            }
            start = Moment { at, side: after };
        }
        if start.at <= end.at && !same(start.side.image, end.side.image)? {
            gaps.push(Gap {
                before: start,
                after: end,
            });
        }
        Ok(gaps)
    }
}
