//! Looking into commits. Trees are decoded once and kept, since paths come in clusters.

use std::collections::HashMap;
use std::rc::Rc;

use bstr::{BStr, ByteSlice};
use gix::ObjectId;
use gix::diff::tree::{Recorder, State, recorder::Change};
use gix::objs::tree::{Entry, EntryKind, name_order};
use gix::objs::{CommitRefIter, Data, Find, FindExt, Kind, Tree, TreeRef, WriteTo};

use super::{Edit, Mode, Oid, Repo};
use crate::error::{Context, Result};
use crate::path::RepoPath;

#[derive(Default)]
pub(super) struct TreeCache {
    roots: HashMap<ObjectId, ObjectId>,
    trees: HashMap<ObjectId, Rc<Tree>>,
}

impl Repo {
    /// The file, symlink or gitlink at `path` in `commit`. A folder is no entry.
    pub fn entry(
        &self,
        commit: impl Into<Option<Oid>>,
        path: &RepoPath,
    ) -> Result<Option<(Mode, ObjectId)>> {
        self.entry_in_tree(self.root_tree(commit)?, path)
    }

    pub fn entry_in_tree(
        &self,
        root: ObjectId,
        path: &RepoPath,
    ) -> Result<Option<(Mode, ObjectId)>> {
        Ok(self.look_up(root, path, false)?.as_ref().and_then(leaf))
    }

    /// Whether `commit` has a file or a folder at `path`.
    pub fn holds(&self, commit: Option<Oid>, path: &RepoPath) -> Result<bool> {
        Ok(self.entry(commit, path)?.is_some() || self.folder(commit, path)?.is_some())
    }

    /// The tree of the folder at `path` in `commit`.
    pub fn folder(&self, commit: Option<Oid>, path: &RepoPath) -> Result<Option<ObjectId>> {
        let found = self.look_up(self.root_tree(commit)?, path, true)?;
        Ok(found.map(|entry| entry.oid))
    }

    fn look_up(&self, root: ObjectId, path: &RepoPath, is_folder: bool) -> Result<Option<Entry>> {
        let mut tree = self.tree(root)?;
        let mut rest = path.as_bytes();
        while let Some((folder, below)) = rest.split_once_str("/") {
            let Some(id) = find(&tree, folder.into(), true).map(|entry| entry.oid) else {
                return Ok(None);
            };
            (tree, rest) = (self.tree(id)?, below);
        }
        Ok(find(&tree, rest.into(), is_folder).cloned())
    }

    /// The commit's tree. With no commit, the empty tree.
    pub fn root_tree(&self, commit: impl Into<Option<Oid>>) -> Result<ObjectId> {
        let hash = self.gix().object_hash();
        let Some(Oid(commit)) = commit.into() else {
            return Ok(ObjectId::empty_tree(hash));
        };
        if let Some(root) = self.trees.borrow().roots.get(&commit) {
            return Ok(*root);
        }
        let root = CommitRefIter::from_bytes(&self.object(commit, Kind::Commit)?, hash)
            .tree_id()
            .with_context(|| format!("cannot read commit {commit}"))?;
        self.trees.borrow_mut().roots.insert(commit, root);
        Ok(root)
    }

    pub fn tree(&self, id: ObjectId) -> Result<Rc<Tree>> {
        if let Some(tree) = self.trees.borrow().trees.get(&id) {
            return Ok(Rc::clone(tree));
        }
        let bytes = self.object(id, Kind::Tree)?;
        let tree = TreeRef::from_bytes(&bytes, id.kind());
        let tree = Rc::new(Tree::from(
            tree.with_context(|| format!("cannot read tree {id}"))?,
        ));
        self.trees.borrow_mut().trees.insert(id, Rc::clone(&tree));
        Ok(tree)
    }

    /// The paths whose entries differ between two commits, sorted.
    pub fn changed_between(
        &self,
        before: impl Into<Option<Oid>>,
        after: impl Into<Option<Oid>>,
    ) -> Result<Vec<RepoPath>> {
        let edits = self.edits_between(self.root_tree(before)?, self.root_tree(after)?)?;
        Ok(edits.into_iter().map(|edit| edit.path).collect())
    }

    /// The edits that turn one tree into another, sorted by path.
    pub fn edits_between(&self, before: ObjectId, after: ObjectId) -> Result<Vec<Edit>> {
        let (mut old, mut new, mut found) = (Vec::new(), Vec::new(), Recorder::default());
        let old = self.find_tree_iter(&before, &mut old)?;
        let new = self.find_tree_iter(&after, &mut new)?;
        gix::diff::tree(old, new, State::default(), self, &mut found)?;
        let edit = |change| {
            let (path, entry) = match change {
                Change::Deletion { entry_mode, .. } if entry_mode.is_tree() => return None,
                Change::Deletion { path, .. } => (path, None),
                Change::Addition {
                    path,
                    entry_mode,
                    oid,
                    ..
                }
                | Change::Modification {
                    path,
                    entry_mode,
                    oid,
                    ..
                } => (path, Some((Mode::of_tree(entry_mode)?, oid))),
            };
            RepoPath::new(path).map(|path| Edit { path, entry })
        };
        let mut edits: Vec<_> = found.records.into_iter().filter_map(edit).collect();
        edits.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(edits)
    }
}

/// Gives gix the trees that are already read, and those that a partial clone has to fetch.
impl Find for Repo {
    fn try_find<'a>(
        &self,
        id: &gix::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix::Result<Option<Data<'a>>> {
        buffer.clear();
        let read = match self.trees.borrow().trees.get(id) {
            Some(tree) => tree.write_to(buffer),
            None => (self
                .object(id.to_owned(), Kind::Tree)
                .map(|bytes| *buffer = bytes))
            .map_err(|error| std::io::Error::other(error.to_string())),
        };
        read.map_err(gix::Error::from_error)?;
        Ok(Some(Data::new(buffer, Kind::Tree, id.kind())))
    }
}

fn find<'a>(tree: &'a Tree, name: &BStr, is_folder: bool) -> Option<&'a Entry> {
    let order = |entry: &Entry| {
        name_order(
            entry.filename.as_ref(),
            entry.mode.is_tree(),
            name,
            is_folder,
        )
    };
    tree.entries
        .binary_search_by(order)
        .ok()
        .map(|at| &tree.entries[at])
}

fn leaf(entry: &Entry) -> Option<(Mode, ObjectId)> {
    Some((Mode::of_tree(entry.mode)?, entry.oid))
}

impl Mode {
    /// `None` for a folder.
    pub fn of_tree(mode: gix::objs::tree::EntryMode) -> Option<Self> {
        match mode.kind() {
            EntryKind::Tree => None,
            EntryKind::Blob => Some(Self::File),
            EntryKind::BlobExecutable => Some(Self::Executable),
            EntryKind::Link => Some(Self::Symlink),
            EntryKind::Commit => Some(Self::Gitlink),
        }
    }
}
