//! Guarded programs other than git.

use std::path::Path;

use crate::error::Result;
use crate::git::Checkout;
use crate::guard::finding::Harm;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Step};
use crate::session::{Owner, State};
use crate::shell::{Place, Word};
use crate::work::OPERATION_MARKS;

pub fn remove(it: &Reading) -> Result<Plan> {
    let paths = it
        .operands()
        .iter()
        .flat_map(|word| it.on_disk(word, it.options.has("-r")))
        .collect();
    let plan = Plan::on_files(paths, Change::Delete, it.removal("rm -rf --"));
    let places = it
        .operands()
        .iter()
        .filter_map(|word| it.command.place(word));
    let places = Vec::from_iter(places.map(|place| place.resolved(false)));
    let goes = |folder: &Path, name: &str| {
        let path = folder.join(name);
        let is_reached = |place: &Place| {
            place.covers(&path) && (it.options.has("-r") || place.is(&path) && path.is_file())
        };
        places.iter().any(is_reached) && path.exists()
    };
    let Checkout {
        git_dir,
        common_dir,
        root,
    } = it.checkout();
    let mut steps = Vec::new();
    if ["objects", "refs/heads", "reftable"]
        .iter()
        .any(|name| goes(common_dir, name))
    {
        let unpushed = it.with_makers(&["HEAD", "--branches", "--not", "--remotes"])?;
        steps.extend([
            Step::History(Harm::Drop, unpushed),
            Step::Unstash {
                which: None,
                apply: false,
            },
        ]);
    }
    if OPERATION_MARKS.iter().any(|name| goes(git_dir, name)) {
        steps.push(Step::Conclude { any: true });
    }
    if goes(git_dir, "index") && !goes(git_dir, "HEAD") {
        steps.push(Step::Reindex { whole: false });
    }
    // No part of removing a checkout or its repository is the caller's alone.
    let remedy = if steps.is_empty() && !goes(root, ".git") {
        plan.remedy
    } else {
        Remedy::Look
    };
    steps.extend(plan.steps);
    Ok(Plan {
        steps,
        remedy,
        ..Plan::default()
    })
}

/// A moved file takes its lines along, but not out of the checkout.
pub fn move_away(it: &Reading) -> Result<Plan> {
    let ends = it.options.value("-t").map(|to| (to, it.operands()));
    let is_outside = |to: &Word| {
        let place = it.command.place(to).map(|place| place.resolved(true));
        place.is_some_and(|place| !place.base().starts_with(&it.checkout().root))
    };
    let Some((_, sources)) = ends
        .or(it.operands().split_last())
        .filter(|it| is_outside(it.0))
    else {
        return Ok(Plan::default());
    };
    // A checkout that moves whole keeps its ledger.
    let is_inside = |word: &&Word| {
        it.command
            .place(word)
            .is_some_and(|place| !place.resolved(false).covers(&it.checkout().root))
    };
    let paths = sources
        .iter()
        .filter(is_inside)
        .flat_map(|word| it.on_disk(word, true));
    Ok(Plan::on_files(
        paths.collect(),
        Change::Delete,
        Remedy::Look,
    ))
}

/// `onetree commit`, `discard` or `session end`, as another session.
pub fn onetree(it: &Reading) -> Result<Plan> {
    let words: Vec<&str> = it.operands().iter().map(|word| word.as_str()).collect();
    let (remedy, only_if_live) = match words[..] {
        ["commit", ..] if !it.options.has("--dry-run") => (Remedy::Commit, false),
        ["discard", ..] => (
            Remedy::Instead(
                "To see the changes that are yours to discard",
                "onetree diff".into(),
            ),
            false,
        ),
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
