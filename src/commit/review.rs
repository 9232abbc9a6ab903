//! The hooks and the editor, before and after the commit lands.
//!
//! Hook frameworks shelve every unstaged edit while they run, which hides or destroys others' work.
//! So hooks run in a view unless the caller has the checkout to itself.

use std::ffi::OsStr;
use std::fs;
use std::time::SystemTime;

use tempfile::TempDir;

use super::hooks::{Hook, Hooks, Place};
use super::message::Draft;
use super::object::Outline;
use super::plan::Plan;
use super::{Note, Options, Tell, fixes, people, upkeep};
use crate::changes::{self, FileStatus, Request};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{Head, Repo};
use crate::session::Owner;
use crate::view::{self, Changes, Purpose, View};
use crate::work::Work;
use crate::{limits, text};

/// Settles the message, and takes what the hooks staged into the plan.
pub(super) fn before(
    work: &mut Work,
    options: &Options,
    outline: &mut Outline,
    plan: &mut Plan,
    draft: &mut Draft,
    tell: Tell,
) -> Result<()> {
    let repo = work.shared_repo()?;
    let early = [Hook::PreCommit, Hook::PrepareMessage, Hook::Message];
    if Hook::any_applies(&early, &repo, options)? {
        run_hooks(work, options, outline, plan, draft, tell)?;
        outline.committer = people::committer(&repo)?;
    } else if options.edit {
        let hooks = Hooks::new(&repo, options, &outline.author, &Place::Checkout);
        let file = scratch(&repo)?;
        draft.revise(&hooks, &file.path().join(MESSAGE), plan)?;
        outline.committer = people::committer(&repo)?;
    }
    outline.message = draft.finish()?;
    Ok(())
}

fn run_hooks(
    work: &mut Work,
    options: &Options,
    outline: &Outline,
    plan: &mut Plan,
    draft: &mut Draft,
    tell: Tell,
) -> Result<()> {
    let (repo, request, head) = (work.shared_repo()?, &options.request, plan.head().commit);
    let place = match is_alone(work, &request.owner)? {
        true => Place::stage(
            &repo,
            repo.tree_with(head, &plan.store(&repo)?)?,
            scratch(&repo)?,
        )?,
        false => enter_view(work, plan.head(), &plan.changes, options, tell)?,
    };
    let before = fixes::read_before(work, &place, plan)?;
    let hooks = Hooks::new(&repo, options, &outline.author, &place);
    // Where commitlint and others look for it. Nobody else is committing in either place.
    let file = place.checkout(&repo).git_dir.join(MESSAGE);
    let mut passed =
        (hooks.run(Hook::PreCommit, &[])).and_then(|()| draft.revise(&hooks, &file, plan));
    let staged = place.staged(&repo, head);
    let fixed = match &place {
        Place::View(view) => {
            let outcome = (staged.as_ref().ok(), passed.is_err());
            let fixed = fixes::bring_back(work, &request.owner, view, plan, outcome, tell);
            passed = passed.map_err(|error| {
                let absent = absent_work(work, plan, request);
                absent.into_iter().fold(error, Error::hint)
            });
            fixed
        }
        _ => fixes::credit(work, &request.owner, before),
    };
    if let Some(paths) = fixed.as_ref().ok().filter(|it| !it.is_empty()) {
        tell(Note::Fixed(paths.clone()));
    }
    plan.changes = passed.and(fixed).and(staged)?;
    Ok(())
}

