//! Which file a relative path means.
//!
//! It is tried from the folder that its own line gives, from the package or folder that the output
//! announced, from the command's folders, and last as the end of any path in the checkout.

use bstr::ByteSlice;

use super::drawing;
use super::folders::{Folders, Reason};
use super::known::{Known, Meant, best, only};
use super::mention::{Mention, Setting};
use super::spelling::{self, line_before};
use super::watched;
use crate::path::{below, join, last_name};

/// How far from a mention the output is searched for a clue.
const NEARBY: usize = 16 << 10;

/// How many other paths of the output get a say in which folder it prints from.
const MOST_VOTERS: usize = 32;

/// Where in the output a mention stands.
#[derive(Clone, Copy)]
pub struct Spot<'t> {
    pub at: usize,
    /// Its line, up to it.
    pub lead: &'t [u8],
}

pub struct Relative<'a> {
    pub text: &'a [u8],
    pub known: &'a Known<'a>,
    pub folders: &'a Folders,
    pub spot: Spot<'a>,
}

impl<'a> Relative<'a> {
    /// A hash of all that decides a path's meaning at this spot, by which answers are remembered.
    /// Digits are left out, so that log lines which differ only in a time or a count share one.
    pub fn surroundings(&self) -> u64 {
        let mut lead = self.spot.lead.to_vec();
        lead.retain(|byte| !byte.is_ascii_digit());
        let in_drawing = drawing::depth(self.spot.lead).map(|_| self.spot.at);
        watched::hash((
            lead,
            in_drawing,
            self.folders.package(self.spot.at),
            self.folders.passage(self.spot.at),
        ))
    }

    pub fn meant(&self, mention: &Mention) -> Option<Meant> {
        let stripped = mention.without_diff_prefix();
        // git's headers are from the root wherever it runs, and `a/` there is never a real folder.
        let header =
            stripped.filter(|_| mention.setting == Setting::DiffHeader && self.is_in_checkout());
        header
            .and_then(|path| self.known.held_by([self.known.root], path))
            .or_else(|| self.by_output(mention))
            .or_else(|| self.by_command(&mention.path, mention.setting))
            .or_else(|| self.by_command(stripped?, mention.setting))
            .or_else(|| self.by_tail(mention))
    }

    /// From a folder or package that the output gives. git never prints from one.
    fn by_output(&self, mention: &Mention) -> Option<Meant> {
        if matches!(mention.setting, Setting::Status | Setting::DiffHeader) {
            return None;
        }
        let (path, known) = (&mention.path[..], self.known);
        let [before, after] = self.folders.around(self.spot.at);
        let meant = self
            .line_folder()
            .and_then(|way| {
                self.folders
                    .given
                    .iter()
                    .find_map(|(base, _)| known.held_by([&join(base, &way)[..]], path))
            })
            .or_else(|| {
                self.by_package(path)
                    .filter(|meant| *meant != Meant::Several)
            })
            .or_else(|| {
                before
                    .into_iter()
                    .find_map(|folder| known.held_by([folder], path))
            })
            .or_else(|| known.held_by(after, path))?;
        // "No license field in package.json" may as well be about the one where the command ran.
        let is_vague = mention.setting == Setting::Prose && !path.contains(&b'/');
        let has_rival = is_vague
            && self
                .by_command(path, mention.setting)
                .is_some_and(|other| other != meant);
        Some(if has_rival { Meant::Several } else { meant })
    }

    /// The folder that the line starts with, or its place in a drawn tree.
    fn line_folder(&self) -> Option<Vec<u8>> {
        let first = self
            .first_word()
            .filter(|word| word.trim_end_with(|c| c == '/').contains(&b'/'));
        first.map(<[u8]>::to_vec).or_else(|| {
            drawing::depth(self.spot.lead)?;
            let line = self.spot.at - line_before(self.text, self.spot.at).len();
            drawing::folder(
                &self.text[line.saturating_sub(4 * NEARBY)..line],
                self.spot.lead,
            )
        })
    }

