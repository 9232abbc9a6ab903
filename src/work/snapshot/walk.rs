//! The pass over the disk: one `lstat` a file, and no `readdir` where a folder has not changed.
//!
//! It reads no file's content. Folders are opened from their parents' handles, which is faster than
//! whole paths and never leads through a symlink.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use gix::index::{Entry, entry::Flags};
use gix::objs::FindExt;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::folder::{self, ATTRIBUTES_FILE, Folder, IGNORE_FILE, Rules};
use super::listing::{Children, Listing, Markers, Spelling};
use super::memo::{Key, Memo, key};
use super::queue;
use super::stat::{self, Found};
use super::tracked::{STAGED, Tracked};
use crate::debug::OrLog;
use crate::error::{Context, Result};
use crate::git::{Checkout, Repo};
use crate::path::RepoPath;

/// A thread costs as much as a few hundred `lstat` calls.
const FILES_A_THREAD: usize = 1500;
const MOST_THREADS: usize = 8;
/// A folder with more files than this is shared out.
const FILES_A_JOB: usize = 1000;

const OPEN_FOLDER: OFlags = OFlags::RDONLY
    .union(OFlags::DIRECTORY)
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);

/// A path that may differ from HEAD.
pub struct Candidate<'a> {
    pub path: RepoPath,
    pub entry: Option<&'a Entry>,
    pub found: Found,
    /// See [`Folder::attributes`].
    pub attributes: Key,
}

/// Returns the candidates, and the paths that were not looked into. `uncommitted` is a guess at the
/// number of files outside the index.
pub fn walk<'a>(
    repo: &Repo,
    tracked: &'a Tracked,
    uncommitted: usize,
    listings: &mut Memo<Listing>,
) -> Result<(Vec<Candidate<'a>>, Vec<RepoPath>)> {
    let on = |setting| repo.flag(setting) == Some(true);
    let spelling = Spelling {
        ignore_case: on("core.ignoreCase"),
        precompose: on("core.precomposeUnicode"),
    };
    let root = &repo.checkout().root;
    let handle = rustix::fs::open(root, OPEN_FOLDER, rustix::fs::Mode::empty());
    let outside = Folder {
        handle: handle.with_context(|| format!("cannot read {}", crate::text::plain_path(root)))?,
        path: Vec::new(),
        rules: Rules::global(repo, spelling.ignore_case),
        attributes: folder::global_attributes(repo),
    };
    let walker = Walker {
        root,
        tracked,
        listings,
        objects: repo.gix().objects.store(),
        spelling,
        sparse: on("core.sparseCheckout") && !on("sparse.expectFilesOutsideOfPatterns"),
    };
    let entries = tracked.index.entries();
    let first = Job::Folder {
        parent: Arc::new(outside),
        name: Cow::Borrowed(b"."),
        entries,
    };
    let threads = threads_for(entries.len() + uncommitted);
    let parts = queue::drain(first, threads, |job, jobs, findings| {
        walker.run(job, jobs, findings)
    });

    let (mut candidates, mut hidden) = (Vec::new(), Vec::new());
    for mut part in parts {
        candidates.append(&mut part.candidates);
        hidden.append(&mut part.hidden);
        part.listings
            .into_iter()
            .for_each(|(key, listing)| listings.learn(key, listing));
    }
    if hidden.iter().any(RepoPath::is_root) {
        return None.with_context(|| format!("cannot list {}", crate::text::plain_path(root)));
    }
    candidates.sort_by(|a, b| a.path.cmp(&b.path));
    Ok((candidates, hidden))
}

fn threads_for(files: usize) -> usize {
    match (files / FILES_A_THREAD).min(MOST_THREADS) {
        0 | 1 => 1,
        wanted => std::thread::available_parallelism().map_or(1, |cores| wanted.min(cores.get())),
    }
}

type Name<'a> = Cow<'a, [u8]>;

enum Job<'a> {
    Folder {
        parent: Arc<Folder>,
        name: Name<'a>,
        entries: &'a [Entry],
    },
    Files {
        folder: Arc<Folder>,
        files: Vec<(Name<'a>, Option<&'a Entry>)>,
    },
}

