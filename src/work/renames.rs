//! Lets uncommitted lines keep their owners when their file gets another name.

use std::collections::HashMap;

use super::fold::Fold;
use super::snapshot::Copies;
use super::{Gap, Moment, Work, Written};
use crate::error::Result;
use crate::ledger::{Evidence, FileState, Image, ImageId, Record, WriteKind};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::time::Timestamp;

/// What a rename keeps. All empty files are alike, so they say nothing.
fn content(image: Image) -> Option<ImageId> {
    match image {
        Image::Saved { id, .. }
        | Image::Large {
            fingerprint: id, ..
        } => Some(id).filter(|id| *id != ImageId::of(b"")),
        _ => None,
    }
}

impl Work {
    /// Joins the two ends of each rename among one call's writes: those that `source` knows of, and
    /// files that went while one with the same content came.
    pub fn link_renames(
        &self,
        writes: &mut [Written],
        source: impl Fn(&RepoPath) -> Option<RepoPath>,
    ) -> Result<()> {
        if writes.len() < 2 {
            return Ok(());
        }
        let by_path: HashMap<RepoPath, usize> = writes
            .iter()
            .enumerate()
            .map(|(index, it)| (it.path.clone(), index))
            .collect();
        let mut gone: HashMap<ImageId, Vec<usize>> = HashMap::new();
        for (index, Written { path, write, .. }) in writes.iter().enumerate().rev() {
            if let Some(id) = content(write.before.image)
                && self.same(path, write.after.image, Image::Absent)?
            {
                gone.entry(id).or_default().push(index);
            }
        }
        for to in 0..writes.len() {
            if writes[to].write.after.image == Image::Absent {
                continue;
            }
            let named = source(&writes[to].path).and_then(|from| by_path.get(&from).copied());
            let alike = || gone.get_mut(&content(writes[to].write.after.image)?)?.pop();
            let Some(from) = named.or_else(alike).filter(|from| *from != to) else {
                continue;
            };
            let Written { path, at, write } = &writes[from];
            // A file that was as in HEAD has no owners to carry.
            if !matches!(write.before.image, Image::Committed(_)) {
                let mut fold = Fold::of(
                    self,
                    path,
                    &self.log_of(path),
                    Some(write.since.min(*at) + std::time::Duration::from_nanos(1)),
                )?;
                fold.reach(write.before, None, None)?;
                writes[to].write.carried = fold
                    .weave()
                    .map(|weave| self.images().put_value(weave))
                    .transpose()?;
            }
            writes[from].write.manner = WriteKind::Move;
        }
        Ok(())
    }

    /// The user's renames of files that have just been found gone.
    pub(super) fn unrecorded_renames(&self, found: &[(RepoPath, Moment)]) -> Result<Vec<Record>> {
        let by_user = |path: &RepoPath, before: Moment, after: Moment| {
            let after = Moment {
                at: Timestamp(after.at.0 - 1),
                ..after
            };
            Written::new(
                path,
                Gap { before, after },
                &Owner::User,
                Evidence::Scanned,
                WriteKind::Replace,
            )
        };
        let mut gone = HashMap::new();
        for (path, seen) in found {
            if let Some(last) = self.log_of(path).last(None)
                && let Some(id) = content(last.side.image)
                && self.same(path, seen.side.image, Image::Absent)?
            {
                gone.insert(id, (by_user(path, last, *seen), *seen));
            }
        }
        let mut records = Vec::new();
        if gone.is_empty() {
            return Ok(records);
        }
        let snapshot = self.snapshot(Copies::Skip)?;
        for (path, file) in snapshot
            .files
            .iter()
            .filter(|(path, _)| self.log_of(path).is_empty())
        {
            let Some((from, seen)) = content(file.image).and_then(|id| gone.remove(&id)) else {
                continue;
            };
            let before = FileState {
                image: Image::at_head(seen.side.head),
                ..seen.side
            };
            let after = Moment {
                side: FileState {
                    image: file.image,
                    ..seen.side
                },
                ..seen
            };
            let mut pair = [
                from,
                by_user(
                    path,
                    Moment {
                        side: before,
                        ..seen
                    },
                    after,
                ),
            ];
            self.link_renames(&mut pair, |_| None)?;
            records.extend(pair.map(Record::from));
        }
        Ok(records)
    }
}

impl Work {
    /// Looks for where the recorded files went that are gone. Where the ledger cannot be written,
    /// they count as deleted.
    pub fn follow_renames(&mut self, among: impl Fn(&RepoPath, &super::FileLog) -> bool) {
        let mut gone = self.ledger.paths();
        gone.retain(|path| {
            let log = self.live_log_of(path);
            among(path, &log)
                && log
                    .last(None)
                    .is_some_and(|last| content(last.side.image).is_some())
                && self.checkout.absolute(path).symlink_metadata().is_err()
        });
        let _ = self.look(&gone);
    }
}
