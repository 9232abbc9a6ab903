//! Content that only git's index held, and that a command removed from there.

use super::super::Ran;
use crate::error::Result;
use crate::ledger::{Cause, FileRecord, FileState, Image, Record, Removal};
use crate::session::Owner;
use crate::work::snapshot::Snapshot;
use crate::work::{Loss, Work};

pub fn removals(
    work: &mut Work,
    ran: &Ran,
    before: &Snapshot,
    after: &Snapshot,
) -> Result<Vec<Loss>> {
    let (mut records, mut losses) = (Vec::new(), Vec::new());
    for (path, &image) in &before.staged {
        let Some(now) = super::side(after, path) else {
            continue;
        };
        let committed = Image::at_head(after.head.commit);
        if after.staged.get(path) == Some(&image)
            || work.same(path, image, now.image)?
            || work.same(path, image, committed)?
        {
            continue;
        }
        // It is the work of whoever left the file like that; failing that, of its only writer.
        let log = work.log_of(path);
        let maker = log
            .writes()
            .find(|(_, write)| write.after.image == image && write.evidence.is_sure());
        let only_writer = || match log
            .checkpoint
            .as_ref()
            .map(|checkpoint| &checkpoint.writers[..])
        {
            Some([writer]) => Owner::Session(writer.id.clone()),
            _ => Owner::User,
        };
        let owners = vec![maker.map_or_else(only_writer, |(_, write)| write.by.clone())];
        let cause = Cause {
            by: Some(ran.by.clone()),
            command: ran.label.clone(),
        };
        // Staging a newer version over it is ordinary work.
        let loss =
            owners[0] != ran.by && !after.files.contains_key(path) && before.head == after.head;
        if loss {
            losses.push(Loss {
                path: path.clone(),
                owners: owners.clone(),
                cause: cause.clone(),
                sure: ran.was_quick()
                    || ran.runs_git(&["reset", "checkout", "restore", "stash", "rm"]),
            });
        }
        let (before, after) = (
            FileState { image, ..now },
            FileState {
                image: committed,
                ..now
            },
        );
        let removal = Removal {
            at: ran.ended,
            owners,
            cause,
            loss,
            before,
            after,
            weave: None,
            attempts: Default::default(),
        };
        records.push(Record::File(path.clone(), FileRecord::Removal(removal)));
    }
    work.append(&records)?;
    Ok(losses)
}
