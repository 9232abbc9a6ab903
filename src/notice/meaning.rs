//! Settles which file a mention means, and stays silent when it cannot.
//!
//! A relative path is tried from the folder that its own line starts with, from the package or
//! folder that the output announced, from the command's folders, and last as the end of any path in
//! the checkout. A file that is not watched takes the mention just as a watched one does.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use once_cell::unsync::OnceCell;

use super::folders::{Folders, Reason};
use super::hits::Hit;
use super::mention::{Form, Mention, Setting};
use super::scene::{Kind, Scene};
use super::spelling::{self, above, below, join, last_name, line_before};
use super::watched::{self, Watched};
use crate::limits;
use crate::path::RepoPath;

/// How far from a mention the output is searched for a clue.
const NEARBY: usize = 16 << 10;

/// How many other paths of the output get a say in which folder it prints from.
const WITNESSES: usize = 32;

/// In how many different contexts one spelling is weighed.
const MOST_CONTEXTS: usize = 64;

enum Meant {
    /// By its absolute path.
    File(Vec<u8>),
    Several,
}

/// Where in the output a mention stands.
#[derive(Clone, Copy)]
struct Spot<'t> {
    at: usize,
    /// Its line, up to it.
    lead: &'t [u8],
}

pub struct Meanings<'a> {
    text: &'a [u8],
    watched: &'a Watched<'a>,
    scene: &'a Scene<'a>,
    root: &'a [u8],
    folders: OnceCell<Folders>,
    /// The tracked paths that have the name of a watched one, by key.
    namesakes: OnceCell<HashMap<u64, Vec<Vec<u8>>>>,
    kinds: RefCell<HashMap<Vec<u8>, Option<Kind>>>,
    /// For each mention, the watched paths that it means in each context.
    settled: HashMap<Mention, HashMap<u64, Vec<RepoPath>>>,
    /// How many of those were absolute paths that seem to be outside the checkout.
    outside: usize,
    named: BTreeSet<RepoPath>,
    /// Hits that can have no other meaning than the one already named.
    done: HashSet<u64>,
}

impl<'a> Meanings<'a> {
    pub fn new(text: &'a [u8], watched: &'a Watched<'a>, scene: &'a Scene<'a>) -> Self {
        Self {
            text,
            watched,
            scene,
            root: scene.root.as_os_str().as_bytes(),
            folders: OnceCell::new(),
            namesakes: OnceCell::new(),
            kinds: RefCell::default(),
            settled: HashMap::default(),
            outside: 0,
            named: BTreeSet::new(),
            done: HashSet::default(),
        }
    }

    pub fn into_named(self) -> Vec<RepoPath> {
        self.named.into_iter().collect()
    }

    pub fn read(&mut self, hit: Hit) {
        let written = watched::hash((&hit.text[hit.start..hit.end], hit.sort));
        if self.done.contains(&written) {
            return;
        }
        for (start, mention) in hit.mentions(self.watched) {
            let spot = Spot {
                at: hit.at,
                lead: line_before(hit.text, start),
            };
            let paths = self.settle(&mention, spot);
            if paths.is_empty() {
                continue;
            }
            let is_new = paths.iter().any(|path| !self.named.contains(path));
            if is_new && mention.form != Form::Folder && self.is_part_of_another(hit, start, spot) {
                return;
            }
            self.named.extend(paths);
            if start == hit.start
                && mention.without_diff_prefix().is_none()
                && self.watched.ending_in(&mention.path).nth(1).is_none()
            {
                self.done.insert(written);
            }
            return;
        }
    }

    fn folders(&self) -> &Folders {
        self.folders
            .get_or_init(|| Folders::new(self.text, &self.watched.root, self.scene))
    }

    /// The watched paths that a mention means. Remembered, since logs repeat themselves.
    fn settle(&mut self, mention: &Mention, spot: Spot) -> Vec<RepoPath> {
        let context = match mention.form {
            Form::Relative => {
                let lead: Vec<u8> = spot
                    .lead
                    .iter()
                    .copied()
                    .filter(|byte| !byte.is_ascii_digit())
                    .collect();
                let script = self
                    .folders()
                    .ran_workspace_tool
                    .then(|| self.last_script(spot.at));
                watched::hash((lead, self.folders().passage(spot.at), script))
            }
            _ => 0,
        };
        match self.settled.get(mention) {
            Some(contexts) if contexts.contains_key(&context) => return contexts[&context].clone(),
            Some(contexts) if contexts.len() >= MOST_CONTEXTS => return Vec::new(),
            Some(_) => {}
            None if !mention.is_worth_keeping(
                self.watched,
                self.settled.len(),
                &mut self.outside,
            ) =>
            {
                return Vec::new();
            }
            None => {}
        }
        let paths: Vec<RepoPath> = match (mention.form, self.meant(mention, spot)) {
            (Form::Folder, _) => self.files_in(&mention.path, spot.lead.starts_with(b"?")),
            (_, Some(Meant::File(file))) => below(self.root, &file)
                .and_then(|path| self.watched.path(path))
                .into_iter()
                .collect(),
            _ => Vec::new(),
        };
        self.settled
            .entry(mention.clone())
            .or_default()
            .insert(context, paths.clone());
        paths
    }

