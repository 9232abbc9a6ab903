//! The repository behind a checkout, opened through gix.
//!
//! Opening costs about 0.3 ms, so the cheapest calls stay with [`Checkout`]. Nothing here loads
//! the index unless asked to, and `GIT_DIR` and `GIT_INDEX_FILE` are ignored: the checkout decides.

use std::cell::RefCell;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use bstr::BString;
use gix::ObjectId;
use gix::state::InProgress;
use once_cell::unsync::OnceCell;

use super::filter::Filters;
use super::index::Index;
use super::tree::TreeCache;
use super::{Checkout, Content, Mode, Oid, open};
use crate::error::{Context, Result};
use crate::path::RepoPath;

/// An open repository. It keeps caches, so it stays on one thread.
pub struct Repo {
    gix: gix::Repository,
    checkout: Checkout,
    has_unknown_extension: bool,
    pub(super) trees: RefCell<TreeCache>,
    pub(super) filters: OnceCell<RefCell<Filters>>,
    pub(super) raw_index: RefCell<Option<Rc<Index>>>,
}

/// A git command that stopped half way, and owns the index and HEAD until it is finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Merge,
    Rebase,
    Am,
    CherryPick,
    Revert,
    Bisect,
}

/// The name of the git command.
impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Merge => "merge",
            Self::Rebase => "rebase",
            Self::Am => "am",
            Self::CherryPick => "cherry-pick",
            Self::Revert => "revert",
            Self::Bisect => "bisect",
        })
    }
}

impl Repo {
    /// Fails where git would: on an extension that it does not know, or a repository of another user.
    pub fn open(checkout: &Checkout) -> Result<Self> {
        let gix = open::open(checkout)?;
        Ok(Self {
            has_unknown_extension: open::has_unknown_extension(&gix, checkout)?,
            gix,
            checkout: checkout.clone(),
            trees: RefCell::default(),
            filters: OnceCell::new(),
            raw_index: RefCell::default(),
        })
    }

    pub fn gix(&self) -> &gix::Repository {
        &self.gix
    }

    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    /// Whether only git knows what a write has to keep up here, so that git makes all of them.
    pub(super) fn has_unknown_extension(&self) -> bool {
        self.has_unknown_extension
    }

    /// A text setting of git's.
    pub fn setting(&self, key: &str) -> Option<BString> {
        self.gix.config_snapshot().string(key)
    }

    /// A yes-or-no setting of git's.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.gix.config_snapshot().boolean(key)
    }

    /// A setting of git's that names a file, with `~` expanded. It may be relative.
    pub fn path_setting(&self, key: &str) -> Result<Option<PathBuf>> {
        let config = self.gix.config_snapshot();
        config
            .trusted_path(key)
            .with_context(|| format!("cannot read git's {key}"))
    }

    /// A blob's bytes. What a partial clone has not fetched yet is asked of git.
    pub fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.object(id, gix::objs::Kind::Blob)
    }

    pub(super) fn object(&self, id: ObjectId, kind: gix::objs::Kind) -> Result<Vec<u8>> {
        let found = self.gix.try_find_object(id);
        match found.with_context(|| format!("cannot read git object {id}"))? {
            Some(object) if object.kind == kind => Ok(object.detach().data),
            _ => self.git(["cat-file", &kind.to_string(), &id.to_string()]),
        }
    }

    /// A file as it is in `commit`. A gitlink's bytes are its commit's id in hex.
    pub fn content(
        &self,
        commit: impl Into<Option<Oid>>,
        path: &RepoPath,
    ) -> Result<Option<Content>> {
        let entry = self.entry(commit, path)?;
        entry
            .map(|(mode, id)| self.content_of(mode, id))
            .transpose()
    }

    /// What an entry of a tree or of the index holds.
    pub fn content_of(&self, mode: Mode, id: ObjectId) -> Result<Content> {
        let bytes = match mode {
            Mode::Gitlink => id.to_string().into_bytes(),
            _ => self.blob(id)?,
        };
        Ok(Content { mode, bytes })
    }

    /// The mode that git would record for a file, on file systems that lack modes or symlinks too.
    pub fn mode_for_git(&self, disk: Mode, head: Option<Mode>) -> Mode {
        let off = |key| self.flag(key) == Some(false);
        match (disk, head) {
            (Mode::Symlink | Mode::Gitlink, _) => disk,
            _ if head == Some(disk) => disk,
            (_, Some(Mode::Symlink)) if off("core.symlinks") => Mode::Symlink,
            (_, Some(Mode::Executable)) if off("core.fileMode") => Mode::Executable,
            _ if off("core.fileMode") => Mode::File,
            _ => disk,
        }
    }

    /// The whole index, decoded afresh on each call: 10 ms for 100,000 files. Empty if there is none.
    pub fn index(&self) -> Result<gix::index::File> {
        let skip_checksum = true;
        gix::index::File::at_or_default(
            self.checkout.git_dir.join("index"),
            self.gix.object_hash(),
            skip_checksum,
            // Asking how many cores there are takes longer than decoding a small index.
            gix::index::decode::Options {
                thread_limit: Some(1),
                ..Default::default()
            },
        )
        .context("cannot read git's index")
    }

    pub fn operation_in_progress(&self) -> Option<Operation> {
        let Some(state) = self.gix.state() else {
            return self.operation_in_reftable();
        };
        Some(match state {
            InProgress::Merge => Operation::Merge,
            InProgress::Rebase | InProgress::RebaseInteractive | InProgress::ApplyMailboxRebase => {
                Operation::Rebase
            }
            InProgress::ApplyMailbox => Operation::Am,
            InProgress::CherryPick | InProgress::CherryPickSequence => Operation::CherryPick,
            InProgress::Revert | InProgress::RevertSequence => Operation::Revert,
            InProgress::Bisect => Operation::Bisect,
        })
    }

    /// A reftable holds these two markers as refs, where gix does not look.
    fn operation_in_reftable(&self) -> Option<Operation> {
        if !self.uses_reftable() {
            return None;
        }
        [
            ("CHERRY_PICK_HEAD", Operation::CherryPick),
            ("REVERT_HEAD", Operation::Revert),
        ]
        .into_iter()
        .find(|(name, _)| self.git(["rev-parse", "--quiet", "--verify", name]).is_ok())
        .map(|(_, operation)| operation)
    }

    pub fn uses_reftable(&self) -> bool {
        self.setting("extensions.refStorage")
            .is_some_and(|format| format != "files")
    }

    /// Runs git at the root and returns its output.
    pub fn git<S: AsRef<std::ffi::OsStr>>(
        &self,
        args: impl IntoIterator<Item = S>,
    ) -> Result<Vec<u8>> {
        super::output(super::command(&self.checkout).args(args), &[])
    }
}
