//! One log file: a header, then records. Each is its position in eight bytes, then a CBOR array
//! that starts with its kind and, if it is about a file, the path.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::frame::{self, Frames};
use super::table::Table;
use super::{Position, Record, format1, place};
use crate::error::{Context, Error, Result};
use crate::{files, text};

const NAME: &[u8] = b"onetree ledger ";
/// Names the oldest format whose writers may write this log.
pub const HEADER: &[u8] = b"onetree ledger 2";
/// Stands in for a damaged record where a log is copied, so that the damage is still reported.
pub const DAMAGED: &[u8] = b"?";

const ROOM: usize = 16 << 10;

pub fn encode(position: Position, record: &impl minicbor::Encode<()>) -> Result<Vec<u8>> {
    let mut payload = position.0.to_le_bytes().to_vec();
    minicbor::encode(record, &mut payload)?;
    Ok(payload)
}

/// A record's position, and the rest.
pub fn split(payload: &[u8]) -> Option<(Position, &[u8])> {
    let (position, rest) = payload.split_first_chunk()?;
    Some((Position(u64::from_le_bytes(*position)), rest))
}

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub enum Decoded {
    Known(Position, Record),
    /// A later version's kind of record, or one that holds a later variant. It is kept as it is.
    Unknown,
    Damaged,
}

pub fn decode(payload: &[u8]) -> Decoded {
    match split(payload).map(|(position, rest)| (position, minicbor::decode(rest))) {
        Some((position, Ok(record))) => Decoded::Known(position, record),
        Some((_, Err(error))) if error.is_unknown_variant() => Decoded::Unknown,
        _ => Decoded::Damaged,
    }
}

/// The start of every log.
pub fn header() -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::push(&mut bytes, HEADER);
    bytes
}

/// What has been read of a log. Reading takes no lock and repairs nothing.
pub struct Log {
    path: PathBuf,
    /// Kept open, so that no later log can get its inode.
    file: Option<(Rc<File>, u64)>,
    pub table: Option<Table>,
    /// What follows the table, in today's format, and without a torn tail.
    pub bytes: Vec<u8>,
    pub damaged: usize,
    /// The file is of format 1, and `bytes` are its conversion.
    is_converted: bool,
    /// The checkout's other logs, which a conversion needs.
    others: Vec<PathBuf>,
}

impl Log {
    pub fn new(path: PathBuf, all: &[PathBuf]) -> Self {
        Self {
            others: all.iter().filter(|it| **it != path).cloned().collect(),
            path,
            file: None,
            table: None,
            bytes: Vec::new(),
            damaged: 0,
            is_converted: false,
        }
    }

