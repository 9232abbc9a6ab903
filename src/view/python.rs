//! A Python environment outside the checkout is not mirrored, so its editable installs name the
//! checkout. A module that Python loads at its start turns them to the view.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs, io};

use super::disk;
use super::relocate::Relocation;

/// Puts the module in `folder`, and returns the `PYTHONPATH` that loads it.
pub fn redirect(folder: &Path, relocation: &Relocation) -> io::Result<OsString> {
    fs::create_dir_all(folder)?;
    let module = include_bytes!("sitecustomize.py");
    disk::update(&folder.join("sitecustomize.py"), module)?;
    for (name, root) in [
        ("checkout", &relocation.checkout),
        ("view", &relocation.view),
    ] {
        disk::remove(&folder.join(name))?;
        symlink(root, folder.join(name))?;
    }
    let mut path = OsString::from(folder);
    if let Some(rest) = env::var_os("PYTHONPATH").filter(|rest| !rest.is_empty()) {
        path.push(":");
        path.push(relocation.word(&rest));
    }
    Ok(path)
}
