//! What happened to one file since an observer first read it, as steps that can be credited.

mod layout;
mod unexplained;

use std::ops::Range;

use super::{Credit, Observation, Part, place_edit};
use crate::debug::debug;
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{
    CallRecord, Event, Events, Evidence, FileRecord, FileState, Image, ImageId, Position, Record,
    Write, WriteKind,
};
use crate::limits;
use crate::time::Timestamp;
use crate::work::{Entry, FileLog, Work};

/// One change of the file. An [`Event::Found`] is one that nothing explains.
#[derive(Clone)]
pub struct Step {
    /// Of the reading that ends it. [`Position::LAST`] if that is not on record yet.
    pub position: Position,
    at: Timestamp,
    /// Where the ledger ended when `before` was read.
    since: Position,
    pub before: FileState,
    pub event: Event,
    mark: Mark,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    None,
    /// It is the observation's write.
    Credited,
    /// Another session's edit, which has yet to report, may have a part in it.
    Disputed,
}

impl Step {
    pub fn after(&self) -> FileState {
        self.event.states().map_or(self.before, |(_, after)| after)
    }

    /// Whether somebody's write can have been made and then undone within this step.
    pub fn may_hide_a_write(&self) -> bool {
        match &self.event {
            Event::Write(write) => matches!(write.kind, WriteKind::Replace | WriteKind::Unstated),
            Event::Found(state) => {
                (state.image, state.modified) != (self.before.image, self.before.modified)
            }
            Event::Claim { .. } => false,
        }
    }

    pub fn entry(&self) -> Entry {
        Entry {
            position: self.position,
            at: self.at,
            event: self.event.clone(),
        }
    }

    fn start_at(&mut self, since: Position, before: FileState) {
        (self.since, self.before) = (since, before);
        if let Event::Write(write) = &mut self.event {
            (write.since, write.before) = (since, before);
        }
    }
}

pub struct Timeline<'a> {
    pub work: &'a Work,
    pub observation: &'a Observation<'a>,
    pub steps: Vec<Step>,
    /// The steps between the observation's two readings.
    pub window: Range<usize>,
    /// What the ledger has of these steps.
    recorded: Vec<Entry>,
    /// Whether the last step says anything that the ledger does not.
    ends_in_news: bool,
}

impl<'a> Timeline<'a> {
    /// `editing` are the other calls whose edits have not reported yet.
    pub fn of(
        work: &'a Work,
        log: &FileLog,
        observation: &'a Observation,
        editing: &[&CallRecord],
    ) -> Result<Self> {
        let start = log.newest(observation.before, observation.before.position);
        let mut timeline = Self {
            work,
            observation,
            steps: Vec::new(),
            window: 0..0,
            recorded: log.split_at(start.position).1.to_vec(),
            ends_in_news: false,
        };
        let is_outdated = log
            .last()
            .is_some_and(|last| last.position > observation.after.position);
        let now = match is_outdated {
            true => super::found::save(work, &observation.path)?.state,
            false => observation.after.state,
        };
        timeline.lay_out(start.position, start.state, now)?;
        if is_outdated {
            timeline.end_window_at_reading()?;
        }
        if let Some(credit) = &observation.credit {
            match credit.part {
                Part::Described(edit) => place_edit::credit(&mut timeline, credit, edit)?,
                _ => timeline.credit_unexplained(credit, editing)?,
            }
        }
        let last = &timeline.steps[timeline.steps.len() - 1];
        let differs = || {
            work.contents()
                .differs(&observation.path, last.before, last.after())
        };
        timeline.ends_in_news = match &observation.credit {
            _ if last.mark == Mark::Credited => true,
            None if log.is_empty() => true,
            // A file that only the user has changed needs no records.
            _ => (!log.is_empty() || timeline.credited().next().is_some()) && differs()?,
        };
        Ok(timeline)
    }

    /// Whether the file is gone after a step, or as HEAD has it. Only a scan tells that by itself.
    fn leaves_no_work(&self, index: usize) -> Result<bool> {
        let (path, after) = (&self.observation.path, self.steps[index].after());
        let committed = after.head.map_or(Image::Absent, Image::Committed);
        let contents = self.work.contents();
        Ok(!after.image.has_content() || contents.same(path, after.image, committed)?)
    }

    /// Both sides of a step that changes only lines, and that is no wipe and no half-written file.
    pub fn edited_sides(&self, index: usize) -> Result<Option<[Vec<u8>; 2]>> {
        if self.steps[index].after().image.saved().is_none() || self.leaves_no_work(index)? {
            return Ok(None);
        }
        let (step, path) = (&self.steps[index], &self.observation.path);
        let read = |image| self.work.contents().on_disk_form(path, image);
        let (Some(before), Some(after)) = (read(step.before.image)?, read(step.after().image)?)
        else {
            return Ok(None);
        };
        let has_lines =
            |text: &[u8]| text.len() <= limits::LINE_OWNED_BYTES && lines::is_mergeable(text);
        let is_edit = before.mode == after.mode
            && has_lines(&before.bytes)
            && has_lines(&after.bytes)
            && !place_edit::is_partial(&after.bytes, &before.bytes)
            && !place_edit::is_partial(&before.bytes, &after.bytes);
        Ok(is_edit.then_some([before.bytes, after.bytes]))
    }

    /// Whether nothing but an unsure write explains a step, and no edit may have landed in it.
    pub fn is_undisputed(&self, index: usize) -> bool {
        let step = &self.steps[index];
        step.mark == Mark::None && step.event.yields_to(Evidence::Scanned)
    }

