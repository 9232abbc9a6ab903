//! What is particular to Claude Code.

pub mod shell;

use std::path::Path;

use bstr::{BString, ByteSlice};
use serde::Deserialize;

use super::payload::Payload;
use super::transcript::latest_records;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TitleRecord {
    custom_title: Option<String>,
    ai_title: Option<String>,
}

/// The end of a background command comes as a prompt.
pub fn is_notification(payload: &Payload) -> bool {
    let prompt = payload.prompt.as_ref();
    prompt.is_some_and(|text| text.starts_with(b"<task-notification>"))
}

pub fn ended_calls(payload: &Payload) -> Vec<String> {
    let prompt = payload.prompt.as_ref().filter(|_| is_notification(payload));
    let id = |rest: &[u8]| Some(rest.split_once_str("</")?.0.to_str().ok()?.to_owned());
    prompt
        .iter()
        .flat_map(|p| p.split_str("<tool-use-id>").skip(1))
        .filter_map(id)
        .collect()
}

pub fn title(payload: &Payload) -> Option<String> {
    if let Some(title) = payload.fields.get::<BString>(&["session_title"]) {
        return Some(title.to_string());
    }
    let records: Vec<TitleRecord> = latest_records(payload.transcript.as_ref()?, "-title\"");
    let given = records
        .iter()
        .find_map(|record| record.custom_title.clone());
    given.or_else(|| records.into_iter().find_map(|record| record.ai_title))
}

/// Whether Claude Code keeps a command's output there: one in the background, or a long one.
pub fn holds_output(path: &Path) -> bool {
    let is_in = |folder| path.parent().is_some_and(|parent| parent.ends_with(folder));
    is_in("tasks") && path.extension().is_some_and(|end| end == "output") || is_in("tool-results")
}
