//! Scanned calls that had no `after`: killed, interrupted, or never allowed to run.
//!
//! Nobody knows when such a command ended, or whether it began, so it is credited with nothing. But
//! its snapshot may be the only copy of what it wiped, and that has to be on record to be restored.

use std::collections::BTreeSet;

use super::snapshot::Snapshot;
use super::{Moment, Work, Written};
use crate::error::Result;
use crate::files;
use crate::ledger::{CallRecord, Evidence, FileState, Image, Record, Stamp, Watch, WriteKind};
use crate::path::RepoPath;
use crate::shell::{self, Naming, Script};
use crate::time::Timestamp;

impl Work {
    /// Ends each call whose `run` has died, so that it does not count as overlapping later ones.
    pub fn close_killed_calls(&mut self, at: Timestamp) -> Result<()> {
        // What goes wrong there must not cost the next command its copies.
        let _ = self.salvage(|call| call.process.is_some());
        self.remove_leftovers();
        let records: Vec<_> = self
            .killed_calls()
            .map(|call| Record::Finished(call.session.clone(), Some(call.key), at))
            .collect();
        self.append(&records)
    }

    /// Removes the temporary files that killed calls were writing.
    pub fn remove_leftovers(&self) {
        let declared = self.killed_calls().flat_map(|call| &call.declared);
        let folders = declared.filter_map(|declared| declared.path.as_path().parent());
        for folder in folders.collect::<BTreeSet<_>>() {
            files::remove_leftovers(&self.checkout.root.join(folder));
        }
    }

    fn killed_calls(&self) -> impl Iterator<Item = &CallRecord> {
        let calls = self.ledger.state().calls.iter();
        calls.filter(|call| {
            call.finished.is_none() && call.process.is_some() && !self.is_attended(call)
        })
    }

    /// Records what the unfinished calls that `meant` picks may have wiped.
    pub fn salvage(&mut self, meant: impl Fn(&CallRecord) -> bool) -> Result<()> {
        let calls = self.ledger.state().calls.iter();
        let calls =
            calls.filter(|call| call.finished.is_none() && meant(call) && !self.is_attended(call));
        for call in Vec::from_iter(calls.cloned()) {
            self.salvage_one(&call)?;
        }
        Ok(())
    }

    fn is_attended(&self, call: &CallRecord) -> bool {
        call.process.is_some() && self.is_open(call)
    }

    fn salvage_one(&mut self, call: &CallRecord) -> Result<()> {
        let Watch::Scan(saved) = call.watch else {
            return Ok(());
        };
        let (Ok(before), Some((text, cwd))) = (
            self.images().get_value::<Snapshot>(saved),
            self.command_of(call),
        ) else {
            return Ok(());
        };
        let effects = Script::parse(&text, &cwd).effects();
        let mut wiped = Vec::new();
        for (path, seen) in &before.files {
            let absolute = self.checkout.absolute(path);
            if absolute
                .symlink_metadata()
                .is_ok_and(|now| Stamp::from(&now) == seen.stamp)
            {
                continue;
            }
            let Ok(found) = self.read(path) else { continue };
            self.images().save(&found)?;
            let mut side = self.side_of(path, &found)?;
            if self.same(path, side.image, Image::at_head(side.head))? {
                side.image = Image::at_head(side.head);
            } else if side.image != Image::Absent
                && effects.names(&absolute) != Some(Naming::Replace)
            {
                continue;
            }
            let was = FileState {
                image: seen.image,
                head: before.head.commit,
                modified: seen.stamp.modified,
            };
            wiped.push((path.clone(), was, side));
        }
        let (by, label) = (call.session.clone().into(), shell::label(&text));
        self.decide(|work| {
            let mut records = Vec::new();
            for &(ref path, was, side) in &wiped {
                let log = work.log_of(path);
                let start = Moment {
                    at: call.began,
                    side: was,
                };
                let end = Moment {
                    at: log.after_all(Timestamp::now()),
                    side,
                };
                for gap in work.gaps(path, &log, Evidence::Unsure, start, end)? {
                    let mut written =
                        Written::new(path, gap, &by, Evidence::Unsure, WriteKind::Replace);
                    written.write.command = Some(label.clone());
                    records.push(Record::from(written));
                }
            }
            Ok((records, ()))
        })?;
        let paths: Vec<RepoPath> = wiped.into_iter().map(|(path, ..)| path).collect();
        self.settle(&paths).map(drop)
    }
}
