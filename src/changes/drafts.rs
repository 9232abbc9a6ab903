//! Staged versions that are only an earlier state of their owner's work.

use gix::ObjectId;
use gix::objs::Kind;

use crate::debug::OrLog;
use crate::error::Result;
use crate::git::Content;
use crate::ledger::Image;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

/// Whether the file was once exactly this blob, by a recorded write of the owner's.
pub fn wrote(work: &Work, owner: &Owner, path: &RepoPath, blob: ObjectId) -> bool {
    let log = work.log_of(path);
    let mut own = log.writes().rev().filter(|(_, write)| write.by == *owner);
    own.any(|(_, write)| is_blob(work, path, write.after.image, blob))
}

pub(super) fn is_blob(work: &Work, path: &RepoPath, image: Image, blob: ObjectId) -> bool {
    let content = work.contents().on_disk_form(path, image);
    content
        .and_then(|it| blob_of(work, path, it.as_ref()))
        .or_log()
        == Some(Some(blob))
}

pub(super) fn blob_of(
    work: &Work,
    path: &RepoPath,
    content: Option<&Content>,
) -> Result<Option<ObjectId>> {
    let hash = |content| {
        let stored = work.contents().checked_in(path, content, None)?;
        work.repo()?.hash(Kind::Blob, &stored.bytes)
    };
    content.map(hash).transpose()
}
