//! A hook call whose command comes through a wrapper in the agent's own shell. The hooks guard it
//! and speak to the model; the wrapper observes it in between, as a call of its own.

use std::path::Path;
use std::process::Command;

use super::site::{self, Site};
use super::{Action, Call, Done, Running, Setup};
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::ledger::{CallKey, CallRecord, Record, Watch};
use crate::path::RepoPath;
use crate::process::{Exit, Failure};
use crate::session::{Caller, SessionId};
use crate::work::Work;

/// A hook call that the wrapper has found waiting.
pub struct Adopted {
    call: Call,
    key: CallKey,
    work: Work,
}

/// The newest waiting call of `session`, or of a sub-agent of it, whose text `is_it` accepts.
pub fn adopt(
    session: &SessionId,
    cwd: &Path,
    is_it: impl Fn(&str) -> bool,
) -> Result<Option<Adopted>> {
    let Some(work) = site::open_at(cwd)? else {
        return Ok(None);
    };
    let in_family =
        |id: &SessionId| id == session || work.sessions().ancestors(id).any(|up| up == session);
    let waiting = work.ledger().state().calls.iter().rev().filter(|call| {
        matches!(call.watch, Watch::Scan(_) | Watch::Wrapper)
            && call.process.is_none()
            && call.finished.is_none()
            && in_family(&call.session)
    });
    let found = waiting
        .filter_map(|record| Some((record, work.command_of(record)?.0)))
        .find(|(_, text)| is_it(text));
    let found = found.map(|(record, text)| {
        let call = Call {
            caller: Caller::new(record.session.clone()),
            cwd: cwd.to_owned(),
            id: None,
            action: Action::Shell(text),
        };
        (call, record.key)
    });
    Ok(found.map(|(call, key)| Adopted { call, key, work }))
}

impl Adopted {
    /// Runs the command on this process's streams. Also returns what went wrong on our side.
    pub fn run(self, command: Command) -> (Result<Exit, Failure>, Vec<Error>) {
        let setup = Setup {
            attended: true,
            force: true,
            silent: true,
            ..Setup::default()
        };
        let mut running = Running::new(&self.call, setup, Some(self.work));
        running.begin();
        running.each_site(|running, site| running.relieve(site, self.key));
        let exit = running.run_attached(command);
        running.finish(Done::default());
        (exit, running.take_answer().warnings)
    }
}

impl Running<'_> {
    /// Whether the `before` of this hook call can leave the observing to a wrapper.
    pub(super) fn expects_wrapper(&self) -> bool {
        let Some(Site { work, .. }) = self
            .sites
            .first()
            .filter(|_| !self.setup.attended && self.may_write)
        else {
            return false;
        };
        crate::observe::trace::is_on(work)
            && work
                .ledger()
                .state()
                .wrapped
                .contains(&family(work, &self.call.caller.id))
            && Checkout::discover(&self.call.cwd).as_ref() == Some(work.checkout())
    }

    /// Tells the hook call's `after` that the writes are recorded here.
    fn relieve(&self, site: &mut Site, key: CallKey) -> Result<()> {
        let (id, state) = (&self.call.caller.id, site.work.ledger().state());
        let (Some(hook), Some(_)) = (state.unfinished(id, key), state.unfinished(id, self.key))
        else {
            return Ok(());
        };
        let [finished, rest] = site.work.continue_call(hook, Watch::Trace);
        let wrapped = Record::Wrapped(family(&site.work, id), true);
        site.work.append(&[finished, rest, wrapped])
    }
}

/// The session whose shell a sub-agent shares.
fn family(work: &Work, id: &SessionId) -> SessionId {
    work.sessions().ancestors(id).last().unwrap_or(id).clone()
}

/// The `after` of a hook call that was left to a wrapper.
pub(super) fn after(work: &mut Work, record: &CallRecord, done: Done) -> Result<Vec<RepoPath>> {
    if done.still_running {
        let rest = CallRecord {
            background: true,
            ..record.clone()
        };
        work.append(&work.continue_call(&rest, record.watch))?;
    } else if record.watch == Watch::Wrapper && !record.background {
        work.append(&[
            record.finish(),
            Record::Wrapped(family(work, &record.session), false),
        ])?;
        let problem = Error::new(
            "a command did not come through onetree's wrapper, so its changes count as the user's",
        );
        return Err(
            problem.hint("the next ones are scanned; `onetree claim PATH` takes these changes")
        );
    } else {
        work.append(&[record.finish()])?;
    }
    Ok(Vec::new())
}
