//! A commit that would be broken without another's uncommitted work.

use serde_json::json;

use super::{answer, last_files};
use crate::common::World;

#[test]
fn one_import_is_taken_and_the_rest_stays_with_its_owner() {
    let world = World::new(&[(
        "m.py",
        "import os\n\n\ndef f():\n    pass\n\n\ndef g():\n    pass\n",
    )]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("m.py", "import os\n", "import json\nimport os\nimport re\n");
    a.edit(
        "m.py",
        "f():\n    pass",
        "f():\n    return json.loads(re.I)",
    );
    b.edit("m.py", "g():\n    pass", "g():\n    return re.X");
    let stop = b.commit("b").code(1).says("the import of `re`");
    answer(&b, &stop.stderr, "--take")
        .ok()
        .says("that «A» added");
    assert_eq!(
        world.committed("m.py"),
        "import os\nimport re\n\n\ndef f():\n    pass\n\n\ndef g():\n    return re.X\n"
    );
    assert_eq!(world.owners(), ["m.py: A"]);
    a.commit("a").ok();
    assert_eq!(world.committed("m.py"), world.read("m.py"));
}

#[test]
fn a_file_has_to_be_waited_for_and_its_owner_hears_of_that() {
    let world = World::new(&[("app.ts", "")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("lib/prices.ts", "export const net = 1;\n");
    b.write("app.ts", "import { net } from './lib/prices';\n");
    b.commit("b")
        .code(1)
        .says("«A» must commit first")
        .never_says("--take");
    b.onetree(&["commit", "-m", "b", "--take", "."]).code(1);
    let heard = a.shell("true").to_string();
    assert_eq!(
        heard.matches("«B» is waiting for you").count(),
        1,
        "{heard}"
    );
    assert_eq!(a.shell("true"), json!({}));
    a.commit("a").ok();
    b.commit("b").ok();
}

#[test]
fn the_users_new_file_counts_and_of_what_came_later_only_a_file() {
    let world = World::new(&[("app.py", ""), ("tax.py", "")]);
    let a = world.session("A");
    world.save("prices.py", "NET = 1\n");
    a.write(
        "app.py",
        "from prices import NET\nfrom tax import later\nimport cart\n",
    );
    world.session("B").write("tax.py", "later = 1\n");
    world.session("B").write("cart.py", "x = 1\n");
    let stop = a
        .commit("a")
        .code(1)
        .says("prices.py, which is uncommitted work of the user")
        .says("cart.py, which is uncommitted work of «B»")
        .never_says("later");
    answer(&a, &stop.stderr, "--leave").ok();
    assert_eq!(last_files(&world), ["app.py"]);
}

#[test]
fn named_paths_ask_for_what_they_need_of_the_callers_own() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("src/cart.rs", "pub fn total() {}\n");
    a.write("src/lib.rs", "mod cart;\n");
    a.write("notes", "later\n");
    let stop = a.onetree(&["commit", "-m", "a", "src/lib.rs"]).code(1);
    answer(&a, &stop.stderr, "--take").ok();
    assert_eq!(last_files(&world), ["src/cart.rs", "src/lib.rs"]);
}

fn with_one_added_dependency() -> World {
    let manifest = "{\n  \"scripts\": {\n    \"test\": \"t\"\n  },\n  \"dependencies\": {\n    \"base\": \"^1.0.0\"\n  }\n}\n";
    let world = World::new(&[
        ("package.json", manifest),
        ("yarn.lock", "base\n"),
        ("app.ts", ""),
    ]);
    let a = world.session("A");
    a.edit("package.json", "\"t\"", "\"unfinished\"");
    a.edit(
        "package.json",
        "    \"base\"",
        "    \"axios\": \"^2.0.0\",\n    \"base\"",
    );
    a.write("yarn.lock", "axios\nbase\n");
    world
}

#[test]
fn a_dependency_comes_with_the_lock_files_matching_state() {
    let world = with_one_added_dependency();
    let (b, c) = (world.session("B"), world.session("C"));
    b.write("app.ts", "import axios from 'axios';\n");
    c.edit(
        "package.json",
        "\"^1.0.0\"",
        "\"^1.0.0\",\n    \"zod\": \"^3.0.0\"",
    );
    c.write("yarn.lock", "axios\nbase\nzod\n");
    let stop = b.commit("b").code(1).says("the dependency `axios`");
    answer(&b, &stop.stderr, "--take").ok();
    assert_eq!(world.committed("yarn.lock"), "axios\nbase\n");
    let manifest = world.committed("package.json");
    assert!(
        manifest.contains("axios") && !manifest.contains("zod") && !manifest.contains("unfinished")
    );
    c.commit("c").ok();
    assert_eq!(world.owners(), ["package.json: A"]);
}

#[test]
fn a_second_install_does_not_wait_for_the_first() {
    let world = with_one_added_dependency();
    let b = world.session("B");
    b.edit(
        "package.json",
        "\"^1.0.0\"",
        "\"^1.0.0\",\n    \"zod\": \"^3.0.0\"",
    );
    b.write("yarn.lock", "axios\nbase\nzod\n");
    let stop = b.commit("b").code(1).says("dependencies of «A»");
    answer(&b, &stop.stderr, "--take").ok();
    assert_eq!(world.committed("yarn.lock"), world.read("yarn.lock"));
    assert_eq!(
        world.committed("package.json"),
        world.read("package.json").replace("unfinished", "t")
    );
    assert_eq!(world.owners(), ["package.json: A"]);
}

#[test]
fn a_second_install_does_not_wait_for_a_list_that_the_first_began() {
    let start = "[project]\nname = \"shop\"\n\n[tool.ruff]\nfix = true\n";
    let world = World::new(&[("pyproject.toml", start)]);
    let (a, b) = (world.session("A"), world.session("B"));
    let list = "dependencies = [\n    \"six>=1\",\n]\n";
    a.edit("pyproject.toml", "\n\n", &format!("\n{list}\n"));
    a.edit("pyproject.toml", "true", "false");
    b.edit("pyproject.toml", "[\n", "[\n    \"idna>=3\",\n");
    let stop = b.commit("x").code(1).never_says("must commit first");
    answer(&b, &stop.stderr, "--take").ok();
    let expected = world.read("pyproject.toml").replace("false", "true");
    assert_eq!(world.committed("pyproject.toml"), expected);
    a.commit("y").ok();
    assert_eq!(world.owners(), [""; 0]);
}

#[test]
fn both_answers_take_the_import_and_leave_the_unsure_line() {
    let world = World::new(&[("m.py", "import os\n\na = 1\n\nb = 2\n")]);
    let (a, tests) = (world.session("A"), serde_json::json!({"command": "pytest"}));
    world.session("B").edit("m.py", "os\n", "os\nimport re\n");
    a.edit("m.py", "1", "re.I");
    a.hook("before", tests.clone());
    world.save("m.py", world.read("m.py").replace("2", "draft"));
    a.hook("after", tests);
    a.commit("x").code(1).says("`--take m.py --leave m.py`");
    a.onetree(&["commit", "-m", "x", "--take", "m.py", "--leave", "m.py"])
        .ok();
    assert_eq!(
        world.committed("m.py"),
        "import os\nimport re\n\na = re.I\n\nb = 2\n"
    );
}

#[test]
fn a_name_among_shared_lines_waits_only_for_those_who_share_them() {
    let start = "from .a import one\n\nLIMIT = 1\n";
    let world = World::new(&[("__init__.py", start), ("use.py", "")]);
    let [a, b, c] = ["A", "B", "C"].map(|it| world.session(it));
    c.write("__init__.py", start.replace("= 1", "= 2"));
    b.write("use.py", "from . import three\n\nthree()\n");
    let wrapped = |names| format!("from .a import (\n{names})\n\nLIMIT = 2\n");
    a.write("__init__.py", wrapped("    one,\n    two,\n"));
    b.write("__init__.py", wrapped("    one,\n    three,\n    two,\n"));
    b.commit("B").code(1).says("«A» must commit first");
    (b.onetree(&["commit", "-m", "B", "use.py"]).code(1))
        .says("needs `three` in __init__.py, and so the change under yours there");
    // The call that would tell A has already committed what B waits for.
    let committed = a.run("onetree commit -m A").ok();
    assert!(!committed.stderr.contains("is waiting"), "{committed:?}");
    b.commit("B").ok();
}
