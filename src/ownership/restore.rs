//! Merges removed work into the file as it is now.
//!
//! The merge is a split, read backwards. Start from the file with the work in it. One writer takes
//! the work out, and a second makes the file what it is now. The second's part is then the merge,
//! and whatever it needs of the first is a conflict. Nothing that was written since is dropped.

use foldhash::HashSet;

use super::align::line_hunks;
use super::change::{Author, ChangeId, Ids};
use super::group::{self, Likeness};
use super::needs::reach;
use super::run::{self, Line, Lost};
use super::step::{Intent, Step};
use super::version::{Body, Parts, file_bytes};
use super::{Version, Weave, hunk, token};
use crate::git::{Mode, lines};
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

impl Weave {
    /// `now` with what the removal took of these owners' work, and with what that is built on.
    pub fn restore(&self, owners: &[Owner], moments: Moments<'_>) -> Restored {
        let Moments {
            head,
            before,
            after,
            now,
            now_is_committed,
        } = moments;
        let is_wanted = |id: &_| owners.contains(self.changes.owner(*id).unwrap_or(&Owner::User));
        let needs = self.needs();
        let needs = needs
            .iter()
            .filter(|it| !it.is_ambiguity)
            .map(|it| (it.of, it.on));
        let wanted = reach(self.live_changes().filter(is_wanted).collect(), needs);
        let done = |version: &Version, complete| Restored {
            version: version.clone(),
            complete,
        };
        if wanted.is_empty() || now == before {
            return done(now, true);
        }
        let still_gone = *now == Version::Absent && *after == Version::Absent;
        let lines = |version: &'_ Version| match version {
            Version::Absent if self.body.head == Body::Text => Some(head.clone()),
            Version::Opaque { .. } => None,
            version => Some(version.clone()),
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
        match (
            lines(after)
                .filter(|_| after != head)
                .or(Some(head.clone())),
            lines(now),
        ) {
            (Some(after), Some(base)) if !deleted_since => {
                match self.merge(
                    &wanted,
                    Moments {
                        after: &after,
                        now: &base,
                        ..moments
                    },
                ) {
                    Some(restored) => restored,
                    None => done(now, false),
                }
            }
            (_, None) if now == head => done(before, true),
            _ => done(now, false),
        }
    }

    fn merge(&self, wanted: &Ids, moments: Moments<'_>) -> Option<Restored> {
        let Moments {
            head,
            before,
            after,
            now,
            ..
        } = moments;
        let (with, (without, is_whole)) = match after == head {
            true => (
                self.render(wanted).unwrap_or(before.clone()),
                (self.text(|_| false), true),
            ),
            false => (before.clone(), self.without_taken(wanted, moments)),
        };
        let plain = |bytes| Version::Text {
            mode: Mode::File,
            bytes,
        };
        let text = |version| plain(file_bytes(Parts::of(version).text.into_owned()));
        let (with, without, newer) = (text(&with), plain(without), text(now));
        let mut weave = Self::of_kind(self.kind, &with);
        weave.advance(Step::edit(&with, &without, REMOVER));
        weave.advance(Step::edit(&with, &newer, LATER_WRITER));

        let live: Ids = weave.live_changes().collect();
        let later = &live & &weave.changes.ids_where(|it| *it == LATER_WRITER);
        let needs = weave.needs().into_iter().filter(|it| !it.is_ambiguity);
        let mut staying = reach(later.clone(), needs.map(|it| (it.of, it.on)));
        let back = weave.written_again(&(&live - &later));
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
        let executable = match self.executable.by.iter().any(|id| wanted.contains(id)) {
            true => self.executable.disk,
            false => Parts::of(now).executable,
        };
        let mode = if executable {
            Mode::Executable
        } else {
            Mode::File
        };
        Some(Restored {
            version: Version::Text { mode, bytes },
            complete: is_whole && (&staying - &later).is_subset(&back),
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
            .flat_map(|it| group::groups(&it, &old, &new, self.kind));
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

    /// Those of the remover's changes that the later writer has undone in the same place.
    fn written_again(&self, removals: &Ids) -> Ids {
        let lines = run::lines(&self.runs);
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
