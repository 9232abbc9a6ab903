//! Applies a caller's answers to the changes that may be its own: those that came while one of its
//! commands ran, and those of the conversation that it replaced. Answers are remembered: what is
//! taken becomes the caller's work, and what is left is not asked about again.

use std::collections::BTreeMap;

use super::question::{Question, Reason, Size};
use super::{Request, by_number, claim};
use crate::error::Result;
use crate::ledger::{Claimed, Declined, Event, Image, IndexCommand, Memo, Memory, Record};
use crate::ownership::{self, OnDoubt, Selection, Summary, UnsureShare, Weave};
use crate::path::RepoPath;
use crate::record::found;
use crate::session::{Owner, SessionId};
use crate::work::{FileWork, Work};

/// What was decided, to be remembered once nothing is open.
#[derive(Debug, Clone, Default)]
pub struct Answers {
    taken: Vec<(RepoPath, Claimed)>,
    /// The versions of the files whose lines were taken by number.
    numbered: BTreeMap<RepoPath, Image>,
    declined: BTreeMap<Declined, Vec<RepoPath>>,
    /// What a predecessor did to the index, and the caller takes.
    staged: Vec<IndexCommand>,
    /// The files in which all the numbers that were given fit.
    pub(super) picked: Vec<RepoPath>,
    /// Files whose losses are back, or were left.
    pub(super) settled: Vec<RepoPath>,
}

/// The caller, with all that may have been itself.
pub(super) struct Asked<'a> {
    pub work: &'a Work,
    pub request: &'a Request,
    predecessors: Vec<&'a SessionId>,
}

pub(super) fn memory<'w>(work: &'w Work, owner: &Owner) -> Option<&'w Memory> {
    work.ledger().state().memory.get(owner)
}

/// An owner's commands on the index since it last committed.
pub fn staged_by<'w>(work: &'w Work, owner: &Owner) -> &'w [IndexCommand] {
    memory(work, owner).map_or(&[], |it| &it.staged)
}

/// Gives each unsure change to a session whose command was running.
pub(super) fn assign_to_likeliest(weave: &mut Weave) {
    for share in weave.counts().unsure {
        weave.assign_unsure(&share.session.clone().into(), |id, _| *id == share.session);
    }
}

/// One share for each command, which is what an answer is about.
fn merged(shares: &[UnsureShare]) -> Vec<UnsureShare> {
    let mut all = Vec::<UnsureShare>::new();
    for share in shares {
        match (all.iter_mut())
            .find(|it| (&it.session, &it.command) == (&share.session, &share.command))
        {
            Some(same) => {
                (same.added, same.removed) =
                    (same.added + share.added, same.removed + share.removed);
                same.is_joint |= share.is_joint;
            }
            None => all.push(share.clone()),
        }
    }
    all
}

impl Answers {
    /// For lines that are taken by their numbers in the file as it was read.
    pub(super) fn take_numbered(&mut self, file: &FileWork, lines: Claimed) {
        self.taken.push((file.path.clone(), lines));
        self.numbered.insert(file.path.clone(), file.found.image);
    }

    pub(super) fn decline(&mut self, what: Declined, path: &RepoPath) {
        self.declined.entry(what).or_default().push(path.clone());
    }

    /// What `--leave` for these files decided, and nothing else.
    pub(super) fn only_left(mut self, paths: &[RepoPath]) -> Self {
        for declined in self.declined.values_mut().chain([&mut self.settled]) {
            declined.retain(|path| paths.contains(path));
        }
        self.declined.retain(|_, paths| !paths.is_empty());
        Self {
            declined: self.declined,
            settled: self.settled,
            ..Self::default()
        }
    }

    pub fn remember(self, work: &mut Work, owner: &Owner) -> Result<()> {
        let mut records = Vec::new();
        for (path, from) in self.taken {
            let state = found::save(work, &path)?.state;
            if self.numbered.get(&path).is_none_or(|it| *it == state.image) {
                let (found, to) = (Some(state), owner.clone());
                records.push(claim::claim_record(&path, Event::Claim { found, from, to }));
            }
        }
        let declined = self.declined.into_iter();
        let settled = (!self.settled.is_empty()).then_some(Memo::Settled(self.settled));
        let memos = declined.map(|(what, paths)| Memo::Left(what, paths));
        records.extend(
            memos
                .chain(settled)
                .chain(self.staged.into_iter().map(Memo::Staged))
                .map(|it| Record::Memo(owner.clone(), it)),
        );
        work.append(&records)
    }
}

