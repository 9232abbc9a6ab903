//! Giving a session a branch: a new one, or one that was another's.

use super::earlier::{self, Earlier};
use super::follow::{Basing, Follower};
use super::local::{Local, is_own};
use super::names::{check_free, check_spelling, taken};
use super::remote::Remote;
use super::rewrite::check_no_operation;
use super::store::{Base, Branch};
use super::switch_back::switch_back;
use super::{others_switch, switch};
use crate::error::{Context, Result};
use crate::git::{Oid, Queue, Repo};
use crate::session::Owner;
use crate::text;
use crate::work::Work;

pub struct Wanted<'a> {
    pub name: &'a str,
    pub onto: Option<&'a str>,
    pub force: bool,
    pub earlier: Option<Earlier>,
}

impl Wanted<'_> {
    /// The command that asks for this, but for an answer about earlier commits.
    fn command(&self) -> String {
        let onto = self
            .onto
            .map(|it| format!(" --onto {}", text::shell_word(it)));
        let force = if self.force { " --force" } else { "" };
        let (name, onto) = (text::shell_word(self.name), onto.unwrap_or_default());
        format!("onetree branch {name}{onto}{force}")
    }
}

/// Makes the branch that the caller's commits go to, with those that have none yet. Also says
/// whether the checkout was on that branch, and has gone back to the shared one.
pub fn make(work: &mut Work, caller: &Owner, wanted: &Wanted) -> Result<(Branch, bool)> {
    check_no_operation(work.repo()?)?;
    check_spelling(wanted.name)?;
    (wanted.onto.map(|it| commit_named(work.repo()?, it))).transpose()?;
    let shared = switch_back(work, caller, wanted.name)?;
    let failure = shared.as_ref().map_or("nothing was changed".into(), |it| {
        let (shared, name) = (text::plain(it), text::plain(wanted.name));
        format!("the checkout is back on {shared}, but {name} cannot follow it yet")
    });
    let made = make_on_shared(work, caller, wanted)?.context(failure)?;
    Ok((made, shared.is_some()))
}

/// The inner error is that its commits cannot be copied.
fn make_on_shared(work: &mut Work, caller: &Owner, wanted: &Wanted) -> Result<Result<Branch>> {
    let Wanted {
        name,
        onto,
        force,
        earlier,
    } = *wanted;
    let repo = work.shared_repo()?;
    let mut queue = Queue::enter(&repo)?;
    work.refresh()?;
    let mut follower = Follower::new(&repo, &queue)?;
    follower.bring_along(work)?;
    // What was committed so far belongs to the branch that it was committed for.
    let is_earlier = |it: &Branch| it.owner == *caller && it.name != name;
    if follower.branches.0.iter().any(is_earlier) {
        follower.follow_all(work, &mut queue, Basing::Keep, is_earlier)?;
    }
    // Commits that were waiting for the next branch go to this one.
    (follower.branches.0).retain(|it| !(it.closed && is_own(work, caller, &it.owner)));
    let local = Local::read(work, &follower.branches)?;
    let shared = local
        .head
        .branch_name()
        .context("HEAD is detached, so there is no shared branch to take commits from")?;
    let given = onto
        .map(|onto| base_named(&repo, &local, name, onto))
        .transpose()?;
    let existing = follower.branches.named(name);
    let at = match existing {
        Some(at) => {
            let branch = &mut follower.branches.0[at];
            if branch.owner != *caller {
                return Err(taken(work, branch));
            } else if !branch.is_from(&local.head) && !branch.commits.is_empty() {
                return Err(switch::stranded(work, caller, branch, &local.head)?);
            }
            switch::bring_along(work, branch, &local.head)?;
            at
        }
        None => {
            check_free(&repo, &local, name, given.as_ref().map(|(_, base)| *base))?;
            let base = local
                .upstream_commit()
                .map_or_else(|| local.start_of(work, caller), |it| Ok(Some(it)))?;
            let base = base.context("there is no commit yet to make a branch on")?;
            let (onto, base) = match given.clone() {
                Some(given) => given,
                None => (
                    others_switch::check_base(work, caller, &local, name, base)?,
                    base,
                ),
            };
            follower.branches.0.push(Branch {
                onto,
                ..Branch::new(name, caller, shared, base)
            });
            follower.branches.0.len() - 1
        }
    };
    if existing.is_none() || earlier.is_some() {
        earlier::settle(work, caller, &follower.branches, earlier, &wanted.command())?;
    }
    follower.branches.choose(at);
    let branch = &mut follower.branches.0[at];
    branch.forced |= force;
    if let Some((onto, base)) = given {
        branch
            .earlier_bases
            .push(std::mem::replace(&mut branch.base, base));
        // What the new base holds is no longer the branch's own.
        branch.onto = onto;
        follower.branches.break_circle(at);
        if Local::read(work, &follower.branches)?
            .on(at)
            .next()
            .is_none()
        {
            follower.branches.0[at].commits.clear();
        }
    }
    let local = Local::read(work, &follower.branches)?;
    follower.branches.0[at].arrived = false;
    if let Err(error) = follower.follow(work, &mut queue, &local, at, Basing::Keep) {
        return Ok(Err(error));
    }
    follower.save()?;
    Ok(Ok(follower.branches.0[at].clone()))
}

/// If `name` is the shared branch and the caller's own is closed, lets its commits be pushed there.
pub fn back_to_shared(work: &Work, caller: &Owner, name: &str) -> Result<bool> {
    if work.head()?.branch_name() != Some(name.as_bytes()) {
        return Ok(false);
    }
    let repo = work.repo()?;
    let queue = Queue::enter(repo)?;
    let mut follower = Follower::new(repo, &queue)?;
    let is_closed = |it: &mut Branch| it.closed && is_own(work, &it.owner, caller);
    let had_one = follower.branches.0.extract_if(.., is_closed).count() > 0;
    follower.save().map(|()| had_one)
}

/// A base that names another branch moves with it. One on the shared branch or on the branch
/// itself cannot, since those come to hold the caller's commits.
fn base_named(repo: &Repo, local: &Local, name: &str, revision: &str) -> Result<(Base, Oid)> {
    let commit = commit_named(repo, revision)?;
    let is_own = |full: &String| {
        *full == format!("refs/heads/{name}")
            || local
                .head
                .branch
                .as_ref()
                .is_some_and(|shared| shared == full)
            || Remote::for_push(repo, &local.head, name)
                .is_ok_and(|remote| remote.tracking(name) == *full)
    };
    let onto = match repo
        .full_name(revision)
        .filter(|full| !is_own(full) && !full.starts_with("refs/tags/"))
    {
        Some(full)
            if local
                .upstream
                .as_ref()
                .is_some_and(|(upstream, _)| *upstream == full) =>
        {
            Base::Upstream
        }
        Some(full) => Base::Ref(full),
        None => Base::Fixed,
    };
    Ok((onto, commit))
}

fn commit_named(repo: &Repo, revision: &str) -> Result<Oid> {
    let commit = repo.resolve(revision);
    commit.with_context(|| format!("--onto {} names no commit", text::shell_word(revision)))
}
