//! B edits on top of A, or right beside it.

use super::*;

/// With the first text committed, A edits it into the second and B into the third. Whatever else
/// holds, A commits what it wrote, and B's discard gives that back.
#[track_caller]
fn in_turn(name: &str, [head, first, second]: [&str; 3]) -> File {
    let mut file = File::new(name, head);
    file.edit("A", head, first);
    file.edit("B", first, second);
    assert_eq!(file.clone().discard("B"), first);
    let mut committing = file.clone();
    assert_eq!(committing.commit("A"), first);
    assert_eq!(committing.commit("B"), second);
    file
}

#[test]
fn the_later_writer_waits_for_what_it_touches() {
    #[rustfmt::skip]
    let cases = [
        ("deleted.py", ["go()\n", "check()\ngo()\nstop()\n", "go()\nstop()\n"]),
        ("put_back.py", ["a()\nb()\nc()\n", "a()\nc()\nd()\n", "a()\nb()\nc()\nd()\n"]),
        ("comma.py", ["f(\n  a,\n)\n", "f(\n  a,\n  b\n)\n", "f(\n  a,\n  b,\n)\n"]),
        ("decorator.py", ["def k():\n  x\n", "def a():\n  y\n\ndef k():\n  x\n", "@cache\ndef a():\n  y\n\ndef k():\n  x\n"]),
        ("attribute.rs", ["fn k() {}\n", "fn a() {}\nfn k() {}\n", "#[cfg(test)]\nfn a() {}\nfn k() {}\n"]),
        ("comment.go", ["var k = 1\n", "var a = 1\nvar k = 1\n", "// About a.\nvar a = 1\nvar k = 1\n"]),
        ("else.py", ["k()\n", "k()\nif x:\n  a()\n", "k()\nif x:\n  a()\nelse:\n  b()\n"]),
        ("finally.py", ["k()\n", "k()\ntry:\n  a()\nexcept:\n  e()\n", "k()\ntry:\n  a()\nexcept:\n  e()\n\nfinally:\n  b()\n"]),
        ("wrapper.js", ["k();\n", "k();\na();\n", "k();\nif (x) {\na();\n}\n"]),
        ("block.js", ["f() {\n  k();\n  drop();\n}\nz();\n", "f() {\n  k();\n}\nz();\n", "z();\n"]),
        ("body.py", ["k()\n\nz()\n", "k()\ndef a():\n  x()\n\nz()\n", "k()\ndef a():\n  x()\n\n  b()\nz()\n"]),
        ("Cargo.toml", ["[k]\nk = 1\n", "[k]\nk = 1\n\n[a]\na = 1\n", "[k]\nk = 1\n\n[a]\na = 1\n\nb = 1\n"]),
        ("Dockerfile", ["FROM k\n", "FROM k\nFROM a\nRUN a\n", "FROM k\nFROM a\nRUN a\nUSER root\n"]),
        ("section.md", ["# K\n", "# K\n\n## A\n\n- a\n", "# K\n\n## A\n\n- a\n- b\n"]),
        ("only_entry.py", ["x = [\n  'k'\n]\n", "x = [\n]\n", "x = [\n  'b'\n]\n"]),
        ("first_call.rs", ["q;\nz;\n", "q\n  .a();\nz;\n", "q\n  .a()\n  .b();\nz;\n"]),
        ("docstring.py", ["k()\n", "k()\n\"\"\"\nText.\n\"\"\"\n", "k()\n\"\"\"\nText.\nMore.\n\"\"\"\n"]),
        ("paragraph.md", ["k\n", "k\n\nIt is\nso.\n", "k\n\nIt is\nnot\nso.\n"]),
        ("renamed.py", ["from m import k\n", "from m import k, a\n", "from m import k, b\n"]),
        ("title.rst", ["k\n", "k\n\nUse\n---\n\na\n", "k\n\nUse\n---\n\na\n\nb\n"]),
        ("table.md", ["k\n", "k\n\n| h |\n|---|\n| a |\n", "k\n\n| h |\n|---|\n| a |\n| b |\n"]),
        ("heredoc.sh", ["k\n", "k\ncat <<'END'\na\n\nz\nEND\n", "k\ncat <<'END'\na\n\nrm b\n\nz\nEND\n"]),
        ("private.rb", ["k\n", "k\n\nprivate\n\ndef a\nend\n", "k\n\nprivate\n\ndef a\nend\n\ndef b\nend\n"]),
        ("ifdef.c", ["int k;\n", "int k;\n\n#ifdef X\n\nint a;\n\n#endif\n", "int k;\n\n#ifdef X\n\nint a;\n\nint b;\n\n#endif\n"]),
        ("braceless.c", ["k();\n", "k();\na();\n", "k();\nif (b)\na();\n"]),
        ("condition.sql", ["FROM k\nLIMIT 1;\n", "FROM k\nWHERE a\nLIMIT 1;\n", "FROM k\nWHERE a\nAND b\nLIMIT 1;\n"]),
        ("tail.rs", ["{\n  k();\n  1\n}\n", "{\n  k();\n  let x = 2;\n  x\n}\n", "{\n  k();\n  let x = 2;\n  b();\n  x\n}\n"]),
        ("modifier.js", ["k()\n", "function a() {}\nk()\n", "export default\nfunction a() {}\nk()\n"]),
        ("cut.rs", ["q\n  .z();\n", "q\n  .a()\n  .z();\n", "q\n  .a();\n"]),
    ];
    for (name, texts) in cases {
        let file = in_turn(name, texts);
        let stop = file.choose("B", OnDoubt::Stop, false).map(|it| show(&it));
        assert_eq!(stop.expect_err(name).first, owners("A"));
    }
}

