//! Plays a script's commands one after the other, until one would do harm.

use std::path::Path;

use super::commands::own_branch::Part;
use super::context::GuardContext;
use super::finding::Harm;
use super::moves::Moves;
use super::need::Need;
use super::plan::Plan;
use super::reading::Reading;
use super::refusal::Refusal;
use super::remedy::Remedy;
use super::ruling::Ruling;
use super::step::Step;
use super::verdict::SimulatedState;
use super::{commands, listing, suggestion};
use crate::error::Result;
use crate::git::Head;
use crate::ledger::Fact;
use crate::limits;
use crate::path::RepoPath;
use crate::shell::{Git, Invocation, Script, Word};

pub struct Simulation<'a> {
    context: &'a GuardContext<'a>,
    head: &'a Head,
    cwd: &'a Path,
    state: SimulatedState,
    /// Nothing so far writes, so the checkout is still as the next command will find it.
    is_first: bool,
    /// The same, but for staging that has all been played.
    index_is_known: bool,
    /// The first command that writes, while all since then run only if it succeeds.
    gate: Option<Invocation>,
    /// git is known to turn that one down.
    gate_fails: bool,
    moves: Moves,
    /// An earlier `git fetch`, on which a suggestion may count.
    fetch: Option<String>,
    /// An earlier command writes files, which no suggestion does for it.
    has_written: bool,
    /// The refusal of a push that removes nothing, and is still wrong.
    objection: Option<String>,
    script: Option<&'a Script>,
    /// An earlier command changes who owns what, or which repository a folder is in.
    lost_track: bool,
    commands_left: usize,
    /// All that is refused for the first try only, so that one refusal can name it.
    once: Option<Refusal>,
    /// The script meddles in an operation that no neighbour is at. If it runs, that is the caller's.
    takes_over: bool,
    has_switched: bool,
    /// The command to name in place of those that are being judged.
    shown_as: Option<&'a str>,
}

impl<'a> Simulation<'a> {
    pub fn new(context: &'a GuardContext<'a>, cwd: &'a Path) -> Result<Self> {
        Ok(Self {
            state: context.start()?,
            context,
            head: context.work.head()?,
            cwd,
            is_first: true,
            index_is_known: true,
            gate: None,
            gate_fails: false,
            moves: Moves::default(),
            fetch: None,
            has_written: false,
            objection: None,
            script: None,
            lost_track: false,
            commands_left: limits::GUARDED_COMMANDS,
            once: None,
            takes_over: false,
            has_switched: false,
            shown_as: None,
        })
    }

    pub fn judge_all(
        mut self,
        scripts: impl Iterator<Item = (&'a Script, Option<&'a str>)>,
    ) -> Result<Ruling> {
        let known = self.state.taken.clone();
        for (script, shown_as) in scripts {
            (self.script, self.shown_as) = (Some(script), shown_as);
            if let refusal @ Some(_) = self.run(script.invocations())? {
                return Ok(Ruling {
                    refusal,
                    ..Ruling::default()
                });
            }
        }
        let refusal = self.once;
        let taken = Vec::from_iter(self.state.taken.difference(&known).cloned());
        let staged = (!taken.is_empty()).then_some(Fact::Staged(taken));
        let operation = self
            .takes_over
            .then(|| self.context.work.guard_notes().operation());
        let started = operation
            .flatten()
            .map(|what| Fact::Started { what, sure: true });
        Ok(Ruling {
            refusal,
            objection: self.objection,
            if_refused: None,
            if_run: staged.into_iter().chain(started).collect(),
        })
    }

    /// Stops at what is refused for good.
    fn run(&mut self, invocations: &[Invocation]) -> Result<Option<Refusal>> {
        for (at, invocation) in invocations.iter().enumerate() {
            if self.lost_track {
                break;
            }
            if !invocation.follows_success {
                (self.gate, self.gate_fails) = (None, false);
            } else if self.gate_fails {
                continue;
            }
            let git = Git::of(invocation);
            let refusal = match self.alias(git.as_ref())? {
                Some(script) => self.run(script.invocations())?,
                None => self.judge(git.as_ref(), &invocations[at..])?,
            };
            if refusal
                .as_ref()
                .is_some_and(|it| it.only_once_for().is_none())
            {
                return Ok(refusal);
            }
            self.once = Refusal::both(self.once.take(), refusal);
            if !self.gate_fails {
                self.note_side_effects(invocation, git.as_ref());
            }
        }
        Ok(None)
    }

