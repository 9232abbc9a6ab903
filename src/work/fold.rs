//! Folds a file's events into its weave. An event whose image is lost is passed over, which makes
//! its lines the user's.

use std::time::Duration;

use super::writers::Writers;
use super::{Entry, FileLog, Work};
use crate::debug::{OrLog, debug};
use crate::error::Result;
use crate::git::{Mode, Oid};
use crate::ledger::{
    CallRecord, Checkpoint, Claimed, Event, Evidence, FileState, Image, ImageId, Means, OnDisk,
    Position, Write, WriteKind, Writer,
};
use crate::ownership::{self, Author, Intent, Outcome, Step, Version, Weave};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

/// How soon after an edit tool's write a change of format counts as its format-on-edit hook.
const FORMATTER_DELAY: Duration = Duration::from_secs(10);

/// A step compares each writer's lines with every other's, which takes as long as this much text.
const BYTES_PER_PAIR_OF_WRITERS: usize = 4096;

/// What one step of the fold did to work that was there before it.
pub struct Consequence {
    pub outcome: Outcome,
    pub earlier: Weave,
    /// Who still has work in the file.
    pub remaining: Vec<Owner>,
    pub before: FileState,
    pub after: FileState,
    pub committer: Option<Owner>,
    /// `None` for a change that no write accounts for.
    pub write: Option<Write>,
}

pub struct Fold<'w> {
    work: &'w Work,
    path: &'w RepoPath,
    reached: Option<Reached>,
    writers: Writers,
    tool: Option<(SessionId, Timestamp)>,
    /// Of the last event.
    position: Position,
    at: Timestamp,
    /// HEAD's entry at the last step, and what it holds.
    head: (Option<(Mode, gix::ObjectId)>, Version),
    /// What the steps have cost, as an amount of text.
    bytes: usize,
    /// Gathered only while this is `Some`, since each needs a copy of the weave.
    consequences: Option<Vec<Consequence>>,
}

struct Reached {
    weave: Weave,
    state: FileState,
}

/// Without it the file's lines are the user's, which is reported as damage.
fn load_weave(work: &Work, path: &RepoPath, id: ImageId) -> Option<Weave> {
    let stored = work.images().get_value(id).or_log();
    let weave = stored.and_then(|stored| Weave::from_stored(path, stored));
    if weave.is_none() {
        work.ledger().note_damage(path);
    }
    weave
}

impl<'w> Fold<'w> {
    fn new(work: &'w Work, path: &'w RepoPath, checkpoint: Option<&Checkpoint>) -> Self {
        let mut fold = Self {
            work,
            path,
            reached: None,
            writers: Writers::default(),
            tool: None,
            position: Position::default(),
            at: Timestamp::default(),
            head: (None, Version::Absent),
            bytes: 0,
            consequences: None,
        };
        if let Some(checkpoint) = checkpoint
            && let Some(weave) = load_weave(work, path, checkpoint.weave)
        {
            fold.reached = Some(Reached {
                weave,
                state: checkpoint.state,
            });
            fold.writers = Writers::of(&checkpoint.writers);
            (fold.position, fold.at) = (checkpoint.position, checkpoint.at);
            fold.tool.clone_from(&checkpoint.tool);
        }
        fold
    }

    /// The fold of the events up to `until`.
    pub fn of(work: &'w Work, path: &'w RepoPath, log: &FileLog, until: Position) -> Result<Self> {
        let mut fold = Self::new(work, path, log.checkpoint.as_ref());
        log.split_at(until)
            .0
            .iter()
            .try_for_each(|entry| fold.apply(entry))?;
        Ok(fold)
    }

    /// [`Self::apply`], with what that did to the work that was there.
    pub fn apply_and_compare(&mut self, entry: &Entry) -> Result<Vec<Consequence>> {
        self.consequences = Some(Vec::new());
        self.apply(entry)?;
        Ok(self.consequences.take().unwrap_or_default())
    }

