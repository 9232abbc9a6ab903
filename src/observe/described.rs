//! What an edit tool's input says that it will do. Pure.

use bstr::ByteSlice;

use crate::git::lines::with_line_ends_of;

/// The change that an edit's input describes, which is all that it can own.
#[derive(Debug, Clone)]
pub enum Described {
    /// The file's whole change counts.
    Unknown,
    /// The whole new file.
    Content(Vec<u8>),
    /// Applied in order. Line ends follow the file's.
    Replace(Vec<Replacement>),
    Delete,
}

#[derive(Debug, Clone)]
pub struct Replacement {
    pub old: String,
    pub new: String,
    /// Every occurrence. Otherwise `old` has to occur once.
    pub all: bool,
}

impl Described {
    /// The file that the edit makes of `before`, where that can be told.
    pub fn apply(&self, before: Option<&[u8]>) -> Option<Vec<u8>> {
        match self {
            Self::Unknown | Self::Delete => None,
            Self::Content(content) => Some(content.clone()),
            Self::Replace(replacements) => replacements
                .iter()
                .try_fold(before.unwrap_or_default().to_vec(), |text, replacement| {
                    replacement.apply(text)
                }),
        }
    }
}

impl Replacement {
    fn apply(&self, mut text: Vec<u8>) -> Option<Vec<u8>> {
        // Engines show a model a CRLF file with LF, and take its edits that way.
        let (old, new) = (
            with_line_ends_of(&text, self.old.as_bytes()),
            with_line_ends_of(&text, self.new.as_bytes()),
        );
        if old.is_empty() {
            text.extend(new);
            return Some(text);
        }
        let found = text.find_iter(&old).take(2).count();
        (found == 1 || (found > 1 && self.all)).then(|| text.replace(old, new))
    }
}
