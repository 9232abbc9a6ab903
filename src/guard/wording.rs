//! Findings in words, as `would remove uncommitted work of «Pets» (a.ts)`.

use std::collections::BTreeMap;

use super::finding::{Finding, Harm, Object};
use crate::path::RepoPath;
use crate::session::Sessions;
use crate::{limits, text};

/// `findings` are of one kind, and there is one at least.
pub fn doing(findings: &[Finding], folder: &RepoPath, sessions: &Sessions) -> String {
    let (first, whom) = (&findings[0], victims(findings, folder, sessions));
    let named = match &first.object {
        Object::Named(name) => text::plain(name),
        _ => String::new(),
    };
    let doing = match first.harm {
        Harm::Interrupt => {
            return format!(
                "would end or alter the {named} that {} has in progress",
                sessions.name(&first.owner)
            );
        }
        Harm::Empty => {
            return "would commit the deletion of most files, because git's index has lost its entries".into();
        }
        Harm::Misplace => {
            return format!("would commit on another branch than {named}, where you last were");
        }
        Harm::Unknown => {
            "is too long or too deeply nested to be checked, and may harm uncommitted work of"
        }
        Harm::ActAs => "would act in the name of",
        Harm::Switch => "would change the branch under",
        Harm::Drop => "would drop commits of",
        Harm::Rewrite => "would rewrite commits of",
        Harm::Remove => "would remove uncommitted work of",
        Harm::Destroy => "would destroy files, too large or too many to copy, of",
        Harm::Erase => "would erase uncommitted changes of",
        Harm::Undo => "would undo a recent commit of",
        Harm::Unstash => "would take the stash entry of",
        Harm::Hide => "would take off the disk uncommitted work of",
        Harm::Commit => "would commit the work of",
        Harm::Revert => "would commit an outdated index, and so revert",
        Harm::Stage => "would stage the work of",
        Harm::Hook => {
            "would run the pre-commit hook, which may shelve or change uncommitted work of"
        }
    };
    format!("{doing} {whom}")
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
                Object::Unsure(path) => {
                    Some(format!("perhaps {}", text::plain(path.seen_from(folder))))
                }
                Object::Commit(id) => Some(id.0.to_hex_with_len(7).to_string()),
                Object::Named(name) => Some(text::plain(name)),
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

pub fn listed(items: &[String], separator: &str) -> String {
    let (shown, rest) = items.split_at(items.len().min(limits::REFUSAL_NAMES));
    match rest.len() {
        0 => shown.join(separator),
        more => format!("{} and {more} more", shown.join(separator)),
    }
}
