//! Which changes a session hears about, and the wording of the line.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use crate::path::RepoPath;
use crate::session::{Owner, SessionId, Sessions};
use crate::time::{self, Timestamp};
use crate::{config, text};

/// A session's uncommitted work in a file that a result named, or that a call wrote.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: RepoPath,
    pub writer: SessionId,
    pub written: Timestamp,
    /// The change is unsure, and only that session had a command running.
    pub probably: bool,
    /// When a notice last named this file to the reader.
    pub told: Option<Timestamp>,
}

/// The session that a notice is for.
#[derive(Debug, Clone, Copy)]
pub struct Reader<'a> {
    pub owner: &'a Owner,
    pub folder: &'a RepoPath,
    pub sessions: &'a Sessions,
    pub settings: &'a config::Notice,
    pub now: Timestamp,
}

impl Reader<'_> {
    /// Whether such a change is news. It may ask whether the writer's terminal is still there.
    pub fn hears(&self, writer: &SessionId, written: Timestamp, told: Option<Timestamp>) -> bool {
        let began = self.sessions.began(self.owner);
        self.owner.session() != Some(writer)
            && self.now.since(written) <= self.settings.window
            && told.is_none_or(|told| self.now.since(told) >= self.settings.quiet)
            && self.sessions.ended_at(writer).is_none_or(|end| end > began)
    }
}

/// Displays as the line, with no newline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notice {
    files: Vec<(RepoPath, String)>,
    more: usize,
}

impl Notice {
    /// `None` when nothing is news. A file with several writers is listed under the latest.
    pub fn compose(changes: impl IntoIterator<Item = Change>, reader: &Reader) -> Option<Self> {
        let mut news: Vec<Change> = changes
            .into_iter()
            .filter(|change| reader.hears(&change.writer, change.written, change.told))
            .collect();
        news.sort_by(|a, b| (Reverse(a.written), &a.path).cmp(&(Reverse(b.written), &b.path)));
        let mut seen = BTreeSet::new();
        let mut news = news.iter().filter(|change| seen.insert(&change.path));
        let files: Vec<_> = news
            .by_ref()
            .take(reader.settings.max_files)
            .map(|change| (change.path.clone(), describe(change, reader)))
            .collect();
        let more = news.count();
        (!files.is_empty()).then_some(Self { files, more })
    }

    /// The files that now stay quiet. Those that were only counted do not.
    pub fn named(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().map(|(path, _)| path)
    }
}

/// For a session that stands in `folder`, and has lines beside another's in `path`.
pub fn how_to_commit(path: &RepoPath, folder: &RepoPath) -> String {
    format!(
        "[one tree] {} holds both your lines and another session's. `onetree commit -m MESSAGE` \
         commits only your own, in all files and with no staging; `onetree diff` shows them.",
        text::plain(path.seen_from(folder))
    )
}

fn describe(change: &Change, reader: &Reader) -> String {
    format!(
        "{} ({}{}, {})",
        text::plain(change.path.seen_from(reader.folder)),
        if change.probably { "probably " } else { "" },
        reader.sessions.name(&Owner::Session(change.writer.clone())),
        time::ago(reader.now.since(change.written)),
    )
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[one tree] Other sessions are changing these files in this checkout: ")?;
        for (index, (_, file)) in self.files.iter().enumerate() {
            write!(f, "{}{file}", if index == 0 { "" } else { "; " })?;
        }
        if self.more > 0 {
            write!(f, " and {} more", self.more)?;
        }
        f.write_str(
            ". They are not the user's edits and not unfinished work of yours: leave them, \
             do not revert or fix them, and commit only the files you changed.",
        )
    }
}
