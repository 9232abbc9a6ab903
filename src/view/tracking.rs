//! A push from a view changes the remote for real, so the checkout's tracking branches must hear of it.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::disk;
use crate::error::Result;
use crate::git::{self, Checkout};

/// Copies the tracking branches that a push has moved in `view` to the checkout at `root`.
pub fn hand_back(view: &Checkout, root: &Path) -> Result<()> {
    let (logs, mut wanted) = (view.git_dir.join("logs"), Vec::new());
    let mut pending: Vec<PathBuf> = vec![logs.join("refs/remotes")];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(disk::list(&path)?.into_iter().map(|entry| entry.path()));
        } else if fs::read(&path).is_ok_and(|log| log.trim_end().ends_with(b"\tupdate by push")) {
            let name = path.strip_prefix(&logs)?.as_os_str();
            wanted.push(OsString::from_iter([
                "+".as_ref(),
                name,
                ":".as_ref(),
                name,
            ]));
        }
    }
    let Some(checkout) = Checkout::at(root).filter(|_| !wanted.is_empty()) else {
        return Ok(());
    };
    // A fetch, since the commits may have been made in the view.
    let mut command = git::command(&checkout);
    command.env("GIT_REFLOG_ACTION", "update by push");
    command.args([
        "-c",
        "protocol.file.allow=always",
        "fetch",
        "-q",
        "--no-tags",
        "--no-prune",
    ]);
    command.args(["--no-write-fetch-head", "--no-recurse-submodules"]);
    git::output(command.arg(&view.git_dir).args(wanted), &[]).map(drop)
}
