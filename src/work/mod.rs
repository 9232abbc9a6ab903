//! One checkout as a call sees it: its ledger, its repository and the clock, and what those say about
//! a file's contents and owners. Nothing here decides what is recorded.

mod commits;
mod contents;
mod file;
mod file_log;
mod fold;
pub mod generated;
mod guard_notes;
mod ignored;
mod running;
pub mod snapshot;
mod writers;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;

use bstr::ByteVec;
use once_cell::unsync::OnceCell;

pub use file::FileWork;
pub use file_log::{Entry, FileLog};
pub use fold::{Consequence, Fold};
pub use guard_notes::OPERATION_MARKS;
use snapshot::{Copies, Snapshot};

use crate::config::Config;
use crate::error::Result;
use crate::git::{Checkout, Head, Repo};
use crate::ledger::{
    CallKey, CallRecord, CommandText, ImageId, Images, Ledger, Occasion, OnDisk, Record, Watch,
};
use crate::path::RepoPath;
use crate::process;
use crate::session::{Process, Session, SessionId, Sessions};
use crate::shell::{Effects, Script};
use crate::time::Timestamp;

/// The ledger and the repository of one checkout, as of the last [`Work::refresh`]. The repository
/// is opened only when something needs it.
pub struct Work {
    checkout: Checkout,
    config: Config,
    ledger: Ledger,
    now: Timestamp,
    sessions: OnceCell<Sessions>,
    head: OnceCell<Head>,
    repo: OnceCell<Rc<Repo>>,
    ignore_rules: OnceCell<RefCell<gix::worktree::Stack>>,
    moves: commits::Moves,
    /// By the command's text.
    effects: RefCell<BTreeMap<Option<ImageId>, Rc<Effects>>>,
    /// The snapshots with which scanned commands began.
    baselines: RefCell<BTreeMap<ImageId, Option<Rc<Snapshot>>>>,
    /// The most text that one fold went over which a checkpoint would have spared it.
    pub longest_fold: Cell<usize>,
}

impl Work {
    pub fn open(checkout: Checkout, config: Config) -> Result<Self> {
        Ok(Self {
            ledger: Ledger::open(&checkout)?,
            checkout,
            config,
            now: Timestamp::now(),
            sessions: OnceCell::new(),
            head: OnceCell::new(),
            repo: OnceCell::new(),
            ignore_rules: OnceCell::new(),
            moves: commits::Moves::default(),
            effects: RefCell::default(),
            baselines: RefCell::default(),
            longest_fold: Cell::new(0),
        })
    }

    /// Catches up with the clock, the ledger and HEAD.
    pub fn refresh(&mut self) -> Result<()> {
        self.now = Timestamp::now();
        self.head.take();
        self.effects.take();
        self.baselines.take();
        self.refresh_ledger()
    }

    /// Has HEAD read again. An append catches up with the ledger, which may know of a later commit.
    pub fn forget_head(&mut self) {
        self.head.take();
    }

    /// Catches up with the ledger alone.
    pub fn refresh_ledger(&mut self) -> Result<()> {
        self.ledger_mut().refresh()
    }

    /// Forgets git's settings, ignore rules and attributes, which a command may have changed.
    pub fn close_repo(&mut self) {
        self.repo.take();
        self.ignore_rules.take();
    }

    /// Has the caller told of a problem that stops nothing.
    pub fn warn(&mut self, problem: crate::error::Error) {
        self.ledger.noted.push(problem);
    }

