//! Gives staged versions the change that is being committed.
//!
//! A version that was staged on top of the old HEAD lacks that change, and a later plain
//! `git commit` would revert it. So the change always gets in, and as much of what was staged as fits.

use gix::ObjectId;

use super::index::Index;
use super::{Content, Edit, Mode, Oid, Repo, lines};
use crate::error::Result;
use crate::path::RepoPath;

/// A staged version of which something had to give way. Its blob stays in the object store.
#[derive(Debug, PartialEq, Eq)]
pub struct Displaced {
    pub path: RepoPath,
    pub blob: ObjectId,
}

/// Tells a staged blob that is only an earlier draft of the change, and so has nothing to keep.
pub type IsDraft<'a> = &'a dyn Fn(&RepoPath, ObjectId) -> bool;

/// The edits for the index, given those that turn `head` into the new commit.
pub(super) fn carry(
    repo: &Repo,
    index: &Index,
    head: Option<Oid>,
    edits: &[Edit],
    is_draft: IsDraft<'_>,
) -> Result<(Vec<Edit>, Vec<Displaced>)> {
    let staged = index.staged(repo, edits.iter().map(|edit| &edit.path))?;
    let (mut carried, mut displaced) = (edits.to_vec(), Vec::new());
    for (edit, staged) in carried.iter_mut().zip(staged) {
        let base = repo.entry(head, &edit.path)?;
        let Some((mode, blob)) = staged.entry else {
            continue;
        };
        if staged.entry == base || staged.entry == edit.entry || is_draft(&edit.path, blob) {
            continue;
        }
        let (entry, complete) = combine(repo, edit, base, (mode, blob))?;
        edit.entry = entry;
        if !complete {
            displaced.push(Displaced {
                path: edit.path.clone(),
                blob,
            });
        }
    }
    Ok((carried, displaced))
}

type Entry = (Mode, ObjectId);

/// The new staged entry, and whether it holds all that was staged.
fn combine(
    repo: &Repo,
    edit: &Edit,
    base: Option<Entry>,
    staged: Entry,
) -> Result<(Option<Entry>, bool)> {
    let regular = |(mode, _): Entry| matches!(mode, Mode::File | Mode::Executable);
    let Some(new) = edit
        .entry
        .filter(|new| regular(*new) && regular(staged) && base.is_none_or(regular))
    else {
        return Ok((edit.entry, false));
    };
    let mode = if base.is_some_and(|base| base.0 == new.0) {
        staged.0
    } else {
        new.0
    };
    match base.map(|base| base.1) {
        Some(base) if base == staged.1 => return Ok((Some((mode, new.1)), true)),
        Some(base) if base == new.1 => return Ok((Some((mode, staged.1)), true)),
        _ => {}
    }
    let base = base
        .map(|base| repo.blob(base.1))
        .transpose()?
        .unwrap_or_default();
    let texts = [base, repo.blob(staged.1)?, repo.blob(new.1)?];
    if !texts.iter().all(|text| lines::is_mergeable(text)) {
        return Ok((Some((mode, new.1)), false));
    }
    let file = repo.checkout().absolute(&edit.path);
    let disk = file
        .is_file()
        .then(|| std::fs::read(file).ok())
        .flatten()
        .unwrap_or_default();
    let [base, staged, new] = &texts;
    let (bytes, complete) = merge(base, staged, new, &repo.to_git(&edit.path, &disk)?);
    Ok((Some(repo.store(&Content { mode, bytes })?), complete))
}

