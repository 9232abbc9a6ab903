//! Divides a change that is not surely one command's among the commands that name the file.
//!
//! Left whole, two commands' additions to one file could only be taken or left together.

use std::rc::Rc;

use super::passages::{self, Holds, Passage, Source};
use super::timeline::Timeline;
use super::{BareText, Credit, place_edit};
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{Evidence, Means, Position};
use crate::limits;
use crate::time::Timestamp;

/// A running command that names the file as a target.
#[derive(Clone)]
pub struct Contender {
    /// For what it turns out to have written.
    pub credit: Credit<'static>,
    pub text: Rc<BareText>,
    pub opened: Position,
    /// As the file system tells time.
    pub began: Timestamp,
    /// Where its first write to the file is on record.
    pub wrote_at: Option<Position>,
    pub only_appends: bool,
}

/// The contender that gets a passage.
#[derive(Clone, Copy, PartialEq)]
struct Share {
    index: usize,
    is_sure: bool,
}

/// Credits the contenders with their parts of the free steps, which keep the rest. A part that is
/// only probably a contender's gets the `unsure` evidence.
pub fn among(timeline: &mut Timeline, contenders: &[Contender], unsure: Evidence) -> Result<()> {
    let (mut contenders, mut index) = (contenders.to_vec(), timeline.window.start);
    while index < timeline.window.end {
        let steps = timeline.steps.len();
        if timeline.is_undisputed(index) && timeline.changes(index)? {
            divide_step(timeline, index, &mut contenders, unsure)?;
        }
        index += 1 + timeline.steps.len() - steps;
    }
    Ok(())
}

fn divide_step(
    timeline: &mut Timeline,
    mut index: usize,
    contenders: &mut [Contender],
    unsure: Evidence,
) -> Result<()> {
    let step = &timeline.steps[index];
    let (position, modified) = (step.position, step.after().modified);
    let Some([before, after]) = sides(timeline, index)? else {
        return Ok(());
    };
    let mut running = Vec::from_iter(contenders.iter_mut().filter(|it| it.opened < position));
    let (old, new) = (lines::split(&before), lines::split(&after));
    let texts = Vec::from_iter(running.iter().map(|it| &*it.text));
    let passages = passages::of(&old, &new, &texts).unwrap_or_default();
    let step = Contest {
        running: &running,
        position,
        modified,
    };
    let shares = step.shares(&passages);
    let mut given = Vec::new();
    for &share in &shares {
        let Some(Share { index: to, is_sure }) = share.filter(|_| !given.contains(&share)) else {
            continue;
        };
        given.push(share);
        let so_far = passages
            .iter()
            .zip(&shares)
            .filter(|it| given.contains(it.1));
        let text = applied(&old, &new, so_far.map(|it| it.0));
        timeline.split(index, place_edit::state_within(timeline, index, &text)?);
        let evidence = if is_sure { Evidence::Scanned } else { unsure };
        timeline.credit(index, &running[to].credit, evidence);
        running[to].wrote_at.get_or_insert(position);
        index += 1;
    }
    Ok(())
}

/// Both sides of a step that changes only lines, and that is no wipe and no half-written file.
fn sides(timeline: &Timeline, index: usize) -> Result<Option<[Vec<u8>; 2]>> {
    let (step, path) = (&timeline.steps[index], &timeline.observation.path);
    let read = |image| timeline.work.contents().on_disk_form(path, image);
    let (Some(before), Some(after)) = (read(step.before.image)?, read(step.after().image)?) else {
        return Ok(None);
    };
    let is_edit = step.after().image.saved().is_some()
        && before.mode == after.mode
        && lines::is_mergeable(&before.bytes)
        && lines::is_mergeable(&after.bytes)
        && !place_edit::is_partial(&after.bytes, &before.bytes)
        && !place_edit::is_partial(&before.bytes, &after.bytes);
    Ok(is_edit.then_some([before.bytes, after.bytes]))
}

/// The contenders for one step, which ends at `position` in a file that was `modified` then.
struct Contest<'a> {
    running: &'a [&'a mut Contender],
    position: Position,
    modified: Timestamp,
}

impl Contest<'_> {
    fn shares(&self, passages: &[Passage]) -> Vec<Option<Share>> {
        let has_lines = |it| self.source(it).is_some_and(|it| it.holds != Holds::Words);
        // Then there is no sign of anybody else.
        let is_all_held = passages.iter().all(has_lines);
        let by_text = |Source { index, holds }| Share {
            index,
            is_sure: is_all_held || holds == Holds::DistinctLines || self.is_soon(index),
        };
        let share = |it| self.source(it).map(by_text).or_else(|| self.by_time(it));
        passages.iter().map(share).collect()
    }

    /// A text also holds what its command has replaced, and a stale save then puts back.
    fn source(&self, passage: &Passage) -> Option<Source> {
        passage.source.filter(|source| {
            let contender = &self.running[source.index];
            let has_written = contender.wrote_at.is_some_and(|it| it < self.position);
            passage.lines.before.is_empty() || !has_written && !contender.only_appends
        })
    }

    /// The only one that can have made it, if time rules out the user.
    fn by_time(&self, passage: &Passage) -> Option<Share> {
        let is_able =
            |&index: &usize| passage.lines.before.is_empty() || !self.running[index].only_appends;
        match Vec::from_iter((0..self.running.len()).filter(is_able))[..] {
            [index] if self.is_soon(index) => Some(Share {
                index,
                is_sure: true,
            }),
            _ => None,
        }
    }

    fn is_soon(&self, index: usize) -> bool {
        let Contender { credit, began, .. } = &*self.running[index];
        let apart = self.modified.since(*began).max(began.since(self.modified));
        credit.means == Means::Hand && apart <= limits::soon()
    }
}

fn applied<'p>(
    old: &[&[u8]],
    new: &[&[u8]],
    passages: impl Iterator<Item = &'p Passage>,
) -> Vec<u8> {
    let (mut text, mut next) = (Vec::new(), 0);
    for Passage { lines, .. } in passages {
        text.extend(&old[next..lines.before.start]);
        text.extend(&new[lines.after.clone()]);
        next = lines.before.end;
    }
    text.extend(&old[next..]);
    lines::join(&text)
}
