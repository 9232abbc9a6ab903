//! Follows each write from its held call until it is finished, which is when its after-image is
//! taken. Reading later would take in the user's next save.
//!
//! The kernel gives neither the call's result nor the author of an event. So events are counted
//! against the calls that were let through, and one too many makes the write unsure.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rustix::fs::inotify::ReadFlags;
use rustix::io::Errno;

use super::recorder::Recorder;
use super::task::Task;
use super::watch::{Watch, has_writer};
use super::write_buffer::Before;
use crate::ledger::{Image, OnDisk};
use crate::limits;

/// What a call is about to do to a path.
#[derive(Clone)]
pub enum Intent {
    /// Opens it for writing.
    Open,
    Truncate,
    /// Makes it, or changes its mode.
    Touch,
    Remove,
    /// Puts there what another path holds.
    Receive(Moved),
}

#[derive(Clone)]
pub struct Moved {
    pub from: PathBuf,
    image: Image,
    /// How many descriptors the command still has open on it for writing.
    open: u32,
}

struct Entry {
    before: Before,
    /// Threads whose calls on the path may not have been carried out yet.
    callers: Vec<Task>,
    released: Instant,
    /// What the path holds if its one call succeeds, where that is known beforehand.
    expected: Option<Image>,
    moved_from: Option<PathBuf>,
    opens: u32,
    closes: u32,
    /// Whether the command may change the content other than through `opens`.
    truncates: bool,
    /// Whether the command may rename or remove the path.
    moves: bool,
    /// An event has come since the last look.
    has_news: bool,
    /// An event has come that none of the command's calls explains.
    foreign: bool,
    /// It may be overwriting uncommitted content, and no record says so yet.
    at_risk: bool,
}

impl Entry {
    fn new(before: Before) -> Self {
        Self {
            before,
            callers: Vec::new(),
            released: Instant::now(),
            expected: None,
            moved_from: None,
            opens: 0,
            closes: 0,
            truncates: false,
            moves: false,
            has_news: false,
            foreign: false,
            at_risk: before.reading.state.image.saved().is_some(),
        }
    }

    fn all_closed(&self) -> bool {
        self.closes >= self.opens
    }

    /// Whether the file is open for writing, or about to be. An open that has been let through
    /// and does not block would fail on the lease by which the kernel is asked.
    fn is_open(&self, path: &Path) -> bool {
        let is_opening = !self.all_closed() && !self.callers.is_empty();
        is_opening || self.opens > 0 && has_writer(path).unwrap_or(!self.all_closed())
    }

    fn note(&mut self, event: ReadFlags) {
        let closed = event.contains(ReadFlags::CLOSE_WRITE);
        let modified = event.contains(ReadFlags::MODIFY);
        let moved =
            event.intersects(ReadFlags::MOVED_FROM | ReadFlags::MOVED_TO | ReadFlags::DELETE);
        self.foreign |= (self.all_closed() && (closed || (modified && !self.truncates)))
            || (moved && !self.moves);
        self.closes += u32::from(closed);
        self.has_news |= !modified || self.truncates;
    }

    fn is_sure(&self, after: &OnDisk) -> bool {
        match self.expected {
            Some(expected) => after.image == expected,
            None => !self.foreign,
        }
    }
}

/// Why the open writes are being looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Events,
    /// This thread has made another call.
    Call(Task),
    /// Time has passed: files that stay open are probed too.
    Tick,
    /// What has been written so far must be recorded now.
    Deadline,
}

#[derive(Default)]
pub struct OpenWrites {
    entries: BTreeMap<PathBuf, Entry>,
    /// Made at the first write, since most commands make none in a checkout.
    watch: Option<Watch>,
    begun: bool,
}

impl OpenWrites {
    /// What to poll, while a write is open.
    pub fn watch(&self) -> Option<&Watch> {
        self.watch.as_ref().filter(|_| !self.entries.is_empty())
    }

    /// The paths being written, and those that renames to them come from.
    pub fn paths(&self) -> HashSet<PathBuf> {
        let sources = self
            .entries
            .values()
            .filter_map(|entry| entry.moved_from.as_ref());
        self.entries.keys().chain(sources).cloned().collect()
    }

    /// Whether a write has begun since this was last asked.
    pub fn take_begun(&mut self) -> bool {
        std::mem::take(&mut self.begun)
    }

    /// Takes the before-image for a call that is held. An error means that inotify is used up.
    pub fn begin(
        &mut self,
        path: &Path,
        intent: Intent,
        task: Task,
        recorder: &mut Recorder,
    ) -> Result<(), Errno> {
        let watch = match &mut self.watch {
            Some(watch) => watch,
            none => none.insert(Watch::new()?),
        };
        if self.entries.is_empty() {
            watch.trim();
        }
        // A folder that is about to be renamed into place is not there to be watched.
        if let Some(Err(errno @ (Errno::NOSPC | Errno::NOMEM))) =
            path.parent().map(|folder| watch.add(folder))
        {
            return Err(errno);
        }
        if matches!(intent, Intent::Open) {
            watch.count_closes(path);
        }
        if matches!(intent, Intent::Remove | Intent::Receive(_)) {
            self.end_before_rename(path, recorder);
        }
        self.take_events();
        let first = !self.entries.contains_key(path);
        if first && let Some(before) = recorder.before(path) {
            self.entries.insert(path.to_owned(), Entry::new(before));
        }
        let Some(entry) = self.entries.get_mut(path) else {
            return Ok(());
        };
        self.begun = true;
        entry.callers.push(task);
        entry.released = Instant::now();
        entry.moves |= matches!(intent, Intent::Remove | Intent::Receive(_));
        entry.expected = None;
        match intent {
            Intent::Open => entry.opens += 1,
            Intent::Truncate => entry.truncates = true,
            Intent::Touch => {}
            Intent::Remove => entry.expected = Some(Image::Absent),
            Intent::Receive(moved) => {
                entry.expected = Some(moved.image).filter(|_| moved.open == 0);
                entry.opens += moved.open;
                entry.moved_from = Some(moved.from);
            }
        }
        Ok(())
    }

