//! Works out where a pull takes the shared branch, and changes nothing.

use super::upstream::Upstream;
use super::{Pulled, branches, conflict, rebase};
use crate::branch::{Fate, Follower};
use crate::error::Result;
use crate::git::{Head, Oid};
use crate::path::RepoPath;
use crate::work::Work;

pub struct Target {
    pub to: Oid,
    /// Each new commit with the one that it replaces; `None` for a fast-forward.
    pub copies: Option<Vec<(Oid, Oid)>>,
    pub parts: Vec<branches::Part>,
}

pub fn work_out(
    work: &Work,
    follower: &Follower,
    upstream: &Upstream,
    on_remote: &branches::OnRemote,
    head: &Head,
    folder: &RepoPath,
) -> Result<(Pulled, Target)> {
    let (replay, repo) = (&follower.replay, follower.replay.repo);
    let divergence = upstream.divergence(repo, head.commit)?;
    let mut pulled = Pulled {
        upstream: upstream.name.clone(),
        incoming: divergence.incoming,
        ..Pulled::default()
    };
    let mut target = Target {
        to: head
            .commit
            .filter(|_| pulled.incoming == 0)
            .unwrap_or(upstream.commit),
        copies: None,
        parts: Vec::new(),
    };
    let rebases = divergence.fork.filter(|_| pulled.incoming > 0);
    let Some(local) = head
        .commit
        .filter(|_| rebases.is_some() || !follower.branches.0.is_empty())
    else {
        return Ok((pulled, target));
    };
    let fresh = || branches::incoming(work, follower, on_remote, (upstream.commit, local));
    let incoming = fresh()?;
    target.parts = branches::review(work, follower, on_remote, &incoming)?;
    let mut incoming = Some(incoming);
    // What stands in the way of one branch's changes does not keep the upstream out.
    while let Some(fork) = divergence.fork {
        let fates = Vec::from_iter(target.parts.iter().flat_map(|it| it.review.fates.clone()));
        if pulled.incoming == 0 && fates.iter().all(|it| matches!(it.1, Fate::AmendedSince(_))) {
            break;
        }
        let mut incoming = incoming.take().map_or_else(fresh, Ok)?;
        let rebased = rebase::rebase(
            replay,
            (fork, local),
            upstream.commit,
            &mut incoming,
            &fates,
        )?;
        match (rebased, target.parts.iter_mut().rfind(|it| it.revises())) {
            (Ok(rebased), _) => {
                for (old, new) in rebased.replaced {
                    let parts = target.parts.iter_mut();
                    for part in parts.filter(|it| it.review.fate_of(old).is_some()) {
                        part.brought.push(new);
                    }
                }
                (pulled.rebased, pulled.dropped) = (rebased.copies.len(), rebased.dropped);
                (target.to, target.copies) = (rebased.tip, Some(rebased.copies));
                break;
            }
            (Err((commit, files)), Some(part)) => part.conflicts(repo, commit, &files)?,
            (Err((commit, files)), None) => {
                return Err(conflict::with_commit(
                    work,
                    &upstream.name,
                    commit,
                    &files.0,
                    folder,
                )?);
            }
        }
    }
    for part in &mut target.parts {
        target.to = part.bring_in(replay, target.to)?;
        let name = part.name.clone();
        pulled
            .merged_elsewhere
            .extend(part.merged_into.clone().map(|base| (name.clone(), base)));
        match &part.problem {
            Some(problem) => pulled.branches.push((name, Err(problem.clone()))),
            None if part.brought.is_empty() => {}
            None => pulled.brought_in.push((name, part.brought.len())),
        }
    }
    Ok((pulled, target))
}
