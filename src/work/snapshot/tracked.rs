//! The paths that git knows, from the index and HEAD, as one sorted list.

use gix::index::entry::{Flags, Mode as EntryMode, Stat, stat::Time};
use gix::index::{Entry, File, State};

use super::memo::{Memo, key};
use super::staged_paths::{self, Blob, StagedPath};
use super::stat;
use crate::error::{Context, Result};
use crate::git::{Mode, Oid, Repo};
use crate::ledger::Stamp;
use crate::path::RepoPath;
use crate::time::Timestamp;

// Two flags that git never stores, given a meaning in our private copy of the index.
/// The entry is among the staged paths.
pub const STAGED: Flags = Flags::UPDATE;
/// The entry stands for a path that only HEAD has.
pub const ONLY_IN_HEAD: Flags = Flags::REMOVE;

pub struct Tracked {
    pub index: File,
    staged_paths: Vec<StagedPath>,
    /// The second in which the index was written.
    written: i64,
    /// `core.fileMode`
    has_modes: bool,
}

impl Tracked {
    pub fn read(repo: &Repo, head: Option<Oid>, memo: &mut Memo<Vec<StagedPath>>) -> Result<Self> {
        let mut index = repo.index()?;
        let unfolded = unfold_present_folders(repo, &mut index)?;
        let written = index.timestamp();
        let time = Timestamp::of_stat(written.unix_seconds(), written.nanoseconds().into());
        let key = key((head, index.checksum(), time, unfolded));
        let staged_paths = match memo.get(key) {
            Some(staged_paths) => staged_paths.clone(),
            None => {
                let staged_paths = staged_paths::find(repo, &index, head)?;
                // Under `index.skipHash`, only its time tells one index from the next.
                if index.checksum().is_some() || stat::has_passed(time) {
                    memo.learn(key, staged_paths.clone());
                }
                staged_paths
            }
        };
        mark(&mut index, &staged_paths);
        Ok(Self {
            index,
            staged_paths,
            written: written.unix_seconds(),
            has_modes: repo.flag("core.fileMode") != Some(false),
        })
    }

    /// What HEAD has at the entry's path.
    pub fn committed(&self, path: &RepoPath, entry: &Entry) -> Option<Blob> {
        if !entry.flags.contains(STAGED) {
            return Blob::of_entry(entry);
        }
        let at = self
            .staged_paths
            .binary_search_by(|other| other.path.cmp(path))
            .ok()?;
        self.staged_paths[at].committed
    }

    /// Whether the stat data alone proves that a file is as the index has it.
    pub fn stat_matches(&self, entry: &Entry, mode: Mode, stamp: &Stamp) -> bool {
        let Stat {
            mtime,
            ctime,
            ino,
            size,
            ..
        } = entry.stat;
        let time = |time: Time| Timestamp::of_stat(time.secs.into(), time.nsecs.into());
        let same_mode = match mode {
            Mode::Symlink | Mode::Gitlink => entry.mode == EntryMode::SYMLINK,
            _ if !self.has_modes => entry.mode != EntryMode::COMMIT,
            Mode::File => entry.mode == EntryMode::FILE,
            Mode::Executable => entry.mode == EntryMode::FILE_EXECUTABLE,
        };
        // git may have missed a second write in the second in which it wrote the index. When it
        // finds one later, it sets the size to zero.
        let racy = i64::from(mtime.secs.max(ctime.secs)) >= self.written;
        same_mode
            && !racy
            && (time(mtime), time(ctime)) == (stamp.modified, stamp.changed)
            && (ino, size) == (stamp.inode as u32, stamp.size as u32)
            && (size != 0 || entry.id.is_empty_blob())
            && staged_paths::has_content(entry)
    }
}

/// Flags the entries that differ from HEAD, and adds one for each path that only HEAD has.
fn mark(index: &mut State, staged_paths: &[StagedPath]) {
    let (entries, paths) = index.entries_mut_and_pathbacking();
    let mut unstaged = Vec::new();
    for StagedPath { path, committed } in staged_paths {
        let at = entries.partition_point(|entry| entry.path_in(paths) < path.as_bstr());
        match entries
            .get_mut(at)
            .filter(|entry| entry.path_in(paths) == path.as_bstr())
        {
            Some(entry) => entry.flags |= STAGED,
            None => unstaged.extend(committed.map(|blob| (path, blob.id.0))),
        }
    }
    for (path, id) in &unstaged {
        let flags = STAGED | ONLY_IN_HEAD;
        index.dangerously_push_entry(Stat::default(), *id, flags, EntryMode::FILE, path.as_bstr());
    }
    if !unstaged.is_empty() {
        index.sort_entries();
    }
}

/// A sparse index holds a folder outside the cone as one entry. Where that folder is on disk after
/// all, its files count, as they do for git. Returns those folders.
fn unfold_present_folders(repo: &Repo, index: &mut State) -> Result<Vec<RepoPath>> {
    let mut unfolded = Vec::new();
    if !index.is_sparse() {
        return Ok(Vec::new());
    }
    index.remove_entries(|_, path, entry| {
        let folder = path.strip_suffix(b"/").and_then(RepoPath::new);
        let present = folder.filter(|folder| repo.checkout().absolute(folder).is_dir());
        present
            .map(|folder| unfolded.push((folder, entry.id)))
            .is_some()
    });
    for (folder, tree) in &unfolded {
        let inner = repo.gix().index_from_tree(tree);
        let inner = inner.with_context(|| format!("cannot read the tree of {folder}"))?;
        for entry in inner.entries() {
            let path = [folder.as_bytes(), b"/", entry.path(&inner)].concat();
            let (stat, flags) = (Stat::default(), Flags::SKIP_WORKTREE);
            index.dangerously_push_entry(stat, entry.id, flags, entry.mode, path.as_slice().into());
        }
    }
    index.sort_entries();
    Ok(unfolded.into_iter().map(|(folder, _)| folder).collect())
}
