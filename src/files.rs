//! Reading, replacing and locking files in a tree that others are changing too.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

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

/// Replaces a user's file in one step. Makes missing folders, and keeps its mode and any symlink.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    replace_from(path, content)
}

/// [`replace`], with content of any size.
pub fn replace_from(path: &Path, mut content: impl Read) -> io::Result<()> {
    let path = crate::path::follow(&std::path::absolute(path)?);
    let old = if_present(fs::metadata(&path))?;
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("not a regular file"));
    }
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mode = old
        .as_ref()
        .map_or(Permissions::from_mode(0o666), fs::Metadata::permissions);
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMP_PREFIX).permissions(mode);
    // The lock tells `remove_leftovers` that it is in use; that may just have taken it, though.
    let mut temp = loop {
        let temp = builder.tempfile_in(folder)?;
        let _ = temp.as_file().lock();
        if temp.path().exists() {
            break temp;
        }
    };
    io::copy(&mut content, &mut temp)?;
    temp.flush()?;
    if let Some(old) = old {
        // The umask may have taken bits away.
        temp.as_file().set_permissions(old.permissions())?;
    }
    temp.persist(path)?;
    Ok(())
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
            let _ = fs::remove_file(entry.path());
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

/// Makes a folder, and its missing parents, for this user alone.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Takes the kernel's exclusive lock on `file`, which goes when the file is closed or we die.
pub fn lock(file: &File, patience: Duration) -> io::Result<()> {
    let start = Instant::now();
    let mut pause = Duration::from_micros(50);
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                std::thread::sleep(pause)
            }
            other => return Ok(other?),
        }
        pause = (pause * 2).min(Duration::from_millis(5));
    }
}
