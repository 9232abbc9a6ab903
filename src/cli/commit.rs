//! `onetree commit`.

use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use bstr::ByteSlice;

use super::args::{Commit, Global};
use super::ask;
use super::context::{self, Context};
use super::out::{self, BOLD};
use crate::changes::{Request, Taken};
use crate::commit::{self, Note, Options, Outcome, Signing, Skip};
use crate::error::{Context as _, Error, Result};
use crate::git::Displaced;
use crate::path::RepoPath;
use crate::{limits, text};

/// How many files the result lists. It counts the rest.
const FILES_SHOWN: usize = 20;

pub fn run(global: &Global, args: Commit) -> Result<()> {
    let mut context = Context::act_if(global, !args.dry_run)?;
    let mut options = resolve(&context, args)?;
    if ask::is_person(&context) {
        ask::in_place(&mut context, &mut options.request)?;
    }
    let (request, progress) = (&options.request, out::progress());
    let name = |path: &RepoPath| request.name(path);
    let tell = |note| match note {
        Note::View(step) => progress(step),
        Note::Warning(error) => out::warn(&error),
        Note::Skipped(files) => {
            for why in [Skip::Ignored, Skip::OffWorktree, Skip::AssumeUnchanged] {
                let paths = files.iter().filter(|it| it.1 == why).map(|it| &it.0);
                skipped(&Vec::from_iter(paths), why, request).inspect(|line| out::say(line));
            }
        }
        Note::Fixed(paths) => {
            out::say(format_args!(
                "a hook changed {}; that is your work now",
                text::list(paths.iter().map(name), 10)
            ));
        }
        Note::FixDidNotFit(path) => out::say(format_args!(
            "some of a hook's changes did not fit around the other changes in {}, which stay as they are on disk",
            name(&path)
        )),
        Note::Displaced(Displaced { path, blob }) => out::say(format_args!(
            "what was staged for {} gave way where this commit changes it; to see it: git show {blob}",
            name(&path)
        )),
    };
    let outcome = commit::commit(&mut context.work, &options, &tell)?;
    // Before any output, whose reader may have gone.
    let followed = match options.dry_run {
        true => Ok(Vec::new()),
        false => crate::branch::catch_up(&context.work, &options.request.owner),
    };
    out::answer(summary(&outcome, &options))?;
    followed.map_or_else(|error| out::warn(&error), |it| super::branch::tell(&it));
    if let Err(error) = crate::branch::check_following(&context.work, &options.request.owner) {
        out::warn(&context.as_typed(error));
    }
    for file in &outcome.files {
        for Taken { what, from } in &file.taken {
            let (name, owners) = (name(&file.path), context.work.sessions().names(from));
            out::say(format_args!(
                "included in {name}: {what} that {owners} added"
            ));
        }
    }
    context.tell_left(&outcome.left.files, "commit");
    if !outcome.left.own.is_empty() {
        let files = context.list(&outcome.left.own);
        out::say(format_args!("work of yours stays uncommitted in {files}"));
    }
    if let Some(line) = context.about_nested(&outcome.left.nested) {
        out::say(line);
    }
    if outcome.left.more {
        out::hint("`onetree status` lists all that is left");
    }
    Ok(())
}

fn resolve(context: &Context, args: Commit) -> Result<Options> {
    let message = match &args.file {
        Some(file) => Some(read_message(file)?),
        None if args.messages.is_empty() => None,
        None => Some(paragraphs(&args)),
    };
    let flags = flags(&args, message.as_deref());
    let request = context.request(&args.paths, &args.doubts, &format!("commit{flags}"))?;
    // Codex's rule for commands that may leave its sandbox matches on the first two words.
    let rerun = format!(
        "onetree commit -C {} --session {}{flags}{}{}{}",
        text::shell_word(context::current_dir()?.as_os_str().as_bytes()),
        text::shell_word(context.caller.id.as_str()),
        request.answers(),
        request.ranges(),
        request.operands("", &request.paths)
    );
    Ok(Options {
        request,
        edit: args.edit || message.is_none() && !args.no_edit,
        message,
        amend: args.amend,
        dry_run: args.dry_run,
        verify: !args.no_verify,
        sign_off: args.signoff,
        signing: match args.gpg_sign {
            _ if args.no_gpg_sign => Signing::Off,
            None => Signing::Configured,
            Some(None) => Signing::DefaultKey,
            Some(Some(key)) => Signing::Key(key),
        },
        author: args.author.map(|author| author.into_vec().into()),
        trailers: args
            .trailers
            .into_iter()
            .map(|trailer| trailer.into_vec().into())
            .collect(),
        rerun,
    })
}

