//! Whether two passages say the same: they do if their tokens are equal, less those that a formatter
//! may add, remove or respell. It knows only the strings that close on their line; `literals` has the rest.

use bstr::ByteSlice;

use super::kind::Kind;
use super::{parentheses, shape, token};

type Token = Vec<u8>;

pub(super) fn says_the_same(old: &[&[u8]], new: &[&[u8]], kind: Kind) -> bool {
    let first = old.iter().find(|line| !token::is_blank(line));
    let is_import = || first.is_some_and(|line| shape::is_import(line));
    // The braces of a `use` group its names.
    let import_kind = if kind == Kind::Rust {
        Kind::Plain
    } else {
        kind
    };
    let import = |lines| meaning(lines, import_kind);
    meaning(old, kind) == meaning(new, kind) && (kind != Kind::Rust || keeps_semicolons(old, new))
        || is_import() && sorted_names(&import(old)) == sorted_names(&import(new))
}

/// In Rust a semicolon decides what a block gives. A formatter adds one only after a jump, whose
/// last line may be just a brace, or after a macro's arm.
fn keeps_semicolons(old: &[&[u8]], new: &[&[u8]]) -> bool {
    let count = |lines: &[&[u8]]| lines.concat().find_iter(";").count();
    let mut words = old
        .iter()
        .flat_map(|line| line.split(|it| !token::is_word(*it)));
    count(old) == count(new)
        || words.any(|it| matches!(it, b"return" | b"break" | b"continue"))
        || old.iter().any(|line| line.trim() == b"}") && new.iter().any(|line| line.trim() == b"};")
}

fn sorted_names(import: &[Token]) -> Vec<&[Token]> {
    let items = import.split(|it| matches!(it[..], [b',' | b'{' | b'}']));
    let items = items.flat_map(|item| item.split_inclusive(|it| it == b"import"));
    let mut names = Vec::from_iter(items.filter(|it| !it.is_empty()));
    names.sort_unstable();
    names
}

/// The tokens that no formatter adds, removes or respells.
fn meaning(lines: &[&[u8]], kind: Kind) -> Vec<Token> {
    // Comments are kept apart, since one may stand between a trailing comma and its bracket.
    let (mut tokens, mut comments) = (Vec::new(), Vec::new());
    for line in lines {
        match kind {
            Kind::Shell => read_command(line, &mut tokens),
            Kind::Markdown => read_prose(line, &mut tokens),
            _ => {
                let (code, comment) = Some(line.split_at(shape::code(line).len()))
                    .filter(|it| it.1.trim_ascii_start().starts_with(comment_mark(kind)))
                    .unwrap_or((line, b""));
                read_code(code, kind, &mut tokens);
                // One on a line of its own may be about the next.
                comments.extend((code.is_empty() && !comment.is_empty()).then(Token::new));
                read_code(comment, kind, &mut comments);
            }
        }
    }
    if matches!(kind, Kind::Shell | Kind::Markdown) {
        return tokens;
    }
    let mut optional = parentheses::optional(&tokens, kind);
    if kind == Kind::Rust {
        mark_commas_after_arms(&tokens, &mut optional);
    }
    let text = |at: Option<usize>| at.and_then(|at| tokens.get(at)).map_or(&b""[..], |it| it);
    let kept = (0..tokens.len()).filter_map(|at| {
        let (before, after) = (text(at.checked_sub(1)), text(Some(at + 1)));
        let is_optional = match &tokens[at][..] {
            b"," if before == b"}" && kind == Kind::Rust => true,
            b"{" | b"}" => kind == Kind::Rust,
            b"|" => {
                kind.is_web()
                    && matches!(
                        before,
                        b"" | b"=" | b":" | b"(" | b"<" | b"," | b">" | b"extends"
                    )
            }
            // A key's quotes.
            [b'"', name @ ..] if kind.is_web() && after == b":" => return Some(name.to_vec()),
            _ => optional[at],
        };
        (!is_optional).then(|| tokens[at].clone())
    });
    kept.chain(comments).collect()
}

