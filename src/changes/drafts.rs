//! Staged versions of an owner's work: knowing them, and taking them out of the index.

use gix::ObjectId;
use gix::objs::Kind;

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Content;
use crate::git::index::{Index, index_info};
use crate::git::merge::{Merged, merge};
use crate::path::RepoPath;
use crate::record::replace::NewFile;
use crate::session::Owner;
use crate::work::Work;

/// Whether the file was once exactly this blob, by a recorded write of the owner's.
pub fn wrote(work: &Work, owner: &Owner, path: &RepoPath, blob: ObjectId) -> bool {
    let is_blob = |image| -> Result<bool> {
        let content = work.contents().on_disk_form(path, image)?;
        Ok(blob_of(work, path, content.as_ref())? == Some(blob))
    };
    let log = work.log_of(path);
    let mut own = log.writes().rev().filter(|(_, write)| write.by == *owner);
    own.any(|(_, write)| is_blob(write.after.image).or_log() == Some(true))
}

fn blob_of(work: &Work, path: &RepoPath, content: Option<&Content>) -> Result<Option<ObjectId>> {
    let hash = |content| {
        let stored = work.contents().checked_in(path, content, None)?;
        work.repo()?.hash(Kind::Blob, &stored.bytes)
    };
    content.map(hash).transpose()
}

/// What takes an owner's discarded work out of the index too.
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
        owner: &Owner,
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
                    || blob.is_some_and(|blob| wrote(work, owner, path, blob)))
            {
                plan.whole.push(path.clone());
                continue;
            }
            let stored = |it| work.contents().checked_in(path, it, head);
            let found = file.found.content.as_ref().map(stored).transpose()?;
            let rest = file.content.as_ref().map(stored).transpose()?;
            let staged = staged.entry.map(|(mode, id)| repo.content_of(mode, id));
            let staged = staged.transpose()?;
            let Merged { content, .. } = merge(found.as_ref(), staged.as_ref(), rest.as_ref());
            if content == repo.content(head, path)? {
                plan.whole.push(path.clone());
                continue;
            }
            plan.unexplained
                .extend((content != rest).then(|| path.clone()));
            let part = content.filter(|it| Some(it) != staged.as_ref());
            plan.parts.extend(part.map(|it| (path.clone(), it)));
        }
        Ok(plan)
    }

    pub fn apply(&self, work: &Work) -> Result<()> {
        let (repo, mut records) = (work.repo()?, Vec::new());
        for (path, content) in &self.parts {
            records.extend(index_info(repo, path, Some(repo.store(content)?)));
        }
        for path in &self.whole {
            records.extend(index_info(
                repo,
                path,
                repo.entry(work.head()?.commit, path)?,
            ));
        }
        repo.update_index(&records)
    }
}
