//! Brings a view, or a submodule in it, to HEAD plus some changes. Ignored files that are not
//! mirrors, which is to say build output, are left alone while the work is the same owner's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::caveat::Caveat;
use super::request::{Changes, Progress, Purpose, Setup};
use super::tracked::Tracked;
use super::write::Writer;
use super::{dependencies, disk, git_dir, index, mirror, output};
use crate::cache;
use crate::debug::OrLog;
use crate::error::{Context, Result};
use crate::git::{Checkout, Head, Mode, Oid, Repo};
use crate::ledger::{Image, ImageId, Images, OnDisk};
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::work::snapshot::{Copies, Snapshot};

/// What onetree put in the tree and git's ignore rules may hide from a scan. While the tree is being
/// changed this record is away, so after a kill the view is built anew.
#[derive(Default, Serialize, Deserialize)]
struct Placed {
    changes: Vec<RepoPath>,
    mirrors: Vec<RepoPath>,
    /// Whose work the build output comes from. `None` for HEAD alone.
    owner: Option<Owner>,
}

const RECORD: &str = "placed";

/// Whether there is a tree with its records in `state`, and its build output comes from this work.
pub fn is_built_for(state: &Path, owner: Option<&Owner>) -> bool {
    cache::load::<Placed>(&state.join(RECORD)).is_some_and(|placed| placed.owner.as_ref() == owner)
}

pub struct Tree {
    pub checkout: Checkout,
    pub head: Head,
    /// Holds the git folder and the records.
    state: PathBuf,
    /// The changed paths, as they were left on disk.
    given: BTreeMap<RepoPath, Image>,
    submodules: Vec<(RepoPath, Oid)>,
    pub mirrors: Vec<RepoPath>,
    pub caveats: Vec<Caveat>,
    pub has_python_package: bool,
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
        let (given, submodules, mirrors, caveats) = Default::default();
        let mut tree = Self {
            checkout,
            head,
            state,
            given,
            submodules,
            mirrors,
            caveats,
            has_python_package: false,
        };
        let record = tree.state.join(RECORD);
        let placed =
            cache::load::<Placed>(&record).filter(|_| tree.checkout.root.join(".git").is_symlink());
        disk::remove(&record)?;
        let owner = setup.owner.cloned();
        // Whatever the last command broke, starting over mends it.
        if placed.is_none_or(|placed| {
            tree.update(source, changes, placed, setup)
                .or_log()
                .is_none()
        }) {
            (setup.report)(Progress::Starting);
            for folder in [&tree.checkout.root, &tree.state] {
                disk::remove(folder)?;
                fs::create_dir_all(folder)?;
            }
            tree.update(source, changes, Placed::default(), setup)?;
        }
        cache::store(
            &record,
            &Placed {
                changes: changes.keys().cloned().collect(),
                mirrors: tree.mirrors.clone(),
                owner,
            },
        )?;