/// Naming these files, or new folders, in `git add` makes the unsure changes there the caller's.
pub fn take_named(work: &mut Work, owner: &Owner, paths: Vec<RepoPath>) -> Result<()> {
    let request = Request {
        paths,
        ..Request::all_of(owner.clone())
    };
    let (asked, mut answers) = (Asked::new(work, &request), Answers::default());
    for path in work.ledger().paths() {
        let Some(id) = owner.session().filter(|_| request.covers(&path)) else {
            continue;
        };
        let log = work.live_log_of(&path);
        let is_all_sure = log
            .last()
            .is_none_or(|it| log.is_solely(id, it.state.image));
        if !is_all_sure && asked.sessions().any(|id| log.may_hold(id)) {
            let mut file = work.owners().file(&path)?;
            asked.apply(&mut file, &mut answers, &mut Question::default())?;
        }
    }
    answers.remember(work, owner)
}

impl<'a> Asked<'a> {
    pub fn new(work: &'a Work, request: &'a Request) -> Self {
        let (sessions, caller) = (work.sessions(), &request.owner);
        let earlier = (caller.session().into_iter()).flat_map(|id| sessions.predecessors(id));
        // One that was resumed is a session of its own again.
        let is_over = |id: &&SessionId| {
            caller.session() != Some(id) && !sessions.is_neighbour(caller, &(*id).clone().into())
        };
        Self {
            work,
            request,
            predecessors: earlier.filter(is_over).collect(),
        }
    }

    /// The caller and its predecessors.
    pub fn sessions(&self) -> impl Iterator<Item = &SessionId> {
        let caller = self.request.owner.session();
        caller.into_iter().chain(self.predecessors.iter().copied())
    }

    /// The user may have made any unsure change.
    pub fn is_tied_to(&self, id: &SessionId) -> bool {
        self.request.owner == Owner::User || self.sessions().any(|own| own == id)
    }

    pub fn has_declined(&self, what: &Declined, path: &RepoPath) -> bool {
        memory(self.work, &self.request.owner).is_some_and(|it| it.has_declined(what, path))
    }

    /// Gives the caller what it takes in `file`, and also what is still open, so that whatever
    /// else would follow from taking that is asked at the same time.
    pub fn apply(
        &self,
        file: &mut FileWork,
        answers: &mut Answers,
        question: &mut Question,
    ) -> Result<()> {
        let has_picked = by_number::take(self, file, answers)?;
        answers.picked.extend(has_picked.then(|| file.path.clone()));
        let summary = file.weave.counts();
        let mut predecessors = self.predecessors.clone();
        predecessors.retain(|id| {
            summary
                .shares
                .iter()
                .any(|it| it.owner.session() == Some(id))
        });
        if summary.unsure.is_empty() && predecessors.is_empty()
            || self.work.is_ignored(&file.path)?
        {
            return Ok(());
        }
        if !has_picked {
            self.apply_to_unsure(file, &summary, answers, question)?;
        }
        let (path, caller) = (&file.path, &self.request.owner);
        for id in predecessors {
            let owner = Owner::from(id.clone());
            match self.about_predecessor(id, path, answers, question) {
                OnDoubt::Take => (answers.taken).push((path.clone(), Claimed::Of(owner.clone()))),
                OnDoubt::Leave => continue,
                OnDoubt::Stop => {}
            }
            (file.weave).claim(ownership::Claimed::Owners(&[owner]), caller.clone());
        }
        Ok(())
    }

    /// What is still unsure after [`Self::apply`] is not the caller's. To a session it is as if the
    /// user had made it, and to the user as if that session had. But where the caller has built on a
    /// change that a neighbour may yet take, that one has to commit first.
    pub fn disown_rest(&self, file: &mut FileWork) {
        if self.request.owner == Owner::User {
            return assign_to_likeliest(&mut file.weave);
        }
        let mut unsure = file.weave.counts().unsure;
        unsure.retain(|share| self.is_open_for_neighbour(share, &file.path));
        let mut theirs = (!unsure.is_empty()).then(|| file.weave.clone());
        file.weave.assign_unsure(&Owner::User, |_, _| true);
        let Some(weave) = &mut theirs else { return };
        for UnsureShare {
            session, command, ..
        } in unsure
        {
            weave.assign_unsure(&session.clone().into(), |id, ran| {
                *id == session && ran == command
            });
        }
        weave.assign_unsure(&Owner::User, |_, _| true);
        let caller = &self.request.owner;
        let split = weave.select(&Selection {
            owners: std::slice::from_ref(caller),
            doubt: OnDoubt::Stop,
            neighbour: &|other| self.work.sessions().is_neighbour(caller, other),
        });
        if split.is_err_and(|stop| !stop.can_take) {
            std::mem::swap(&mut file.weave, weave);
        }
    }

    fn is_open_for_neighbour(&self, share: &UnsureShare, path: &RepoPath) -> bool {
        let (owner, what) = (
            share.session.clone().into(),
            Declined::Command(share.command.clone()),
        );
        self.work
            .sessions()
            .is_neighbour(&self.request.owner, &owner)
            && !memory(self.work, &owner).is_some_and(|it| it.has_declined(&what, path))
    }

