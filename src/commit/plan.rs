//! What the commit will change, kept current as hooks change it and HEAD moves.

use std::collections::{BTreeMap, BTreeSet};

use super::{Note, Tell, admit, index_work};
use crate::changes::{self, Request, Selected, Taken};
use crate::error::Result;
use crate::git::{Edit, Head, Repo};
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
    pub kind: Kind,
    /// Other changes to it stay uncommitted.
    pub partial: bool,
    pub taken: Vec<Taken>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Added,
    Changed,
    Deleted,
}

impl File {
    /// One line, as in `git status --short`, for someone who stands in `folder`.
    pub fn line(&self, folder: &RepoPath) -> String {
        let letter = match self.kind {
            Kind::Added => 'A',
            Kind::Changed => 'M',
            Kind::Deleted => 'D',
        };
        let note = if self.partial && self.taken.is_empty() {
            " (your lines only)"
        } else {
            ""
        };
        format!(
            " {letter} {}{note}\n",
            crate::text::plain(self.path.seen_from(folder))
        )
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
        let mut edits = Vec::new();
        for (path, content) in &self.changes {
            let entry = content
                .as_ref()
                .map(|content| repo.store(&content.load()?))
                .transpose()?;
            edits.push(Edit {
                path: path.clone(),
                entry,
            });
        }
        Ok(edits)
    }

    pub fn files(&self, repo: &Repo) -> Result<Vec<File>> {
        let taken =
            BTreeMap::from_iter(self.selected.changes.iter().map(|it| (&it.path, &it.taken)));
        let mut files = Vec::new();
        for (path, content) in &self.changes {
            let kind = match (repo.entry(self.head().commit, path)?, content) {
                (_, None) => Kind::Deleted,
                (None, _) => Kind::Added,
                _ => Kind::Changed,
            };
            files.push(File {
                path: path.clone(),
                kind,
                partial: self.is_partial(path),
                taken: taken.get(path).map(|it| it.to_vec()).unwrap_or_default(),
            });
        }
        Ok(files)
    }
}
