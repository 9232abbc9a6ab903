//! Content that only git's index held, and that a command removed from there.

use super::super::{Ran, WIPING};
use crate::error::Result;
use crate::ledger::{Cause, FileState, Image, Record, Removal};
use crate::record::losses;
use crate::session::Owner;
use crate::work::Work;
use crate::work::snapshot::Snapshot;

pub fn removals(
    work: &Work,
    ran: &Ran,
    before: &Snapshot,
    after: &Snapshot,
) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    for (path, &image) in &before.staged {
        let Some(now) = after.state(path) else {
            continue;
        };
        let committed = Image::at_head(after.head.commit);
        if after.staged.get(path) == Some(&image)
            || work.contents().same(path, image, now.image)?
            || work.contents().same(path, image, committed)?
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
        // Staging a newer version over it is ordinary work.
        let is_loss = !after.files.contains_key(path) && before.head == after.head;
        let removal = Removal {
            position: work.ledger().position(),
            at: ran.ended,
            losers: owners
                .iter()
                .filter(|owner| is_loss && **owner != ran.by)
                .cloned()
                .collect(),
            owners,
            causes: vec![Cause {
                by: Some(ran.by.clone()),
                command: ran.label.clone(),
            }],
            sure: ran.was_quick() || ran.runs_git(&WIPING),
            kind: None,
            before: FileState { image, ..now },
            after: FileState {
                image: committed,
                ..now
            },
            weave: None,
            attempts: Default::default(),
        };
        records.extend(losses::of_removal(path, removal));
    }
    Ok(records)
}