    pub fn is_open(&self, path: &Path) -> bool {
        match self.entries.get(path) {
            Some(entry) => entry.is_open(path),
            None => has_writer(path) == Some(true),
        }
    }

    /// What a rename of `path` would carry.
    pub fn carried_from(&self, path: &Path) -> Option<Moved> {
        let open = self
            .entries
            .get(path)
            .map_or(0, |entry| entry.opens.saturating_sub(entry.closes));
        Some(Moved {
            from: path.to_owned(),
            image: OnDisk::read(path).ok()?.image,
            open: if open > 0 && self.is_open(path) {
                open
            } else {
                0
            },
        })
    }

    /// Ends the write to a path whose file is about to lose that name.
    fn end_before_rename(&mut self, path: &Path, recorder: &mut Recorder) {
        if self.entries.contains_key(path)
            && let Ok(after) = OnDisk::read(path)
        {
            self.take_events();
            self.conclude(path, after, recorder);
        }
    }

    /// Gives `recorder` the writes that are finished. Returns whether anything but data had come.
    pub fn review(&mut self, occasion: Occasion, recorder: &mut Recorder) -> bool {
        if self.entries.is_empty() {
            return false;
        }
        let mut busy = BTreeMap::new();
        let mut is_busy = |task: Task| match occasion {
            Occasion::Call(caller) => task != caller,
            Occasion::Events => true,
            Occasion::Tick | Occasion::Deadline => {
                *busy.entry(task.0).or_insert_with(|| task.is_busy())
            }
        };
        for entry in self
            .entries
            .values_mut()
            .filter(|entry| !entry.callers.is_empty())
        {
            let recent = entry.released.elapsed() < limits::TRACED_CALL;
            entry.callers.retain(|&task| recent && is_busy(task));
            entry.has_news |= entry.callers.is_empty();
        }
        self.take_events();
        let probing = matches!(occasion, Occasion::Tick | Occasion::Deadline);
        let mut any_news = false;
        let mut due = Vec::new();
        for (path, entry) in &mut self.entries {
            let news = std::mem::take(&mut entry.has_news);
            any_news |= news;
            let over = entry.callers.is_empty();
            let may_be_finished = if entry.opens == 0 {
                news || over
            } else {
                entry.all_closed() || (over && (news || probing))
            };
            if may_be_finished || occasion == Occasion::Deadline {
                due.push(path.clone());
            }
        }
        for path in due {
            self.look_at(&path, occasion == Occasion::Deadline, recorder);
        }
        any_news
    }

    fn look_at(&mut self, path: &Path, deadline: bool, recorder: &mut Recorder) {
        let Some(entry) = self.entries.get_mut(path) else {
            return;
        };
        let open = entry.is_open(path);
        if open && !deadline {
            // It may not have been there when it was opened.
            self.watch
                .iter_mut()
                .for_each(|watch| watch.count_closes(path));
            if entry.released.elapsed() > limits::UNRECORDED_WRITE
                && std::mem::take(&mut entry.at_risk)
            {
                recorder.still_writing(path, entry.before);
            }
            return;
        }
        let after = OnDisk::read(path);
        // What came while it was read counts too.
        self.take_events();
        let (Some(entry), Ok(after)) = (self.entries.get_mut(path), after) else {
            self.entries.remove(path);
            return;
        };
        let unchanged = after.image == entry.before.found;
        let awaited = !entry.callers.is_empty()
            && if entry.opens == 0 {
                unchanged
            } else {
                !entry.all_closed()
            };
        // Someone else writes it if it is open though the command has closed it, or if it changed
        // though the command's opens all failed.
        entry.foreign |= if open {
            entry.all_closed()
        } else {
            entry.opens > 0 && entry.closes == 0 && !awaited
        };
        if !open && !awaited {
            self.conclude(path, after, recorder);
        } else if deadline && !unchanged {
            let (sure, moved_from) = (entry.is_sure(&after), entry.moved_from.take());
            recorder.wrote(path, entry.before, after, sure, moved_from);
            entry.before = recorder.before(path).unwrap_or(entry.before);
        }
    }

    fn conclude(&mut self, path: &Path, after: OnDisk, recorder: &mut Recorder) {
        if let Some(entry) = self.entries.remove(path) {
            let sure = entry.is_sure(&after);
            recorder.wrote(path, entry.before, after, sure, entry.moved_from);
        }
    }

    fn take_events(&mut self) {
        let Self {
            entries,
            watch: Some(watch),
            ..
        } = self
        else {
            return;
        };
        watch.drain(|path, event| match path {
            Some(path) => entries
                .get_mut(path)
                .into_iter()
                .for_each(|entry| entry.note(event)),
            None => entries.values_mut().for_each(|entry| entry.foreign = true),
        });
    }

    /// Records what has been written so far, and follows nothing further.
    pub fn close(&mut self, recorder: &mut Recorder) {
        self.review(Occasion::Deadline, recorder);
        self.entries.clear();
        self.watch.take().into_iter().for_each(Watch::close);
    }
}
