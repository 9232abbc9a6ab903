//! Whether a change that a scan found is the command's. Timing alone is no evidence: the command's
//! text has to name the file, and something has to rule out that the user saved it meanwhile.

use std::rc::Rc;

use once_cell::unsync::OnceCell;

use super::super::{Ran, WIPING, means_of};
use super::Scan;
use crate::debug::{OrLog, debug};
use crate::error::Result;
use crate::git::lines;
use crate::ledger::{CallRecord, Evidence, FileState, Image, Means, Occasion, Watch, WriteKind};
use crate::path::RepoPath;
use crate::record::{Contender, Credit, Origin, Spelling};
use crate::session::{Owner, SessionId};
use crate::shell::{Effects, Naming, Script, Tool};
use crate::time::Timestamp;
use crate::work::Work;
use crate::{files, limits};

/// Another writing call that ran at the same time.
pub struct Rival {
    pub record: CallRecord,
    pub script: Option<Script>,
    effects: Rc<Effects>,
    baseline: OnceCell<Option<Scan>>,
    text: OnceCell<Rc<Spelling>>,
}

pub struct Judge<'a> {
    ran: &'a Ran<'a>,
    effects: Effects,
    /// It is long past the part of its text that names files, which then speaks only for new ones.
    has_moved_on: bool,
    rivals: Vec<Rival>,
    text: OnceCell<Rc<Spelling>>,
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
        let rivals = overlapping.map(|call| {
            let script = work
                .command_of(call)
                .map(|(text, cwd)| Script::parse(text, &cwd));
            Rival {
                record: call.clone(),
                effects: work.effects_of(call),
                script,
                baseline: OnceCell::new(),
                text: OnceCell::new(),
            }
        });
        let command = work.command_of(own);
        let effects = command.map_or_else(Effects::default, |(text, cwd)| {
            Script::parse(text, &cwd).effects()
        });
        Self {
            ran,
            has_moved_on: own.background && effects.runs_others,
            effects,
            rivals: rivals.collect(),
            text: OnceCell::new(),
        }
    }

    /// Those of other sessions.
    pub fn rivals(&self) -> impl Iterator<Item = &Rival> {
        self.rivals
            .iter()
            .filter(|rival| rival.record.session != self.ran.record.session)
    }

    /// `None` where something else will account for the change, as a command that is still running.
    /// `changed` is when the file last did.
    pub fn verdict(
        &self,
        work: &Work,
        path: &RepoPath,
        (before, after): (FileState, FileState),
        changed: Timestamp,
    ) -> Option<Credit<'static>> {
        let absolute = work.checkout().absolute(path);
        let is_new = || work.contents().is_gone(path, before.image);
        let (naming, tool) = match self.ran.is_abandoned {
            true if self.may_have_made(work, path, [before.image, after.image]) => (None, None),
            true => return None,
            false if self.has_moved_on && (self.ran.record.is_detached || !is_new()) => {
                (None, None)
            }
            false => (self.effects.names(&absolute), self.effects.tool(&absolute)),
        };
        let is_named = tool > Some(Tool::FolderFormatter);
        let claimants = self.rivals.iter().filter(|rival| {
            rival.effects.tool(&absolute) > Some(Tool::FolderFormatter)
                && (rival.record.finished.is_none()
                    || is_named && self.may_have_missed_its_write(work, path, &rival.record))
        });
        let claiming = Vec::from_iter(claimants);
        let claimants = Vec::from_iter(claiming.iter().map(|rival| &rival.record.session));
        let is_gone = work.contents().is_gone(path, after.image);
        let is_given_by = |text: &Spelling| {
            let is_whole = naming == Some(Naming::Replace);
            holds_change(text, is_whole, work, path, [before.image, after.image]).or_log()
                == Some(true)
        };
        let is_explained = || match tool {
            Some(Tool::PackageManager) => true,
            _ if is_gone && (naming == Some(Naming::Replace) || self.rivals().next().is_none()) => {
                true
            }
            Some(Tool::Remover) if !after.image.has_content() => true,
            _ if naming == Some(Naming::Edit) && !is_gone && is_given_by(self.text(work)) => true,
            // What it leaves may be the other command's, unless git had it. So may a wipe.
            _ if tool == Some(Tool::Remover) || !after.image.has_content() => {
                let is_put_back = || {
                    self.ran.runs_git(&WIPING)
                        && is_in_git(work, path, after).or_log() == Some(true)
                };
                self.ran.is_soon(changed) && (self.rivals().next().is_none() || is_put_back())
            }
            _ => {
                self.ran.is_soon(changed)
                    || is_new()
                    || is_given_by(self.text(work))
                    || self.ran.approved.is_some_and(|run| {
                        let started = self.ran.ended.on_system_clock() - run.took;
                        changed.since(started) <= limits::soon()
                            && is_given_by(&Spelling::of(&run.changed_lines))
                    })
            }
        };
        let evidence = match is_named {
            false if !claimants.is_empty() => return None,
            true if claimants.iter().any(|id| **id != self.ran.record.session) => {
                Evidence::Contested
            }
            true if is_explained() => Evidence::Scanned,
            _ => Evidence::Unsure,
        };
        debug!(
            "{path}: named as {tool:?} by {:?}, and by {claimants:?}: {evidence:?}",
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
        let source = self.effects.renamed_from(&absolute);
        let source = source
            .filter(|_| !self.has_moved_on)
            .and_then(|from| work.checkout().locate(&from));
        let own = (self.ran.record, &self.effects, &self.text);
        let others = claiming
            .iter()
            .map(|it| (&it.record, &*it.effects, &it.text));
        let contenders = [own].into_iter().chain(others);
        let contenders = contenders.filter(|_| is_named && !evidence.is_sure());
        Some(Credit {
            contenders: contenders.map(|it| contender(work, path, it)).collect(),
            origin: source.map_or(Origin::Unknown, Origin::MovedFrom),
            means: match means_of(tool) {
                Means::Program if self.ran.is_unattended() => Means::Unattended,
                means => means,
            },
            also: if evidence.is_sure() {
                Vec::new()
            } else {
                self.also_running(work, path, after.image)
            },
            text: self.ran.record.command.map(Occasion::fingerprint),
            ..self.ran.credit(evidence, kind)
        })
    }

    /// For a call that had no `after`. A hook call may have been denied, so a file that only the
    /// user was working on is left out, unless the command names it.
    fn may_have_made(&self, work: &Work, path: &RepoPath, [before, after]: [Image; 2]) -> bool {
        let naming = self.effects.names(&work.checkout().absolute(path));
        let is_wipe = !after.has_content() || naming == Some(Naming::Replace);
        let is_likely = || {
            self.ran.record.process.is_some()
                || naming.is_some()
                || work.live_log_of(path).has_session_besides(&Owner::User)
        };
        !self.has_moved_on
            && (naming.is_some() || self.effects.runs_others)
            && (!before.has_content() || !is_wipe && is_likely())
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

    fn text(&self, work: &Work) -> &Spelling {
        (self.text).get_or_init(|| text_of(work, self.ran.record, &self.effects))
    }

    /// The other sessions whose scanned commands began before the file was like this, and go on.
    /// Of each, the latest counts.
    fn also_running(&self, work: &Work, path: &RepoPath, now: Image) -> Vec<(SessionId, String)> {
        let mut running: Vec<(SessionId, String)> = Vec::new();
        let unfinished = self.rivals().filter(|it| it.record.finished.is_none());
        let mut unfinished = Vec::from_iter(unfinished);
        unfinished.sort_by_key(|rival| std::cmp::Reverse(rival.record.began));
        for rival in unfinished {
            let Watch::Scan(baseline) = rival.record.watch else {
                continue;
            };
            let began_with = rival
                .baseline
                .get_or_init(|| Scan::load(work, baseline).or_log());
            if began_with
                .as_ref()
                .is_none_or(|scan| scan.snapshot.image(path) != Some(now))
                && running.iter().all(|(id, _)| *id != rival.record.session)
            {
                running.push((
                    rival.record.session.clone(),
                    work.occasion_of(&rival.record),
                ));
            }
        }
        running
    }
}

