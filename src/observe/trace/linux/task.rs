//! Looks into a thread whose call is held: its memory, and the files that its paths lead to.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::fs::{self, AtFlags, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use super::mounts::Mounts;
use super::procfs;
use super::syscall::Name;

/// No page is smaller, so a read that stops at a multiple of this never runs into a hole.
const PAGE: u64 = 4096;
/// Most paths are shorter.
const FIRST_READ: u64 = 256;
const MAX_SYMLINKS: usize = 40;
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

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
        super::checked(length as i64).map(drop)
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

/// Where a path leads.
pub struct Target {
    /// Absolute, as this process sees it, with no symlink among its folders.
    pub path: PathBuf,
    /// Filled in where a last symlink would have been followed and something is there.
    pub found: Option<Stat>,
}

pub struct Resolver {
    own_descriptors: OwnedFd,
    mounts: Mounts,
}

impl Resolver {
    pub fn new() -> Result<Self, Errno> {
        let own_descriptors = fs::open("/proc/self/fd", FOLDER, Mode::empty())?;
        Ok(Self {
            own_descriptors,
            mounts: Mounts::default(),
        })
    }

    /// `None` where the call will fail too, or reaches no file that we can see.
    pub fn resolve(
        &mut self,
        task: Task,
        folder: i32,
        spelling: &[u8],
        follow: bool,
    ) -> Option<Target> {
        let mut reached = task.reach(folder, spelling);
        for _ in 0..MAX_SYMLINKS {
            let name = reached.file_name()?;
            let folder = open_folder(task, reached.parent()?)?;
            let found = follow
                .then(|| fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok())
                .flatten();
            if found.is_none_or(|found| !fs::FileType::from_raw_mode(found.st_mode).is_symlink()) {
                let seen = fs::readlinkat(
                    &self.own_descriptors,
                    folder.as_raw_fd().to_string(),
                    Vec::new(),
                )
                .ok()?;
                let seen = PathBuf::from(std::ffi::OsString::from_vec(seen.into_bytes()));
                let path = self.mounts.translate(task, &folder, seen)?.join(name);
                return Some(Target { path, found });
            }
            let link = fs::readlinkat(&folder, name, Vec::new()).ok()?;
            reached = match link.as_bytes() {
                absolute @ [b'/', ..] => task.reach(libc::AT_FDCWD, absolute),
                relative => reached.with_file_name(OsStr::from_bytes(relative)),
            };
        }
        None
    }
}

/// Absolute symlinks on the way must start from the thread's root, which may not be ours.
fn open_folder(task: Task, folder: &Path) -> Option<OwnedFd> {
    let root = task.file("root");
    if let Ok(inside) = folder.strip_prefix(&root) {
        let root = fs::open(&root, FOLDER, Mode::empty()).ok()?;
        match fs::openat2(
            root,
            Path::new(".").join(inside),
            FOLDER,
            Mode::empty(),
            ResolveFlags::IN_ROOT,
        ) {
            // One of /proc's links, or a rename somewhere during the look-up.
            Err(Errno::XDEV | Errno::LOOP | Errno::AGAIN) => {}
            other => return other.ok(),
        }
    }
    fs::open(folder, FOLDER, Mode::empty()).ok()
}
