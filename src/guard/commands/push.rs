//! `git push`: what it would publish, what it would remove from the remote, and what its hook would see.

use crate::branch::{Branch, Branches, Local, Remote, taken_out};
use crate::error::Result;
use crate::git::Oid;
use crate::guard::destination;
use crate::guard::finding::Harm;
use crate::guard::objection::Objection;
use crate::guard::plan::Plan;
use crate::guard::reading::Reading;
use crate::guard::remedy::Remedy;
use crate::guard::step::Step;
use crate::session::Owner;
use crate::shell::Word;

pub const OPTIONS: &str = "-f|--force --force-with-lease? --force-if-includes -d|--delete \
    --all|--branches --mirror --tags --follow-tags -u|--set-upstream --verify --atomic \
    --prune --porcelain -q|--quiet -v|--verbose --progress -o|--push-option= --repo= --signed? \
    --recurse-submodules= --thin ; -n|--dry-run";

/// One branch on the remote, and what it is to become.
struct Update {
    /// `None` deletes it.
    source: Option<Word>,
    target: String,
    forced: bool,
}

pub fn push(it: &Reading) -> Result<Plan> {
    let (work, repo) = (it.context.work, it.repo()?);
    let branches = Branches::existing(repo)?;
    let (local, mut steps) = (Local::read(work, &branches)?, Vec::new());
    let own = branches
        .of(it.context.caller, it.head)
        .map(|at| &branches.0[at]);
    let (updates, mut objection) = (updates(it)?, None);
    for Update {
        source,
        target,
        forced,
    } in &updates
    {
        let name = source.as_ref().map(|word| it.full_name(word)).transpose()?;
        let is_shared = name.is_some() && name == it.head.branch;
        let is_named = |branch: &&Branch| name.as_ref().is_some_and(|it| *it == branch.reference());
        let a_sessions = branches.0.iter().find(is_named);
        let commit = match source {
            Some(_) if is_shared && it.moves.rewound_to.is_some() => it.moves.rewound_to,
            Some(word) => match it.commit(word)? {
                None => continue,
                commit => commit,
            },
            None => None,
        };
        if let Some(commit) = commit.filter(|_| a_sessions.is_none()) {
            // An earlier command of the call commits, and that will go to the caller's branch.
            let coming = own
                .filter(|_| is_shared && it.moves.new_commits > 0 && it.moves.rewound_to.is_none());
            let coming =
                coming.map(|own| format!("commits that have a branch of their own: {}", own.name));
            let held = local.held_back(work, &branches, commit)?.or(coming);
            objection = objection.or(held.map(Objection::Held));
        }
        if let Some(own) = own.filter(is_named).filter(|_| it.moves.by_git) {
            objection = objection.or(Some(Objection::Late(own.name.clone())));
        }
        if let Some(branch) = a_sessions.filter(|branch| branch.is_from(it.head)) {
            let left = taken_out(repo, &local, branch, branch.on_remote(repo, it.head)?)?;
            objection = objection.or(left.map(|it| Objection::TakenOut(it.path)));
        }
        let remote = match it.operands().first() {
            Some(name) => Some(Remote {
                name: name.as_str().to_owned(),
            }),
            None => Remote::for_push(repo, it.head, target).ok(),
        };
        if let Some(remote) = remote.as_ref().filter(|_| *forced || commit.is_none())
            && let Some(there) = repo
                .reference(remote.tracking(target).as_bytes())
                .ok()
                .flatten()
        {
            // Deleting a branch that has been merged removes nothing.
            let kept = commit.or(local.upstream_commit().filter(|it| *it != there));
            steps.push(Step::History(
                Harm::Drop,
                removed(it, &branches, there, kept)?,
            ));
        }
    }
    let shared = String::from_utf8_lossy(it.head.branch_name().unwrap_or_default());
    let sending = (it.git).and_then(|git| destination::sending(repo, it.head, git, &shared));
    let has_equivalent = sending.is_some_and(|it| {
        it.renamed.is_none() && it.source == own.map_or(&*shared, |own| &own.name)
    });
    if objection.is_none()
        && it.options.switch("--verify") != Some(false)
        && repo.has_hook("pre-push")?
    {
        let names = neighbours_with_work(it)?;
        objection = (!names.is_empty()).then(|| Objection::Hook {
            names,
            has_equivalent: has_equivalent && !updates.iter().any(|it| it.forced),
        });
    }
    let remedy = match has_equivalent {
        true => Remedy::Instead(
            "To push without removing anything",
            "onetree pull && onetree push".into(),
        ),
        false => Remedy::Look,
    };
    Ok(Plan {
        steps,
        remedy,
        objection,
        ..Plan::default()
    })
}

