//! Writes the index anew: old entries as they were, changed ones in their places.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;
use gix::ObjectId;

use super::file::{self, EntrySpan, MODE, MTIME, SIZE};
use super::{Index, Staged, cache_tree, stat_if_matching};
use crate::error::{Context, Result};
use crate::git::{Edit, Mode, Repo};
use crate::path::RepoPath;

pub(super) fn write(repo: &Repo, index: &Index, edits: &[Edit], to: &Path) -> Result<()> {
    let splice = Splice::plan(repo, index, edits);
    let write = || {
        let hashed = gix::hash::io::Write::new(File::create(to)?, repo.gix().object_hash());
        let mut out = BufWriter::with_capacity(1 << 16, hashed);
        splice.write_entries(repo, &mut out)?;
        splice.write_extensions(repo, &mut out)?;
        // Even under index.skipHash: a running `git status` tells by the checksum that the index it
        // read is gone, and would otherwise write that one back.
        let mut hashed = out.into_inner()?;
        let checksum = hashed.hash.try_finalize().map_err(io::Error::other)?;
        hashed.inner.write_all(checksum.as_bytes())?;
        repo.share(to)
    };
    write().context("cannot write git's index")
}

struct Splice<'a> {
    index: &'a Index,
    edits: &'a [Edit],
    /// Old entries that go, by position.
    dropped: Vec<bool>,
    /// New entries without their paths, by path, each with the position that it goes before.
    added: BTreeMap<&'a [u8], (usize, Vec<u8>)>,
    same_paths: bool,
    all_match_disk: bool,
}

impl<'a> Splice<'a> {
    fn plan(repo: &Repo, index: &'a Index, edits: &'a [Edit]) -> Self {
        let mut splice = Self {
            index,
            edits,
            dropped: vec![false; index.spans.len()],
            added: BTreeMap::new(),
            same_paths: true,
            all_match_disk: true,
        };
        for edit in edits {
            let path = edit.path.as_bytes();
            let old = index.spans_of(path);
            splice.same_paths &= old.len() == usize::from(edit.entry.is_some());
            splice.dropped[old.clone()].fill(true);
            let Some((mode, id)) = edit.entry else {
                continue;
            };
            // A path cannot be both a file and a folder.
            splice.dropped[index.between(&[path, b"/"].concat(), &[path, b"0"].concat())]
                .fill(true);
            for slash in path.find_iter("/") {
                splice.dropped[index.spans_of(&path[..slash])].fill(true);
            }
            let stat = stat_if_matching(repo, &edit.path, id);
            splice.all_match_disk &= stat.is_some();
            let entry = encode(path, mode, id, stat.as_ref(), index.find(path));
            splice.added.insert(path, (old.start, entry));
        }
        splice
    }

    fn write_entries(&self, repo: &Repo, out: &mut impl Write) -> io::Result<()> {
        let index = self.index;
        let count = self.dropped.iter().filter(|dropped| !**dropped).count() + self.added.len();
        out.write_all(b"DIRC")?;
        out.write_all(&index.version.to_be_bytes())?;
        write_count(out, count)?;
        let mut added = self.added.iter().peekable();
        let mut previous: &[u8] = b"";
        // Version 4 spells a path relative to the one before, so a new neighbour means respelling.
        let mut same_neighbour = true;
        for at in 0..=index.spans.len() {
            while let Some((path, (_, entry))) = added.next_if(|(_, (before, _))| *before == at) {
                self.write_entry(out, entry, path, previous)?;
                (previous, same_neighbour) = (path, false);
            }
            let Some(span) = index.spans.get(at).filter(|_| !self.dropped[at]) else {
                same_neighbour = false;
                continue;
            };
            let hides_a_change = self.hides_a_change(repo, span);
            if same_neighbour && !hides_a_change {
                out.write_all(index.entry(span))?;
            } else {
                let mut entry = index.fixed_part(span).to_vec();
                if hides_a_change {
                    entry[SIZE..SIZE + 4].fill(0);
                }
                self.write_entry(out, &entry, index.path(span), previous)?;
            }
            (previous, same_neighbour) = (index.path(span), true);
        }
        Ok(())
    }

    /// git distrusts the stat data of a file as young as the index. In a younger index it would
    /// trust it, and miss an edit of the same size; a size of zero keeps it looking.
    fn hides_a_change(&self, repo: &Repo, span: &EntrySpan) -> bool {
        let index = self.index;
        let field = |at| file::number(index.entry(span), at);
        field(MTIME).map(i64::from) >= index.written_at()
            && field(MODE) != Some(0o160_000)
            && RepoPath::new(index.path(span))
                .and_then(|path| stat_if_matching(repo, &path, index.id(span)))
                .is_none()
    }

    fn write_entry(
        &self,
        out: &mut impl Write,
        entry: &[u8],
        path: &[u8],
        previous: &[u8],
    ) -> io::Result<()> {
        out.write_all(entry)?;
        if self.index.version == 4 {
            let shared = path
                .iter()
                .zip(previous)
                .take_while(|(a, b)| a == b)
                .count();
            out.write_all(
                &[
                    &file::varint(previous.len() - shared),
                    &path[shared..],
                    b"\0",
                ]
                .concat(),
            )
        } else {
            let length = entry.len() + path.len();
            out.write_all(path)?;
            out.write_all(&[0; 8][..file::padded(length) - length])
        }
    }

    fn write_extensions(&self, repo: &Repo, out: &mut impl Write) -> io::Result<()> {
        for (name, data) in self.index.extensions() {
            let invalidated;
            let data = match name {
                b"TREE" => {
                    let paths = self.edits.iter().map(|edit| edit.path.as_bytes());
                    invalidated = cache_tree::invalidate(
                        data,
                        repo.gix().object_hash().len_in_bytes(),
                        paths,
                    );
                    invalidated.as_deref()
                }
                b"REUC" => Some(data),
                b"UNTR" if self.same_paths => Some(data),
                b"FSMN" if self.same_paths && self.all_match_disk => Some(data),
                // The rest are caches and offset tables, which git rebuilds.
                _ => None,
            };
            if let Some(data) = data {
                out.write_all(name)?;
                write_count(out, data.len())?;
                out.write_all(data)?;
            }
        }
        Ok(())
    }
}

fn write_count(out: &mut impl Write, count: usize) -> io::Result<()> {
    let count = u32::try_from(count).map_err(io::Error::other)?;
    out.write_all(&count.to_be_bytes())
}

/// An entry up to its path. It keeps the marks of the `old` one.
fn encode(path: &[u8], mode: Mode, id: ObjectId, stat: Option<&Metadata>, old: Staged) -> Vec<u8> {
    // git keeps the low 32 bits of each.
    let mut fields = stat.map_or([0; 10], |it| {
        let times = [it.ctime(), it.ctime_nsec(), it.mtime(), it.mtime_nsec()];
        let [a, b, c, d] = times.map(|time| time as u32);
        let [device, inode, size] = [it.dev(), it.ino(), it.len()].map(|field| field as u32);
        [a, b, c, d, device, inode, 0, it.uid(), it.gid(), size]
    });
    fields[MODE / 4] = u32::from(mode.tree_kind() as u16);
    let mut entry: Vec<u8> = fields.into_iter().flat_map(u32::to_be_bytes).collect();
    entry.extend(id.as_bytes());
    let flags = path.len().min(0xfff) as u16
        | u16::from(old.assume_unchanged) << 15
        | u16::from(old.skip_worktree) << 14;
    entry.extend(flags.to_be_bytes());
    if old.skip_worktree {
        entry.extend(0x4000_u16.to_be_bytes());
    }
    entry
}
