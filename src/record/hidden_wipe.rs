//! Finds a wipe that an edit followed before anybody read the file.
//!
//! A scan sees the two as one change. Left so, the editing command would be credited with deleting
//! the lines that another session's command wiped.

use super::Literals;
use super::timeline::Timeline;
use crate::error::Result;
use crate::git::lines::{self, Hunk};
use crate::ledger::{FileState, Image};

/// Cuts each free step that hides a wipe in two, at the file as HEAD has it. `text` is the edit's.
pub fn split_off(timeline: &mut Timeline, text: &Literals) -> Result<()> {
    for index in timeline.window.clone().rev() {
        let after = timeline.steps[index].after();
        if let Some(image) = after.head.map(Image::Committed)
            && timeline.is_undisputed(index)
            && let Some([before, after_edit]) = timeline.edited_sides(index)?
            && let Some(committed) = timeline.text(image)?
            && hides_a_wipe([&before, &after_edit, &committed], text)
        {
            timeline.split(index, FileState { image, ..after });
        }
    }
    Ok(())
}

/// Whether each uncommitted change of `before` is exactly undone in `after`, and the edit's text
/// does not account for that.
fn hides_a_wipe([before, after, committed]: [&[u8]; 3], text: &Literals) -> bool {
    let (undoing, made) = (lines::hunks(before, committed), lines::hunks(before, after));
    let [before, after, committed] = [before, after, committed].map(lines::split);
    let is_made = |undo: &Hunk| {
        let at = made.binary_search_by_key(&undo.before.start, |it| it.before.start);
        at.is_ok_and(|at| {
            made[at].before == undo.before
                && after[made[at].after.clone()] == committed[undo.after.clone()]
        })
    };
    let is_given = |undo: &Hunk| {
        let (old, new) = (&before[undo.before.clone()], &committed[undo.after.clone()]);
        text.has_lines(old, old) && text.has_lines(new, old)
    };
    undoing.iter().all(is_made) && !undoing.iter().all(is_given)
}
