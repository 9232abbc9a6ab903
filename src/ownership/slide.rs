//! Among repeated lines, an insertion or a deletion could have been made in several places.
//!
//! A place that would tear another's block apart is ruled out while there is one that does not. If
//! the places that remain give the writer different commits, the change is shared.

use super::align::Hunk;
use super::change::{ChangeId, Ids};
use super::token;

/// How many places are tried in each direction.
const MOST_PLACES: isize = 32;

/// Whose a line on disk is, as the writer sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Whose {
    Committed,
    Own,
    Other(ChangeId),
}

impl Whose {
    fn other(self) -> Option<ChangeId> {
        match self {
            Self::Other(id) => Some(id),
            _ => None,
        }
    }
}

pub(super) struct Slider<'a> {
    pub old: &'a [&'a [u8]],
    pub new: &'a [&'a [u8]],
    pub whose: &'a [Whose],
    /// The leading blank lines of the added block that `old` starts in.
    pub blanks_above: usize,
}

impl Slider<'_> {
    /// Moves each hunk to its best place, and gives for each the changes that it is ambiguous with.
    pub fn place(&self, hunks: &mut [Hunk]) -> Vec<Ids> {
        let ambiguities = (0..hunks.len()).map(|at| {
            let floor = at.checked_sub(1).map_or(0, |at| hunks[at].old.end);
            let ceiling = hunks.get(at + 1).map_or(self.old.len(), |it| it.old.start);
            let places = self.places(&hunks[at], floor, ceiling);
            let (best, ambiguous) = match places.len() {
                1 => return Ids::new(),
                _ if hunks[at].old.is_empty() => self.insertion(&places),
                _ => self.deletion(&places),
            };
            hunks[at] = best.clone();
            ambiguous
        });
        ambiguities.collect()
    }

    /// Nearest to the diff's own choice first.
    fn places(&self, hunk: &Hunk, floor: usize, ceiling: usize) -> Vec<Hunk> {
        let (lines, range) = match (hunk.old.is_empty(), hunk.new.is_empty()) {
            (true, _) => (self.new, &hunk.new),
            (_, true) => (self.old, &hunk.old),
            _ => return vec![hunk.clone()],
        };
        let up = (1..=hunk.old.start - floor)
            .take_while(|by| lines[range.start - by] == lines[range.end - by]);
        let down = (0..ceiling - hunk.old.end)
            .take_while(|by| lines[range.start + by] == lines[range.end + by]);
        let (up, down) = (up.count() as isize, down.count() as isize);
        let mut shifts = Vec::from_iter(-up.min(MOST_PLACES)..=down.min(MOST_PLACES));
        shifts.sort_by_key(|by| by.abs());
        let shifted = |by: isize| {
            let shift = |at: usize| at.saturating_add_signed(by);
            Hunk {
                old: shift(hunk.old.start)..shift(hunk.old.end),
                new: shift(hunk.new.start)..shift(hunk.new.end),
            }
        };
        shifts.into_iter().map(shifted).collect()
    }

    /// Whether one change of another's has the lines on both sides of this point.
    fn tears(&self, at: usize) -> bool {
        let other = |at: Option<usize>| self.whose.get(at?)?.other();
        other(Some(at)).is_some() && other(Some(at)) == other(at.checked_sub(1))
    }

    fn others(&self, lines: std::ops::Range<usize>) -> impl Iterator<Item = ChangeId> {
        self.whose[lines].iter().filter_map(|whose| whose.other())
    }

    fn insertion<'p>(&self, places: &'p [Hunk]) -> (&'p Hunk, Ids) {
        let mut outside = places.iter().filter(|place| !self.tears(place.old.start));
        let Some(best) = outside.next() else {
            return (self.inside(places), Ids::new());
        };
        let mut ambiguous = Ids::new();
        for place in outside {
            let (a, b) = (best.old.start, place.old.start);
            let between = a.min(b)..a.max(b);
            let seen = |lines: std::ops::Range<usize>| {
                let lines = lines.filter(|&at| self.whose[at].other().is_none());
                lines.map(|at| self.old[at])
            };
            let commit = |place: &Hunk| {
                seen(between.start..place.old.start)
                    .chain(self.new[place.new.clone()].iter().copied())
                    .chain(seen(place.old.start..between.end))
            };
            if self.others(between.clone()).next().is_some() && !commit(best).eq(commit(place)) {
                ambiguous.extend(self.others(between.clone()));
            }
        }
        (best, ambiguous)
    }

    /// For an insertion within another's lines. Blank lines part it from what is around those, once they
    /// are left out, only if it has them at the same end as they do.
    fn inside<'p>(&self, places: &'p [Hunk]) -> &'p Hunk {
        let blanks = |lines: &[&[u8]]| token::leading_blanks(lines.iter().copied());
        let above = &self.whose[..places[0].old.start];
        let before = above.iter().rposition(|it| it.other().is_none());
        let leading = before.map_or(self.blanks_above, |at| blanks(&self.old[at + 1..]));
        let is_alike = |place: &&Hunk| blanks(&self.new[place.new.clone()]) == leading;
        places.iter().find(is_alike).unwrap_or(&places[0])
    }

    fn deletion<'p>(&self, places: &'p [Hunk]) -> (&'p Hunk, Ids) {
        let others = |place: &Hunk| self.others(place.old.clone());
        let own = |place: &Hunk| {
            let lines = self.whose[place.old.clone()].iter();
            lines.filter(|&&whose| whose == Whose::Own).count()
        };
        let likely = || {
            places.iter().filter(|place| {
                let within = others(place).count() == place.old.len();
                within || !self.tears(place.old.start) && !self.tears(place.old.end)
            })
        };
        let best = likely().min_by_key(|place| (others(place).count(), usize::MAX - own(place)));
        match best {
            None => (&places[0], Ids::new()),
            // What stays is a line that the other did write, whichever of the two went.
            Some(best) if own(best) == best.old.len() => (best, Ids::new()),
            Some(best) => {
                let rivals = likely().filter(|place| !others(place).eq(others(best)));
                (best, rivals.flat_map(others).collect())
            }
        }
    }
}
