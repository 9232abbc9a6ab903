//! The words and operators of a line, by which old lines are paired with new ones. White space,
//! quotes, commas, semicolons, parentheses, braces and the spelling of literals are left out.
//!
//! One reading serves every language. Strings are known only where they close on the same line.

use std::ops::{Add, Range, Sub};

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_64;

use super::kind::Kind;
use crate::git::lines::indent;

/// Lines with this many letters and digits are unlikely to be written twice by chance.
pub(super) const DISTINCT: usize = 24;

/// The tokens of some lines, as hashes.
pub(super) struct Tokens {
    pub hashes: Vec<u64>,
    pub weights: Vec<usize>,
    /// The line of each token.
    pub lines: Vec<usize>,
    /// The first token of each line, and the end.
    starts: Vec<usize>,
}

impl Tokens {
    pub fn of(lines: &[&[u8]], kind: Kind) -> Self {
        let mut tokens = Self {
            hashes: Vec::new(),
            weights: Vec::new(),
            lines: Vec::new(),
            starts: vec![0],
        };
        let mut scratch = Vec::new();
        for (number, line) in lines.iter().enumerate() {
            scan(line, kind, &mut scratch, |token| {
                tokens.hashes.push(xxh3_64(token));
                tokens.weights.push(token.len());
                tokens.lines.push(number);
            });
            tokens.starts.push(tokens.hashes.len());
        }
        tokens
    }

    pub fn span(&self, lines: &Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts[lines.end]
    }

    pub fn in_lines(&self, lines: &Range<usize>) -> &[u64] {
        &self.hashes[self.span(lines)]
    }

    pub fn in_line(&self, line: usize) -> &[u64] {
        self.in_lines(&(line..line + 1))
    }

    pub fn weight(&self, lines: &Range<usize>) -> usize {
        self.weights[self.span(lines)].iter().sum()
    }
}

/// Equal for lines that differ only in format. A line with no tokens stands for itself.
pub(super) fn key(line: &[u8], kind: Kind) -> u64 {
    let mut key = None;
    let seed = if kind.is_indented() {
        indent(line).len() as u64
    } else {
        0
    };
    scan(line, kind, &mut Vec::new(), |token| {
        key = Some(xxhash_rust::xxh3::xxh3_64_with_seed(
            token,
            key.unwrap_or(seed),
        ));
    });
    key.unwrap_or_else(|| xxh3_64(line.trim_ascii()))
}

/// Equal for lines that define or set the same thing: `limit = 1` and `limit = 2`, or `fn f(a)` and
/// `fn f(b)`. Any other line is its own subject.
pub(super) fn subject(line: &[u8], kind: Kind) -> u64 {
    let name = line.find_byteset("=:(").filter(|&at| match line[at] {
        b'(' => line[..at].trim_ascii().contains(&b' '),
        _ => has_words(&line[..at]) && line.get(at + 1) != Some(&b':'),
    });
    key(&line[..name.unwrap_or(line.len())], kind)
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub(super) fn word_bytes(line: &[u8]) -> usize {
    line.iter().filter(|&&byte| is_word(byte)).count()
}

pub(super) fn has_words(line: &[u8]) -> bool {
    line.iter().any(|&byte| is_word(byte))
}

/// The lines of a text that are more than signs.
pub(super) fn lines_with_words(text: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    text.lines_with_terminator().filter(|line| has_words(line))
}

/// The line for a missing final newline is blank too.
pub(super) fn is_blank(text: &[u8]) -> bool {
    text.iter()
        .all(|&byte| byte.is_ascii_whitespace() || byte == 0)
}

pub(super) fn leading_blanks<'a>(lines: impl Iterator<Item = &'a [u8]>) -> usize {
    lines.take_while(|it| is_blank(it)).count()
}

/// How many more round or square brackets, and braces, some lines open than they close.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Depth(isize, isize);

impl Depth {
    pub fn of(lines: &[&[u8]]) -> Self {
        Self::of_bytes(lines.iter().copied().flatten().copied())
    }

    pub fn of_bytes(bytes: impl Iterator<Item = u8>) -> Self {
        bytes.fold(Self::default(), |depth, byte| match byte {
            b'(' | b'[' => depth + Self(1, 0),
            b')' | b']' => depth - Self(1, 0),
            b'{' => depth + Self(0, 1),
            b'}' => depth - Self(0, 1),
            _ => depth,
        })
    }

    pub fn size(self) -> usize {
        self.0.unsigned_abs() + self.1.unsigned_abs()
    }
}

