//! Changes that touch. The later needs the earlier, unless the two are entries of one list or
//! blocks with a blank line between them.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

use super::change::{ChangeId, Changes, Ids};
use super::hunk::{Hunk, Role, Separators};
use super::kind::Kind;
use super::{shape, token};

/// Changed lines in a row that are one owner's.
struct Passage<'a> {
    changes: Ids,
    /// From its first line that is not blank to its last. Empty if all are blank.
    span: Range<usize>,
    /// The lines that it removes and those that it adds, without blank ones.
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
    /// Each passage is compared with every other, so these are worked out once.
    traits: OnceCell<Traits>,
}

struct Traits {
    level: usize,
    /// The least indentation of the code that it removes, and of the code that it adds.
    code_levels: [Option<usize>; 2],
    cuts_text: bool,
    is_balanced: bool,
    has_heading: bool,
    /// What its outermost lines set, as hashes: those that it removes, and those that it adds.
    subjects: [foldhash::HashSet<u64>; 2],
}

/// What the entries of one list have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Shape {
    level: usize,
    lead: Option<u8>,
    /// They begin by closing the entry above, and leave their own end to the line below.
    is_shifted: bool,
}

/// Calls `need` with each change in the hunk and the earlier ones that it cannot go without.
pub(super) fn touching(
    hunk: &Hunk<'_>,
    changes: &Changes,
    kind: Kind,
    need: &mut impl FnMut(ChangeId, ChangeId),
) {
    let owned = hunk.changed().filter(|&at| hunk.roles[at] == Role::Changed);
    let owned =
        Vec::from_iter(owned.filter_map(|at| Some((at, hunk.lines[at].marks.changes().next()?))));
    let passages = owned.chunk_by(|a, b| changes.same_owner(a.1, b.1));
    let passages = Vec::from_iter(passages.map(|lines| Passage::of(hunk, lines, changes)));
    let shapes = Vec::from_iter(passages.iter().map(|it| it.shape(hunk, kind)));
    // A line whose separator a later change moved is in no passage, but may hold that change up.
    let moved = hunk
        .changed()
        .filter(|&at| hunk.roles[at] == Role::OldSeparator);
    let moved = Vec::from_iter(
        moved.filter_map(|at| hunk.lines[at].marks.remover.zip(hunk.lines[at].marks.adder)),
    );
    let separators = match passages.len() == 1 && moved.is_empty() {
        true => Separators::Free,
        false => hunk.separators(),
    };
    let has_separators = separators != Separators::Unknown;
    for (of, on) in moved.into_iter().filter(|_| !has_separators) {
        need(of, on);
    }
    // Each passage is compared with every other, so these are searched and not scanned.
    let places =
        |test: &dyn Fn(&usize) -> bool| BTreeSet::from_iter(hunk.range.clone().filter(test));
    let blanks = places(&|&at| token::is_blank(hunk.lines[at].text));
    let kept = places(&|&at| hunk.roles[at] == Role::Kept);

    for (at, lower) in passages.iter().enumerate() {
        // Several changes that make up one passage go in the order written.
        let level = lower.traits(kind).level;
        let is_list = shapes[at].is_some()
            && lower
                .old
                .iter()
                .chain(&lower.new)
                .all(|it| shape::width(it) == level);
        for (&on, &of) in lower
            .changes
            .iter()
            .zip(lower.changes.iter().skip(1))
            .filter(|_| !is_list)
        {
            need(of, on);
        }
        for (upper, shape) in passages[..at].iter().zip(&shapes) {
            let between = upper.span.end.min(lower.span.start)..lower.span.start;
            let are_entries = shape.is_some()
                && *shape == shapes[at]
                && !upper.rivals(lower, kind)
                && (separators != Separators::Free || upper.ends_like(lower));
            let is_parted = blanks.range(between.clone()).next().is_some();
            let are_apart = match kept.range(between).next().is_some() {
                true => !upper.encloses(lower, kind),
                false => {
                    has_separators
                        && (are_entries || is_parted && upper.is_sibling_above(lower, kind))
                }
            };
            for (later, earlier) in [(lower, upper), (upper, lower)] {
                // A blank line holds nothing up, but alone it has no place of its own.
                if !earlier.span.is_empty() && (later.span.is_empty() || !are_apart) {
                    for &of in &later.changes {
                        earlier.changes.range(..of).for_each(|&on| need(of, on));
                    }
                }
            }
        }
    }
}

impl<'a> Passage<'a> {
    fn of(hunk: &Hunk<'a>, lines: &[(usize, ChangeId)], changes: &Changes) -> Self {
        let mut passage = Self {
            changes: lines.iter().map(|it| it.1).collect(),
            span: 0..0,
            old: Vec::new(),
            new: Vec::new(),
            traits: OnceCell::new(),
        };
        for &(at, id) in lines
            .iter()
            .filter(|it| !token::is_blank(hunk.lines[it.0].text))
        {
            let line = hunk.lines[at];
            if line.marks.in_head() {
                passage.old.push(line.text);
            } else if line
                .marks
                .remover
                .is_none_or(|by| !changes.same_owner(by, id))
            {
                passage.new.push(line.text);
            } else {
                // Its writer took it back, so nothing can rest on it.
                continue;
            }
            let start = if passage.span.is_empty() {
                at
            } else {
                passage.span.start
            };
            passage.span = start..at + 1;
        }
        passage
    }

    fn sides(&self) -> impl Iterator<Item = &[&'a [u8]]> {
        [&self.old[..], &self.new[..]]
            .into_iter()
            .filter(|it| !it.is_empty())
    }

