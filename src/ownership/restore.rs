//! Merges removed work into the file as it is now.
//!
//! The merge is a split, read backwards. Start from the file with the work in it. One writer takes
//! the work out, and a second makes the file what it is now. The second's part is then the merge,
//! and whatever it needs of the first is a conflict. Nothing that was written since is dropped.

use std::cell::LazyCell;

use foldhash::HashSet;

use super::align::line_hunks;
use super::change::{Author, ChangeId, Ids};
use super::group::{self, Likeness};
use super::run::{self, Line, Lost, Marks};
use super::step::{Intent, Step};
use super::version::{self, Body, Parts, file_bytes};
use super::{Version, Weave, hunk, shape, token};
use crate::git::Mode;
use crate::git::lines::{self, LineEnds};
use crate::session::Owner;

/// The authors of the simulated steps, so that neither is taken for an owner's own edit.
const REMOVER: Author = Author::Outsider(0);
const LATER_WRITER: Author = Author::Outsider(1);

/// The file at the moments that a restore is worked out from.
#[derive(Clone, Copy)]
pub struct Moments<'a> {
    /// HEAD and the disk as the weave has them, just before the removal.
    pub head: &'a Version,
    pub before: &'a Version,
    pub after: &'a Version,
    pub now: &'a Version,
    /// Whether `now` is as in the present HEAD, so that replacing it whole loses nothing.
    pub now_is_committed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Restored {
    pub version: Version,
    /// False where newer work is in the way of some of the old.
    pub complete: bool,
}

impl Restored {
    fn is(&self, version: &Version) -> bool {
        self.complete && self.version == *version
    }
}

impl Weave {
    /// `now` with what the removal took of these owners' work, and with what that is built on.
    pub fn restore(&self, owners: &[Owner], moments: Moments<'_>) -> Restored {
        let needs = self.needs();
        let work_of = |owners: &[Owner]| needs.needed(self.changes_of(owners));
        // Others' work that is back already gives these lines their place, or lies on top of them.
        let (mut back, may_be_back) = (Ids::new(), self.may_be_back(moments));
        let mut others = self.changes.owners(self.live_changes());
        others.retain(|other| !owners.contains(other) && moments.now != moments.head);
        for theirs in others.into_iter().map(|other| work_of(&[other])) {
            if may_be_back(&theirs)
                && (self.restore_changes(&theirs, &Ids::new(), moments)).is(moments.now)
            {
                back.extend(theirs);
            }
        }
        self.restore_changes(&(&work_of(owners) - &back), &back, moments)
    }

    /// Whether [`Self::restore`] would find nothing left to bring back.
    pub fn is_restored(&self, owners: &[Owner], moments: Moments<'_>) -> bool {
        self.may_be_back(moments)(&self.changes_of(owners))
            && self.restore(owners, moments).is(moments.now)
    }

    fn changes_of(&self, owners: &[Owner]) -> Ids {
        let is_theirs = |id: &_| owners.contains(self.changes.owner(*id).unwrap_or(&Owner::User));
        self.live_changes().filter(is_theirs).collect()
    }

    /// A test of some changes that mostly spares the merges: false if the removal took lines of
    /// theirs, and not one of those is in the file now.
    fn may_be_back(&self, moments: Moments<'_>) -> impl Fn(&Ids) -> bool {
        let keys = move |text: &[u8]| {
            HashSet::from_iter(
                token::lines_with_words(text).map(|line| token::key(line, self.kind)),
            )
        };
        let [after, now] = [moments.after, moments.now]
            .map(|version| LazyCell::new(move || keys(&Parts::of(version).text)));
        move |ids| {
            let is_theirs =
                |marks: Marks| marks.on_disk() && marks.adder.is_some_and(|id| ids.contains(&id));
            let added = self.runs.iter().filter(|run| is_theirs(run.marks));
            let mut taken = added
                .flat_map(|run| keys(&run.text))
                .filter(|key| !after.contains(key))
                .peekable();
            taken.peek().is_none() || taken.any(|key| now.contains(&key))
        }
    }

