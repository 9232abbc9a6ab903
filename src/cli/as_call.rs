//! What `run`, `edit` and `write` share: one call that this process makes and waits for.
//! Whatever fails on our side costs one line on stderr, and the call still goes ahead.

use std::path::PathBuf;
use std::process::Command;

use super::args::Global;
use super::{context, out};
use crate::call::{self, Action, Call, Done, Running, Setup};
use crate::error::{Error, Kind, Result, catch_panic, test_panic};
use crate::process::{self, Exit, Failure};
use crate::session::Caller;

/// Tells a refusal from anything that the command is likely to return.
const REFUSED: Exit = Exit::Code(125);

/// What came of a call's own work.
pub struct Finished<T> {
    pub value: T,
    /// What is worth searching of its output.
    pub output: Vec<u8>,
    /// Whether it changed nothing that it had declared.
    pub failed: bool,
}

impl<T> Finished<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Finished<U> {
        let mut changed = Finished::silently(change(self.value), self.failed);
        changed.output = self.output;
        changed
    }

    pub fn silently(value: T, failed: bool) -> Self {
        Self {
            value,
            output: Vec::new(),
            failed,
        }
    }
}

/// How a command ended. The outer error is a refusal to run it.
pub type Ended = Result<Result<Exit, Failure>>;

/// Runs `command`, with its output read if the call is in a checkout.
pub fn run_command(
    command: Command,
    running: Option<&mut Running>,
) -> Finished<Result<Exit, Failure>> {
    let (value, output) = match running.filter(|running| running.is_in_checkout()) {
        Some(running) => running.run(command),
        None => (process::attached(command), Vec::new()),
    };
    Finished {
        value,
        output,
        failed: false,
    }
}

/// The status to end with: the command's, or what `env` would return for it. If `observed` fails
/// or panics before the command has started, `unobserved` runs it.
pub fn conclude(observed: impl FnOnce() -> Ended, unobserved: impl FnOnce() -> Ended) -> Exit {
    let ended = match (catch_panic(observed), process::last_exit()) {
        (None, Some(exit)) => return exit,
        (None, None) => unobserved(),
        (Some(Ok(Err(failure @ Failure::Setup(_)))), None) => {
            out::warn(&failure.into());
            unobserved()
        }
        (Some(ended), _) => ended,
    };
    let (exit, error) = match ended {
        Ok(Ok(exit)) => return exit,
        Ok(Err(failure)) => (failure.exit(), failure.into()),
        Err(error) if error.kind() == Kind::Usage => (Exit::Code(2), error),
        Err(error) => (REFUSED, error),
    };
    out::error(&error);
    exit
}

/// Makes the call, with `body` as its work. An error means that it was refused.
pub fn run_as_call<T>(
    global: &Global,
    action: Action,
    setup: Setup,
    body: impl FnOnce(Option<&Caller>, Option<&mut Running>) -> Finished<T>,
) -> Result<T> {
    test_panic("before");
    let cwd = context::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
    let work = match call::open_at(&cwd) {
        Ok(work) => work,
        Err(error) => {
            out::warn(&error);
            return Ok(body(None, None).value);
        }
    };
    let (caller, _) = context::identify(global, true, work.as_ref())?;
    let call = Call {
        caller,
        cwd,
        id: None,
        action,
    };
    let mut running = Running::new(
        &call,
        Setup {
            attended: true,
            ..setup
        },
        work,
    );
    if let Some(refusal) = running.begin() {
        return Err(Error::new(refusal));
    }
    let ran = body(Some(&call.caller), Some(&mut running));
    test_panic("after");
    running.finish(Done {
        output: &ran.output,
        failed: ran.failed,
        ..Done::default()
    });
    out::tell(&running.take_answer());
    Ok(ran.value)
}
