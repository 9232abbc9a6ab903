//! Lets a folder stand for many files in it.

use std::collections::{BTreeMap, BTreeSet};

use crate::path::{self, RepoPath};

/// Fewer files than this are named one by one.
const MANY: usize = 4;

/// `files`, each with the number 1, except that a folder with their number stands for many that
/// are in it. It is the deepest that holds them all, never the root, and holds nothing of `avoid`.
pub fn collapse<'a>(
    files: &BTreeSet<&RepoPath>,
    avoid: impl IntoIterator<Item = &'a RepoPath>,
) -> Vec<(RepoPath, usize)> {
    let closed = BTreeSet::from_iter(avoid.into_iter().flat_map(folders));
    let mut groups = BTreeMap::<_, Vec<&RepoPath>>::new();
    for file in files {
        let widest = folders(file).take_while(|it| !closed.contains(it)).last();
        groups.entry(widest).or_default().push(file);
    }
    let mut collapsed = Vec::new();
    for (widest, group) in groups {
        let holds_all = |folder: &RepoPath| group.iter().all(|file| folder.covers(file));
        let deepest = folders(group[0]).filter_map(RepoPath::new).find(holds_all);
        match deepest.filter(|_| widest.is_some() && group.len() >= MANY) {
            Some(folder) => collapsed.push((folder, group.len())),
            None => collapsed.extend(group.into_iter().map(|file| (file.clone(), 1))),
        }
    }
    collapsed.sort();
    collapsed
}

/// From the file's own up to, and without, the root.
fn folders(file: &RepoPath) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(path::parent(file.as_bytes()), |it| path::parent(it))
        .take_while(|it| !it.is_empty())
}
