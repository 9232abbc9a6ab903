//! Plays a command's steps on what is known of the neighbours' work. No I/O.

use std::collections::BTreeMap;

use gix::ObjectId;

use crate::git::{Mode, Oid};
use crate::path::RepoPath;
use crate::session::Owner;

/// One version of a file; `None` if it is absent.
pub type Entry = Option<(Mode, ObjectId)>;

/// The paths that a step reaches, each with whether the command spells it out.
pub type Paths = BTreeMap<RepoPath, bool>;

/// One thing that a command does.
#[derive(Debug)]
pub enum Step {
    Files(Paths, Change),
    /// Does this to commits, each given with its maker.
    History(Harm, Vec<(Oid, Owner)>),
    /// Throws away a stash that holds these owners' work.
    DropStash(Vec<(RepoPath, Owner)>),
    Switch,
    ActAs(Owner),
}

#[derive(Debug)]
pub enum Change {
    /// Copies the disk to the index.
    Stage {
        untracked: bool,
        deletions: bool,
    },
    /// Copies the index to HEAD.
    Commit,
    /// Runs a hook that may shelve whatever is not staged.
    Hook,
    /// With `overlay`, a file that the source lacks is left alone.
    Restore {
        source: Source,
        index: bool,
        disk: bool,
        overlay: bool,
    },
    /// `reset --merge`: takes back what is staged, and gives up if the disk has more.
    Unmerge(Source),
    Delete,
    DeleteUntracked,
    Stash {
        untracked: bool,
        keep_index: bool,
    },
    StashStaged,
}

#[derive(Debug)]
pub enum Source {
    Index,
    Head,
    /// What another commit has at the paths.
    Commit(BTreeMap<RepoPath, Entry>),
    Nothing,
}

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    ActAs,
    Switch,
    Drop,
    Rewrite,
    Remove,
    Hide,
    Commit,
    Revert,
    Stage,
    Hook,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    File(RepoPath),
    Commit(Oid),
    Session,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub harm: Harm,
    pub owner: Owner,
    pub object: Object,
}

impl Finding {
    pub fn file(&self) -> Option<&RepoPath> {
        match &self.object {
            Object::File(path) => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Stranger,
    /// A parent or a sub-agent. They have one job, so one may stage, commit or delete by name what
    /// the other wrote, and choose the branch. Only sweeping it away is harm.
    Kin,
}

#[derive(Clone, Copy, Debug)]
pub struct Versions {
    pub head: Entry,
    pub index: Entry,
    pub disk: Entry,
    /// The index lists the path, be it without content.
    pub listed: bool,
}

/// What the staged version of a file holds of one owner's work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Staged {
    Nothing,
    Part,
    All,
    /// It is from before the owner's commit, which committing it would revert.
    Stale,
}

/// One owner's work in one file.
#[derive(Clone, Debug)]
pub struct Stake {
    pub owner: Owner,
    pub on_disk: bool,
    pub staged: Staged,
}

#[derive(Clone, Debug)]
pub struct File {
    start: Versions,
    now: Versions,
    stakes: Vec<Stake>,
}

/// The state that a script starts in, and that its commands so far would leave.
#[derive(Clone, Debug)]
pub struct SimulatedState {
    pub neighbours: BTreeMap<Owner, Relation>,
    pub files: BTreeMap<RepoPath, File>,
}

impl SimulatedState {
    pub fn new(neighbours: BTreeMap<Owner, Relation>) -> Self {
        let files = BTreeMap::new();
        Self { neighbours, files }
    }

    /// The harm of one command: all findings of its worst kind.
    pub fn play(&mut self, steps: &[Step]) -> Vec<Finding> {
        let mut found = Vec::new();
        for step in steps {
            let mut note = |harm, owner: &Owner, object, to_kin_too: bool| {
                let relation = self.neighbours.get(owner);
                if relation.is_some_and(|&it| to_kin_too || it == Relation::Stranger) {
                    let owner = owner.clone();
                    found.push(Finding {
                        harm,
                        owner,
                        object,
                    });
                }
            };
            match step {
                Step::Switch => self
                    .neighbours
                    .keys()
                    .for_each(|it| note(Harm::Switch, it, Object::Session, false)),
                Step::ActAs(owner) => note(Harm::ActAs, owner, Object::Session, false),
                Step::History(harm, commits) => {
                    commits
                        .iter()
                        .for_each(|(id, by)| note(*harm, by, Object::Commit(*id), false));
                }
                Step::DropStash(files) => {
                    files.iter().for_each(|(path, by)| {
                        note(Harm::Remove, by, Object::File(path.clone()), false)
                    });
                }
                Step::Files(_, Change::Unmerge(source))
                    if self
                        .files
                        .iter()
                        .any(|(path, file)| file.now.blocks_unmerge(path, source)) => {}
                Step::Files(paths, change) => {
                    for (path, file) in &mut self.files {
                        let Some(&named) = paths.get(path) else {
                            continue;
                        };
                        file.now.apply(path, change);
                        for stake in &file.stakes {
                            if let Some(harm) = file.harm(stake, change) {
                                let swept = !named && matches!(harm, Harm::Remove | Harm::Hide);
                                note(harm, &stake.owner, Object::File(path.clone()), swept);
                            }
                        }
                        file.forget_what_is_gone();
                    }
                }
            }
        }
        let worst = found.iter().map(|finding| finding.harm).min();
        found.retain(|finding| Some(finding.harm) == worst);
        found
    }
}

impl File {
    pub fn new(versions: Versions, stakes: Vec<Stake>) -> File {
        File {
            start: versions,
            now: versions,
            stakes,
        }
    }

