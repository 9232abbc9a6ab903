//! Turns output into the text that a person sees in it: no colours, no escapes.
//!
//! Every escape is undone wherever it stands, with no regard to quotes or format. That garbles some
//! text, which is harmless: the watched paths are put through the same decoding.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::spelling::LONGEST_PATH;

const ESC: u8 = 0x1b;
const BELL: u8 = 0x07;

/// What an escape stands for.
enum Plain<'a> {
    Nothing,
    Byte(u8),
    Char(char),
    /// The target of a terminal link.
    Link(&'a [u8]),
}

/// For a text as short as a path, this costs less than to start a search.
pub fn may_have_escape(raw: &[u8]) -> bool {
    raw.iter().fold(false, |found, byte| {
        found | matches!(*byte, ESC | b'\\' | b'%')
    })
}

/// Borrows when there is nothing to undo. Links' targets follow the text, one a line.
pub fn decode(raw: &[u8]) -> Cow<'_, [u8]> {
    let (mut text, mut links) = (Vec::new(), Vec::new());
    let mut copied = 0;
    for at in memchr::memchr3_iter(ESC, b'\\', b'%', raw) {
        if at < copied {
            continue;
        }
        let Some((plain, length)) = escape(&raw[at..]) else {
            continue;
        };
        if copied == 0 {
            text.reserve(raw.len());
        }
        text.extend_from_slice(&raw[copied..at]);
        copied = at + length;
        match plain {
            Plain::Nothing | Plain::Link([]) => {}
            Plain::Byte(byte) => text.push(byte),
            Plain::Char(c) => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            Plain::Link(target) => {
                links.push(b'\n');
                links.extend_from_slice(&decode(target));
            }
        }
    }
    if copied == 0 {
        return Cow::Borrowed(raw);
    }
    text.extend_from_slice(&raw[copied..]);
    text.append(&mut links);
    Cow::Owned(text)
}

/// The escape at the start of `raw`, and its length.
fn escape(raw: &[u8]) -> Option<(Plain<'_>, usize)> {
    let after = |length: usize, (plain, rest)| (plain, length + rest);
    let byte = |digits: &[u8], radix| u8::try_from(number(digits, radix)?).ok().map(Plain::Byte);
    Some(match raw {
        [ESC, rest @ ..] => after(1, terminal(rest)?),
        [b'%', ..] => (byte(raw.get(1..3)?, 16)?, 3),
        [b'\\', b'u', ..] => match code_point(raw)? {
            // Colours inside a JSON string.
            ('\x1b', length) => after(length, terminal(&raw[length..])?),
            (c, length) => (Plain::Char(c), length),
        },
        [b'\\', b'x', ..] => (byte(raw.get(2..4)?, 16)?, 4),
        [b'\\', b'0'..=b'3', ..] => (byte(raw.get(1..4)?, 8)?, 4),
        // C's escapes for the bytes from BEL to CR.
        [b'\\', c, ..] if let Some(nth) = b"abtnvfr".find_byte(*c) => {
            (Plain::Byte(BELL + nth as u8), 2)
        }
        [b'\\', c, ..] if c.is_ascii_punctuation() || *c == b' ' => (Plain::Byte(*c), 2),
        _ => return None,
    })
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.iter().try_fold(0, |sum, digit| {
        Some(sum * radix + char::from(*digit).to_digit(radix)?)
    })
}

/// JSON's `\uXXXX`, or a surrogate pair of them.
fn code_point(raw: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = raw.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::try_from(number(digits, 16)?).ok()
    };
    let c = char::decode_utf16([0, 6].into_iter().map_while(unit))
        .next()?
        .ok()?;
    Some((c, 6 * c.len_utf16()))
}

/// A terminal's control sequence, from just after its ESC.
fn terminal(raw: &[u8]) -> Option<(Plain<'_>, usize)> {
    match raw {
        [b'[', rest @ ..] => {
            let last = rest.iter().position(|byte| !(0x20..0x40).contains(byte))?;
            let plain = match rest[last] {
                b'm' | b'K' => Plain::Nothing,
                // The cursor moved, so what follows is not part of what came before.
                0x40..0x7f => Plain::Byte(b' '),
                _ => return None,
            };
            Some((plain, last + 2))
        }
        [b']', rest @ ..] => {
            let rest = &rest[..rest.len().min(LONGEST_PATH)];
            let end = memchr::memchr3(ESC, BELL, b'\\', rest)?;
            let closer = match rest[end..] {
                [BELL, ..] => 1,
                [ESC, b'\\', ..] => 2,
                _ => return None,
            };
            let link = rest[..end]
                .strip_prefix(b"8;")
                .and_then(|link| link.split_once_str(";"));
            let plain = link.map_or(Plain::Nothing, |(_, target)| Plain::Link(target));
            Some((plain, 1 + end + closer))
        }
        [b'(' | b')', _, ..] => Some((Plain::Nothing, 2)),
        [b'7' | b'8' | b'=' | b'>' | b'M', ..] => Some((Plain::Nothing, 1)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone() {
        for (raw, text) in [
            (
                "\x1b[2msrc/\x1b[22m\x1b[1;38:5:2ma.\x1b[Kts\x1b(B\x1b[m",
                "src/a.ts",
            ),
            ("50%\x1b[1Ga.ts", "50% a.ts"),
            (r#""caf\303\251 \"x\".md""#, r#""café "x".md""#),
            (r"a\/b\ c\\n\n\xc3\xa9", "a/b c\\n\né"),
            (r"\u001b[1m\u00e9\ud83d\ude00\u001b[0m", "é😀"),
            ("my%20caf%C3%A9", "my café"),
            (
                "a/\x1b]8;id=1;file:///a%20b\x1b\\b\x1b]8;;\x07.c",
                "a/b.c\nfile:///a b",
            ),
            ("\x1b]0;title\x07a", "a"),
        ] {
            assert_eq!(decode(raw.as_bytes()).as_bstr(), text);
        }
    }

    #[test]
    fn what_only_looks_like_an_escape_is_not_even_copied() {
        for raw in [
            "100% \\d %zz \\ud83d \\39",
            "\x1b[1",
            "\x1b]8;;x",
            "%4",
            "\\",
        ] {
            assert!(matches!(decode(raw.as_bytes()), Cow::Borrowed(_)), "{raw}");
        }
    }
}
