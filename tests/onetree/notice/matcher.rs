//! One test a rule, through the library.

use std::cell::Cell;

use onetree::internal::NOTICE_END_BYTES;

use super::{Listener, Stream, Tree, paths};

const NONE: [&str; 0] = [];

#[test]
fn a_path_matches_only_whole() {
    let tree = Tree::new(&["src/a.ts"]);
    let named = |output: &str| {
        tree.named(
            "",
            "check",
            output.replace("ROOT", tree.root()),
            &["src/a.ts"],
        )
    };
    for output in [
        "src/a.ts",
        "see src/a.ts.",
        "./src/a.ts:3:1",
        "ROOT/src/a.ts",
        "--- a/src/a.ts",
        "+++ w/src/a.ts",
        "b/src/a.ts",
        "‘src/a.ts’",
        "(src/a.ts)",
        "src/a.ts-12-text",
        "src//x/../a.ts",
        "../repo/src/a.ts",
        "file://hostROOT/src/a.ts#L3",
        r#"{"file":"src\/a.ts"}"#,
        "src/a.\x1b[31mts\x1b[m",
        "src/\x1b]8;;x\x07a.ts\x1b]8;;\x07",
        "...c/a.ts | 2 +",
        "{lib => src}/a.ts",
        "src/{a.ts => b.ts}",
        "src/{old => }/a.ts",
        "src%2Fa.ts",
    ] {
        assert_eq!(named(output), ["src/a.ts"], "{output}");
    }
    for output in [
        "src/data.ts",
        "src/a.tsx",
        "src/a.ts.map",
        "src/a.ts~",
        "src/a.ts-old",
        "src/a.ts/b",
        "src/a.tsé",
        "xsrc/a.ts",
        "ésrc/a.ts",
        "lib/src/a.ts",
        "/src/a.ts",
        "../src/a.ts",
        "ROOT2/src/a.ts",
        "w/src/a.ts",
        "a.ts",
        "src/",
        "SRC/A.TS",
        "https://example.com/src/a.ts",
    ] {
        assert_eq!(named(output), NONE, "{output}");
    }
}

#[test]
fn any_name_can_be_matched() {
    let names = [
        "a b/c (1)",
        "100%25.txt",
        "back\\\\slash.c",
        "new\nline.c",
        "-rf.x",
        "日本/語",
        "d/x.",
        "d/.env",
        "d/q",
        "a😀.md",
    ];
    let tree = Tree::new(&names);
    for name in names {
        assert_eq!(
            tree.named("", "check", format!("error in {name}: bad\n"), &names),
            [name]
        );
    }
    assert_eq!(
        tree.named("", "git status -s", "?? \"new\\nline.c\"\n", &names),
        ["new\nline.c"]
    );
}

#[test]
fn more_endings_than_the_fast_automaton_takes() {
    let names: Vec<String> = (0..676u16)
        .map(|n| {
            format!(
                "f.{}{}",
                char::from(b'a' + (n / 26) as u8),
                char::from(b'a' + (n % 26) as u8)
            )
        })
        .collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    assert_eq!(
        Tree::new(&[]).named("", "ls", "f.ab g.cd f.zz f.zzz", &names),
        ["f.ab", "f.zz"]
    );
}

#[test]
fn a_plain_word_is_a_file_only_in_a_list() {
    let tree = Tree::new(&["test"]);
    for output in [
        " M test",
        "\tmodified:   test",
        "a.ts  test  todo.md",
        " test | 1 +",
        "test:3: bad",
        "./test failed",
        "-rw-r--r-- 1 a a 3 Jan 2 06:51 test",
    ] {
        assert_eq!(
            tree.named("", "check", output, &["test"]),
            ["test"],
            "{output}"
        );
    }
    for output in [
        "running 1 test",
        "> test",
        "test result: ok",
        "  test    Run the tests",
        "`test`",
        "test: ok",
    ] {
        assert_eq!(tree.named("", "check", output, &["test"]), NONE, "{output}");
    }
}

#[test]
fn when_several_files_could_be_meant_nothing_is_said() {
    let files = ["one/src/a.ts", "two/src/a.ts"];
    let tree = Tree::new(&files);
    let named = |command, output| tree.named("", command, output, &files[..1]);
    assert_eq!(named("./check", "src/a.ts:1: bad"), NONE);
    assert_eq!(
        named("(cd one; tsc); (cd two; tsc)", "src/a.ts:1: bad"),
        NONE
    );
    assert_eq!(
        named("./check", "checking one\nsrc/a.ts:1: bad"),
        files[..1]
    );
    assert_eq!(named("./check", "checking two\nsrc/a.ts:1: bad"), NONE);
}

#[test]
fn paths_of_another_checkout_are_not_ours() {
    let tree = Tree::new(&["src/a.ts"]);
    tree.world.save("../other/src/a.ts", "");
    for command in [
        "cd ../other && tsc",
        "git -C ../other status -s",
        "ls ../other",
    ] {
        assert_eq!(
            tree.named("", command, " M src/a.ts\n--- a/src/a.ts\n", &["src/a.ts"]),
            NONE,
            "{command}"
        );
    }
}

