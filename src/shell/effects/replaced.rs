//! The files that a script replaces whole, and with what. This is asked before it runs.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::{How, Naming, Target, writers};
use crate::limits;
use crate::shell::{Git, Invocation, Place, Script, Word};

/// What takes a file's place.
#[derive(Clone, Debug)]
pub enum Filling {
    Text(BString),
    /// This file as it is now, or the files in this folder.
    CopyOf(PathBuf),
    Unknown,
    /// A patch deletes it.
    Nothing,
}

/// What it names, with a patch file read. Of git's commands, only `apply` counts.
fn targets(it: &Invocation) -> Vec<Target> {
    let git = Git::of(it);
    if git.as_ref().is_some_and(|git| git.verb() != "apply") {
        return Vec::new();
    }
    let read = |target: Target| match target {
        Target::Patch { .. } => target.resolved(),
        _ => vec![target],
    };
    writers::targets(it, git.as_ref())
        .into_iter()
        .flat_map(read)
        .collect()
}

/// Each source of a copy or a move, with where it lands.
fn landings(from: &Place, to: &Place) -> Vec<(PathBuf, PathBuf)> {
    let landing = |from: PathBuf| {
        let name = from.file_name().filter(|_| to.base().is_dir());
        let to = name.map_or_else(|| to.base().to_owned(), |name| to.base().join(name));
        (from, to)
    };
    let sources = from.list().filter(|_| !to.is_glob()).unwrap_or_default();
    sources.into_iter().map(landing).collect()
}

pub fn places(script: &Script) -> Vec<(Place, Naming)> {
    let mut places = script.redirections.clone();
    for target in script
        .invocations
        .iter()
        .flat_map(targets)
        .take(limits::COMMAND_TARGETS)
    {
        match target {
            Target::File(place, naming) => places.push((place, naming)),
            Target::Tree(place) => places.push((place, Naming::Replace)),
            Target::Copy { from, to, .. } => {
                let files = landings(&from, &to)
                    .into_iter()
                    .filter(|(_, to)| !to.is_dir());
                let place = |(_, to): (_, PathBuf)| {
                    Place::new(None, &Word::literal(to.as_os_str().as_encoded_bytes()))
                };
                places.extend(files.filter_map(place).map(|it| (it, Naming::Replace)));
            }
            _ => {}
        }
    }
    places
}

pub fn replacements(script: &Script) -> Vec<(PathBuf, Filling)> {
    let whole = script
        .redirections
        .iter()
        .filter(|it| it.1 == Naming::Replace);
    // What stays here is redirected to by no program, as in `> file` or `{ a; b; } > file`.
    let mut bare = Vec::from_iter(whole.filter_map(|it| it.0.clone().into_path()));
    let (mut found, mut moved_away) = (Vec::new(), Vec::new());
    for (at, it) in script.invocations.iter().enumerate() {
        let earlier = &script.invocations[at.saturating_sub(limits::GUARDED_COMMANDS)..at];
        let is_read = |file: &Path| {
            earlier
                .iter()
                .any(|it| it.program() != "git" && mentions(it, file) > 0)
        };
        let mut replace = |file: PathBuf, filling| {
            if !moved_away.iter().any(|it: &Place| it.covers(&file)) {
                found.push((file, filling));
            }
        };
        let output = it
            .output_file()
            .and_then(|file| it.place(file)?.into_path());
        bare.retain(|file| Some(file) != output.as_ref());
        if let Some((file, text)) = it.overwrite() {
            replace(file, Filling::Text(text));
            continue;
        }
        // The guard knows exactly what `git show REV:PATH` puts there.
        let shows_blob = Git::of(it).is_some_and(|git| git.shown_blob().is_some());
        let output = output.filter(|file| !shows_blob && !is_read(file));
        output
            .into_iter()
            .for_each(|file| replace(file, Filling::Unknown));
        let spares = matches!(it.program(), "cp" | "mv")
            && it.options("-n|--no-clobber -i").has_any("-n -i");
        for target in targets(it).into_iter().filter(|_| !spares) {
            match target {
                Target::File(place, Naming::Replace) => {
                    for file in place.list().unwrap_or_default() {
                        match it.program() {
                            "git" | "patch" | "apply_patch" => replace(file, Filling::Nothing),
                            "unlink" => {}
                            _ if is_read(&file) || mentions(it, &file) > 1 => {}
                            _ => replace(file, Filling::Unknown),
                        }
                    }
                }
                Target::Copy { how: How::Link, .. } if !it.options("-f|--force").has("-f") => {}
                Target::Copy { from, to, .. } => {
                    // `cp -r old/. new` copies what is in the folder.
                    let ending = if it.program() == "rsync" { "/" } else { "/." };
                    let is_contents = it
                        .arguments()
                        .iter()
                        .rev()
                        .skip(1)
                        .any(|word| word.text.ends_with_str(ending));
                    for (from, landing) in landings(&from, &to) {
                        let to = if is_contents {
                            to.base().to_owned()
                        } else {
                            landing
                        };
                        let is_made = script.redirections.iter().any(|(place, _)| place.is(&from))
                            || earlier
                                .iter()
                                .any(|it| !it.only_reads() && mentions(it, &from) > 0);
                        match is_made {
                            true if is_read(&to) => {}
                            true => replace(to, Filling::Unknown),
                            false => replace(to, Filling::CopyOf(from)),
                        }
                    }
                }
                _ => {}
            }
        }
        moved_away.extend(moved_by(it));
        if found.len() > limits::COMMAND_TARGETS {
            return found;
        }
    }
    found.extend(bare.into_iter().map(|file| (file, Filling::Unknown)));
    found
}

/// What it moves to another name, where those files keep their lines.
fn moved_by(it: &Invocation) -> Vec<Place> {
    let source = |target| match target {
        Target::Copy {
            from,
            how: How::Move,
            ..
        } => Some(from),
        _ => None,
    };
    let targets = writers::targets(it, Git::of(it).as_ref());
    targets.into_iter().filter_map(source).collect()
}

/// How many of its arguments are the file, or a text that has the file's name in quotes.
fn mentions(it: &Invocation, file: &Path) -> usize {
    let name = file.file_name().unwrap_or_default().as_encoded_bytes();
    let is_quoted = |word: &Word| {
        [b"'", b"\""]
            .iter()
            .any(|quote| word.text.contains_str([name, *quote].concat()))
    };
    let is_it =
        |word: &&Word| is_quoted(word) || it.place(word).is_some_and(|place| place.is(file));
    let words = it.arguments().iter().chain(&it.source).chain(&it.input);
    words.filter(is_it).count()
}
