//! A pull keeps no merges, so what one did beyond merging has to be found, and put into ordinary
//! commits.

use gix::ObjectId;

use crate::error::Result;
use crate::git::delta::Delta;
use crate::git::{Edit, Oid};
use crate::path::RepoPath;
use crate::replay::Replay;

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
        let change = (repo.parent(commit)?, commit);
        let tree = resolve(replay, change, (onto, merge), &mut resolved)?;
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

/// A commit that does what `merge` did beyond merging and resolving conflicts, if that is anything.
pub fn own_change(replay: &Replay, merge: Oid) -> Result<Option<Oid>> {
    let repo = replay.repo;
    let [first, merged] = repo.commit(merge)?.parents[..] else {
        return Ok(None);
    };
    let base = repo
        .gix()
        .merge_base(first, merged)?
        .map(|it| Oid(it.detach()));
    let plain = resolve(
        replay,
        (base, Oid(merged)),
        (Oid(first), merge),
        &mut Vec::new(),
    )?;
    if plain == repo.root_tree(merge)? {
        return Ok(None);
    }
    let change = replay.flat_copy(merge, replay.stand_in(plain)?, repo.root_tree(merge)?)?;
    Ok((Delta::of(repo, change)? != Delta::default()).then_some(change))
}

/// The tree of `onto` with the change between two commits. The `resolved` files are as `merge` has
/// them, and those that conflict are added to these.
fn resolve(
    replay: &Replay,
    (from, to): (Option<Oid>, Oid),
    (onto, merge): (Oid, Oid),
    resolved: &mut Vec<RepoPath>,
) -> Result<ObjectId> {
    let repo = replay.repo;
    for _ in 0..2 {
        let taking = |tree: Oid, source: Option<Oid>| -> Result<ObjectId> {
            let edit = |path: &RepoPath| {
                Ok(Edit {
                    path: path.clone(),
                    entry: repo.entry(source, path)?,
                })
            };
            let edits = resolved.iter().map(edit).collect::<Result<Vec<_>>>()?;
            repo.tree_with(Some(tree), &edits)
        };
        let under = replay.stand_in(taking(onto, from)?)?;
        match replay.apply(from, Some(to), under.into())? {
            Ok(tree) => return taking(replay.stand_in(tree)?, Some(merge)),
            Err(conflict) => resolved.extend(conflict.0),
        }
    }
    repo.root_tree(merge)
}
