//! Pushes a session's branch, or the shared one.
//!
//! The commit is settled first. `pre-push` then runs in a view of exactly that commit, and git
//! sends it from the checkout, so that the tracking branches follow.

mod update;

use std::ffi::OsStr;
use std::process::Stdio;

use update::Update;

use crate::branch::{self, Base, Basing, Followed, Follower, Local};
use crate::debug::OrLog;
use crate::error::{Context, Error, Result};
use crate::git::{self, Head, Queue, Repo};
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
    /// It may have moved although none went, back to an earlier commit.
    pub has_moved: bool,
    /// How many commits the remote's branch had that it has no longer.
    pub replaced: usize,
    /// For a session's branch, its name and any base that is not the remote's default.
    pub request: Option<(String, Option<String>)>,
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
    branch::check_following(work, caller).context("nothing was pushed")?;
    let inherited = || {
        branches
            .0
            .iter()
            .position(|it| it.is_from(&local.head) && is_callers(it))
    };
    let own = branches.of(caller, &local.head).or_else(inherited);
    let update = match own {
        Some(at) if branches.0[at].closed => {
            return Err(update::closed(work, caller, &local, &branches, at)?);
        }
        Some(at) => update::of_branch(work, &local, &branches.0[at])?,
        None => update::of_shared(work, caller, &local, &branches)?,
    };
    let mut hidden = Vec::from_iter(update.from.into_iter().chain(local.upstream_commit()));
    if let Some(Base::Ref(base)) = own.map(|at| &branches.0[at].onto)
        && base.starts_with("refs/remotes/")
    {
        hidden.extend(repo.reference(base.as_bytes())?);
    }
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
    let replaced = update.from.map(|it| repo.reachable(it, &[update.to]));
    let replaced = replaced.transpose()?;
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
        let base = request_base(&repo, &local, &branches.0[at].onto);
        (update.name.clone(), base)
    });
    if own.is_some() {
        branch::note_pushed(&repo, &update.name, update.to)?;
    }
    Ok(Pushed {
        to: text::plain(format!("{}/{}", update.remote.name, update.target)),
        owners,
        has_moved: update.from != Some(update.to),
        replaced: replaced.map_or(0, |it| it.len()),
        request,
    })
}

/// The branch that a pull request has to name, or it would hold the base's commits too.
fn request_base(repo: &Repo, local: &Local, onto: &Base) -> Option<String> {
    let full = match onto {
        Base::Ref(full) => full.clone(),
        Base::Upstream => local.upstream.as_ref()?.0.to_string(),
        Base::Fixed => return None,
    };
    let name = (full.strip_prefix("refs/heads/")).or_else(|| full.splitn(4, '/').nth(3))?;
    (!branch::is_default_branch(repo, &full)).then(|| name.to_owned())
}

fn run_hook(work: &Work, caller: &Owner, update: &Update, report: Report) -> Result<()> {
    let (repo, name, target, to) = (work.repo()?, &update.name, &update.target, &update.to);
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
fn send(repo: &Repo, update: &Update) -> Result<()> {
    let (remote, target, from, to) = (&update.remote, &update.target, update.from, update.to);
    let mut command = git::command(repo.checkout());
    command.args(["push", "--no-verify"]).stdout(Stdio::null());
    let expected = from.map(|from| from.0.to_string()).unwrap_or_default();
    command.arg(format!("--force-with-lease=refs/heads/{target}:{expected}"));
    command.args(["--", &remote.name, &format!("{}:refs/heads/{target}", to.0)]);
    let status = command.status().context("cannot run git")?;
    status.success().then_some(()).context("git push failed")
}
