//! Which files are never recorded and never copied.

use std::cell::RefCell;

use super::Work;
use crate::cache;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::ignore::{self, IgnoreSettings};
use crate::git::index::Index;
use crate::path::RepoPath;

impl Work {
    /// Ignored and not tracked. For a file that no rule covers, the repository stays closed.
    pub fn is_ignored(&self, path: &RepoPath) -> Result<bool> {
        if !self.rules_cover(path, false)? {
            return Ok(false);
        }
        let repo = self.repo()?;
        Ok(repo.entry(self.head()?.commit, path)?.is_none()
            && !Index::read(repo)?
                .staged(repo, [path])?
                .iter()
                .any(|staged| staged.listed))
    }

    /// Whether an ignore rule covers `path`, tracked or not.
    pub fn rules_cover(&self, path: &RepoPath, is_folder: bool) -> Result<bool> {
        let rules = self.ignore_rules.get_or_try_init(|| {
            self.ignore_settings()?
                .rules(&self.checkout)
                .map(RefCell::new)
        })?;
        ignore::covers(&mut rules.borrow_mut(), path, is_folder)
    }

    fn ignore_settings(&self) -> Result<IgnoreSettings> {
        let file = self.ledger.folder().join("ignore");
        if let Some(known) = cache::load(&file).filter(IgnoreSettings::is_current) {
            return Ok(known);
        }
        let settings = IgnoreSettings::of(self.repo()?)?;
        // Without it the next call only takes longer.
        cache::store(&file, &settings).or_log();
        Ok(settings)
    }
}
