//! Stretches of changed lines with no unchanged code between them, and the separators in them.
//!
//! Whoever adds or removes the last entry of a list also changes the comma of the entry above.
//! That comma is nobody's work: in any part of the file it follows from where the entry stands.

use std::collections::BTreeSet;
use std::ops::Range;

use super::change::ChangeId;
use super::kind::Kind;
use super::run::{Line, Marks};
use super::version::is_stand_in;
use super::{names, shape, token};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A line of HEAD that is on disk, if need be with other spacing or quotes.
    Kept,
    /// A tombstone, or a line that stands for a missing final newline or a byte order mark.
    Absent,
    /// A line that went for the same with another separator, which is the next.
    OldSeparator,
    /// An import that went for the same with more names, which is the next. HEAD's is above it.
    OldNames,
    /// What took the place of either.
    Extended,
    Changed,
}

impl Role {
    /// Whether the line's remover does not need it, and only added to it.
    pub fn is_extended(self) -> bool {
        matches!(self, Self::OldSeparator | Self::OldNames)
    }
}

pub(super) fn roles(lines: &[Line<'_>], kind: Kind) -> Vec<Role> {
    let mut roles = Vec::from_iter(lines.iter().map(|line| match line.marks {
        marks if marks.is_lost() || is_stand_in(line.text) => Role::Absent,
        marks if marks.is_kept() => Role::Kept,
        _ => Role::Changed,
    }));
    for (at, [old, new]) in lines.array_windows().enumerate() {
        let Some(id) = old
            .marks
            .removed_by()
            .filter(|&id| new.marks.added_by() == Some(id))
        else {
            continue;
        };
        let mut after = lines[at + 2..].iter().take_while(|it| !it.marks.is_kept());
        let bare = |line: &Line<'_>| shape::with_ending(line.text, b"");
        let unspaced = |line: &Line<'_>| {
            let signs = line.text.iter().filter(|it| !it.is_ascii_whitespace());
            let signs = signs.map(|&it| if it == b'\'' { b'"' } else { it });
            let width = kind.is_indented().then(|| shape::width(line.text));
            (width, Vec::from_iter(signs))
        };
        if old.marks.in_head() && new.marks.on_disk() && unspaced(old) == unspaced(new) {
            roles[at..at + 2].fill(Role::Kept);
        } else if bare(old) == bare(new)
            && after.any(|it| it.marks.changes().any(|it| it == id) && !token::is_blank(it.text))
        {
            (roles[at], roles[at + 1]) = (Role::OldSeparator, Role::Extended);
        } else if let Some(committed) = lines[..at].last()
            && committed.marks.in_head()
            && committed
                .marks
                .remover
                .is_some_and(|id| old.marks.adder == Some(id))
            && new.marks.on_disk()
            && names::without_first(committed.text, old.text, new.text).is_some()
        {
            (roles[at], roles[at + 1]) = (Role::OldNames, Role::Extended);
        }
    }
    roles
}

/// Gives a line back to the change that added it, where that is left out and another change, which
/// is not, only extended it. The line as first written is left empty.
pub(super) fn return_extended(
    lines: &mut [Line<'_>],
    roles: &[Role],
    applied: impl Fn(ChangeId) -> bool,
) {
    for (at, &role) in roles.iter().enumerate() {
        let Marks { adder, remover, .. } = lines[at].marks;
        if role.is_extended()
            && adder.is_some_and(|id| !applied(id))
            && remover.is_some_and(&applied)
        {
            (lines[at].text, lines[at + 1].marks.adder) = (b"", adder);
        }
    }
}

#[derive(Clone)]
pub(super) struct Hunk<'a> {
    pub lines: &'a [Line<'a>],
    pub roles: &'a [Role],
    pub range: Range<usize>,
}

pub(super) fn hunks<'a>(lines: &'a [Line<'a>], roles: &'a [Role]) -> Vec<Hunk<'a>> {
    let (mut hunks, mut start) = (Vec::new(), 0);
    for end in 0..=lines.len() {
        if end == lines.len() || roles[end] == Role::Kept && !token::is_blank(lines[end].text) {
            if roles[start..end].contains(&Role::Changed) {
                let range = start..end;
                hunks.push(Hunk {
                    lines,
                    roles,
                    range,
                });
            }
            start = end + 1;
        }
    }
    hunks
}