/// A command's text, with the patches that it applies.
fn text_of(work: &Work, call: &CallRecord, effects: &Effects) -> Rc<Spelling> {
    let command = work.command_of(call).map(|(text, _)| text.into_bytes());
    let read = |file| files::read(file, limits::COMMAND_BYTES as u64).or_log();
    let texts = command
        .into_iter()
        .chain(effects.patches().filter_map(read));
    Rc::new(Spelling::of(&bstr::join("\n", texts)))
}

fn contender(
    work: &Work,
    path: &RepoPath,
    (call, effects, text): (&CallRecord, &Effects, &OnceCell<Rc<Spelling>>),
) -> Contender {
    let (absolute, by) = (work.checkout().absolute(path), call.session.clone().into());
    let kind = match effects.names(&absolute) {
        Some(Naming::Edit) => WriteKind::Edit,
        _ => WriteKind::Replace,
    };
    let (log, label) = (work.log_of(path), work.label_of(call));
    let first_write = log.writes().find(|(entry, write)| {
        entry.position > call.opened && (&write.by, &write.command) == (&by, &label)
    });
    Contender {
        credit: Credit {
            means: means_of(effects.tool(&absolute)),
            text: call.command.map(Occasion::fingerprint),
            ..Credit::new(&by, Evidence::Scanned, kind, label.as_deref())
        },
        text: text.get_or_init(|| text_of(work, call, effects)).clone(),
        opened: call.opened,
        began: call.began.on_system_clock(),
        wrote_at: first_write.map(|(entry, _)| entry.position),
        names_it_once: effects.names_once(&absolute),
    }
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

/// Whether `text` holds every line that came or went. For a file that is written whole, holding all
/// of its new lines will do.
fn holds_change(
    text: &Spelling,
    is_whole: bool,
    work: &Work,
    path: &RepoPath,
    [before, after]: [Image; 2],
) -> Result<bool> {
    let read = |image| work.contents().on_disk_form(path, image);
    let (Some(before), Some(after)) = (read(before)?, read(after)?) else {
        return Ok(false);
    };
    if before.mode != after.mode || after.bytes.len() > before.bytes.len() + text.most_bytes() {
        return Ok(false);
    }
    let (old, new) = (lines::split(&before.bytes), lines::split(&after.bytes));
    let are_given = |lines: &[&[u8]]| text.holds_each(lines);
    let mut hunks = lines::hunks(&before.bytes, &after.bytes).into_iter();
    Ok(is_whole && are_given(&new)
        || hunks.all(|hunk| are_given(&old[hunk.before]) && are_given(&new[hunk.after])))
}