/// An arm of a `match` needs its comma only without braces.
fn mark_commas_after_arms(tokens: &[Token], optional: &mut [bool]) {
    let (mut is_arm, mut outer) = (false, Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match token[..] {
            [b'(' | b'[' | b'{'] => outer.push(std::mem::take(&mut is_arm)),
            [b')' | b']' | b'}'] => is_arm = outer.pop().unwrap_or(false),
            [b'>'] => is_arm |= tokens[..at].last().is_some_and(|it| it == b"="),
            [b','] => optional[at] |= std::mem::take(&mut is_arm),
            _ => {}
        }
    }
}

/// In a command only the amount of white space between words is free.
fn read_command(line: &[u8], tokens: &mut Vec<Token>) {
    // A recipe in a Makefile starts with a tab, and a line's end ends its command.
    tokens.extend(line.starts_with(b"\t").then(|| b"\t".to_vec()));
    let mut rest = line.trim_ascii();
    while !token::is_blank(rest) {
        let mut length = 0;
        while let Some(byte) = rest.get(length).filter(|it| !it.is_ascii_whitespace()) {
            let closing = rest[length + 1..]
                .find_byte(*byte)
                .filter(|_| b"\"'".contains(byte));
            length += closing.map_or(1, |at| at + 2);
        }
        tokens.push(rest[..length].to_vec());
        rest = rest[length..].trim_ascii_start();
    }
    tokens.extend((!token::is_blank(line)).then(|| b"\n".to_vec()));
}

/// Formatters swap bullets, emphasis marks and escapes, and pad tables.
fn read_prose(line: &[u8], tokens: &mut Vec<Token>) {
    let text = match line.trim_start_with(|it| matches!(it, ' ' | '\t' | '>')) {
        _ if shape::is_underline(line) => b"",
        [b'-' | b'+', b' ' | b'\t', rest @ ..] => rest,
        text => text,
    };
    // Wrapping repeats a quotation's mark on each line.
    if tokens.is_empty() && line.trim_start().starts_with(b">") {
        tokens.push(b">".to_vec());
    }
    let mut is_code = false;
    for word in text.fields_with(|it| it.is_ascii_whitespace() || it == '|') {
        let is_letter = |at: usize| word.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let kept = (0..word.len()).filter(|&at| match word[at] {
            b'`' => {
                is_code = !is_code;
                true
            }
            _ if is_code => true,
            b'_' => is_letter(at.wrapping_sub(1)) && is_letter(at + 1),
            byte => !b"*\\\0".contains(&byte),
        });
        tokens.extend(Some(Vec::from_iter(kept.map(|at| word[at]))).filter(|it| !it.is_empty()));
    }
}

fn comment_mark(kind: Kind) -> &'static [u8] {
    if kind.is_indented() { b"#" } else { b"//" }
}

