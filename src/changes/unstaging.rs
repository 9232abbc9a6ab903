//! Takes discarded lines out of the index, so that no plain `git commit` brings them back.

use gix::ObjectId;

use super::Request;
use super::drafts::{blob_of, is_blob, wrote};
use super::select::choose;
use crate::error::Result;
use crate::git::index::Index;
use crate::git::{Content, Edit, Mode, lines};
use crate::ledger::Position;
use crate::ownership::{Choice, Version, Weave};
use crate::path::RepoPath;
use crate::record::replace::NewFile;
use crate::work::{Fold, Work};

#[derive(Default)]
pub(super) struct Unstaging {
    /// To be as HEAD has them.
    pub whole: Vec<RepoPath>,
    /// Staged versions with others' work, as they are to be.
    parts: Vec<(RepoPath, Content)>,
    /// Staged versions that the disk does not explain, and so may hold earlier lines of the owner's.
    pub unexplained: Vec<RepoPath>,
}

impl Unstaging {
    /// `shared` are those of the files that hold others' work too.
    pub fn plan(
        work: &Work,
        request: &Request,
        files: &[NewFile],
        shared: &[RepoPath],
    ) -> Result<Self> {
        let (repo, head, mut plan) = (work.repo()?, work.head()?.commit, Self::default());
        let all_staged = Index::read(repo)?.staged(repo, files.iter().map(|it| &it.path))?;
        for (file, staged) in files.iter().zip(all_staged) {
            let (path, blob) = (&file.path, staged.entry.map(|(_, blob)| blob));
            // An unmerged file is listed with no entry.
            if staged.entry == repo.entry(head, path)? || staged.listed != blob.is_some() {
                continue;
            }
            if !shared.contains(path)
                && (blob == blob_of(work, path, file.found.content.as_ref())?
                    || blob.is_some_and(|blob| wrote(work, &request.owner, path, blob)))
            {
                plan.whole.push(path.clone());
                continue;
            }
            match blob
                .map(|it| split_as_staged(work, request, path, it))
                .transpose()?
                .flatten()
            {
                Some(Choice::Nothing) => {}
                Some(Choice::Head) => plan.whole.push(path.clone()),
                Some(Choice::Part(Version::Text { mode, bytes })) => {
                    plan.parts.push((path.clone(), Content { mode, bytes }))
                }
                _ => plan.merge(work, file, staged.entry)?,
            }
        }
        Ok(plan)
    }

    /// For a staged version that is not on record: the same change as on disk.
    fn merge(
        &mut self,
        work: &Work,
        file: &NewFile,
        staged: Option<(Mode, ObjectId)>,
    ) -> Result<()> {
        let (repo, head, path) = (work.repo()?, work.head()?.commit, &file.path);
        let stored = |it| work.contents().checked_in(path, it, head);
        let found = file.found.content.as_ref().map(stored).transpose()?;
        let rest = file.content.as_ref().map(stored).transpose()?;
        let staged = staged.map(|(mode, id)| repo.content_of(mode, id));
        let staged = staged.transpose()?;
        let content = match (&found, &staged, &rest) {
            _ if staged == found => rest.clone(),
            (Some(found), Some(staged), Some(rest)) => Some(without(staged, found, rest)),
            _ => staged.clone(),
        };
        if content == repo.content(head, path)? {
            self.whole.push(path.clone());
            return Ok(());
        }
        self.unexplained
            .extend((content != rest).then(|| path.clone()));
        let part = content.filter(|it| Some(it) != staged.as_ref());
        self.parts.extend(part.map(|it| (path.clone(), it)));
        Ok(())
    }

    pub fn apply(&self, work: &Work) -> Result<()> {
        let (repo, head, mut edits) = (work.repo()?, work.head()?.commit, Vec::new());
        for (path, content) in &self.parts {
            let (entry, path) = (Some(repo.store(content)?), path.clone());
            edits.push(Edit { path, entry });
        }
        for path in &self.whole {
            let (entry, path) = (repo.entry(head, path)?, path.clone());
            edits.push(Edit { path, entry });
        }
        repo.update_index(&edits)
    }
}

/// What a discard would have left, when the file on disk was this blob under the same HEAD.
fn split_as_staged(
    work: &Work,
    request: &Request,
    path: &RepoPath,
    blob: ObjectId,
) -> Result<Option<Choice>> {
    let (log, contents) = (work.live_log_of(path), work.contents());
    let committed = contents.blob_in(work.head()?.commit, path)?;
    let last = log.entries.iter().rposition(|entry| {
        entry.event.states().is_some_and(|(_, state)| {
            contents.blob_in(state.head, path).ok() == Some(committed)
                && is_blob(work, path, state.image, blob)
        })
    });
    let Some(last) = last else {
        return Ok(None);
    };
    let mut fold = Fold::of(work, path, &log, Position::default())?;
    log.entries[..=last]
        .iter()
        .try_for_each(|entry| fold.apply(entry))?;
    let split = |weave| choose(work, request, weave, Weave::without, request.on_doubt(path)).ok();
    Ok(fold.weave().and_then(split))
}

/// `staged` with the change from `found` to `rest`, or as it is if git's merge would conflict.
fn without(staged: &Content, found: &Content, rest: &Content) -> Content {
    let is_text = [staged, found, rest]
        .iter()
        .all(|it| lines::is_mergeable(&it.bytes));
    let merged = is_text.then(|| lines::merge(&found.bytes, &staged.bytes, &rest.bytes));
    Content {
        mode: staged.mode,
        bytes: merged.flatten().unwrap_or_else(|| staged.bytes.clone()),
    }
}
