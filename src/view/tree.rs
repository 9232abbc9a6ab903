//! Brings the files of a view, or of a submodule in it, to HEAD plus some changes.
//!
//! Only files that differ are written, so builds stay warm, and those get the time of now, so builds
//! are never stale. Ignored files, which is to say build output, are left alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix::ObjectId;
use serde::{Deserialize, Serialize};

use super::mirror::{Copied, Mirror};
use super::relocate::Relocation;
use super::{Caveat, Changes, Progress, Purpose, Report, dependencies, disk, git_dir, index};
use crate::error::{Context, Result};
use crate::git::{Checkout, Content, Head, Mode, Oid, Repo};
use crate::ledger::{Image, ImageId, Images, OnDisk};
use crate::path::RepoPath;
use crate::work::snapshot::{Copies, Snapshot};

/// What is the same for a view and for its submodules.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub purpose: Purpose,
    pub patterns: &'a [String],
    pub relocation: &'a Relocation,
    pub report: Report<'a>,
}

/// What onetree put in the tree and git's ignore rules may hide from a scan. While the tree is being
/// changed this record is away, so after a kill the view is built anew.
#[derive(Default, Serialize, Deserialize)]
struct Placed {
    changes: Vec<RepoPath>,
    mirrors: Vec<RepoPath>,
}

pub struct Tree {
    pub checkout: Checkout,
    pub head: Head,
    /// Holds the git folder and the records.
    state: PathBuf,
    /// The changed paths, as they were left on disk.
    given: BTreeMap<RepoPath, Image>,
    pub mirrors: Vec<RepoPath>,
    pub caveats: Vec<Caveat>,
}

impl Tree {
    pub fn enter(
        source: &Repo,
        root: PathBuf,
        state: PathBuf,
        head: Head,
        changes: &Changes,
        setup: Setup,
    ) -> Result<Self> {
        let git_dir = state.join("git");
        let checkout = Checkout {
            root,
            common_dir: git_dir.clone(),
            git_dir,
        };
        let (given, mirrors, caveats) = Default::default();
        let mut tree = Self {
            checkout,
            head,
            state,
            given,
            mirrors,
            caveats,
        };
        let record = tree.state.join("placed");
        let placed = disk::load(&record).filter(|_| tree.checkout.root.join(".git").is_file());
        disk::remove(&record)?;
        // Whatever the last command broke, starting over mends it.
        if placed.is_none_or(|placed| tree.update(source, changes, placed, setup).is_err()) {
            (setup.report)(Progress::Starting);
            for folder in [&tree.checkout.root, &tree.state] {
                disk::remove(folder)?;
                fs::create_dir_all(folder)?;
            }
            tree.update(source, changes, Placed::default(), setup)?;
        }
        let placed = Placed {
            changes: changes.keys().cloned().collect(),
            mirrors: tree.mirrors.clone(),
        };
        disk::store(&record, &placed)?;
        Ok(tree)
    }

    /// The tracked files that are no longer as they were given.
    pub fn changed_files(&self) -> Result<Vec<RepoPath>> {
        git_dir::set_head(&self.checkout, &self.head)?;
        let seen = self.scan(&Repo::open(&self.checkout)?)?.files.into_iter();
        let committed =
            seen.filter(|(path, seen)| seen.committed && !self.given.contains_key(path));
        let mut changed: Vec<_> = committed.map(|(path, _)| path).collect();
        for (path, given) in &self.given {
            if OnDisk::read(&self.checkout.absolute(path))?.image != *given {
                changed.push(path.clone());
            }
        }
        changed.sort();
        Ok(changed)
    }

