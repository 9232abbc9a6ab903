//! An event that several settings files send us, from an engine that gives its calls no id.
//!
//! The guard refuses some calls once and lets a second try run. It tells a copy of the first try
//! from the second by the call's id. With no id, copies are known here by their equal `timestamp`.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::dialect::Event;
use super::payload::Payload;
use crate::call::Answer;
use crate::debug::OrLog;
use crate::identity::Note;

/// Calls share this many notes, so that they take a fixed space.
const NOTES: u64 = 256;

#[derive(Default, Serialize, Deserialize)]
struct Handled {
    event: u64,
    refuse: Option<String>,
}

/// Delivers the first copy. The others wait for it, and repeat only its refusal.
pub fn once(event: Event, payload: &Payload, deliver: impl FnOnce() -> Answer) -> Answer {
    let (None, Some(sent)) = (&payload.call_id, payload.fields.raw(&["timestamp"])) else {
        return deliver();
    };
    let mut hash = xxhash_rust::xxh3::Xxh3Default::new();
    (&payload.caller.id, payload.raw_input.map(RawValue::get)).hash(&mut hash);
    let call = hash.finish();
    (event, sent.get(), payload.response.map(RawValue::get)).hash(&mut hash);
    let event = hash.finish();
    let Some(mut note) = Note::<Handled>::open(("call", call % NOTES))
        .or_log()
        .flatten()
    else {
        return deliver();
    };
    if note.value.event == event {
        return Answer {
            refuse: note.value.refuse,
            ..Answer::default()
        };
    }
    let answer = deliver();
    let refuse = answer.refuse.clone();
    note.value = Handled { event, refuse };
    note.save().or_log();
    answer
}
