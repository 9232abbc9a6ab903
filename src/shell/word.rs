//! One argument, as far as it can be known before the command runs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use bstr::{BStr, BString, ByteSlice};

use super::Invocation;

/// Stands for text that is only known at run time. No real argument can hold it.
pub(super) const UNKNOWN: u8 = 0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub(super) text: BString,
    pub(super) glob: Option<Glob>,
    /// For unknown text that is all of what git or a listing command printed, or a filter made of that: the last of them.
    pub(super) printed_by: Option<Rc<Invocation>>,
}

/// The files that a word stands for.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Glob {
    /// With quoted characters escaped.
    pub pattern: BString,
    /// Whether `*` matches a leading dot, as it does in `find -name`.
    pub hidden: bool,
}

impl Word {
    pub fn literal(text: impl AsRef<[u8]>) -> Word {
        Word {
            text: text.as_ref().into(),
            ..Word::default()
        }
    }

    pub(super) fn unknown() -> Word {
        Word::literal([UNKNOWN])
    }

    /// The files that `pattern` matches.
    pub(super) fn matching(pattern: impl AsRef<[u8]>, hidden: bool) -> Word {
        let pattern = BString::from(pattern.as_ref());
        Word {
            text: pattern.clone(),
            glob: Some(Glob { pattern, hidden }),
            printed_by: None,
        }
    }

    /// The text without quotes; a glob is not expanded. `None` if any of it is unknown.
    pub fn known(&self) -> Option<&BStr> {
        (!self.text.contains(&UNKNOWN)).then_some(self.text.as_bstr())
    }

    /// The text, for comparing with names of programs and options; empty if it cannot be one.
    pub fn as_str(&self) -> &str {
        self.known()
            .and_then(|text| text.to_str().ok())
            .unwrap_or_default()
    }

    pub fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    /// The one path that this word spells.
    pub(super) fn path(&self) -> Option<&Path> {
        self.known()
            .filter(|_| !self.is_glob())
            .map(|text| Path::new(OsStr::from_bytes(text)))
    }

    /// Whether it could turn out to be an option that cannot be seen now.
    pub(super) fn may_hide_option(&self) -> bool {
        self.text.first() == Some(&UNKNOWN)
    }

    /// Splits `NAME=value`.
    pub(super) fn assignment(&self) -> Option<(&str, Word)> {
        let (name, value) = self.text.split_once_str("=")?;
        let is_name = |name: &&str| {
            !name.is_empty() && !name.starts_with('-') && !name.contains(['/', ' ', '\0'])
        };
        Some((name.to_str().ok().filter(is_name)?, Word::literal(value)))
    }

    /// Appends `other`, whose wildcards stay wildcards and whose other characters stay plain.
    pub(super) fn push(&mut self, other: &Word) {
        if self.text.is_empty() {
            self.printed_by.clone_from(&other.printed_by);
        } else if !other.text.is_empty() {
            self.printed_by = None;
        }
        if self.glob.is_some() || other.glob.is_some() {
            let mut glob = self.glob.take().unwrap_or_else(|| self.escaped());
            let more = other.glob.clone().unwrap_or_else(|| other.escaped());
            glob.pattern.extend(more.pattern.iter());
            glob.hidden |= more.hidden;
            self.glob = Some(glob);
        }
        self.text.extend(other.text.iter());
    }

    /// This word followed by `other`.
    pub(super) fn followed_by(&self, other: &Word) -> Word {
        let mut word = self.clone();
        word.push(other);
        word
    }

    /// This word with `value` in place of every `mark`.
    pub(super) fn replace(&self, mark: &[u8], value: &Word) -> Word {
        if mark.is_empty() || !self.text.contains_str(mark) {
            return self.clone();
        }
        let mut word = Word::default();
        for (index, part) in self.text.split_str(mark).enumerate() {
            if word.text.len() > crate::limits::COMMAND_SYNTAX_BYTES {
                return Word::unknown();
            }
            if index > 0 {
                word.push(value);
            }
            word.push(&Word::literal(part));
        }
        word
    }

    fn escaped(&self) -> Glob {
        let mut pattern = BString::default();
        for &byte in self.text.iter() {
            if b"*?[\\".contains(&byte) {
                pattern.push(b'\\');
            }
            pattern.push(byte);
        }
        Glob {
            pattern,
            hidden: false,
        }
    }

    /// Unquoted text: a glob if it has wildcards.
    pub(super) fn bare(text: &[u8]) -> Word {
        let wild = text.find_byteset("*?").is_some()
            || text
                .find_byte(b'[')
                .is_some_and(|at| text[at..].contains(&b']'));
        if wild {
            Word::matching(text, false)
        } else {
            Word::literal(text)
        }
    }

    /// The words with a space between each two, as `echo` and `eval` take them.
    pub(super) fn joined(words: &[Word]) -> Word {
        if let [word] = words {
            return word.clone();
        }
        if words.iter().any(Word::is_glob) {
            return Word::unknown();
        }
        Word::literal(bstr::join(" ", words.iter().map(|word| &word.text)))
    }

    /// Split at white space, as the shell splits a value that is not quoted.
    pub(super) fn fields(&self) -> Vec<Word> {
        // Next to unknown text, a space need not be where a word ends.
        if self.is_glob() || self.known().is_none() {
            return vec![self.clone()];
        }
        self.text
            .fields_with(|c| c.is_ascii_whitespace())
            .map(Word::bare)
            .collect()
    }
}