fn read_code(line: &[u8], kind: Kind, tokens: &mut Vec<Token>) {
    let swaps_quotes = kind.is_web() || kind.is_indented();
    let code_end = shape::code(line).len();
    let (mut at, mut has_comment) = (0, false);
    while let Some(&byte) = line.get(at) {
        let (rest, before) = (&line[at..], at.checked_sub(1).map_or(b' ', |at| line[at]));
        // In `Ref<'a' | 'b'>` a string starts where Rust would have a lifetime.
        let string = b"\"'`"
            .contains(&byte)
            .then(|| token::string_length(rest, if swaps_quotes { b' ' } else { before }));
        let mut length = 1;
        has_comment |= rest.starts_with(comment_mark(kind));
        // Only beside the signs of a list or a map is a gap optional.
        let is_gap = kind == Kind::Yaml
            && before.is_ascii_whitespace()
            && !byte.is_ascii_whitespace()
            && !b",[]{}:\0".contains(&byte)
            && tokens
                .last()
                .is_some_and(|it| !matches!(it[..], [b',' | b'[' | b'{']));
        tokens.extend(is_gap.then(|| b" ".to_vec()));
        match (byte, string) {
            // How JSX keeps a space at the end of a line.
            _ if rest.starts_with(b"{\" \"}") || rest.starts_with(b"{' '}") => length = 5,
            (_, Some(end @ 2..)) => {
                length = end;
                let inside = rest[1..end - 1].replace("\\'", "'").replace("\\\"", "\"");
                let is_template = byte == b'`' || before.eq_ignore_ascii_case(&b'f');
                let inside = if is_template && swaps_quotes {
                    template(&inside, byte)
                } else {
                    inside
                };
                let quote = if swaps_quotes && byte == b'\'' {
                    b'"'
                } else {
                    byte
                };
                let is_after_raw = matches!(&tokens[..], [.., prefix, _] if matches!(&prefix[..], b"r" | b"rf" | b"fr"));
                match tokens.last_mut().filter(|_| !is_after_raw) {
                    // Python joins strings that stand side by side.
                    Some(last) if kind == Kind::Indented && last.len() > 1 && last[0] == quote => {
                        last.extend(inside);
                    }
                    _ => tokens.push([&[quote], &inside[..]].concat()),
                }
            }
            (b'\'', _) if swaps_quotes => tokens.push(b"\"".to_vec()),
            (b';', _) if kind != Kind::Yaml => {}
            (0, _) => {}
            (b'\\', _) if token::is_blank(&rest[1..]) => {}
            _ if byte.is_ascii_whitespace() => {}
            _ if at < code_end && token::starts_number(rest, before) => {
                let mut number = Vec::new();
                length = token::number(rest, &mut number);
                // Only formatters for the web drop zeros, which in a version count.
                let fraction = rest[..length]
                    .split_once_str(".")
                    .filter(|_| !kind.is_web());
                let digits =
                    fraction.map(|it| it.1.iter().take_while(|it| it.is_ascii_digit()).count());
                number.extend(digits.map(|count| count.max(1) as u8));
                tokens.push(number);
            }
            _ if token::is_word(byte) => {
                length = rest.iter().take_while(|&&it| token::is_word(it)).count();
                let (word, next) = (&rest[..length], rest.get(length));
                let is_prefix = length <= 2 && matches!(next, Some(b'"' | b'\''));
                // `template` shows an `f`, if the string's fields are plain and on this line.
                let is_implied = || {
                    let unread = ["\"\"\"", "'''", "{{", "}}"];
                    kind == Kind::Indented
                        && token::is_optional_prefix(word)
                        && !unread.iter().any(|it| rest.contains_str(it))
                };
                match is_prefix || before == b'#' && kind.is_web() {
                    true if word.eq_ignore_ascii_case(b"u") || is_implied() => {}
                    true => tokens.push(word.to_ascii_lowercase()),
                    false => tokens.push(word.to_vec()),
                }
            }
            _ => {
                length += usize::from(rest.starts_with(b"||") || rest.starts_with(b"&&"));
                tokens.push(rest[..length].to_vec());
            }
        }
        at += length;
    }
    // A comment takes in whatever is joined to its line.
    if has_comment {
        tokens.push(b"\n".to_vec());
    }
}

/// The inside of a string whose braces hold code, which is formatted like any other.
fn template(inside: &[u8], quote: u8) -> Vec<u8> {
    let (mut open, mut is_quoted) = (0_usize, false);
    let kept = inside.iter().enumerate().filter_map(|(at, &byte)| {
        let starts_code = match quote {
            b'`' => inside[..at].ends_with(b"$"),
            _ => !inside[..at].ends_with(b"{") && !inside[at..].starts_with(b"{{"),
        };
        let opens = byte == b'{' && (open > 0 || starts_code);
        open = (open + usize::from(opens)).saturating_sub(usize::from(byte == b'}'));
        is_quoted ^= open > 0 && matches!(byte, b'"' | b'\'');
        match byte {
            // Unlike the brace of a plain string.
            b'{' if opens => Some(0),
            b'\'' if open > 0 => Some(b'"'),
            b' ' if open > 0 && !is_quoted => None,
            _ => Some(byte),
        }
    });
    kept.collect()
}
