//! What is particular to Codex.

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::Engine;
use super::payload::{Fields, Payload};
use super::report::Outcome;
use super::tools;
use super::transcript::{latest_records, tail};

/// How much of the end of the transcript is searched for a slow command's earlier output.
const EARLIER_OUTPUT_BYTES: u64 = 2 << 20;

#[derive(Deserialize)]
struct IndexRecord {
    id: String,
    thread_name: String,
}

#[derive(Deserialize)]
struct TurnRecord {
    payload: Item,
}

#[derive(Deserialize)]
struct Item {
    call_id: Option<String>,
}

/// Codex turns a shell call that is only `apply_patch <<EOF` into a call of its patch tool, and
/// never reports the end of the shell call.
pub fn ended_calls(payload: &Payload) -> Vec<String> {
    let replaced = payload.event_name == "PreToolUse" && payload.tool_name == "apply_patch";
    let shell_call = payload.fields.get(&["parent_tool_use_id"]);
    Vec::from_iter(shell_call.filter(|_| replaced))
}

/// Codex generates titles in a conversation of its own, which has no transcript and never ends.
pub fn is_conversation(payload: &Payload) -> bool {
    payload.transcript.is_some()
}

/// A prompt that is typed during a turn has that turn's id, and the turn's commands go on running.
pub fn is_mid_turn(payload: &Payload) -> bool {
    let has_called = || {
        let turn: String = payload.fields.get(&["turn_id"])?;
        let records: Vec<TurnRecord> = latest_records(payload.transcript.as_ref()?, &turn);
        Some(records.iter().any(|it| it.payload.call_id.is_some()))
    };
    has_called().unwrap_or(false)
}

pub fn title(payload: &Payload) -> Option<String> {
    let id = payload.session.as_str();
    let folder = Engine::Codex.user_folder().ok()?;
    let records: Vec<IndexRecord> = latest_records(&folder.join("session_index.jsonl"), id);
    let record = records.into_iter().find(|record| record.id == id)?;
    Some(record.thread_name)
}

/// A command that outlasts its first wait is read in chunks, and its event has only the last.
/// The transcript has the others, and the whole output from about when the command exits.
pub fn add_earlier_output(payload: &Payload, outcome: &mut Outcome) {
    let (Some(transcript), Some(call)) = (&payload.transcript, &payload.call_id) else {
        return;
    };
    let mut chunks = Vec::new();
    // A short read first, since the previous command is usually near the end.
    for most in [32 << 10, EARLIER_OUTPUT_BYTES] {
        let text = tail(transcript, most).unwrap_or_default();
        chunks.clear();
        if output_since_last_command(&text, call, &mut chunks) || (text.len() as u64) < most {
            break;
        }
    }
    if !chunks.contains(&outcome.output) {
        chunks.push(std::mem::take(&mut outcome.output));
    }
    outcome.output = bstr::join("\n", chunks).into();
}

/// Collects output backwards, up to the end of the previous command, whose own event covered all
/// before it. Returns whether that end was found.
fn output_since_last_command(transcript: &[u8], call: &str, chunks: &mut Vec<BString>) -> bool {
    for line in transcript.rsplit_str("\n") {
        let record = || {
            let fields: Fields = serde_json::from_slice(line).unwrap_or_default();
            Fields::of(fields.raw(&["payload"]))
        };
        if line.contains_str(r#""type":"CommandExecution""#) {
            let item = Fields::of(record().raw(&["item"]));
            if item.get::<String>(&["id"]).is_some_and(|id| id != call) {
                return true;
            }
            chunks.extend(item.get::<BString>(&["aggregated_output"]));
        } else if line.contains_str(r#"_call_output""#)
            && (line.contains_str("Process running with") || line.contains_str(r#"\"session_id\""#))
        {
            tools::gather(record().raw(&["output"]), 3, chunks);
        }
    }
    false
}
