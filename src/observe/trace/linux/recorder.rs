//! Puts what the supervisor sees into the ledgers of the checkouts concerned. A failure here is
//! kept for the parent to tell, and never reaches the command.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::handover::{self, Journal};
use super::places::Places;
use super::stash::Stash;
use super::task::Task;
use super::write_buffer::{Author, Before, Finished, WriteBuffer, state_in_git};
use crate::error::Result;
use crate::git::{Checkout, ignore};
use crate::ledger::{CallRecord, Evidence, OnDisk, Reading, WriteKind};
use crate::observe::scan::{self, Scan};
use crate::observe::trace::job::{Job, Outcome};
use crate::observe::trace::untraced::Untraced;
use crate::observe::{Ran, revealed};
use crate::path::RepoPath;
use crate::record::{Credit, Observation, compact, found, record};
use crate::time::Timestamp;
use crate::work::Work;

/// How long a finished write waits for the next step on its file.
const HOLD: Duration = Duration::from_millis(50);

/// How long it waits in all, for further steps or for git to move HEAD.
const LONGEST_HOLD: Duration = Duration::from_secs(5);

/// Past this, the after-images of buffered writes go to the store at once.
const BUFFERED_BYTES: usize = 8 << 20;

/// Copying this few files of this size costs less than asking git whether it has them.
const FEW_FILES: usize = 4;
const SMALL_FILE: u64 = 256 << 10;

/// What the command has done in one checkout.
#[derive(Default)]
struct Activity {
    buffer: WriteBuffer,
    /// One of its processes locked HEAD.
    moved_head: bool,
    /// From before it first locked the index or HEAD. What those hold is in no file's write.
    before_git: Option<(Timestamp, Scan)>,
    /// What git could not see before it first touched ignore rules or a nested repository's `.git`.
    hidden: Option<BTreeSet<RepoPath>>,
}

