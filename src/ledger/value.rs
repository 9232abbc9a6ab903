//! What is too large for a record, and so is saved as an image that the record names.

use bstr::BString;
use minicbor::{Decode, Encode};

use super::encoding::branch;
use super::{Image, ImageId, Images, Stamp};
use crate::error::{Context, Result};
use crate::git::Oid;
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};

/// CBOR's own magic number. No value of format 1 starts like this.
const MAGIC: &[u8] = &[0xd9, 0xd9, 0xf7];

pub trait Value: Encode<()> + for<'b> Decode<'b, ()> {
    /// A migration leaves images as they are, so one of format 1 is converted when it is read.
    fn from_format_1(bytes: &[u8]) -> Option<Self>;
}

impl Images {
    pub fn put_value(&self, value: &impl Value) -> Result<ImageId> {
        let mut bytes = MAGIC.to_vec();
        minicbor::encode(value, &mut bytes)?;
        self.put(&bytes)
    }

    pub fn get_value<T: Value>(&self, id: ImageId) -> Result<T> {
        let bytes = self.get(id)?;
        let value = match bytes.strip_prefix(MAGIC) {
            Some(cbor) => minicbor::decode(cbor).ok(),
            None => T::from_format_1(&bytes),
        };
        value.with_context(|| format!("the saved copy {id:?} makes no sense"))
    }
}

#[rustfmt::skip]
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct CommandText {
    #[n(0)] pub text: String,
    #[cbor(n(1), with = "minicbor::bytes")] pub cwd: Vec<u8>,
}

/// What a scan found.
#[rustfmt::skip]
#[derive(Encode, Decode)]
pub struct StoredSnapshot {
    #[cbor(n(0), with = "branch")] pub branch: Option<BString>,
    #[n(1)] pub commit: Option<Oid>,
    #[n(2)] pub files: Vec<ScannedFile>,
    #[n(3)] pub staged: Vec<(RepoPath, Image)>,
    #[n(4)] pub hidden: Vec<RepoPath>,
}

#[rustfmt::skip]
#[derive(Encode, Decode)]
pub struct ScannedFile {
    #[n(0)] pub path: RepoPath,
    #[n(1)] pub image: Image,
    #[n(2)] pub stamp: Stamp,
    #[n(3)] pub tracked: bool,
    #[n(4)] pub committed: bool,
}

/// Names a change within one [`StoredWeave`]. Older changes have lower numbers.
pub type ChangeNumber = i64;

/// Who added and who removed each of a file's lines.
#[rustfmt::skip]
#[derive(Encode, Decode)]
pub struct StoredWeave {
    #[n(0)] pub runs: Vec<StoredRun>,
    #[n(1)] pub body: WholeFile<StoredBody>,
    #[n(2)] pub executable: WholeFile<bool>,
    #[n(3)] pub authors: Vec<StoredAuthor>,
    /// Each change, with its author's index.
    #[n(4)] pub changes: Vec<(ChangeNumber, usize)>,
    /// The first one's lines could not be told for certain from the second's.
    #[n(5)] pub ambiguous: Vec<(ChangeNumber, ChangeNumber)>,
    #[cbor(n(6), default)] pub tombstones: Tombstones,
}

#[rustfmt::skip]
#[derive(Encode, Decode)]
pub struct StoredRun {
    #[cbor(n(0), with = "minicbor::bytes")] pub text: Vec<u8>,
    /// `None` for lines of HEAD.
    #[n(1)] pub added_by: Option<ChangeNumber>,
    #[n(2)] pub removed_by: Option<ChangeNumber>,
}

/// A property that is owned whole.
#[rustfmt::skip]
#[derive(Encode, Decode)]
pub struct WholeFile<T> {
    #[n(0)] pub head: T,
    #[n(1)] pub disk: T,
    #[n(2)] pub by: Vec<ChangeNumber>,
}

/// What kind of thing a path holds, with a fingerprint of all but text.
#[rustfmt::skip]
#[derive(Encode, Decode)]
pub enum StoredBody {
    #[n(0)] Absent,
    #[n(1)] Text,
    #[n(2)] Binary(#[n(0)] u128),
    #[n(3)] Symlink(#[n(0)] u128),
    #[n(4)] Gitlink(#[n(0)] u128),
}

#[rustfmt::skip]
#[derive(Encode, Decode)]
pub struct StoredAuthor {
    #[n(0)] pub owner: Owner,
    /// The change only came while this command of the owner's ran.
    #[n(1)] pub unsure_during: Option<String>,
    /// The other sessions whose commands were running then.
    #[cbor(n(2), default)] pub also: Vec<(SessionId, String)>,
}

/// Work that was taken away, and keeps its owner if it is put back. The rest stands without this.
#[rustfmt::skip]
#[derive(Default, Encode, Decode)]
pub struct Tombstones {
    /// Added lines, each before the run with that index, and the step that took them.
    #[n(0)] pub lines: Vec<(usize, StoredRun, u64)>,
    /// Undone removals: of the run with that index, by that change, in that step.
    #[n(1)] pub removals: Vec<(usize, ChangeNumber, u64)>,
    #[n(2)] pub body: Vec<(StoredBody, Vec<ChangeNumber>, u64)>,
    #[n(3)] pub executable: Vec<(bool, Vec<ChangeNumber>, u64)>,
}
