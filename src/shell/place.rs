//! The files that an operand stands for. Matching needs no listing, so it also works for files
//! that are gone.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix::glob::wildmatch;

use super::Word;
use crate::{limits, path};

/// An absolute path, or a glob below one.
#[derive(Clone, Debug)]
pub struct Place {
    base: PathBuf,
    /// The glob's components, from the first one with a wildcard.
    pattern: Vec<BString>,
    hidden: bool,
}

impl Place {
    /// `None` if the word is unknown, or relative to an unknown folder.
    pub fn new(folder: Option<&Path>, word: &Word) -> Option<Place> {
        let text = word
            .known()
            .filter(|text| (1..=limits::COMMAND_PATH_BYTES).contains(&text.len()))?;
        let mut base = PathBuf::from(if text.starts_with(b"/") {
            Path::new("/")
        } else {
            folder?
        });
        let patterns = word
            .glob
            .iter()
            .flat_map(|glob| glob.pattern.split_str("/"));
        let mut patterns = patterns.peekable();
        for name in text.split_str("/") {
            if patterns.peek().is_some_and(|pattern| has_wildcard(pattern)) {
                break;
            }
            patterns.next();
            base.push(OsStr::from_bytes(name));
        }
        let base = path::tidy(&base);
        (base.as_os_str().len() <= limits::COMMAND_PATH_BYTES).then(|| Place {
            base,
            pattern: patterns
                .filter(|it| !matches!(*it, b"" | b"."))
                .map(BString::from)
                .collect(),
            hidden: word.glob.as_ref().is_some_and(|glob| glob.hidden),
        })
    }

    /// The part before the first wildcard.
    pub fn base(&self) -> &Path {
        &self.base
    }

    pub fn is_glob(&self) -> bool {
        !self.pattern.is_empty()
    }

    pub fn into_path(self) -> Option<PathBuf> {
        self.pattern.is_empty().then_some(self.base)
    }

    /// The same place without symlinks in its folders; with `follow`, nor in its last name.
    pub fn resolved(&self, follow: bool) -> Place {
        let real = if follow || self.is_glob() {
            path::follow
        } else {
            path::resolve
        };
        Place {
            base: real(&self.base),
            ..self.clone()
        }
    }

    /// What the shell would expand it to now. `None` where that means walking a whole tree.
    pub fn list(&self) -> Option<Vec<PathBuf>> {
        self.pattern
            .iter()
            .try_fold(vec![self.base.clone()], |folders, pattern| {
                let entries = folders
                    .iter()
                    .flat_map(|folder| folder.read_dir())
                    .flatten()
                    .flatten();
                let found =
                    entries.filter(|entry| self.fits(pattern, entry.file_name().as_bytes()));
                (pattern != "**").then(|| found.map(|entry| entry.path()).collect())
            })
    }

    /// Whether `path` is one of the files or folders meant.
    pub fn is(&self, path: &Path) -> bool {
        self.matches(path).contains(&0)
    }

    /// Whether `path` is meant, or is in a folder that is.
    pub fn covers(&self, path: &Path) -> bool {
        !self.matches(path).is_empty()
    }

    /// The rest of `path` after [`Self::base`], in whichever spelling the disk accepts.
    pub fn below_base<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        crate::git::strip_folder(&self.base, path)
    }

    /// For each of `path` and its folders that is meant, how many levels above `path` it is.
    fn matches(&self, path: &Path) -> Vec<usize> {
        let Some(below) = self.below_base(path) else {
            return Vec::new();
        };
        let names: Vec<&[u8]> = below
            .components()
            .map(|it| Component::as_os_str(it).as_bytes())
            .collect();
        // The numbers of names that the pattern so far can have used up, in rising order.
        let mut used = vec![0];
        for pattern in &self.pattern {
            let fits = |at: usize| names.get(at).is_some_and(|name| self.fits(pattern, name));
            if pattern == "**" {
                let mut reached = false;
                let any_depth = (0..=names.len()).filter(|&at| {
                    reached = used.contains(&at) || reached && fits(at - 1);
                    reached
                });
                used = any_depth.collect();
            } else {
                used = used
                    .into_iter()
                    .filter(|&at| fits(at))
                    .map(|at| at + 1)
                    .collect();
            }
        }
        used.into_iter().map(|at| names.len() - at).collect()
    }

    fn fits(&self, pattern: &[u8], name: &[u8]) -> bool {
        (self.hidden || !name.starts_with(b".") || pattern.starts_with(b"."))
            && wildmatch(pattern.as_bstr(), name.as_bstr(), wildmatch::Mode::empty())
    }
}

fn has_wildcard(pattern: &[u8]) -> bool {
    let mut escaped = false;
    pattern.iter().any(|&byte| {
        let wild = !escaped && b"*?[".contains(&byte);
        escaped = !escaped && byte == b'\\';
        wild
    })
}
