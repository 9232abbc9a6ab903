//! One file's records, with every revision applied.

use std::collections::BTreeMap;

use crate::ledger::{
    Checkpoint, Event, Events, Evidence, FileRecord, Image, Position, Reading, Removal, Write,
};
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

#[derive(Debug, Default)]
pub struct FileLog {
    pub checkpoint: Option<Checkpoint>,
    /// In the order in which they happened. Several can share a position.
    pub entries: Vec<Entry>,
    pub removals: Vec<Removal>,
    /// Up to here, what the events did to others' work is on record.
    pub reported: Position,
    /// The earliest events that were revised.
    revised: Option<Position>,
    sole: Option<(Position, SessionId)>,
    clean: Option<Position>,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub position: Position,
    pub at: Timestamp,
    pub event: Event,
}

impl Event {
    /// Whether a write on this evidence explains the change better.
    pub fn yields_to(&self, evidence: Evidence) -> bool {
        match self {
            Self::Found(_) => true,
            Self::Write(write) => match write.evidence {
                Evidence::Contested => evidence == Evidence::Declared,
                Evidence::Unsure => evidence != Evidence::Unsure,
                _ => false,
            },
            Self::Claim { .. } => false,
        }
    }
}

impl Removal {
    /// Of two such records the later counts.
    pub fn is_of_same_work(&self, other: &Self) -> bool {
        (self.position, self.before.image, self.weave.is_some())
            == (other.position, other.before.image, other.weave.is_some())
    }
}

impl FileLog {
    pub fn new(records: Vec<(Position, FileRecord)>) -> Self {
        let (mut log, mut groups) = (Self::default(), BTreeMap::new());
        for (position, record) in records {
            match record {
                FileRecord::Events(group) => {
                    if let Some(revised) = group.revises {
                        log.reported = log.reported.min(Position(revised.0.saturating_sub(1)));
                        log.revised = log.revised.min(Some(revised)).or(Some(revised));
                        log.sole.take_if(|(position, _)| *position >= revised);
                        // A call that reports late may show that work was lost before the commit.
                        log.clean.take_if(|position| *position >= revised);
                    }
                    groups.insert(group.revises.unwrap_or(position), group);
                }
                FileRecord::Checkpoint(checkpoint) => log.checkpoint = Some(checkpoint),
                FileRecord::Removal(removal) => {
                    log.removals
                        .retain(|earlier| !earlier.is_of_same_work(&removal));
                    log.removals.push(removal);
                }
                FileRecord::Reported(until) => log.reported = log.reported.max(until),
                FileRecord::Sole(position, id) => log.sole = Some((position, id)),
                FileRecord::Clean(position) => log.clean = log.clean.max(Some(position)),
            }
        }
        let folded = log.checkpoint.as_ref().map(|it| it.position);
        for (position, Events { at, events, .. }) in groups {
            let events = events.into_iter().filter(|_| Some(position) > folded);
            log.entries.extend(events.map(|event| Entry {
                position,
                at,
                event,
            }));
        }
        log
    }

    /// Without what a commit of the whole file has made history.
    pub fn since_clean(mut self) -> Self {
        if let Some(clean) = self.clean {
            self.checkpoint.take_if(|it| it.position <= clean);
            self.entries.retain(|entry| entry.position > clean);
            self.removals.retain(|removal| removal.position > clean);
        }
        self
    }

    /// Puts first those of `readings` that are older than every record.
    pub fn begin_with(&mut self, readings: impl Iterator<Item = Entry>) {
        if self.checkpoint.is_none() {
            // A write is recorded when its call ends, but tells of the file from when that began.
            let start = |it: &Entry| it.event.write().map_or(it.position, |write| write.since);
            let first = self.entries.first().map_or(Position::LAST, start);
            (self.entries).splice(..0, readings.filter(|it| it.position < first));
        }
    }

    /// The removals that were worked out from events which have been revised since.
    pub fn removals_in_doubt(&self) -> Vec<Removal> {
        let is_revised = |it: &&Removal| {
            it.position > self.reported && self.revised.is_some_and(|from| it.position >= from)
        };
        let of_lines = self
            .removals
            .iter()
            .filter(|it| it.weave.is_some() && !it.owners.is_empty());
        of_lines.filter(is_revised).cloned().collect()
    }

