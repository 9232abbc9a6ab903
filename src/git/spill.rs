//! Contents that wait in a temporary file, so that memory follows the largest of them and not
//! their sum.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::xxh3_128;

use super::{Content, Mode};
use crate::debug::OrLog;
use crate::error::{Context, Result};

/// This much stays in memory, so that an everyday commit makes no file.
const IN_MEMORY: u64 = 1 << 20;

static FILE: OnceLock<Option<File>> = OnceLock::new();
static END: AtomicU64 = AtomicU64::new(0);

/// A [`Content`] that is cheap to keep, clone and compare.
#[derive(Debug, Clone)]
pub struct Spilled {
    pub mode: Mode,
    pub size: usize,
    hash: u128,
    place: Place,
}

#[derive(Debug, Clone)]
enum Place {
    Memory(Arc<Vec<u8>>),
    File(&'static File, u64),
}

impl From<Content> for Spilled {
    /// It stays in memory if the file cannot be written.
    fn from(Content { mode, bytes }: Content) -> Self {
        let offset = END.fetch_add(bytes.len() as u64, Relaxed);
        let write = || {
            let file = FILE
                .get_or_init(|| tempfile::tempfile().or_log())
                .as_ref()?;
            file.write_all_at(&bytes, offset).or_log()?;
            Some(Place::File(file, offset))
        };
        let written = (offset + bytes.len() as u64 > IN_MEMORY).then(write);
        Self {
            mode,
            size: bytes.len(),
            hash: xxh3_128(&bytes),
            place: written
                .flatten()
                .unwrap_or_else(|| Place::Memory(bytes.into())),
        }
    }
}

impl PartialEq for Spilled {
    fn eq(&self, other: &Self) -> bool {
        (self.mode, self.hash) == (other.mode, other.hash)
    }
}

impl Spilled {
    pub fn load(&self) -> Result<Content> {
        let bytes = match &self.place {
            Place::Memory(bytes) => bytes.to_vec(),
            Place::File(file, offset) => {
                let mut bytes = vec![0; self.size];
                file.read_exact_at(&mut bytes, *offset)
                    .context("cannot read a temporary file")?;
                bytes
            }
        };
        Ok(Content {
            mode: self.mode,
            bytes,
        })
    }

    /// For a file that may be absent.
    pub fn load_any(spilled: &Option<Self>) -> Result<Option<Content>> {
        spilled.as_ref().map(Self::load).transpose()
    }
}