    pub fn apply(
        &mut self,
        Entry {
            position,
            at,
            event,
        }: &Entry,
    ) -> Result<()> {
        (self.position, self.at) = (*position, *at);
        match event {
            Event::Found(state) => drop(self.reach_if_known(*state, None)?),
            Event::Write(write) => {
                if self.reach_if_known(write.before, None)?
                    && self.reach_if_known(write.after, Some(write))?
                {
                    self.note(write);
                }
            }
            Event::Claim { found, from, to } => {
                found
                    .map(|state| self.reach_if_known(state, None))
                    .transpose()?;
                self.claim(from, to);
            }
        }
        Ok(())
    }

    /// False where an image or a commit is gone. Any other failure, a filter's say, is an error:
    /// to go on would lose owners for good.
    fn reach_if_known(&mut self, state: FileState, write: Option<&Write>) -> Result<bool> {
        match self.reach(state, None, write) {
            Err(error) if !is_readable(self.work, state)? => {
                debug!("{}: an event is passed over: {error}", self.path);
                Ok(false)
            }
            result => result.map(|()| true),
        }
    }

    /// Moves the weave on to `state`, as `write` or else as the user's doing.
    pub fn reach(
        &mut self,
        state: FileState,
        found: Option<&OnDisk>,
        mut write: Option<&Write>,
    ) -> Result<()> {
        let (work, path, repo) = (self.work, self.path, self.work.repo()?);
        let last = self.reached.as_ref().map(|reached| reached.state);
        let (mut committer, mut goes_back) = (None, false);
        if let Some(last) = last {
            let head_moved = last.head != state.head
                && repo.entry(last.head, path).ok() != Some(repo.entry(state.head, path)?);
            if !head_moved
                && last.image == state.image
                && write.is_none_or(|write| write.carried.is_none())
            {
                self.reached
                    .iter_mut()
                    .for_each(|reached| reached.state = state);
                return Ok(());
            }
            // A format-on-edit hook has run before the file's next commit.
            self.tool.take_if(|_| head_moved);
            if head_moved && is_readable(work, last)? {
                let route = work.commits().route(path, last.head, state.head)?;
                goes_back = route.goes_back;
                for (commit, owner) in route.stops {
                    if !goes_back && last.image != state.image {
                        self.commit_unread(commit, owner)?;
                        continue;
                    }
                    // A reset changes the disk at once, and commits take from it as it was.
                    let (on_disk, found, write) = match goes_back {
                        true => (state, found, write.take()),
                        false => (last, None, None),
                    };
                    let disk = work.contents().version(path, on_disk, found)?;
                    let stop = FileState {
                        head: Some(commit),
                        ..on_disk
                    };
                    self.step(stop, &disk, write, Some(owner), goes_back)?;
                }
                committer = route.by;
                // There is no copy to compare the commit with, and what else would it have taken?
                if matches!(last.image, Image::Large { .. })
                    && last.image != state.image
                    && (write.is_none() || committer.is_some())
                {
                    self.reached = None;
                }
            }
        }
        self.step(
            state,
            &work.contents().version(path, state, found)?,
            write,
            committer,
            goes_back,
        )
    }

    /// A commit on the way to the next reading, which found the file changed.
    fn commit_unread(&mut self, commit: Oid, by: Owner) -> Result<()> {
        self.load_head(Some(commit))?;
        let Some(Reached { weave, state }) = &mut self.reached else {
            return Ok(());
        };
        let earlier = self.consequences.as_ref().map(|_| weave.clone());
        let outcome = weave.commit_unread(&self.head.1, &by);
        let state = FileState {
            head: Some(commit),
            ..*state
        };
        self.conclude(state, earlier, outcome, Some(by), None);
        Ok(())
    }

    fn load_head(&mut self, commit: Option<Oid>) -> Result<()> {
        let entry = self.work.repo()?.entry(commit, self.path)?;
        if self.head.0 != entry {
            self.head = (entry, self.work.contents().stored_version(entry)?);
        }
        Ok(())
    }

