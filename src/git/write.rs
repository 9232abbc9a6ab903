//! Writes blobs, trees and commits into the object store.

use std::collections::BTreeMap;
use std::fs::File;
use std::time::SystemTime;

use bstr::ByteSlice;
use gix::ObjectId;
use gix::objs::tree::{Editor, EntryKind};
use gix::objs::{Kind, Tree, Write, WriteTo};
use gix::validate::path::component;

use super::{Content, Mode, Oid, Repo};
use crate::error::{Context, Error, Result};
use crate::path::RepoPath;
use crate::text;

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
        if self.has_unknown_extension() {
            let mut command = super::command(self.checkout());
            command.args(["hash-object", "-w", "--stdin", "-t", &kind.to_string()]);
            let hex = super::output(&mut command, bytes)?;
            return Ok(Oid::parse(&hex)?.0);
        }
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
        let root = self.tree(self.root_tree(commit)?)?;
        let mut editor = Editor::new(Tree::clone(&root), self, self.gix().object_hash());
        let by_path = BTreeMap::from_iter(edits.iter().map(|edit| (&edit.path, edit.entry)));
        for edit in edits.iter().filter(|edit| edit.entry.is_none()) {
            editor.remove_if_leaf(edit.path.names())?;
        }
        for Edit { path, entry } in edits {
            let Some((mode, id)) = *entry else { continue };
            check_names(path, mode)?;
            self.check_room(commit, path, &by_path)?;
            editor.upsert(path.names(), mode.tree_kind(), id)?;
        }
        editor.write(|tree| self.store_object(tree))
    }

    /// Fails if a file at `path` would displace anything, which gix's editor does in silence.
    fn check_room(
        &self,
        commit: Option<Oid>,
        path: &RepoPath,
        edits: &BTreeMap<&RepoPath, Option<(Mode, ObjectId)>>,
    ) -> Result<()> {
        let refuse = |at: &RepoPath, what, hint| {
            let name = text::plain(at.file_name());
            Err(Error::new(format!("cannot commit {path}: in HEAD, {name} is {what}")).hint(hint))
        };
        let bytes = path.as_bytes();
        for above in bytes
            .find_iter("/")
            .filter_map(|end| RepoPath::new(&bytes[..end]))
        {
            match edits
                .get(&above)
                .map_or_else(|| self.entry(commit, &above), |entry| Ok(*entry))?
            {
                Some((Mode::Gitlink, _)) => {
                    return refuse(&above, "a submodule", "run the commit inside the submodule");
                }
                Some(_) => return refuse(&above, "a file", REMOVAL_FIRST),
                None => {}
            }
        }
        if self.entry(commit, path)?.is_none() {
            for old in self.old_spellings(commit, path)? {
                if self.entry(commit, &old)?.is_some() && edits.get(&old) != Some(&None) {
                    let message = format!("cannot commit {path}: in HEAD, it is spelt {old}");
                    return Err(Error::new(message).hint(REMOVAL_FIRST));
                }
            }
        }
        let Some(folder) = self.folder(commit, path)? else {
            return Ok(());
        };
        let inside = self.edits_between(folder, self.root_tree(None)?)?;
        let is_removed = |file: &Edit| {
            path.join(file.path.as_bytes())
                .is_some_and(|file| edits.get(&file) == Some(&None))
        };
        match inside.iter().all(is_removed) {
            true => Ok(()),
            false => refuse(path, "a folder", REMOVAL_FIRST),
        }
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
fn check_names(path: &RepoPath, mode: Mode) -> Result<()> {
    let options = component::Options {
        protect_windows: false,
        protect_hfs: cfg!(target_os = "macos"),
        protect_ntfs: true,
    };
    let link = (mode == Mode::Symlink).then_some(component::Mode::Symlink);
    path.names()
        .try_for_each(|name| component(name, link, options).map(drop))
        .with_context(|| format!("git does not allow the name {path}"))
}

const REMOVAL_FIRST: &str = "its removal must be committed first, or in the same commit; `onetree status` shows whose it is";
