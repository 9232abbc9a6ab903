//! Pushes a session's branch, or the shared one.
//!
//! The commit is settled first. `pre-push` then runs in a view of exactly that commit, and git
//! sends it from the checkout, so that the tracking branches follow.

use std::ffi::OsStr;
use std::process::Stdio;

use crate::branch::{self, Base, Basing, Branches, Followed, Follower, Local, Remote};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Oid, Queue, Repo};
use crate::process::{self, Exit};
use crate::session::Owner;
use crate::text;
use crate::view::{Changes, Purpose, Report, Request, View};
use crate::work::Work;

pub struct Pushed {
    /// As people say it: `origin/main`.
    pub to: String,
    /// The makers of the commits that went, one for each.
    pub owners: Vec<Owner>,
    /// For a session's branch, its name and any base that is not the upstream.
    pub request: Option<(String, Option<String>)>,
}

/// One branch's move on the remote.
struct Update {
    remote: Remote,
    /// Here, and there.
    name: String,
    target: String,
    from: Option<Oid>,
    to: Oid,
}

pub fn push(work: &mut Work, caller: &Owner, verify: bool, report: Report) -> Result<Pushed> {
    let repo = work.shared_repo()?;
    branch::check_no_operation(&repo)?;
    let mut queue = Queue::enter(&repo)?;
    work.refresh()?;
    let mut follower = Follower::new(&repo, &queue)?;
    let is_callers = |it: &branch::Branch| it.follows && branch::is_own(work, &it.owner, caller);
    for (name, outcome) in follower.follow_all(work, &mut queue, Basing::Keep, is_callers)? {
        if outcome.context("nothing was pushed")? == Followed::Finished {
            return Err(Error::new(format!(
                "nothing was pushed: all of {name} is upstream already"
            )));
        }
    }
    let (branches, local) = (
        follower.branches.clone(),
        Local::read(work, &follower.branches)?,
    );
    drop(queue);
    let inherited = || {
        branches
            .0
            .iter()
            .position(|it| it.is_from(&local.head) && is_callers(it))
    };
    let own = branches.of(caller, &local.head).or_else(inherited);
    let update = match own {
        Some(at) if branches.0[at].closed => {
            return Err(closed(work, caller, &local, &branches, at)?);
        }
        Some(at) => of_branch(&repo, &local, &branches.0[at])?,
        None => of_shared(work, caller, &local, &branches)?,
    };
    let mut hidden = Vec::from_iter(update.from.into_iter().chain(local.upstream_commit()));
    if hidden.is_empty() {
        hidden.extend(
            local
                .commits
                .first()
                .map_or(local.head.commit, |it| Some(it.parent)),
        );
    }
    let owner = |id| {
        work.commits()
            .owner(id)
            .or_else(|| branches.owner_of_copy(id))
            .unwrap_or(Owner::User)
    };
    let owners = Vec::from_iter(repo.reachable(update.to, &hidden)?.into_iter().map(owner));
    if update.from != Some(update.to) {
        if verify && repo.has_hook("pre-push")? {
            run_hook(work, caller, &update, report)?;
        }
        send(&repo, &update)?;
    }
    // A session's branch gets one too, by which `gh` finds it.
    if repo
        .branch_setting(update.name.as_bytes(), "merge")
        .is_none()
    {
        let queue = Queue::enter(&repo)?;
        for (key, value) in [
            ("remote", update.remote.name.clone()),
            ("merge", format!("refs/heads/{}", update.target)),
        ] {
            repo.git(["config", &format!("branch.{}.{key}", update.name), &value])
                .or_log();
        }
        drop(queue);
    }
    let request = own.map(|at| {
        let base = match &branches.0[at].onto {
            Base::Ref(full) => full
                .strip_prefix("refs/heads/")
                .or_else(|| full.splitn(4, '/').nth(3)),
            _ => None,
        };
        (update.name.clone(), base.map(str::to_owned))
    });
    if own.is_some() {
        branch::note_pushed(&repo, &update.name, update.to)?;
    }
    Ok(Pushed {
        to: text::plain(format!("{}/{}", update.remote.name, update.target)),
        owners,
        request,
    })
}

/// Why a session whose branch is closed does not simply push the shared one.
fn closed(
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

fn of_branch(repo: &Repo, local: &Local, branch: &branch::Branch) -> Result<Update> {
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
    Ok(Update {
        remote,
        name: name.clone(),
        target: name.clone(),
        from,
        to: branch.tip,
    })
}

fn of_shared(work: &Work, caller: &Owner, local: &Local, branches: &Branches) -> Result<Update> {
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

fn run_hook(work: &Work, caller: &Owner, update: &Update, report: Report) -> Result<()> {
    let (
        repo,
        Update {
            name, target, to, ..
        },
    ) = (work.repo()?, update);
    let request = Request {
        head: &Head {
            branch: Some(format!("refs/heads/{name}").into()),
            commit: Some(*to),
        },
        changes: &Changes::new(),
        owner: Some(caller),
        purpose: Purpose::Run,
    };
    let view = View::enter(
        repo,
        &work.ledger().views_dir()?,
        work.config(),
        request,
        report,
    )?;
    // The view's own copy, or else the checkout's: a hook that nobody has committed yet still runs.
    let file = Repo::open(view.checkout())?.hook("pre-push", view.root())?;
    let file = file.or(repo.hook("pre-push", &repo.checkout().root)?);
    let from = update.from.map_or(to.0.kind().null(), |from| from.0);
    let input = format!("refs/heads/{name} {} refs/heads/{target} {from}\n", to.0);
    let arguments =
        [&update.remote.name, &update.remote.push_url(repo)].map(|it| OsStr::new(it).to_owned());
    let mut command = repo.hook_command(
        "pre-push",
        file,
        &[&arguments[0], &arguments[1]],
        input.as_bytes(),
    )?;
    view.prepare(&mut command);
    match process::attached(command)? {
        Exit::Code(0) => Ok(()),
        _ => Err(Error::new(
            "the pre-push hook failed, so nothing was pushed",
        )),
    }
}

/// The lease makes it fail if the remote has moved since it was looked at.
fn send(
    repo: &Repo,
    Update {
        remote,
        target,
        from,
        to,
        ..
    }: &Update,
) -> Result<()> {
    let mut command = git::command(repo.checkout());
    command.args(["push", "--no-verify"]).stdout(Stdio::null());
    let expected = from.map(|from| from.0.to_string()).unwrap_or_default();
    command.arg(format!("--force-with-lease=refs/heads/{target}:{expected}"));
    command.args(["--", &remote.name, &format!("{}:refs/heads/{target}", to.0)]);
    let status = command.status().context("cannot run git")?;
    status.success().then_some(()).context("git push failed")
}
