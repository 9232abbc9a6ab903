//! The agents: their events to calls, the answers back, and their install steps.
//!
//! An adapter decides nothing. It never approves or respells a command, and whatever goes wrong
//! here, the agent's call goes ahead.

mod answer;
mod claude;
mod clearing;
mod codex;
mod copilot;
mod dialect;
mod heard;
mod hooks;
mod native;
mod patch;
mod payload;
mod repeats;
mod report;
mod secrets;
pub mod setup;
mod table;
mod tools;
mod transcript;

use std::io::Read;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use once_cell::sync::Lazy;

pub use claude::shell as claude_shell;
pub use heard::last_heard;
pub use table::Engine;

use crate::error::{Context, Error, Result};
use crate::limits;

/// A format of hook events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Native,
    Hooks(Engine),
}

impl ValueEnum for Protocol {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: Lazy<Vec<Protocol>> = Lazy::new(|| {
            let hooked = Engine::all().filter(|engine| engine.dialect().is_some());
            let native = std::iter::once(Protocol::Native);
            native.chain(hooked.map(Protocol::Hooks)).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Native => {
                Some(PossibleValue::new("native").help("onetree's own, for any harness"))
            }
            Self::Hooks(engine) => engine.to_possible_value(),
        }
    }
}

/// What a hook prints.
#[derive(Debug)]
pub struct Reply {
    /// One JSON object, for the engine.
    pub json: String,
    /// For a person who runs the hook by hand.
    pub problems: Vec<Error>,
}

impl Protocol {
    /// Answers the one event in `input`.
    pub fn answer(self, input: impl Read) -> Reply {
        let answered = read_event(input).and_then(|event| match self {
            Self::Native => native::answer(&event),
            Self::Hooks(engine) => hooks::answer(engine, &event),
        });
        answered.unwrap_or_else(|error| self.failure(error))
    }

    /// The answer on which the call goes ahead.
    pub fn failure(self, error: Error) -> Reply {
        let json = match self {
            Self::Native => native::failure(&error),
            Self::Hooks(_) => "{}".to_owned(),
        };
        Reply {
            json,
            problems: vec![error],
        }
    }
}

fn read_event(input: impl Read) -> Result<Vec<u8>> {
    let limit = limits::HOOK_EVENT_BYTES;
    let mut event = Vec::with_capacity(16 << 10);
    input
        .take(limit + 1)
        .read_to_end(&mut event)
        .context("cannot read the event")?;
    if event.len() as u64 > limit {
        return Err(Error::new(format!(
            "the event is larger than {} MiB",
            limit >> 20
        )));
    }
    // PowerShell and some editors put a byte order mark first.
    if event.starts_with("\u{feff}".as_bytes()) {
        event.drain(..3);
    }
    Ok(event)
}
