//! Which of a file's many spellings is git's, on a disk that ignores case and Unicode form.
//!
//! The index decides, then the disk, and a name that neither has stays as it was given. Every other
//! spelling names no file, so after `git mv a A` the file `a` is gone, though it can still be opened.
//! Names are compared as the disk compares them, whatever `core.ignoreCase` says.
//!
//! On a disk that minds case, all of this is one failed `lstat` for each process.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use bstr::ByteSlice;
use gix::utils::str::{decompose, precompose_bstr};
use once_cell::unsync::OnceCell;

use super::index::IndexPaths;
use super::{Checkout, Repo, Stamp, stamp};
use crate::debug::OrLog;
use crate::path::RepoPath;

/// A folder that changed this recently may change again under the same time stamp.
const SETTLING: Duration = Duration::from_millis(50);

/// A folder's names, by their folded form.
type Names = HashMap<Vec<u8>, Vec<Vec<u8>>>;

type Stamped<T> = (Stamp, Rc<T>);

/// What this process has learnt about one checkout.
struct Known {
    root: PathBuf,
    ignores_case: bool,
    precomposes: OnceCell<bool>,
    index: RefCell<Option<Stamped<Tracked>>>,
    listings: RefCell<HashMap<Vec<u8>, Stamped<Names>>>,
}

/// One state of the index.
struct Tracked {
    paths: IndexPaths,
    folders: RefCell<HashMap<Vec<u8>, Rc<Names>>>,
}

impl Checkout {
    fn known(&self) -> Rc<Known> {
        thread_local!(static ALL: RefCell<Vec<Rc<Known>>> = const { RefCell::new(Vec::new()) });
        ALL.with_borrow_mut(|all| {
            let is_ours = |known: &&Rc<Known>| known.root.as_os_str() == self.root.as_os_str();
            if let Some(known) = all.iter().find(is_ours) {
                return Rc::clone(known);
            }
            let known = Rc::new(Known {
                root: self.root.clone(),
                ignores_case: self.root.join(".gIt").symlink_metadata().is_ok(),
                precomposes: OnceCell::new(),
                index: RefCell::default(),
                listings: RefCell::default(),
            });
            all.push(Rc::clone(&known));
            known
        })
    }

    pub fn ignores_case(&self) -> bool {
        self.known().ignores_case
    }

    /// Whether the disk would find `path` under another spelling too. A Mac's disk that minds case
    /// still ignores Unicode form.
    pub fn has_other_spellings(&self, path: &RepoPath) -> bool {
        !path.is_root()
            && (self.ignores_case() || cfg!(target_os = "macos") && !path.as_bytes().is_ascii())
    }

    /// Whether two paths lead to one place on this disk.
    pub fn is_same_place(&self, a: &[u8], b: &[u8]) -> bool {
        let ignores_case = self.ignores_case();
        a == b
            || (ignores_case || cfg!(target_os = "macos"))
                && fold(a, ignores_case) == fold(b, ignores_case)
    }

    /// git's spelling of `path`.
    pub fn spelling(&self, path: RepoPath) -> RepoPath {
        self.speller().respell(&path).unwrap_or(path)
    }

    /// Whether `path` only opens a file that git knows by another spelling.
    pub fn is_misspelt(&self, path: &RepoPath) -> bool {
        self.speller().respell(path).is_some()
    }

    /// For many paths at one moment.
    pub fn speller(&self) -> Speller<'_> {
        Speller {
            checkout: self,
            known: self.known(),
            tracked: OnceCell::new(),
            listings: HashMap::new(),
        }
    }
}

pub struct Speller<'c> {
    checkout: &'c Checkout,
    known: Rc<Known>,
    tracked: OnceCell<Option<Rc<Tracked>>>,
    listings: HashMap<Vec<u8>, Rc<Names>>,
}