fn paragraphs(args: &Commit) -> Vec<u8> {
    let mut message = Vec::new();
    for paragraph in &args.messages {
        message.extend((!message.is_empty()).then_some(b'\n'));
        message.extend(paragraph.as_bytes());
        if message.last().is_some_and(|last| *last != b'\n') {
            message.push(b'\n');
        }
    }
    message
}

fn read_message(file: &Path) -> Result<Vec<u8>> {
    let failed = || format!("cannot read the message from {}", text::plain_path(file));
    let source: Box<dyn Read> = match file == "-" {
        true => Box::new(std::io::stdin()),
        false => Box::new(std::fs::File::open(file).with_context(failed)?),
    };
    let mut message = Vec::new();
    source
        .take(limits::MESSAGE_BYTES + 1)
        .read_to_end(&mut message)
        .with_context(failed)?;
    if message.len() as u64 > limits::MESSAGE_BYTES {
        return Err(Error::new(format!(
            "{}: it is longer than {} bytes",
            failed(),
            limits::MESSAGE_BYTES
        )));
    }
    Ok(message)
}

/// The options again, for a suggested command. Input cannot be read twice, so it is spelt out.
fn flags(args: &Commit, message: Option<&[u8]>) -> String {
    let switches = [
        (args.amend, " --amend"),
        (args.dry_run, " --dry-run"),
        (args.edit, " --edit"),
        (args.no_edit, " --no-edit"),
        (args.no_verify, " --no-verify"),
        (args.signoff, " -s"),
        (args.gpg_sign == Some(None), " -S"),
        (args.no_gpg_sign, " --no-gpg-sign"),
    ];
    let mut flags = String::from_iter(switches.iter().filter(|it| it.0).map(|it| it.1));
    let mut add =
        |flag: &str, value: &[u8]| flags += &format!(" {flag}{}", text::shell_word(value));
    (args.gpg_sign.iter().flatten()).for_each(|it| add("--gpg-sign=", it.as_bytes()));
    (args.author.iter()).for_each(|it| add("--author ", it.as_bytes()));
    (args.trailers.iter()).for_each(|it| add("--trailer ", it.as_bytes()));
    match &args.file {
        Some(file) if file.is_file() && !file.starts_with("/dev") => {
            add("-F ", file.as_os_str().as_bytes())
        }
        // A paragraph each, since a newline needs quoting that Codex's rule does not see through.
        _ => (message
            .iter()
            .flat_map(|message| message.trim_ascii_end().split_str("\n\n")))
        .for_each(|paragraph| add("-m ", paragraph)),
    }
    flags
}

fn summary(outcome: &Outcome, options: &Options) -> String {
    let heading = match &outcome.landed {
        None if options.amend => "Would amend the last commit".to_owned(),
        None => "Would commit".to_owned(),
        Some((head, subject)) => {
            let branch = head.branch_name();
            let branch = branch.map_or("detached HEAD".to_owned(), text::plain);
            let id = String::from_iter(head.commit.map(|it| it.0.to_hex_with_len(7).to_string()));
            format!("{BOLD}[{branch} {id}]{BOLD:#} {}", text::plain(subject))
        }
    };
    // A dry run is for the list.
    let shown = match options.dry_run {
        true => usize::MAX,
        false => FILES_SHOWN,
    };
    let files = outcome.files.iter().take(shown);
    let files = String::from_iter(files.map(|file| file.line(&options.request)));
    match outcome.files.len().saturating_sub(shown) {
        0 => format!("{heading}\n{files}"),
        more => format!(
            "{heading}\n{files} and {}\n",
            text::count(more, "more file")
        ),
    }
}

fn skipped(paths: &[&RepoPath], why: Skip, request: &Request) -> Option<String> {
    let (reason, remedy) = match why {
        Skip::Ignored => ("git ignores it", "add --force --intent-to-add"),
        Skip::OffWorktree => (
            "it is marked skip-worktree",
            "update-index --no-skip-worktree",
        ),
        Skip::AssumeUnchanged => (
            "it is marked assume-unchanged",
            "update-index --no-assume-unchanged",
        ),
    };
    let names = text::list(paths.iter().map(|it| request.name(it)), 3);
    let operand = paths.first()?.operand(&request.folder);
    Some(format!(
        "left out {names}: {reason}; to have it committed, first: git {remedy} {operand}"
    ))
}
