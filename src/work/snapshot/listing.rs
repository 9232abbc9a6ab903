//! The names in one folder, sorted into those that git knows and the rest.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::os::fd::OwnedFd;

use bstr::{BString, ByteSlice};
use gix::index::{Entry, State, entry::Mode};
use rustix::fs::{Dir, FileType};
use serde::{Deserialize, Serialize};

use super::folder::{ATTRIBUTES_FILE, IGNORE_FILE, Rules};
use super::memo::Key;
use super::stat::Found;
use crate::files::TEMP_PREFIX;

/// What git knows to be directly in a folder.
pub struct Children<'a> {
    pub files: Vec<(&'a [u8], &'a Entry)>,
    /// Each with all the entries below it.
    pub folders: Vec<(&'a [u8], &'a [Entry])>,
}

impl<'a> Children<'a> {
    /// `entries` are all those below a folder whose path, with its slash, is `skip` bytes long.
    pub fn of(index: &'a State, mut entries: &'a [Entry], skip: usize) -> Self {
        let name = |entry: &Entry| entry.path(index).as_bytes().get(skip..).unwrap_or_default();
        let mut children = Self {
            files: Vec::with_capacity(entries.len().min(128)),
            folders: Vec::new(),
        };
        while let [first, rest @ ..] = entries {
            let path = name(first);
            if let Some(slash) = path.find_byte(b'/') {
                let count = rest.partition_point(|entry| name(entry).starts_with(&path[..=slash]));
                children.folders.push((&path[..slash], &entries[..=count]));
                entries = &rest[count..];
            } else {
                // A conflict has several entries.
                if children.files.last().is_none_or(|(last, _)| *last != path) {
                    children.files.push((path, first));
                }
                entries = rest;
            }
        }
        children
    }

    pub fn is_submodule(&self, name: &[u8]) -> bool {
        let at = self.files.binary_search_by_key(&name, |(name, _)| name);
        at.is_ok_and(|at| self.files[at].1.mode == Mode::COMMIT)
    }

    /// Each name, and whether it is expected to be a folder.
    fn names(&self) -> impl Iterator<Item = (&'a [u8], bool)> {
        let files = self
            .files
            .iter()
            .map(|(name, entry)| (*name, entry.mode == Mode::COMMIT));
        files.chain(self.folders.iter().map(|(name, _)| (*name, true)))
    }
}

impl Hash for Children<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        for (name, is_folder) in self.names() {
            state.write(name);
            state.write(if is_folder { b"/" } else { b"\0" });
        }
    }
}

/// How git compares names here: `core.ignoreCase` and `core.precomposeUnicode`, as on macOS.
#[derive(Clone, Copy, Hash)]
pub struct Spelling {
    pub ignore_case: bool,
    pub precompose: bool,
}

impl Spelling {
    fn fold(self, name: &[u8]) -> Cow<'_, [u8]> {
        if self.ignore_case {
            name.to_ascii_lowercase().into()
        } else {
            name.into()
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Markers {
    pub ignore_file: bool,
    pub attributes_file: bool,
    pub dot_git: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listing {
    pub markers: Markers,
    /// The digest of the rules that were applied.
    pub rules: Key,
    pub untracked: Vec<Untracked>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Untracked {
    pub name: BString,
    pub is_folder: bool,
    pub ignored: bool,
}

impl Listing {
    /// Reads the folder. No rules are applied yet.
    pub fn read(
        folder: &OwnedFd,
        known: &Children,
        spelling: Spelling,
    ) -> rustix::io::Result<Self> {
        let fold = |(name, is_folder)| (spelling.fold(name), is_folder);
        let names: HashSet<_, foldhash::fast::RandomState> = known.names().map(fold).collect();
        let mut listing = Self::default();
        for item in Dir::read_from(folder)? {
            let item = item?;
            let mut name = Cow::Borrowed(item.file_name().to_bytes().as_bstr());
            if spelling.precompose {
                name = gix::utils::str::precompose_bstr(name);
            }
            let name = name.as_bytes();
            listing.markers.ignore_file |= name == IGNORE_FILE;
            listing.markers.attributes_file |= name == ATTRIBUTES_FILE;
            listing.markers.dot_git |= name == b".git";
            if matches!(name, b"." | b".." | b".git") || name.starts_with(TEMP_PREFIX.as_bytes()) {
                continue;
            }
            let is_folder = match item.file_type() {
                FileType::Unknown => Found::at(folder, name) == Found::Folder,
                kind => kind == FileType::Directory,
            };
            let is_known = names.contains(&(spelling.fold(name), is_folder))
                || (!is_folder && known.is_submodule(name));
            if !is_known {
                listing.untracked.push(Untracked {
                    name: name.into(),
                    is_folder,
                    ignored: false,
                });
            }
        }
        listing
            .untracked
            .sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(listing)
    }

    pub fn apply(&mut self, rules: &Rules, folder: &[u8]) {
        self.rules = rules.digest;
        for item in &mut self.untracked {
            item.ignored = rules.ignore(&[folder, &item.name].concat(), item.is_folder);
        }
    }
}
