//! What happened to one file since an observer first read it, as steps that can be credited.

use std::ops::Range;

use super::{Credit, Observation, Part, divide, hidden_wipe, place_edit};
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

    fn lay_out(&mut self, start: Position, first: FileState, now: FileState) -> Result<()> {
        let (mut since, mut before) = (start, first);
        // A write that was under way at the first reading has its own, earlier start.
        let under_way = |write: &&Write| write.since <= start;
        let earlier = self
            .recorded
            .first()
            .and_then(|it| it.event.write())
            .filter(under_way)
            .map(|it| it.before);
        before = earlier.unwrap_or(before);
        let last = Entry {
            position: Position::LAST,
            at: Timestamp::now(),
            event: Event::Found(now),
        };
        for Entry {
            position,
            at,
            event,
        } in self.recorded.iter().cloned().chain([last])
        {
            let mut step = Step {
                position,
                at,
                since,
                before,
                event,
                mark: Mark::None,
            };
            if let Some((start, _)) = step.event.states().filter(|(start, _)| *start != before)
                && !matches!(step.event, Event::Found(_))
            {
                self.steps.push(Step {
                    event: Event::Found(start),
                    ..step.clone()
                });
                step.before = start;
                step.since = step.event.write().map_or(since, |it| it.since.max(since));
            }
            (since, before) = (position, step.after());
            self.steps.push(step);
        }
        self.window = 0..self.steps.len();
        if let Some(earlier) = earlier
            && !self.same(earlier, first)?
        {
            let mut begun = 0..self
                .steps
                .iter()
                .rposition(|it| it.event.write().filter(under_way).is_some())
                .map_or(0, |it| it + 1);
            self.window.start = match begun
                .find(|&index| self.same(self.steps[index].after(), first).unwrap_or(false))
            {
                Some(index) => index + 1,
                None if self.steps[0].event.yields_to(self.evidence()) => self.split(0, first) + 1,
                None => 1,
            };
        }
        Ok(())
    }

    /// For a second reading that others' readings have overtaken.
    fn end_window_at_reading(&mut self) -> Result<()> {
        let reading = self.observation.after;
        let late = self
            .steps
            .partition_point(|step| step.position <= reading.position)
            .max(self.window.start);
        for index in late..self.steps.len() {
            if self.same(self.steps[index].before, reading.state)? {
                self.window.end = index;
                return Ok(());
            }
        }
        if !self.same(self.steps[self.steps.len() - 1].after(), reading.state)? {
            // A scan may have caught another's write half done; the tracer saw a write of its own.
            let evidence = self.evidence();
            let may_host = |step: &Step| {
                step.may_hide_a_write()
                    && (evidence == Evidence::Traced || step.event.yields_to(evidence))
            };
            let host = (late..self.steps.len()).find(|&index| may_host(&self.steps[index]));
            self.window.end = host.map_or(late, |host| self.split(host, reading.state) + 1);
        }
        Ok(())
    }

    /// Credits each run of steps that no better evidence explains.
    fn credit_unexplained(&mut self, credit: &Credit, editing: &[&CallRecord]) -> Result<()> {
        let is_whole = matches!(credit.part, Part::Whole);
        for call in editing.iter().filter(|_| !is_whole) {
            self.mark_disputed(call, credit)?;
        }
        if let Some(text) = &credit.may_follow_a_wipe {
            hidden_wipe::split_off(self, text)?;
        }
        if !credit.contenders.is_empty() {
            divide::among(self, &credit.contenders, credit.evidence)?;
        }
        // To have named the file says nothing about a change that another call named too.
        let strength = match credit.evidence {
            Evidence::Declared if !is_whole => Evidence::Scanned,
            evidence => evidence,
        };
        let is_free = |step: &Step| step.event.yields_to(strength);
        let mut end = self.window.end;
        while end > self.window.start {
            end -= 1;
            if !is_free(&self.steps[end]) || !(is_whole || self.changes(end)?) {
                continue;
            }
            // A command that ends in a wipe is not taken to have written what it wiped.
            let is_wipe = !self.steps[end].after().image.has_content();
            // Nor did one that only edits the file put it back as HEAD has it, among other changes.
            let only_edits = credit.kind == WriteKind::Edit && !is_whole;
            // In this order, a lone edit opens no repository.
            if only_edits && self.changes_beside(end)? && self.leaves_no_work(end)? {
                continue;
            }
            let mut start = end;
            // What others saw of a sure write while it was being made is no step of its own.
            for index in (self.window.start..end).rev() {
                let was_wiped = matches!(self.steps[index].after().image, Image::Committed(_));
                if !credit.evidence.is_sure()
                    || (is_wipe || was_wiped && self.changes(index)?) && !is_whole
                    || !is_free(&self.steps[index])
                    || self.steps[index].mark != self.steps[end].mark && self.changes(index)?
                {
                    break;
                } else if is_whole || self.changes(index)? {
                    start = index;
                }
            }
            let is_disputed = self.steps[end].mark == Mark::Disputed;
            self.join(start, end);
            end = start;
            match strength {
                _ if !is_whole && !self.changes(end)? => {
                    self.steps[end].event = Event::Found(self.steps[end].after())
                }
                Evidence::Unsure if is_disputed && credit.kind == WriteKind::Unstated => {}
                Evidence::Scanned if is_disputed => self.credit(end, credit, Evidence::Contested),
                _ => self.credit(end, credit, credit.evidence),
            }
            if is_wipe && credit.evidence.is_sure() {
                break;
            }
        }
        Ok(())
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

    /// Whether another step of the window changes the file.
    fn changes_beside(&self, step: usize) -> Result<bool> {
        for index in self.window.clone().filter(|it| *it != step) {
            if self.changes(index)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Marks the steps in which the call's edit may have landed. It takes its part when it reports.
    fn mark_disputed(&mut self, call: &CallRecord, credit: &Credit) -> Result<()> {
        let edit = call.edit_of(&self.observation.path);
        let Some(edit) = edit.filter(|_| credit.by.session() != Some(&call.session)) else {
            return Ok(());
        };
        for index in self.window.clone().rev() {
            let step = &self.steps[index];
            if step.position > edit.before.position
                && step.event.yields_to(credit.evidence)
                && self.changes(index)?
                && place_edit::may_have_landed(self, index, edit)?
            {
                self.steps[index].mark = Mark::Disputed;
            }
        }
        Ok(())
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
