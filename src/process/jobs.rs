//! The processes that a command has left running. Nobody reports them, so they are told by when
//! they started, where they stand and what became of their parent.

use std::path::{Path, PathBuf};

use super::info::{Info, info, session_of};

/// Those that started after the process with this id and start time, in a folder that passes
/// `is_near`, and that the command's shell has left behind.
///
/// A daemon has a session of its own, and writes when a later command tells it to. It counts only
/// if the command `detaches` on purpose. So does the child of a shell that outlives its commands.
/// The processes in `others` are another command's, and so are their children.
pub fn left_since(
    first: (u32, u64),
    detaches: bool,
    others: &[u32],
    is_near: impl Fn(&Path) -> bool,
) -> Vec<Info> {
    let mut new = started_since(first);
    let mut own = std::process::id();
    while let Some(at) = new.iter().position(|it| it.pid == own) {
        own = new.swap_remove(at).parent;
    }
    let is_left = |process: &&Info| {
        let parent = |child: &&Info| new.iter().find(|it| it.pid == child.parent);
        let line = std::iter::successors(Some(*process), parent).take(new.len());
        let eldest = line.last().unwrap_or(process);
        let session = session_of(eldest.pid);
        let is_orphan = || eldest.parent == 1 || session_of(eldest.parent) != session;
        match detaches {
            _ if others.contains(&eldest.pid) => false,
            // That is a terminal which the user has opened.
            true => eldest.terminal_leader != Some(eldest.pid),
            false => session != Some(eldest.pid) && is_orphan(),
        }
    };
    let left = new.iter().filter(is_left);
    left.filter(|it| folder_of(it.pid).is_some_and(|folder| is_near(&folder)))
        .cloned()
        .collect()
}

/// `ancestor`, and the processes below it.
pub(super) fn with_descendants(ancestor: Info) -> Vec<Info> {
    let mut others = started_since((ancestor.pid, ancestor.started));
    let (mut family, mut next) = (vec![ancestor], 0);
    while let Some(parent) = family.get(next).map(|it| it.pid) {
        family.extend(others.extract_if(.., |it| it.parent == parent));
        next += 1;
    }
    family
}

/// Ids are given out in turn, so only those up to the latest need a look.
#[cfg(target_os = "linux")]
fn started_since((first, started): (u32, u64)) -> Vec<Info> {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let latest = load
        .split_whitespace()
        .last()
        .and_then(|it| it.parse().ok());
    let turns = latest.map_or(u32::MAX, |latest: u32| latest.wrapping_sub(first));
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|pid: &u32| (1..=turns).contains(&pid.wrapping_sub(first)))
        .filter_map(info)
        .filter(|it| it.started >= started)
        .collect()
}

#[cfg(target_os = "linux")]
fn folder_of(pid: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// The kernel lists the newest first, and stops when the buffer is full.
#[cfg(target_os = "macos")]
fn started_since((first, started): (u32, u64)) -> Vec<Info> {
    let mut pids = [0u32; 1024];
    // SAFETY: the kernel writes at most that many bytes to `pids`.
    unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids) as libc::c_int) };
    (pids
        .into_iter()
        .take_while(|pid| *pid != 0 && *pid != first))
    .filter_map(info)
    .take_while(|it| it.started >= started)
    .collect()
}

#[cfg(target_os = "macos")]
fn folder_of(pid: u32) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;

    const SIZE: libc::c_int = size_of::<libc::proc_vnodepathinfo>() as libc::c_int;
    // SAFETY: all zeros are a valid value of it, and the kernel writes at most `SIZE` bytes.
    let paths = unsafe {
        let mut paths: libc::proc_vnodepathinfo = std::mem::zeroed();
        let (kind, into) = (libc::PROC_PIDVNODEPATHINFO, (&raw mut paths).cast());
        (libc::proc_pidinfo(pid.cast_signed(), kind, 0, into, SIZE) == SIZE).then_some(paths)?
    };
    let name = paths.pvi_cdir.vip_path.as_flattened().iter();
    let name = Vec::from_iter(name.map(|it| *it as u8).take_while(|it| *it != 0));
    Some(std::ffi::OsStr::from_bytes(&name).into())
}
