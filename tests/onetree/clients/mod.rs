//! End to end, with the real clients from npm and a scripted model.

mod branching;
mod claude;
mod client;
mod codex;
mod copilot;
mod each;
mod launch;
mod model;
mod peer;
mod plugins;
mod stage;
mod together;
mod traced;

use std::time::Duration;

/// For any one step of a client on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// A small project whose build fails on, and names, a file that holds `broken`.
const SHOP: &[(&str, &str)] = &[
    ("list.txt", "one\ntwo\nthree\nfour\nfive\nsix\nseven\n"),
    ("src/art.ts", "art\n"),
    ("build.sh", "! grep -rn broken src\n"),
];
