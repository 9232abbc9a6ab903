//! git's housekeeping after a commit. It is of no consequence to the commit if it fails.

use std::fs;
use std::process::Stdio;

use crate::debug::OrLog;
use crate::git::{self, Oid, Repo};

/// What `gc.auto` is when it is not set.
const LOOSE_OBJECTS: i64 = 6700;

/// Has git pack the loose objects once there are many. Like git, this estimates their number from
/// one of their 256 folders, which spares a process after every commit.
pub(super) fn pack_if_due(repo: &Repo) {
    let limit = repo
        .gix()
        .config_snapshot()
        .integer("gc.auto")
        .unwrap_or(LOOSE_OBJECTS);
    let Some(limit) = usize::try_from(limit).ok().filter(|limit| *limit > 0) else {
        return;
    };
    let sample =
        fs::read_dir(repo.checkout().common_dir.join("objects/17")).map_or(0, Iterator::count);
    if sample > limit.div_ceil(256) && repo.flag("maintenance.auto") != Some(false) {
        let mut command = git::command(repo.checkout());
        command.args(["maintenance", "run", "--auto", "--quiet"]);
        // No pipe, for it goes on in the background.
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .or_log();
    }
}

/// `old new`, as git tells of a rewritten commit.
pub(super) fn rewrite_line(old: Oid, new: Oid) -> Vec<u8> {
    format!("{} {}\n", old.0, new.0).into_bytes()
}

/// Moves an amended commit's notes on, where `notes.rewriteRef` asks for that.
pub(super) fn carry_notes(repo: &Repo, old: Oid, new: Oid) {
    if repo.setting("notes.rewriteRef").is_some()
        || std::env::var_os("GIT_NOTES_REWRITE_REF").is_some()
    {
        let mut command = git::command(repo.checkout());
        git::output(
            command.args(["notes", "copy", "--for-rewrite=amend"]),
            &rewrite_line(old, new),
        )
        .or_log();
    }
}