pub struct Recorder<'a> {
    job: &'a Job,
    journal: &'a Journal,
    journalled: HashSet<PathBuf>,
    places: Places<'a>,
    activity: BTreeMap<usize, Activity>,
    /// Since when a finished write has been waiting to be recorded.
    holding: Option<Instant>,
    buffered_bytes: usize,
    /// The last thread to lock the index.
    git: Option<Task>,
    stash: Stash,
    /// Those whose HEAD it has locked, each of which is a file of the checkout around it.
    submodules: BTreeMap<PathBuf, Before>,
    scanning: bool,
    /// Whether the parent has been given the outcome.
    ended: bool,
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
            activity: BTreeMap::new(),
            holding: None,
            buffered_bytes: 0,
            git: None,
            stash: Stash::default(),
            submodules: BTreeMap::new(),
            scanning: false,
            ended: false,
            failure: None,
        }
    }

    fn attempt<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        step(self)
            .map_err(|error| self.failure.get_or_insert(error.to_string()))
            .ok()
    }

    /// Makes an [`attempt`](Self::attempt) in each checkout in which the command has done something.
    fn each_activity(&mut self, mut step: impl FnMut(&mut Work, &mut Activity) -> Result<()>) {
        for (place, activity) in &mut self.activity {
            if let Err(error) = step(&mut self.places.works[*place], activity) {
                self.failure.get_or_insert(error.to_string());
            }
        }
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
            work.refresh()?;
            let (position, found) = (work.ledger().position(), OnDisk::read(path)?);
            let cheap_to_copy = it.journalled.len() < FEW_FILES
                && found.stamp.size < SMALL_FILE
                && it.git.is_none();
            let state = if cheap_to_copy {
                work.contents().state_of(&inside, &found)?
            } else {
                state_in_git(work, &inside, &found)?
            };
            let continued = it
                .activity
                .entry(place)
                .or_default()
                .buffer
                .continue_from(&inside, found.image);
            if state.image.saved().is_some() && !continued {
                work.images().save(&found)?;
            }
            if it.journalled.insert(path.to_owned()) {
                it.journal.add(path, state.image)?;
            }
            Ok(Some(Before {
                found: found.image,
                reading: Reading { position, state },
                from_stash: it.stash.is_giving_out_anybodys(),
            }))
        })?
    }

    /// Takes one finished write. `sure`: nobody else can have had a part in it.
    pub fn wrote(
        &mut self,
        path: &Path,
        before: Before,
        mut after: OnDisk,
        sure: bool,
        moved_from: Option<PathBuf>,
    ) {
        self.attempt(|it| {
            let Some((place, inside)) = it.places.locate(path, false)? else {
                return Ok(());
            };
            let work = &it.places.works[place];
            // The next step of a burst takes the place of the last, and so do its bytes.
            let buffer = &mut it.activity.entry(place).or_default().buffer;
            it.buffered_bytes = it.buffered_bytes.saturating_sub(buffer.last_bytes(&inside));
            if it.buffered_bytes > BUFFERED_BYTES {
                work.images().save(&after)?;
                after.content = None;
            }
            it.buffered_bytes += after.content.as_ref().map_or(0, |it| it.bytes.len());
            let moved_from = moved_from.and_then(|from| work.checkout().locate(&from));
            let sure = sure && !before.from_stash || before.found == after.image;
            let write = Finished {
                before,
                after,
                position: work.ledger().position(),
                at: Instant::now(),
                held_since: Instant::now(),
                sure,
                moved_from,
                continued: false,
            };
            buffer.add(inside, write);
            it.holding.get_or_insert_with(Instant::now);
            if ignore::ruled_folder(path).is_some() {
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
            let work = &mut it.places.works[place];
            work.refresh()?;
            let credit = Credit::new(
                &it.job.caller.owner(),
                Evidence::Unsure,
                WriteKind::Replace,
                Some(&it.job.label()),
            );
            let observation = Observation {
                before: before.reading,
                after: found::save(work, &inside)?,
                path: inside,
                credit: Some(credit),
            };
            record(work, &[observation], None).map(drop)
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
            let activity = it.activity.entry(place).or_default();
            it.git = Some(task);
            activity.moved_head |= head;
            if activity.before_git.is_none() {
                let work = &mut it.places.works[place];
                work.refresh()?;
                activity.before_git = Some((Timestamp::now(), Scan::take(work)?));
            }
            Ok(())
        });
    }

    /// The command is about to change `path`, which may bring files to light without writing them.
    pub fn before_revealing(&mut self, path: &Path) {
        let Some(folder) =
            ignore::ruled_folder(path).or(Checkout::marked_by(path).and_then(Path::parent))
        else {
            return;
        };
        self.attempt(|it| {
            let Some(place) = it.places.of_folder(folder)? else {
                return Ok(());
            };
            let (work, activity) = (
                &mut it.places.works[place],
                it.activity.entry(place).or_default(),
            );
            if activity.hidden.is_none() {
                work.refresh()?;
                activity.hidden = Some(revealed::before(work)?);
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
        self.buffered_bytes = 0;
        if self.holding.take().is_none() {
            return;
        }
        let (job, ended) = (self.job, self.ended);
        self.each_activity(|work, activity| {
            work.refresh()?;
            let author = Author {
                by: job.caller.owner(),
                call: job.key,
                label: job.label(),
                effects: job.script.effects(),
                // What outlives its call may be a server, which works for anybody.
                sure: !ended,
                ran_git: activity.before_git.is_some(),
            };
            let checkout = work.checkout().clone();
            let may_go_on = |path: &RepoPath, last: &Finished| {
                pending.is_some_and(|pending| {
                    last.held_since.elapsed() < LONGEST_HOLD
                        && (last.at.elapsed() < HOLD || pending.contains(&checkout.absolute(path)))
                })
            };
            activity.buffer.record(work, &author, may_go_on)?;
            if ended { compact::if_due(work) } else { Ok(()) }
        });
        let any_left = self.activity.values().any(|it| !it.buffer.is_empty());
        self.holding = any_left.then(Instant::now);
    }

    /// Records everything so far: the finished writes, and what became of the index and HEAD.
    pub fn catch_up(&mut self) {
        for (path, before) in std::mem::take(&mut self.submodules) {
            if let Ok(after) = OnDisk::read(&path) {
                self.wrote(&path, before, after, true, None);
            }
        }
        self.flush(None);
        let job = self.job;
        self.each_activity(|work, activity| {
            let call = work.ledger().state().unfinished(&job.caller.id, job.key);
            let call = call
                .cloned()
                .unwrap_or_else(|| work.new_call(job.caller.id.clone(), job.key));
            revealed::after(work, &call, &activity.hidden.take().unwrap_or_default())?;
            let Some((since, before)) = activity.before_git.take() else {
                return Ok(());
            };
            let record = CallRecord {
                began: since,
                opened: before.position,
                ..call
            };
            let ran = Ran {
                script: Some(job.script.clone()),
                label: Some(job.label()),
                moved_head: Some(activity.moved_head),
                ..Ran::new(work, &record, Timestamp::now())
            };
            scan::index_and_head(work, &ran, &before)
        });
    }

    /// Once the command has ended, no second scan would follow.
    pub fn can_start_scan(&self) -> bool {
        !self.scanning && !self.ended
    }

    pub fn start_scan(&mut self, why: &Untraced) {
        self.scanning = true;
        self.flush(None);
        self.attempt(|it| handover::to_scan(it.job, &mut it.places, why, &[]));
    }

    pub fn outcome(&mut self) -> Outcome {
        self.catch_up();
        self.ended = true;
        let moved = self
            .activity
            .iter()
            .filter(|(_, activity)| activity.moved_head);
        let root = |work: &Work| work.checkout().root.as_os_str().as_bytes().into();
        Outcome {
            moved_head: moved
                .map(|(place, _)| root(&self.places.works[*place]))
                .collect(),
            failure: self.failure.take(),
            ..Outcome::default()
        }
    }
}
