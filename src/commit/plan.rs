//! What the commit will change, kept current as hooks change it and HEAD moves.

use std::collections::{BTreeMap, BTreeSet};

use super::{Note, Tell, admit, index_work};
use crate::changes::{self, Request, Selected, Taken};
use crate::error::Result;
use crate::git::{Edit, Head, Repo, Spilled};
use crate::path::RepoPath;
use crate::view::Changes;
use crate::work::Work;

pub(super) struct Plan {
    /// The last selection. Hooks change only `changes`.
    pub selected: Selected,
    pub changes: Changes,
    /// The files of which only some of the changes on disk go in.
    partial: BTreeSet<RepoPath>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub path: RepoPath,
    /// As in `git status --short`.
    letter: char,
    /// Other changes to it stay uncommitted.
    pub partial: bool,
    pub taken: Vec<Taken>,
}

impl File {
    pub fn line(&self, request: &Request) -> String {
        let (letter, name) = (self.letter, request.name(&self.path));
        match self.partial && self.taken.is_empty() {
            true => format!(" {letter} {name} (your lines only)\n"),
            false => format!(" {letter} {name}\n"),
        }
    }
}

impl Plan {
    pub fn new(work: &Work, request: &Request, mut selected: Selected, tell: Tell) -> Result<Self> {
        let (mut changes, mut partial) = (Changes::new(), BTreeSet::new());
        for change in &selected.changes {
            changes.insert(change.path.clone(), change.content.clone());
            partial.extend((!change.whole).then(|| change.path.clone()));
        }
        let mut skipped = admit::admit(work, selected.head.commit, &mut changes)?;
        index_work::include(work, request, &mut changes)?;
        skipped.retain(|(path, _)| !changes.contains_key(path));
        if !skipped.is_empty() {
            tell(Note::Skipped(skipped));
        }
        // A file that is only untracked stays on disk as it is.
        partial.retain(|path| changes.get(path).is_some_and(Option::is_some));
        selected
            .changes
            .retain(|change| changes.contains_key(&change.path));
        Ok(Self {
            selected,
            changes,
            partial,
        })
    }

    pub fn head(&self) -> &Head {
        &self.selected.head
    }

    pub fn is_partial(&self, path: &RepoPath) -> bool {
        self.partial.contains(path)
    }

    /// Moves the plan onto the HEAD of now. A file that HEAD did not change stays as the hooks saw it.
    pub fn catch_up(&mut self, work: &mut Work, request: &Request) -> Result<()> {
        work.refresh()?;
        let head = work.head()?.clone();
        if self.overtaken(work.repo()?, &head)?.is_empty() {
            self.selected.head = head;
            return Ok(());
        }
        let mut selected = changes::select_whole(work, request)?;
        let overtaken = self.overtaken(work.repo()?, &selected.head)?;
        selected.question.narrow(|path| overtaken.contains(path));
        selected.question.check(work, request)?;
        (selected.changes).retain(|change| self.changes.contains_key(&change.path));
        let mut fresh = Self::new(work, request, selected, &drop)?;
        for path in overtaken {
            self.changes.remove(&path);
            self.changes.extend(fresh.changes.remove_entry(&path));
            self.partial.remove(&path);
            self.partial.extend(fresh.partial.take(&path));
        }
        self.selected = fresh.selected;
        Ok(())
    }

    /// The planned files that `head` has in another version.
    fn overtaken(&self, repo: &Repo, head: &Head) -> Result<Vec<RepoPath>> {
        let mut paths = Vec::new();
        for path in self.changes.keys() {
            if repo.entry(self.head().commit, path)? != repo.entry(head.commit, path)? {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }

    /// Writes the blobs.
    pub fn store(&self, repo: &Repo) -> Result<Vec<Edit>> {
        let edit = |(path, content): (&RepoPath, &Option<Spilled>)| {
            let entry = Spilled::load_any(content)?.map(|it| repo.store(&it));
            let (path, entry) = (path.clone(), entry.transpose()?);
            Ok(Edit { path, entry })
        };
        self.changes.iter().map(edit).collect()
    }

    pub fn files(&self, repo: &Repo) -> Result<Vec<File>> {
        let taken =
            BTreeMap::from_iter(self.selected.changes.iter().map(|it| (&it.path, &it.taken)));
        let mut files = Vec::new();
        for (path, content) in &self.changes {
            let letter = match (repo.entry(self.head().commit, path)?, content) {
                (_, None) => 'D',
                (None, _) => 'A',
                _ => 'M',
            };
            files.push(File {
                path: path.clone(),
                letter,
                partial: self.is_partial(path),
                taken: taken.get(path).map(|it| it.to_vec()).unwrap_or_default(),
            });
        }
        Ok(files)
    }
}
