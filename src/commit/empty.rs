//! The refusal of a commit that would hold nothing, with every way to something that it could hold.

use std::collections::BTreeSet;

use super::cleanup;
use crate::changes::{self, FileStatus, Request};
use crate::debug::OrLog;
use crate::error::{Error, Result};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::work::Work;

const NAMED: usize = 5;

pub(super) fn nothing_to_commit(work: &mut Work, request: &Request) -> Result<Error> {
    let mut files = changes::status(work, false)?;
    files.retain(|file| request.covers(&file.path));
    let (sessions, caller, onetree) = (work.sessions(), &request.owner, &request.program);
    let paths = |test: &dyn Fn(&FileStatus) -> bool| {
        Vec::from_iter(files.iter().filter(|it| test(it)).map(|it| it.path.clone()))
    };
    let names = |paths: &[RepoPath]| text::list(paths.iter().map(|it| request.name(it)), NAMED);
    let operands = |flag, paths: &[RepoPath]| request.operands(flag, paths.iter().take(NAMED));

    let mut hints = Vec::new();
    let may_be_own = |file: &FileStatus| file.may_be_of(caller, sessions);
    if let Some(first) = files.iter().find(|it| may_be_own(it)) {
        let (unsure, cause) = (paths(&may_be_own), first.summary.unsure[0].cause());
        let (names, take) = (names(&unsure), operands("--take ", &unsure));
        let again = &request.again;
        hints.push(format!(
            "unsure: {names} ({cause}); if that was you: {again}{take}"
        ));
    }
    let others = files.iter().flat_map(FileStatus::owners);
    for owner in BTreeSet::from_iter(others.filter(|owner| *owner != caller)) {
        let theirs = paths(&|file| file.owners().any(|other| other == owner));
        let has = format!("{} has changes in {}", sessions.name(owner), names(&theirs));
        hints.push(match owner {
            _ if sessions.is_neighbour(caller, owner) => format!("{has}, and is still at work"),
            Owner::User => format!(
                "{has}; if you made them: {onetree} claim{}",
                operands("", &theirs)
            ),
            Owner::Session(id) => {
                let (state, id) = (sessions.state(id), text::shell_word(id.as_str()));
                format!("{has}, and is {state}; to take them over: {onetree} claim --from {id}")
            }
        });
    }
    hints.extend(last_commit(work, caller).or_log().flatten());
    let problem = "nothing to commit: this session has no uncommitted work";
    let error = match request.paths.is_empty() {
        true => Error::new(problem),
        false => Error::new(format!("{problem} in those paths")),
    };
    Ok(hints.into_iter().fold(error, Error::hint))
}

/// For one who tries again after a kill, not knowing that the commit had landed.
fn last_commit(work: &Work, caller: &Owner) -> Result<Option<String>> {
    let commits = &work.ledger().state().commits;
    let Some(&(id, ..)) = commits.iter().rfind(|(_, owner, _)| owner == caller) else {
        return Ok(None);
    };
    let (repo, short) = (work.repo()?, id.0.to_hex_with_len(7));
    let since = (work.commits()).head_move(repo.parent(id)?, work.head()?.commit)?;
    let subject = text::plain(cleanup::subject(&repo.commit(id)?.message));
    Ok((since.came.contains(&id))
        .then(|| format!("your last commit has landed: {short} {subject}")))
}
