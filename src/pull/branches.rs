//! The sessions' branches in a pull: what the remote has of them, and what that brings in.

use crate::branch::{
    self, Base, Branch, Branches, Carried, Fate, Follower, Incoming, Local, Remote, Review, Tips,
};
use crate::error::{Error, Result};
use crate::git::{Head, Oid, Repo};
use crate::ledger::Record;
use crate::replay::{Conflict, Replay};
use crate::text;
use crate::work::Work;

/// Where each branch that has been pushed is on its remote now. `None` if it has been deleted.
pub type OnRemote = Vec<(String, Option<Oid>)>;

pub fn ask_remotes(repo: &Repo, head: &Head) -> Result<OnRemote> {
    let (branches, mut asked) = (Branches::existing(repo)?, Vec::new());
    for (_, branch) in branches.unfinished(head) {
        let remote = Remote::for_push(repo, head, &branch.name);
        asked.extend(remote.ok().map(|it| (it, branch.name.as_str())));
    }
    asked.sort_by(|a, b| a.0.name.cmp(&b.0.name));
    let mut found = Vec::new();
    for group in asked.chunk_by(|a, b| a.0 == b.0) {
        let (remote, names) = (&group[0].0, Vec::from_iter(group.iter().map(|it| it.1)));
        for (name, tip) in names.iter().zip(remote.tips(repo, &names)?) {
            tip.map(|tip| remote.fetch(repo, name, tip)).transpose()?;
            found.push((name.to_string(), tip));
        }
    }
    Ok(found)
}

/// One branch's part in the pull.
pub struct Part {
    /// Its place in [`Branches`].
    at: usize,
    pub name: String,
    remote: Remote,
    pub review: Review,
    tips: Tips,
    /// The base that it has been merged into, where that is not the upstream.
    pub merged_into: Option<String>,
    /// Others' commits, as they now are on the shared branch and on this one.
    pub brought: Vec<Carried>,
    /// Why others' commits cannot be brought in.
    pub problem: Option<Error>,
}

/// The commits that the upstream has gained, with those that came in a squash of one session's branch
/// on top of another's commits.
pub fn incoming<'r>(
    work: &Work,
    Follower { replay, branches }: &Follower<'r>,
    on_remote: &OnRemote,
    (upstream, tip): (Oid, Oid),
) -> Result<Incoming<'r>> {
    let (repo, mut incoming) = (replay.repo, Incoming::since(replay.repo, upstream, tip)?);
    if branches.0.iter().all(|it| it.onto == Base::Upstream) {
        return Ok(incoming);
    }
    let local = Local::read(work, branches)?;
    for (_, branch) in branches.unfinished(&local.head) {
        if branch.onto != Base::Upstream
            && base_on_remote(repo, &local, branches, branch)?.is_none()
        {
            let pushed = tip_on(on_remote, branch).or(branch.on_remote(repo, &local.head)?);
            if let Some(pushed) = pushed.filter(|it| repo.gix().has_object(it.0)) {
                incoming.add_squashed(&branch.name, pushed)?;
            }
        }
    }
    Ok(incoming)
}

fn tip_on(on_remote: &OnRemote, branch: &Branch) -> Option<Oid> {
    on_remote.iter().find(|(name, _)| *name == branch.name)?.1
}

