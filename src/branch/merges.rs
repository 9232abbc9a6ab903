//! Merges that others made on a session's branch. The shared branch takes none, so what one did
//! beyond merging has to be found, and put into ordinary commits.

use gix::ObjectId;

use crate::error::Result;
use crate::git::{Edit, Oid};
use crate::path::RepoPath;
use crate::replay::{Delta, Replay};

/// `tip`, or if it holds such a merge of the `upstream`, the same files by a line without merges:
/// what rebasing would have given. What is `known` has been dealt with.
pub fn flatten(replay: &Replay, tip: Oid, upstream: Oid, known: &[Oid]) -> Result<Oid> {
    let repo = replay.repo;
    let (line, mut last) = (repo.line(tip, &[upstream])?, None);
    for (at, &id) in line.iter().enumerate() {
        if let [_, merged] = repo.commit(id)?.parents[..]
            && repo.is_reached(Oid(merged), &[upstream])?
            && !repo.is_reached(id, known)?
        {
            last = Some((at, Oid(merged)));
        }
    }
    let Some((at, base)) = last else {
        return Ok(tip);
    };
    let (merge, mut onto, mut resolved) = (line[at], base, Vec::new());
    for &commit in &line[..at] {
        let parents = repo.commit(commit)?.parents;
        if matches!(parents[..], [_, merged] if repo.is_reached(Oid(merged), &[upstream])?) {
            continue;
        }
        let mut tree = with_resolved(replay, commit, (onto, merge), &resolved)?;
        if let Err(conflict) = tree {
            resolved.extend(conflict);
            tree = with_resolved(replay, commit, (onto, merge), &resolved)?;
        }
        let tree = tree.unwrap_or(repo.root_tree(merge)?);
        if tree != repo.root_tree(onto)? {
            onto = replay.flat_copy(commit, onto, tree)?;
        }
    }
    // The order of neighbouring entries is no change of the merge's own.
    let rest = replay.flat_copy(merge, onto, repo.root_tree(merge)?)?;
    if Delta::of(repo, rest)? != Delta::default() {
        onto = rest;
    } else if resolved.is_empty() {
        return Ok(tip);
    }
    for &commit in &line[at + 1..] {
        onto = replay.flat_copy(commit, onto, repo.root_tree(commit)?)?;
    }
    Ok(onto)
}

/// `commit` on `onto`, with the `resolved` files as `merge` has them; or else the files in conflict.
fn with_resolved(
    replay: &Replay,
    commit: Oid,
    (onto, merge): (Oid, Oid),
    resolved: &[RepoPath],
) -> Result<Result<ObjectId, Vec<RepoPath>>> {
    let repo = replay.repo;
    let taking = |tree: Oid, from: Option<Oid>| -> Result<ObjectId> {
        let edit = |path: &RepoPath| {
            Ok(Edit {
                path: path.clone(),
                entry: repo.entry(from, path)?,
            })
        };
        repo.tree_with(
            Some(tree),
            &resolved.iter().map(edit).collect::<Result<Vec<_>>>()?,
        )
    };
    let under = replay.stand_in(taking(onto, repo.parent(commit)?)?)?;
    match replay.tree(commit, under.into())? {
        Ok(tree) => taking(replay.stand_in(tree)?, Some(merge)).map(Ok),
        Err(conflict) => Ok(Err(conflict.0)),
    }
}
