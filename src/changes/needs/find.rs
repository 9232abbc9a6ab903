//! Finds what a commit's new lines need of the work that it leaves out. Pure.

use std::collections::HashSet;

use bstr::BString;

use super::committed::Committed;
use super::delta::{Delta, File};
use super::pair::Pair;
use crate::path::RepoPath;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Need {
    /// The commit's file.
    pub user: RepoPath,
    /// Where the work is that it needs.
    pub source: RepoPath,
    pub kind: Kind,
    pub name: BString,
    /// The line of `source` that provides it. Empty for a whole file.
    pub line: BString,
}

impl Need {
    /// Between a manifest and its lock file, either way round.
    pub fn of_package(user: &RepoPath, source: &RepoPath, name: &BString) -> Self {
        Self {
            user: user.clone(),
            source: source.clone(),
            kind: Kind::Package,
            name: name.clone(),
            line: BString::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Import,
    Package,
    Definition,
    File,
}

/// `commit` goes from HEAD to what would be committed, and `rest` from there to the disk.
pub fn needs(commit: &[Delta], rest: &[Delta], head: &dyn Committed) -> Vec<Need> {
    if rest.is_empty() {
        return Vec::new();
    }
    let (commit, rest) = (commit.iter().map(File::read), rest.iter().map(File::read));
    let (commit, rest) = (Vec::from_iter(commit), Vec::from_iter(rest));
    let own = HashSet::from_iter(commit.iter().flat_map(File::definitions).map(|it| it.0));
    let offers = Vec::from_iter(rest.iter().map(|file| (file, file.offers())));
    let mut needs = Vec::new();
    for user in &commit {
        let (wanted, paths) = (user.wanted(), user.paths());
        for (source, offers) in &offers {
            let pair = Pair {
                user,
                source,
                wanted: &wanted,
                own: &own,
                head,
            };
            let mut add = |kind, name: &[u8], at: Option<usize>| {
                needs.push(Need {
                    user: user.delta.path.clone(),
                    source: source.delta.path.clone(),
                    kind,
                    name: name.into(),
                    line: at.map_or(&[][..], |at| source.text[at].trim_ascii()).into(),
                });
            };
            if pair.names_file(&paths) {
                add(Kind::File, source.delta.path.as_bytes(), None);
                continue;
            }
            let imports = pair.imports().into_iter().map(|it| (Kind::Import, it));
            let packages = pair.packages().into_iter().map(|it| (Kind::Package, it));
            let definition = offers.iter().find(|it| pair.uses(it));
            let definition = definition.map(|&(name, _, at)| (Kind::Definition, (name, at)));
            for (kind, (name, at)) in imports.chain(packages).chain(definition) {
                add(kind, name, Some(at));
            }
        }
    }
    needs
}
