//! Commands that put HEAD on another branch.

use super::files;
use super::reset::{self, Mode};
use crate::error::Result;
use crate::guard::need::Need;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Destination, Step};
use crate::shell::Word;

pub fn checkout(it: &Reading) -> Result<Plan> {
    let (revision, pathspecs) = match (it.options.around_dashes(), it.operands()) {
        (Some(([], paths)), _) => (None, paths),
        (Some(([revision], paths)), _) => (Some(revision), paths),
        (Some(_), _) => return Ok(Plan::default()),
        (None, [first, rest @ ..]) if names_revision(it, first)? => (Some(first), rest),
        (None, operands) => (None, operands),
    };
    if pathspecs.is_empty() && !it.options.has("-p") {
        return go_to(it, revision, true);
    }
    let overlay = it.options.switch("--overlay") != Some(false);
    let into = revision.map_or(Destination::Disk, |_| Destination::Both);
    files::restore_paths(it, revision, pathspecs, into, overlay)
}

/// Whether git will take the first operand of `checkout` for a revision, and not for a path.
fn names_revision(it: &Reading, word: &Word) -> Result<bool> {
    if it.options.has_any("-b -B --orphan -d -t") {
        return Ok(true);
    }
    if word.is_glob() || word.as_str() == "." {
        return Ok(false);
    }
    let is_path = || {
        it.command
            .place(word)
            .is_none_or(|place| place.base().exists())
            || !it.paths(std::slice::from_ref(word)).is_empty()
    };
    let looks_like_branch = !word.as_str().contains(['.', '*', ':']) && it.operands().len() == 1;
    Ok(it.commit(&previous_if_dash(word))?.is_some()
        || !is_path() && (on_remote(it, word)? || looks_like_branch && it.may_come_to_exist(word)))
}

pub fn switch(it: &Reading) -> Result<Plan> {
    match it.operands() {
        [] if !it.options.has_any("-c -C --orphan -d") => Ok(Plan::default()),
        [] | [_] => {
            Ok(go_to(it, it.operands().first(), it.options.has("-d"))?.needing(Need::NO_OPERATION))
        }
        _ => Ok(Plan::default()),
    }
}

