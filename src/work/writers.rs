//! When each session last wrote a file, as a fold learns it. Notices go by that.

use std::collections::BTreeMap;

use crate::ledger::{Write, Writer};
use crate::ownership::Summary;
use crate::session::{Owner, SessionId};
use crate::time::Timestamp;

#[derive(Default)]
pub(super) struct Writers(BTreeMap<SessionId, Writer>);

fn writer(id: &SessionId, written: Option<Timestamp>) -> Writer {
    Writer {
        id: id.clone(),
        written,
        probably: false,
    }
}

impl Writers {
    pub fn of(stored: &[Writer]) -> Self {
        Self(
            stored
                .iter()
                .map(|it| (it.id.clone(), it.clone()))
                .collect(),
        )
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn note(&mut self, id: &SessionId, write: &Write, at: Timestamp) {
        let writer = self.0.entry(id.clone()).or_insert(writer(id, None));
        if write.raises_notices() {
            (writer.written, writer.probably) = (Some(at), !write.evidence.is_sure());
        }
    }

    /// `id` has taken the lines of `giver`, or everybody's. They are as old as they were, but the
    /// user's have no time of their own.
    pub fn note_claim(&mut self, id: &SessionId, giver: Option<&Owner>, at: Timestamp) {
        let is_involved = |it: &&Writer| {
            it.id == *id || giver.is_none_or(|giver| giver.session() == Some(&it.id))
        };
        let times = self.0.values().filter(is_involved).map(|it| it.written);
        let written = times.flatten().max().or(Some(at));
        self.0.insert(id.clone(), writer(id, written));
    }

    /// The sessions that still have something in the file.
    pub fn with_work(&self, summary: &Summary, now: Timestamp) -> Vec<Writer> {
        let owners = summary.shares.iter().filter_map(|it| it.owner.session());
        // Lines that a rename carried here came with no write of their owner's.
        let written = |id| self.0.get(id).and_then(|it| it.written).or(Some(now));
        let mut all = Vec::from_iter(owners.map(|id| writer(id, written(id))));
        for id in summary.unsure.iter().map(|share| &share.session) {
            if all.iter().all(|it| it.id != *id) {
                let probably = self.0.get(id).filter(|it| it.probably).cloned();
                all.push(probably.unwrap_or(writer(id, None)));
            }
        }
        all
    }
}
