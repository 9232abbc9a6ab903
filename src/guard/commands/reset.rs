//! git commands that move a branch back, or delete it.

use super::files;
use crate::error::Result;
use crate::git::Oid;
use crate::guard::finding::Harm;
use crate::guard::need::Need;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::relations::Relation;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Destination, Step};
use crate::session::Owner;
use crate::shell::Word;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Soft,
    Mixed,
    Keep,
    Merge,
    Hard,
    /// `checkout -B` of the current branch, which keeps all changes, staged or not.
    Checkout,
}

pub fn reset(it: &Reading) -> Result<Plan> {
    let head = Word::literal("HEAD");
    let modes = [
        ("--hard", Mode::Hard),
        ("--merge", Mode::Merge),
        ("--keep", Mode::Keep),
        ("--soft", Mode::Soft),
    ];
    let mode = modes
        .into_iter()
        .find_map(|(name, mode)| it.options.has(name).then_some(mode));
    let (target, pathspecs) = match (it.options.around_dashes(), it.operands()) {
        (Some(([], paths)), _) => (&head, paths),
        (Some(([target], paths)), _) => (target, paths),
        (None, [first, rest @ ..]) if mode.is_some() || it.commit(first)?.is_some() => {
            (first, rest)
        }
        (_, operands) => (&head, operands),
    };
    match (mode, pathspecs) {
        (_, []) if !it.options.has("-p") => to(it, target, mode.unwrap_or(Mode::Mixed)),
        (None, _) => Ok(Plan {
            needs: Vec::new(),
            ..files::restore_paths(it, Some(target), pathspecs, Destination::Index, false)?
        }),
        _ => Ok(Plan::default()),
    }
}

/// What `git reset MODE TARGET` does.
pub fn to(it: &Reading, target: &Word, mode: Mode) -> Result<Plan> {
    let commit = it.commit(target)?;
    if commit.is_none() && target.as_str() != "HEAD" && !it.may_come_to_exist(target) {
        return Ok(Plan::default());
    }
    let elsewhere = commit.filter(|&commit| Some(commit) != it.head.commit);
    let paths = it.everything();
    let source = it.source(elsewhere, &paths)?;
    let change = match mode {
        Mode::Hard => Some(Change::reset(source, Destination::Both)),
        Mode::Mixed | Mode::Keep => Some(Change::reset(source, Destination::Index)),
        Mode::Merge => Some(Change::Unmerge(source)),
        _ => None,
    };
    // An earlier fetch may move it.
    let may_move = !it.is_first && it.full_name(target)?.starts_with(b"refs/remotes/");
    let destination = elsewhere.or(commit.filter(|_| may_move));
    let mut plan = Plan {
        steps: Vec::from_iter(change.map(|change| Step::Files(paths, change))),
        remedy: match mode {
            Mode::Hard | Mode::Merge => Remedy::Discard {
                then_reset: movable_branch(it, destination)?.map(|branch| [branch, target.clone()]),
            },
            _ => Remedy::Look,
        },
        ..Plan::default()
    };
    plan.steps.push(Step::Conclude {
        any: elsewhere.is_some(),
    });
    if matches!(mode, Mode::Hard | Mode::Mixed) {
        plan.steps.push(Step::Reindex { whole: true });
    } else if mode != Mode::Merge {
        plan.needs.push(Need::NoConflicts);
        plan.needs
            .extend((mode != Mode::Checkout).then_some(Need::NO_MERGE));
    }
    let Some(commit) = elsewhere else {
        return Ok(plan);
    };
    if matches!(mode, Mode::Keep | Mode::Merge | Mode::Checkout) {
        plan.needs.push(Need::NothingInTheWayOf(commit));
    }
    let id = commit.0.to_string();
    let mut dropped = it.made_by_sessions(&["HEAD", "--not", &id, "--remotes"])?;
    let is_bystander = |maker: &Owner| it.context.relations.of(maker) == Relation::Bystander;
    dropped.retain(|(_, maker)| !is_bystander(maker));
    // A bystander's commit counts if its content leaves the disk, and no other ref holds it.
    if !matches!(mode, Mode::Soft | Mode::Mixed) {
        let branch = it.head.branch_name().unwrap_or_default();
        let current = format!("--exclude={}", String::from_utf8_lossy(branch));
        let lost = it.with_makers(&[
            "HEAD",
            "--not",
            &id,
            "--remotes",
            "--tags",
            &current,
            "--branches",
        ])?;
        dropped.extend(lost.into_iter().filter(|(_, maker)| is_bystander(maker)));
    }
    let is_anothers = |maker| {
        matches!(
            it.context.relations.of(maker),
            Relation::Stranger | Relation::Bystander
        )
    };
    if dropped.iter().any(|(_, maker)| is_anothers(maker)) {
        let own: Vec<Oid> = dropped
            .iter()
            .filter(|(_, maker)| maker == it.context.caller)
            .map(|(id, _)| *id)
            .collect();
        plan.remedy = match mode {
            _ if it.is_upstream(target)? && it.has_more_than_head(commit)? => Remedy::Pull,
            Mode::Soft | Mode::Mixed => Remedy::Commit,
            _ if !own.is_empty() => Remedy::Revert(own),
            _ => Remedy::detached(target),
        };
    }
    plan.steps.push(Step::History(Harm::Drop, dropped));
    Ok(plan)
}