/// How the entries in a hunk are parted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Separators<'a> {
    /// Any entry can stand anywhere as it is.
    Free,
    /// Every entry ends in `inner`, but for the last. Its ending is `None` where nothing shows it.
    Placed {
        inner: &'a [u8],
        last: Option<&'a [u8]>,
    },
    Unknown,
}

/// The line on which an entry ends.
pub(super) struct End {
    pub at: usize,
    pub is_last: bool,
}

impl<'a> Hunk<'a> {
    pub fn changed(&self) -> impl Iterator<Item = usize> {
        let range = self.range.clone();
        range.filter(|&at| !matches!(self.roles[at], Role::Kept | Role::Absent))
    }

    /// The first code on disk below the hunk.
    pub fn next_code(&self) -> Option<&'a [u8]> {
        let below = self.lines[self.range.end..]
            .iter()
            .filter(|it| it.marks.on_disk());
        below.map(|it| it.text).find(|it| shape::is_code(it))
    }

    /// The ends of the outermost entries that `view` shows in the hunk and just above it.
    pub fn ends(&self, view: impl Fn(&Marks) -> bool) -> Vec<End> {
        let text = |at: usize| self.lines[at].text;
        let code = self.changed().map(text).filter(|it| shape::is_code(it));
        let Some(level) = code.map(shape::width).min() else {
            return Vec::new();
        };
        let is_shown = |&at: &usize| view(&self.lines[at].marks) && shape::is_code(text(at));
        let above = (0..self.range.start).rfind(is_shown);
        let shown = above
            .into_iter()
            .chain((self.range.start..self.lines.len()).filter(is_shown));
        let (mut shown, mut ends) = (shown.peekable(), Vec::new());
        while let Some(at) = shown.next().filter(|&at| at < self.range.end) {
            let next = shown.peek().map(|&at| text(at));
            let is_last = next.is_none_or(|next| shape::width(next) < level);
            let has_sibling =
                next.is_some_and(|next| shape::width(next) == level && !shape::closes(next));
            if shape::width(text(at)) == level && (is_last || has_sibling) {
                ends.push(End { at, is_last });
            }
        }
        ends
    }

    pub fn separators(&self) -> Separators<'a> {
        let ending = |end: &End| {
            let line = self.lines[end.at].text;
            &line[shape::ending(line)]
        };
        let (in_head, on_disk) = (self.ends(Marks::in_head), self.ends(Marks::on_disk));
        let all = || in_head.iter().chain(&on_disk);
        let inner = BTreeSet::from_iter(all().filter(|it| !it.is_last).map(ending));
        let changed =
            all().filter(|it| self.roles[it.at] != Role::Kept && self.range.contains(&it.at));
        let changed = BTreeSet::from_iter(changed.map(ending));
        let comma = &b","[..];
        let has_commas = inner.contains(comma) || changed.contains(comma);
        let has_moved = self.roles[self.range.clone()].contains(&Role::OldSeparator);
        // With no two entries side by side, nothing shows what would part them.
        let is_unknown = inner.is_empty() && changed.contains(&b""[..]);
        if !has_moved && !is_unknown && (!has_commas || changed.iter().all(|&it| it == comma)) {
            return Separators::Free;
        }
        let last = |ends: &[End]| ends.iter().rfind(|it| it.is_last).map(ending);
        let width = |at: usize| shape::width(self.lines[at].text);
        let entries = self
            .changed()
            .filter(|&at| self.roles[at] == Role::Changed && shape::is_code(self.lines[at].text));
        let entries = Vec::from_iter(entries);
        let level = entries.iter().map(|&at| width(at)).min();
        let is_among_entries = self
            .changed()
            .all(|at| self.roles[at] == Role::Changed || Some(width(at)) == level);
        // Were no entry left, the ending of a statement would have nowhere to go.
        let removes = entries.iter().any(|&at| self.lines[at].marks.in_head());
        match Vec::from_iter(inner)[..] {
            [inner] if is_among_entries && (inner == comma || has_moved && !removes) => {
                Separators::Placed {
                    inner,
                    last: last(&in_head).or(last(&on_disk).filter(|_| inner == comma)),
                }
            }
            _ => Separators::Unknown,
        }
    }
}
