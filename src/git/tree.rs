//! Looking into commits. Trees are decoded once and kept, since paths come in clusters.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;

use bstr::{BStr, ByteSlice};
use gix::ObjectId;
use gix::objs::tree::{Entry, EntryKind, name_order};
use gix::objs::{CommitRefIter, Kind, Tree, TreeRef};

use super::{Mode, Oid, Repo};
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
        let root = self.root_tree(commit)?;
        Ok(self.look_up(root, path, false)?.is_some() || self.look_up(root, path, true)?.is_some())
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
        self.changed_between_trees(self.root_tree(before)?, self.root_tree(after)?)
    }

    pub fn changed_between_trees(
        &self,
        before: ObjectId,
        after: ObjectId,
    ) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        self.compare(b"", before, after, &mut paths)?;
        Ok(paths)
    }

    fn compare(
        &self,
        prefix: &[u8],
        before: ObjectId,
        after: ObjectId,
        paths: &mut Vec<RepoPath>,
    ) -> Result<()> {
        if before == after {
            return Ok(());
        }
        let empty = ObjectId::empty_tree(before.kind());
        let (before, after) = (self.tree(before)?, self.tree(after)?);
        let (mut before, mut after) = (
            before.entries.iter().peekable(),
            after.entries.iter().peekable(),
        );
        loop {
            let (old, new) = match (before.peek(), after.peek()) {
                (Some(old), Some(new)) => match old.cmp(new) {
                    Ordering::Less => (before.next(), None),
                    Ordering::Greater => (None, after.next()),
                    Ordering::Equal => (before.next(), after.next()),
                },
                _ => (before.next(), after.next()),
            };
            let Some(entry) = old.or(new) else {
                return Ok(());
            };
            if entry.mode.is_tree() {
                let id = |entry: Option<&Entry>| entry.map_or(empty, |entry| entry.oid);
                self.compare(
                    &[prefix, &entry.filename, b"/"].concat(),
                    id(old),
                    id(new),
                    paths,
                )?;
            } else if old.and_then(leaf) != new.and_then(leaf) {
                paths.extend(RepoPath::new([prefix, &entry.filename].concat()));
            }
        }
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
