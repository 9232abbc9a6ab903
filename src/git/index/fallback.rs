//! A split or sparse index: gix reads it, and git edits a private copy.

use std::path::Path;

use super::{Index, Staged};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{self, Edit, Repo};
use crate::path::RepoPath;

pub(super) fn staged<'a>(
    repo: &Repo,
    paths: impl IntoIterator<Item = &'a RepoPath>,
) -> Result<Vec<Staged>> {
    let index = repo.index()?;
    let find = |path: &RepoPath| {
        let bytes = path.as_bytes();
        if let Some(stages) = index.entry_range(bytes.into()) {
            let entry = &index.entries()[stages.start];
            return Ok(Staged::new(entry.mode.bits(), entry.id, entry.flags));
        }
        // A sparse index has one entry for a whole folder outside the cone.
        for slash in memchr::memchr_iter(b'/', bytes) {
            if let Some(folder) = index.entry_by_path(bytes[..=slash].into()) {
                let entry = repo.entry_in_tree(
                    folder.id,
                    &RepoPath::new(&bytes[slash + 1..]).unwrap_or_default(),
                )?;
                let listed = entry.is_some();
                return Ok(Staged {
                    entry,
                    listed,
                    skip_worktree: listed,
                    assume_unchanged: false,
                });
            }
        }
        Ok(Staged::default())
    };
    paths.into_iter().map(find).collect()
}

/// The input for `git update-index -z --index-info`.
pub(super) fn index_info(repo: &Repo, edits: &[Edit]) -> Vec<u8> {
    bstr::concat(edits.iter().map(|Edit { path, entry }| {
        let fields = match entry {
            Some((mode, id)) => format!("{:o} {id}\t", mode.tree_kind() as u16),
            None => format!("0 {}\t", repo.gix().object_hash().null()),
        };
        [fields.as_bytes(), path.as_bytes(), b"\0"].concat()
    }))
}

pub(super) fn write(repo: &Repo, index: &Index, edits: &[Edit], to: &Path) -> Result<()> {
    let git = |args: &[&str], input: &[u8]| {
        if input.is_empty() {
            return Ok(());
        }
        let mut command = git::command(repo.checkout());
        command.args([
            "--literal-pathspecs",
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "index.skipHash=false",
        ]);
        git::output(command.args(args).env("GIT_INDEX_FILE", to), input).map(drop)
    };
    let (entries, mut skipped, mut present) = (index_info(repo, edits), Vec::new(), Vec::new());
    for (edit, old) in edits
        .iter()
        .zip(staged(repo, edits.iter().map(|edit| &edit.path))?)
    {
        let path = [edit.path.as_bytes(), b"\0"].concat();
        match edit.entry {
            Some(_) if old.skip_worktree => skipped.extend(path),
            Some(_) => present.extend(path),
            None => {}
        }
    }
    index.copy_to(to)?;
    git(&["update-index", "-z", "--index-info"], &entries)?;
    git(
        &["update-index", "-z", "--skip-worktree", "--stdin"],
        &skipped,
    )?;
    // Only fills in stat data, which the next `git status` would do as well.
    git(
        &[
            "add",
            "--refresh",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ],
        &present,
    )
    .or_log();
    Ok(())
}
