//! git commands that make, move or rewrite commits.

use super::files;
use crate::error::Result;
use crate::git::{Oid, Operation};
use crate::guard::need::Need;
use crate::guard::reading::{Plan, Reading};
use crate::guard::remedy::Remedy;
use crate::guard::verdict::{Change, Harm, Paths, Source, Step};
use crate::shell::Word;

pub fn commit(it: &Reading) -> Result<Plan> {
    let (options, pathspecs) = (&it.options, it.operands());
    if options.has("--dry-run") || options.has("-a") && !pathspecs.is_empty() {
        return Ok(Plan::default());
    }
    let mut steps = Vec::new();
    let mut remedy = Remedy::Commit;
    if options.has("--amend") {
        let amended = it.made_by_sessions(&["-1", "HEAD"])?;
        if amended.iter().any(|(_, maker)| maker == it.ground.caller) {
            remedy = Remedy::Amend;
        }
        steps.push(Step::History(Harm::Rewrite, amended));
    }
    let rewords = options
        .value("--fixup")
        .is_some_and(|word| word.as_str().starts_with("reword:"));
    let only = !options.has("-i") && (!pathspecs.is_empty() || options.has("-o") || rewords);
    let staged = if options.has("-a") {
        it.everything()
    } else {
        it.paths(pathspecs)
    };
    let committed = if only {
        staged.clone()
    } else {
        it.everything()
    };
    if only {
        // Named files that are only in HEAD are taken from the disk too.
        let mut in_head = staged.clone();
        let repo = it.repo()?;
        in_head.retain(|path, _| {
            repo.entry(it.head.commit, path)
                .is_ok_and(|entry| entry.is_some())
        });
        steps.push(Step::Files(
            in_head,
            Change::Stage {
                untracked: true,
                deletions: true,
            },
        ));
    }
    steps.push(Step::Files(
        staged,
        Change::Stage {
            untracked: false,
            deletions: true,
        },
    ));
    steps.push(Step::Files(committed, Change::Commit));
    if !options.has("-n") && it.has_pre_commit_hook()? {
        steps.push(Step::Files(it.everything(), Change::Hook));
    }
    let tree = it.head.commit.filter(|_| only);
    let needs = vec![Need::Matches {
        pathspecs: pathspecs.to_vec(),
        untracked: false,
        tree,
    }];
    Ok(Plan {
        steps,
        needs,
        remedy,
    })
}

pub fn reset(it: &Reading) -> Result<Plan> {
    let head = Word::literal("HEAD");
    let mode = ["--hard", "--merge", "--keep", "--soft"]
        .into_iter()
        .find(|mode| it.options.has(mode));
    let (target, pathspecs) = match (it.options.around_dashes(), it.operands()) {
        (Some(([], paths)), _) => (&head, paths),
        (Some(([target], paths)), _) => (target, paths),
        (None, [first, rest @ ..]) if mode.is_some() || it.commit(first)?.is_some() => {
            (first, rest)
        }
        (_, operands) => (&head, operands),
    };
    match (mode, pathspecs) {
        (_, []) => reset_to(it, target, mode.unwrap_or("--mixed")),
        (None, _) => Ok(Plan {
            needs: Vec::new(),
            ..files::restore_paths(it, Some(target), pathspecs, (true, false), false)?
        }),
        _ => Ok(Plan::default()),
    }
}

