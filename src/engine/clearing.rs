//! Which conversation a new one replaces, as by `/clear`. No engine says.
//!
//! Both are events of one process of the agent, which tells two windows apart. Where that process
//! has more than one conversation that could be meant, there is no answer.

use serde::{Deserialize, Serialize};

use super::dialect::{Dialect, Event};
use super::payload::Payload;
use crate::error::Result;
use crate::identity::{self, Note};
use crate::session::SessionId;

/// The conversations of one process that a new one may replace.
#[derive(Default, Serialize, Deserialize)]
struct Candidates(Vec<SessionId>);

/// Takes note of the event, and returns the conversation that it replaces.
pub fn follow(dialect: &Dialect, event: Event, payload: &Payload) -> Result<Option<SessionId>> {
    let cause = payload.fields.get::<String>(&["source", "reason"]);
    let by_clearing = cause.as_deref() == Some("clear");
    let concerns_us = match event {
        Event::Start | Event::End => by_clearing || !dialect.reports_clearing,
        Event::Prompt => !dialect.reports_clearing,
        _ => false,
    };
    let Some(agent) = concerns_us.then(identity::calling_program).flatten() else {
        return Ok(None);
    };
    // Codex serves all windows from one process. A window keeps its folder.
    let folder = (!dialect.reports_clearing).then_some(&payload.cwd);
    let Some(mut note) = Note::<Candidates>::open(("window", agent.pid, agent.started, folder))?
    else {
        return Ok(None);
    };
    let Candidates(candidates) = &mut note.value;
    candidates.retain(|id| *id != payload.session);
    let is_replacing = event == Event::Start && by_clearing;
    let replaced = (is_replacing && candidates.len() == 1).then(|| candidates.remove(0));
    match (dialect.reports_clearing, event) {
        (true, Event::Start) => candidates.clear(),
        (false, Event::End) => {}
        _ => candidates.push(payload.session.clone()),
    }
    // A process that never reports an end would gather them for ever.
    candidates.drain(..candidates.len().saturating_sub(16));
    note.save()?;
    Ok(replaced)
}
