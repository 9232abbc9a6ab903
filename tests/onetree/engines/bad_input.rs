//! Whatever a hook is fed, it exits 0 with one JSON object.

use serde_json::{Value, json};

use super::{captured, event, hook, shop};
use crate::common::{ONETREE, Run};

#[test]
fn malformed_and_empty_input_lets_the_call_run() {
    let world = shop();
    let deep = "[".repeat(100_000);
    for input in [
        &b""[..],
        b"\n",
        b"null",
        b"[]",
        b"{}",
        b"{\"event\":",
        b"\xff\xfe{\0}\0",
        deep.as_bytes(),
    ] {
        assert!(hook(&world, "native", input).json()["error"].is_string());
        for protocol in ["claude", "codex", "copilot", "cursor", "gemini", "qwen"] {
            assert_eq!(hook(&world, protocol, input).json(), json!({}));
        }
    }
}

#[test]
fn input_past_the_limit_is_not_read_to_its_end() {
    let world = shop();
    for protocol in ["native", "claude", "codex"] {
        world
            .sh(&format!("onetree hook {protocol} < /dev/zero"))
            .ok()
            .says("larger than 64 MiB")
            .json();
    }
}

#[test]
fn wrong_arguments_and_closed_streams_exit_zero() {
    let world = shop();
    for text in [
        "onetree hook",
        "onetree hook unknown",
        "onetree hook claude --new",
        "onetree hook claude <&- >&- 2>&-",
        "onetree hook native 1< /dev/null 2>&1",
    ] {
        world.sh(text).ok();
    }
}

#[test]
fn our_own_failure_lets_the_call_run_and_tells_the_user() {
    let world = shop();
    let before = event(&world, "claude/PreToolUse.Edit").json.to_string();
    let mut command = world.command(ONETREE);
    let answer = command
        .args(["hook", "claude"])
        .env("ONETREE_STATE_DIR", "/dev/null/state")
        .feed(&before);
    assert_eq!(answer.ok().json().get("hookSpecificOutput"), None);
    world.configure("tier = 'nonsense'");
    let answer = hook(&world, "claude", &before).json();
    assert!(
        answer["systemMessage"]
            .as_str()
            .unwrap()
            .contains("nonsense")
    );
    assert_eq!(answer.get("hookSpecificOutput"), None);
}

/// Replaces or drops one value somewhere in `json`.
fn mutate(json: &mut Value, random: &mut fastrand::Rng) {
    if let Some(fields) = json.as_object_mut().filter(|fields| !fields.is_empty()) {
        let read = ["tool_input", "tool_response", "cwd"];
        let key = match random
            .choice(read)
            .filter(|key| random.bool() && fields.contains_key(*key))
        {
            Some(key) => key.to_owned(),
            None => fields
                .keys()
                .nth(random.usize(..fields.len()))
                .unwrap()
                .clone(),
        };
        return if random.u8(..8) == 0 {
            drop(fields.remove(&key))
        } else {
            mutate(&mut fields[&key], random)
        };
    }
    let text = json.as_str().unwrap_or_default().to_owned();
    let cut: String = text.chars().take(random.usize(..=text.len())).collect();
    let values = json!([
        null,
        7,
        true,
        [],
        {},
        [[1]],
        "",
        ".",
        "..",
        "sub",
        ".git/HEAD",
        "user",
        "é\u{0}\u{1b}[2J\n",
        "x".repeat(5000),
        cut,
        format!("{text}/x"),
        format!("{text}\n{text}"),
        format!("{cut}é'\"$("),
    ]);
    *json = random.choice(values.as_array().unwrap()).unwrap().clone();
}

#[test]
fn mutated_events_never_panic_or_touch_the_checkout() {
    let rounds = std::env::var("ONETREE_FUZZ_ROUNDS").map_or(250, |rounds| rounds.parse().unwrap());
    let world = shop();
    world
        .session("Pets")
        .write("a.txt", "one\ntwo\nthree\npets\n");
    let mut seeds: Vec<_> = captured()
        .iter()
        .map(|name| event(&world, name))
        .map(|e| (e.engine, e.json))
        .collect();
    for kind in ["before", "after", "idle", "end"] {
        for mut call in [
            json!({"command": "echo x > a.txt", "output": "a.txt"}),
            json!({"writes": ["a.txt"], "replace": [{"old": "one", "new": "1"}]}),
            json!({"patch": "*** Update File: a.txt\n*** Move to: m\n@@\n-one\n+1\n", "parent": "P"}),
        ] {
            (call["event"], call["session"], call["cwd"]) =
                (json!(kind), json!("N"), json!(world.repo));
            seeds.push(("native".to_owned(), call));
        }
    }
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..rounds {
        let (protocol, mut json) = random.choice(&seeds).unwrap().clone();
        for _ in 0..random.u8(1..3) {
            mutate(&mut json, &mut random);
        }
        let out = hook(&world, &protocol, json.to_string());
        assert!(
            out.json().is_object() && !out.stderr.contains("panicked"),
            "{json}: {out:?}"
        );
        assert!(!out.stderr.contains('\x1b'), "{json}: {out:?}");
    }
    assert_eq!(world.git(&["status", "-s"]), " M a.txt\n");
    assert_eq!(world.owners(), ["a.txt: Pets"]);
}