    fn meant(&self, mention: &Mention, spot: Spot) -> Option<Meant> {
        let path = &mention.path[..];
        match mention.form {
            Form::Folder => None,
            Form::Absolute => Some(Meant::File(match below(&self.watched.root, path) {
                Some(inside) => join(self.root, inside),
                None => join(
                    &self.scene.disk.real_folder(spelling::parent(path)?)?,
                    last_name(path),
                ),
            })),
            Form::Tail => {
                let mut files: BTreeSet<Vec<u8>> = self
                    .watched
                    .ending_in(path)
                    .map(|file| join(self.root, file))
                    .collect();
                let mut add = |file: &[u8]| {
                    file.ends_with(path)
                        .then(|| files.insert(join(self.root, file)))
                };
                if path.contains(&b'/') {
                    self.namesakes(path).for_each(|file| _ = add(file));
                } else {
                    (self.scene.tracked)(&mut |file| _ = add(file));
                }
                only(files)
            }
            Form::Relative => self
                .by_folder(mention, spot)
                .or_else(|| self.by_tail(mention, spot)),
        }
    }

    fn by_folder(&self, mention: &Mention, spot: Spot) -> Option<Meant> {
        let stripped = mention.without_diff_prefix();
        // git's headers are from the root wherever it runs, and `a/` there is never a real folder.
        let header =
            stripped.filter(|_| mention.setting == Setting::DiffHeader && self.is_in_checkout());
        header
            .and_then(|path| self.held_by([self.root], path))
            .or_else(|| self.by_output(mention, spot))
            .or_else(|| self.by_command(&mention.path, mention.setting, spot))
            .or_else(|| self.by_command(stripped?, mention.setting, spot))
    }

    /// From a folder or package that the output gives. git never prints from one.
    fn by_output(&self, mention: &Mention, spot: Spot) -> Option<Meant> {
        if matches!(mention.setting, Setting::Status | Setting::DiffHeader) {
            return None;
        }
        let (path, folders) = (&mention.path[..], self.folders());
        let first_word = spelling::words(spot.lead)
            .next()
            .filter(|word| spot.lead.starts_with(word));
        let [before, after] = folders.around(spot.at);
        first_word
            .filter(|word| word.trim_end_with(|c| c == '/').contains(&b'/'))
            .and_then(|word| {
                folders
                    .given
                    .iter()
                    .find_map(|(base, _)| self.held_by_folder(&join(base, word), path))
            })
            .or_else(|| {
                self.by_package(path, first_word, spot)
                    .filter(|meant| matches!(meant, Meant::File(_)))
            })
            .or_else(|| {
                before
                    .into_iter()
                    .find_map(|folder| self.held_by([folder], path))
            })
            .or_else(|| self.held_by(after, path))
    }

    /// From the folder that has the name of the package whose script printed it.
    fn by_package(&self, path: &[u8], first_word: Option<&[u8]>, spot: Spot) -> Option<Meant> {
        let folders = self.folders();
        if !folders.ran_workspace_tool {
            return None;
        }
        let named = |names: &[&[u8]]| {
            only(
                self.with_tail(path)
                    .into_iter()
                    .filter(|(folder, _)| {
                        names
                            .iter()
                            .any(|name| last_name(name) == last_name(folder))
                    })
                    .map(|(_, file)| file),
            )
        };
        let arguments: Vec<&[u8]> = folders.arguments.iter().map(Vec::as_slice).collect();
        first_word
            .and_then(|word| named(&[word]))
            .or_else(|| named(&[self.last_script(spot.at)?]))
            .or_else(|| named(&arguments))
    }

    /// The package in the latest `> name@1.0.0 script`.
    fn last_script(&self, at: usize) -> Option<&[u8]> {
        let near = &self.text[at.saturating_sub(NEARBY)..at];
        near.rfind_iter("> ").take(8).find_map(|mark| {
            let word = &near[mark + 2..spelling::word_end(near, mark + 2)];
            Some(word.rsplit_once_str("@")?.0).filter(|name| !name.is_empty())
        })
    }

