//! Turns a folder's path in another mount namespace into ours, for a command that enters a sandbox
//! and binds the checkout, or a part of it, somewhere else.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

use super::task::Task;

#[derive(Default)]
pub struct Mounts {
    /// The last mount found to be ours.
    familiar: Option<u64>,
}

/// One line of `mountinfo`.
struct Mount {
    id: u64,
    device: Vec<u8>,
    /// The folder of the file system that is mounted.
    root: PathBuf,
    point: PathBuf,
}

impl Mounts {
    /// `seen` is the path of `folder` as the kernel gives it. `None` if we cannot reach the folder.
    pub fn translate(&mut self, task: Task, folder: &OwnedFd, seen: PathBuf) -> Option<PathBuf> {
        let wanted = StatxFlags::MNT_ID | StatxFlags::INO;
        let theirs = statx(folder, "", AtFlags::EMPTY_PATH, wanted).ok()?;
        if self.familiar == Some(theirs.stx_mnt_id) {
            return Some(seen);
        }
        let same = |path: &Path| {
            let identity =
                |of: &rustix::fs::Statx| (of.stx_dev_major, of.stx_dev_minor, of.stx_ino);
            statx(CWD, path, AtFlags::empty(), wanted)
                .ok()
                .filter(|ours| identity(ours) == identity(&theirs))
        };
        if let Some(ours) = same(&seen) {
            self.familiar = Some(ours.stx_mnt_id);
            return Some(seen);
        }
        let mount = table(&task.file("mountinfo"))
            .into_iter()
            .find(|mount| mount.id == theirs.stx_mnt_id)?;
        let inside = mount.root.join(seen.strip_prefix(&mount.point).ok()?);
        table(Path::new("/proc/self/mountinfo"))
            .iter()
            .filter(|ours| ours.device == mount.device)
            .filter_map(|ours| Some(ours.point.join(inside.strip_prefix(&ours.root).ok()?)))
            .find(|path| same(path).is_some())
    }
}

fn table(file: &Path) -> Vec<Mount> {
    let parse = |line: &[u8]| {
        let [id, _parent, device, root, point] =
            line.split_str(" ").take(5).collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let id = id.to_str().ok()?.parse().ok()?;
        Some(Mount {
            id,
            device: device.to_vec(),
            root: unescape(root),
            point: unescape(point),
        })
    };
    std::fs::read(file)
        .unwrap_or_default()
        .lines()
        .filter_map(parse)
        .collect()
}

fn unescape(field: &[u8]) -> PathBuf {
    let bytes = field
        .replace(r"\040", " ")
        .replace(r"\011", "\t")
        .replace(r"\012", "\n")
        .replace(r"\134", r"\");
    OsStr::from_bytes(&bytes).into()
}
