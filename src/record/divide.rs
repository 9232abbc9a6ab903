//! Divides a change that is not surely one command's among the commands that may have made it.
//!
//! Left whole, two commands' additions to one file could only be taken or left together.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::passages::{self, Passage, Source};
use super::timeline::Timeline;
use super::{Credit, Literals, place_edit};
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{Evidence, Means, Position};
use crate::limits;
use crate::time::Timestamp;

/// A running command that may have written the file.
#[derive(Clone)]
pub struct Contender {
    /// For what it turns out to have written.
    pub credit: Credit<'static>,
    pub text: Rc<Literals>,
    pub opened: Position,
    /// As the file system tells time.
    pub began: Timestamp,
    /// Where the file was first found changed since then.
    pub first_change: Option<Position>,
    pub writing: Writing,
}

/// What a command's text says of how it writes a file, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writing {
    /// The file is no target. It gets only whole blocks of its text, and those stay unsure.
    Unnamed,
    Named,
    OnlyAppends,
    /// Its text has all that it appends, so timing gives it nothing more.
    SpelledOut,
}

impl Contender {
    fn names_file(&self) -> bool {
        self.writing != Writing::Unnamed
    }
}

/// The contender that gets a passage.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Share {
    index: usize,
    is_sure: bool,
}

/// Credits the contenders with their parts of the free steps, which keep the rest. A part that is
/// only probably a contender's gets the `unsure` evidence.
pub fn among(timeline: &mut Timeline, contenders: &[Contender], unsure: Evidence) -> Result<()> {
    let mut index = timeline.window.start;
    while index < timeline.window.end {
        let steps = timeline.steps.len();
        if timeline.is_undisputed(index) && timeline.changes(index)? {
            divide_step(timeline, index, contenders, unsure)?;
        }
        index += 1 + timeline.steps.len() - steps;
    }
    Ok(())
}

fn divide_step(
    timeline: &mut Timeline,
    mut index: usize,
    contenders: &[Contender],
    unsure: Evidence,
) -> Result<()> {
    let step = &timeline.steps[index];
    let (position, modified) = (step.position, step.after().modified);
    let Some([before, after]) = timeline.edited_sides(index)? else {
        return Ok(());
    };
    let running = Vec::from_iter(contenders.iter().filter(|it| it.opened < position));
    let (old, new) = (lines::split(&before), lines::split(&after));
    let texts = Vec::from_iter(running.iter().map(|it| &it.text.bare));
    let passages = passages::of(&old, &new, &texts).unwrap_or_default();
    let step = Contest {
        running: &running,
        old: &old,
        new: &new,
        position,
        modified,
    };
    let turns = in_turns(&passages, step.shares(&passages));
    for &turn in BTreeSet::from_iter(turns.iter().flatten()) {
        let (_, Share { index: to, is_sure }) = turn;
        let so_far = passages
            .iter()
            .zip(&turns)
            .filter(|(_, it)| it.is_some_and(|it| it <= turn));
        let text = applied(&old, &new, so_far.map(|it| it.0));
        timeline.split(index, place_edit::state_within(timeline, index, &text)?);
        let evidence = if is_sure { Evidence::Scanned } else { unsure };
        timeline.credit(index, &running[to].credit, evidence);
        index += 1;
    }
    Ok(())
}

/// Each share with its passage's rank in its hunk. Added from the top down, as appends are, no
/// passage comes between two others, where a diff could shift its blank lines.
fn in_turns(passages: &[Passage], shares: Vec<Option<Share>>) -> Vec<Option<(usize, Share)>> {
    let hunks = passages.chunk_by(|a, b| a.lines.before == b.lines.before);
    let ranks = hunks.flat_map(|it| 0..it.len());
    ranks
        .zip(shares)
        .map(|(rank, share)| Some((rank, share?)))
        .collect()
}

/// The contenders for one step, which ends at `position` in a file that was `modified` then.
struct Contest<'a> {
    running: &'a [&'a Contender],
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],
    position: Position,
    modified: Timestamp,
}

impl Contest<'_> {
    fn shares(&self, passages: &[Passage]) -> Vec<Option<Share>> {
        if self.running.len() == 1
            && self.is_soon(0)
            && self.running[0].writing != Writing::SpelledOut
        {
            let (index, is_sure) = (0, true);
            return vec![Some(Share { index, is_sure }); passages.len()];
        }
        let hunks = passages.chunk_by(|a, b| a.lines.before == b.lines.before);
        let sources = Vec::from_iter(hunks.flat_map(|it| self.sources(it)));
        let has_any = |index| sources.iter().flatten().any(|it| it.index == index);
        // One with no change of its own may have computed a line that another's text only mentions.
        let is_each_explained =
            (0..self.running.len()).all(|it| has_any(it) || self.may_have_written(it));
        let has_distinct = |index| {
            sources
                .iter()
                .flatten()
                .any(|it| it.index == index && it.is_distinct)
        };
        let is_believed = Vec::from_iter(
            (0..self.running.len())
                .map(|it| is_each_explained || has_distinct(it) && self.running[it].names_file()),
        );
        let share = |(passage, source): (&Passage, &Option<Source>)| {
            let source = source.filter(|it| is_believed[it.index])?;
            Some(Share {
                index: source.index,
                is_sure: self.is_sure(passage, source),
            })
        };
        passages.iter().zip(&sources).map(share).collect()
    }

    /// Lines that differ from the text in quotes or white space may have been corrected by another.
    fn is_sure(&self, passage: &Passage, Source { index, is_distinct }: Source) -> bool {
        let old = &self.old[passage.lines.before.clone()];
        let new = &self.new[passage.lines.after.clone()];
        let is_exact = || self.running[index].text.has_lines(new, old);
        match is_distinct {
            _ if !self.running[index].names_file() => false,
            true => is_exact(),
            false => self.is_soon(index) && (!old.is_empty() || is_exact()),
        }
    }

    /// A generator copies sentences of a command's text into lines of its own, which must stay whole.
    fn sources(&self, hunk: &[Passage]) -> Vec<Option<Source>> {
        let mut sources = Vec::from_iter(hunk.iter().map(|it| self.source(it)));
        if sources.contains(&None) {
            for source in &mut sources {
                source.take_if(|it| !self.running[it.index].names_file());
            }
        }
        sources
    }

    /// A text also holds what its command has replaced, and a stale save then puts back.
    fn source(&self, passage: &Passage) -> Option<Source> {
        let can_replace = |index| {
            !self.may_have_written(index) && self.running[index].writing < Writing::OnlyAppends
        };
        let source =
            (passage.source).filter(|it| it.is_distinct || self.running[it.index].names_file());
        source.filter(|it| passage.lines.before.is_empty() || can_replace(it.index))
    }

    /// In an earlier step.
    fn may_have_written(&self, index: usize) -> bool {
        (self.running[index].first_change).is_some_and(|it| it < self.position)
    }

    fn is_soon(&self, index: usize) -> bool {
        let Contender { credit, began, .. } = self.running[index];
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
