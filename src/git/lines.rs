//! Line diffs and three-way merges of bytes. Pure. A line keeps its ending, so CRLF and a missing
//! final newline are differences like any other.

use std::ops::Range;

use bstr::ByteSlice;
use gix::diff::blob::{Algorithm, InternedInput, diff_with_slider_heuristics};
use gix::merge::blob::{Resolution, builtin_driver};

/// Lines of the old text that were replaced by lines of the new. Either range may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

/// The lines, each with its ending.
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    text.lines_with_terminator().collect()
}

pub fn indent(line: &[u8]) -> &[u8] {
    &line[..line.find_not_byteset(" \t").unwrap_or(line.len())]
}

/// git's test: a NUL among the first 8,000 bytes.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// `text` with CRLF, if `file` has that and `text` does not.
pub fn with_line_ends_of(file: &[u8], text: &[u8]) -> Vec<u8> {
    let crlf = file
        .lines_with_terminator()
        .next()
        .is_some_and(|line| line.ends_with(b"\r\n"));
    if crlf && !text.contains_str("\r\n") {
        LineEnds::CrLf.apply(text)
    } else {
        text.to_vec()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnds {
    Lf,
    CrLf,
}

impl LineEnds {
    /// `None` if the text has both kinds.
    pub fn of(text: &[u8]) -> Option<Self> {
        match text.find_iter("\r\n").count() {
            0 => Some(Self::Lf),
            count => (count == text.find_iter("\n").count()).then_some(Self::CrLf),
        }
    }

    pub fn apply(self, text: &[u8]) -> Vec<u8> {
        let plain = text.replace("\r\n", "\n");
        match self {
            Self::Lf => plain,
            Self::CrLf => plain.replace("\n", "\r\n"),
        }
    }
}

/// Whether the lines mean something one by one: not binary, and no LFS pointer.
pub fn is_mergeable(bytes: &[u8]) -> bool {
    !is_binary(bytes) && !bytes.starts_with(b"version https://git-lfs.github.com/spec/")
}

/// What changed, in order, as `git diff --histogram` would cut it.
pub fn hunks(before: &[u8], after: &[u8]) -> Vec<Hunk> {
    hunks_of(
        before.lines_with_terminator(),
        after.lines_with_terminator(),
    )
}

/// [`hunks`] for texts that are already split.
pub fn hunks_of<'a>(
    before: impl IntoIterator<Item = &'a [u8]>,
    after: impl IntoIterator<Item = &'a [u8]>,
) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(before.into_iter());
    input.update_after(after.into_iter());
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    diff_with_slider_heuristics(Algorithm::Histogram, &input)
        .hunks()
        .map(|hunk| Hunk {
            before: range(hunk.before),
            after: range(hunk.after),
        })
        .collect()
}

/// git's merge, or `None` on a conflict. As in git, changes to adjacent lines conflict.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let mut merged = Vec::new();
    let resolution = builtin_driver::text(
        &mut merged,
        &mut InternedInput::default(),
        builtin_driver::text::Labels::default(),
        ours,
        base,
        theirs,
        builtin_driver::text::Options {
            diff_algorithm: Algorithm::Histogram,
            ..Default::default()
        },
    );
    (resolution == Resolution::Complete).then_some(merged)
}

/// The result of [`overlay`].
#[derive(Debug, PartialEq, Eq)]
pub struct Overlay {
    pub text: Vec<u8>,
    /// Whether every change of theirs is in the text.
    pub complete: bool,
}

/// Applies their changes around ours. Adjacent changes merge. A change of theirs is left out where
/// we changed the same line, or put lines at the same place or inside it: all of ours survive.
pub fn overlay(base: &[u8], ours: &[u8], theirs: &[u8]) -> Overlay {
    let base = split(base);
    let (our_lines, their_lines) = (split(ours), split(theirs));
    let mut changes = replacements(&base, &our_lines);
    let mut complete = true;
    let mut accepted = Vec::new();
    for theirs in replacements(&base, &their_lines) {
        let first = changes.partition_point(|ours| ours.lines.end < theirs.lines.start);
        let mut near = changes[first..]
            .iter()
            .take_while(|ours| ours.lines.start <= theirs.lines.end);
        match near.find(|ours| ours.collides_with(&theirs)) {
            Some(ours) => complete &= ours.includes(&theirs),
            None => accepted.push(theirs),
        }
    }
    changes.extend(accepted);
    changes.sort_by_key(|change| (change.lines.start, change.lines.end));
    let mut lines: Vec<&[u8]> = Vec::new();
    let mut next = 0;
    for change in changes {
        lines.extend(&base[next..change.lines.start]);
        lines.extend(change.with);
        next = change.lines.end;
    }
    lines.extend(&base[next..]);
    Overlay {
        text: join(&lines),
        complete,
    }
}

