//! What can differ between engines that call hooks. `table` has the values.

use std::path::Path;

use super::payload::Payload;
use super::report::Outcome;
use crate::error::Result;

pub struct Dialect {
    /// The events that `install` asks for, by the engine's names.
    pub events: &'static [(&'static str, Event)],
    pub tools: &'static [(&'static str, Tool)],
    pub layout: Layout,
    /// How long it should wait for a hook, in its own unit.
    pub timeout: Option<u32>,
    pub answers: Answers,
    /// Whether a variable tells every command which session runs it.
    pub names_its_shells: bool,
    /// Whether it reports the end of a conversation that is cleared.
    pub reports_clearing: bool,
    /// The edit tools that delete the line end after deleted text too.
    pub deletes_line_end: &'static [&'static str],
    /// False for a conversation that the engine holds for itself, which must not become a neighbour.
    pub is_conversation: fn(&Payload) -> bool,
    /// True for a prompt that comes while the calls of a turn may be running.
    pub is_mid_turn: fn(&Payload) -> bool,
    /// Asked only when a turn starts or ends, since it may read a file.
    pub title: fn(&Payload) -> Option<String>,
    /// Prepares a session that starts or is resumed in this folder.
    pub start: fn(&Path) -> Result<()>,
    /// The calls whose end an event implies.
    pub ended_calls: fn(&Payload) -> Vec<String>,
    /// Adds to a shell command's outcome what the usual fields leave out.
    pub amend: fn(&Payload, &mut Outcome),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Event {
    Start,
    Prompt,
    Before,
    After,
    Failure,
    Stop,
    SubAgentStop,
    End,
}

#[derive(Clone, Copy)]
pub enum Tool {
    Shell,
    /// Its input gives a file's content, replacements or a patch, or only names files.
    Edit,
    Patch,
    Delete,
    /// Fetches a background command's output.
    Output,
    /// Reads a file, which matters if it holds a command's output.
    Read(fn(&Path) -> bool),
}

/// What an event's list holds in the settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Groups of handlers, each with the tools that it is for.
    Grouped,
    /// Handlers. The file also states its `version`.
    Flat,
}

/// Whose fields carry a refusal and a notice.
#[derive(Clone, Copy)]
pub enum Answers {
    Claude,
    Copilot,
    Cursor,
    Gemini,
}

impl Dialect {
    pub fn event(&self, name: &str) -> Option<Event> {
        Some(self.events.iter().find(|(known, _)| *known == name)?.1)
    }

    /// The tools that are our concern at this event.
    fn tools_at(&self, event: Event) -> impl Iterator<Item = &(&'static str, Tool)> {
        self.tools.iter().filter(move |(_, tool)| match tool {
            Tool::Output | Tool::Read(_) => event == Event::After,
            _ => matches!(event, Event::Before | Event::After | Event::Failure),
        })
    }

    pub fn tool(&self, event: Event, name: &str) -> Option<Tool> {
        Some(self.tools_at(event).find(|(known, _)| *known == name)?.1)
    }

    /// The pattern that limits an event to those tools.
    pub fn matcher(&self, event: Event) -> Option<String> {
        let names: Vec<_> = self.tools_at(event).map(|(name, _)| *name).collect();
        (!names.is_empty()).then(|| names.join("|"))
    }
}
