//! States that the seeded histories do not reach, and what the scan must not do.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use onetree::internal as limits;
use onetree::internal::{
    Budget, Checkout, Copies, Image, ImageId, Mode, Repo, Snapshot, cached_images,
};

use super::{Scanner, path};
use crate::common::World;

const NONE: [&str; 0] = [];

fn saved(text: &str) -> Image {
    Image::Saved {
        id: ImageId::of(text.as_bytes()),
        mode: Mode::File,
    }
}

#[test]
fn edits_of_one_size_in_one_tick_are_all_seen() {
    let scanner = Scanner::new(&[("tracked", "000")]);
    for round in 1..200 {
        let text = format!("{round:03}");
        let fresh = format!("fresh{round}");
        for name in ["tracked", "new", &fresh] {
            scanner.world.save(name, &text);
        }
        let snapshot = scanner.take(Copies::Skip);
        for name in ["tracked", "new", &fresh] {
            assert_eq!(snapshot.image(&path(name)), Some(saved(&text)), "{name}");
        }
        fs::remove_file(scanner.world.repo.join(fresh)).unwrap();
    }
}

#[test]
fn an_edit_that_puts_the_old_time_back_is_seen() {
    let scanner = Scanner::new(&[("a", "one")]);
    assert_eq!(scanner.changed(), NONE);
    scanner.sh("cp -p a ../old; printf two > a; touch -r ../old a");
    assert_eq!(scanner.changed(), ["a"]);
}

#[test]
fn a_file_that_became_ignored_is_not_deleted() {
    let scanner = Scanner::new(&[("out/kept", "1"), ("out/edited", "1")]);
    scanner.sh("mkdir tmp; echo 2 | tee tmp/x out/new out/edited gone");
    assert_eq!(
        scanner.changed(),
        ["gone", "out/edited", "out/new", "tmp/x"]
    );
    scanner.sh(r"printf 'tmp\nout\ngone\n' > .git/info/exclude; rm gone");
    assert_eq!(scanner.changed(), ["out/edited"]);
    let snapshot = scanner.take(Copies::Skip);
    let at_head = Some(Image::at_head(snapshot.head.commit));
    let images = ["tmp/x", "out/new", "out/kept", "gone"].map(|name| snapshot.image(&path(name)));
    assert_eq!(images, [None, None, at_head, at_head]);
}

#[test]
fn content_that_is_only_staged_is_saved() {
    let scanner = Scanner::new(&[("a", "old")]);
    scanner.sh("printf staged > a; printf new > b; git add .; printf old > a; rm b");
    assert_eq!(scanner.changed(), NONE);
    let staged = scanner.take(Copies::Save).staged;
    assert_eq!(
        Vec::from_iter(staged),
        [(path("a"), saved("staged")), (path("b"), saved("new"))]
    );
    assert_eq!(
        scanner.images.get(ImageId::of(b"staged")).unwrap(),
        b"staged"
    );
}

#[test]
fn a_conflict_counts_until_the_disk_is_as_head() {
    let scanner = Scanner::new(&[("a", "base\n")]);
    scanner.sh(
        "git switch -qc other; echo theirs > a; git commit -qam theirs; git switch -q main
                echo ours > a; git commit -qam ours; ! git merge other",
    );
    assert_eq!(scanner.changed(), ["a"]);
    scanner.world.save("a", "ours\n");
    assert_eq!(scanner.changed(), NONE);
}

