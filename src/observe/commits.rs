//! Which of the commits that appeared during a command are its own, so that it may amend them and
//! its neighbours may not; and which it took back.

use std::collections::HashMap;

use bstr::ByteSlice;
use gix::objs::Commit;
use gix::objs::commit::MessageRef;

use super::Ran;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Checkout, Oid};
use crate::ledger::{Memo, Record};
use crate::shell::{Git, Script};
use crate::time::is_dated_since;
use crate::work::Work;

const COMMITTING: [&str; 7] = [
    "commit",
    "merge",
    "cherry-pick",
    "revert",
    "rebase",
    "am",
    "pull",
];

/// Whether a command's text has git make commits in this checkout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Committing {
    No,
    /// In a folder that the text does not spell out, which may be a worktree of its own.
    Somewhere,
    Here,
}

impl Committing {
    fn of(work: &Work, script: &Script) -> Self {
        let place = |git: Git| match git.command.folder().filter(|it| it.exists()) {
            None => Self::Somewhere,
            Some(it) if Checkout::discover(it).as_ref() == Some(work.checkout()) => Self::Here,
            Some(_) => Self::No,
        };
        let gits = script.invocations().iter().filter_map(Git::of);
        let places = gits
            .filter(|git| COMMITTING.contains(&git.verb()))
            .map(place);
        places.max().unwrap_or(Self::No)
    }
}

/// Notes the commits that a command's reset, rebase or amend dropped on purpose. A reset that also
/// wipes their changes is how people tidy the shared branch once their own has the commits.
pub fn taken_back(
    work: &Work,
    ran: &Ran,
    from: Option<Oid>,
    to: Option<Oid>,
) -> Result<Option<Record>> {
    let runs_with = |verb, options| {
        let invocations = ran.script.iter().flat_map(|it| it.invocations());
        let mut gits = invocations.filter_map(Git::of);
        gits.any(|git| git.verb() == verb && git.command.options(options).has_any(options))
    };
    let rewinds = ran.runs_git(&["reset", "rebase"]);
    if from == to || !(rewinds || runs_with("commit", "--amend")) {
        return Ok(None);
    }
    let (repo, moved) = (work.repo()?, work.commits().head_move(from, to)?);
    let mut went = moved.went.clone();
    if !rewinds {
        // An amend replaces one commit, with one of the same author and date.
        let author = |id: &Oid| Some(repo.commit(*id).or_log()?.author);
        let new = Vec::from_iter(moved.came.iter().filter_map(author));
        went.retain(|id| Some(*id) == from && author(id).is_some_and(|it| new.contains(&it)));
    } else if runs_with("reset", "--hard --keep --merge") {
        went.clear();
    }
    let went = work.commits().with_earlier_ids(&went, from)?;
    Ok(Some(Record::Memo(ran.by.clone(), Memo::TookBack(went))))
}

/// `rivals` are the texts of other sessions' calls that ran at the same time.
pub fn made_by<'a>(
    work: &Work,
    ran: &Ran,
    from: Option<Oid>,
    to: Option<Oid>,
    rivals: impl Iterator<Item = Option<&'a Script>>,
) -> Result<Vec<Record>> {
    if from == to {
        return Ok(Vec::new());
    }
    let rivals: Vec<_> = rivals.collect();
    let own = ran
        .script
        .as_ref()
        .map_or(Committing::No, |it| Committing::of(work, it));
    let likely = own != Committing::No || ran.was_quick() && rivals.is_empty();
    if !ran.moved_head.unwrap_or(likely) {
        return Ok(Vec::new());
    }
    let is_doubtful = own == Committing::Somewhere && ran.moved_head.is_none();
    let contested = (rivals.iter().flatten())
        .any(|it| is_doubtful || Committing::of(work, it) != Committing::No);
    let (text, _) = work.command_of(ran.record).unwrap_or_default();
    let only_replays = ran.runs_git(&["pull", "merge", "rebase"])
        && !ran.runs_git(&["commit", "cherry-pick", "revert", "am"]);
    let (repo, moved) = (work.repo()?, work.commits().head_move(from, to)?);
    let went = moved.went.iter();
    let went = Vec::from_iter(went.filter_map(|&id| Some((id, repo.commit(id).or_log()?))));
    let mut came = moved.came.clone();
    came.retain(|id| work.commits().owner(*id).is_none());
    // A rebase that goes on after a stop replays commits which went in an earlier call.
    let is_rebasing = ran.runs_git(&["rebase"]) && !ran.runs_git(&["cherry-pick", "am"]);
    let originals = match to.filter(|_| !ran.runs_git(&["cherry-pick"])) {
        Some(tip) => work.commits().originals(&came, tip)?,
        None => HashMap::new(),
    };
    let typed = made_as_typed(work, ran, &came, is_doubtful)?;
    let mut records = Vec::new();
    for id in came {
        let commit = repo.commit(id)?;
        let subject = |it: &Commit| MessageRef::from_bytes(&it.message).summary().into_owned();
        // An amend and a rebase keep the author and the author's date.
        let mut replaced = went.iter().filter(|(_, old)| old.author == commit.author);
        let namesake = (replaced.clone()).find(|(_, old)| subject(old) == subject(&commit));
        let old = namesake.or_else(|| replaced.next()).map(|(old, _)| old);
        let is_old = !is_dated_since(commit.author.time.seconds, ran.record.began);
        let owner = match old.or(originals.get(&id).filter(|_| is_old || is_rebasing)) {
            _ if !is_dated_since(commit.committer.time.seconds, ran.record.began) => None,
            Some(old) => work.commits().owner(*old),
            None if only_replays && commit.parents.len() < 2 => None,
            None if is_old && is_rebasing => None,
            None if typed.as_ref().is_some_and(|it| !it.contains(&id)) => None,
            None if contested && !text.as_bytes().contains_str(subject(&commit)) => None,
            None => Some(ran.by.clone()),
        };
        records.extend(owner.map(|owner| Record::Commit(id, owner, ran.ended)));
    }
    Ok(records)
}

/// Those of `came` with the messages that the command's text gives, if that accounts for each of its
/// commits. A slow command leaves the user time to make others. A commit that is not among them had
/// its message rewritten by a hook, unless the command may have committed elsewhere.
fn made_as_typed(
    work: &Work,
    ran: &Ran,
    came: &[Oid],
    may_be_elsewhere: bool,
) -> Result<Option<Vec<Oid>>> {
    let Some(script) = ran
        .script
        .as_ref()
        .filter(|_| ran.moved_head.is_none() && !ran.was_quick())
    else {
        return Ok(None);
    };
    let mut typed = Vec::new();
    let gits = script.invocations().iter().filter_map(Git::of);
    for git in gits.filter(|git| COMMITTING.contains(&git.verb())) {
        let options = git.command.options("-m|--message=");
        let message = options.value("-m").filter(|_| git.verb() == "commit");
        let Some(subject) = message.and_then(|it| it.known()?.trim().lines().next()) else {
            return Ok(None);
        };
        let count = typed.len();
        for &id in came {
            typed.extend(
                work.repo()?
                    .commit(id)?
                    .message
                    .to_lowercase()
                    .contains_str(subject.to_lowercase())
                    .then_some(id),
            );
        }
        if typed.len() == count && !may_be_elsewhere {
            return Ok(None);
        }
    }
    Ok(Some(typed).filter(|it| may_be_elsewhere || !it.is_empty()))
}
