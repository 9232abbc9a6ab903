//! Lets uncommitted lines keep their owners when their file gets another name.

use std::collections::HashMap;

use super::timeline::Timeline;
use super::{Credit, Observation, Origin};
use crate::error::Result;
use crate::ledger::{Event, Evidence, FileState, Image, ImageId, Reading, Write, WriteKind};
use crate::session::Owner;
use crate::work::snapshot::Copies;
use crate::work::{Fold, Work};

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

/// One end of a possible rename: a timeline, its last credited step, and that write.
struct End<'t> {
    timeline: usize,
    step: usize,
    write: &'t Write,
    origin: &'t Origin,
}

/// Joins the two ends of each rename among one call's writes: those that its observer knows of, and
/// files that went while one with the same content came.
pub fn link(work: &Work, timelines: &mut [Timeline]) -> Result<()> {
    if timelines.len() < 2 {
        return Ok(());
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
    for end in ends.iter().rev() {
        if let Some(id) = content(end.write.before.image)
            && work
                .contents()
                .same(path(end), end.write.after.image, Image::Absent)?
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
        let alike = || gone.get_mut(&content(to.write.after.image)?)?.pop();
        if let Some(from) = named
            .or_else(alike)
            .filter(|from| from.timeline != to.timeline)
        {
            let weave = weave_before(work, &timelines[from.timeline], from.step)?;
            links.push(((from.timeline, from.step), (to.timeline, to.step), weave));
        }
    }
    for (from, to, weave) in links {
        if let Event::Write(write) = &mut timelines[from.0].steps[from.1].event {
            write.kind = WriteKind::Move;
        }
        if let Event::Write(write) = &mut timelines[to.0].steps[to.1].event {
            write.carried = weave;
        }
    }
    Ok(())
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
    let mut gone = HashMap::new();
    for (
        index,
        Observation {
            path,
            before,
            after,
            ..
        },
    ) in observations.iter().enumerate()
    {
        if let Some(id) = content(before.state.image)
            && work
                .contents()
                .same(path, after.state.image, Image::Absent)?
        {
            gone.insert(id, index);
        }
    }
    if gone.is_empty() {
        return Ok(());
    }
    let credit = Some(Credit::new(
        &Owner::User,
        Evidence::Scanned,
        WriteKind::Replace,
        None,
    ));
    for (path, file) in work.snapshot(Copies::Skip)?.files {
        let id =
            content(file.image).filter(|id| gone.contains_key(id) && work.log_of(&path).is_empty());
        let Some(from) = id.and_then(|id| gone.remove(&id)) else {
            continue;
        };
        observations[from].credit.clone_from(&credit);
        let now = observations[from].after;
        let holding = |image| Reading {
            state: FileState { image, ..now.state },
            ..now
        };
        let (before, after) = (holding(Image::at_head(now.state.head)), holding(file.image));
        observations.push(Observation {
            path,
            before,
            after,
            credit: credit.clone(),
        });
    }
    Ok(())
}
