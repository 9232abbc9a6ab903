//! What a push sends, or why it sends nothing.

use crate::branch::{self, Branches, Local, Remote, TakenOut};
use crate::error::{Context, Error, Result};
use crate::git::delta::Delta;
use crate::git::{Oid, Repo};
use crate::session::Owner;
use crate::text;
use crate::work::Work;

/// One branch's move on the remote.
pub struct Update {
    pub remote: Remote,
    /// Here, and there.
    pub name: String,
    pub target: String,
    pub from: Option<Oid>,
    pub to: Oid,
}

/// Why a session whose branch is closed does not simply push the shared one.
pub fn closed(
    work: &Work,
    caller: &Owner,
    local: &Local,
    branches: &Branches,
    at: usize,
) -> Result<Error> {
    let branch = &branches.0[at];
    let (name, shared) = (text::plain(&branch.name), text::shell_word(&branch.shared));
    let fate = if branch.is_finished() {
        "is finished"
    } else {
        "has been deleted"
    };
    let way_on = match local.on(at).next() {
        Some(_) => format!(
            ".\nTo push your commits on a new branch:\n    onetree branch {} && onetree push",
            branch::free_name(work, caller)?
        ),
        None => ", and you have no new commits".into(),
    };
    Ok(Error::new(format!(
        "nothing was pushed: your branch {name} {fate}{way_on}"
    ))
    .hint(format!(
        "to push to {shared} itself from now on: onetree branch {shared} && onetree push"
    )))
}

pub fn of_branch(work: &Work, local: &Local, branch: &branch::Branch) -> Result<Update> {
    let repo = work.repo()?;
    let (name, remote) = (
        &branch.name,
        Remote::for_push(repo, &local.head, &branch.name)?,
    );
    let from = remote.tips(repo, &[name])?[0];
    if from.is_none() && branch.copies().next().is_none() {
        return Err(
            Error::new(format!("nothing was pushed: {name} has no commits yet"))
                .hint("`onetree commit` puts your work on it"),
        );
    }
    if let Some(from) = from
        && !(repo.gix().has_object(from.0) && repo.is_reached(from, &branch.accounted_for())?)
    {
        let there = text::plain(format!("{}/{name}", remote.name));
        let problem = Error::new(format!(
            "nothing was pushed: {there} has commits that were not made here"
        ));
        return Err(problem.hint("if others have added to your branch: onetree pull && onetree push").hint(format!(
            "if it is somebody else's branch: git branch -D {} && onetree branch ANOTHER-NAME && onetree push",
            text::shell_word(name)
        )));
    }
    if let Some((from, pushed)) = from
        .zip(branch.pushed)
        .filter(|it| repo.gix().has_object(it.1.0))
    {
        let taken_off = repo.reachable(pushed, &[from])?;
        if let Some(commit) = branch.copies().find(|it| taken_off.contains(it)) {
            return Err(
                branch::taken_off(repo, &remote, name, commit)?.context("nothing was pushed")
            );
        }
    }
    if let Some(commit) = dropped(repo, branch, from)? {
        let (id, subject) = (commit.short(), repo.subject(commit)?);
        let (remote, name) = (text::shell_word(&remote.name), text::shell_word(name));
        let keep = match applies_cleanly(work, commit)? {
            true => format!("To keep it:\n    git cherry-pick {id} && onetree push"),
            false => format!("To keep it, commit that change again. To see it:\n    git show {id}"),
        };
        return Err(Error::new(format!(
            "nothing was pushed: {remote}/{name} would lose {id} ({subject}), which is no longer on the shared branch.\n{keep}\nIf it is to go:\n    git push --force-with-lease {remote} {name}"
        )));
    }
    if let Some(TakenOut { version, path }) = branch::taken_out(repo, local, branch, from)? {
        let (what, id) = (branch::describe(work, version)?, version.short());
        let (remote, name) = (text::shell_word(&remote.name), text::shell_word(name));
        let way_on = match local.commits.iter().any(|it| it.id == version) {
            true => format!(
                "To push that version, with all that it holds (`git show {id}`):\n    onetree claim --commit {id} && onetree push"
            ),
            false => {
                "That version is upstream already. To catch up with it:\n    onetree pull".into()
            }
        };
        return Err(Error::new(format!(
            "nothing was pushed: {what} has replaced commits of {name}, and leaves out lines that they change in {path}.\n{way_on}\nOnly if the user wants the replaced commits published:\n    onetree run --force -- git push {remote} {name}"
        )));
    }
    Ok(Update {
        remote,
        name: name.clone(),
        target: name.clone(),
        from,
        to: branch.tip,
    })
}

