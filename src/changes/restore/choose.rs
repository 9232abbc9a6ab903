//! What one `restore` brings back, of all that is missing.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Missing;
use crate::ledger::Attempt;
use crate::path::RepoPath;
use crate::session::{Owner, Sessions};

/// Who asks for work back.
pub struct Restorer<'a> {
    pub owner: &'a Owner,
    /// A person with no part in any loss gets them all back.
    pub is_person: bool,
    /// Empty for the whole checkout.
    pub paths: &'a [RepoPath],
}

impl Missing {
    /// Whether this owner's work went by another's doing, and in no targeted edit.
    fn is_loss_of(&self, owner: &Owner) -> bool {
        self.removal.losers.contains(owner)
    }

    fn only(&self, test: impl Fn(&Owner) -> bool) -> Option<Self> {
        let owners = Vec::from_iter(self.owners.iter().filter(|owner| test(owner)).cloned());
        (!owners.is_empty()).then(|| Self {
            owners,
            ..self.clone()
        })
    }
}

impl Restorer<'_> {
    /// Newest first, as `missing` is.
    pub fn choose(&self, missing: &[Missing], sessions: &Sessions) -> Vec<Missing> {
        let is_caller = |owner: &Owner| {
            let mut parents = owner
                .session()
                .into_iter()
                .flat_map(|id| sessions.ancestors(id));
            let mut replaced = self
                .owner
                .session()
                .into_iter()
                .flat_map(|id| sessions.predecessors(id));
            owner == self.owner
                || parents.any(|id| Some(id) == self.owner.session())
                || replaced.any(|id| Some(id) == owner.session())
        };
        let concerns_caller = |it: &Missing, owner: &Owner| {
            is_caller(owner)
                || it
                    .removal
                    .causes
                    .iter()
                    .any(|cause| cause.by.as_ref().is_some_and(is_caller))
        };
        let those = |test: &dyn Fn(&Missing, &Owner) -> bool| {
            Vec::from_iter(
                missing
                    .iter()
                    .filter_map(|it| it.only(|owner| test(it, owner))),
            )
        };
        if self.paths.is_empty() {
            // A conflict is reported once, and tried again only for a path.
            let is_new_loss = |it: &Missing, owner: &Owner| {
                it.is_loss_of(owner) && !it.removal.attempt_was(owner, Attempt::Conflict)
            };
            let own = those(&|it, owner| is_new_loss(it, owner) && concerns_caller(it, owner));
            return if own.is_empty() && self.is_person {
                those(&is_new_loss)
            } else {
                own
            };
        }

        // Of what was dropped on purpose, each file gets back one: the latest discard, or else the
        // latest lines that an edit deleted. All but a discard wait until the losses are back.
        let mut chosen = those(&Missing::is_loss_of);
        let busy = chosen.iter().filter(|it| !it.is_in_conflict());
        let busy: BTreeSet<_> = busy.map(|it| it.path.clone()).collect();
        let mut dropped = those(&|it, owner| !it.is_loss_of(owner) && concerns_caller(it, owner));
        dropped.sort_by_key(|it| (it.is_in_conflict(), !it.removal.is_wholesale()));
        let mut seen = BTreeSet::new();
        dropped.retain(|it| {
            let is_discard = it.removal.is_wholesale() && it.removal.losers.is_empty();
            seen.insert(it.path.clone()) && (is_discard || !busy.contains(&it.path))
        });
        chosen.extend(dropped);
        chosen.sort_by_key(|it| Reverse(it.removal.at));
        chosen
    }
}
