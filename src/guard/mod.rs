//! Refuses a call that would harm a neighbour, and says what to run instead.
//!
//! `commands` turns each listed command into steps, `scene` finds out what the neighbours have
//! where those reach, and `verdict` plays the one on the other. What cannot be worked out runs:
//! the guard is for mistakes, and the saved copies are the safety net.

mod commands;
mod need;
mod reading;
mod refusal;
mod remedy;
mod scene;
mod suggestion;
mod verdict;

use std::path::Path;

use crate::error::Result;
use crate::git::Head;
use crate::limits;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::shell::{Git, Invocation, Script, Word};
use crate::work::Work;
use reading::{Plan, Reading};
use scene::Ground;
use verdict::{Harm, Scene, Step};

pub use refusal::Refusal;

/// Whether the script has a command that the guard would look at. This opens nothing.
fn cares_about(script: &Script) -> bool {
    script.invocations().iter().any(|it| match Git::of(it) {
        Some(git) => match git.verb() {
            "branch" => git.command.options("-D -d|--delete").has_any("-D -d"),
            _ => git.may_be_alias() && !it.only_reads(),
        },
        None if it.program() == "onetree" => it
            .arguments()
            .iter()
            .any(|word| matches!(word.as_str(), "commit" | "discard" | "end")),
        None => commands::find(it.program(), "").is_some(),
    })
}

/// Judges what the script would do to this checkout.
pub fn check(script: &Script, work: &Work, caller: &Owner) -> Result<Option<Refusal>> {
    let Some(mut ground) = cares_about(script)
        .then(|| Ground::new(work, caller))
        .flatten()
    else {
        return Ok(None);
    };
    let head = work.head()?;
    ground.survey(head)?;
    let mut trial = Trial {
        scene: Scene {
            neighbours: ground.neighbours.clone(),
            ..Scene::default()
        },
        ground: &ground,
        head,
        cwd: script.folder(),
        is_first: true,
        head_moved: false,
        lost_track: false,
        commands_left: limits::GUARDED_COMMANDS,
    };
    trial.all(script.invocations())
}

/// Judges the replacement of a whole file by `bytes`. Paths are shown as seen from `cwd`.
pub fn check_overwrite(
    work: &Work,
    caller: &Owner,
    path: &RepoPath,
    bytes: &[u8],
    cwd: &Path,
) -> Result<Option<Refusal>> {
    let Some(ground) = Ground::new(work, caller) else {
        return Ok(None);
    };
    let owners = ground.erased_by(path, bytes)?;
    let file = match ground.folder(cwd) {
        Some(folder) => path.operand(&folder),
        None => crate::text::shell_word(
            ground
                .checkout()
                .absolute(path)
                .as_os_str()
                .as_encoded_bytes(),
        ),
    };
    Ok((!owners.is_empty()).then(|| Refusal::of_overwrite(&file, &owners, work.sessions())))
}

/// A script's commands being played one after the other.
struct Trial<'a> {
    ground: &'a Ground<'a>,
    head: &'a Head,
    cwd: &'a Path,
    scene: Scene,
    is_first: bool,
    head_moved: bool,
    /// An earlier command changes who owns what, or which repository a folder is in.
    lost_track: bool,
    commands_left: usize,
}

impl Trial<'_> {
    fn all(&mut self, invocations: &[Invocation]) -> Result<Option<Refusal>> {
        for (at, invocation) in invocations.iter().enumerate() {
            if self.lost_track {
                break;
            }
            let git = Git::of(invocation);
            let refusal = match self.alias(git.as_ref())? {
                Some(script) => self.all(script.invocations())?,
                None => self.one(git.as_ref(), &invocations[at..])?,
            };
            if refusal.is_some() {
                return Ok(refusal);
            }
            self.pass(invocation, git.as_ref());
        }
        Ok(None)
    }

    /// Judges the first of `rest`.
    fn one(&mut self, git: Option<&Git>, rest: &[Invocation]) -> Result<Option<Refusal>> {
        if self.commands_left == 0 {
            return Ok(None);
        }
        let Some((reading, plan)) = self.plan(&rest[0], git)? else {
            return Ok(None);
        };
        self.ground.furnish(&mut self.scene, &plan.steps)?;
        let before = self.scene.clone();
        let findings = self.scene.play(&plan.steps);
        self.commands_left -= usize::from(git.is_some());
        self.head_moved |= plan
            .steps
            .iter()
            .any(|step| matches!(step, Step::Switch | Step::History(Harm::Drop, _)));
        if findings.is_empty() {
            return Ok(None);
        }
        for need in plan.needs.iter().filter(|_| self.is_first) {
            if !need.is_met(&reading)? {
                self.scene = before;
                return Ok(None);
            }
        }
        let (remedy, details) = self.suggestion(plan, rest)?;
        Ok(Refusal::of_command(
            &findings,
            &remedy,
            &details,
            self.ground.work.sessions(),
        ))
    }

    /// Notes what a command that may run leaves unknown for those after it.
    fn pass(&mut self, invocation: &Invocation, git: Option<&Git>) {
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
            git.command.folder() != Some(&self.ground.checkout().root)
                || !git.command.arguments().is_empty()
        });
        self.lost_track |= has(&["claim", "end"]) || has(&["init"]) && elsewhere;
        self.head_moved |= has(&[
            "commit",
            "merge",
            "pull",
            "rebase",
            "cherry-pick",
            "revert",
            "am",
        ]);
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
        let Some(value) = git.setting(&key).or(self.ground.work.repo()?.setting(&key)) else {
            return Ok(None);
        };
        self.commands_left -= 1;
        Ok(Some(git.alias(&value, &self.ground.checkout().root)))
    }

    /// Where git runs, if that is in this checkout. A folder that is not there yet may become a
    /// checkout of its own.
    fn folder_of(&self, git: &Git) -> Option<RepoPath> {
        let folder = git
            .command
            .folder()
            .filter(|folder| !git.redirected && folder.is_dir())?;
        self.ground.folder(folder)
    }
}

impl<'a> Trial<'a> {
    fn plan<'r>(
        &self,
        invocation: &'r Invocation,
        git: Option<&'r Git>,
    ) -> Result<Option<(Reading<'r>, Plan)>>
    where
        'a: 'r,
    {
        let Some(row) = commands::find(invocation.program(), git.map_or("", Git::verb)) else {
            return Ok(None);
        };
        let command = git.map_or(invocation, |git| &git.command);
        let options = command.options(row.options);
        let folder = match (git, row.name) {
            (Some(git), _) => self.folder_of(git),
            // It can reach into a checkout from outside.
            (None, "rm" | "unlink") => Some(RepoPath::default()),
            (None, _) => {
                let folder = options.value("-C").cloned().unwrap_or(Word::literal("."));
                command
                    .place(&folder)
                    .and_then(|place| self.ground.folder(place.base()))
            }
        };
        // Whatever else onetree is given, it acts as the session that is named.
        let Some(folder) = folder.filter(|_| !options.has_unknown() || row.name == "onetree")
        else {
            return Ok(None);
        };
        let Trial {
            ground,
            head,
            is_first,
            head_moved,
            ..
        } = *self;
        let reading = Reading {
            ground,
            head,
            command,
            git,
            options,
            folder,
            is_first,
            head_moved,
        };
        let plan = (row.plan)(&reading)?;
        Ok(Some((reading, plan)))
    }
}