    fn step(
        &mut self,
        state: FileState,
        disk: &Version,
        write: Option<&Write>,
        committer: Option<Owner>,
        head_goes_back: bool,
    ) -> Result<()> {
        let (work, at) = (self.work, self.at);
        self.load_head(state.head)?;
        let head = &self.head.1;
        if let Version::Text { bytes, .. } = disk {
            let cost = bytes.len() + self.writers.count().pow(2) * BYTES_PER_PAIR_OF_WRITERS;
            self.bytes += cost;
            // Even a fold from a checkpoint may take two steps.
            work.longest_fold
                .update(|most| most.max(self.bytes.saturating_sub(2 * cost)));
        }
        let reached = self.reached.get_or_insert_with(|| Reached {
            weave: Weave::new(self.path, head),
            state,
        });
        let by = match write.map(|write| (write, &write.by)) {
            Some((write, Owner::Session(id))) if !write.evidence.is_sure() => {
                Author::Unsure([&[(id.clone(), write.occasion())], &write.also[..]].concat())
            }
            Some((_, owner)) => Author::Owner(owner.clone()),
            None => unexplained(work, self.path, self.position, state),
        };
        let formatter = self.tool.as_ref().filter(|(_, edited)| {
            write.is_none_or(|write| !write.evidence.is_sure())
                && state.modified.since(*edited) <= FORMATTER_DELAY
        });
        let run_formatter = write.filter(|write| write.means == Means::Formatter);
        let formatter =
            (run_formatter.and_then(|write| write.by.session())).or(formatter.map(|(id, _)| id));
        let carried = write.and_then(|write| load_weave(work, self.path, write.carried?));
        debug!(
            "{}: the step to {:?} under {:?} is {by:?}, as {}",
            self.path,
            state.image,
            state.head,
            write.map_or("no call accounts for it".into(), |it| format!(
                "{:?} by {:?}",
                it.evidence, it.command
            )),
        );
        // A commit that is older than the file's last change was only checked out.
        let is_new = |commit| {
            let made = work.commits().made_at(commit);
            made.is_some_and(|it| it.on_system_clock() >= reached.state.modified)
        };
        let has_committed = write
            .is_some_and(|it| it.kind == WriteKind::Unstated && Some(&it.by) == committer.as_ref())
            && state.head.is_some_and(is_new);
        let earlier = self.consequences.as_ref().map(|_| reached.weave.clone());
        let outcome = reached.weave.advance(Step {
            head,
            disk,
            by,
            head_by: committer.as_ref().and_then(Owner::session).cloned(),
            head_goes_back,
            has_committed,
            by_hand: write.is_some_and(|write| write.means == Means::Hand),
            intent: write.map_or(Intent::Save, |write| match write.kind {
                WriteKind::Edit => Intent::Edit,
                // Beside a server or a watcher, most changes are the user's.
                WriteKind::Unstated if write.means == Means::Unattended => Intent::Save,
                _ => Intent::Wipe,
            }),
            formatter: formatter.cloned(),
            carried: carried.as_ref(),
            ended: &|id| work.sessions().ended_at(id).is_some_and(|ended| ended < at),
        });
        if let Some(write) = write.filter(|write| write.kind == WriteKind::Discard) {
            reached.weave.forget(&write.by);
        }
        self.conclude(state, earlier, outcome, committer, write);
        Ok(())
    }

    /// Ends a step that has brought the weave, which was `earlier`, to `state`.
    fn conclude(
        &mut self,
        state: FileState,
        earlier: Option<Weave>,
        outcome: Outcome,
        committer: Option<Owner>,
        write: Option<&Write>,
    ) {
        let Some(reached) = &mut self.reached else {
            return;
        };
        let before = std::mem::replace(&mut reached.state, state);
        if let (Some(consequences), Some(earlier)) = (&mut self.consequences, earlier)
            && outcome != Outcome::default()
        {
            let shares = reached.weave.counts().shares;
            consequences.push(Consequence {
                outcome,
                earlier,
                remaining: shares.into_iter().map(|share| share.owner).collect(),
                before,
                after: state,
                committer,
                write: write.cloned(),
            });
        }
    }

