//! Two versions of a file, and the names and paths that its new lines offer and want.

use std::collections::{BTreeSet, HashSet};

use bstr::ByteSlice;

use super::language::{Language, stem_and_extension};
use super::source::{Line, Scope, Source};
use crate::git::lines;
use crate::path::{self, RepoPath};

#[derive(Debug, Clone)]
pub struct Delta {
    pub path: RepoPath,
    /// `None` for a new file.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

impl Delta {
    pub fn new(path: &RepoPath, before: Option<Vec<u8>>, after: Vec<u8>) -> Self {
        let path = path.clone();
        Self {
            path,
            before,
            after,
        }
    }

    pub fn defines(&self, name: &[u8]) -> bool {
        self.after.contains_str(name) && File::read(self).definitions().any(|it| it.0 == name)
    }

    /// False if nothing that others did could matter to this file.
    pub fn may_need(&self) -> bool {
        Language::of(&self.path).is_some() || self.wants_any()
    }

    /// Whether the new lines have a path, or a name that the file lacked.
    pub fn wants_any(&self) -> bool {
        let file = File::read(self);
        let Wanted {
            free,
            members,
            imported,
        } = file.wanted();
        !(free.is_empty() && members.is_empty() && imported.is_empty() && file.paths().is_empty())
    }
}

/// A delta, read.
pub struct File<'a> {
    pub delta: &'a Delta,
    pub text: Vec<&'a [u8]>,
    /// The numbers of the lines that `before` lacks.
    pub added: Vec<usize>,
    /// Before and after, if the language is known.
    pub code: Option<(Source<'a>, Source<'a>)>,
}

/// The names in a file's new lines that it neither had nor provides itself.
#[derive(Default)]
pub struct Wanted<'a> {
    pub free: HashSet<&'a [u8]>,
    /// Each with what stands before its dot.
    pub members: BTreeSet<(&'a [u8], &'a [u8])>,
    /// Those in imports, each with its line.
    pub imported: Vec<(&'a [u8], usize)>,
}

pub fn folder(path: &RepoPath) -> &[u8] {
    path::parent(path.as_bytes()).unwrap_or_default()
}

/// A name, its scope and its line.
pub type Definition<'a> = (&'a [u8], Scope, usize);

impl<'a> File<'a> {
    pub fn read(delta: &'a Delta) -> Self {
        let before = delta.before.as_deref().unwrap_or_default();
        let hunks = lines::hunks(before, &delta.after).into_iter();
        let both = |it| (Source::read(it, before), Source::read(it, &delta.after));
        let code = Language::of(&delta.path).map(both);
        let mut added = Vec::from_iter(hunks.flat_map(|hunk| hunk.after));
        added.retain(|at| code.as_ref().is_none_or(|(_, it)| *at < it.lines.len()));
        Self {
            delta,
            text: lines::split(&delta.after),
            added,
            code,
        }
    }

    pub fn language(&self) -> Option<&'static Language> {
        self.code.as_ref().map(|(source, _)| source.language)
    }

    pub fn new_lines(&self) -> impl Iterator<Item = (&Source<'a>, &Line<'a>, usize)> {
        let after = self.code.iter().map(|(_, after)| after);
        after.flat_map(|after| (self.added.iter()).map(move |&at| (after, &after.lines[at], at)))
    }

    pub fn definitions(&self) -> impl Iterator<Item = Definition<'a>> {
        self.new_lines().filter_map(|(source, line, at)| {
            let (name, scope) = source.defined(line)?;
            Some((name, scope, at))
        })
    }

    /// What the new lines define and the file did not before. An index offers what it imports.
    pub fn offers(&self) -> Vec<Definition<'a>> {
        let Some((before, after)) = &self.code else {
            return Vec::new();
        };
        let exports = !after.language.shares_names && after.language.is_index(&self.delta.path);
        let imported = self
            .new_lines()
            .filter(|_| exports)
            .flat_map(|(source, line, at)| {
                (source.imported(line).into_iter()).map(move |name| (name, Scope::File, at))
            });
        let known = provided(before);
        let offers = self.definitions().chain(imported);
        offers.filter(|it| !known.contains(it.0)).collect()
    }

    pub fn wanted(&self) -> Wanted<'a> {
        let mut wanted = Wanted::default();
        let Some((before, after)) = &self.code else {
            return wanted;
        };
        let (mut known, mut known_free) = (HashSet::new(), provided(after));
        for line in &before.lines {
            for (at, name) in line.names() {
                known.insert(name);
                known_free.extend(line.is_free(at).then_some(name));
            }
        }
        for (_, line, number) in self.new_lines() {
            for (at, name) in line.names() {
                if line.import.is_some() {
                    (wanted.imported).extend((!known.contains(name)).then_some((name, number)));
                } else if line.is_member(at) && !known.contains(name) {
                    let holder = line.tokens.get(at.wrapping_sub(2)).and_then(|it| it.name());
                    wanted.members.insert((name, holder.unwrap_or_default()));
                } else if line.is_free(at) && !known_free.contains(name) {
                    wanted.free.insert(name);
                }
            }
        }
        wanted
    }

    /// What may be paths in the new lines, each with whether it is imported.
    pub fn paths(&self) -> Vec<(&'a [u8], bool)> {
        let is_part = |c: char| c.is_alphanumeric() || "_-./@~".contains(c);
        let mut paths = Vec::new();
        for (_, line, _) in self.new_lines() {
            let texts = line.tokens.iter().filter_map(|token| token.text());
            paths.extend(texts.map(|text| (text, line.import.is_some())));
        }
        for &at in self.added.iter().filter(|_| self.code.is_none()) {
            let words = self.text[at].fields_with(|c| !is_part(c));
            paths.extend(words.map(|word| (word.trim_end_with(|c| c == '.'), false)));
        }
        let has_extension = |text: &[u8]| {
            let extension = text.rsplit_once_str(".").map(|it| it.1);
            extension.is_some_and(|it| it.first().is_some_and(u8::is_ascii_alphabetic))
        };
        paths.retain(|(text, is_imported)| {
            *is_imported || text.starts_with(b".") || has_extension(text)
        });
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// The name by which other files import this one.
    pub fn module(&self) -> &[u8] {
        let path = &self.delta.path;
        match self.language().is_some_and(|it| it.is_index(path)) {
            true => path::last_name(folder(path)),
            false => stem_and_extension(path).0,
        }
    }
}

/// All that a file defines or imports.
fn provided<'a>(source: &Source<'a>) -> HashSet<&'a [u8]> {
    let of_line = |line| {
        let defined = source.defined(line).map(|it| it.0);
        source.imported(line).into_iter().chain(defined)
    };
    source.lines.iter().flat_map(of_line).collect()
}