impl Speller<'_> {
    /// git's spelling of `path`, if that is another.
    pub fn respell(&mut self, path: &RepoPath) -> Option<RepoPath> {
        let bytes = path.as_bytes();
        if !self.checkout.has_other_spellings(path)
            || self.is_tracked(path)
            || self.tracked().is_some_and(|it| it.paths.has_folder(bytes))
        {
            return None;
        }
        let (mut spelt, depth) = self.tracked_start(path);
        for name in path.names().skip(depth) {
            let listing = self.listing(&spelt);
            let alike = listing.get(&*fold(name, self.known.ignores_case));
            let listed =
                alike.and_then(|alike| alike.iter().find(|it| *it == name).or(alike.first()));
            spelt.extend(&*self.as_git_adds(listed.map_or(name.as_bytes(), Vec::as_slice)));
            spelt.push(b'/');
        }
        let spelt = RepoPath::new(spelt.strip_suffix(b"/").unwrap_or(&spelt))?;
        // Some disks tell more names apart than a Mac's does.
        let exists = |path| self.checkout.absolute(path).symlink_metadata().is_ok();
        (spelt != *path && (exists(&spelt) || !exists(path))).then_some(spelt)
    }

    /// Whether the index has a file of exactly this spelling.
    pub fn is_tracked(&self, path: &RepoPath) -> bool {
        self.tracked()
            .is_some_and(|it| it.paths.has_file(path.as_bytes()))
    }

    /// The longest start of `path` that the index knows, as it spells it, and how many names that
    /// is. An index that was made on another disk may spell one folder in several ways.
    fn tracked_start(&self, path: &RepoPath) -> (Vec<u8>, usize) {
        let Some(tracked) = self.tracked() else {
            return (Vec::new(), 0);
        };
        let (mut starts, mut depth) = (vec![Vec::new()], 0);
        let mut names = path.names().peekable();
        while let Some(name) = names.next() {
            let (folded, is_last) = (fold(name, self.known.ignores_case), names.peek().is_none());
            let mut longer = Vec::new();
            for start in &starts {
                let known = tracked.names_in(start, self.known.ignores_case);
                let alike = known.get(&*folded).into_iter().flatten();
                let fitting = alike.filter(|name| is_last || name.ends_with(b"/"));
                longer.extend(fitting.map(|name| [&start[..], name].concat()));
            }
            if longer.is_empty() {
                break;
            }
            (starts, depth) = (longer, depth + 1);
        }
        (starts.swap_remove(0), depth)
    }

    fn tracked(&self) -> Option<&Tracked> {
        let read = || {
            let file = self.checkout.git_dir.join("index");
            let now = stamp(&file.metadata().ok()?);
            let mut known = self.known.index.borrow_mut();
            if known.as_ref().is_none_or(|(then, _)| *then != now) {
                let (paths, folders) = (IndexPaths::read(&file).or_log()?, RefCell::default());
                *known = Some((now, Rc::new(Tracked { paths, folders })));
            }
            known.as_ref().map(|(_, tracked)| Rc::clone(tracked))
        };
        self.tracked.get_or_init(read).as_deref()
    }

    /// What the disk has in `folder`.
    fn listing(&mut self, folder: &[u8]) -> Rc<Names> {
        if !self.listings.contains_key(folder) {
            let listing = self.known.listing(folder).unwrap_or_default();
            self.listings.insert(folder.to_vec(), listing);
        }
        Rc::clone(&self.listings[folder])
    }

    /// A name that is new to git, after `core.precomposeUnicode`.
    fn as_git_adds<'n>(&self, name: &'n [u8]) -> Cow<'n, [u8]> {
        let composed = precompose_bstr(name.as_bstr().into());
        let setting = || {
            let repo = Repo::open(self.checkout).or_log();
            repo.and_then(|repo| repo.flag("core.precomposeUnicode")) == Some(true)
        };
        match composed.as_bytes() != name && *self.known.precomposes.get_or_init(setting) {
            true => composed.to_vec().into(),
            false => name.into(),
        }
    }
}

