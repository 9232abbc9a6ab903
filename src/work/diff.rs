//! A selection as a patch. git words it, so binary files, modes and odd names come out as
//! `git apply` wants them. The objects go to a temporary store, since `.git` may be read-only.

use gix::ObjectId;
use gix::objs::tree::{Editor, EntryKind};
use gix::objs::{Kind, Write};

use super::{Selected, Work};
use crate::error::{Context, Result};
use crate::git::{self, Content, Mode};
use crate::path::RepoPath;

#[derive(Debug, Clone, Copy)]
pub struct DiffStyle {
    pub stat: bool,
    pub color: bool,
}

impl Work {
    pub fn diff(&self, selected: &Selected, style: DiffStyle) -> Result<Vec<u8>> {
        if selected.changes.is_empty() {
            return Ok(Vec::new());
        }
        let repo = self.repo()?;
        let folder = tempfile::tempdir_in(self.ledger.folder())
            .or_else(|_| tempfile::tempdir())
            .context("cannot make a temporary folder")?;
        let hash = repo.gix().object_hash();
        let store = gix::odb::loose::Store::at(folder.path(), hash);
        let tree = |files: &mut dyn Iterator<Item = Result<(&RepoPath, Option<Content>)>>| -> Result<ObjectId> {
            let mut editor = Editor::new(gix::objs::Tree::empty(), &gix::objs::find::Never, hash);
            for file in files {
                let (path, Some(Content { mode, bytes })) = file? else { continue };
                let (kind, id) = match mode {
                    Mode::Gitlink => (EntryKind::Commit, ObjectId::from_hex(&bytes)?),
                    mode => (mode.tree_kind(), store.write_buf(Kind::Blob, &bytes)?),
                };
                editor.upsert(path.names(), kind, id)?;
            }
            Ok(editor.write(|tree| store.write(tree))?)
        };
        let changes = selected.changes.iter();
        let old = tree(&mut changes.clone().map(|change| {
            Ok((
                &change.path,
                repo.content(selected.head.commit, &change.path)?,
            ))
        }))?;
        let new = tree(&mut changes.map(|change| Ok((&change.path, change.content.clone()))))?;
        let mut command = git::command(&self.checkout);
        command.env("GIT_OBJECT_DIRECTORY", folder.path()).args([
            "diff-tree",
            "-r",
            "--find-renames",
        ]);
        command
            .arg(if style.stat { "--stat" } else { "--binary" })
            .arg(if style.color {
                "--color=always"
            } else {
                "--no-color"
            });
        git::output(command.args([old.to_string(), new.to_string()]), &[])
    }
}
