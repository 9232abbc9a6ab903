//! The `onetree commit` that does the job of a refused script's `git commit`, with its question, so
//! that the refusal and the question cost one turn between them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::staging::{Staging, named_path};
use super::{Request, restaging, select_whole};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git;
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::shell::{Git, Invocation, Options, Script, Word};
use crate::text::shell_word;
use crate::work::Work;

const OPTIONS: &str = "-m|--message= -F|--file= --author= --trailer= -s|--signoff -n|--no-verify -S|--gpg-sign? \
    --amend --no-gpg-sign -a|--all -i|--include -C= -c= --fixup= --squash= --date= -t|--template= --cleanup= --session= --title=";

#[derive(Debug, Clone)]
pub enum Offer {
    Command(String),
    /// Its points, and the commands that answer it.
    Question(String),
}

/// A `git commit`, or an `onetree commit` in another's name.
struct Commit {
    command: Invocation,
    options: Options,
    is_git: bool,
}

/// `None` if it would commit nothing.
pub fn commit_offer(
    work: &Work,
    owner: &Owner,
    script: &Script,
    cwd: &Path,
    amend: bool,
) -> Option<Offer> {
    let invocations = script.invocations();
    let end = invocations.iter().position(|it| Commit::of(it).is_some());
    let commit = end.and_then(|at| Commit::of(&invocations[at]));
    // The refusal may be for a `git add` that comes before it.
    let amend = amend || commit.as_ref().is_some_and(|it| it.amends_own(work, owner));
    let earlier = invocations.iter().take(end.unwrap_or(usize::MAX));
    let stagings = Vec::from_iter(earlier.clone().filter_map(|it| Staging::of(work, it)));
    let folder = work.checkout().locate(&path::follow(cwd));
    let root = shell_word(work.checkout().root.as_os_str().as_bytes());
    let enter = folder.is_none().then(|| format!("cd {root} && "));
    let folder = folder.unwrap_or_default();
    // Nothing ran, and `onetree commit` cannot do these itself.
    let on_index = restaging::commands(work, owner, (script, &stagings), &folder).or_log()?;
    let only_stages = |it: &Invocation| {
        it.only_reads()
            || Git::of(it).is_some_and(|git| matches!(git.verb(), "add" | "rm" | "reset"))
    };
    let may_have_more = amend || !on_index.is_empty() || !earlier.clone().all(only_stages);
    let first = String::from_iter(
        enter
            .into_iter()
            .chain(on_index.into_iter().map(|it| it + " && ")),
    );
    let request = Request {
        paths: commit
            .as_ref()
            .and_then(|it| it.paths(work, &stagings))
            .unwrap_or_default(),
        again: format!(
            "{first}onetree commit{}",
            flags(work, commit.as_ref(), cwd, amend)
        ),
        folder,
        ..Request::all_of(owner.clone())
    };
    let offer = offer_of(work, &request, may_have_more).or_log();
    offer.unwrap_or_else(|| Some(Offer::Command(request.command(""))))
}

fn offer_of(work: &Work, request: &Request, may_have_more: bool) -> Result<Option<Offer>> {
    // The guard only reads its own.
    let work = &mut Work::open(work.checkout().clone(), work.config().clone())?;
    let mut selected = select_whole(work, request)?;
    if !selected.question.is_open() {
        let commits = may_have_more || !selected.changes.is_empty();
        return Ok(commits.then(|| Offer::Command(request.command(""))));
    }
    selected.record_question(work, request)?;
    Ok(Some(Offer::Question(selected.question.body(work, request))))
}

impl Commit {
    fn of(invocation: &Invocation) -> Option<Self> {
        let git = Git::of(invocation).filter(|git| git.verb() == "commit");
        let commits = |it: &&Invocation| {
            it.program() == "onetree" && it.arguments().iter().any(|word| word.as_str() == "commit")
        };
        let is_git = git.is_some();
        let command = (git.map(|git| git.command)).or(Some(invocation).filter(commits).cloned())?;
        Some(Self {
            options: command.options(OPTIONS),
            command,
            is_git,
        })
    }

