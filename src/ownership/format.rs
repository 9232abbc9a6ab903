//! Tells formatting from a small real change, among groups whose words are the same.

use std::ops::Range;

use super::group::{Group, Likeness};
use super::kind::Kind;
use super::meaning::says_the_same;
use super::token::Depth;
use super::{literals, shape};
use crate::git::lines;
use crate::git::lines::indent;

/// Leaves as [`Likeness::Format`] just those of a hunk's groups that a formatter could have made.
/// `keeps_nesting` takes an old line and a new one.
pub(super) fn confirm(
    groups: &mut [Group],
    old: &[&[u8]],
    new: &[&[u8]],
    kind: Kind,
    is_committed: impl Fn(&Group) -> bool,
    keeps_nesting: impl Fn(usize, usize) -> bool,
) {
    let is_candidate = |it: &Group| {
        matches!(
            it.likeness,
            Likeness::Same | Likeness::Format | Likeness::Filler
        )
    };
    let is_same = |a: Range<usize>, b: Range<usize>| {
        let (old, above, new, below) = (&old[a], &new[..b.start], &new[b.clone()], &new[b.end..]);
        says_the_same(old, new, kind)
            && !changes_separator(old, new, below, kind)
            && !changes_tuple([old, new], above, below, kind)
    };
    for stretch in groups.chunk_by_mut(|a, b| is_candidate(a) && is_candidate(b)) {
        // Wrapping can move a bracket or a comma from one group to the next.
        let (first, last) = (&stretch[0], &stretch[stretch.len() - 1]);
        let all = is_candidate(first)
            && is_same(first.old.start..last.old.end, first.new.start..last.new.end);
        for group in stretch
            .iter_mut()
            .filter(|it| is_candidate(it) && it.likeness != Likeness::Same)
        {
            group.likeness = match group.likeness {
                _ if all || is_same(group.old.clone(), group.new.clone()) => Likeness::Format,
                Likeness::Format => Likeness::Similar,
                other => other,
            };
        }
    }

    // A separator or a blank line that comes or goes with the lines beside it is part of that edit.
    let is_edit = |it: Option<&Group>| it.is_some_and(|it| it.likeness == Likeness::Unlike);
    let bare = |lines: &[&[u8]]| lines.last().map(|line| shape::with_ending(line, b""));
    for at in 0..groups.len() {
        let (before, after) = (is_edit(groups[..at].last()), is_edit(groups.get(at + 1)));
        let group = &mut groups[at];
        let (old, new) = (&old[group.old.clone()], &new[group.new.clone()]);
        if group.likeness != Likeness::Format {
        } else if old.is_empty() || new.is_empty() {
            group.likeness = if before || after {
                Likeness::Filler
            } else {
                Likeness::Format
            };
        } else if after && old.last() != new.last() && bare(old) == bare(new) {
            group.likeness = Likeness::Similar;
        }
    }
    if kind.is_indented() {
        respect_indentation(groups, old, new, is_committed, keeps_nesting);
    }
}

/// A comma that comes or goes at the end of some lines is optional only before a closing bracket.
/// TypeScript's members may end with a semicolon instead, and Rust's arms with a brace.
fn changes_separator(old: &[&[u8]], new: &[&[u8]], below: &[&[u8]], kind: Kind) -> bool {
    let next = || {
        below
            .iter()
            .find_map(|it| shape::code(it).trim_ascii_start().first())
    };
    let ends = [old, new].map(|lines| shape::last_code(lines.iter().copied()));
    kind != Kind::Rust
        && ends[0] != ends[1]
        && ends.contains(&Some(b','))
        && !ends.contains(&Some(b';'))
        && next().is_none_or(|it| !b")]}>".contains(it))
}

