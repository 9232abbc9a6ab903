//! The `onetree commit` that does the job of a script's `git commit`, or the question that it would
//! ask. A refusal holds it, so that both cost one turn.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::scripted::{Commit, Scripted};
use super::{Request, restaging, select_whole};
use crate::debug::OrLog;
use crate::error::Result;
use crate::path;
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
pub(super) fn reopen(work: &Work) -> Result<Work> {
    Work::open(work.checkout().clone(), work.config().clone())
}
