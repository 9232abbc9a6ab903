//! Whether a `git push` or `git pull` goes to the place that onetree's own would. Only what is
//! listed here is understood: any other option, refspec or setting may lead elsewhere.

use crate::branch::Remote;
use crate::git::{Head, Repo};
use crate::shell::{Git, Word};

/// `onetree push` forces only where that removes nothing.
const PUSH: &str = "-u|--set-upstream -q|--quiet -v|--verbose --progress --verify --atomic --thin \
    -f|--force --force-with-lease? --force-if-includes";

const PULL: &str = "--autostash -r|--rebase? --ff --ff-only -e|--edit -n --stat -p|--prune \
    -t|--tags --all -q|--quiet -v|--verbose --progress";

/// The sections of git's settings that choose no remote and no branch.
pub const NEUTRAL: &str = "advice color commit core merge pull rebase user";

/// One branch that goes to its usual remote, with nothing besides.
pub struct Sending {
    pub source: String,
    /// Its name there, where `onetree push` would not choose that.
    pub renamed: Option<String>,
}

/// `current` is the branch that HEAD is on by then.
pub fn sending(repo: &Repo, head: &Head, git: &Git, current: &str) -> Option<Sending> {
    let operands = operands(git, PUSH)?;
    let (remote, spec) = match &operands[..] {
        [] => (None, None),
        [remote] => (Some(remote), None),
        [remote, spec] => (Some(remote), Some(spec.trim_start_matches('+'))),
        _ => return None,
    };
    let (source, target) = match spec {
        Some(spec) => (spec.split_once(':')).map_or((spec, None), |(from, to)| (from, Some(to))),
        None => (current, None),
    };
    let short = |name: &str| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
    let source = match source {
        "HEAD" | "@" => current.to_owned(),
        name => short(name),
    };
    let usual = Remote::for_push(repo, head, &source).ok()?.name;
    let is_mapped = repo.setting(&format!("remote.{usual}.push")).is_some()
        || repo.flag(&format!("remote.{usual}.mirror")) == Some(true);
    if is_mapped || remote.is_some_and(|it| *it != usual) {
        return None;
    }
    let merge = repo.branch_setting(source.as_bytes(), "merge");
    let merge = merge.map(|it| short(&it.to_string()));
    let mode = repo.setting("push.default").map(|it| it.to_string());
    let usual_target = match (mode.as_deref().unwrap_or("simple"), merge) {
        ("upstream" | "tracking", Some(merge)) => merge,
        // git turns these down.
        ("simple", Some(merge)) if spec.is_none() && merge != source => return None,
        ("nothing", _) if spec.is_none() => return None,
        _ => source.clone(),
    };
    let target = match (target, spec) {
        (Some(target), _) => short(target),
        (None, Some("HEAD" | "@")) => source.clone(),
        (None, _) => usual_target.clone(),
    };
    let is_branch = !target.is_empty() && !target.starts_with("refs/") && !target.contains('*');
    is_branch.then(|| Sending {
        renamed: Some(target).filter(|it| *it != usual_target),
        source,
    })
}

pub fn pulls_upstream(repo: &Repo, head: &Head, git: &Git) -> bool {
    let is_set_to = |key, name: String| {
        let value = (head.branch_name()).and_then(|branch| repo.branch_setting(branch, key));
        value.is_some_and(|it| it == name)
    };
    match operands(git, PULL).as_deref() {
        Some([]) => true,
        Some([remote]) => is_set_to("remote", remote.clone()),
        Some([remote, branch]) => {
            is_set_to("remote", remote.clone())
                && is_set_to("merge", format!("refs/heads/{branch}"))
        }
        _ => false,
    }
}

/// `None` unless they and the options of `spec` say all there is to the command.
fn operands(git: &Git, spec: &'static str) -> Option<Vec<String>> {
    let options = git.command.options(spec);
    (git.command.is_plain() && git.sets_only(NEUTRAL) && !options.has_unknown()).then_some(())?;
    let text = |word: &Word| Some(word.as_str().to_owned()).filter(|it| !it.is_empty());
    options.operands().iter().map(text).collect()
}
