//! `onetree claude-shell`, which only the line in `CLAUDE_ENV_FILE` runs. Whatever goes wrong on
//! our side, the script runs.

use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use super::args::ClaudeShell;
use super::as_call::conclude;
use super::{context, out};
use crate::debug::OrLog;
use crate::engine::claude_shell;
use crate::error::test_panic;
use crate::process::{self, Exit};

pub fn run(args: ClaudeShell) -> Exit {
    let command = || {
        let mut command = Command::new(&args.shell);
        command.arg("-c").arg(&args.script);
        command.env(claude_shell::WRAPPED, "1");
        command
    };
    let unobserved = || Ok(Err(process::exec(command())));
    let observed = || {
        test_panic("before");
        let adopt = |cwd: std::path::PathBuf| claude_shell::adopt(args.script.as_bytes(), &cwd);
        // The hooks have the same trouble, and they can tell the user.
        let Some(adopted) = context::current_dir().and_then(adopt).or_log().flatten() else {
            return unobserved();
        };
        let (exit, problems) = adopted.run(command());
        problems.iter().for_each(out::warn);
        Ok(exit)
    };
    conclude(observed, unobserved)
}