/// The current branch, if it can move to `commit` once the caller's own changes are gone.
fn movable_branch(it: &Reading, commit: Option<Oid>) -> Result<Option<Word>> {
    let Some(commit) = commit else {
        return Ok(None);
    };
    for path in it.repo()?.changed_between(it.head.commit, Some(commit))? {
        if it.context.paths().contains(&path) && !it.context.erased_by(&path, None)?.is_empty() {
            return Ok(None);
        }
    }
    Ok(it.head.branch_name().map(Word::literal))
}

/// `git branch -D`; `-f`, which moves one; and `-m` of the current one.
pub fn branch(it: &Reading) -> Result<Plan> {
    let (options, head) = (&it.options, Word::literal("HEAD"));
    let mut names = Vec::from_iter(it.operands().iter().map(Word::as_str));
    names.retain(|name| !name.is_empty());
    if options.has("-D") || options.has("-d") && options.has("-f") {
        leave_behind(it, &names, None, false)
    } else if options.has("-f") && !options.has_any("-m -c") && !names.is_empty() {
        leave_behind(
            it,
            &names[..1],
            Some(it.operands().get(1).unwrap_or(&head)),
            false,
        )
    } else {
        let is_current = |name: &str| it.head.branch_name() == Some(name.as_bytes());
        let renames_current = options.has("-m")
            && matches!(&names[..], [old @ .., new] if old.iter().all(|it| is_current(it)) && !is_current(new));
        let plan = || Plan::new(Step::Switch, Remedy::Look);
        Ok(renames_current.then(plan).unwrap_or_default())
    }
}

/// Drops the commits that only these branches hold, as they go or move to `target`.
pub fn leave_behind(
    it: &Reading,
    names: &[&str],
    target: Option<&Word>,
    with_head: bool,
) -> Result<Plan> {
    let mut arguments = Vec::from_iter(names.iter().map(|name| format!("refs/heads/{name}")));
    arguments.push("--not".into());
    arguments.extend(names.iter().map(|name| format!("--exclude={name}")));
    arguments.extend(["--branches", "--remotes", "--tags"].map(String::from));
    arguments.extend((!with_head).then(|| "HEAD".into()));
    if let Some(target) = target {
        arguments.extend(it.commit(target)?.map(|commit| commit.0.to_string()));
    }
    let lost = it.with_makers(&Vec::from_iter(arguments.iter().map(String::as_str)))?;
    Ok(Plan::new(Step::History(Harm::Drop, lost), Remedy::Look))
}
