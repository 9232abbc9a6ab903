//! The index file, cut into entries and extensions (see gitformat-index(5)).

use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

use gix::ObjectId;
use gix::index::entry::Flags;

use super::Staged;
use crate::error::{Context, Error, Result};
use crate::git::Repo;

pub(super) const HEADER: usize = 12;
/// Offsets into an entry.
pub(super) const MTIME: usize = 8;
pub(super) const MODE: usize = 24;
pub(super) const SIZE: usize = 36;
pub(super) const ID: usize = 40;

/// git's index at one moment.
#[derive(Default)]
pub struct Index {
    /// Kept open so that its inode is not reused: the same inode then means the same index.
    file: Option<(File, Metadata)>,
    bytes: Vec<u8>,
    pub(super) version: u32,
    hash_len: usize,
    pub(super) spans: Vec<EntrySpan>,
    /// Version 4 abbreviates paths; here they are in full.
    expanded_paths: Vec<u8>,
    extensions: Vec<([u8; 4], Range<usize>)>,
}

/// Where an entry and its path are.
pub(super) struct EntrySpan {
    bytes: Range<u32>,
    path: Range<u32>,
}

impl Index {
    /// The index as it is now. It is read again only when git has replaced it.
    pub fn read(repo: &Repo) -> Result<Rc<Self>> {
        let path = repo.checkout().git_dir.join("index");
        if let Some(index) = repo.raw_index.borrow().as_ref()
            && let (Some((_, then)), Ok(now)) = (&index.file, path.metadata())
            && (then.ino(), then.len()) == (now.ino(), now.len())
        {
            return Ok(Rc::clone(index));
        }
        let index = Rc::new(Self::open(&path, repo.gix().object_hash())?);
        repo.raw_index.replace(Some(Rc::clone(&index)));
        Ok(index)
    }

    pub(super) fn open(path: &Path, hash: gix::hash::Kind) -> Result<Self> {
        let mut index = Self {
            version: 2,
            hash_len: hash.len_in_bytes(),
            ..Self::default()
        };
        match index.load(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            loaded => {
                loaded.context("cannot read git's index")?;
                index.cut().ok_or_else(|| {
                    Error::new("git's index is damaged").hint("`git status` may say more")
                })?;
            }
        }
        Ok(index)
    }

