//! git's rules for the text of a commit message. Pure.

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::text;

pub(super) const SCISSORS: &str = "------------------------ >8 ------------------------";
const SIGN_OFF: &[u8] = b"Signed-off-by: ";

/// `commit.cleanup`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cleanup {
    Verbatim,
    Whitespace,
    /// White space, and everything from the scissors line on.
    Scissors,
    /// White space and comments.
    Strip,
}

impl Cleanup {
    pub fn of(setting: Option<&[u8]>, edited: bool) -> Result<Self> {
        Ok(match setting.unwrap_or(b"default") {
            b"verbatim" => Self::Verbatim,
            b"strip" => Self::Strip,
            b"default" if edited => Self::Strip,
            b"scissors" if edited => Self::Scissors,
            b"default" | b"scissors" | b"whitespace" => Self::Whitespace,
            other => {
                return Err(Error::new(format!(
                    "git's commit.cleanup cannot be {}",
                    text::shell_word(other)
                ))
                .hint("it takes default, strip, whitespace, scissors or verbatim"));
            }
        })
    }

    pub fn apply(self, message: &[u8], comment: &[u8]) -> Vec<u8> {
        let scissors = [comment, b" ", SCISSORS.as_bytes()].concat();
        let lines = message.split_str("\n");
        match self {
            Self::Verbatim => message.to_vec(),
            Self::Whitespace => tidy(lines),
            Self::Scissors => tidy(lines.take_while(|line| *line != scissors)),
            Self::Strip => tidy(lines.filter(|line| !line.starts_with(comment))),
        }
    }
}

fn trim_end(line: &[u8]) -> &[u8] {
    &line[..line.rfind_not_byteset(" \t\r\n").map_or(0, |last| last + 1)]
}

/// Drops white space at the ends of lines, and blank lines at either end or after another.
fn tidy<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let (mut message, mut gap) = (Vec::new(), false);
    for line in lines.map(trim_end) {
        if !line.is_empty() {
            if gap && !message.is_empty() {
                message.push(b'\n');
            }
            message.extend(line);
            message.push(b'\n');
        }
        gap = line.is_empty();
    }
    message
}

/// Whether there is nothing but white space and sign-offs.
pub(super) fn says_nothing(message: &[u8]) -> bool {
    message
        .lines()
        .all(|line| trim_end(line).is_empty() || line.starts_with(SIGN_OFF))
}

/// The first paragraph, on one line.
pub(super) fn subject(message: &[u8]) -> Vec<u8> {
    let lines = message
        .lines()
        .map(trim_end)
        .skip_while(|line| line.is_empty());
    bstr::join(" ", lines.take_while(|line| !line.is_empty()))
}

/// Adds a sign-off to the message's trailers, unless it is the last of them already. Versions of
/// git differ on whether `https://…` is a trailer with the key `https`.
pub(super) fn sign_off(
    message: &[u8],
    address: &[u8],
    comment: &[u8],
    url_is_trailer: &dyn Fn() -> bool,
) -> Vec<u8> {
    let sign_off = [SIGN_OFF, address].concat();
    let mut lines: Vec<&[u8]> = message.lines().collect();
    let end = lines
        .iter()
        .rposition(|line| !line.is_empty() && !line.starts_with(comment));
    let end = end.map_or(0, |last| last + 1);
    let last_paragraph = lines[..end]
        .iter()
        .rposition(|line| trim_end(line).is_empty());
    let addition: &[&[u8]] = match last_paragraph {
        Some(blank) if are_trailers(&lines[blank + 1..end], comment, url_is_trailer) => {
            match lines[end - 1] == sign_off {
                true => &[],
                false => &[&sign_off],
            }
        }
        // Room for a subject to be typed.
        _ if end == 0 => &[b"", b"", &sign_off],
        _ => &[b"", &sign_off],
    };
    lines.splice(end..end, addition.iter().copied());
    lines
        .into_iter()
        .flat_map(|line| [line, b"\n"].concat())
        .collect()
}

/// All trailers, or a quarter of them with one that git itself writes.
fn are_trailers(paragraph: &[&[u8]], comment: &[u8], url_is_trailer: &dyn Fn() -> bool) -> bool {
    let (mut trailers, mut others, mut gits_own, mut in_trailer) = (0, 0, false, false);
    for line in paragraph.iter().filter(|line| !line.starts_with(comment)) {
        if in_trailer && line.first().is_some_and(u8::is_ascii_whitespace) {
            continue;
        }
        let own = line.starts_with(SIGN_OFF) || line.starts_with(b"(cherry picked from commit ");
        let key = line
            .split_once_str(":")
            .map(|(key, _)| trim_end(key))
            .unwrap_or_default();
        in_trailer = own
            || !key.is_empty()
                && key
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
                && (!line[key.len()..].starts_with(b"://") || url_is_trailer());
        gits_own |= own;
        *(if in_trailer {
            &mut trailers
        } else {
            &mut others
        }) += 1;
    }
    others == 0 || gits_own && trailers * 3 >= others
}

/// git takes bytes that are not UTF-8 for Latin-1.
pub(super) fn as_utf8(bytes: &[u8]) -> Vec<u8> {
    let mut text = String::with_capacity(bytes.len());
    for chunk in <[u8]>::utf8_chunks(bytes) {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().copied().map(char::from));
    }
    text.into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_removes_its_own_part() {
        let message = format!("\n a \r\n\n\n# b\n# {SCISSORS}\nc");
        let clean =
            |mode: Cleanup| String::from_utf8(mode.apply(message.as_bytes(), b"#")).unwrap();
        assert_eq!(clean(Cleanup::Verbatim), message);
        assert_eq!(
            clean(Cleanup::Whitespace),
            format!(" a\n\n# b\n# {SCISSORS}\nc\n")
        );
        assert_eq!(clean(Cleanup::Scissors), " a\n\n# b\n");
        assert_eq!(clean(Cleanup::Strip), " a\n\nc\n");
    }

    #[test]
    fn a_sign_off_alone_is_no_message() {
        let message = sign_off(b"", b"A <a@b>", b"#", &|| false);
        assert_eq!(message, b"\n\nSigned-off-by: A <a@b>\n");
        assert!(says_nothing(&message));
    }
}