    fn restore_changes(&self, wanted: &Ids, back: &Ids, moments: Moments<'_>) -> Restored {
        let Moments {
            head,
            before,
            after,
            now,
            now_is_committed,
        } = moments;
        let done = |version: &Version, complete| Restored {
            version: version.clone(),
            complete,
        };
        if wanted.is_empty() || now == before {
            return done(now, true);
        }
        let still_gone = *now == Version::Absent && *after == Version::Absent;
        let lines = |version| match version {
            &Version::Absent if self.body.head == Body::Text => Some(head),
            Version::Opaque { .. } => None,
            version => Some(version),
        };
        if self.body.disk != Body::Text {
            // A deletion is redone only to the content that was deleted.
            let is_free =
                still_gone || now == head || now_is_committed && *before != Version::Absent;
            return if is_free {
                done(before, true)
            } else {
                done(now, false)
            };
        }
        let deleted_since = *now == Version::Absent && !still_gone;
        let merged = match lines(now) {
            Some(now) if !deleted_since => {
                let after = lines(after).unwrap_or(head);
                self.merge(
                    wanted,
                    back,
                    Moments {
                        after,
                        now,
                        ..moments
                    },
                )
            }
            None if now == head => Some(done(before, true)),
            _ => None,
        };
        merged.unwrap_or_else(|| done(now, false))
    }

    fn merge(&self, wanted: &Ids, back: &Ids, moments: Moments<'_>) -> Option<Restored> {
        let Moments {
            head,
            before,
            after,
            now,
            ..
        } = moments;
        let text = |version: &Version| file_bytes(Parts::of(version).text.into_owned());
        let (with, (without, is_whole)) = match after == head {
            true => (
                text(&self.render(&(wanted | back)).unwrap_or(before.clone())),
                (text(&self.render(back)?), true),
            ),
            false => (text(before), self.without_taken(wanted, moments)),
        };
        // The file's line ends may have been converted since.
        let newer = text(now);
        let converted = LineEnds::of(&newer).filter(|&ends| {
            newer.contains(&b'\n') && LineEnds::of(&without).is_some_and(|old| old != ends)
        });
        let [with, without, newer] = [with, without, newer]
            .map(|bytes| converted.map(|ends| ends.apply(&bytes)).unwrap_or(bytes));
        let mode = version::mode(
            match self.executable.by.iter().any(|id| wanted.contains(id)) {
                true => self.executable.disk,
                false => Parts::of(now).executable,
            },
        );
        // Git sees at once where all of it is there.
        if lines::merge(&without, &newer, &with).is_some_and(|merged| merged == newer) {
            let version = Version::Text { mode, bytes: newer };
            return Some(Restored {
                version,
                complete: is_whole,
            });
        }
        let [with, without, newer] = [with, without, newer].map(|bytes| Version::Text {
            mode: Mode::File,
            bytes,
        });
        let mut weave = Self::of_kind(self.kind, &with);
        weave.advance(Step::edit(&with, &without, REMOVER));
        weave.advance(Step::edit(&with, &newer, LATER_WRITER));

        let live: Ids = weave.live_changes().collect();
        let later = &live & &weave.changes.ids_where(|it| *it == LATER_WRITER);
        let mut staying = weave.needs().needed(later.clone());
        let mut back = weave.written_again(&(&live - &later));
        for (id, is_same) in weave.defined_again(&later) {
            staying.insert(id);
            back.extend(is_same.then_some(id));
        }
        staying.extend(&back);
        let is_kept = |run: &run::Run| run.marks.is_kept() && token::has_words(&run.text);
        let is_another_file =
            !self.body.by.is_empty() && !later.is_empty() && !weave.runs.iter().any(is_kept);
        if is_another_file && back.is_empty() && live != later {
            return None;
        }
        let Version::Text { bytes, .. } = weave.render(&staying)? else {
            return None;
        };
        // Blank lines that cannot come back are no conflict.
        let filled = weave.runs.iter().filter(|run| !token::is_blank(&run.text));
        let filled = Ids::from_iter(filled.flat_map(|run| run.marks.changes()));
        Some(Restored {
            version: Version::Text { mode, bytes },
            complete: is_whole && (&(&staying - &later) & &filled).is_subset(&back),
        })
    }

