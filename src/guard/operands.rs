//! Which of the files with uncommitted work a command's operands reach.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use gix::pathspec::{self, search::MatchKind};

use super::reading::Reading;
use super::remedy::Remedy;
use super::step::Paths;
use crate::debug::OrLog;
use crate::git::Checkout;
use crate::path::RepoPath;
use crate::shell::{Git, Word};

impl Reading<'_> {
    pub fn everything(&self) -> Paths {
        self.context.everything()
    }

    pub fn paths_or_all(&self, pathspecs: &[Word]) -> Paths {
        if pathspecs.is_empty() {
            self.everything()
        } else {
            self.paths(pathspecs)
        }
    }

    pub fn paths_or_here(&self, pathspecs: &[Word]) -> Paths {
        let here = [Word::literal(".")];
        self.paths(if pathspecs.is_empty() {
            &here
        } else {
            pathspecs
        })
    }

    /// What git's pathspecs match, once the shell has expanded its globs.
    pub fn paths(&self, pathspecs: &[Word]) -> Paths {
        // The shell passes on a glob that matches nothing.
        let is_expanded = |word: &&Word| {
            word.is_glob()
                && self
                    .command
                    .place(word)
                    .is_some_and(|it| it.list() != Some(Vec::new()))
        };
        let (globs, plain): (Vec<&Word>, Vec<&Word>) = pathspecs.iter().partition(is_expanded);
        let mut paths: Paths = globs
            .iter()
            .flat_map(|word| self.on_disk(word, true))
            .collect();
        let defaults = self.git.map(Git::pathspec_defaults).unwrap_or_default();
        let parse = |word: &&Word| {
            let text = word.known()?;
            // An absolute path may lead here through a symlink.
            let real = text
                .starts_with(b"/")
                .then(|| self.real_path(word))
                .flatten();
            let text = real
                .as_ref()
                .map_or(text.as_bytes(), |real| real.as_os_str().as_encoded_bytes());
            let pattern = pathspec::parse(text, defaults).ok()?;
            // gix takes the root, spelt as `.`, for a prefix that every path has to start with.
            let mut whole = pattern.clone();
            let is_root = whole
                .normalize(self.folder.as_path(), &self.checkout().root)
                .ok()?
                .is_nil();
            if is_root && !pattern.is_excluded() {
                return pathspec::parse(b":/", Default::default()).ok();
            }
            Some(pattern)
        };
        let patterns: Vec<_> = plain.iter().filter_map(parse).collect();
        let only_excludes = patterns.iter().all(pathspec::Pattern::is_excluded);
        if patterns.is_empty() || only_excludes && patterns.len() < plain.len() {
            return paths;
        }
        let Ok(mut search) = pathspec::Search::from_specs(
            patterns,
            Some(self.folder.as_path()),
            &self.checkout().root,
        ) else {
            return Paths::new();
        };
        for path in self.context.paths() {
            match search.pattern_matching_relative_path(
                path.as_bstr(),
                Some(false),
                &mut |_, _, _, _| false,
            ) {
                Some(found) if found.is_excluded() => drop(paths.remove(path)),
                Some(_) if only_excludes && !(globs.is_empty() && self.folder.covers(path)) => {}
                Some(found) => drop(paths.insert(path.clone(), found.kind == MatchKind::Verbatim)),
                None => {}
            }
        }
        paths
    }

    /// The files that an operand of an ordinary program stands for; with `below`, also those in
    /// the folders that it stands for.
    pub fn on_disk(&self, word: &Word, below: bool) -> Paths {
        let Some(place) = self.command.place(word).map(|place| place.resolved(false)) else {
            return Paths::new();
        };
        let root = &self.checkout().root;
        if !place.base().starts_with(root) && !root.starts_with(place.base()) {
            return Paths::new();
        }
        let base = self.checkout().locate(place.base()).unwrap_or_default();
        // One file that is spelled out needs no scan.
        if !place.is_glob() && !place.base().symlink_metadata().is_ok_and(|it| it.is_dir()) {
            let is_here = Checkout::holding(place.base()).is_some_and(|(it, _)| it.root == *root);
            let counts = is_here
                && place.base().symlink_metadata().is_ok()
                && self.context.work.is_ignored(&base).or_log() == Some(false);
            return Paths::from_iter(counts.then_some((base, true)));
        }
        let is_meant = |file: &Path| place.is(file) && file.symlink_metadata().is_ok();
        let reach = |path: &RepoPath| {
            let file = self.checkout().absolute(path);
            let reached = file
                .ancestors()
                .take(if below { usize::MAX } else { 1 })
                .any(is_meant);
            reached.then(|| (path.clone(), !place.is_glob() && place.is(&file)))
        };
        let near = self.context.paths().iter().filter(|path| base.covers(path));
        near.filter_map(reach).collect()
    }

    /// The one path that an operand spells, with no symlink among its folders.
    pub fn real_path(&self, word: &Word) -> Option<PathBuf> {
        self.command.place(word)?.resolved(false).into_path()
    }

    /// The same removal, of what is not a neighbour's.
    pub fn removal(&self, command: &'static str) -> Remedy {
        // A pathspec with wildcards or magic stands for more, or less, than the path that it spells.
        let has_magic = self
            .operands()
            .iter()
            .any(|it| it.as_str().starts_with(':'));
        let locate = |word| {
            let path = self
                .real_path(word)
                .filter(|it| !has_magic && it.symlink_metadata().is_ok());
            self.checkout().locate(&path?)
        };
        Remedy::Remove(command, self.operands().iter().filter_map(locate).collect())
    }
}
