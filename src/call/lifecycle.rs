//! A session's start, signs of life and end.

use std::path::Path;
use std::time::Duration;

use super::{site, unattended};
use crate::changes;
use crate::error::Result;
use crate::ledger::{Record, Seen, visits};
use crate::session::{self, Caller, Owner, SessionId};
use crate::time::Timestamp;
use crate::work::Work;

/// Records that the session is making a call, unless the ledger says as much already.
pub fn see(work: &mut Work, caller: &Caller) -> Result<()> {
    if caller.owner() == Owner::User {
        return Ok(());
    }
    let (sessions, now) = (&work.ledger().state().sessions, Timestamp::now());
    let known = sessions.get(&caller.id);
    let old_title = known.and_then(|known| known.title.as_ref());
    let default_title = caller
        .default_title
        .as_ref()
        .filter(|_| old_title.is_none());
    let seen = Seen {
        id: caller.id.clone(),
        at: now,
        title: caller
            .title
            .as_ref()
            .or(default_title)
            .and_then(|title| session::title(title))
            .filter(|title| Some(title) != old_title),
        parent: caller.parent.clone().filter(|parent| {
            *parent != caller.id && known.is_none_or(|known| known.parent.as_ref() != Some(parent))
        }),
        predecessor: caller
            .predecessor
            .clone()
            .filter(|it| *it != caller.id && known.is_none_or(|known| known.predecessor.is_none())),
        anchor: caller
            .anchor
            .filter(|_| known.is_none() && !work.ledger().is_spooling()),
    };
    let last_call = known
        .filter(|known| known.ended.is_none())
        .map(|known| known.last_call);
    let fresh = last_call.is_some_and(|last_call| {
        // Whether it called since another began decides whether they are neighbours.
        now.since(last_call) < work.config().notice.window / 500
            && sessions.values().all(|other| other.began <= last_call)
    });
    if fresh && seen.title.is_none() && seen.parent.is_none() && seen.predecessor.is_none() {
        return Ok(());
    }
    let day = |time: Timestamp| {
        time.since(Timestamp::default()).as_secs() / Duration::from_hours(24).as_secs()
    };
    if last_call.is_none_or(|last_call| day(last_call) != day(now)) && !work.ledger().is_spooling()
    {
        visits::note(&caller.id, work.checkout())?;
    }
    work.append(&[Record::Seen(seen)])
}

/// A session has started, or has a new title.
pub fn greet(caller: &Caller, cwd: &Path) -> Result<()> {
    site::open_at(cwd)?.map_or(Ok(()), |mut work| see(&mut work, caller))
}

/// Goes on to the other checkouts when one fails.
fn everywhere(id: &SessionId, step: impl Fn(&mut Work) -> Result<()>) -> Result<()> {
    let visit = |checkout| site::open_if_on(checkout)?.map_or(Ok(()), |mut work| step(&mut work));
    visits::of(id)?
        .into_iter()
        .map(visit)
        .fold(Ok(()), Result::and)
}

/// The agent has stopped for now, so a call that has had no `after` never will.
pub fn end_turn(caller: &Caller) -> Result<()> {
    everywhere(&caller.id, |work| {
        unattended::abandon(work, |call| call.session == caller.id && !call.background)
    })
}

pub fn end(caller: &Caller) -> Result<()> {
    everywhere(&caller.id, |work| end_in(work, &caller.id))
}

/// Ends a session and its sub-agents in one checkout. A sub-agent's work becomes its parent's.
pub fn end_in(work: &mut Work, id: &SessionId) -> Result<()> {
    let sessions = work.sessions();
    let Some(session) = sessions.get(id) else {
        return Ok(());
    };
    let running = sessions
        .iter()
        .filter(|session| session.ended.is_none())
        .map(|session| &session.id);
    let ending: Vec<SessionId> = running
        .filter(|other| *other == id || sessions.ancestors(other).any(|up| up == id))
        .cloned()
        .collect();
    let heir = sessions
        .ancestors(id)
        .find(|up| sessions.get(up).is_none_or(|up| up.ended.is_none()));
    let heir = heir.or(session.parent.as_ref()).unwrap_or(id).clone();
    let jobs = unattended::outliving(work, &ending, &heir);
    let closed = unattended::abandon(work, |call| ending.contains(&call.session));
    let mut records = Vec::new();
    let sessions = work.sessions();
    // A parent that has made no call here has to be known, to be told and to be a neighbour.
    if sessions.get(&heir).is_none() {
        records.push(Record::Seen(Seen {
            id: heir.clone(),
            at: work.now(),
            title: None,
            parent: None,
            anchor: None,
            predecessor: None,
        }));
        visits::note(&heir, work.checkout())?;
    }
    for id in &ending {
        records.extend(changes::hand_over(work, id, &heir));
    }
    records.extend(
        ending
            .into_iter()
            .map(|id| Record::Ended(id, Timestamp::now())),
    );
    records.extend(jobs);
    work.append(&records).and(closed)
}
