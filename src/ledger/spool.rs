//! Takes what sandboxed commands recorded into the ledger. A spool's records can speak only of
//! their own checkout, since a [`crate::path::RepoPath`] cannot name anything else.

use std::fs;
use std::path::Path;

use super::log::{self, Decoded, Log};
use super::place::{self, IMAGES, SPOOL};
use super::{Images, Ledger, Record, Stamp, frame, log_paths};
use crate::error::Result;
use crate::time::Timestamp;
use crate::{files, limits};

impl Ledger {
    pub(super) fn absorb(&mut self, spool: &Path) -> Result<()> {
        let lock = place::open_lock(spool)?;
        files::lock(&lock, limits::LEDGER_WAIT)?;
        let read = Log::read(spool.join(SPOOL), &log_paths(&self.home, &self.spools))?;
        let mut frames = Vec::new();
        for payload in read
            .payloads(usize::MAX)
            .chain((0..read.damaged).map(|_| log::DAMAGED))
        {
            if !matches!(
                log::decode(payload),
                Decoded::Known(_, Record::Compacted(_))
            ) {
                frame::push(&mut frames, payload);
            }
        }
        self.images
            .copy_from(&Images::new(spool.join(IMAGES), Vec::new()))?;
        // Killed between these two, we absorb them again. They keep their positions, so the second
        // copies change nothing.
        let held = self.hold()?;
        self.write(held, &frames)?;
        files::if_present(fs::remove_file(spool.join(SPOOL)))?;
        Ok(())
    }

    /// Removes spools that were absorbed long ago. At once would be too soon: a sandboxed command
    /// may have saved an image that it has yet to name.
    pub(super) fn sweep_spools(&self, now: Timestamp) {
        for spool in self
            .spools
            .iter()
            .filter(|spool| place::is_private(spool) && !spool.join(SPOOL).exists())
        {
            let used = |path: &Path| {
                path.symlink_metadata()
                    .map(|found| Stamp::from(&found).modified)
                    .unwrap_or_default()
            };
            if now.since(used(spool).max(used(&spool.join(IMAGES)))) > limits::KEEP {
                let _ = fs::remove_dir_all(spool);
            }
        }
    }
}
