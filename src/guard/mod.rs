//! Refuses a call that would harm somebody else's work, and says what to run instead.
//!
//! `commands` turns each listed command into steps, `context` finds out what others have where
//! those reach, and `verdict` works out what the steps do to it.
//! What cannot be worked out runs: the guard is for mistakes, and the saved copies are the safety net.

mod commands;
mod conclusion;
mod context;
mod destination;
mod earlier;
mod finding;
mod inner;
mod listing;
mod moves;
mod need;
mod objection;
mod operands;
mod overwrite;
mod own_branch;
mod pending;
mod plan;
mod reach;
mod reading;
mod refusal;
mod relations;
mod remedy;
mod ruling;
mod simulation;
mod stakes;
mod step;
mod suggestion;
mod unscanned;
mod verdict;
mod versions;
mod wording;

use std::path::Path;

use crate::changes::Omission;
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::CallKey;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Filling, Git, Script};
use crate::time::Timestamp;

use crate::work::Work;
use context::GuardContext;
use simulation::Simulation;

pub use inner::{Inner, inner_checkouts};
use overwrite::Replaced;
use refusal::Refusal;
use relations::Relation;
pub use ruling::Ruling;
pub use unscanned::Unscanned;

/// Whether the script has a command that the guard would look at. This opens nothing.
fn cares_about(script: &Script) -> bool {
    script.invocations().iter().any(|it| match Git::of(it) {
        Some(git) => match git.verb() {
            "branch" => (git.command.options("-D -f|--force -m|-M|--move")).has_any("-D -f -m"),
            "reflog" => (git.command.arguments().first())
                .is_some_and(|it| matches!(it.as_str(), "expire" | "delete" | "drop")),
            verb => {
                (git.may_be_alias() || commands::find("git", verb).is_some()) && !it.only_reads()
            }
        },
        None if it.program() == "onetree" => it
            .arguments()
            .iter()
            .any(|word| matches!(word.as_str(), "commit" | "discard" | "end")),
        None => commands::find(it.program(), "").is_some(),
    })
}

/// What one call would do in one checkout.
pub struct Intent<'a> {
    pub script: Option<&'a Script>,
    pub may_write: bool,
    /// The command's text, if it is too long or too deeply nested to be read to its end.
    pub unread: Option<&'a str>,
    /// The command to name, where `script` is only what that comes to here.
    pub shown_as: Option<&'a str>,
    /// The files that an edit tool replaces whole or deletes.
    pub edits: Vec<(RepoPath, Filling)>,
    /// The ignored files that it destroys, and of which no copy can be kept.
    pub uncopied: Vec<RepoPath>,
    /// When the caller began, if it stands in another checkout than this.
    pub visitor_since: Option<Timestamp>,
    /// Paths are shown as seen from here.
    pub cwd: &'a Path,
    /// Tells a second try from the same call's second hook.
    pub call: Option<CallKey>,
}

pub fn check(intent: &Intent, work: &Work, caller: &Owner) -> Result<Ruling> {
    let script = intent.script.filter(|script| cares_about(script));
    let writing = intent.script.filter(|_| intent.may_write);
    let replaced = writing.map(Script::replacements).unwrap_or_default();
    if script.is_none()
        && replaced.is_empty()
        && intent.edits.is_empty()
        && intent.uncopied.is_empty()
        && intent.unread.is_none()
    {
        return Ok(Ruling::default());
    }
    let mut context = GuardContext::new(work, caller);
    if intent
        .visitor_since
        .is_some_and(|began| is_scratch(work, began))
    {
        context.relations.listed.insert(Owner::User, Relation::Own);
    }
    let replaced = Replaced::of(&context, replaced, &intent.edits);
    let removal = replaced.removal.iter().map(|it| (it, Some("Delete File")));
    let scripts = script
        .iter()
        .map(|it| (*it, intent.shown_as))
        .chain(removal);
    let mut ruling = match &Vec::from_iter(scripts)[..] {
        [] => Ruling::default(),
        scripts => Simulation::judge_all(&context, intent.cwd, scripts)?,
    };
    if ruling
        .refusal
        .as_ref()
        .is_none_or(|it| it.only_once_for().is_some())
    {
        let further = [
            Refusal::of_overwrites(replaced.judge(&context)?, &context, intent.cwd),
            Refusal::of_uncopied(&intent.uncopied, &context, intent.cwd),
            intent
                .unread
                .map_or(Ok(None), |_| Refusal::of_unjudged(&context))?,
        ];
        ruling.refusal = further.into_iter().fold(ruling.refusal, Refusal::both);
    }
    let omission = (script.filter(|_| ruling.refusal.is_none()))
        .and_then(|it| Omission::of(work, caller, it, || has_company(&context)).or_log()?);
    if let Some(omission) = &omission {
        ruling.refusal = Some(Refusal::of_omission(omission, &context, intent.cwd));
    }
    let commands = intent.script.iter().flat_map(|script| script.invocations());
    let commands = Vec::from_iter(
        commands
            .filter(|it| !it.only_reads())
            .map(ToString::to_string),
    );
    let mut ruling = ruling.unless_repeated(work, caller, (commands, intent.unread), intent.call);
    if let (Some(refusal), Some(script)) = (&mut ruling.refusal, script) {
        let omitted = Vec::from_iter(omission.into_iter().flat_map(|it| it.paths));
        refusal.fit_commit(&context.typed(script, intent.cwd), &omitted);
    } else if let Some(omission) = omission {
        // To run the command again is an answer.
        omission.leave(work).or_log();
    }
    Ok(ruling)
}

/// Whether a neighbour that has another job than the caller's has work here, or has committed some.
fn has_company(context: &GuardContext) -> Result<bool> {
    let commits = &context.work.ledger().state().commits;
    for (owner, relation) in &context.relations.listed {
        if let (Some(id), Relation::Stranger) = (owner.session(), relation)
            && (commits.iter().any(|it| it.1 == *owner) || context.has_work(id)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the checkout is a repository of its own that was made after `began`. What no call was
/// seen to do there is far more likely the work of the visitor that made it than the user's.
fn is_scratch(work: &Work, began: Timestamp) -> bool {
    let checkout = work.checkout();
    checkout.git_dir == checkout.root.join(".git")
        && checkout.made() > Some(began.on_system_clock())
}
