//! Finds the file that a thread's path leads to, also when the command has entered a sandbox that
//! binds the checkout, or a part of it, somewhere else.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, ResolveFlags, Stat, StatxFlags, statx};
use rustix::io::Errno;

use super::task::Task;

const MAX_SYMLINKS: usize = 40;
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// Where a path leads.
pub struct Target {
    /// Absolute, as this process sees it, with no symlink among its folders.
    pub path: PathBuf,
    /// Filled in where a last symlink would have been followed and something is there.
    pub found: Option<Stat>,
}

pub struct Resolver {
    own_descriptors: OwnedFd,
    /// The last mount found to be ours.
    own_mount: Option<u64>,
}

impl Resolver {
    pub fn new() -> Result<Self, Errno> {
        let own_descriptors = fs::open("/proc/self/fd", FOLDER, Mode::empty())?;
        Ok(Self {
            own_descriptors,
            own_mount: None,
        })
    }

    /// `None` where the call will fail too, or reaches no file that we can see.
    pub fn resolve(
        &mut self,
        task: Task,
        folder: i32,
        spelling: &[u8],
        follow: bool,
    ) -> Option<Target> {
        let mut reached = task.reach(folder, spelling);
        for _ in 0..MAX_SYMLINKS {
            let name = reached.file_name()?;
            let folder = open_folder(task, reached.parent()?)?;
            let found = follow
                .then(|| fs::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok())
                .flatten();
            if found.is_none_or(|found| !fs::FileType::from_raw_mode(found.st_mode).is_symlink()) {
                let seen = fs::readlinkat(
                    &self.own_descriptors,
                    folder.as_raw_fd().to_string(),
                    Vec::new(),
                )
                .ok()?;
                let seen = PathBuf::from(OsStr::from_bytes(seen.as_bytes()));
                let path = self.translate(task, &folder, seen)?.join(name);
                return Some(Target { path, found });
            }
            let link = fs::readlinkat(&folder, name, Vec::new()).ok()?;
            reached = match link.as_bytes() {
                absolute @ [b'/', ..] => task.reach(libc::AT_FDCWD, absolute),
                relative => reached.with_file_name(OsStr::from_bytes(relative)),
            };
        }
        None
    }

    /// `seen` is the path of `folder` in the thread's mount namespace. Gives its path in ours, if any.
    fn translate(&mut self, task: Task, folder: &OwnedFd, seen: PathBuf) -> Option<PathBuf> {
        let wanted = StatxFlags::MNT_ID | StatxFlags::INO;
        let theirs = statx(folder, "", AtFlags::EMPTY_PATH, wanted).ok()?;
        if self.own_mount == Some(theirs.stx_mnt_id) {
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
            self.own_mount = Some(ours.stx_mnt_id);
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

/// Absolute symlinks on the way must start from the thread's root, which may not be ours.
fn open_folder(task: Task, folder: &Path) -> Option<OwnedFd> {
    let root = task.file("root");
    if let Ok(inside) = folder.strip_prefix(&root) {
        let root = fs::open(&root, FOLDER, Mode::empty()).ok()?;
        match fs::openat2(
            root,
            Path::new(".").join(inside),
            FOLDER,
            Mode::empty(),
            ResolveFlags::IN_ROOT,
        ) {
            // One of /proc's links, or a rename somewhere during the look-up.
            Err(Errno::XDEV | Errno::LOOP | Errno::AGAIN) => {}
            other => return other.ok(),
        }
    }
    fs::open(folder, FOLDER, Mode::empty()).ok()
}

/// One line of `mountinfo`.
struct Mount {
    id: u64,
    device: Vec<u8>,
    /// The folder of the file system that is mounted.
    root: PathBuf,
    point: PathBuf,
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
