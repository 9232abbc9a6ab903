//! The paths that git knows, from the index and HEAD, as one sorted list.

use gix::index::entry::{Flags, Mode as EntryMode, Stat, stat::Time};
use gix::index::{Entry, File, State};

use super::cache::{Memo, key};
use super::departures::{self, Blob, Departure};
use super::stat;
use crate::error::{Context, Result};
use crate::git::{Mode, Oid, Repo};
use crate::ledger::Stamp;
use crate::path::RepoPath;
use crate::time::Timestamp;

// Two flags that git never stores, given a meaning in our private copy of the index.
/// The entry is among the departures.
pub const DEPARTS: Flags = Flags::UPDATE;
/// The entry stands for a path that only HEAD has.
pub const UNSTAGED: Flags = Flags::REMOVE;

pub struct Tracked {
    pub index: File,
    departures: Vec<Departure>,
    /// The second in which the index was written.
    written: i64,
    /// `core.fileMode`
    has_modes: bool,
}

impl Tracked {
    pub fn read(repo: &Repo, head: Option<Oid>, memo: &mut Memo<Vec<Departure>>) -> Result<Self> {
        let mut index = repo.index()?;
        let unfolded = unfold_present_folders(repo, &mut index)?;
        let written = index.timestamp();
        let time = Timestamp::of_stat(written.unix_seconds(), written.nanoseconds().into());
        let key = key((head, index.checksum(), time, unfolded));
        let departures = match memo.get(key) {
            Some(departures) => departures.clone(),
            None => {
                let departures = departures::find(repo, &index, head)?;
                // Under `index.skipHash`, only its time tells one index from the next.
                if index.checksum().is_some() || stat::has_passed(time) {
                    memo.learn(key, departures.clone());
                }
                departures
            }
        };
        mark(&mut index, &departures);
        Ok(Self {
            index,
            departures,
            written: written.unix_seconds(),
            has_modes: repo.flag("core.fileMode") != Some(false),
        })
    }

    /// What HEAD has at the entry's path.
    pub fn committed(&self, path: &RepoPath, entry: &Entry) -> Option<Blob> {
        if !entry.flags.contains(DEPARTS) {
            return Blob::of_entry(entry);
        }
        let at = self
            .departures
            .binary_search_by(|other| other.path.cmp(path))
            .ok()?;
        self.departures[at].committed
    }

    /// Whether the stat data alone proves that a file is as the index has it.
    pub fn vouches_for(&self, entry: &Entry, mode: Mode, stamp: &Stamp) -> bool {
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
            && departures::has_content(entry)
    }
}

/// Flags the departing entries, and adds one for each path that only HEAD has.
fn mark(index: &mut State, departures: &[Departure]) {
    let (entries, paths) = index.entries_mut_and_pathbacking();
    let mut unstaged = Vec::new();
    for Departure { path, committed } in departures {
        let at = entries.partition_point(|entry| entry.path_in(paths) < path.as_bstr());
        match entries
            .get_mut(at)
            .filter(|entry| entry.path_in(paths) == path.as_bstr())
        {
            Some(entry) => entry.flags |= DEPARTS,
            None => unstaged.extend(committed.map(|blob| (path, blob.id.0))),
        }
    }
    for (path, id) in &unstaged {
        let flags = DEPARTS | UNSTAGED;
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
