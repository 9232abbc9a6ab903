//! What an edit tool's input says that it will do. Pure.

use std::ops::Range;

use bstr::ByteSlice;

use super::patch::{self, Hunk};
use crate::git::lines::{self, with_line_ends_of};

/// The change that an edit's input describes, which is all that it can own.
#[derive(Debug, Clone)]
pub enum Described {
    /// The file's whole change counts.
    Unknown,
    /// The whole new file.
    Content(Vec<u8>),
    /// Applied in order. Line ends follow the file's.
    Replace(Vec<Replacement>),
    /// The hunks of each of a patch's updates to the file.
    Patch(Vec<Vec<Hunk>>),
    Delete,
}

#[derive(Debug, Clone)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    /// Every occurrence. Otherwise `old` has to occur once.
    pub all: bool,
}

impl Described {
    /// The file that the edit makes of `before`, where that can be told.
    pub fn apply(&self, before: Option<&[u8]>) -> Option<Vec<u8>> {
        match self {
            Self::Unknown | Self::Delete => None,
            Self::Content(content) => Some(content.clone()),
            Self::Replace(replacements) => replacements
                .iter()
                .try_fold(before.unwrap_or_default().to_vec(), |text, replacement| {
                    replacement.apply(text)
                }),
            Self::Patch(updates) => updates
                .iter()
                .try_fold(before?.to_vec(), |text, hunks| patch::apply(hunks, &text)),
        }
    }

    /// A new content as the tool saved it, if `saved` is that. Some tools give it the line ends
    /// and the byte order mark that the file had.
    pub fn as_saved(&self, saved: &[u8]) -> Option<Self> {
        let Self::Content(content) = self else {
            return None;
        };
        let plain = |text: &[u8]| {
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
            text.replace("\r\n", "\n")
        };
        (content != saved && plain(content) == plain(saved)).then(|| Self::Content(saved.to_vec()))
    }

    /// Whether the replacements are all that happened between two texts, had the tool found each in
    /// `before` whatever its white space and kind of quotes. Every tool is lax in its own way.
    pub fn loosely_explains(&self, before: &[u8], after: &[u8]) -> bool {
        let Self::Replace(replacements) = self else {
            return false;
        };
        let (mut text, mut starts) = (String::new(), vec![0]);
        for line in lines::split(before) {
            text.extend(bare(line));
            starts.push(text.len());
        }
        let mut places: Vec<(Range<usize>, &str)> = Vec::new();
        for Replacement { old, new, all } in replacements {
            let old: String = bare(old.as_bytes()).collect();
            let found: Vec<_> = text.match_indices(&old).collect();
            if old.is_empty() || found.is_empty() || (found.len() > 1 && !all) {
                return false;
            }
            places.extend(found.iter().map(|(at, _)| (*at..at + old.len(), &new[..])));
        }
        places.sort_by_key(|(place, _)| place.start);
        let (mut made, mut copied) = (String::new(), 0);
        for (place, new) in &places {
            let Some(kept) = text.get(copied..place.start) else {
                return false;
            };
            made.extend(kept.chars().chain(bare(new.as_bytes())));
            copied = place.end;
        }
        // White space that changed anywhere else is somebody else's doing.
        let is_in_a_place = |start: usize, end: usize| {
            let slack = usize::from(start == end);
            let next = places.partition_point(|(place, _)| place.end + slack <= start);
            (places.get(next)).is_some_and(|(place, _)| place.start < end + slack)
        };
        made.chars().chain(text[copied..].chars()).eq(bare(after))
            && lines::hunks(before, after).into_iter().all(|hunk| {
                let Range { start, end } = hunk.before;
                is_in_a_place(starts[start], starts[end])
                    && (start..end).all(|line| is_in_a_place(starts[line], starts[line + 1]))
            })
    }
}

fn bare(text: &[u8]) -> impl Iterator<Item = char> {
    (text.chars().filter(|c| !c.is_whitespace())).map(patch::as_typed)
}

impl Replacement {
    fn apply(&self, mut text: Vec<u8>) -> Option<Vec<u8>> {
        // Engines show a model a CRLF file with LF, and take its edits that way.
        let (old, new) = (
            with_line_ends_of(&text, self.old.as_bytes()),
            with_line_ends_of(&text, self.new.as_bytes()),
        );
        if old.is_empty() {
            text.extend(new);
            return Some(text);
        }
        let found = text.find_iter(&old).take(2).count();
        (found == 1 || (found > 1 && self.all)).then(|| text.replace(old, new))
    }
}
