//! Finds a wipe that an edit followed before anybody read the file.
//!
//! A scan sees the two as one change. Left so, the editing command would be credited with deleting
//! the lines that another session's command wiped.

use super::timeline::Timeline;
use crate::error::Result;
use crate::git::lines::{self, Hunk};
use crate::ledger::{FileState, Image};

/// Cuts each free step that hides a wipe in two, at the file as HEAD has it.
pub fn split_off(timeline: &mut Timeline) -> Result<()> {
    for index in timeline.window.clone().rev() {
        let after = timeline.steps[index].after();
        if let Some(image) = after.head.map(Image::Committed)
            && timeline.is_undisputed(index)
            && let Some([before, after_edit]) = timeline.edited_sides(index)?
            && let Some(committed) = timeline.text(image)?
            && undoes_all_work(&before, &after_edit, &committed)
        {
            timeline.split(index, FileState { image, ..after });
        }
    }
    Ok(())
}

/// Whether `before` has uncommitted changes, and each is exactly undone in `after`.
fn undoes_all_work(before: &[u8], after: &[u8], committed: &[u8]) -> bool {
    let (undoing, made) = (lines::hunks(before, committed), lines::hunks(before, after));
    let (committed, after) = (lines::split(committed), lines::split(after));
    let is_made = |undo: &Hunk| {
        let at = made.binary_search_by_key(&undo.before.start, |it| it.before.start);
        at.is_ok_and(|at| {
            made[at].before == undo.before
                && after[made[at].after.clone()] == committed[undo.after.clone()]
        })
    };
    !undoing.is_empty() && undoing.iter().all(is_made)
}
