//! Keeps a commit's manifests and lock files in step. Whoever runs a package manager next writes
//! everybody's dependencies into the lock file, so the two halves of one change can have two owners.

use bstr::BString;

use super::entries::Entries;
use super::find::Need;
use super::{ask_for_own, borrow, came_later, manifest, providers};
use crate::changes::question::Reason;
use crate::changes::select::{Selected, settled};
use crate::changes::{Request, Taken};
use crate::error::Result;
use crate::git::Content;
use crate::ownership::{Choice, OnDoubt};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::work::{FileWork, Work};

/// A file as HEAD has it, as the commit would, and as it is on disk.
struct Versions<T> {
    head: T,
    planned: T,
    disk: T,
}

impl<T> Versions<T> {
    fn read(
        work: &Work,
        selected: &Selected,
        file: &FileWork,
        read: impl Fn(&[u8]) -> T,
    ) -> Result<Self> {
        let read = |content: Option<Content>| read(content.as_ref().map_or(&[], |it| &it.bytes));
        Ok(Self {
            head: read(borrow::text_of(work, file, Choice::Head)?),
            planned: read(selected.planned(work, &file.path)?),
            disk: read(borrow::text_of(work, file, Choice::Disk)?),
        })
    }
}

impl Versions<Entries> {
    /// Whether the commit's lock file lacks a change about the word that the disk's has.
    fn lags(&self, word: &[u8]) -> bool {
        self.planned.is_outdated_by(&self.disk, word)
            || !self.planned.differs(&self.head, word) && self.planned.differs(&self.disk, word)
    }
}

/// Asks about the halves that the selection leaves out, and brings in those that can be taken.
pub(super) fn ask(work: &Work, request: &Request, selected: &mut Selected) -> Result<()> {
    let paths = |selected: &Selected| {
        let written = selected.changes.iter().filter(|it| it.content.is_some());
        Vec::from_iter(written.map(|it| it.path.clone()))
    };
    for manifest in paths(selected) {
        if let Some(lock) = borrow::lock_of(work, &manifest)? {
            complete_manifest(work, request, selected, &manifest, &lock)?;
        }
    }
    for lock in paths(selected).iter().filter(|it| borrow::is_lock(it)) {
        complete_lock(work, request, selected, lock)?;
    }
    Ok(())
}

/// For a manifest whose changes somebody else's run has put into the lock file.
fn complete_manifest(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    path: &RepoPath,
    lock: &RepoPath,
) -> Result<()> {
    let answers = [path, lock].map(|it| request.on_need(it));
    if answers.contains(&OnDoubt::Leave) {
        return Ok(());
    }
    let own = settled(work, request, path)?;
    let Versions { head, planned, .. } = Versions::read(work, selected, &own, <[u8]>::to_vec)?;
    let mut words = manifest::changed(path, &head, &planned);
    if words.is_empty() {
        return Ok(());
    }
    let file = settled(work, request, lock)?;
    let entries = Versions::read(work, selected, &file, Entries::of)?;
    words.retain(|word| {
        let subjects = manifest::subjects((path, lock), [&head, &planned], word);
        subjects.iter().any(|it| entries.lags(it))
    });
    let Some(first) = words.first() else {
        return Ok(());
    };
    let is_up_to_date = |content: &Content| {
        let state = Entries::of(&content.bytes);
        (words.iter()).all(|word| state.differs(&entries.planned, word))
    };
    // The caller's turn is no part by itself if it follows another's.
    let owners = match borrow::state_after(work, request, &file, &[])? {
        Some((content, _)) if is_up_to_date(&content) => vec![request.owner.clone()],
        _ => providers(work, request, lock, is_up_to_date)?,
    };
    let need = Need::of_package(path, lock, first);
    if owners.is_empty() || ask_for_own(request, selected, &need, &owners) {
        return Ok(());
    }
    // The earliest state that will do brings the least of others' work.
    let mut states = Vec::new();
    for share in file.weave.summary().shares {
        states.extend(borrow::state_after(work, request, &file, &[share.owner])?);
    }
    states.retain(|(content, _)| is_up_to_date(content));
    let can_take = match states.into_iter().min_by_key(|(_, others)| others.len()) {
        Some((_, others)) => borrow::lock(work, request, selected, lock, &others)?.is_some(),
        None => false,
    };
    if !can_take || !answers.contains(&OnDoubt::Take) {
        let reason = Reason::Needs {
            what: format!("the entry for {} in {}", quoted(first), request.name(lock)),
            source: need.source,
            owners,
            can_take,
        };
        selected.question.ask(path, reason);
    }
    Ok(())
}

