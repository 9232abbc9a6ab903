//! Whether a change that a scan found is the command's. Timing alone is no evidence: the command's
//! text has to name the file, and something has to rule out that the user saved it meanwhile.

use std::collections::BTreeSet;

use super::super::{Ran, WIPING, means_of};
use super::command::{Command, holds_change, if_only_added_to};
use crate::debug::{OrLog, debug};
use crate::error::Result;
use crate::ledger::{CallRecord, Evidence, FileState, Image, Means, Occasion, Reading, WriteKind};
use crate::limits;
use crate::path::RepoPath;
use crate::record::{Credit, Literals, Origin};
use crate::session::{Owner, SessionId};
use crate::shell::{Naming, Tool};
use crate::time::Timestamp;
use crate::work::Work;

pub struct Judge<'a> {
    ran: &'a Ran<'a>,
    own: Command,
    /// It is long past the part of its text that names files, which then speaks only for new ones.
    has_moved_on: bool,
    /// The other writing calls that ran at the same time.
    rivals: Vec<Command>,
}

impl<'a> Judge<'a> {
    pub fn new(work: &Work, ran: &'a Ran<'a>) -> Self {
        let own = ran.record;
        let overlapping = work.ledger().state().calls.iter().filter(|call| {
            // A `run` that was dead when this call began was closed then.
            let overlaps = call.finished.map_or_else(
                || call.process.is_some() || work.is_open(call),
                |finished| finished > own.opened,
            );
            call.may_write() && overlaps && !call.is(own)
        });
        let effects = work.effects_of_text(own);
        Self {
            ran,
            has_moved_on: own.background && effects.runs_others,
            rivals: overlapping
                .map(|call| Command::new(call, work.effects_of(call)))
                .collect(),
            own: Command::new(own, effects),
        }
    }

    /// Those of other sessions.
    pub fn rivals(&self) -> impl Iterator<Item = &Command> {
        self.rivals
            .iter()
            .filter(|rival| rival.record.session != self.ran.record.session)
    }

    /// Where the command's own part of a change ends, if a running command that names the file will
    /// account for the rest. That may be at `first`.
    pub fn end_of_own_part(
        &self,
        work: &Work,
        path: &RepoPath,
        (first, last): (Reading, Reading),
        mut changed: Timestamp,
    ) -> Option<Reading> {
        let absolute = work.checkout().absolute(path);
        let is_running = |it: &&Command| it.record.finished.is_none() && it.names(&absolute);
        let mut running = Vec::from_iter(self.rivals.iter().filter(is_running));
        if running.is_empty() || self.own.names(&absolute) {
            return None;
        } else if !self.own.effects.runs_others {
            return Some(first);
        }
        running.sort_by_key(|it| std::cmp::Reverse(it.record.opened));
        let mut end = None;
        for rival in running {
            let (position, state) = (
                rival.record.opened,
                work.state_at_start(&rival.record, path),
            );
            let later = state.filter(|_| position > first.position);
            let start = later.map_or(first, |state| Reading { position, state });
            let images = [start, end.unwrap_or(last)].map(|it| it.state.image);
            if rival.accounts_for(work, path, images, changed) {
                (end, changed) = (Some(start), start.state.modified);
            }
        }
        // What went from another's work has to be on record while this call can be suspected of it.
        let may_be_loss = |end: &Reading| {
            if_only_added_to(work, path, [end.state.image, last.state.image]).is_none()
                && work.log_of(path).has_session_besides(&self.ran.by)
        };
        end.map(|end| if may_be_loss(&end) { first } else { end })
    }

