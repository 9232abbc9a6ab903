//! Plays a command's steps on what is known of everybody's work. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::finding::{Finding, Harm, Object};
use super::relations::{Relation, Relations};
use super::step::{Change, Paths, Source, Step};
use super::versions::Versions;
use crate::git::{Oid, Operation};
use crate::path::RepoPath;
use crate::session::Owner;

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
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// A call of the caller's only brought the file to light, as it may the user's `.env`.
    Revealed,
    /// It changed while a command of the caller's ran unattended, so it may well be the user's.
    Unattended,
    Sure,
    /// It changed while the owner's command ran.
    Unsure,
    /// A command of the caller's was running too, so it may as well be the caller's.
    Contested,
    /// The same as `Unsure`, but the command is still open and may not even have been approved.
    Unreported,
}

#[derive(Clone, Debug)]
pub struct File {
    start: Versions,
    now: Versions,
    stakes: Vec<Stake>,
    /// The merge or the like in progress has changed it.
    pub in_operation: bool,
}

/// A stash entry from before the script.
#[derive(Clone, Debug)]
pub struct Stash {
    pub id: Oid,
    pub maker: Owner,
    /// The work that it holds and the disk does not, once that has been looked up.
    pub only_here: Option<Vec<(RepoPath, Owner)>>,
}

/// The state that a script starts in, and that its commands so far would leave.
#[derive(Clone, Debug, Default)]
pub struct SimulatedState {
    pub relations: Relations,
    pub files: BTreeMap<RepoPath, File>,
    /// The merge or the like in progress, and who started it.
    pub operation: Option<(Operation, Owner)>,
    /// The files in which the caller has staged a bystander's work on purpose.
    pub taken: BTreeSet<RepoPath>,
    /// There may be changes besides `files`, since an earlier command writes.
    pub may_have_more: bool,
    /// These three are looked up when a step needs them. The stashes are newest first.
    pub in_the_way_of_switch: Option<Vec<Owner>>,
    pub index_is_whole: Option<bool>,
    pub stashes: Option<Vec<Stash>>,
    /// The script has run a stash, which may have found nothing to take.
    has_stashed: bool,
    /// For each stash that the script has made, the files as they were before. Newest first.
    new_stashes: Vec<BTreeMap<RepoPath, File>>,
}

impl SimulatedState {
    pub fn new(relations: Relations) -> Self {
        Self {
            relations,
            ..Self::default()
        }
    }

    /// The harm of one command, the worst first, and what is refused for good before the rest.
    pub fn play(&mut self, steps: &[Step]) -> Vec<Finding> {
        if steps.iter().any(|step| self.gives_up_at(step)) {
            return Vec::new();
        }
        let mut found = Vec::from_iter(steps.iter().flat_map(|step| self.step(step)));
        // If the command runs all the same, the commit that follows is not refused for it again.
        let staged = found.iter().filter(|it| it.once && it.harm == Harm::Stage);
        self.taken.extend(staged.filter_map(Finding::file).cloned());
        found.sort_by_key(|finding| (finding.once, finding.harm));
        found
    }

    /// Whether git stops here, before it has changed anything.
    pub fn gives_up_at(&self, step: &Step) -> bool {
        matches!(step, Step::Files(_, Change::Unmerge(source))
            if (self.files.iter()).any(|(path, it)| it.now.blocks_unmerge(path, source)))
    }

    /// What the commands so far leave of a file that they have reached.
    pub fn versions(&self, path: &RepoPath) -> Option<Versions> {
        self.files.get(path).map(|file| file.now)
    }

    fn step(&mut self, step: &Step) -> Vec<Finding> {
        let judge = |harm, owner, object| self.relations.judge(harm, owner, object, false);
        let nobodys = |harm, object, once| {
            vec![Finding {
                harm,
                owner: Owner::User,
                object,
                once,
            }]
        };
        match step {
            Step::Switch => (self.in_the_way_of_switch.iter().flatten())
                .filter_map(|owner| judge(Harm::Switch, owner, Object::Session))
                .collect(),
            Step::ActAs(owner) => Vec::from_iter(judge(Harm::ActAs, owner, Object::Session)),
            Step::History(harm, commits) => (commits.iter())
                .filter_map(|(id, by)| judge(*harm, by, Object::Commit(*id)))
                .collect(),
            Step::Conclude { any } => match self.operation {
                Some((Operation::Rebase | Operation::Am, _)) if !any => Vec::new(),
                _ => Vec::from_iter(self.interruption()),
            },
            Step::Reindex { whole } => {
                self.index_is_whole = Some(*whole);
                Vec::new()
            }
            Step::CommitIndex if self.index_is_whole == Some(false) => {
                nobodys(Harm::Empty, Object::Session, false)
            }
            Step::CommitIndex => Vec::new(),
            Step::CommitElsewhere(was) => nobodys(Harm::Misplace, Object::Named(was.clone()), true),
            Step::Unstash { which, apply } => self.unstash(*which, *apply),
            Step::Files(paths, Change::Autostash) => self.clone().change(paths, &Change::Autostash),
            Step::Files(paths, change @ (Change::Stash { .. } | Change::StashStaged)) => {
                self.has_stashed = true;
                let mut stashed = self.files.clone();
                let found = self.change(paths, change);
                stashed.retain(|path, file| {
                    let is_kept_staged =
                        paths.contains_key(path) && file.now.index != file.now.head;
                    is_kept_staged || self.files.get(path).is_some_and(|it| it.now != file.now)
                });
                if self.may_have_more || !stashed.is_empty() {
                    self.new_stashes.insert(0, stashed);
                }
                found
            }
            Step::Files(paths, change) => self.change(paths, change),
        }
    }

