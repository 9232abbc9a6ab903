//! What `run`, `edit` and `write` share: one call that this process makes and waits for.
//! Whatever fails on our side costs one line on stderr, and the call still goes ahead.

use std::path::PathBuf;

use super::args::Global;
use super::{context, out};
use crate::call::{self, Action, Call, Done, Running, Setup};
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::session::Caller;

/// Makes the call. `body` does its work and returns its output. An error means that it was refused.
pub fn attend<T>(
    global: &Global,
    action: Action,
    setup: Setup,
    body: impl FnOnce(Option<&Caller>, Option<&mut Running>) -> (T, Vec<u8>, bool),
) -> Result<T> {
    let cwd = context::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
    let work = match Checkout::discover(&cwd).map(call::open_if_on).transpose() {
        Ok(work) => work.flatten(),
        Err(error) => {
            out::warn(&error);
            return Ok(body(None, None).0);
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
    let (result, output, failed) = body(Some(&call.caller), Some(&mut running));
    running.finish(Done {
        output: &output,
        failed,
        ..Done::default()
    });
    out::tell(&running.take_answer());
    Ok(result)
}
