//! A commit as a script spells it, with what the script stages before it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::staging::{Staging, named_path, staged};
use crate::debug::OrLog;
use crate::git::{self, Checkout};
use crate::path::RepoPath;
use crate::shell::{Git, Invocation, Options, Script, Word};
use crate::text::shell_word;
use crate::work::Work;

const OPTIONS: &str = "-m|--message= -F|--file= --author= --trailer= -s|--signoff -n|--no-verify -S|--gpg-sign? \
    --amend --no-gpg-sign -a|--all -i|--include -C|--reuse-message= -c|--reedit-message= \
    --fixup= --squash= --date= -t|--template= --cleanup= \
    --dry-run -p|--patch -o|--only --allow-empty --allow-empty-message --reset-author \
    -u|--untracked-files? --pathspec-from-file= --session= --title= --take= --leave=";

/// One commit of a script with the commands since the last, or all of a script that has none.
pub(super) struct Scripted<'a> {
    pub earlier: &'a [Invocation],
    pub stagings: Vec<Staging>,
    pub commit: Option<Commit>,
    pub is_first: bool,
}

/// A `git commit`, or an `onetree commit` in another's name.
pub(super) struct Commit {
    pub command: Invocation,
    pub options: Options,
    pub git: Option<Git>,
}

impl<'a> Scripted<'a> {
    /// Its first commit in this checkout.
    pub fn of(work: &Work, script: &'a Script) -> Self {
        let mut all = script.invocations().iter();
        Self::at(
            work,
            script,
            all.position(|it| Commit::of(work, it).is_some()),
        )
    }

    pub fn at(work: &Work, script: &'a Script, at: Option<usize>) -> Self {
        let all = script.invocations();
        let before = &all[..at.unwrap_or(all.len())];
        let last = before.iter().rposition(|it| Commit::of(work, it).is_some());
        let earlier = &before[last.map_or(0, |at| at + 1)..];
        Self {
            earlier,
            stagings: Vec::from_iter(earlier.iter().filter_map(|it| Staging::of(work, it))),
            commit: at.and_then(|at| Commit::of(work, &all[at])),
            is_first: last.is_none(),
        }
    }

    /// The paths to which git would keep the commit, if the script spells them all out: those that
    /// it names, and those that earlier calls have staged.
    pub fn paths(&self, work: &Work) -> Option<Vec<RepoPath>> {
        let Commit {
            command, options, ..
        } = self.commit.as_ref().filter(|it| it.git.is_some())?;
        if options.has_any("-a -i") || options.may_have_more() {
            return None;
        } else if !options.operands().is_empty() || options.has("-o") {
            let named = (options.operands().iter()).map(|word| named_path(work, command, word));
            return named.collect();
        }
        let named = self.stagings.iter().map(|it| it.named(work));
        let named = named.collect::<Option<Vec<_>>>()?.concat();
        Some(named.into_iter().chain(staged(work).or_log()?).collect())
    }
}

impl Commit {
    /// `None` too for one that is known to be in another checkout.
    fn of(work: &Work, invocation: &Invocation) -> Option<Self> {
        let git = Git::of(invocation).filter(|git| git.verb() == "commit");
        let own = || is_onetree_commit(invocation).then(|| invocation.clone());
        let command = git.as_ref().map(|git| git.command.clone()).or_else(own)?;
        let folder = git.as_ref().and_then(|git| git.command.folder());
        let checkout = folder.and_then(Checkout::discover);
        checkout
            .is_none_or(|it| it == *work.checkout())
            .then(|| Self {
                options: command.options(OPTIONS),
                command,
                git,
            })
    }

    /// Its paths. onetree's verb is an operand too.
    pub fn operands(&self) -> &[Word] {
        let skipped = usize::from(self.git.is_none());
        self.options.operands().get(skipped..).unwrap_or_default()
    }

    /// Those of its options that `onetree commit` has too, but for the message.
    pub fn flags(&self) -> String {
        self.spelt_flags(
            &["-s", "--no-verify", "-S", "--no-gpg-sign"],
            &["--author", "--trailer"],
        )
    }

    /// Those that only git has, and that choose no file.
    pub fn flags_of_git(&self) -> String {
        self.spelt_flags(
            &["--allow-empty", "--allow-empty-message", "--reset-author"],
            &["--date"],
        )
    }

    fn spelt_flags(&self, switches: &[&str], values: &[&str]) -> String {
        let switches = switches.iter().filter(|it| self.options.has(it));
        let values = values.iter().filter_map(|it| self.spelt(it));
        switches.map(|it| format!(" {it}")).chain(values).collect()
    }

    /// The options that give its message, for a command that is typed in `cwd`.
    pub fn message(&self, work: &Work, cwd: &Path) -> Option<String> {
        let as_option = |text: &[u8]| format!(" -m {}", shell_word(text));
        match self.options.value("-F") {
            Some(file) if file.as_str() == "-" => {
                self.command.input()?.known().map(|it| as_option(it))
            }
            Some(file) => {
                let file = self.command.place(file)?.into_path()?;
                let file = file.strip_prefix(cwd).unwrap_or(&file);
                Some(format!(" -F {}", shell_word(file.as_os_str().as_bytes())))
            }
            None => {
                let borrowed = self.borrowed_message(work);
                let borrowed = borrowed.map(|it| as_option(it.trim_ascii_end()));
                Some(borrowed.unwrap_or_default() + &self.spelt("-m")?).filter(|it| !it.is_empty())
            }
        }
    }

    fn spelt(&self, option: &str) -> Option<String> {
        let spell = |value: &Word| Some(format!(" {option} {}", shell_word(value.known()?)));
        self.options.values(option).map(spell).collect()
    }

    /// The message, or its subject, that git would make from another commit's.
    fn borrowed_message(&self, work: &Work) -> Option<Vec<u8>> {
        let formats = [
            ("--fixup", "--format=fixup! %s"),
            ("--squash", "--format=squash! %s"),
            ("-C", "--format=%B"),
            ("-c", "--format=%B"),
        ];
        let given = |(name, format)| Some((self.options.value(name)?.known()?, format));
        let (revision, format) = formats.into_iter().find_map(given)?;
        let mut log = git::command(work.checkout());
        log.args([
            "log",
            "-1",
            "--no-show-signature",
            format,
            "--end-of-options",
        ]);
        git::output(log.arg(OsStr::from_bytes(revision)).arg("--"), &[]).or_log()
    }
}

pub fn is_onetree_commit(it: &Invocation) -> bool {
    it.program() == "onetree" && it.arguments().iter().any(|word| word.as_str() == "commit")
}
