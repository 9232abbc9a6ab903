//! A property of a file that is owned whole: what kind of thing it is, or its executable bit.

use super::change::{ChangeId, Ids};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct WholeFileValue<T> {
    pub head: T,
    pub disk: T,
    /// Oldest first. Empty exactly when the disk has HEAD's value.
    pub by: Vec<ChangeId>,
    pub tombstones: Vec<Tombstone<T>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Tombstone<T> {
    pub value: T,
    pub by: Vec<ChangeId>,
    /// As for a line.
    pub lost_in: u64,
}

impl<T: Copy + PartialEq> WholeFileValue<T> {
    pub fn new(value: T) -> Self {
        Self {
            head: value,
            disk: value,
            by: Vec::new(),
            tombstones: Vec::new(),
        }
    }

    /// A value that was there before goes back to whose it was; `by` gives a new one's changes.
    pub fn write(&mut self, value: T, taken: &mut Ids, by: impl FnOnce() -> Vec<ChangeId>) {
        if value == self.disk {
            return;
        }
        let before = self.take_tombstone(value);
        if !self.by.is_empty() {
            taken.extend(&self.by);
            self.tombstones.push(Tombstone {
                value: self.disk,
                by: std::mem::take(&mut self.by),
                lost_in: 0,
            });
        }
        self.disk = value;
        if value != self.head {
            self.by = before.unwrap_or_else(by);
        }
    }

    /// `by` owns the difference if the disk had HEAD's value until now.
    pub fn move_head(&mut self, value: T, committed: &mut Ids, by: impl FnOnce() -> ChangeId) {
        if value == self.head {
            return;
        }
        self.head = value;
        let landed = self.take_tombstone(value).unwrap_or_default();
        self.by.retain(|id| !landed.contains(id));
        committed.extend(landed);
        if value == self.disk {
            committed.extend(self.by.drain(..));
        } else if self.by.is_empty() {
            self.by.push(by());
        }
    }

    /// Gives the disk HEAD's value, as nobody's work.
    pub fn follow_head(&mut self) {
        self.disk = self.head;
        self.by.clear();
    }

    pub fn value(&self, applied: impl Fn(ChangeId) -> bool) -> T {
        match self.by.iter().all(|&id| applied(id)) {
            true => self.disk,
            false => self.head,
        }
    }

    pub fn tombstone_changes(&self) -> impl Iterator<Item = ChangeId> {
        self.tombstones.iter().flat_map(|it| &it.by).copied()
    }

    pub fn tombstone_steps(&self) -> impl Iterator<Item = u64> {
        self.tombstones.iter().map(|it| it.lost_in)
    }

    pub fn date_tombstones(&mut self, now: u64) {
        for tombstone in self.tombstones.iter_mut().filter(|it| it.lost_in == 0) {
            tombstone.lost_in = now;
        }
    }

    pub fn drop_tombstones(&mut self, spent: impl Fn(ChangeId, u64) -> bool) {
        self.tombstones
            .retain(|it| !it.by.iter().all(|&id| spent(id, it.lost_in)));
    }

    fn take_tombstone(&mut self, value: T) -> Option<Vec<ChangeId>> {
        let at = self
            .tombstones
            .iter()
            .position(|tombstone| tombstone.value == value)?;
        Some(self.tombstones.remove(at).by)
    }
}
