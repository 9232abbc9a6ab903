//! The text of HEAD plus some changes.
//!
//! The earliest changes spell a version that was once on disk, which is given as it was. Any other
//! choice makes a text that nobody wrote, so its separators are put right and it is checked.

use std::borrow::Cow;

use super::change::{ChangeId, Ids};
use super::hunk::{self, Hunk, Role, Separators};
use super::kind::Kind;
use super::run::{self, Marks, Run};
use super::version::{self, BOM, file_bytes};
use super::{Version, Weave, names, shape};
use crate::git::lines;

impl Weave {
    /// `None` if leaving the other changes out would break the file.
    pub(super) fn render(&self, applied: &Ids) -> Option<Version> {
        self.render_trusting(applied, &Version::Absent)
    }

    /// [`Self::render`], which spares itself the check if the text comes out as `trusted`.
    pub(super) fn render_trusting(&self, applied: &Ids, trusted: &Version) -> Option<Version> {
        let applied = |id| applied.contains(&id);
        let is_trusted =
            |part: &[u8]| matches!(trusted, Version::Text { bytes, .. } if bytes == part);
        let mut bytes = match is_in_order(self.runs.iter().map(|run| run.marks), applied) {
            true => self.text(applied),
            false => Some(self.mended_text(applied))
                .filter(|part| is_trusted(part) || self.is_sound(part, applied))?,
        };
        // A conversion of line ends is formatting of each owner's lines, so a part would mix them.
        if lines::LineEnds::of(&bytes).is_none()
            && let [Some(head), Some(disk)] =
                [false, true].map(|all| lines::LineEnds::of(&self.text(|_| all)))
            && head != disk
        {
            let has_committed = |run: &Run| run.marks.in_head() && run.marks.is_in(applied);
            bytes = if self.runs.iter().any(has_committed) {
                head
            } else {
                disk
            }
            .apply(&bytes);
        }
        let mode = version::mode(self.executable.value(applied));
        Some(Version::Text { mode, bytes })
    }

    pub(super) fn text(&self, applied: impl Fn(ChangeId) -> bool) -> Vec<u8> {
        let shown = self.runs.iter().filter(|run| run.marks.is_in(&applied));
        file_bytes(bstr::concat(shown.map(|run| &run.text)))
    }

    /// Call it before these changes are taken apart from the others for good.
    pub(super) fn return_extended(&mut self, applied: impl Fn(ChangeId) -> bool) {
        if !is_in_order(self.runs.iter().map(|run| run.marks), &applied) {
            let mut lines = run::outline(&self.runs);
            let roles = hunk::roles(&lines, self.kind);
            hunk::return_extended(&mut lines, &roles, applied);
            lines.retain(|line| !line.text.is_empty());
            self.runs = run::runs(&lines);
        }
    }

    fn mended_text(&self, applied: impl Fn(ChangeId) -> bool + Copy) -> Vec<u8> {
        let mut lines = run::outline(&self.runs);
        let roles = hunk::roles(&lines, self.kind);
        let as_written = lines.clone();
        hunk::return_extended(&mut lines, &roles, applied);
        let mut texts = Vec::from_iter(lines.iter().map(|line| Cow::from(line.text)));
        for (at, [committed, first, second]) in as_written.array_windows().enumerate() {
            if roles[at + 1] == Role::OldNames
                && lines[at + 1].text.is_empty()
                && let Some(text) = names::without_first(committed.text, first.text, second.text)
            {
                texts[at] = text.into();
            }
        }
        for hunk in hunk::hunks(&as_written, &roles) {
            let is_new = !is_in_order(hunk.changed().map(|at| as_written[at].marks), applied);
            let Some(Separators::Placed { inner, last }) = is_new.then(|| hunk.separators()) else {
                continue;
            };
            let last_on_disk = hunk.ends(Marks::on_disk).pop().filter(|it| it.is_last);
            let hunk = Hunk {
                lines: &lines,
                ..hunk
            };
            for end in hunk.ends(|marks| marks.is_in(applied)) {
                let ending = match end.is_last {
                    true => last.filter(|_| last_on_disk.as_ref().is_none_or(|it| it.at != end.at)),
                    false => Some(inner),
                };
                if let Some(ending) = ending {
                    texts[end.at] = shape::with_ending(lines[end.at].text, ending).into();
                }
            }
        }
        let shown = lines
            .iter()
            .zip(&texts)
            .filter(|it| it.0.marks.is_in(applied));
        file_bytes(bstr::concat(shown.map(|it| it.1)))
    }

    /// Whether `part` has what HEAD and the disk both have: matching brackets, or valid JSON. Where
    /// git would merge the same changes into another text, one of the two has paired lines wrongly.
    fn is_sound(&self, part: &[u8], applied: impl Fn(ChangeId) -> bool) -> bool {
        let (head, disk) = (self.text(|_| false), self.text(|_| true));
        // How many more brackets are open with these changes than in HEAD.
        let opened = |applied: &dyn Fn(ChangeId) -> bool| {
            let depth = |is_added: bool| {
                let runs = self.runs.iter().filter(|run| {
                    run.marks.in_head() != is_added && run.marks.is_in(applied) == is_added
                });
                shape::depth(
                    &Vec::from_iter(runs.flat_map(|run| lines::split(&run.text))),
                    self.kind,
                )
            };
            (depth(true) - depth(false)).size()
        };
        let holds = match self.kind {
            Kind::Json if is_valid_json(&disk) => is_valid_json(part),
            _ => opened(&applied) == 0 || opened(&|_| true) != 0,
        };
        let marks = self.runs.iter().map(|run| run.marks);
        let others = is_in_order(marks, |id| !applied(id)).then(|| self.text(|id| !applied(id)));
        let merged = others.and_then(|others| lines::merge(&others, &head, &disk));
        holds && merged.is_none_or(|merged| merged == part)
    }
}

/// Whether no change that is applied came after one that is not.
fn is_in_order(marks: impl Iterator<Item = Marks>, applied: impl Fn(ChangeId) -> bool) -> bool {
    let ids: Ids = marks.flat_map(|it| it.changes()).collect();
    !ids.into_iter().skip_while(|&id| applied(id)).any(&applied)
}

fn is_valid_json(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}
