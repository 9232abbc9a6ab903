//! What a path holds, and the form in which the weave reads it.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::git::{Content, Mode, lines};
use crate::limits;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Version {
    Absent,
    /// Owned by line. Holds no NUL: make it with [`Version::of`].
    Text {
        mode: Mode,
        bytes: Vec<u8>,
    },
    /// Owned whole: binary, too large, an LFS pointer, a symlink or a gitlink.
    Opaque {
        mode: Mode,
        fingerprint: u128,
    },
}

impl Version {
    pub fn of(mode: Mode, bytes: Vec<u8>) -> Self {
        let by_line = matches!(mode, Mode::File | Mode::Executable)
            && bytes.len() <= limits::LINE_OWNED_BYTES
            && lines::is_mergeable(&bytes)
            // git looks only at the start, but in a weave a NUL marks a missing final newline.
            && bytes.find_byte(0).is_none();
        if by_line {
            Self::Text { mode, bytes }
        } else {
            let fingerprint = xxhash_rust::xxh3::xxh3_128(&bytes);
            Self::Opaque { mode, fingerprint }
        }
    }
}

impl From<Option<Content>> for Version {
    fn from(content: Option<Content>) -> Self {
        content.map_or(Self::Absent, |it| Self::of(it.mode, it.bytes))
    }
}

/// All that is owned whole, apart from the executable bit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    Absent,
    Text,
    Binary(u128),
    Symlink(u128),
    Gitlink(u128),
}

pub(super) const BOM: &[u8] = "\u{feff}".as_bytes();
/// Stands for it. It reads as blank, and no text holds it.
pub(super) const BOM_LINE: &[u8] = b"\0\x0c\n";

/// A version taken apart. In `text` every line ends, and a missing final newline is a line of its
/// own, so appending to such a file does not change its last line. So is a byte order mark.
pub(super) struct Parts<'a> {
    pub body: Body,
    pub executable: bool,
    pub text: Cow<'a, [u8]>,
}

impl<'a> Parts<'a> {
    pub fn of(version: &'a Version) -> Self {
        let (body, mode, text) = match *version {
            Version::Absent => (Body::Absent, Mode::File, Cow::default()),
            Version::Text { mode, ref bytes } => match bytes.strip_prefix(BOM) {
                Some(rest) => (
                    Body::Text,
                    mode,
                    [BOM_LINE, &end_lines(rest)].concat().into(),
                ),
                None => (Body::Text, mode, end_lines(bytes)),
            },
            Version::Opaque { mode, fingerprint } => {
                let body = match mode {
                    Mode::Symlink => Body::Symlink(fingerprint),
                    Mode::Gitlink => Body::Gitlink(fingerprint),
                    Mode::File | Mode::Executable => Body::Binary(fingerprint),
                };
                (body, mode, Cow::default())
            }
        };
        Self {
            body,
            executable: mode == Mode::Executable,
            text,
        }
    }
}

pub(super) fn mode(is_executable: bool) -> Mode {
    if is_executable {
        Mode::Executable
    } else {
        Mode::File
    }
}

fn end_lines(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.is_empty() || bytes.ends_with(b"\n") {
        return bytes.into();
    }
    let crlf = bytes
        .rfind_byte(b'\n')
        .is_some_and(|at| bytes[..at].ends_with(b"\r"));
    let end: &[u8] = if crlf { b"\r\n\0\r\n" } else { b"\n\0\n" };
    [bytes, end].concat().into()
}

/// Whether the line stands for a missing final newline or a byte order mark.
pub(super) fn is_stand_in(line: &[u8]) -> bool {
    line.starts_with(b"\0")
}

/// The reverse of [`Parts::of`]. An open end that other lines follow means nothing.
pub(super) fn file_bytes(mut text: Vec<u8>) -> Vec<u8> {
    if text.contains_str(BOM_LINE) {
        text = [BOM, &text.replace(BOM_LINE, "")].concat();
    }
    while let Some(at) = text.find_byte(0) {
        let crlf = text[at..].starts_with(b"\0\r");
        let end = text.len().min(at + 2 + usize::from(crlf));
        let newline = match end < text.len() {
            true => 0,
            false if crlf && text[..at].ends_with(b"\r\n") => 2,
            false => at.min(1),
        };
        text.drain(at - newline..end);
    }
    text
}
