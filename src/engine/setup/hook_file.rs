//! Our entries in a settings file of the form `{"hooks": {EVENT: [{"hooks": [HANDLER]}]}}`, or
//! `{"hooks": {EVENT: [HANDLER]}}`.
//!
//! New entries go last and changed ones keep their place, since Codex trusts a hook by position.

use std::collections::BTreeMap;

use jsonc_parser::ast::{Object, Value};
use serde::{Deserialize, Serialize};

use super::splice::{Container, Document};
use super::version;
use crate::engine::Engine;
use crate::engine::dialect::{Event, Layout};
use crate::error::{Context, Result};
use crate::text;

/// A member of an event's list.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Group {
    Matching {
        #[serde(skip_serializing_if = "Option::is_none")]
        matcher: Option<String>,
        hooks: [Handler; 1],
    },
    Bare(Handler),
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handler {
    #[serde(rename = "type")]
    pub kind: String,
    pub command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u32>,
}

/// A handler of ours in a file.
pub struct Entry {
    pub event: String,
    /// The index of its group among the event's.
    pub position: usize,
    /// Its group, when that holds nothing else.
    pub group: Option<Group>,
    pub program: String,
    /// Each container from the root down, with the index of the next.
    path: Vec<(Container, usize)>,
}

/// One line of shell that succeeds and prints JSON even if the binary is gone or killed. Several
/// engines read each other's files, and some block a call on a failure or on other output.
/// The braces are for Cursor, which may append the event as a here-document.
fn command(program: &str, engine: Engine) -> String {
    // Only Codex reads its file, and it would ask for trust again if the line changed.
    if engine == Engine::Codex {
        return exec_command(program, engine);
    }
    let (program, engine) = (text::shell_word(program), engine.name());
    format!("{{ command -v {program} >/dev/null && {program} hook {engine} || echo '{{}}'; }}")
}

fn exec_command(program: &str, engine: Engine) -> String {
    let (program, engine) = (text::shell_word(program), engine.name());
    format!("command -v {program} >/dev/null && exec {program} hook {engine} || echo '{{}}'")
}

/// The program in a command that is ours. One that does more than call us is the user's.
fn program_in(text: &str, engine: Engine) -> Option<String> {
    let words = shlex::split(text)?;
    match &words[..] {
        [program, hook, name] if hook == "hook" && name == engine.name() => {
            (program.rsplit('/').next() == Some("onetree")).then(|| program.clone())
        }
        [brace, _, _, program, ..] if brace == "{" => {
            (text == command(program, engine)).then(|| program.clone())
        }
        [_, _, program, ..] => (text == exec_command(program, engine)).then(|| program.clone()),
        _ => None,
    }
}

/// The groups that connect `engine`, by event.
pub fn wanted(engine: Engine, program: &str) -> Vec<(&'static str, Group)> {
    let Some(dialect) = engine.dialect() else {
        return Vec::new();
    };
    let group = |&(name, event): &(&'static str, Event)| {
        let handler = Handler {
            kind: "command".into(),
            command: command(program, engine),
            timeout: match (engine, event) {
                // Codex complains of a longer wait for this event.
                (Engine::Codex, Event::End) => Some(3),
                _ => dialect.timeout,
            },
        };
        let group = match dialect.layout {
            Layout::Grouped => Group::Matching {
                matcher: dialect.matcher(event),
                hooks: [handler],
            },
            Layout::Flat => Group::Bare(handler),
        };
        (name, group)
    };
    dialect.events.iter().map(group).collect()
}

/// Of two properties with one name, the last counts.
pub fn property<'a, 'b>(object: &'b Object<'a>, name: &str) -> Option<(usize, &'b Value<'a>)> {
    let index = object
        .properties
        .iter()
        .rposition(|property| property.name.as_str() == name)?;
    Some((index, &object.properties[index].value))
}

pub fn entries(text: &str, engine: Engine) -> Result<Vec<Entry>> {
    let document = Document::parse(text)?;
    let mut entries = Vec::new();
    let Some(Value::Object(root)) = &document.root else {
        return Ok(entries);
    };
    let Some((at_hooks, Value::Object(events))) = property(root, "hooks") else {
        return Ok(entries);
    };
    for (at_event, event) in events.properties.iter().enumerate() {
        let Value::Array(groups) = &event.value else {
            continue;
        };
        for (position, value) in groups.elements.iter().enumerate() {
            let handlers = value.as_object().and_then(|group| group.get_array("hooks"));
            let members = handlers.map_or(std::slice::from_ref(value), |list| &list.elements);
            for (at_handler, handler) in members.iter().enumerate() {
                let command = handler
                    .as_object()
                    .and_then(|handler| handler.get_string("command"));
                let Some(program) = command.and_then(|text| program_in(&text.value, engine)) else {
                    continue;
                };
                let mut path = vec![
                    (Container::object(root, 0), at_hooks),
                    (Container::object(events, 1), at_event),
                    (Container::array(groups, 2), position),
                ];
                if let Some(handlers) = handlers.filter(|_| members.len() > 1) {
                    path.push((Container::array(handlers, 4), at_handler));
                }
                let (event, group) = (event.name.as_str().to_owned(), document.read(value));
                entries.push(Entry {
                    event,
                    position,
                    group,
                    program,
                    path,
                });
            }
        }
    }
    Ok(entries)
}

