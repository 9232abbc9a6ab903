//! Changes a few entries of git's index without decoding the rest.
//!
//! Decoding and re-encoding 100,000 entries would be most of a commit's time, and gix's writer drops
//! extensions. So the file is only cut into entries, and copied with the changed ones spliced in.
//! Versions 2 to 4 are handled here; a split or sparse index is left to git.

mod cache_tree;
mod fallback;
mod file;
mod paths;
mod splice;

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use gix::ObjectId;
use gix::index::entry::Flags;
use gix::objs::Kind;

pub use self::file::Index;
pub(super) use self::paths::IndexPaths;
use super::{Edit, Mode, Repo};
use crate::error::Result;
use crate::limits;
use crate::path::RepoPath;

/// What the index says of one path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Staged {
    /// `None` when the path is absent, unmerged, or only announced by `git add -N`.
    pub entry: Option<(Mode, ObjectId)>,
    /// Whether the index lists the path at all.
    pub listed: bool,
    pub skip_worktree: bool,
    pub assume_unchanged: bool,
}

impl Staged {
    fn new(mode: u32, id: ObjectId, flags: Flags) -> Self {
        let mode = match mode {
            0o120_000 => Mode::Symlink,
            0o160_000 => Mode::Gitlink,
            _ if mode & 0o100 != 0 => Mode::Executable,
            _ => Mode::File,
        };
        let has_content = !flags.intersects(Flags::INTENT_TO_ADD | Flags::STAGE_MASK);
        Self {
            entry: has_content.then_some((mode, id)),
            listed: true,
            skip_worktree: flags.contains(Flags::SKIP_WORKTREE),
            assume_unchanged: flags.contains(Flags::ASSUME_VALID),
        }
    }
}

impl Index {
    /// What is staged for each of `paths`.
    pub fn staged<'a>(
        &self,
        repo: &Repo,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<Vec<Staged>> {
        if self.needs_git() {
            return fallback::staged(repo, paths);
        }
        Ok(paths
            .into_iter()
            .map(|path| self.find(path.as_bytes()))
            .collect())
    }

    /// Whether a path below `folder` is listed. Of a split index, only the recent part is asked.
    pub fn lists_below(&self, folder: &RepoPath) -> bool {
        let [low, high] = [b"/", b"0"].map(|end| [folder.as_bytes(), end].concat());
        !self.between(&low, &high).is_empty()
    }

    /// Writes this index with `edits` applied to the new file `to`.
    pub fn write_edited(&self, repo: &Repo, edits: &[Edit], to: &Path) -> Result<()> {
        if self.needs_git() || repo.has_unknown_extension() {
            fallback::write(repo, self, edits, to)
        } else {
            splice::write(repo, self, edits, to)
        }
    }
}

impl Repo {
    /// Has git make these edits to the checkout's index, in order.
    pub fn update_index(&self, edits: &[Edit]) -> Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let mut command = super::command(self.checkout());
        super::output(
            command.args(["update-index", "-z", "--index-info"]),
            &fallback::index_info(self, edits),
        )
        .map(drop)
    }
}

/// The stat data of the file at `path`, if it holds the blob `id`. A large file is not read: git
/// looks for itself at an entry that has no stat data.
fn stat_if_matching(repo: &Repo, path: &RepoPath, id: ObjectId) -> Option<Metadata> {
    let file = repo.checkout().absolute(path);
    let metadata = file.symlink_metadata().ok()?;
    let matches = |bytes: &[u8]| repo.hash(Kind::Blob, bytes).is_ok_and(|found| found == id);
    let same = if metadata.is_symlink() {
        matches(&fs::read_link(file).ok()?.into_os_string().into_vec())
    } else if metadata.is_file() && metadata.len() <= limits::REHASHED_FILE_BYTES {
        // Most files are stored as they are, which spares looking for their attributes.
        let bytes = fs::read(file).ok()?;
        matches(&bytes) || matches(&repo.to_git(path, &bytes).ok()?)
    } else {
        false
    };
    same.then_some(metadata)
}
