//! What git does to one file in HEAD, in the index and on disk, whoever's work that is.

use super::step::{Change, Destination, Entry, Source};
use crate::git::Mode;
use crate::path::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Versions {
    pub head: Entry,
    pub index: Entry,
    pub disk: Entry,
    /// The index lists the path, be it without content.
    pub listed: bool,
}

impl Versions {
    pub fn apply(&mut self, path: &RepoPath, change: &Change) {
        let submodule = self.disk.filter(|(mode, _)| *mode == Mode::Gitlink);
        self.apply_to_file(path, change);
        // What is checked out in a submodule is that checkout's business.
        self.disk = submodule.or(self.disk);
    }

    fn apply_to_file(&mut self, path: &RepoPath, change: &Change) {
        match change {
            Change::Hook => {}
            Change::Commit => self.head = self.index,
            Change::Stage {
                untracked,
                deletions,
            } => {
                if (self.listed || *untracked) && (self.disk.is_some() || *deletions) {
                    self.stage(self.disk);
                }
            }
            Change::Restore {
                source,
                into,
                overlay,
            } => {
                let entry = self.read(path, source);
                // A file that was only announced is checked out empty.
                let is_there = entry.is_some() || self.listed && matches!(source, Source::Index);
                if is_there || self.listed && !overlay {
                    if *into != Destination::Index {
                        self.disk = entry;
                    }
                    if *into != Destination::Disk {
                        self.stage(entry);
                    }
                }
            }
            Change::Unmerge(source) => {
                let entry = self.read(path, source);
                if self.index != entry {
                    self.disk = entry;
                    self.stage(entry);
                }
            }
            Change::DeleteUntracked if self.listed => {}
            Change::Delete | Change::DeleteUntracked => self.disk = None,
            Change::Stash {
                untracked,
                keep_index,
            } => self.stash(*untracked, *keep_index),
            Change::Autostash => self.stash(false, false),
            Change::StashStaged if self.index != self.head => {
                self.disk = self.head;
                self.stage(self.head);
            }
            Change::StashStaged => {}
        }
    }

    fn stash(&mut self, untracked: bool, keep_index: bool) {
        if self.listed || self.head.is_some() || untracked {
            self.disk = if keep_index { self.index } else { self.head };
            self.stage(self.disk);
        }
    }

    fn stage(&mut self, entry: Entry) {
        (self.index, self.listed) = (entry, entry.is_some());
    }

    fn read(&self, path: &RepoPath, source: &Source) -> Entry {
        match source {
            Source::Index => self.index,
            Source::Head => self.head,
            Source::Commit(entries) => entries.get(path).copied().flatten(),
            Source::Nothing => None,
        }
    }

    /// A file that was only announced by `git add -N` looks the same.
    pub fn is_in_conflict(&self) -> bool {
        self.listed && self.index.is_none()
    }

    pub fn blocks_unmerge(&self, path: &RepoPath, source: &Source) -> bool {
        let is_edited = self.disk != self.index && self.disk.is_some();
        !self.is_in_conflict() && is_edited && self.index != self.read(path, source)
    }
}
