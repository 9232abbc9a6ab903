//! `onetree run --alone`. If the view cannot be had, the command does not run: on the shared files
//! it would answer another question.

use std::ffi::OsString;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::args::{Alone, Doubts, Global};
use super::as_call::{Ended, Ran, run_as_call, run_command};
use super::context::Context;
use super::out;
use crate::call::{Action, Running, Setup};
use crate::changes;
use crate::config::Feature;
use crate::error::{Error, Result};
use crate::process::{Exit, Failure};
use crate::shell::Script;
use crate::view::{Changes, Progress, Purpose, Request, View};
use crate::{file_owner, git, identity};

pub struct Job<'a> {
    pub alone: Alone,
    pub doubts: &'a Doubts,
    pub argv: &'a [OsString],
    /// The command as shell text.
    pub text: &'a str,
    /// The command as it follows the options, for suggestions.
    pub spelt: String,
}

pub fn run(global: &Global, job: &Job, setup: Setup) -> Ended {
    // To the checkout this is a command that only reads: there is nothing to guard or to scan for.
    let action = Action::Shell(format!("onetree run --alone {}", job.spelt));
    let setup = Setup {
        force: true,
        ..setup
    };
    run_as_call(global, action, setup, |_, running| {
        // Filling a view may take long, and the command cannot run without it.
        git::limit_time(false);
        let ran = run_in_view(global, job, running);
        git::limit_time(true);
        match ran {
            Ok(Ran {
                value,
                output,
                failed,
            }) => Ran {
                value: Ok(value),
                output,
                failed,
            },
            Err(error) => Ran::silently(Err(error), true),
        }
    })?
}

fn run_in_view(
    global: &Global,
    job: &Job,
    running: Option<&mut Running>,
) -> Result<Ran<Result<Exit, Failure>>> {
    let mut context = Context::exact(global)?;
    let changes = match job.alone {
        Alone::Head => Changes::new(),
        Alone::Mine => select(global, &mut context, job)?,
    };
    let (work, owner) = (&context.work, context.owner().clone());
    let request = Request {
        head: work.head()?,
        changes: &changes,
        owner: matches!(job.alone, Alone::Mine).then_some(&owner),
        purpose: Purpose::Run,
    };
    let view = View::enter(
        work.repo()?,
        &work.ledger().views_dir()?,
        work.config(),
        request,
        &progress(),
    )?;
    let (program, args) = job
        .argv
        .split_first()
        .ok_or_else(|| Error::usage("there is no command to run"))?;
    let mut command = view.command(program, args, &context.folder)?;
    identity::export(&context.caller, &mut command);
    let ran = run_command(command, running);
    file_owner::give_back_later(view.root());
    // Last, where a long output does not bury them.
    let scripts = view.scripts_that_name_checkout(job.argv, &context.folder);
    for caveat in [view.caveats(program), scripts].concat() {
        out::warn(&Error::new(format!("warning: {caveat}")));
    }
    // As in the checkout, a command that is known only to read needs no scan.
    let reads_only = Script::parse(job.text, view.root()).effects().reads_only;
    match if reads_only {
        Ok(Vec::new())
    } else {
        view.changed_files()
    } {
        Ok(changed) if changed.is_empty() => {}
        Ok(changed) => {
            let problem = format!(
                "the command changed files in the view, not in the checkout: {}",
                context.list(&changed)
            );
            out::warn(&Error::new(problem).hint("to keep such changes, run it without --alone"));
        }
        Err(error) => out::warn(&Error::new(format!(
            "cannot tell what the command changed in the view: {error}"
        ))),
    }
    Ok(ran)
}

fn select(global: &Global, context: &mut Context, job: &Job) -> Result<Changes> {
    if !context.work.config().is_on(Feature::OneTree) && context.owner().session().is_some() {
        return Err(
            Error::new("one_tree is off, so no work is known to be this session's").hint(
                "`onetree tier one_tree on` records it from now on; --alone=head needs no record",
            ),
        );
    }
    let again = context.again(global, "run --alone");
    let mut request = context.request(&[], job.doubts, again)?;
    request.then = format!(" {}", job.spelt);
    let mut selected = changes::select(&mut context.work, &request)?;
    selected.record_question(&mut context.work, &request)?;
    selected.question.check(&context.work, &request)?;
    if selected.changes.is_empty() {
        out::warn(&Error::new(
            "this session has no uncommitted work, so the view holds HEAD alone",
        ));
    }
    Ok(selected
        .changes
        .into_iter()
        .map(|change| (change.path, change.content))
        .collect())
}

/// Says why entering a view takes long, with counts at most once a second.
pub fn progress() -> impl Fn(Progress) + Sync {
    let last = Mutex::new(Instant::now());
    move |progress| {
        let Ok(mut last) = last.lock() else { return };
        if matches!(
            progress,
            Progress::Waiting | Progress::Starting | Progress::Cleared
        ) || last.elapsed() >= Duration::from_secs(1)
        {
            *last = Instant::now();
            out::say(format_args!("{0}onetree: {progress}{0:#}", out::DIM));
        }
    }
}
