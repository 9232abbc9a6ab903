//! What each incoming change does to the work tree and the index. Only looks.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{Access, access};

use crate::error::{Context, Result};
use crate::files;
use crate::git::index::Index;
use crate::git::merge::{Merged, merge};
use crate::git::{Content, Edit, Mode, Oid, Repo};
use crate::ledger::{Image, ImageId, OnDisk, Stamp};
use crate::path::RepoPath;
use crate::replay::{self, Gap};
use crate::work::Work;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clash {
    /// The uncommitted and the incoming change cannot both be had.
    Overlaps,
    /// The same, for what is staged.
    Staged,
    /// Something that HEAD lacks, perhaps ignored, stands where an incoming file or folder goes.
    InTheWay,
}

/// One path's part in the pull.
pub struct Step {
    pub path: RepoPath,
    base: Option<Content>,
    theirs: Option<Content>,
    pub found: OnDisk,
    /// A hash of that, in git's clean form.
    pub ours: Option<ImageId>,
    /// Whether the file holds uncommitted work.
    pub dirty: bool,
    /// What to put there, in git's clean form; `None` when the file is right as it is.
    pub target: Option<Option<Content>>,
    pub complete: bool,
}

#[derive(Default)]
pub struct Plan {
    /// Removals first, since a file may take the place of a folder.
    pub steps: Vec<Step>,
    pub clashes: Vec<(RepoPath, Clash)>,
}

impl Plan {
    pub fn new(repo: &Repo, from: Option<Oid>, edits: &[Edit]) -> Result<Self> {
        let staged = Index::read(repo)?.staged(repo, edits.iter().map(|edit| &edit.path))?;
        let mut edits: Vec<_> = edits.iter().zip(staged).collect();
        edits.sort_by_key(|(edit, _)| {
            (
                edit.entry.is_some(),
                edit.path.file_name() != b".gitattributes",
            )
        });
        let mut plan = Self::default();
        // Known by inode, so that a rename from `a` to `A` works where they are one file.
        let mut going = HashSet::new();
        for (Edit { path, entry }, staged) in edits {
            let read = |entry: Option<_>| {
                entry
                    .map(|(mode, id)| repo.content_of(mode, id))
                    .transpose()
            };
            let old = repo.entry(from, path)?;
            let (base, theirs) = (read(old)?, read(*entry)?);
            let index_fits = staged.entry == old
                || merge(base.as_ref(), read(staged.entry)?.as_ref(), theirs.as_ref()).complete;
            let mut step = Step::new(repo, path, base, theirs, &going)?;
            if staged.skip_worktree && step.found.image == Image::Absent {
                continue;
            }
            if let Some(obstacle) = step
                .theirs
                .as_ref()
                .map_or(Ok(None), |new| obstacle(repo, path, new.mode, &going))?
            {
                plan.clashes.push((obstacle, Clash::InTheWay));
                (step.target, step.complete) = (None, false);
            } else if !step.complete {
                plan.clashes.push((
                    path.clone(),
                    if old.is_some() {
                        Clash::Overlaps
                    } else {
                        Clash::InTheWay
                    },
                ));
            } else if !index_fits {
                plan.clashes.push((path.clone(), Clash::Staged));
            }
            if step.target == Some(None) {
                going.insert(step.found.stamp.inode);
            }
            plan.steps.push(step);
        }
        plan.clashes.sort();
        plan.clashes.dedup();
        Ok(plan)
    }

    /// Fails now on what would fail half way: a read-only folder, or a filter such as LFS.
    pub fn rehearse(&self, work: &Work) -> Result<()> {
        for step in self.steps.iter().filter(|step| step.target.is_some()) {
            let file = work.checkout().absolute(&step.path);
            let folder = file
                .ancestors()
                .skip(1)
                .find(|folder| folder.is_dir())
                .unwrap_or(&file);
            access(folder, Access::WRITE_OK)
                .with_context(|| format!("cannot write {}", step.path))?;
            step.on_disk(work)?;
        }
        Ok(())
    }
}

