//! What a line shows of its place in the code, read the same way in every language.

use std::ops::Range;

use bstr::ByteSlice;

use super::kind::Kind;
use super::token::{self, Depth};
use crate::git::lines::indent;

/// Words that go on with the statement above them.
const CONTINUING: [&str; 14] = [
    "else", "elif", "elsif", "elseif", "except", "finally", "catch", "rescue", "ensure", "then",
    "and", "or", "AND", "OR",
];
const CLOSING: [&str; 10] = [
    "end",
    "fi",
    "done",
    "esac",
    "endif",
    "endfor",
    "endblock",
    "endregion",
    "END",
    "COMMIT",
];
/// Words whose statement, if nothing ends it on their line, takes in the next.
const GOVERNING: [&str; 5] = ["if", "for", "while", "do", "template"];
/// Words that need something after them.
const MODIFYING: [&str; 7] = [
    "default",
    "export",
    "static",
    "async",
    "public",
    "protected",
    "private",
];
const DEFINING: [&str; 13] = [
    "def",
    "class",
    "fn",
    "func",
    "function",
    "struct",
    "enum",
    "interface",
    "type",
    "const",
    "export",
    "pub",
    "async",
];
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

/// The last byte of code in these lines.
pub(super) fn last_code<'a>(lines: impl DoubleEndedIterator<Item = &'a [u8]>) -> Option<u8> {
    lines.rev().find_map(|line| code(line).last().copied())
}

/// For each line, how many it is indented under. Those that only wrap a statement do not count.
pub(super) fn nestings(lines: &[&[u8]]) -> Vec<usize> {
    let mut widths = Vec::new();
    let nesting = |line: &&[u8]| {
        if is_code(line) && !closes(line) {
            widths.truncate(widths.partition_point(|&outer| outer < width(line)));
            widths.push(width(line));
        }
        widths.len()
    };
    lines.iter().map(nesting).collect()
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

/// Whether these lines begin or end a string, a comment, a code fence or a here-document, and not both.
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
        || (lines.iter().filter_map(|line| heredoc_end(line)))
            .any(|end| lines.iter().all(|line| !line.trim_ascii().starts_with(end)))
}

/// The word that ends a here-document which begins on this line.
pub(super) fn heredoc_end(line: &[u8]) -> Option<&[u8]> {
    let rest = (line.split_once_str("<<")?.1).trim_start_with(|it| "<-~'\"".contains(it));
    let word = &rest[..rest.iter().take_while(|&&it| token::is_word(it)).count()];
    word.first()?.is_ascii_uppercase().then_some(word)
}

pub(super) fn width(line: &[u8]) -> usize {
    indent(line).len()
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

/// Also behind the signs of a preprocessor or a template: `#else`, `{% endif %}`, `{{ end }}`.
fn starts_with_keyword(line: &[u8], keywords: &[&str]) -> bool {
    let text = match line.trim_ascii_start() {
        [b'#', rest @ ..] => rest,
        [b'{', b'%' | b'{', rest @ ..] => rest.trim_start_with(|it| matches!(it, '-' | ' ')),
        text => text,
    };
    let (word, rest) = text.split_at(text.iter().take_while(|&&it| token::is_word(it)).count());
    is_one_of(word, keywords) && !rest.trim_ascii_start().starts_with(b"=")
}

fn is_one_of(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|it| it.as_bytes() == word)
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
    let is_unfinished = !matches!(kind, Kind::Markdown | Kind::Indented | Kind::Yaml)
        && !text.ends_with(b"}")
        && (starts_with_keyword(text, &GOVERNING)
            || text.fields().all(|it| is_one_of(it, &MODIFYING)));
    is_open || (is_prefix || is_unfinished) && ending(line).is_empty() || is_heading(line, kind)
}

/// Whether the lines below belong to this one although they are not indented.
pub(super) fn is_heading(line: &[u8], kind: Kind) -> bool {
    match (kind, line.trim_ascii_end()) {
        (_, text) if is_underline(text) => true,
        (Kind::Markdown, text) => text.starts_with(b"#"),
        (Kind::Shell, text) => text.starts_with(b"FROM "),
        (Kind::Plain, [b'[', name @ .., b']']) => !name.contains(&b','),
        (Kind::Plain, text) => matches!(text.trim_ascii_start(), b"private" | b"protected"),
        _ => false,
    }
}

/// The rule under a title or a table's head, or between two documents.
pub(super) fn is_underline(line: &[u8]) -> bool {
    line.find_not_byteset("-=~|: \r\n").is_none()
        && line.iter().filter(|it| b"-=~".contains(it)).count() >= 3
}

/// Whether a line ends in `;`, or in no sign that could end an entry. `None` for any other.
pub(super) fn has_semicolon(line: &[u8]) -> Option<bool> {
    match code(line).last()? {
        b';' => Some(true),
        b',' | b'}' | b'\\' => None,
        _ => Some(false),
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

/// Whether the line imports or defines a name for the whole file.
pub(super) fn defines(line: &[u8]) -> bool {
    width(line) == 0 && (is_import(line) || starts_with_keyword(line, &DEFINING))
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
