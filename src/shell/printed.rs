//! What a command prints, where its words alone say so.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::{Invocation, Naming, Word};

impl Invocation {
    /// The file that it fills with known text, and that text.
    pub(super) fn overwrite(&self) -> Option<(PathBuf, BString)> {
        let (file, text) = match (self.program(), self.arguments(), &self.output) {
            ("printf", words, Some((file, Naming::Replace))) => {
                return self.place(file)?.into_path().zip(formatted(words));
            }
            ("tee", [file], _) => (file, self.input.clone()?),
            ("cat" | "echo", _, Some((file, Naming::Replace))) => (file, self.prints()?),
            _ => return None,
        };
        let text = text.known().filter(|_| !text.is_glob())?;
        Some((
            self.place(file)?.into_path()?,
            [text.as_bytes(), b"\n"].concat().into(),
        ))
    }

    /// The file to which it appends known text, and that text without its last newline.
    pub(super) fn append(&self) -> Option<(PathBuf, BString)> {
        let (file, _) = self.output.as_ref().filter(|it| it.1 == Naming::Edit)?;
        let is_printer = matches!(self.program(), "cat" | "echo" | "printf");
        let text = self.prints().filter(|it| is_printer && !it.is_glob())?;
        Some((self.place(file)?.into_path()?, text.known()?.into()))
    }

    /// What it prints, without the last newline. A glob stands for the names that it matches.
    pub(super) fn prints(&self) -> Option<Word> {
        let path = |path: &Path| Word::literal(path.as_os_str().as_encoded_bytes());
        let plain = |word: &Word| !word.text.starts_with(b"-") && !word.text.contains(&b'\\');
        match (self.program(), self.arguments()) {
            ("cat", []) => self.input.clone(),
            ("echo", words) if words.iter().all(plain) => Some(Word::joined(words)),
            ("printf", words) => {
                formatted(words).map(|it| Word::literal(it.trim_end_with(|c| c == '\n')))
            }
            // Once stands for again and again.
            ("yes", []) => Some(Word::literal("y")),
            ("yes", words) => Some(Word::joined(words)),
            ("pwd", []) => self.folder().map(path),
            ("git", [verb, what])
                if (verb.as_str(), what.as_str()) == ("rev-parse", "--show-toplevel") =>
            {
                self.folder()?
                    .ancestors()
                    .find(|folder| folder.join(".git").exists())
                    .map(path)
            }
            ("find", words) => found(words).or_else(|| self.output_as_listing()),
            _ => self.output_as_listing(),
        }
    }
}

/// What `printf` prints, if its format has nothing but line ends, tabs and one `%s` at most.
fn formatted(words: &[Word]) -> Option<BString> {
    let (format, values) = words.split_first()?;
    let format = format.known()?.replace("\\n", "\n").replace("\\t", "\t");
    let (before, after) = format.split_once_str("%s").unwrap_or((&format, b""));
    if [before, after]
        .iter()
        .any(|it| it.find_byteset("%\\").is_some())
    {
        return None;
    } else if values.is_empty() || before.len() == format.len() {
        return Some([before, after].concat().into());
    }
    let filled =
        |value: &Word| Some([before, value.path()?.as_os_str().as_encoded_bytes(), after].concat());
    let parts: Option<Vec<_>> = values.iter().map(filled).collect();
    Some(parts?.concat().into())
}

/// What `find` finds with these arguments, if it only selects by name under one folder.
pub(super) fn found(arguments: &[Word]) -> Option<Word> {
    let (root, mut tests) = arguments.split_first()?;
    let (mut name, mut between) = (None, "/**/");
    while let Some((test, rest)) = tests.split_first() {
        tests = match (test.as_str(), rest) {
            ("-print" | "-print0", _) => rest,
            ("-type", [kind, rest @ ..]) if kind.as_str() == "f" => rest,
            ("-maxdepth", [depth, rest @ ..]) if depth.as_str() == "1" => {
                between = "/";
                rest
            }
            ("-name", [pattern, rest @ ..]) if name.is_none() => {
                name = Some(pattern.known()?.as_bytes());
                rest
            }
            _ => return None,
        };
    }
    let below = [between.as_bytes(), name.unwrap_or(b"*")].concat();
    Some(root.followed_by(&Word::matching(below, true)))
}
