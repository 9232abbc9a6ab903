//! `--take FILE:FIRST-LAST`: an answer for some of a file's unsure lines.
//!
//! Numbers go stale, as neighbours and hooks write to the file. They must not then take other lines.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::answers::{self, Answers, Asked};
use super::{Request, Selected, question};
use crate::error::{Error, Result};
use crate::git::Oid;
use crate::ledger::{Claimed, Event, ShownLines};
use crate::ownership::OnDoubt;
use crate::path::RepoPath;
use crate::work::{FileWork, Work};

/// Gives the caller the lines that it takes. Says whether that answers for the file, which it does
/// not if any of the numbers are wrong.
pub(super) fn take(asked: &Asked, file: &mut FileWork, answers: &mut Answers) -> Result<bool> {
    let (path, mut ranges) = (file.path.clone(), Vec::new());
    for numbers in asked.request.lines_taken(&path) {
        if !was_taken(asked, &path, numbers)? {
            ranges.push(numbers);
        }
    }
    if ranges
        .iter()
        .any(|numbers| have_moved(asked, file, numbers))
    {
        return Ok(false);
    }
    let mut fits = asked.request.lines_taken(&path).next().is_some();
    for numbers in ranges {
        let tied = file.weave.counts().unsure.into_iter().map(|it| it.session);
        let tied = tied
            .filter(|id| asked.is_tied_to(id))
            .chain(asked.sessions().cloned());
        let mut is_taken = false;
        for id in BTreeSet::from_iter(tied) {
            is_taken |= file
                .weave
                .assign_unsure_lines(&asked.request.owner, &id, numbers);
            answers.take_numbered(
                file,
                Claimed::UnsureLines(id, *numbers.start(), *numbers.end()),
            );
        }
        fits &= is_taken;
    }
    Ok(fits)
}

/// An error for numbers that fit nothing, unless the question is asked again about their file.
pub(super) fn check(work: &Work, request: &Request, selected: &Selected) -> Result<()> {
    let missed = request.take_lines.iter().find(|(path, numbers)| {
        !selected.answers.picked.contains(path)
            && !selected.question.is_about_owner_of(path)
            && request.on_doubt(path) == OnDoubt::Stop
            && taken_under(work, request, path, numbers).is_none()
    });
    missed.map_or(Ok(()), |(path, _)| {
        Err(Error::new(format!(
            "nothing was done: a range of {} holds no line that changed while a command of yours ran",
            request.name(path)
        ))
        .hint("`onetree status` says whose the changes there are; to go on without them, leave that --take out"))
    })
}

/// HEAD when the caller last took these numbers, if it has.
fn taken_under(
    work: &Work,
    request: &Request,
    path: &RepoPath,
    numbers: &RangeInclusive<usize>,
) -> Option<Option<Oid>> {
    let log = work.live_log_of(path);
    log.entries
        .iter()
        .rev()
        .find_map(|entry| match &entry.event {
            Event::Claim {
                found: Some(found),
                from: Claimed::UnsureLines(_, first, last),
                to,
            } if *to == request.owner && (*first..=*last) == *numbers => Some(found.head),
            _ => None,
        })
}

/// Whether an earlier try at this commit took these numbers.
fn was_taken(asked: &Asked, path: &RepoPath, numbers: &RangeInclusive<usize>) -> Result<bool> {
    let work = asked.work;
    let blob = |head| work.contents().blob_in(head, path);
    taken_under(work, asked.request, path, numbers).map_or(Ok(false), |then| {
        Ok(blob(then)? == blob(work.head()?.commit)?)
    })
}

/// Whether the last question showed lines with these numbers, which are not there any more.
fn have_moved(asked: &Asked, file: &FileWork, numbers: &RangeInclusive<usize>) -> bool {
    let memory = answers::memory(asked.work, &asked.request.owner);
    let shown = memory.and_then(|it| it.shown.get(&file.path));
    let is_there = |lines: &ShownLines| {
        file.weave.counts().unsure.iter().any(|share| {
            question::shown(&file.weave.unsure_lines(&share.session, &share.command))
                .any(|it| it == *lines)
        })
    };
    let mut meant = shown
        .into_iter()
        .flatten()
        .filter(|it| it.first <= *numbers.start() && *numbers.end() <= it.last);
    meant.any(|lines| !is_there(lines))
}
