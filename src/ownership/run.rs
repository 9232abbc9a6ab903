//! The weave's sequence: runs of lines with equal marks. Only the part that a step touches is ever
//! taken apart into lines, so a small edit of a large file costs little more than comparing it.

use std::ops::Range;

use bstr::{BString, ByteSlice};

use super::change::ChangeId;
use super::{shape, token};

/// Unchanged lines kept around a change, within which it may turn out to lie.
const CONTEXT_LINES: usize = 48;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Marks {
    /// The change that added the line. `None` for a line of HEAD.
    pub adder: Option<ChangeId>,
    /// The change that removed the line.
    pub remover: Option<ChangeId>,
    pub lost: Option<Lost>,
    /// Counts the steps that took work away. 0 until the step that took this has ended.
    pub lost_in: u64,
}

/// A tombstone: work that was taken away, kept in its place so that it can be recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lost {
    /// The added line itself.
    Line,
    /// This change's removal of the line.
    Removal(ChangeId),
}

impl Marks {
    pub const KEPT: Self = Self {
        adder: None,
        remover: None,
        lost: None,
        lost_in: 0,
    };

    pub fn added(id: ChangeId) -> Self {
        Self {
            adder: Some(id),
            ..Self::KEPT
        }
    }

    pub fn lose(&mut self, lost: Lost) {
        (self.lost, self.lost_in) = (Some(lost), 0);
    }

    pub fn in_head(&self) -> bool {
        self.adder.is_none()
    }

    pub fn on_disk(&self) -> bool {
        self.remover.is_none() && !self.is_lost()
    }

    pub fn is_kept(&self) -> bool {
        self.adder.is_none() && self.remover.is_none()
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.lost, Some(Lost::Line))
    }

    /// Added by one change and rewritten by a later one: the first writer can still commit it.
    pub fn is_overwritten(&self) -> bool {
        self.adder.is_some() && self.remover.is_some() && !self.is_lost()
    }

    /// The change that added the line, unless it is a tombstone.
    pub fn added_by(&self) -> Option<ChangeId> {
        self.adder.filter(|_| !self.is_lost())
    }

    pub fn removed_by(&self) -> Option<ChangeId> {
        self.remover.filter(|_| !self.is_lost())
    }

    pub fn changes(&self) -> impl Iterator<Item = ChangeId> + use<> {
        self.added_by().into_iter().chain(self.removed_by())
    }

    /// The change whose lost work this is.
    pub fn tombstone_of(&self) -> Option<ChangeId> {
        match self.lost? {
            Lost::Line => self.adder,
            Lost::Removal(id) => Some(id),
        }
    }

    /// Whether the line is in HEAD plus the applied changes.
    pub fn is_in(&self, applied: impl Fn(ChangeId) -> bool) -> bool {
        !self.is_lost() && self.adder.is_none_or(&applied) && !self.remover.is_some_and(&applied)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Run {
    pub text: BString,
    pub marks: Marks,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Line<'a> {
    pub text: &'a [u8],
    pub marks: Marks,
}

pub(super) fn lines(runs: &[Run]) -> Vec<Line<'_>> {
    let lines = runs.iter().flat_map(|run| {
        let marks = run.marks;
        run.text
            .lines_with_terminator()
            .map(move |text| Line { text, marks })
    });
    lines.collect()
}

/// [`lines`] for looking at changes and the nearest code around them. In each unchanged run, all
/// that lies between the first and the last line of code is left in one piece.
pub(super) fn outline(runs: &[Run]) -> Vec<Line<'_>> {
    let mut outline = Vec::new();
    for &Run { ref text, marks } in runs {
        let (mut lines, mut last) = (text.lines_with_terminator(), Vec::new());
        for text in lines.by_ref() {
            outline.push(Line { text, marks });
            if marks.is_kept() && shape::is_code(text) {
                break;
            }
        }
        for text in lines.by_ref().rev() {
            last.push(text);
            if shape::is_code(text) {
                break;
            }
        }
        last.extend(Some(lines.as_bytes()).filter(|middle| !middle.is_empty()));
        outline.extend(last.into_iter().rev().map(|text| Line { text, marks }));
    }
    outline
}

