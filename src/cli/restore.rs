//! `onetree restore`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use super::args::{Global, Restore};
use super::context::Context;
use super::out::{self, BOLD, DIM};
use crate::changes::{self, Missing, Restorer};
use crate::error::{Error, Result};
use crate::identity::Rule;
use crate::ledger::Image;
use crate::path::RepoPath;
use crate::session::{Owner, Sessions};
use crate::{text, time};

const MOST_OPERANDS: usize = 20;

pub fn run(global: &Global, args: Restore) -> Result<()> {
    let mut context = Context::act_if(global, !args.list)?;
    let mut paths = context.paths(&args.paths)?;
    let history = changes::history_of_removals(&mut context.work)?;
    for path in paths.clone() {
        let removed = history.removals.iter().map(|(path, _)| path);
        paths.extend(context.work.checkout().old_spellings(&path, removed));
    }
    let sessions = context.work.sessions_of(history.sessions.clone());
    let owner = context.owner();
    let restorer = Restorer {
        owner: &owner,
        is_person: owner == Owner::User || matches!(context.rule, Rule::Terminal | Rule::Ancestor),
        paths: &paths,
    };
    let missing = changes::missing(&context.work, &history, &paths);
    let chosen = restorer.choose(&missing, &sessions);
    let rest = ways_to_the_rest(&context, &owner, &missing, &chosen);
    if args.list {
        list(&context, &missing, &sessions)?;
        rest.iter().for_each(out::hint);
        return Ok(());
    }
    let restoration = changes::restore(&mut context.work, chosen)?;
    for (owners, paths) in &restoration.restored {
        let files = context.list(paths);
        out::answer(format_args!(
            "Restored the work of {} in {files}.\n",
            names(owners, &sessions)
        ))?;
    }
    if restoration.restored.is_empty() && restoration.conflicts.is_empty() {
        let problem = match missing.is_empty() {
            true => "nothing to restore: no uncommitted work is missing",
            false => "nothing to restore of what was lost by or to this session",
        };
        return Err(rest.into_iter().fold(Error::new(problem), Error::hint));
    }

    let mut message =
        "some work is not back, because of a conflict with what is there now".to_owned();
    let mut hints = Vec::new();
    for missing in &restoration.conflicts {
        let file = context.name(&missing.path);
        let _ = write!(
            message,
            "\n  {file}: the work of {}",
            names(&missing.owners, &sessions)
        );
        match changes::saved_copy(&context.work, missing) {
            Some(copy) => hints.push(format!(
                "to compare it with the saved copy: diff {} {}",
                missing.path.operand(&context.folder),
                text::shell_word(copy.as_os_str().as_bytes())
            )),
            None if missing.removal.before.image == Image::Absent => {
                message.push_str(", who had deleted it")
            }
            None => message.push_str(", of which there is no copy"),
        }
    }
    match restoration.conflicts.is_empty() {
        true => Ok(()),
        false => Err(hints.into_iter().fold(Error::new(message), Error::hint)),
    }
}

/// The command that restores these files, or the one folder that holds a long list of them.
pub fn command(context: &Context, paths: &[RepoPath]) -> String {
    context.again(&format!("restore {}", operands(context, paths)))
}

fn operands(context: &Context, paths: &[RepoPath]) -> String {
    let root = [RepoPath::default()];
    let paths = if paths.len() > MOST_OPERANDS {
        &root
    } else {
        paths
    };
    Vec::from_iter(paths.iter().map(|path| path.operand(&context.folder))).join(" ")
}

/// For the missing work that this very command would leave: the commands that bring it back.
fn ways_to_the_rest(
    context: &Context,
    caller: &Owner,
    missing: &[Missing],
    chosen: &[Missing],
) -> Vec<String> {
    let is_chosen = |it: &Missing| {
        chosen
            .iter()
            .any(|other| other.path == it.path && other.removal.is_of_same_work(&it.removal))
    };
    // What an owner dropped on purpose is for that owner to ask back.
    let mut askers = BTreeMap::<_, BTreeSet<_>>::new();
    for it in missing.iter().filter(|it| !is_chosen(it)) {
        let dropper = it
            .owners
            .first()
            .filter(|owner| it.removal.losers.is_empty() && *owner != caller);
        askers.entry(dropper).or_default().insert(it.path.clone());
    }
    let way = |(asker, paths): (Option<&Owner>, BTreeSet<RepoPath>)| {
        let paths = Vec::from_iter(paths);
        let command = match asker {
            Some(asker) => format!(
                "onetree --session {} restore {}",
                text::shell_word(asker.as_str()),
                operands(context, &paths)
            ),
            None => command(context, &paths),
        };
        format!(
            "what went from {} comes back only when it is asked for: {command}",
            context.list(&paths)
        )
    };
    askers.into_iter().map(way).collect()
}

fn list(context: &Context, missing: &[Missing], sessions: &Sessions) -> Result<()> {
    let mut lines = String::new();
    for it in missing {
        let (path, removal, owners) = (&it.path, &it.removal, &it.owners);
        let age = time::ago(context.work.now().since(removal.at));
        let file = context.name(path);
        let staged = if removal.weave.is_none() {
            "staged "
        } else {
            ""
        };
        let cause = removal.cause();
        let how = match (&cause.by, &cause.command) {
            (Some(by), Some(command)) => {
                format!("{} ran `{}`", sessions.label(by), text::plain(command))
            }
            (Some(by), None) => format!("a write of {}", sessions.label(by)),
            (None, _) => "outside any session's call".to_owned(),
        };

        let conflict = it
            .is_in_conflict()
            .then(|| match changes::saved_copy(&context.work, it) {
                Some(copy) => format!("; in conflict, saved as {}", text::plain_path(&copy)),
                None => "; in conflict".to_owned(),
            });
        let _ = writeln!(
            lines,
            "{age:>12}  {BOLD}{file}{BOLD:#}  {staged}work of {}  {DIM}{how}{}{DIM:#}",
            names(owners, sessions),
            conflict.unwrap_or_default()
        );
    }
    if missing.is_empty() {
        out::say("No uncommitted work is missing.");
    }
    out::answer(lines)
}

fn names(owners: &[Owner], sessions: &Sessions) -> String {
    Vec::from_iter(owners.iter().map(|owner| sessions.label(owner))).join(" and ")
}
