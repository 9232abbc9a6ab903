//! Diffs, and the alignment of a text with all of a weave's lines, hidden ones included.

use std::hash::Hash;
use std::ops::Range;

use gix::diff::blob::{Algorithm, Diff, InternedInput};

use super::run::{Line, Marks};
use crate::git::lines;

/// How far from where a diff puts a change repeated lines may have shifted it.
const REACH: usize = 6;
/// Past this many pairs of lines, a plain diff stands in for the best alignment.
const MOST_CELLS: usize = 1 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Hunks that start and end where a reader would have them.
pub(super) fn line_hunks(old: &[&[u8]], new: &[&[u8]]) -> Vec<Hunk> {
    let hunks = lines::hunks_of(old.iter().copied(), new.iter().copied());
    Vec::from_iter(hunks.into_iter().map(|it| Hunk {
        old: it.before,
        new: it.after,
    }))
}

/// The pairs of positions that a diff leaves unchanged.
pub(super) fn matches<T: Copy + Default + Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    if old == new {
        return (0..old.len()).zip(0..).collect();
    }
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let diff = Diff::compute(Algorithm::Myers, &input);
    let old = (0..old.len()).filter(|&at| !diff.is_removed(at as u32));
    old.zip((0..new.len()).filter(|&at| !diff.is_added(at as u32)))
        .collect()
}

fn unchanged(hunks: &[Hunk], old_len: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::with_capacity(old_len);
    let (mut old, mut new) = (0, 0);
    for hunk in hunks {
        pairs.extend((old..hunk.old.start).zip(new..));
        (old, new) = (hunk.old.end, hunk.new.end);
    }
    pairs.extend((old..old_len).zip(new..));
    pairs
}

/// The positions and the texts of the lines that `view` shows.
pub(super) fn shown<'a>(
    lines: &[Line<'a>],
    view: fn(&Marks) -> bool,
) -> (Vec<usize>, Vec<&'a [u8]>) {
    let shown = lines
        .iter()
        .enumerate()
        .filter(|(_, line)| view(&line.marks));
    shown.map(|(at, line)| (at, line.text)).unzip()
}

/// For each line, the line of `target` that it is. Near the places where `view` differs from
/// `target`, the matched lines have the greatest total `worth`.
pub(super) fn align(
    lines: &[Line<'_>],
    view: fn(&Marks) -> bool,
    target: &[&[u8]],
    worth: impl Fn(&Marks) -> u32,
) -> Vec<Option<usize>> {
    let (places, old) = shown(lines, view);
    let hunks = line_hunks(&old, target);
    let mut found = vec![None; lines.len()];
    for (old, new) in unchanged(&hunks, old.len()) {
        found[places[old]] = Some(new);
    }
    for near in hunks.chunk_by(|a, b| b.old.start - a.old.end <= 2 * REACH) {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let up = REACH.min(first.old.start);
        let down = REACH.min(old.len() - last.old.end);
        let start = (first.old.start - up)
            .checked_sub(1)
            .map_or(0, |at| places[at] + 1);
        let end = places
            .get(last.old.end + down)
            .copied()
            .unwrap_or(lines.len());
        let (region, offset) = (&lines[start..end], first.new.start - up);
        if region.iter().all(|line| line.marks == Marks::KEPT) {
            continue;
        }
        found[start..end].fill(None);
        for (line, new) in best_pairs(region, &target[offset..last.new.end + down], &worth) {
            found[start + line] = Some(offset + new);
        }
    }
    found
}

fn best_pairs(
    lines: &[Line<'_>],
    target: &[&[u8]],
    worth: impl Fn(&Marks) -> u32,
) -> Vec<(usize, usize)> {
    if lines.len().saturating_mul(target.len()) > MOST_CELLS {
        return matches(&Vec::from_iter(lines.iter().map(|line| line.text)), target);
    }
    // Doubled, so that a line can earn one more for continuing where the line before it matched.
    let width = target.len() + 1;
    let continues = |at: usize, new: usize| {
        lines.get(at + 1).is_some_and(|next| {
            next.marks == lines[at].marks && target.get(new + 1) == Some(&next.text)
        })
    };
    let mut best = vec![0; (lines.len() + 1) * width];
    for (at, line) in lines.iter().enumerate().rev() {
        let worth = 2 * worth(&line.marks);
        for (new, &text) in target.iter().enumerate().rev() {
            let cell = at * width + new;
            best[cell] = u32::max(best[cell + width], best[cell + 1]);
            if line.text == text {
                let matched = best[cell + width + 1] + worth + u32::from(continues(at, new));
                best[cell] = best[cell].max(matched);
            }
        }
    }
    let (mut pairs, mut at, mut new) = (Vec::new(), 0, 0);
    while at < lines.len() && new < target.len() {
        let cell = at * width + new;
        if best[cell] == best[cell + width] {
            at += 1;
        } else if best[cell] == best[cell + 1] {
            new += 1;
        } else {
            pairs.push((at, new));
            (at, new) = (at + 1, new + 1);
        }
    }
    pairs
}
