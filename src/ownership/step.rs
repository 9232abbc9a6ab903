//! One step of the fold: the disk, HEAD or both changed.

use super::change::{Author, ChangeId, Ids};
use super::run::{self, Marks};
use super::version::{Body, Parts};
use super::{Version, Weave};
use crate::session::{Owner, SessionId};

pub struct Step<'a> {
    /// HEAD and the disk after the step.
    pub head: &'a Version,
    pub disk: &'a Version,
    /// Who changed the disk.
    pub by: Author,
    /// An edit tool, `sed`, a here-document or a patch did, so it is a real change however small.
    pub by_hand: bool,
    /// Who made the commits that came or went; `None` is the user. Decides which of two equal lines
    /// was committed, and owns the lines that a soft reset makes uncommitted again.
    pub head_by: Option<SessionId>,
    /// Owns this step's reformatting of committed lines, in place of `by`.
    pub formatter: Option<SessionId>,
    /// A rename's source as it was before the rename, or the weave of a restored copy. Lines found
    /// there keep their owners.
    pub carried: Option<&'a Weave>,
    pub ended: &'a dyn Fn(&SessionId) -> bool,
}

impl<'a> Step<'a> {
    /// A step with no hints, in which no session has ended.
    pub fn new(head: &'a Version, disk: &'a Version, by: impl Into<Author>) -> Self {
        Self {
            head,
            disk,
            by: by.into(),
            by_hand: false,
            head_by: None,
            formatter: None,
            carried: None,
            ended: &|_| false,
        }
    }
}

/// What a step did to uncommitted work. Unsure lines count as the user's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Whose work is neither on disk nor in HEAD any more. The step's own author can be among them.
    pub removed: Vec<Owner>,
    /// Whose lines another edited into similar ones.
    pub rewritten: Vec<Owner>,
    pub committed: Vec<Owner>,
}

/// What happened to changes so far in a step. The disk is read before HEAD, so a line that went
/// may yet turn out to be committed.
#[derive(Default)]
pub(super) struct Events {
    /// Some of their work is now a tombstone, or overwritten by unlike lines.
    pub taken: Ids,
    /// Taken, and no trace of the lines is kept.
    pub dropped: Ids,
    pub rewritten: Ids,
    pub committed: Ids,
    /// Tombstones of these came back in another place.
    pub returned: Ids,
    pub heirs: Vec<Heir>,
}

/// Once `from` has no added line left, the lines that it removed are `to`'s removal.
pub(super) struct Heir {
    pub from: ChangeId,
    pub to: ChangeId,
}

impl Weave {
    pub fn advance(&mut self, step: Step<'_>) -> Outcome {
        self.take_step(step).0
    }

    /// Also gives the changes whose lines were edited into similar ones.
    pub(super) fn take_step(&mut self, step: Step<'_>) -> (Outcome, Ids) {
        let (head, mut disk) = (Parts::of(step.head), Parts::of(step.disk));
        if disk.body != Body::Text {
            disk.text = head.text.clone();
        }
        let head_by = step.head_by.clone().map_or(Owner::User, Owner::from);
        let mut events = Events::default();

        let same_text = run::spell(&self.runs, Marks::in_head, &head.text);
        let same_head =
            same_text && (self.body.head, self.executable.head) == (head.body, head.executable);
        let head_pending = !same_head && !self.commit_exactly(step.head, &head_by, &mut events);
        self.write(&disk, &step, &mut events);
        if head_pending {
            // After the disk, so that what a pull brings is first written and then committed.
            self.move_head(&head, &head_by.into(), &step.by, &mut events);
        }
        let as_head = disk.text == head.text;
        let rewritten = events.rewritten.clone();
        (self.settle(&step.by, as_head, events), rewritten)
    }
}
