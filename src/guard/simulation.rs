//! Plays a script's commands one after the other, until one would do harm.

use std::path::Path;

use super::context::GuardContext;
use super::earlier::Earlier;
use super::finding::Harm;
use super::need::Need;
use super::plan::Plan;
use super::reading::Reading;
use super::refusal::Refusal;
use super::remedy::Remedy;
use super::ruling::Ruling;
use super::step::Step;
use super::suggestion::Refused;
use super::verdict::SimulatedState;
use super::{commands, listing, suggestion};
use crate::error::Result;
use crate::ledger::Fact;
use crate::limits;
use crate::path::{self, RepoPath};
use crate::shell::{Git, Invocation, Script, Word};

pub struct Simulation<'a> {
    context: &'a GuardContext<'a>,
    cwd: &'a Path,
    state: SimulatedState,
    earlier: Earlier,
    /// How many git commands have been met, aliases included.
    git_commands: usize,
    /// All that is refused for the first try only, so that one refusal can name it.
    once: Option<Refusal>,
    /// The script meddles in an operation that no neighbour is at. If it runs, that is the caller's.
    takes_over: bool,
}

/// A script, and the command to name in place of its own.
pub type Shown<'a> = (&'a Script, Option<&'a str>);

impl<'a> Simulation<'a> {
    pub fn judge_all(
        context: &'a GuardContext<'a>,
        cwd: &'a Path,
        scripts: &[Shown],
    ) -> Result<Ruling> {
        let mut it = Self {
            context,
            cwd,
            state: context.start()?,
            earlier: Earlier::default(),
            git_commands: 0,
            once: None,
            takes_over: false,
        };
        let known = it.state.taken.clone();
        for &shown in scripts {
            if let refusal @ Some(_) = it.run(shown, shown.0.invocations(), &[])? {
                return Ok(Ruling {
                    refusal,
                    ..Ruling::default()
                });
            }
        }
        if it.git_commands > limits::GUARDED_COMMANDS {
            it.once = Refusal::both(it.once, Refusal::of_unjudged(context)?);
        }
        let taken = Vec::from_iter(it.state.taken.difference(&known).cloned());
        let staged = (!taken.is_empty()).then_some(Fact::Staged(taken));
        let operation = it
            .takes_over
            .then(|| context.work.guard_notes().operation());
        let started = operation
            .flatten()
            .map(|what| Fact::Started { what, sure: true });
        Ok(Ruling {
            refusal: it.once,
            if_refused: None,
            if_run: staged.into_iter().chain(started).collect(),
        })
    }

    /// Stops at what is refused for good. `aliases` are those that led to these commands.
    fn run(
        &mut self,
        shown: Shown,
        invocations: &[Invocation],
        aliases: &[&str],
    ) -> Result<Option<Refusal>> {
        for (at, invocation) in invocations.iter().enumerate() {
            if self.earlier.owners_are_unknown || self.git_commands > limits::GUARDED_COMMANDS {
                break;
            }
            if !invocation.follows_success {
                (self.earlier.gate, self.earlier.gate_fails) = (None, false);
            } else if self.earlier.gate_fails {
                continue;
            }
            let git = Git::of(invocation);
            let refusal = match self.alias(git.as_ref(), aliases)? {
                Some((name, script)) => {
                    self.git_commands += 1;
                    self.run(shown, script.invocations(), &[aliases, &[name]].concat())?
                }
                None => self.judge(shown, git.as_ref(), &invocations[at..])?,
            };
            if refusal
                .as_ref()
                .is_some_and(|it| it.only_once_for().is_none())
            {
                return Ok(refusal);
            }
            self.once = Refusal::both(self.once.take(), refusal);
            if !self.earlier.gate_fails {
                let root = &self.context.checkout().root;
                self.earlier.add(invocation, git.as_ref(), self.cwd, root);
            }
        }
        Ok(None)
    }

