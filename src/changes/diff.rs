//! A selection as a patch. git words it, so binary files, modes and odd names come out as
//! `git apply` wants them. The objects go to a temporary store, since `.git` may be read-only.

use gix::ObjectId;
use gix::objs::tree::Editor;
use gix::objs::{Kind, Tree, Write};

use crate::error::{Context, Result};
use crate::git::{self, Content, Mode, Oid};
use crate::path::RepoPath;
use crate::work::Work;

#[derive(Debug, Clone, Copy)]
pub struct DiffStyle {
    pub stat: bool,
    pub color: bool,
}

/// From `base` to these files.
pub fn diff(
    work: &Work,
    base: Option<Oid>,
    files: &[(RepoPath, Option<Content>)],
    style: DiffStyle,
) -> Result<Vec<u8>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let repo = work.repo()?;
    let folder = tempfile::tempdir_in(work.ledger().folder())
        .or_else(|_| tempfile::tempdir())
        .context("cannot make a temporary folder")?;
    let hash = repo.gix().object_hash();
    let store = gix::odb::loose::Store::at(folder.path(), hash);
    let editor = || Editor::new(Tree::empty(), &gix::objs::find::Never, hash);
    let mut trees = [editor(), editor()];
    for (path, new) in files {
        let old = repo.content(base, path)?;
        for (tree, content) in trees.iter_mut().zip([&old, new]) {
            let Some(Content { mode, bytes }) = content else {
                continue;
            };
            let id = match mode {
                Mode::Gitlink => ObjectId::from_hex(bytes)?,
                _ => store.write_buf(Kind::Blob, bytes)?,
            };
            tree.upsert(path.names(), mode.tree_kind(), id)?;
        }
    }
    let [old, new] = trees.map(|mut tree| tree.write(|tree| store.write(tree)));
    let mut command = git::command(work.checkout());
    command
        .env("GIT_OBJECT_DIRECTORY", folder.path())
        .args(["diff-tree", "-r", "--find-renames"])
        .arg(if style.stat { "--stat" } else { "--binary" })
        .arg(if style.color {
            "--color=always"
        } else {
            "--no-color"
        });
    git::output(command.args([old?.to_string(), new?.to_string()]), &[])
}
