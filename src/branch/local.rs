//! The shared branch's unpushed commits: whose each is, and which branch it goes to.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};

use super::store::{Base, Branches, Carried};
use crate::error::Result;
use crate::git::{Head, Oid, Repo};
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::Work;
use crate::{limits, text};

pub struct Local {
    pub head: Head,
    /// The tracking ref, and its commit.
    pub upstream: Option<(BString, Oid)>,
    /// By first parents, oldest first. With no upstream, those since the first session began.
    pub commits: Vec<Unpushed>,
}

#[derive(Debug, Clone)]
pub struct Unpushed {
    pub id: Oid,
    pub parent: Oid,
    pub owner: Owner,
    /// Its place in [`Branches`].
    pub branch: Option<usize>,
    /// A merge of nothing but the upstream, which is nobody's work.
    pub only_catches_up: bool,
}

impl Local {
    pub fn read(work: &Work, branches: &Branches) -> Result<Self> {
        let (repo, head) = (work.repo()?, work.checkout().head()?);
        let upstream = upstream(repo, &head)?;
        let line = match (head.commit, &upstream) {
            (None, _) => Vec::new(),
            (Some(tip), Some((_, upstream))) => repo.line(tip, &[*upstream])?,
            (Some(tip), None) => recent(work, branches, tip)?,
        };
        let mut commits = Vec::new();
        for id in line {
            let parents = repo.commit(id)?.parents;
            let only_catches_up = match (&parents[..], &upstream) {
                ([], _) => continue,
                ([_, merged], Some((_, upstream))) => {
                    repo.is_reached(Oid(*merged), &[*upstream])?
                }
                _ => false,
            };
            commits.push(Unpushed {
                id,
                parent: Oid(parents[0]),
                owner: work.commits().owner(id).unwrap_or(Owner::User),
                branch: None,
                only_catches_up,
            });
        }
        let mut local = Self {
            head,
            upstream,
            commits,
        };
        local.assign(work, branches)?;
        Ok(local)
    }

    pub fn upstream_commit(&self) -> Option<Oid> {
        self.upstream.as_ref().map(|(_, commit)| *commit)
    }

    /// A commit stays with its branch, also through an amend or a rebase. A new one goes to the
    /// branch of its maker, or else of the nearest session above that.
    fn assign(&mut self, work: &Work, branches: &Branches) -> Result<()> {
        let (repo, mut missing) = (work.repo()?, Vec::new());
        let here = (branches.0.iter().enumerate()).filter(|(_, it)| it.is_from(&self.head));
        for (at, branch) in here {
            for &Carried { source, copy } in &branch.commits {
                match self.commits.iter_mut().find(|it| it.id == source) {
                    Some(commit) => commit.branch = Some(at),
                    None => missing.extend(copy.filter(|_| !branch.follows).map(|copy| (at, copy))),
                }
            }
        }
        for commit in self
            .commits
            .iter_mut()
            .filter(|it| it.branch.is_none() && !it.only_catches_up)
        {
            let mut earlier = None;
            for (index, &(at, copy)) in missing.iter().enumerate() {
                if is_own(work, &branches.0[at].owner, &commit.owner)
                    && repo.is_version_of(copy, commit.id)?
                {
                    earlier = Some(index);
                    break;
                }
            }
            commit.branch = match earlier {
                Some(index) => Some(missing.remove(index).0),
                None => with_ancestors(work, &commit.owner)
                    .find_map(|owner| branches.of(&owner, &self.head)),
            };
        }
        // A base on the shared branch holds its commits as they are.
        for (at, branch) in branches
            .0
            .iter()
            .enumerate()
            .filter(|(_, it)| it.onto != Base::Upstream)
        {
            for commit in self.commits.iter_mut().filter(|it| it.branch == Some(at)) {
                if repo.is_reached(commit.id, &[branch.base])? {
                    commit.branch = None;
                }
            }
        }
        Ok(())
    }

    pub fn on(&self, branch: usize) -> impl Iterator<Item = &Unpushed> {
        self.commits
            .iter()
            .filter(move |it| it.branch == Some(branch))
    }

    /// The caller's, with those of its sub-agents.
    pub fn own(&self, work: &Work, caller: &Owner) -> impl Iterator<Item = &Unpushed> {
        let all = self.commits.iter();
        all.filter(move |it| is_own(work, caller, &it.owner) && !it.only_catches_up)
    }