    /// Judges the first of `rest`.
    fn judge(
        &mut self,
        (script, shown_as): Shown,
        git: Option<&Git>,
        rest: &[Invocation],
    ) -> Result<Option<Refusal>> {
        if commands::find(rest[0].program(), git.map_or("", Git::verb)).is_none() {
            return Ok(None);
        }
        let listed = rest[0].with_listed(listing::output);
        let invocation = listed.as_ref().unwrap_or(&rest[0]);
        let git = Git::of(invocation);
        let Some((reading, mut plan)) = self.plan(invocation, git.as_ref(), &self.earlier)? else {
            self.earlier.index_is_unknown = true;
            return Ok(None);
        };
        self.git_commands += usize::from(git.is_some());
        // A file that git lists is swept along, not named.
        for step in plan.steps.iter_mut().filter(|_| listed.is_some()) {
            if let Step::Files(paths, _) = step {
                paths.values_mut().for_each(|named| *named = false);
            }
        }
        if self.earlier.has_switched {
            plan.steps
                .retain(|step| !matches!(step, Step::CommitElsewhere(_)));
        }
        self.earlier.has_switched |= plan.steps.iter().any(|step| matches!(step, Step::Switch));
        self.context.load(&mut self.state, &plan.steps)?;
        self.state.may_have_more = self.earlier.has_changed;
        let before = self.state.clone();
        let findings = self.state.play(&plan.steps);
        if !findings.is_empty() && self.is_turned_down(&reading, &plan.needs, &before)? {
            (self.state, self.earlier.gate_fails) = (before, true);
            return Ok(None);
        }
        let sessions = self.context.work.sessions();
        if let Some(objection) = &plan.objection
            && findings.iter().all(|it| it.once)
        {
            let way_on = suggestion::for_push(objection, self.context, self.cwd, script, &rest[0])?;
            return Ok(Some(Refusal::of_push(
                invocation, objection, &findings, sessions, way_on,
            )));
        }
        self.earlier.index_is_unknown |= !invocation.is_plain() || plan.steps.is_empty();
        if rest[1..].iter().any(|it| it.program() == "git") {
            self.earlier.add_move(&reading, &plan.steps)?;
        }
        let Some(harm) = findings.first().map(|it| it.harm) else {
            return Ok(None);
        };
        self.takes_over |= findings.iter().any(|it| it.harm == Harm::Interrupt);
        // A stash is made for the sake of the next command, so that one's remedy may do.
        if let (Remedy::Alone, Some(next)) = (&plan.remedy, rest.get(1))
            && let Some(git) = Git::of(next)
            && let Some((_, Plan { remedy, .. })) = self.plan(next, Some(&git), &self.earlier)?
            && matches!(
                remedy,
                Remedy::Pull | Remedy::Merge(..) | Remedy::Worktree { .. }
            )
        {
            plan.remedy = remedy;
        }
        let refused = Refused {
            script,
            rest,
            cwd: self.cwd,
            earlier: &self.earlier,
        };
        let note = plan.note;
        let (remedy, details) = suggestion::fit(self.context, &refused, (plan, before), harm)?;
        let command = shown_as.map_or_else(|| rest[0].to_string(), str::to_owned);
        let refusal = Refusal::of_command(&command, &findings, &remedy, &details, sessions);
        Ok(Some(refusal.with_note(note)))
    }

    /// Whether git refuses this command, or the one that has to succeed for it to run.
    fn is_turned_down(&self, it: &Reading, needs: &[Need], state: &SimulatedState) -> Result<bool> {
        let knows_conflicts = !self.earlier.index_is_unknown && state.operation.is_some();
        if is_any_unmet(it, needs, state, knows_conflicts)? {
            return Ok(true);
        }
        let Some(gate) = &self.earlier.gate else {
            return Ok(false);
        };
        match self.plan(gate, Git::of(gate).as_ref(), &Earlier::default())? {
            Some((it, plan)) => is_any_unmet(&it, &plan.needs, &self.context.start()?, false),
            None => Ok(false),
        }
    }

    /// A git alias's name, and what it stands for. git stops at one that leads back to itself.
    fn alias<'g>(&self, git: Option<&'g Git>, outer: &[&str]) -> Result<Option<(&'g str, Script)>> {
        let may_be_alias = |git: &&Git| {
            commands::find("git", git.verb()).is_none()
                && git.may_be_alias()
                && !outer.contains(&git.verb())
                && self.folder_of(git).is_some()
        };
        let Some(git) = git.filter(may_be_alias) else {
            return Ok(None);
        };
        let key = format!("alias.{}", git.verb());
        let value = git
            .setting(&key)
            .or(self.context.work.repo()?.setting(&key));
        Ok(value.map(|value| (git.verb(), git.alias(&value, &self.context.checkout().root))))
    }

    /// Where git runs, if that is in this checkout. A folder that is not there yet may become a
    /// checkout of its own.
    fn folder_of(&self, git: &Git) -> Option<RepoPath> {
        let folder = git
            .command
            .folder()
            .filter(|it| !git.redirected && it.is_dir())?;
        let mut new = self.earlier.new_repositories.iter();
        let is_elsewhere = new.any(|root| path::follow(folder).starts_with(root));
        self.context.folder(folder).filter(|_| !is_elsewhere)
    }

    fn plan<'r>(
        &self,
        invocation: &'r Invocation,
        git: Option<&'r Git>,
        earlier: &Earlier,
    ) -> Result<Option<(Reading<'r>, Plan)>>
    where
        'a: 'r,
    {
        let Some(&(name, plan, spec)) =
            commands::find(invocation.program(), git.map_or("", Git::verb))
        else {
            return Ok(None);
        };
        let command = git.map_or(invocation, |git| &git.command);
        let options = command.options(spec);
        let folder = match (git, name) {
            (Some(git), _) => self.folder_of(git),
            // It can reach into a checkout from outside.
            (None, "rm" | "unlink") => Some(RepoPath::default()),
            (None, _) => {
                let folder = options.value("-C").cloned().unwrap_or(Word::literal("."));
                command
                    .place(&folder)
                    .and_then(|place| self.context.folder(place.base()))
            }
        };
        let Some(folder) = folder.filter(|_| !commands::is_exempt(command, &options, spec)) else {
            return Ok(None);
        };
        let reading = Reading {
            context: self.context,
            head: self.context.work.head()?,
            command,
            git,
            options,
            folder,
            is_first: !earlier.has_changed,
            moves: earlier.moves,
        };
        let plan = plan(&reading)?;
        Ok(Some((reading, plan)))
    }
}

fn is_any_unmet(
    it: &Reading,
    needs: &[Need],
    state: &SimulatedState,
    knows_conflicts: bool,
) -> Result<bool> {
    // The value of an option that is not known looks like an operand that matches nothing.
    for need in needs.iter().filter(|_| !it.options.has_unknown()) {
        let can_tell = it.is_first || knows_conflicts && need.is_about_conflicts();
        if can_tell && !need.is_met(it, state)? {
            return Ok(true);
        }
    }
    Ok(false)
}
