//! Turns a file's records into steps, and finds which lie between an observer's two readings.

use super::{Mark, Step, Timeline};
use crate::error::Result;
use crate::ledger::{Event, Evidence, FileState, Position, Write};
use crate::time::Timestamp;
use crate::work::Entry;

impl Timeline<'_> {
    pub(super) fn lay_out(
        &mut self,
        start: Position,
        first: FileState,
        now: FileState,
    ) -> Result<()> {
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
    pub(super) fn end_window_at_reading(&mut self) -> Result<()> {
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
            // A scan may have caught another's write half done, which is likelier than a change that
            // came and went. The tracer saw a write of its own.
            let evidence = self.evidence();
            let is_free =
                |step: &Step| evidence == Evidence::Traced || step.event.yields_to(evidence);
            let may_be_half_done = !self.steps[late..].iter().all(is_free);
            let mut host = None;
            for (index, step) in self.steps.iter().enumerate().skip(late).rev() {
                if step.may_hide_a_write()
                    && is_free(step)
                    && (!may_be_half_done || self.changes(index)?)
                {
                    host = Some(index);
                }
            }
            self.window.end = host.map_or(late, |host| self.split(host, reading.state) + 1);
        }
        Ok(())
    }
}