/// For a lock file that was made from manifests with others' changes in them.
fn complete_lock(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    path: &RepoPath,
) -> Result<()> {
    let lock = settled(work, request, path)?;
    let entries = Versions::read(work, selected, &lock, Entries::of)?;
    // The answer that brought it in was for all that it needs.
    let is_borrowed = (selected.changes.iter()).any(|it| it.path == *path && !it.taken.is_empty());
    let turns = lock.weave.summary().shares;
    let manifests = borrow::changed_manifests(work, path)?;
    // The commit's own new version of a package explains that number, whoever goes on to require it.
    let mut released = Vec::new();
    for source in &manifests {
        let file = settled(work, request, source)?;
        let Versions { head, planned, .. } = Versions::read(work, selected, &file, <[u8]>::to_vec)?;
        released.extend(manifest::released(&head, &planned));
    }
    for source in manifests {
        let file = settled(work, request, &source)?;
        let Versions { planned, disk, .. } = Versions::read(work, selected, &file, <[u8]>::to_vec)?;
        let (mut words, mut owners) = (Vec::new(), Vec::new());
        for word in manifest::changed(&source, &planned, &disk) {
            let is_locked = |subject: &&[u8]| match released.iter().any(|it| it == subject) {
                true => entries
                    .planned
                    .differs_beyond_version(&entries.head, subject),
                false => entries.planned.differs(&entries.head, subject),
            };
            let subjects = manifest::subjects((&source, path), [&planned, &disk], &word);
            if !subjects.iter().any(is_locked) {
                continue;
            }
            let has_it =
                |it: &Content| !manifest::changed(&source, &it.bytes, &disk).contains(&word);
            let theirs = providers(work, request, &source, has_it)?;
            let need = Need::of_package(path, &source, &word);
            // A package can have been there as another's dependency before anybody asked for it.
            let is_chance = |owner: &Owner| {
                !is_borrowed && came_later(work, request, &need, owner)
                    || turns.iter().any(|it| it.owner == *owner)
                        && entries.planned.differs(&entries.disk, &word)
            };
            if !ask_for_own(request, selected, &need, &theirs) && !theirs.iter().all(is_chance) {
                words.push(word);
                owners.extend(theirs);
            }
        }
        let Some(first) = words.first() else {
            continue;
        };
        owners.sort();
        owners.dedup();
        let answer = request.on_need(path);
        if answer == OnDoubt::Leave {
            selected.leave_out(&lock);
            return Ok(());
        }
        // A new or deleted manifest stands for a whole package.
        let can_take = !planned.is_empty() && !disk.is_empty();
        if can_take {
            let test = |word: &[u8]| words.iter().any(|it| it == word);
            let taken = Taken::new("dependencies", &owners);
            borrow::from_version(work, selected, (file, Choice::Disk), taken, test)?;
        }
        if !can_take || answer == OnDoubt::Stop && !is_borrowed {
            let reason = Reason::Locked {
                what: format!("{} in {}", quoted(first), request.name(&source)),
                source,
                owners,
                can_take,
            };
            selected.question.ask(path, reason);
        }
    }
    Ok(())
}

fn quoted(word: &BString) -> String {
    format!("`{}`", text::plain(word))
}