/// What a hook in a view did not see, since its complaint may be about just that.
fn absent_work(work: &mut Work, plan: &Plan, request: &Request) -> Option<String> {
    let is_planned = |file: &FileStatus| plan.changes.contains_key(&file.path);
    let mut files = changes::status(work, false).or_log()?;
    files.retain(|file| !is_planned(file) || plan.is_partial(&file.path));
    // The commit's own files first.
    files.sort_by_key(|file| !is_planned(file));
    let describe = |file: &FileStatus| {
        let name = |owner: &Owner| match *owner == request.owner {
            true => (!is_planned(file)).then(|| "yours".to_owned()),
            false => Some(work.sessions().name(owner)),
        };
        let unsure = (!file.summary.unsure.is_empty()).then(|| "unsure".to_owned());
        let whose = Vec::from_iter(file.owners().filter_map(name).chain(unsure)).join(", ");
        format!("{} ({whose})", request.name(&file.path))
    };
    (!files.is_empty()).then(|| {
        format!(
            "hooks see HEAD and this commit only, so line numbers may differ from those on disk; the uncommitted lines that were absent are in {}",
            text::list(files.iter().map(describe), 6)
        )
    })
}

/// The name by which editors know a commit message.
const MESSAGE: &str = "COMMIT_EDITMSG";

/// As under git, these hooks' failures count for nothing.
pub(super) fn after(
    work: &mut Work,
    options: &Options,
    outline: &Outline,
    plan: &Plan,
    head: &Head,
    tell: Tell,
) -> Result<()> {
    let repo = work.shared_repo()?;
    let in_checkout = Hooks::new(&repo, options, &outline.author, &Place::Checkout);
    in_checkout
        .run(Hook::PostIndexChange, &[OsStr::new("0"); 2])
        .or_log();
    let rewritten = (plan.head().commit.zip(head.commit)).filter(|_| options.amend);
    if let Some((old, new)) = rewritten {
        upkeep::carry_notes(&repo, old, new);
    }
    work.refresh()?;
    if !Hook::any_applies(&[Hook::PostCommit, Hook::PostRewrite], &repo, options)? {
        return Ok(());
    }
    let place = match is_alone(work, &options.request.owner)? {
        true => Place::Checkout,
        false => enter_view(work, head, &Changes::new(), options, tell)
            .context("the hooks after the commit did not run")?,
    };
    let hooks = Hooks::new(&repo, options, &outline.author, &place);
    hooks.run(Hook::PostCommit, &[]).or_log();
    if let Some((old, new)) = rewritten {
        let (cause, line) = (OsStr::new("amend"), upkeep::rewrite_line(old, new));
        hooks.feed(Hook::PostRewrite, &[cause], &line).or_log();
    }
    Ok(())
}

/// Whether the caller has no neighbour, and every uncommitted change is clearly its own.
fn is_alone(work: &mut Work, caller: &Owner) -> Result<bool> {
    if work.sessions().neighbours(caller).next().is_some() {
        return Ok(false);
    }
    let files = changes::status(work, false)?;
    Ok(files
        .iter()
        .all(|file| file.summary.doubt.is_none() && file.owners().all(|owner| owner == caller)))
}

fn enter_view(
    work: &Work,
    head: &Head,
    changes: &Changes,
    options: &Options,
    tell: Tell,
) -> Result<Place> {
    let request = view::Request {
        head,
        changes,
        owner: Some(&options.request.owner),
        purpose: Purpose::Commit,
    };
    let report = |progress| tell(Note::View(progress));
    let view = View::enter(
        work.repo()?,
        &work.ledger().views_dir()?,
        work.config(),
        request,
        &report,
    )?;
    for caveat in view.caveats(OsStr::new("")) {
        tell(Note::Warning(Error::new(caveat.to_string())));
    }
    Ok(Place::View(Box::new(view)))
}

/// A folder for one commit. Those of commits that were killed long ago go first.
fn scratch(repo: &Repo) -> Result<TempDir> {
    const PREFIX: &str = "commit-";
    let folder = repo.checkout().private_dir();
    for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let changed = entry.metadata().and_then(|metadata| metadata.modified());
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
            && changed.is_ok_and(|changed| changed + limits::KEEP < SystemTime::now())
        {
            fs::remove_dir_all(entry.path()).or_log();
        }
    }
    let made = repo
        .make_folder(&folder)
        .and_then(|()| TempDir::with_prefix_in(PREFIX, &folder));
    made.context("cannot make a temporary folder in the git folder")
}