/// Merges line by line where git's merge conflicts, as it does when two append to one list.
///
/// The disk holds both sides' work, so it gives their order. A staged line that stands where the
/// commit changed something, and is no longer on disk, has been superseded.
fn merge(base: &[u8], staged: &[u8], new: &[u8], disk: &[u8]) -> (Vec<u8>, bool) {
    if let Some(merged) = lines::merge(base, staged, new) {
        return (merged, true);
    }
    let (new, staged) = (
        PlacedLines::new(new, base, disk),
        PlacedLines::new(staged, base, disk),
    );
    let (mut merged, mut complete, mut next) = (Vec::<&[u8]>::new(), true, 0);
    for hunk in lines::hunks_of(new.lines.iter().copied(), staged.lines.iter().copied()) {
        merged.extend(&new.lines[next..hunk.before.start]);
        next = hunk.before.end;
        // A line of the base that only one side has was removed by the other.
        let mut kept: Vec<_> = hunk.before.filter_map(|at| new.added(at)).collect();
        let contested = !kept.is_empty() || hunk.after.clone().any(|at| staged.added(at).is_none());
        for (on_disk, line) in hunk.after.filter_map(|at| staged.added(at)) {
            match on_disk {
                None if contested => complete = false,
                None => kept.push((None, line)),
                Some(_) => {
                    let later = kept.iter().position(|(other, _)| *other > on_disk);
                    kept.insert(later.unwrap_or(kept.len()), (on_disk, line));
                }
            }
        }
        merged.extend(kept.into_iter().map(|(_, line)| line));
    }
    merged.extend(&new.lines[next..]);
    (lines::join(&merged), complete)
}

/// A version's lines, with where each is in the base and on disk.
struct PlacedLines<'a> {
    lines: Vec<&'a [u8]>,
    in_base: Vec<Option<usize>>,
    on_disk: Vec<Option<usize>>,
}

impl<'a> PlacedLines<'a> {
    fn new(text: &'a [u8], base: &[u8], disk: &[u8]) -> Self {
        let lines = lines::split(text);
        let positions = |other| {
            let (mut found, mut next) = (Vec::new(), 0);
            for hunk in lines::hunks(text, other) {
                found.extend((next..hunk.after.start).map(Some));
                found.resize(hunk.before.end, None);
                next = hunk.after.end;
            }
            found.extend((next..).map(Some).take(lines.len() - found.len()));
            found
        };
        Self {
            in_base: positions(base),
            on_disk: positions(disk),
            lines,
        }
    }

    /// The line and its place on disk, if this version added it.
    fn added(&self, at: usize) -> Option<(Option<usize>, &'a [u8])> {
        self.in_base[at]
            .is_none()
            .then(|| (self.on_disk[at], self.lines[at]))
    }
}

#[cfg(test)]
mod tests {
    /// Each letter is a line.
    fn merged(base: &str, staged: &str, new: &str, disk: &str) -> (String, bool) {
        let text = |letters: &str| {
            letters
                .bytes()
                .flat_map(|letter| [letter, b'\n'])
                .collect::<Vec<_>>()
        };
        let (text, complete) = super::merge(&text(base), &text(staged), &text(new), &text(disk));
        (String::from_utf8(text).unwrap().replace('\n', ""), complete)
    }

    #[test]
    fn appends_to_one_list_keep_the_order_on_disk() {
        assert_eq!(merged("xy", "xBy", "xAy", "xBAy"), ("xBAy".into(), true));
        assert_eq!(merged("xy", "xBy", "xAy", "xABy"), ("xABy".into(), true));
    }

    #[test]
    fn a_version_that_already_has_the_change_gets_it_once() {
        assert_eq!(merged("xy", "xABy", "xAy", "xABCy"), ("xABy".into(), true));
    }

    #[test]
    fn adjacent_rewrites_and_removals_both_hold() {
        assert_eq!(merged("xy", "xB", "Ay", "AB"), ("AB".into(), true));
        assert_eq!(merged("wxyz", "wxz", "wyz", "wz"), ("wz".into(), true));
    }

    #[test]
    fn the_commit_wins_a_line_that_both_rewrote() {
        assert_eq!(
            merged("xyzw", "ByzC", "Ayzw", "Ayzw"),
            ("AyzC".into(), false)
        );
    }
}