#[test]
fn entries_and_sibling_blocks_go_in_either_order() {
    #[rustfmt::skip]
    let cases = [
        ("titles.rst", ["k\n", "k\n\nAaa\n---\n\na\n", "k\n\nAaa\n---\n\na\n\nBbb\n---\n\nb\n"], "k\n\nBbb\n---\n\nb\n"),
        ("M.java", ["f(\n  int k\n)\n", "f(\n  int k,\n  int a\n)\n", "f(\n  int k,\n  int a,\n  int b\n)\n"], "f(\n  int k,\n  int b\n)\n"),
        ("before.sql", ["(\n  k int\n);\n", "(\n  k int,\n  a text\n);\n", "(\n  k int,\n  b date,\n  a text\n);\n"], "(\n  k int,\n  b date\n);\n"),
        ("removed.py", ["[\n  'j',\n  'k'\n]\n", "[\n  'j'\n]\n", "[\n  'j',\n  'b'\n]\n"], "[\n  'j',\n  'b',\n  'k'\n]\n"),
        ("note.py", ["[\n  k  # k\n]\n", "[\n  k,  # k\n  a  # a\n]\n", "[\n  k,  # k\n  a,  # a\n  b\n]\n"], "[\n  k,  # k\n  b\n]\n"),
        ("empty.json", ["[\n]\n", "[\n  1\n]\n", "[\n  2,\n  1\n]\n"], "[\n  2\n]\n"),
        ("objects.json", ["[\n {\n  \"k\": 1\n }\n]\n", "[\n {\n  \"k\": 1\n },\n {\n  \"a\": 1\n }\n]\n", "[\n {\n  \"k\": 1\n },\n {\n  \"a\": 1\n },\n {\n  \"b\": 1\n }\n]\n"], "[\n {\n  \"k\": 1\n },\n {\n  \"b\": 1\n }\n]\n"),
        ("chain.rs", ["q\n  .k();\n", "q\n  .k()\n  .a();\n", "q\n  .k()\n  .a()\n  .b();\n"], "q\n  .k()\n  .b();\n"),
        ("Dockerfile", ["RUN add \\\n  k\nCMD x\n", "RUN add \\\n  k \\\n  a\nCMD x\n", "RUN add \\\n  k \\\n  a \\\n  b\nCMD x\n"], "RUN add \\\n  k \\\n  b\nCMD x\n"),
        ("steps.yml", ["- k: 1\n", "- k: 1\n- a: 1\n  x: 1\n", "- k: 1\n- a: 1\n  x: 1\n- b: 1\n  y: 1\n"], "- k: 1\n- b: 1\n  y: 1\n"),
        ("names.py", ["from m import k\n", "from m import a, k\n", "from m import a, b, k\n"], "from m import b, k\n"),
        ("names.ts", ["import { k } from 'm';\n", "import { k, a } from 'm';\n", "import { k, a, b } from 'm';\n"], "import { k, b } from 'm';\n"),
        ("names.rs", ["use m::{j, k};\r\n", "use m::{j, k, z};\r\n", "use m::{b, j, k, z};\r\n"], "use m::{b, j, k};\r\n"),
        (".gitignore", ["k\n", "k\n*.log\n", "k\n*.log\ndist/\n"], "k\ndist/\n"),
        ("sibling.py", ["k()\n", "k()\n\ndef a():\n  x\n", "k()\n\ndef a():\n  x\n\n@cache\ndef b():\n  y\n"], "k()\n\n@cache\ndef b():\n  y\n"),
        ("section.md", ["# K\n", "# K\n\n## A\n\na\n", "# K\n\n## A\n\na\n\n## B\n\nb\n"], "# K\n\n## B\n\nb\n"),
    ];
    for (name, texts, only_b) in cases {
        let mut file = in_turn(name, texts);
        let part = file.choose("B", OnDoubt::Stop, false);
        assert_eq!(show(&part.expect(name)), only_b);
        let mut discarding = file.clone();
        assert_eq!(discarding.discard("A"), only_b);
        assert_eq!(discarding.commit("B"), only_b);
        file.commit("B");
        assert_eq!(file.commit("A"), texts[2]);
    }
}