/// What `git reset MODE TARGET` does.
pub fn reset_to(it: &Reading, target: &Word, mode: &str) -> Result<Plan> {
    let commit = it.commit(target)?;
    if commit.is_none() && target.as_str() != "HEAD" && !it.may_come_to_exist(target) {
        return Ok(Plan::default());
    }
    let elsewhere = commit.filter(|&commit| Some(commit) != it.head.commit);
    let paths = it.everything();
    let source = elsewhere.map_or(Ok(Source::Head), |commit| it.source(commit, &paths))?;
    let change = match mode {
        "--hard" | "--mixed" => Some(Change::Restore {
            source,
            index: true,
            disk: mode == "--hard",
            overlay: false,
        }),
        "--merge" => Some(Change::Unmerge(source)),
        _ => None,
    };
    let mut plan = Plan {
        steps: Vec::from_iter(change.map(|change| Step::Files(paths, change))),
        needs: Vec::new(),
        remedy: Remedy::Discard {
            then_reset: elsewhere.map(|_| target.clone()),
        },
    };
    let Some(commit) = elsewhere else {
        return Ok(plan);
    };
    if matches!(mode, "--keep" | "--merge") {
        plan.needs.push(Need::NothingInTheWayOf(commit));
    }
    let dropped = it.made_by_sessions(&["HEAD", "--not", &commit.0.to_string(), "--remotes"])?;
    if dropped.iter().any(|(_, maker)| it.is_stranger(maker)) {
        let own: Vec<Oid> = dropped
            .iter()
            .filter(|(_, maker)| maker == it.ground.caller)
            .map(|(id, _)| *id)
            .collect();
        plan.remedy = match mode {
            _ if it.upstream()? == Some(commit) && it.has_more_than_head(commit)? => Remedy::Pull,
            "--soft" | "--mixed" => Remedy::Commit,
            _ if !own.is_empty() => Remedy::Revert(own),
            _ => Remedy::detached(target),
        };
    }
    plan.steps.push(Step::History(Harm::Drop, dropped));
    Ok(plan)
}

pub fn delete_branch(it: &Reading) -> Result<Plan> {
    if !(it.options.has("-D") || it.options.has("-d") && it.options.has("-f")) {
        return Ok(Plan::default());
    }
    let names = it
        .operands()
        .iter()
        .map(Word::as_str)
        .filter(|name| !name.is_empty());
    let mut arguments: Vec<String> = names
        .clone()
        .map(|name| format!("refs/heads/{name}"))
        .collect();
    arguments.push("--not".into());
    arguments.extend(names.map(|name| format!("--exclude={name}")));
    arguments.extend(["--branches", "--remotes", "--tags", "HEAD"].map(String::from));
    let lost = it.made_by_sessions(&arguments.iter().map(String::as_str).collect::<Vec<_>>())?;
    Ok(Plan::new(Step::History(Harm::Drop, lost), Remedy::Look))
}

pub fn pull(it: &Reading) -> Result<Plan> {
    let upstream = it.upstream()?;
    if upstream.is_none() && it.operands().len() < 2 {
        return Ok(Plan::default());
    }
    let branch = it
        .head
        .branch
        .as_ref()
        .map(|name| name.to_string().replacen("refs/heads/", "", 1));
    let setting = it
        .setting(&format!("branch.{}.rebase", branch.unwrap_or_default()))?
        .or(it.setting("pull.rebase")?);
    let is_on = |value: &[u8]| !matches!(value, b"false" | b"no" | b"off" | b"0");
    let rebases = match it.options.switch("--rebase") {
        Some(given) => {
            given
                && it
                    .options
                    .value("--rebase")
                    .is_none_or(|word| is_on(word.as_str().as_bytes()))
        }
        None => setting.is_some_and(|value| is_on(&value)),
    };
    let key = if rebases {
        "rebase.autoStash"
    } else {
        "merge.autoStash"
    };
    let stashes = it
        .options
        .switch("--autostash")
        .or(it.flag("pull.autoStash")?)
        .or(it.flag(key)?)
        == Some(true);
    let from = match it.operands() {
        [remote, branch] => Some(Word::literal(format!(
            "{}/{}",
            remote.as_str(),
            branch.as_str()
        ))),
        _ => None,
    };
    let other = from.as_ref().map(|word| it.commit(word)).transpose()?;
    let mut plan = Plan {
        remedy: Remedy::Pull,
        ..autostash(it, stashes)
    };
    if from.is_some() && (upstream.is_none() || other != Some(upstream)) {
        plan.remedy = Remedy::Merge("pull --no-rebase", it.operands().to_vec());
    }
    // Only what has been fetched is known.
    if let Some(onto) = other
        .unwrap_or(upstream)
        .filter(|_| rebases && !it.options.has("--ff-only"))
        && it.has_more_than_head(onto)?
    {
        plan.steps.push(Step::History(
            Harm::Rewrite,
            it.made_by_sessions(&["HEAD", "--not", &onto.0.to_string()])?,
        ));
        plan.needs
            .extend((!stashes).then_some(Need::NothingUncommitted));
    }
    Ok(plan)
}

