//! Many files' checkpoints, kept at the start of a log with an index, so that a call reads only
//! those that it needs.
//!
//! The index, the checkpoints and the end mark are ordinary records. Where the index or the mark is
//! damaged, the log is simply read from its start.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use minicbor::bytes::ByteSlice;
use minicbor::{Decode, Encode};
use once_cell::unsync::OnceCell;

use super::frame::{self, Frames};
use super::{Position, Record, log};
use crate::error::Result;
use crate::path::RepoPath;

/// Fewer checkpoints than this are read as quickly without an index.
pub const LEAST_FILES: usize = 128;

/// After this many look-ups, the rest are likely to follow.
const SINGLE_READS: usize = 16;

/// The number of [`Record::Table`].
const KIND: u8 = 16;

/// Where a file's path starts among the names, and its checkpoint among the frames.
type Row = [u8; 8];

/// A [`Record::Table`] with its fields.
#[rustfmt::skip]
#[derive(Encode, Decode)]
struct Index<'b> {
    #[n(0)] kind: u8,
    /// A [`Row`] for each file in path order, and one for the end.
    #[b(1)] rows: &'b ByteSlice,
    #[b(2)] names: &'b ByteSlice,
}

pub struct Table {
    file: Rc<File>,
    /// The index's frame, and its parts.
    index: Vec<u8>,
    rows: Range<usize>,
    names: Range<usize>,
    /// Of the newest checkpoint.
    pub latest: Position,
    /// Where the checkpoints are in the file.
    pub place: Range<u64>,
    frames: OnceCell<Vec<u8>>,
    reads: Cell<usize>,
}

/// The frames of a table. Each file comes with its checkpoint's payload.
pub fn encode(files: &BTreeMap<&RepoPath, Vec<u8>>) -> Result<Vec<u8>> {
    let (mut rows, mut names, mut frames) = (Vec::new(), Vec::new(), Vec::new());
    let row = |name: usize, frame: usize| [name, frame].map(|at| (at as u32).to_le_bytes());
    let mut latest = Position::default();
    for (path, payload) in files {
        rows.extend(row(names.len(), frames.len()).as_flattened());
        names.extend(path.as_bytes());
        frame::push(&mut frames, payload);
        latest = latest.max(log::split(payload).unwrap_or_default().0);
    }
    rows.extend(row(names.len(), frames.len()).as_flattened());
    let index = Index {
        kind: KIND,
        rows: rows[..].into(),
        names: names[..].into(),
    };
    let mut bytes = Vec::new();
    frame::push(&mut bytes, &log::encode(latest, &index)?);
    Ok([bytes, frames, end_mark(latest)?].concat())
}

fn end_mark(latest: Position) -> Result<Vec<u8>> {
    let mut mark = Vec::new();
    frame::push(&mut mark, &log::encode(latest, &Record::Table {})?);
    Ok(mark)
}

fn read_at(file: &File, place: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; place.end.saturating_sub(place.start) as usize];
    file.read_exact_at(&mut bytes, place.start).map(|()| bytes)
}

fn starts(row: &Row) -> [usize; 2] {
    let (numbers, _) = row.as_chunks();
    [0, 1].map(|nth| u32::from_le_bytes(numbers[nth]) as usize)
}

impl Table {
    /// `None` unless a log of this length starts with a sound one.
    pub fn open(file: &Rc<File>, length: u64) -> Option<Self> {
        let header = log::header();
        let start = header.len() as u64;
        // As far as the next record's kind: a frame's head, a position and an array's head.
        let first = read_at(
            file,
            0..start + (frame::HEAD + size_of::<Position>() + 2) as u64,
        )
        .ok()?;
        let head = (first.strip_prefix(&header[..])).filter(|head| head.ends_with(&[KIND]))?;
        let end = start + (frame::HEAD + frame::payload_length(head)?) as u64;
        let index = read_at(file, start..end.min(length)).ok()?;
        let (latest, fields) = log::split(&index[Frames::new(&index, 0).next()?])?;
        let Index { rows, names, .. } = minicbor::decode(fields).ok()?;
        let within = |part: &[u8]| {
            let at = part.as_ptr().addr() - index.as_ptr().addr();
            at..at + part.len()
        };
        let place = end..end + starts(rows.last_chunk()?)[1] as u64;
        // Without this, records appended to a log that was cut short could be skipped.
        let mark = end_mark(latest).ok()?;
        let found = read_at(file, place.end..place.end + mark.len() as u64).ok()?;
        let (rows, names) = (within(rows), within(names));
        (found == mark).then(|| Self {
            file: Rc::clone(file),
            index,
            rows,
            names,
            latest,
            place,
            frames: OnceCell::new(),
            reads: Cell::new(0),
        })
    }

    fn rows(&self) -> &[Row] {
        self.index[self.rows.clone()].as_chunks().0
    }

    fn path(&self, [row, next]: &[Row; 2]) -> &[u8] {
        let names = &self.index[self.names.clone()];
        (names.get(starts(row)[0]..starts(next)[0])).unwrap_or_default()
    }

    pub fn paths(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.rows().array_windows().map(|rows| self.path(rows))
    }

    /// The frames of all the checkpoints.
    pub fn frames(&self) -> io::Result<&[u8]> {
        let all = (self.frames).get_or_try_init(|| read_at(&self.file, self.place.clone()))?;
        Ok(all)
    }

    /// The frame of a file's checkpoint, if it has one here. It is empty if it cannot be read.
    pub fn frame(&self, path: &RepoPath) -> Option<Cow<'_, [u8]>> {
        let rows = self.rows();
        let (mut low, mut high) = (0, rows.len() - 1);
        let [row, next] = loop {
            let middle = (low < high).then(|| low.midpoint(high))?;
            let pair = rows[middle..].first_chunk()?;
            match self.path(pair).cmp(path.as_bytes()) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => break pair,
                std::cmp::Ordering::Greater => high = middle,
            }
        };
        let (from, to) = (starts(row)[1], starts(next)[1]);
        let frame = if self.reads.replace(self.reads.get() + 1) < SINGLE_READS {
            let at = |offset: usize| self.place.start + offset as u64;
            read_at(&self.file, at(from)..at(to)).ok().map(Cow::Owned)
        } else {
            (self.frames().ok()).and_then(|all| Some(all.get(from..to)?.into()))
        };
        Some(frame.unwrap_or_default())
    }
}
