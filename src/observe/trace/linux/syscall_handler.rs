//! Makes sense of one held call: which files in a checkout it may change, or that it will hide
//! writes from us.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use rustix::io::Errno;

use super::open_writes::{Intent, Occasion, OpenWrites};
use super::procfs;
use super::recorder::Recorder;
use super::resolve::{Resolver, Target};
use super::syscall::{Name, Request, WRITE_FLAGS};
use super::task::Task;
use crate::git::Checkout;
use crate::observe::trace::untraced::Untraced;

const IORING_SETUP_SQPOLL: u64 = 1 << 1;

/// Their containers are no part of the command, and may have the checkout mounted.
const DAEMON_CLIENTS: [&str; 3] = ["docker", "podman", "nerdctl"];

pub struct SyscallHandler<'a> {
    pub recorder: Recorder<'a>,
    pub writes: OpenWrites,
    resolver: Resolver,
}

/// The text of a path. A bad address is the call's own problem; a refusal is ours.
pub fn spelling(task: Task, name: Name) -> Result<Option<Vec<u8>>, Untraced> {
    readable(task.spelling(name))
}

fn readable<T>(read: Result<T, Errno>) -> Result<Option<T>, Untraced> {
    match read {
        Ok(value) => Ok(Some(value)),
        Err(Errno::FAULT | Errno::SRCH) => Ok(None),
        Err(_) => Err(Untraced::Unreadable),
    }
}

impl<'a> SyscallHandler<'a> {
    pub fn new(recorder: Recorder<'a>, resolver: Resolver) -> Self {
        Self {
            recorder,
            writes: OpenWrites::default(),
            resolver,
        }
    }

    pub fn review(&mut self, occasion: Occasion) -> bool {
        self.writes.review(occasion, &mut self.recorder)
    }

    /// Has the rest of the command scanned as well. Its writes so far are recorded first, or the
    /// scan would start from them as the user's.
    pub fn scan_too(&mut self, why: &Untraced) {
        if self.recorder.can_start_scan() {
            self.review(Occasion::Deadline);
            self.recorder.start_scan(why);
        }
    }

    /// An error says why the rest of the command has to be scanned.
    pub fn handle(&mut self, task: Task, request: Request) -> Result<(), Untraced> {
        match request {
            Request::Open(name, flags) => self.open(task, name, flags),
            Request::OpenHow(name, how) => match readable(task.words(how))? {
                Some([flags]) if flags as i32 & WRITE_FLAGS != 0 => {
                    self.open(task, name, flags as i32)
                }
                _ => Ok(()),
            },
            Request::Truncate(name) => self.change(task, name, true, Intent::Truncate),
            Request::Chmod(name) => self.change(task, name, true, Intent::Touch),
            Request::Symlink(name) => self.change(task, name, false, Intent::Touch),
            Request::Link { from, to } => self.link(task, from, to),
            Request::Unlink(name) => self.change(task, name, false, Intent::Remove),
            Request::Rename { from, to, flags } => {
                let (Some(from), Some(to)) = (
                    self.resolve(task, from, false)?,
                    self.resolve(task, to, false)?,
                ) else {
                    return Ok(());
                };
                // `mv` tries this first.
                if flags & libc::RENAME_NOREPLACE != 0 && to.path.symlink_metadata().is_ok() {
                    return Ok(());
                }
                self.rename(
                    task,
                    &from.path,
                    &to.path,
                    flags & libc::RENAME_EXCHANGE != 0,
                )
            }
            Request::LocalSocket => {
                let program = procfs::status(&procfs::folder(task.0), "Name").unwrap_or_default();
                match DAEMON_CLIENTS.iter().any(|it| program.starts_with(it)) {
                    true => Err(Untraced::Daemon),
                    false => Ok(()),
                }
            }
            Request::IoUring(parameters) => {
                let flags = readable(task.words(parameters))?.map_or(0, |[_sizes, flags]| flags);
                // Node always makes a ring for polling, but does file work only on a polled one.
                let program = task.file("exe").read_link().unwrap_or_default();
                let node = program
                    .file_name()
                    .is_some_and(|name| matches!(name.as_bytes(), b"node" | b"nodejs"));
                if node && flags & IORING_SETUP_SQPOLL == 0 {
                    Ok(())
                } else {
                    Err(Untraced::IoUring)
                }
            }
            _ => Ok(()),
        }
    }