fn updates(it: &Reading) -> Result<Vec<Update>> {
    let options = &it.options;
    let forced = options.has_any("-f --force-with-lease --mirror");
    let current = it
        .head
        .branch_name()
        .map(|name| String::from_utf8_lossy(name).into_owned());
    let short = |name: &str| match name {
        "HEAD" | "@" => current.clone().unwrap_or_default(),
        _ => name.strip_prefix("refs/heads/").unwrap_or(name).to_owned(),
    };
    let update = |spec: &str| {
        let (plain, forced) = spec
            .strip_prefix('+')
            .map_or((spec, forced), |rest| (rest, true));
        let (source, target) = plain.split_once(':').unwrap_or((plain, plain));
        Update {
            source: (!source.is_empty() && !options.has("-d")).then(|| Word::literal(source)),
            target: short(target),
            forced,
        }
    };
    Ok(match it.operands().get(1..).unwrap_or_default() {
        [] if options.has_any("--all --mirror") => {
            let all = it.ask(&["for-each-ref", "--format=%(refname)", "refs/heads"])?;
            all.to_string().lines().map(update).collect()
        }
        [] if options.has("--tags") => Vec::new(),
        [] => Vec::from_iter(current.as_deref().map(update)),
        // A name that the shell works out is most often the current branch's.
        specs => specs
            .iter()
            .map(|word| update(word.known().map_or("HEAD", |_| word.as_str())))
            .collect(),
    })
}

/// The sessions' commits that `there` has and `kept` has in no version.
fn removed(
    it: &Reading,
    branches: &Branches,
    there: Oid,
    kept: Option<Oid>,
) -> Result<Vec<(Oid, Owner)>> {
    let (work, repo) = (it.context.work, it.repo()?);
    let heading = |id| repo.commit(id).map(|it| (it.author, it.message));
    let new = kept
        .map(|kept| repo.reachable(kept, &[there]))
        .transpose()?;
    let mut new = new
        .into_iter()
        .flatten()
        .map(heading)
        .collect::<Result<Vec<_>>>()?;
    let mut found = Vec::new();
    for id in repo.reachable(there, kept.as_slice())? {
        let of_branch = || {
            branches
                .0
                .iter()
                .find(|it| it.pushed == Some(id))
                .map(|it| it.owner.clone())
        };
        let Some(owner) = work
            .commits()
            .owner(id)
            .or_else(|| branches.owner_of_copy(id))
            .or_else(of_branch)
        else {
            continue;
        };
        let old = heading(id)?;
        match new.iter().position(|it| *it == old) {
            Some(at) => drop(new.swap_remove(at)),
            None => found.push((id, owner)),
        }
    }
    found.sort();
    Ok(found)
}

/// By name.
fn neighbours_with_work(it: &Reading) -> Result<Vec<String>> {
    let (sessions, mut names) = (it.context.work.sessions(), Vec::new());
    for session in sessions.neighbours(it.context.caller) {
        if it.context.has_work(&session.id)? {
            names.push(sessions.name(&session.id.clone().into()));
        }
    }
    Ok(names)
}

/// Whether this command is a push after which the remote has all of HEAD's commits.
pub fn publishes_head(it: &Reading) -> Result<bool> {
    let is_head = |source: Word| {
        source.as_str() == "HEAD" || it.head.branch_name() == Some(source.as_str().as_bytes())
    };
    Ok(it.command.program() == "push"
        && (updates(it)?.into_iter()).any(|it| it.source.is_some_and(is_head)))
}
