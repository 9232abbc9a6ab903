//! The command line: one file a verb, and the only place that prints.

mod alone;
mod args;
mod as_call;
mod ask;
mod branch;
mod claim;
mod claude_shell;
mod commit;
mod complete;
mod context;
mod diff;
mod discard;
mod doctor;
mod edit;
mod hook;
mod install;
mod log;
mod out;
mod pull;
mod push;
mod restore;
mod run;
mod session;
mod status;
mod tier;
mod uncommit;
mod uninstall;
mod unpushed;
mod write;

use clap::Parser;

pub use args::Cli;
use args::Verb;

use crate::error::{Context, Kind, Result};
use crate::observe::trace::{self, NestedActivity};
use crate::{config, file_owner, git, process, text};

/// Returns the exit status.
pub fn main() -> i32 {
    process::survive_file_size_limit();
    file_owner::start(|| Ok([config::state_dir()?, config::cache_dir()?]));
    let result = match hook::plain_call() {
        Some(protocol) => {
            hook::run(protocol);
            Ok(())
        }
        None => {
            complete::if_asked();
            dispatch(Cli::try_parse().unwrap_or_else(|usage| hook::exit_for(&usage)))
        }
    };
    file_owner::give_back();
    let Err(error) = result else {
        return 0;
    };
    out::error(&error);
    if error.kind() == Kind::Usage { 2 } else { 1 }
}

fn dispatch(Cli { global, verb }: Cli) -> Result<()> {
    out::use_color(global.color);
    if let Some(folder) = &global.folder {
        std::env::set_current_dir(folder)
            .with_context(|| format!("cannot enter {}", text::plain_path(folder)))?;
    }
    let is_call = matches!(
        verb,
        Verb::Run(_) | Verb::ClaudeShell(_) | Verb::Edit(_) | Verb::Write(_)
    );
    git::limit_time(is_call || matches!(verb, Verb::Hook(_)));
    match verb {
        // A call notifies the supervisor itself, once it knows its session.
        _ if is_call => {}
        Verb::Status(_)
        | Verb::Diff(_)
        | Verb::Log(_)
        | Verb::Claim(_)
        | Verb::Session(_)
        | Verb::Tier(_) => _ = trace::notify_supervisor(NestedActivity::Reading),
        _ => _ = trace::notify_supervisor(NestedActivity::Writing),
    }
    match verb {
        Verb::Run(args) => run::run(&global, args).propagate(),
        Verb::ClaudeShell(args) => claude_shell::run(args).propagate(),
        Verb::Edit(args) => edit::run(&global, args).propagate(),
        Verb::Write(args) => write::run(&global, args),
        Verb::Status(args) => status::run(&global, args),
        Verb::Diff(args) => diff::run(&global, args),
        Verb::Commit(args) => commit::run(&global, args),
        Verb::Discard(args) => discard::run(&global, args),
        Verb::Restore(args) => restore::run(&global, args),
        Verb::Claim(args) => claim::run(&global, args),
        Verb::Uncommit(args) => uncommit::run(&global, args),
        Verb::Branch(args) => branch::run(&global, args),
        Verb::Push(args) => push::run(&global, args),
        Verb::Pull => pull::run(&global),
        Verb::Log(args) => log::run(&global, args),
        Verb::Session(args) => session::run(&global, args),
        Verb::Tier(args) => tier::run(args),
        Verb::Install(args) => install::run(&args),
        Verb::Uninstall(args) => uninstall::run(&args),
        Verb::Doctor => doctor::run(),
        Verb::Hook(args) => {
            hook::run(args.protocol);
            Ok(())
        }
    }
}
