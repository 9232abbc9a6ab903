//! Puts what the supervisor sees into the ledgers of the checkouts concerned. A failure here is
//! kept for the front to tell, and never reaches the command.

use std::collections::{BTreeMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::handover::{self, Journal};
use super::held::{Author, Before, Finished, Held, side_in_git};
use super::places::Places;
use super::stash::Stash;
use super::task::Task;
use crate::error::Result;
use crate::git::Checkout;
use crate::ledger::{CallRecord, CommandText, Evidence, OnDisk, Watch, WriteKind};
use crate::observe::trace::{Job, Outcome, Touched, Untraced};
use crate::observe::{Ran, scan};
use crate::path::RepoPath;
use crate::shell::label;
use crate::time::Timestamp;
use crate::work::snapshot::{Copies, Snapshot};
use crate::work::{Gap, Moment, Work, Written};

/// How long a finished write waits for the next step on its file.
const HOLD: Duration = Duration::from_millis(50);

/// How long it waits in all, for further steps or for git to move HEAD.
const LONGEST_HOLD: Duration = Duration::from_secs(5);

/// Past this, the after-images of held writes go to the store at once.
const HELD_BYTES: usize = 8 << 20;

/// Copying this few files of this size costs less than asking git whether it has them.
const FEW_FILES: usize = 4;
const SMALL_FILE: u64 = 256 << 10;

/// One finished write.
pub struct Change<'a> {
    pub path: &'a Path,
    pub before: Before,
    pub after: OnDisk,
    pub sure: bool,
    pub moved_from: Option<PathBuf>,
}

/// What the command has done in one checkout.
#[derive(Default)]
struct Doings {
    held: Held,
    touched: Touched,
    /// From before it first locked the index or HEAD. What those hold is in no file's write.
    before_git: Option<(Timestamp, Snapshot)>,
}

pub struct Recorder<'a> {
    job: &'a Job,
    journal: &'a Journal,
    journalled: HashSet<PathBuf>,
    places: Places<'a>,
    doings: BTreeMap<usize, Doings>,

    holding: Option<Instant>,
    held_bytes: usize,
    /// The last thread to lock the index.
    git: Option<Task>,
    stash: Stash,
    /// Those whose HEAD it has locked, each of which is a file of the checkout around it.
    submodules: BTreeMap<PathBuf, Before>,
    scanning: bool,
    /// When the front was given the outcome.
    ended: Option<Timestamp>,
    failure: Option<String>,
}

