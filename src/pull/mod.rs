//! `git pull --rebase` for a checkout that is never clean.
//!
//! All that can conflict is worked out first, away from the shared files: the rebase in a view, the
//! merges around uncommitted lines in memory. Only then does the branch move and do the incoming
//! files arrive, under a journal. Nothing is stashed, and submodules are not updated.

mod arrive;
mod conflict;
mod incoming;
mod journal;
mod rebase;
mod upstream;

use std::fs::File;

use arrive::Span;
use incoming::Plan;
pub use journal::recover;
use rebase::Rebased;
use upstream::Upstream;

use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Move, Oid, Queue, Repo};
use crate::ledger::Record;
use crate::path::RepoPath;
use crate::time::Timestamp;
use crate::view::{Changes, Purpose, Report, Request, View};
use crate::work::Work;
use crate::{files, limits};

#[derive(Debug, Default)]
pub struct Pulled {
    pub upstream: String,
    /// How many commits came in. With none, nothing changed.
    pub incoming: usize,
    pub rebased: usize,
    /// Submodules whose recorded commit changed.
    pub submodules: Vec<RepoPath>,
}

/// Each new commit with the one that it replaces; `None` for a fast-forward.
type Copies = Option<Vec<(Oid, Oid)>>;

/// `folder` is where the caller stands, and `again` the command as it was typed.
pub fn pull(work: &mut Work, folder: &RepoPath, again: &str, report: Report) -> Result<Pulled> {
    let repo = Repo::open(work.checkout())?;
    repo.check_writable(again)?;
    check_no_operation(&repo)?;
    let turn = take_turn(&repo)?;
    let start = repo.checkout().head()?;
    let upstream = Upstream::fetch(&repo, &start)?;
    let mut pulled = Pulled {
        upstream: upstream.name.clone(),
        ..Pulled::default()
    };

    // The first try is made outside the queue. If a commit overtakes it, the second keeps the locks.
    let (mut view, mut queue): (_, Option<Queue>) = (None, None);
    let (head, to, copies) = loop {
        let head = repo.checkout().head()?;
        if head.branch != start.branch {
            return Err(Error::new(
                "the branch was switched during the pull, so nothing was changed",
            ));
        }
        let divergence = upstream.divergence(&repo, head.commit)?;
        pulled.incoming = divergence.incoming;
        if pulled.incoming == 0 {
            return Ok(pulled);
        }
        let (mut to, mut copies) = (upstream.commit, None);
        if let Some((local, fork)) = head.commit.zip(divergence.fork) {
            let view = match &view {
                Some(view) => view,
                None => {
                    // Commits that hold the views may be waiting in the queue.
                    queue = None;
                    run_hook(&repo, "pre-rebase", &fork.0.to_string(), &[])?;
                    let request = Request {
                        head: &head,
                        changes: &Changes::new(),
                        purpose: Purpose::Rebase,
                        owner: None,
                    };
                    view.insert(View::enter(
                        &repo,
                        &work.ledger().views_dir()?,
                        work.config(),
                        request,
                        report,
                    )?)
                }
            };
            (to, copies) = match rebase::rebase(&repo, view, local, fork, upstream.commit)? {
                Rebased::Done { tip, copies } => (tip, Some(copies)),
                Rebased::Conflict {
                    commit,
                    subject,
                    paths,
                } => {
                    work.refresh()?;
                    return Err(conflict::with_commit(
                        work,
                        &upstream.name,
                        commit,
                        &subject,
                        &paths,
                        folder,
                    ));
                }
            };
        }
        let front = match &mut queue {
            Some(front) => front,
            None => queue.insert(Queue::enter(&repo)?),
        };
        if front.hold(&head)? {
            break (head, to, copies);
        }
    };
    drop(view);
    let mut queue = queue.context("the commit queue was left")?;
    check_no_operation(&repo)?;
    work.refresh()?;
    let span = Span {
        from: head.commit,
        to,
    };
    let edits = span.edits(&repo)?;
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
    pulled.rebased = copies.as_ref().map_or(0, Vec::len);
    keep_owners(work, &copies)?;

    journal::begin(repo.checkout(), span, &plan)?;
    let landed = land(&repo, &mut queue, &head, span, &edits, &upstream.name);
    let written = landed.and_then(|()| arrive::write(work, span, plan.steps));
    journal::end(repo.checkout())?;
    drop((queue, turn));
    written?;
    announce(&repo, copies);
    Ok(pulled)
}

fn check_no_operation(repo: &Repo) -> Result<()> {
    repo.operation_in_progress().map_or(Ok(()), |operation| {
        Err(Error::new(format!(
            "a git {operation} is in progress, so nothing was changed"
        ))
        .hint("`git status` says how to finish it"))
    })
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

fn keep_owners(work: &mut Work, copies: &Copies) -> Result<()> {
    let record = |(new, old): &(Oid, Oid)| {
        Some(Record::Commit(
            *new,
            work.commits().owner(*old)?,
            Timestamp::now(),
        ))
    };
    let records: Vec<_> = copies.iter().flatten().filter_map(record).collect();
    work.append(&records)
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
fn announce(repo: &Repo, copies: Copies) {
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
