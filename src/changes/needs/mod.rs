//! Whether a commit would be broken without uncommitted work that it leaves out: a name that only
//! that work defines or imports, a file that only it adds, or a dependency.

mod batches;
pub(super) mod between;
pub(super) mod borrow;
mod committed;
mod delta;
pub(super) mod derived;
mod entries;
mod find;
mod imports;
mod language;
mod locks;
mod manifest;
mod pair;
#[cfg(test)]
mod replay;
mod source;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::answers::{self, Asked};
use super::question::Reason;
use super::select::settled;
use super::{Request, Selected, Taken};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Content, Mode, Spilled, lines};
use crate::ledger::{Declined, Image, Position};
use crate::limits;
use crate::ownership::OnDoubt;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::work::Work;
use crate::work::snapshot::{Copies, Snapshot};
use batches::SpilledDelta;
use committed::InCommit;
use delta::Delta;
use find::{Kind, Need};
use language::Language;

/// An import that is taken can need a dependency or a file in its turn.
const ROUNDS: usize = 3;

/// Asks about what the selection needs, and brings in what can be taken. That is also done for a
/// point that is still open, so that what would follow from taking it is asked at the same time.
pub(super) fn ask(work: &Work, request: &Request, selected: &mut Selected) -> Result<()> {
    ask_about_lines(work, request, selected)?;
    locks::ask(work, request, selected)
}

fn ask_about_lines(work: &Work, request: &Request, selected: &mut Selected) -> Result<()> {
    let mut commit = commit_deltas(work, request, selected)?;
    // Only a scan shows all the work that is left out, and it costs more than the rest of a commit.
    if !commit
        .iter()
        .any(|it| it.load().is_ok_and(|it| it.wants_any()))
    {
        return Ok(());
    }
    let snapshot = work.snapshot(Copies::Skip)?;
    let head = InCommit::new(work.repo()?, selected.head.commit);
    // Whether to take a file is easier to say if one knows that the rest is built on it.
    let is_open = |delta: &SpilledDelta| selected.question.is_about_owner_of(&delta.path);
    let (open, sure): (Vec<_>, Vec<_>) = commit.iter().cloned().partition(is_open);
    let mut uses = batches::needs(&sure, &open, &head)?;
    uses.retain(|it| it.kind == Kind::File || selected.question.may_hold(&it.source, &it.name));
    let uses = uses.into_iter();
    for (source, user) in BTreeMap::from_iter(uses.map(|need| (need.source, need.user))) {
        selected.question.ask(&source, Reason::UsedBy(user));
    }
    let mut seen = Vec::new();
    for _ in 0..ROUNDS {
        let rest = rest_deltas(work, &snapshot, selected, &commit);
        let mut has_taken = false;
        for need in batches::needs(&commit, &rest, &head)? {
            if !seen.contains(&need) && request.on_need(&need.user) != OnDoubt::Leave {
                has_taken |= meet(work, request, selected, &need)?;
                seen.push(need);
            }
        }
        if !has_taken {
            break;
        }
        commit = commit_deltas(work, request, selected)?;
    }
    Ok(())
}

/// Says whether the selection grew.
fn meet(work: &Work, request: &Request, selected: &mut Selected, need: &Need) -> Result<bool> {
    let has_line = |it: &Content| {
        need.line.is_empty() || it.bytes.lines().any(|it| it.trim_ascii() == need.line)
    };
    let owners = providers(work, request, &need.source, has_line)?;
    if ask_for_own(request, selected, need, &owners) {
        return Ok(false);
    }
    // A name can be shared by chance, but hardly the path of a file.
    let may_be_chance = |owner| need.kind != Kind::File && came_later(work, request, need, owner);
    let (owners, is_shared) = match sharers(work, request, &need.source, has_line)? {
        Some(sharers) if !owners.is_empty() => (sharers, true),
        _ if owners.iter().all(may_be_chance) => return Ok(false),
        _ => (owners, false),
    };
    let (name, file) = (text::plain(&need.name), request.name(&need.source));
    let what = match need.kind {
        Kind::Import => format!("the import of `{name}`"),
        Kind::Package => format!("the dependency `{name}` in {file}"),
        // The name itself may be the caller's.
        Kind::Definition if is_shared => {
            format!("`{name}` in {file}, and so the change under yours there")
        }
        Kind::Definition => format!("`{name}` in {file}"),
        Kind::File => format!("the new file {file}"),
    };
    let can_take = match need.kind {
        Kind::Import => take_import(work, request, selected, need, Taken::new(&what, &owners))?,
        Kind::Package => {
            borrow::package(work, request, selected, (&need.source, &need.name), &owners)?;
            true
        }
        Kind::Definition | Kind::File => false,
    };
    if !can_take || request.on_need(&need.user) == OnDoubt::Stop {
        let source = need.source.clone();
        let reason = Reason::Needs {
            what,
            source,
            owners,
            can_take,
        };
        selected.question.ask(&need.user, reason);
    }
    Ok(can_take)
}

