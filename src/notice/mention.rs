//! Reads the path at a hit, from the text alone: which spellings could mean a watched file.

use bstr::ByteSlice;

use super::drawing;
use super::hits::{ELLIPSIS, Hit, Sort};
use super::spelling::{self, is_line_break, line_after, line_before};
use super::watched::Watched;
use crate::limits;
use crate::path::{above, below, join};

/// Less of a cut path than this says nothing.
const SHORTEST_TAIL: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Relative,
    Absolute,
    /// Only the end of the path was printed.
    Tail,
    Folder,
}

/// What the line around a path says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Setting {
    Prose,
    /// It stands by itself, as in a listing.
    Listed,
    /// A line number follows.
    Located,
    /// A line of git's status or diffstat.
    Status,
    DiffHeader,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Mention {
    /// In normal form.
    pub path: Vec<u8>,
    pub form: Form,
    pub setting: Setting,
}

impl Hit<'_> {
    /// The readings that fit a watched path, longest first, each with where it starts.
    pub fn mentions(&self, watched: &Watched) -> Vec<(usize, Mention)> {
        if self.sort == Sort::Folder {
            let path = join(b"", &self.text[self.start..self.end]);
            return vec![(
                self.start,
                Mention {
                    path,
                    form: Form::Folder,
                    setting: Setting::Status,
                },
            )];
        }
        let mut mentions: Vec<_> = spelling::starts(self.text, self.end)
            .take_while(|start| *start >= self.start)
            .filter(|start| may_fit(&self.text[*start..self.end], watched))
            .filter_map(|start| Some((start, Mention::read(self.text, start, self.end)?)))
            .filter(|(_, mention)| mention.fits(watched))
            .collect();
        mentions.reverse();
        mentions
    }

    /// Whether it is a word like `test` at the end of a line or column, where it may be a file.
    #[inline]
    pub fn may_be_listed_word(&self) -> bool {
        let in_prose = matches!(
            self.text[self.end..],
            [b' ', b'a'..=b'z', ..] | [b':' | b'.' | b',', ..]
        );
        !in_prose
            && !self.text[self.start..self.end]
                .iter()
                .rev()
                .any(|byte| matches!(byte, b'.' | b'/'))
    }
}

impl Mention {
    pub fn read(text: &[u8], start: usize, end: usize) -> Option<Self> {
        let written = &text[start..end];
        let (before, after) = (line_before(text, start), line_after(text, end));
        if before
            .rfind_byte(b'{')
            .is_some_and(|brace| !before[brace..].contains(&b'}'))
            && after.starts_with(b" => ")
        {
            return None;
        }
        let setting = setting(before, after);
        let tail = written
            .strip_prefix(ELLIPSIS)
            .or(before.ends_with("…".as_bytes()).then_some(written));
        let (path, form) = match (tail, written) {
            (_, []) => return None,
            (Some(tail), _) => (tail.to_vec(), Form::Tail),
            // The host of `file://host/path`.
            (_, [b'/', b'/', rest @ ..]) => {
                (join(b"", &rest[rest.find_byte(b'/')?..]), Form::Absolute)
            }
            (_, [b'/', ..]) => (join(b"", written), Form::Absolute),
            _ if is_plain_word(written) && setting == Setting::Prose => {
                return None;
            }
            _ => (join(b"", written), Form::Relative),
        };
        Some(Self {
            path,
            form,
            setting,
        })
    }

    /// The path without a diff's `a/` or `b/`. In a header, git has other letters too.
    pub fn without_diff_prefix(&self) -> Option<&[u8]> {
        match &self.path[..] {
            [b'a' | b'b', b'/', rest @ ..] => Some(rest),
            [b'c' | b'i' | b'o' | b'w' | b'1' | b'2', b'/', rest @ ..]
                if self.setting == Setting::DiffHeader =>
            {
                Some(rest)
            }
            _ => None,
        }
    }

    /// Keeps memory bounded, given how many others were kept. An output can name any number of paths
    /// outside the checkout, so those have a smaller limit and cannot crowd out the rest.
    pub fn is_worth_keeping(&self, watched: &Watched, kept: usize, outside: &mut usize) -> bool {
        const MOST_OUTSIDE: usize = 2048;
        let is_outside = self.form == Form::Absolute && below(&watched.root, &self.path).is_none();
        *outside += usize::from(is_outside);
        kept < limits::NOTICE_MENTIONS && (!is_outside || *outside <= MOST_OUTSIDE)
    }

