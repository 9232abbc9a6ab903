//! `onetree claude-shell`, which only the line in `CLAUDE_ENV_FILE` runs. Whatever goes wrong on
//! our side, the script runs.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::args::ClaudeShell;
use super::run::conclude;
use super::{context, out};
use crate::engine::claude_shell;
use crate::process::{Exit, Failure};

pub fn run(args: ClaudeShell) -> Exit {
    let mut command = Command::new(&args.shell);
    command
        .arg("-c")
        .arg(&args.script)
        .env(claude_shell::WRAPPED, "1");
    // The hooks have the same trouble, and they can tell the user.
    let adopted =
        context::current_dir().and_then(|cwd| claude_shell::adopt(args.script.as_bytes(), &cwd));
    conclude(Ok(match adopted.ok().flatten() {
        Some(adopted) => {
            let (exit, problems) = adopted.run(command);
            problems.iter().for_each(out::warn);
            exit
        }
        None => Err(Failure::Spawn {
            cause: command.exec(),
            program: args.shell,
        }),
    }))
}