    /// From one of the command's folders. If several hold such a file, the other paths decide.
    fn by_command(&self, path: &[u8], setting: Setting, spot: Spot) -> Option<Meant> {
        let folders = self.folders();
        let is_argument = folders.arguments.iter().any(|argument| argument == path);
        // A bare name in prose is not taken for a file further up, unless git printed it.
        let climbs = folders.ran_git || setting != Setting::Prose || path.contains(&b'/');
        let bases = || {
            folders
                .given
                .iter()
                .filter(move |(_, reason)| match reason {
                    Reason::Above => climbs,
                    Reason::Operand => !is_argument,
                    _ => true,
                })
        };
        let on_disk = |(base, _): &&(Vec<u8>, Reason)| {
            self.is_watched(&join(base, path)) || self.kind(join(base, path)) == Some(Kind::File)
        };
        let mut holders: Vec<_> = bases().filter(on_disk).collect();
        // Only git's index knows a deleted file, and that is not read unless it could matter.
        if holders.first() != bases().next().as_ref()
            && holders
                .iter()
                .any(|(base, _)| self.is_watched(&join(base, path)))
        {
            holders = bases()
                .filter(|(base, _)| self.is_file(&join(base, path)))
                .collect();
        }
        if holders.len() < 2 {
            return only(holders.iter().map(|(base, _)| join(base, path)));
        }
        let near = &self.text
            [spot.at.saturating_sub(NEARBY / 8)..self.text.len().min(spot.at + NEARBY / 8)];
        let witnesses: Vec<&[u8]> = spelling::words(near)
            .filter(|word| *word != path && word.find_byteset("./").is_some_and(|sign| sign > 0))
            .take(WITNESSES)
            .collect();
        let votes = |base: &[u8]| {
            witnesses
                .iter()
                .filter(|word| self.kind(join(base, word)).is_some())
                .count()
        };
        // Of the folders above, the nearest is the likeliest.
        let rank = |(base, reason): &&(Vec<u8>, Reason)| {
            (
                votes(base),
                *reason,
                (*reason == Reason::Above).then_some(base.len()),
            )
        };
        best(holders, rank, |(base, _)| join(base, path))
    }

    /// As the end of a longer path. Among several, that whose folder the output names most closely.
    fn by_tail(&self, mention: &Mention, spot: Spot) -> Option<Meant> {
        let path = &mention.path[..];
        if !(path.contains(&b'/') || mention.setting == Setting::Located) || !self.is_in_checkout()
        {
            return None;
        }
        let near =
            &self.text[spot.at.saturating_sub(NEARBY)..self.text.len().min(spot.at + NEARBY)];
        let arguments = self.folders().arguments.join(&b' ');
        let rank = |(folder, _): &(Vec<u8>, Vec<u8>)| {
            let names = || folder.rsplit_str("/");
            [spot.lead, &arguments, near]
                .map(|text| names().take_while(|name| has_word(text, name)).count())
        };
        best(self.with_tail(path), rank, |(_, file)| file)
    }

    /// The watched files below a folder that git does not track.
    fn files_in(&self, path: &[u8], untracked: bool) -> Vec<RepoPath> {
        let mut folders = self
            .folders()
            .given
            .iter()
            .filter(|(_, reason)| *reason != Reason::Operand)
            .map(|(base, _)| join(base, path));
        let found = folders.find(|folder| self.kind(folder.clone()) == Some(Kind::Folder));
        let Some(folder) = found.as_deref().and_then(|folder| below(self.root, folder)) else {
            return Vec::new();
        };
        let mut has_tracked = false;
        if !untracked {
            (self.scene.tracked)(&mut |file| {
                has_tracked = has_tracked || below(folder, file).is_some()
            });
        }
        let files = self
            .watched
            .iter()
            .filter(|file| !has_tracked && below(folder, file).is_some());
        files.filter_map(|file| self.watched.path(file)).collect()
    }

