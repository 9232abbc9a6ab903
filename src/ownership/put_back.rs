//! Recognises, in place, removed lines that are back and lost work that is done again.
//!
//! A line that merely recurs among new ones, such as a `}` or a `return`, is new.

use std::collections::{BTreeMap, BTreeSet};

use super::align::align;
use super::change::ChangeId;
use super::kind::Kind;
use super::run::{Line, Lost, Marks};
use super::step::Events;
use super::token::{DISTINCT, word_bytes};

/// What it is worth to find a line of the weave in the new text, where equal lines compete.
///
/// A line that stays outweighs two that come back. The steps of 1 only break ties, in favour of a
/// line with no tombstone.
mod worth {
    pub const ON_DISK: u32 = 300;
    /// Its removal was undone, and may be done again.
    pub const ON_DISK_AGAIN: u32 = 299;
    pub const REMOVED: u32 = 101;
    pub const TOMBSTONE: u32 = 100;
}

/// What one step took from one change.
type Loss = (ChangeId, u64);

fn loss(marks: &Marks) -> Option<Loss> {
    Some((marks.tombstone_of()?, marks.lost_in))
}

/// How well the new text agrees with undoing, or redoing, one change.
#[derive(Default, Clone, Copy)]
struct Evidence {
    /// Lines that came or went as they would.
    agreeing: usize,
    disagreeing: usize,
    /// Letters and digits in the lines that came.
    words: usize,
    /// Some of it lies beside lines that nothing explains.
    among_new: bool,
}

impl Evidence {
    fn count(&mut self, agrees: bool, words: usize, among_new: bool) {
        if agrees {
            self.agreeing += 1;
            self.words += words;
            self.among_new |= among_new;
        } else {
            self.disagreeing += 1;
        }
    }

    fn is_whole(&self) -> bool {
        self.agreeing > 0 && self.disagreeing == 0
    }

    fn is_most(&self) -> bool {
        self.agreeing > self.disagreeing && self.words >= DISTINCT
    }
}

/// Changes marks only. What then still differs from `new` is the step's own edit.
pub(super) fn put_back(
    lines: &mut [Line<'_>],
    new: &[&[u8]],
    kind: Kind,
    may_undo: impl Fn(ChangeId) -> bool,
    is_own: impl Fn(ChangeId) -> bool,
    events: &mut Events,
) {
    if lines
        .iter()
        .all(|line| line.marks.on_disk() && line.marks.lost.is_none())
    {
        return;
    }
    let found = align(lines, Marks::on_disk, new, |marks| match marks.lost {
        None if marks.on_disk() => worth::ON_DISK,
        _ if marks.on_disk() => worth::ON_DISK_AGAIN,
        None => worth::REMOVED,
        _ => worth::TOMBSTONE,
    });
    let among_new = among_new(lines, &found, new.len());

    let (mut undo, mut redo) = (
        BTreeMap::<_, Evidence>::new(),
        BTreeMap::<_, Evidence>::new(),
    );
    for (at, Line { text, marks }) in lines.iter().enumerate() {
        let is_there = found[at].is_some();
        if let Some(id) = marks.removed_by() {
            undo.entry(id)
                .or_default()
                .count(is_there, word_bytes(text), among_new[at]);
        }
        let (agrees, words) = match marks.lost {
            Some(Lost::Line) if is_there || marks.remover.is_none() => (is_there, word_bytes(text)),
            Some(Lost::Removal(_)) if is_there || marks.on_disk() => (!is_there, 0),
            _ => continue,
        };
        redo.entry(loss(marks))
            .or_default()
            .count(agrees, words, among_new[at]);
    }
    let redone = redo.iter().filter(|(_, it)| match it.is_whole() {
        true => !it.among_new || it.words >= DISTINCT,
        false => !it.among_new && it.words >= DISTINCT,
    });
    let mut redone: BTreeSet<Loss> = redone.filter_map(|(&id, _)| id).collect();
    revive_overwritten(lines, &found, &mut redone);

    for (at, Line { marks, .. }) in lines.iter_mut().enumerate() {
        let is_there = found[at].is_some();
        let is_redone = loss(marks).is_some_and(|id| redone.contains(&id));
        match (marks.lost, marks.removed_by()) {
            (Some(Lost::Line), _) if is_redone && is_there => {
                // Another's rewrite of it may come back later.
                marks.lost = marks.remover.take().map(Lost::Removal)
            }
            (Some(Lost::Removal(id)), _) if is_redone && !is_there => {
                (marks.lost, marks.remover) = (None, Some(id))
            }
            (_, Some(id)) if is_there && may_undo(id) => {
                let it = undo[&id];
                let whole = it.is_whole() && (it.words > 0 || !it.among_new);
                // As when a writer empties a file, and then writes it again with a few changes.
                let is_rewritten = is_own(id) && it.is_most();
                let is_back = is_rewritten || !among_new[at] && it.words > 0;
                if whole || kind != Kind::Lock && is_back {
                    marks.remover = None;
                    marks.lose(Lost::Removal(id));
                    events.taken.insert(id);
                }
            }
            _ => {}
        }
    }
}

/// A rewrite that is back brings back the earlier lines under it, and so on down.
fn revive_overwritten(
    lines: &mut [Line<'_>],
    found: &[Option<usize>],
    redone: &mut BTreeSet<Loss>,
) {
    let overwritten = |at: usize, marks: &Marks| {
        marks
            .remover
            .filter(|_| marks.is_lost() && found[at].is_none())
    };
    let mut order: Vec<(ChangeId, usize)> = (lines.iter().enumerate())
        .filter_map(|(at, line)| Some((overwritten(at, &line.marks)?, at)))
        .collect();
    order.sort_unstable();
    for (rewrite, at) in order.into_iter().rev() {
        let marks = &mut lines[at].marks;
        if redone.contains(&(rewrite, marks.lost_in)) {
            redone.extend(loss(marks));
            marks.lost = None;
        }
    }
}

/// For each line, whether unmatched new lines lie between the lines around it that stayed on disk.
fn among_new(lines: &[Line<'_>], found: &[Option<usize>], new_len: usize) -> Vec<bool> {
    let mut flags = vec![false; lines.len()];
    let (mut start, mut expected) = (0, 0);
    for at in 0..=lines.len() {
        match found.get(at).copied().unwrap_or(Some(new_len)) {
            None => {}
            Some(_) if lines.get(at).is_some_and(|line| !line.marks.on_disk()) => expected += 1,
            Some(new) => {
                flags[start..at].fill(new != expected);
                (start, expected) = (at + 1, new + 1);
            }
        }
    }
    flags
}