impl Step {
    fn new(
        repo: &Repo,
        path: &RepoPath,
        base: Option<Content>,
        theirs: Option<Content>,
        going: &HashSet<u64>,
    ) -> Result<Self> {
        let mut found = OnDisk::in_checkout(repo.checkout(), path)?;
        if base.is_none() && going.contains(&found.stamp.inode) {
            found = OnDisk::absent();
        }
        // A submodule's files are not ours to change, as they are not git's in a pull.
        let file = |content: &Option<Content>| {
            content
                .clone()
                .filter(|content| content.mode != Mode::Gitlink)
        };
        let ours = clean_form(repo, path, &found, base.as_ref())?;
        let (old, new) = (file(&base), file(&theirs));
        let Merged {
            mut content,
            mut complete,
        } = merge(old.as_ref(), ours.as_ref(), new.as_ref());
        // Uncommitted entries at the end of a list that gains others, or changes its order.
        if !complete
            && let Some(merged) = replay::merge(
                path,
                old.as_ref(),
                new.as_ref(),
                ours.as_ref(),
                Gap::NewBase,
            )
        {
            (content, complete) = (merged, true);
        }
        let (dirty, target) = (ours != file(&base), (content != ours).then_some(content));
        let ours = ours.map(|ours| ImageId::of(&ours.bytes));
        Ok(Self {
            path: path.clone(),
            base,
            theirs,
            found,
            ours,
            dirty,
            target,
            complete,
        })
    }

    /// The same change, against the file as it is now.
    pub fn again(&self, repo: &Repo) -> Result<Self> {
        Self::new(
            repo,
            &self.path,
            self.base.clone(),
            self.theirs.clone(),
            &HashSet::new(),
        )
    }

    pub fn brings_submodule(&self) -> bool {
        self.theirs
            .as_ref()
            .is_some_and(|content| content.mode == Mode::Gitlink)
    }

    /// After a kill, a missing file may be the first half of a step: a folder is removed after its
    /// last file, and a symlink before what replaces it.
    pub fn resume(&mut self) {
        let is_link =
            |side: &Option<Content>| side.as_ref().is_some_and(|side| side.mode == Mode::Symlink);
        if self.found.stamp == Stamp::default()
            && (self.theirs.is_none() || is_link(&self.base) || is_link(&self.theirs))
        {
            (self.target, self.dirty, self.complete) = (Some(self.theirs.clone()), false, true);
        }
    }

    /// The target after git's filters.
    pub fn on_disk(&self, work: &Work) -> Result<Option<Option<Content>>> {
        let has_links = work.repo()?.flag("core.symlinks") != Some(false);
        let checked_out = |content: Content| match content.mode {
            Mode::Symlink if !has_links => Ok(Content {
                mode: Mode::File,
                ..content
            }),
            _ if self.dirty => work
                .contents()
                .checked_out_like(&self.path, content, &self.found),
            _ => work.contents().checked_out(&self.path, content),
        };
        self.target
            .clone()
            .map(|target| target.map(checked_out).transpose())
            .transpose()
    }
}

fn clean_form(
    repo: &Repo,
    path: &RepoPath,
    found: &OnDisk,
    base: Option<&Content>,
) -> Result<Option<Content>> {
    let (mode, bytes) = match (&found.content, found.image) {
        (Some(content), _) => (content.mode, content.bytes.clone()),
        (None, Image::Large { mode, .. }) => (mode, fs::read(repo.checkout().absolute(path))?),
        (None, _) => return Ok(None),
    };
    let mode = repo.mode_for_git(mode, base.map(|base| base.mode));
    // Bytes that equal the old commit's are clean, whatever the new commit's attributes say.
    let plain = mode == Mode::Symlink || base.is_some_and(|base| base.bytes == bytes);
    Ok(Some(Content {
        mode,
        bytes: if plain {
            bytes
        } else {
            repo.to_git(path, &bytes)?
        },
    }))
}

/// A file where `path` needs a folder, or one inside a folder where it needs a file.
fn obstacle(
    repo: &Repo,
    path: &RepoPath,
    mode: Mode,
    going: &HashSet<u64>,
) -> Result<Option<RepoPath>> {
    let checkout = repo.checkout();
    let mut file = checkout.root.clone();
    for name in path.as_path() {
        file.push(name);
        let Some(found) = files::if_present(file.symlink_metadata())? else {
            return Ok(None);
        };
        let is_last = file == checkout.absolute(path);
        if !found.is_dir() {
            let replaceable =
                going.contains(&found.ino()) || is_last && (found.is_file() || found.is_symlink());
            return Ok(checkout.locate(&file).filter(|_| !replaceable));
        }
    }
    Ok((mode != Mode::Gitlink && holds_others(&file, going)?).then(|| path.clone()))
}

/// Whether the folder has a file that is not `going`.
fn holds_others(folder: &Path, going: &HashSet<u64>) -> std::io::Result<bool> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let stays = match entry.metadata()? {
            found if found.is_dir() => holds_others(&entry.path(), going)?,
            found => !going.contains(&found.ino()),
        };
        if stays {
            return Ok(true);
        }
    }
    Ok(false)
}
