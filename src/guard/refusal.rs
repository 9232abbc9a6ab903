//! A refusal of each kind: what it names, and what it offers.

use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::context::GuardContext;
use super::finding::{Finding, Harm, Object};
use super::objection::Objection;
use super::remedy::{Details, NONE_IS_YOURS, Remedy};
use super::wording::{doing, listed};
use crate::changes::{Offer, Omission, Substitute, Typed};
use crate::debug::OrLog;
use crate::error::Result;
use crate::ledger::Stamp;
use crate::path::RepoPath;
use crate::session::{Owner, Sessions};
use crate::shell::{Git, Invocation};
use crate::{limits, text};

const SKIPPED_WRITES: &str = "What came before it did not run either, so run that again first";

/// Why a call must not run, and what to run instead.
#[derive(Debug, Clone)]
pub struct Refusal {
    what: Vec<String>,
    /// What it is for. If the first is refused only once, all are.
    findings: Vec<Finding>,
    /// What else to know first, as what to do if the neighbour is not coming back.
    notes: Vec<String>,
    purpose: &'static str,
    offer: Offer,
    /// Whether it offers a commit, and if so whether that amends.
    amends: Option<bool>,
}

impl Refusal {
    fn new(
        what: Vec<String>,
        findings: Vec<Finding>,
        purpose: &'static str,
        command: String,
    ) -> Self {
        Refusal {
            what,
            findings,
            notes: Vec::new(),
            purpose,
            offer: Offer::Command(command),
            amends: None,
        }
    }

    /// There is one finding at least, and the worst comes first.
    pub(super) fn of_command(
        refused: &str,
        findings: &[Finding],
        remedy: &Remedy,
        details: &Details,
        sessions: &Sessions,
    ) -> Refusal {
        let Finding { harm, once, .. } = findings[0];
        let worst = Vec::from_iter(findings.iter().filter(|it| it.harm == harm).cloned());
        let (purpose, command) = remedy.suggest(&Finding::files(&worst), details);
        // A second try runs, so the first has to hear all that it would do.
        let findings = if once { findings } else { &worst };
        let folder = details.folder.clone().unwrap_or_default();
        let refused = text::one_line(refused, limits::REFUSED_COMMAND_CHARS);
        let is_said = |it: &Finding| {
            it.harm == Harm::Stage
                && harm == Harm::Commit
                && worst.iter().any(|other| other.object == it.object)
        };
        let kinds = findings.chunk_by(|a, b| a.harm == b.harm);
        let kinds = kinds.filter(|kind| !kind.iter().all(is_said));
        let idle = findings.iter().find_map(|Finding { owner, .. }| {
            (sessions.if_abandoned(owner)).or_else(|| sessions.if_silent(owner))
        });
        let commits = matches!(remedy, Remedy::Commit | Remedy::Amend);
        let skipped = (details.follows_writes
            && (commits || matches!(remedy, Remedy::Finish { .. })))
        .then(|| SKIPPED_WRITES.to_owned());
        let what = kinds.map(|it| format!("`{refused}` {}", doing(it, &folder, sessions)));
        Refusal {
            notes: idle.into_iter().chain(skipped).collect(),
            amends: commits.then_some(matches!(remedy, Remedy::Amend)),
            ..Refusal::new(what.collect(), findings.to_vec(), purpose, command)
        }
    }

