//! Which mirrored files take no space of their own, and how: by clone where the disk can, or else
//! by hard link.
//!
//! A write in place goes through a hard link to the checkout. Installers replace a package's files
//! instead, so only those are linked, and never what tools or people rewrite.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::disk;
use crate::debug::OrLog;
use crate::path::RepoPath;

/// Besides Python's virtual environments.
const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", "vendor", ".yarn"];

/// The hidden folders in `node_modules` that hold packages.
const STORES: [&str; 4] = [".pnpm", ".store", ".bun", ".deno"];

/// Written from the project's own sources and settings.
const GENERATED: [&str; 4] = [
    ".pnpm/lock.yaml",
    "vendor/autoload.php",
    "vendor/composer",
    "vendor/modules.txt",
];

/// Whether the mirror of `path`, which is really at `source`, is a folder of installed packages.
pub fn holds_packages(path: &RepoPath, source: &Path) -> bool {
    let is_known = |name: &OsStr| PACKAGE_FOLDERS.iter().any(|known| name == *known);
    path.as_path().iter().any(is_known) || source.join("pyvenv.cfg").exists()
}

/// Whether `path`, in the folder of packages `top`, is a tool's own: state such as
/// `.yarn-state.yml`, generated code such as `.prisma`, or a package that pnpm has linked to the
/// checkout's sources.
pub fn is_rewritten(top: &Path, path: &Path) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return true;
    };
    let is_state = name.as_bytes().starts_with(b".")
        && (folder == top || folder.ends_with("node_modules"))
        && !STORES.iter().any(|store| name == *store);
    is_state
        || name.as_bytes().contains_str("file+")
        || GENERATED.iter().any(|end| path.ends_with(end))
}

/// Makes the hard links of one mirror.
#[derive(Default)]
pub struct Linker {
    can_clone: OnceLock<bool>,
}

impl Linker {
    /// Makes `copy` another name of `source`. False where it is left to `fs::copy`: on a disk
    /// where that clones, and where links are refused, as between two disks.
    pub fn link(&self, source: &Path, copy: &Path) -> bool {
        let can_clone = || {
            let is_cloned = clone(source, copy).is_ok();
            disk::remove(copy).or_log();
            is_cloned
        };
        !self.can_clone.get_or_init(can_clone) && fs::hard_link(source, copy).is_ok()
    }
}

pub fn is_linked(source: &Path, copy: &Path) -> bool {
    let identity = |path: &Path| path.symlink_metadata().ok().map(|it| (it.dev(), it.ino()));
    identity(source).is_some_and(|source| identity(copy) == Some(source))
}

fn clone(source: &Path, copy: &Path) -> io::Result<()> {
    let source = File::open(source)?;
    #[cfg(target_os = "linux")]
    let cloned = rustix::fs::ioctl_ficlone(File::create_new(copy)?, source);
    #[cfg(target_os = "macos")]
    let cloned = rustix::fs::fclonefileat(
        source,
        rustix::fs::CWD,
        copy,
        rustix::fs::CloneFlags::empty(),
    );
    Ok(cloned?)
}
