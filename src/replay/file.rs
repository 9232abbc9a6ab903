//! One file's change, made to another version of the file. Pure.

use crate::git::delta::{Counts, count};
use crate::git::{Content, lines};
use crate::ownership::{Choice, OnDoubt, Selection, Step, Version, Weave, with_merged_imports};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};

/// Why the file is not as the change found it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gap {
    /// It has moved on, and may have some of the same change already.
    NewBase,
    /// Commits were left out. A change that is there already then undoes one of those, and needs it.
    LeftOut,
}

/// `there` with the change from `base` to `changed`, or `None` if that does not fit. The inner
/// `None` is no file.
pub fn merge(
    path: &RepoPath,
    base: Option<&Content>,
    there: Option<&Content>,
    changed: Option<&Content>,
    gap: Gap,
) -> Option<Option<Content>> {
    if there == base || there == changed && gap == Gap::NewBase {
        return Some(changed.cloned());
    }
    let (base, there, changed) = (base?, there?, changed?);
    let mode = if changed.mode == base.mode {
        there.mode
    } else {
        changed.mode
    };
    let bytes = if changed.bytes == base.bytes {
        there.bytes.clone()
    } else if there.bytes == base.bytes {
        changed.bytes.clone()
    } else {
        let is_text =
            |it: &Content| matches!(Version::of(it.mode, it.bytes.clone()), Version::Text { .. });
        [base, there, changed]
            .into_iter()
            .all(is_text)
            .then_some(())?;
        merge_text(path, &base.bytes, &there.bytes, &changed.bytes, gap)?
    };
    Some(Some(Content { mode, bytes }))
}

fn merge_text(
    path: &RepoPath,
    base: &[u8],
    there: &[u8],
    changed: &[u8],
    gap: Gap,
) -> Option<Vec<u8>> {
    let by_lines = |base: &[u8], there: &[u8], changed: &[u8]| {
        let by_git = lines::merge(base, there, changed);
        let base = &match gap {
            Gap::NewBase if by_git.is_some() => return by_git,
            Gap::NewBase => with_common_changes(base, there, changed),
            Gap::LeftOut => base.to_vec(),
        };
        let adds_up = |merged: &Vec<u8>| adds_up(base, there, changed, merged, gap);
        (by_git.filter(adds_up)).or_else(|| split_off(path, base, there, changed).filter(adds_up))
    };
    by_lines(base, there, changed).or_else(|| {
        let [base, there, changed] =
            with_merged_imports([base, there, changed], gap == Gap::NewBase);
        by_lines(&base, &there, &changed)
    })
}

/// Splits the file as a commit would, had another session turned `there` into `base` and the
/// caller then made the change.
fn split_off(path: &RepoPath, base: &[u8], there: &[u8], changed: &[u8]) -> Option<Vec<u8>> {
    let version = |bytes: &[u8]| Version::of(crate::git::Mode::File, bytes.to_vec());
    let owner = |name| SessionId::new(name).ok().map(Owner::Session);
    let (head, other, caller) = (version(there), owner("other")?, owner("caller")?);
    let mut weave = Weave::new(path, &head);
    for (bytes, by) in [(base, &other), (changed, &caller)] {
        let disk = version(bytes);
        let mut step = Step::new(&head, &disk, by.clone());
        step.by_hand = true;
        weave.advance(step);
    }
    let selection = Selection {
        owners: &[caller],
        doubt: OnDoubt::Stop,
        neighbour: &|_| true,
    };
    match weave.select(&selection).ok()? {
        Choice::Part(Version::Text { bytes, .. }) => Some(bytes),
        Choice::Disk => Some(changed.to_vec()),
        Choice::Nothing => Some(there.to_vec()),
        _ => None,
    }
}

/// `base` with the hunks that both sides have.
fn with_common_changes(base: &[u8], one: &[u8], other: &[u8]) -> Vec<u8> {
    let (others, [old, new, other]) = (
        lines::hunks(base, other),
        [base, one, other].map(lines::split),
    );
    let (mut text, mut next) = (Vec::new(), 0);
    for hunk in lines::hunks(base, one) {
        let with = &new[hunk.after];
        if others
            .iter()
            .any(|it| it.before == hunk.before && other[it.after.clone()] == *with)
        {
            text.extend(old[next..hunk.before.start].iter().chain(with));
            next = hunk.before.end;
        }
    }
    text.extend(&old[next..]);
    lines::join(&text)
}

/// Whether `merged` has every line as often as the two sides together call for. A change that
/// removes a line which is not there fails this, however quietly it merged.
fn adds_up(base: &[u8], there: &[u8], changed: &[u8], merged: &[u8], gap: Gap) -> bool {
    let all = [there, changed, merged].map(|text| {
        let mut counts = Counts::default();
        count(&mut counts, text, 1);
        count(&mut counts, base, -1);
        counts
    });
    let mut lines = all.iter().flat_map(Counts::keys);
    // Splitting may give or take a blank line between two blocks.
    lines.all(|line| {
        let [one, other, both] = [0, 1, 2].map(|at| all[at].get(line).copied().unwrap_or(0));
        let added_by_both = gap == Gap::NewBase && one > 0 && other > 0;
        both == one + other
            || line.is_empty()
            || added_by_both && (one.max(other)..one + other).contains(&both)
    })
}
