//! Which changes cannot be committed without which. Read from the weave each time, so a commit or
//! a claim settles it with no bookkeeping. A need between two owners is what makes lines shared.

use std::collections::BTreeMap;

use super::change::{ChangeId, Ids};
use super::hunk::{self, Role};
use super::kind::Kind;
use super::touch::touching;
use super::version::Body;
use super::{Weave, moves, run};

/// Pairs of a change and one that it needs.
#[derive(Default)]
pub(super) struct Needs(pub Vec<(ChangeId, ChangeId)>);

impl Needs {
    /// These changes and all that they need.
    pub fn needed(&self, ids: Ids) -> Ids {
        reach(ids, self.0.iter().copied())
    }

    /// These changes and all that need them.
    pub fn needing(&self, ids: Ids) -> Ids {
        reach(ids, self.0.iter().map(|&(of, on)| (on, of)))
    }
}

/// `seeds` and all that can be reached from them along `edges`.
fn reach(seeds: Ids, edges: impl Iterator<Item = (ChangeId, ChangeId)>) -> Ids {
    let mut next = BTreeMap::<_, Vec<_>>::new();
    for (from, to) in edges {
        next.entry(from).or_default().push(to);
    }
    let (mut pending, mut reached) = (Vec::from_iter(seeds.iter().copied()), seeds);
    while let Some(id) = pending.pop() {
        pending.extend(
            next.remove(&id)
                .into_iter()
                .flatten()
                .filter(|&id| reached.insert(id)),
        );
    }
    reached
}

impl Weave {
    /// Empty when all the work is one owner's, since then nothing can be split.
    pub(super) fn needs(&self) -> Needs {
        if !self.has_several_owners() {
            return Needs::default();
        }
        let (live, mut needs) = (Ids::from_iter(self.live_changes()), Vec::new());
        let mut need = |of, on| needs.extend((of != on).then_some((of, on)));
        // All in a new file needs the file. Of a file that is not text there is only one version.
        for &of in &live {
            for &on in &self.body.by {
                need(of, on);
                if self.body.disk != Body::Text {
                    need(on, of);
                }
            }
        }
        if self.kind == Kind::Lock {
            let turns = live.iter().filter(|id| !self.body.by.contains(id));
            turns
                .clone()
                .skip(1)
                .zip(turns)
                .for_each(|(&of, &on)| need(of, on));
            return Needs(needs);
        }
        let lines = run::outline(&self.runs);
        let roles = hunk::roles(&lines, self.kind);
        for (line, &role) in lines.iter().zip(&roles) {
            if let (Some(on), Some(of)) = (line.marks.adder, line.marks.remover)
                && role != Role::Absent
                && !role.is_extended()
            {
                need(of, on);
            }
        }
        // The second half of a move, alone, would lose code or double it.
        for (cut, pasted) in moves::cut_and_pasted(&lines) {
            if self.changes.same_owner(cut, pasted) {
                need(cut.max(pasted), cut.min(pasted));
            }
        }
        for hunk in hunk::hunks(&lines, &roles) {
            touching(&hunk, &self.changes, self.kind, &mut need);
        }
        Needs(needs)
    }

    /// Adds the pairs that could not be told apart for certain, although each can stand alone.
    pub(super) fn with_ambiguities(&self, needs: &Needs) -> Needs {
        let live: Ids = self.live_changes().collect();
        let ambiguous = live.iter().flat_map(|&of| {
            let others = self.changes.get(of).ambiguous_with.iter();
            others
                .filter(|on| live.contains(on))
                .map(move |&on| (of, on))
        });
        Needs(ambiguous.chain(needs.0.iter().copied()).collect())
    }

    /// Changes that added lines, none of which is on disk any more.
    pub(super) fn rewritten_away(&self) -> Ids {
        let adding = |on_disk: bool| {
            let runs = self
                .runs
                .iter()
                .filter(move |run| run.marks.on_disk() == on_disk);
            runs.filter_map(|run| run.marks.added_by()).collect::<Ids>()
        };
        let (showing, mut gone) = (adding(true), adding(false));
        gone.retain(|id| !showing.contains(id));
        if !gone.is_empty() {
            let has_lines =
                |id: ChangeId| showing.iter().any(|&it| self.changes.same_owner(it, id));
            gone.extend(self.body.by.iter().filter(|&&id| !has_lines(id)));
        }
        gone
    }
}
