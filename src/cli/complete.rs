//! Answers the shell's completion. The scripts in `completions/` only call back into onetree, so
//! they know this checkout's sessions and uncommitted files, and never go out of date.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use bstr::ByteSlice;
use clap::{Arg, Command, CommandFactory, ValueHint};
use clap_complete::{ArgValueCompleter, CompleteEnv, CompletionCandidate};

use super::args::Cli;
use crate::config::Config;
use crate::debug::OrLog;
use crate::git::Checkout;
use crate::session::{Owner, State};
use crate::text;
use crate::work::Work;
use crate::work::snapshot::Copies;

const VARIABLE: &str = "ONETREE_COMPLETE";

/// Verbs whose paths are uncommitted files, deleted ones among them.
const ON_UNCOMMITTED: [&str; 4] = ["claim", "commit", "diff", "discard"];
/// Verbs that take a session's exact id and no title.
const BY_ID: [&str; 3] = ["edit", "run", "write"];

/// Answers and exits, if it is a shell that is asking.
pub fn if_asked() {
    if std::env::var_os(VARIABLE).is_some() {
        let command = || {
            let mut command = Cli::command();
            // Until then the verbs have no arguments.
            command.build();
            with_completers(command)
        };
        CompleteEnv::with_factory(command)
            .var(VARIABLE)
            .completer("onetree")
            .complete();
    }
}

fn with_completers(command: Command) -> Command {
    let uncommitted = ON_UNCOMMITTED.contains(&command.get_name());
    let complete = |arg: Arg| match arg
        .get_value_names()
        .and_then(<[_]>::first)
        .map(|name| name.as_str())
    {
        Some("ID" | "SESSION") => arg.add(completer(sessions)),
        Some("PATH") if uncommitted => arg.add(completer(files)),
        Some("CMD") => arg.value_hint(ValueHint::AnyPath),
        _ => arg,
    };
    command.mut_args(complete).mut_subcommands(with_completers)
}

/// A name, and what to show beside it.
type Offer = (String, Option<String>);

/// A failure offers nothing: a message would only garble the prompt.
fn completer(offers: fn(&Work, PathBuf) -> Option<Vec<Offer>>) -> ArgValueCompleter {
    ArgValueCompleter::new(move |typed: &OsStr| {
        // The shell hands over the word with its quoting, and an opening quote still open.
        let typed = typed.to_string_lossy();
        let unquoted = ["", "'", "\""]
            .iter()
            .find_map(|end| shlex::split(&format!("{typed}{end}")));
        let typed = unquoted.map_or_else(|| typed.to_string(), |words| words.join(" "));
        let found = open().and_then(|(work, folder)| offers(&work, folder));
        (found.into_iter().flatten())
            .filter(|(name, _)| name.starts_with(&typed) && !name.contains(text::is_control))
            .map(|(name, help)| CompletionCandidate::new(name).help(help.map(Into::into)))
            .collect()
    })
}

/// The checkout that the line being typed is about, and the folder that it stands in.
fn open() -> Option<(Work, PathBuf)> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let given = words.windows(2).rfind(|pair| pair[0] == "-C");
    let folder = PathBuf::from(given.map_or(OsStr::new("."), |pair| &pair[1]))
        .canonicalize()
        .ok()?;
    let checkout = Checkout::discover(&folder)?;
    let config = Config::load(Some(&checkout.root)).or_log()?;
    Some((Work::open(checkout, config).or_log()?, folder))
}

fn sessions(work: &Work, _: PathBuf) -> Option<Vec<Offer>> {
    let by_id = std::env::args_os().any(|word| BY_ID.iter().any(|verb| word == *verb));
    let sessions = work.sessions();
    let mut offers = vec![(
        Owner::User.as_str().to_owned(),
        Some(sessions.name(&Owner::User)),
    )];
    for session in sessions.iter() {
        let (id, state) = (&session.id, sessions.state(&session.id));
        if state == State::Ended && work.owners().paths_of(id).is_empty() {
            continue;
        }
        let help = format!("{}, {state}", sessions.name(&Owner::Session(id.clone())));
        offers.push((id.as_str().to_owned(), Some(help)));
        let title = session
            .title
            .clone()
            .filter(|title| !by_id && title != id.as_str());
        offers.extend(title.map(|title| (title, Some(format!("session {id}, {state}")))));
    }
    Some(offers)
}

fn files(work: &Work, folder: PathBuf) -> Option<Vec<Offer>> {
    let folder = work.checkout().locate(&folder)?;
    let files = work.snapshot(Copies::Skip).or_log()?.files.into_keys();
    let names = files.filter_map(|path| Some(path.seen_from(&folder).to_str().ok()?.to_owned()));
    let operand = |name: String| {
        if name.starts_with('-') {
            format!("./{name}")
        } else {
            name
        }
    };
    Some(names.map(|name| (operand(name), None)).collect())
}
