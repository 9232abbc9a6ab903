//! What a tool call does and how it went, read from its input and its response.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64;

use super::dialect::{Dialect, Event, Tool};
use super::patch;
use super::payload::{Fields, Payload, read};
use super::report::{self, Outcome, Swap};
use crate::call::{Action, ApprovedRun, Described, Edit};
use crate::error::{Context, Result};

const FILE: &[&str] = &["file_path", "filePath", "path", "notebook_path"];
const CONTENT: &[&str] = &["content", "file_text"];
const OLD: &[&str] = &["old_string", "oldString", "old_str"];
const NEW: &[&str] = &["new_string", "newString", "new_str"];
const EVERYWHERE: &[&str] = &["replace_all", "allow_multiple"];
const FOLDER: &[&str] = &["dir_path", "directory", "cwd", "working_directory"];
const BACKGROUND: &[&str] = &["is_background", "isBackground"];
const ORIGINAL: &[&str] = &["originalFile", "original_file", "originalFileContents"];

/// The fields of a response that hold what the model reads, or more such fields.
const OUTPUT: &[&str] = &[
    "stdout",
    "stderr",
    "output",
    "file",
    "task",
    "content",
    "text",
    "llmContent",
    "text_result_for_llm",
];

/// `None` for a call that is no concern of ours.
pub fn action(tool: Tool, payload: &Payload, dialect: &Dialect) -> Result<Option<Action>> {
    let input = &payload.input;
    let bare_text = || payload.raw_input.and_then(read::<BString>);
    let patched = |text: BString| Action::Edit(patch::edits(&text.to_str_lossy()));
    Ok(Some(match tool {
        Tool::Shell => Action::Shell(input.required::<BString>(&["command"])?.to_string()),
        Tool::Patch => {
            let text = input.get(&["command", "input"]).or_else(bare_text);
            patched(text.context("the tool's input holds no patch")?)
        }
        Tool::Edit => match bare_text() {
            Some(text) => patched(text),
            None => {
                let deletes_line_end = dialect.deletes_line_end.contains(&&*payload.tool_name);
                Action::Edit(edits(input, deletes_line_end)?)
            }
        },
        Tool::Delete => {
            let file: PathBuf = input.required(FILE)?;
            Action::Edit(vec![report::edit(file, Described::Delete)])
        }
        Tool::Read(matters) if !matters(&input.required::<PathBuf>(FILE)?) => return Ok(None),
        Tool::Output | Tool::Read(_) => Action::Read,
    }))
}

/// The engine's id for the call. An edit that has none is known by its input, which tells apart
/// several edits of one file that are under way at once.
pub fn call_id(action: &Action, payload: &Payload) -> Option<String> {
    payload.call_id.clone().or_else(|| {
        let input = payload.raw_input?.get().as_bytes();
        matches!(action, Action::Edit(_)).then(|| xxh3_64(input).to_string())
    })
}

/// Where the call runs.
pub fn folder(tool: Tool, payload: &Payload) -> PathBuf {
    let given = payload.input.get::<PathBuf>(FOLDER);
    match given.filter(|_| matches!(tool, Tool::Shell)) {
        Some(folder) => payload.cwd.join(folder).components().collect(),
        None => payload.cwd.clone(),
    }
}

fn edits(input: &Fields, deletes_line_end: bool) -> Result<Vec<Edit>> {
    if let Some(files) = input.get::<Vec<PathBuf>>(&["files"]) {
        let unknown = |file| report::edit(file, Described::Unknown);
        return Ok(files.into_iter().map(unknown).collect());
    }
    if let Some(content) = input.get::<BString>(CONTENT) {
        let file: PathBuf = input.required(FILE)?;
        return Ok(vec![report::edit(file, Described::Content(content.into()))]);
    }
    let listed: Vec<Fields> = input.get(&["edits", "replacements"]).unwrap_or_default();
    let parts = match &listed[..] {
        [] => std::slice::from_ref(input),
        listed => listed,
    };
    let mut files: Vec<(PathBuf, Vec<Swap>)> = Vec::new();
    for part in parts {
        let file = part.get(FILE).map_or_else(|| input.required(FILE), Ok)?;
        let swap = swap(part, deletes_line_end);
        match files.iter_mut().find(|(known, _)| *known == file) {
            Some((_, swaps)) => swaps.extend(swap),
            None => files.push((file, Vec::from_iter(swap))),
        }
    }
    let edit = |(file, swaps)| report::edit(file, report::replacing(swaps));
    Ok(files.into_iter().map(edit).collect())
}

