//! One program with its arguments, folder and streams.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::{Git, Naming, Options, Place, Word, effects};
use crate::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Invocation {
    pub(super) words: Vec<Word>,
    pub(super) folder: Option<PathBuf>,
    /// The variables that the script itself sets for it; of two with one name the later counts.
    pub(super) env: Vec<(String, Word)>,
    /// The text on stdin, without its last newline.
    pub(super) input: Option<Word>,
    /// The file on stdin.
    pub(super) source: Option<Word>,
    /// The file on stdout.
    pub(super) output: Option<(Word, Naming)>,
    /// It runs only if the one before it succeeds.
    pub follows_success: bool,
}

/// As shell text, with `…` for what is unknown.
impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelt = |word: &Word| match word.known() {
            Some(text) if word.is_glob() => text::plain(text),
            Some(text) => text::shell_word(text),
            None => "…".to_owned(),
        };
        f.write_str(&self.words.iter().map(spelt).collect::<Vec<_>>().join(" "))
    }
}

impl Invocation {
    /// The program's name. Empty if it is unknown, or may be a project's own, like `./rm`.
    pub fn program(&self) -> &str {
        let path = self.words.first().map_or("", Word::as_str);
        let Some((folder, name)) = path.rsplit_once('/') else {
            return path;
        };
        let installed = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"]
            .contains(&folder)
            || folder.ends_with("node_modules/.bin")
            || folder.ends_with("venv/bin");
        if installed || matches!(name, "git" | "onetree") {
            name
        } else {
            ""
        }
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The text on its stdin, where the script gives it.
    pub fn input(&self) -> Option<&Word> {
        self.input.as_ref()
    }

    /// Where it runs, unless a `cd` went somewhere unknown.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The value that the script gives this environment variable.
    pub fn variable(&self, name: &str) -> Option<&Word> {
        self.env
            .iter()
            .rfind(|(set, _)| set == name)
            .map(|(_, value)| value)
    }

    /// Whether its words say all there is to it, so that it can be typed again.
    pub fn is_plain(&self) -> bool {
        self.env.is_empty()
            && self.input.is_none()
            && self.words.iter().all(|word| word.path().is_some())
    }

    pub fn is_redirected(&self) -> bool {
        self.source.is_some() || self.output.is_some()
    }

    /// An argument as it reaches the program, if that is known.
    pub fn expanded(&self, word: &Word) -> Option<Vec<OsString>> {
        let as_written = vec![OsStr::from_bytes(word.known()?).to_owned()];
        let found = match self.place(word).filter(Place::is_glob) {
            Some(place) => Vec::from_iter(place.list()?.into_iter().map(OsString::from)),
            None => Vec::new(),
        };
        Some(if found.is_empty() { as_written } else { found })
    }

    /// Whether it is known to change nothing.
    pub fn only_reads(&self) -> bool {
        self.output.is_none() && effects::only_reads(self, Git::of(self).as_ref())
    }

    /// The files that an operand stands for.
    pub fn place(&self, word: &Word) -> Option<Place> {
        Place::new(self.folder(), word)
    }

    /// The file that its output takes the place of.
    pub fn output_file(&self) -> Option<&Word> {
        let output = self.output.as_ref().filter(|it| it.1 == Naming::Replace);
        output.map(|(file, _)| file)
    }

    /// Moves it as `cd folder` would.
    pub(super) fn enter(&mut self, folder: &Word) {
        if !folder.text.is_empty() {
            self.folder = self.place(folder).and_then(Place::into_path);
        }
    }

    /// For what a runner such as `npx` starts: it may find another program of that name, or
    /// install things first, so this never counts as only reading.
    pub(super) fn distrust(&mut self) {
        self.env.push(("PATH".to_owned(), Word::unknown()));
    }

    /// Whether `argv` fits, given that an unknown word or a glob can become any arguments.
    pub(super) fn may_be(&self, argv: &[&[u8]]) -> bool {
        let (Some(program), Some((name, argv))) = (self.words.first(), argv.split_first()) else {
            return false;
        };
        if program.text.rsplit_str("/").next() != name.rsplit_str("/").next() {
            return false;
        }
        // `fits[n]`: the words so far can be the first `n` arguments.
        let mut fits = vec![false; argv.len() + 1];
        fits[0] = true;
        for word in self.arguments() {
            match word.known().filter(|_| !word.is_glob()) {
                Some(text) => {
                    for n in (0..argv.len()).rev() {
                        fits[n + 1] = fits[n] && argv[n] == text;
                    }
                    fits[0] = false;
                }
                None => (0..argv.len()).for_each(|n| fits[n + 1] |= fits[n]),
            }
        }
        fits[argv.len()]
    }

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

    /// Reads its arguments; see [`Options::parse`].
    pub fn options(&self, spec: &'static str) -> Options {
        Options::parse(self.arguments(), spec)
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
