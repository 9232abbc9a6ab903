//! What a commit does, apart from where in its files: the lines that it adds and removes.
//!
//! A change is known by this after a replay, a forge's rebase or a squash, all of which may put
//! neighbouring entries in another order. The deltas of commits add up to that of their squash.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use xxhash_rust::xxh3::xxh3_128;

use super::{Content, Mode, Oid, Repo, lines};
use crate::error::Result;
use crate::path::RepoPath;

pub type Counts<'a> = foldhash::HashMap<&'a [u8], isize>;

/// A line counts without its ending and its last comma, which depend on what follows it.
pub fn count<'a>(counts: &mut Counts<'a>, text: &'a [u8], sign: isize) {
    for line in text.lines() {
        *counts
            .entry(line.strip_suffix(b",").unwrap_or(line))
            .or_default() += sign;
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Delta(BTreeMap<(RepoPath, Vec<u8>), isize>);

impl Delta {
    /// Against the commit's first parent.
    pub fn of(repo: &Repo, commit: Oid) -> Result<Self> {
        let (parent, mut delta) = (repo.parent(commit)?, Self::default());
        for path in repo.changed_between(parent, commit)? {
            let [old, new] = [repo.content(parent, &path)?, repo.content(commit, &path)?];
            delta.0.extend(Self::in_file(&path, old, new).0);
        }
        Ok(delta)
    }

    pub fn in_file(path: &RepoPath, old: Option<Content>, new: Option<Content>) -> Self {
        let ([old, new], mut counts) = ([old, new].map(as_lines), Counts::default());
        count(&mut counts, &old, -1);
        count(&mut counts, &new, 1);
        let changed = counts.into_iter().filter(|(_, times)| *times != 0);
        Self(
            changed
                .map(|(line, times)| ((path.clone(), line.to_vec()), times))
                .collect(),
        )
    }

    /// The files in which it does something that none of `others` does.
    pub fn paths_beyond(&self, others: &[Self]) -> BTreeSet<&RepoPath> {
        let is_in = |other: &Self, line, times| other.0.get(line).is_some_and(|it| it * times > 0);
        let beyond = (self.0.iter())
            .filter(|(line, times)| !others.iter().any(|it| is_in(it, *line, **times)));
        beyond.map(|((path, _), _)| path).collect()
    }

    pub fn add(&mut self, other: &Self) {
        for (line, times) in &other.0 {
            *self.0.entry(line.clone()).or_default() += times;
        }
        self.0.retain(|_, times| *times != 0);
    }

    /// Equal, and no mere reordering, of which a delta says nothing.
    pub fn is_same_change(&self, other: &Self) -> bool {
        self == other && !self.0.is_empty()
    }

    /// Sorted, and without repeats.
    pub fn paths(&self) -> Vec<&RepoPath> {
        let mut paths = Vec::from_iter(self.0.keys().map(|(path, _)| path));
        paths.dedup();
        paths
    }

    pub fn undoes_some_of(&self, other: &Self) -> bool {
        let opposed =
            |(line, times): (_, &isize)| other.0.get(line).is_some_and(|it| it * times < 0);
        self.0.iter().any(opposed)
    }

    /// Whether `other` makes more than half of this change. Lines without a word count for nothing.
    pub fn is_mostly_in(&self, other: &Self) -> bool {
        let has_word = |line: &[u8]| line.iter().any(u8::is_ascii_alphanumeric);
        let worded = self.0.iter().filter(|((_, line), _)| has_word(line));
        let shared =
            |(line, times): &(_, &isize)| other.0.get(*line).is_some_and(|it| it * *times > 0);
        2 * worded.clone().filter(shared).count() > worded.count()
    }
}

impl Repo {
    /// An amend and a rebase keep the author and the author's date. Those are only to the second, so
    /// the message or most of the change has to be the same too.
    pub fn is_version_of(&self, old: Oid, new: Oid) -> Result<bool> {
        let (a, b) = (self.commit(old)?, self.commit(new)?);
        Ok(a.author == b.author
            && (a.message == b.message
                || Delta::of(self, old)?.is_mostly_in(&Delta::of(self, new)?)))
    }
}

/// A file's lines, and one for its being there in that mode. What has no lines counts as its hash.
fn as_lines(content: Option<Content>) -> Vec<u8> {
    let Some(Content { mode, mut bytes }) = content else {
        return Vec::new();
    };
    if mode == Mode::Symlink || !lines::is_mergeable(&bytes) {
        bytes = xxh3_128(&bytes).to_string().into_bytes();
    }
    [&[0, mode as u8, b'\n'][..], &bytes].concat()
}
