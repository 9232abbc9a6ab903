//! Guarded programs other than git.

use crate::error::Result;
use crate::guard::reading::{Plan, Reading};
use crate::guard::remedy::Remedy;
use crate::guard::verdict::{Change, Step, Which};

pub fn remove(it: &Reading) -> Result<Plan> {
    let paths = it
        .operands()
        .iter()
        .flat_map(|word| it.on_disk(word, it.options.has("-r")))
        .collect();
    Ok(Plan::new(
        Step::Files(paths, Change::Delete(Which::Any)),
        it.removal("rm -rf --"),
    ))
}

/// `onetree commit` or `discard`, as another session.
pub fn onetree(it: &Reading) -> Result<Plan> {
    let remedy = match it.operands().first().map(|verb| verb.as_str()) {
        Some("commit") if !it.options.has("--dry-run") => Remedy::Commit,
        Some("discard") => Remedy::OwnDiff,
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
    let owner = name.and_then(|name| it.ground.work.sessions().find(name).ok().flatten());
    Ok(owner.map_or_else(Plan::default, |owner| Plan::new(Step::ActAs(owner), remedy)))
}