#[test]
fn files_that_git_is_told_not_to_look_at_are_unknown() {
    let scanner = Scanner::new(&[("assumed", "1"), ("skipped", "1"), ("d/gone", "1")]);
    scanner.sh("git update-index --assume-unchanged assumed d/gone; git update-index --skip-worktree skipped
                echo 2 | tee assumed skipped; rm -r d");
    assert_eq!(scanner.changed(), NONE);
    assert_eq!(scanner.take(Copies::Skip).image(&path("assumed")), None);
}

#[test]
fn a_sparse_checkout_counts_only_what_is_on_disk() {
    for index in ["--sparse-index", "--no-sparse-index"] {
        let files = [
            ("in/a", "1"),
            ("out/b", "1"),
            ("out/c", "1"),
            ("out/.gitignore", "built\n"),
            ("far/d", "1"),
        ];
        let scanner = Scanner::new(&files);
        scanner.sh(&format!("git sparse-checkout set {index} in"));
        assert_eq!(scanner.changed(), NONE);
        scanner.sh("mkdir out; echo 2 | tee in/a out/b out/new out/built");
        assert_eq!(scanner.changed(), ["in/a", "out/b", "out/new"]);
        scanner.agrees_with_git(&scanner.take(Copies::Skip), index);
    }
}

#[test]
fn a_change_of_filters_is_followed() {
    let scanner = Scanner::new(&[("crlf", "a\n"), ("d/upper", "b\n")]);
    scanner.sh(r"printf 'a\r\n' > crlf; echo B > d/upper; touch d/.gitattributes");
    assert_eq!(scanner.changed(), ["crlf", "d/.gitattributes", "d/upper"]);
    scanner.sh("git config core.autocrlf true; git config filter.lower.clean 'tr A-Z a-z'");
    assert_eq!(scanner.changed(), ["d/.gitattributes", "d/upper"]);
    scanner.sh("echo 'upper filter=lower' > d/.gitattributes");
    assert_eq!(scanner.changed(), ["d/.gitattributes"]);
    scanner.sh("git config filter.lower.clean false; git config filter.lower.required true");
    assert_eq!(scanner.changed(), ["d/.gitattributes", "d/upper"]);
}

#[test]
#[ignore = "needs git-lfs; .ci/run runs it"]
fn a_touched_lfs_file_is_unchanged() {
    let scanner = Scanner::new(&[]);
    scanner.sh(r#"lfs=$(command -v git-lfs); git lfs track '*.bin'
                  git config filter.lfs.process "$lfs filter-process"
                  echo 1 | tee a.bin b.bin; git add .; git commit -qm lfs; touch a.bin; echo 2 > b.bin"#);
    assert_eq!(scanner.changed(), ["b.bin"]);
}

#[test]
fn modes_and_symlinks_count_as_git_is_set_up() {
    let scanner = Scanner::new(&[("a", "1")]);
    scanner.sh(
        "ln -s a link; git add link; git commit -qm link; chmod +x a; rm link; printf a > link",
    );
    assert_eq!(scanner.changed(), ["a", "link"]);
    scanner.sh("git config core.fileMode false; git config core.symlinks false; git status");
    assert_eq!(scanner.changed(), NONE);
    scanner.sh("git config core.fileMode true");
    assert_eq!(scanner.changed(), ["a"]);
}

#[test]
fn a_folder_replaced_by_a_symlink_is_not_entered() {
    let scanner = Scanner::new(&[("d/e/a", "1")]);
    scanner.sh("mv d ../elsewhere; ln -s ../elsewhere d");
    assert_eq!(scanner.changed(), ["d", "d/e/a"]);
    assert_eq!(
        scanner.take(Copies::Skip).image(&path("d/e/a")),
        Some(Image::Absent)
    );
}

#[test]
fn another_checkout_counts_only_as_a_submodule() {
    let scanner = Scanner::new(&[]);
    scanner.sh(
        "git init -q sub; echo 1 > sub/a; git -C sub add a; git -C sub commit -qm one
                git worktree add -q trees/linked; mkdir -p fake/.git; touch trees/linked/x fake/x",
    );
    assert_eq!(scanner.changed(), ["fake/x"]);
    scanner.sh("rm -r fake; git add sub");
    assert_eq!(scanner.changed(), ["sub"]);
    scanner.sh("git commit -qm sub; echo 2 > sub/a");
    assert_eq!(scanner.changed(), NONE);
    scanner.sh("git -C sub commit -qam two");
    let moved = scanner.world.git(&["-C", "sub", "rev-parse", "HEAD"]);
    let image = scanner.take(Copies::Skip).image(&path("sub"));
    assert!(
        matches!(image, Some(Image::Gitlink(id)) if id.0 == moved.trim()),
        "{image:?}"
    );
    scanner.sh("rm -rf sub");
    assert_eq!(scanner.changed(), ["sub"]);
    scanner.sh("mkdir sub");
    assert_eq!(scanner.changed(), NONE);
}

#[test]
fn special_files_and_sandbox_placeholders_are_left_out() {
    let scanner = Scanner::new(&[("was-a-file", "1")]);
    scanner.sh("rm was-a-file; mkfifo pipe was-a-file .gitignore .git/info/exclude; mkdir .claude
                touch .bashrc .claude/agents HEAD .keep empty; chmod 444 .bashrc .claude/agents HEAD empty");
    assert_eq!(scanner.changed(), [".keep", "empty"]);
}

#[test]
fn what_cannot_be_read_is_unknown() {
    let scanner = Scanner::new(&[("d/a", "1"), ("b", "1")]);
    scanner.sh("echo 2 | tee d/a b c; chmod 0 d b");
    let (changed, snapshot) = (scanner.changed(), scanner.take(Copies::Skip));
    scanner.sh("chmod 700 d");
    if rustix::process::geteuid().is_root() {
        assert_eq!(changed, ["b", "c", "d/a"]);
    } else {
        assert_eq!(changed, ["c"]);
        assert_eq!(
            ["b", "d/a"].map(|name| snapshot.image(&path(name))),
            [None, None]
        );
    }
}

#[test]
fn names_match_without_case_where_git_does_so() {
    let scanner = Scanner::new(&[("Readme", "1"), (".gitignore", "*.log\n")]);
    scanner.sh("git config core.ignoreCase true; printf 1 | tee README A.LOG");
    assert_eq!(scanner.changed(), NONE);
}

#[test]
fn a_file_over_the_limit_is_compared_but_not_copied() {
    let scanner = Scanner::new(&[]);
    File::create(scanner.world.repo.join("big"))
        .unwrap()
        .set_len(limits::FILE_BYTES + 1)
        .unwrap();
    assert!(matches!(
        scanner.take(Copies::Save).files[&path("big")].image,
        Image::Large { .. }
    ));
    assert!(!scanner.world.state_dir().join("images").exists());
    scanner.sh("git add big; git commit -qm big; touch big");
    assert!(scanner.take(Copies::Save).files.is_empty());
}

#[test]
fn an_unchanged_tree_is_not_read_or_written_again() {
    let scanner = Scanner::new(&[("a", "1"), ("touched", "1")]);
    scanner.sh("git config filter.count.clean 'echo >> ../count; cat'; echo '* filter=count' > .git/info/attributes
                printf 2 > a; printf 3 > new; touch touched");
    assert_eq!(scanner.changed(), ["a", "new"]);
    let mut cached = cached_images(&scanner.cache);
    cached.retain(|id| scanner.images.get(*id).is_ok());
    assert_eq!(cached.len(), 2);

    let pack = scanner.world.state_dir().join("images/pack-0");
    let traces = || {
        [
            &scanner.cache,
            &pack,
            &scanner.world.repo.join(".git/index"),
            &scanner.world.top.join("count"),
        ]
        .map(|file| {
            file.metadata()
                .map(|stat| (stat.ino(), stat.len(), stat.ctime_nsec()))
                .unwrap()
        })
    };
    let before = traces();
    assert_eq!(scanner.take(Copies::Save).files.len(), 2);
    assert_eq!(traces(), before);
}

#[test]
fn a_budget_goes_to_the_most_valuable_files_and_later_scans_go_on() {
    let scanner = Scanner::new(&[("tracked", "1")]);
    for (name, size) in [
        ("tracked", 30),
        ("x", 20),
        ("y", 10),
        ("z", 25),
        ("bulk", 40),
    ] {
        scanner
            .world
            .save(name, name.repeat(size * 10_000 / name.len()));
    }
    scanner.settle();
    let repo = Repo::open(&Checkout::at(&scanner.world.repo).unwrap()).unwrap();
    let scan = || {
        let budget = Budget {
            reading: 350_000,
            untracked: 500_000,
            ..Budget::UNLIMITED
        };
        Snapshot::take_within(budget, &repo, &scanner.images, &scanner.cache, Copies::Save).unwrap()
    };
    let copied = |snapshot: &Snapshot| {
        let files = snapshot.files.iter();
        let saved = files.filter(|(_, file)| file.image.saved().is_some());
        saved.map(|(path, _)| path.to_string()).collect::<Vec<_>>()
    };
    let first = scan();
    assert_eq!(copied(&first), ["tracked", "y"]);
    assert_eq!(copied(&scan()), ["tracked", "x", "y", "z"]);
    assert_eq!(copied(&scan()), ["tracked", "x", "y", "z"]);
    assert_eq!(scan().aligned_with(&first), first);
}

#[test]
fn a_scan_without_copies_does_not_stand_in_for_one_with() {
    let scanner = Scanner::new(&[]);
    scanner.world.save("a", "new");
    scanner.settle();
    scanner.take(Copies::Skip);
    assert!(scanner.images.get(ImageId::of(b"new")).is_err());
    scanner.take(Copies::Save);
    assert!(scanner.images.get(ImageId::of(b"new")).is_ok());
}

#[test]
fn a_damaged_or_unwritable_side_file_changes_nothing() {
    let mut scanner = Scanner::new(&[("a", "1"), ("d/b", "1")]);
    scanner.sh("echo 2 | tee a d/new");
    assert_eq!(scanner.changed(), ["a", "d/new"]);
    let (right, whole) = (
        scanner.take(Copies::Save),
        fs::read(&scanner.cache).unwrap(),
    );
    for at in (0..whole.len()).step_by(7) {
        let mut flipped = whole.clone();
        flipped[at] ^= 4;
        for damaged in [&flipped, &whole[..at]] {
            fs::write(&scanner.cache, damaged).unwrap();
            assert_eq!(scanner.take(Copies::Save), right);
        }
    }
    scanner.cache.push("below a file");
    assert_eq!(scanner.take(Copies::Save), right);
}

/// Large enough for threads, with one folder that is shared out among them.
#[test]
fn scans_of_a_large_tree_overlap_with_each_other_and_with_churn() {
    let scanner = Scanner::of(World::unborn(&[]));
    for number in 0..3200 {
        let folder = if number < 1500 {
            "flat".to_owned()
        } else {
            format!("d{}/e{}", number % 7, number % 11)
        };
        scanner.world.save(format!("{folder}/{number}"), "1");
    }
    scanner.sh(
        "git add .; git commit -qm many; rm -r d3/e4 flat/7; echo 2 | tee flat/999 flat/new d1/new",
    );
    scanner.settle();
    let right = scanner.take(Copies::Save);
    scanner.agrees_with_git(&right, "at rest");
    std::thread::scope(|scope| {
        let scans = [(); 3].map(|()| scope.spawn(|| [(); 3].map(|()| scanner.take(Copies::Save))));
        while !scans.iter().all(|scan| scan.is_finished()) {
            scanner.world.save("churn/d/x", "here");
            fs::remove_dir_all(scanner.world.repo.join("churn")).unwrap();
        }
        for mut snapshot in scans.into_iter().flat_map(|scan| scan.join().unwrap()) {
            snapshot.files.remove(&path("churn/d/x"));
            assert_eq!(snapshot.files, right.files);
        }
    });
}