impl<'a> Recorder<'a> {
    /// Opens the first checkout now, while the command is still being loaded.
    pub fn new(job: &'a Job, journal: &'a Journal) -> Self {
        let mut places = Places::new(job);
        if let Some(first) = job.checkouts.first() {
            let _ = places.locate(&first.root.join("-"), false);
        }
        Self {
            job,
            journal,
            journalled: HashSet::new(),
            places,
            doings: BTreeMap::new(),

            holding: None,
            held_bytes: 0,
            git: None,
            stash: Stash::default(),
            submodules: BTreeMap::new(),
            scanning: false,
            ended: None,
            failure: None,
        }
    }

    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        step(self)
            .map_err(|error| self.failure.get_or_insert(error.to_string()))
            .ok()
    }

    pub fn wants(&mut self, path: &Path, is_folder: bool) -> bool {
        self.attempt(|it| it.places.locate(path, is_folder))
            .flatten()
            .is_some()
    }

    /// Whether a file on this device can be another name for one in the call's checkouts.
    pub fn shares_device(&self, device: u64) -> bool {
        self.job.checkouts.iter().any(|checkout| {
            rustix::fs::stat(&checkout.root).is_ok_and(|root| root.st_dev == device)
        })
    }

    /// Keeps what `path` holds.
    pub fn before(&mut self, path: &Path) -> Option<Before> {
        self.attempt(|it| {
            let Some((place, inside)) = it.places.locate(path, false)? else {
                return Ok(None);
            };
            let work = &mut it.places.works[place];
            work.refresh_head();
            let (at, found) = (Timestamp::now(), OnDisk::read(path)?);
            let cheap_to_copy = it.journalled.len() < FEW_FILES
                && found.stamp.size < SMALL_FILE
                && it.git.is_none();
            let side = if cheap_to_copy {
                work.side_of(&inside, &found)?
            } else {
                side_in_git(work, &inside, &found)?
            };
            let continued = it
                .doings
                .entry(place)
                .or_default()
                .held
                .continue_from(&inside, found.image);
            if side.image.saved().is_some() && !continued {
                work.images().save(&found)?;
            }
            if it.journalled.insert(path.to_owned()) {
                it.journal.add(path, side.image)?;
            }
            Ok(Some(Before {
                found: found.image,
                moment: Moment { at, side },
                from_stash: it.stash.is_giving_out_anybodys(),
            }))
        })?
    }

    pub fn wrote(
        &mut self,
        Change {
            path,
            before,
            mut after,
            sure,
            moved_from,
        }: Change,
    ) {
        self.attempt(|it| {
            let Some((place, inside)) = it.places.locate(path, false)? else {
                return Ok(());
            };
            let work = &it.places.works[place];
            it.held_bytes += after
                .content
                .as_ref()
                .map_or(0, |content| content.bytes.len());
            if it.held_bytes > HELD_BYTES {
                work.images().save(&after)?;
                after.content = None;
            }
            let moved_from = moved_from.and_then(|from| work.checkout().locate(&from));
            let sure = sure && !before.from_stash || before.found == after.image;
            let write = Finished {
                before,
                after,
                at: Timestamp::now(),
                held_since: Instant::now(),
                sure,
                moved_from,
                continued: false,
            };
            it.doings.entry(place).or_default().held.add(inside, write);
            it.holding.get_or_insert_with(Instant::now);
            if path.ends_with(".gitignore") {
                it.places.forget();
            }
            Ok(())
        });
    }

    /// Records a write that is taking its time as unsure, so that what it has overwritten can be
    /// restored even if every process of ours is killed. The finished write takes its place.
    pub fn still_writing(&mut self, path: &Path, before: Before) {
        self.attempt(|it| {
            let Some((place, inside)) = it.places.locate(path, false)? else {
                return Ok(());
            };
            let (work, found) = (&mut it.places.works[place], OnDisk::read(path)?);
            if found.image == before.found {
                return Ok(());
            }
            work.images().save(&found)?;
            let after = Moment {
                at: Timestamp::now(),
                side: work.side_of(&inside, &found)?,
            };
            let (gap, by) = (
                Gap {
                    before: before.moment,
                    after,
                },
                it.job.caller.owner(),
            );
            let mut written = Written::new(&inside, gap, &by, Evidence::Unsure, WriteKind::Replace);
            written.write.command = Some(label(&it.job.text));
            work.append(&[written.into()])
        });
    }

    /// `task` is creating `path`, which may be how git begins to change the index or HEAD.
    pub fn before_locking(&mut self, task: Task, path: &Path) {
        self.stash.before_locking(task, path);
        let (folder, head) = match path.file_name().map(OsStrExt::as_bytes) {
            Some(b"index.lock") => (path.parent(), false),
            Some(b"HEAD.lock") => (path.parent(), true),
            Some(b"tables.list.lock") => (path.ancestors().nth(2), true),
            _ => return,
        };
        self.attempt(|it| {
            let here = task
                .file("cwd")
                .read_link()
                .ok()
                .and_then(|cwd| Checkout::discover(&cwd));
            let mut known = it.job.checkouts.iter().cloned().chain(here);
            let Some(checkout) = known.find(|checkout| Some(&*checkout.git_dir) == folder) else {
                return Ok(());
            };
            if head
                && !it.submodules.contains_key(&checkout.root)
                && it.places.is_submodule(&checkout.root)?
            {
                let before = it.before(&checkout.root);
                it.submodules
                    .extend(before.map(|before| (checkout.root.clone(), before)));
            }
            let Some(place) = it.places.open(checkout)? else {
                return Ok(());
            };
            let doings = it.doings.entry(place).or_default();
            it.git = Some(task);
            doings.touched.moved_head |= head;
            if doings.before_git.is_none() {
                doings.before_git = Some((
                    Timestamp::now(),
                    it.places.works[place].snapshot(Copies::Save)?,
                ));
            }
            Ok(())
        });
    }

    pub fn is_holding(&self) -> bool {
        self.holding.is_some()
    }

    /// Records the writes whose files have come to rest. `pending` has the paths being written.
    pub fn flush_if_due(&mut self, pending: impl FnOnce() -> HashSet<PathBuf>) {
        let Some(held_for) = self
            .holding
            .map(|since| since.elapsed())
            .filter(|time| *time >= HOLD)
        else {
            return;
        };
        self.git = self.git.filter(|git| git.is_alive());
        if held_for >= LONGEST_HOLD || self.git.is_none() {
            self.flush(Some(&pending()));
        }
    }

    /// With no `pending`, nothing is kept back.
    fn flush(&mut self, pending: Option<&HashSet<PathBuf>>) {
        self.held_bytes = 0;
        if self.holding.take().is_none() {
            return;
        }
        for place in 0..self.places.works.len() {
            self.attempt(|it| {
                let (job, work) = (it.job, &mut it.places.works[place]);
                let Some(doings) = it.doings.get_mut(&place) else {
                    return Ok(());
                };
                work.refresh()?;
                // A server that has outlived its session, or its call by far, now works for others.
                let sure = it.ended.is_none_or(|ended| {
                    work.now().since(ended) <= work.config().notice.window
                        && work.sessions().ended_at(&job.caller.id).is_none()
                });

                let author = Author {
                    by: job.caller.owner(),
                    began: job.began,
                    label: label(&job.text),
                    effects: job.script.effects(),
                    sure,
                    ran_git: doings.before_git.is_some(),
                };
                let (checkout, now) = (work.checkout().clone(), work.now());
                let may_go_on = |path: &RepoPath, last: &Finished| {
                    pending.is_some_and(|pending| {
                        last.held_since.elapsed() < LONGEST_HOLD
                            && (now.since(last.at) < HOLD
                                || pending.contains(&checkout.absolute(path)))
                    })
                };
                let recorded = doings.held.record(work, &author, may_go_on);
                if !doings.held.is_empty() {
                    it.holding = Some(Instant::now());
                }
                doings.touched.paths.extend(recorded?);
                if it.ended.is_some() {
                    work.compact_if_due()
                } else {
                    Ok(())
                }
            });
        }
    }

    /// Records everything so far: the finished writes, and what became of the index and HEAD.
    pub fn catch_up(&mut self) {
        for (path, before) in std::mem::take(&mut self.submodules) {
            if let Ok(after) = OnDisk::read(&path) {
                self.wrote(Change {
                    path: &path,
                    before,
                    after,
                    sure: true,
                    moved_from: None,
                });
            }
        }
        self.flush(None);
        for place in 0..self.places.works.len() {
            self.attempt(|it| {
                let (job, work) = (it.job, &mut it.places.works[place]);
                let Some(doings) = it.doings.get_mut(&place) else {
                    return Ok(());
                };
                let Some((since, before)) = doings.before_git.take() else {
                    return Ok(());
                };
                let cwd = job.cwd.as_os_str().as_bytes().into();
                let record = CallRecord {
                    session: job.caller.id.clone(),
                    key: job.key,
                    began: since,
                    ready: since,
                    finished: None,
                    process: None,
                    background: false,
                    command: Some(work.images().put_value(&CommandText {
                        text: job.text.clone(),
                        cwd,
                    })?),
                    declared: Vec::new(),
                    watch: Watch::Trace,
                };
                let ran = Ran {
                    record: &record,
                    by: job.caller.owner(),
                    ended: Timestamp::now(),
                    script: Some(&job.script),
                    label: Some(label(&job.text)),
                    moved_head: Some(doings.touched.moved_head),
                };
                doings
                    .touched
                    .paths
                    .extend(scan::index_and_head(work, &ran, &before)?);
                Ok(())
            });
        }
    }

    /// Has the rest of the command scanned as well. Once it has ended, no scan would follow.
    pub fn scan_too(&mut self, why: &Untraced) {
        if !std::mem::replace(&mut self.scanning, true) && self.ended.is_none() {
            self.attempt(|it| handover::to_scan(it.job, &mut it.places, why, &[]));
        }
    }

    pub fn outcome(&mut self) -> Outcome {
        self.catch_up();
        self.ended = Some(Timestamp::now());
        let root = |work: &Work| work.checkout().root.as_os_str().as_bytes().into();
        let touched = |(place, doings): (&usize, &Doings)| Touched {
            root: root(&self.places.works[*place]),
            ..doings.touched.clone()
        };
        Outcome {
            checkouts: self.doings.iter().map(touched).collect(),
            failure: self.failure.take(),
            ..Outcome::default()
        }
    }
}
