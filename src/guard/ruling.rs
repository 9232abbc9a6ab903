//! What the guard says to a call in one checkout, given what it has said before.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3Default;

use super::finding::Finding;
use super::refusal::Refusal;
use crate::ledger::{CallKey, Fact, Stamp};
use crate::session::Owner;
use crate::work::Work;

#[derive(Debug, Default)]
pub struct Ruling {
    pub refusal: Option<Refusal>,
    /// To be noted if the call is refused for this.
    pub if_refused: Option<Fact>,
    /// To be noted if the call runs.
    pub if_run: Vec<Fact>,
}

impl Ruling {
    /// Whether no second try would run.
    pub fn is_final(&self) -> bool {
        self.refusal.is_some() && self.if_refused.is_none()
    }

    /// Lifts a refusal that holds for the first try only, if `call` is another try at `command`.
    pub(super) fn unless_repeated(
        mut self,
        work: &Work,
        caller: &Owner,
        command: impl Hash,
        call: Option<CallKey>,
    ) -> Self {
        let Some(findings) = self.refusal.as_ref().and_then(Refusal::only_once_for) else {
            return self;
        };
        let stamp = |finding: &Finding| {
            let file = work.checkout().absolute(finding.file()?);
            Some(Stamp::from(&file.symlink_metadata().ok()?))
        };
        let files = hash(Vec::from_iter(findings.iter().map(stamp)));
        // What a neighbour writes after the warning is not covered by it. A file of the user's may
        // be one that never stops changing, as a log.
        let is_neighbours = |it: &&Finding| work.sessions().is_neighbour(caller, &it.owner);
        let fresh = Vec::from_iter(findings.iter().filter(is_neighbours).map(stamp));
        let subject = hash((command, findings, fresh));
        let mut facts = work.guard_notes().since_commit(caller);
        let is_repeated = match facts.find(|it| it.subject() == Some(subject)) {
            // The same call can reach us through two hooks, and the second is no retry.
            Some(Fact::Warned { call: warned, .. }) => call.is_none() || *warned != call,
            Some(Fact::Insisted { files: then, .. }) => *then == files,
            _ => false,
        };
        if is_repeated {
            self.refusal = None;
            self.if_run.push(Fact::Insisted { subject, files });
        } else {
            self.if_refused = Some(Fact::Warned { subject, call });
        }
        self
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hash = Xxh3Default::new();
    value.hash(&mut hash);
    hash.finish()
}