    /// Makes one step of those from `first` to `last`, with the event of the last.
    pub fn join(&mut self, first: usize, last: usize) {
        let (since, before) = (self.steps[first].since, self.steps[first].before);
        self.steps.drain(first..last);
        self.window.end -= self.window.end.min(last).saturating_sub(first);
        self.steps[first].start_at(since, before);
    }

    /// Cuts a step in two at `state`, unless it ends there. Returns the index of the first part.
    pub fn split(&mut self, index: usize, state: FileState) -> usize {
        if self.same(state, self.steps[index].after()).unwrap_or(false) {
            return index;
        }
        let mut first = self.steps[index].clone();
        match &mut first.event {
            Event::Write(write) if !write.evidence.is_sure() => write.after = state,
            event => *event = Event::Found(state),
        }
        self.steps[index].start_at(self.work.ledger().position(), state);
        self.steps.insert(index, first);
        self.window.end += usize::from(index < self.window.end);
        index
    }

    /// Inserts a step that changes nothing.
    pub fn make_room_before(&mut self, index: usize) {
        let step = &self.steps[index];
        self.steps.insert(
            index,
            Step {
                event: Event::Found(step.before),
                ..step.clone()
            },
        );
    }

    /// Makes a renamed file arrive as it left, with its owners. Says whether the step has more,
    /// which then comes after.
    pub fn carry(&mut self, index: usize, image: Image, weave: Option<ImageId>) -> bool {
        let mut arrival = self.steps[index].clone();
        let Event::Write(write) = &mut arrival.event else {
            return false;
        };
        write.carried = weave;
        if weave.is_none() || write.after.image == image {
            self.steps[index] = arrival;
            return false;
        }
        write.after.image = image;
        let state = write.after;
        self.steps[index].start_at(self.work.ledger().position(), state);
        self.steps.insert(index, arrival);
        true
    }

    pub fn credit(&mut self, index: usize, credit: &Credit, evidence: Evidence) {
        let step = &mut self.steps[index];
        let write = Write {
            evidence,
            text: credit.text.filter(|_| !evidence.is_sure()),
            ..credit.write(step.since, step.before, step.after())
        };
        debug!(
            "{}: {:?} to {:?} is credited to {} ({evidence:?}, {:?})",
            self.observation.path,
            write.before.image,
            write.after.image,
            write.by.as_str(),
            write.kind
        );
        (step.event, step.mark) = (Event::Write(Box::new(write)), Mark::Credited);
    }

    fn evidence(&self) -> Evidence {
        self.observation
            .credit
            .as_ref()
            .map_or(Evidence::Unsure, |credit| credit.evidence)
    }

    pub fn same(&self, a: FileState, b: FileState) -> Result<bool> {
        self.work
            .contents()
            .same(&self.observation.path, a.image, b.image)
    }

    pub fn changes(&self, index: usize) -> Result<bool> {
        Ok(!self.same(self.steps[index].before, self.steps[index].after())?)
    }

    /// An image's bytes, as they are on disk.
    pub fn text(&self, image: Image) -> Result<Option<Vec<u8>>> {
        let content = self
            .work
            .contents()
            .on_disk_form(&self.observation.path, image)?;
        Ok(content.map(|content| content.bytes))
    }

    /// The index of each step that is the observation's write.
    pub fn credited_steps(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.steps.len()).filter(|&index| self.steps[index].mark == Mark::Credited)
    }

    pub fn credited(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.credited_steps()
            .filter_map(|index| self.steps[index].event.write())
    }

    /// Whether the observer surely wrote the file. Another's report may have credited it already.
    pub fn is_surely_written(&self) -> bool {
        let by = self.observation.credit.as_ref().map(|it| &it.by);
        let mut writes = self.steps.iter().filter_map(|it| it.event.write());
        writes.any(|write| write.evidence.is_sure() && Some(&write.by) == by)
    }

    pub fn has_news(&self) -> bool {
        self.ends_in_news || self.credited().next().is_some()
    }

    pub fn revises(&self) -> bool {
        self.credited_steps()
            .any(|index| self.steps[index].position != Position::LAST)
    }

    pub fn has_unexplained(&self) -> bool {
        let is_unexplained =
            |step: &Step| step.event.write().is_none() && step.before.image != step.after().image;
        self.steps.iter().any(is_unexplained)
    }

    /// The revisions of the ledger's events, and then the new ones.
    pub fn into_records(mut self) -> Vec<Record> {
        if !self.ends_in_news {
            self.steps.pop();
        }
        let mut positions =
            Vec::from_iter(self.recorded.iter().map(|entry| (entry.position, entry.at)));
        positions.dedup();
        positions.extend(
            self.steps
                .last()
                .filter(|it| it.position == Position::LAST)
                .map(|it| (it.position, it.at)),
        );
        let revision = |(position, at)| {
            let steps = self.steps.iter().filter(|step| step.position == position);
            let mut events = Vec::from_iter(steps.map(|step| step.event.clone()));
            // A write or a claim says itself how it found the file.
            events.reverse();
            events.dedup_by(|earlier, later| {
                !matches!(later, Event::Found(_))
                    && later
                        .states()
                        .is_some_and(|(start, _)| *earlier == Event::Found(start))
            });
            events.reverse();
            let recorded = self
                .recorded
                .iter()
                .filter(|entry| entry.position == position);
            let revises = (position != Position::LAST).then_some(position);
            (!recorded.map(|entry| &entry.event).eq(&events)).then(|| {
                Record::File(
                    self.observation.path.clone(),
                    FileRecord::Events(Events {
                        revises,
                        at,
                        events,
                    }),
                )
            })
        };
        positions.into_iter().filter_map(revision).collect()
    }
}