    /// Whether it leads to a watched file from any folder at all.
    fn fits(&self, watched: &Watched) -> bool {
        let is_tail = |tail: &[u8]| {
            watched
                .ending_in(tail)
                .any(|path| above(path, tail).is_some())
        };
        let splits = || {
            self.path
                .find_iter("/")
                .map(|slash| (&self.path[..slash], &self.path[slash + 1..]))
        };
        match self.form {
            Form::Folder => true,
            Form::Tail => {
                self.path.len() >= SHORTEST_TAIL && watched.ending_in(&self.path).next().is_some()
            }
            Form::Absolute => match below(&watched.root, &self.path) {
                Some(inside) => watched.contains(inside),
                // Perhaps through a symlink to the checkout.
                None => splits().any(|(_, rest)| watched.contains(rest)),
            },
            Form::Relative => {
                let down = without_climb(&self.path);
                is_tail(down)
                    || self.without_diff_prefix().is_some_and(is_tail)
                    || splits().any(|(way, rest)| {
                        above(&watched.root, without_climb(way)).is_some() && watched.contains(rest)
                    })
            }
        }
    }
}

/// Turns most look-alikes away by their first name, before anything is allocated.
fn may_fit(written: &[u8], watched: &Watched) -> bool {
    written.split_once_str("/").is_none_or(|(first, rest)| {
        first.len() <= 2
            || first.starts_with(ELLIPSIS)
            || watched.has_folder(first)
            || rest.windows(3).any(|next| next == b"../")
    })
}

fn without_climb(mut path: &[u8]) -> &[u8] {
    while let Some(rest) = path.strip_prefix(b"../") {
        path = rest;
    }
    path
}

/// Whether it may be ordinary prose, as `test` or `build` may and `Makefile` may not.
fn is_plain_word(written: &[u8]) -> bool {
    let is_like_makefile =
        written.len() > 4 && written.ends_with(b"file") && written[0].is_ascii_uppercase();
    !is_like_makefile
        && !written
            .iter()
            .any(|byte| matches!(byte, b'/' | b'.') || is_line_break(*byte))
}

fn setting(before: &[u8], after: &[u8]) -> Setting {
    let before = before.strip_suffix(b"\"").unwrap_or(before);
    let is_code = |byte: &u8| b" MADRCUT?".contains(byte);
    let is_status = match before {
        [x, y, b' '] => is_code(x) && is_code(y) && before != b"   ",
        // Its output with the first space trimmed, or `--name-status`.
        [x, b' ' | b'\t'] => *x != b' ' && is_code(x),
        [b'\t', label @ ..] => label.ends_with(b"  ") && label.trim_end().ends_with(b":"),
        _ => false,
    };
    match after {
        _ if matches!(before, b"--- " | b"+++ ") || before.starts_with(b"diff --") => {
            Setting::DiffHeader
        }
        [] | [b'"'] if is_status => Setting::Status,
        [b' ', ..] if before == b" " && after.trim_start().starts_with(b"| ") => Setting::Status,
        [b':' | b'(', b'0'..=b'9', ..] => Setting::Located,
        _ if [&b"\", line "[..], b": line ", b" line "]
            .iter()
            .filter_map(|words| after.strip_prefix(*words)?.first())
            .any(u8::is_ascii_digit) =>
        {
            Setting::Located
        }
        _ if is_listed(before, after) => Setting::Listed,
        _ => Setting::Prose,
    }
}

/// Whether a word stands where a list has a file's name: alone, in a column, or after what
/// `ls -l` or `wc` says of it.
fn is_listed(before: &[u8], after: &[u8]) -> bool {
    let after = after.strip_prefix(b"*").unwrap_or(after);
    let has_prose = |text: &[u8]| {
        text.windows(3)
            .any(|w| w[1] == b' ' && !w[0].is_ascii_whitespace() && !w[2].is_ascii_whitespace())
    };
    let left = before.is_empty()
        || before.ends_with(b"\t")
        || before.ends_with(b"  ")
        || before.ends_with(b"\t ");
    let right = after.is_empty()
        || after.starts_with(b"\t")
        || after.starts_with(b"  ")
        || after.starts_with(b" \t");
    let is_counts = before.contains_str(" ")
        && before.iter().all(|byte| b" 0123456789".contains(byte))
        && !before.trim().is_empty();
    let after_facts = before.starts_with(b"-r") || is_counts || drawing::depth(before).is_some();
    (after_facts && before.ends_with(b" ") && after.is_empty())
        || (left && right && !before.starts_with(b" ") && !has_prose(before) && !has_prose(after))
}
