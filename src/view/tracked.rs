//! The paths that a view is to hold, worked out without reading all of HEAD's trees.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use gix::index::State;

use super::{Changes, index};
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
        let indexed = index
            .entries()
            .iter()
            .map(|entry| (entry.path(index).as_bytes(), index::mode(entry)));
        let all = indexed
            .filter(|(path, _)| !overrides.contains_key(path))
            .chain(overrides.clone());
        let (mut folders, mut links, mut last) = (BTreeSet::from([&b""[..]]), Vec::new(), &b""[..]);
        for (path, mode) in all.filter_map(|(path, mode)| Some((path, mode?))) {
            let folder = path.rsplit_once_str("/").map_or(last, |(folder, _)| folder);
            if std::mem::replace(&mut last, folder) != folder {
                folders.extend(path.find_iter("/").map(|end| &path[..end]));
            }
            if matches!(mode, Mode::Symlink | Mode::Gitlink) {
                links.extend(RepoPath::new(path).zip(Some(mode)));
            }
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

    pub fn has_folder(&self, path: &[u8]) -> bool {
        self.folders.contains(path)
    }
}
