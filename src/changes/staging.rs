//! What a session says about its work by typing `git add`, `git rm --cached` and the like.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::answers;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git;
use crate::ledger::{IndexChange, IndexCommand, Memo, Record};
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::shell::{Git, Invocation, Options, Place, Script, Word};
use crate::work::Work;

const OPTIONS: &str = "-f|--force -A|--all -u|--update -n|--dry-run -N|--intent-to-add -r -q|--quiet \
    -v|--verbose --cached --chmod= --add --remove --force-remove --ignore-unmatch -p|--patch \
    -k --sparse --ignore-errors";

/// One git command on the index of this checkout.
pub(super) struct Staging {
    pub git: Git,
    pub options: Options,
    pub folder: RepoPath,
    root: PathBuf,
}

impl Staging {
    pub fn of(work: &Work, invocation: &Invocation) -> Option<Self> {
        let is_staging =
            |git: &Git| matches!(git.verb(), "add" | "stage" | "rm" | "mv" | "update-index");
        let git = Git::of(invocation).filter(|git| is_staging(git) && !git.redirected)?;
        let options = git.command.options(OPTIONS);
        let folder = (work.checkout()).locate(&path::follow(git.command.folder()?))?;
        (!options.has("-n")).then_some(Self {
            git,
            options,
            folder,
            root: work.checkout().root.clone(),
        })
    }

    pub fn is_add(&self) -> bool {
        matches!(self.git.verb(), "add" | "stage")
    }

    /// The paths that it spells out. `None` if it may reach others.
    pub fn named(&self, work: &Work) -> Option<Vec<RepoPath>> {
        let operands = self.options.operands().iter();
        let paths = operands.map(|word| named_path(work, &self.git.command, word));
        let paths = paths.collect::<Option<Vec<_>>>()?;
        (!paths.is_empty() && !self.options.may_have_more()).then_some(paths)
    }

    /// The files that it reaches, of the kind that these options of `git ls-files` give.
    pub fn files(&self, work: &Work, kind: &str) -> Result<BTreeSet<RepoPath>> {
        matching(work, &self.git, self.options.operands(), kind)
    }

    pub fn changes(&self) -> Vec<IndexChange> {
        let is_checkout = |word| {
            let folder = self.git.command.place(word).and_then(Place::into_path);
            folder.is_some_and(|it| it.join(".git").exists() && path::follow(&it) != self.root)
        };
        let has = |names| self.options.has_any(names);
        let kinds = [
            (has("--cached --force-remove"), IndexChange::Untrack),
            (
                self.is_add() && has("-f") || has("--add"),
                IndexChange::Force,
            ),
            (has("--chmod"), IndexChange::Mode),
            (
                self.is_add() && self.options.operands().iter().any(is_checkout),
                IndexChange::Pointer,
            ),
        ];
        Vec::from_iter(
            kinds
                .into_iter()
                .filter_map(|(is, kind)| is.then_some(kind)),
        )
    }

    fn commands(&self) -> Vec<IndexCommand> {
        let known = self.options.operands().iter().filter_map(Word::known);
        let pathspecs = Vec::from_iter(known.map(|text| text.to_vec().into()));
        let command = |change| IndexCommand {
            change,
            folder: self.folder.clone(),
            pathspecs: pathspecs.clone(),
        };
        let changes = self.changes().into_iter();
        Vec::from_iter(changes.filter(|_| !pathspecs.is_empty()).map(command))
    }
}

/// The files that these pathspecs of a git command reach, of the kind that these options of
/// `git ls-files` give. With no pathspec, that is all.
pub(super) fn matching(
    work: &Work,
    git: &Git,
    operands: &[Word],
    kind: &str,
) -> Result<BTreeSet<RepoPath>> {
    let expanded = operands.iter().filter_map(|it| git.command.expanded(it));
    let mut pathspecs = Vec::from_iter(expanded.flatten());
    pathspecs.extend(operands.is_empty().then(|| ":/".into()));
    let is_here = |it: &&Path| work.checkout().locate(&path::follow(it)).is_some();
    let folder = git.command.folder().filter(is_here);
    let Some(folder) = folder.filter(|_| !pathspecs.is_empty()) else {
        return Ok(BTreeSet::new());
    };
    let mut command = git::command(work.checkout());
    command.current_dir(folder).envs(git.pathspec_variables());
    command
        .args(["ls-files", "-z", "--full-name"])
        .args(kind.split(' '));
    listed(command.arg("--").args(pathspecs))
}

