//! Values kept in a file only to save time. One that is damaged, or another version's, reads as none.

use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::files;

fn checksum(body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, xxh3_64(env!("CARGO_PKG_VERSION").as_bytes())).to_le_bytes()
}

pub fn load<T: DeserializeOwned>(file: &Path) -> Option<T> {
    let bytes = files::read(file, u64::MAX).ok()?;
    let (body, sum) = bytes.split_last_chunk()?;
    (*sum == checksum(body)).then(|| postcard::from_bytes(body).ok())?
}

pub fn store(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut bytes = postcard::to_stdvec(value).map_err(io::Error::other)?;
    bytes.extend(checksum(&bytes));
    files::private_folder(file.parent().unwrap_or(file))?;
    files::write_atomically(file, &bytes[..], Some(0o600))
}
