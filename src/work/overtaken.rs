//! Replaces a file that others may be writing at this very moment.
//!
//! No lock keeps them out, and what they write between our last look and our rename goes to a file
//! that has lost its name. So the old file stays open, and whatever reached it is merged in after.
//! A process that keeps the old file open and writes to it much later is not covered.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::files;
use crate::git::lines;

/// A file that was changed this recently may have a writer that has opened it again and not written yet.
const BUSY: Duration = Duration::from_millis(100);
/// How long such a writer is given. On a loaded machine it can be kept waiting for most of this.
const GRACE: Duration = Duration::from_millis(250);

/// After this many merges, appended lines are put at the end instead.
const ROUNDS: usize = 20;

/// Changes the regular file at `path` from `old` to `new`.
pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let (mut old, mut new) = (old.to_vec(), new.to_vec());
    for round in 1..=2 * ROUNDS {
        let mut displaced = File::open(path)?;
        let was_busy = displaced
            .metadata()?
            .modified()?
            .elapsed()
            .is_ok_and(|age| age < BUSY);
        files::replace(path, &new)?;
        // Once the new file changes, the writer has moved on to it.
        let start = Instant::now();
        while was_busy && start.elapsed() < GRACE && std::fs::read(path)? == new {
            std::thread::sleep(Duration::from_millis(1));
        }
        let mut late = Vec::new();
        displaced.read_to_end(&mut late)?;
        if late == old {
            return Ok(());
        }
        // Against a writer that never pauses, lines out of order are better than lines lost.
        if let Some(appended) = late
            .strip_prefix(old.as_slice())
            .filter(|_| round >= ROUNDS)
        {
            return File::options().append(true).open(path)?.write_all(appended);
        }
        let now = std::fs::read(path)?;
        (new, old) = (combine(&new, &combine(&old, &new, &late), &now), now);
    }
    files::replace(path, &new)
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
            replace(&file, b"1\n2\n", b"one\n2\n").unwrap();
            assert_eq!(std::fs::read_to_string(&file).unwrap(), result);
        }
    }
}