/// Says whether what is needed is the caller's own, and asks if it is outside the named paths.
fn ask_for_own(request: &Request, selected: &mut Selected, need: &Need, owners: &[Owner]) -> bool {
    let is_own = owners.contains(&request.owner);
    if is_own && request.on_doubt(&need.source) == OnDoubt::Stop && !request.covers(&need.source) {
        let reason = Reason::NeededBy(need.user.clone());
        selected.question.ask(&need.source, reason);
    }
    is_own
}

fn take_import(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    need: &Need,
    taken: Taken,
) -> Result<bool> {
    let file = settled(work, request, &need.user)?;
    let (Some(planned), Some(language)) = (
        selected.planned(work, &need.user)?,
        Language::of(&need.user),
    ) else {
        return Ok(false);
    };
    let disk = text_on_disk(work, &need.user)?.unwrap_or_default();
    let Some(bytes) = imports::with_import(language, (&planned.bytes, &disk), &need.name) else {
        return Ok(false);
    };
    let content = Content { bytes, ..planned };
    selected.put(work, file, content, taken).map(|()| true)
}

/// Whose part of `source` `provides` what is needed. What the caller has left out of its own counts
/// as the caller's.
fn providers(
    work: &Work,
    request: &Request,
    source: &RepoPath,
    provides: impl Fn(&Content) -> bool,
) -> Result<Vec<Owner>> {
    let (mut file, asked) = (work.owners().file(source)?, Asked::new(work, request));
    let (caller, summary) = (&request.owner, file.weave.summary());
    file.weave
        .assign_unsure(caller, |id, _| asked.is_tied_to(id));
    answers::assign_to_likeliest(&mut file.weave);
    let all = Vec::from_iter(file.weave.summary().shares.into_iter().map(|it| it.owner));
    let mut owners = Vec::new();
    for owner in &all {
        let Ok(part) = borrow::part_of(&file, std::slice::from_ref(owner), OnDoubt::Leave) else {
            continue;
        };
        if borrow::text_of(work, &file, part)?.is_some_and(|it| provides(&it)) {
            owners.push(owner.clone());
        }
    }
    if owners.is_empty() {
        // The line lies within another's work, so it is not in any one owner's part.
        owners.extend(all.into_iter().filter(|owner| owner != caller));
    }
    let is_own = |owner: &Owner| asked.sessions().any(|id| owner.session() == Some(id));
    let was_declined =
        |command: &str| asked.has_declined(&Declined::Command(command.to_owned()), source);
    Ok(match owners.iter().any(is_own) {
        true if summary.unsure.iter().any(|it| was_declined(&it.command)) => Vec::new(),
        true => vec![caller.clone()],
        false => owners,
    })
}

/// Those who have to commit before the caller's lines in `source` can be, if that `provides` it.
fn sharers(
    work: &Work,
    request: &Request,
    source: &RepoPath,
    provides: impl Fn(&Content) -> bool,
) -> Result<Option<Vec<Owner>>> {
    let (file, caller) = (settled(work, request, source)?, [request.owner.clone()]);
    let first = match borrow::part_of(&file, &caller, OnDoubt::Stop) {
        Err(stop) if !stop.first.is_empty() => stop.first,
        _ => return Ok(None),
    };
    let Ok(part) = borrow::part_of(&file, &[&first[..], &caller].concat(), OnDoubt::Leave) else {
        return Ok(None);
    };
    let text = borrow::text_of(work, &file, part)?;
    Ok(text.is_some_and(|it| provides(&it)).then_some(first))
}

