//! Finds the change that an edit's input describes among the steps of a file's timeline.

use bstr::ByteSlice;

use super::timeline::Timeline;
use super::{Credit, Described};
use crate::error::Result;
use crate::git::lines::{self, Overlay};
use crate::ledger::{Declared, Event, Evidence, FileState, Image};
use crate::limits;

/// An edit that has succeeded.
#[derive(Clone, Copy)]
pub struct Edit<'a> {
    pub change: &'a Described,
    pub declared: &'a Declared,
    /// The file that was moved here, to which the change applies.
    pub source: Option<&'a Declared>,
    /// The text that the tool found, if its engine says.
    pub original: Option<&'a [u8]>,
}

/// How a change shows in a step, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shown {
    Not,
    /// The step changes the same lines, in another way.
    Perhaps,
    Wholly,
}

/// `made` is `before` with the change alone.
fn shown(before: &[u8], made: &[u8], after: &[u8]) -> Shown {
    match lines::overlay(before, after, made) {
        Overlay { text, .. } if text != after || made == before => Shown::Not,
        Overlay { complete: true, .. } => Shown::Wholly,
        _ => Shown::Perhaps,
    }
}

/// The state that a file with this text has within a step.
pub fn state_within(timeline: &Timeline, index: usize, text: &[u8]) -> Result<FileState> {
    let (step, id) = (&timeline.steps[index], timeline.work.images().put(text)?);
    Ok(FileState {
        image: step.after().image.with_content(id),
        head: step.before.head,
        ..step.after()
    })
}

/// Credits the edit with what its input describes, and leaves the rest of that step as it was.
/// Where the two cannot be told apart, all of the step is unsure.
pub fn credit(timeline: &mut Timeline, credit: &Credit, edit: Edit) -> Result<()> {
    let Edit {
        change,
        declared,
        source,
        original,
    } = edit;
    join_partial_writes(timeline)?;
    let is_whole = matches!(change, Described::Content(_) | Described::Delete);
    let is_free = |index: &usize| timeline.steps[*index].event.yields_to(Evidence::Declared);
    let steps = timeline.window.start..timeline.steps.len();
    let exact = steps.clone().filter(is_free).find(|&index| {
        let step = &timeline.steps[index];
        let (before, after) = (step.before.image, step.after().image);
        Some(after) == declared.expected
            && before != after
            && (is_whole || before == declared.before.state.image)
    });
    if let Some(index) = exact.filter(|_| original.is_none() || !is_whole) {
        timeline.credit(index, credit, Evidence::Declared);
        return Ok(());
    }
    let Some((mut index, shown)) = exact.map_or_else(
        || step_of(timeline, edit),
        |it| Ok(Some((it, Shown::Wholly))),
    )?
    else {
        return Ok(());
    };
    let mut base = base_of(timeline, index, edit)?;
    let lf = |text: &[u8]| text.replace("\r\n", "\n");
    // The file changed while the call waited, so the tool found another text than we did.
    let is_only_write = timeline
        .steps
        .iter()
        .all(|step| step.event.write().is_none());
    let original = original.filter(|_| match shown {
        // Others' parts of the step may be on record already, in another order than they happened.
        Shown::Wholly => is_whole || is_only_write,
        Shown::Perhaps => true,
        Shown::Not => is_only_write,
    });
    if let Some(original) =
        original.filter(|it| base.as_deref().map(lf).unwrap_or_default() != lf(it))
    {
        let original = lines::with_line_ends_of(base.as_deref().unwrap_or_default(), original);
        index = start_step_at(timeline, index, &original)?;
        base = Some(original);
    }
    let made = change
        .apply(base.as_deref())
        .filter(|made| made.len() as u64 <= limits::FILE_BYTES);
    if let Some(made) = &made {
        timeline.split(index, state_within(timeline, index, made)?);
    }
    let step = &timeline.steps[index];
    // Each of these rules out that a save came in between our reading and the tool's.
    let is_sure = made.is_some()
        || matches!(change, Described::Content(_))
        || original.is_some()
        || (step.before.image == Image::Absent && source.is_none())
        || (base.zip(timeline.text(step.after().image)?))
            .is_some_and(|(before, after)| change.loosely_explains(&before, &after));
    timeline.credit(
        index,
        credit,
        if is_sure {
            Evidence::Declared
        } else {
            Evidence::Unannounced
        },
    );
    Ok(())
}