/// Before a closing parenthesis a comma is optional too, unless it makes a tuple of one item.
fn changes_tuple(sides: [&[&[u8]]; 2], above: &[&[u8]], below: &[&[u8]], kind: Kind) -> bool {
    let (Some(&opening), Some(&closing)) = (above.last(), below.first()) else {
        return false;
    };
    let enclosed = |lines: &[&'_ [u8]]| [opening, &lines.concat(), closing].concat();
    let differ = || {
        let texts = sides.map(enclosed);
        let [old, new] = texts.each_ref().map(|text| lines::split(text));
        !says_the_same(&old, &new, kind)
    };
    matches!(kind, Kind::Indented | Kind::Rust)
        && shape::code(opening).ends_with(b"(")
        && closing.trim_ascii_start().starts_with(b")")
        && differ()
}

/// A group that changes the inside of a literal is a real change. `around` is the file's text above
/// and below these lines.
pub(super) fn respect_literals(
    groups: &mut [Group],
    old: &[&[u8]],
    new: &[&[u8]],
    around: [&[u8]; 2],
    kind: Kind,
) {
    let is_format = |it: &Group| it.likeness == Likeness::Format;
    if !groups.iter().any(is_format) {
        return;
    }
    let [old, new] = [old, new].map(|lines| {
        let mask = literals::mask(&[around[0], &lines.concat(), around[1]].concat(), kind);
        let mut bytes = mask.into_iter().skip(around[0].len());
        Vec::from_iter(lines.iter().map(|line| {
            let masked = bytes.by_ref().take(line.len());
            Vec::from_iter(masked.filter(|byte| !matches!(byte, 0 | b'\r')))
        }))
    });
    let is_same = |first: &Group, last: &Group| {
        old[first.old.start..last.old.end].concat() == new[first.new.start..last.new.end].concat()
    };
    // Wrapping can move the start of a literal from one group to the next.
    for touching in
        groups.chunk_by_mut(|a, b| is_format(a) && is_format(b) && a.old.end == b.old.start)
    {
        if is_same(&touching[0], &touching[touching.len() - 1]) {
            continue;
        }
        for group in touching
            .iter_mut()
            .filter(|it| is_format(it) && !is_same(it, it))
        {
            group.likeness = match group.old.is_empty() || group.new.is_empty() {
                true => Likeness::Filler,
                false => Likeness::Similar,
            };
        }
    }
}

/// A formatter adds and removes brackets in pairs, the first of them on a line of code. Any other
/// group of a write that changes what is open is part of a real change.
pub(super) fn pair_brackets(groups: &mut [Group], old: &[&[u8]], new: &[&[u8]]) {
    let (mut open, mut unpaired) = (Depth::default(), Vec::new());
    for group in groups
        .iter_mut()
        .filter(|it| it.likeness == Likeness::Format)
    {
        let (old, new) = (&old[group.old.clone()], &new[group.new.clone()]);
        let opened = Depth::of(new) - Depth::of(old);
        if opened.size() == 0 {
            continue;
        } else if open.size() == 0 && (old.is_empty() || new.is_empty()) {
            group.likeness = Likeness::Filler;
            continue;
        }
        open = open + opened;
        unpaired.push(group);
        unpaired.retain(|_| open.size() != 0);
    }
    for group in unpaired {
        group.likeness = Likeness::Similar;
    }
}

/// Where indentation has meaning, a shifted statement is rewritten if it is in another block now,
/// or if committed and uncommitted lines are shifted together, since a part would break the file.
fn respect_indentation(
    groups: &mut [Group],
    old: &[&[u8]],
    new: &[&[u8]],
    is_committed: impl Fn(&Group) -> bool,
    keeps_nesting: impl Fn(usize, usize) -> bool,
) {
    let is_shifted = |it: &Group| {
        let first = |lines: &[&[u8]], range: &Range<usize>| {
            range.clone().find(|&at| shape::is_code(lines[at]))
        };
        let (a, b) = (first(old, &it.old)?, first(new, &it.new)?);
        let before = shape::last_code(new[..b].iter().copied());
        let starts_statement =
            before.is_none_or(|last| !b",([{\\".contains(&last)) && !shape::closes(new[b]);
        (starts_statement && indent(old[a]) != indent(new[b])).then_some((a, b))
    };
    let is_led = groups
        .iter()
        .any(|it| is_committed(it) && is_shifted(it).is_some())
        && (groups.iter()).any(|it| !is_committed(it) && is_shifted(it).is_some());
    for group in groups
        .iter_mut()
        .filter(|it| it.likeness == Likeness::Format)
    {
        if let Some((a, b)) = is_shifted(group)
            && (is_led || !keeps_nesting(a, b))
        {
            group.likeness = Likeness::Similar;
        }
    }
}