    /// Asks about what the caller's predecessors did to the index alone.
    pub fn apply_to_index(&self, answers: &mut Answers, question: &mut Question) {
        let own = staged_by(self.work, &self.request.owner);
        for &id in &self.predecessors {
            for command in staged_by(self.work, &id.clone().into()) {
                for path in command.paths(self.work) {
                    let taken = IndexCommand::of_file(command.change, &path);
                    if self.request.covers(&path)
                        && !own.contains(&taken)
                        && self.about_predecessor(id, &path, answers, question) == OnDoubt::Take
                    {
                        answers.staged.push(taken);
                    }
                }
            }
        }
    }

    /// The answer for a predecessor's work in a file. Notes a new `--leave`, and asks if there is none.
    fn about_predecessor(
        &self,
        id: &SessionId,
        path: &RepoPath,
        answers: &mut Answers,
        question: &mut Question,
    ) -> OnDoubt {
        let (what, answer) = (Declined::WorkOf(id.clone()), self.request.on_doubt(path));
        match answer {
            OnDoubt::Take => {}
            _ if self.has_declined(&what, path) => return OnDoubt::Leave,
            OnDoubt::Leave => answers.decline(what, path),
            OnDoubt::Stop => question.ask(path, Reason::Predecessor(id.clone().into())),
        }
        answer
    }

    fn apply_to_unsure(
        &self,
        file: &mut FileWork,
        summary: &Summary,
        answers: &mut Answers,
        question: &mut Question,
    ) -> Result<()> {
        let (path, caller) = (&file.path, &self.request.owner);
        let (answer, is_named) = (self.request.on_doubt(path), self.is_named(path)?);
        let has_own = summary.shares.iter().any(|share| share.owner == *caller);
        let is_open = |share: &UnsureShare| {
            self.is_tied_to(&share.session)
                && !self.has_declined(&Declined::Command(share.command.clone()), path)
        };
        let is_crowded = self.work.sessions().neighbours(caller).next().is_some();
        // Otherwise the answer may be meant for something else in the file.
        let is_all_there_is = !has_own && !summary.unsure.iter().any(is_open);
        // The user is asked about the command that ran.
        let is_shown = |it: &&UnsureShare| !it.is_derived() || *caller != Owner::User;
        for share in merged(&summary.unsure).iter().filter(is_shown) {
            let (id, what) = (&share.session, Declined::Command(share.command.clone()));
            let (is_tied, was_declined) = (self.is_tied_to(id), self.has_declined(&what, path));
            let is_taken = match answer {
                OnDoubt::Take if is_open(share) => true,
                OnDoubt::Take => {
                    let sessions = self.work.sessions();
                    is_all_there_is
                        && (is_tied || !sessions.is_neighbour(caller, &id.clone().into()))
                }
                // A file may be named for the sake of the caller's own lines in it.
                OnDoubt::Stop if has_own => {
                    let is_alone = !share.is_joint && !share.is_derived();
                    is_named && is_open(share) && !share.is_unattended() && is_alone
                }
                OnDoubt::Stop => is_named && is_tied,
                OnDoubt::Leave => false,
            };
            if is_taken {
                let from = Claimed::Unsure(id.clone(), share.command.clone());
                answers.taken.push((path.clone(), from));
            } else if !is_tied || was_declined {
                continue;
            } else if answer == OnDoubt::Leave {
                answers.decline(what, path);
                continue;
            } else {
                let (added, removed, mut cause) = (share.added, share.removed, share.cause());
                if share.is_joint
                    && !share.is_revealed()
                    && !share.is_derived()
                    && *caller != Owner::User
                {
                    cause += ", as did another session's command";
                }
                let size = match file.found.image {
                    Image::Absent => Size::Deleted,
                    _ if summary.shares.is_empty() && !self.is_in_head(path)? => Size::New,
                    _ => Size::Lines(added, removed),
                };
                // Where several are at work, the name of the file says little about the lines.
                let lines = match has_own || is_crowded && matches!(size, Size::Lines(..)) {
                    true => file.weave.unsure_lines(id, &share.command),
                    false => Vec::new(),
                };
                question.ask(
                    path,
                    Reason::Unsure {
                        cause,
                        is_revealed: share.is_revealed(),
                        size,
                        lines,
                    },
                );
            }
            (file.weave)
                .assign_unsure(caller, |session, ran| session == id && ran == share.command);
        }
        Ok(())
    }

    /// Whether the file itself was named, or a folder that HEAD does not have.
    fn is_named(&self, path: &RepoPath) -> Result<bool> {
        for given in self.request.paths.iter().filter(|it| it.covers(path)) {
            if given == path || !given.is_root() && !self.is_in_head(given)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_in_head(&self, path: &RepoPath) -> Result<bool> {
        self.work.repo()?.holds(self.work.head()?.commit, path)
    }
}