/// Makes a step begin with the text that a tool found, and returns its new index.
fn start_step_at(timeline: &mut Timeline, index: usize, found: &[u8]) -> Result<usize> {
    let (state, steps) = (state_within(timeline, index, found)?, timeline.steps.len());
    // Between two readings, the order of changes that nobody has reported is only a guess.
    for first in (timeline.window.start..index).rev() {
        let step = &timeline.steps[first];
        if step.position != timeline.steps[index].position || !matches!(step.event, Event::Found(_))
        {
            break;
        } else if timeline.same(step.before, state)? {
            timeline.join(first, index);
            return Ok(first);
        }
    }
    Ok(timeline.split(index, state) + timeline.steps.len() - steps)
}

/// A file is emptied or removed before it is written, and then grows by blocks.
pub fn is_partial(text: &[u8], whole: &[u8]) -> bool {
    text.len() < whole.len() && text.len().is_multiple_of(4096) && whole.starts_with(text)
}

/// Drops what others saw of the file in the middle of a write.
fn join_partial_writes(timeline: &mut Timeline) -> Result<()> {
    for index in (timeline.window.start + 1..timeline.steps.len()).rev() {
        let (first, next) = (&timeline.steps[index - 1], &timeline.steps[index]);
        let text = |state: FileState| timeline.text(state.image).map(Option::unwrap_or_default);
        if [first, next]
            .iter()
            .all(|step| step.event.yields_to(Evidence::Declared))
            && is_partial(&text(next.before)?, &text(next.after())?)
            && timeline.changes(index - 1)?
        {
            timeline.join(index - 1, index);
        }
    }
    Ok(())
}

/// The text to which the edit applies, if it was made in this step.
fn base_of(timeline: &Timeline, index: usize, edit: Edit) -> Result<Option<Vec<u8>>> {
    match edit.source {
        Some(source) => {
            let content = timeline
                .work
                .contents()
                .on_disk_form(&source.path, source.before.state.image)?;
            Ok(content.map(|content| content.bytes))
        }
        None => timeline.text(timeline.steps[index].before.image),
    }
}

/// The step in which the edit was made, and how it shows there. One that shows nowhere was
/// undone before anybody read the file: in the step that starts with what the tool found, or else
/// by whoever replaced the file last.
fn step_of(timeline: &mut Timeline, edit: Edit) -> Result<Option<(usize, Shown)>> {
    let (mut best, mut hiding) = (None, None);
    for index in timeline.window.start..timeline.steps.len() {
        let step = &timeline.steps[index];
        let is_free = step.event.yields_to(Evidence::Declared);
        let before = timeline.text(step.before.image)?;
        let made = edit
            .change
            .apply(base_of(timeline, index, edit)?.as_deref());
        let shown = match &made {
            _ if !timeline.changes(index)? => Shown::Not,
            Some(made) => {
                let after = timeline.text(step.after().image)?.unwrap_or_default();
                shown(before.as_deref().unwrap_or_default(), made, &after)
            }
            None => Shown::Perhaps,
        };
        if is_free && shown > Shown::Not {
            best = best.max(Some((shown, index)));
        } else if shown == Shown::Wholly {
            return Ok(best.map(|(shown, index)| (index, shown)));
        } else if made.is_some()
            && made != before
            && (step.may_hide_a_write() || timeline.changes(index)?)
        {
            hiding = hiding.max(Some((
                edit.original.is_some() && edit.original == before.as_deref(),
                step.may_hide_a_write(),
                step.event.write().is_some(),
                index,
            )));
        }
    }
    if let (None, Some((_, false, _, index))) = (best, hiding) {
        timeline.make_room_before(index);
    }
    Ok(best
        .map(|(shown, index)| (index, shown))
        .or(hiding.map(|(.., index)| (index, Shown::Not))))
}

/// Whether a step can hold the change of an edit that has not reported yet. One that plainly holds
/// more is cut in two, with that change first, as it would be had the edit reported already.
pub fn may_have_landed(timeline: &mut Timeline, index: usize, edit: &Declared) -> Result<bool> {
    let step = &timeline.steps[index];
    let Some(expected) = edit.expected.filter(|image| *image != step.after().image) else {
        return Ok(true);
    };
    let text = |image| timeline.text(image).map(Option::unwrap_or_default);
    let (before, after) = (text(step.before.image)?, text(step.after().image)?);
    let made = lines::overlay(&text(edit.before.state.image)?, &before, &text(expected)?);
    let shown = shown(&before, &made.text, &after);
    if made.complete && shown == Shown::Wholly && step.after().image.has_content() {
        timeline.split(index, state_within(timeline, index, &made.text)?);
    }
    Ok(!made.complete || shown > Shown::Not || is_partial(&after, &made.text))
}
