//! Gives `find` a few files at a time, since a file that it has read takes many times its size.

use super::committed::Committed;
use super::delta::Delta;
use super::find::{self, Need};
use super::language::Language;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Content, Mode, Spilled};
use crate::path::RepoPath;

/// Each batch of one side is read again for each of the other, so smaller ones cost time.
const BATCH_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct SpilledDelta {
    pub path: RepoPath,
    before: Option<Spilled>,
    after: Spilled,
}

impl From<Delta> for SpilledDelta {
    fn from(delta: Delta) -> Self {
        let mode = Mode::File;
        let spill = |bytes| Spilled::from(Content { mode, bytes });
        Self {
            path: delta.path,
            before: delta.before.map(spill),
            after: spill(delta.after),
        }
    }
}

impl SpilledDelta {
    pub fn load(&self) -> Result<Delta> {
        let before = Spilled::load_any(&self.before)?.map(|it| it.bytes);
        Ok(Delta::new(&self.path, before, self.after.load()?.bytes))
    }
}

/// As [`find::needs`].
pub fn needs(
    commit: &[SpilledDelta],
    rest: &[SpilledDelta],
    head: &dyn Committed,
) -> Result<Vec<Need>> {
    let (head, mut needs) = (WholeCommit { head, commit }, Vec::new());
    for sources in batches(rest) {
        let sources = sources?;
        for users in batches(commit) {
            needs.extend(find::needs(&users?, &sources, &head));
        }
    }
    Ok(needs)
}

fn batches(deltas: &[SpilledDelta]) -> impl Iterator<Item = Result<Vec<Delta>>> {
    let mut deltas = deltas.iter().peekable();
    std::iter::from_fn(move || {
        deltas.peek()?;
        let mut bytes = 0;
        let batch = std::iter::from_fn(|| {
            let delta = deltas.next_if(|_| bytes < BATCH_BYTES)?;
            bytes += delta.after.size + delta.before.as_ref().map_or(0, |it| it.size);
            Some(delta.load())
        });
        Some(batch.collect())
    })
}

struct WholeCommit<'a> {
    head: &'a dyn Committed,
    commit: &'a [SpilledDelta],
}

impl Committed for WholeCommit<'_> {
    fn has_word(&self, word: &[u8], folder: &[u8], language: Option<&Language>) -> bool {
        self.head.has_word(word, folder, language)
    }

    fn has_path(&self, path: &[u8]) -> bool {
        self.head.has_path(path)
    }

    fn is_about_to_define(&self, name: &[u8]) -> bool {
        let mut deltas = self.commit.iter().filter_map(|it| it.load().or_log());
        deltas.any(|delta| delta.defines(name))
    }
}
