//! The other `[one tree]` lines: work that went, lines that another committed, a changed branch.
//! A session that works alone hears only of losses.

use std::collections::BTreeSet;

use once_cell::unsync::OnceCell;

use super::unsure_loss::{self, UnsureLoss};
use super::{Action, Call, branch_news, tell};
use crate::changes;
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::{Attempt, Cause, News, Record, Removal};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::shell::Script;
use crate::text;
use crate::work::Work;

/// What the session has to hear at the end of this call.
pub fn lines(work: &mut Work, call: &Call) -> Result<Vec<String>> {
    let id = &call.caller.id;
    let told = work.ledger().state().told.get(id);
    let Some((&until, _)) = told.and_then(|told| told.news.last_key_value()) else {
        return Ok(Vec::new());
    };
    let mut news: Vec<News> = Vec::new();
    // A traced command records its losses in batches.
    for next in told.iter().flat_map(|told| told.news.values()) {
        let batch = news.iter_mut().find_map(|first| match (first, next) {
            (News::Lost(paths, cause), News::Lost(more, same))
            | (News::Removed(paths, cause), News::Removed(more, same))
                if cause == same =>
            {
                Some((paths, more))
            }
            _ => None,
        });
        match batch {
            Some((paths, more)) => paths.extend_from_slice(more),
            None => news.push(next.clone()),
        }
    }
    let (teller, mut lines) = (Teller::new(work, call), Vec::new());
    for news in &news {
        lines.extend(teller.news(news)?.map(|line| format!("[one tree] {line}")));
    }
    work.append(&[Record::Heard(id.clone(), until)])?;
    lines.dedup();
    Ok(lines)
}

struct Teller<'a> {
    work: &'a Work,
    call: &'a Call,
    owner: Owner,
    alone: bool,
    removals: OnceCell<Vec<(RepoPath, Removal)>>,
}

/// One owner's work that is not back in one file.
struct Loss<'a> {
    path: &'a RepoPath,
    owner: &'a Owner,
    sure: bool,
    has_copy: bool,
    /// The owner is the user only for want of a sure one.
    unsure: Option<UnsureLoss>,
}

/// The end of a line about these losses.
fn remedy(losses: &[Loss]) -> &'static str {
    match losses.iter().filter(|loss| loss.has_copy).count() {
        0 => "there is no copy of it, since it is past the limits on size",
        count if count < losses.len() => {
            "`onetree restore` brings back all that was small enough to copy"
        }
        _ => "`onetree restore` brings it back",
    }
}

impl<'a> Teller<'a> {
    fn new(work: &'a Work, call: &'a Call) -> Self {
        let owner = call.caller.owner();
        let alone = work.sessions().neighbours(&owner).next().is_none();
        Self {
            work,
            call,
            owner,
            alone,
            removals: OnceCell::new(),
        }
    }

    fn news(&self, news: &News) -> Result<Option<String>> {
        let by_session = |by: &Option<Owner>| {
            by.as_ref()
                .is_some_and(|by| *by != Owner::User && *by != self.owner)
        };
        Ok(match news {
            News::Removed(paths, cause) => self.removed(paths, cause)?,
            // Of a session alone, its own command most likely did it on purpose.
            News::Lost(paths, cause) if !self.alone || cause.by.as_ref() != Some(&self.owner) => self.lost(paths, cause)?,
            News::Committed(paths, by) if !self.alone || by_session(by) => self.files(paths.iter()).map(|files| {
                let who = by.as_ref().map_or("Someone else".to_owned(), |by| capital(self.work.sessions().name(by)));
                format!("{who} committed your uncommitted lines in {files}. They are in HEAD now: do not write or commit them again.")
            }),
            News::Deleted(paths, by, of) if !self.alone => self.deleted(paths, by, of)?,
            News::Awaited(paths, by) => self.files(paths.iter().filter(|it| self.has_work_in(it))).map(|files| {
                let who = capital(self.work.sessions().name(by));
                format!("{who} is waiting for you: its commit needs your uncommitted work in {files}. Commit that as soon as it is ready.")
            }),
            News::Branch(was) if !self.alone && *was != self.work.head()?.branch => Some(branch_news::after_anothers_switch(self.work, &self.owner, was)?),
            News::Switched(was) if *was != self.work.head()?.branch => branch_news::after_own_switch(self.work, &self.owner, was)?,
            News::Joined(id) if *id == self.call.caller.id => branch_news::on_arrival(self.work, &self.owner)?,
            News::Joined(id) => branch_news::joined_by(self.work, &self.owner, id)?,
            _ => None,
        })
    }

    /// This very call may have committed it. Unsure lines count, and so does a file that cannot be read.
    fn has_work_in(&self, path: &RepoPath) -> bool {
        let Some(file) = self.work.owners().file(path).or_log() else {
            return true;
        };
        let (summary, id) = (file.weave.counts(), &self.call.caller.id);
        summary.shares.iter().any(|it| it.owner == self.owner)
            || summary.unsure.iter().any(|it| it.session == *id)
    }

    fn removals(&self) -> Result<&Vec<(RepoPath, Removal)>> {
        self.removals
            .get_or_try_init(|| self.work.ledger().history().map(|it| it.removals))
    }

