//! The part of a refused script's staging that no commit of the files on disk would do, as commands
//! that touch nothing else.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::staging::Staging;
use crate::error::Result;
use crate::ledger::IndexChange;
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::shell::{Place, Script};
use crate::text::shell_word;
use crate::work::Work;

type Files = BTreeSet<RepoPath>;

/// For an `owner` who stands in `folder`.
pub fn commands(
    work: &Work,
    owner: &Owner,
    (script, stagings): (&Script, &[Staging]),
    folder: &RepoPath,
) -> Result<Vec<String>> {
    let mut commands = Vec::new();
    for (at, it) in stagings.iter().enumerate() {
        let (changes, mut parts) = (it.changes(), Vec::new());
        if changes.is_empty() {
            commands.extend(matches!(it.git.verb(), "rm" | "mv").then(|| as_typed(it, folder)));
            continue;
        }
        let all = match changes.contains(&IndexChange::Untrack) {
            true => it.files(work, "--cached")?,
            false => it.files(work, "--cached --others")?,
        };
        for change in changes {
            parts.push(match change {
                IndexChange::Untrack => {
                    let mut back = added_back(work, &stagings[at + 1..])?;
                    let ignored = about_to_be_ignored(work, script, it);
                    back.retain(|file| !ignored.iter().any(|it| it.covers(file)));
                    ("git rm -rq --cached".to_owned(), &all - &back)
                }
                IndexChange::Force => {
                    let ignored = it.files(work, "--others --ignored --exclude-standard")?;
                    ("git add -f".to_owned(), ignored)
                }
                IndexChange::Mode => {
                    let mode = it.options.value("--chmod").map_or("", |it| it.as_str());
                    let command = format!("git add {}", shell_word(format!("--chmod={mode}")));
                    (command, without_others_work(work, owner, &all)?)
                }
                IndexChange::Pointer => {
                    let is_checkout =
                        |it: &&RepoPath| work.checkout().absolute(it).join(".git").exists();
                    (
                        "git add".to_owned(),
                        all.iter().filter(is_checkout).cloned().collect(),
                    )
                }
            });
        }
        if parts.iter().all(|(_, files)| *files == all) {
            commands.push(as_typed(it, folder));
            continue;
        }
        for (command, files) in parts.iter().filter(|(_, files)| !files.is_empty()) {
            let operands = Vec::from_iter(
                collapsed(work, it, files)?
                    .iter()
                    .map(|it| it.operand(folder)),
            );
            commands.push(format!("{command} -- {}", operands.join(" ")));
        }
    }
    Ok(commands)
}

fn as_typed(it: &Staging, folder: &RepoPath) -> String {
    let place = (it.folder != *folder).then(|| format!(" -C {}", it.folder.operand(folder)));
    format!("git{} {}", place.unwrap_or_default(), it.git.command)
}

/// The tracked files that these commands would add again, had they been untracked.
fn added_back(work: &Work, later: &[Staging]) -> Result<Files> {
    let mut back = Files::new();
    for add in later
        .iter()
        .filter(|it| it.is_add() && !it.options.has("-u"))
    {
        let ignored = match add.options.has("-f") {
            true => Files::new(),
            false => add.files(work, "--cached --ignored --exclude-standard")?,
        };
        back.extend(&add.files(work, "--cached")? - &ignored);
    }
    Ok(back)
}

/// Those of its operands that the script writes to an ignore file, as by `echo dist/ >> .gitignore`.
fn about_to_be_ignored(work: &Work, script: &Script, it: &Staging) -> Vec<RepoPath> {
    let is_rules = |(place, _): &(Place, _)| place.base().ends_with(".gitignore");
    let writers = script.invocations().iter().filter(|it| it.is_redirected());
    let texts = writers.flat_map(|it| it.arguments().iter().chain(it.input()));
    let rules = Vec::from_iter(texts.flat_map(|word| word.as_str().lines()));
    let is_listed = |path: &RepoPath| {
        rules
            .iter()
            .any(|it| it.trim_matches('/').as_bytes() == path.as_bytes())
    };
    let named = it
        .named(work)
        .filter(|_| script.places().iter().any(is_rules));
    named.into_iter().flatten().filter(is_listed).collect()
}

fn without_others_work(work: &Work, owner: &Owner, files: &Files) -> Result<Files> {
    let mut free = Files::new();
    for path in files {
        let summary = work.owners().file(path)?.weave.summary();
        let is_free = summary.shares.iter().all(|it| it.owner == *owner)
            && summary
                .unsure
                .iter()
                .all(|it| Some(&it.session) == owner.session());
        free.extend((is_free && !work.is_ignored(path)?).then(|| path.clone()));
    }
    Ok(free)
}

/// With an ignored folder in place of its files, where the command takes in the whole of it.
fn collapsed(work: &Work, it: &Staging, files: &Files) -> Result<Vec<RepoPath>> {
    let place = |word| it.git.command.place(word)?.into_path();
    let spelt = it.options.operands().iter().filter_map(place);
    let spelt = Vec::from_iter(spelt.filter_map(|it| work.checkout().locate(&path::resolve(&it))));
    let mut found: Vec<RepoPath> = Vec::new();
    for file in files {
        if found.last().is_some_and(|it| it.covers(file)) {
            continue;
        }
        let mut top = file.clone();
        for end in file.as_bytes().rfind_iter("/") {
            let folder = RepoPath::new(&file.as_bytes()[..end]).unwrap_or_default();
            if spelt.iter().any(|it| it.covers(&folder)) && work.rules_cover(&folder, true)? {
                top = folder;
            }
        }
        found.push(top);
    }
    Ok(found)
}