    /// Judges the first of `rest`.
    fn judge(&mut self, git: Option<&Git>, rest: &[Invocation]) -> Result<Option<Refusal>> {
        if self.commands_left == 0 {
            return Ok(None);
        }
        let is_guarded = commands::find(rest[0].program(), git.map_or("", Git::verb)).is_some();
        let listed = is_guarded
            .then(|| rest[0].with_listed(listing::output))
            .flatten();
        let listed_git = listed.as_ref().and_then(Git::of);
        let (invocation, git) = (
            listed.as_ref().unwrap_or(&rest[0]),
            listed_git.as_ref().or(git),
        );
        let Some((reading, mut plan)) = self.plan(invocation, git, false)? else {
            return Ok(None);
        };
        if git.is_some_and(|git| git.verb() == "push") && self.objection.is_none() {
            self.objection = self.object_to_push(&reading, invocation)?;
        }
        // A file that git lists is swept along, not named.
        for step in plan.steps.iter_mut().filter(|_| listed.is_some()) {
            if let Step::Files(paths, _) = step {
                paths.values_mut().for_each(|named| *named = false);
            }
        }
        plan.steps
            .retain(|step| !(self.has_switched && matches!(step, Step::CommitElsewhere(_))));
        self.has_switched |= plan.steps.iter().any(|step| matches!(step, Step::Switch));
        self.context.load(&mut self.state, &plan.steps)?;
        self.state.may_have_more = !self.is_first;
        let before = self.state.clone();
        let findings = self.state.play(&plan.steps);
        self.commands_left -= usize::from(git.is_some());
        if !findings.is_empty() && self.is_turned_down(&reading, &plan.needs, &before)? {
            (self.state, self.gate_fails) = (before, true);
            return Ok(None);
        }
        self.index_is_known &= invocation.is_plain() && !plan.steps.is_empty();
        if rest[1..].iter().any(|it| it.program() == "git") {
            self.note_move(&reading, &plan)?;
        }
        if findings.is_empty() {
            return Ok(None);
        }
        self.takes_over |= findings.iter().any(|it| it.harm == Harm::Interrupt);
        // A stash is made for the sake of the next command, so that one's remedy may do.
        if let (Remedy::Alone, Some(next)) = (&plan.remedy, rest.get(1))
            && let Some(git) = Git::of(next)
            && let Some((_, Plan { remedy, .. })) = self.plan(next, Some(&git), false)?
            && matches!(
                remedy,
                Remedy::Pull | Remedy::Merge(..) | Remedy::Worktree { .. }
            )
        {
            plan.remedy = remedy;
        }
        let (mut remedy, mut details) =
            suggestion::fit(self.context, self.cwd, (plan, before), &findings, rest)?;
        let harm = findings[0].harm;
        if matches!(
            harm,
            Harm::Switch | Harm::Stage | Harm::Commit | Harm::Hook | Harm::Hide
        ) && let Some((purpose, command)) =
            self.on_own_branch(Some(Part::Branch).filter(|_| harm == Harm::Switch))?
        {
            remedy = Remedy::Instead(purpose, command);
        }
        details.command = self.shown_as.map_or(details.command, str::to_owned);
        details.fetch.clone_from(&self.fetch);
        details.follows_writes = self.has_written
            && matches!(
                remedy,
                Remedy::Commit | Remedy::Amend | Remedy::Finish { .. }
            );
        let sessions = self.context.work.sessions();
        Ok(Refusal::of_command(&findings, &remedy, &details, sessions))
    }

    /// Whether git refuses this command, or the one that has to succeed for it to run.
    fn is_turned_down(&self, it: &Reading, needs: &[Need], state: &SimulatedState) -> Result<bool> {
        if is_any_unmet(
            it,
            needs,
            state,
            self.index_is_known && state.operation.is_some(),
        )? {
            return Ok(true);
        }
        let Some(gate) = &self.gate else {
            return Ok(false);
        };
        match self.plan(gate, Git::of(gate).as_ref(), true)? {
            Some((it, plan)) => is_any_unmet(&it, &plan.needs, &self.context.start()?, false),
            None => Ok(false),
        }
    }

