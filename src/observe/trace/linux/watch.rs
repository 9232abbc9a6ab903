//! Learns what happens to the files that are being written, from inotify and from leases.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::channel;
use super::syscall::checked;

/// Watches are a per-user resource, so idle ones are given back past this many.
const IDLE_WATCHES: usize = 64;

pub struct Watch {
    inotify: OwnedFd,
    watched: HashMap<i32, PathBuf>,
}

impl Watch {
    pub fn new() -> Result<Self, Errno> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        Ok(Self {
            inotify,
            watched: HashMap::new(),
        })
    }

    pub fn add(&mut self, folder: &Path) -> Result<(), Errno> {
        let events = WatchFlags::MODIFY
            | WatchFlags::CLOSE_WRITE
            | WatchFlags::ATTRIB
            | WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE;
        let id = inotify::add_watch(&self.inotify, folder, events | WatchFlags::EXCL_UNLINK)?;
        self.watched.insert(id, folder.to_owned());
        Ok(())
    }

    /// inotify joins equal events that follow each other, which would hide one of two closes. With
    /// a watch on the file as well, each close comes twice and so stands apart from the next.
    pub fn count_closes(&mut self, file: &Path) {
        let flags = WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW | WatchFlags::MASK_ADD;
        if let Ok(id) = inotify::add_watch(&self.inotify, file, flags) {
            self.watched.insert(id, file.to_owned());
        }
    }

    /// Gives `note` each event so far, with no path where some were dropped.
    pub fn drain(&self, mut note: impl FnMut(Option<&Path>, ReadFlags)) {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        while let Ok(event) = events.next() {
            if let (Some(folder), Some(name)) = (self.watched.get(&event.wd()), event.file_name()) {
                note(
                    Some(&folder.join(OsStr::from_bytes(name.to_bytes()))),
                    event.events(),
                );
            } else if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                note(None, event.events());
            }
        }
    }

    /// To be called while no write is open.
    pub fn trim(&mut self) {
        if self.watched.len() > IDLE_WATCHES {
            self.clear();
        }
    }

    fn clear(&mut self) {
        for (id, _) in self.watched.drain() {
            let _ = inotify::remove_watch(&self.inotify, id);
        }
    }

    /// Closing an inotify descriptor waits some 10 ms for the kernel, and the command's caller
    /// would wait too. One that is in transit on an unreachable socket is closed in the background.
    pub fn close(mut self) {
        self.clear();
        if let Ok((sender, receiver)) = UnixStream::pair() {
            channel::send_descriptors(&sender, &[self.inotify.as_fd(), receiver.as_fd()]);
            drop((self, receiver, sender));
        }
    }
}

impl AsFd for Watch {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}

/// Whether any process has the file open or mapped for writing: the kernel then grants no read
/// lease. `None` where it would not anyway, as on another user's file.
pub fn has_writer(path: &Path) -> Option<bool> {
    // Opening a FIFO would wake whoever waits at its other end.
    if !path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        return Some(false);
    }
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let file = rustix::fs::open(path, flags, Mode::empty()).ok()?;
    // SAFETY: the argument is a number. The lease ends with `file`; its signal is blocked.
    let status = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) };
    match checked(status.into()) {
        Ok(_) => Some(false),
        Err(Errno::AGAIN) => Some(true),
        Err(_) => None,
    }
}
