//! Divides a change that is not surely one command's among the commands that name the file.
//!
//! Left whole, two commands' additions to one file could only be taken or left together.

use std::rc::Rc;

use super::spelling::{self, Held, Passage, Spelling};
use super::timeline::Timeline;
use super::{Credit, place_edit};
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
    pub text: Rc<Spelling>,
    pub opened: Position,
    /// As the file system tells time.
    pub began: Timestamp,
    /// Where its first write to the file is on record.
    pub wrote_at: Option<Position>,
    pub names_it_once: bool,
}

/// Who gets some of a step's lines, by index, and whether that is sure.
type Share = Option<(usize, bool)>;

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
    let Some([before, after]) = texts(timeline, index)? else {
        return Ok(());
    };
    let mut running = Vec::from_iter(contenders.iter_mut().filter(|it| it.opened < position));
    let (old, new) = (lines::split(&before), lines::split(&after));
    let spellings = Vec::from_iter(running.iter().map(|it| &*it.text));
    let passages = spelling::passages(&old, &new, &spellings).unwrap_or_default();
    let shares = shares(&passages, &running, position, modified);
    let mut given = Vec::new();
    for &share in &shares {
        let Some((to, is_sure)) = share.filter(|_| !given.contains(&share)) else {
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
fn texts(timeline: &Timeline, index: usize) -> Result<Option<[Vec<u8>; 2]>> {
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

/// Whose each passage is, of a step that ends at `position` in a file that was `modified` then.
fn shares(
    passages: &[Passage],
    running: &[&mut Contender],
    position: Position,
    modified: Timestamp,
) -> Vec<Share> {
    let has_written = |at: usize| running[at].wrote_at.is_some_and(|it| it < position);
    let is_soon = |at: usize| {
        let began = running[at].began;
        running[at].credit.means == Means::Hand
            && modified.since(began).max(began.since(modified)) <= limits::soon()
    };
    let yet_to_write =
        (0..running.len()).filter(|&at| !(has_written(at) && running[at].names_it_once));
    let only_writer = match Vec::from_iter(yet_to_write)[..] {
        [only] if is_soon(only) => Some((only, true)),
        _ => None,
    };
    // A text also holds the lines that its command has written, and that another then takes away.
    let source =
        |it: &Passage| (it.source).filter(|&at| it.lines.before.is_empty() || !has_written(at));
    let is_all_held = (passages.iter()).all(|it| source(it).is_some() && it.held > Held::Partly);
    let share = |it: &Passage| {
        let is_sure = |at| is_all_held || it.held == Held::Distinctly || is_soon(at);
        source(it).map(|at| (at, is_sure(at))).or(only_writer)
    };
    passages.iter().map(share).collect()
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