    /// The text from before the removal, less what that took of the wanted changes. Lines that it
    /// rewrote stay, since both versions cannot be had; the flag is false if there are any.
    fn without_taken(&self, wanted: &Ids, moments: Moments<'_>) -> (Vec<u8>, bool) {
        let (before, after) = (
            Parts::of(moments.before).text,
            Parts::of(moments.after).text,
        );
        let (old, new) = (lines::split(&before), lines::split(&after));
        let groups = line_hunks(&old, &new)
            .into_iter()
            .flat_map(|it| group::groups(&it, &old, &new, self.kind, true));
        let (mut kept, mut rewritten) = (HashSet::default(), HashSet::default());
        for group in groups {
            match group.likeness {
                Likeness::Similar => rewritten.extend(old[group.old].iter().copied()),
                Likeness::Format => kept.extend(old[group.old].iter().copied()),
                _ => {}
            }
        }
        let mut weave = self.clone();
        weave.drop_tombstones(|_, _| true);
        weave.advance(Step {
            intent: Intent::Wipe,
            ..Step::edit(moments.head, moments.after, REMOVER)
        });

        let is_removers =
            |id: Option<ChangeId>| id.is_some_and(|id| weave.changes.is_by(id, &REMOVER));
        let (mut text, mut is_whole) = (Vec::new(), true);
        for Line { text: line, marks } in run::lines(&weave.runs) {
            let is_wanted = marks.adder.is_some_and(|id| wanted.contains(&id));
            let stays = match marks.lost {
                Some(Lost::Line) => !is_wanted && marks.remover.is_none(),
                Some(Lost::Removal(id)) => wanted.contains(&id) && marks.on_disk(),
                None if is_removers(marks.remover) && is_wanted => {
                    is_whole &= !rewritten.contains(line);
                    token::has_words(line) && (rewritten.contains(line) || kept.contains(line))
                }
                None => is_removers(marks.remover) || marks.on_disk() && !is_removers(marks.adder),
            };
            text.extend(if stays { line } else { b"" });
        }
        (file_bytes(text), is_whole)
    }

    /// The remover's changes that took an import or a top-level definition which the later writer
    /// has made anew in any place, each with whether all of its lines are there.
    fn defined_again(&self, later: &Ids) -> Vec<(ChangeId, bool)> {
        let (mut written, mut taken) = (HashSet::default(), Vec::new());
        for Line { text, marks } in run::outline(&self.runs) {
            match marks.changes().next().filter(|_| !token::is_blank(text)) {
                Some(id) if !later.contains(&id) => taken.push((id, text, marks.in_head())),
                Some(_) if marks.on_disk() => _ = written.insert(text),
                _ => {}
            }
        }
        let name = |line: &[u8]| shape::defines(line).then(|| token::subject(line, self.kind));
        let names = HashSet::from_iter(written.iter().filter_map(|line| name(line)));
        let is_rival = |text| name(text).is_some_and(|it| names.contains(&it));
        let rivals = taken
            .iter()
            .filter(|(_, text, is_lost)| *is_lost && is_rival(text));
        let is_same = |id| {
            let mut lines = taken.iter().filter(|it| it.0 == id);
            lines.all(|(_, text, is_lost)| *is_lost && written.contains(text))
        };
        let rivals = Ids::from_iter(rivals.map(|it| it.0));
        rivals.into_iter().map(|id| (id, is_same(id))).collect()
    }

    /// Those of the remover's changes that the later writer has undone in the same place.
    fn written_again(&self, removals: &Ids) -> Ids {
        let lines = run::outline(&self.runs);
        let (roles, mut undone) = (hunk::roles(&lines, self.kind), removals.clone());
        let mut touched = Ids::new();
        for hunk in hunk::hunks(&lines, &roles) {
            let lines = &lines[hunk.range];
            let key = |line: &Line<'_>| token::key(line.text, self.kind);
            let written = lines
                .iter()
                .filter(|it| it.marks.on_disk() && !it.marks.in_head());
            let written =
                written.filter(|it| it.marks.adder.is_some_and(|id| !removals.contains(&id)));
            let written: HashSet<_> = written.map(key).collect();
            for line in lines.iter().filter(|it| !token::is_blank(it.text)) {
                let Some(id) = line.marks.changes().next() else {
                    continue;
                };
                touched.insert(id);
                if line.marks.on_disk() || line.marks.in_head() && !written.contains(&key(line)) {
                    undone.remove(&id);
                }
            }
        }
        &undone & &touched
    }
}
