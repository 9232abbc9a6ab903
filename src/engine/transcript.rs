//! Reads the end of an engine's own JSON Lines files. They are no public interface, so any
//! trouble gives nothing.

use std::fs::File;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use bstr::ByteSlice;
use serde::de::DeserializeOwned;

use crate::debug::OrLog;
use crate::limits;

/// The lines that hold `needle` near the end of the file, newest first.
pub fn latest_records<T: DeserializeOwned>(path: &Path, needle: &str) -> Vec<T> {
    tail(path, limits::TITLE_SEARCH_BYTES)
        .unwrap_or_default()
        .rsplit_str("\n")
        .filter(|line| line.contains_str(needle))
        .filter_map(|line| serde_json::from_slice(line).ok())
        .collect()
}

pub fn tail(path: &Path, most: u64) -> Option<Vec<u8>> {
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)
        .ok()?;
    let length = file.metadata().or_log()?.len();
    let start = length.saturating_sub(most);
    let mut bytes = vec![0; (length - start) as usize];
    file.read_exact_at(&mut bytes, start).or_log()?;
    Some(bytes)
}
