//! Copilot CLI's background commands, of which only the text of a result tells.

use bstr::{BString, ByteSlice};

use super::payload::{Fields, Payload};
use super::report::Outcome;
use crate::debug::OrLog;
use crate::identity::Note;

/// The shell that a result's last line speaks of, and whether its command goes on.
fn shell(payload: &Payload) -> Option<(BString, bool)> {
    let text: BString = Fields::of(payload.response).get(&["text_result_for_llm"])?;
    let last = text.trim().lines().next_back()?.strip_prefix(b"<")?;
    let (_, rest) = (last.split_once_str("shellId: ")).or_else(|| last.split_once_str(" id: "))?;
    let id = rest.split(|byte| b" >".contains(byte)).next()?;
    let goes_on = last.contains_str("in background") || last.contains_str("still running");
    Some((id.into(), goes_on))
}

/// The command that runs in a shell. Its text serves as the id of its call.
fn command_in(payload: &Payload, shell: &BString) -> Option<Note<Option<String>>> {
    Note::open(("shell", &payload.caller.id, shell))
        .or_log()
        .flatten()
}

pub fn note_background(payload: &Payload, outcome: &mut Outcome) {
    let Some((shell, true)) = shell(payload) else {
        return;
    };
    outcome.still_running = true;
    if let Some(mut note) = command_in(payload, &shell) {
        note.value = payload.input.get(&["command"]);
        note.save().or_log();
    }
}

pub fn ended_calls(payload: &Payload) -> Vec<String> {
    let ended = || {
        let (shell, goes_on) = shell(payload).filter(|_| payload.tool_name != "Bash")?;
        let mut note = command_in(payload, &shell).filter(|_| !goes_on)?;
        let command = note.value.take();
        note.save().or_log();
        command
    };
    Vec::from_iter(ended())
}