    fn resolve(
        &mut self,
        task: Task,
        name: Name,
        follow: bool,
    ) -> Result<Option<Target>, Untraced> {
        let spelling = spelling(task, name)?.filter(|spelling| spelling != b"/dev/null");
        let target = spelling
            .and_then(|spelling| self.resolver.resolve(task, name.folder, &spelling, follow));
        Ok(target.inspect(|it| self.recorder.before_revealing(&it.path)))
    }

    fn open(&mut self, task: Task, name: Name, flags: i32) -> Result<(), Untraced> {
        let has = |wanted| flags & wanted == wanted;
        if has(libc::O_TMPFILE) || has(libc::O_PATH) {
            return Ok(());
        }
        let only_new = has(libc::O_CREAT | libc::O_EXCL);
        let Some(Target { path, found }) =
            self.resolve(task, name, !only_new && !has(libc::O_NOFOLLOW))?
        else {
            return Ok(());
        };
        match found {
            Some(found) if !FileType::from_raw_mode(found.st_mode).is_file() => return Ok(()),
            Some(found) if found.st_nlink > 1 && self.recorder.shares_device(found.st_dev) => {
                self.scan_too(&Untraced::HardLink)
            }
            _ if only_new => self.recorder.before_locking(task, &path),
            _ => {}
        }
        if !self.recorder.wants(&path, false) {
            return Ok(());
        }
        // The file of an open that fails must not be waited for: the next writer is somebody else.
        let exists = found.is_some() || path.symlink_metadata().is_ok();
        if exists && only_new || !exists && !has(libc::O_CREAT) {
            return Ok(());
        }
        let intent = match flags & libc::O_ACCMODE {
            libc::O_RDONLY if has(libc::O_TRUNC) => Intent::Truncate,
            libc::O_RDONLY => Intent::Touch,
            _ => Intent::Open,
        };
        self.begin(task, &path, intent)
    }

    fn change(
        &mut self,
        task: Task,
        name: Name,
        follow: bool,
        intent: Intent,
    ) -> Result<(), Untraced> {
        let is_folder = |found: rustix::fs::Stat| FileType::from_raw_mode(found.st_mode).is_dir();
        match self.resolve(task, name, follow)? {
            Some(Target { path, found })
                if !found.is_some_and(is_folder) && self.recorder.wants(&path, false) =>
            {
                self.begin(task, &path, intent)
            }
            _ => Ok(()),
        }
    }

    fn link(&mut self, task: Task, from: Name, to: Name) -> Result<(), Untraced> {
        let target = self.resolve(task, to, false)?;
        let Some(to) = target.filter(|to| self.recorder.wants(&to.path, false)) else {
            return Ok(());
        };
        if let Some(from) = self.resolve(task, from, true)?
            && self.writes.is_open(&from.path)
        {
            self.scan_too(&Untraced::StillOpen);
        }
        self.begin(task, &to.path, Intent::Touch)
    }

    /// A folder's rename is a rename of each file in it.
    fn rename(
        &mut self,
        task: Task,
        from: &Path,
        to: &Path,
        exchange: bool,
    ) -> Result<(), Untraced> {
        let mut steps = Vec::new();
        self.plan_rename(from, to, &mut steps);
        if exchange {
            self.plan_rename(to, from, &mut steps);
        }
        // In an exchange, a path that is both left and filled ends up filled.
        steps.sort_by_key(|(_, intent)| !matches!(intent, Intent::Remove));
        steps
            .into_iter()
            .try_for_each(|(path, intent)| self.begin(task, &path, intent))
    }

    fn plan_rename(&mut self, from: &Path, to: &Path, steps: &mut Vec<(PathBuf, Intent)>) {
        let Ok(found) = from.symlink_metadata() else {
            return;
        };
        let [leaves, arrives] = [from, to].map(|path| self.recorder.wants(path, found.is_dir()));
        if from == to || !(leaves || arrives) {
            return;
        }
        if found.is_dir() && Checkout::at(from).is_none() {
            for entry in from.read_dir().into_iter().flatten().flatten() {
                self.plan_rename(&entry.path(), &to.join(entry.file_name()), steps);
            }
            return;
        }
        if leaves {
            steps.push((from.to_owned(), Intent::Remove));
        }
        if arrives && let Some(moved) = self.writes.carried_from(from) {
            // Its opening was not followed, so neither can its closing be.
            if !leaves && self.writes.is_open(from) {
                self.scan_too(&Untraced::StillOpen);
            }
            steps.push((to.to_owned(), Intent::Receive(moved)));
        }
    }

    fn begin(&mut self, task: Task, path: &Path, intent: Intent) -> Result<(), Untraced> {
        self.writes
            .begin(path, intent, task, &mut self.recorder)
            .map_err(|_| Untraced::NoWatch)
    }
}