impl Add for Depth {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sub for Depth {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1)
    }
}

fn scan(line: &[u8], kind: Kind, scratch: &mut Vec<u8>, mut emit: impl FnMut(&[u8])) {
    let prose = kind == Kind::Markdown;
    let (mut at, mut string_end) = (0, 0);
    while let Some(&byte) = line.get(at) {
        let (rest, quoted) = (&line[at..], at < string_end);
        let before = at.checked_sub(1).map_or(b' ', |at| line[at]);
        let mut length = 1;
        match byte {
            b'"' | b'\'' if !quoted && !prose => string_end = at + string_length(rest, before),
            b'"' | b'\'' | b'`' | b'\\' | 0 => {}
            _ if byte.is_ascii_whitespace() => {}
            b'*' | b'_' | b'-' | b'+' if prose => {}
            b'|' if rest.starts_with(b"||") => {
                length = 2;
                emit(b"||");
            }
            b',' | b';' | b'(' | b')' | b'{' | b'}' | b'|' if !quoted => {}
            _ if !quoted && !prose && starts_number(rest, before) => {
                length = number(rest, scratch);
                emit(scratch);
            }
            _ if is_word(byte) => {
                let in_word = |&&byte: &&u8| is_word(byte) && !(prose && byte == b'_');
                length = rest.iter().take_while(in_word).count();
                let word = &rest[..length];
                let is_prefix = length <= 2
                    && matches!(rest.get(length), Some(b'"' | b'\''))
                    && word.find_not_byteset("bfruBFRU").is_none();
                let is_hex = word
                    .iter()
                    .skip(usize::from(before == b'\\'))
                    .all(u8::is_ascii_hexdigit);
                if is_prefix && !quoted || is_hex && matches!(before, b'#' | b'\\') {
                    if !is_prefix || !is_optional_prefix(word) {
                        emit(&word.to_ascii_lowercase());
                    }
                } else {
                    emit(word);
                }
            }
            _ => emit(&rest[..1]),
        }
        at += length;
    }
}

/// `u` says nothing, and `f` comes and goes where a formatter joins two strings.
pub(super) fn is_optional_prefix(word: &[u8]) -> bool {
    matches!(word, b"u" | b"U" | b"f" | b"F")
}

/// The length of the string that starts `text`; 0 for an apostrophe or a lifetime.
pub(super) fn string_length(text: &[u8], before: u8) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        if byte == text[0] {
            let is_lifetime =
                matches!(before, b'&' | b'<') || text.get(at + 1).is_some_and(|&it| is_word(it));
            return if byte == b'\'' && is_lifetime {
                0
            } else {
                at + 1
            };
        }
        at += 1 + usize::from(byte == b'\\');
    }
    0
}

pub(super) fn starts_number(text: &[u8], before: u8) -> bool {
    let is_fraction = text[0] == b'.' && !is_word(before) && before != b'.';
    before != b'#'
        && text
            .get(usize::from(is_fraction))
            .is_some_and(u8::is_ascii_digit)
}

/// Puts one spelling of the number that starts `text` into `out`, and gives its length.
pub(super) fn number(text: &[u8], out: &mut Vec<u8>) -> usize {
    out.clear();
    let hex = text.len() > 1 && text[..2].eq_ignore_ascii_case(b"0x");
    let mut length = 0;
    while let Some(&byte) = text.get(length) {
        let next = text.get(length + 1).copied().unwrap_or(b' ');
        match byte {
            b'.' if next.is_ascii_digit() || next != b'.' && !is_word(next) => out.push(byte),
            b'-' if !hex && out.ends_with(b"e") => out.push(byte),
            b'+' if !hex && out.ends_with(b"e") => {}
            b'_' => {}
            _ if byte.is_ascii_alphanumeric() => out.push(byte.to_ascii_lowercase()),
            _ => break,
        }
        length += 1;
    }
    // Two dots make a version or an address, where every digit counts.
    if let Some(dot) = out
        .find_byte(b'.')
        .filter(|&dot| out.rfind_byte(b'.') == Some(dot))
    {
        let digits = out[dot + 1..].iter().take_while(|it| it.is_ascii_digit());
        let end = dot + 1 + digits.count();
        let last = out[..end].rfind_not_byteset("0").unwrap_or(dot);
        out.drain(last + usize::from(last > dot)..end);
        if dot == 0 {
            out.insert(0, b'0');
        }
    }
    length
}
