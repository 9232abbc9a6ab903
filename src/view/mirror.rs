//! The view's own folders of ignored dependencies and settings. A symlink to the checkout's would
//! let a command empty them, and resolve workspace packages to the checkout. Their files are
//! copies, unless `share` links them.
//!
//! Both sides' stat data is kept, so an unchanged copy costs two `lstat` calls, and a change to
//! either side, even in place, is put right at the next entry. A linked file costs nothing while
//! its two folders are unchanged.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, DirEntry, File, Metadata};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::SystemTime;

use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use rustix::fs::{Access, AtFlags, access, statat};
use serde::{Deserialize, Serialize};

use super::disk;
use super::relocate::{Relocation, short_text};
use super::request::{Progress, Setup};
use super::share::{self, Linker};
use crate::cache;
use crate::error::{Context, Result};
use crate::git::Checkout;
use crate::ledger::Stamp;
use crate::path::RepoPath;
use crate::work::snapshot::{in_pool, stamp_of};
use crate::{files, path, text};

/// Caches that tools keep among the dependencies. They are build output, so each side has its own.
const CACHES: [&str; 6] = [
    ".cache",
    ".tmp",
    ".vite",
    ".vite-temp",
    ".vitest",
    ".vue-global-types",
];

/// Fewer are not worth handing to another thread.
const STATS_PER_TASK: usize = 32;
const MOST_THREADS: usize = 8;
const REPORT_EVERY: usize = 2000;

/// A file or folder as it was when it was copied.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Copied {
    source: Stamp,
    copy: Stamp,
    entries: Entries,
}

/// All but the linked files.
type Entries = BTreeMap<BString, Copied>;

struct Mirror<'a> {
    setup: Setup<'a>,
    copied: AtomicUsize,
}

/// One mirrored path, at its real place and in the view.
#[derive(Clone, Copy)]
struct Pair<'a> {
    source: &'a Path,
    copy: &'a Path,
    /// Set among the files of installed packages.
    linker: Option<&'a Linker>,
}

impl<'a> Pair<'a> {
    /// An entry of this folder, in the mirror `top`.
    fn inner(self, top: Pair, source: &'a Path, copy: &'a Path) -> Self {
        Self {
            source,
            copy,
            linker: self.linker.filter(|_| !share::is_rewritten(top.copy, copy)),
        }
    }
}