        for (path, commit) in tree.submodules.clone() {
            tree.enter_submodule(source, &path, commit, setup)
                .with_context(|| format!("in {path}"))?;
        }
        mirror::refresh(
            source.checkout(),
            &tree.checkout,
            &tree.mirrors,
            &tree.state.join("mirrors"),
            setup,
        )?;
        Ok(tree)
    }

    /// The tracked files that are no longer as they were given.
    pub fn changed_files(&self) -> Result<Vec<RepoPath>> {
        git_dir::set_head(&self.checkout, &self.head)?;
        let seen = self.scan(&Repo::open(&self.checkout)?)?.files.into_iter();
        let committed =
            seen.filter(|(path, seen)| seen.committed && !self.given.contains_key(path));
        let mut changed: Vec<_> = committed.map(|(path, _)| path).collect();
        let present = self.given.iter().filter(|it| *it.1 != Image::Absent);
        for (path, given) in &self.given {
            if *given == Image::Absent
                && is_other_spelling(&self.checkout, path, present.clone().map(|it| it.0))
            {
                continue;
            }
            if OnDisk::in_checkout(&self.checkout, path)?.image != *given {
                changed.push(path.clone());
            }
        }
        changed.sort();
        Ok(changed)
    }

    /// All but the mirrors' and the submodules' contents.
    fn update(
        &mut self,
        source: &Repo,
        changes: &Changes,
        placed: Placed,
        setup: Setup,
    ) -> Result<()> {
        let (view, head) = (&self.checkout, self.head.commit);
        git_dir::reset(source, view, &self.head, setup.relocation)?;
        let repo = Repo::open(view)?;
        let (index, departed) = index::read(&repo, head, setup.report)?;
        let tracked = Tracked::new(&repo, &index, head, &departed, changes)?;

        self.mirrors = dependencies::find(
            source,
            &tracked,
            setup.patterns,
            &self.state.join("folders"),
        )?;
        git_dir::exclude(source.checkout(), view, &self.mirrors)?;
        for gone in placed
            .mirrors
            .iter()
            .filter(|path| self.mirrors.binary_search(path).is_err())
        {
            disk::remove_below(&view.root, gone.as_path())?;
        }

        let is_new_owner = placed.owner.as_ref() != setup.owner;
        if is_new_owner && output::clear(&view.root, &tracked, &self.mirrors)? {
            (setup.report)(Progress::Cleared);
        }

        let writer = Writer {
            view,
            head,
            changes,
            tracked: &tracked,
        };
        let known = departed.iter().chain(&placed.changes).chain(changes.keys());
        let (mut paths, mut written): (BTreeSet<_>, _) =
            (known.cloned().collect(), BTreeSet::new());
        // Taking a `.gitignore` away can uncover more leftovers.
        loop {
            paths.extend(
                self.scan(&repo)?
                    .files
                    .into_keys()
                    .filter(|path| !written.contains(path))
                    .filter(|path| !is_other_spelling(view, path, changes.keys())),
            );
            if !writer.write_all(&paths)? {
                break;
            }
            written.append(&mut paths);
        }
        git_dir::forget_objects(source.checkout(), view)?;
        let staged = if setup.purpose == Purpose::Commit {
            changes
        } else {
            &Changes::new()
        };
        index::write(&repo, &index, head, &departed, staged)?;

        self.has_python_package = ["pyproject.toml", "setup.py"]
            .iter()
            .any(|name| tracked.has_file_named(name));
        (self.submodules, self.caveats) = Default::default();
        for (path, mode) in &tracked.links {
            let reached = path::follow(&view.absolute(path));
            if *mode == Mode::Gitlink {
                let commit = writer
                    .wanted(&repo, path)?
                    .context("a submodule has no commit")?;
                self.submodules
                    .push((path.clone(), Oid::parse(&commit.bytes)?));
            } else if reached.starts_with(&source.checkout().root)
                && !reached.starts_with(&setup.relocation.view)
            {
                self.caveats.push(Caveat::LinkIntoCheckout(path.clone()));
            }
        }
        let image = |path: &RepoPath| Ok((path.clone(), OnDisk::in_checkout(view, path)?.image));
        self.given = changes.keys().map(image).collect::<Result<_>>()?;
        Ok(())
    }

    fn scan(&self, view: &Repo) -> Result<Snapshot> {
        let no_images = Images::new(self.state.join("images"), None);
        Snapshot::take(view, &no_images, &self.state.join("scan"), Copies::Skip)
    }

    /// A submodule is a tree of its own, at the commit that this one records.
    fn enter_submodule(
        &mut self,
        source: &Repo,
        path: &RepoPath,
        commit: Oid,
        setup: Setup,
    ) -> Result<()> {
        let root = self.checkout.absolute(path);
        let inner = Checkout::at(&source.checkout().absolute(path));
        let inner = inner.map(|inner| Repo::open(&inner)).transpose()?;
        let Some(inner) = inner.filter(|inner| inner.gix().has_object(commit.0)) else {
            disk::remove(&root)?;
            return Ok(fs::create_dir(&root)?);
        };
        let state = self
            .state
            .join(format!("submodule-{:?}", ImageId::of(path.as_bytes())));
        let head = Head {
            branch: None,
            commit: Some(commit),
        };
        let setup = Setup {
            purpose: Purpose::Run,
            ..setup
        };
        Self::enter(&inner, root, state, head, &Changes::new(), setup)?;
        if !inner
            .git(["--no-optional-locks", "status", "--porcelain"])?
            .is_empty()
        {
            self.caveats
                .push(Caveat::SubmoduleAsCommitted(path.clone()));
        }
        Ok(())
    }
}

/// Whether `path` is how a view's index, which knows nothing of a rename, spells one of `given`.
fn is_other_spelling<'a>(
    view: &Checkout,
    path: &RepoPath,
    mut given: impl Iterator<Item = &'a RepoPath>,
) -> bool {
    view.has_other_spellings(path)
        && given.any(|it| it != path && view.is_same_place(it.as_bytes(), path.as_bytes()))
}