    /// In words, the commits under `tip` that are to be published by branches of their own.
    pub fn held_back(&self, work: &Work, branches: &Branches, tip: Oid) -> Result<Option<String>> {
        let mut each = Vec::new();
        for (at, branch) in branches.0.iter().enumerate() {
            let Some(first) = self.on(at).next() else {
                continue;
            };
            if work.repo()?.is_reached(first.id, &[tip])? {
                let next = if branch.is_finished() {
                    "the one after "
                } else {
                    ""
                };
                let (name, owner) = (
                    text::plain(&branch.name),
                    work.sessions().label(&branch.owner),
                );
                each.push(format!("{next}{name} ({owner})"));
            }
        }
        Ok((!each.is_empty()).then(|| {
            format!(
                "commits that have a branch of their own: {}",
                text::list(each, limits::REFUSAL_NAMES)
            )
        }))
    }

    /// HEAD as it was when the session began, or before its first commit if that is earlier.
    pub fn start_of(&self, work: &Work, caller: &Owner) -> Result<Option<Oid>> {
        let (repo, began) = (work.repo()?, work.sessions().began(caller));
        for commit in &self.commits {
            let made = match work.commits().made_at(commit.id) {
                Some(at) => at.on_system_clock(),
                None => commit_time(repo, commit.id)?,
            };
            if made > began.on_system_clock() || is_own(work, caller, &commit.owner) {
                return Ok(Some(commit.parent));
            }
        }
        Ok(self.head.commit)
    }
}

/// The configured upstream, or else the branch of the same name on `origin`.
pub(super) fn upstream(repo: &Repo, head: &Head) -> Result<Option<(BString, Oid)>> {
    let (Some(full), Some(name)) = (&head.branch, head.branch_name()) else {
        return Ok(None);
    };
    let direction = gix::remote::Direction::Fetch;
    let tracking = repo
        .gix()
        .branch_remote_tracking_ref_name(full.as_bstr().try_into()?, direction);
    let is_local = repo
        .branch_setting(name, "remote")
        .is_some_and(|it| it == ".");
    let reference = match repo.branch_setting(name, "merge").filter(|_| is_local) {
        Some(local) => local,
        None => (tracking.and_then(Result::ok).map(|it| it.into_inner()))
            .unwrap_or_else(|| [b"refs/remotes/origin/", name].concat().into()),
    };
    Ok(repo
        .reference(&reference)?
        .map(|commit| (reference, commit)))
}

fn commit_time(repo: &Repo, commit: Oid) -> Result<Timestamp> {
    Ok(Timestamp::of_stat(
        repo.commit(commit)?.committer.time.seconds,
        0,
    ))
}

/// With nothing to say what is pushed: `tip`, and the commits that may be of a session's time.
pub fn recent(work: &Work, branches: &Branches, tip: Oid) -> Result<Vec<Oid>> {
    let repo = work.repo()?;
    let began = work.sessions().iter().map(|it| it.began);
    let recorded = work.ledger().state().commits.iter().map(|(.., at)| *at);
    let bases = branches
        .0
        .iter()
        .filter_map(|it| commit_time(repo, it.base).ok());
    let earliest = began
        .chain(recorded)
        .map(Timestamp::on_system_clock)
        .chain(bases)
        .min();
    let mut line = vec![tip];
    while let Some(parent) = repo.parent(line[line.len() - 1])?
        && line.len() < limits::GUARDED_COMMITS
        // A shallow clone ends in a parent that is not there.
        && let Ok(time) = commit_time(repo, parent)
        && (work.commits().owner(parent).is_some() || earliest.is_some_and(|it| it.since(time).as_secs() < 2))
    {
        line.push(parent);
    }
    line.reverse();
    Ok(line)
}

/// What a sub-agent committed is its parent's too.
pub fn is_own(work: &Work, caller: &Owner, maker: &Owner) -> bool {
    with_ancestors(work, maker).any(|it| it == *caller)
}

fn with_ancestors<'w>(work: &'w Work, owner: &Owner) -> impl Iterator<Item = Owner> + use<'w> {
    let above = owner.session().map(|id| work.sessions().ancestors(id));
    let above = above.into_iter().flatten().map(|id| id.clone().into());
    [owner.clone()].into_iter().chain(above)
}

/// As `1a2b3c4d (Add pets) of «Pets»`.
pub fn describe(work: &Work, commit: Oid) -> Result<String> {
    let owner = work.commits().owner(commit).unwrap_or(Owner::User);
    let (subject, name) = (work.repo()?.subject(commit)?, work.sessions().label(&owner));
    Ok(format!("{} ({subject}) of {name}", commit.short()))
}

/// As `2 commits of «Pets» and 1 commit of the user`.
pub fn whose(work: &Work, owners: impl IntoIterator<Item = Owner>) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    for owner in owners {
        *counts.entry(work.sessions().label(&owner)).or_default() += 1;
    }
    let each = counts
        .iter()
        .map(|(name, count)| format!("{} of {name}", text::count(*count, "commit")));
    Vec::from_iter(each).join(" and ")
}
