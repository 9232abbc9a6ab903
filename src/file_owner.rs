//! When root runs onetree on a user's checkout or state, what it makes there is that user's.
//!
//! On Linux the process takes the checkout's owner as its file-system user and keeps root's rights,
//! so every file is created with the right owner, whichever code makes it. What that cannot cover is
//! handed over when the process ends: the files of git and its hooks, a state folder that has another
//! owner than the checkout, and everything on macOS. None of this applies to the library's callers.

use std::cell::{Cell, RefCell};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::UNIX_EPOCH;

use crate::debug::OrLog;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq, Eq)]
struct User {
    uid: u32,
    gid: u32,
}

/// What a process that runs as root found at its start.
struct Start {
    own: User,
    state_owner: User,
    state_and_cache: [PathBuf; 2],
    second: i64,
}

static START: OnceLock<Start> = OnceLock::new();

thread_local! {
    /// Who new files belong to, once that has been changed.
    static CREATOR: Cell<Option<User>> = const { Cell::new(None) };
    static TO_GIVE_BACK: RefCell<Vec<PathBuf>> = const { RefCell::new(Vec::new()) };
}

/// The owner of `path`, or of the nearest folder above it that exists.
fn owner_of(path: &Path) -> User {
    let found = path.ancestors().find_map(|path| path.metadata().ok());
    let (uid, gid) = found.map_or((0, 0), |found| (found.uid(), found.gid()));
    User { uid, gid }
}

/// To be called first thing. Until a checkout is opened, new files are the state's owner's.
pub fn start(state_and_cache: impl FnOnce() -> Result<[PathBuf; 2]>) {
    if rustix::process::geteuid().is_root() {
        let state_and_cache = state_and_cache().or_log().unwrap_or_default();
        let start = START.get_or_init(|| Start {
            own: User {
                uid: 0,
                gid: rustix::process::getegid().as_raw(),
            },
            state_owner: owner_of(&state_and_cache[0].join("checkouts")),
            state_and_cache,
            second: UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as i64),
        });
        settle_on(start, start.state_owner);
    }
}

/// The user whose ledgers this process works with.
pub fn state_uid() -> u32 {
    START.get().map_or_else(
        || rustix::process::geteuid().as_raw(),
        |start| start.state_owner.uid,
    )
}

/// From now on, new files belong to the owner of this checkout's git folder.
pub fn enter(git_dir: &Path) {
    if let Some(start) = START.get() {
        settle_on(start, owner_of(git_dir));
    }
}

fn settle_on(start: &Start, user: User) {
    let creator = if cfg!(target_os = "linux") {
        user
    } else {
        start.own
    };
    if creator.uid != start.state_owner.uid {
        for folder in &start.state_and_cache {
            // Closed to the checkout's owner, whatever is made inside.
            let mut private = std::fs::DirBuilder::new();
            as_owner_of(folder, || {
                private.recursive(true).mode(0o700).create(folder)
            })
            .or_log();
            give_back_later(folder);
        }
    }
    create_as(start, creator);
}

/// Runs `body`, which starts no program, with new files going to the owner of `path`.
pub fn as_owner_of<T>(path: &Path, body: impl FnOnce() -> T) -> T {
    as_user(|_| owner_of(path), body)
}

/// Likewise, to the owner of the state.
pub fn for_state<T>(body: impl FnOnce() -> T) -> T {
    as_user(|start| start.state_owner, body)
}

fn as_user<T>(user: impl FnOnce(&Start) -> User, body: impl FnOnce() -> T) -> T {
    let Some(start) = START.get() else {
        return body();
    };
    let previous = create_as(start, user(start));
    let result = body();
    create_as(start, previous);
    result
}

/// Returns who it was before.
fn create_as(start: &Start, user: User) -> User {
    let user = if user.uid == 0 { start.own } else { user };
    let previous = CREATOR.replace(Some(user)).unwrap_or(start.own);
    if user != previous {
        switch_to(user);
    }
    previous
}

#[cfg(target_os = "linux")]
fn switch_to(user: User) {
    use rustix::thread::{capabilities, set_capabilities};
    // SAFETY: no memory is involved.
    unsafe { (libc::setfsgid(user.gid), libc::setfsuid(user.uid)) };
    // The kernel has just turned off root's rights over files.
    if let Some(mut sets) = capabilities(None).or_log() {
        sets.effective = sets.permitted;
        set_capabilities(None, sets).or_log();
    }
}

#[cfg(not(target_os = "linux"))]
fn switch_to(user: User) {
    // SAFETY: no memory is involved.
    unsafe {
        (
            libc::seteuid(0),
            libc::setegid(user.gid),
            libc::seteuid(user.uid),
        )
    };
}

/// Whether this is root, creating files as somebody else.
pub fn is_another_user() -> bool {
    CREATOR.get().is_some_and(|user| user.uid != 0)
}

/// Has `command` start exactly as this process did. `exec` would reset the ids by itself, but treat
/// the program as a setuid one.
pub fn keep_identity(command: &mut Command) {
    if let Some(start) = START.get().filter(|_| is_another_user()) {
        // SAFETY: the closure makes a few system calls, in a process with one thread.
        unsafe {
            command.pre_exec(|| {
                switch_to(start.own);
                Ok(())
            })
        };
    }
}

/// Marks a folder for [`give_back`].
pub fn give_back_later(folder: &Path) {
    if START.get().is_some() {
        TO_GIVE_BACK.with_borrow_mut(|folders| folders.push(folder.to_owned()));
    }
}

/// Gives what root has made in the marked folders since this process began to their owners.
pub fn give_back() {
    let Some(start) = START.get() else { return };
    let creator = CREATOR.get().unwrap_or(start.own).uid;
    for top in TO_GIVE_BACK.take() {
        let owner = owner_of(&top);
        let mut pending = Vec::from_iter((owner.uid != 0).then_some(top));
        while let Some(folder) = pending.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let Ok(found) = entry.metadata() else {
                    continue;
                };
                // The file system's clock runs a tick behind.
                // A new name for an old file, as in a view, does not make the file new.
                let is_linked = !found.is_dir() && found.nlink() > 1;
                let made = if is_linked {
                    found.mtime()
                } else {
                    found.ctime()
                };
                let is_ours = [0, creator].contains(&found.uid()) && made >= start.second - 1;
                if is_ours && found.uid() != owner.uid {
                    lchown(entry.path(), Some(owner.uid), Some(owner.gid)).or_log();
                }
                pending.extend(found.is_dir().then(|| entry.path()));
            }
        }
    }
}