/// Joins lines from several texts. One that had been last without an ending gets its neighbours'.
pub fn join(lines: &[&[u8]]) -> Vec<u8> {
    let crlf = lines.iter().any(|line| line.ends_with(b"\r\n"));
    let mut text = Vec::new();
    for line in lines {
        if !text.is_empty() && !text.ends_with(b"\n") {
            text.extend(if crlf { &b"\r\n"[..] } else { b"\n" });
        }
        text.extend(*line);
    }
    text
}

struct Replacement<'a> {
    lines: Range<usize>,
    with: &'a [&'a [u8]],
}

impl Replacement<'_> {
    /// Whether it makes the other's change, perhaps among more.
    fn includes(&self, other: &Self) -> bool {
        let covers = self.lines.start <= other.lines.start && other.lines.end <= self.lines.end;
        covers
            && match other.with.len() {
                0 => self.with.is_empty(),
                length => self.with.windows(length).any(|part| part == other.with),
            }
    }

    fn collides_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.lines, &other.lines);
        a == b || (a.start < b.end && b.start < a.end)
    }
}

/// The hunks, with those that keep their number of lines cut line by line: a formatter's change of a
/// block then still fits around a line that was put into the block.
fn replacements<'a>(base: &[&[u8]], changed: &'a [&'a [u8]]) -> Vec<Replacement<'a>> {
    let mut all = Vec::new();
    for Hunk { before, after } in hunks_of(base.iter().copied(), changed.iter().copied()) {
        if before.len() == after.len() {
            let one = |(old, new)| Replacement {
                lines: old..old + 1,
                with: &changed[new..=new],
            };
            all.extend(before.zip(after).map(one));
        } else {
            all.push(Replacement {
                lines: before,
                with: &changed[after],
            });
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overlaid(base: &str, ours: &str, theirs: &str) -> (String, bool) {
        let Overlay { text, complete } =
            overlay(base.as_bytes(), ours.as_bytes(), theirs.as_bytes());
        (String::from_utf8(text).unwrap(), complete)
    }

    #[test]
    fn hunks_count_lines() {
        let expected = [Hunk {
            before: 1..2,
            after: 1..3,
        }];
        assert_eq!(hunks(b"a\nb\nc\n", b"a\nx\ny\nc\n"), expected);
    }

    #[test]
    fn merge_is_as_strict_as_git() {
        assert_eq!(
            merge(b"a\nb\nc\n", b"A\nb\nc\n", b"a\nb\nC\n").unwrap(),
            b"A\nb\nC\n"
        );
        assert_eq!(merge(b"a\nb\n", b"A\nb\n", b"a\nB\n"), None);
    }

    #[test]
    fn overlay_fits_around_adjacent_and_inserted_lines() {
        assert_eq!(
            overlaid("a\nb\n", "A\nb\n", "a\nB\n"),
            ("A\nB\n".into(), true)
        );
        assert_eq!(
            overlaid("a\nb\n", "a\nx\nb\n", "A\nB\n"),
            ("A\nx\nB\n".into(), true)
        );
        assert_eq!(overlaid("a\n", "a\nx\n", "a\nx\n"), ("a\nx\n".into(), true));
        assert_eq!(overlaid("a\n", "a\nx\n", "A"), ("A\nx\n".into(), true));
    }

    #[test]
    fn overlay_keeps_ours_where_both_changed() {
        assert_eq!(
            overlaid("a\nb\n", "x\nb\n", "A\nB\n"),
            ("x\nB\n".into(), false)
        );
        assert_eq!(
            overlaid("a\n", "a\nx\n", "a\ny\n"),
            ("a\nx\n".into(), false)
        );
        assert_eq!(
            overlaid("a\nb\n", "a\nx\nb\n", "ab\n"),
            ("a\nx\nb\n".into(), false)
        );
    }
}
