//! The one pipeline that `run`, `edit`, `write` and every hook go through.
//!
//! A harness calls [`before`], lets the call run unless it is refused, and calls [`after`]. An
//! error from either is onetree's own, and no reason to stop the call.

mod begin;
mod branch_news;
mod branches;
mod enclosing;
mod finish;
mod guarding;
mod lifecycle;
mod news;
mod site;
mod tell;
mod traced;
mod types;
mod unattended;
mod unscanned;
mod unsure_loss;
mod wrapped;

pub(crate) use begin::{Running, Setup};
pub(crate) use enclosing::catch_up;
pub use lifecycle::{end, end_turn};
pub(crate) use lifecycle::{end_in, greet, see};
pub(crate) use site::{open, open_at, open_if_on};
pub use types::{Action, Answer, ApprovedRun, Call, Described, Done, Edit, Replacement};
pub(crate) use wrapped::{Adopted, adopt};

use crate::error::Result;

/// Guards the call, and saves what it could destroy.
pub fn before(call: &Call) -> Result<Answer> {
    let mut running = Running::new(call, Setup::default(), None);
    running.begin();
    running.into_result()
}

/// Records what the call wrote, and says what its session should hear.
pub fn after(call: &Call, done: Done) -> Result<Answer> {
    let mut running = Running::resume(call);
    running.finish(done);
    running.into_result()
}
