//! The files that a patch changes, from its headers.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{How, Naming, Target};
use crate::debug::OrLog;
use crate::shell::{Place, Word};
use crate::{files, limits};

/// Where a patch is applied, and how many leading folders its names lose (`-p`).
#[derive(Clone, Debug)]
pub struct Applied {
    pub folder: PathBuf,
    pub strip: usize,
}

impl Applied {
    pub fn targets_of_file(&self, file: &Path) -> Vec<Target> {
        let text = files::read(file, limits::COMMAND_BYTES as u64).or_log();
        text.map_or_else(Vec::new, |text| self.targets(&text))
    }

    pub fn targets(&self, text: &[u8]) -> Vec<Target> {
        let mut targets = Vec::new();
        let mut previous: &[u8] = b"";
        for line in text.lines() {
            let file = |name, naming| Some(Target::File(self.place(name, 0)?, naming));
            let after = |prefix: &str| line.strip_prefix(prefix.as_bytes());
            if let (Some(old), Some(new)) = (previous.strip_prefix(b"--- "), after("+++ ")) {
                let places = [old, new]
                    .into_iter()
                    .filter_map(|name| self.place(name, self.strip));
                let deletes = new.starts_with(b"/dev/null");
                let naming = if deletes {
                    Naming::Replace
                } else {
                    Naming::Edit
                };
                targets.extend(places.map(|place| Target::File(place, naming)));
            } else if let Some(deleted) = after("*** Delete File: ") {
                targets.extend(file(deleted, Naming::Replace));
            } else if let Some(new) = after("rename to ").or(after("*** Move to: ")) {
                let old = previous
                    .strip_prefix(b"rename from ")
                    .or(previous.strip_prefix(b"*** Update File: "));
                let ends = old
                    .and_then(|old| self.place(old, 0))
                    .zip(self.place(new, 0));
                targets.extend(ends.map(|(from, to)| Target::Copy {
                    from,
                    to,
                    how: How::Move,
                }));
            } else {
                let headers = ["*** Add File: ", "*** Update File: ", "copy to "];
                let name = headers.into_iter().find_map(after);
                targets.extend(name.and_then(|name| file(name, Naming::Edit)));
            }
            previous = line;
        }
        targets
    }

    fn place(&self, header: &[u8], strip: usize) -> Option<Place> {
        let name = header
            .split_str("\t")
            .next()
            .filter(|name| name != b"/dev/null")?;
        let (name, _) = gix_quote::ansi_c::undo(name.as_bstr()).ok()?;
        let name = name.splitn_str(strip.saturating_add(1), "/").last()?;
        Place::new(Some(&self.folder), &Word::literal(name))
    }
}
