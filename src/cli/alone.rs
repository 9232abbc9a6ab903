//! `onetree run --alone`. If the view cannot be had, the command does not run: on the shared files
//! it would answer another question.

use std::ffi::OsString;

use super::args::{Alone, Doubts, Global};
use super::as_call::{Ended, Finished, run_as_call, run_command};
use super::context::Context;
use super::out;
use crate::call::{Action, Running, Setup};
use crate::changes;
use crate::config::Feature;
use crate::error::{Error, Result};
use crate::process::{Exit, Failure};
use crate::shell::Script;
use crate::view::{Changes, Purpose, Request, View};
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
        ran.map_or_else(|it| Finished::silently(Err(it), true), |it| it.map(Ok))
    })?
}

fn run_in_view(
    global: &Global,
    job: &Job,
    running: Option<&mut Running>,
) -> Result<Finished<Result<Exit, Failure>>> {
    let mut context = Context::exact(global)?;
    let changes = match job.alone {
        Alone::Head => Changes::new(),
        Alone::Mine => select(&mut context, job)?,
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
        &out::progress(),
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
    let changed = (!reads_only).then(|| view.changed_files());
    match changed.unwrap_or(Ok(Vec::new())) {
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

fn select(context: &mut Context, job: &Job) -> Result<Changes> {
    if !context.work.config().is_on(Feature::OneTree) && context.owner().session().is_some() {
        return Err(
            Error::new("one_tree is off, so no work is known to be this session's").hint(
                "`onetree tier one_tree on` records it from now on; --alone=head needs no record",
            ),
        );
    }
    let mut request = context.request(&[], job.doubts, "run --alone")?;
    request.then = format!(" {}", job.spelt);
    let mut selected = changes::select_checked(&mut context.work, &request)?;
    selected.record_question(&mut context.work, &request)?;
    selected.question.check(&context.work, &request)?;
    if selected.changes.is_empty() {
        out::warn(&Error::new(
            "this session has no uncommitted work, so the view holds HEAD alone",
        ));
    }
    let changes = selected.changes.into_iter();
    Ok(changes.map(|it| (it.path, it.content)).collect())
}