    /// No second try runs. The way on may be the same push, so this names all that it would remove too.
    pub(super) fn of_push(
        push: &Invocation,
        objection: &Objection,
        findings: &[Finding],
        sessions: &Sessions,
        (purpose, command): (&'static str, String),
    ) -> Refusal {
        let push = text::one_line(&push.to_string(), limits::REFUSED_COMMAND_CHARS);
        let kinds = findings.chunk_by(|a, b| a.harm == b.harm);
        let harms = kinds.map(|it| doing(it, &RepoPath::default(), sessions));
        let what = [objection.to_string()].into_iter().chain(harms);
        let what = what.map(|it| format!("`{push}` {it}"));
        Refusal::new(what.collect(), Vec::new(), purpose, command)
    }

    /// For a call that is past a limit, if anybody else has uncommitted work.
    pub(super) fn of_unjudged(context: &GuardContext) -> Result<Option<Refusal>> {
        for path in context.paths() {
            if let Some(owner) = context.erased_by(path, None)?.pop() {
                let findings = vec![Finding::once(Harm::Unknown, owner, Object::Session)];
                let doing = doing(&findings, &RepoPath::default(), context.work.sessions());
                let purpose = "Shorter commands are checked. To see whose work is where";
                let what = vec![format!("this {doing}")];
                return Ok(Some(Refusal::new(
                    what,
                    findings,
                    purpose,
                    "onetree status".into(),
                )));
            }
        }
        Ok(None)
    }

    /// Paths are shown as seen from `cwd`.
    pub(super) fn of_overwrites(
        findings: Vec<Finding>,
        context: &GuardContext,
        cwd: &Path,
    ) -> Option<Refusal> {
        let operand = |path: &RepoPath| match context.folder(cwd) {
            Some(folder) => path.operand(&folder),
            None => text::shell_word(context.checkout().absolute(path).as_os_str().as_bytes()),
        };
        let mut files = Vec::from_iter(findings.iter().filter_map(Finding::file).map(operand));
        files.dedup();
        let what = findings
            .chunk_by(|a, b| (a.harm, &a.object) == (b.harm, &b.object))
            .filter_map(|same| {
                let whole = Vec::from_iter(same.iter().map(|it| Finding {
                    object: Object::Session,
                    ..it.clone()
                }));
                let doing = doing(&whole, &RepoPath::default(), context.work.sessions());
                Some(format!(
                    "writing the whole of {} {doing}",
                    operand(same[0].file()?)
                ))
            });
        let what = Vec::from_iter(what);
        let mut paths = findings.iter().filter_map(Finding::file);
        let command = match paths.all(|it| context.checkout().absolute(it).exists()) {
            true => format!("cat {}", files.join(" ")),
            // What would be erased is a deletion.
            false => "git status --short".to_owned(),
        };
        let purpose = "Read the file again, then make your change and keep theirs";
        (!findings.is_empty()).then(|| Refusal::new(what, findings, purpose, command))
    }

    /// For ignored files that would go with no copy. Those that a session has changed while it was
    /// alone are taken for its own.
    pub(super) fn of_uncopied(
        paths: &[RepoPath],
        context: &GuardContext,
        cwd: &Path,
    ) -> Option<Refusal> {
        let sessions = context.work.sessions();
        let began = sessions.began(context.caller).on_system_clock();
        let is_older = |path: &&RepoPath| {
            let found = context.checkout().absolute(path).symlink_metadata();
            found.is_ok_and(|it| Stamp::from(&it).modified < began)
                || sessions.neighbours(context.caller).next().is_some()
        };
        let finding =
            |path: &RepoPath| Finding::once(Harm::Destroy, Owner::User, Object::File(path.clone()));
        let findings = Vec::from_iter(paths.iter().filter(is_older).map(finding));
        let first = context.checkout().absolute(findings.first()?.file()?);
        let doing = doing(
            &findings,
            &context.folder(cwd).unwrap_or_default(),
            sessions,
        );
        let look = format!("ls -ld {}", text::shell_word(first.as_os_str().as_bytes()));
        let purpose = "To see what would be lost for good";
        Some(Refusal::new(
            vec![format!("this {doing}")],
            findings,
            purpose,
            look,
        ))
    }

    /// For a `git commit` that harms nobody, and may not be whole.
    pub(super) fn of_omission(omission: &Omission, context: &GuardContext, cwd: &Path) -> Refusal {
        let paths = &omission.paths;
        let folder = context.folder(cwd).unwrap_or_default();
        let names = paths.iter().map(|it| text::plain(it.seen_from(&folder)));
        let names = text::list(names, limits::REFUSAL_NAMES);
        let what = format!("`git commit` would leave out changes to {names} that may belong in it");
        let finding = |path| Finding::once(Harm::Commit, Owner::User, Object::File(path));
        let findings = Vec::from_iter(paths.iter().cloned().map(finding));
        let purpose = "To commit your work whole (no git add needed)";
        Refusal {
            notes: Vec::from_iter(omission.follows_writes.then(|| SKIPPED_WRITES.to_owned())),
            amends: Some(false),
            ..Refusal::new(vec![what], findings, purpose, "onetree commit".into())
        }
    }

    /// One refusal for two that each hold for the first try only, with the first one's advice.
    pub(super) fn both(first: Option<Refusal>, second: Option<Refusal>) -> Option<Refusal> {
        [first, second]
            .into_iter()
            .flatten()
            .reduce(|mut first, second| {
                first.what.extend(second.what);
                first.findings.extend(second.findings);
                first
            })
    }

    /// Gives a commit that it offers the script's files, message and options, and its question.
    pub(super) fn fit_commit(&mut self, typed: &Typed, omitted: &[RepoPath]) {
        let Some(amend) = self.amends else { return };
        let mut gits = typed.script.invocations().iter().filter_map(Git::of);
        let pushes = gits.any(|git| git.verb() == "push");
        self.notes.extend(
            pushes.then(|| "The push is not part of what follows, so run it afterwards".to_owned()),
        );
        let look = Offer::Command("onetree status".into());
        (self.purpose, self.offer) = match typed.substitute(amend, omitted).or_log() {
            Some(Substitute::Commit(offer)) => (self.purpose, offer),
            Some(Substitute::WithoutFiles {
                command,
                skips_hooks,
            }) => (
                match skips_hooks {
                    true => {
                        "To do the same with no file, and without the pre-commit and commit-msg hooks"
                    }
                    false => "To do the same with no file",
                },
                Offer::Command(command),
            ),
            Some(Substitute::NoWork) => (NONE_IS_YOURS, look),
            Some(Substitute::NoneChosen) | None => (
                "To commit files of yours, name them to `onetree commit`. To see which are yours",
                look,
            ),
        };
    }

    pub(super) fn with_note(mut self, note: Option<&str>) -> Refusal {
        self.notes.extend(note.map(str::to_owned));
        self
    }

    /// What it is for, if a second try runs.
    pub(super) fn only_once_for(&self) -> Option<&[Finding]> {
        self.findings.first()?.once.then_some(&self.findings)
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refusal {
            what,
            notes,
            purpose,
            offer,
            ..
        } = self;
        writeln!(
            f,
            "refused on purpose, and nothing ran: {}.",
            listed(what, "; ")
        )?;
        notes.iter().try_for_each(|note| writeln!(f, "{note}."))?;
        let rule = match self.only_once_for() {
            Some(_) => "If the user asked for just that, do the same again, and it will run.",
            None => "onetree guards other sessions' work in this checkout; do not work around it.",
        };
        match offer {
            Offer::Command(command) => write!(f, "{rule} {purpose}:\n    {command}"),
            Offer::Question(body) => write!(f, "{rule} {purpose}, decide on these:\n{body}"),
        }
    }
}
