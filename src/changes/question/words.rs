//! The words for the question: its points by cause, then whole commands that answer it.

use std::collections::BTreeSet;

use super::excerpt::{self, excerpt};
use super::folders::collapse;
use super::{Point, Question, Reason, Size};
use crate::changes::Request;
use crate::debug::OrLog;
use crate::ledger::Cause;
use crate::ownership::{Doubt, DoubtfulLine, Stop};
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;
use crate::work::Work;

/// The most lines that the points take, so that a whole refusal stays under 30.
const POINT_LINES: usize = 16;
const FILES_SHOWN: usize = 8;
/// For each file.
const EXCERPT_LINES: usize = 8;

/// The points of one cause, as a person is asked about them.
pub struct Prompt {
    pub text: String,
    pub paths: Vec<RepoPath>,
    pub can_take: bool,
}

/// Points with one cause.
struct Group<'a> {
    cause: String,
    points: Vec<&'a Point>,
}

struct Words<'a> {
    question: &'a Question,
    work: &'a Work,
    request: &'a Request,
}

impl Question {
    /// All of it, for a command that stops.
    pub(super) fn stop(&self, work: &Work, request: &Request) -> String {
        let is_about_owners = |point: &Point| {
            point.reason.is_about_owner() || matches!(point.reason, Reason::Lines(_))
        };
        let why = match self.points.iter().any(is_about_owners) {
            true => "some lines are not clearly yours",
            false => "the result would not be whole",
        };
        format!(
            "nothing was done, because {why}:\n{}",
            self.body(work, request)
        )
    }

    /// The points and the commands, for under a heading.
    pub fn body(&self, work: &Work, request: &Request) -> String {
        let words = self.words(work, request);
        [words.points(), words.waits(), words.commands()]
            .concat()
            .join("\n")
    }

    /// The first cause that is open.
    pub fn prompt(&self, work: &Work, request: &Request) -> Option<Prompt> {
        let words = self.words(work, request);
        let group = words.groups().into_iter().next()?;
        let paths = Vec::from_iter(group.points.iter().map(|point| point.path.clone()));
        // One answer is for all that is open in a file.
        let mut part = self.clone();
        part.narrow(|path| paths.contains(path));
        let words = part.words(work, request);
        Some(Prompt {
            text: [words.points(), words.waits()].concat().join("\n"),
            can_take: part.points.iter().all(|point| point.reason.can_take()),
            paths,
        })
    }

    fn words<'a>(&'a self, work: &'a Work, request: &'a Request) -> Words<'a> {
        Words {
            question: self,
            work,
            request,
        }
    }
}