/// The file with exactly these groups of ours.
pub fn with_only(text: &str, engine: Engine, wanted: &[(&str, Group)]) -> Result<String> {
    let mut text = text.to_owned();
    // From the back, which undoes the order in which they were added.
    for index in (0..entries(&text, engine)?.len()).rev() {
        let found = entries(&text, engine)?;
        let entry = &found[index];
        let is_first = found[..index]
            .iter()
            .all(|earlier| earlier.event != entry.event);
        let group = wanted
            .iter()
            .find(|(event, _)| is_first && *event == entry.event);
        let document = Document::parse(&text)?;
        text = match (group, &entry.path[..]) {
            (Some((_, group)), _) if entry.group.as_ref() == Some(group) => continue,
            (Some((_, group)), [_, _, (groups, at)]) => document.replace(groups, *at, group)?,
            _ => without(&document, &entry.path),
        };
    }
    if engine.dialect().is_some_and(|it| it.layout == Layout::Flat) {
        text = if wanted.is_empty() {
            version::without(&text)?
        } else {
            version::with(&text)?
        };
    }
    let present = entries(&text, engine)?;
    for (event, group) in wanted {
        if present.iter().all(|entry| entry.event != *event) {
            text = with_group(&Document::parse(&text)?, event, group)?;
        }
    }
    Ok(text)
}

pub fn without(document: &Document, path: &[(Container, usize)]) -> String {
    match path
        .iter()
        .rfind(|(container, _)| !document.exists_only_for_member(container))
    {
        Some((container, index)) => document.remove(container, *index),
        None => document.without_root(),
    }
}

fn with_group(document: &Document, event: &str, group: &Group) -> Result<String> {
    let only_event = BTreeMap::from([(event, [group])]);
    let Some(root) = &document.root else {
        return document.with_root(&BTreeMap::from([("hooks", only_event)]));
    };
    let root = root.as_object().context("it does not hold a JSON object")?;
    let Some((_, events)) = property(root, "hooks") else {
        return document.append(&Container::object(root, 0), Some("hooks"), &only_event);
    };
    let events = events.as_object().context("its `hooks` is not an object")?;
    let Some((_, groups)) = property(events, event) else {
        return document.append(&Container::object(events, 1), Some(event), &[group]);
    };
    let groups = groups
        .as_array()
        .with_context(|| format!("its `hooks.{event}` is not a list"))?;
    document.append(&Container::array(groups, 2), None, group)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn install(text: &str, program: &str) -> String {
        with_only(text, Engine::Claude, &wanted(Engine::Claude, program)).unwrap()
    }

    /// One token a word, so that any white space and comments can go between.
    const SHAPES: [&str; 7] = [
        "",
        "{ }",
        r#"{ "a" : 1 , }"#,
        r#"{ "hooks" : { } }"#,
        r#"{ "hooks" : { "Stop" : [ ] , "Other" : [ ] } , "z" : "//,]" }"#,
        r#"{ "hooks" : { "SessionStart" : [ { "hooks" : [ { "command" : "mine" } ] } , ] } }"#,
        r#"{ "é" : [ ] , "hooks" : { "PreToolUse" : [ 7 , { "hooks" : [ ] } ] } }"#,
    ];

    #[test]
    fn uninstall_restores_every_byte_of_any_layout() {
        let gaps = [
            "",
            "",
            " ",
            "\n",
            "\n\t",
            "\r\n  ",
            " // a, }\n",
            "//\r\n",
            "/* , */",
            "  \n\n",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        for round in 0..140 {
            let mut text = ["", "\u{feff}"][round % 2].to_owned();
            for token in SHAPES[round % SHAPES.len()].split(' ') {
                text.extend([token, gaps[random.usize(..gaps.len())]]);
            }
            let installed = install(&text, "/old/onetree");
            let found = entries(&installed, Engine::Claude).unwrap();
            assert_eq!(found.len(), 8, "{text:?}");
            assert_eq!(
                with_only(&installed, Engine::Claude, &[]).unwrap(),
                text,
                "{installed}"
            );
        }
    }

    #[test]
    fn a_moved_binary_is_updated_in_place() {
        let old = install("{\n  \"a\": 1\n}\n", "/old/onetree");
        assert_eq!(install(&old, "/old/onetree"), old);
        assert_eq!(install(&old, "/new/onetree"), old.replace("/old/", "/new/"));
    }

    #[test]
    fn only_commands_that_just_call_us_are_ours() {
        let ours = |text: &str| program_in(text, Engine::Claude);
        let odd = "/it's a \"$dir\"/ot";
        assert_eq!(ours(&command(odd, Engine::Claude)).as_deref(), Some(odd));
        assert_eq!(
            ours("/bin/onetree hook claude").as_deref(),
            Some("/bin/onetree")
        );
        for theirs in [
            "onetree hook claude | tee log",
            "not-onetree hook claude",
            "onetree status",
        ] {
            assert_eq!(ours(theirs), None);
        }
    }
}
