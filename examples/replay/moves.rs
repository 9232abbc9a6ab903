//! What each of the two sessions can do first, and what should come of it.

use std::fmt;
use std::process::Command;

use onetree::internal::{
    Choice, Mode, Moments, OnDoubt, RepoPath, Selection, Step, Version, Weave,
};
use onetree::session::{Owner, SessionId};

use crate::Result;
use crate::history::Pair;

pub struct Trial {
    pub name: &'static str,
    /// `None` where onetree asks, or reports a conflict.
    pub result: Option<String>,
    /// `None` where git conflicts.
    wanted: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Equal,
    Differs,
    Asked,
    DoneWhereGitConflicts,
    AskedWhereGitConflicts,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Equal => "equal",
            Self::Differs => "DIFFER",
            Self::Asked => "asked",
            Self::DoneWhereGitConflicts => "done where git conflicts",
            Self::AskedWhereGitConflicts => "asked where git conflicts",
        })
    }
}

impl Trial {
    pub fn verdict(&self) -> Verdict {
        match (&self.result, &self.wanted) {
            (Some(result), Some(wanted)) if result == wanted => Verdict::Equal,
            (Some(_), Some(_)) => Verdict::Differs,
            (None, Some(_)) => Verdict::Asked,
            (Some(_), None) => Verdict::DoneWhereGitConflicts,
            (None, None) => Verdict::AskedWhereGitConflicts,
        }
    }
}

pub fn trials(pair: &Pair) -> Result<Vec<Trial>> {
    let [v0, v1, v2] = &pair.versions;
    let (a, b) = (
        Owner::from(SessionId::new("A").expect("a valid id")),
        Owner::from(SessionId::new("B").expect("a valid id")),
    );
    let path = RepoPath::new(pair.path.as_str()).ok_or("git gave a path outside the repository")?;
    let only_a = File::new(&path, v0).edit(&a, v1);
    let both = only_a.clone().edit(&b, v2);
    let only_b = git_merge(v0, v1, v2)?;
    let then = |first: &Owner, second: &Owner| {
        both.clone()
            .land(first, &both.commit(first)?)
            .commit(second)
    };

    let trial = |name, result, wanted: Option<&String>| Trial {
        name,
        result,
        wanted: wanted.cloned(),
    };
    let mut trials = vec![
        trial("a-commits", both.commit(&a), Some(v1)),
        trial("a-then-b-commit", then(&a, &b), Some(v2)),
        trial("a-discards", both.discard(&a), only_b.as_ref()),
        trial("b-commits", both.commit(&b), only_b.as_ref()),
        trial("b-discards", both.discard(&b), Some(v1)),
        // From v1, the work that is wiped makes v2, and the other's edit makes v0.
        trial(
            "restore-backward",
            File::new(&path, v1).edit(&b, v2).restore(&b, v0),
            only_b.as_ref(),
        ),
    ];
    if both.commit(&b).is_some() {
        trials.push(trial("b-then-a-commit", then(&b, &a), Some(v2)));
    }
    if let Some(only_b) = &only_b {
        let merged = git_merge(only_b, v0, v1)?;
        trials.push(trial(
            "restore",
            only_a.restore(&a, only_b),
            merged.as_ref(),
        ));
    }
    Ok(trials)
}

/// `None` on a conflict.
fn git_merge(ours: &str, base: &str, theirs: &str) -> Result<Option<String>> {
    let folder = tempfile::tempdir()?;
    for (name, text) in [("ours", ours), ("base", base), ("theirs", theirs)] {
        std::fs::write(folder.path().join(name), text)?;
    }
    let merge = Command::new("git")
        .args(["merge-file", "-p", "ours", "base", "theirs"])
        .current_dir(&folder)
        .output()?;
    match merge.status.code() {
        Some(0) => Ok(Some(String::from_utf8(merge.stdout)?)),
        Some(1..128) => Ok(None),
        _ => Err(String::from_utf8_lossy(&merge.stderr).trim().into()),
    }
}

#[derive(Clone)]
struct File {
    weave: Weave,
    head: Version,
    disk: Version,
}

fn version(text: &str) -> Version {
    Version::of(Mode::File, text.into())
}

fn text(version: &Version) -> Option<String> {
    match version {
        Version::Text { bytes, .. } => String::from_utf8(bytes.clone()).ok(),
        _ => None,
    }
}

fn work_of(owner: &Owner) -> Selection<'_> {
    Selection {
        owners: std::slice::from_ref(owner),
        doubt: OnDoubt::Stop,
        neighbour: &|_| true,
    }
}

impl File {
    fn new(path: &RepoPath, head: &str) -> Self {
        let head = version(head);
        Self {
            weave: Weave::new(path, &head),
            disk: head.clone(),
            head,
        }
    }

    fn edit(mut self, by: &Owner, disk: &str) -> Self {
        self.disk = version(disk);
        self.weave
            .advance(Step::edit(&self.head, &self.disk, by.clone()));
        self
    }

    fn land(mut self, by: &Owner, head: &str) -> Self {
        self.head = version(head);
        self.weave.advance(Step {
            head_by: by.session().cloned(),
            ..Step::new(&self.head, &self.disk, Owner::User)
        });
        self
    }

    fn commit(&self, by: &Owner) -> Option<String> {
        self.spell(self.weave.select(&work_of(by)).ok()?, &self.head)
    }

    fn discard(&self, by: &Owner) -> Option<String> {
        self.spell(self.weave.without(&work_of(by)).ok()?, &self.disk)
    }

    fn spell(&self, choice: Choice, unchanged: &Version) -> Option<String> {
        text(match &choice {
            Choice::Nothing => unchanged,
            Choice::Disk => &self.disk,
            Choice::Head => &self.head,
            Choice::Part(part) => part,
        })
    }

    /// The file is reset to HEAD and then edited into `now`.
    fn restore(&self, owner: &Owner, now: &str) -> Option<String> {
        let moments = Moments {
            head: &self.head,
            before: &self.disk,
            after: &self.head,
            now: &version(now),
            now_is_committed: false,
        };
        let restored = self.weave.restore(std::slice::from_ref(owner), moments);
        text(&restored.version).filter(|_| restored.complete)
    }
}
