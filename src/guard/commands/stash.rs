//! `git stash`.

use crate::error::Result;
use crate::guard::need::Need;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::relations::Relation;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Step};
use crate::shell::Word;

pub fn stash(it: &Reading) -> Result<Plan> {
    let first = it.command.arguments().first();
    let has_verb = first.is_some_and(|word| !word.as_str().starts_with('-'));
    match it.operands() {
        [verb, rest @ ..] if has_verb => match (verb.as_str(), rest) {
            ("push", _) => push(it, rest),
            ("save", _) => push(it, &[]),
            ("drop", _) => Ok(unstash(it, "drop", rest.first())),
            ("pop", _) => Ok(unstash(it, "pop", rest.first()).needing(Need::NoConflicts)),
            ("clear", []) => Ok(clear()),
            ("branch", [name, entry @ ..]) if !it.context.stashes().is_empty() => Ok(Plan {
                remedy: Remedy::worktree("-b", Some(name), Some(&Word::literal("stash^"))),
                ..unstash(it, "pop", entry.first()).and(Step::Switch)
            }),
            _ => Ok(Plan::default()),
        },
        operands => push(it, operands),
    }
}

/// The stash is a reflog, so pruning that drops its entries.
pub fn reflog(it: &Reading) -> Result<Plan> {
    let Some((verb, refs)) = it.operands().split_first() else {
        return Ok(Plan::default());
    };
    let is_stash = |it: &&Word| it.as_str().trim_start_matches("refs/").starts_with("stash");
    let named = refs.iter().find(is_stash);
    let expires_all =
        (it.options.value("--expire")).is_some_and(|it| matches!(it.as_str(), "now" | "all"));
    Ok(match verb.as_str() {
        "delete" if named.is_some() => unstash(it, "drop", named),
        "expire" if !expires_all => Plan::default(),
        "expire" | "drop" if named.is_some() || it.options.has("--all") => clear(),
        _ => Plan::default(),
    })
}

pub fn clear() -> Plan {
    let step = Step::Unstash {
        which: None,
        apply: false,
    };
    Plan::new(step, Remedy::Look)
}

fn push(it: &Reading, pathspecs: &[Word]) -> Result<Plan> {
    let options = &it.options;
    let untracked = options.has_any("-u -a");
    if it.head.commit.is_none() || options.has("-S") && untracked {
        return Ok(Plan::default());
    }
    let change = match options.has("-S") {
        true => Change::StashStaged,
        false => Change::Stash {
            untracked,
            keep_index: options.has("-k"),
        },
    };
    // A stash of everything ends in a reset, which forgets a merge in progress.
    Ok(
        Plan::on_files(it.paths_or_all(pathspecs), change, Remedy::Alone)
            .and(
                pathspecs
                    .is_empty()
                    .then_some(Step::Conclude { any: false }),
            )
            .needing(Need::NoConflicts)
            .needing((!untracked).then(|| Need::tracked(pathspecs, None))),
    )
}

/// `verb` is `pop` or `drop`.
fn unstash(it: &Reading, verb: &str, entry: Option<&Word>) -> Plan {
    let name = entry.map_or("0", Word::as_str).trim_start_matches("refs/");
    let number = name
        .strip_prefix("stash@{")
        .and_then(|it| it.strip_suffix('}'));
    let which = match number.unwrap_or(name).parse() {
        Ok(which) => which,
        Err(_) if name == "stash" => 0,
        Err(_) => return Plan::default(),
    };
    let apply = verb == "pop";
    let own = it
        .context
        .stashes()
        .iter()
        .position(|(_, it)| *it == Relation::Own);
    let remedy = own.filter(|_| apply).map_or(Remedy::Look, |at| {
        Remedy::Instead("To take your own entry", format!("git stash pop {at}"))
    });
    Plan::new(
        Step::Unstash {
            which: Some(which),
            apply,
        },
        remedy,
    )
}
