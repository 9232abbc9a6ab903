//! The one pass over the text. It stops at each word that ends like the name of a watched file.
//!
//! This is the hot loop of `run`, so a hit allocates nothing. Time is linear: a word has one end,
//! and from there only a bounded number of words are walked back over.

use bstr::ByteSlice;

use super::spelling::{self, LONGEST_PATH, is_name_byte, line_after, line_before};
use super::watched::{self, Trigger, Watched};
use crate::path::last_name;

/// What git puts for the part of a path that does not fit.
pub const ELLIPSIS: &[u8] = b"...";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sort {
    File,
    /// An untracked folder, which `git status` lists in place of its files.
    Folder,
}

#[derive(Debug, Clone, Copy)]
pub struct Hit<'t> {
    /// The scanned text, or one side of a rename that was written out.
    pub text: &'t [u8],
    /// The earliest place at which a watched path could start.
    pub start: usize,
    pub end: usize,
    pub sort: Sort,
    /// About where it is in the scanned text.
    pub at: usize,
}

pub fn scan(text: &[u8], watched: &Watched, found: &mut dyn FnMut(Hit)) {
    scan_for(text, watched, true, found);
}

fn scan_for(text: &[u8], watched: &Watched, renames: bool, found: &mut dyn FnMut(Hit)) {
    let (mut from, mut expanded) = (0, 0);
    while let Some((trigger, span)) = watched.find(text, from) {
        from = span.end;
        match trigger {
            Trigger::Ending => {
                let (hit, next) = file(text, span.end, watched);
                from = next;
                hit.map(&mut *found);
            }
            Trigger::Slash => drop(folder(text, span.start, watched).map(&mut *found)),
            Trigger::Arrow if renames && span.start >= expanded => {
                let (before, after) = (line_before(text, span.start), line_after(text, span.end));
                expanded = span.end + after.len();
                for line in sides(before, after).into_iter().flatten() {
                    scan_for(&line, watched, false, &mut |hit| {
                        found(Hit {
                            at: span.start,
                            ..hit
                        })
                    });
                }
                // The halves in the braces are not paths by themselves.
                from += sides(before, after)
                    .and_then(|_| after.find_byte(b'}'))
                    .map_or(0, |brace| brace + 1);
            }
            Trigger::Arrow => {}
        }
    }
    if text.ends_with(b"/") {
        folder(text, text.len() - 1, watched).map(found);
    }
}

/// The file whose name goes on at `inside`, if it could be a watched one, and where to go on.
#[inline]
fn file<'t>(text: &'t [u8], inside: usize, watched: &Watched) -> (Option<Hit<'t>>, usize) {
    let run = |from: usize, test: fn(u8) -> bool| {
        from + text[from..].iter().take_while(|byte| test(**byte)).count()
    };
    let extension = run(inside, |byte| byte.is_ascii_alphanumeric());
    let name = run(extension, is_name_byte);
    let goes_on = |at: usize| match text.get(at) {
        Some(byte) if !byte.is_ascii() => {
            spelling::word_end(&text[..text.len().min(at + 4)], at) > at
        }
        byte => byte == Some(&b'/'),
    };
    if name == extension {
        return (file_ending_at(text, name, watched, || !goes_on(name)), name);
    }
    // A full stop, or the mark that `ls -F` or `cat -A` adds.
    let marks = text[inside..name]
        .iter()
        .rev()
        .take_while(|byte| b".-@$".contains(byte))
        .count();
    let whole = [name, name - marks]
        .into_iter()
        .find_map(|end| file_ending_at(text, end, watched, || !goes_on(name)));
    // grep's `path-12-context`. Without an extension it could be a date: `log-2026-01`.
    let digits = run(extension + 1, |byte| byte.is_ascii_digit());
    let context =
        text[extension] == b'-' && digits > extension + 1 && text.get(digits) == Some(&b'-');
    if whole.is_none() && context && watched::key(&text[..extension]).contains(&b'.') {
        return (
            file_ending_at(text, extension, watched, || true),
            spelling::word_end(text, name),
        );
    }
    (whole, name)
}

#[inline]
fn file_ending_at<'t>(
    text: &'t [u8],
    end: usize,
    watched: &Watched,
    ends_here: impl Fn() -> bool,
) -> Option<Hit<'t>> {
    let key = watched::key(&text[..end]);
    let breaks = watched
        .breaks(key)
        .or_else(|| key.starts_with(ELLIPSIS).then_some(0))?;
    if !ends_here() {
        return None;
    }
    let start = match breaks {
        0 => spelling::word_start(text, end),
        _ => spelling::starts(text, end).take(breaks + 1).last()?,
    };
    let start = start.max(end.saturating_sub(LONGEST_PATH));
    Some(Hit {
        text,
        start,
        end,
        sort: Sort::File,
        at: end,
    })
}

/// A line of `git status`, long or short, that lists a folder.
fn folder<'t>(text: &'t [u8], slash: usize, watched: &Watched) -> Option<Hit<'t>> {
    let line = line_before(text, slash);
    let path = [&b"?? "[..], b"? ", b"\t"]
        .into_iter()
        .find_map(|mark| line.strip_prefix(mark))?;
    let path = path.strip_prefix(b"\"").unwrap_or(path);
    let name = last_name(path);
    (name == b"." || watched.has_folder(name)).then_some(Hit {
        text,
        start: slash - path.len(),
        end: slash,
        sort: Sort::Folder,
        at: slash,
    })
}

/// Both lines that `a/{old => new}/b` stands for, given what is on either side of its arrow.
fn sides(before: &[u8], after: &[u8]) -> Option<[Vec<u8>; 2]> {
    let (head, old) = before.strip_suffix(b" ")?.rsplit_once_str("{")?;
    let (new, tail) = after.split_once_str("}")?;
    (head.ends_with(b"/") || tail.starts_with(b"/"))
        .then(|| [old, new].map(|side| [head, side, tail].concat()))
}
