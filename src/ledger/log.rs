//! One log file: a record that names the format, then records.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::frame::{self, Frames};
use super::{Position, Record};
use crate::error::{Context, Error, Result};
use crate::{files, text};

const NAME: &[u8] = b"onetree ledger ";
const FORMAT: &[u8] = b"onetree ledger 1";

const ROOM: usize = 16 << 10;

pub fn encode<'r>(
    out: &mut Vec<u8>,
    records: impl IntoIterator<Item = (Position, &'r Record)>,
) -> Result<()> {
    for entry in records {
        frame::push(out, &postcard::to_stdvec(&entry)?);
    }
    Ok(())
}

/// The start of every log.
pub fn header() -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::push(&mut bytes, FORMAT);
    bytes
}

/// What has been read of a log. Reading takes no lock and repairs nothing.
pub struct Log {
    path: PathBuf,
    /// Kept open, so that no later log can get its inode.
    file: Option<(File, u64)>,
    /// Without a torn tail.
    pub bytes: Vec<u8>,
    pub damaged: usize,
}

impl Log {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            file: None,
            bytes: Vec::new(),
            damaged: 0,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the file that was read has been replaced or removed, which starts this over.
    pub fn restart_if_replaced(&mut self) -> bool {
        let replaced = self.file.as_ref().is_some_and(|(_, inode)| {
            !self
                .path
                .metadata()
                .is_ok_and(|now| now.ino() == *inode && now.len() >= self.bytes.len() as u64)
        });
        if replaced {
            self.restart();
        }
        replaced
    }

    pub fn restart(&mut self) {
        *self = Self::new(std::mem::take(&mut self.path));
    }

    /// Reads on, and hands over each new record's payload. `each` says whether it made sense.
    pub fn read_on(&mut self, mut each: impl FnMut(&[u8], Range<usize>) -> bool) -> Result<()> {
        let start = self.bytes.len();
        self.fill()
            .with_context(|| format!("cannot read {}", text::plain_path(&self.path)))?;
        let mut frames = Frames::new(&self.bytes, start);
        for range in frames.by_ref() {
            match &self.bytes[range.clone()] {
                FORMAT => {}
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
            None => files::if_present(open(&self.path, File::options().read(true)))?,
        };
        let Some(file) = file else { return Ok(()) };
        let metadata = file.metadata()?;
        let new = metadata.len().saturating_sub(self.bytes.len() as u64);
        if new > 0 {
            // With room for what this call appends, so that catching up copies nothing.
            if self.bytes.spare_capacity_mut().len() < new as usize {
                self.bytes.try_reserve_exact(new as usize + ROOM)?;
            }
            while (self.bytes.len() as u64) < metadata.len() {
                let at = self.bytes.len() as u64;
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
            let file = open(&self.path, File::options().write(true).create(true))?;
            let end = self.bytes.len() as u64;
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

    /// Every sound record of the log at `path`.
    pub fn records(path: PathBuf) -> Result<Vec<(Position, Record)>> {
        let mut records = Vec::new();
        Self::new(path).read_on(|payload, _| {
            postcard::from_bytes(payload)
                .map(|record| records.push(record))
                .is_ok()
        })?;
        Ok(records)
    }
}

pub fn open(path: &Path, options: &mut std::fs::OpenOptions) -> std::io::Result<File> {
    options
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
}

/// Writes and syncs the next version of the log at `path`, beside it. One process at a time does.
pub fn draft(path: &Path, bytes: &[u8]) -> std::io::Result<(File, PathBuf)> {
    let name = path.with_extension("new");
    let mut file = open(
        &name,
        File::options().write(true).create(true).truncate(true),
    )?;
    file.write_all(bytes)?;
    file.sync_data()?;
    Ok((file, name))
}