#[derive(Default)]
struct Findings<'a> {
    candidates: Vec<Candidate<'a>>,
    hidden: Vec<RepoPath>,
    listings: Vec<(Key, Listing)>,
}

impl Findings<'_> {
    fn hide(&mut self, path: &[u8]) {
        self.hidden
            .extend(RepoPath::new(path.strip_suffix(b"/").unwrap_or(path)));
    }
}

struct Walker<'a, 'c> {
    root: &'c Path,
    tracked: &'a Tracked,
    listings: &'c Memo<Listing>,
    objects: Arc<gix::odb::Store>,
    spelling: Spelling,
    /// In a sparse checkout, a skip-worktree file counts if it is on disk.
    sparse: bool,
}

impl<'a: 'c, 'c> Walker<'a, 'c> {
    fn run(&self, job: Job<'a>, jobs: &mut Vec<Job<'a>>, findings: &mut Findings<'a>) {
        match job {
            Job::Files { folder, files } => {
                for (name, entry) in files {
                    self.file(&folder, &name, entry, findings);
                }
            }
            Job::Folder {
                parent,
                name,
                entries,
            } => {
                let path = if *name == *b"." {
                    Vec::new()
                } else {
                    [&parent.path, &*name, b"/"].concat()
                };
                let found = match self.folder(&parent, &name, &path, entries, jobs, findings) {
                    Ok(()) => return,
                    Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Found::Nothing,
                    Err(_) => {
                        findings.hide(&path);
                        Found::Unknown
                    }
                };
                self.unreached(entries, found, findings);
            }
        }
    }

    fn folder(
        &self,
        parent: &Folder,
        name: &[u8],
        path: &[u8],
        entries: &'a [Entry],
        jobs: &mut Vec<Job<'a>>,
        findings: &mut Findings<'a>,
    ) -> rustix::io::Result<()> {
        if path.len() > libc::PATH_MAX as usize {
            return Err(Errno::NAMETOOLONG);
        }
        let handle =
            rustix::fs::openat(&parent.handle, name, OPEN_FOLDER, rustix::fs::Mode::empty())?;
        let known = Children::of(&self.tracked.index, entries, path.len());
        let (listing, rules) = self.list(parent, &handle, path, &known, findings)?;
        let is_checkout = || Checkout::at(&self.root.join(OsStr::from_bytes(path))).is_some();
        if listing.markers.dot_git && entries.is_empty() && !path.is_empty() && is_checkout() {
            findings.hide(path);
            return Ok(());
        }
        let attributes = match listing.markers.attributes_file {
            true => key((
                parent.attributes,
                folder::rule_file(&handle, ATTRIBUTES_FILE),
            )),
            false => parent.attributes,
        };
        let folder = Arc::new(Folder {
            handle,
            path: path.to_vec(),
            rules,
            attributes,
        });

        let below = |name, entries| Job::Folder {
            parent: folder.clone(),
            name,
            entries,
        };
        for (name, entries) in known.folders.iter().rev() {
            if known.is_submodule(name) {
                self.unreached(entries, Found::Nothing, findings);
            } else {
                jobs.push(below(Cow::Borrowed(*name), *entries));
            }
        }
        let mut untracked = Vec::new();
        for item in &listing.untracked {
            match (item.ignored, item.is_folder) {
                (true, _) => findings.hide(&folder.path_of(&item.name)),
                (false, true) => jobs.push(below(item.name.to_vec().into(), &[])),
                (false, false) => untracked.push(item.name.as_slice()),
            }
        }
        if known.files.len() + untracked.len() <= FILES_A_JOB {
            known
                .files
                .iter()
                .for_each(|(name, entry)| self.file(&folder, name, Some(entry), findings));
            untracked
                .iter()
                .for_each(|name| self.file(&folder, name, None, findings));
            return Ok(());
        }
        let known = known
            .files
            .iter()
            .map(|(name, entry)| (Cow::Borrowed(*name), Some(*entry)));
        let mut all = known
            .chain(untracked.iter().map(|name| (name.to_vec().into(), None)))
            .peekable();
        while all.peek().is_some() {
            jobs.push(Job::Files {
                folder: folder.clone(),
                files: all.by_ref().take(FILES_A_JOB).collect(),
            });
        }
        Ok(())
    }

    /// The folder's untracked names and its rules; from the cache, if neither has changed.
    fn list(
        &self,
        parent: &Folder,
        handle: &OwnedFd,
        path: &[u8],
        known: &Children,
        findings: &mut Findings,
    ) -> rustix::io::Result<(Cow<'c, Listing>, Arc<Rules>)> {
        let stamp = stat::stamp_of(&rustix::fs::fstat(handle)?);
        let key = key((path, stamp, self.spelling, known));
        let rules_with = |markers: Markers| {
            let text = match markers.ignore_file {
                true => folder::rule_file(handle, IGNORE_FILE),
                false => self.skipped_rules(known).unwrap_or_default(),
            };
            parent.rules.below(path, text)
        };
        let mut rules = None;
        let stands = |old: &Listing| rules.insert(rules_with(old.markers)).digest == old.rules;
        if let (Some(listing), Some(rules)) = (self.listings.get_if(key, stands), rules) {
            return Ok((Cow::Borrowed(listing), rules));
        }
        let settled = stat::is_settled(&stamp);
        let mut listing = Listing::read(handle, known, self.spelling)?;
        let rules = rules_with(listing.markers);
        listing.apply(&rules, path);
        if settled {
            findings.listings.push((key, listing.clone()));
        }
        Ok((Cow::Owned(listing), rules))
    }

    /// An ignore file that a sparse checkout left off the disk still holds.
    fn skipped_rules(&self, known: &Children) -> Option<Vec<u8>> {
        let mut dotted = known
            .files
            .iter()
            .take_while(|(name, _)| *name <= IGNORE_FILE);
        let (_, entry) = dotted.find(|(name, entry)| *name == IGNORE_FILE && is_skipped(entry))?;
        let mut text = Vec::new();
        let objects = self.objects.to_cache_arc();
        Some(
            objects
                .find_blob(&entry.id, &mut text)
                .or_log()?
                .data
                .to_vec(),
        )
    }

    fn file(
        &self,
        folder: &Folder,
        name: &[u8],
        entry: Option<&'a Entry>,
        findings: &mut Findings<'a>,
    ) {
        let found = match entry {
            Some(entry) if self.is_assumed(entry) => Found::Unknown,
            _ => Found::at(&folder.handle, name),
        };
        match (entry, found) {
            (Some(entry), Found::File { mode, stamp, .. })
                if !entry.flags.contains(STAGED)
                    && self.tracked.stat_matches(entry, mode, &stamp) => {}
            (Some(entry), Found::Nothing) => {
                self.unreached(std::slice::from_ref(entry), found, findings)
            }
            (None, Found::Nothing | Found::Folder) => {}
            _ => findings
                .candidates
                .extend(RepoPath::new(folder.path_of(name)).map(|path| Candidate {
                    path,
                    entry,
                    found,
                    attributes: folder.attributes,
                })),
        }
    }

    /// Entries that are missing, or in a folder that we may not read.
    fn unreached(&self, entries: &'a [Entry], found: Found, findings: &mut Findings<'a>) {
        let index = &self.tracked.index;
        for stages in entries.chunk_by(|a, b| a.path(index) == b.path(index)) {
            let entry = &stages[0];
            let excused = found == Found::Unknown || is_skipped(entry);
            if excused && !entry.flags.contains(STAGED) {
                continue;
            }
            let found = if excused || self.is_assumed(entry) {
                Found::Unknown
            } else {
                found
            };
            let candidate = |path| Candidate {
                path,
                entry: Some(entry),
                found,
                attributes: Key::default(),
            };
            findings
                .candidates
                .extend(RepoPath::new(entry.path(index).to_vec()).map(candidate));
        }
    }

    /// git is told not to look at this file.
    fn is_assumed(&self, entry: &Entry) -> bool {
        entry.flags.contains(Flags::ASSUME_VALID) || (is_skipped(entry) && !self.sparse)
    }
}

fn is_skipped(entry: &Entry) -> bool {
    entry.flags.contains(Flags::SKIP_WORKTREE)
}
