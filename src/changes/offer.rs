//! The question for a script's `git commit`: whether that leaves out something that is in question,
//! and the `onetree commit` that does its job. A refusal holds both, so that they cost one turn.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::scripted::{Commit, Scripted};
use super::{Request, restaging, select_whole};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Checkout;
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::shell::{Git, Invocation, Script};
use crate::text::shell_word;
use crate::work::Work;

#[derive(Debug, Clone)]
pub enum Offer {
    Command(String),
    /// Its points, and the commands that answer it.
    Question(String),
}

/// The files that the script's `git commit` would leave out, and `onetree commit` would ask about.
pub fn omitted(work: &Work, owner: &Owner, script: &Script) -> Result<BTreeSet<RepoPath>> {
    let scripted = Scripted::of(work, script);
    let is_plain = |it: &&Commit| {
        let checkout = it.command.folder().and_then(Checkout::discover);
        it.is_git
            && !it.options.has_any("--dry-run -p")
            && checkout.as_ref() == Some(work.checkout())
    };
    let Some(Commit { options, .. }) = scripted.commit.as_ref().filter(is_plain) else {
        return Ok(BTreeSet::new());
    };
    let paths = scripted.paths(work).map(|it| it.concat());
    // An earlier `onetree` may settle it, and only git can end a merge.
    if paths.as_ref().is_some_and(Vec::is_empty)
        || scripted.earlier.iter().any(|it| it.program() == "onetree")
        || work.repo()?.operation_in_progress().is_some()
    {
        return Ok(BTreeSet::new());
    }
    let request = Request {
        paths: paths.unwrap_or_default(),
        ..Request::all_of(owner.clone())
    };
    let question = select_whole(&mut reopen(work)?, &request)?.question;
    if !question.is_open() {
        return Ok(BTreeSet::new());
    }
    let (repo, head, staged) = (
        work.repo()?,
        work.head()?.commit,
        scripted.staged_files(work)?,
    );
    let takes_tracked = options.has("-a") || !options.operands().is_empty();
    let is_committed = |path: &RepoPath| match request.paths.is_empty() {
        true => staged.contains(path) || takes_tracked && repo.holds(head, path) == Ok(true),
        false => request.covers(path),
    };
    let is_alone = work.sessions().neighbours(owner).next().is_none();
    Ok(question.omitted(is_committed, is_alone))
}

/// `None` if it would commit nothing.
pub fn commit_offer(
    work: &Work,
    owner: &Owner,
    script: &Script,
    cwd: &Path,
    amend: bool,
) -> Option<Offer> {
    let scripted = Scripted::of(work, script);
    let commit = scripted.commit.as_ref();
    // The refusal may be for a `git add` that comes before it.
    let made_head = || work.commits().owner(work.head().or_log()?.commit?);
    let amend = amend
        || commit.is_some_and(|it| it.options.has("--amend"))
            && made_head().as_ref() == Some(owner);
    let folder = work.checkout().locate(&path::follow(cwd));
    let root = shell_word(work.checkout().root.as_os_str().as_bytes());
    let enter = folder.is_none().then(|| format!("cd {root} && "));
    let enter = enter.unwrap_or_default();
    let folder = folder.unwrap_or_default();
    // Nothing ran, and `onetree commit` cannot do these itself.
    let on_index =
        restaging::commands(work, owner, (script, &scripted.stagings), &folder).or_log()?;
    let only_stages = |it: &Invocation| {
        it.only_reads()
            || Git::of(it).is_some_and(|git| matches!(git.verb(), "add" | "rm" | "reset"))
    };
    let may_have_more = amend || !on_index.is_empty() || !scripted.earlier.iter().all(only_stages);
    let (verb, no_message) = match amend {
        true => ("commit --amend", " --no-edit"),
        false => ("commit", " -m 'your message'"),
    };
    let message = commit.and_then(|it| it.message(work, cwd));
    let request = Request {
        paths: match scripted.paths(work) {
            Some([named, staged]) if staged.is_empty() => named,
            _ => Vec::new(),
        },
        again: format!(
            "{enter}{}onetree {verb}{}{}",
            String::from_iter(on_index.into_iter().map(|it| it + " && ")),
            commit.map(Commit::flags).unwrap_or_default(),
            message.as_deref().unwrap_or(no_message)
        ),
        program: format!("{enter}onetree"),
        folder,
        ..Request::all_of(owner.clone())
    };
    let offer = offer_of(work, &request, may_have_more).or_log();
    offer.unwrap_or_else(|| Some(Offer::Command(request.command(""))))
}

fn offer_of(work: &Work, request: &Request, may_have_more: bool) -> Result<Option<Offer>> {
    let work = &mut reopen(work)?;
    let mut selected = select_whole(work, request)?;
    if !selected.question.is_open() {
        let commits = may_have_more || !selected.changes.is_empty();
        return Ok(commits.then(|| Offer::Command(request.command(""))));
    }
    selected.record_question(work, request)?;
    Ok(Some(Offer::Question(selected.question.body(work, request))))
}

/// The guard only reads its own, and selecting records what it finds.
fn reopen(work: &Work) -> Result<Work> {
    Work::open(work.checkout().clone(), work.config().clone())
}
