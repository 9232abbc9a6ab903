//! What a line shows of its place in the code, read the same way in every language.

use std::ops::Range;

use bstr::ByteSlice;

use super::kind::Kind;
use super::token::{self, Depth};

/// Words that go on with the statement above them.
const CONTINUING: [&str; 10] = [
    "else", "elif", "elsif", "elseif", "except", "finally", "catch", "rescue", "ensure", "then",
];
const CLOSING: [&str; 4] = ["end", "fi", "done", "esac"];
const IMPORTING: [&str; 8] = [
    "import ",
    "from ",
    "use ",
    "pub use ",
    "pub(crate) use ",
    "mod ",
    "pub mod ",
    "#include ",
];

/// The line without its comment and the white space at its end.
pub(super) fn code(line: &[u8]) -> &[u8] {
    let is_comment = |&(at, byte): &(usize, u8)| {
        let rest = &line[at..];
        matches!(byte, b'/' | b'#')
            && (at == 0 || line[at - 1].is_ascii_whitespace())
            && (rest.starts_with(b"//")
                || byte == b'#' && rest.get(1).is_none_or(u8::is_ascii_whitespace))
    };
    let end = unquoted(line)
        .find(is_comment)
        .map_or(line.len(), |it| it.0);
    line[..end].trim_ascii_end()
}

fn unquoted(line: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut string_end = 0;
    line.iter().copied().enumerate().filter(move |&(at, byte)| {
        if at >= string_end && matches!(byte, b'"' | b'\'' | b'`') {
            let before = at.checked_sub(1).map_or(b' ', |at| line[at]);
            string_end = at + token::string_length(&line[at..], before);
        }
        at >= string_end
    })
}

/// The brackets that these lines open and do not close, outside strings and comments.
pub(super) fn depth(lines: &[&[u8]], kind: Kind) -> Depth {
    let lines = lines.iter().filter(|_| kind != Kind::Markdown);
    Depth::of_bytes(lines.flat_map(|line| unquoted(code(line)).map(|it| it.1)))
}

/// Whether these lines begin or end a string, a comment or a code fence, and not both.
pub(super) fn cuts_text(lines: &[&[u8]]) -> bool {
    let count = |mark: &str| {
        lines
            .iter()
            .map(|line| line.find_iter(mark).count())
            .sum::<usize>()
    };
    let begun = lines
        .iter()
        .filter(|it| it.trim_ascii_start().starts_with(b"/*"))
        .count();
    ["`", "\"\"\"", "'''"]
        .iter()
        .any(|mark| count(mark) % 2 == 1)
        || begun > count("*/")
}

pub(super) fn width(line: &[u8]) -> usize {
    token::indent(line).len()
}

/// Neither blank nor only a comment.
pub(super) fn is_code(line: &[u8]) -> bool {
    !token::is_blank(code(line))
}

/// Where the line has the `,`, `;` or `\` that parts it from the next. Empty if it has none.
pub(super) fn ending(line: &[u8]) -> Range<usize> {
    let code = code(line);
    match code {
        [.., b',' | b';'] => code.len() - 1..code.len(),
        [rest @ .., b'\\'] => rest.trim_ascii_end().len()..code.len(),
        _ => code.len()..code.len(),
    }
}

pub(super) fn with_ending(line: &[u8], new: &[u8]) -> Vec<u8> {
    let old = ending(line);
    [&line[..old.start], new, &line[old.end..]].concat()
}

fn first_word(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_start();
    &line[..line.iter().take_while(|&&it| token::is_word(it)).count()]
}

fn starts_with_keyword(line: &[u8], keywords: &[&str]) -> bool {
    let word = first_word(line);
    let rest = &line.trim_ascii_start()[word.len()..];
    keywords.iter().any(|it| it.as_bytes() == word) && !rest.trim_ascii_start().starts_with(b"=")
}

pub(super) fn closes(line: &[u8]) -> bool {
    let is_sign = matches!(
        line.trim_ascii_start(),
        [b')' | b']' | b'}', ..]
            | [b'<', b'/', ..]
            | [b'/', b'>', ..]
            | [b'>']
            | [b'>', b'\r' | b'\n', ..]
    );
    is_sign || starts_with_keyword(line, &CLOSING) && !line.contains(&b':')
}

/// Whether the line means nothing without the statement above it.
pub(super) fn continues(line: &[u8]) -> bool {
    starts_with_keyword(line, &CONTINUING)
}

/// Whether the line is about what follows it: a comment, a decorator, a heading, half a statement.
pub(super) fn leads_on(line: &[u8], kind: Kind) -> bool {
    let text = code(line).trim_ascii_start();
    let is_open = matches!(
        text,
        [.., b':' | b'=' | b'(' | b'[' | b'{']
            | [.., b'&', b'&']
            | [.., b'|', b'|']
            | [.., b' ', b'+']
            | [.., b'=' | b'-', b'>']
    );
    let is_prefix = matches!(
        text,
        [] | [b'@', ..] | [b'#', b'[', ..] | [b'/', b'*', ..] | [.., b'*', b'/']
    );
    is_open || is_prefix && ending(line).is_empty() || is_heading(line, kind)
}

/// Whether the lines below belong to this one although they are not indented.
pub(super) fn is_heading(line: &[u8], kind: Kind) -> bool {
    match (kind, line.trim_ascii_end()) {
        (Kind::Markdown, text) => text.starts_with(b"#"),
        (Kind::Shell, text) => text.starts_with(b"FROM "),
        (Kind::Plain, [b'[', name @ .., b']']) => !name.contains(&b','),
        _ => false,
    }
}

/// What entries of one list have in common at their start: a sign, or none.
pub(super) fn lead(line: &[u8]) -> Option<u8> {
    match *line {
        // Patterns, as in an ignore file.
        [b'*' | b'/' | b'.' | b'!', next, ..] if !next.is_ascii_whitespace() => None,
        _ => (line.trim_ascii_start().first().copied())
            .filter(|&it| !token::is_word(it) && !b"\"'`$".contains(&it)),
    }
}

pub(super) fn is_import(line: &[u8]) -> bool {
    let line = line.trim_ascii_start();
    IMPORTING.iter().any(|it| line.starts_with_str(it))
}

/// Whether the line at `at` is an import, or part of one that has several lines.
pub(super) fn is_in_import(lines: &[&[u8]], at: usize) -> bool {
    let starts = |line: &&&[u8]| width(line) == 0 && !closes(line) && !token::is_blank(line);
    is_import(lines[at])
        || lines[..=at]
            .iter()
            .rfind(starts)
            .is_some_and(|it| is_import(it))
}
