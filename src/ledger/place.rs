//! Where a checkout's ledger lives, and its spool when a sandbox keeps us from writing there.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Stamp, log};
use crate::error::{Context, Error, Result};
use crate::git::Checkout;
use crate::time::Timestamp;
use crate::{config, files, limits, text};

pub const LOCK: &str = "lock";
pub const IMAGES: &str = "images";
/// Not called `log`, so that no link in a spool can make us take a ledger for one.
pub const SPOOL: &str = "spool";

pub fn key(checkout: &Checkout) -> String {
    format!(
        "{:016x}",
        xxhash_rust::xxh3::xxh3_64(checkout.root.as_os_str().as_bytes())
    )
}

pub fn home(checkout: &Checkout) -> Result<PathBuf> {
    Ok(config::state_dir()?.join("checkouts").join(key(checkout)))
}

/// Holds the checkout's path, since the folder's name is only a hash of it.
const ROOT: &str = "root";

fn note_root(checkout: &Checkout, home: &Path) -> io::Result<()> {
    let mut file = log::open(&home.join(ROOT), File::options().write(true).create(true))?;
    file.write_all(checkout.root.as_os_str().as_bytes())
}

/// Removes the ledgers, beside `home`, of checkouts that were deleted long enough ago.
pub fn sweep(home: &Path, now: Timestamp) {
    for ledger in home
        .parent()
        .into_iter()
        .flat_map(fs::read_dir)
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        let used = ["log", ROOT].map(|name| {
            ledger
                .join(name)
                .metadata()
                .map(|found| Stamp::from(&found).modified)
                .unwrap_or_default()
        });
        let root = used
            .iter()
            .all(|used| now.since(*used) > limits::KEEP)
            .then(|| fs::read(ledger.join(ROOT)).ok())
            .flatten();
        let Some(root) = root
            .as_deref()
            .map(|root| Path::new(OsStr::from_bytes(root)))
        else {
            continue;
        };
        // An empty or missing parent may be a disk that is not mounted.
        let parent_in_use = root
            .parent()
            .and_then(|parent| fs::read_dir(parent).ok())
            .is_some_and(|mut entries| entries.next().is_some());
        if parent_in_use && root.try_exists().is_ok_and(|exists| !exists) {
            let _ = fs::remove_dir_all(&ledger);
        }
    }
}

/// This user's folder for the checkout inside a shared temporary one.
pub fn in_temp(temp: &Path, checkout: &Checkout) -> PathBuf {
    temp.join(format!(
        "onetree-{}-{}",
        rustix::process::geteuid().as_raw(),
        key(checkout)
    ))
}

/// Claude Code's sandbox may write the first, and Codex's the second. Hooks have to find them, so
/// neither depends on the environment.
pub fn spools(checkout: &Checkout) -> [PathBuf; 2] {
    [
        checkout.git_dir.join("onetree-spool"),
        in_temp(Path::new("/tmp"), checkout),
    ]
}

/// A real folder that is ours alone: nobody else made it or can put anything in it.
pub fn is_private(folder: &Path) -> bool {
    let ours = |found: fs::Metadata| {
        found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0
    };
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && ours(found))
}

pub fn make_private(folder: &Path) -> io::Result<()> {
    files::private_folder(folder)?;
    if is_private(folder) {
        Ok(())
    } else {
        Err(io::Error::other("it is not this user's alone"))
    }
}

/// Opening the lock for writing is how we learn that we may write in `folder`.
pub fn open_lock(folder: &Path) -> io::Result<Rc<File>> {
    let open = || log::open(&folder.join(LOCK), File::options().write(true).create(true));
    files::if_present(open())
        .transpose()
        .unwrap_or_else(|| files::private_folder(folder).and_then(|()| open()))
        .map(Rc::new)
}

/// The folder that this process writes to.
pub struct Writable {
    pub folder: PathBuf,
    pub lock: Rc<File>,
    /// Set where it is a spool for another reason than a sandbox.
    pub warning: Option<Error>,
}

pub fn writable(checkout: &Checkout, home: &Path) -> Result<Writable> {
    let is_new = !home.exists();
    let error = match open_lock(home).and_then(|lock| {
        if is_new {
            note_root(checkout, home).map(|()| lock)
        } else {
            Ok(lock)
        }
    }) {
        Ok(lock) => {
            return Ok(Writable {
                folder: home.to_owned(),
                lock,
                warning: None,
            });
        }
        Err(error) => error,
    };
    let denied = matches!(
        error.kind(),
        ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied
    );
    let problem = Err::<(), _>(error)
        .with_context(|| format!("cannot write the ledger in {}", text::plain_path(home)));
    let problem = problem
        .unwrap_err()
        .hint("make it writable, or set ONETREE_STATE_DIR to a folder that is");
    // A sandbox forbids what the permission bits allow.
    let nearest = home
        .join(LOCK)
        .ancestors()
        .find_map(|path| path.metadata().ok());
    let sandboxed = nearest.is_some_and(|found| {
        found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o200 != 0
    });
    let spool = spools(checkout)
        .into_iter()
        .filter(|_| denied)
        .find_map(|folder| {
            let lock = make_private(&folder)
                .and_then(|()| open_lock(&folder))
                .ok()?;
            Some(Writable {
                folder,
                lock,
                warning: (!sandboxed).then(|| problem.clone()),
            })
        });
    spool.ok_or(problem)
}
