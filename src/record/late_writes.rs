//! Replaces a file that others may be writing at this very moment.
//!
//! No lock keeps them out, and what they write between our last look and our rename goes to a file
//! that has lost its name. So the old file stays open, and whatever reached it is merged in after.
//! A process that keeps the old file open and writes to it much later is not covered.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::debug::OrLog;
use crate::files;
use crate::git::lines;

/// A file that was changed this recently may have a writer that has opened it again and not written yet.
const BUSY: Duration = Duration::from_millis(100);
/// How long such a writer is given. On a loaded machine it can be kept waiting for most of this.
const GRACE: Duration = Duration::from_millis(250);

/// After this many merges, appended lines are put at the end instead.
const ROUNDS: usize = 20;

/// A regular file that has just been changed from `old` to `new`.
#[must_use]
pub struct Swap {
    path: PathBuf,
    old: Vec<u8>,
    new: Vec<u8>,
    displaced: File,
    /// Until when a writer may still have the old file.
    grace: Option<Instant>,
}

impl Swap {
    pub fn begin(path: &Path, old: Vec<u8>, new: Vec<u8>) -> io::Result<Self> {
        let displaced = File::open(path)?;
        let was_busy = displaced
            .metadata()?
            .modified()?
            .elapsed()
            .is_ok_and(|age| age < BUSY);
        files::replace(path, &new)?;
        let grace = was_busy.then(|| Instant::now() + GRACE);
        Ok(Self {
            path: path.to_owned(),
            old,
            new,
            displaced,
            grace,
        })
    }

    /// For a file whose last writer is known to be done.
    pub fn without_grace(self) -> Self {
        Self {
            grace: None,
            ..self
        }
    }

    /// Merges in what has reached the old file.
    pub fn finish(mut self) -> io::Result<()> {
        for round in 1..=2 * ROUNDS {
            let Self {
                path,
                old,
                new,
                mut displaced,
                grace,
            } = self;
            // Once the new file changes, the writer has moved on to it.
            while grace.is_some_and(|until| Instant::now() < until) && std::fs::read(&path)? == new
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            let mut late = Vec::new();
            // On NFS and FUSE a replaced file can be gone at once, for its writers too.
            if displaced.read_to_end(&mut late).or_log().is_none() || late == old {
                break;
            }
            // Against a writer that never pauses, lines out of order are better than lines lost.
            if let Some(appended) = late
                .strip_prefix(old.as_slice())
                .filter(|_| round >= ROUNDS)
            {
                return File::options().append(true).open(path)?.write_all(appended);
            }
            let now = std::fs::read(&path)?;
            let merged = combine(&new, &combine(&old, &new, &late), &now);
            self = Self::begin(&path, now, merged)?;
        }
        Ok(())
    }
}

/// Two changes of `base`. Where they collide, the later one stands, as it would have on disk.
fn combine(base: &[u8], earlier: &[u8], later: &[u8]) -> Vec<u8> {
    match later.strip_prefix(base) {
        Some(appended) => [earlier, appended].concat(),
        None if lines::is_binary(later) => later.to_vec(),
        None => lines::overlay(base, later, earlier).text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_came_after_the_last_look_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("f");
        for (late, result) in [
            ("1\n2\nlate\n", "one\n2\nlate\n"),
            ("1\ntwo\n", "one\ntwo\n"),
        ] {
            std::fs::write(&file, late).unwrap();
            Swap::begin(&file, "1\n2\n".into(), "one\n2\n".into())
                .and_then(Swap::finish)
                .unwrap();
            assert_eq!(std::fs::read_to_string(&file).unwrap(), result);
        }
    }
}
