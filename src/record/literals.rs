//! The text that a command can write: its arguments, here-documents, strings and patches. Pure.

use bstr::ByteSlice;

use super::BareText;
use crate::git::lines::indent;

pub struct Literals {
    /// As it stands, and again with its escapes undone.
    exact: Vec<u8>,
    pub bare: BareText,
}

impl Literals {
    pub fn of(text: &[u8]) -> Self {
        let (mut exact, mut bytes) = ([text, b"\n"].concat(), text.iter().copied());
        while let Some(byte) = bytes.next() {
            exact.extend(match byte {
                b'\\' => bytes.next().map(|escaped| match escaped {
                    b'n' => b'\n',
                    b't' => b'\t',
                    _ => escaped,
                }),
                _ => Some(byte),
            });
        }
        Self {
            exact,
            bare: BareText::of(text),
        }
    }

    /// No more than this can come of it.
    pub fn bytes(&self) -> usize {
        self.exact.len()
    }

    /// Whether it has each of the `new` lines to the letter. One that takes the place of `old` lines
    /// may have its indentation from those.
    pub fn has_lines(&self, new: &[&[u8]], old: &[&[u8]]) -> bool {
        let indents =
            foldhash::HashSet::from_iter(old.iter().map(|line| indent(line)).chain([&b""[..]]));
        new.iter()
            .map(|line| line.trim_end())
            .all(|line| match indents.contains(indent(line)) {
                true => self.exact.contains_str(line.trim_start()),
                false => (self.exact.find_iter(line))
                    .any(|at| !matches!(self.exact[..at], [.., b' ' | b'\t'])),
            })
    }
}
