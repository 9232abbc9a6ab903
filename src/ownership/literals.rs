//! The text in which every space counts and that no formatter touches: strings and blocks of several
//! lines, regular expressions, and the joints of a CSS selector. Seeing these takes the whole file.
//!
//! What does not close is no literal. A misreading costs at worst a question after a formatter's run.

use bstr::ByteSlice;

use super::kind::Kind;
use super::{blocks, shape, token};

/// Parts of the tags of templates whose inside formatters do format.
const EMBEDDING_TAGS: &str =
    "createGlobalStyle css each gql graphql html keyframes markdown styled";
/// In bytes, with its arguments.
const LONGEST_TAG: usize = 1000;

/// `text` with a NUL in place of each byte that is outside a literal.
pub(super) fn mask(text: &[u8], kind: Kind) -> Vec<u8> {
    let mut mask = vec![0; text.len()];
    for block in blocks::find(text, kind) {
        let (text, mask) = (&text[block.bytes.clone()], &mut mask[block.bytes]);
        match block.code {
            Some(kind) => mask.copy_from_slice(&self::mask(text, kind)),
            None => mask_block(text, block.indent, mask),
        }
    }
    if !matches!(kind, Kind::Markdown | Kind::Yaml | Kind::Json) {
        mask_strings(text, kind, &mut mask);
    }
    mask
}

/// A block may be indented anew as a whole, and lose the spaces at the ends of its lines.
fn mask_block(text: &[u8], indent: usize, mask: &mut [u8]) {
    let mut start = 0;
    for line in text.lines_with_terminator() {
        let kept = line[shape::width(line).min(indent)..].trim_ascii_end();
        mask[start..][..kept.len()].copy_from_slice(kept);
        start += line.len();
        mask[start - 1] = b'\n';
    }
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
            let span = Span::until(line, 1, &[b"/"], true)?;
            // In JSX, text such as `/a/b` has no flags at its end.
            let next = line[span.length..]
                .iter()
                .find(|it| !b"dgimsuvy".contains(it));
            let is_text = next.is_some_and(|&it| token::is_word(it) || it == b'{');
            let may_end_in_class = line[..span.length].contains(&b'[');
            (kind != Kind::Web || !is_text || may_end_in_class).then_some(span)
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
    let goes_on = matches!(
        shape::last_code(above.lines()),
        Some(b'(' | b'[' | b',' | b'\\')
    );
    matches!(above, [] | [.., b'\n']) && !goes_on
}

fn expects_value(above: &[u8]) -> bool {
    let above = above.trim_ascii_end();
    // TypeScript's `a!` is a value.
    if let [.., before, b'!'] = *above {
        return !token::is_word(before) && !b")]".contains(&before);
    }
    above.last().is_some_and(|it| b"([,=:&|?~".contains(it))
        || above.ends_with(b"return")
        || above.ends_with(b"=>")
}

/// Whether the template after `above` has a tag that marks it as code in another language.
fn is_embedding(above: &[u8]) -> bool {
    let follows = |leads: [&str; 2]| leads.iter().any(|it| above.trim_end().ends_with_str(it));
    if follows(["/* GraphQL */", "/* HTML */"])
        || follows(["template:", "styles:"]) && above.contains_str("@Component(")
    {
        return true;
    }
    // The tag less its arguments, as in `styled.div<{ a: A }>` and `styled.div.attrs({ a: 1 })`.
    let (mut tag, mut open) = (Vec::new(), 0_usize);
    for (at, &byte) in above.iter().enumerate().rev().take(LONGEST_TAG) {
        match byte {
            b'>' if above[..at].ends_with(b"=") => {}
            b')' | b'>' => open += 1,
            b'(' | b'<' => open = open.saturating_sub(1),
            _ if open > 0 => {}
            _ if byte.is_ascii_whitespace() => break,
            _ => tag.push(byte),
        }
    }
    tag.reverse();
    EMBEDDING_TAGS.split(' ').any(|it| tag.contains_str(it))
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
