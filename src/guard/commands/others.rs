//! Guarded programs other than git.

use crate::error::Result;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::verdict::{Change, Step};
use crate::session::{Owner, State};

pub fn remove(it: &Reading) -> Result<Plan> {
    let paths = it
        .operands()
        .iter()
        .flat_map(|word| it.on_disk(word, it.options.has("-r")))
        .collect();
    Ok(Plan::on_files(
        paths,
        Change::Delete,
        it.removal("rm -rf --"),
    ))
}

/// `onetree commit`, `discard` or `session end`, as another session.
pub fn onetree(it: &Reading) -> Result<Plan> {
    let words: Vec<&str> = it.operands().iter().map(|word| word.as_str()).collect();
    let (remedy, only_if_live) = match words[..] {
        ["commit", ..] if !it.options.has("--dry-run") => (Remedy::Commit, false),
        ["discard", ..] => (Remedy::OwnDiff, false),
        // That would lift the guard. An idle one may be over without its engine having said so.
        ["session", "end"] => (Remedy::Look, true),
        _ => return Ok(Plan::default()),
    };
    let name = it
        .options
        .value("--session")
        .or(it.command.variable("ONETREE_SESSION"));
    let name = name
        .map(|word| word.as_str())
        .filter(|name| !name.is_empty());
    // If the name fits several sessions, onetree says so itself.
    let sessions = it.context.work.sessions();
    let is_live = |id| sessions.state(id) == State::Live;
    let owner = name.and_then(|name| sessions.find(name).ok().flatten());
    let is_guarded = !only_if_live || owner.as_ref().and_then(Owner::session).is_some_and(is_live);
    let owner = owner.filter(|_| is_guarded);
    let elsewhere = it.commit_elsewhere().filter(|_| words[0] == "commit");
    let plan = Plan {
        remedy,
        ..Plan::default()
    };
    Ok(plan.and(owner.map(Step::ActAs)).and(elsewhere))
}
