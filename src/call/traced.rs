//! A call whose command this process runs, and may trace.

use std::process::Command;

use super::{Action, Running, lifecycle, site};
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::observe::trace::{self, Job, NestedActivity, Outcome, ParentTrace, Tracer};
use crate::process::{self, Exit, Failure, Launcher};
use crate::session::Caller;
use crate::time::Timestamp;
use crate::work::Work;

/// How a call that may write is observed.
pub(super) enum Observer {
    Scan,
    Trace(Box<Tracer>),
    /// It is part of a traced command of the same session.
    Enclosed,
    /// It is a hook call whose command a wrapper will run.
    Wrapper,
    Traced(Outcome),
}

fn enter(checkout: Checkout, caller: &Caller) -> Result<Option<Work>> {
    let mut work = site::open_if_on(checkout)?;
    work.iter_mut()
        .try_for_each(|work| lifecycle::see(work, caller))?;
    Ok(work)
}

impl Running<'_> {
    pub(super) fn choose_observer(&self) -> Observer {
        if self.expects_wrapper() {
            return Observer::Wrapper;
        }
        let wanted = self.setup.attended
            && self.may_write
            && self.sites.iter().all(|site| trace::is_on(&site.work));
        let (true, Action::Shell(text), Some(first)) =
            (wanted, &self.call.action, self.sites.first())
        else {
            return Observer::Scan;
        };
        let job = || Job {
            caller: self.call.caller.clone(),
            key: self.key,
            began: Timestamp::now(),
            text: text.clone(),
            script: self.script.clone().unwrap_or_default(),
            cwd: self.call.cwd.clone(),
            checkouts: self
                .sites
                .iter()
                .map(|site| site.work.checkout().clone())
                .collect(),
            notes: first.work.ledger().folder().to_owned(),
            enter,
        };
        match self.parent_trace {
            _ if first.work.ledger().check_writable().is_err() => Observer::Scan,
            ParentTrace::None => {
                Tracer::new(job).map_or(Observer::Scan, |tracer| Observer::Trace(Box::new(tracer)))
            }
            ParentTrace::Tracing => Observer::Enclosed,
            ParentTrace::Scanning => Observer::Scan,
        }
    }

    /// Runs the call's command. Returns what is worth searching of its output.
    pub fn run(&mut self, command: Command) -> (Result<Exit, Failure>, Vec<u8>) {
        self.observing(|running, tracer| running.listen(|tap| process::run(command, tap, tracer)))
    }

    /// Runs the call's command on this process's own streams.
    pub(super) fn run_attached(&mut self, command: Command) -> Result<Exit, Failure> {
        self.observing(|_, tracer| process::attached_under(command, tracer))
    }

    fn observing<T>(&mut self, body: impl FnOnce(&mut Self, Option<&mut dyn Launcher>) -> T) -> T {
        match std::mem::replace(&mut self.observer, Observer::Scan) {
            Observer::Trace(mut tracer) => {
                let result = body(self, Some(&mut *tracer));
                let mut outcome = tracer.finish();
                self.answer
                    .warnings
                    .extend(outcome.hindered.take().map(Error::from));
                self.failure = self
                    .failure
                    .take()
                    .or(outcome.failure.take().map(Error::new));
                self.observer = Observer::Traced(outcome);
                result
            }
            Observer::Enclosed => {
                let result = body(self, None);
                trace::notify_supervisor(NestedActivity::Reading);
                result
            }
            _ => body(self, None),
        }
    }

    pub(super) fn outcome(&self) -> Option<&Outcome> {
        match &self.observer {
            Observer::Traced(outcome) => Some(outcome),
            _ => None,
        }
    }
}