    pub fn checkout(&self) -> &Checkout {
        &self.checkout
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn ledger_mut(&mut self) -> &mut Ledger {
        self.sessions.take();
        &mut self.ledger
    }

    pub fn log_of(&self, path: &RepoPath) -> FileLog {
        FileLog::new(self.ledger.file(path))
    }

    /// The records that bear on who owns a file's lines now.
    pub fn live_log_of(&self, path: &RepoPath) -> FileLog {
        self.log_of(path).since_clean()
    }

    fn last_recorded(&self, path: &RepoPath) -> Option<crate::ledger::FileState> {
        self.ledger.last_state(path)
    }

    /// The file at `path` as git sees it: absent, if that is not git's spelling of it.
    pub fn read(&self, path: &RepoPath) -> Result<OnDisk> {
        match self.checkout.is_misspelt(path) {
            true => Ok(OnDisk::absent()),
            false => self.read_in_any_spelling(path),
        }
    }

    /// What a write to `path` would replace. A file that the ledger knows by its stat data stays
    /// unread for as long as that holds.
    pub fn read_in_any_spelling(&self, path: &RepoPath) -> Result<OnDisk> {
        let unread = |last| snapshot::found_unread(last, &self.checkout.absolute(path));
        let found = self.last_recorded(path).and_then(unread);
        found.map_or_else(|| OnDisk::in_checkout(&self.checkout, path), Ok)
    }

    pub fn images(&self) -> &Images {
        self.ledger.images()
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    pub fn head(&self) -> Result<&Head> {
        self.head.get_or_try_init(|| self.checkout.head())
    }

    pub fn repo(&self) -> Result<&Repo> {
        Ok(self.open_repo()?)
    }

    /// [`Self::repo`], for holding on to while the work changes.
    pub fn shared_repo(&self) -> Result<Rc<Repo>> {
        self.open_repo().cloned()
    }

    fn open_repo(&self) -> Result<&Rc<Repo>> {
        self.repo
            .get_or_try_init(|| Repo::open(&self.checkout).map(Rc::new))
    }

    pub fn sessions(&self) -> &Sessions {
        self.sessions
            .get_or_init(|| self.sessions_of(self.ledger.state().sessions.clone()))
    }

    /// These sessions as they stand now. One whose `run` is still going is live.
    pub fn sessions_of(&self, mut all: BTreeMap<SessionId, Session>) -> Sessions {
        for call in self.open_calls().filter(|call| call.process.is_some()) {
            all.entry(call.session.clone())
                .and_modify(|session| session.last_call = self.now);
        }
        Sessions::new(all, self.now, self.config.notice.window, self.is_running())
    }

    fn is_running(&self) -> fn(Process) -> bool {
        // A sandbox has a pid namespace of its own, so from there nothing is known to be gone.
        match self.ledger.is_spooling() {
            true => |_| true,
            false => |wanted| {
                wanted.namespace != process::namespace()
                    || process::info(wanted.pid)
                        .is_some_and(|found| found.started == wanted.started)
            },
        }
    }

    /// This process, where others can tell whether it still runs.
    pub fn own_process(&self) -> Option<Process> {
        let me = process::info(std::process::id()).filter(|_| !self.ledger.is_spooling())?;
        Some(Process {
            pid: me.pid,
            started: me.started,
            namespace: process::namespace(),
        })
    }

    pub fn is_open(&self, call: &CallRecord) -> bool {
        let is_visible = |process: &Process| process.namespace == process::namespace();
        // One with jobs is open until a call has recorded what they wrote last.
        let is_followed = || self.is_recent(call) || call.jobs.iter().any(is_visible);
        call.finished.is_none()
            && (call.process.filter(is_visible)).map_or_else(is_followed, self.is_running())
    }

    pub fn has_running_job(&self, call: &CallRecord) -> bool {
        call.jobs.iter().copied().any(self.is_running())
    }

    pub fn is_recent(&self, call: &CallRecord) -> bool {
        // A background command may run for as long as its session is live.
        let session = self
            .ledger
            .state()
            .sessions
            .get(&call.session)
            .filter(|_| call.background);
        let alive = session.map_or(call.began, |session| session.last_call.max(call.began));
        self.now.since(alive) <= self.config.notice.window
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &CallRecord> {
        self.ledger
            .state()
            .calls
            .iter()
            .filter(|call| self.is_open(call))
    }

    /// A call that begins now, and that so far writes nothing.
    pub fn new_call(&self, session: SessionId, key: CallKey) -> CallRecord {
        CallRecord {
            session,
            key,
            began: Timestamp::now(),
            opened: self.ledger.position(),
            finished: None,
            process: None,
            background: false,
            command: None,
            declared: Vec::new(),
            watch: Watch::Nothing,
            opener: None,
            jobs: Vec::new(),
            is_detached: false,
            hidden: BTreeSet::new(),
        }
    }

    /// The records that end a call's part so far, and have the rest of it watched in this way.
    pub fn continue_call(&self, call: &CallRecord, watch: Watch) -> [Record; 2] {
        let rest = CallRecord {
            opened: self.ledger.position(),
            watch,
            ..call.clone()
        };
        [call.finish(), Record::Began(rest)]
    }

    /// A shell call's text and folder.
    pub fn command_of(&self, call: &CallRecord) -> Option<(String, PathBuf)> {
        let CommandText { text, cwd } = self.images().get_value(call.command?).ok()?;
        Some((text, cwd.into_path_buf().ok()?))
    }

    /// A shell call's text, read.
    pub fn script_of(&self, call: &CallRecord) -> Option<Script> {
        let (text, cwd) = self.command_of(call)?;
        Some(Script::parse(text, &cwd))
    }

    /// What a shell call's text says that it writes. In the background, `npm install && npm start`
    /// is long past its first part, so such a text says nothing.
    pub fn effects_of(&self, call: &CallRecord) -> Rc<Effects> {
        let effects = Some(self.effects_of_text(call));
        (effects.filter(|it| !(call.background && it.runs_others))).unwrap_or_default()
    }

    /// [`Self::effects_of`], however far the call has got.
    pub fn effects_of_text(&self, call: &CallRecord) -> Rc<Effects> {
        let read = || {
            Rc::new(
                self.script_of(call)
                    .map(|it| it.effects())
                    .unwrap_or_default(),
            )
        };
        Rc::clone(
            self.effects
                .borrow_mut()
                .entry(call.command)
                .or_insert_with(read),
        )
    }

    /// A shell call's command, as other sessions are shown it.
    pub fn label_of(&self, call: &CallRecord) -> Option<String> {
        Some(self.script_of(call)?.label(&self.checkout.root))
    }

    /// A shell call's command, as an unsure change is tied to it.
    pub fn occasion_of(&self, call: &CallRecord) -> String {
        let occasion = Occasion {
            label: &self.label_of(call).unwrap_or_default(),
            is_unattended: call.background,
            is_revealed: false,
        };
        occasion.stored(call.command.map(Occasion::fingerprint))
    }

    pub fn append(&mut self, records: &[Record]) -> Result<()> {
        self.ledger_mut().append(records)
    }

    /// Appends only if `still_due` holds under the lock, and says whether it did.
    pub fn append_if(
        &mut self,
        records: &[Record],
        still_due: impl FnOnce(&crate::ledger::State) -> bool,
    ) -> Result<bool> {
        self.sessions.take();
        let held = self.ledger.hold()?;
        if !still_due(self.ledger.state()) {
            return Ok(false);
        }
        self.ledger.append_held(held, records).map(|()| true)
    }

    /// Appends what `decide` makes of the ledger, with no record coming in between about a file that
    /// it `rests_on`. The lock is held while deciding only if one did on the first try.
    pub fn transact<T>(
        &mut self,
        rests_on: impl Fn(&RepoPath) -> bool,
        decide: impl Fn(&Self) -> Result<(Vec<Record>, T)>,
    ) -> Result<T> {
        let position = self.ledger.position();
        let (mut records, mut answer) = decide(self)?;
        if !records.is_empty() {
            let held = self.ledger_mut().hold()?;
            if self.ledger.paths_since(position).iter().any(rests_on) {
                (records, answer) = decide(self)?;
            }
            self.ledger.append_held(held, &records)?;
        }
        Ok(answer)
    }

    pub fn scan_cache(&self) -> PathBuf {
        self.ledger.folder().join("scan")
    }

    /// Everything that differs from HEAD now.
    pub fn snapshot(&self, copies: Copies) -> Result<Snapshot> {
        let (recorded, cache) = (|path: &_| self.last_recorded(path), self.scan_cache());
        let mut budget = snapshot::Budget::new(&recorded);
        if copies == Copies::Save && self.images().may_be_damaged() {
            budget.checking = u64::MAX;
        }
        Snapshot::take_within(budget, self.repo()?, self.images(), &cache, copies)
    }
}