    fn interruption(&self) -> Option<Finding> {
        let (operation, owner) = self.operation.as_ref()?;
        let object = Object::Named(operation.to_string());
        self.relations.judge(Harm::Interrupt, owner, object, false)
    }

    fn change(&mut self, paths: &Paths, change: &Change) -> Vec<Finding> {
        let (mut found, mut interrupts) = (Vec::new(), false);
        for (path, file) in &mut self.files {
            let Some(&named) = paths.get(path) else {
                continue;
            };
            let before = file.now;
            file.now.apply(path, change);
            interrupts |= file.in_operation && file.now != before;
            for stake in &file.stakes {
                let sweeps = matches!(change, Change::Stage { .. } | Change::Commit);
                let (owner, object) = match stake.certainty {
                    Certainty::Unattended | Certainty::Revealed if sweeps => {
                        (&Owner::User, Object::Unsure(path.clone()))
                    }
                    Certainty::Revealed => (&Owner::User, Object::File(path.clone())),
                    _ => (&stake.owner, Object::File(path.clone())),
                };
                let is_bystanders = self.relations.of(owner) == Relation::Bystander
                    || stake.certainty == Certainty::Contested;
                let is_unreported = stake.certainty == Certainty::Unreported;
                if (is_bystanders || is_unreported)
                    && named
                    && matches!(change, Change::Stage { .. })
                {
                    self.taken.insert(path.clone());
                }
                let may_be_taken = self.taken.contains(path) || file.in_operation || !stake.on_disk;
                let harm = file.harm(stake, change).filter(|harm| match harm {
                    Harm::Commit if is_unreported => !self.taken.contains(path),
                    Harm::Stage | Harm::Commit => !(is_bystanders && may_be_taken),
                    Harm::Hide | Harm::Hook => !is_bystanders,
                    _ => true,
                });
                let finding = harm.and_then(|it| self.relations.judge(it, owner, object, !named));
                found.extend(finding.map(|it| Finding {
                    once: it.once
                        || is_bystanders
                        || is_unreported && named && matches!(it.harm, Harm::Stage | Harm::Commit),
                    ..it
                }));
            }
            file.forget_what_is_gone(change);
        }
        found.extend(self.interruption().filter(|_| interrupts));
        found
    }

    fn unstash(&mut self, which: Option<usize>, apply: bool) -> Vec<Finding> {
        let (new, earlier) = (&mut self.new_stashes, self.stashes.get_or_insert_default());
        let (new, earlier) = match which {
            None => (std::mem::take(new), std::mem::take(earlier)),
            Some(at) if at < new.len() => (vec![new.remove(at)], Vec::new()),
            Some(at) if at - new.len() < earlier.len() => {
                (Vec::new(), vec![earlier.remove(at - new.len())])
            }
            Some(_) => return Vec::new(),
        };
        let (mut lost, mut found) = (Vec::new(), Vec::new());
        // Popping a bystander's entry loses nothing. It is a mistake where the caller means its own.
        let is_own = |it: &Stash| self.relations.of(&it.maker) == Relation::Own;
        let means_own =
            which == Some(0) && (self.has_stashed || self.stashes.iter().flatten().any(is_own));
        for (path, file) in new.into_iter().flatten() {
            match apply {
                true => drop(self.files.insert(path, file)),
                false => lost.extend(file.stakes.into_iter().map(|it| (path.clone(), it.owner))),
            }
        }
        for Stash {
            maker, only_here, ..
        } in earlier
        {
            let entry = Object::Named(format!("stash@{{{}}}", which.unwrap_or_default()));
            match apply {
                true => found.extend(
                    self.relations
                        .judge(Harm::Unstash, &maker, entry, false)
                        .filter(|it| !it.once || means_own),
                ),
                false => lost.extend(only_here.into_iter().flatten()),
            }
        }
        let judge = |(path, owner)| {
            self.relations
                .judge(Harm::Remove, &owner, Object::File(path), false)
        };
        found.extend(lost.into_iter().filter_map(judge));
        found
    }
}

impl File {
    pub fn new(versions: Versions, stakes: Vec<Stake>) -> File {
        File {
            start: versions,
            now: versions,
            stakes,
            in_operation: false,
        }
    }

    /// Takes what counted as the user's for `owner`'s unsure work.
    pub fn suspect(&mut self, owner: &Owner) {
        for stake in self.stakes.iter_mut().filter(|it| it.owner == Owner::User) {
            (stake.owner, stake.certainty) = (owner.clone(), Certainty::Unreported);
        }
    }

    pub fn keep_stakes(&mut self, test: impl FnMut(&Stake) -> bool) {
        self.stakes.retain(test);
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
            Change::Stash { .. } | Change::Autostash | Change::StashStaged => {
                gone.then_some(Harm::Hide)
            }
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

    /// Work that was deleted, stashed or committed cannot be harmed again.
    fn forget_what_is_gone(&mut self, change: &Change) {
        let mut stakes = std::mem::take(&mut self.stakes);
        stakes.retain(|it| !matches!(self.harm(it, change), Some(Harm::Remove | Harm::Hide)));
        self.stakes = stakes;
        let (start, now) = (self.start, self.now);
        if now.head == start.disk && now.head != start.head
            || ![start.disk, start.index].contains(&now.disk)
        {
            self.stakes.retain(|stake| !stake.on_disk);
        }
    }
}
