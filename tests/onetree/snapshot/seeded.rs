//! Random changes to the disk, the index, HEAD and the rules, each followed by a scan.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use onetree::internal::Copies;

use super::Scanner;
use crate::common::{Run, World};

/// Few, so that they collide; `a.x` and `a-` sort between a file `a` and a folder `a/`.
const NAMES: &[&[u8]] = &[
    b"a",
    b"a.x",
    b"a-",
    b"b",
    b"c.log",
    b"-s p\n\"*",
    // APFS refuses names that are not UTF-8.
    #[cfg(target_os = "linux")]
    b"\xff\xfe",
];
/// Several of one size, so that the size gives no change away.
const TEXTS: &[&str] = &[
    "one\n", "two\n", "six\n", "ten\n", "", "one\r\n", "longer\n",
];
const RULES: &[&str] = &[
    "",
    "*.log\n",
    "a/\n",
    "/b\n",
    "*\n!b\n!a/\n",
    "!*.log\n",
    "a/b\na*\r\n",
    "**/b/a\n",
];

/// `ONETREE_SEEDS=100` runs that many histories in place of one.
fn histories(init: &[&str], settings: &str) {
    let seeds = std::env::var("ONETREE_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let scanner = Scanner::of(World::unborn(init));
        scanner.sh(settings);
        let mut rng = Rng::with_seed(seed * 1000 + settings.len() as u64);
        let mut story = format!("seed {seed}");
        for _ in 0..50 {
            for _ in 0..rng.usize(1..6) {
                story += &format!("\n{}", change(&scanner.world, &mut rng));
            }
            if rng.bool() {
                scanner.settle();
            }
            let snapshot = scanner.take(if rng.u8(..4) == 0 {
                Copies::Skip
            } else {
                Copies::Save
            });
            story += "\nscan";
            scanner.agrees_with_git(&snapshot, &story);
        }
        let last = scanner.take(Copies::Save);
        let images = last
            .files
            .values()
            .map(|seen| &seen.image)
            .chain(last.staged.values());
        for id in images.filter_map(|image| image.saved()) {
            scanner.images.get(id).unwrap();
        }
    }
}

fn change(world: &World, rng: &mut Rng) -> String {
    let depth = rng.usize(1..4);
    let name = |level| {
        OsStr::from_bytes(
            NAMES[if level < depth {
                rng.usize(..2) * 3
            } else {
                rng.usize(..NAMES.len())
            }],
        )
    };
    let path: PathBuf = (1..=depth).map(name).collect();
    let file = world.repo.join(&path);
    // Many of these fail in the state that they meet, which is as good a step as any.
    let git = |args: &[&str], path: Option<&Path>| {
        world
            .command("git")
            .arg("--literal-pathspecs")
            .args(args)
            .args(path)
            .out();
        format!("git {args:?} {path:?}")
    };
    match rng.u8(..28) {
        0..10 => write(world, &path, TEXTS[rng.usize(..TEXTS.len())]),
        10 | 11 => {
            remove(&file);
            format!("remove {path:?}")
        }
        12 => {
            write(world, &path, "");
            remove(&file);
            // git overlooks what was below a link that leads to itself.
            let beside = if path.ends_with("a") { "nowhere" } else { "a" };
            symlink(if rng.bool() { beside } else { ".." }, &file).unwrap();
            format!("link {path:?}")
        }
        13 => {
            if let Some(old) = file.symlink_metadata().ok().filter(|old| old.is_file()) {
                fs::set_permissions(&file, Permissions::from_mode(old.mode() ^ 0o111)).unwrap();
            }
            format!("chmod {path:?}")
        }
        14 | 15 => write(
            world,
            &path.with_file_name(".gitignore"),
            RULES[rng.usize(..RULES.len())],
        ),
        16 => {
            let place = if rng.bool() {
                ".git/info/exclude"
            } else {
                "../home/ignore"
            };
            write(world, Path::new(place), RULES[rng.usize(..RULES.len())])
        }
        17 | 18 => git(&["add", "-A"], None),
        19 | 20 => git(&["add", "-f", "--"], Some(&path)),
        21 => git(&["add", "-N", "."], None),
        22 => git(&["rm", "-rf", "--cached", "--"], Some(&path)),
        23..26 => git(&["commit", "-m", "step"], None),
        _ => {
            let others: [&[&str]; 7] = [
                &["reset", "--soft", "HEAD~"],
                &["reset", "HEAD~"],
                &["reset", "--hard"],
                &["status"],
                &["stash"],
                &["stash", "pop"],
                &["revert", "-n", "HEAD~"],
            ];
            git(others[rng.usize(..others.len())], None)
        }
    }
}

/// Clears whatever is in the way, and rewrites a file in place.
fn write(world: &World, path: &Path, text: &str) -> String {
    let mut place = world.repo.clone();
    for name in path.parent().unwrap() {
        place.push(name);
        if !place
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
        {
            remove(&place);
        }
    }
    let file = world.repo.join(path);
    if !file
        .symlink_metadata()
        .is_ok_and(|metadata| metadata.is_file())
    {
        remove(&file);
    }
    world.save(path, text);
    format!("write {path:?} {text:?}")
}

fn remove(file: &Path) {
    let _ = fs::remove_file(file).or_else(|_| fs::remove_dir_all(file));
}

#[test]
fn plain() {
    histories(&[], "true");
}

#[test]
fn split_index() {
    histories(&[], "git config core.splitIndex true");
}

#[test]
fn version_4_without_a_checksum() {
    histories(&[], "git config feature.manyFiles true");
}

#[test]
fn sha256() {
    histories(&["--object-format=sha256"], ":");
}

#[test]
fn converted_line_endings() {
    histories(&[], "echo '* text' > .git/info/attributes");
}
