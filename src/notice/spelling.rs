//! How paths are written in running text: where one starts and ends.
//!
//! A *word* is a run of the characters that paths usually have. A path with a space or a bracket in
//! it is several words.

use bstr::ByteSlice;

/// No system takes a longer path, so no search along a line needs to go further.
pub const LONGEST_PATH: usize = 4096;

/// How much of its line is taken as a path's context, on either side.
const CONTEXT: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Name,
    Slash,
    Other,
}

static CLASSES: [Class; 256] = {
    let mut table = [Class::Other; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = match byte {
            b'/' => Class::Slash,
            b'_' | b'-' | b'.' | b'+' | b'@' | b'$' | b'~' => Class::Name,
            _ if byte.is_ascii_alphanumeric() => Class::Name,
            _ => Class::Other,
        };
        byte += 1;
    }
    table
};

/// The ASCII that a word has, besides `/`.
pub fn is_name_byte(byte: u8) -> bool {
    CLASSES[usize::from(byte)] == Class::Name
}

pub fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r' | 0)
}

/// Letters and accents of any script, and bytes that are not UTF-8; not quotes, arrows or boxes.
fn is_word_char(c: Option<char>) -> bool {
    c.is_none_or(|c| match u8::try_from(c) {
        Ok(byte) if byte.is_ascii() => byte == b'/' || is_name_byte(byte),
        _ => c.is_alphanumeric() || matches!(c, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}'),
    })
}

/// Where the word that ends at `end` starts.
pub fn word_start(text: &[u8], end: usize) -> usize {
    let mut start = end;
    loop {
        let other = text[..start]
            .iter()
            .rposition(|byte| CLASSES[usize::from(*byte)] == Class::Other);
        start = other.map_or(0, |other| other + 1);
        if other.is_none_or(|other| text[other].is_ascii()) {
            return start;
        }
        match bstr::decode_last_utf8(&text[..start]) {
            (c, length) if is_word_char(c) => start -= length,
            _ => return start,
        }
    }
}

/// Where the word that goes on at `start` ends.
pub fn word_end(text: &[u8], start: usize) -> usize {
    let mut end = start;
    loop {
        match bstr::decode_utf8(&text[end..]) {
            (c, length) if length > 0 && is_word_char(c) => end += length,
            _ => return end,
        }
    }
}

/// Where a path that ends at `end` may start, nearest first: at its last word, or an earlier one.
pub fn starts(text: &[u8], end: usize) -> impl Iterator<Item = usize> + Clone {
    std::iter::successors(Some(word_start(text, end)), move |&start| {
        let (_, length) = bstr::decode_last_utf8(&text[..start]);
        (length > 0).then(|| word_start(text, start - length))
    })
}

/// The words of a text, without a sentence's full stop.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut at = 0;
    std::iter::from_fn(move || {
        while at < text.len() {
            let (start, end) = (at, word_end(text, at));
            at = end + bstr::decode_utf8(&text[end..]).1;
            if end > start {
                return Some(text[start..end].trim_end_with(|c| c == '.'));
            }
        }
        None
    })
}

/// The line up to `at`, or the end of a long one.
pub fn line_before(text: &[u8], at: usize) -> &[u8] {
    let near = &text[at.saturating_sub(CONTEXT)..at];
    memchr::memrchr3(b'\n', b'\r', 0, near).map_or(near, |end| &near[end + 1..])
}

/// The line from `at`, or the start of a long one.
pub fn line_after(text: &[u8], at: usize) -> &[u8] {
    let near = &text[at..text.len().min(at + CONTEXT)];
    memchr::memchr3(b'\n', b'\r', 0, near).map_or(near, |end| &near[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_of_any_script_join_a_word_and_signs_do_not() {
        let found: Vec<_> = words("‘a/é.c’│日本.md, (+x@y).".as_bytes())
            .map(<[u8]>::as_bstr)
            .collect();
        assert_eq!(found, ["a/é.c", "日本.md", "+x@y", ""]);
    }
}