    /// Notes where a command takes HEAD other than forward.
    fn note_move(&mut self, it: &Reading, plan: &Plan) -> Result<()> {
        let has = |test: fn(&Step) -> bool| plan.steps.iter().any(test);
        match commands::push::rewinds_to(it)? {
            Some(commit) => self.moves.rewind(commit),
            None if it.command.program() == "branch" => {}
            None => {
                self.moves.is_lost |= commands::push::publishes_head(it)?
                    || has(|step| matches!(step, Step::Switch | Step::History(Harm::Drop, _)))
            }
        }
        Ok(())
    }

    /// The script's branch, commits and push, as onetree commands.
    fn on_own_branch(&self, in_part: Option<Part>) -> Result<Option<(&'static str, String)>> {
        let options_of = |program: &str, verb: &str| commands::find(program, verb).map(|it| it.2);
        self.script.map_or(Ok(None), |script| {
            commands::own_branch::offer(self.context, self.cwd, script, in_part, options_of)
        })
    }

    fn object_to_push(&self, reading: &Reading, push: &Invocation) -> Result<Option<String>> {
        let Some(objection) = commands::push::objection(reading)? else {
            return Ok(None);
        };
        let offer = self.on_own_branch(Some(Part::Push))?;
        let (purpose, command) = offer.unwrap_or(("To push", "onetree push".into()));
        let push = crate::text::one_line(&push.to_string(), limits::REFUSED_COMMAND_CHARS);
        Ok(Some(format!(
            "refused on purpose, and nothing ran: `{push}` {objection}.\n{purpose}:\n    {command}"
        )))
    }

    /// Notes what a command that may run leaves unknown for those after it.
    fn note_side_effects(&mut self, invocation: &Invocation, git: Option<&Git>) {
        let has = |verbs: &[&str]| match git {
            Some(git) => verbs.contains(&git.verb()),
            None => {
                invocation.program() == "onetree"
                    && invocation
                        .arguments()
                        .iter()
                        .any(|word| verbs.contains(&word.as_str()))
            }
        };
        let elsewhere = git.is_some_and(|git| {
            git.command.folder() != Some(&self.context.checkout().root)
                || !git.command.arguments().is_empty()
        });
        self.lost_track |= has(&["claim", "end"]) || has(&["init"]) && elsewhere;
        match git {
            Some(git) => self
                .moves
                .advance(git.verb(), &git.command.options("--amend -m=")),
            None => self.moves.new_commits += usize::from(has(&["commit"])),
        }
        if has(&["fetch"]) && invocation.is_plain() && invocation.folder() == Some(self.cwd) {
            self.fetch = Some(invocation.to_string());
        }
        self.has_written |= git.is_none() && !invocation.only_reads();
        if self.is_first && !invocation.only_reads() {
            self.gate = Some(invocation.clone());
        }
        self.index_is_known &= invocation.only_reads() || has(&["add", "reset"]);
        self.is_first &= invocation.only_reads()
            && invocation.program() != "onetree"
            && !has(&["branch", "remote"]);
    }

    /// What a git alias stands for.
    fn alias(&mut self, git: Option<&Git>) -> Result<Option<Script>> {
        let is_other =
            |git: &&Git| commands::find("git", git.verb()).is_none() && git.may_be_alias();
        let Some(git) = git
            .filter(is_other)
            .filter(|git| self.commands_left > 0 && self.folder_of(git).is_some())
        else {
            return Ok(None);
        };
        let key = format!("alias.{}", git.verb());
        let Some(value) = git
            .setting(&key)
            .or(self.context.work.repo()?.setting(&key))
        else {
            return Ok(None);
        };
        self.commands_left -= 1;
        Ok(Some(git.alias(&value, &self.context.checkout().root)))
    }

    /// Where git runs, if that is in this checkout. A folder that is not there yet may become a
    /// checkout of its own.
    fn folder_of(&self, git: &Git) -> Option<RepoPath> {
        let folder = git
            .command
            .folder()
            .filter(|folder| !git.redirected && folder.is_dir())?;
        self.context.folder(folder)
    }

    /// With `as_first`, as if nothing came before it.
    fn plan<'r>(
        &self,
        invocation: &'r Invocation,
        git: Option<&'r Git>,
        as_first: bool,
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
        let asks_for_help = command.options("-h|--help").has("-h") && options.has_unknown();
        let Some(folder) = folder.filter(|_| !asks_for_help) else {
            return Ok(None);
        };
        let reading = Reading {
            context: self.context,
            head: self.head,
            command,
            git,
            options,
            folder,
            is_first: self.is_first || as_first,
            moves: if as_first {
                Moves::default()
            } else {
                self.moves
            },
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