fn swap(part: &Fields, deletes_line_end: bool) -> Option<Swap> {
    let (mut old, new): (BString, BString) = (part.get(OLD)?, part.get(NEW).unwrap_or_default());
    // If no line end follows in the file, this matches nothing. The edit is then judged by the
    // original text in the tool's response.
    if deletes_line_end && new.is_empty() && old.last().is_some_and(|last| *last != b'\n') {
        old.push(b'\n');
    }
    let all = part.get(EVERYWHERE);
    Some(Swap { old, new, all })
}

/// A response of another shape says nothing: the call has ended all the same.
pub fn outcome(tool: Tool, event: Event, payload: &Payload, dialect: &Dialect) -> Outcome {
    let response = Fields::of(payload.response);
    let mut parts = Vec::new();
    // An edit's response repeats the file, whose text names nothing that the model ran into.
    if !matches!(tool, Tool::Edit) {
        gather(payload.response, 3, &mut parts);
    }
    parts.extend(payload.fields.get::<BString>(&["error", "error_message"]));
    let failed = event == Event::Failure || Fields::of(response.raw(&["error"])).has("message");
    let mut outcome = Outcome {
        output: bstr::join("\n", parts).into(),
        original: response
            .get(ORIGINAL)
            .or_else(|| displayed_original(&response)),
        approved: approved_run(payload, &response),
        failed,
        still_running: response.has("backgroundTaskId")
            || !failed && payload.input.get(BACKGROUND) == Some(true),
    };
    if matches!(tool, Tool::Shell) {
        (dialect.amend)(payload, &mut outcome);
    }
    outcome
}

/// The old side of the diff that Gemini CLI and Qwen Code display.
fn displayed_original(response: &Fields) -> Option<BString> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    let display = Fields::of(response.raw(&["returnDisplay"]));
    // A new file's is empty.
    let text = (display.get::<BString>(&["originalContent"])).filter(|text| !text.is_empty())?;
    // Qwen Code keeps a file's byte order mark, and leaves it out here.
    let (file, mut start) = (display.get::<PathBuf>(FILE)?, [0; 3]);
    let read = std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start));
    let is_left_out = read.is_ok() && start == MARK && !text.starts_with(MARK);
    Some(if is_left_out {
        [MARK, &text].concat().into()
    } else {
        text
    })
}

/// Claude Code's `bashEditDiff`.
fn approved_run(payload: &Payload, response: &Fields) -> Option<ApprovedRun> {
    let files: Vec<Fields> = Fields::of(response.raw(&["bashEditDiff"])).get(&["files"])?;
    let hunks = files
        .iter()
        .filter_map(|file| file.get::<Vec<Fields>>(&["hunks"]))
        .flatten();
    let lines = hunks
        .filter_map(|hunk| hunk.get::<Vec<BString>>(&["lines"]))
        .flatten();
    Some(ApprovedRun {
        took: Duration::from_millis(payload.fields.get(&["duration_ms"])?),
        changed_lines: bstr::join("\n", lines.filter(|line| !line.starts_with(b" "))),
    })
}

/// Collects the output in a response, down to `depth` levels.
pub fn gather(value: Option<&RawValue>, depth: u8, parts: &mut Vec<BString>) {
    let (Some(value), Some(deeper)) = (value, depth.checked_sub(1)) else {
        return;
    };
    let in_object = |fields: Fields, parts: &mut Vec<BString>| {
        for name in OUTPUT {
            gather(fields.raw(&[name]), deeper, parts);
        }
    };
    if let Some(items) = read::<Vec<&RawValue>>(value) {
        for item in items {
            in_object(Fields::of(Some(item)), parts);
        }
    } else if value.get().starts_with('"') {
        let text: BString = read(value).unwrap_or_default();
        // Cursor's response is an object inside a string.
        in_object(serde_json::from_slice(&text).unwrap_or_default(), parts);
        parts.push(text);
    } else {
        in_object(Fields::of(Some(value)), parts);
    }
}