    fn update(
        &mut self,
        source: &Repo,
        changes: &Changes,
        placed: Placed,
        setup: Setup,
    ) -> Result<()> {
        self.caveats.clear();
        git_dir::reset(source, &self.checkout, &self.head, setup.relocation)?;
        let view = Repo::open(&self.checkout)?;
        let head = self.head.commit;
        let (index, departed) = index::read(&view, head, setup.report)?;

        // What is tracked: the index, put right where it departs, with the changes on top.
        let mut modes = BTreeMap::new();
        for path in &departed {
            modes.insert(
                path.as_bytes(),
                view.entry(head, path)?.map(|(mode, _)| mode),
            );
        }
        modes.extend(changes.iter().map(|(path, content)| {
            (
                path.as_bytes(),
                content.as_ref().map(|content| content.mode),
            )
        }));
        let tracked = index
            .entries()
            .iter()
            .map(|entry| (entry.path(&index).as_bytes(), index::mode(entry)));
        let tracked = tracked
            .filter(|(path, _)| !modes.contains_key(path))
            .chain(modes.clone());
        let tracked: Vec<_> = tracked
            .filter_map(|(path, mode)| Some((path, mode?)))
            .collect();
        let folders = folders_of(tracked.iter().map(|(path, _)| *path));
        let is_tracked = |path: &RepoPath| match modes.get(path.as_bytes()) {
            Some(mode) => mode.is_some(),
            None => index.entry_by_path(path.as_bstr()).is_some(),
        };

        self.mirrors = match setup.purpose {
            Purpose::Rebase => placed
                .mirrors
                .iter()
                .filter(|path| !is_tracked(path) && !folders.contains(path.as_bytes()))
                .cloned()
                .collect(),
            _ => dependencies::find(
                source,
                &folders,
                &is_tracked,
                setup.patterns,
                &self.state.join("folders"),
            )?,
        };
        git_dir::exclude(source.checkout(), &self.checkout, &self.mirrors)?;
        for gone in placed
            .mirrors
            .iter()
            .filter(|path| !self.mirrors.contains(path))
        {
            self.remove(gone, &BTreeSet::from([]), false)?;
        }

        let mut paths: BTreeSet<_> = departed
            .iter()
            .chain(&placed.changes)
            .chain(changes.keys())
            .cloned()
            .collect();
        let mut settled = BTreeSet::new();
        // Taking a `.gitignore` away can uncover more leftovers.
        loop {
            paths.extend(
                self.scan(&view)?
                    .files
                    .into_keys()
                    .filter(|path| !settled.contains(path)),
            );
            if !self.write_all(&paths, changes, &folders)? {
                break;
            }
            settled.append(&mut paths);
        }
        git_dir::forget_objects(source.checkout(), &self.checkout)?;
        let staged = if setup.purpose == Purpose::Commit {
            changes
        } else {
            &Changes::new()
        };
        index::write(&view, &index, head, &departed, staged)?;

        for (path, mode) in tracked
            .into_iter()
            .filter(|(_, mode)| matches!(mode, Mode::Gitlink | Mode::Symlink))
        {
            let path = RepoPath::new(path).context("the index holds a path that leads outside")?;
            match mode {
                Mode::Gitlink => {
                    self.enter_submodule(source, &path, self.wanted(&view, &path, changes)?, setup)?
                }
                _ if self
                    .checkout
                    .absolute(&path)
                    .canonicalize()
                    .is_ok_and(|real| {
                        source.checkout().locate(&real).is_some()
                            && !real.starts_with(&setup.relocation.view)
                    }) =>
                {
                    self.caveats.push(Caveat::LinkIntoCheckout(path));
                }
                _ => {}
            }
        }
        if setup.purpose != Purpose::Rebase {
            self.refresh_mirrors(source.checkout(), setup)?;
        }
        let image = |path: &RepoPath| {
            Ok((
                path.clone(),
                OnDisk::read(&self.checkout.absolute(path))?.image,
            ))
        };
        self.given = changes.keys().map(image).collect::<Result<_>>()?;
        Ok(())
    }

    fn scan(&self, view: &Repo) -> Result<Snapshot> {
        let no_images = Images::new(self.state.join("images"), None);
        Snapshot::take(view, &no_images, &self.state.join("scan"), Copies::Skip)
    }

    fn wanted(&self, view: &Repo, path: &RepoPath, changes: &Changes) -> Result<Option<Content>> {
        match changes.get(path) {
            Some(content) => Ok(content.clone()),
            None => view.content(self.head.commit, path),
        }
    }

    /// Returns whether that changed any ignore rules.
    fn write_all(
        &self,
        paths: &BTreeSet<RepoPath>,
        changes: &Changes,
        folders: &BTreeSet<&[u8]>,
    ) -> Result<bool> {
        // Attributes say how the other files are written, and an open repository reads them once.
        let (first, rest): (Vec<_>, Vec<_>) = paths
            .iter()
            .partition(|path| path.file_name() == b".gitattributes");
        let mut rules_changed = false;
        for batch in [first, rest].into_iter().filter(|batch| !batch.is_empty()) {
            let view = Repo::open(&self.checkout)?;
            for path in batch {
                let changed = match self.wanted(&view, path, changes)? {
                    Some(content) => self.write(&view, path, content),
                    None => self.remove(path, folders, true),
                };
                rules_changed |= changed.with_context(|| format!("cannot write {path}"))?
                    && path.file_name() == b".gitignore";
            }
        }
        Ok(rules_changed)
    }

