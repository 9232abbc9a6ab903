//! Judges the replacement of a whole file. It may be meant, so only the first try is refused.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::context::GuardContext;
use super::finding::{Finding, Harm, Object};
use super::relations::Relation;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Checkout, Content, Mode, Oid, lines};
use crate::ledger::OnDisk;
use crate::ownership::{Step, Version, Weave};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Filling, Script};
use crate::{limits, path};

/// The files of one checkout that a call replaces or deletes.
pub struct Replaced {
    files: Vec<(RepoPath, Filling)>,
    /// The `rm` that its patches' deletions come to.
    pub removal: Option<Script>,
}

impl Replaced {
    pub fn of(
        context: &GuardContext,
        by_script: Vec<(PathBuf, Filling)>,
        by_edit: &[(RepoPath, Filling)],
    ) -> Self {
        let (work, root, mut files) = (context.work, &context.checkout().root, by_edit.to_vec());
        for (file, filling) in by_script {
            let file = path::follow(&file);
            match (context.checkout().locate(&file), filling) {
                (Some(folder), Filling::CopyOf(from)) if file.is_dir() => {
                    for path in context.paths().iter().filter(|it| folder.covers(it)) {
                        let source = path
                            .as_path()
                            .strip_prefix(folder.as_path())
                            .map(|it| from.join(it));
                        let source = source.ok().filter(|it| it.is_file());
                        files.extend(source.map(|it| (path.clone(), Filling::CopyOf(it))));
                    }
                }
                (Some(path), filling)
                    if Checkout::holding(&file).is_some_and(|it| it.0.root == *root) =>
                {
                    files.push((path, filling))
                }
                _ => {}
            }
        }
        let is_own = |path: &RepoPath| {
            work.read(path)
                .is_ok_and(|found| context.is_solely_callers(path, &found))
        };
        let deleted = files.extract_if(.., |it| matches!(it.1, Filling::Nothing));
        let deleted = Vec::from_iter(deleted.map(|it| it.0).filter(|path| !is_own(path)));
        let operands = deleted.iter().map(|path| path.as_path().as_os_str());
        let argv = Vec::from_iter(["rm", "--"].map(OsStr::new).into_iter().chain(operands));
        let removal = (!deleted.is_empty()).then(|| Script::from_argv(&argv, root));
        Self { files, removal }
    }

    pub fn judge(&self, context: &GuardContext) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (path, filling) in &self.files {
            findings.extend(judge(context, path, filling)?);
        }
        Ok(findings)
    }
}

/// An edit tool's call comes through here, so the repository stays closed unless lines go that may
/// not be the caller's.
fn judge(context: &GuardContext, path: &RepoPath, filling: &Filling) -> Result<Vec<Finding>> {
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
    let is_own = context.is_solely_callers(path, &found);
    let copied = match filling {
        Filling::CopyOf(source) => OnDisk::read(&path::follow(source))?.content,
        _ => None,
    };
    let bytes = match filling {
        Filling::Text(text) => Some(text.as_slice()),
        _ => copied.as_ref().map(|it| it.bytes.as_slice()),
    };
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
    let new = bytes.and_then(|it| version(it).or_log());
    let finding = |harm, owner| Finding::once(harm, owner, Object::File(path.clone()));
    let mut erased = context.erased_by(path, new.as_ref())?;
    if !erased.is_empty() && context.is_of_own_operation(path)? {
        erased.retain(|it| context.relations.of(it) != Relation::Bystander);
    }
    let mut findings = Vec::from_iter(erased.into_iter().map(|owner| finding(Harm::Erase, owner)));
    if let (Some(old), Some(new)) = (old, &new)
        && let Some(old) = version(&old.bytes).or_log()
    {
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
    let parent = context.work.repo()?.parent(commit).or_log().flatten();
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
