//! A generator works from everybody's lines. So a neighbour's run of it can write the reference entry
//! for the caller's new function, and the caller's own run then changes nothing.
//!
//! Such lines are known only by a name that the caller's work defines, so they stay unsure. Code in a
//! known language is left alone: there, a use of the name is more likely the neighbour's own work.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use super::delta::{Delta, File};
use super::language::Language;
use super::source::Scope;
use super::{commit_deltas, is_text};
use crate::changes::question::{numbers, places};
use crate::changes::{Request, Selected, claim};
use crate::error::Result;
use crate::ledger::{Claimed, Event, Record};
use crate::limits;
use crate::ownership::{DoubtfulLine, UnsureShare};
use crate::path::RepoPath;
use crate::record::found;
use crate::session::SessionId;
use crate::work::Work;

/// Shorter names are words of any text.
const SHORTEST_NAME: usize = 4;

/// Ties such lines to the caller too, so that it is asked about them. Says whether there were any.
pub fn tie(work: &mut Work, request: &Request, selected: &Selected) -> Result<bool> {
    let Some(caller) = request.owner.session() else {
        return Ok(false);
    };
    let mut paths = Vec::from_iter(work.ledger().paths());
    paths.retain(|path| {
        request.covers(path)
            && Language::of(path).is_none()
            && is_unsure_for_others(work, caller, path)
    });
    paths.truncate(limits::NEEDS_FILES);
    if paths.is_empty() {
        return Ok(false);
    }
    let (names, mut records) = (new_names(work, request, selected)?, Vec::new());
    for path in paths.iter().filter(|_| !names.is_empty()) {
        records.extend(ties(work, caller, path, &names)?);
    }
    work.append(&records)?;
    Ok(!records.is_empty())
}

/// By the records alone, which spares reading the file.
fn is_unsure_for_others(work: &Work, caller: &SessionId, path: &RepoPath) -> bool {
    let log = work.live_log_of(path);
    let folded = log.checkpoint.iter().filter(|it| it.sole.is_none());
    folded
        .flat_map(|it| &it.writers)
        .any(|it| it.id != *caller && (it.probably || it.written.is_none()))
        || (log.writes()).any(|(_, it)| !it.evidence.is_sure() && it.by.session() != Some(caller))
}

/// What the selection defines, and the caller's last commit, which the generator may have come after.
fn new_names(work: &Work, request: &Request, selected: &Selected) -> Result<BTreeSet<BString>> {
    let (repo, mut names) = (work.repo()?, BTreeSet::new());
    let mut add = |delta: Delta| {
        let offers = File::read(&delta).offers().into_iter();
        // What is still in question may be a neighbour's.
        let is_sure = |name| !selected.question.may_hold(&delta.path, name);
        let wide = offers.filter(|(name, scope, _)| {
            is_sure(name) && *scope == Scope::File && name.len() >= SHORTEST_NAME
        });
        names.extend(wide.map(|(name, ..)| BString::from(name)));
    };
    for delta in commit_deltas(work, request, selected)? {
        add(delta.load()?);
    }
    let mut commits = work.ledger().state().commits.iter();
    if let Some(&(last, ..)) = commits.rfind(|it| it.1 == request.owner)
        && repo.gix().has_object(last.0)
    {
        let parent = repo.parent(last)?;
        let code = repo.changed_between(parent, last)?.into_iter();
        for path in (code.filter(|it| Language::of(it).is_some())).take(limits::NEEDS_FILES) {
            let before = repo.content(parent, &path)?.map(|it| it.bytes);
            if let Some(after) = repo.content(last, &path)?.filter(is_text) {
                add(Delta::new(&path, before, after.bytes));
            }
        }
    }
    Ok(names)
}

fn ties(
    work: &Work,
    caller: &SessionId,
    path: &RepoPath,
    names: &BTreeSet<BString>,
) -> Result<Vec<Record>> {
    let found = work.read(path)?;
    let Some(on_disk) = found.content.as_ref().filter(|it| is_text(it)) else {
        return Ok(Vec::new());
    };
    // A new file cannot be committed in parts before its maker has committed it.
    let Some(committed) = work.repo()?.content(work.head()?.commit, path)? else {
        return Ok(Vec::new());
    };
    let known = BTreeSet::from_iter(words(&committed.bytes));
    let is_new = |word: &[u8]| names.contains(word.as_bstr()) && !known.contains(word);
    if !words(&on_disk.bytes).any(is_new) {
        return Ok(Vec::new());
    }
    let (file, state) = (work.owners().file(path)?, found::save(work, path)?.state);
    let lines_of = |it: &UnsureShare| file.weave.unsure_lines(&it.session, &it.command);
    let (own, others): (Vec<_>, Vec<_>) =
        (file.weave.counts().unsure.into_iter()).partition(|it| it.session == *caller);
    let own = BTreeSet::from_iter(own.iter().flat_map(lines_of).map(|it| it.number));
    let name_in = |line: &DoubtfulLine| {
        let is_open = !line.removed && !own.contains(&line.number);
        let name = words(&line.text).find(|it| is_open && is_new(it))?;
        Some(name.to_str_lossy().into_owned())
    };
    let mut records = Vec::new();
    // The numbers are those of the version that was folded.
    for share in others.iter().filter(|_| state.image == file.found.image) {
        for place in places(&lines_of(share)) {
            let Some(name) = place.iter().find_map(name_in) else {
                continue;
            };
            let (first, last) = numbers(place).into_inner();
            let event = Event::Claim {
                found: Some(state),
                from: Claimed::Tie(share.session.clone(), first, last, name),
                to: caller.clone().into(),
            };
            records.push(claim::claim_record(path, event));
        }
    }
    Ok(records)
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !(byte.is_ascii_alphanumeric() || *byte == b'_'))
}