/// Makes the view's copies of `paths`, and of git's hooks, equal to the checkout's. `record` is the
/// file for their stat data.
pub fn refresh(
    source: &Checkout,
    view: &Checkout,
    paths: &[RepoPath],
    record: &Path,
    setup: Setup,
) -> Result<()> {
    let (mut known, hooks): (BTreeMap<RepoPath, Copied>, Copied) =
        cache::load(record).unwrap_or_default();
    let mirror = Mirror {
        setup,
        copied: AtomicUsize::new(0),
    };
    let one = |from: &Path, copy: &Path, linker: Option<Linker>, known| {
        // A symlink to what the view lacks, as to an environment kept elsewhere, is followed.
        let real = path::follow(from);
        let in_view = |path: RepoPath| {
            view.absolute(&path).exists() || paths.iter().any(|other| other.covers(&path))
        };
        let stays = source.locate(&real).is_some_and(in_view) || view.root.starts_with(&real);
        let top = Pair {
            source: if stays { from } else { &real },
            copy,
            linker: linker.as_ref(),
        };
        mirror.entry(top, top, known).or_else(|_| {
            // A command may have made a part of the copy read-only.
            disk::remove(copy)?;
            mirror.entry(top, top, Copied::default())
        })
    };
    let all = || {
        let mut copied = BTreeMap::new();
        for path in paths {
            disk::make_way(&view.root, path.as_path())?;
            let known = known.remove(path).unwrap_or_default();
            let (from, copy) = (source.absolute(path), view.absolute(path));
            let linker = share::holds_packages(path, &from).then(Linker::default);
            copied.insert(path, one(&from, &copy, linker, known)?);
        }
        let (from, copy) = (source.common_dir.join("hooks"), view.git_dir.join("hooks"));
        Ok((copied, one(&from, &copy, None, hooks)?))
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let copied = in_pool::<Result<_>>(cores.min(MOST_THREADS), all)??;
    if mirror.copied.into_inner() > 0 {
        // So that a change to a fresh copy shows in its stat data.
        thread::sleep(disk::TICK);
    }
    Ok(cache::store(record, &copied)?)
}

impl Mirror<'_> {
    fn entry(&self, top: Pair, at: Pair, known: Copied) -> Result<Copied> {
        let failed = || format!("cannot mirror {}", text::plain_path(at.source));
        let copy = disk::stat(at.copy).with_context(failed)?;
        let Some(source) = disk::stat(at.source).with_context(failed)? else {
            disk::remove(at.copy).with_context(failed)?;
            return Ok(Copied::default());
        };
        let stamp = disk::lasting_stamp(&source);
        let same = Stamp::from(&source) == known.source
            && copy.as_ref().map(Stamp::from).unwrap_or_default() == known.copy;
        if !same && !source.is_symlink() && access(at.source, Access::READ_OK).is_err() {
            // A command in the checkout could not read it either, as under a sandbox's rule for `.env`.
            disk::remove(at.copy).with_context(failed)?;
            return Ok(Copied::default());
        }
        let entries = if source.is_dir() {
            let mut entries = known.entries;
            if !same {
                entries = self
                    .list(top, at, copy.as_ref(), entries)
                    .with_context(failed)?;
            }
            self.entries(top, at, &mut entries)?;
            entries
        } else if same {
            return Ok(known);
        } else {
            // The source may be going, under an install in the checkout.
            files::if_present(self.copy(top, at, &source)).with_context(failed)?;
            Entries::new()
        };
        let copy = disk::stat(at.copy).with_context(failed)?;
        Ok(Copied {
            source: stamp,
            copy: copy.as_ref().map(Stamp::from).unwrap_or_default(),
            entries,
        })
    }

    fn entries(&self, top: Pair, at: Pair, entries: &mut Entries) -> Result<()> {
        // Through the folders' handles, an unchanged file is known without walking its whole path.
        let folders = [at.source, at.copy].map(|folder| File::open(folder).ok());
        let needs_work = move |(name, known): &(&BString, &mut Copied)| {
            let stamp = |folder: &Option<File>| {
                let stat = statat(folder.as_ref()?, name.as_slice(), AtFlags::SYMLINK_NOFOLLOW);
                stat.ok().map(|stat| stamp_of(&stat))
            };
            !known.entries.is_empty()
                || folders.each_ref().map(stamp) != [Some(known.source), Some(known.copy)]
        };
        let all = Vec::from_iter(entries)
            .into_par_iter()
            .with_min_len(STATS_PER_TASK);
        // Collected first, which closes the handles before any subfolder opens its own.
        let todo: Vec<_> = all.filter(needs_work).collect();
        todo.into_par_iter().try_for_each(|(name, known)| {
            let name = OsStr::from_bytes(name);
            let (source, copy) = (&at.source.join(name), &at.copy.join(name));
            *known = self.entry(top, at.inner(top, source, copy), std::mem::take(known))?;
            Ok(())
        })
    }

    /// Links what it can of the source folder, and returns its other entries with what is known of
    /// each. Those of the copy that the source lacks are removed.
    fn list(
        &self,
        top: Pair,
        at: Pair,
        copy: Option<&Metadata>,
        mut known: Entries,
    ) -> io::Result<Entries> {
        let among_packages = at.copy.ends_with("node_modules");
        let is_cache = |name: &OsStr| {
            name == "__pycache__" || among_packages && CACHES.iter().any(|cache| name == *cache)
        };
        let mut left_over = HashSet::new();
        if copy.is_some_and(Metadata::is_dir) {
            left_over.extend(disk::list(at.copy)?.iter().map(DirEntry::file_name));
        } else {
            disk::remove(at.copy)?;
            fs::create_dir(at.copy)?;
        }
        let mut entries = Entries::new();
        for entry in disk::list(at.source)? {
            let name = entry.file_name();
            if is_cache(&name) {
                continue;
            }
            let (source, copy) = (&entry.path(), &at.copy.join(&name));
            let is_there = left_over.remove(&name);
            let known = known.remove(name.as_bytes().as_bstr());
            let may_link = known.is_none() && entry.file_type().is_ok_and(|kind| kind.is_file());
            if !(may_link && self.link(at.inner(top, source, copy), is_there)?) {
                entries.insert(name.into_vec().into(), known.unwrap_or_default());
            }
        }
        for name in left_over.iter().filter(|name| !is_cache(name)) {
            disk::remove(&at.copy.join(name))?;
        }
        Ok(entries)
    }

    /// Returns whether the file is linked now.
    fn link(&self, at: Pair, is_there: bool) -> io::Result<bool> {
        let is_relocated = || holds_paths(at.source) && short_text(at.source).is_some();
        let Some(linker) = at.linker.filter(|_| !is_relocated()) else {
            return Ok(false);
        };
        if is_there {
            if share::is_linked(at.source, at.copy) {
                return Ok(true);
            }
            disk::remove(at.copy)?;
        }
        let is_linked = linker.link(at.source, at.copy);
        if is_linked {
            self.count_one();
        }
        Ok(is_linked)
    }

    fn count_one(&self) {
        let done = self.copied.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of(REPORT_EVERY) {
            (self.setup.report)(Progress::Mirroring { files: done });
        }
    }

    fn copy(&self, top: Pair, at: Pair, source: &Metadata) -> io::Result<()> {
        self.count_one();
        disk::remove(at.copy)?;
        if source.is_symlink() {
            let target = at.source.read_link()?;
            return symlink(
                self.setup
                    .relocation
                    .link(at.source, &target, top.source, top.copy),
                at.copy,
            );
        }
        if !source.is_file() {
            return Ok(());
        }
        if (at.copy == top.copy || holds_paths(at.source))
            && let Some(bytes) = short_text(at.source)
        {
            let relocation = self.setup.relocation;
            let bytes = match relocation.is_counterpart(top.source, top.copy) {
                true => relocation.file(&bytes),
                false => relocation.file(&Relocation::new(top.source, top.copy, []).file(&bytes)),
            };
            fs::write(at.copy, bytes)?;
            return fs::set_permissions(at.copy, source.permissions());
        }
        fs::copy(at.source, at.copy)?;
        if cfg!(target_os = "macos") {
            // A clone keeps the source's time, which can be older than the view's last build.
            File::open(at.copy)?.set_modified(SystemTime::now())?;
        }
        Ok(())
    }
}

/// Whether installers write absolute paths into this file.
fn holds_paths(file: &Path) -> bool {
    const STARTS: [&str; 2] = ["__editable__", ".pnpm-workspace-state"];
    const ENDS: [&str; 6] = [
        ".pth",
        ".egg-link",
        "direct_url.json",
        "pyvenv.cfg",
        ".modules.yaml",
        ".package-lock.json",
    ];
    let name = file.file_name().unwrap_or_default().as_bytes();
    let in_folder = |folder| file.parent().is_some_and(|parent| parent.ends_with(folder));
    in_folder("bin")
        || in_folder(".bin")
        || in_folder("site-packages") && name.starts_with(b"_") && name.ends_with(b".py")
        || STARTS.iter().any(|start| name.starts_with_str(start))
        || ENDS.iter().any(|end| name.ends_with_str(end))
}
