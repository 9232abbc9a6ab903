//! Reasons not to commit that have nothing to do with whose lines are whose.

use std::os::unix::ffi::OsStrExt;

use gix::objs::Commit;

use crate::branch;
use crate::changes::Request;
use crate::error::{Error, Result};
use crate::git::{Checkout, Head, Operation, Repo};
use crate::text;
use crate::work::Work;

pub(super) fn no_operation(repo: &Repo) -> Result<()> {
    let Some(operation) = repo.operation_in_progress() else {
        return Ok(());
    };
    let (why, ways) = match operation {
        Operation::Bisect => (
            "this commit would be on no branch",
            "end it with `git bisect reset`".to_owned(),
        ),
        _ => (
            "finishing or aborting it could undo this commit",
            format!(
                "whoever began it can end it with `git {operation} --continue` or `git {operation} --abort`"
            ),
        ),
    };
    Err(Error::new(format!(
        "nothing was committed: a git {operation} is in progress, and {why}"
    ))
    .hint(ways))
}

/// A misspelt path must not quietly make the commit smaller.
pub(super) fn named_paths(work: &Work, request: &Request) -> Result<()> {
    for path in request.paths.iter().filter(|path| !path.is_root()) {
        let file = work.checkout().absolute(path);
        let name = request.name(path);
        if let Some((inner, _)) =
            Checkout::holding(&file).filter(|(inner, _)| inner != work.checkout())
        {
            let root = text::shell_word(inner.root.as_os_str().as_bytes());
            return Err(Error::new(format!(
                "nothing was committed: {name} is in a checkout of its own"
            ))
            .hint(format!("commit it there: onetree -C {root} commit")));
        }
        if file.symlink_metadata().is_err() && !work.repo()?.holds(work.head()?.commit, path)? {
            // A retry may name what the first try has committed the removal of.
            if work.ledger().paths().iter().any(|known| path.covers(known)) {
                continue;
            }
            return Err(Error::new(format!(
                "nothing was committed: there is no {name}, on disk or in HEAD"
            ))
            .hint("paths are names, not patterns; `onetree status` lists the changed files"));
        }
    }
    Ok(())
}

/// The commit that the caller may amend, or why there is none.
pub(super) fn amendable(work: &Work, request: &Request) -> Result<Commit> {
    let instead = "make a new commit: the same command without --amend";
    let head = work
        .head()?
        .commit
        .ok_or_else(|| Error::new("there is no commit to amend").hint(instead))?;
    if let Some(own) = branch::amendable(work, &request.owner, head)? {
        return work.repo()?.commit(own);
    }
    if let Some(way) = branch::way_back(work, &request.owner)?.filter(|it| it.on_remote.is_some()) {
        let name = text::shell_word(&way.name);
        return Err(Error::new(format!(
            "nothing was amended: your commits on {name} are pushed, and others' lie on them.\nTo make {name} a branch of your own, which can be amended and pushed again:\n    onetree branch {name} && {}",
            request.command("")
        )));
    }
    let maker = work.commits().owner(head);
    let made = maker.map_or("is not known to be yours".to_owned(), |maker| {
        format!("was made by {}", work.sessions().name(&maker))
    });
    Err(Error::new(format!(
        "nothing was amended: you have no unpushed commit, and the last one, {}, {made}",
        head.0.to_hex_with_len(7)
    ))
    .hint(instead))
}

/// Whether a commit that was meant for `then` may land on `now`.
pub(super) fn still_meant(then: &Head, now: &Head, amend: bool) -> Result<()> {
    if then.branch != now.branch {
        let place = now
            .branch_name()
            .map_or("a detached HEAD".to_owned(), text::plain);
        return Err(Error::new(format!(
            "nothing was committed: the checkout was switched to {place} meanwhile"
        ))
        .hint("run the command again if the commit belongs there"));
    }
    if amend && then.commit != now.commit {
        return Err(
            Error::new("nothing was amended: another commit landed meanwhile")
                .hint("make a new commit: the same command without --amend"),
        );
    }
    Ok(())
}