/// The files that earlier calls have staged. One that `git add -N` has only announced is not.
pub(super) fn staged(work: &Work) -> Result<BTreeSet<RepoPath>> {
    let mut git = index_differences(work)?;
    listed(git.arg("--ita-invisible-in-index"))
}

/// Lists the files that the index does not have as HEAD does.
fn index_differences(work: &Work) -> Result<Command> {
    let tree = work.repo()?.root_tree(work.head()?.commit)?;
    let mut git = git::command(work.checkout());
    git.current_dir(&work.checkout().root)
        .args(["diff-index", "--cached", "--name-only", "-z"])
        .args(["--ignore-submodules=none", &tree.to_string()]);
    Ok(git)
}

/// The paths that a git command with `-z` prints. An untracked repository comes as a folder.
fn listed(command: &mut Command) -> Result<BTreeSet<RepoPath>> {
    let names = git::output(command, &[])?;
    let names = names.split_str("\0").filter(|name| !name.is_empty());
    let path = |name: &[u8]| RepoPath::new(name.strip_suffix(b"/").unwrap_or(name));
    Ok(names.filter_map(path).collect())
}

impl IndexCommand {
    /// Those that it named, and that the index does not have as HEAD does.
    pub fn paths(&self, work: &Work) -> Vec<RepoPath> {
        let differing = || {
            let mut git = index_differences(work)?;
            git.current_dir(work.checkout().absolute(&self.folder))
                .arg("--");
            listed(git.args(self.pathspecs.iter().map(|it| OsStr::from_bytes(it))))
        };
        // A pathspec that git turns down changed nothing.
        Vec::from_iter(differing().or_log().unwrap_or_default())
    }
}

/// The file or folder that a pathspec names, unless it is a pattern or the whole checkout.
pub(super) fn named_path(work: &Work, command: &Invocation, word: &Word) -> Option<RepoPath> {
    spelt_path(work, command, word).filter(|it| !it.is_root())
}

/// The same, or the whole checkout.
pub(super) fn spelt_path(work: &Work, command: &Invocation, word: &Word) -> Option<RepoPath> {
    if word.as_str() == ":/" {
        return Some(RepoPath::default());
    }
    let is_pattern = word.known()?.iter().any(|byte| b"*?:".contains(byte));
    let place = command.place(word).filter(|_| !is_pattern)?;
    work.checkout().locate(&path::resolve(&place.into_path()?))
}

/// Takes the caller's unsure changes in what the script adds by name, and notes what it does to the
/// index alone. It is called before the script, which may go on to commit, and again after it.
pub fn note_staging(work: &mut Work, owner: &Owner, script: &Script) -> Result<()> {
    let (mut named, mut commands) = (Vec::new(), Vec::new());
    for staging in (script.invocations().iter()).filter_map(|it| Staging::of(work, it)) {
        let operands = staging.options.operands().iter();
        let added = operands.filter(|_| staging.is_add() && !staging.options.has_any("-p -N"));
        named.extend(added.filter_map(|word| named_path(work, &staging.git.command, word)));
        commands.extend(staging.commands());
    }
    commands.retain(|command| !answers::staged_by(work, owner).contains(command));
    if !commands.is_empty() {
        let record = |command| Record::Memo(owner.clone(), Memo::Staged(command));
        work.append(&Vec::from_iter(commands.into_iter().map(record)))?;
    }
    match named.is_empty() {
        true => Ok(()),
        false => answers::take_named(work, owner, named),
    }
}

/// Whether a running call of the owner's has this command after an onetree, which may be this one.
pub(super) fn is_still_to_run(work: &Work, owner: &Owner, command: &IndexCommand) -> bool {
    let own = (work.open_calls()).filter(|call| owner.session() == Some(&call.session));
    own.filter_map(|call| work.script_of(call)).any(|script| {
        let rest = (script.invocations().iter()).skip_while(|it| it.program() != "onetree");
        rest.filter_map(|it| Staging::of(work, it))
            .any(|it| it.commands().contains(command))
    })
}
