//! The other `[one tree]` lines: work that went, lines that another committed, a changed branch.
//! A session that works alone hears only of the user's work that it wiped itself.

use std::collections::BTreeSet;

use bstr::BString;

use super::{Call, tell};
use crate::error::Result;
use crate::ledger::{Attempt, Cause, News, Record};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::text;
use crate::time::Timestamp;
use crate::work::{Loss, Work};

/// Keeps track of the branch that the session is on, and leaves word if another changed it.
pub fn check_branch(work: &mut Work, id: &SessionId, own_doing: bool) -> Result<()> {
    let known = work
        .ledger()
        .state()
        .told
        .get(id)
        .and_then(|told| told.branch.clone());
    let branch = work.head()?.branch.clone();
    if known.as_ref() == Some(&branch) {
        return Ok(());
    }
    let word = known
        .filter(|_| !own_doing)
        .map(|was| Record::News(id.clone(), Timestamp::now(), News::Branch(was)));
    work.append(&Vec::from_iter(
        word.into_iter()
            .chain([Record::OnBranch(id.clone(), branch)]),
    ))
}

/// What the session has to hear, given the losses that its call has just brought to light.
pub fn lines(work: &mut Work, call: &Call, losses: &[Loss]) -> Result<Vec<String>> {
    let id = &call.caller.id;
    let mut news = work
        .ledger()
        .state()
        .told
        .get(id)
        .map(|told| told.news.clone())
        .unwrap_or_default();
    if news.is_empty() && losses.is_empty() {
        return Ok(Vec::new());
    }
    // A traced command records its losses in batches.
    news.dedup_by(|(later, next), (at, first)| match (first, next) {
        (News::Lost(paths, cause), News::Lost(more, same)) if cause == same => {
            paths.append(more);
            *at = (*at).max(*later);
            true
        }
        _ => false,
    });
    let teller = Teller::new(work, call);
    let mut lines = Vec::from_iter(teller.wiped(losses));
    for (_, news) in &news {
        lines.extend(teller.news(news)?);
    }
    if let Some(until) = news.iter().map(|(at, _)| *at).max() {
        work.append(&[Record::Heard(id.clone(), until)])?;
    }
    lines.dedup();
    Ok(lines.into_iter().map(marked).collect())
}

/// Only the line about what the call itself has wiped.
pub fn wiped(work: &Work, call: &Call, losses: &[Loss]) -> Option<String> {
    Teller::new(work, call).wiped(losses).map(marked)
}

fn marked(line: String) -> String {
    format!("[one tree] {line}")
}

struct Teller<'a> {
    work: &'a Work,
    owner: Owner,
    alone: bool,
    folder: RepoPath,
}

impl<'a> Teller<'a> {
    fn new(work: &'a Work, call: &Call) -> Self {
        let owner = call.caller.owner();
        let alone = work.sessions().neighbours(&owner).next().is_none();
        Self {
            work,
            owner,
            alone,
            folder: tell::folder(work, call),
        }
    }

    fn wiped(&self, losses: &[Loss]) -> Option<String> {
        let sessions = self.work.sessions();
        // To a session alone, what earlier sessions left is its own former work.
        let matters = |owner: &&Owner| {
            let overlapped = |id| {
                sessions
                    .get(id)
                    .is_some_and(|other| other.last_call >= sessions.began(&self.owner))
            };
            !self.alone || owner.session().is_none_or(overlapped)
        };
        let own = losses
            .iter()
            .filter(|loss| loss.cause.by.as_ref() == Some(&self.owner));
        let own: Vec<&Loss> = own
            .filter(|loss| loss.owners.iter().any(|owner| matters(&owner)))
            .collect();
        let owners: BTreeSet<String> = own
            .iter()
            .flat_map(|loss| &loss.owners)
            .filter(matters)
            .map(|owner| sessions.name(owner))
            .collect();
        let (files, owners) = (
            self.files(own.iter().map(|loss| &loss.path))?,
            Vec::from_iter(owners).join(" and "),
        );
        Some(if own.iter().any(|loss| loss.sure) {
            format!(
                "This call removed uncommitted work of {owners} from {files}. It is not yours to drop: `onetree restore` brings it back."
            )
        } else {
            format!(
                "Uncommitted work of {owners} went from {files} while this command ran. If the command did that, `onetree restore` brings it back."
            )
        })
    }

    fn news(&self, news: &News) -> Result<Option<String>> {
        let by_session = |by: &Option<Owner>| by.as_ref().is_some_and(|by| *by != Owner::User);
        Ok(match news {
            News::Lost(paths, cause) if !self.alone || by_session(&cause.by) => self.lost(paths, cause)?,
            News::Committed(paths, by) if !self.alone || by_session(by) => self.files(paths.iter()).map(|files| {
                let who = by.as_ref().map_or("Someone else".to_owned(), |by| capital(self.work.sessions().name(by)));
                format!("{who} committed your uncommitted lines in {files}. They are in HEAD now: do not write or commit them again.")
            }),
            News::Branch(was) if !self.alone && *was != self.work.head()?.branch => Some(format!(
                "The branch changed under you, from {} to {}. Your next commit would land there: check that this is what the user wants.",
                branch(was),
                branch(&self.work.head()?.branch),
            )),
            _ => None,
        })
    }

    fn lost(&self, paths: &[RepoPath], cause: &Cause) -> Result<Option<String>> {
        let removals = self.work.ledger().history()?.removals;
        let mut missing = Vec::new();
        for (path, removal) in removals.iter().filter(|(path, removal)| {
            removal.loss && removal.cause == *cause && paths.contains(path)
        }) {
            if removal.owners.contains(&self.owner)
                && !removal.attempt_was(&self.owner, Attempt::Restored)
                && !self.work.is_back(path, removal, &self.owner, &[])?
            {
                missing.push(path);
            }
        }
        let how = match (&cause.by, &cause.command) {
            (Some(by), Some(command)) => {
                format!("when {} ran `{command}`", self.work.sessions().name(by))
            }
            (Some(by), None) => format!("by a write of {}", self.work.sessions().name(by)),
            (None, _) => "outside any session's call".to_owned(),
        };
        let files = self.files(missing.into_iter());
        Ok(files.map(|files| format!("Uncommitted work of yours was removed from {files} {how}. `onetree restore` brings it back.")))
    }

    fn files<'p>(&self, paths: impl Iterator<Item = &'p RepoPath>) -> Option<String> {
        let paths: BTreeSet<_> = paths.collect();
        let names = paths
            .iter()
            .map(|path| text::plain(path.seen_from(&self.folder)));
        (!paths.is_empty()).then(|| text::list(names, self.work.config().notice.max_files))
    }
}

fn branch(name: &Option<BString>) -> String {
    name.as_ref().map_or("a detached HEAD".to_owned(), |name| {
        text::plain(name.strip_prefix(b"refs/heads/").unwrap_or(name))
    })
}

fn capital(mut name: String) -> String {
    if let Some(first) = name.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    name
}
