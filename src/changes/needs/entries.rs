//! What a version of a lock file says about a package. It reads words, not any tool's format.

use bstr::ByteSlice;

/// What a line starts with that belongs to the name in the line above.
const DETAILS: [&str; 3] = [VERSIONS[0], VERSIONS[1], "specifier"];
const VERSIONS: [&str; 2] = ["version", "\"version\""];

pub struct Entries(Vec<u8>);

/// Python's tools spell one name in several ways.
fn plain(text: &[u8]) -> Vec<u8> {
    let plain = |byte: &u8| match byte {
        b'_' | b'.' => b'-',
        _ => byte.to_ascii_lowercase(),
    };
    text.iter().map(plain).collect()
}

/// Without the comma, which comes and goes with the next entry.
fn bare(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii();
    line.strip_suffix(b",").unwrap_or(line)
}

impl Entries {
    pub fn of(lock: &[u8]) -> Self {
        Self(plain(lock))
    }

    /// Each line that has the word, with the version below it. Sorted.
    fn about(&self, word: &[u8]) -> Vec<[&[u8]; 2]> {
        let (text, word) = (&self.0, plain(word));
        let is_part = |at: usize| {
            let byte = text.get(at);
            byte.is_some_and(|it| it.is_ascii_alphanumeric() || b"-/".contains(it))
        };
        let entry = |at: usize| {
            let start = text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
            let mut lines = text[start..].lines().map(bare);
            let is_detail = |line: &&[u8]| DETAILS.iter().any(|it| line.starts_with_str(it));
            [lines.next(), lines.next().filter(is_detail)].map(Option::unwrap_or_default)
        };
        let is_whole = |at: &usize| !is_part(at.wrapping_sub(1)) && !is_part(at + word.len());
        let mut entries = Vec::from_iter(text.find_iter(&word).filter(is_whole).map(entry));
        entries.sort_unstable();
        entries
    }

    pub fn has(&self, word: &[u8]) -> bool {
        !self.about(word).is_empty()
    }

    pub fn differs(&self, other: &Self, word: &[u8]) -> bool {
        self.about(word) != other.about(word)
    }

    /// The same, apart from the version that is installed.
    pub fn differs_beyond_version(&self, other: &Self, word: &[u8]) -> bool {
        let [own, others] = [self, other].map(|it| {
            let lines = it.about(word).into_iter().flatten();
            Vec::from_iter(lines.filter(|line| !VERSIONS.iter().any(|it| line.starts_with_str(it))))
        });
        own != others
    }

    /// Whether `later` changes or drops an entry. It only adds some for a package that others use too.
    pub fn is_outdated_by(&self, later: &Self, word: &[u8]) -> bool {
        let kept = later.about(word);
        self.about(word).iter().any(|it| !kept.contains(it))
    }
}
