//! The usual branch, commit and push, as one command that leaves the checkout where it is.

use std::path::Path;

use super::context::GuardContext;
use super::{commands, destination};
use crate::branch::{self, Branch, Branches, Local, Remote, Switch};
use crate::changes::Typed;
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Head, Repo};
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
    typed: Typed<'a>,
    /// Where the caller's shell stands.
    folder: RepoPath,
    /// The branch that the script makes, or pushes to in place of the shared one.
    name: Option<String>,
    /// Its base, if the script goes back to where the checkout was before a neighbour switched it.
    onto: Option<String>,
    /// HEAD would be on that branch by now.
    is_on_it: bool,
    commands: Vec<String>,
    pushes: bool,
    /// It has a push that `onetree push` cannot stand in for.
    pushes_elsewhere: bool,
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
    let is_relevant = |git: Git| matches!(git.verb(), "push" | "checkout" | "switch" | "branch");
    if !script
        .invocations()
        .iter()
        .filter_map(Git::of)
        .any(is_relevant)
    {
        return Ok(None);
    }
    let writing = || script.invocations().iter().filter(|it| !it.only_reads());
    let mut it = Translation {
        context,
        typed: context.typed(script, cwd),
        folder: folder.clone().unwrap_or_default(),
        name: None,
        onto: None,
        is_on_it: false,
        commands: Vec::new(),
        pushes: false,
        pushes_elsewhere: false,
        is_chain: writing().skip(1).all(|it| it.follows_success),
        has_stashed: false,
    };
    let mut is_whole = true;
    for (at, invocation) in script.invocations().iter().enumerate() {
        let is_passed_over = invocation.only_reads() && !Translation::names_branch(invocation);
        is_whole &= is_passed_over || it.take(at, invocation).is_some();
    }
    is_whole &= !it.has_stashed && (it.onto.is_none() || it.name.is_some());
    if !is_whole && in_part.is_none()
        || it.pushes_elsewhere && in_part == Some(Part::Push)
        || work.repo()?.operation_in_progress().is_some()
    {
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
    let making = it.name.as_ref().map(|name| match &it.onto {
        Some(base) => branch::command_onto(name, base),
        None => format!("onetree branch {}", shell_word(name)),
    });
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

impl<'a> Translation<'a> {
    /// `None` for a command that has no equivalent here.
    fn take(&mut self, at: usize, invocation: &Invocation) -> Option<()> {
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
            let sent = self.push(&git, &options);
            self.pushes |= sent.is_some();
            self.pushes_elsewhere |= sent.is_none();
            return sent;
        }
        (!options.has_unknown()).then_some(())?;
        match git.verb() {
            "checkout" | "switch" => self.switch(&options),
            "branch" if !options.has_any("-D -d -f -c") => {
                self.is_on_it = options.has("-m");
                match options.operands() {
                    [name] => self.branch(name, None),
                    [name, start] if !options.has("-m") => self.branch(name, Some(start)),
                    _ => None,
                }
            }
            "stash" => {
                let pops = match options.operands() {
                    [] => false,
                    [verb] if matches!(verb.as_str(), "push" | "pop") => verb.as_str() == "pop",
                    _ => return None,
                };
                (std::mem::replace(&mut self.has_stashed, !pops) == pops).then_some(())
            }
            "pull" if self.onto.is_none() => {
                let (repo, head) = self.repo_and_head()?;
                destination::pulls_upstream(repo, head, &git)
                    .then(|| self.commands.push("onetree pull".into()))
            }
            // The commit that follows names the files.
            "add" | "stage" if !options.has_any("-f --chmod") => Some(()),
            "commit"
                if !options.has_any(
                    "-C -c --fixup --squash --date -t --allow-empty -e --dry-run --short",
                ) =>
            {
                (self.name.is_none() || self.is_on_it).then_some(())?;
                let command = self.typed.link(at).or_log()??;
                self.commands.push(command);
                Some(())
            }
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

    fn repo_and_head(&self) -> Option<(&'a Repo, &'a Head)> {
        let work = self.context.work;
        work.repo().ok().zip(work.head().ok())
    }

    fn is_shared(&self, name: &Word) -> bool {
        let head = self.context.work.head();
        head.is_ok_and(|it| it.branch_name() == Some(name.as_str().as_bytes()))
    }

    fn switch(&mut self, options: &Options) -> Option<()> {
        let created = options
            .value("--create")
            .or(options.value("--force-create"));
        let is_back = |name: &Word| self.is_shared(name) || name.as_str() == "-" && self.is_on_it;
        self.is_on_it = match (created, options.operands()) {
            (Some(name), operands) => self.branch(name, operands.first()).map(|()| true)?,
            _ if options.has_any("-f -d") || options.around_dashes().is_some() => return None,
            (None, [name]) if is_back(name) => false,
            (None, [name]) if self.name.as_deref() == Some(name.as_str()) => true,
            (None, [name]) if self.is_own(name) => self.branch(name, None).map(|()| true)?,
            (None, [name]) if self.name.is_none() => self.go_back(name).map(|()| false)?,
            _ => return None,
        };
        Some(())
    }

    fn is_own(&self, name: &Word) -> bool {
        let branches = (self.context.work.repo()).and_then(Branches::existing);
        let is_it = |it: &Branch| {
            it.name == name.as_str() && it.owner == *self.context.caller && !it.closed
        };
        branches.is_ok_and(|all| all.0.iter().any(is_it))
    }

    /// `None` unless `to` is the branch that a neighbour has switched from, or that one's upstream.
    fn go_back(&mut self, to: &Word) -> Option<()> {
        let (repo, _) = self.repo_and_head()?;
        let switch = Switch::to_new_branch(self.context.work, self.context.caller).or_log()??;
        let (base, tip) = switch.earlier_base(repo).or_log()??;
        let commit = Some(repo.resolve(to.as_str())?);
        (commit == Some(tip) || commit == repo.reference(&switch.left).or_log()?)
            .then(|| self.onto = Some(base.to_string()))
    }

    /// A branch that starts anywhere else has other files, which takes a worktree.
    fn branch(&mut self, name: &Word, start: Option<&Word>) -> Option<()> {
        let (repo, head) = self.repo_and_head()?;
        // The branch is made first, and would divert an earlier push.
        let is_first = self.name.is_none() && !self.pushes;
        name.known()
            .filter(|_| is_first && head.commit.is_some() && head.branch.is_some())?;
        if let Some(start) = start {
            let commit = Some(repo.resolve(start.as_str())?);
            let is_here = commit == head.commit || commit == repo.resolve("@{upstream}");
            self.go_back(start).or(is_here.then_some(()))?;
        }
        let exists = repo
            .reference(format!("refs/heads/{}", name.as_str()).as_bytes())
            .ok()?
            .is_some();
        (!exists || self.is_own(name)).then(|| self.name = Some(name.as_str().to_owned()))
    }

    fn push(&mut self, git: &Git, options: &Options) -> Option<()> {
        let (repo, head) = self.repo_and_head()?;
        let shared = std::str::from_utf8(head.branch_name()?).ok()?;
        let current = self.name.as_deref().filter(|_| self.is_on_it);
        let sending = destination::sending(repo, head, git, current.unwrap_or(shared))?;
        let branches = Branches::existing(repo).ok()?;
        let own = branches
            .of(self.context.caller, head)
            .map(|at| &branches.0[at]);
        let own = own.filter(|it| !it.closed).map(|it| &it.name);
        let is_shared = self.name.is_none() && sending.source == shared;
        match sending.renamed {
            None if is_shared || self.name.as_ref().or(own) == Some(&sending.source) => {}
            Some(target) if is_shared && own == Some(&target) => {}
            // A new branch of that name holds the same commits of the caller's.
            Some(target) if is_shared && own.is_none() => {
                let remote = Remote::for_push(repo, head, &target).ok()?;
                let there = repo.reference(remote.tracking(&target).as_bytes()).ok()?;
                there.is_none().then_some(())?;
                self.branch(&Word::literal(target), None)?;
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