pub fn review(
    work: &Work,
    Follower { replay, branches }: &Follower,
    on_remote: &OnRemote,
    incoming: &Incoming,
) -> Result<Vec<Part>> {
    let (repo, local, mut parts) = (work.repo()?, Local::read(work, branches)?, Vec::new());
    for (at, branch) in branches.unfinished(&local.head) {
        let remote = tip_on(on_remote, branch);
        let last_seen = branch
            .on_remote(repo, &local.head)?
            .filter(|it| remote.is_none() && repo.gix().has_object(it.0));
        // A branch of that name which never held a commit of this one's is somebody else's.
        let is_same = |tip: &Oid| {
            branch.pushed.is_some() || shares_commits(repo, branch, *tip).unwrap_or(false)
        };
        let remote = remote.filter(is_same);
        let moved = repo
            .reference(branch.reference().as_bytes())?
            .filter(|it| *it != branch.tip);
        let tips = Tips {
            remote,
            moved,
            last_seen,
        };
        let sources = Vec::from_iter(local.on(at).map(|it| it.id));
        let against =
            |incoming: &Incoming| branch::review(replay, incoming, branch, &sources, tips);
        let start = sources.first().copied().unwrap_or(branch.base);
        let mut review = match incoming.has_all_since(start)? {
            true => against(incoming)?,
            false => against(&Incoming::since(repo, incoming.upstream, start)?)?,
        };
        let mut merged_into = None;
        if let Some((name, tip)) =
            base_on_remote(repo, &local, branches, branch)?.filter(|_| !review.has_arrived)
        {
            review = against(&Incoming::since(repo, tip, branch.base)?)?;
            // The upstream will never have these, and no push of the shared branch may give it them.
            review
                .fates
                .retain(|(_, fate)| !matches!(fate, Fate::AmendedSince(_)));
            for (_, fate) in review.fates.iter_mut().filter(|it| it.1 == Fate::Arrived) {
                (*fate, merged_into) = (Fate::Absorbed, Some(name.clone()));
            }
        }
        // A plain `git pull` of the branch has put these on the shared one already.
        let is_here = |id: &mut Oid| {
            local
                .commits
                .iter()
                .any(|it| it.id == *id && it.branch.is_none())
        };
        let brought = review.foreign.extract_if(.., is_here);
        let brought = Vec::from_iter(brought.map(|id| Carried {
            source: id,
            copy: Some(id),
        }));
        let mut part = Part {
            at,
            name: branch.name.clone(),
            remote: Remote::for_push(repo, &local.head, &branch.name).unwrap_or(Remote {
                name: "origin".into(),
            }),
            review,
            tips,
            merged_into,
            brought,
            problem: None,
        };
        if let Some(commit) = part.review.rewritten {
            let why = "is another version of a commit that was amended here too";
            part.give_up(repo, commit, why)?;
        } else if let Some(commit) = part.review.taken_off {
            part.stop(branch::taken_off(repo, &part.remote, &part.name, commit)?);
        }
        parts.push(part);
    }
    Ok(parts)
}

/// Where a pull request of the branch is merged, if that is neither the upstream nor a session's branch.
fn base_on_remote(
    repo: &Repo,
    local: &Local,
    all: &Branches,
    branch: &Branch,
) -> Result<Option<(String, Oid)>> {
    let Base::Ref(base) = &branch.onto else {
        return Ok(None);
    };
    let tracking = match base.strip_prefix("refs/heads/") {
        Some(name) if all.named(name).is_some() => return Ok(None),
        Some(name) => {
            Remote::for_push(repo, &local.head, name).map_or(base.clone(), |it| it.tracking(name))
        }
        None => base.clone(),
    };
    let name = text::plain(tracking.splitn(3, '/').last().unwrap_or_default());
    Ok(repo.reference(tracking.as_bytes())?.map(|tip| (name, tip)))
}

fn shares_commits(repo: &Repo, branch: &Branch, tip: Oid) -> Result<bool> {
    let bases = branch.bases();
    let others = repo.reachable(tip, &[branch.own_tips(), bases.clone()].concat())?;
    Ok(repo.reachable(tip, &bases)?.len() > others.len())
}

impl Part {
    /// Puts all of others' commits on `tip`, or none if one does not fit. Gives the new tip.
    pub fn bring_in(&mut self, replay: &Replay, tip: Oid) -> Result<Oid> {
        let (repo, mut onto, mut brought) = (replay.repo, tip, Vec::new());
        for commit in self.review.foreign.clone() {
            match replay.tree(commit, onto.into())? {
                Ok(tree) if tree == repo.root_tree(onto)? => {}
                Ok(tree) => {
                    onto = replay.flat_copy(commit, onto, tree)?;
                    brought.push(Carried {
                        source: onto,
                        copy: Some(commit),
                    });
                }
                Err(conflict) => {
                    self.conflicts(repo, commit, &conflict)?;
                    return Ok(tip);
                }
            }
        }
        self.brought.extend(brought);
        Ok(onto)
    }