    /// Whether the words beside it make the path of another file: `release notes.md`.
    fn is_part_of_another(&self, hit: Hit, start: usize, spot: Spot) -> bool {
        const WORDS: usize = 3;
        let (line_start, line_end) = (
            start - spot.lead.len(),
            hit.end + spelling::line_after(hit.text, hit.end).len(),
        );
        let line = &hit.text[..line_end];
        let earlier = spelling::starts(line, start)
            .skip(1)
            .take(WORDS)
            .take_while(|wider| *wider >= line_start)
            .map(|wider| (wider, hit.end));
        let next_end = |end: &usize| (*end < line.len()).then(|| spelling::word_end(line, end + 1));
        let later = std::iter::successors(
            next_end(&hit.end).filter(|_| line[hit.end] == b' '),
            next_end,
        )
        .take(WORDS)
        .map(|wider| (start, wider));
        earlier
            .chain(later)
            .filter(|&(start, end)| line[start] != b' ' && !line[start..end].contains_str("/../"))
            .filter_map(|(start, end)| Mention::read(line, start, end))
            .any(|wider| {
                let paths = [Some(&wider.path[..]), wider.without_diff_prefix()];
                let [before, _] = self.folders().around(spot.at);
                let mut bases = self
                    .folders()
                    .given
                    .iter()
                    .map(|(base, _)| &base[..])
                    .chain(before.into_iter().take(1));
                bases.any(|base| {
                    paths
                        .iter()
                        .flatten()
                        .any(|path| self.kind(join(base, path)) == Some(Kind::File))
                })
            })
    }

    fn held_by<'f>(
        &self,
        folders: impl IntoIterator<Item = &'f [u8]>,
        path: &[u8],
    ) -> Option<Meant> {
        let files = folders.into_iter().map(|folder| join(folder, path));
        only(
            files.filter(|file| {
                self.is_watched(file) || self.kind(file.clone()) == Some(Kind::File)
            }),
        )
    }

    fn held_by_folder(&self, folder: &[u8], path: &[u8]) -> Option<Meant> {
        self.kind(folder.to_vec())
            .filter(|kind| *kind == Kind::Folder)
            .and_then(|_| self.held_by([folder], path))
    }

    /// The files that end in these whole names, each with the folder that they start from.
    fn with_tail(&self, tail: &[u8]) -> BTreeSet<(Vec<u8>, Vec<u8>)> {
        let files = self.watched.ending_in(tail).chain(self.namesakes(tail));
        files
            .filter_map(|file| Some((above(file, tail)?.to_vec(), join(self.root, file))))
            .collect()
    }

    fn namesakes(&self, path: &[u8]) -> impl Iterator<Item = &[u8]> + use<'_> {
        let all = self.namesakes.get_or_init(|| {
            let mut all = HashMap::<u64, Vec<Vec<u8>>>::default();
            (self.scene.tracked)(&mut |file| {
                if self.watched.has_key(watched::key(file)) {
                    all.entry(watched::hash(watched::key(file)))
                        .or_default()
                        .push(file.to_vec());
                }
            });
            all
        });
        all.get(&watched::hash(watched::key(path)))
            .into_iter()
            .flatten()
            .map(Vec::as_slice)
    }

    fn is_in_checkout(&self) -> bool {
        let strongest = self.folders().given.first();
        strongest.is_some_and(|(folder, _)| below(self.root, folder).is_some())
    }

    fn is_watched(&self, file: &[u8]) -> bool {
        below(self.root, file).is_some_and(|path| self.watched.contains(path))
    }

    fn is_file(&self, file: &[u8]) -> bool {
        self.is_watched(file)
            || self.kind(file.to_vec()) == Some(Kind::File)
            || below(self.root, file)
                .is_some_and(|path| self.namesakes(path).any(|tracked| tracked == path))
    }

    fn kind(&self, path: Vec<u8>) -> Option<Kind> {
        let mut kinds = self.kinds.borrow_mut();
        if kinds.len() >= limits::NOTICE_MENTIONS {
            kinds.clear();
        }
        *kinds
            .entry(path)
            .or_insert_with_key(|path| self.scene.disk.kind(path))
    }
}

fn only(files: impl IntoIterator<Item = Vec<u8>>) -> Option<Meant> {
    let mut files = files.into_iter();
    let first = files.next()?;
    Some(if files.all(|other| other == first) {
        Meant::File(first)
    } else {
        Meant::Several
    })
}

/// The file of the one candidate that outranks the others.
fn best<T, R: Ord>(
    candidates: impl IntoIterator<Item = T>,
    rank: impl Fn(&T) -> R,
    file: impl Fn(T) -> Vec<u8>,
) -> Option<Meant> {
    let mut ranked: Vec<(R, T)> = candidates
        .into_iter()
        .map(|one| (rank(&one), one))
        .collect();
    ranked.sort_by(|a, b| a.0.cmp(&b.0));
    let (top, winner) = ranked.pop()?;
    only(
        ranked
            .into_iter()
            .filter(|(rank, _)| *rank == top)
            .map(|(_, one)| one)
            .chain([winner])
            .map(file),
    )
}

fn has_word(text: &[u8], word: &[u8]) -> bool {
    let is_letter = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    !word.is_empty()
        && text
            .find_iter(word)
            .any(|at| !is_letter(text[..at].last()) && !is_letter(text.get(at + word.len())))
}
