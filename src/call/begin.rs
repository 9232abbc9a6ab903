//! A call's `before`.

use std::hash::{Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::site::{self, Plan, Site};
use super::traced::Observer;
use super::{Action, Answer, Call, branch_news, lifecycle, unattended};
use crate::changes;
use crate::debug::{OrLog, debug};
use crate::error::{Error, Result};
use crate::guard;
use crate::ledger::{CallKey, CallRecord, CommandText, Record, Watch, visits};
use crate::observe::trace::{self, NestedActivity, ParentTrace};
use crate::observe::{declared, pending, revealed, scan};
use crate::record::{abandoned, head_moves, writers};
use crate::shell::{Git, Script};
use crate::time::Timestamp;
use crate::work::Work;

/// How a call differs when onetree itself makes it, and is not only told of it by a hook.
#[derive(Debug, Clone, Default)]
pub struct Setup {
    /// This process waits for the call, which is over when the process is.
    pub attended: bool,
    /// Skips the guard.
    pub force: bool,
    /// Files that the command inherits as its output.
    pub outputs: Vec<PathBuf>,
    /// A hook will tell the session what there is to tell.
    pub silent: bool,
}

/// A call from its `before` to its `after`. Failures are gathered, never raised: the call goes on.
pub struct Running<'a> {
    pub(super) call: &'a Call,
    pub(super) setup: Setup,
    pub(super) key: CallKey,
    pub(super) script: Option<Script>,
    pub(super) may_write: bool,
    /// What it does in submodules, nested repositories and other worktrees.
    pub(super) inner: Vec<guard::Inner>,
    pub(super) parent_trace: ParentTrace,
    pub(super) observer: Observer,
    /// The roots of the checkouts that the call itself leads to.
    pub(super) planned: Vec<PathBuf>,
    pub(super) sites: Vec<Site>,
    /// The command left a line unfinished where the notice will go.
    pub(super) is_mid_line: bool,
    pub(super) answer: Answer,
    pub(super) failure: Option<Error>,
}

impl<'a> Running<'a> {
    /// `known` is a checkout's work that is open already.
    pub fn new(call: &'a Call, setup: Setup, known: Option<Work>) -> Self {
        Self::with(call, setup, known, false)
    }

    /// For an `after` in another process than its `before`.
    pub(super) fn resume(call: &'a Call) -> Self {
        Self::with(call, Setup::default(), None, true)
    }

    fn with(call: &'a Call, setup: Setup, mut known: Option<Work>, resuming: bool) -> Self {
        let script = match &call.action {
            Action::Shell(text) => Some(Script::parse(text, &call.cwd)),
            _ => None,
        };
        let effects = script.as_ref().map(Script::effects);
        let may_write = effects.as_ref().is_some_and(|effects| !effects.reads_only);
        let mut plan = Plan::of(call, effects.as_ref());
        setup.outputs.iter().for_each(|file| plan.add_output(file));
        let reaching = script.iter().filter(|_| may_write && !resuming);
        let inner = Vec::from_iter(reaching.flat_map(guard::inner_checkouts));
        for it in inner.iter().filter(|it| !it.goes) {
            plan.add(it.checkout.clone());
        }
        let planned = plan
            .0
            .iter()
            .map(|(checkout, _)| checkout.root.clone())
            .collect();
        // The session may have left the folder in which the call began.
        if resuming && (may_write || matches!(call.action, Action::Read) && call.id.is_some()) {
            for checkout in visits::of(&call.caller.id).unwrap_or_default() {
                plan.add(checkout);
            }
        }
        let key = key(call, setup.attended);
        let mut running = Self {
            call,
            setup,
            key,
            script,
            may_write,
            inner,
            parent_trace: trace::notify_supervisor(NestedActivity::Calling(&call.caller.id)),
            observer: Observer::Scan,
            planned,
            sites: Vec::new(),
            is_mid_line: false,
            answer: Answer::default(),
            failure: None,
        };
        for (checkout, targets) in plan.0 {
            let work = known
                .take_if(|work| *work.checkout() == checkout)
                .map_or_else(|| site::open_if_on(checkout), |work| Ok(Some(work)));
            if let Some(work) = running.tolerate(work).flatten() {
                running.answer.warnings.extend(work.ledger().warnings());
                running.sites.push(Site { work, targets });
            }
        }
        running
    }

    /// Whether it touches any checkout in which onetree is on.
    pub fn is_in_checkout(&self) -> bool {
        !self.sites.is_empty()
    }

    /// Keeps the first failure, since later ones mostly repeat it.
    pub(super) fn tolerate<T>(&mut self, result: Result<T>) -> Option<T> {
        result
            .inspect_err(|error| debug!("the call goes on after: {error}"))
            .map_err(|error| self.failure.get_or_insert(error))
            .ok()
    }

