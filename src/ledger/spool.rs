//! Takes what sandboxed commands recorded into the ledger. A spool's records can speak only of
//! their own checkout, since a [`crate::path::RepoPath`] cannot name anything else.

use std::fs;
use std::path::Path;

use super::log::{self, Decoded, Log};
use super::place::{self, IMAGES, SPOOL};
use super::{Images, Ledger, Record, Stamp, frame, image, log_paths};
use crate::debug::OrLog;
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

    /// Removes the copies in spools that are absorbed, and later the spools themselves. At once would
    /// be too soon: a sandboxed command may have saved an image that it has yet to name.
    pub(super) fn sweep_spools(&self, now: Timestamp) {
        for spool in self
            .spools
            .iter()
            .filter(|spool| place::is_private(spool) && !spool.join(SPOOL).exists())
        {
            let (images, scan_cache) = (spool.join(IMAGES), spool.join("scan"));
            let inside = fs::read_dir(&images).into_iter().flatten().flatten();
            let files = inside.map(|file| file.path()).chain([spool.clone()]);
            let times = files.filter_map(|file| file.symlink_metadata().ok());
            let used = times.map(|found| Stamp::from(&found).modified).max();
            let unused_for = now.since(used.unwrap_or_default());
            if unused_for > limits::KEEP {
                fs::remove_dir_all(spool).or_log();
            } else if unused_for > image::GRACE {
                // The cache goes first, since it says which files have a copy.
                files::if_present(fs::remove_file(scan_cache))
                    .and_then(|_| files::if_present(fs::remove_dir_all(images)))
                    .or_log();
            }
        }
    }
}
