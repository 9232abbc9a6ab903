//! Looks into a thread whose call is held: its memory, its state and its folders.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use bstr::ByteSlice;
use rustix::io::Errno;

use super::procfs;
use super::syscall::{Name, checked};

/// No page is smaller, so a read that stops at a multiple of this never runs into a hole.
const PAGE: u64 = 4096;
/// Most paths are shorter.
const FIRST_READ: u64 = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Task(pub i32);

impl Task {
    /// EPERM for a process that is not dumpable, or is another user's.
    fn read(self, address: u64, into: &mut [u8]) -> Result<(), Errno> {
        let local = libc::iovec {
            iov_base: into.as_mut_ptr().cast(),
            iov_len: into.len(),
        };
        let remote = libc::iovec {
            iov_base: address as *mut _,
            ..local
        };
        // SAFETY: the kernel writes only to `into`, and checks the other process's address.
        let length = unsafe { libc::process_vm_readv(self.0, &local, 1, &remote, 1, 0) };
        checked(length as i64).map(drop)
    }

    pub fn words<const N: usize>(self, address: u64) -> Result<[u64; N], Errno> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_ne_bytes))
    }

    /// The path as the thread spelt it.
    pub fn spelling(self, name: Name) -> Result<Vec<u8>, Errno> {
        let mut text = Vec::new();
        while name.address != 0 && text.len() < libc::PATH_MAX as usize {
            let start = text.len();
            let at = name.address.wrapping_add(start as u64);
            let most = if start == 0 { FIRST_READ } else { PAGE };
            text.resize(start + most.min(PAGE - at % PAGE) as usize, 0);
            self.read(at, &mut text[start..])?;
            if let Some(end) = text.find_byte(0) {
                text.truncate(end);
                break;
            }
        }
        Ok(text)
    }

    pub fn file(self, name: &str) -> PathBuf {
        procfs::folder(self.0).join(name)
    }

    fn is_in(self, states: &[char]) -> bool {
        procfs::status(&procfs::folder(self.0), "State")
            .is_some_and(|state| state.starts_with(states))
    }

    /// Whether it is running or in the middle of disk I/O, as it is until a released call is over.
    pub fn is_busy(self) -> bool {
        self.is_in(&['R', 'D'])
    }

    pub fn is_alive(self) -> bool {
        self.is_in(&['R', 'D', 'S', 'T', 't'])
    }

    /// A path by which this process reaches what the thread means by `spelling`.
    pub fn reach(self, folder: i32, spelling: &[u8]) -> PathBuf {
        let own = [
            ("/proc/self/", ""),
            ("/proc/thread-self/", ""),
            ("/dev/fd/", "fd/"),
        ];
        let through_self = own
            .iter()
            .find_map(|(prefix, base)| Some((*base, spelling.strip_prefix(prefix.as_bytes())?)));
        let (base, rest) = match through_self {
            Some((base, rest)) => (base.to_owned(), rest),
            None if spelling.starts_with(b"/") => ("root".to_owned(), spelling),
            None if folder == libc::AT_FDCWD => ("cwd/".to_owned(), spelling),
            None if spelling.is_empty() => (format!("fd/{folder}"), spelling),
            None => (format!("fd/{folder}/"), spelling),
        };
        let mut path = self.file(&base).into_os_string();
        path.push(OsStr::from_bytes(rest));
        path.into()
    }
}

/// The next wait status of a child or an attached thread, of any if `pid` is -1. Never waits.
pub fn next_change(pid: i32) -> Result<Option<(Task, i32)>, Errno> {
    let mut status = 0;
    // SAFETY: the kernel writes one number. rustix has no `__WALL`, without which threads are left out.
    let found = unsafe {
        libc::waitpid(
            pid,
            &mut status,
            libc::WNOHANG | libc::WUNTRACED | libc::__WALL,
        )
    };
    checked(found.into()).map(|_| (found != 0).then_some((Task(found), status)))
}
