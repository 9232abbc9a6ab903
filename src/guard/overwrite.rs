//! Judges the replacement of a whole file. It may be meant, so only the first try is refused.

use super::context::GuardContext;
use super::verdict::{Finding, Harm, Object, Relation};
use crate::error::Result;
use crate::git::{Content, Mode, Oid, lines};
use crate::limits;
use crate::ownership::{Step, Version, Weave};
use crate::path::RepoPath;
use crate::session::Owner;

/// `bytes` is the new content, where that is known. An edit tool's call comes through here, so the
/// repository stays closed unless lines go that may not be the caller's.
pub fn judge(
    context: &GuardContext,
    path: &RepoPath,
    bytes: Option<&[u8]>,
) -> Result<Vec<Finding>> {
    let (work, log) = (context.work, context.work.live_log_of(path));
    if log.is_empty()
        && context
            .checkout()
            .absolute(path)
            .symlink_metadata()
            .is_err()
    {
        return Ok(Vec::new());
    }
    let (found, commits) = (work.read(path)?, unseen_commits(context, path));
    let is_own = context
        .caller
        .session()
        .is_some_and(|id| log.is_solely(id, found.image));
    let old = found.content.as_ref();
    let only_adds = |(old, new): (&Content, &[u8])| {
        lines::hunks(&old.bytes, new)
            .into_iter()
            .all(|it| it.before.is_empty())
    };
    if commits.is_empty() && (is_own || log.is_empty() && old.zip(bytes).is_some_and(only_adds))
        || work.is_ignored(path)?
    {
        return Ok(Vec::new());
    }
    let head = work.head()?.commit;
    let version = |bytes: &[u8]| -> Result<Version> {
        let content = Content {
            mode: old.map_or(Mode::File, |it| it.mode),
            bytes: bytes.to_vec(),
        };
        let Content { mode, bytes } = work.contents().checked_in(path, &content, head)?;
        Ok(Version::of(mode, bytes))
    };
    let new = bytes.map(version).transpose()?;
    let finding = |harm, owner| Finding {
        harm,
        owner,
        object: Object::File(path.clone()),
        once: true,
    };
    let erased = context.stakes().erased_by(path, new.as_ref())?;
    let mut findings = Vec::from_iter(erased.into_iter().map(|owner| finding(Harm::Erase, owner)));
    if let (Some(old), Some(new)) = (old, &new) {
        let old = version(&old.bytes)?;
        for (commit, maker) in commits {
            if undoes(context, path, (commit, maker), [&old, new])? {
                findings.push(finding(Harm::Undo, maker.clone()));
            }
        }
    }
    Ok(findings)
}

/// Other sessions' commits since the caller began, or since it last wrote the file. Reads are not
/// recorded, so it may have seen them all the same.
fn unseen_commits<'a>(context: &GuardContext<'a>, path: &RepoPath) -> Vec<(Oid, &'a Owner)> {
    let (work, caller) = (context.work, context.caller);
    let log = work.log_of(path);
    let written = log.writes().rfind(|(_, write)| write.by == *caller);
    let seen = written.map_or(work.sessions().began(caller), |(entry, _)| entry.at);
    let commits = work.ledger().state().commits.iter().rev();
    commits
        .filter(|(_, maker, at)| *at > seen && context.relations.of(maker) != Relation::Own)
        .take(limits::STALE_INDEX_COMMITS)
        .map(|(commit, maker, _)| (*commit, maker))
        .collect()
}

/// Whether a change from the `old` file to the `new` takes back some of what a commit did to it.
fn undoes(
    context: &GuardContext,
    path: &RepoPath,
    (commit, maker): (Oid, &Owner),
    [old, new]: [&Version; 2],
) -> Result<bool> {
    let contents = context.work.contents();
    let parent = context.stakes().parents(commit)?.first().copied();
    if contents.blob_in(parent, path)? == contents.blob_in(Some(commit), path)? {
        return Ok(false);
    }
    let base = contents.committed_version(path, parent)?;
    let mut weave = Weave::new(path, &base);
    weave.advance(Step::new(
        &base,
        &contents.committed_version(path, Some(commit))?,
        maker.clone(),
    ));
    weave.advance(Step::new(&base, old, Owner::User));
    let outcome = weave.advance(Step::new(&base, new, context.caller.clone()));
    Ok(outcome.removed.contains(maker))
}
