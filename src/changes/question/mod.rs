//! The question: everything that has to be decided before a caller's work can be split off.
//! Each open point is about one file, and `--take` or `--leave` for that file answers it.

mod excerpt;
mod folders;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
pub(super) use excerpt::{numbers, places, shown};

use super::Request;
use crate::error::{Error, Result};
use crate::ledger::{Cause, Memo, News, Record};
use crate::ownership::{DoubtfulLine, Stop};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::work::Work;

#[derive(Debug, Clone, Default)]
pub struct Question {
    pub(super) points: Vec<Point>,
}

#[derive(Debug, Clone)]
pub(super) struct Point {
    pub path: RepoPath,
    pub reason: Reason,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Reason {
    /// It changed while a command ran. `cause` says which, and `size` how much.
    Unsure {
        cause: String,
        /// The command only brought it to light.
        is_revealed: bool,
        size: Size,
        lines: Vec<DoubtfulLine>,
    },
    /// It is the work of a conversation that the caller replaced.
    Predecessor(Owner),
    /// The caller's lines cannot be told from another's, or the user has corrected them.
    Lines(Stop),
    /// The caller's turn at a lock file, or at one list in a manifest, came after these owners'.
    Dependencies(Vec<Owner>),
    /// The caller's lines need `what`, which is only in these owners' uncommitted work in `source`.
    Needs {
        what: String,
        source: RepoPath,
        owners: Vec<Owner>,
        can_take: bool,
    },
    /// This lock file was made from `what`, which is these owners' uncommitted work in `source`.
    Locked {
        what: String,
        source: RepoPath,
        owners: Vec<Owner>,
        can_take: bool,
    },
    /// The caller's own file was not named, and this one, which was, needs it.
    NeededBy(RepoPath),
    /// Only beside another point: this file of the caller's needs the changes in question.
    UsedBy(RepoPath),
    /// Work of the caller's went from it.
    Wiped { cause: Cause, can_restore: bool },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    New,
    Deleted,
    /// Added and removed.
    Lines(usize, usize),
}

impl Size {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Lines(a, b), Self::Lines(c, d)) => Self::Lines(a + c, b + d),
            _ => self,
        }
    }
}

impl Reason {
    /// Whether it asks who made a file's changes.
    fn is_about_owner(&self) -> bool {
        matches!(self, Self::Unsure { .. } | Self::Predecessor(_))
    }

    fn can_take(&self) -> bool {
        match self {
            Self::Lines(stop) => stop.can_take,
            Self::Needs { can_take, .. } | Self::Locked { can_take, .. } => *can_take,
            Self::Wiped { .. } => false,
            _ => true,
        }
    }

    /// Whose commit would settle it.
    fn first(&self) -> &[Owner] {
        match self {
            Self::Lines(stop) => &stop.first,
            Self::Needs { owners, .. } => owners,
            // Nobody waits for the sake of a lock file: the other may be waiting for this one.
            Self::Locked {
                owners,
                can_take: true,
                ..
            } => owners,
            _ => &[],
        }
    }

    /// Whose commit is the only way to a whole one of the caller's.
    fn awaited(&self) -> &[Owner] {
        if self.can_take() { &[] } else { self.first() }
    }
}

impl Question {
    pub fn is_open(&self) -> bool {
        !self.points.is_empty()
    }

    pub(super) fn ask(&mut self, path: &RepoPath, reason: Reason) {
        let path = path.clone();
        self.points.push(Point { path, reason });
    }

    pub(super) fn is_about_owner_of(&self, path: &RepoPath) -> bool {
        (self.points.iter()).any(|point| point.path == *path && point.reason.is_about_owner())
    }

    /// False only if all that is in doubt in a file is shown, and none of it has this name.
    pub(super) fn may_hold(&self, path: &RepoPath, name: &[u8]) -> bool {
        let mut points = self.points.iter().filter(|it| it.path == *path);
        points.any(|point| match &point.reason {
            Reason::Unsure { lines, .. } if !lines.is_empty() => {
                lines.iter().any(|line| line.text.contains_str(name))
            }
            reason => reason.is_about_owner(),
        })
    }

    /// Drops the points about files that do not pass `test`.
    pub fn narrow(&mut self, test: impl Fn(&RepoPath) -> bool) {
        self.points.retain(|point| test(&point.path));
    }

