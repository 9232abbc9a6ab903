//! Helper processes that are a copy of this one. Starting a program for each would cost more than
//! most commands do.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::signals;
use crate::error::catch_panic;

/// Runs `body` in a new process that has every signal blocked and ends when `body` returns. Here,
/// `body` is dropped, which closes the descriptors that it owns.
///
/// # Safety
/// No other thread may be running: a lock that it held would stay locked in the copy.
pub unsafe fn fork(body: impl FnOnce()) -> io::Result<Pid> {
    signals::with_all_blocked(|| {
        // SAFETY: the caller has no other thread.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                let panicked = catch_panic(body).is_none();
                crate::file_owner::give_back();
                // SAFETY: the copy must neither return into its caller nor flush its buffers.
                unsafe { libc::_exit(panicked.into()) }
            }
            pid => Pid::from_raw(pid).ok_or_else(|| io::ErrorKind::InvalidData.into()),
        }
    })
}

/// Closes what a helper inherited apart from `kept`, so that it holds no pipe or lock open.
///
/// # Safety
/// Values that own other descriptors must not be used or dropped afterwards.
pub unsafe fn keep_only(kept: &[BorrowedFd]) {
    let is_kept = |fd: RawFd| kept.iter().any(|kept| kept.as_raw_fd() == fd);
    let open: Vec<RawFd> = std::fs::read_dir("/dev/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    for fd in open.into_iter().filter(|&fd| fd > 2 && !is_kept(fd)) {
        // SAFETY: the caller is done with its owner.
        unsafe { libc::close(fd) };
    }
    if let Ok(null) = std::fs::File::options()
        .read(true)
        .write(true)
        .open("/dev/null")
    {
        let replace = [
            rustix::stdio::dup2_stdin,
            rustix::stdio::dup2_stdout,
            rustix::stdio::dup2_stderr,
        ];
        for (_, replace) in (0..).zip(replace).filter(|(fd, _)| !is_kept(*fd)) {
            let _ = replace(null.as_fd());
        }
    }
}

/// A child that is about to end. It is waited for when this is dropped, so that work goes on meanwhile.
#[derive(Debug)]
pub struct ReapOnDrop(pub Pid);

impl Drop for ReapOnDrop {
    fn drop(&mut self) {
        reap(self.0);
    }
}

/// Waits for a child to end.
pub fn reap(pid: Pid) {
    let _ = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
}