pub fn merge(it: &Reading) -> Result<Plan> {
    if it.options.has("--abort") {
        return abort(it);
    }
    let stashes = it
        .options
        .switch("--autostash")
        .or(it.flag("merge.autoStash")?)
        == Some(true);
    let upstream = Word::literal("@{upstream}");
    let other = it.operands().first().unwrap_or(&upstream);
    let merges = || match it.commit(other)? {
        Some(commit) if it.is_first => it.has_more_than_head(commit),
        commit => Ok(commit.is_some() || it.may_come_to_exist(other)),
    };
    Ok(Plan {
        remedy: Remedy::Merge("merge", it.operands().to_vec()),
        ..autostash(it, stashes && merges()?)
    })
}

pub fn rebase(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    if options.has_any("--abort --skip") {
        let running = it.repo()?.operation_in_progress() == Some(Operation::Rebase);
        let plan = if running {
            reset_to(it, &Word::literal("HEAD"), "--hard")?
        } else {
            Plan::default()
        };
        return Ok(Plan {
            remedy: Remedy::Force,
            ..plan
        });
    }
    let default = Word::literal("@{upstream}");
    let (base, branch) = match it.operands() {
        operands if options.has("--root") => (None, operands.first()),
        operands => (Some(operands.first().unwrap_or(&default)), operands.get(1)),
    };
    let upstream = base.map(|word| it.commit(word)).transpose()?.flatten();
    if upstream.is_none() && base.is_some_and(|word| !it.may_come_to_exist(word)) {
        return Ok(Plan::default());
    }
    let stashes = options
        .switch("--autostash")
        .or(it.flag("rebase.autoStash")?)
        == Some(true);
    let mut plan = autostash(it, stashes);
    plan.needs
        .extend((!stashes).then_some(Need::NothingUncommitted));
    if let Some(branch) = branch.filter(|word| word.known().is_some())
        && it.head.branch != Some(it.full_name(branch)?)
    {
        plan.steps.push(Step::Switch);
        return Ok(Plan {
            remedy: Remedy::worktree(None, Some(branch)),
            ..plan
        });
    }
    let onto = options
        .value("--onto")
        .map(|word| it.commit(word))
        .transpose()?
        .unwrap_or(upstream);
    let edits = options.has_any("-i -x -f --signoff --autosquash --root") || onto != upstream;
    plan.remedy = match base {
        Some(_) if !edits && upstream.is_some() && upstream == it.upstream()? => Remedy::Pull,
        Some(base) if !edits => Remedy::Merge("merge", vec![base.clone()]),
        _ => Remedy::detached(&Word::literal("HEAD")),
    };
    let rewritten = match onto {
        Some(onto) if edits || it.has_more_than_head(onto)? => {
            it.made_by_sessions(&["HEAD", "--not", &onto.0.to_string()])?
        }
        None if base.is_none() => it.made_by_sessions(&["HEAD"])?,
        _ => Vec::new(),
    };
    plan.steps.push(Step::History(Harm::Rewrite, rewritten));
    Ok(plan)
}

/// Giving up a merge, a cherry-pick or a revert takes back everything that is staged.
pub fn abort(it: &Reading) -> Result<Plan> {
    if !it.options.has_any("--abort --skip") || it.repo()?.operation_in_progress().is_none() {
        return Ok(Plan::default());
    }
    Ok(Plan::new(
        Step::Files(it.everything(), Change::Unmerge(Source::Head)),
        Remedy::Unstage,
    ))
}

fn autostash(it: &Reading, stashes: bool) -> Plan {
    let paths = if stashes {
        it.everything()
    } else {
        Paths::new()
    };
    Plan::new(
        Step::Files(
            paths,
            Change::Stash {
                untracked: false,
                keep_index: false,
            },
        ),
        Remedy::Pull,
    )
}
