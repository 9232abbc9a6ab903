//! The sessions' branches in a pull: what the remote has of them, and what that brings in.

use crate::branch::{
    self, Base, Branch, Branches, Carried, Follower, Incoming, Local, Remote, Review,
};
use crate::error::{Error, Result};
use crate::git::{Head, Oid, Repo};
use crate::ledger::Record;
use crate::path::RepoPath;
use crate::replay::Replay;
use crate::text;
use crate::work::Work;

/// Where each branch that has been pushed is on its remote now. `None` if it has been deleted.
pub type OnRemote = Vec<(String, Option<Oid>)>;

pub fn ask_remotes(repo: &Repo, head: &Head) -> Result<OnRemote> {
    let (branches, mut asked) = (Branches::existing(repo)?, Vec::new());
    for branch in branches.0.iter().filter(|it| it.is_from(head)) {
        asked.extend(
            Remote::for_push(repo, head, &branch.name)
                .ok()
                .map(|it| (it, branch.name.as_str())),
        );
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
    pub review: Review,
    remote: Option<Oid>,
    elsewhere: Vec<Oid>,
    /// Others' commits, as they now are on the shared branch and on this one.
    pub brought: Vec<Carried>,
    /// Why others' commits cannot be brought in.
    pub problem: Option<Error>,
}

pub fn review(
    work: &Work,
    branches: &Branches,
    on_remote: &OnRemote,
    incoming: &Incoming,
) -> Result<Vec<Part>> {
    let (repo, local, mut parts) = (work.repo()?, Local::read(work, branches)?, Vec::new());
    for (at, branch) in branches
        .0
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_from(&local.head))
    {
        let remote = on_remote
            .iter()
            .find(|(name, _)| *name == branch.name)
            .and_then(|it| it.1);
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
        let elsewhere = Vec::from_iter(remote.into_iter().chain(moved));
        let sources = Vec::from_iter(local.on(at).map(|it| it.id));
        parts.push(Part {
            at,
            review: branch::review(incoming, branch, &sources, &elsewhere, last_seen)?,
            remote,
            elsewhere,
            brought: Vec::new(),
            problem: None,
        });
    }
    Ok(parts)
}

fn shares_commits(repo: &Repo, branch: &Branch, tip: Oid) -> Result<bool> {
    let bases = [&branch.earlier_bases[..], &[branch.base]].concat();
    let others = repo.reachable(tip, &[branch.own_tips(), bases.clone()].concat())?;
    Ok(repo.reachable(tip, &bases)?.len() > others.len())
}

impl Part {
    /// Puts all of others' commits on `tip`, or none if one does not fit. Gives the new tip.
    pub fn bring_in(&mut self, replay: &Replay, branches: &Branches, tip: Oid) -> Result<Oid> {
        let (repo, name) = (replay.repo, text::shell_word(&branches.0[self.at].name));
        let problem = |commit: Oid, why: &str| -> Result<_> {
            let (id, subject) = (commit.short(), repo.subject(commit)?);
            let problem =
                format!("what others put on {name} was not brought in: {id} ({subject}) {why}");
            Ok(Some(Error::new(problem).hint(format!(
                "`git show {id}` shows it; once the branch's session has made that change too, or if it is not wanted: git push --force-with-lease REMOTE {name}"
            ))))
        };
        if let Some(commit) = self.review.rewritten {
            self.problem = problem(commit, "is another version of one of its own commits")?;
            return Ok(tip);
        }
        let mut onto = tip;
        for &commit in &self.review.foreign {
            match replay.tree(commit, onto.into())? {
                Ok(tree) if tree == repo.root_tree(onto)? => {}
                Ok(tree) => {
                    onto = replay.flat_copy(commit, onto, tree)?;
                    self.brought.push(Carried {
                        source: onto,
                        copy: Some(commit),
                    });
                }
                Err(conflict) => {
                    let files = text::list(conflict.0.iter().map(RepoPath::to_string), 10);
                    self.problem = problem(
                        commit,
                        &format!("conflicts with the shared branch in {files}"),
                    )?;
                    self.brought.clear();
                    return Ok(tip);
                }
            }
        }
        Ok(onto)
    }

    pub fn name<'b>(&self, branches: &'b Branches) -> &'b str {
        &branches.0[self.at].name
    }
}

/// Notes what has to be known if the pull is killed once the branch has moved. If it is killed
/// before, none of this has any effect.
pub fn before_landing(work: &mut Work, follower: &mut Follower, parts: &[Part]) -> Result<()> {
    let mut records = Vec::new();
    for part in parts {
        let branch = &mut follower.branches.0[part.at];
        branch.arrived |= part.review.has_arrived;
        branch.pushed = part.remote.or(branch.pushed);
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
        for tip in part.elsewhere.iter().filter(|_| part.problem.is_none()) {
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
    if parts.is_empty() {
        Ok(())
    } else {
        follower.save()
    }
}