fn go_to(it: &Reading, target: Option<&Word>, may_detach: bool) -> Result<Plan> {
    let options = &it.options;
    let has_target = target.is_some();
    let target = target
        .map(previous_if_dash)
        .unwrap_or(Word::literal("HEAD"));
    let commit = it.commit(&target)?;
    let created = ["--create", "--force-create", "--orphan"]
        .into_iter()
        .find_map(|name| options.value(name));
    let full_name = it.full_name(&target)?;
    let stays = match created {
        Some(name) => {
            let branch = format!("refs/heads/{}", name.as_str());
            if !options.has("--force-create")
                && it.is_first
                && it.commit(&Word::literal(&branch))?.is_some()
            {
                return Ok(Plan::default());
            }
            it.head
                .branch
                .as_ref()
                .is_some_and(|current| *current == branch)
        }
        None if it.head.branch.is_none() => {
            commit == it.head.commit && !full_name.starts_with(b"refs/heads/") && !options.has("-t")
        }
        None => !options.has("-d") && it.head.branch.as_ref() == Some(&full_name),
    };
    if stays {
        let mode = if options.has("-f") {
            Mode::Hard
        } else {
            Mode::Checkout
        };
        return reset::to(it, &target, mode);
    }
    let possible = match commit {
        _ if created.is_some() && target.as_str() == "HEAD" => true,
        Some(_) => {
            created.is_some()
                || may_detach
                || options.has("-t")
                || full_name.starts_with(b"refs/heads/")
        }
        None => on_remote(it, &target)? || it.may_come_to_exist(&target),
    };
    if !possible {
        return Ok(Plan::default());
    }
    let tracking = target
        .as_str()
        .split_once('/')
        .filter(|_| options.has("-t"))
        .map(|(_, name)| Word::literal(name));
    let start = match full_name.strip_prefix(b"refs/heads/") {
        Some(name) if target.as_str().starts_with('@') => Word::literal(name),
        _ => target.clone(),
    };
    let remedy = match options.has("-d") {
        true => Remedy::detached(&start),
        false => Remedy::worktree(
            if options.has("--force-create") {
                "-B"
            } else {
                "-b"
            },
            created.or(tracking.as_ref()),
            Some(&start).filter(|it| it.as_str() != "HEAD"),
        ),
    };
    let unforced = commit.filter(|_| !options.has_any("-f -m"));
    // A rebase has only borrowed HEAD from its branch, which no worktree can have meanwhile.
    let rebased = it.context.operation()?.and_then(|it| it.branch.as_deref());
    let returns = !options.has("-d") && rebased == Some(created.unwrap_or(&start).as_str());
    // The caller is told to undo a switch beside others. With no commit since, no file changes.
    let undoes = it.is_first
        && created.is_none()
        && !options.has("-d")
        && commit == it.head.commit
        && (it.context.work.ledger().state())
            .switched_from(it.context.caller, &it.head.branch)
            .is_some_and(|left| left.as_ref() == Some(&full_name));
    let mut plan = match returns || undoes {
        true => Plan::default(),
        false => Plan::new(Step::Switch, remedy),
    };
    plan.steps.push(Step::Conclude { any: true });
    if let Some(name) = options.value("--force-create") {
        let moved = reset::leave_behind(it, &[name.as_str()], Some(&target), false)?;
        plan.steps.extend(moved.steps);
    }
    if options.has("-f") {
        let paths = it.everything();
        let change = Change::reset(it.source(commit, &paths)?, Destination::Both);
        plan.steps.push(Step::Files(paths, change));
    } else if has_target || created.is_none() {
        plan.needs.push(Need::NoConflicts);
    }
    Ok(plan.needing(unforced.map(Need::NothingInTheWayOf)))
}

fn previous_if_dash(word: &Word) -> Word {
    if word.as_str() == "-" {
        Word::literal("@{-1}")
    } else {
        word.clone()
    }
}

/// Whether git would make this branch from a remote's branch of the same name.
fn on_remote(it: &Reading, name: &Word) -> Result<bool> {
    let pattern = format!("refs/remotes/*/{}", name.as_str());
    Ok(!name.as_str().is_empty()
        && it.options.switch("--guess") != Some(false)
        && !it.ask(&["for-each-ref", &pattern])?.is_empty())
}

pub fn symbolic_ref(it: &Reading) -> Result<Plan> {
    Ok(match it.operands() {
        [head, to]
            if head.as_str() == "HEAD"
                && it.head.branch.as_ref().is_none_or(|now| now != to.as_str()) =>
        {
            let branch = to.as_str().strip_prefix("refs/heads/").map(Word::literal);
            branch.map_or_else(Plan::default, |branch| {
                Plan::new(Step::Switch, Remedy::worktree("-b", None, Some(&branch)))
            })
        }
        _ => Plan::default(),
    })
}

/// A bisection starts checking out commits once it has a good one.
pub fn bisect(it: &Reading) -> Result<Plan> {
    let moves = match it.options.before_dashes() {
        [verb, revisions @ ..] if verb.as_str() == "start" => revisions.len() > 1,
        [verb, _, ..] => matches!(verb.as_str(), "good" | "old") && it.head.branch.is_some(),
        _ => false,
    };
    Ok(switch_if(moves))
}

/// `gh pr checkout`.
pub fn pull_request(it: &Reading) -> Result<Plan> {
    let verbs = it.operands().iter().take(2).map(Word::as_str);
    Ok(switch_if(verbs.eq(["pr", "checkout"])))
}

/// For a command that checks out a commit which is not known beforehand.
fn switch_if(switches: bool) -> Plan {
    let plan = || Plan::new(Step::Switch, Remedy::detached(&Word::literal("HEAD")));
    switches.then(plan).unwrap_or_default()
}
