//! Finds threads in `/proc`. In Claude Code's sandbox that belongs to an outer pid namespace, where
//! each thread has another number than the one that the kernel gives us.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use once_cell::sync::Lazy;

pub const OWN: &str = "/proc/self";

/// How many pid namespaces ours is below that of `/proc`.
static DEPTH: Lazy<usize> = Lazy::new(|| numbers(OWN.as_ref()).len().saturating_sub(1));

/// Past this many, the threads that have ended are forgotten.
const REMEMBERED: usize = 1024;

thread_local! {
    static FOUND: RefCell<HashMap<i32, PathBuf>> = RefCell::default();
}

/// One line of the `status` file in `folder`.
pub fn status(folder: &Path, key: &str) -> Option<String> {
    let status = std::fs::read(folder.join("status")).ok()?;
    let value = status
        .lines()
        .find_map(|line| line.strip_prefix(key.as_bytes())?.strip_prefix(b":"))?;
    Some(value.trim().to_str_lossy().into_owned())
}

/// A thread's numbers, from the namespace of `/proc` inwards.
fn numbers(folder: &Path) -> Vec<i32> {
    let line = status(folder, "NSpid").unwrap_or_default();
    line.split_whitespace()
        .filter_map(|number| number.parse().ok())
        .collect()
}

/// The numbered folders in `folder`, newest first.
fn entries(folder: &Path) -> Vec<i32> {
    let entries = folder.read_dir().into_iter().flatten();
    let mut all: Vec<i32> = entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect();
    all.reverse();
    all
}

fn folder_of(number: i32) -> PathBuf {
    format!("/proc/{number}").into()
}

/// The folder of the thread that we know as `thread`. It does not exist if the thread has ended.
pub fn folder(thread: i32) -> PathBuf {
    if *DEPTH == 0 {
        return folder_of(thread);
    }
    FOUND.with_borrow_mut(|found| {
        if let Some(known) = found.get(&thread).filter(|known| known.exists()) {
            return known.clone();
        }
        if found.len() > REMEMBERED {
            found.retain(|_, folder| folder.exists());
        }
        let folder = search(thread).unwrap_or_else(|| folder_of(0));
        found.insert(thread, folder.clone());
        folder
    })
}

fn search(thread: i32) -> Option<PathBuf> {
    let namespace = |folder: &Path| folder.join("ns/pid").read_link().ok();
    let is_it = |folder: &PathBuf| match numbers(folder).get(*DEPTH..) {
        // A namespace beside ours uses the same numbers.
        Some([number]) => {
            *number == thread
                && namespace(folder).is_none_or(|theirs| Some(theirs) == namespace(OWN.as_ref()))
        }
        Some([number, ..]) => *number == thread,
        _ => false,
    };
    let processes = entries("/proc".as_ref()).into_iter();
    processes
        .flat_map(|process| entries(&folder_of(process).join("task")))
        .map(folder_of)
        .find(is_it)
}

/// The threads of `thread`'s process, by our numbers.
pub fn threads(thread: i32) -> Vec<i32> {
    let all = entries(&folder(thread).join("task"));
    match *DEPTH {
        0 => all,
        depth => all
            .into_iter()
            .filter_map(|outer| numbers(&folder_of(outer)).get(depth).copied())
            .collect(),
    }
}

/// The folders of `thread` and of its ancestors below this process.
pub fn lineage(thread: i32) -> impl Iterator<Item = PathBuf> {
    let own = numbers(OWN.as_ref()).first().copied();
    std::iter::successors(Some(folder(thread)), move |child| {
        let parent = status(child, "PPid")?.parse().ok()?;
        (Some(parent) != own).then(|| folder_of(parent))
    })
}
