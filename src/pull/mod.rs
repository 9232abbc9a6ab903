//! `git pull --rebase` for a checkout that is never clean.
//!
//! All that can conflict is worked out first, in memory: the rebase, what others put on the sessions'
//! branches, and the merges around uncommitted lines. Only then does the branch move and do the incoming
//! files arrive, under a journal. Nothing is stashed, and submodules are not updated.

mod arrive;
mod branches;
mod conflict;
mod incoming;
mod journal;
mod rebase;
mod target;
mod upstream;

use std::fs::File;

use arrive::Span;
use incoming::Plan;
pub use journal::recover;
use target::Target;
use upstream::Upstream;

use crate::branch::{Basing, Followed, Follower, check_no_operation, keep_owners};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Move, Oid, Queue, Repo};
use crate::path::RepoPath;
use crate::work::Work;
use crate::{files, limits};

#[derive(Debug, Default)]
pub struct Pulled {
    pub upstream: String,
    /// How many commits came in from there.
    pub incoming: usize,
    pub rebased: usize,
    /// How many local commits had arrived upstream.
    pub dropped: usize,
    /// How many of others' commits came in from which session's branch.
    pub brought_in: Vec<(String, usize)>,
    /// The branches that have been merged into a base other than the upstream, each with that base.
    pub merged_elsewhere: Vec<(String, String)>,
    pub branches: Vec<(String, Result<Followed>)>,
    /// Submodules whose recorded commit changed.
    pub submodules: Vec<RepoPath>,
}

/// `folder` is where the caller stands, and `again` the command as it was typed.
pub fn pull(work: &mut Work, folder: &RepoPath, again: &str) -> Result<Pulled> {
    let repo = Repo::open(work.checkout())?;
    repo.check_writable(again)?;
    check_no_operation(&repo)?;
    let turn = take_turn(&repo)?;
    let start = repo.checkout().head()?;
    let upstream = Upstream::fetch(&repo, &start)?;
    let on_remote = branches::ask_remotes(&repo, &start)?;
    let divergence = upstream.divergence(&repo, repo.checkout().head()?.commit)?;
    if let Some(fork) = divergence.fork.filter(|_| divergence.incoming > 0) {
        run_hook(&repo, "pre-rebase", &fork.0.to_string(), &[])?;
    }

    let mut queue = Queue::enter(&repo)?;
    let mut follower = Follower::new(&repo, &queue)?;
    // If a plain git overtakes the first try, the second keeps its locks.
    let (head, mut pulled, Target { to, copies, parts }) = loop {
        work.refresh()?;
        let head = repo.checkout().head()?;
        if head.branch != start.branch {
            return Err(Error::new(
                "the branch was switched during the pull, so nothing was changed",
            ));
        }
        let (pulled, target) =
            target::work_out(work, &follower, &upstream, &on_remote, &head, folder)?;
        if head.commit == Some(target.to) || queue.hold(&head)? {
            break (head, pulled, target);
        }
    };
    check_no_operation(&repo)?;
    work.refresh()?;
    let span = Span {
        from: head.commit,
        to,
    };
    let (moves, edits) = (head.commit != Some(to), span.edits(&repo)?);
    let plan = Plan::new(&repo, span.from, &edits)?;
    if !plan.clashes.is_empty() {
        drop(queue);
        return Err(conflict::with_work(
            work,
            &upstream.name,
            &plan.clashes,
            folder,
        )?);
    }
    plan.rehearse(work).context("nothing was changed")?;
    let submodules = plan.steps.iter().filter(|step| step.brings_submodule());
    pulled.submodules = submodules.map(|step| step.path.clone()).collect();
    let replaced = copies.as_deref().unwrap_or_default();
    keep_owners(work, replaced)?;
    branches::before_landing(work, &mut follower, &parts)?;

    if moves {
        journal::begin(repo.checkout(), span, &plan)?;
        let landed = land(&repo, &mut queue, &head, span, &edits, &upstream.name);
        let written = landed.and_then(|()| arrive::write(work, span, plan.steps));
        journal::end(repo.checkout())?;
        written?;
    }
    if !parts.is_empty() {
        work.refresh()?;
        branches::after_landing(
            &mut follower,
            &parts,
            replaced,
            head.commit,
            upstream.commit,
        )?;
        // Moving a branch that has others' commits waiting would only make them harder to take.
        let is_stuck = |name: &str| pulled.branches.iter().any(|(stuck, _)| stuck == name);
        let moved =
            follower.follow_all(work, &mut queue, Basing::Renew, |it| !is_stuck(&it.name))?;
        pulled.branches.extend(moved);
    }
    drop((queue, turn));
    if moves {
        announce(&repo, copies);
    }
    Ok(pulled)
}

/// One pull at a time: two fetches at once fail on each other's locks.
fn take_turn(repo: &Repo) -> Result<File> {
    let folder = repo.checkout().private_dir();
    repo.make_folder(&folder)?;
    let lock = File::open(folder)?;
    files::lock(&lock, limits::PULL_WAIT).map_err(|_| {
        Error::new("another onetree pull has not finished").hint("try again when it is done")
    })?;
    Ok(lock)
}

fn land(
    repo: &Repo,
    queue: &mut Queue,
    from: &Head,
    span: Span,
    edits: &[git::Edit],
    upstream: &str,
) -> Result<()> {
    let by = repo
        .gix()
        .clone()
        .committer_or_set_generic_fallback()?
        .to_owned()?;
    let reason = format!("pull: onto {upstream}").into();
    // The plan has seen to it that all that is staged fits.
    queue
        .land(&Move {
            from,
            to: span.to,
            edits,
            by: &by,
            reason,
            is_draft: &|_, _| false,
        })
        .map(drop)
}

/// As under git, these hooks cannot undo anything, and say for themselves if they fail.
fn announce(repo: &Repo, copies: Option<Vec<(Oid, Oid)>>) {
    let line = |(new, old): &(Oid, Oid)| format!("{} {}\n", old.0, new.0);
    let ran = match copies {
        Some(copies) => run_hook(
            repo,
            "post-rewrite",
            "rebase",
            copies.iter().map(line).collect::<String>().as_bytes(),
        ),
        None => run_hook(repo, "post-merge", "0", &[]),
    };
    ran.or_log();
}

fn run_hook(repo: &Repo, name: &str, argument: &str, input: &[u8]) -> Result<()> {
    if !repo.has_hook(name)? {
        return Ok(());
    }
    let root = &repo.checkout().root;
    let mut command =
        repo.hook_command(name, repo.hook(name, root)?, &[argument.as_ref()], input)?;
    let status = git::forget_repository(&mut command)
        .current_dir(root)
        .status()?;
    status
        .success()
        .then_some(())
        .with_context(|| format!("the {name} hook refused, so nothing was changed"))
}
