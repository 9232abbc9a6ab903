//! The usual branch, commit and push, as one command that leaves the checkout where it is.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::commands;
use super::context::GuardContext;
use crate::branch::{self, Branch, Branches, Local};
use crate::error::Result;
use crate::path::RepoPath;
use crate::shell::{Git, Invocation, Options, Script, Word};
use crate::text::shell_word;

const WHOLE: &str = "To do the same on a branch of your own, with only your changes and no switch";
const PUSH: &str = "To do the same with only your changes, and the hook on just what is pushed";
const BRANCH: &str = "To have a branch of your own with no switch, which `onetree commit` adds to and `onetree push` sends";

/// What is offered alone, where the rest of the script has no equivalent.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Branch,
    Push,
}

struct Translation<'a> {
    context: &'a GuardContext<'a>,
    /// Where the caller's shell stands.
    folder: RepoPath,
    /// The branch that the script makes, or pushes to in place of the shared one.
    name: Option<String>,
    /// What `git add` has named since the last commit. `None` is everything.
    added: Option<Vec<RepoPath>>,
    commands: Vec<String>,
    pushes: bool,
    /// Each command runs only if the one before it succeeds, as those that are offered do.
    is_chain: bool,
    /// A stash that is popped again only clears the way for a switch, which does not happen.
    has_stashed: bool,
}

/// What the command is for, and the command. `None` if the script neither makes a branch nor pushes.
/// Only `in_part` is there one for a script that also does what has no equivalent.
pub fn offer(
    context: &GuardContext,
    cwd: &Path,
    script: &Script,
    in_part: Option<Part>,
) -> Result<Option<(&'static str, String)>> {
    let (work, folder) = (context.work, context.folder(cwd));
    let writing = || script.invocations().iter().filter(|it| !it.only_reads());
    let mut it = Translation {
        context,
        folder: folder.clone().unwrap_or_default(),
        name: None,
        added: Some(Vec::new()),
        commands: Vec::new(),
        pushes: false,
        is_chain: writing().skip(1).all(|it| it.follows_success),
        has_stashed: false,
    };
    let mut is_whole = true;
    for invocation in script.invocations() {
        let is_passed_over = invocation.only_reads() && !Translation::names_branch(invocation);
        is_whole &= is_passed_over || it.take(invocation).is_some();
    }
    is_whole &= !it.has_stashed;
    if !is_whole && in_part.is_none() || work.repo()?.operation_in_progress().is_some() {
        return Ok(None);
    }
    let (branches, head) = (Branches::existing(work.repo()?)?, work.head()?);
    let last = branches.of(context.caller, head).map(|at| &branches.0[at]);
    let own = last.filter(|it| !it.closed).map(|it| it.name.clone());
    if let (None, None, Some(tip), true) = (&it.name, &own, head.commit, it.pushes)
        && (last.is_some()
            || Local::read(work, &branches)?
                .held_back(work, &branches, tip)?
                .is_some())
    {
        it.name = Some(branch::free_name(work, context.caller)?);
    }
    let making = it
        .name
        .as_ref()
        .map(|name| format!("onetree branch {}", shell_word(name)));
    let (purpose, commands) = match (making, it.name.or(own)) {
        (Some(making), _) if !is_whole || it.commands.is_empty() => (BRANCH, vec![making]),
        (None, _) if !it.pushes || !is_whole && in_part == Some(Part::Branch) => return Ok(None),
        (None, _) if !is_whole => (
            "To push, after the rest of the command",
            vec!["onetree push".to_owned()],
        ),
        (_, None) => (PUSH, it.commands),
        (making, Some(name)) => {
            let with_head = |command: String| match command.starts_with("gh ")
                && !command.contains(" --head")
            {
                true => format!("{command} --head {}", shell_word(&name)),
                false => command,
            };
            (
                WHOLE,
                making
                    .into_iter()
                    .chain(it.commands.into_iter().map(with_head))
                    .collect(),
            )
        }
    };
    Ok(Some((purpose, commands.join(" && "))))
}

