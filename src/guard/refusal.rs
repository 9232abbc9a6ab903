//! The wording of a refusal.

use std::collections::BTreeMap;
use std::fmt;

use super::remedy::{Details, Remedy};
use super::verdict::{Finding, Harm, Object};
use crate::path::RepoPath;
use crate::session::{Owner, Sessions};
use crate::{limits, text};

/// Why a call must not run, and what to run instead.
#[derive(Debug, Clone)]
pub struct Refusal {
    what: String,
    /// What to do if the neighbour is not coming back.
    idle: Option<String>,
    purpose: &'static str,
    command: String,
}

impl Refusal {
    /// `findings` are all of one kind of harm; `None` if there are none.
    pub(super) fn of_command(
        findings: &[Finding],
        remedy: &Remedy,
        details: &Details,
        sessions: &Sessions,
    ) -> Option<Refusal> {
        let harm = findings.first()?.harm;
        let mut theirs: Vec<&RepoPath> = findings.iter().filter_map(Finding::file).collect();
        theirs.dedup();
        let (purpose, command) = remedy.suggest(harm, &theirs, details);
        let whom = victims(
            findings,
            &details.folder.clone().unwrap_or_default(),
            sessions,
        );
        let doing = match harm {
            Harm::ActAs => "would act in the name of",
            Harm::Switch => "would change the branch under",
            Harm::Drop => "would drop commits of",
            Harm::Rewrite => "would rewrite commits of",
            Harm::Remove => "would remove uncommitted work of",
            Harm::Hide => "would take off the disk uncommitted work of",
            Harm::Commit => "would commit the work of",
            Harm::Revert => "would commit an outdated index, and so revert",
            Harm::Stage => "would stage the work of",
            Harm::Hook => {
                "would run the pre-commit hook, which may shelve or change uncommitted work of"
            }
        };
        let refused = text::one_line(&details.command, limits::REFUSED_COMMAND_CHARS);
        Some(Refusal {
            what: format!("`{refused}` {doing} {whom}"),
            idle: findings.iter().find_map(|Finding { owner, .. }| {
                (sessions.if_abandoned(owner)).or_else(|| sessions.if_silent(owner))
            }),
            purpose,
            command,
        })
    }

    /// `file` is the path as the caller would type it.
    pub(super) fn of_overwrite(file: &str, owners: &[Owner], sessions: &Sessions) -> Refusal {
        let names: Vec<String> = owners.iter().map(|owner| sessions.name(owner)).collect();
        Refusal {
            what: format!(
                "writing the whole of {file} would erase uncommitted changes of {}",
                names.join(" and ")
            ),
            idle: None,
            purpose: "Read the file again, then make your change and keep theirs",
            command: format!("cat {file}"),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refusal {
            what,
            idle,
            purpose,
            command,
        } = self;
        writeln!(f, "refused on purpose, and nothing ran: {what}.")?;
        idle.iter().try_for_each(|idle| writeln!(f, "{idle}."))?;
        write!(
            f,
            "onetree guards other sessions' work in this checkout; do not work around it. {purpose}:\n    {command}"
        )
    }
}

/// As `«Pets» (a.ts, b.ts and 2 more) and another session (c.ts)`.
fn victims(findings: &[Finding], folder: &RepoPath, sessions: &Sessions) -> String {
    let mut by_name: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for finding in findings {
        by_name
            .entry(sessions.name(&finding.owner))
            .or_default()
            .extend(match &finding.object {
                Object::File(path) => Some(text::plain(path.seen_from(folder))),
                Object::Commit(id) => Some(id.0.to_hex_with_len(7).to_string()),
                Object::Session => None,
            });
    }
    let each = by_name.into_iter().map(|(name, mut objects)| {
        objects.sort_unstable();
        objects.dedup();
        if objects.is_empty() {
            name
        } else {
            format!("{name} ({})", listed(&objects, ", "))
        }
    });
    listed(&each.collect::<Vec<_>>(), " and ")
}

fn listed(items: &[String], separator: &str) -> String {
    let (shown, rest) = items.split_at(items.len().min(limits::REFUSAL_NAMES));
    match rest.len() {
        0 => shown.join(separator),
        more => format!("{} and {more} more", shown.join(separator)),
    }
}