    fn first_word(&self) -> Option<&'a [u8]> {
        Some(&self.spot.lead[..spelling::word_end(self.spot.lead, 0)])
            .filter(|word| !word.is_empty())
    }

    /// From the folder that has the name of the package whose script printed it.
    fn by_package(&self, path: &[u8]) -> Option<Meant> {
        if !self.folders.ran_workspace_tool {
            return None;
        }
        let named = |names: &[&[u8]]| {
            let is_named = |folder: &[u8]| {
                !folder.is_empty()
                    && names
                        .iter()
                        .any(|name| last_name(name) == last_name(folder))
            };
            let files = self.known.with_tail(path).into_iter();
            only(
                files
                    .filter(|(folder, _)| is_named(folder))
                    .map(|(_, file)| file),
            )
        };
        let arguments: Vec<&[u8]> = self.folders.arguments.iter().map(Vec::as_slice).collect();
        self.first_word()
            .and_then(|word| named(&[word]))
            .or_else(|| named(&[self.folders.package(self.spot.at)?]))
            .or_else(|| named(&arguments))
    }

    /// From one of the command's folders. If several hold such a file, the other paths decide.
    fn by_command(&self, path: &[u8], setting: Setting) -> Option<Meant> {
        let (folders, known) = (self.folders, self.known);
        let is_argument = folders.arguments.iter().any(|argument| argument == path);
        // A bare name is not taken for a file further up, unless git printed it.
        let climbs = folders.ran_git
            || !matches!(setting, Setting::Prose | Setting::Listed)
            || path.contains(&b'/');
        let bases = folders.given.iter().filter(|(_, reason)| match reason {
            Reason::Above => climbs,
            Reason::Operand => !is_argument,
            _ => true,
        });
        let mut holders: Vec<_> = bases
            .clone()
            .filter(|(base, _)| known.is_there(&join(base, path)))
            .collect();
        // Only git's index knows a deleted file, and that is not read unless it could matter.
        let is_watched = holders
            .iter()
            .any(|(base, _)| known.is_watched(&join(base, path)));
        if is_watched && holders.first().copied() != bases.clone().next() {
            holders = bases
                .filter(|(base, _)| known.is_file(&join(base, path)))
                .collect();
        }
        if holders.len() < 2 {
            return only(holders.iter().map(|(base, _)| join(base, path)));
        }
        let voters: Vec<&[u8]> = spelling::words(self.near(NEARBY / 8, NEARBY / 8))
            .filter(|word| *word != path && word.find_byteset("./").is_some_and(|sign| sign > 0))
            .take(MOST_VOTERS)
            .collect();
        let rank = |(base, reason): &&(Vec<u8>, Reason)| {
            let votes = voters
                .iter()
                .filter(|word| known.kind(join(base, word)).is_some());
            // Of the folders above, the nearest is the likeliest.
            (
                votes.count(),
                *reason,
                (*reason == Reason::Above).then_some(base.len()),
            )
        };
        best(holders, rank, |(base, _)| join(base, path))
    }

    /// As the end of a longer path. Among several, that whose folder the output names most closely.
    fn by_tail(&self, mention: &Mention) -> Option<Meant> {
        let path = &mention.path[..];
        if !(path.contains(&b'/') || mention.setting == Setting::Located) || !self.is_in_checkout()
        {
            return None;
        }
        let files = self.known.with_tail(path);
        let arguments = self.folders.arguments.join(&b' ');
        let clues = [self.spot.lead, &arguments, self.near(NEARBY, NEARBY)];
        let rank = |(folder, _): &(Vec<u8>, Vec<u8>)| {
            clues.map(|text| {
                folder
                    .rsplit_str("/")
                    .take_while(|name| has_word(text, name))
                    .count()
            })
        };
        best(files, rank, |(_, file)| file)
    }

    fn near(&self, before: usize, after: usize) -> &'a [u8] {
        &self.text[self.spot.at.saturating_sub(before)..self.text.len().min(self.spot.at + after)]
    }

    fn is_in_checkout(&self) -> bool {
        let strongest = self.folders.given.first();
        strongest.is_some_and(|(folder, _)| below(self.known.root, folder).is_some())
    }
}

fn has_word(text: &[u8], word: &[u8]) -> bool {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    !word.is_empty()
        && text
            .find_iter(word)
            .any(|at| !is_letter(text[..at].last()) && !is_letter(text.get(at + word.len())))
}
