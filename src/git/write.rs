//! Writes blobs, trees and commits into the object store.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::SystemTime;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Kind, Tree, Write, WriteTo};
use gix::validate::path::component;

use super::{Content, Mode, Oid, Repo};
use crate::error::{Context, Error, Result};
use crate::path::RepoPath;

/// What one path is to hold. `None` removes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: RepoPath,
    pub entry: Option<(Mode, ObjectId)>,
}

impl Repo {
    /// Stores a file's content and returns its entry.
    pub fn store(&self, content: &Content) -> Result<(Mode, ObjectId)> {
        let id = match content.mode {
            Mode::Gitlink => ObjectId::from_hex(&content.bytes).context("not a commit's id")?,
            _ => self.store_bytes(Kind::Blob, &content.bytes)?,
        };
        Ok((content.mode, id))
    }

    pub fn store_object(&self, object: &impl WriteTo) -> Result<ObjectId> {
        let mut bytes = Vec::new();
        object
            .write_to(&mut bytes)
            .with_context(|| format!("cannot encode a {}", object.kind()))?;
        self.store_bytes(object.kind(), &bytes)
    }

    fn store_bytes(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId> {
        let id = self.hash(kind, bytes)?;
        // An old unreachable copy would be pruned by a running gc, so it is made young again. A
        // packed copy cannot be, and gets a loose twin.
        let hex = id.to_string();
        let loose = self
            .checkout()
            .common_dir
            .join("objects")
            .join(&hex[..2])
            .join(&hex[2..]);
        if File::open(loose)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .is_ok()
        {
            return Ok(id);
        }
        let written = self.gix().objects.write_buf_with_known_id(kind, bytes, id);
        written.context("cannot write to git's object store")
    }

    pub fn hash(&self, kind: Kind, bytes: &[u8]) -> Result<ObjectId> {
        gix::objs::compute_hash(self.gix().object_hash(), kind, bytes)
            .context("cannot hash an object")
    }

    /// Stores the tree of `commit` with `edits` applied. Only the folders above them are read.
    ///
    /// Nothing else leaves the tree: a file cannot take a folder's place, or the reverse, unless
    /// the edits also remove what was there.
    pub fn tree_with(&self, commit: Option<Oid>, edits: &[Edit]) -> Result<ObjectId> {
        let edits: Vec<_> = edits
            .iter()
            .map(|edit| (edit.path.as_bytes(), edit))
            .collect();
        self.store_object(&self.edited(self.root_tree(commit)?, edits)?)
    }

    /// The edits that turn one tree into another.
    pub fn edits_between(&self, before: ObjectId, after: ObjectId) -> Result<Vec<Edit>> {
        let edit = |path| {
            Ok(Edit {
                entry: self.entry_in_tree(after, &path)?,
                path,
            })
        };
        self.changed_between_trees(before, after)?
            .into_iter()
            .map(edit)
            .collect()
    }

    /// `edits` are paired with their paths relative to this tree.
    fn edited(&self, tree: ObjectId, edits: Vec<(&[u8], &Edit)>) -> Result<Tree> {
        let old = self.tree(tree)?;
        let mut entries: BTreeMap<&[u8], (EntryKind, ObjectId)> = old
            .entries
            .iter()
            .map(|entry| (&entry.filename[..], (entry.mode.kind(), entry.oid)))
            .collect();
        let mut folders: BTreeMap<&[u8], Vec<(&[u8], &Edit)>> = BTreeMap::new();
        let mut files = Vec::new();
        for (rest, edit) in edits {
            match (rest.split_once_str("/"), edit.entry) {
                (Some((name, below)), _) => folders.entry(name).or_default().push((below, edit)),
                (None, Some(entry)) => files.push((rest, entry, edit)),
                (None, None) if matches!(entries.get(rest), Some((EntryKind::Tree, _))) => {}
                (None, None) => drop(entries.remove(rest)),
            }
        }
        for (name, edits) in folders {
            let addition = edits
                .iter()
                .find(|(_, edit)| edit.entry.is_some())
                .map(|(_, edit)| *edit);
            let old = match (entries.get(name), addition) {
                (Some((EntryKind::Tree, id)), _) => *id,
                (_, None) => continue,
                (Some((kind, _)), Some(edit)) => return Err(in_the_way(edit, name, *kind)),
                (None, Some(edit)) => {
                    check_name(name, edit)?;
                    ObjectId::empty_tree(tree.kind())
                }
            };
            let folder = self.edited(old, edits)?;
            if folder.entries.is_empty() {
                entries.remove(name);
            } else {
                entries.insert(name, (EntryKind::Tree, self.store_object(&folder)?));
            }
        }
        for (name, (mode, id), edit) in files {
            check_name(name, edit)?;
            if let Some((EntryKind::Tree, _)) = entries.insert(name, (mode.tree_kind(), id)) {
                return Err(in_the_way(edit, name, EntryKind::Tree));
            }
        }
        let mut entries: Vec<_> = (entries.into_iter())
            .map(|(name, (kind, oid))| Entry {
                mode: kind.into(),
                filename: name.into(),
                oid,
            })
            .collect();
        entries.sort();
        Ok(Tree { entries })
    }
}

impl Mode {
    pub fn tree_kind(self) -> EntryKind {
        match self {
            Self::File => EntryKind::Blob,
            Self::Executable => EntryKind::BlobExecutable,
            Self::Symlink => EntryKind::Link,
            Self::Gitlink => EntryKind::Commit,
        }
    }
}

/// Refuses names that would be `.git` on some file system, as git does.
fn check_name(name: &[u8], edit: &Edit) -> Result<()> {
    let options = component::Options {
        protect_windows: false,
        protect_hfs: cfg!(target_os = "macos"),
        protect_ntfs: true,
    };
    let link = matches!(edit.entry, Some((Mode::Symlink, _))).then_some(component::Mode::Symlink);
    let checked = component(name.into(), link, options);
    checked
        .map(drop)
        .with_context(|| format!("git does not allow the name {}", edit.path))
}

fn in_the_way(edit: &Edit, name: &[u8], kind: EntryKind) -> Error {
    let (path, name) = (&edit.path, crate::text::plain(name));
    let (what, hint) = match kind {
        EntryKind::Commit => ("a submodule", "run the commit inside the submodule"),
        EntryKind::Tree => ("a folder", REMOVAL_FIRST),
        _ => ("a file", REMOVAL_FIRST),
    };
    Error::new(format!("cannot commit {path}: in HEAD, {name} is {what}")).hint(hint)
}

const REMOVAL_FIRST: &str = "its removal must be committed first, or in the same commit; `onetree status` shows whose it is";
