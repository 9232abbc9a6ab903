//! Finds a checkout, and the paths in it, without opening the repository.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::path::{self, RepoPath};
use crate::time::Timestamp;

/// One git work tree. `root` has no symlink in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Holds the objects and branches; differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
}

impl Checkout {
    /// The checkout that holds the folder `dir`, which need not exist.
    pub fn discover(dir: &Path) -> Option<Self> {
        Self::nearest(&path::follow(&std::path::absolute(dir).ok()?))
    }

    /// The checkout that holds a file, given with no symlink among its folders, and its path there.
    pub fn holding(real: &Path) -> Option<(Self, RepoPath)> {
        let checkout = Self::nearest(real.parent()?)?;
        let path = checkout.locate(real)?;
        Some((checkout, path))
    }

    fn nearest(real: &Path) -> Option<Self> {
        // A view is scratch space: a onetree that runs in one has nothing to record, guard or commit.
        let has = |path: &Path, wanted| path.iter().any(|name| name == wanted);
        let is_view = |found: &Self| {
            has(&found.root, "views") && has(&path::follow(&found.git_dir), VIEW_STATE)
        };
        real.ancestors()
            .find_map(Self::at)
            .filter(|found| !is_view(found))
    }

    /// The checkout whose root is exactly `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        match dot_git.join("HEAD").metadata() {
            Ok(_) => {
                return Some(Self {
                    root: root.to_owned(),
                    common_dir: dot_git.clone(),
                    git_dir: dot_git,
                });
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotADirectory => {}
            Err(_) => return None,
        }
        let git_dir = gix::discover::path::from_gitdir_file(&dot_git)
            .ok()?
            .canonicalize()
            .ok()?;
        let common_dir = match gix::discover::path::from_plain_file(&git_dir.join("commondir")) {
            Some(common) => git_dir.join(common.ok()?).canonicalize().ok()?,
            None => git_dir.clone(),
        };
        Some(Self {
            root: root.to_owned(),
            git_dir,
            common_dir,
        })
    }

    /// The folder that is no checkout without this path.
    pub fn marked_by(path: &Path) -> Option<&Path> {
        let dot_git = path
            .parent()
            .filter(|_| path.ends_with("HEAD"))
            .unwrap_or(path);
        dot_git.parent().filter(|_| dot_git.ends_with(".git"))
    }

    /// Where a path with no symlink among its folders lies in this checkout, as git spells it.
    pub fn locate(&self, real: &Path) -> Option<RepoPath> {
        let inside = super::strip_folder(&self.root, real)?;
        RepoPath::new(inside.as_os_str().as_bytes()).map(|path| self.spelling(path))
    }

    pub fn absolute(&self, path: &RepoPath) -> PathBuf {
        self.root.join(path.as_path())
    }

    /// onetree's folder inside the git folder.
    pub fn private_dir(&self) -> PathBuf {
        self.git_dir.join("onetree")
    }

    /// When the repository was made. On a disk that keeps no times of birth, that is the time of a
    /// file which git writes only then.
    pub fn made(&self) -> Option<Timestamp> {
        let born = self.git_dir.metadata().and_then(|it| it.created());
        let made = born.or_else(|_| self.git_dir.join("description").metadata()?.modified());
        made.ok().map(Timestamp::from)
    }
}

/// The folder that holds the git folders of a view and of its submodules.
pub const VIEW_STATE: &str = "onetree-view";
