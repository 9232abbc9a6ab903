//! The text in which every space counts and that no formatter touches: strings and blocks of several
//! lines, regular expressions, and the joints of a CSS selector. Seeing these takes the whole file.
//!
//! What does not close is no literal. A misreading costs at worst a question after a formatter's run.

use bstr::ByteSlice;

use super::kind::Kind;
use super::{shape, token};

/// Code fences that formatters do format.
const EMBEDDED_LANGUAGES: &str = "css graphql html javascript js json json5 jsonc jsx less markdown md scss ts tsx typescript vue yaml yml";
/// Likewise, parts of the tags of templates.
const EMBEDDING_TAGS: &str = "css each gql graphql html keyframes markdown styled";

/// `text` with a NUL in place of each byte that is outside a literal.
pub(super) fn mask(text: &[u8], kind: Kind) -> Vec<u8> {
    let mut mask = vec![0; text.len()];
    mask_blocks(text, kind, &mut mask);
    if !matches!(kind, Kind::Markdown | Kind::Yaml | Kind::Json) {
        mask_strings(text, kind, &mut mask);
    }
    mask
}

/// A block may be indented anew as a whole, and lose the spaces at the ends of its lines.
fn mask_blocks(text: &[u8], kind: Kind, mask: &mut [u8]) {
    let lines = Vec::from_iter(text.lines_with_terminator());
    let (mut start, mut open) = (0, Block::default());
    for (at, line) in lines.iter().enumerate() {
        if open.lines == 0 {
            open = block_after(line, &lines[at + 1..], kind).unwrap_or_default();
        } else {
            open.lines -= 1;
            if !open.is_formatted {
                let kept = line[shape::width(line).min(open.indent)..].trim_ascii_end();
                mask[start..][..kept.len()].copy_from_slice(kept);
                mask[start + line.len() - 1] = b'\n';
            }
        }
        start += line.len();
    }
}

#[derive(Default)]
struct Block {
    lines: usize,
    indent: usize,
    is_formatted: bool,
}

/// The code fence, literal YAML value or here-document that `line` opens.
fn block_after(line: &[u8], below: &[&[u8]], kind: Kind) -> Option<Block> {
    let mut is_formatted = false;
    let (last, indent) = match kind {
        Kind::Markdown => {
            let line = line.trim_ascii();
            let (fence, language) =
                line.split_at(line.find_not_byteset("`~").unwrap_or(line.len()));
            if fence.len() < 3 || language.contains(&b'`') {
                return None;
            }
            let language = language.fields().next().unwrap_or_default();
            is_formatted = EMBEDDED_LANGUAGES
                .split(' ')
                .any(|it| it.as_bytes() == language);
            let last = below
                .iter()
                .position(|it| it.trim_ascii_start().starts_with(fence))?;
            (last, shape::width(below[last]))
        }
        Kind::Yaml
            if matches!(
                shape::code(line),
                [.., b' ', b'|'] | [.., b' ', b'|', b'-' | b'+']
            ) =>
        {
            let filled = below.iter().enumerate().filter(|it| !token::is_blank(it.1));
            let mut widths = filled.map(|(at, line)| (at, shape::width(line))).peekable();
            let indent = widths.peek().filter(|it| it.1 > shape::width(line))?.1;
            (widths.take_while(|it| it.1 >= indent).last()?.0, indent)
        }
        Kind::Shell | Kind::Plain => {
            let end = shape::heredoc_end(line)?;
            let last = below
                .iter()
                .position(|it| it.trim_ascii().trim_end_with(|it| it == ';') == end)?;
            (last, shape::width(below[last]))
        }
        _ => return None,
    };
    Some(Block {
        lines: last + 1,
        indent,
        is_formatted,
    })
}

/// How far a comment, a string or the like goes, and the part of it that is literal.
struct Span {
    length: usize,
    literal: std::ops::Range<usize>,
}

impl Span {
    fn skipped(length: usize) -> Option<Self> {
        Some(Self {
            length: length.max(1),
            literal: 0..0,
        })
    }

    /// From the `opening` bytes of `text` through the first of `ends`.
    fn until(text: &[u8], opening: usize, ends: &[&[u8]], has_escapes: bool) -> Option<Self> {
        let mut at = opening;
        loop {
            let rest = text.get(at..).filter(|rest| !rest.is_empty())?;
            if let Some(end) = ends.iter().find(|end| rest.starts_with(end)) {
                return Some(Self {
                    length: at + end.len(),
                    literal: opening..at,
                });
            }
            at += 1 + usize::from(has_escapes && rest[0] == b'\\');
        }
    }
}

