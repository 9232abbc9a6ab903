//! Credits an observer that cannot describe its change with the steps that nothing else explains.

use super::{Mark, Step, Timeline};
use crate::error::Result;
use crate::ledger::{CallRecord, Event, Evidence, Image, WriteKind};
use crate::record::{Credit, Part, divide, hidden_wipe, place_edit};

impl Timeline<'_> {
    /// Credits each run of steps that no better evidence explains.
    pub(super) fn credit_unexplained(
        &mut self,
        credit: &Credit,
        editing: &[&CallRecord],
    ) -> Result<()> {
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
            let credit = &self.with_earlier_ties(end, credit);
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

    /// An unsure change stays tied to all that it was tied to, while it is unsure.
    fn with_earlier_ties<'c>(&self, step: usize, credit: &Credit<'c>) -> Credit<'c> {
        let mut credit = credit.clone();
        let earlier = self.steps[step].event.write();
        if let Some(write) = earlier.filter(|_| !credit.evidence.is_sure()) {
            let own = write.by.session().map(|id| (id.clone(), write.occasion()));
            for tie in own.iter().chain(&write.also) {
                if credit.by.session() != Some(&tie.0) && credit.also.iter().all(|it| it.0 != tie.0)
                {
                    credit.also.push(tie.clone());
                }
            }
        }
        credit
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
}
