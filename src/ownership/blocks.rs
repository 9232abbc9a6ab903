//! Lines that are not in their file's language: code fences, YAML's `|` values and here-documents.

use std::ops::Range;

use bstr::ByteSlice;

use super::kind::Kind;
use super::{shape, token};

pub(super) struct Block {
    /// From the line after the one that opens it.
    pub bytes: Range<usize>,
    pub indent: usize,
    /// The language of a code fence that formatters do format.
    pub code: Option<Kind>,
}

/// The blocks of a text, in order. What does not close is none.
pub(super) fn find(text: &[u8], kind: Kind) -> Vec<Block> {
    let lines = Vec::from_iter(text.lines_with_terminator());
    let (mut blocks, mut rest, mut offset) = (Vec::new(), &lines[..], 0);
    while let [line, below @ ..] = rest {
        (rest, offset) = (below, offset + line.len());
        let Some((last, indent, code)) = opened_by(line, below, kind) else {
            continue;
        };
        // A fence's closing line is no code.
        let length = |lines: &[&[u8]]| lines.iter().map(|it| it.len()).sum::<usize>();
        let inside = &below[..last + usize::from(code.is_none())];
        blocks.push(Block {
            bytes: offset..offset + length(inside),
            indent,
            code,
        });
        (rest, offset) = (&below[last + 1..], offset + length(&below[..=last]));
    }
    blocks
}

/// The language of each of `lines`, and of what may be added after them. `around` is the file's text
/// above and below.
pub(super) fn languages(lines: &[&[u8]], around: [&[u8]; 2], kind: Kind) -> Vec<Kind> {
    let mut languages = vec![kind; lines.len() + 1];
    if kind != Kind::Markdown {
        return languages;
    }
    let blocks = find(&[around[0], &lines.concat(), around[1]].concat(), kind);
    let mut offset = around[0].len();
    for (at, language) in languages.iter_mut().enumerate() {
        let block = blocks.get(blocks.partition_point(|it| it.bytes.end < offset));
        let block = block.filter(|it| it.bytes.start <= offset);
        *language = block.and_then(|it| it.code).unwrap_or(kind);
        offset += lines.get(at).map_or(0, |line| line.len());
    }
    languages
}

/// Of the block that `line` opens: its last line in `below`, its indentation and its language.
fn opened_by(line: &[u8], below: &[&[u8]], kind: Kind) -> Option<(usize, usize, Option<Kind>)> {
    match kind {
        Kind::Markdown => {
            let line = line.trim_ascii();
            let (fence, language) =
                line.split_at(line.find_not_byteset("`~").unwrap_or(line.len()));
            if fence.len() < 3 || language.contains(&b'`') {
                return None;
            }
            let last = below
                .iter()
                .position(|it| it.trim_ascii_start().starts_with(fence))?;
            let mut words = language.trim_ascii().split(|&it| !token::is_word(it));
            let is_transcript = below[0].trim_ascii_start().starts_with(b">>>");
            let code = words
                .next()
                .filter(|_| !is_transcript)
                .and_then(Kind::of_fence);
            Some((last, shape::width(below[last]), code))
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
            let last = widths.take_while(|it| it.1 >= indent).last()?.0;
            Some((last, indent, None))
        }
        Kind::Shell | Kind::Plain => {
            let end = shape::heredoc_end(line)?;
            let last = below
                .iter()
                .position(|it| it.trim_ascii().trim_end_with(|it| it == ';') == end)?;
            Some((last, shape::width(below[last]), None))
        }
        _ => None,
    }
}