fn mask_strings(text: &[u8], kind: Kind, mask: &mut [u8]) {
    // For each open `{` that is a template's `${`, whether the template is formatted.
    let mut braces = Vec::<Option<bool>>::new();
    let (mut at, mut line_end) = (0, 0);
    while at < text.len() {
        let (above, rest) = text.split_at(at);
        if at >= line_end {
            line_end = at + rest.find_byte(b'\n').unwrap_or(rest.len());
        }
        braces.extend((rest[0] == b'{').then_some(None));
        let template = match rest[0] {
            b'`' if kind == Kind::Web => Some(is_embedding(above)),
            b'}' => braces.pop().flatten(),
            _ => None,
        };
        let span = match template {
            Some(_) => Span::until(rest, 1, &[b"`", b"${"], true),
            None => span_at(above, rest, &text[at..line_end], kind),
        };
        let Some(Span { length, literal }) = span else {
            at += 1;
            continue;
        };
        if template.is_some() && rest[length - 1] == b'{' {
            braces.push(template);
        }
        if template != Some(true) {
            mask[at..][literal.clone()].copy_from_slice(&rest[literal.clone()]);
        }
        if kind == Kind::Indented
            && above
                .last()
                .is_some_and(|it| it.eq_ignore_ascii_case(&b'f'))
        {
            unmask_fields(&mut mask[at..][literal]);
        }
        at += length;
    }
}

/// What starts `rest`, of which `line` is the first line.
fn span_at(above: &[u8], rest: &[u8], line: &[u8], kind: Kind) -> Option<Span> {
    let before = above.last().copied().unwrap_or(b' ');
    let has_slash_comments = !matches!(kind, Kind::Indented | Kind::Shell);
    match (rest, kind) {
        ([b'/', b'/', ..], _) if has_slash_comments => Span::skipped(line.len()),
        ([b'/', b'*', ..], _) if has_slash_comments => Span::skipped(rest.find("*/")? + 2),
        ([b'#', ..], Kind::Indented) | ([b'#', b' ', ..], Kind::Plain) => Span::skipped(line.len()),
        ([b'#', ..], Kind::Shell) if before.is_ascii_whitespace() => Span::skipped(line.len()),
        ([b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..], Kind::Indented | Kind::Plain) => {
            let span = Span::until(rest, 3, &[&rest[..3]], true)?;
            match kind == Kind::Indented && starts_statement(above) {
                // A docstring, which formatters indent and trim.
                true => Span::skipped(span.length),
                false => Some(span),
            }
        }
        ([b'"', ..], Kind::Rust) => {
            let prefix = above.trim_end_with(|it| it == '#');
            let end = [b"\"", &above[prefix.len()..]].concat();
            Span::until(rest, 1, &[&end], !prefix.ends_with(b"r"))
        }
        ([b'"' | b'\'', ..], Kind::Shell) => Span::until(rest, 1, &[&rest[..1]], rest[0] == b'"'),
        ([b'`', ..], Kind::Plain) => Span::until(rest, 1, &[b"`"], false),
        ([b'"' | b'\'', ..], _) => Span::skipped(token::string_length(line, before)),
        ([b'/', ..], Kind::Web | Kind::Plain) if expects_value(above) => {
            Span::until(line, 1, &[b"/"], true)
        }
        ([b'.', b'0'..=b'9', ..], _) => None,
        // `a.b` is not `a .b`.
        ([b'.' | b'#' | b'[' | b':', ..], Kind::Style)
            if token::is_word(before) || b")]&*".contains(&before) =>
        {
            let is_selector = rest[rest.find_byteset("{;}")?] == b'{';
            is_selector.then_some(Span {
                length: 1,
                literal: 0..1,
            })
        }
        _ => None,
    }
}

fn starts_statement(above: &[u8]) -> bool {
    let above = above.trim_end_with(|it| "rRuU \t".contains(it));
    let goes_on = matches!(above.trim_ascii_end(), [.., b'(' | b'[' | b',' | b'\\']);
    matches!(above, [] | [.., b'\n']) && !goes_on
}

fn expects_value(above: &[u8]) -> bool {
    let above = above.trim_ascii_end();
    above.last().is_some_and(|it| b"([,=:!&|?~".contains(it))
        || above.ends_with(b"return")
        || above.ends_with(b"=>")
}

/// Whether the template after `above` has a tag that marks it as code in another language.
fn is_embedding(above: &[u8]) -> bool {
    let word = above
        .rsplit(|it| it.is_ascii_whitespace())
        .next()
        .unwrap_or_default();
    EMBEDDING_TAGS.split(' ').any(|tag| word.contains_str(tag))
}

/// The braces of an f-string hold code.
fn unmask_fields(string: &mut [u8]) {
    let mut open = 0_usize;
    for byte in string {
        open = (open + usize::from(*byte == b'{')).saturating_sub(usize::from(*byte == b'}'));
        if open > 0 {
            *byte = 0;
        }
    }
}
