//! A session's commits that live on only inside the user's, as after a squash or an amend. Its
//! branch keeps the session's versions, since the user's may hold anybody's work.

use super::local::Local;
use super::store::{Branch, Carried};
use crate::error::Result;
use crate::git::delta::Delta;
use crate::git::{Oid, Repo};
use crate::path::RepoPath;

/// The place of the commit with no branch in which alone `source` lives on.
pub(super) fn absorber(repo: &Repo, local: &Local, source: Oid) -> Result<Option<usize>> {
    let (change, mut found) = (Delta::of(repo, source)?, None);
    for (place, commit) in local.commits.iter().enumerate() {
        if !commit.only_catches_up
            && (repo.is_version_of(source, commit.id)?
                || change.is_mostly_in(&Delta::of(repo, commit.id)?))
        {
            if commit.branch.is_some() {
                return Ok(None);
            }
            found = found.or(Some(place));
        }
    }
    Ok(found)
}

/// What the user's version of a commit has left out.
pub struct TakenOut {
    pub version: Oid,
    pub path: RepoPath,
}

/// The first such change that a push would publish. `remote` is what has been published.
pub fn taken_out(
    repo: &Repo,
    local: &Local,
    branch: &Branch,
    remote: Option<Oid>,
) -> Result<Option<TakenOut>> {
    let (mut absorbed, mut unpublished) = (Delta::default(), Vec::new());
    let mut versions = Vec::new();
    for &Carried { source, copy } in &branch.commits {
        if let Some(copy) = copy
            && local.commits.iter().all(|it| it.id != source)
            && let Some(place) = absorber(repo, local, copy)?
        {
            let (change, version) = (Delta::of(repo, copy)?, local.commits[place].id);
            absorbed.add(&change);
            versions.push(Delta::of(repo, version)?);
            if !repo.is_reached(copy, remote.as_slice())? {
                unpublished.push((change, version));
            }
        }
    }
    Ok(absorbed
        .paths_beyond(&versions)
        .into_iter()
        .find_map(|path| {
            let (_, version) = unpublished.iter().find(|it| it.0.paths().contains(&path))?;
            Some(TakenOut {
                version: *version,
                path: path.clone(),
            })
        }))
}
