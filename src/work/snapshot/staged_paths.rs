//! Where the index differs from HEAD.
//!
//! A stat that matches the index only proves that the file is as *staged*. This comparison names
//! the paths for which that is not also "as committed". It reads only the trees that the index's
//! own tree cache does not vouch for.

use gix::ObjectId;
use gix::index::{Entry, State, entry::Flags, extension::Tree};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Mode, Oid, Repo};
use crate::path::RepoPath;

/// What a tree or the index has at a path.
#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub mode: Mode,
    pub id: Oid,
}

impl Blob {
    pub fn of_entry(entry: &Entry) -> Option<Self> {
        Self::new(entry.mode.to_tree_entry_mode()?, entry.id)
    }

    fn new(mode: gix::objs::tree::EntryMode, id: ObjectId) -> Option<Self> {
        Some(Self {
            mode: Mode::of_tree(mode)?,
            id: Oid(id),
        })
    }
}

/// A path whose index entry is missing, extra, in conflict or different.
#[derive(Clone, Serialize, Deserialize)]
pub struct StagedPath {
    pub path: RepoPath,
    pub committed: Option<Blob>,
}

/// Every path at which `index` differs from the tree of `head`, in path order.
pub fn find(repo: &Repo, index: &State, head: Option<Oid>) -> Result<Vec<StagedPath>> {
    let mut comparison = Comparison {
        repo,
        index,
        rest: index.entries(),
        found: Vec::new(),
    };
    comparison.tree(repo.root_tree(head)?, &mut Vec::new(), index.tree())?;
    comparison.added_while(|_| true);
    Ok(comparison.found)
}

/// Trees and the index sort alike, so one pass over both is enough.
struct Comparison<'a> {
    repo: &'a Repo,
    index: &'a State,
    rest: &'a [Entry],
    found: Vec<StagedPath>,
}

impl<'a> Comparison<'a> {
    /// `path` is empty or ends in a slash.
    fn tree(&mut self, id: ObjectId, path: &mut Vec<u8>, cached: Option<&Tree>) -> Result<()> {
        let vouched = cached.is_some_and(|tree| tree.num_entries.is_some() && tree.id == id);
        // A sparse index holds a whole folder as one entry. Nothing of it is on disk.
        let folded = self
            .rest
            .first()
            .is_some_and(|entry| entry.path(self.index) == path);
        if vouched || folded {
            self.take_while(|other| other.starts_with(path));
            return Ok(());
        }
        let tree = self.repo.tree(id)?;
        let folder = path.len();
        for item in &tree.entries {
            path.extend_from_slice(&item.filename);
            if item.mode.is_tree() {
                path.push(b'/');
            }
            self.added_while(|other| other < path.as_slice());
            if item.mode.is_tree() {
                let cached = cached.and_then(|tree| child(tree, &item.filename));
                self.tree(item.oid, path, cached)?;
            } else {
                self.file(path, Blob::new(item.mode, item.oid));
            }
            path.truncate(folder);
        }
        Ok(())
    }

    fn file(&mut self, path: &[u8], committed: Option<Blob>) {
        let same = match self.take_while(|other| other == path) {
            [entry] => has_content(entry) && Blob::of_entry(entry) == committed,
            _ => false,
        };
        if !same {
            self.add(path, committed);
        }
    }

    fn added_while(&mut self, before: impl Fn(&[u8]) -> bool) {
        for entry in self.take_while(before) {
            let path = entry.path(self.index);
            let repeated = self
                .found
                .last()
                .is_some_and(|last| last.path.as_bytes() == path);
            if !repeated {
                self.add(path, None);
            }
        }
    }

    fn add(&mut self, path: &[u8], committed: Option<Blob>) {
        self.found
            .extend(RepoPath::new(path).map(|path| StagedPath { path, committed }));
    }

    fn take_while(&mut self, wanted: impl Fn(&[u8]) -> bool) -> &'a [Entry] {
        let count = self
            .rest
            .iter()
            .take_while(|entry| wanted(entry.path(self.index)))
            .count();
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest;
        taken
    }
}

/// Whether the entry's id is content that the next `git commit` would take.
pub fn has_content(entry: &Entry) -> bool {
    !entry
        .flags
        .intersects(Flags::STAGE_MASK | Flags::INTENT_TO_ADD)
}

fn child<'t>(tree: &'t Tree, name: &[u8]) -> Option<&'t Tree> {
    let at = tree
        .children
        .binary_search_by(|child| child.name.as_slice().cmp(name))
        .ok()?;
    tree.children.get(at)
}
