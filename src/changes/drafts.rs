//! Staged versions that are only an earlier state of their owner's work.

use gix::ObjectId;
use gix::objs::Kind;

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::index::Index;
use crate::git::{self, Content};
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

/// Those of the files that are staged as they were found or as the owner once wrote them, and those
/// that are staged in any other way. The `shared` ones hold others' work too, and are of the second kind.
pub(super) fn staged(
    work: &Work,
    owner: &Owner,
    files: &[NewFile],
    shared: &[RepoPath],
) -> Result<[Vec<RepoPath>; 2]> {
    let (repo, mut drafts, mut others) = (work.repo()?, Vec::new(), Vec::new());
    let staged = Index::read(repo)?.staged(repo, files.iter().map(|it| &it.path))?;
    for (NewFile { path, found, .. }, staged) in files.iter().zip(staged) {
        let blob = staged.entry.map(|(_, blob)| blob);
        // An unmerged file is listed with no entry.
        if staged.entry == repo.entry(work.head()?.commit, path)? || staged.listed != blob.is_some()
        {
            continue;
        }
        let is_draft = blob == blob_of(work, path, found.content.as_ref())?
            || blob.is_some_and(|blob| wrote(work, owner, path, blob));
        if is_draft && !shared.contains(path) {
            &mut drafts
        } else {
            &mut others
        }
        .push(path.clone());
    }
    Ok([drafts, others])
}

pub(super) fn unstage(work: &Work, paths: &[RepoPath]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let mut reset = git::command(work.checkout());
    reset.args([
        "--literal-pathspecs",
        "reset",
        "-q",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
    ]);
    git::output(
        &mut reset,
        &bstr::join("\0", paths.iter().map(RepoPath::as_bytes)),
    )
    .map(drop)
}
