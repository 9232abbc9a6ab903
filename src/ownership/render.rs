//! The text of HEAD plus some changes, with the commas mended where other changes are left out.

use bstr::ByteSlice;

use super::change::Ids;
use super::kind::Kind;
use super::run::Run;
use super::version::file_bytes;
use super::{Version, Weave, token};
use crate::git::Mode;

impl Weave {
    /// `None` if leaving the other changes out would turn valid JSON into invalid.
    pub(super) fn render(&self, applied: &Ids) -> Option<Version> {
        let applied = |id| applied.contains(&id);
        let is_json = self.kind == Kind::Json;
        let valid_on_disk = is_json && is_valid_json(&self.text(|_| true, false));
        let bytes = self.text(applied, false);
        let bytes = match is_json && !is_valid_json(&bytes) {
            true => {
                Some(self.text(applied, true)).filter(|it| !valid_on_disk || is_valid_json(it))?
            }
            false => bytes,
        };
        let mode = match self.executable.value(applied) {
            true => Mode::Executable,
            false => Mode::File,
        };
        Some(Version::Text { mode, bytes })
    }

    pub(super) fn text(
        &self,
        applied: impl Fn(super::change::ChangeId) -> bool,
        mend_json: bool,
    ) -> Vec<u8> {
        let mut text = Vec::with_capacity(self.runs.iter().map(|run| run.text.len()).sum());
        // The run written last, and the lines on disk that were left out since.
        let (mut before, mut skipped) = (None::<&Run>, Vec::<&Run>::new());
        for run in &self.runs {
            if !run.marks.is_in(&applied) {
                skipped.extend(run.marks.on_disk().then_some(run));
                continue;
            }
            if let Some(before) = before {
                let is_seam =
                    !skipped.is_empty() || !before.marks.on_disk() || !run.marks.on_disk();
                if is_seam && mend_json {
                    mend_json_comma(&mut text, &run.text);
                } else if is_seam && self.kind != Kind::Lock && borrows_comma(before, &skipped, run)
                {
                    text.insert(text.trim_ascii_end().len(), b',');
                }
            }
            text.extend_from_slice(&run.text);
            if !token::is_blank(&run.text) {
                before = Some(run);
                skipped.clear();
            }
        }
        file_bytes(text)
    }
}

/// Whether `next` continues a list whose last entry got its comma from a change that is left out.
fn borrows_comma(before: &Run, skipped: &[&Run], next: &Run) -> bool {
    let Some(entry) = before.text.lines().next_back() else {
        return false;
    };
    let with_comma = skipped.first().and_then(|run| run.text.lines().next());
    !before.marks.on_disk()
        && !next.marks.in_head()
        && !token::is_blank(&next.text)
        && with_comma.and_then(|line| line.strip_suffix(b",")) == Some(entry)
        && token::indent(entry) == token::indent(&next.text)
}

/// `merged` with its commas put right, or `None` if it stays invalid although `sound` is not.
pub(super) fn mend_json(merged: Vec<u8>, sound: &[u8]) -> Option<Vec<u8>> {
    if is_valid_json(&merged) || !is_valid_json(sound) {
        return Some(merged);
    }
    let mut text = Vec::new();
    for line in merged.lines_with_terminator() {
        mend_json_comma(&mut text, line);
        text.extend_from_slice(line);
    }
    is_valid_json(&text).then_some(text)
}

fn mend_json_comma(text: &mut Vec<u8>, next: &[u8]) {
    let written = text.trim_ascii_end();
    let (Some(&last), Some(&first)) = (written.last(), next.trim_ascii_start().first()) else {
        return;
    };
    let line = written.lines().next_back().unwrap_or_default();
    let in_comment =
        line.trim_ascii_start().starts_with(b"/") || line.contains_str(" //") || last == b'/';
    match (last, first) {
        _ if in_comment || first == b'/' || first == 0 => {}
        (b',', b'}' | b']') => drop(text.remove(written.len() - 1)),
        (b',' | b'{' | b'[' | b':', _) | (_, b'}' | b']' | b',' | b':') => {}
        _ => text.insert(written.len(), b','),
    }
}

fn is_valid_json(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}
