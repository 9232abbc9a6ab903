//! Commits one owner's work on top of the current HEAD.
//!
//! The work is selected, shown to the hooks and the editor, and only then queued, so that neither
//! holds anybody up. In the queue, the files that HEAD has changed meanwhile are selected again.
//! The work tree is written only to bring a hook's fixes into it.

mod admit;
mod checks;
mod cleanup;
mod empty;
mod fixes;
mod hooks;
mod index_work;
mod land;
mod left;
mod message;
mod object;
mod plan;
mod record;
mod review;
mod upkeep;

use bstr::BString;

pub use admit::Skip;
pub use left::Left;
pub use plan::File;

use crate::changes::{self, Request};
use crate::debug::OrLog;
use crate::error::{Error, Result};
pub use crate::git::Signing;
use crate::git::{Displaced, Head, people};
use crate::path::RepoPath;
use crate::record::compact;
use crate::view::Progress;
use crate::work::Work;
use message::Draft;
use object::Outline;
use plan::Plan;

#[derive(Debug, Clone)]
pub struct Options {
    /// Whose lines, in which files.
    pub request: Request,
    pub message: Option<Vec<u8>>,
    /// Whether the editor opens.
    pub edit: bool,
    pub amend: bool,
    pub dry_run: bool,
    /// Whether the `pre-commit` and `commit-msg` hooks run.
    pub verify: bool,
    pub sign_off: bool,
    pub signing: Signing,
    pub author: Option<BString>,
    pub trailers: Vec<BString>,
    /// This commit as a command that means the same in any folder and environment.
    pub rerun: String,
}

/// Something to tell on the way, whether or not the commit then succeeds.
#[derive(Debug)]
pub enum Note {
    View(Progress),
    /// Hooks may not have seen quite what they should, or something after the commit failed.
    Warning(Error),
    Skipped(Vec<(RepoPath, Skip)>),
    /// Hooks changed these files, and the checkout has that as the caller's work.
    Fixed(Vec<RepoPath>),
    /// Some of a hook's change is not in the checkout's file, where another has changed those lines.
    FixDidNotFit(RepoPath),
    Displaced(Displaced),
}

pub type Tell<'a> = &'a (dyn Fn(Note) + Sync);

/// What was committed, or in a dry run what would be.
#[derive(Debug)]
pub struct Outcome {
    /// The branch with the new commit, which an amend may leave under others', and its subject.
    /// `None` in a dry run.
    pub landed: Option<(Head, Vec<u8>)>,
    pub files: Vec<File>,
    pub left: Left,
}

/// An error means that nothing was committed and nothing staged.
pub fn commit(work: &mut Work, options: &Options, tell: Tell) -> Result<Outcome> {
    let repo = work.shared_repo()?;
    checks::no_operation(&repo)?;
    checks::named_paths(work, &options.request)?;
    if !options.dry_run {
        repo.check_writable(&options.rerun)?;
    }
    let amended = options
        .amend
        .then(|| checks::amendable(work, &options.request))
        .transpose()?;
    let mut selected = changes::select_whole(work, &options.request)?;
    match options.dry_run {
        true => drop(
            work.append(&selected.question.memos_of_shown(&options.request.owner))
                .or_log(),
        ),
        false => selected.record_question(work, &options.request)?,
    }
    selected.question.check(work, &options.request)?;
    let mut plan = Plan::new(work, &options.request, selected, tell)?;
    if plan.changes.is_empty() && !options.amend {
        return Err(empty::nothing_to_commit(work, &options.request)?);
    }
    if options.dry_run {
        let left = Left::after(work, &plan, &options.request);
        return Ok(Outcome {
            landed: None,
            files: plan.files(&repo)?,
            left,
        });
    }

    let mut outline = Outline::new(&repo, options, amended.as_ref())?;
    let mut draft = Draft::new(
        &repo,
        options,
        amended.as_ref().map(|commit| &commit.message[..]),
    )?;
    let landed = review::before(work, options, &mut outline, &mut plan, &mut draft, tell)
        .and_then(|()| land::land(work, options, &mut outline, &mut plan, tell));
    let (head, commit) = landed.map_err(|error| draft.rescue(error))?;

    // From here on the commit stands, whatever fails.
    let warn = |error| tell(Note::Warning(error));
    record::after_landing(work, &plan).unwrap_or_else(warn);
    index_work::conclude(work, &options.request, &plan, &head).unwrap_or_else(warn);
    review::after(work, options, &outline, &plan, &head, tell).unwrap_or_else(warn);
    upkeep::pack_if_due(&repo);
    compact::if_due(work).unwrap_or_else(warn);
    Ok(Outcome {
        files: plan.files(&repo).map_err(warn).unwrap_or_default(),
        left: Left::after(work, &plan, &options.request),
        landed: Some((
            Head {
                commit: Some(commit),
                ..head
            },
            cleanup::subject(&outline.message),
        )),
    })
}