/// A commit on the remote of which nothing is left, as after a reset that was not meant for it.
fn dropped(repo: &Repo, branch: &branch::Branch, remote: Option<Oid>) -> Result<Option<Oid>> {
    for &old in &branch.dropped {
        let (mut sum, mut is_replaced) = (Delta::default(), false);
        for copy in branch.copies() {
            sum.add(&Delta::of(repo, copy)?);
            is_replaced |= repo.is_version_of(old, copy)?;
        }
        if !is_replaced
            && repo.is_reached(old, remote.as_slice())?
            && !repo.is_reached(old, &[branch.tip])?
            && !Delta::of(repo, old)?.is_mostly_in(&sum)
        {
            return Ok(Some(old));
        }
    }
    Ok(None)
}

/// Whether its files are as it found them, in HEAD and on disk. A conflict would stop every session.
fn applies_cleanly(work: &Work, commit: Oid) -> Result<bool> {
    let (repo, head) = (work.repo()?, work.head()?.commit);
    // git picks nothing while anything is staged.
    if repo
        .git(["diff-index", "--cached", "--quiet", "HEAD", "--"])
        .is_err()
    {
        return Ok(false);
    }
    let parent = repo.parent(commit)?;
    for path in repo.changed_between(parent, commit)? {
        if repo.entry(parent, &path)? != repo.entry(head, &path)?
            || !work.owners().file(&path)?.weave.is_clean()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

pub fn of_shared(
    work: &Work,
    caller: &Owner,
    local: &Local,
    branches: &Branches,
) -> Result<Update> {
    let repo = work.repo()?;
    let name = local
        .head
        .branch_name()
        .context("HEAD is detached, so there is no branch to push")?;
    let name =
        std::str::from_utf8(name).context("the branch's name is not UTF-8; `git push` takes it")?;
    let to = local.head.commit.context("there is no commit to push")?;
    if let Some(held) = local.held_back(work, branches, to)? {
        let mut stop = format!(
            "nothing was pushed: {} holds {held}.\nTo push only your own commits, on a branch of yours:\n    onetree branch {} && onetree push",
            text::plain(name),
            branch::free_name(work, caller)?
        );
        let earlier = caller
            .session()
            .into_iter()
            .flat_map(|id| work.sessions().predecessors(id));
        let mut earlier = earlier.filter_map(|id| branches.of(&id.clone().into(), &local.head));
        if let Some(branch) = earlier
            .next()
            .map(|at| &branches.0[at])
            .filter(|it| !it.closed)
        {
            stop += &format!(
                "\nTo add them to {}, the branch of the conversation that this one replaced:\n    onetree claim --from {} && onetree push",
                text::plain(&branch.name),
                text::shell_word(branch.owner.as_str())
            );
        }
        return Err(Error::new(stop));
    }
    let remote = Remote::for_push(repo, &local.head, name)?;
    // As under git's default, a branch goes to its own name unless `push.default` says otherwise.
    let to_upstream = repo
        .setting("push.default")
        .is_some_and(|it| it == "upstream" || it == "tracking");
    let merge = repo
        .branch_setting(name.as_bytes(), "merge")
        .filter(|_| to_upstream)
        .map(|it| it.to_string());
    let target = merge
        .as_deref()
        .and_then(|it| it.strip_prefix("refs/heads/"))
        .unwrap_or(name);
    let from = remote.tips(repo, &[target])?[0];
    if let Some(from) = from
        && !(repo.gix().has_object(from.0) && repo.is_reached(from, &[to])?)
    {
        let there = text::plain(format!("{}/{target}", remote.name));
        return Err(Error::new(format!(
            "nothing was pushed: {there} has commits that the checkout lacks.\nTo take them in first:\n    onetree pull && onetree push"
        )));
    }
    Ok(Update {
        remote,
        name: name.to_owned(),
        target: target.to_owned(),
        from,
        to,
    })
}
