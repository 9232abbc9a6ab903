//! Running the `git` program, for the steps that gix cannot do safely.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use super::{Checkout, time_limit};
use crate::error::{Context, Error, Result};
use crate::text;

/// What a hook or an alias inherits from git, and would point git at another repository or index.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// `git`, at the checkout's root.
pub fn command(checkout: &Checkout) -> Command {
    let mut command = Command::new("git");
    forget_repository(&mut command).current_dir(&checkout.root);
    command
}

/// Makes any git that `command` runs find its repository from its folder.
pub fn forget_repository(command: &mut Command) -> &mut Command {
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Feeds `input` to a git command and returns its stdout. A failure quotes its stderr.
pub fn output(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot run git")?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    let pid = child.id();
    let exchange = || {
        std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its status says why.
                scope.spawn(move || stdin.write_all(input));
            }
            Ok(child.wait_with_output()?)
        })
    };
    let output = time_limit::within(|| vec![pid], exchange).context("cannot read git's answer")?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(failure(command, &output.stderr))
}

/// The error for a git `command` that has failed.
pub fn failure(command: &Command, stderr: &[u8]) -> Error {
    let mut words = command.get_args().map(OsStrExt::as_bytes);
    let verb = words.find(|word| !word.starts_with(b"-") && !word.contains(&b'='));
    let said: Vec<_> = stderr.trim().lines().map(text::plain).collect();
    let verb = text::plain(verb.unwrap_or_default());
    Error::new(format!("git {verb} failed: {}", said.join("\n")))
}