    pub fn read(path: PathBuf, all: &[PathBuf]) -> Result<Self> {
        let mut log = Self::new(path, all);
        log.read_on(|_, _| true).map(|()| log)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// How much of the file comes before `bytes`.
    pub fn skipped(&self) -> u64 {
        self.table.as_ref().map_or(0, |table| table.place.end)
    }

    /// Where in the file the records that have been read end.
    fn end(&self) -> u64 {
        self.skipped() + self.bytes.len() as u64
    }

    /// Whether reading has to start over: the file was replaced or removed, or is of format 1.
    pub fn is_stale(&self) -> bool {
        let is_replaced = |(_, inode): &(Rc<File>, u64)| {
            !(self.path.metadata()).is_ok_and(|now| now.ino() == *inode && now.len() >= self.end())
        };
        self.is_converted || self.file.as_ref().is_some_and(is_replaced)
    }

    pub fn restart(&mut self) {
        *self = Self::new(std::mem::take(&mut self.path), &self.others);
    }

    /// Reads on, and hands over each new record's payload. `each` says whether it made sense.
    pub fn read_on(&mut self, mut each: impl FnMut(&[u8], Range<usize>) -> bool) -> Result<()> {
        if self.is_converted {
            return Ok(());
        }
        let start = self.bytes.len();
        self.fill()
            .with_context(|| format!("cannot read {}", text::plain_path(&self.path)))?;
        if start == 0 && format1::is_log(&self.bytes) {
            let others = (self.others.iter())
                .filter(|path| path.parent().is_some_and(place::is_private))
                .filter_map(|path| files::read(path, u64::MAX).ok());
            let others = Vec::from_iter(others.filter(|bytes| format1::is_log(bytes)));
            (self.bytes, self.is_converted) = (format1::convert(&self.bytes, &others)?, true);
        }
        let mut frames = Frames::new(&self.bytes, start);
        for range in frames.by_ref() {
            match &self.bytes[range.clone()] {
                HEADER => {}
                other if other.starts_with(NAME) => {
                    self.bytes.clear();
                    let problem = format!(
                        "{} was written by a newer onetree",
                        text::plain_path(&self.path)
                    );
                    return Err(Error::new(problem).hint("it is left untouched; upgrade onetree"));
                }
                payload => self.damaged += usize::from(!each(payload, range)),
            }
        }
        let end = frames.end;
        self.damaged += frames.damaged;
        self.bytes.truncate(end);
        Ok(())
    }

    fn fill(&mut self) -> std::io::Result<()> {
        let file = match self.file.take() {
            Some((file, _)) => Some(file),
            None => files::if_present(files::open_private(&self.path, File::options().read(true)))?
                .map(Rc::new),
        };
        let Some(file) = file else { return Ok(()) };
        let metadata = file.metadata()?;
        if self.end() == 0 {
            self.table = Table::open(&file, metadata.len());
        }
        let new = metadata.len().saturating_sub(self.end());
        if new > 0 {
            // With room for what this call appends, so that catching up copies nothing.
            if self.bytes.spare_capacity_mut().len() < new as usize {
                self.bytes.try_reserve_exact(new as usize + ROOM)?;
            }
            while self.end() < metadata.len() {
                let at = self.end();
                // Nothing more comes where a writer has just cut a torn tail.
                if rustix::io::pread(&file, rustix::buffer::spare_capacity(&mut self.bytes), at)?
                    == 0
                {
                    break;
                }
            }
        }
        self.file = Some((file, metadata.ino()));
        Ok(())
    }

    /// Cuts any torn tail and appends. The caller holds the lock, and has read on under it.
    pub fn append(&self, frames: &[u8]) -> Result<()> {
        let write = || {
            let file = files::open_private(&self.path, File::options().write(true).create(true))?;
            let end = self.end();
            if file.metadata()?.len() > end {
                file.set_len(end)?;
            }
            match end {
                0 => file.write_all_at(&[&header(), frames].concat(), 0),
                _ => file.write_all_at(frames, end),
            }
        };
        write().with_context(|| format!("cannot write {}", text::plain_path(&self.path)))
    }

    /// Replaces a file of format 1 by its conversion, in one step. The caller keeps writers out.
    pub fn migrate(&self) -> Result<bool> {
        if self.is_converted {
            // Not the name of a compaction's draft, which version 0.1 may be writing now.
            draft(&self.path, "migrating", &self.bytes)
                .and_then(|(_, name)| std::fs::rename(name, &self.path))
                .with_context(|| format!("cannot migrate {}", text::plain_path(&self.path)))?;
        }
        Ok(self.is_converted)
    }

    /// The records in the first `length` of `bytes`, still encoded.
    pub fn payloads(&self, length: usize) -> impl Iterator<Item = &[u8]> {
        payloads(&self.bytes[..length.min(self.bytes.len())])
    }
}

/// The sound records among some frames, still encoded.
pub fn payloads(frames: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = Frames::new(frames, 0).map(|range| &frames[range]);
    all.filter(|it| *it != HEADER)
}

/// Writes and syncs the next version of the log at `path`, beside it. One process at a time does.
pub fn draft(path: &Path, extension: &str, bytes: &[u8]) -> std::io::Result<(File, PathBuf)> {
    let name = path.with_extension(extension);
    let mut file = files::open_private(
        &name,
        File::options().write(true).create(true).truncate(true),
    )?;
    file.write_all(bytes)?;
    file.sync_data()?;
    Ok((file, name))
}