    pub(super) fn each_site(&mut self, mut step: impl FnMut(&mut Self, &mut Site) -> Result<()>) {
        let mut sites = std::mem::take(&mut self.sites);
        for site in &mut sites {
            let result = step(self, site);
            self.tolerate(result);
        }
        self.sites = sites;
    }

    /// Returns the refusal, if the call must not run.
    pub fn begin(&mut self) -> Option<&str> {
        self.each_site(|running, site| lifecycle::see(&mut site.work, &running.call.caller));
        self.each_site(
            |running, site| match running.may_write || !site.targets.is_empty() {
                true => head_moves::catch_up(&mut site.work),
                false => Ok(()),
            },
        );
        // The guard has to know what background commands have made.
        let mut invocations = self.script.iter().flat_map(Script::invocations);
        let is_guarded =
            self.may_write && invocations.any(|it| Git::of(it).is_some() || it.program() == "rm");
        self.each_site(|_, site| match is_guarded {
            true => unattended::catch_up(&mut site.work),
            false => unattended::end_finished(&mut site.work),
        });
        // And what killed ones have, which it would else suspect of whoever is running one.
        if self.may_write {
            self.each_site(|_, site| unattended::abandon(&mut site.work, abandoned::had_process));
        }
        self.each_site(|running, site| running.note_staging(site));
        if !self.setup.force {
            self.guard();
        }
        if self.answer.refuse.is_none() {
            self.observer = self.choose_observer();
            self.each_site(Self::copy_unscanned);
            self.each_site(Self::save);
        }
        self.answer.refuse.as_deref()
    }

    pub(super) fn note_staging(&self, site: &mut Site) -> Result<()> {
        let note =
            |script| changes::note_staging(&mut site.work, &self.call.caller.owner(), script);
        self.script.as_ref().map_or(Ok(()), note)
    }

    fn save(&mut self, site: &mut Site) -> Result<()> {
        let (call, work) = (self.call, &mut site.work);
        // A hook call that starts onetree is how that onetree learns which session it is in.
        let identifies = !self.setup.attended
            && matches!(&call.action, Action::Shell(text) if text.contains("onetree"));
        if self.may_write {
            work.ledger().check_writable()?;
            branch_news::check(work, &call.caller.id, false)?;
            pending::before(work)?;
        }
        let declared = declared::before(work, &site.targets)?;
        let edits_rules = site::with_edited_rules(call).any(|it| it == *work.checkout());
        // A scan that fails must not cost the edit its record.
        let hidden = edits_rules.then(|| revealed::before(work).or_log());
        let watch = match self.observer {
            _ if !self.may_write && !identifies && !edits_rules && declared.is_empty() => {
                return Ok(());
            }
            _ if !self.may_write => Watch::Nothing,
            Observer::Scan => scan::before(work, &call.caller.id)?,
            Observer::Wrapper => Watch::Wrapper,
            _ => Watch::Trace,
        };
        let command = match &call.action {
            Action::Shell(text) => {
                let cwd = call.cwd.as_os_str().as_bytes().into();
                Some(work.images().put_value(&CommandText {
                    text: text.clone(),
                    cwd,
                })?)
            }
            _ => None,
        };
        let is_scanned = matches!(watch, Watch::Scan(_));
        let own = (self.setup.attended || is_scanned)
            .then(|| work.own_process())
            .flatten();
        let record = CallRecord {
            process: own.filter(|_| self.setup.attended),
            opener: own.filter(|_| is_scanned),
            command,
            declared,
            watch,
            hidden: hidden.flatten().unwrap_or_default(),
            ..work.new_call(call.caller.id.clone(), self.key)
        };
        work.append(&[Record::Began(record.clone())])?;
        if record.watch != Watch::Nothing {
            writers::take_turn(work, &record)?;
        }
        Ok(())
    }

    /// What there is to say so far, failures included. It is said once.
    pub fn take_answer(&mut self) -> Answer {
        let mut answer = std::mem::take(&mut self.answer);
        let failure = self.failure.take();
        let hung = crate::git::hung_filter().filter(|it| Some(it) != failure.as_ref());
        answer.warnings.extend(failure.into_iter().chain(hung));
        answer
    }

    /// A failure is the result only where it would not hide a refusal or a notice.
    pub(super) fn into_result(mut self) -> Result<Answer> {
        match self
            .failure
            .take_if(|_| self.answer.refuse.is_none() && self.answer.notice.is_none())
        {
            Some(failure) => Err(failure),
            None => Ok(self.take_answer()),
        }
    }
}

fn key(call: &Call, attended: bool) -> CallKey {
    let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
    match (&call.id, &call.action) {
        _ if attended => (std::process::id(), Timestamp::now()).hash(&mut hash),
        (Some(id), _) => hash.update(id.as_bytes()),
        (None, Action::Shell(text)) => hash.update(text.as_bytes()),
        (None, Action::Edit(edits)) => edits
            .iter()
            .for_each(|edit| call.cwd.join(&edit.path).hash(&mut hash)),
        (None, Action::Read) => {}
    }
    CallKey(hash.finish())
}
