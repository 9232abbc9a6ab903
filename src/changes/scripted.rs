//! A commit as a script spells it, with what the script stages before it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::staging::{Staging, named_path};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git;
use crate::path::RepoPath;
use crate::shell::{Git, Invocation, Options, Script, Word};
use crate::text::shell_word;
use crate::work::{Work, snapshot};

const OPTIONS: &str = "-m|--message= -F|--file= --author= --trailer= -s|--signoff -n|--no-verify -S|--gpg-sign? \
    --amend --no-gpg-sign -a|--all -i|--include -C= -c= --fixup= --squash= --date= -t|--template= --cleanup= \
    --dry-run -p|--patch --session= --title=";

/// A script up to its first commit, or all of one that has none.
pub(super) struct Scripted<'a> {
    pub earlier: &'a [Invocation],
    pub stagings: Vec<Staging>,
    pub commit: Option<Commit>,
}

/// A `git commit`, or an `onetree commit` in another's name.
pub(super) struct Commit {
    pub command: Invocation,
    pub options: Options,
    pub is_git: bool,
}

impl<'a> Scripted<'a> {
    pub fn of(work: &Work, script: &'a Script) -> Self {
        let all = script.invocations();
        let end = all.iter().position(|it| Commit::of(it).is_some());
        let earlier = &all[..end.unwrap_or(all.len())];
        Self {
            earlier,
            stagings: Vec::from_iter(earlier.iter().filter_map(|it| Staging::of(work, it))),
            commit: end.and_then(|at| Commit::of(&all[at])),
        }
    }

    /// The paths to which git would keep the commit, if the script spells them all out: those that
    /// it names, and those that earlier calls have staged.
    pub fn paths(&self, work: &Work) -> Option<[Vec<RepoPath>; 2]> {
        let Commit {
            command, options, ..
        } = self.commit.as_ref().filter(|it| it.is_git)?;
        if options.has_any("-a -i") || options.may_have_more() {
            return None;
        } else if !options.operands().is_empty() {
            let named = (options.operands().iter()).map(|word| named_path(work, command, word));
            return Some([named.collect::<Option<_>>()?, Vec::new()]);
        }
        let named = self.stagings.iter().map(|it| it.named(work));
        Some([
            named.collect::<Option<Vec<_>>>()?.concat(),
            staged(work).or_log()?,
        ])
    }

    /// The index by the time of the commit.
    pub fn index(&self, work: &Work) -> Result<ExpectedIndex> {
        let (mut staged, mut unknown) = (BTreeSet::from_iter(staged(work)?), Vec::new());
        for command in self.earlier.iter().filter(|it| !it.only_reads()) {
            if let Some(it) = Staging::of(work, command) {
                staged.extend(
                    match it.is_add() && !it.options.has("-u") || it.options.has("--add") {
                        true => it.files(work, "--cached --others --exclude-standard")?,
                        false => it.files(work, "--cached")?,
                    },
                );
                continue;
            }
            let git = Git::of(command);
            let (verb, command) = git
                .as_ref()
                .map_or(("", command), |it| (it.verb(), &it.command));
            let options = command.options("-s|--source= -b= -B= --soft --cached --index -3|--3way");
            let named = (options.operands().iter()).map(|word| named_path(work, command, word));
            // Any other operand is a revision.
            let is_file = |it: &RepoPath| {
                staged.contains(it) || work.checkout().absolute(it).symlink_metadata().is_ok()
            };
            let reached = match verb {
                "restore" => named.map(Option::unwrap_or_default).collect(),
                "reset" | "checkout" => named
                    .map(Option::unwrap_or_default)
                    .filter(is_file)
                    .collect(),
                "apply" if !options.has_any("--cached --index -3") => continue,
                "apply" | "stash" | "read-tree" => vec![RepoPath::default()],
                "" if command.program() == "rm" => named.flatten().collect(),
                _ => continue,
            };
            if verb == "reset" && reached.is_empty() && !options.has("--soft") {
                staged.clear();
            }
            staged.retain(|path| !reached.iter().any(|it| it.covers(path)));
            unknown.extend(reached);
        }
        Ok(ExpectedIndex { staged, unknown })
    }
}

pub(super) struct ExpectedIndex {
    /// The files that are staged, if they have changed.
    staged: BTreeSet<RepoPath>,
    /// Files and folders that the script changes in a way that is not worked out.
    unknown: Vec<RepoPath>,
}

impl ExpectedIndex {
    pub fn is_staged(&self, path: &RepoPath) -> Option<bool> {
        let is_staged = self.staged.contains(path);
        (is_staged || !self.unknown.iter().any(|it| it.covers(path))).then_some(is_staged)
    }
}

fn staged(work: &Work) -> Result<Vec<RepoPath>> {
    let (repo, head) = (work.repo()?, work.head()?.commit);
    let index = repo.index()?;
    snapshot::departed(repo, &index, head)
}

impl Commit {
    fn of(invocation: &Invocation) -> Option<Self> {
        let git = Git::of(invocation).filter(|git| git.verb() == "commit");
        let is_git = git.is_some();
        let own = || is_onetree_commit(invocation).then(|| invocation.clone());
        let command = git.map(|git| git.command).or_else(own)?;
        Some(Self {
            options: command.options(OPTIONS),
            command,
            is_git,
        })
    }

    /// Those of its options that `onetree commit` has too, but for the message.
    pub fn flags(&self) -> String {
        let switches = ["-s", "--no-verify", "-S", "--no-gpg-sign"].into_iter();
        let switches = switches.filter(|it| self.options.has(it));
        let values = ["--author", "--trailer"]
            .into_iter()
            .filter_map(|it| self.spelt(it));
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
