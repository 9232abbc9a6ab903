//! The paths that a view is to hold, worked out without reading all of HEAD's trees.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use gix::index::State;

use super::index;
use super::request::Changes;
use crate::error::Result;
use crate::git::{Mode, Oid, Repo};
use crate::path::RepoPath;

/// The index, put right where it departs from HEAD, with the changes on top.
pub struct Tracked<'a> {
    index: &'a State,
    overrides: BTreeMap<&'a [u8], Option<Mode>>,
    /// Every folder that holds a tracked path. The root is the empty path.
    pub folders: BTreeSet<&'a [u8]>,
    /// The symlinks and submodules.
    pub links: Vec<(RepoPath, Mode)>,
}

impl<'a> Tracked<'a> {
    pub fn new(
        view: &Repo,
        index: &'a State,
        head: Option<Oid>,
        departed: &'a [RepoPath],
        changes: &'a Changes,
    ) -> Result<Self> {
        let mut overrides = BTreeMap::new();
        for path in departed {
            overrides.insert(
                path.as_bytes(),
                view.entry(head, path)?.map(|(mode, _)| mode),
            );
        }
        for (path, content) in changes {
            overrides.insert(
                path.as_bytes(),
                content.as_ref().map(|content| content.mode),
            );
        }
        let (mut folders, mut links) = (BTreeSet::from([&b""[..]]), Vec::new());
        // Returns the path's folder, with its slash.
        let mut add = |path: &'a [u8], mode| {
            if matches!(mode, Mode::Symlink | Mode::Gitlink) {
                links.extend(RepoPath::new(path).zip(Some(mode)));
            }
            let _ = path.rfind_iter("/").all(|end| folders.insert(&path[..end]));
            &path[..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)]
        };
        let mut last = &b""[..];
        for entry in index.entries() {
            let (path, mode) = (entry.path(index).as_bytes(), index::mode(entry));
            let beside_last = path
                .strip_prefix(last)
                .is_some_and(|name| !name.contains(&b'/'));
            let says_nothing = beside_last && matches!(mode, Some(Mode::File | Mode::Executable));
            if let Some(mode) = mode.filter(|_| !says_nothing && !overrides.contains_key(path)) {
                last = add(path, mode);
            }
        }
        for (path, mode) in &overrides {
            mode.map(|mode| add(path, mode));
        }
        Ok(Self {
            index,
            overrides,
            folders,
            links,
        })
    }

    pub fn has_file(&self, path: &RepoPath) -> bool {
        match self.overrides.get(path.as_bytes()) {
            Some(mode) => mode.is_some(),
            None => self.index.entry_by_path(path.as_bstr()).is_some(),
        }
    }

    pub fn has_file_named(&self, name: &str) -> bool {
        let is_named =
            |path: &[u8]| matches!(path.strip_suffix(name.as_bytes()), Some([] | [.., b'/']));
        let indexed = self
            .index
            .entries()
            .iter()
            .map(|entry| entry.path(self.index).as_bytes());
        indexed.chain(self.overrides.keys().copied()).any(is_named)
    }

    pub fn has_folder(&self, path: &[u8]) -> bool {
        self.folders.contains(path)
    }
}