    /// Keeps only the points about who made the changes in files that pass `test`.
    pub(super) fn keep_about_owners(&mut self, test: impl Fn(&RepoPath) -> bool) {
        (self.points).retain(|point| point.reason.is_about_owner() && test(&point.path));
    }

    /// Adds such points, for the files that have none yet.
    pub(super) fn add_about_owners(&mut self, mut other: Self) {
        other.keep_about_owners(|path| !self.is_about_owner_of(path));
        self.points.extend(other.points);
    }

    /// Adds the caller's own files that `other` finds needed.
    pub(super) fn add_own_needs(&mut self, other: Self) {
        let points = other.points.into_iter();
        (self.points).extend(points.filter(|it| matches!(it.reason, Reason::NeededBy(_))));
    }

    /// Keeps the points about what a commit would be without, and returns those files. Nothing is
    /// asked where `is_in` cannot tell. A caller that works alone is stopped only for somebody else's work.
    pub(super) fn keep_omitted(
        &mut self,
        is_in: impl Fn(&RepoPath) -> Option<bool>,
        is_alone: bool,
    ) -> BTreeSet<RepoPath> {
        let omitted = |Point { path, reason }: &Point| match reason {
            Reason::Needs { source, .. } | Reason::Locked { source, .. } => {
                (is_in(path)? && !is_in(source)?).then(|| source.clone())
            }
            _ if is_alone => None,
            Reason::NeededBy(by) => (is_in(by)? && !is_in(path)?).then(|| path.clone()),
            Reason::Wiped { .. } => is_in(path).map(|_| path.clone()),
            Reason::Lines(_) | Reason::Dependencies(_) => None,
            _ => (!is_in(path)?).then(|| path.clone()),
        };
        self.points.retain(|point| omitted(point).is_some());
        self.points.iter().filter_map(omitted).collect()
    }

    /// The files for which `--leave` is an answer that lasts.
    pub(super) fn to_remember(&self) -> Vec<RepoPath> {
        let lasts =
            |it: &&Point| it.reason.is_about_owner() || matches!(it.reason, Reason::Wiped { .. });
        self.points
            .iter()
            .filter(lasts)
            .map(|it| it.path.clone())
            .collect()
    }

    /// An error that asks it, if it is open.
    pub fn check(&self, work: &Work, request: &Request) -> Result<()> {
        match self.is_open() {
            true => Err(Error::new(self.stop(work, request))),
            false => Ok(()),
        }
    }

    /// The records of which unsure lines it shows, since the answer may give their numbers.
    pub fn memos_of_shown(&self, caller: &Owner) -> Vec<Record> {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for Point { path, reason } in &self.points {
            if let Reason::Unsure { lines, .. } = reason
                && !lines.is_empty()
            {
                files.entry(path.clone()).or_default().extend(shown(lines));
            }
        }
        let memo = |(path, lines)| Record::Memo(caller.clone(), Memo::Shown(path, lines));
        files.into_iter().map(memo).collect()
    }

    /// False where the caller may only have to wait if it takes lines that are still in question.
    fn has_to_wait(&self, point: &Point) -> bool {
        let may_be_settled =
            matches!(point.reason, Reason::Lines(_)) && self.is_about_owner_of(&point.path);
        !(point.reason.awaited().is_empty() || may_be_settled)
    }

    /// Word for the sessions that the caller has to wait for, unless they have yet to hear the same.
    pub fn word_for_awaited(&self, work: &Work, caller: &Owner) -> Vec<Record> {
        let mut awaited = BTreeMap::<&SessionId, BTreeSet<&RepoPath>>::new();
        for Point { path, reason } in self.points.iter().filter(|it| self.has_to_wait(it)) {
            let file = match reason {
                Reason::Needs { source, .. } => source,
                _ => path,
            };
            for id in reason.awaited().iter().filter_map(Owner::session) {
                awaited.entry(id).or_default().insert(file);
            }
        }
        let word = |(id, paths): (&SessionId, BTreeSet<&RepoPath>)| {
            let news = News::Awaited(paths.into_iter().cloned().collect(), caller.clone());
            let told = work.ledger().state().told.get(id);
            let is_due = told.is_some_and(|told| told.news.values().any(|due| *due == news));
            (!is_due).then(|| Record::News(id.clone(), news))
        };
        awaited.into_iter().filter_map(word).collect()
    }
}
