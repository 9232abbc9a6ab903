//! Writes single files in a view.
//!
//! Only those that differ are written, so builds stay warm, and those get the time of now, so builds
//! are never stale.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use super::disk;
use super::request::Changes;
use super::tracked::Tracked;
use crate::error::{Context, Error, Result};
use crate::git::{Checkout, Content, Mode, Oid, Repo, Spilled};
use crate::ledger::{Image, ImageId, OnDisk};
use crate::path::RepoPath;

pub struct Writer<'a> {
    pub view: &'a Checkout,
    pub head: Option<Oid>,
    pub changes: &'a Changes,
    pub tracked: &'a Tracked<'a>,
}

impl Writer<'_> {
    pub fn wanted(&self, repo: &Repo, path: &RepoPath) -> Result<Option<Content>> {
        match self.changes.get(path) {
            Some(content) => Spilled::load_any(content),
            None => repo.content(self.head, path),
        }
    }

    /// Makes these paths what they should be. Returns whether that changed any ignore rules.
    pub fn write_all(&self, paths: &BTreeSet<RepoPath>) -> Result<bool> {
        // Attributes say how the other files are written, and an open repository reads them once.
        let (first, rest): (Vec<_>, Vec<_>) = paths
            .iter()
            .partition(|path| path.file_name() == b".gitattributes");
        let mut rules_changed = false;
        for mut batch in [first, rest].into_iter().filter(|batch| !batch.is_empty()) {
            let repo = Repo::open(self.view)?;
            // Removals first: what goes may be another spelling of what comes.
            if self.view.ignores_case() {
                batch.sort_by_cached_key(|path| match self.changes.get(*path) {
                    Some(content) => content.is_some(),
                    None => repo.entry(self.head, path).is_ok_and(|it| it.is_some()),
                });
            }
            for path in batch {
                let changed = match self.wanted(&repo, path)? {
                    Some(content) => self.write(&repo, path, content),
                    None => self.remove(path),
                };
                let changed = changed.with_context(|| format!("cannot write {path}"))?;
                rules_changed |= changed && path.file_name() == b".gitignore";
            }
        }
        Ok(rules_changed)
    }

    fn write(
        &self,
        repo: &Repo,
        path: &RepoPath,
        Content { mode, bytes }: Content,
    ) -> Result<bool> {
        let file = self.view.absolute(path);
        disk::make_way(&self.view.root, path.as_path())?;
        let bytes = match mode {
            Mode::Gitlink => return Ok(false),
            Mode::Symlink => bytes,
            Mode::File | Mode::Executable => repo.to_worktree(path, &bytes)?,
        };
        if let Ok(old) = OnDisk::read(&file) {
            let id = ImageId::of(&bytes);
            if [
                Image::Saved { id, mode },
                Image::Large {
                    fingerprint: id,
                    mode,
                },
            ]
            .contains(&old.image)
            {
                return Ok(false);
            }
            if old.stamp.size == bytes.len() as u64 {
                // Python's bytecode cache, for one, knows a source by its size and whole seconds.
                disk::wait_for_another_second(old.stamp.modified);
            }
        }
        disk::remove(&file)?;
        if mode == Mode::Symlink {
            symlink(OsStr::from_bytes(&bytes), &file)?;
        } else {
            let permissions = if mode == Mode::Executable {
                0o777
            } else {
                0o666
            };
            File::options()
                .write(true)
                .create_new(true)
                .mode(permissions)
                .open(&file)?
                .write_all(&bytes)?;
        }
        Ok(true)
    }

    /// The folders that held only this go too, with any build output in them: Python would import
    /// an empty folder as a package.
    fn remove(&self, path: &RepoPath) -> Result<bool> {
        let unwanted = |path: &&Path| !self.tracked.has_folder(path.as_os_str().as_bytes());
        match path.as_path().ancestors().take_while(unwanted).last() {
            Some(top) => Ok(disk::remove_below(&self.view.root, top)?),
            None if self.view.absolute(path).join(".git").exists() => {
                Err(Error::new("it is still a submodule"))
            }
            None => Ok(false),
        }
    }
}