    fn note(&mut self, write: &Write) {
        let Some(id) = write.by.session() else { return };
        self.writers.note(id, write, self.at);
        if write.evidence.is_sure() || write.evidence == Evidence::Unannounced {
            self.tool = write.tool.then(|| (id.clone(), self.at));
        }
    }

    fn claim(&mut self, from: &Claimed, to: &Owner) {
        let Some(reached) = &mut self.reached else {
            return;
        };
        let giver = match from {
            Claimed::Everything => {
                reached
                    .weave
                    .claim(ownership::Claimed::Everything, to.clone());
                None
            }
            Claimed::Of(owner) => {
                let owners = ownership::Claimed::Owners(std::slice::from_ref(owner));
                reached.weave.claim(owners, to.clone());
                Some(owner)
            }
            Claimed::Unsure(session, command) => {
                (reached.weave).assign_unsure(to, |id, ran| id == session && ran == command);
                Some(to)
            }
            Claimed::Tie(session, first, last, name) => {
                if let Some(id) = to.session() {
                    (reached.weave).tie_unsure_lines((id, name), session, &(*first..=*last));
                }
                return;
            }
            Claimed::UnsureLines(session, first, last) => {
                reached
                    .weave
                    .assign_unsure_lines(to, session, &(*first..=*last));
                Some(to)
            }
        };
        if let Some(id) = to.session() {
            self.writers.note_claim(id, giver, self.at);
        }
    }

    /// Moves on to the file as it is now.
    pub fn finish(mut self, state: FileState, found: &OnDisk) -> Result<(Weave, Vec<Writer>)> {
        (self.position, self.at) = (Position::LAST, self.at.max(state.modified));
        self.reach(state, Some(found), None)?;
        let writers = self.writers();
        Ok((
            self.reached.map_or_else(
                || Weave::new(self.path, &Version::Absent),
                |reached| reached.weave,
            ),
            writers,
        ))
    }

    pub fn weave(&self) -> Option<&Weave> {
        self.reached.as_ref().map(|reached| &reached.weave)
    }

    /// The session whose work is all that the file has.
    pub fn sole(&self) -> Option<SessionId> {
        self.weave()?.counts().sole()?.session().cloned()
    }

    fn writers(&self) -> Vec<Writer> {
        let with_work = |weave: &Weave| self.writers.with_work(&weave.counts(), self.at);
        self.weave().map(with_work).unwrap_or_default()
    }

    pub fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let Some(Reached { weave, state }) = &self.reached else {
            return Ok(None);
        };
        Ok(Some(Checkpoint {
            position: self.position,
            at: self.at,
            weave: self.work.images().put_value(&weave.to_stored())?,
            state: *state,
            writers: self.writers(),
            sole: self.sole().and(
                weave
                    .counts()
                    .shares
                    .first()
                    .map(|share| (share.added, share.removed)),
            ),
            tombstones: weave.has_tombstones(),
            tool: self.tool.clone(),
            current: None,
        }))
    }
}

/// A change that no write accounts for is the user's, unless a command that may have made it has yet
/// to report.
fn unexplained(work: &Work, path: &RepoPath, seen_at: Position, state: FileState) -> Author {
    let mut running = work.possible_writers(path, state.image);
    running.retain(|call| call.opened < seen_at);
    let tie = |call: &&CallRecord| (call.session.clone(), work.occasion_of(call));
    match running.is_empty() {
        true => Author::Owner(Owner::User),
        false => Author::Unsure(running.iter().map(tie).collect()),
    }
}

/// Whether what a state names is still there to be read.
fn is_readable(work: &Work, state: FileState) -> Result<bool> {
    let commit = match state.image {
        Image::Committed(commit) => Some(commit),
        _ => None,
    };
    let repo = work.repo()?;
    let commits = state
        .head
        .into_iter()
        .chain(commit)
        .all(|commit| repo.gix().has_object(commit.0));
    Ok(commits
        && state
            .image
            .saved()
            .is_none_or(|id| work.images().get(id).is_ok()))
}
