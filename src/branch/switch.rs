//! Sessions' branches when the checkout changes branch under them.

use super::local::{self, Local, is_own, whose};
use super::names::free_name;
use super::remote::is_default_branch;
use super::store::{Base, Branch, Branches};
use crate::error::{Error, Result};
use crate::git::{Head, Oid};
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

/// A session that switched the checkout to a branch and committed there may have meant it as its
/// own. Those commits would then be in the caller's pull request, so the caller has to choose.
/// Nor may the base come to move with that branch once it is pushed.
pub fn check_base(
    work: &Work,
    caller: &Owner,
    local: &Local,
    name: &str,
    base: Oid,
) -> Result<Base> {
    let (repo, state) = (work.repo()?, work.ledger().state());
    let is_another = |it: &Owner| !is_own(work, caller, it) && !is_own(work, it, caller);
    let others = work.sessions().iter().map(|it| Owner::from(it.id.clone()));
    let switch = others
        .filter(is_another)
        .find_map(|it| Some((state.switched_from(&it, &local.head.branch)?.clone()?, it)));
    let Some((left, switcher)) = switch else {
        return Ok(Base::Upstream);
    };
    let upstream = local.upstream.as_ref().map(|(name, _)| name.to_string());
    if upstream
        .as_ref()
        .is_some_and(|it| is_default_branch(repo, it))
    {
        return Ok(Base::Upstream);
    }
    let left_head = Head {
        branch: Some(left.clone()),
        commit: None,
    };
    let (earlier, earlier_tip) = match (local::upstream(repo, &left_head)?, repo.reference(&left)?)
    {
        (Some(upstream), _) => upstream,
        (None, Some(tip)) => (left, tip),
        (None, None) => return Ok(Base::Upstream),
    };
    let since = repo.reachable(base, &[earlier_tip])?;
    if since.is_empty() && upstream.is_none() && earlier.starts_with(b"refs/remotes/") {
        return Ok(Base::Ref(earlier.to_string()));
    }
    let makers = since.into_iter().filter_map(|id| work.commits().owner(id));
    let makers = Vec::from_iter(makers.filter(|it| is_own(work, &switcher, it)));
    if makers.is_empty() {
        return Ok(Base::Upstream);
    }
    let onto = |full: &str| {
        let short = full.splitn(3, '/').nth(2).unwrap_or(full);
        let (name, short) = (text::shell_word(name), text::shell_word(short));
        format!("onetree branch {name} --onto {short}")
    };
    Err(Error::new(format!(
        "nothing was changed: {} switched the checkout to {}, so your branch would hold {}.\nTo start where the checkout was before:\n    {}\nTo build on them:\n    {}",
        work.sessions().label(&switcher),
        text::plain(local.head.branch_name().unwrap_or_default()),
        whose(work, makers),
        onto(&earlier.to_string()),
        onto(&upstream.unwrap_or_else(|| base.short())),
    )))
}