    /// What `change`, which has just been applied, did to the stake.
    fn harm(&self, stake: &Stake, change: &Change) -> Option<Harm> {
        let (start, now) = (self.start, self.now);
        let is_staged = matches!(stake.staged, Staged::Part | Staged::All);
        let gone = if stake.on_disk {
            now.disk != start.disk && !(stake.staged == Staged::All && now.disk == start.index)
        } else {
            is_staged && now.index != start.index && now.disk != start.index
        };
        let holds =
            |entry| entry == start.disk && stake.on_disk || entry == start.index && is_staged;
        match change {
            Change::Stash { .. } | Change::StashStaged => gone.then_some(Harm::Hide),
            _ if gone => Some(Harm::Remove),
            Change::Hook => stake.on_disk.then_some(Harm::Hook),
            Change::Commit if stake.staged == Staged::Stale => {
                (now.head == start.index).then_some(Harm::Revert)
            }
            Change::Commit => holds(now.head).then_some(Harm::Commit),
            // `git rm` stages a deletion by restoring from nothing.
            Change::Stage { .. }
            | Change::Restore {
                source: Source::Nothing,
                ..
            } => {
                let is_new = stake.staged != Staged::All && now.index == start.disk;
                (stake.on_disk && is_new).then_some(Harm::Stage)
            }
            _ => None,
        }
    }

    /// Kin's work that was rightly deleted or committed cannot be harmed again.
    fn forget_what_is_gone(&mut self) {
        let (start, now) = (self.start, self.now);
        if now.head == start.disk && now.head != start.head
            || ![start.disk, start.index].contains(&now.disk)
        {
            self.stakes.retain(|stake| !stake.on_disk);
        }
    }
}

impl Versions {
    fn apply(&mut self, path: &RepoPath, change: &Change) {
        match change {
            Change::Hook => {}
            Change::Commit => self.head = self.index,
            Change::Stage {
                untracked,
                deletions,
            } => {
                if (self.listed || *untracked) && (self.disk.is_some() || *deletions) {
                    self.stage(self.disk);
                }
            }
            Change::Restore {
                source,
                index,
                disk,
                overlay,
            } => {
                let entry = self.read(path, source);
                // A file that was only announced is checked out empty.
                let is_there = entry.is_some() || self.listed && matches!(source, Source::Index);
                if is_there || self.listed && !overlay {
                    if *disk {
                        self.disk = entry;
                    }
                    if *index {
                        self.stage(entry);
                    }
                }
            }
            Change::Unmerge(source) => {
                let entry = self.read(path, source);
                if self.index != entry {
                    self.disk = entry;
                    self.stage(entry);
                }
            }
            Change::DeleteUntracked if self.listed => {}
            Change::Delete | Change::DeleteUntracked => self.disk = None,
            Change::Stash {
                untracked,
                keep_index,
            } => {
                if self.listed || self.head.is_some() || *untracked {
                    self.disk = if *keep_index { self.index } else { self.head };
                    self.stage(self.disk);
                }
            }
            Change::StashStaged if self.index != self.head => {
                self.disk = self.head;
                self.stage(self.head);
            }
            Change::StashStaged => {}
        }
    }

    fn stage(&mut self, entry: Entry) {
        (self.index, self.listed) = (entry, entry.is_some());
    }

    fn read(&self, path: &RepoPath, source: &Source) -> Entry {
        match source {
            Source::Index => self.index,
            Source::Head => self.head,
            Source::Commit(entries) => entries.get(path).copied().flatten(),
            Source::Nothing => None,
        }
    }

    fn blocks_unmerge(&self, path: &RepoPath, source: &Source) -> bool {
        let in_conflict = self.listed && self.index.is_none();
        let is_edited = self.disk != self.index && self.disk.is_some();
        !in_conflict && is_edited && self.index != self.read(path, source)
    }
}
