//! Writing in the git folder: whether that is allowed, and with which permissions.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::fs::{Access, access};

use super::Repo;
use crate::error::{Error, Result};

impl Repo {
    /// Fails, saying how to go on, when a sandbox or permissions keep the branch from being moved.
    pub fn check_writable(&self, rerun: &str) -> Result<()> {
        let checkout = self.checkout();
        for folder in [&checkout.git_dir, &checkout.common_dir.join("objects")] {
            if let Err(cause) = access(folder, Access::WRITE_OK) {
                let folder = crate::text::plain_path(folder);
                return Err(Error::new(format!("{folder} is read-only here ({cause}), so nothing was changed"))
                    .hint(format!(
                        "in an agent's sandbox, ask to run this outside it (Codex: sandbox_permissions \"require_escalated\"), \
                         as a command of its own with no `cd`, `&&`, variable or `$(…)`:\n  {rerun}"
                    )));
            }
        }
        Ok(())
    }

    /// Applies `core.sharedRepository` to a new file or folder.
    pub(super) fn share(&self, path: &Path) -> io::Result<()> {
        gix_fs::set_shared_repository_permissions(
            path,
            self.gix().refs.shared_repository_permissions,
        )
    }

    /// Opens a file in the git folder. One that is missing is made, with its folders.
    pub(super) fn open_or_make(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        match (options.open(path), path.parent()) {
            (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
                self.make_folder(folder)?;
                let file = options.create(true).open(path)?;
                self.share(path).map(|()| file)
            }
            (opened, _) => opened,
        }
    }

    /// Makes a folder inside the git folder, and those above it.
    pub fn make_folder(&self, folder: &Path) -> io::Result<()> {
        match (fs::create_dir(folder), folder.parent()) {
            (Ok(()), _) => self.share(folder),
            (Err(error), _) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
                self.make_folder(parent)?;
                self.make_folder(folder)
            }
            (failed, _) => failed,
        }
    }
}
