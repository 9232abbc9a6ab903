//! What is particular to Codex.

use serde::Deserialize;

use super::Engine;
use super::payload::Payload;
use super::transcript::latest_records;

#[derive(Deserialize)]
struct IndexRecord {
    id: String,
    thread_name: String,
}

/// Codex turns a shell call that is only `apply_patch <<EOF` into a patch, and never ends it.
pub fn ended_calls(payload: &Payload) -> Vec<String> {
    let replaced = payload.event_name == "PreToolUse" && payload.tool_name == "apply_patch";
    let shell_call = payload.fields.get(&["parent_tool_use_id"]);
    Vec::from_iter(shell_call.filter(|_| replaced))
}

/// Titles are generated in a thread that has no transcript, and never reports its end.
pub fn is_conversation(payload: &Payload) -> bool {
    payload.transcript.is_some()
}

pub fn title(payload: &Payload) -> Option<String> {
    let id = payload.session.as_str();
    let folder = Engine::Codex.user_folder().ok()?;
    let records: Vec<IndexRecord> = latest_records(&folder.join("session_index.jsonl"), id);
    let record = records.into_iter().find(|record| record.id == id)?;
    Some(record.thread_name)
}
