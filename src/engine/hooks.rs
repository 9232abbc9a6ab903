//! The one adapter for every engine that calls hooks.

use super::dialect::{Dialect, Event};
use super::payload::{Fields, Payload};
use super::report::{self, Report, Step};
use super::{Engine, Reply, clearing, heard, repeats, tools};
use crate::call::{Action, Answer};
use crate::debug::OrLog;
use crate::error::{Context, Result};
use crate::identity;

/// Answers an event that came through the settings of `route`.
pub fn answer(route: Engine, event: &[u8]) -> Result<Reply> {
    let unreadable = || format!("not an event of {}", route.title());
    let fields: Fields = serde_json::from_slice(event).with_context(unreadable)?;
    let payload = Payload::new(fields).with_context(unreadable)?;
    let engine = sender(route, &payload);
    let dialect = engine.dialect().with_context(unreadable)?;
    let answer = match dialect.event(&payload.event_name) {
        Some(event) => handle(engine, dialect, event, &payload)?,
        None => Answer::default(),
    };
    Ok(Reply {
        json: serde_json::to_string(&dialect.answers.response(&payload.event_name, &answer))?,
        problems: answer.warnings,
    })
}

/// Cursor and Copilot also run Claude Code's hooks. Only the event tells them apart: variables
/// are inherited by an agent that another one starts.
fn sender(route: Engine, payload: &Payload) -> Engine {
    let has = |name| payload.fields.has(name);
    let has_claudes_transcript = || {
        let folder = payload.transcript.iter().flat_map(|file| file.ancestors());
        folder.skip(2).take(1).any(|up| up.ends_with("projects"))
    };
    match route {
        _ if has("cursor_version") => Engine::Cursor,
        Engine::Claude if (has("timestamp") || has("tool_result")) && !has_claudes_transcript() => {
            Engine::Copilot
        }
        _ => route,
    }
}

fn handle(engine: Engine, dialect: &Dialect, event: Event, payload: &Payload) -> Result<Answer> {
    let report = match event {
        Event::Before | Event::After | Event::Failure => of_call(dialect, event, payload)?,
        _ => of_session(dialect, event, payload),
    };
    if !report.steps.is_empty() {
        heard::note(engine);
    }
    let started = (event == Event::Start).then(|| (dialect.start)(&payload.cwd));
    let is_call = matches!(
        report.steps.last(),
        Some(Step::Before(..) | Step::After(..))
    );
    let deliver = || {
        report.deliver().unwrap_or_else(|error| Answer {
            warnings: vec![error],
            ..Answer::default()
        })
    };
    let mut answer = if is_call {
        repeats::once(event, payload, deliver)
    } else {
        deliver()
    };
    answer.warnings.extend(started.and_then(Result::err));
    Ok(answer)
}

fn closing(dialect: &Dialect, payload: &Payload) -> Vec<Step> {
    let ended = (dialect.ended_calls)(payload);
    ended.into_iter().map(Step::close).collect()
}

fn of_call(dialect: &Dialect, event: Event, payload: &Payload) -> Result<Report> {
    let mut report = Report {
        caller: payload.caller.clone(),
        cwd: payload.cwd.clone(),
        steps: Vec::new(),
    };
    let Some(tool) = dialect.tool(event, &payload.tool_name) else {
        return Ok(report);
    };
    let Some(action) = tools::action(tool, payload, dialect)? else {
        return Ok(report);
    };
    report.cwd = tools::folder(tool, payload);
    report.steps = closing(dialect, payload);
    let id = tools::call_id(&action, payload);
    if event != Event::Before {
        let outcome = tools::outcome(tool, event, payload, dialect);
        report.steps.push(Step::After(id, action, outcome));
        return Ok(report);
    }
    if !dialect.names_its_shells
        && matches!(&action, Action::Shell(text) if text.contains("onetree"))
    {
        identity::note_unnamed_shell(&report.caller.id).or_log();
    }
    report.steps.push(Step::Before(id, action));
    Ok(report)
}

fn of_session(dialect: &Dialect, event: Event, payload: &Payload) -> Report {
    let mut caller = payload.caller.clone();
    let mut steps = closing(dialect, payload);
    let is_main = caller.parent.is_none();
    if is_main && matches!(event, Event::Start | Event::Prompt | Event::Stop) {
        caller.title = (dialect.title)(payload);
        // A prompt that starts with a tag is the engine's own, and makes no title.
        let typed = payload
            .prompt
            .as_ref()
            .filter(|text| !text.starts_with(b"<"));
        caller.default_title = typed.and_then(|prompt| report::headline(prompt));
    }
    let is_conversation = (dialect.is_conversation)(payload);
    let follow = || clearing::follow(dialect, event, payload).or_log()?;
    caller.predecessor = (is_main && is_conversation).then(follow).flatten();
    let has_news = caller.title.is_some() || caller.predecessor.is_some();
    steps.extend(caller.predecessor.clone().map(Step::EndPredecessor));
    match event {
        // A window that is only open is nobody's neighbour.
        Event::Start if has_news => steps.push(Step::Greet),
        Event::Prompt if is_conversation => {
            // A call that was interrupted or denied had no `after`, and its turn no end.
            if !(dialect.is_mid_turn)(payload) {
                steps.push(Step::EndTurn);
            }
            steps.push(Step::Greet);
        }
        // A generated title is there only once the first turn is under way.
        Event::Stop if has_news => steps.extend([Step::Greet, Step::EndTurn]),
        Event::Stop => steps.push(Step::EndTurn),
        Event::SubAgentStop if !is_main => steps.push(Step::End),
        Event::End => steps.push(Step::End),
        _ => {}
    }
    Report {
        caller,
        cwd: payload.cwd.clone(),
        steps,
    }
}
