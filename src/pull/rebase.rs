//! Replays the local commits on the upstream, in memory, without those that have arrived there.

use bstr::ByteSlice;

use crate::branch::{Carried, Fate, Incoming, own_change};
use crate::error::Result;
use crate::git::Oid;
use crate::replay::{Conflict, Replay};

pub struct Rebased {
    pub tip: Oid,
    /// Each new commit, with the one that it replaces.
    pub copies: Vec<(Oid, Oid)>,
    pub dropped: usize,
    /// Each new commit that stands for another's version, after the commit that it replaces.
    pub replaced: Vec<(Oid, Carried)>,
}

/// Replays `fork..local` on `onto`. Of a merge, only what it added of its own is kept.
pub fn rebase(
    replay: &Replay,
    (fork, local): (Oid, Oid),
    onto: Oid,
    incoming: &mut Incoming,
    fates: &[(Oid, Fate)],
) -> Result<Result<Rebased, (Oid, Conflict)>> {
    let repo = replay.repo;
    let (range, hidden) = (format!("{}..{}", fork.0, local.0), format!("^{}", onto.0));
    let list = repo.git([
        "rev-list",
        "--reverse",
        "--topo-order",
        &range,
        &hidden,
        "--",
    ])?;
    let mut rebased = Rebased {
        tip: onto,
        copies: Vec::new(),
        dropped: 0,
        replaced: Vec::new(),
    };
    for commit in list.lines().map(Oid::parse) {
        let (commit, onto) = (commit?, rebased.tip);
        let fate = fates
            .iter()
            .find(|(id, _)| *id == commit)
            .map(|(_, fate)| *fate);
        let (version, change) = match fate {
            _ if repo.commit(commit)?.parents.len() > 1 => match own_change(replay, commit)? {
                Some(change) if fate.is_none() => (commit, change),
                _ => continue,
            },
            // One that has arrived uses up its twin, which a later repeat must not get.
            None | Some(Fate::Arrived) if incoming.take_twin(replay, commit)? || fate.is_some() => {
                rebased.dropped += 1;
                continue;
            }
            Some(Fate::Absorbed) => continue,
            Some(Fate::Replaced { by, change }) => (by, change),
            _ => (commit, commit),
        };
        let mut under = onto;
        if let Some(Fate::AmendedSince(old)) = fate {
            match replay.apply(Some(old), repo.parent(old)?, onto.into())? {
                Ok(tree) => under = replay.stand_in(tree)?,
                Err(conflict) => return Ok(Err((commit, conflict))),
            }
        }
        let tree = match replay.tree(change, under.into())? {
            Ok(tree) => tree,
            Err(conflict) => return Ok(Err((version, conflict))),
        };
        let was_empty = repo.root_tree(commit)? == repo.root_tree(repo.parent(commit)?)?;
        if tree == repo.root_tree(onto)? && !was_empty {
            rebased.dropped += 1;
            continue;
        }
        rebased.tip = replay.flat_copy(version, onto, tree)?;
        if version != commit {
            let (source, copy) = (rebased.tip, Some(version));
            rebased.replaced.push((commit, Carried { source, copy }));
        } else if rebased.tip != commit {
            rebased.copies.push((rebased.tip, commit));
        }
    }
    Ok(Ok(rebased))
}
