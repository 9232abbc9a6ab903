//! Lists the uncommitted work that was removed, and brings it back to its owners.

mod choose;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use choose::Restorer;

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Content;
use crate::ledger::{
    Attempt, FileRecord, FileState, History, Image, OnDisk, Record, Removal, WriteKind,
};
use crate::ownership::{Moments, Restored, Step, Version, Weave};
use crate::path::RepoPath;
use crate::record::replace::{NewFile, replace};
use crate::record::{abandoned, found, losses};
use crate::session::Owner;
use crate::work::Work;

const COMMAND: &str = "onetree restore";

/// How many of a file's next states are searched for work that came back and was then changed.
const LATER_STATES: usize = 8;

/// How many of a file's like discards or deletions are looked at. One comes back at a time, and
/// makes room for the next.
const LATEST_DROPS: usize = 5;

/// Work that went from one file and is not back.
#[derive(Debug, Clone)]
pub struct Missing {
    pub path: RepoPath,
    pub removal: Removal,
    /// Those of the removal's owners whose work is meant.
    pub owners: Vec<Owner>,
}

impl Missing {
    /// Whether a restore has failed on it.
    pub fn is_in_conflict(&self) -> bool {
        self.owners
            .iter()
            .any(|owner| self.removal.attempt_was(owner, Attempt::Conflict))
    }
}

#[derive(Debug, Default)]
pub struct Restoration {
    /// The files, by whose work came back.
    pub restored: BTreeMap<Vec<Owner>, BTreeSet<RepoPath>>,
    pub conflicts: Vec<Missing>,
}

impl Removal {
    /// A discard, or the whole file's work dropped, as against lines that an edit deleted.
    fn is_wholesale(&self) -> bool {
        let nothing_left = matches!(self.after.image, Image::Absent | Image::Committed(_));
        self.kind == Some(WriteKind::Discard) || nothing_left && self.weave.is_some()
    }
}

/// The past, with whatever was removed unseen or not yet judged brought into it.
pub fn history_of_removals(work: &mut Work) -> Result<History> {
    abandoned::record_wipes(work);
    let paths = work.ledger().paths();
    // One file's trouble must not keep the others from being restored.
    for outcome in [
        found::look_at(work, &paths),
        losses::report_now(work, &paths),
    ] {
        outcome.unwrap_or_else(|problem| work.warn(problem));
    }
    work.ledger().history()
}

/// Newest first. What mere edits deleted is included only for a file that is named itself.
pub fn missing(work: &Work, history: &History, paths: &[RepoPath]) -> Vec<Missing> {
    missing_where(work, history, |path, removal, _| {
        let is_covered = paths.is_empty() || paths.iter().any(|it| it.covers(path));
        is_covered && (!removal.losers.is_empty() || removal.is_wholesale() || paths.contains(path))
    })
}

/// Newest first. Each owner's share of a removal that passes `is_wanted` costs a merge or more.
pub(super) fn missing_where(
    work: &Work,
    history: &History,
    is_wanted: impl Fn(&RepoPath, &Removal, &Owner) -> bool,
) -> Vec<Missing> {
    let mut states = BTreeMap::<_, Vec<_>>::new();
    for (position, _, path, event) in &history.events {
        let both = event.states().into_iter().flat_map(<[_; 2]>::from);
        states
            .entry(path)
            .or_default()
            .extend(both.map(|state| (*position, state)));
    }
    let (mut missing, mut drops) = (Vec::new(), BTreeMap::<_, usize>::new());
    for (path, removal) in history.removals.iter().rev() {
        let mut owners = removal.owners.clone();
        owners.retain(|owner| {
            is_wanted(path, removal, owner) && !removal.attempt_was(owner, Attempt::Restored)
        });
        let kind = (
            path,
            &removal.owners,
            removal.cause().by,
            removal.is_wholesale(),
        );
        let newer = drops.entry(kind).or_default();
        let is_drop = removal.losers.is_empty() && removal.attempts.is_empty();
        if owners.is_empty()
            || removal.kind == Some(WriteKind::Restore)
            || is_drop && *newer >= LATEST_DROPS
        {
            continue;
        }
        let mut later = Vec::from_iter(
            states
                .get(path)
                .into_iter()
                .flatten()
                .filter(|it| it.0 > removal.position)
                .map(|it| it.1),
        );
        later.dedup_by_key(|side| side.image);
        later.truncate(LATER_STATES);
        keep_those_not_back(work, path, removal, &later, &mut owners);
        if !owners.is_empty() {
            *newer += usize::from(is_drop);
            missing.push(Missing {
                path: path.clone(),
                removal: removal.clone(),
                owners,
            });
        }
    }
    missing
}

/// Whether what a removal took from `owner` is in the file again, as after `git stash pop`.
pub fn is_back(work: &Work, path: &RepoPath, removal: &Removal, owner: &Owner) -> bool {
    let mut owners = vec![owner.clone()];
    keep_those_not_back(work, path, removal, &[], &mut owners);
    owners.is_empty()
}

/// Whether this version of the file has all that went.
pub(super) fn is_in(work: &Work, gone: &Missing, version: &Version) -> bool {
    taking(work, &gone.path, &gone.removal).is_some_and(|it| {
        it.weave
            .is_restored(&gone.owners, it.moments(version, false))
    })
}

