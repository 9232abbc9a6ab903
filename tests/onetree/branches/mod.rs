//! A branch for each session, `push` and `uncommit`. Remotes are local folders.

mod arriving;
mod by_the_user;
mod eight;
mod finishing;
mod making;
mod plain_git;
mod pushing;
mod reviewing;
mod rewritten;
mod switching;
mod uncommitting;

use crate::common::{Agent, Out, World};

/// A checkout with an upstream, and beside it a clone that stands for the forge.
fn cloned(files: &[(&str, &str)]) -> World {
    let world = World::new(files);
    world.sh("git init -q --bare ../remote; git remote add origin $PWD/../remote; git push -qu origin main; git clone -q ../remote ../forge").ok();
    world
}

/// B and then A each append a line to one list, and commit.
fn in_turn() -> World {
    let world = cloned(&[("list", "one\ntwo\n"), ("other", "1\n")]);
    for who in ["B", "A"] {
        append(&world, &world.session(who), "list", &format!("from {who}"));
        world.session(who).commit(who).ok();
    }
    world
}

fn append(world: &World, who: &Agent, path: &str, line: &str) {
    who.write(path, format!("{}{line}\n", world.read(path)));
}

fn replace(world: &World, who: &Agent, path: &str, old: &str, new: &str) {
    who.write(path, world.read(path).replacen(old, new, 1));
}

/// Newest first.
fn subjects(world: &World, revision: &str) -> String {
    let log = world.git(&["log", "--format=%s", revision, "--"]);
    Vec::from_iter(log.lines()).join(" ")
}

fn on_remote(world: &World, branch: &str) -> String {
    let log = world.git(&["-C", "../remote", "log", "--format=%s", branch, "--"]);
    Vec::from_iter(log.lines()).join(" ")
}

fn show(world: &World, what: &str) -> String {
    world.git(&["show", what])
}

/// Every ref, the index and every file.
fn everything(world: &World) -> String {
    let files = "find . -name .git -prune -o -type f -exec cksum {} + | sort";
    world
        .sh(&format!("git for-each-ref; git ls-files -s; {files}"))
        .ok()
        .stdout
}

/// The first command that stands on an indented line of its own.
#[track_caller]
fn offered(said: &Out) -> String {
    let command = said
        .stderr
        .lines()
        .find_map(|line| line.strip_prefix("    "));
    command
        .unwrap_or_else(|| panic!("no command in {said:#?}"))
        .to_owned()
}

/// Shell text, in the forge's clone with `main` up to date.
#[track_caller]
fn forge(world: &World, text: &str) {
    let start = "set -e; cd ../forge; git fetch -qp; git checkout -qB main origin/main";
    world.sh(&format!("{start}; {text}")).ok();
}
