//! Which files there are: watched, on disk or in git. Paths are absolute, and answers remembered.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use foldhash::HashMap;
use once_cell::unsync::OnceCell;

use super::context::{Kind, OutputContext};
use super::watched::{self, Watched};
use crate::limits;
use crate::path::{above, below, join};

/// The one file that a mention means, or the finding that several fit equally.
#[derive(PartialEq, Eq)]
pub enum Meant {
    File(Vec<u8>),
    Several,
}

pub struct Known<'a> {
    pub root: &'a [u8],
    watched: &'a Watched<'a>,
    context: &'a OutputContext<'a>,
    /// The tracked paths that have the name of a watched one, by key.
    namesakes: OnceCell<HashMap<u64, Vec<Vec<u8>>>>,
    kinds: RefCell<HashMap<Vec<u8>, Option<Kind>>>,
}

impl<'a> Known<'a> {
    pub fn new(watched: &'a Watched<'a>, context: &'a OutputContext<'a>) -> Self {
        Self {
            root: context.root.as_os_str().as_bytes(),
            watched,
            context,
            namesakes: OnceCell::new(),
            kinds: RefCell::default(),
        }
    }

    /// Unlike [`Self::is_file`], this never needs git's paths.
    pub fn is_there(&self, file: &[u8]) -> bool {
        self.is_watched(file) || self.kind(file.to_vec()) == Some(Kind::File)
    }

    pub fn held_by<'f>(
        &self,
        folders: impl IntoIterator<Item = &'f [u8]>,
        path: &[u8],
    ) -> Option<Meant> {
        let files = folders.into_iter().map(|folder| join(folder, path));
        only(files.filter(|file| self.is_there(file)))
    }

    /// The files that end in these whole names, each with the folder that they start from.
    pub fn with_tail(&self, tail: &[u8]) -> BTreeSet<(Vec<u8>, Vec<u8>)> {
        let files = self.watched.ending_in(tail).chain(self.namesakes(tail));
        files
            .filter_map(|file| Some((above(file, tail)?.to_vec(), join(self.root, file))))
            .collect()
    }

    pub fn namesakes(&self, path: &[u8]) -> impl Iterator<Item = &[u8]> + use<'_> {
        let all = self.namesakes.get_or_init(|| {
            let mut all = HashMap::<u64, Vec<Vec<u8>>>::default();
            (self.context.tracked)(&mut |file| {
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

    pub fn is_watched(&self, file: &[u8]) -> bool {
        below(self.root, file).is_some_and(|path| self.watched.contains(path))
    }

    pub fn is_file(&self, file: &[u8]) -> bool {
        self.is_there(file)
            || below(self.root, file)
                .is_some_and(|path| self.namesakes(path).any(|tracked| tracked == path))
    }

    pub fn kind(&self, path: Vec<u8>) -> Option<Kind> {
        let mut kinds = self.kinds.borrow_mut();
        if kinds.len() >= limits::NOTICE_MENTIONS {
            kinds.clear();
        }
        *kinds.entry(path).or_insert_with_key(|path| Kind::at(path))
    }
}

pub fn only(files: impl IntoIterator<Item = Vec<u8>>) -> Option<Meant> {
    let mut files = files.into_iter();
    let first = files.next()?;
    Some(if files.all(|other| other == first) {
        Meant::File(first)
    } else {
        Meant::Several
    })
}

/// The file of the one candidate that outranks the others.
pub fn best<T, R: Ord>(
    candidates: impl IntoIterator<Item = T>,
    rank: impl Fn(&T) -> R,
    file: impl Fn(T) -> Vec<u8>,
) -> Option<Meant> {
    let ranked = Vec::from_iter(candidates.into_iter().map(|one| (rank(&one), file(one))));
    let top = ranked.iter().map(|(rank, _)| rank).max()?;
    let winners = ranked.iter().filter(|(rank, _)| rank == top);
    only(winners.map(|(_, file)| file.clone()))
}
