//! One program with its arguments, folder and streams.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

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

    /// Reads its arguments; see [`Options::parse`].
    pub fn options(&self, spec: &'static str) -> Options {
        Options::parse(self.arguments(), spec)
    }
}
