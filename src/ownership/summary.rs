//! Who has how much uncommitted work in a file.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::Weave;
use super::change::{Author, ChangeId};
use super::run::{Marks, Run};
use super::version::Body;
use crate::ledger::Occasion;
use crate::session::{Owner, SessionId};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Doubt {
    Unsure,
    Shared,
}

/// Empty for a clean file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// By id, with the user last.
    pub shares: Vec<Share>,
    /// Lines that changed while several commands ran are listed for each.
    pub unsure: Vec<UnsureShare>,
    /// Shared, if the file has both kinds.
    pub doubt: Option<Doubt>,
}

/// Counts of lines. Both are 0 for a change of mode, or of a file that is owned whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub owner: Owner,
    pub added: usize,
    pub removed: usize,
}

/// Lines that changed while a session's command ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnsureShare {
    pub session: SessionId,
    pub command: String,
    pub added: usize,
    pub removed: usize,
    /// Another session's command was running too, and has a share for the same lines.
    pub is_joint: bool,
}

impl UnsureShare {
    /// Why the lines are unsure, in words.
    pub fn cause(&self) -> String {
        let how = if self.is_unattended() {
            " unattended"
        } else {
            ""
        };
        match Occasion::read(&self.command).label {
            "" => "from an edit that was not seen to begin".to_owned(),
            name if self.is_derived() => format!(
                "changed while another session's command ran, and has the new name `{}`",
                crate::text::plain(name)
            ),
            label if self.is_revealed() => format!(
                "git could not see it before `{}`",
                crate::text::plain(label)
            ),
            label => format!("changed while `{}` ran{how}", crate::text::plain(label)),
        }
    }

    pub fn is_revealed(&self) -> bool {
        Occasion::read(&self.command).is_revealed
    }

    pub fn is_derived(&self) -> bool {
        Occasion::is_derived(&self.command)
    }

    pub fn is_unattended(&self) -> bool {
        Occasion::read(&self.command).is_unattended
    }
}

impl Summary {
    /// The owner of all of it, if there is one.
    pub fn sole(&self) -> Option<&Owner> {
        match (&self.shares[..], self.doubt) {
            ([share], None) => Some(&share.owner),
            _ => None,
        }
    }
}

impl Weave {
    pub fn summary(&self) -> Summary {
        let is_shared = self.with_ambiguities(&self.needs()).0.into_iter().any(|(of, on)| {
            matches!((self.changes.owner(of), self.changes.owner(on)), (Some(a), Some(b)) if a != b)
        });
        let mut summary = self.counts();
        summary.doubt = is_shared.then_some(Doubt::Shared).or(summary.doubt);
        summary
    }

    /// [`Self::summary`] without the costly search for shared lines.
    pub fn counts(&self) -> Summary {
        let mut counts = Vec::<(&Author, usize, usize)>::new();
        let mut count = |id: ChangeId, added: usize, removed: usize| {
            let author = self.changes.author(id);
            match counts.iter_mut().find(|it| it.0 == author) {
                Some(it) => *it = (author, it.1 + added, it.2 + removed),
                None => counts.push((author, added, removed)),
            }
        };
        let lines = |run: &Run| run.text.find_iter("\n").count() - run.text.find_iter("\0").count();
        for run in self.runs.iter().filter(|run| !run.marks.is_kept()) {
            let own = matches!(run.marks, Marks { adder: Some(a), remover: Some(b), .. } if self.changes.same_owner(a, b));
            let lines = if own { 0 } else { lines(run) };
            run.marks.added_by().inspect(|&id| count(id, lines, 0));
            run.marks.removed_by().inspect(|&id| count(id, 0, lines));
        }
        for &id in &self.body.by {
            let deleted = self
                .runs
                .iter()
                .filter(|run| self.body.disk == Body::Absent && run.marks.in_head());
            count(id, 0, deleted.map(lines).sum());
        }
        self.executable.by.iter().for_each(|&id| count(id, 0, 0));

        let mut summary = Summary::default();
        for (author, added, removed) in counts {
            match author.clone() {
                Author::Owner(owner) => summary.shares.push(Share {
                    owner,
                    added,
                    removed,
                }),
                Author::Unsure(running) => {
                    let is_joint = author.commands().count() > 1;
                    let share = |(session, command)| UnsureShare {
                        is_joint,
                        session,
                        command,
                        added,
                        removed,
                    };
                    summary.unsure.extend(running.into_iter().map(share));
                }
                Author::Outsider(_) => {}
            }
        }
        summary.shares.sort_by(|a, b| a.owner.cmp(&b.owner));
        summary.doubt = (!summary.unsure.is_empty()).then_some(Doubt::Unsure);
        summary
    }
}