    fn write(
        &self,
        view: &Repo,
        path: &RepoPath,
        Content { mode, bytes }: Content,
    ) -> Result<bool> {
        let file = self.checkout.absolute(path);
        disk::make_way(&self.checkout.root, path.as_path())?;
        let bytes = match mode {
            Mode::Gitlink => return Ok(false),
            Mode::Symlink => bytes,
            Mode::File | Mode::Executable => view.to_worktree(path, &bytes)?,
        };
        let (old, id) = (OnDisk::read(&file).ok(), ImageId::of(&bytes));
        if let Some(old) = old {
            if old.image == (Image::Saved { id, mode })
                || old.image
                    == (Image::Large {
                        fingerprint: id,
                        mode,
                    })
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

    /// With `prune`, the folders that held only this go too, with any build output in them: Python
    /// would import an empty folder as a package.
    fn remove(&self, path: &RepoPath, folders: &BTreeSet<&[u8]>, prune: bool) -> Result<bool> {
        let unwanted = |path: &&Path| !folders.contains(path.as_os_str().as_bytes());
        let ways = path
            .as_path()
            .ancestors()
            .take(if prune { usize::MAX } else { 1 });
        let Some(top) = ways.take_while(unwanted).last() else {
            return Ok(false);
        };
        let root = &self.checkout.root;
        let present = disk::is_reachable(root, top) && disk::stat(&root.join(top))?.is_some();
        if present {
            disk::remove(&root.join(top))?;
        }
        Ok(present)
    }

    /// A submodule is a tree of its own, at the commit that this one records.
    fn enter_submodule(
        &mut self,
        source: &Repo,
        path: &RepoPath,
        link: Option<Content>,
        setup: Setup,
    ) -> Result<()> {
        let root = self.checkout.absolute(path);
        let commit = link.and_then(|link| ObjectId::from_hex(&link.bytes).ok());
        let inner = Checkout::at(&source.checkout().absolute(path))
            .map(|inner| Repo::open(&inner))
            .transpose()?;
        let Some((inner, commit)) = inner
            .zip(commit)
            .filter(|(inner, commit)| inner.gix().has_object(commit))
        else {
            disk::remove(&root)?;
            return Ok(fs::create_dir(&root)?);
        };
        if setup.purpose != Purpose::Rebase {
            let state = self
                .state
                .join(format!("submodule-{:?}", ImageId::of(path.as_bytes())));
            let head = Head {
                branch: None,
                commit: Some(Oid(commit)),
            };
            let setup = Setup {
                purpose: Purpose::Run,
                ..setup
            };
            Self::enter(&inner, root, state, head, &Changes::new(), setup)
                .with_context(|| format!("in {path}"))?;
            let status = ["--no-optional-locks", "status", "--porcelain"];
            if !inner.git(status)?.is_empty() {
                self.caveats
                    .push(Caveat::SubmoduleAsCommitted(path.clone()));
            }
        }
        Ok(())
    }

    fn refresh_mirrors(&self, source: &Checkout, setup: Setup) -> Result<()> {
        let record = self.state.join("mirrors");
        let (mut known, hooks): (BTreeMap<RepoPath, Copied>, Copied) =
            disk::load(&record).unwrap_or_default();
        let mirror = Mirror::new(setup.relocation, setup.report);
        let mut copied = BTreeMap::new();
        for path in &self.mirrors {
            disk::make_way(&self.checkout.root, path.as_path())?;
            let known = known.remove(path).unwrap_or_default();
            copied.insert(
                path,
                mirror.refresh(&source.absolute(path), &self.checkout.absolute(path), known)?,
            );
        }
        let hooks = mirror.refresh(
            &source.common_dir.join("hooks"),
            &self.checkout.git_dir.join("hooks"),
            hooks,
        )?;
        mirror.finish();
        Ok(disk::store(&record, &(copied, hooks))?)
    }
}

/// Every folder that holds one of the paths, and the root.
fn folders_of<'a>(paths: impl Iterator<Item = &'a [u8]>) -> BTreeSet<&'a [u8]> {
    let (mut folders, mut last) = (BTreeSet::from([&b""[..]]), &b""[..]);
    for path in paths {
        let folder = path.rsplit_once_str("/").map_or(last, |(folder, _)| folder);
        if std::mem::replace(&mut last, folder) != folder {
            folders.extend(path.find_iter("/").map(|end| &path[..end]));
        }
    }
    folders
}
