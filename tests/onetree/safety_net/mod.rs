//! Whatever a call destroys has a saved copy, its owner hears of it, and `restore` brings it back.

mod careless;
mod renames;
mod restore;
mod telling;
mod unreported;

use crate::common::{Agent, Out};

/// Runs shell text where the guard cannot read it.
fn hidden(agent: &Agent, text: &str) -> Out {
    let script = agent.world.top.join("tidy.sh");
    agent.world.save(&script, text);
    agent.onetree(&["run", "--", "sh", script.to_str().unwrap()])
}

fn listed(agent: &Agent) -> String {
    agent.onetree(&["restore", "--list"]).ok().stdout
}

/// The contents of the saved copies that a restore's conflicts point to.
fn copies(conflict: &Out) -> Vec<String> {
    let hints = conflict
        .stderr
        .lines()
        .filter(|line| line.contains("saved copy: diff "));
    let paths = hints.filter_map(|hint| hint.rsplit(' ').next());
    paths
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect()
}
