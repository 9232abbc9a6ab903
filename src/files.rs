//! Reading, replacing and locking files in a tree that others are changing too.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::debug::{OrLog, debug};
use crate::error::{Context, Error, Result};
use crate::{file_owner, limits, text};

/// `None` where the path, or a folder on the way to it, is not there.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// A regular file of at most `limit` bytes. A FIFO or a device is an error, never a wait.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    if metadata.len() > limit {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("larger than {limit} bytes"),
        ));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A settings file that people edit, ours or an agent's. `None` if there is none.
pub fn read_settings(path: &Path) -> Result<Option<String>> {
    let name = || text::plain_path(path);
    let bytes = if_present(read(path, limits::CONFIG_BYTES))
        .with_context(|| format!("cannot read {}", name()))?;
    let not_text = |_| Error::new(format!("{} is not UTF-8 text", name())).hint("save it as UTF-8");
    bytes.map(String::from_utf8).transpose().map_err(not_text)
}

/// Replaces a user's file in one step. Makes missing folders, and keeps its mode and any symlink.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_from(path, content)
}

/// [`replace`], with content of any size.
pub fn replace_from(path: &Path, content: impl Read) -> io::Result<()> {
    let path = crate::path::follow(&std::path::absolute(path)?);
    let old = if_present(fs::metadata(&path))?;
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    file_owner::as_owner_of(&path, || {
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        write_atomically(&path, content, old.map(|old| old.mode()))
    })
}

/// Puts a whole file at `path`, in place of whatever is there. With no `mode`, the umask decides.
pub fn write_atomically(path: &Path, mut content: impl Read, mode: Option<u32>) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(TEMP_PREFIX)
        .permissions(Permissions::from_mode(mode.unwrap_or(0o666)));
    // The lock keeps `remove_leftovers` away. If that came before the lock, make another file.
    let mut temp = loop {
        let temp = builder.tempfile_in(path.parent().unwrap_or(path))?;
        temp.as_file().lock().or_log();
        if temp.path().exists() {
            break temp;
        }
    };
    io::copy(&mut content, &mut temp)?;
    if let Some(mode) = mode {
        // The umask may have taken bits away.
        temp.as_file()
            .set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(temp.persist(path).map(drop)?)
}

/// Starts the name of a file that [`replace`] is still writing, which is nobody's work.
pub const TEMP_PREFIX: &str = ".onetree-tmp-";

/// Removes what a killed [`replace`] left in `folder`, where `git add` would find it.
pub fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(TEMP_PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            fs::remove_file(entry.path()).or_log();
        }
    }
}

/// Sets an existing file's times to now, without opening it.
pub fn touch(path: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, utimensat};
    let now = Timespec {
        tv_sec: 0,
        tv_nsec: UTIME_NOW,
    };
    let times = Timestamps {
        last_access: now,
        last_modification: now,
    };
    Ok(utimensat(CWD, path, &times, AtFlags::empty())?)
}

/// Opens a file of onetree's own state. A symlink or a FIFO in its place leads nowhere.
pub fn open_private(path: &Path, options: &mut fs::OpenOptions) -> io::Result<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    options.mode(0o600).custom_flags(flags).open(path)
}

/// Makes a folder, and its missing parents, for this user alone.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes the kernel's exclusive lock on `file`, which goes when the file is closed or we die.
///
/// One call takes the ledger's locks many times, and a stopped holder must not cost the full wait
/// each time. So after one wait has timed out, those waits are short until that lock comes free.
pub fn lock(file: &File, mut patience: Duration) -> io::Result<()> {
    /// The inode of the lock that was given up on, or 0.
    static STUCK: AtomicU64 = AtomicU64::new(0);
    let inode = || file.metadata().map_or(0, |found| found.ino());
    let stuck = STUCK.load(Relaxed);
    if stuck != 0 && patience <= limits::LEDGER_WAIT {
        patience /= 100;
    }
    let start = Instant::now();
    let mut pause = Duration::from_micros(50);
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                std::thread::sleep(pause)
            }
            result => {
                if let Err(TryLockError::WouldBlock) = result {
                    debug!("gave up on a lock after {patience:?}");
                    STUCK.store(inode(), Relaxed);
                } else if stuck != 0 && stuck == inode() {
                    STUCK.store(0, Relaxed);
                }
                return Ok(result?);
            }
        }
        pause = (pause * 2).min(Duration::from_millis(5));
    }
}
