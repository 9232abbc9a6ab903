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
/// `target`, the matched lines have the greatest total `worth`. One that is worth 0 never matches.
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
        let by_diff = |at: usize| found[start + at]?.checked_sub(offset);
        let pairs = best_pairs(
            region,
            &target[offset..last.new.end + down],
            &worth,
            by_diff,
        );
        found[start..end].fill(None);
        for (line, new) in pairs {
            found[start + line] = Some(offset + new);
        }
    }
    found
}

/// Among repeated lines many alignments match equally much. The best then cuts the fewest runs in
/// two, and after that has a block begin and end where a plain diff would, for 1 a line.
mod score {
    pub const WORTH: u32 = 2 * TOGETHER;
    pub const TOGETHER: u32 = 16;
}

/// What became of the line above.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Above {
    Skipped,
    Matched,
    /// It matched, but lines of the target came after it.
    Parted,
}

impl Above {
    const ALL: [Self; 3] = [Self::Skipped, Self::Matched, Self::Parted];

    fn after_target_line(self) -> Self {
        match self {
            Self::Matched => Self::Parted,
            other => other,
        }
    }
}

fn best_pairs(
    lines: &[Line<'_>],
    target: &[&[u8]],
    worth: impl Fn(&Marks) -> u32,
    by_diff: impl Fn(usize) -> Option<usize>,
) -> Vec<(usize, usize)> {
    if lines.len().saturating_mul(target.len()) > MOST_CELLS {
        return matches(&Vec::from_iter(lines.iter().map(|line| line.text)), target);
    }
    // The best score from a line and a line of the target on, for each `Above`. The last column
    // is past the target's end, and stays 0.
    let width = target.len() + 2;
    let mut best = vec![[0; 3]; (lines.len() + 1) * width];
    let together =
        Vec::from_iter((0..lines.len()).map(|at| {
            score::TOGETHER * u32::from(at > 0 && lines[at - 1].marks == lines[at].marks)
        }));
    let worths = Vec::from_iter(lines.iter().map(|it| worth(&it.marks)));
    let pair = |best: &[[u32; 3]], at: usize, new: usize| {
        (worths[at] > 0 && target.get(new) == Some(&lines[at].text)).then(|| {
            best[(at + 1) * width + new + 1][Above::Matched as usize]
                + score::WORTH * worths[at]
                + u32::from(by_diff(at) == Some(new))
        })
    };
    // The scores for skipping the line, for skipping the target's, and for pairing them.
    let moves = |best: &[[u32; 3]], at: usize, new: usize, above: Above, pair: Option<u32>| {
        let (cell, bonus) = (at * width + new, |fate| {
            together[at] * u32::from(above == fate)
        });
        [
            best[cell + width][Above::Skipped as usize] + bonus(Above::Skipped),
            best[cell + 1][above.after_target_line() as usize],
            pair.map_or(0, |score| score + bonus(Above::Matched)),
        ]
    };
    for at in (0..lines.len()).rev() {
        for new in (0..=target.len()).rev() {
            let pair = pair(&best, at, new);
            for above in Above::ALL {
                let [a, b, c] = moves(&best, at, new, above, pair);
                best[at * width + new][above as usize] = a.max(b).max(c);
            }
        }
    }
    let (mut pairs, mut at, mut new, mut above) = (Vec::new(), 0, 0, Above::Skipped);
    while at < lines.len() && new < target.len() {
        let score = best[at * width + new][above as usize];
        match moves(&best, at, new, above, pair(&best, at, new)).map(|it| it == score) {
            [true, ..] => (at, above) = (at + 1, Above::Skipped),
            [_, true, _] => (new, above) = (new + 1, above.after_target_line()),
            _ => {
                pairs.push((at, new));
                (at, new, above) = (at + 1, new + 1, Above::Matched);
            }
        }
    }
    pairs
}