#[test]
fn half_of_a_wrapper_or_of_a_move_is_never_left() {
    #[rustfmt::skip]
    let cases = [
        ["j();\nk();\nl();\n", "a();\nj();\nk();\nl();\n", "if (x) {\na();\nj();\nk();\n}\nl();\n"],
        ["j();\nk();\nl();\n", "a_long_function_name();\nj();\nk();\nl();\n", "j();\nk();\nl();\na_long_function_name();\n"],
    ];
    for texts in cases {
        assert_eq!(
            in_turn("f.js", texts).part_with("B", OnDoubt::Leave),
            texts[0]
        );
    }
}

#[test]
fn a_deletion_by_hand_is_no_loss() {
    let mut file = File::new("f", "k\n");
    file.edit("A", "k\n", "one\nk\ntwo\n");
    let outcome = file.edit("B", "one\n", "");
    assert_eq!(
        (outcome.removed, outcome.deleted),
        (owners("A"), owners("A"))
    );
    assert_eq!(file.stop("B").first, owners("A"));
    let outcome = file.edit("B", "two\n", "");
    assert_eq!((outcome.removed, outcome.deleted), (owners("A"), vec![]));
}

#[test]
fn the_users_corrections_are_asked_about() {
    let written = "k\nrate = 5\nlog(rate)\n";
    for corrected in ["k\nrate = 7\nlog(rate)\n", "k\nrate = 5\n"] {
        let mut file = File::new("f.py", "k\n");
        file.write("A", written);
        file.write("user", &format!("note\n{corrected}"));
        let stop = file.stop("A");
        assert!(stop.is_corrected && stop.can_take && stop.first.is_empty());
        assert_eq!(file.part_with("A", OnDoubt::Take), corrected);
        assert_eq!(file.part_with("A", OnDoubt::Leave), written);
    }
}

#[test]
fn the_users_entry_after_the_callers_is_no_correction() {
    let mut file = File::new("f.json", "[\n  1\n]\n");
    file.write("A", "[\n  1,\n  2\n]\n");
    file.write("user", "[\n  1,\n  2,\n  3\n]\n");
    assert_eq!(file.part("A"), "[\n  1,\n  2\n]\n");
}