    /// Whether this pull replaces or removes some of its commits that the upstream does not have.
    pub fn revises(&self) -> bool {
        self.review.fates.iter().any(|(_, fate)| fate.is_optional())
    }

    pub fn conflicts(&mut self, repo: &Repo, commit: Oid, conflict: &Conflict) -> Result<()> {
        let Some(base) = self.merged_into.take() else {
            let why = format!("conflicts with the shared branch in {conflict}");
            return self.give_up(repo, commit, &why);
        };
        let (id, subject) = (commit.short(), repo.subject(commit)?);
        self.stop(Error::new(format!(
            "it has been merged into {base}, but {id} ({subject}) needs its commits, in {conflict}"
        )));
        Ok(())
    }

    fn give_up(&mut self, repo: &Repo, commit: Oid, why: &str) -> Result<()> {
        let [remote, name] = [&self.remote.name, &self.name].map(text::shell_word);
        let (id, subject) = (commit.short(), repo.subject(commit)?);
        let problem =
            format!("what others put on {name} was not brought in: {id} ({subject}) {why}");
        self.stop(Error::new(problem).hint(format!(
            "`git show {remote}/{name}` shows their version; once the branch's session has made that change too, or if it is not wanted: git push --force-with-lease {remote} {name}"
        )));
        Ok(())
    }

    fn stop(&mut self, problem: Error) {
        self.review.fates.retain(|(_, fate)| !fate.is_optional());
        self.review.foreign.clear();
        self.problem = Some(problem);
    }
}

/// Notes what has to be known if the pull is killed once the branch has moved. If it is killed
/// before, none of this has any effect.
pub fn before_landing(work: &mut Work, follower: &mut Follower, parts: &[Part]) -> Result<()> {
    let mut records = Vec::new();
    for part in parts {
        let branch = &mut follower.branches.0[part.at];
        branch.arrived |= part.review.has_arrived;
        // What the remote had before tells what was changed there, until that has been taken over.
        branch.pushed = branch.pushed.or(part.tips.remote);
        branch.commits.extend(&part.brought);
        let owned = |it: &Carried| Record::Commit(it.source, branch.owner.clone(), work.now());
        records.extend(part.brought.iter().map(owned));
    }
    work.append(&records)?;
    if parts.is_empty() {
        Ok(())
    } else {
        follower.save()
    }
}

/// `copies` is each new commit with the one that it replaces, and `old` the shared branch's tip before.
pub fn after_landing(
    follower: &mut Follower,
    parts: &[Part],
    copies: &[(Oid, Oid)],
    old: Option<Oid>,
    upstream: Oid,
) -> Result<()> {
    let repo = follower.replay.repo;
    let copy_of = |old: Oid| copies.iter().find(|it| it.1 == old).map(|it| it.0);
    for part in parts {
        let branch = &mut follower.branches.0[part.at];
        let Tips { remote, moved, .. } = part.tips;
        branch.pushed = remote.filter(|_| part.problem.is_none()).or(branch.pushed);
        for tip in [remote, moved]
            .iter()
            .flatten()
            .filter(|_| part.problem.is_none())
        {
            if !repo.is_reached(*tip, &branch.accounted_for())? {
                branch.brought_in.push(*tip);
            }
        }
        for carried in &mut branch.commits {
            carried.source = copy_of(carried.source).unwrap_or(carried.source);
        }
        // A base that was an unpushed commit goes where that commit went.
        if branch.onto == Base::Fixed
            && repo.is_reached(branch.base, old.as_slice())?
            && !repo.is_reached(branch.base, &[upstream])?
            && !repo.is_reached(branch.base, repo.checkout().head()?.commit.as_slice())?
        {
            branch.earlier_bases.push(branch.base);
            match copy_of(branch.base) {
                Some(copy) => branch.base = copy,
                None => branch.onto = Base::Upstream,
            }
        }
    }
    follower.save()
}