/// Whether the owner's work in the source all came after the caller's last change to its file, which
/// then cannot have been built on it.
fn came_later(work: &Work, request: &Request, need: &Need, owner: &Owner) -> bool {
    let (theirs, own) = (work.live_log_of(&need.source), work.live_log_of(&need.user));
    let last = own.writes().rfind(|(_, write)| write.by == request.owner);
    let last = (last.map(|(entry, _)| entry.position))
        .or(own.checkpoint.as_ref().map(|it| it.position))
        .unwrap_or(Position::LAST);
    let was_there = (theirs.checkpoint.iter().flat_map(|it| &it.writers))
        .any(|it| owner.session() == Some(&it.id));
    let first = theirs.writes().find(|(_, write)| write.by == *owner);
    request.owner != Owner::User
        && !was_there
        && first.is_some_and(|(_, write)| write.since >= last)
}

fn is_text(content: &Content) -> bool {
    matches!(content.mode, Mode::File | Mode::Executable)
        && content.bytes.len() as u64 <= limits::NEEDS_FILE_BYTES
        && !lines::is_binary(&content.bytes)
}

/// From HEAD to the selection, for the files that may need something.
fn commit_deltas(work: &Work, request: &Request, selected: &Selected) -> Result<Vec<SpilledDelta>> {
    let mut deltas = Vec::new();
    for change in &selected.changes {
        let (path, content) = (&change.path, change.content.as_ref());
        let content = content.filter(|it| it.size as u64 <= limits::NEEDS_FILE_BYTES);
        let content = content.map(Spilled::load).transpose()?;
        let Some(content) = content.filter(|it| is_text(it) && !borrow::is_lock(path)) else {
            continue;
        };
        let before = work.repo()?.content(selected.head.commit, path)?;
        let delta = Delta::new(path, before.map(|it| it.bytes), content.bytes);
        deltas.extend(delta.may_need().then(|| delta.into()));
        if deltas.len() == limits::NEEDS_FILES {
            break;
        }
    }
    let is_answered = |delta: &SpilledDelta| request.on_need(&delta.path) == OnDoubt::Leave;
    if deltas.iter().all(is_answered) {
        deltas.clear();
    }
    Ok(deltas)
}

/// From the selection to the disk. Only files in the commit's languages are read, the newest first.
fn rest_deltas(
    work: &Work,
    snapshot: &Snapshot,
    selected: &Selected,
    commit: &[SpilledDelta],
) -> Vec<SpilledDelta> {
    let languages = Vec::from_iter(commit.iter().filter_map(|it| Language::of(&it.path)));
    let changes = BTreeMap::from_iter(selected.changes.iter().map(|it| (&it.path, it)));
    let mut files = Vec::from_iter(snapshot.files.iter());
    files.retain(|(path, seen)| {
        seen.image != Image::Absent && changes.get(path).is_none_or(|it| !it.whole)
    });
    files.sort_by_key(|(_, seen)| std::cmp::Reverse(seen.stamp.modified));
    let mut may_read = limits::NEEDS_FILES;
    let mut delta = |path: &RepoPath, size: u64| -> Result<Option<Delta>> {
        let language = Language::of(path).or(Language::of_manifest(path));
        let is_read = may_read > 0
            && size <= limits::NEEDS_FILE_BYTES
            && language.is_some_and(|it| languages.contains(&it));
        let mut delta = Delta::new(path, None, Vec::new());
        if is_read {
            may_read -= 1;
            delta.before = selected.planned(work, path)?.map(|it| it.bytes);
            delta.after = text_on_disk(work, path)?.unwrap_or_default();
        } else if changes.contains_key(path)
            || work.repo()?.entry(selected.head.commit, path)?.is_some()
        {
            return Ok(None);
        }
        Ok(Some(delta))
    };
    // Another's file that cannot be read must not stop this commit.
    let deltas = files
        .into_iter()
        .filter_map(|(path, seen)| delta(path, seen.stamp.size).or_log()?);
    deltas.map(SpilledDelta::from).collect()
}

fn text_on_disk(work: &Work, path: &RepoPath) -> Result<Option<Vec<u8>>> {
    let Some(content) = work.read(path)?.content.filter(is_text) else {
        return Ok(None);
    };
    let content = work
        .contents()
        .checked_in(path, &content, work.head()?.commit)?;
    Ok(Some(content.bytes))
}