impl Words<'_> {
    fn reasons(&self) -> impl Iterator<Item = &Reason> {
        self.question.points.iter().map(|point| &point.reason)
    }

    fn names<'o>(&self, owners: impl IntoIterator<Item = &'o Owner>) -> String {
        self.work.sessions().names(owners)
    }

    fn groups(&self) -> Vec<Group<'_>> {
        let mut groups = Vec::<Group>::new();
        for point in &self.question.points {
            let cause = self.cause(point);
            match groups.iter_mut().find(|group| group.cause == cause) {
                Some(group) => group.points.push(point),
                None => groups.push(Group {
                    cause,
                    points: vec![point],
                }),
            }
        }
        groups
    }

    /// What follows the names of the files.
    fn cause(&self, Point { path, reason }: &Point) -> String {
        match reason {
            Reason::Unsure {
                cause, is_revealed, ..
            } if *is_revealed || self.request.owner == Owner::User => {
                format!("{cause}; take it only if you made it")
            }
            Reason::Unsure { cause, .. } => {
                format!("{cause}; take it only if that is where it came from")
            }
            Reason::Predecessor(owner) => format!(
                "uncommitted work of the conversation that this one replaced ({})",
                self.work.sessions().label(owner)
            ),
            Reason::Lines(stop) if stop.is_corrected => format!(
                "{} corrected your lines; --take commits them as they are on disk, --leave as you wrote them",
                match self.has_unsure_lines(path) {
                    true => "the user, or a command that ran meanwhile,",
                    false => "the user",
                }
            ),
            Reason::Lines(stop) => match stop.doubt {
                Doubt::Shared => format!("shared with {}", self.names(&stop.with)),
                Doubt::Unsure => "unsure who made these changes".to_owned(),
            },
            Reason::Dependencies(owners) => format!(
                "also holds the uncommitted dependencies of {}; --take commits those too, with their lines in the manifest",
                self.names(owners)
            ),
            Reason::Needs {
                what,
                owners,
                can_take,
                ..
            } => {
                let take = if *can_take {
                    "; --take brings it along"
                } else {
                    ""
                };
                format!(
                    "needs {what}, which is uncommitted work of {}{take}",
                    self.names(owners)
                )
            }
            Reason::Locked {
                what,
                owners,
                can_take,
                ..
            } => format!(
                "was made from {what}, which is uncommitted work of {}; {}--leave keeps the lock file for their commit",
                self.names(owners),
                if *can_take {
                    "--take brings that along, "
                } else {
                    ""
                }
            ),
            Reason::NeededBy(by) => {
                format!("was not named, but {} needs it", self.request.name(by))
            }
            Reason::UsedBy(by) => format!("your lines in {} need it", self.request.name(by)),
            Reason::Wiped { cause, can_restore } => format!(
                "work of yours was removed {}, and {}",
                self.how(cause),
                match can_restore {
                    true => "is not back",
                    false => "`onetree restore` met a conflict; write it again, then leave",
                }
            ),
        }
    }

    /// Those that are not the caller's are split like the user's, but may be a command's.
    fn has_unsure_lines(&self, path: &RepoPath) -> bool {
        let file = self.work.owners().file(path).or_log();
        file.is_some_and(|file| !file.weave.counts().unsure.is_empty())
    }

    fn how(&self, Cause { by, command }: &Cause) -> String {
        match (by, command) {
            (Some(_), Some(command)) => format!("while `{}` ran", text::plain(command)),
            (Some(by), None) => format!("by a write of {}", self.names([by])),
            (None, _) => "outside any session's call".to_owned(),
        }
    }

    fn points(&self) -> Vec<String> {
        let groups = self.groups();
        let shown = match groups.len() > POINT_LINES {
            true => POINT_LINES - 1,
            false => groups.len(),
        };
        let excerpts = groups
            .iter()
            .filter(|group| group.lines().next().is_some())
            .count();
        let room = POINT_LINES.saturating_sub(groups.len()) / excerpts.max(1);
        let mut lines = Vec::new();
        for group in &groups[..shown] {
            lines.push(format!("  {}: {}", self.files(&group.points), group.cause));
            let label = |path| match group.points.len() {
                1 => String::new(),
                _ => self.request.name(path) + ":",
            };
            let files = Vec::from_iter(group.lines().map(|(path, it)| (label(path), it)));
            lines.extend(excerpt(&files, room.min(EXCERPT_LINES * files.len())));
        }
        if shown < groups.len() {
            let rest = groups[shown..].iter().flat_map(|group| &group.points);
            let rest = self.files(&Vec::from_iter(rest.copied()));
            lines.push(format!("  {rest}: for other such reasons"));
        }
        lines
    }

    fn files(&self, points: &[&Point]) -> String {
        let paths = BTreeSet::from_iter(points.iter().map(|point| &point.path));
        let name = |(path, count): (RepoPath, usize)| {
            let here = points.iter().filter(|point| point.path == path);
            let sizes = here.filter_map(|point| match point.reason {
                Reason::Unsure { size, .. } => Some(size),
                _ => None,
            });
            let note = match sizes.reduce(Size::and) {
                _ if count > 1 => format!("/ ({count} files)"),
                Some(Size::New) => " (new)".to_owned(),
                Some(Size::Deleted) => " (deleted)".to_owned(),
                Some(Size::Lines(added, removed)) if added + removed > 0 => {
                    format!(" (+{added} -{removed})")
                }
                _ => String::new(),
            };
            self.request.name(&path) + &note
        };
        text::list(collapse(&paths, []).into_iter().map(name), FILES_SHOWN)
    }

    /// Who could settle it by committing, and what to do if they are not coming back.
    fn waits(&self) -> Vec<String> {
        let awaited = BTreeSet::from_iter(self.reasons().flat_map(Reason::awaited));
        let first = BTreeSet::from_iter(self.reasons().flat_map(Reason::first));
        let told = match awaited.iter().all(|owner| owner.session().is_some()) {
            true if awaited.len() > 1 => ", and are told that you are waiting",
            true => ", and is told that you are waiting",
            false => "",
        };
        let mut lines = Vec::new();
        if !awaited.is_empty() {
            let names = self.names(awaited.iter().copied());
            let mut points = self.question.points.iter();
            lines.push(match points.any(|it| self.question.has_to_wait(it)) {
                true => format!("{names} must commit first{told}."),
                false => format!("If you take all of these lines, {names} must commit first."),
            });
        } else if self.reasons().all(|reason| !reason.first().is_empty()) {
            let names = self.names(first.iter().copied());
            lines.push(format!(
                "It is also settled once {names} {} committed first.",
                has(first.len())
            ));
        }
        let shared = self.reasons().flat_map(|reason| match reason {
            Reason::Lines(stop) => &stop.with[..],
            _ => &[],
        });
        let others = BTreeSet::from_iter(shared.chain(awaited.iter().copied()));
        let idle = others
            .into_iter()
            .filter_map(|owner| self.work.sessions().if_abandoned(owner));
        lines.extend(idle.take(2).map(|line| line + "."));
        if awaited.contains(&Owner::User) {
            let claim = format!("{} claim --from user PATH", self.request.program);
            lines.push(format!(
                "If the user wants their part in your commit, `{claim}` makes it yours."
            ));
        }
        lines
    }

    fn commands(&self) -> Vec<String> {
        let paths = |test: &dyn Fn(&Reason) -> bool| {
            let points = self.question.points.iter();
            BTreeSet::from_iter(points.filter(|it| test(&it.reason)).map(|it| &it.path))
        };
        let restores =
            |it: &Reason| matches!(it, Reason::Wiped { can_restore, .. } if *can_restore);
        let (all, wiped) = (paths(&|_| true), paths(&restores));
        let awaited = BTreeSet::from_iter(self.reasons().flat_map(Reason::awaited));
        let lost = paths(&|it| !it.can_take() && !restores(it) && it.awaited().is_empty());
        let take = &paths(&Reason::can_take) - &lost;

        let (mut lines, leave) = (Vec::new(), self.collapsed(&all));
        // Numbers that did not fit must not be given again.
        let (mut again, unsure) = (
            self.request.clone(),
            paths(&|it| matches!(it, Reason::Unsure { .. })),
        );
        again.take_lines.retain(|(path, _)| !unsure.contains(path));
        if leave.len() > 1 {
            lines.push(
                "Each path is answered on its own, so --take and --leave can be mixed.".into(),
            );
        }
        let takes_need = |it: &Reason| matches!(it, Reason::Needs { can_take: true, .. });
        let both = &paths(&takes_need)
            & &paths(&|it| it.is_about_owner() || matches!(it, Reason::Lines(_)));
        if let Some(path) = both.first() {
            let path = path.operand(&self.request.folder);
            lines.push(format!(
                "`--take {path} --leave {path}` brings what your lines there need, and leaves the doubtful ones."
            ));
        }
        lines.extend(self.how_to_take_a_part());
        if !take.is_empty() || !wiped.is_empty() || !awaited.is_empty() {
            let (purpose, restore) = match wiped.is_empty() {
                true if take.is_empty() => ("To go on", String::new()),
                true => ("To include it", String::new()),
                false => (
                    "To bring your work back and include it",
                    format!("{} restore && ", self.request.program),
                ),
            };
            let when = match awaited.is_empty() {
                true => String::new(),
                false => format!(
                    ", once {} {} committed",
                    self.names(awaited.iter().copied()),
                    has(awaited.len())
                ),
            };
            let flags = self.request.operands("--take ", &self.collapsed(&take))
                + &self.request.operands("--leave ", &self.collapsed(&lost));
            lines.push(format!("{purpose}{when}:"));
            lines.push(format!("    {restore}{}", again.command(&flags)));
        }
        let breaks = |it: &Reason| {
            matches!(
                it,
                Reason::Needs { .. } | Reason::NeededBy(_) | Reason::UsedBy(_)
            )
        };
        lines.push(match self.reasons().any(breaks) {
            true => "To go on without it, although the commit may then not build:".into(),
            false => "To go on without it:".into(),
        });
        let leave = self.request.operands("--leave ", &leave);
        lines.push(format!("    {}", again.command(&leave)));
        lines
    }

    fn how_to_take_a_part(&self) -> Option<String> {
        self.question.points.iter().find_map(|point| match &point.reason {
            Reason::Unsure { .. } if self.request.lines_taken(&point.path).next().is_some() => {
                Some("No range was taken: the lines have moved, or one holds none of them or cuts through a replacement.".to_owned())
            }
            Reason::Unsure { lines, .. } if lines.len() > 1 => {
                let first = excerpt::numbers(excerpt::places(lines).next()?);
                let option = self.request.taking(&point.path, &first);
                Some(format!("`--take FILE` includes only these lines. If just some are yours, give each range of them, as in `{option}`."))
            }
            _ => None,
        })
    }

    /// A folder stands for its files only if that answers nothing else.
    fn collapsed(&self, paths: &BTreeSet<&RepoPath>) -> Vec<RepoPath> {
        let mut others = self.work.ledger().paths();
        others.retain(|path| !paths.contains(path) && self.may_be_in_doubt(path));
        let asked = self.question.points.iter().map(|point| &point.path);
        let asked = asked.filter(|path| !paths.contains(path));
        let collapsed = collapse(paths, others.iter().chain(asked)).into_iter();
        collapsed.map(|(path, _)| path).collect()
    }

    /// Whether an answer that covered this file could bring something of it in.
    fn may_be_in_doubt(&self, path: &RepoPath) -> bool {
        let (log, caller) = (self.work.live_log_of(path), &self.request.owner);
        let is_callers = |id| {
            log.last()
                .is_some_and(|it| log.is_solely(id, it.state.image))
        };
        let is_settled = self.request.covers(path) && caller.session().is_some_and(is_callers);
        !(log.is_empty() || is_settled)
    }
}

impl Group<'_> {
    /// The files that have lines to show.
    fn lines(&self) -> impl Iterator<Item = (&RepoPath, &[DoubtfulLine])> {
        self.points.iter().filter_map(|point| match &point.reason {
            Reason::Lines(Stop { lines, .. }) | Reason::Unsure { lines, .. }
                if !lines.is_empty() =>
            {
                Some((&point.path, &lines[..]))
            }
            _ => None,
        })
    }
}

fn has(owners: usize) -> &'static str {
    if owners == 1 { "has" } else { "have" }
}
