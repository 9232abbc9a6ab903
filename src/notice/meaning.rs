//! Turns hits into the watched files that they mean, and stays silent when that is not clear.
//!
//! Files that are not watched compete for a mention too. If one of them wins, nothing is said.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use once_cell::unsync::OnceCell;

use super::context::{Kind, OutputContext, real_folder};
use super::folders::{Folders, Reason};
use super::hits::Hit;
use super::known::{Known, Meant, only};
use super::mention::{Form, Mention};
use super::relative::{Relative, Spot};
use super::spelling::{self, line_before};
use super::watched::{self, Watched};
use crate::path::{RepoPath, below, join, last_name, parent};

/// In how many different contexts one spelling is weighed.
const MOST_CONTEXTS: usize = 128;

pub struct Meanings<'a> {
    text: &'a [u8],
    watched: &'a Watched<'a>,
    context: &'a OutputContext<'a>,
    known: Known<'a>,
    folders: OnceCell<Folders>,
    /// For each mention, the watched paths that it means in each context.
    resolved: HashMap<Mention, HashMap<u64, Vec<RepoPath>>>,
    /// How many of those were absolute paths that seem to be outside the checkout.
    outside: usize,
    named: BTreeSet<RepoPath>,
    /// Hits that can have no other meaning than the one already named.
    done: HashSet<u64>,
}

impl<'a> Meanings<'a> {
    pub fn new(text: &'a [u8], watched: &'a Watched<'a>, context: &'a OutputContext<'a>) -> Self {
        Self {
            text,
            watched,
            context,
            known: Known::new(watched, context),
            folders: OnceCell::new(),
            resolved: HashMap::default(),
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
            let paths = self.resolve(&mention, spot);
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
            .get_or_init(|| Folders::new(self.text, &self.watched.root, self.context))
    }

    fn relative<'s>(&'s self, spot: Spot<'s>) -> Relative<'s> {
        Relative {
            text: self.text,
            known: &self.known,
            folders: self.folders(),
            spot,
        }
    }

    /// The watched paths that a mention means. Remembered, since logs repeat themselves.
    fn resolve(&mut self, mention: &Mention, spot: Spot) -> Vec<RepoPath> {
        let surroundings = match mention.form {
            Form::Relative => self.relative(spot).surroundings(),
            _ => 0,
        };
        match self.resolved.get(mention) {
            Some(contexts) if contexts.contains_key(&surroundings) => {
                return contexts[&surroundings].clone();
            }
            Some(contexts) if contexts.len() >= MOST_CONTEXTS => return Vec::new(),
            Some(_) => {}
            None if !mention.is_worth_keeping(
                self.watched,
                self.resolved.len(),
                &mut self.outside,
            ) =>
            {
                return Vec::new();
            }
            None => {}
        }
        let paths: Vec<RepoPath> = match (mention.form, self.meant(mention, spot)) {
            (Form::Folder, _) => self.files_in(&mention.path, spot.lead.starts_with(b"?")),
            (_, Some(Meant::File(file))) => below(self.known.root, &file)
                .and_then(|path| self.watched.path(path))
                .into_iter()
                .collect(),
            _ => Vec::new(),
        };
        self.resolved
            .entry(mention.clone())
            .or_default()
            .insert(surroundings, paths.clone());
        paths
    }

    fn meant(&self, mention: &Mention, spot: Spot) -> Option<Meant> {
        let path = &mention.path[..];
        match mention.form {
            Form::Folder => None,
            Form::Absolute => Some(Meant::File(match below(&self.watched.root, path) {
                Some(inside) => join(self.known.root, inside),
                None => join(&real_folder(parent(path)?)?, last_name(path)),
            })),
            Form::Tail => {
                let mut files: BTreeSet<Vec<u8>> = self
                    .watched
                    .ending_in(path)
                    .map(|file| join(self.known.root, file))
                    .collect();
                let mut add = |file: &[u8]| {
                    file.ends_with(path)
                        .then(|| files.insert(join(self.known.root, file)))
                };
                if path.contains(&b'/') {
                    self.known.namesakes(path).for_each(|file| _ = add(file));
                } else {
                    (self.context.tracked)(&mut |file| _ = add(file));
                }
                only(files)
            }
            Form::Relative => self.relative(spot).meant(mention),
        }
    }

    /// The watched files below a folder that git does not track.
    fn files_in(&self, path: &[u8], untracked: bool) -> Vec<RepoPath> {
        let mut folders = self
            .folders()
            .given
            .iter()
            .filter(|(_, reason)| *reason != Reason::Operand)
            .map(|(base, _)| join(base, path));
        let found = folders.find(|folder| self.known.kind(folder.clone()) == Some(Kind::Folder));
        let Some(folder) = found
            .as_deref()
            .and_then(|folder| below(self.known.root, folder))
        else {
            return Vec::new();
        };
        let mut has_tracked = false;
        if !untracked {
            (self.context.tracked)(&mut |file| {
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
        // Quotes around it all make one path of it, be that a file or not: `'/tmp/release notes.md'`.
        let is_quoted = |(start, end): (usize, usize)| {
            let first = &line[start..spelling::word_end(line, start)];
            matches!(
                (line[..start].last(), line.get(end)),
                (Some(b'\''), Some(b'\'')) | (Some(b'"'), Some(b'"'))
            ) && first.contains(&b'/')
                && !last_name(first).contains(&b'.')
                && line[start..end].find_byteset(b"'\"").is_none()
        };
        let mut wider = (earlier.clone().chain(later))
            .filter(|&(start, end)| line[start] != b' ' && !line[start..end].contains_str("/../"))
            .filter_map(|(start, end)| Mention::read(line, start, end));
        earlier.clone().any(is_quoted) || wider.any(|it| self.is_on_disk(&it, spot))
    }

    /// Whether it leads to a file from a folder of the command, or from the one last announced.
    fn is_on_disk(&self, mention: &Mention, spot: Spot) -> bool {
        let [before, _] = self.folders().around(spot.at);
        let given = self.folders().given.iter().map(|(base, _)| &base[..]);
        given.chain(before.into_iter().take(1)).any(|base| {
            let is_file = |path| self.known.kind(join(base, path)) == Some(Kind::File);
            is_file(&mention.path) || mention.without_diff_prefix().is_some_and(is_file)
        })
    }
}
