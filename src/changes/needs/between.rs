//! The same question between commits: whether one would be broken without others that a branch leaves out.

use gix::ObjectId;

use super::committed::InCommit;
use super::delta::Delta;
use super::{borrow, find, is_text};
use crate::error::Result;
use crate::git::{Oid, Repo};
use crate::path::RepoPath;
use crate::{limits, text};

/// Something that only the commits left out provide.
pub struct Lack {
    /// In words.
    pub what: String,
    pub source: RepoPath,
    /// The one of them that brought it in, if one did so by itself.
    pub provider: Option<Oid>,
}

/// `copy` is the tree that `commit` gets on `onto`, without the commits `left_out`.
pub fn lack(
    repo: &Repo,
    commit: Oid,
    (onto, copy): (Oid, ObjectId),
    left_out: &[Oid],
) -> Result<Option<Lack>> {
    let read = |tree, path: &RepoPath| -> Result<Option<Vec<u8>>> {
        let content = repo
            .entry_in_tree(tree, path)?
            .map(|(mode, id)| repo.content_of(mode, id));
        Ok(content.transpose()?.filter(is_text).map(|it| it.bytes))
    };
    let delta = |from, to, path: &RepoPath| -> Result<Option<Delta>> {
        let before = read(from, path)?;
        Ok(read(to, path)?.map(|after| Delta::new(path, before, after)))
    };
    if left_out.is_empty() {
        return Ok(None);
    }
    let (base, mut own, mut locks) = (repo.root_tree(onto)?, Vec::new(), Vec::new());
    let edits = repo.edits_between(base, copy)?;
    for edit in edits.into_iter().take(limits::NEEDS_FILES) {
        match borrow::is_lock(&edit.path) {
            true => locks.push(edit.path),
            false => own.extend(delta(base, copy, &edit.path)?.filter(Delta::may_need)),
        }
    }
    if own.is_empty() && locks.is_empty() {
        return Ok(None);
    }
    let mut paths = std::collections::BTreeSet::new();
    for &other in left_out {
        paths.extend(repo.changed_between(repo.parent(other)?, other)?);
    }
    // Only the states that its tool wrote are sound.
    if let Some(source) = locks.into_iter().find(|it| paths.contains(it)) {
        let what = "the lock file that it was made from".to_owned();
        return Ok(Some(Lack {
            what,
            source,
            provider: None,
        }));
    }
    let mut rest = Vec::new();
    for path in paths.iter().take(limits::NEEDS_FILES) {
        let left = delta(copy, repo.root_tree(commit)?, path)?;
        rest.extend(left.filter(|it| it.before.as_ref() != Some(&it.after)));
    }
    let committed = InCommit::new(repo, Some(onto));
    let Some(need) = find::needs(&own, &rest, &committed).into_iter().next() else {
        return Ok(None);
    };
    let mut provider = None;
    // Of a file that the copy lacks, it needs all.
    let has_source = repo.entry_in_tree(copy, &need.source)?.is_some();
    for &other in left_out.iter().filter(|_| has_source) {
        let Some(parent) = repo.parent(other)? else {
            continue;
        };
        let change = delta(
            repo.root_tree(parent)?,
            repo.root_tree(other)?,
            &need.source,
        )?;
        let needs = find::needs(&own, change.as_slice(), &committed);
        if needs.iter().any(|it| it.name == need.name) {
            provider = Some(other);
            break;
        }
    }
    Ok(Some(Lack {
        what: format!("`{}`", text::plain(&need.name)),
        source: need.source,
        provider,
    }))
}
