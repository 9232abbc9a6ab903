//! git commands that make or rewrite commits.

use bstr::ByteSlice;

use super::hook::PreCommit;
use super::reset::{self, Mode};
use crate::error::Result;
use crate::git::Operation;
use crate::guard::destination;
use crate::guard::finding::Harm;
use crate::guard::need::Need;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::step::{Change, Paths, Source, Step};
use crate::shell::Word;

pub fn commit(it: &Reading) -> Result<Plan> {
    let (options, pathspecs) = (&it.options, it.operands());
    let all = options.has("-a") || options.has("-p") && pathspecs.is_empty();
    if all && !pathspecs.is_empty() {
        return Ok(Plan::default());
    }
    let mut steps = Vec::from_iter(it.commit_elsewhere());
    let mut remedy = Remedy::Commit;
    if options.has("--amend") {
        let mut amended = it.made_by_sessions(&["-1", "HEAD"])?;
        amended.retain(|_| it.moves.new_commits == 0);
        if amended.iter().any(|(_, maker)| maker == it.context.caller) {
            remedy = Remedy::Amend;
        }
        steps.push(Step::History(Harm::Rewrite, amended));
    }
    let rewords = options
        .value("--fixup")
        .is_some_and(|word| word.as_str().starts_with("reword:"));
    let only = !options.has("-i") && (!pathspecs.is_empty() || options.has("-o") || rewords);
    let staged = if all {
        it.everything()
    } else {
        it.paths(pathspecs)
    };
    let mut committed = if only {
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
    steps.push(Step::Files(staged.clone(), stage(false)));
    let hook = PreCommit::find(it)?.filter(|_| !options.has("-n"));
    let mut note = None;
    for mut step in hook
        .as_ref()
        .map_or(Ok(Vec::new()), |hook| hook.staging(it))?
    {
        if let Step::Files(paths, _) = &mut step {
            // The caller has named none of them.
            paths.values_mut().for_each(|named| *named = false);
            committed.extend(paths.clone());
            note =
                note.or((!paths.is_empty()).then_some("The pre-commit hook runs `git add` itself"));
        }
        steps.push(step);
    }
    steps.push(Step::Files(committed, Change::Commit));
    steps.push(Step::Conclude { any: true });
    steps.extend((!only).then_some(Step::CommitIndex));
    let has_hook = hook.is_some();
    steps.extend(hook.map(|hook| hook.run(it)));
    let tree = it.head.commit.filter(|_| only);
    let mut needs = vec![Need::tracked(pathspecs, tree)];
    if only || options.has("--amend") {
        needs.push(Need::NO_MERGE_OR_PICK);
    }
    if !only && !all {
        needs.push(Need::NoConflictsBut(staged));
    }
    if (only || all)
        && (it.context.operation()?).is_none_or(|it| it.kind != Operation::Merge)
        && !(has_hook || rewords || options.has_any("--amend --allow-empty"))
    {
        needs.push(Need::Changed(pathspecs.to_vec()));
    }
    Ok(Plan {
        steps,
        needs,
        remedy,
        objection: None,
        note,
    })
}

pub fn pull(it: &Reading) -> Result<Plan> {
    let upstream = it.upstream()?;
    if upstream.is_none() && it.operands().len() < 2 {
        return Ok(Plan::default());
    }
    let branch = it.head.branch_name().unwrap_or_default().as_bstr();
    let setting = it
        .setting(&format!("branch.{branch}.rebase"))?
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
    let mut plan = autostash(it, stashes).needing(if rebases {
        Need::NO_MERGE
    } else {
        Need::NO_MERGE_OR_PICK
    });
    let repo = it.repo()?;
    plan.remedy = match it.git.filter(|git| git.sets_only(destination::NEUTRAL)) {
        Some(git) if destination::pulls_upstream(repo, it.head, git) => Remedy::Pull,
        Some(_) => merging(it, "pull --no-rebase"),
        None => Remedy::Look,
    };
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
    if it.options.has_any("--abort --continue --quit") {
        return conclude(it);
    }
    let stashes = wants_autostash(it, &["merge.autoStash"])?;
    let upstream = Word::literal("@{upstream}");
    let other = it.operands().first().unwrap_or(&upstream);
    let merges = || match it.commit(other)? {
        Some(commit) if it.is_first => it.has_more_than_head(commit),
        commit => Ok(commit.is_some() || it.may_come_to_exist(other)),
    };
    Ok(Plan {
        remedy: merging(it, "merge"),
        ..autostash(it, stashes && merges()?).needing(Need::NO_MERGE_OR_PICK)
    })
}

pub fn rebase(it: &Reading) -> Result<Plan> {
    let options = &it.options;
    if options.has_any("--abort --skip --continue --quit --edit-todo --show-current-patch") {
        return conclude(it);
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
    plan.needs
        .push(Need::NotDuring(&[Operation::Rebase, Operation::Am]));
    if let Some(branch) = branch.filter(|word| word.known().is_some())
        && it.head.branch != Some(it.full_name(branch)?)
    {
        plan.steps.push(Step::Switch);
        return Ok(Plan {
            remedy: Remedy::worktree("-b", None, Some(branch)),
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
        Some(base) if !edits && it.is_upstream(base)? => Remedy::Pull,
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

/// `--continue`, `--skip`, `--abort` or `--quit`, of the operation that the verb names.
pub fn conclude(it: &Reading) -> Result<Plan> {
    let (options, verb) = (&it.options, it.command.program());
    // Cherry-picks and reverts are carried on by either verb.
    let is_meant = |kind| match kind {
        Operation::CherryPick | Operation::Revert => matches!(verb, "cherry-pick" | "revert"),
        kind => kind.to_string() == verb,
    };
    let Some(operation) = it.context.operation()?.filter(|it| is_meant(it.kind)) else {
        return Ok(Plan::default());
    };
    let on_all = |change, remedy| Plan::on_files(it.everything(), change, remedy);
    // git goes on with a rebase only once nobody has changes.
    let wait = Remedy::Wait { is_own: true };
    let plan = match operation.kind {
        Operation::Rebase if options.has_any("--abort --skip") => Plan {
            remedy: if options.has("--abort") {
                Remedy::AbortRebase
            } else {
                wait
            },
            ..reset::to(it, &Word::literal("HEAD"), Mode::Hard)?
        },
        // Giving up any other takes back everything that is staged.
        _ if options.has_any("--abort --skip") => {
            on_all(Change::Unmerge(Source::Head), Remedy::Unstage)
        }
        kind if options.has("--continue") => match kind {
            Operation::Rebase => on_all(Change::Commit, wait),
            Operation::Am => on_all(Change::Commit, Remedy::Unstage),
            _ => on_all(Change::Commit, Remedy::Commit)
                .and(PreCommit::find(it)?.map(|hook| hook.run(it))),
        }
        .needing(Need::NoConflicts),
        _ if options.has_any("--quit --edit-todo") => Plan::default(),
        _ => return Ok(Plan::default()),
    };
    Ok(plan.and(Step::Conclude { any: true }))
}

/// `git history drop`, `fixup`, `reword` or `split`, which rewrite a commit and all above it.
pub fn history(it: &Reading) -> Result<Plan> {
    let [verb, revision, ..] = it.operands() else {
        return Ok(Plan::default());
    };
    let Some(commit) = it.commit(revision)? else {
        return Ok(Plan::default());
    };
    let id = commit.0.to_string();
    let only_head = it
        .options
        .value("--update-refs")
        .is_some_and(|it| it.as_str() == "head");
    let tips = if only_head { "HEAD" } else { "--branches" };
    let above = it.made_by_sessions(&["--ancestry-path", tips, "HEAD", "--not", &id])?;
    let itself = it.with_makers(&["-1", &id])?;
    let is_own = itself.iter().any(|(_, maker)| maker == it.context.caller);
    let plan = match verb.as_str() {
        "drop" => {
            let remedy = if is_own {
                Remedy::Revert(vec![commit])
            } else {
                Remedy::Look
            };
            Plan::new(Step::History(Harm::Drop, itself), remedy)
        }
        "fixup" => Plan::on_files(it.everything(), Change::Commit, Remedy::Commit)
            .and(Step::History(Harm::Rewrite, itself)),
        _ => Plan::new(Step::History(Harm::Rewrite, itself), Remedy::Look),
    };
    Ok(plan.and(Step::History(Harm::Rewrite, above)))
}

/// `git replay --onto BASE FROM..BRANCH`, which moves the branch unless it only prints or is given
/// another ref. Its other forms only add commits.
pub fn replay(it: &Reading) -> Result<Plan> {
    let action = it.options.value("--ref-action");
    let moves = action.is_none_or(|it| it.as_str() != "print");
    let (Some(base), true) = (it.options.value("--onto"), moves) else {
        return Ok(Plan::default());
    };
    let ranges = it.operands().iter().map(Word::as_str);
    let tips = ranges.filter_map(|range| match range.rsplit("..").next()? {
        "" => Some("HEAD"),
        tip => Some(tip).filter(|tip| !tip.starts_with(['^', '-'])),
    });
    let Some(base) = it.commit(base)?.map(|base| format!("^{}", base.0)) else {
        return Ok(Plan::default());
    };
    let replaced = it.made_by_sessions(&Vec::from_iter(tips.chain([base.as_str()])))?;
    Ok(Plan::new(
        Step::History(Harm::Rewrite, replaced),
        Remedy::Look,
    ))
}

/// The same merge, with the options that decide what comes of it.
fn merging(it: &Reading, verb: &'static str) -> Remedy {
    let switches = ["--ff-only", "--squash", "--allow-unrelated-histories"].into_iter();
    let negated = [("--ff", "--no-ff"), ("--commit", "--no-commit")].into_iter();
    let negated = negated.filter(|(name, _)| it.options.switch(name) == Some(false));
    let switches = (switches.filter(|name| it.options.has(name))).chain(negated.map(|it| it.1));
    let mut words = Vec::from_iter(switches.map(Word::literal));
    for name in ["-s", "-X", "-m"] {
        let values = it.options.values(name);
        words.extend(values.flat_map(|value| [Word::literal(name), value.clone()]));
    }
    words.extend_from_slice(it.operands());
    Remedy::Merge(verb, words)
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
    Plan::on_files(paths, Change::Autostash, Remedy::Pull).needing(Need::NoConflicts)
}