#[test]
fn the_checkout_may_be_reached_through_a_symlink() {
    let tree = Tree::new(&["src/a.ts"]);
    let link = tree.world.top.join("link");
    std::os::unix::fs::symlink(&tree.world.repo, &link).unwrap();
    assert_eq!(
        tree.named(
            "",
            "tsc",
            format!("{}/src/a.ts:1", link.display()),
            &["src/a.ts"]
        ),
        ["src/a.ts"]
    );
    assert_eq!(
        tree.named("../link/src", "tsc", "a.ts", &["src/a.ts"]),
        ["src/a.ts"]
    );
}

#[test]
fn a_deleted_file_keeps_its_mention_from_a_namesake_above() {
    let tree = Tree::new(&["a.c", "sub/a.c"]);
    std::fs::remove_file(tree.world.repo.join("sub/a.c")).unwrap();
    assert_eq!(
        tree.named("sub", "git status -s", " D a.c\n", &["a.c"]),
        NONE
    );
}

#[test]
fn gits_paths_are_read_only_to_settle_a_doubt() {
    let files = ["src/a.ts", "new/b.ts"];
    let tree = Tree::new(&files);
    assert_eq!(
        tree.named(
            "",
            "git status -s",
            " M src/a.ts\n?? new/\n M lib/a.ts\n",
            &files
        )
        .len(),
        2
    );
    assert_eq!(tree.looks.get(), 0);
}

#[test]
fn a_line_is_not_broken_by_the_other_stream() {
    let tree = Tree::new(&["src/a.ts"]);
    let reads = [
        (Stream::Stdout, &b"src/"[..]),
        (Stream::Stderr, b"x\ny"),
        (Stream::Stdout, b"a.ts"),
    ];
    assert_eq!(tree.heard(&[], reads), b"x\nsrc/a.ts\ny");
}

fn filler(line: &str, bytes: usize) -> Vec<u8> {
    line.repeat(bytes / line.len() + 1).into_bytes()
}

#[test]
fn a_long_output_is_matched_against_the_paths_known_by_then() {
    let files = ["start.c", "early.c", "late.c", "end.c", "unnamed.c"];
    let tree = Tree::new(&files);
    let known = Cell::new(&files[..0]);
    let mut listener = Listener::new(&tree.world.repo, || paths(known.get()));
    let long = filler(
        "nothing to see here, nothing at all\n",
        NOTICE_END_BYTES + (2 << 20),
    );
    for piece in [
        &b"start.c\n"[..],
        &long,
        &long,
        b"early.c\n",
        &long[..1 << 20],
    ] {
        listener.feed(Stream::Stdout, piece);
    }
    // Written only after it was named.
    known.set(&files[1..2]);
    listener.feed(Stream::Stdout, &long);
    known.set(&files[2..3]);
    for piece in [&b"\nlate.c\n"[..], &long, b"end.c"] {
        listener.feed(Stream::Stdout, piece);
    }
    let kept = listener.finish();
    assert!(kept.len() < 2 * NOTICE_END_BYTES + (2 << 20));
    assert_eq!(
        tree.named("", "make", kept, &files),
        ["early.c", "end.c", "late.c", "start.c"]
    );
}

#[test]
fn a_path_is_found_at_every_cut_of_an_endless_line() {
    // Blocks end where reads of 64 KiB do; each read ends inside a path, or inside a look-alike.
    let names: Vec<String> = (0..176).map(|n| format!("d/f{n:03}.c")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let tree = Tree::new(&names);
    for (before, after, shift, expected) in [
        ("  ", " ", 5, &names[..]),
        (" x", " ", 2, &[]),
        ("  ", "c", 10, &[]),
    ] {
        let mut line = vec![b' '; (names.len() + 1) << 16];
        for (n, name) in names.iter().enumerate() {
            line[((n + 1) << 16) - shift..][..11]
                .copy_from_slice(format!("{before}{name}{after}").as_bytes());
        }
        let kept = tree.heard(&names, [(Stream::Stdout, &line[..])]);
        assert_eq!(tree.named("", "make", kept, &names), expected);
    }
}

#[test]
fn a_flood_of_near_misses_does_not_drown_a_path() {
    let tree = Tree::new(&["src/index.ts"]);
    let flood: String = (0..20_000)
        .map(|n| format!("dep{n}/src/index.ts /opt/{n}/src/index.ts\n"))
        .collect();
    let long = filler(
        "nothing to see here, nothing at all\n",
        NOTICE_END_BYTES + (1 << 20),
    );
    let reads =
        [&long, flood.as_bytes(), b"src/index.ts\n", &long].map(|read| (Stream::Stdout, read));
    let kept = tree.heard(&["src/index.ts"], reads);
    assert_eq!(
        tree.named("", "make", kept, &["src/index.ts"]),
        ["src/index.ts"]
    );
    assert_eq!(tree.named("", "make", flood, &["src/index.ts"]), NONE);
}