    /// The entries up to a position, and those after it.
    pub fn split_at(&self, position: Position) -> (&[Entry], &[Entry]) {
        self.entries
            .split_at(self.entries.partition_point(|it| it.position <= position))
    }

    /// Whether the records alone show that a file with this image holds no work but this session's.
    pub fn is_solely(&self, id: &SessionId, image: Image) -> bool {
        let folded = self.checkpoint.as_ref().filter(|checkpoint| {
            checkpoint.sole.is_some() && checkpoint.writers.iter().all(|writer| writer.id == *id)
        });
        let mut known = match &self.checkpoint {
            Some(_) => folded.map(|checkpoint| checkpoint.state.image),
            None => Some(Image::Absent),
        };
        for Entry {
            position, event, ..
        } in &self.entries
        {
            let is_own = |write: &&Write| {
                write.by.session() == Some(id)
                    && write.evidence.is_sure()
                    && write.carried.is_none()
                    && known == Some(write.before.image)
            };
            known = match &self.sole {
                Some((at, sole)) if at == position && sole == id => {
                    event.states().map(|(_, after)| after.image)
                }
                _ if matches!(event, Event::Found(state) if Some(state.image) == known) => known,
                _ => event.write().filter(is_own).map(|write| write.after.image),
            };
        }
        known == Some(image)
    }

    /// Whether the records show a write by a session other than this one.
    pub fn has_session_besides(&self, owner: &Owner) -> bool {
        let folded = self
            .checkpoint
            .iter()
            .flat_map(|it| &it.writers)
            .map(|it| &it.id);
        let since = self
            .entries
            .iter()
            .filter_map(|it| it.event.write()?.by.session());
        folded.chain(since).any(|id| Some(id) != owner.session())
    }

    pub fn is_empty(&self) -> bool {
        self.checkpoint.is_none() && self.entries.is_empty()
    }

    /// The file as it was last known.
    pub fn last(&self) -> Option<Reading> {
        self.last_where(|_| true)
    }

    /// The same, if only the entries that pass `test` count.
    pub fn last_where(&self, test: impl Fn(&Entry) -> bool) -> Option<Reading> {
        let entries = self.entries.iter().rev().filter(|entry| test(entry));
        let states = entries.filter_map(|it| Some((it.position, it.event.states()?.1)));
        let folded = self.checkpoint.iter().map(|it| (it.position, it.state));
        states
            .chain(folded)
            .map(|(position, state)| Reading { position, state })
            .next()
    }

    /// `reading`, unless the ledger has a later one that is no later than `until`.
    pub fn newest(&self, reading: Reading, until: Position) -> Reading {
        let known = self.last_where(|entry| entry.position <= until);
        known
            .filter(|it| it.position > reading.position)
            .unwrap_or(reading)
    }

    pub fn writes(&self) -> impl DoubleEndedIterator<Item = (&Entry, &Write)> {
        self.entries
            .iter()
            .filter_map(|entry| Some((entry, entry.event.write()?)))
    }

    /// Whether the file changed after `position` in a way that no write accounts for.
    pub fn has_unexplained_since(&self, position: Position) -> bool {
        let mut last = self
            .last_where(|it| it.position <= position)
            .map(|it| it.state.image);
        self.split_at(position)
            .1
            .iter()
            .any(|Entry { event, .. }| match event.states() {
                Some((before, after)) => last
                    .replace(after.image)
                    .is_some_and(|last| last != before.image),
                None => false,
            })
    }

    /// False only if a fold would find no line of this session's, sure or unsure.
    pub fn may_hold(&self, id: &SessionId) -> bool {
        let is = |owner: &Owner| owner.session() == Some(id);
        let folded =
            |it: &Checkpoint| it.tombstones || it.writers.iter().any(|writer| writer.id == *id);
        self.checkpoint.iter().any(folded)
            || self.entries.iter().any(|entry| match &entry.event {
                Event::Write(write) => {
                    is(&write.by)
                        || write.carried.is_some()
                        || write.also.iter().any(|(other, _)| other == id)
                }
                Event::Claim { to, .. } => is(to),
                Event::Found(_) => false,
            })
    }
}
