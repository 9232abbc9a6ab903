//! A text without what a shell or a formatter changes between a command and the file that it writes:
//! white space, quotes, escapes, commas and semicolons. Pure.

use bstr::ByteSlice;

/// A text with this many bytes of words and marks is not inside another by chance.
const DISTINCT_BYTES: usize = 48;

/// Its words and marks, each between two spaces.
#[derive(Debug)]
pub struct BareText(Vec<u8>);

impl BareText {
    pub fn of(text: &[u8]) -> Self {
        // A patch puts a `+` before each line that it adds.
        let lines = text
            .lines()
            .map(|line| &line[line.find_not_byteset("+").unwrap_or(line.len())..]);
        Self::of_tokens(lines.flat_map(tokens))
    }

    pub fn of_lines(lines: &[&[u8]]) -> Self {
        Self::of(&lines.concat())
    }

    fn of_tokens<'a>(tokens: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut text = vec![b' '];
        for token in tokens.filter(|it| !b"\\'\",;".contains(&it[0])) {
            text.extend_from_slice(token);
            text.push(b' ');
        }
        Self(text)
    }

    /// What is left of two texts without the start and the end that they have in common.
    pub fn differences(texts: [&[u8]; 2]) -> [Self; 2] {
        let [old, new] = texts.map(|text| Vec::from_iter(tokens(text)));
        let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(|(a, b)| a == b).count();
        [old, new].map(|it| Self::of_tokens(it[start..it.len() - end].iter().copied()))
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.0.contains_str(&other.0)
    }

    pub fn has_word(&self) -> bool {
        self.0.iter().copied().any(is_word)
    }

    pub fn is_distinct(&self) -> bool {
        self.0.iter().filter(|&&byte| byte != b' ').count() >= DISTINCT_BYTES
    }
}

/// Words, single marks, and the escapes for white space.
fn tokens(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let length = match text {
            [] => return None,
            [b'\\', b'n' | b'r' | b't', ..] => 2,
            _ => text
                .iter()
                .take_while(|&&byte| is_word(byte))
                .count()
                .max(1),
        };
        text.split_off(..length)
    })
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