    /// `None` where the command can hardly have made the change.
    /// `changed` is when the file last did.
    pub fn verdict(
        &self,
        work: &Work,
        path: &RepoPath,
        (before, after): (FileState, FileState),
        changed: Timestamp,
    ) -> Option<Credit<'static>> {
        let (own, absolute) = (&self.own, work.checkout().absolute(path));
        let is_new = || work.contents().is_gone(path, before.image);
        let (naming, tool) = match self.ran.is_abandoned {
            true if self.may_have_made(work, path, [before.image, after.image]) => (None, None),
            true => return None,
            false if self.has_moved_on && (self.ran.record.is_detached || !is_new()) => {
                (None, None)
            }
            false => (
                self.own.effects.names(&absolute),
                self.own.effects.tool(&absolute),
            ),
        };
        let is_named = tool > Some(Tool::FolderFormatter);
        let claimants = match is_named {
            true => self.claimants(work, path),
            false => Vec::new(),
        };
        let sessions = Vec::from_iter(claimants.iter().map(|rival| &rival.record.session));
        let is_gone = work.contents().is_gone(path, after.image);
        let is_given_by = |text: &Literals| {
            holds_change(text, &own.effects, work, path, [before.image, after.image]).or_log()
                == Some(true)
        };
        let is_explained = || match tool {
            Some(Tool::PackageManager) => true,
            _ if is_gone && (naming == Some(Naming::Replace) || self.rivals().next().is_none()) => {
                true
            }
            Some(Tool::Remover) if !after.image.has_content() => true,
            _ if naming == Some(Naming::Edit) && !is_gone && is_given_by(own.literals(work)) => {
                true
            }
            // What it leaves may be the other command's, unless git had it. So may a wipe.
            _ if tool == Some(Tool::Remover) || !after.image.has_content() => {
                let is_put_back = || {
                    self.ran.runs_git(&WIPING)
                        && is_in_git(work, path, after).or_log() == Some(true)
                };
                self.ran.is_soon(changed) && (self.rivals().next().is_none() || is_put_back())
            }
            // It wrote its text and no more, and another's program can have written the rest.
            _ if self.rivals().any(|it| it.effects.runs_others)
                && own.has_only_appended(work, path, [before.image, after.image]) =>
            {
                is_new()
            }
            _ => {
                self.ran.is_soon(changed)
                    || is_new()
                    || is_given_by(own.literals(work))
                    || self.ran.approved.is_some_and(|run| {
                        let started = self.ran.ended.on_system_clock() - run.took;
                        changed.since(started) <= limits::soon()
                            && is_given_by(&Literals::of(&run.changed_lines))
                    })
            }
        };
        let evidence = match is_named {
            true if sessions.iter().any(|id| **id != self.ran.record.session) => {
                Evidence::Contested
            }
            true if is_explained() => Evidence::Scanned,
            _ => Evidence::Unsure,
        };
        debug!(
            "{path}: named as {tool:?} by {:?}, and by {sessions:?}: {evidence:?}",
            self.ran.label
        );
        let kind = match naming {
            Some(Naming::Edit) if evidence.is_sure() && is_gone => WriteKind::Replace,
            Some(Naming::Edit) if evidence.is_sure() => WriteKind::Edit,
            // An edit takes no file's work away whole, so that was something else.
            Some(Naming::Edit) if !self.ran.runs_git(&WIPING) => WriteKind::Unstated,
            _ if is_named || self.ran.runs_git(&WIPING) => WriteKind::Replace,
            _ => WriteKind::Unstated,
        };
        let source = self.own.effects.renamed_from(&absolute);
        let source = source
            .filter(|_| !self.has_moved_on)
            .and_then(|from| work.checkout().locate(&from));
        let running = match evidence.is_sure() {
            true => Vec::new(),
            false => self.still_running(work, path, after.image),
        };
        let mut contenders = match is_named {
            _ if evidence.is_sure() => Vec::new(),
            true => [vec![own], claimants].concat(),
            false => self.joint_writers(&running),
        };
        // A call that has started onetree is on record twice, and its text must count once.
        contenders.sort_by_key(|it| it.record.finished.is_some());
        let mut texts = BTreeSet::new();
        contenders.retain(|it| texts.insert((&it.record.session, it.record.command)));
        let by = Owner::from(self.ran.record.session.clone());
        let may_follow_a_wipe = naming == Some(Naming::Edit)
            && self.rivals().any(|it| it.effects.runs_others)
            && work.log_of(path).has_session_besides(&by);
        Some(Credit {
            contenders: contenders
                .iter()
                .map(|it| it.as_contender(work, path))
                .collect(),
            may_follow_a_wipe: may_follow_a_wipe.then(|| own.literals(work).clone()),
            origin: source.map_or(Origin::Unknown, Origin::MovedFrom),
            means: match means_of(tool) {
                Means::Program if self.ran.is_unattended() => Means::Unattended,
                means => means,
            },
            also: ties(work, &running),
            text: self.ran.record.command.map(Occasion::fingerprint),
            ..self.ran.credit(evidence, kind)
        })
    }

    /// For a call that had no `after`. A hook call may have been denied, so a file that only the
    /// user was working on is left out, unless the command names it.
    fn may_have_made(&self, work: &Work, path: &RepoPath, [before, after]: [Image; 2]) -> bool {
        let naming = self.own.effects.names(&work.checkout().absolute(path));
        let is_wipe = !after.has_content() || naming == Some(Naming::Replace);
        let is_likely = || {
            self.ran.record.process.is_some()
                || naming.is_some()
                || work.live_log_of(path).has_session_besides(&Owner::User)
        };
        !self.has_moved_on
            && (naming.is_some() || self.own.effects.runs_others)
            && (!before.has_content() || !is_wipe && is_likely())
    }

    /// The other calls that name the file, and have yet to account for their part in it.
    fn claimants(&self, work: &Work, path: &RepoPath) -> Vec<&Command> {
        let absolute = work.checkout().absolute(path);
        let claims = |rival: &&Command| {
            rival.names(&absolute)
                && (rival.record.finished.is_none()
                    || self.may_have_missed_its_write(work, path, &rival.record))
        };
        self.rivals.iter().filter(claims).collect()
    }

    /// A call that has finished has recorded its part, unless that was wiped before it looked. Then
    /// only a third call can have seen it.
    fn may_have_missed_its_write(&self, work: &Work, path: &RepoPath, call: &CallRecord) -> bool {
        let log = work.log_of(path);
        let mut writes = log
            .split_at(call.opened)
            .1
            .iter()
            .filter_map(|it| it.event.write());
        !log.split_at(self.ran.record.opened).1.is_empty()
            && writes.all(|write| write.by.session() != Some(&call.session))
    }

    /// Other sessions' scanned commands that began before the file was like this, and go on.
    fn still_running(&self, work: &Work, path: &RepoPath, now: Image) -> Vec<&Command> {
        let mut running = Vec::from_iter(self.rivals().filter(|it| {
            it.record.finished.is_none() && work.may_have_begun_without(&it.record, path, now)
        }));
        running.sort_by_key(|rival| std::cmp::Reverse(rival.record.began));
        running
    }

    /// The commands that would share an unsure change of a file that none names. An unattended one
    /// has had time to write anything, whatever its text holds.
    fn joint_writers<'c>(&'c self, running: &[&'c Command]) -> Vec<&'c Command> {
        let mut all = running.to_vec();
        all.retain(|it| !it.record.background);
        if all.is_empty() || self.ran.is_unattended() {
            return Vec::new();
        }
        all.insert(0, &self.own);
        all
    }

    /// The sessions of [`Self::still_running`], each with its latest command.
    pub fn also_running(
        &self,
        work: &Work,
        path: &RepoPath,
        now: Image,
    ) -> Vec<(SessionId, String)> {
        ties(work, &self.still_running(work, path, now))
    }
}

/// Each session with the first of its commands.
fn ties(work: &Work, commands: &[&Command]) -> Vec<(SessionId, String)> {
    let mut ties: Vec<(SessionId, String)> = Vec::new();
    for Command { record, .. } in commands {
        if ties.iter().all(|(id, _)| *id != record.session) {
            ties.push((record.session.clone(), work.occasion_of(record)));
        }
    }
    ties
}

/// Whether git has stored this very content.
fn is_in_git(work: &Work, path: &RepoPath, state: FileState) -> Result<bool> {
    let saved = state.image.saved().map(|_| state.image);
    let Some(content) = saved.map_or(Ok(None), |it| work.contents().on_disk_form(path, it))? else {
        return Ok(false);
    };
    let (repo, stored) = (
        work.repo()?,
        work.contents().checked_in(path, &content, state.head)?,
    );
    Ok(repo
        .gix()
        .has_object(repo.hash(gix::objs::Kind::Blob, &stored.bytes)?))
}
