//! The guard, through the binary. A is the caller and B its neighbour.

mod branches;
mod bystanders;
mod differential;
mod discarding;
mod false_blocks;
mod history;
mod newest_git;
mod offers;
mod operations;
mod overwriting;
mod reach;
mod stashing;
mod sweeping;

use serde_json::json;

use crate::common::{Agent, Out, Run, World};

const START: [(&str, &str); 4] = [
    ("a.txt", "a\n"),
    ("b.txt", "b\n"),
    ("src/c.txt", "c\n"),
    ("src/d.txt", "d\n"),
];

/// A has changed `a.txt` and `src/c.txt`. B has changed `b.txt` and `src/d.txt`, and made `src/new.txt`.
fn both_have_work(world: &World) -> (Agent<'_>, Agent<'_>) {
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("a.txt", "a\nby A\n");
    a.write("src/c.txt", "c\nby A\n");
    b.write("b.txt", "b\nby B\n");
    b.write("src/d.txt", "d\nby B\n");
    b.write("src/new.txt", "by B\n");
    (a, b)
}

#[track_caller]
fn assert_b_is_untouched(world: &World) {
    let mut owners = world.owners();
    owners.retain(|line| line.ends_with(": B"));
    assert_eq!(owners, ["b.txt: B", "src/d.txt: B", "src/new.txt: B"]);
}

/// Gives the checkout an upstream that is one commit, which adds `up.txt`, ahead and fetched.
fn add_upstream(world: &World) {
    let script = "git clone -q . ../origin && git -C ../origin checkout -q main && echo up > ../origin/up.txt \
        && git -C ../origin add up.txt && git -C ../origin commit -qm up \
        && git remote add origin \"$PWD/../origin\" && git fetch -q && git branch -qu origin/main";
    world.sh(script).ok();
}

/// What the hook answers, without running the command.
fn verdict(agent: &Agent, command: &str) -> Option<String> {
    let answer = agent.hook("before", json!({"command": command}));
    assert!(answer.get("error").is_none(), "{command}: {answer}");
    let refusal = answer["refuse"].as_str().map(str::to_owned);
    if refusal.is_none() {
        agent.hook("after", json!({"command": command}));
    }
    refusal
}

#[track_caller]
fn refused(agent: &Agent, command: &str) -> String {
    let refusal = verdict(agent, command);
    assert!(
        refusal.as_ref().is_some_and(|it| it.contains("on purpose")),
        "{command}: {refusal:?}"
    );
    refusal.unwrap()
}

#[track_caller]
fn all_refused(agent: &Agent, saying: &str, commands: &[&str]) {
    for command in commands {
        let refusal = refused(agent, command);
        assert!(
            refusal.contains(saying),
            "{command}: no {saying:?} in {refusal}"
        );
    }
}

#[track_caller]
fn all_refused_once(agent: &Agent, saying: &str, commands: &[&str]) {
    for command in commands {
        all_refused(agent, saying, &[command]);
        all_allowed(agent, &[command]);
    }
}

#[track_caller]
fn all_allowed(agent: &Agent, commands: &[&str]) {
    for command in commands {
        assert_eq!(verdict(agent, command), None, "{command}");
    }
}

fn suggestion(refusal: &str) -> &str {
    refusal
        .lines()
        .find_map(|line| line.strip_prefix("    "))
        .expect(refusal)
}

/// Has `command` refused, then runs what is suggested, which has to get past the guard and succeed.
#[track_caller]
fn follow(agent: &Agent, command: &str) -> Out {
    let refusal = refused(agent, command);
    let suggested = json!({"command": suggestion(&refusal)});
    let answer = agent.hook("before", suggested.clone());
    assert!(answer.get("refuse").is_none(), "{refusal}\n{answer}");
    let out = agent
        .command("bash")
        .args(["-c", suggestion(&refusal)])
        .out();
    assert!(out.status.success(), "{refusal}\n{out:#?}");
    agent.hook("after", suggested);
    out
}
