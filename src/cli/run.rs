//! `onetree run`.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;

use super::alone::{self, Job};
use super::args::{Global, Run};
use super::as_call::{conclude, run_as_call, run_command};
use crate::call::{Action, Setup};
use crate::error::Error;
use crate::git::Checkout;
use crate::process::{self, Exit};
use crate::{identity, text};

pub fn run(global: &Global, args: Run) -> Exit {
    let is_text = args.text.is_some();
    let (text, argv) = match args.text {
        Some(text) => {
            let shell = std::env::var_os("SHELL")
                .filter(|shell| !shell.is_empty())
                .unwrap_or("/bin/sh".into());
            (
                text.to_string_lossy().into_owned(),
                vec![shell, "-c".into(), text],
            )
        }
        None => (spell(&args.command), args.command),
    };
    let command = || {
        let mut command = Command::new(&argv[0]);
        command.args(&argv[1..]);
        command
    };
    let outputs = [rustix::stdio::stdout(), rustix::stdio::stderr()]
        .into_iter()
        .filter_map(file_behind);
    let setup = Setup {
        force: args.force,
        outputs: outputs.collect(),
        ..Setup::default()
    };
    let in_checkout =
        || std::env::current_dir().is_ok_and(|cwd| Checkout::discover(&cwd).is_some());
    if let Some(alone) = args.alone.filter(|_| in_checkout()) {
        let spelt = if is_text {
            spell(&argv[1..])
        } else {
            format!("-- {text}")
        };
        let job = Job {
            alone,
            doubts: &args.doubts,
            argv: &argv,
            text: &text,
            spelt,
        };
        return conclude(
            || alone::run(global, &job, setup),
            || Err(Error::new("the command was not run")),
        );
    }
    let observed = || {
        if args.alone.is_none() && !(args.doubts.take.is_empty() && args.doubts.leave.is_empty()) {
            return Err(Error::usage("--take and --leave need --alone"));
        }
        run_as_call(global, Action::Shell(text), setup, |caller, running| {
            let mut command = command();
            caller.inspect(|caller| identity::export(caller, &mut command));
            run_command(command, running)
        })
    };
    conclude(observed, || Ok(Err(process::exec(command()))))
}

/// Arguments as the shell text that would run them.
fn spell(argv: &[OsString]) -> String {
    argv.iter()
        .map(|arg| text::shell_word(arg.as_bytes()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The regular file that the shell has redirected a stream to.
fn file_behind(stream: BorrowedFd) -> Option<PathBuf> {
    let found = rustix::fs::fstat(stream).ok()?;
    if rustix::fs::FileType::from_raw_mode(found.st_mode) != rustix::fs::FileType::RegularFile
        || found.st_nlink == 0
    {
        return None;
    }
    #[cfg(target_os = "linux")]
    return std::fs::read_link(format!(
        "/proc/self/fd/{}",
        std::os::fd::AsRawFd::as_raw_fd(&stream)
    ))
    .ok();
    #[cfg(not(target_os = "linux"))]
    return Some(std::ffi::OsStr::from_bytes(rustix::fs::getpath(stream).ok()?.as_bytes()).into());
}
