//! The hooks and their installation, without the clients.
//!
//! `payloads/` holds events as Claude Code 2.1.358 and Codex 0.177.4 sent them, with folders renamed.

mod adapters;
mod bad_input;
mod clearing;
mod dialects;
mod doctor;
mod install;
mod native;
mod turns;

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::{ONETREE, Out, Run, World};

const PAYLOADS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/onetree/engines/payloads"
);

/// The checkout in which the payloads were captured.
fn shop() -> World {
    let world = World::new(&[
        ("a.txt", "one\ntwo\nthree\n"),
        ("sub/b.txt", "bee\n"),
        ("n.ipynb", "x=1\n"),
    ]);
    fs::create_dir(world.home.join(".codex")).unwrap();
    world
}

/// Every payload's name, as `claude/Stop`.
fn captured() -> Vec<String> {
    let of = |engine| {
        let files = fs::read_dir(Path::new(PAYLOADS).join(engine)).unwrap();
        files.map(move |file| {
            format!(
                "{engine}/{}",
                file.unwrap().path().file_stem().unwrap().display()
            )
        })
    };
    let mut names: Vec<_> = of("claude").chain(of("codex")).collect();
    names.sort();
    names
}

/// A captured event, moved into a test's world.
struct Event<'w> {
    world: &'w World,
    engine: String,
    json: Value,
}

fn event<'w>(world: &'w World, name: &str) -> Event<'w> {
    let text = fs::read_to_string(format!("{PAYLOADS}/{name}.json")).unwrap();
    let text = text
        .replace("/home/dev/shop", world.repo.to_str().unwrap())
        .replace("/home/dev", world.home.to_str().unwrap());
    let engine = name.split('/').next().unwrap().to_owned();
    Event {
        world,
        engine,
        json: serde_json::from_str(&text).unwrap(),
    }
}

impl Event<'_> {
    /// Sets a field, given as `a` or `a.b`.
    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        *field
            .split('.')
            .fold(&mut self.json, |json, key| &mut json[key]) = value.into();
        self
    }

    fn by(self, session: &str) -> Self {
        self.with("session_id", session)
    }

    #[track_caller]
    fn send(&self) -> Value {
        hook(self.world, &self.engine, self.json.to_string())
            .silent()
            .json()
    }

    /// The context that the answer adds for the model.
    #[track_caller]
    fn context(&self) -> String {
        let answer = self.send();
        let for_model = &answer["hookSpecificOutput"];
        assert_eq!(
            for_model["hookEventName"], self.json["hook_event_name"],
            "{answer}"
        );
        for_model["additionalContext"].as_str().unwrap().to_owned()
    }
}

#[track_caller]
fn hook(world: &World, protocol: &str, input: impl AsRef<[u8]>) -> Out {
    world
        .command(ONETREE)
        .args(["hook", protocol])
        .feed(input)
        .ok()
}
