//! One small adapter an agent: its payload to a call, the answer back, and its install steps.
//!
//! An adapter decides nothing. It never approves or respells a command, and whatever goes wrong
//! here, the agent's call goes ahead.

mod claude;
mod codex;
mod heard;
mod hooks;
mod native;
mod patch;
mod report;
pub mod setup;

use std::io::Read;

use clap::ValueEnum;

pub use claude::shell as claude_shell;
pub use heard::last_heard;

use crate::error::{Context, Error, Result};
use crate::limits;

/// An agent that `install` can connect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Engine {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// pi
    Pi,
    /// OpenCode 1 and 2
    Opencode,
}

impl Engine {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Pi, Self::Opencode];

    /// Its program, and its name on our command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Pi => "pi",
            Self::Opencode => "opencode",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Pi => "pi",
            Self::Opencode => "OpenCode",
        }
    }
}

/// A format of hook events.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Protocol {
    /// onetree's own, for any harness
    Native,
    /// Claude Code's hooks
    Claude,
    /// Codex's hooks
    Codex,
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
            Self::Claude => hooks::answer::<claude::Claude>(&event),
            Self::Codex => hooks::answer::<codex::Codex>(&event),
        });
        answered.unwrap_or_else(|error| self.failure(error))
    }

    /// The answer on which the call goes ahead.
    pub fn failure(self, error: Error) -> Reply {
        let json = match self {
            Self::Native => native::failure(&error),
            Self::Claude | Self::Codex => "{}".to_owned(),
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
