//! The commits to replay, and the order that they must keep.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::common::{Run, World};

pub const GONE: &str = "000000";
pub const EXECUTABLE: &str = "100755";
pub const SYMLINK: &str = "120000";
const GITLINK: &str = "160000";

/// A mode and an object id.
pub type Entry = (String, String);

/// What one commit does: for each path, its entry before and after.
pub type Changes = BTreeMap<PathBuf, (Entry, Entry)>;

pub struct Step {
    pub changes: Changes,
    /// Earlier steps that must be committed before this one starts.
    pub after: Vec<usize>,
    /// Earlier steps that changed other lines of the same files. This one starts as soon as they
    /// are on disk, and commits after them.
    pub beside: Vec<usize>,
}

/// Submodules are left out, since their commits are not there to check out.
pub fn changes(world: &World, from: &str, to: &str) -> Changes {
    let raw = world
        .command("git")
        .args(["diff-tree", "-r", "-z", "--no-renames", from, to])
        .output()
        .unwrap();
    assert!(raw.status.success(), "{raw:?}");
    let fields: Vec<_> = raw.stdout.split_str("\0").collect();
    let change = |pair: &[&[u8]]| {
        let words: Vec<_> = pair[0][1..].to_str().unwrap().split(' ').collect();
        let entry = |at: usize| (words[at].to_owned(), words[at + 2].to_owned());
        let path = PathBuf::from(OsStr::from_bytes(pair[1]));
        (!words[..2].contains(&GITLINK)).then(|| (path, (entry(0), entry(1))))
    };
    fields.chunks_exact(2).filter_map(change).collect()
}

/// A step for each of `commits` after the first. Blobs are written to `blobs`, named by their ids.
pub fn steps(world: &World, commits: &[&str], blobs: &Path) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    let mut last_writer = BTreeMap::<PathBuf, usize>::new();
    for pair in commits.windows(2) {
        let changes = changes(world, pair[0], pair[1]);
        if changes.is_empty() {
            continue;
        }
        for (mode, id) in changes.values().flat_map(|(old, new)| [old, new]) {
            if mode != GONE && !blobs.join(id).exists() {
                let file = std::fs::File::create(blobs.join(id)).unwrap();
                world
                    .command("git")
                    .args(["cat-file", "blob", id])
                    .stdout(file)
                    .out()
                    .ok();
            }
        }
        let (mut after, mut beside) = (Vec::new(), Vec::new());
        for (number, earlier) in steps.iter().enumerate() {
            let mut meetings = (earlier.changes.iter())
                .flat_map(|theirs| changes.iter().map(move |ours| (theirs, ours)))
                .filter(|((theirs, _), (ours, _))| {
                    theirs.starts_with(ours) || ours.starts_with(theirs)
                })
                .peekable();
            if sets_rules(&changes) || sets_rules(&earlier.changes) {
                after.push(number);
            } else if meetings.peek().is_some() {
                let apart = meetings.all(|((theirs, (base, first)), (ours, (_, second)))| {
                    theirs == ours
                        && last_writer[ours] == number
                        && are_apart(world, blobs, [base, first, second])
                });
                if apart { &mut beside } else { &mut after }.push(number);
            }
        }
        last_writer.extend(changes.keys().map(|path| (path.clone(), steps.len())));
        steps.push(Step {
            changes,
            after,
            beside,
        });
    }
    steps
}

pub fn is_rules(path: &Path) -> bool {
    path.ends_with(".gitignore")
}

fn sets_rules(changes: &Changes) -> bool {
    changes.keys().any(|path| is_rules(path))
}

/// Whether git could revert the first change from under the second.
fn are_apart(world: &World, blobs: &Path, versions: [&Entry; 3]) -> bool {
    let [base, first, second] = versions.map(|(_, id)| blobs.join(id));
    let size = |blob: &Path| blob.metadata().unwrap().len() as usize;
    let mode = &versions[0].0;
    if !mode.starts_with("100") || versions.iter().any(|(other, _)| other != mode) {
        return false;
    }
    let mut merge = world.command("git");
    let merged = merge
        .args(["merge-file", "-p"])
        .args([&second, &first, &base])
        .output()
        .unwrap();
    // The merge is clean too where the second change took the first one back.
    merged.status.success()
        && merged.stdout.len() + size(&first) == size(&second) + size(&base)
        && merged.stdout != std::fs::read(&second).unwrap()
}
