//! Applies the hunks of a `*** Begin Patch` update as Codex does. Pure.
//!
//! Hunks have no line numbers. Each goes to the first place after the one before where it fits,
//! however many fit, so nothing but the same search can tell which lines a patch changed.

use bstr::ByteSlice;

use crate::git::lines::{split, with_line_ends_of};

#[derive(Debug, Clone, Default)]
pub struct Hunk {
    /// The text after `@@`: a line that comes somewhere before the hunk.
    pub anchor: Option<String>,
    /// The lines to find. With none, the new ones go to the end of the file.
    pub old: Vec<String>,
    pub new: Vec<Line>,
    /// The old lines are the file's last.
    pub at_end: bool,
}

#[derive(Debug, Clone)]
pub enum Line {
    /// The old line with this index, as the file spells it.
    Kept(usize),
    Added(String),
}

/// The character that a model types for `c`.
pub fn as_typed(c: char) -> char {
    match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if c.is_whitespace() && !c.is_ascii() => ' ',
        _ => c,
    }
}

/// Each is tried on the whole rest of the file before the next.
const LIKENESSES: [fn(&str, &str) -> bool; 4] = [
    |a, b| a == b,
    |a, b| a.trim_end() == b.trim_end(),
    |a, b| a.trim() == b.trim(),
    |a, b| {
        Iterator::eq(
            a.trim().chars().map(as_typed),
            b.trim().chars().map(as_typed),
        )
    },
];

fn seek(lines: &[&str], wanted: &[String], from: usize) -> Option<usize> {
    let last = lines.len().checked_sub(wanted.len())?;
    LIKENESSES.iter().find_map(|alike| {
        (from..=last).find(|&at| lines[at..].iter().zip(wanted).all(|(a, b)| alike(a, b)))
    })
}

impl Hunk {
    /// Where the old lines are, how many of them, and what replaces them.
    fn place(&self, lines: &[&str], from: usize) -> Option<(usize, usize, &[Line])> {
        let place = |old: &[String], new| {
            let end = lines.len().saturating_sub(old.len());
            let from = if self.at_end && !old.is_empty() {
                from.max(end)
            } else {
                from
            };
            Some((seek(lines, old, from)?, old.len(), new))
        };
        place(&self.old, &self.new[..]).or_else(|| {
            // A last blank line may stand for the file's last line end.
            let (_, old) = self.old.split_last().filter(|(last, _)| last.is_empty())?;
            let is_blank = |line: &Line| match line {
                Line::Kept(index) => self.old[*index].is_empty(),
                Line::Added(text) => text.is_empty(),
            };
            let new = self.new.split_last().filter(|(last, _)| is_blank(last));
            place(old, new.map_or(&self.new[..], |(_, new)| new))
        })
    }
}

/// `None` if a hunk fits nowhere.
pub fn apply(hunks: &[Hunk], text: &[u8]) -> Option<Vec<u8>> {
    let (lines, whole) = (text.to_str().ok()?.lines().collect::<Vec<_>>(), split(text));
    let end = with_line_ends_of(text, b"\n");
    let (mut made, mut appended) = (Vec::<&[u8]>::new(), Vec::new());
    let (mut from, mut copied) = (0, 0);
    for hunk in hunks {
        if hunk.anchor.is_some() {
            from = seek(&lines, hunk.anchor.as_slice(), from)? + 1;
        }
        let (into, found, new) = if hunk.old.is_empty() {
            (&mut appended, &whole[..0], &hunk.new[..])
        } else {
            let (at, count, new) = hunk.place(&lines, from)?;
            made.extend(&whole[copied..at]);
            (from, copied) = (at + count, at + count);
            (&mut made, &whole[at..from], new)
        };
        into.extend(new.iter().map(|line| match line {
            Line::Kept(index) => found.get(*index).copied().unwrap_or_default(),
            Line::Added(text) => text.as_bytes(),
        }));
    }
    let mut text = Vec::with_capacity(text.len());
    for line in made.iter().chain(&whole[copied..]).chain(&appended) {
        text.extend(*line);
        if !line.ends_with(b"\n") {
            text.extend(&end);
        }
    }
    Some(text)
}