impl Tracked {
    fn names_in(&self, folder: &[u8], ignores_case: bool) -> Rc<Names> {
        let names = || self.paths.names_in(folder).into_iter().map(<[u8]>::to_vec);
        let mut folders = self.folders.borrow_mut();
        let entry = folders.entry(folder.to_vec());
        Rc::clone(entry.or_insert_with(|| by_folded_form(names(), ignores_case)))
    }
}

impl Known {
    fn listing(&self, folder: &[u8]) -> Option<Rc<Names>> {
        let place = self.root.join(OsStr::from_bytes(folder));
        let metadata = place.metadata().ok()?;
        let mut listings = self.listings.borrow_mut();
        if let Some((_, names)) = listings.get(folder).filter(|it| it.0 == stamp(&metadata)) {
            return Some(Rc::clone(names));
        }
        let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
        let entries = place.read_dir().ok()?.flatten();
        let names = entries.map(|entry| entry.file_name().into_vec());
        let names = by_folded_form(names, self.ignores_case);
        if age > SETTLING {
            listings.insert(folder.to_vec(), (stamp(&metadata), Rc::clone(&names)));
        }
        Some(names)
    }
}

fn by_folded_form(names: impl Iterator<Item = Vec<u8>>, ignores_case: bool) -> Rc<Names> {
    let mut all = Names::new();
    for name in names {
        let folded = fold(name.strip_suffix(b"/").unwrap_or(&name), ignores_case);
        all.entry(folded.into_owned()).or_default().push(name);
    }
    Rc::new(all)
}

/// What all spellings of a name have in common.
fn fold(name: &[u8], ignores_case: bool) -> Cow<'_, [u8]> {
    match name.to_str().ok().filter(|text| !text.is_ascii()) {
        None if ignores_case => name.to_ascii_lowercase().into(),
        None => name.into(),
        Some(text) => {
            let mut text = decompose(text.into()).into_owned();
            if ignores_case {
                // By way of upper case, so that the two small sigmas are one.
                let upper = text.chars().flat_map(char::to_uppercase);
                text = upper.flat_map(char::to_lowercase).collect();
            }
            text.into_bytes().into()
        }
    }
}

/// The rest of the absolute `path`, if it is `folder` or lies below it on its checkout's disk.
pub fn strip_folder<'p>(folder: &Path, path: &'p Path) -> Option<&'p Path> {
    if let Ok(rest) = path.strip_prefix(folder) {
        return Some(rest);
    }
    let mut rest = path.iter();
    let is_alike = |a: &[u8], b: &[u8]| match a.is_ascii() && b.is_ascii() {
        true => a.eq_ignore_ascii_case(b),
        false => fold(a, true) == fold(b, true),
    };
    let mut pairs = folder.iter().map(|name| (name, rest.next()));
    if !pairs.all(|(a, b)| b.is_some_and(|b| is_alike(a.as_bytes(), b.as_bytes()))) {
        return None;
    }
    let checkout = Checkout::discover(path)?;
    let mut pairs = folder.iter().zip(path);
    pairs
        .all(|(a, b)| checkout.is_same_place(a.as_bytes(), b.as_bytes()))
        .then_some(rest.as_path())
}

#[cfg(test)]
mod tests {
    use super::fold;

    #[test]
    fn spellings_fold_together_as_on_a_mac() {
        let same = |a: &str, b: &str, case| fold(a.as_bytes(), case) == fold(b.as_bytes(), case);
        assert!(same("Art.TS", "art.ts", true) && !same("Art.TS", "art.ts", false));
        assert!(same("caf\u{e9}", "cafe\u{301}", false) && same("CAF\u{c9}", "cafe\u{301}", true));
        assert!(same("ΟΔΟΣ", "οδος", true) && same("\u{212a}", "k", true));
        assert!(!same("caf\u{e9}", "cafe", true));
    }
}