pub(super) fn runs(lines: &[Line<'_>]) -> Vec<Run> {
    let runs = lines.chunk_by(|a, b| a.marks == b.marks).map(|lines| Run {
        text: bstr::concat(lines.iter().map(|line| line.text)).into(),
        marks: lines[0].marks,
    });
    runs.collect()
}

/// Whether the runs that `view` shows spell `text`.
pub(super) fn spell(runs: &[Run], view: impl Fn(&Marks) -> bool, text: &[u8]) -> bool {
    let mut shown = runs.iter().filter(|run| view(&run.marks));
    shown.try_fold(text, |rest, run| rest.strip_prefix(run.text.as_bytes())) == Some(b"")
}

pub(super) fn length(runs: &[Run], view: impl Fn(&Marks) -> bool) -> usize {
    let shown = runs.iter().filter(|run| view(&run.marks));
    shown.map(|run| run.text.len()).sum()
}

/// Where a view of the weave differs from another text, with context.
pub(super) struct Window<'t> {
    pub runs: Range<usize>,
    /// The lines of the other text that take the place of those runs.
    pub lines: Vec<&'t [u8]>,
    /// What both have above and below.
    pub around: [&'t [u8]; 2],
    /// The leading blank lines of the added block that the window starts in.
    pub blanks_above: usize,
}

/// Cuts runs at both ends of the window.
pub(super) fn window<'t>(
    runs: &mut Vec<Run>,
    view: fn(&Marks) -> bool,
    target: &'t [u8],
) -> Window<'t> {
    let shown = || runs.iter().filter(|run| view(&run.marks));
    let total = length(runs, view);
    let mut prefix = 0;
    for run in shown() {
        let same = common(
            run.text.chunks(256),
            target[prefix..].chunks(256),
            |a, b| a.iter().zip(b).take_while(|(a, b)| a == b).count(),
        );
        prefix += same;
        if same < run.text.len() {
            break;
        }
    }
    let mut suffix = 0;
    for run in shown().rev() {
        let rest = &target[..target.len() - suffix];
        let same = common(run.text.rchunks(256), rest.rchunks(256), |a, b| {
            let pairs = a.iter().rev().zip(b.iter().rev());
            pairs.take_while(|(a, b)| a == b).count()
        });
        suffix += same;
        if same < run.text.len() {
            break;
        }
    }
    let tail = target.len() - suffix.min(total.min(target.len()) - prefix);
    let start = memchr::memrchr_iter(b'\n', &target[..prefix]).nth(CONTEXT_LINES);
    let start = start.map_or(0, |at| at + 1);
    let end = memchr::memchr_iter(b'\n', &target[tail..]).nth(CONTEXT_LINES);
    let end = end.map_or(target.len(), |at| tail + at + 1);

    let first = cut(runs, view, start);
    let last = match target.len() - end {
        0 => runs.len(),
        rest => cut(runs, view, total - rest),
    };
    let above = runs[..first].iter().rposition(|it| it.marks.is_kept());
    let added = runs[above.map_or(0, |at| at + 1)..]
        .iter()
        .filter(|it| view(&it.marks));
    Window {
        blanks_above: token::leading_blanks(added.flat_map(|it| it.text.lines())),
        runs: first..last,
        lines: target[start..end].lines_with_terminator().collect(),
        around: [&target[..start], &target[end..]],
    }
}

/// Compares by chunks, which is one `memcmp` each, and by bytes only in the chunk that differs.
fn common<'a>(
    a: impl Iterator<Item = &'a [u8]>,
    b: impl Iterator<Item = &'a [u8]>,
    bytewise: impl Fn(&[u8], &[u8]) -> usize,
) -> usize {
    let mut same = 0;
    for (a, b) in a.zip(b) {
        if a != b {
            return same + bytewise(a, b);
        }
        same += a.len();
    }
    same
}

/// Makes a run start at this offset of the view, and gives its index.
fn cut(runs: &mut Vec<Run>, view: fn(&Marks) -> bool, mut offset: usize) -> usize {
    for index in 0..runs.len() {
        let run = &mut runs[index];
        if offset == 0 {
            return index;
        } else if !view(&run.marks) {
            continue;
        } else if offset < run.text.len() {
            let (text, marks) = (run.text.split_off(offset).into(), run.marks);
            runs.insert(index + 1, Run { text, marks });
            return index + 1;
        }
        offset -= run.text.len();
    }
    runs.len()
}
