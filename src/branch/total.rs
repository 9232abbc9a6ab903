//! All that one owner has done since the upstream, committed or not. Nothing is written.

use std::collections::{BTreeMap, BTreeSet};

use super::local::Local;
use super::store::Branches;
use crate::error::Result;
use crate::git::{Content, Oid};
use crate::path::RepoPath;
use crate::replay::{self, Gap};
use crate::session::Owner;
use crate::work::Work;

pub struct Total {
    /// The commit under the unpushed ones.
    pub base: Option<Oid>,
    pub files: BTreeMap<RepoPath, Option<Content>>,
    /// The files that hold others' commits too, since the owner's work builds on those.
    pub mixed: BTreeSet<RepoPath>,
}

/// `uncommitted` is the owner's work on top of HEAD.
pub fn total(
    work: &Work,
    owner: &Owner,
    uncommitted: Vec<(RepoPath, Option<Content>)>,
) -> Result<Total> {
    let (repo, local) = (work.repo()?, Local::read(work, &Branches::default())?);
    let base = match local.upstream_commit().zip(local.head.commit) {
        Some((upstream, head)) => repo
            .gix()
            .merge_base(upstream.0, head.0)?
            .map(|it| Oid(it.detach())),
        None => local.start_of(work, owner)?,
    };
    let (mut files, mut mixed) = (BTreeMap::new(), BTreeSet::new());
    let mut apply = |path: RepoPath, from: Option<Oid>, changed: Option<Content>| -> Result<()> {
        let there = files
            .remove(&path)
            .map_or_else(|| repo.content(base, &path), Ok)?;
        let before = repo.content(from, &path)?;
        let merged = replay::merge(
            &path,
            before.as_ref(),
            there.as_ref(),
            changed.as_ref(),
            Gap::LeftOut,
        );
        mixed.extend(merged.is_none().then(|| path.clone()));
        files.insert(path, merged.unwrap_or(changed));
        Ok(())
    };
    for commit in local.own(work, owner) {
        for path in repo.changed_between(commit.parent, commit.id)? {
            let changed = repo.content(commit.id, &path)?;
            apply(path, Some(commit.parent), changed)?;
        }
    }
    for (path, changed) in uncommitted {
        apply(path, local.head.commit, changed)?;
    }
    Ok(Total { base, files, mixed })
}