    fn load(&mut self, path: &Path) -> io::Result<()> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        file.read_to_end(&mut self.bytes)?;
        self.file = Some((file, metadata));
        Ok(())
    }

    fn cut(&mut self) -> Option<()> {
        let body = self
            .bytes
            .get(..self.bytes.len().checked_sub(self.hash_len)?)?;
        self.version =
            number(body.strip_prefix(b"DIRC")?, 0).filter(|version| (2..=4).contains(version))?;
        let count = number(body, 8)? as usize;
        self.spans.reserve(count.min(body.len() / ID));
        let (mut at, mut previous) = (HEADER, 0..0);
        for _ in 0..count {
            let flags_at = at + ID + self.hash_len;
            let flags = u16::from_be_bytes(*body.get(flags_at..)?.first_chunk()?);
            let path_at = flags_at + if flags & 0x4000 == 0 { 2 } else { 4 };
            let rest = body.get(path_at..)?;
            let (path, end) = if self.version == 4 {
                let (dropped, used) = read_varint(rest)?;
                let suffix = &rest[used..used + memchr::memchr(0, &rest[used..])?];
                let start = self.expanded_paths.len();
                let kept = previous.len().checked_sub(dropped)?;
                self.expanded_paths
                    .extend_from_within(previous.start..previous.start + kept);
                self.expanded_paths.extend(suffix);
                previous = start..self.expanded_paths.len();
                (previous.clone(), path_at + used + suffix.len() + 1)
            } else {
                let length = match usize::from(flags & 0xfff) {
                    0xfff => memchr::memchr(0, rest)?,
                    length => length,
                };
                (
                    path_at..path_at + length,
                    at + padded(path_at - at + length),
                )
            };
            body.get(..end)?;
            self.spans.push(EntrySpan {
                bytes: narrow(at..end)?,
                path: narrow(path)?,
            });
            at = end;
        }
        while at < body.len() {
            let data = at + 8..at + 8 + number(body, at + 4)? as usize;
            self.extensions
                .push((*body[at..].first_chunk()?, data.clone()));
            at = data.end;
        }
        (at == body.len()).then_some(())
    }

    /// An extension with a lower-case name changes what the entries mean.
    pub(super) fn needs_git(&self) -> bool {
        self.extensions
            .iter()
            .any(|(name, _)| !name[0].is_ascii_uppercase())
    }

    pub(super) fn extensions(&self) -> impl Iterator<Item = (&[u8; 4], &[u8])> {
        self.extensions
            .iter()
            .map(|(name, data)| (name, &self.bytes[data.clone()]))
    }

    pub(super) fn entry(&self, span: &EntrySpan) -> &[u8] {
        &self.bytes[span.bytes.start as usize..span.bytes.end as usize]
    }

    pub(super) fn path(&self, span: &EntrySpan) -> &[u8] {
        let paths = if self.version == 4 {
            &self.expanded_paths
        } else {
            &self.bytes
        };
        &paths[span.path.start as usize..span.path.end as usize]
    }

    /// The entry without its path: stat data, id and flags.
    pub(super) fn fixed_part(&self, span: &EntrySpan) -> &[u8] {
        let entry = self.entry(span);
        let flags_at = ID + self.hash_len;
        &entry[..flags_at + if entry[flags_at] & 0x40 == 0 { 2 } else { 4 }]
    }

    pub(super) fn id(&self, span: &EntrySpan) -> ObjectId {
        ObjectId::from_bytes_or_panic(&self.entry(span)[ID..ID + self.hash_len])
    }

    /// The spans from `low` up to but excluding `high`.
    pub(super) fn between(&self, low: &[u8], high: &[u8]) -> Range<usize> {
        let position = |bound| self.spans.partition_point(|span| self.path(span) < bound);
        position(low)..position(high)
    }

    /// The spans of `path`: several while it is unmerged, and where it would go if it is absent.
    pub(super) fn spans_of(&self, path: &[u8]) -> Range<usize> {
        self.between(path, &[path, b"\0"].concat())
    }

    pub(super) fn find(&self, path: &[u8]) -> Staged {
        let Some(span) = self.spans_of(path).next().map(|at| &self.spans[at]) else {
            return Staged::default();
        };
        let flags = self.fixed_part(span)[ID + self.hash_len..].chunks(2).rev();
        let flags = flags
            .flatten()
            .fold(0, |bits, byte| bits << 8 | u32::from(*byte));
        let mode = number(self.entry(span), MODE).unwrap_or_default();
        Staged::new(mode, self.id(span), Flags::from_bits_retain(flags))
    }

    /// When the file was written, in seconds.
    pub(super) fn written_at(&self) -> Option<i64> {
        self.file.as_ref().map(|(_, metadata)| metadata.mtime())
    }

    /// Writes an exact copy, with the time by which git judges the entries' stat data. Where there
    /// is no index, there is no copy.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let Some((_, metadata)) = &self.file else {
            return Ok(());
        };
        let copy = || {
            let mut file = File::create(path)?;
            file.write_all(&self.bytes)?;
            file.set_permissions(metadata.permissions())?;
            file.set_modified(metadata.modified()?)
        };
        copy().context("cannot copy git's index")
    }
}

pub(super) fn number(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Before version 4, an entry ends with one to eight NULs.
pub(super) fn padded(length: usize) -> usize {
    (length + 8) & !7
}

fn narrow(range: Range<usize>) -> Option<Range<u32>> {
    Some(range.start.try_into().ok()?..range.end.try_into().ok()?)
}

/// The value and its length in bytes.
fn read_varint(bytes: &[u8]) -> Option<(usize, usize)> {
    let mut value = 0;
    for (used, byte) in bytes.iter().take(4).enumerate() {
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some((value, used + 1));
        }
        value = (value + 1) << 7;
    }
    None
}

pub(super) fn varint(mut value: usize) -> Vec<u8> {
    let mut bytes = vec![(value & 0x7f) as u8];
    while value >= 0x80 {
        value = (value >> 7) - 1;
        bytes.insert(0, 0x80 | (value & 0x7f) as u8);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_round_trip() {
        assert_eq!(varint(128), [0x80, 0]);
        for value in [0, 1, 127, 128, 129, 255, 256, 4095, 16_511, 16_512, 70_000] {
            let bytes = varint(value);
            assert_eq!(read_varint(&bytes), Some((value, bytes.len())));
        }
    }

    #[test]
    fn a_cut_or_garbled_index_never_panics() {
        let mut whole = b"DIRC\0\0\0\x02\0\0\0\x01".to_vec();
        whole.extend([0; 61]);
        whole.extend(b"\x01a\0TREE\0\0\0\x02xy");
        whole.extend([0; 20]);
        let cut = |bytes: &[u8]| {
            Index {
                bytes: bytes.to_vec(),
                hash_len: 20,
                ..Index::default()
            }
            .cut()
        };
        assert!(cut(&whole).is_some());
        assert!(cut(&whole[..whole.len() - 1]).is_none());
        for at in 0..whole.len() {
            cut(&whole[..at]);
            for byte in [4, 0x4f, 0xff] {
                let mut garbled = whole.clone();
                garbled[at] = byte;
                cut(&garbled);
            }
        }
    }
}
