//! Lets uncommitted lines keep their owners when their file gets another name.

use std::collections::HashMap;

use super::timeline::Timeline;
use super::{Credit, Observation, Origin};
use crate::error::Result;
use crate::ledger::{
    Event, Evidence, FileState, Image, ImageId, Position, Reading, Write, WriteKind,
};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::snapshot::Copies;
use crate::work::{FileLog, Fold, Work};

/// What a rename keeps. All empty files are alike, so they say nothing.
pub fn content(image: Image) -> Option<ImageId> {
    match image {
        Image::Saved { id, .. }
        | Image::Large {
            fingerprint: id, ..
        } => Some(id).filter(|id| *id != ImageId::of(b"")),
        _ => None,
    }
}

/// Of several files with one content, takes the one whose path ends most like `to`.
fn take_nearest<'p, T>(
    alike: &mut Vec<T>,
    to: &RepoPath,
    path: impl Fn(&T) -> &'p RepoPath,
) -> Option<T> {
    let likeness = |index: &usize| {
        let ends = path(&alike[*index])
            .as_bytes()
            .iter()
            .rev()
            .zip(to.as_bytes().iter().rev());
        ends.take_while(|(a, b)| a == b).count()
    };
    let nearest = (0..alike.len()).rev().max_by_key(likeness)?;
    Some(alike.remove(nearest))
}

/// One end of a possible rename: a timeline, its last credited step, and that write.
struct End<'t> {
    timeline: usize,
    step: usize,
    write: &'t Write,
    origin: &'t Origin,
}

/// Joins the two ends of each rename among one call's writes: those that its observer knows of, and
/// files that went while one with the same content came. Returns the files that were changed after
/// they arrived.
pub fn link(work: &Work, timelines: &mut [Timeline]) -> Result<Vec<RepoPath>> {
    if timelines.len() < 2 {
        return Ok(Vec::new());
    }
    let ends = timelines.iter().enumerate().filter_map(|(timeline, it)| {
        let (step, origin) = (
            it.credited_steps().next_back()?,
            &it.observation.credit.as_ref()?.origin,
        );
        let write = it.steps[step].event.write()?;
        matches!(origin, Origin::Unknown | Origin::MovedFrom(_)).then_some(End {
            timeline,
            step,
            write,
            origin,
        })
    });
    let ends: Vec<End> = ends.collect();
    let path = |end: &End| &timelines[end.timeline].observation.path;
    let by_path: HashMap<_, _> = ends.iter().map(|end| (path(end), end)).collect();
    let mut gone: HashMap<ImageId, Vec<&End>> = HashMap::new();
    for end in &ends {
        if let Some(id) = content(end.write.before.image)
            && work.contents().is_gone(path(end), end.write.after.image)
        {
            gone.entry(id).or_default().push(end);
        }
    }
    let mut links = Vec::new();
    for to in ends
        .iter()
        .filter(|end| end.write.after.image != Image::Absent)
    {
        let named = match to.origin {
            // Only its spelling changed, and git has the new one by now.
            Origin::MovedFrom(from) if from == path(to) => {
                let old = work.checkout().old_spellings(from, ends.iter().map(path));
                old.first().and_then(|old| by_path.get(old).copied())
            }
            Origin::MovedFrom(from) => by_path.get(from).copied(),
            _ => None,
        };
        let alike = || {
            take_nearest(
                gone.get_mut(&content(to.write.after.image)?)?,
                path(to),
                |end| path(end),
            )
        };
        if let Some(from) = named
            .or_else(alike)
            .filter(|from| from.timeline != to.timeline)
        {
            let weave = weave_before(work, &timelines[from.timeline], from.step)?;
            links.push((
                (from.timeline, from.step),
                (to.timeline, to.step),
                from.write.before.image,
                weave,
            ));
        }
    }
    for (from, ..) in &links {
        if let Event::Write(write) = &mut timelines[from.0].steps[from.1].event {
            write.kind = WriteKind::Move;
        }
    }
    let mut changed = Vec::new();
    for (_, (to, step), image, weave) in links {
        if timelines[to].carry(step, image, weave) {
            changed.push(timelines[to].observation.path.clone());
        }
    }
    Ok(changed)
}

/// Saves the owners that a file's lines had before a step. A file that was as in HEAD had none.
fn weave_before(work: &Work, timeline: &Timeline, step: usize) -> Result<Option<ImageId>> {
    let (path, before) = (&timeline.observation.path, timeline.steps[step].before);
    if matches!(before.image, Image::Committed(_)) {
        return Ok(None);
    }
    let mut fold = Fold::of(
        work,
        path,
        &work.log_of(path),
        timeline.observation.before.position,
    )?;
    for step in &timeline.steps[..step] {
        fold.apply(&step.entry())?;
    }
    fold.reach(before, None, None)?;
    fold.weave()
        .map(|weave| work.images().put_value(&weave.to_stored()))
        .transpose()
}

/// Among files that have just been found gone, makes the user's renames both ends of a write.
pub fn add_users(work: &Work, observations: &mut Vec<Observation>) -> Result<()> {
    let mut gone = HashMap::<_, Vec<_>>::new();
    for (index, it) in observations.iter().enumerate() {
        if let Some(id) = content(it.before.state.image)
            && work.contents().is_gone(&it.path, it.after.state.image)
        {
            gone.entry(id).or_default().push(index);
        }
    }
    if gone.is_empty() {
        return Ok(());
    }
    let credit = Credit::new(&Owner::User, Evidence::Scanned, WriteKind::Replace, None);
    let (position, snapshot) = (work.ledger().position(), work.snapshot(Copies::Skip)?);
    for (path, file) in snapshot.files.iter() {
        let now = FileState {
            image: file.image,
            head: snapshot.head.commit,
            modified: file.stamp.modified,
        };
        let Some(after) = first_reading(
            &work.live_log_of(path),
            Reading {
                position,
                state: now,
            },
        ) else {
            continue;
        };
        let sources = content(after.state.image).and_then(|id| gone.get_mut(&id));
        let Some(from) =
            sources.and_then(|it| take_nearest(it, path, |&index| &observations[index].path))
        else {
            continue;
        };
        observations[from].credit = Some(credit.clone());
        let origin = Origin::MovedFrom(observations[from].path.clone());
        observations.push(Observation {
            path: path.clone(),
            before: Reading {
                state: FileState {
                    image: Image::at_head(after.state.head),
                    ..after.state
                },
                ..after
            },
            after,
            credit: Some(Credit {
                origin,
                ..credit.clone()
            }),
        });
    }
    Ok(())
}

/// A file as it was first found, if the ledger knows of no other content before. A session may have
/// edited it since.
fn first_reading(log: &FileLog, now: Reading) -> Option<Reading> {
    if log
        .last()
        .is_none_or(|last| !last.state.image.has_content())
    {
        return Some(now);
    }
    let first = log.entries.first().filter(|_| log.checkpoint.is_none())?;
    let since = first
        .event
        .write()
        .map_or(first.position, |write| write.since);
    Some(Reading {
        position: Position(since.0.saturating_sub(1)),
        state: first.event.states()?.0,
    })
}
