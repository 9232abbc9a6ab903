//! Small notes in the state folder, from one hook call to a later one. They are about an agent's
//! processes and belong to no checkout. A lost or damaged note reads as an empty one.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::{self, Config, Feature};
use crate::debug::OrLog;
use crate::error::Result;
use crate::time::Timestamp;
use crate::{files, limits};

/// Locked for as long as it is held.
pub struct Note<T> {
    file: File,
    pub value: T,
}

fn path(key: impl Hash) -> Result<PathBuf> {
    let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
    key.hash(&mut hash);
    Ok(config::state_dir()?.join(format!("notes/{:016x}", hash.finish())))
}

pub(super) fn exists(key: impl Hash) -> bool {
    path(key).is_ok_and(|path| path.exists())
}

impl<T: Default + Serialize + DeserializeOwned> Note<T> {
    /// `None` while onetree is switched off.
    pub fn open(key: impl Hash) -> Result<Option<Self>> {
        let path = path(key)?;
        let mut options = File::options();
        options.read(true).write(true).mode(0o600);
        let mut file = match (files::if_present(options.open(&path))?, path.parent()) {
            (Some(file), _) => file,
            (None, Some(folder)) if Config::load(None)?.is_on(Feature::OneTree) => {
                files::private_folder(folder)?;
                sweep(folder).or_log();
                options.create(true).open(&path)?
            }
            (None, _) => return Ok(None),
        };
        files::lock(&file, limits::LEDGER_WAIT)?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let value = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok(Some(Self { file, value }))
    }

    pub fn save(self) -> Result<()> {
        let bytes = serde_json::to_vec(&self.value)?;
        self.file.write_all_at(&bytes, 0)?;
        Ok(self.file.set_len(bytes.len() as u64)?)
    }
}

fn sweep(folder: &Path) -> Result<()> {
    let now = Timestamp::now();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if now.since(entry.metadata()?.modified()?.into()) > limits::KEEP {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