    /// Comes to nothing if a later call has explained it otherwise, or the lines are back.
    fn deleted(&self, paths: &[RepoPath], by: &Owner, of: &Owner) -> Result<Option<String>> {
        let still_gone = self.removals()?.iter().filter(|(path, removal)| {
            paths.contains(path)
                && removal.cause().by.as_ref().unwrap_or(&Owner::User) == by
                && removal.owners.contains(of)
                && !removal.losers.contains(of)
                && !changes::is_back(self.work, path, removal, of)
        });
        let name = |owner| self.work.sessions().name(owner);
        let what = self.files(still_gone.map(|it| &it.0)).map(|files| match *of == self.owner {
            true => format!("{} deleted or replaced uncommitted lines of yours in {files}. They are still yours to commit", capital(name(by))),
            false => format!("You deleted or replaced uncommitted lines of {} in {files}", name(of)),
        });
        Ok(what.map(|what| {
            format!("{what}. If that was not meant, `onetree restore FILE` puts them back.")
        }))
    }

    /// The losses to `cause` of the owners that pass `test`. Word of one that a later call has
    /// explained otherwise, or that was made good, comes to nothing here.
    fn losses(
        &self,
        paths: &[RepoPath],
        cause: &Cause,
        test: impl Fn(&Owner) -> bool,
    ) -> Result<Vec<Loss<'_>>> {
        let removals = self.removals()?;
        let (paths, mut losses) = (BTreeSet::from_iter(paths), Vec::new());
        for (path, removal) in removals.iter().filter(|(path, _)| paths.contains(path)) {
            let is_meant = removal.cause() == *cause || removal.causes.contains(cause);
            for owner in removal
                .losers
                .iter()
                .filter(|owner| is_meant && test(owner))
            {
                if !removal.attempt_was(owner, Attempt::Restored)
                    && !changes::is_back(self.work, path, removal, owner)
                {
                    losses.push(Loss {
                        path,
                        owner,
                        sure: removal.sure,
                        unsure: (*owner == Owner::User)
                            .then(|| {
                                unsure_loss::of(self.work, path, removal, &self.call.caller.id)
                            })
                            .flatten(),
                        has_copy: removal.before.image.saved().is_some()
                            || !removal.before.image.has_content(),
                    });
                }
            }
        }
        Ok(losses)
    }

    fn removed(&self, paths: &[RepoPath], cause: &Cause) -> Result<Option<String>> {
        let sessions = self.work.sessions();
        // To a session alone, what earlier sessions left is its own former work.
        let overlapped = |id: &SessionId| {
            sessions
                .get(id)
                .is_some_and(|other| other.last_call >= sessions.began(&self.owner))
        };
        let matters = |owner: &Owner| {
            *owner != self.owner && (!self.alone || owner.session().is_none_or(overlapped))
        };
        let mut losses = self.losses(paths, cause, matters)?;
        losses.retain(|loss| loss.unsure != Some(UnsureLoss::Harmless));
        let owners = sessions.names(losses.iter().map(|loss| loss.owner));
        let remedy = remedy(&losses);
        let label = match &self.call.action {
            Action::Shell(text) => {
                Some(Script::parse(text, &self.call.cwd).label(&self.work.checkout().root))
            }
            _ => None,
        };
        let (this_call, this_command) =
            match cause.command.as_ref().filter(|_| cause.command != label) {
                Some(earlier) => (format!("Your `{earlier}`"), format!("your `{earlier}`")),
                None => ("This call".to_owned(), "this command".to_owned()),
            };
        Ok(self.files(losses.iter().map(|loss| loss.path)).map(|files| match losses.iter().any(|loss| loss.sure) {
            _ if losses.iter().all(|loss| loss.unsure.is_some()) => format!("Changes that appeared while your commands ran have gone from {files}. If they were not yours, {remedy}."),
            true => format!("{this_call} removed uncommitted work of {owners} from {files}. It is not yours to drop: {remedy}."),
            false => format!("Uncommitted work of {owners} went from {files} while {this_command} ran. If the command did that, {remedy}."),
        }))
    }

    fn lost(&self, paths: &[RepoPath], cause: &Cause) -> Result<Option<String>> {
        let losses = self.losses(paths, cause, |owner| *owner == self.owner)?;
        let when = if losses.iter().any(|loss| loss.sure) {
            "when"
        } else {
            "while"
        };
        let remedy = capital(remedy(&losses).to_owned());
        let how = match (&cause.by, &cause.command) {
            (Some(by), Some(command)) if *by == self.owner => format!("{when} you ran `{command}`"),
            (Some(by), Some(command)) => {
                format!("{when} {} ran `{command}`", self.work.sessions().name(by))
            }
            (Some(by), None) => format!("by a write of {}", self.work.sessions().name(by)),
            (None, _) => "outside any session's call".to_owned(),
        };
        let files = self.files(losses.iter().map(|loss| loss.path));
        Ok(files.map(|files| {
            format!("Uncommitted work of yours was removed from {files} {how}. {remedy}.")
        }))
    }

    fn files<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> Option<String> {
        let (paths, folder) = (
            BTreeSet::from_iter(paths),
            tell::folder(self.work, self.call),
        );
        let names = paths
            .iter()
            .map(|path| text::plain(path.seen_from(&folder)));
        (!paths.is_empty()).then(|| text::list(names, self.work.config().notice.max_files))
    }
}

fn capital(mut name: String) -> String {
    if let Some(first) = name.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    name
}
