//! What a write does to the uncommitted lines in one changed group.

use super::group::Likeness;

/// All that the rule looks at.
#[derive(Debug, Clone, Copy)]
pub(super) struct Facts {
    pub likeness: Likeness,
    /// An edit tool, `sed`, a heredoc or a patch made the write.
    pub by_hand: bool,
    /// The write put whole content in the file's place, and did not set out to change these lines.
    pub wipes: bool,
    /// Newly written lines stand in for the old ones.
    pub is_replaced: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The new lines are the old ones, and keep their owner.
    Formatting,
    /// The writer's change lies on top of the old lines, which their owner can still commit.
    Rewrite,
    /// As a rewrite, but nothing like the old lines is left in their place.
    Deletion,
    /// The old lines are nobody's work any more, until they are restored.
    Loss,
}

pub(super) fn verdict(facts: Facts) -> Verdict {
    match facts.likeness {
        Likeness::Same | Likeness::Format if !facts.by_hand => Verdict::Formatting,
        Likeness::Same | Likeness::Format | Likeness::Similar => Verdict::Rewrite,
        Likeness::Filler | Likeness::Unlike if facts.wipes && !facts.is_replaced => Verdict::Loss,
        Likeness::Filler | Likeness::Unlike => Verdict::Deletion,
    }
}