impl Translation<'_> {
    /// `None` for a command that has no equivalent here.
    fn take(&mut self, invocation: &Invocation) -> Option<()> {
        let Some(git) = Git::of(invocation) else {
            return self.take_other(invocation);
        };
        self.context
            .folder(git.command.folder().filter(|_| !git.redirected)?)?;
        if git.verb() == "fetch" {
            return self.keep(invocation);
        }
        let (.., spec) = commands::find("git", git.verb())?;
        let options = git.command.options(spec);
        if git.verb() == "push" {
            self.pushes = true;
        }
        (!options.has_unknown()).then_some(())?;
        match git.verb() {
            "checkout" | "switch" => self.switch(&options),
            "branch" if !options.has_any("-D -d -f -c") => match options.operands() {
                [name] => self.branch(name, None),
                [name, start] if !options.has("-m") => self.branch(name, Some(start)),
                _ => None,
            },
            "stash" => {
                let pops = match options.operands() {
                    [] => false,
                    [verb] if matches!(verb.as_str(), "push" | "pop") => verb.as_str() == "pop",
                    _ => return None,
                };
                (std::mem::replace(&mut self.has_stashed, !pops) == pops).then_some(())
            }
            "pull"
                if options
                    .operands()
                    .get(1)
                    .is_none_or(|it| self.is_shared(it)) =>
            {
                self.commands.push("onetree pull".into());
                Some(())
            }
            "add" | "stage" if !options.has_any("-f --chmod") => {
                self.add(&git.command, options.operands())
            }
            "commit" => self.commit(&git.command, &options),
            "push" => self.push(&options),
            _ => None,
        }
    }

    fn take_other(&mut self, invocation: &Invocation) -> Option<()> {
        let words = invocation.arguments();
        let starts = |with: &[&str]| {
            words
                .iter()
                .map(Word::as_str)
                .take(with.len())
                .eq(with.iter().copied())
        };
        let is_kept = match invocation.program() {
            "gh" => starts(&["pr", "create"]),
            "onetree" => {
                starts(&["commit"])
                    && invocation.folder().and_then(|it| self.context.folder(it))? == self.folder
            }
            program if commands::find(program, "").is_none() => {
                return self.keep(invocation);
            }
            _ => false,
        };
        // `-` reads input, which is not passed on.
        let is_known = words
            .iter()
            .all(|word| word.known().is_some_and(|it| it != "-"));
        (is_kept && is_known).then(|| self.commands.push(invocation.to_string()))
    }

    /// A command that harms nobody, as a test run, stays as it was typed.
    fn keep(&mut self, invocation: &Invocation) -> Option<()> {
        let is_here = self.context.folder(invocation.folder()?)? == self.folder;
        // Under a stash, it is meant to see no uncommitted work.
        let is_in_order = self.is_chain && !(self.has_stashed && invocation.program() != "git");
        (is_in_order && is_here && invocation.is_plain() && !invocation.is_redirected())
            .then(|| self.commands.push(invocation.to_string()))
    }

    /// `git branch NAME` changes no file, and so passes for reading.
    fn names_branch(invocation: &Invocation) -> bool {
        Git::of(invocation).is_some_and(|git| {
            let words = git.command.arguments();
            git.verb() == "branch"
                && words
                    .first()
                    .is_some_and(|it| !it.as_str().starts_with('-'))
        })
    }

    fn is_shared(&self, name: &Word) -> bool {
        let head = self.context.work.head();
        head.is_ok_and(|it| it.branch_name() == Some(name.as_str().as_bytes()))
    }

    fn switch(&mut self, options: &Options) -> Option<()> {
        let created = options
            .value("--create")
            .or(options.value("--force-create"));
        match (created, options.operands()) {
            (Some(name), operands) => self.branch(name, operands.first()),
            _ if options.has_any("-f -d") || options.around_dashes().is_some() => None,
            (None, [name])
                if self.is_shared(name) || self.name.as_deref() == Some(name.as_str()) =>
            {
                Some(())
            }
            (None, [back]) if back.as_str() == "-" => self.name.as_ref().map(drop),
            (None, [name]) if self.is_own(name) => self.branch(name, None),
            _ => None,
        }
    }

    fn is_own(&self, name: &Word) -> bool {
        let branches = (self.context.work.repo()).and_then(Branches::existing);
        let is_it = |it: &Branch| {
            it.name == name.as_str() && it.owner == *self.context.caller && !it.closed
        };
        branches.is_ok_and(|all| all.0.iter().any(is_it))
    }

    /// A branch that starts anywhere else has other files, which takes a worktree.
    fn branch(&mut self, name: &Word, start: Option<&Word>) -> Option<()> {
        let (repo, head) = (
            self.context.work.repo().ok()?,
            self.context.work.head().ok()?,
        );
        name.known()
            .filter(|_| self.name.is_none() && head.commit.is_some() && head.branch.is_some())?;
        if let Some(start) = start {
            let start = Some(repo.resolve(start.as_str())?);
            (start == head.commit || start == repo.resolve("@{upstream}")).then_some(())?;
        }
        let exists = repo
            .reference(format!("refs/heads/{}", name.as_str()).as_bytes())
            .ok()?
            .is_some();
        (!exists || self.is_own(name)).then(|| self.name = Some(name.as_str().to_owned()))
    }

    fn add(&mut self, command: &Invocation, pathspecs: &[Word]) -> Option<()> {
        let mut paths = Vec::new();
        for word in pathspecs {
            let place = command.place(word)?.resolved(false);
            let files = if place.is_glob() {
                place.list()?
            } else {
                vec![place.into_path()?]
            };
            for file in files {
                paths.push(self.context.checkout().locate(&file)?);
            }
        }
        // git's own patterns are no names to `onetree commit`.
        let is_pattern = |path: &RepoPath| path.as_bytes().iter().any(|byte| b"*?:".contains(byte));
        (!paths.iter().any(is_pattern) && paths.is_empty() == pathspecs.is_empty()).then_some(())?;
        match &mut self.added {
            Some(added) if !paths.is_empty() && !paths.iter().any(RepoPath::is_root) => {
                added.extend(paths)
            }
            added => *added = None,
        }
        Some(())
    }

    fn commit(&mut self, command: &Invocation, options: &Options) -> Option<()> {
        (!options.has_any("-C -c --fixup --squash --date -t --allow-empty -e")).then_some(())?;
        if options.has("-a") || !options.operands().is_empty() {
            self.add(command, options.operands())?;
        }
        let mut text = "onetree commit".to_owned();
        for flag in ["--amend", "--no-verify", "-s", "-S"]
            .into_iter()
            .filter(|it| options.has(it))
        {
            text += &format!(" {flag}");
        }
        for flag in ["--author", "--trailer", "-m"] {
            for value in options.values(flag) {
                text += &format!(" {flag} {}", shell_word(value.known()?));
            }
        }
        match options.value("-F") {
            Some(file) if file.as_str() == "-" => {
                text += &format!(" -m {}", shell_word(command.input()?.known()?))
            }
            Some(file) => {
                text += &format!(
                    " -F {}",
                    shell_word(command.place(file)?.into_path()?.as_os_str().as_bytes())
                )
            }
            None if options.has("-m") => {}
            None if options.has("--amend") => text += " --no-edit",
            None => return None,
        }
        let paths = self.added.replace(Vec::new()).unwrap_or_default();
        text.extend(
            paths
                .iter()
                .map(|path| format!(" {}", path.operand(&self.folder))),
        );
        self.commands.push(text);
        Some(())
    }

    fn push(&mut self, options: &Options) -> Option<()> {
        (!options.has_any("-d --all --mirror --tags")).then_some(())?;
        let shared = self.context.work.head().ok()?.branch_name()?;
        match options.operands() {
            [] | [_] => {}
            [_, spec] => {
                let target = spec
                    .as_str()
                    .split_once(':')
                    .map(|(_, it)| it.strip_prefix("refs/heads/").unwrap_or(it));
                let target = target
                    .filter(|it| it.as_bytes() != shared)
                    .map(str::to_owned);
                self.name = self.name.take().or(target);
            }
            _ => return None,
        }
        let skips_hook = options.switch("--verify") == Some(false);
        self.commands.push(
            if skips_hook {
                "onetree push --no-verify"
            } else {
                "onetree push"
            }
            .to_owned(),
        );
        Some(())
    }
}
