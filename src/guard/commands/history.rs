//! git commands that make or rewrite commits.

use super::reset::{self, Mode};
use crate::error::Result;
use crate::git::Operation;
use crate::guard::need::Need;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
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
        if amended.iter().any(|(_, maker)| maker == it.context.caller) {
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
    let stage = |untracked| Change::Stage {
        untracked,
        deletions: true,
    };
    if only {
        // Named files that are only in HEAD are taken from the disk too.
        let (mut in_head, repo) = (staged.clone(), it.repo()?);
        in_head.retain(|path, _| matches!(repo.entry(it.head.commit, path), Ok(Some(_))));
        steps.push(Step::Files(in_head, stage(true)));
    }
    steps.push(Step::Files(staged, stage(false)));
    steps.push(Step::Files(committed, Change::Commit));
    let has_hook = !options.has("-n") && it.has_pre_commit_hook()?;
    if has_hook {
        steps.push(Step::Files(it.everything(), Change::Hook));
    }
    let tree = it.head.commit.filter(|_| only);
    let mut needs = vec![Need::tracked(pathspecs, tree)];
    if (only || options.has("-a"))
        && !(has_hook || rewords || options.has_any("--amend --allow-empty"))
    {
        needs.push(Need::Changed(pathspecs.to_vec()));
    }
    Ok(Plan {
        steps,
        needs,
        remedy,
    })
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
    let stashes = wants_autostash(it, &["pull.autoStash", key])?;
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
    let stashes = wants_autostash(it, &["merge.autoStash"])?;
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
            reset::to(it, &Word::literal("HEAD"), Mode::Hard)?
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
    let stashes = wants_autostash(it, &["rebase.autoStash"])?;
    let mut plan = autostash(it, stashes).needing((!stashes).then_some(Need::NothingUncommitted));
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
    let change = Change::Unmerge(Source::Head);
    Ok(Plan::on_files(it.everything(), change, Remedy::Unstage))
}

/// By the option, or else by the first of these settings that is set.
fn wants_autostash(it: &Reading, settings: &[&str]) -> Result<bool> {
    let mut wanted = it.options.switch("--autostash");
    for key in settings {
        wanted = wanted.or(it.flag(key)?);
    }
    Ok(wanted == Some(true))
}

fn autostash(it: &Reading, stashes: bool) -> Plan {
    let paths = if stashes {
        it.everything()
    } else {
        Paths::new()
    };
    let change = Change::Stash {
        untracked: false,
        keep_index: false,
    };
    Plan::on_files(paths, change, Remedy::Pull)
}