    fn traits(&self, kind: Kind) -> &Traits {
        self.traits.get_or_init(|| {
            let widths = self.sides().flatten().map(|line| shape::width(line));
            let level = widths.min().unwrap_or(0);
            let sides = [&self.old, &self.new];
            let code = sides.map(|lines| lines.iter().filter(|it| shape::is_code(it)));
            let subjects = sides.map(|lines| subjects(lines, level, kind));
            let cuts_text = shape::cuts_text(&self.old) != shape::cuts_text(&self.new);
            Traits {
                level,
                code_levels: code.map(|lines| lines.map(|it| shape::width(it)).min()),
                cuts_text,
                is_balanced: shape::depth(&self.old, kind) == shape::depth(&self.new, kind)
                    && !cuts_text,
                has_heading: self.old.is_empty()
                    && self.new.iter().any(|it| shape::is_heading(it, kind)),
                subjects,
            }
        })
    }

    /// `None` unless all that it removes and adds is whole entries of one shape.
    fn shape(&self, hunk: &Hunk<'_>, kind: Kind) -> Option<Shape> {
        let mut shapes = self.sides().map(|lines| shape_of(lines, kind));
        let shape = shapes
            .next()?
            .filter(|&it| shapes.all(|other| other == Some(it)))?;
        // The code below the hunk may be the rest of the last entry.
        let goes_on = |next: &[u8]| shape::width(next) > shape.level || shape::continues(next);
        (!hunk.next_code().is_some_and(goes_on)).then_some(shape)
    }

    /// False where one ends in `;` and the other in nothing, so that one is half a statement.
    fn ends_like(&self, other: &Self) -> bool {
        let end = |it: &Self| shape::has_semicolon(it.sides().last()?.last()?);
        end(self).zip(end(other)).is_none_or(|(a, b)| a == b)
    }

    /// Whether one sets again what the other removed.
    fn rivals(&self, other: &Self, kind: Kind) -> bool {
        let ([old, new], [other_old, other_new]) =
            (&self.traits(kind).subjects, &other.traits(kind).subjects);
        !old.is_disjoint(other_new) || !new.is_disjoint(other_old)
    }

    /// Whether `lower` is inside a block or a string that this passage alone begins.
    fn encloses(&self, lower: &Self, kind: Kind) -> bool {
        let Traits {
            code_levels: [old, new],
            cuts_text,
            ..
        } = *self.traits(kind);
        let first = lower.new.iter().find(|it| shape::is_code(it));
        cuts_text
            || new.is_some_and(|level| {
                old.is_none_or(|old| old > level)
                    && first.is_some_and(|it| shape::width(it) > level)
            })
    }

    /// Whether this passage ends what it begins, and `lower` begins something new.
    fn is_sibling_above(&self, lower: &Self, kind: Kind) -> bool {
        let traits = self.traits(kind);
        let begins = |lines: &[&[u8]]| {
            let first = lines[0];
            let is_title = lines.get(1).is_some_and(|it| shape::is_underline(it));
            shape::width(first) <= traits.level
                && !shape::closes(first)
                && !shape::continues(first)
                && (!traits.has_heading || is_title || shape::is_heading(first, kind))
        };
        traits.is_balanced
            && lower.traits(kind).is_balanced
            && self
                .sides()
                .all(|lines| !shape::leads_on(lines[lines.len() - 1], kind))
            && lower.sides().all(begins)
            && !self.rivals(lower, kind)
    }
}

/// Markdown sections repeat each other's fences and subheadings, so only their titles count.
fn subjects(lines: &[&[u8]], level: usize, kind: Kind) -> foldhash::HashSet<u64> {
    let rank = |line: &[u8]| line.iter().take_while(|it| **it == b'#').count();
    let top = lines.first().map_or(0, |it| rank(it));
    if kind == Kind::Markdown && top > 0 {
        let prose = lines
            .split(|it| it.starts_with(b"```"))
            .step_by(2)
            .flatten();
        let titles = prose.filter(|it| (1..=top).contains(&rank(it)));
        return titles.map(|line| token::key(line, kind)).collect();
    }
    let is_outer = |line: &&&[u8]| {
        shape::is_code(line)
            && shape::width(line) == level
            && token::has_words(line)
            && !matches!(shape::lead(line), Some(b'#' | b'@'))
    };
    let outer = lines.iter().filter(is_outer);
    outer.map(|line| token::subject(line, kind)).collect()
}

fn shape_of(lines: &[&[u8]], kind: Kind) -> Option<Shape> {
    let is_shifted = shape::closes(lines[0]);
    let mut lines = lines.to_vec();
    lines.rotate_left(usize::from(is_shifted));
    let level = shape::width(lines[0]);
    let outer = lines
        .iter()
        .filter(|it| shape::width(it) == level && shape::is_code(it));
    let heads = Vec::from_iter(outer.filter(|it| !shape::closes(it)));
    let lead = shape::lead(heads.first()?);
    // An `else` is in order after an `if` among these same lines.
    let is_whole = !shape::closes(lines[0])
        && !shape::continues(heads[0])
        && heads.iter().all(|it| shape::lead(it) == lead)
        && lines
            .iter()
            .all(|it| shape::width(it) >= level && !shape::is_heading(it, kind))
        && shape::depth(&lines, kind).size() == 0
        && !shape::cuts_text(&lines)
        // The lines of a paragraph are no list.
        && (kind != Kind::Markdown || lead.is_some() || heads[0].trim_ascii_start()[0].is_ascii_digit())
        && (lead == Some(b'@') || !shape::leads_on(lines[lines.len() - 1], kind));
    is_whole.then_some(Shape {
        level,
        lead,
        is_shifted,
    })
}
