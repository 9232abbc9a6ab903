//! What a command destroys beyond the files that a scan of its checkout sees: the content of
//! folders that go whole, and the ignored files that git removes.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::listing;
use crate::git::Checkout;
use crate::limits;
use crate::shell::{Git, Word};
use crate::work::generated::is_generated;

/// What is in some files and folders, apart from what is generated.
#[derive(Default)]
pub struct Contents {
    pub files: Vec<PathBuf>,
    pub checkouts: Vec<Checkout>,
    /// The folders that there was no time to look into.
    pub unlisted: Vec<PathBuf>,
}

impl Contents {
    pub fn of(mut todo: Vec<PathBuf>) -> Self {
        let (mut found, mut left) = (Self::default(), limits::REMOVED_ENTRIES);
        while let Some(path) = todo.pop() {
            let Ok(metadata) = path.symlink_metadata() else {
                continue;
            };
            let is_marked = |marks: [&str; 2]| marks.iter().any(|it| path.join(it).exists());
            if !metadata.is_dir() {
                found
                    .files
                    .extend(Some(path).filter(|it| !is_generated(it)));
            } else if let Some(checkout) = Checkout::at(&path) {
                found.checkouts.push(checkout);
            } else if is_generated(&path)
                || is_marked(["CACHEDIR.TAG", "pyvenv.cfg"])
                || path.ends_with(".git")
            {
            } else if left == 0 {
                found.unlisted.push(path);
            } else {
                let before = todo.len();
                todo.extend(entries(&path));
                left = left.saturating_sub(todo.len() - before);
            }
        }
        found
    }
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// What a `git clean` would remove, by git's own account, if that may be more than a scan sees.
pub fn cleaned(git: &Git) -> Vec<PathBuf> {
    let options = git
        .command
        .options("-n|--dry-run -d -x -X -e|--exclude= -i|--interactive");
    let forces = |word: &Word| match word.as_str() {
        "--force" => 1,
        short if short.starts_with('-') && !short.starts_with("--") => short.matches('f').count(),
        _ => 0,
    };
    let takes_checkouts = git.command.arguments().iter().map(forces).sum::<usize>() > 1;
    if git.verb() != "clean"
        || options.has_any("-n -i")
        || !(takes_checkouts || options.has_any("-x -X"))
    {
        return Vec::new();
    }
    let mut arguments = vec!["clean", "--dry-run"];
    arguments.extend(["-d", "-x", "-X"].into_iter().filter(|it| options.has(it)));
    arguments.extend(takes_checkouts.then_some("-ff"));
    arguments.extend(options.values("-e").flat_map(|it| ["-e", it.as_str()]));
    arguments.push("--");
    would_remove(git, &arguments, options.operands())
}

/// The ignored files and folders that a `git stash --all` may take, and that go with its entry.
pub fn stashed(git: &Git) -> Vec<PathBuf> {
    match git.verb() == "stash" && git.command.options("-a|--all -m=").has("-a") {
        true => would_remove(git, &["clean", "--dry-run", "-dX", "--", ":/"], &[]),
        false => Vec::new(),
    }
}

fn would_remove(git: &Git, clean: &[&str], pathspecs: &[Word]) -> Vec<PathBuf> {
    let said = listing::ask(git, clean, pathspecs).unwrap_or_default();
    let path = |line: &[u8]| {
        let (name, _) =
            gix_quote::ansi_c::undo(line.strip_prefix(b"Would remove ")?.as_bstr()).ok()?;
        Some(crate::path::resolve(
            &git.command.folder()?.join(name.to_path().ok()?),
        ))
    };
    said.lines().filter_map(path).collect()
}
