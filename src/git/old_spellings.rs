//! The spellings that a rename of case or Unicode form leaves behind, in commits and in the index.

use std::fs;

use super::Edit;
use super::index::Index;
use super::{Checkout, Oid, Repo};
use crate::debug::OrLog;
use crate::error::Result;
use crate::path::RepoPath;

impl Checkout {
    /// The spellings of `path` that are not git's and that `others` have, or have files below.
    pub fn old_spellings<'a>(
        &self,
        path: &RepoPath,
        others: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Vec<RepoPath> {
        if !self.has_other_spellings(path) {
            return Vec::new();
        }
        let depth = path.names().count();
        let starts = others
            .into_iter()
            .map(|other| bstr::join("/", other.names().take(depth)));
        let alike = starts.filter(|start| self.is_same_place(start, path.as_bytes()));
        let mut found = Vec::from_iter(alike.filter_map(RepoPath::new));
        found.sort();
        found.dedup();
        found.retain(|other| other != path && self.is_misspelt(other));
        found
    }
}

impl Repo {
    /// The spellings of `path`, a file or a folder, that `commit` has and that are no longer git's.
    pub fn old_spellings(&self, commit: Option<Oid>, path: &RepoPath) -> Result<Vec<RepoPath>> {
        let checkout = self.checkout();
        if !checkout.has_other_spellings(path) {
            return Ok(Vec::new());
        }
        let mut found = vec![(RepoPath::default(), Some(self.root_tree(commit)?))];
        for name in path.names() {
            for (folder, tree) in std::mem::take(&mut found) {
                let Some(tree) = tree else { continue };
                for entry in &self.tree(tree)?.entries {
                    if checkout.is_same_place(&entry.filename, name) {
                        let tree = entry.mode.is_tree().then_some(entry.oid);
                        found.extend(folder.join(&entry.filename).map(|path| (path, tree)));
                    }
                }
            }
        }
        Ok(checkout.old_spellings(path, found.iter().map(|(path, _)| path)))
    }

    /// Makes these the spellings of files that were just written, by renaming what the index has
    /// under others. Their folders follow, as they would not if git found them there already.
    pub fn adopt_spellings<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<()> {
        let (checkout, mut edits, mut renamed) = (self.checkout(), Vec::new(), Vec::new());
        let mut speller = checkout.speller();
        for path in paths {
            let Some(old) = speller.respell(path) else {
                continue;
            };
            let staged = Index::read(self)?.staged(self, [&old])?;
            let Some(entry) = staged.first().and_then(|staged| staged.entry) else {
                continue;
            };
            let both = [(old.clone(), None), (path.clone(), Some(entry))];
            edits.extend(both.map(|(path, entry)| Edit { path, entry }));
            renamed.push((old, path));
        }
        self.update_index(&edits)?;
        for (old, new) in renamed {
            let folders = old.as_path().ancestors().zip(new.as_path().ancestors());
            for (old, new) in folders.filter(|(old, new)| old.file_name() != new.file_name()) {
                // git finds the file under either spelling.
                fs::rename(checkout.root.join(old), checkout.root.join(new)).or_log();
            }
        }
        Ok(())
    }
}
