//! One step of the fold: the disk, HEAD or both changed.

use super::change::{Author, ChangeId, Ids};
use super::head::Mover;
use super::run::{self, Lost, Marks};
use super::version::{Body, Parts};
use super::{Version, Weave};
use crate::session::{Owner, SessionId};

/// Whether a write meant to take away the lines that it lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// It did if it was made by hand.
    Unstated,
    /// It did. They stay under its change, and their owner can still commit them.
    Edit,
    /// A person's save: an edit, unless it takes the file back to before somebody's work.
    Save,
    /// It put whole content in the file's place. What that lacks is lost.
    Wipe,
}

#[derive(Clone)]
pub struct Step<'a> {
    /// HEAD and the disk after the step.
    pub head: &'a Version,
    pub disk: &'a Version,
    /// Who changed the disk.
    pub by: Author,
    /// An edit tool, `sed`, a here-document or a patch did, so it is a real change however small.
    pub by_hand: bool,
    pub intent: Intent,
    /// Who made the commits that came or went; `None` is the user. Decides which of two equal lines
    /// was committed, and owns the lines that a soft reset makes uncommitted again.
    pub head_by: Option<SessionId>,
    /// Commits were taken back, and none came in their place.
    pub head_goes_back: bool,
    /// The command that changed the disk also made the commit that HEAD is now.
    pub has_committed: bool,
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
            intent: Intent::Unstated,
            head_by: None,
            head_goes_back: false,
            has_committed: false,
            formatter: None,
            carried: None,
            ended: &|_| false,
        }
    }

    /// A targeted edit by hand.
    pub fn edit(head: &'a Version, disk: &'a Version, by: impl Into<Author>) -> Self {
        Self {
            by_hand: true,
            intent: Intent::Edit,
            ..Self::new(head, disk, by)
        }
    }

    pub(super) fn wipes(&self) -> bool {
        self.intent == Intent::Wipe || self.intent == Intent::Unstated && !self.by_hand
    }
}

/// What a step did to uncommitted work. Unsure lines count as the user's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Whose work is neither on disk nor in HEAD any more. The step's own author can be among them.
    pub removed: Vec<Owner>,
    /// Those of `removed` who lost nothing, since the step's author deleted their lines on purpose.
    pub deleted: Vec<Owner>,
    /// Whose lines another edited into similar ones.
    pub rewritten: Vec<Owner>,
    pub committed: Vec<Owner>,
}

/// What happened to changes so far in a step. The disk is read before HEAD, so a line that went
/// may yet turn out to be committed.
#[derive(Default)]
pub(super) struct Events {
    /// Some of their work is now a tombstone.
    pub taken: Ids,
    /// An edit deleted some of their lines, or put unlike ones in their place.
    pub deleted: Ids,
    /// Taken, and no trace of the lines is kept.
    pub dropped: Ids,
    pub rewritten: Ids,
    pub committed: Ids,
    pub successors: Vec<Successor>,
    /// Whose command both wrote and committed.
    pub committer: Option<Owner>,
}

/// Once `from` has no added line left, the lines that it removed are `to`'s removal.
pub(super) struct Successor {
    pub from: ChangeId,
    pub to: ChangeId,
}

impl Weave {
    pub fn advance(&mut self, mut step: Step<'_>) -> Outcome {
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
        events.committer = step.has_committed.then(|| head_by.clone());
        // HEAD and the disk change together in a reset or a checkout.
        if head_pending && !step.by_hand {
            step.intent = Intent::Wipe;
        }
        if step.intent == Intent::Save && self.is_rewind(&disk, &step) {
            step.intent = Intent::Wipe;
        }
        let is_undo = step.head_goes_back
            && (self.body.disk, disk.body) == (Body::Text, Body::Text)
            && run::spell(&self.runs, Marks::on_disk, &disk.text);
        let earlier = head_pending.then(|| self.changes.ids_where(|_| true));
        self.write(&disk, &step, &mut events);
        if let Some(earlier) = earlier {
            // After the disk, so that what a pull brings is first written and then committed.
            let mover = Mover {
                by: &head_by.into(),
                writer: &step.by,
                is_undo,
            };
            self.move_head(&head, mover, &mut events);
            self.match_arrivals(&earlier);
        }
        let as_head = disk.text == head.text;
        let mut outcome = self.settle(&step.by, as_head, events);
        outcome.deleted.retain(|_| !step.wipes());
        outcome
    }

    /// Whether a save is what an editor's undo or a stale buffer would leave: lines that another had
    /// removed are back, or nothing is left of another's work.
    fn is_rewind(&self, disk: &Parts<'_>, step: &Step<'_>) -> bool {
        let others = |weave: &Self| {
            let ids = weave
                .live_changes()
                .filter(|&id| !weave.changes.is_by(id, &step.by));
            weave.changes.owners(ids)
        };
        let before = others(self);
        if before.is_empty() {
            return false;
        }
        let mut wiped = self.clone();
        wiped.write(
            disk,
            &Step {
                intent: Intent::Wipe,
                ..step.clone()
            },
            &mut Events::default(),
        );
        let is_undone = |marks: &Marks| match marks.lost {
            Some(Lost::Removal(id)) => marks.lost_in == 0 && !wiped.changes.is_by(id, &step.by),
            _ => false,
        };
        others(&wiped).len() < before.len() || wiped.runs.iter().any(|run| is_undone(&run.marks))
    }
}
