//! Keeps titles and file names text: in a notice, on a terminal and in a suggested command.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Whether a terminal or a reader would act on the character instead of showing it.
pub fn is_control(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The bytes on one line, with control characters and invalid UTF-8 spelt as escapes.
pub fn plain(bytes: impl AsRef<[u8]>) -> String {
    escaped(bytes.as_ref(), &[])
}

/// [`plain`] for a path on disk.
pub fn plain_path(path: &Path) -> String {
    plain(path.as_os_str().as_bytes())
}

/// One word that bash and zsh read back as exactly these bytes.
pub fn shell_word(bytes: impl AsRef<[u8]>) -> String {
    let bytes = bytes.as_ref();
    let bare = |c: char| c.is_alphanumeric() || "_-./:@%+,".contains(c);
    match std::str::from_utf8(bytes) {
        Ok(text) if !text.is_empty() && text.chars().all(bare) => text.to_owned(),
        Ok(text) if !text.chars().any(is_control) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => format!("$'{}'", escaped(bytes, &['\\', '\''])),
    }
}

/// Free text on one line of at most `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let mut chars = text
        .split(|c: char| c.is_whitespace() || is_control(c))
        .filter(|word| !word.is_empty())
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    let mut line: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        line.pop();
        line.truncate(line.trim_end().len());
        line.push('…');
    }
    line
}

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `a, b and 3 more`.
pub fn list(names: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn escaped(bytes: &[u8], also: &[char]) -> String {
    let mut out = String::with_capacity(bytes.len());
    let hex = |out: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(out, "\\x{byte:02x}");
        }
    };
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                c if is_control(c) => hex(&mut out, c.encode_utf8(&mut [0; 4]).as_bytes()),
                c if also.contains(&c) => out.extend(['\\', c]),
                c => out.push(c),
            }
        }
        hex(&mut out, chunk.invalid());
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bash_reads_every_word_back() {
        let names: [&[u8]; 7] = [
            b"a.txt",
            b"it's",
            b"$(x) *",
            b"a\nb\\'",
            b"\xff\x1b[2J",
            b"~",
            "é\u{202e}".as_bytes(),
        ];
        for name in names {
            let word = shell_word(name);
            assert!(!word.chars().any(is_control));
            let script = format!("printf %s {word}");
            let output = std::process::Command::new("bash")
                .env_clear()
                .args(["-c", &script])
                .output();
            assert_eq!(output.unwrap().stdout, name);
        }
    }

    #[test]
    fn a_long_line_is_cut_to_the_limit() {
        assert_eq!(one_line(" a\n\x1bb  c ", 5), "a b c");
        assert_eq!(one_line("éééééé", 5), "éééé…");
    }
}