    fn amends_own(&self, work: &Work, owner: &Owner) -> bool {
        let head = || work.head().or_log()?.commit;
        self.options.has("--amend")
            && head().and_then(|it| work.commits().owner(it)).as_ref() == Some(owner)
    }

    /// The message, or its subject, that git would make from another commit's.
    fn borrowed_message(&self, work: &Work) -> Option<Vec<u8>> {
        let formats = [
            ("--fixup", "fixup! %s"),
            ("--squash", "squash! %s"),
            ("-C", "%B"),
            ("-c", "%B"),
        ];
        let given = |(name, format)| Some((self.options.value(name)?.known()?, format));
        let (revision, format) = formats.into_iter().find_map(given)?;
        let mut log = git::command(work.checkout());
        log.args([
            "log",
            "-1",
            "--no-show-signature",
            &format!("--format={format}"),
            "--end-of-options",
        ])
        .args([OsStr::from_bytes(revision), OsStr::new("--")]);
        Some(
            git::output(&mut log, &[])
                .or_log()?
                .trim_ascii_end()
                .to_vec(),
        )
    }

    /// The paths to which git would have kept the commit, if the script spells them all out.
    fn paths(&self, work: &Work, stagings: &[Staging]) -> Option<Vec<RepoPath>> {
        let operands = self.options.operands();
        if !self.is_git || self.options.has_any("-a -i") || self.options.may_have_more() {
            return None;
        } else if !operands.is_empty() {
            return (operands
                .iter()
                .map(|word| named_path(work, &self.command, word)))
            .collect();
        }
        let named = stagings.iter().map(|it| it.named(work));
        let named = named.collect::<Option<Vec<_>>>()?.concat();
        // Or else earlier calls have staged more.
        let mut command = git::command(work.checkout());
        let staged = git::output(
            command.args(["diff-index", "--cached", "--name-only", "HEAD"]),
            &[],
        );
        staged.or_log()?.is_empty().then_some(named)
    }
}

/// Those of the options that `onetree commit` has too.
fn flags(work: &Work, commit: Option<&Commit>, cwd: &Path, amend: bool) -> String {
    let mut flags = String::from(if amend { " --amend" } else { "" });
    let mut message = None;
    if let Some(commit) = commit {
        let Commit {
            command, options, ..
        } = commit;
        let switches = ["-s", "--no-verify", "-S", "--no-gpg-sign"].into_iter();
        flags.extend(
            switches
                .filter(|it| options.has(it))
                .map(|it| format!(" {it}")),
        );
        let spelt = |name: &str| -> Option<String> {
            let values = options.values(name).map(Word::known);
            values
                .map(|value| Some(format!(" {name} {}", shell_word(value?))))
                .collect()
        };
        flags.extend(["--author", "--trailer"].into_iter().filter_map(spelt));
        message = match options.value("-F") {
            Some(file) if file.as_str() == "-" => (command.input().and_then(Word::known))
                .map(|text| format!(" -m {}", shell_word(text))),
            Some(file) => (command.place(file).and_then(|place| place.into_path())).map(|file| {
                let file = file.strip_prefix(cwd).unwrap_or(&file);
                format!(" -F {}", shell_word(file.as_os_str().as_bytes()))
            }),
            None => {
                let borrowed = commit
                    .borrowed_message(work)
                    .map(|it| format!(" -m {}", shell_word(it)));
                spelt("-m")
                    .map(|own| borrowed.unwrap_or_default() + &own)
                    .filter(|it| !it.is_empty())
            }
        };
    }
    flags
        + &message.unwrap_or_else(|| {
            if amend {
                " --no-edit"
            } else {
                " -m 'your message'"
            }
            .to_owned()
        })
}
