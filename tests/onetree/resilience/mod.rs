//! Checkouts that move, root among a user's files, and commands that run whatever befalls onetree.

mod commands;
mod filters;
mod moves;
#[cfg(target_os = "linux")]
mod root;
