//! When each engine last called, which is the only proof that its hooks fire.
//!
//! It is the time of an empty file in the state folder, so a call pays one system call for it.

use std::fs::{self, File};
use std::path::PathBuf;

use super::Engine;
use crate::config::{self, Config, Feature};
use crate::debug::OrLog;
use crate::error::Result;
use crate::files;
use crate::time::Timestamp;

fn folder() -> Result<PathBuf> {
    Ok(config::state_dir()?.join("heard"))
}

pub fn last_heard(engine: Engine) -> Option<Timestamp> {
    let metadata = fs::metadata(folder().ok()?.join(engine.name())).ok()?;
    Some(metadata.modified().ok()?.into())
}

pub(super) fn note(engine: Engine) {
    // The call itself reports a state folder that cannot be written.
    touch(engine).or_log();
}

fn touch(engine: Engine) -> Result<()> {
    let folder = folder()?;
    let file = folder.join(engine.name());
    if files::touch(&file).is_err() && Config::load(None)?.is_on(Feature::OneTree) {
        files::private_folder(&folder)?;
        File::create(file)?;
    }
    Ok(())
}
