//! A session's commits that live on only inside the user's, as after a squash or an amend. Its
//! branch keeps the session's versions, since the user's may hold anybody's work.

use super::local::{Local, is_own};
use super::store::{Branch, Carried};
use crate::error::Result;
use crate::git::delta::Delta;
use crate::git::{Oid, Repo};
use crate::limits;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

/// Whether `commit` has taken the place of `source`, whose change is given.
fn holds(repo: &Repo, commit: Oid, source: Oid, change: &Delta) -> Result<bool> {
    Ok(repo.is_version_of(source, commit)? || change.is_mostly_in(&Delta::of(repo, commit)?))
}

/// The place of the commit with no branch in which alone `source` lives on.
pub(super) fn absorber(repo: &Repo, local: &Local, source: Oid) -> Result<Option<usize>> {
    let (change, mut found) = (Delta::of(repo, source)?, None);
    for (place, commit) in local.commits.iter().enumerate() {
        if !commit.only_catches_up && holds(repo, commit.id, source, &change)? {
            if commit.branch.is_some() {
                return Ok(None);
            }
            found = found.or(Some(place));
        }
    }
    Ok(found)
}

/// A commit of a session other than `caller` whose change `commit` holds.
pub(super) fn anothers_in(work: &Work, commit: Oid, caller: &Owner) -> Result<Option<Oid>> {
    let (repo, change) = (work.repo()?, Delta::of(work.repo()?, commit)?);
    for (id, owner, _) in work.ledger().state().commits.iter().rev() {
        if owner.session().is_some()
            && !is_own(work, caller, owner)
            && repo.gix().has_object(id.0)
            && Delta::of(repo, *id)?.is_mostly_in(&change)
        {
            return Ok(Some(*id));
        }
    }
    Ok(None)
}

/// What a later version of a commit has left out.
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
    let mut gone = Vec::new();
    for &Carried { source, copy } in &branch.commits {
        if let Some(copy) = copy.filter(|_| local.commits.iter().all(|it| it.id != source)) {
            gone.push((copy, repo.is_reached(copy, remote.as_slice())?));
        }
    }
    let has_unpublished = gone.iter().any(|(_, is_published)| !is_published);
    let Some(head) = local.head.commit.filter(|_| has_unpublished) else {
        return Ok(None);
    };
    // The user may have pushed the new version already.
    let candidates = repo.line(head, &[branch.base])?;
    let (mut absorbed, mut versions, mut unpublished) = (Delta::default(), Vec::new(), Vec::new());
    for (copy, is_published) in gone {
        let change = Delta::of(repo, copy)?;
        for &version in candidates.iter().rev().take(limits::GUARDED_COMMITS) {
            if holds(repo, version, copy, &change)? {
                absorbed.add(&change);
                versions.push(Delta::of(repo, version)?);
                unpublished.extend((!is_published).then_some((change, version)));
                break;
            }
        }
    }
    let taken_out = |path: &RepoPath| {
        let (_, version) = unpublished.iter().find(|it| it.0.paths().contains(&path))?;
        Some(TakenOut {
            version: *version,
            path: path.clone(),
        })
    };
    Ok(absorbed
        .paths_beyond(&versions)
        .into_iter()
        .find_map(taken_out))
}
