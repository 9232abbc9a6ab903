//! Sessions' branches when the checkout changes branch under them.

use super::local::{self, is_own};
use super::names::free_name;
use super::store::{Base, Branch, Branches};
use crate::error::{Error, Result};
use crate::git::Head;
use crate::session::Owner;
use crate::text;
use crate::work::Work;

/// Whether the checkout has left the branch that this one copies from, and its owner still expects
/// its commits to follow. One that switched by itself meant to commit elsewhere.
fn is_left_behind(work: &Work, all: &Branches, branch: &Branch, head: &Head) -> bool {
    (branch.follows && !branch.closed && head.branch.is_some())
        && all.of(&branch.owner, head).is_none()
        && (work.ledger().state())
            .switched_from(&branch.owner, &head.branch)
            .is_none()
}

/// One with commits cannot, since those are on the branch that was left.
pub fn comes_along(work: &Work, all: &Branches, branch: &Branch, head: &Head) -> bool {
    branch.commits.is_empty() && is_left_behind(work, all, branch, head)
}

/// Has a branch with no commits copy from the one that is checked out. It keeps its base.
pub fn bring_along(work: &Work, branch: &mut Branch, head: &Head) -> Result<()> {
    let upstream = |head: &Head| -> Result<Option<Base>> {
        let found = local::upstream(work.repo()?, head)?;
        Ok(found.map(|(name, _)| Base::Ref(name.to_string())))
    };
    if branch.onto == Base::Upstream {
        let left = Head {
            branch: Some(format!("refs/heads/{}", branch.shared).into()),
            commit: None,
        };
        branch.onto = upstream(&left)?.unwrap_or(Base::Upstream);
    }
    if upstream(head)?.as_ref() == Some(&branch.onto) {
        branch.onto = Base::Upstream;
    }
    branch.shared = String::from_utf8_lossy(head.branch_name().unwrap_or_default()).into_owned();
    Ok(())
}

/// An error if the caller's commits no longer reach its branch.
pub fn check_following(work: &Work, caller: &Owner) -> Result<()> {
    if Branches::read(work.checkout())?.0.is_empty() {
        return Ok(());
    }
    let (all, head) = (Branches::existing(work.repo()?)?, work.checkout().head()?);
    let is_stranded = |it: &&Branch| {
        is_own(work, &it.owner, caller)
            && !it.commits.is_empty()
            && is_left_behind(work, &all, it, &head)
    };
    match all.0.iter().find(is_stranded) {
        Some(branch) if all.of(caller, &head).is_none() => {
            Err(stranded(work, caller, branch, &head)?)
        }
        _ => Ok(()),
    }
}

/// For the caller's branch, whose commits were made on another branch than the one checked out.
pub fn stranded(work: &Work, caller: &Owner, branch: &Branch, head: &Head) -> Result<Error> {
    let (name, was) = (text::plain(&branch.name), text::plain(&branch.shared));
    let now = text::plain(head.branch_name().unwrap_or_default());
    Ok(Error::new(format!(
        "your branch {name} follows {was}, and the checkout is on {now} now.\nTo push your commits on {now} as a new branch:\n    onetree branch {} && onetree push",
        free_name(work, caller)?
    ))
    .hint(format!("{name} goes on when the checkout is back on {was}")))
}
