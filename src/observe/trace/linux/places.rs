//! Tells whether a path is one to record, and in which checkout. Most writes are outside any, or
//! ignored, so the answer for a folder is kept for a moment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::git::index::Index;
use crate::git::{Checkout, Mode};
use crate::observe::trace::job::Job;
use crate::path::RepoPath;
use crate::work::Work;
use crate::{config, limits};

pub struct Places<'a> {
    job: &'a Job,
    /// The checkouts so far. A *place* is an index into this.
    pub works: Vec<Work>,
    /// The checkout of each folder in which something may be recorded.
    folders: HashMap<PathBuf, Option<usize>>,
    since: Instant,
}

impl<'a> Places<'a> {
    pub fn new(job: &'a Job) -> Self {
        Self {
            job,
            works: Vec::new(),
            folders: HashMap::new(),
            since: Instant::now(),
        }
    }

    /// To be called when the ignore rules or HEAD may have changed.
    pub fn forget(&mut self) {
        self.folders.clear();
        self.since = Instant::now();
        self.works.iter_mut().for_each(Work::close_repo);
    }

    /// `None` for a path that is ignored, inside `.git`, or in no checkout.
    pub fn locate(&mut self, path: &Path, is_folder: bool) -> Result<Option<(usize, RepoPath)>> {
        let Some(place) = path.parent().map_or(Ok(None), |it| self.of_folder(it))? else {
            return Ok(None);
        };
        let work = &self.works[place];
        let Some(inside) = work.checkout().locate(path) else {
            return Ok(None);
        };
        let ignored = if is_folder {
            all_ignored(work, &inside)?
        } else {
            work.is_ignored(&inside)?
        };
        Ok((!ignored).then_some((place, inside)))
    }

    pub fn is_submodule(&mut self, root: &Path) -> Result<bool> {
        let Some((place, path)) = self.locate(root, true)? else {
            return Ok(false);
        };
        let work = &self.works[place];
        Ok(matches!(
            work.repo()?.entry(work.head()?.commit, &path)?,
            Some((Mode::Gitlink, _))
        ))
    }

    /// `None` for a folder in which nothing is recorded.
    pub fn of_folder(&mut self, folder: &Path) -> Result<Option<usize>> {
        if self.since.elapsed() > limits::TRACED_FOLDER_MEMORY {
            self.forget();
            self.works.iter_mut().try_for_each(Work::refresh)?;
        }
        if let Some(known) = self.folders.get(folder) {
            return Ok(*known);
        }
        // A failure is not worth repeating for each file.
        self.folders.insert(folder.to_owned(), None);
        let checkout = folder.ancestors().find_map(Checkout::at);
        let Some((inside, checkout)) = checkout.and_then(|it| Some((it.locate(folder)?, it)))
        else {
            return Ok(None);
        };
        let Some(place) = self.open(checkout)? else {
            return Ok(None);
        };
        let place =
            (inside.is_root() || !all_ignored(&self.works[place], &inside)?).then_some(place);
        self.folders.insert(folder.to_owned(), place);
        Ok(place)
    }

    pub fn open(&mut self, checkout: Checkout) -> Result<Option<usize>> {
        if let Some(place) = self
            .works
            .iter()
            .position(|work| *work.checkout() == checkout)
        {
            return Ok(Some(place));
        }
        let work = if self.job.checkouts.contains(&checkout) {
            let config = config::Config::load(Some(&checkout.root))?;
            Some(Work::open(checkout, config)?)
        } else if self.is_worked_in(&checkout) {
            (self.job.enter)(checkout, &self.job.caller)?
        } else {
            None
        };
        Ok(work.map(|work| {
            self.works.push(work);
            self.works.len() - 1
        }))
    }

    /// False for a checkout that the command made itself, as test suites and package managers do,
    /// and for the home folder and the tools in its hidden folders, which hold caches and secrets.
    fn is_worked_in(&self, checkout: &Checkout) -> bool {
        let is_own_view = config::state_dir()
            .is_ok_and(|state| checkout.root.starts_with(crate::path::follow(&state)));
        let related = self
            .job
            .checkouts
            .iter()
            .any(|own| own.common_dir == checkout.common_dir);
        if is_own_view || related {
            // A new worktree has no index until it is filled.
            return !is_own_view && checkout.git_dir.join("index").exists();
        }
        let home = std::env::home_dir().map(|home| crate::path::follow(&home));
        let is_tool = home.is_some_and(|home| {
            let below = checkout.root.strip_prefix(&home);
            home.starts_with(&checkout.root)
                || below.is_ok_and(|below| below.as_os_str().as_encoded_bytes().starts_with(b"."))
        });
        // File times lag the clock by up to one tick.
        let start = self.job.began.on_system_clock() - Duration::from_millis(10);
        !is_tool && checkout.made() < Some(start)
    }
}

/// Whether the rules cover a folder, and git tracks nothing in it all the same.
fn all_ignored(work: &Work, folder: &RepoPath) -> Result<bool> {
    Ok(work.rules_cover(folder, true)?
        && work.repo()?.folder(work.head()?.commit, folder)?.is_none()
        && !Index::read(work.repo()?)?.lists_below(folder))
}