/// Drops the owners whose work is in the file again, or was in one of these `later` states.
fn keep_those_not_back(
    work: &Work,
    path: &RepoPath,
    removal: &Removal,
    later: &[FileState],
    owners: &mut Vec<Owner>,
) {
    let Some(taking) = taking(work, path, removal) else {
        return;
    };
    let contents = work.contents();
    let now = work
        .read(path)
        .and_then(|found| contents.version(path, contents.state_of(path, &found)?, Some(&found)));
    // The images of earlier states are not kept for long.
    let later = later
        .iter()
        .filter_map(|&state| contents.version(path, state, None).ok());
    for now in now.or_log().into_iter().chain(later) {
        let moments = taking.moments(&now, false);
        owners.retain(|owner| {
            !taking
                .weave
                .is_restored(std::slice::from_ref(owner), moments)
        });
        if owners.is_empty() {
            break;
        }
    }
}

/// `None` if a copy or a commit that it names is gone.
fn taking(work: &Work, path: &RepoPath, removal: &Removal) -> Option<Taking> {
    let version = |side| work.contents().version(path, side, None).or_log();
    let (before, after) = (version(removal.before)?, version(removal.after)?);
    let head = work
        .contents()
        .committed_version(path, removal.before.head)
        .ok()?;
    let weave = match removal.weave {
        Some(id) => Weave::from_stored(path, work.images().get_value(id).ok()?)?,
        None => {
            let mut weave = Weave::new(path, &head);
            weave.advance(Step::new(&head, &before, removal.owners.first()?.clone()));
            weave
        }
    };
    Some(Taking {
        weave,
        head,
        before,
        after,
    })
}

/// Brings back what [`Restorer::choose`] has chosen.
pub fn restore(work: &mut Work, mut pending: Vec<Missing>) -> Result<Restoration> {
    let mut restoration = Restoration::default();
    // One round takes each file's newest, since the next is merged into the result.
    while !pending.is_empty() {
        let mut seen = BTreeSet::new();
        let round = Vec::from_iter(pending.extract_if(.., |it| seen.insert(it.path.clone())));
        let (mut writes, mut records) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for mut missing in round {
            let (replacement, complete) = plan_restore(work, &missing).or_log().unwrap_or_default();
            if let Some(replacement) = replacement {
                let files = restoration
                    .restored
                    .entry(missing.owners.clone())
                    .or_default();
                files.insert(missing.path.clone());
                writes
                    .entry(missing.owners[0].clone())
                    .or_default()
                    .push(replacement);
            }
            let attempt = if complete {
                Attempt::Restored
            } else {
                Attempt::Conflict
            };
            let owners = missing.owners.iter().map(|owner| (owner.clone(), attempt));
            missing.removal.attempts.extend(owners);
            records.push(Record::File(
                missing.path.clone(),
                FileRecord::Removal(missing.removal.clone()),
            ));
            if !complete {
                restoration.conflicts.push(missing);
            }
        }
        for (owner, replacements) in writes {
            replace(work, &owner, WriteKind::Restore, COMMAND, replacements)?;
        }
        work.append(&records)?;
    }
    Ok(restoration)
}

/// Where a person can read the file as it was before the removal.
pub fn saved_copy(work: &Work, missing: &Missing) -> Option<PathBuf> {
    work.images().path(missing.removal.before.image.saved()?)
}

/// What to write, if anything, and whether that brings all of it back.
fn plan_restore(
    work: &Work,
    Missing {
        path,
        removal,
        owners,
    }: &Missing,
) -> Result<(Option<NewFile>, bool)> {
    let found = work.read(path)?;
    let has_no_copy = |image| matches!(image, Image::Large { .. } | Image::Gitlink(_));
    let Some(taking) = taking(work, path, removal).filter(|_| {
        !has_no_copy(removal.before.image)
            && !has_no_copy(found.image)
            && !is_obstructed(work, path, &found)
    }) else {
        return Ok((None, false));
    };
    let now =
        work.contents()
            .version(path, work.contents().state_of(path, &found)?, Some(&found))?;
    let is_committed = now
        == work
            .contents()
            .committed_version(path, work.head()?.commit)?;
    let Restored { version, complete } =
        match found.image == removal.after.image && work.is_ignored(path)? {
            // An ignored file has no owners by line, so it comes back whole.
            true => Restored {
                version: taking.before.clone(),
                complete: true,
            },
            false => taking
                .weave
                .restore(owners, taking.moments(&now, is_committed)),
        };
    let content = match version {
        _ if version == now => return Ok((None, complete)),
        Version::Text { mode, bytes } if !matches!(&taking.before, Version::Text { mode: m, bytes: b } if (*m, b) == (mode, &bytes)) => {
            Some(
                work.contents()
                    .checked_out_like(path, Content { mode, bytes }, &found)?,
            )
        }
        _ => work.contents().on_disk_form(path, removal.before.image)?,
    };
    Ok((
        Some(NewFile {
            path: path.clone(),
            found,
            content,
            carried: removal.weave,
        }),
        complete,
    ))
}

/// Whether a folder has taken the file's place, or a file or symlink that of one of its folders.
fn is_obstructed(work: &Work, path: &RepoPath, found: &OnDisk) -> bool {
    let file = work.checkout().absolute(path);
    let mut folders = file
        .ancestors()
        .skip(1)
        .take_while(|it| *it != work.checkout().root);
    found.image == Image::Absent
        && (file
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_some())
            || folders.any(|folder| folder.symlink_metadata().is_ok_and(|it| !it.is_dir())))
}

/// A removal, read back from the store.
struct Taking {
    weave: Weave,
    head: Version,
    before: Version,
    after: Version,
}

impl Taking {
    fn moments<'a>(&'a self, now: &'a Version, now_is_committed: bool) -> Moments<'a> {
        Moments {
            head: &self.head,
            before: &self.before,
            after: &self.after,
            now,
            now_is_committed,
        }
    }
}
