//! Measures "needs" on a repository's history. Each commit is put before its parent, where git can
//! do that, as if the parent were another's uncommitted work. Every stop is printed, to be judged.

use std::path::Path;
use std::process::Command;

use gix::ObjectId;

use super::committed::InCommit;
use super::delta::Delta;
use super::find::needs;
use super::language::Language;
use crate::git::{Checkout, Repo};

const PAIRS: usize = 500;

fn git(root: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(root);
    git
}

fn output(git: &mut Command) -> Option<String> {
    let output = git.output().unwrap();
    (output.status.success()).then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn deltas(repo: &Repo, trees: [&str; 2]) -> Vec<Delta> {
    let [from, to] = trees.map(|tree| ObjectId::from_hex(tree.trim().as_bytes()).unwrap());
    let text = |(mode, id)| {
        // A partial clone lacks its largest files.
        let content = repo.content_of(mode, id).ok();
        content
            .filter(super::is_text)
            .map_or(Vec::new(), |it| it.bytes)
    };
    let edits = repo.edits_between(from, to).unwrap().into_iter();
    let deltas = edits.filter_map(|edit| {
        Some(Delta {
            before: repo.entry_in_tree(from, &edit.path).unwrap().map(text),
            after: text(edit.entry?),
            path: edit.path,
        })
    });
    deltas
        .filter(|it| !super::borrow::is_lock(&it.path))
        .collect()
}

#[test]
#[ignore = "a measurement; ONETREE_REPLAY lists the repositories, as PATH does"]
fn consecutive_commits() {
    for source in std::env::split_paths(&std::env::var_os("ONETREE_REPLAY").unwrap_or_default()) {
        let source = match source.as_os_str().is_empty() {
            true => Path::new(env!("CARGO_MANIFEST_DIR")),
            false => &source,
        };
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        output(
            git(root)
                .args(["clone", "-q", "--shared", "-n"])
                .arg(source)
                .arg("."),
        )
        .unwrap();
        let repo = Repo::open(&Checkout::discover(root).unwrap()).unwrap();
        let log = output(git(root).args(["log", "--first-parent", "--format=%H %T"])).unwrap();
        let log = Vec::from_iter(log.lines().filter_map(|line| line.split_once(' ')));
        let (mut pairs, mut stops) = (0, 0);
        for &[later, earlier, base] in log.array_windows() {
            let merge = [
                "merge-tree",
                "--write-tree",
                "--merge-base",
                earlier.0,
                base.0,
                later.0,
            ];
            let changes_code = |trees| {
                deltas(&repo, trees)
                    .iter()
                    .any(|it| Language::of(&it.path).is_some())
            };
            if pairs == PAIRS {
                break;
            } else if !changes_code([earlier.1, later.1]) {
                continue;
            }
            let Some(alone) = output(git(root).args(merge)) else {
                continue;
            };
            let (commit, rest) = (
                deltas(&repo, [base.1, &alone]),
                deltas(&repo, [&alone, later.1]),
            );
            let found = needs(&commit, &rest, &InCommit::new(&repo, repo.resolve(base.0)));
            println!("pair {} {} {}", later.0, base.0, alone.trim());
            for need in &found {
                println!(
                    "  {} needs {:?} {} of {}: {}",
                    need.user, need.kind, need.name, need.source, need.line
                );
            }
            (pairs, stops) = (pairs + 1, stops + usize::from(!found.is_empty()));
        }
        println!("{}: {stops} of {pairs} pairs stop", source.display());
        assert!(pairs > 0, "no pair of commits can be reordered");
    }
}
