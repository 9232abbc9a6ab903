//! A snapshot to and from the form in which the ledger keeps it.

use super::{ChangedFile, Snapshot};
use crate::error::Result;
use crate::git::Head;
use crate::ledger::value::{ScannedFile, StoredSnapshot};
use crate::ledger::{ImageId, Images};

impl Snapshot {
    pub fn save(&self, images: &Images) -> Result<ImageId> {
        let files = self.files.iter().map(|(path, seen)| ScannedFile {
            path: path.clone(),
            image: seen.image,
            stamp: seen.stamp,
            tracked: seen.tracked,
            committed: seen.committed,
        });
        images.put_value(&StoredSnapshot {
            branch: self.head.branch.clone(),
            commit: self.head.commit,
            files: files.collect(),
            staged: Vec::from_iter(self.staged.clone()),
            hidden: Vec::from_iter(self.hidden.clone()),
        })
    }

    pub fn load(images: &Images, id: ImageId) -> Result<Self> {
        let stored: StoredSnapshot = images.get_value(id)?;
        let seen = |file: &ScannedFile| ChangedFile {
            image: file.image,
            stamp: file.stamp,
            tracked: file.tracked,
            committed: file.committed,
        };
        let files = stored
            .files
            .into_iter()
            .map(|file| (seen(&file), file.path));
        let (branch, commit) = (stored.branch, stored.commit);
        Ok(Self {
            head: Head { branch, commit },
            files: files.map(|(seen, path)| (path, seen)).collect(),
            staged: stored.staged.into_iter().collect(),
            hidden: stored.hidden.into_iter().collect(),
        })
    }
}
