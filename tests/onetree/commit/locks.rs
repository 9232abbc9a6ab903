//! A dependency that one owner adds to a manifest and another's run puts into the lock file.

use super::{answer, last_files};
use crate::common::{Agent, World};

const MANIFEST: &str = "{\n  \"version\": \"1.0.0\",\n  \"scripts\": {\n    \"test\": \"t\"\n  },\n  \
    \"dependencies\": {\n    \"base\": \"^1.0.0\"\n  }\n}\n";

/// A package manager's manifest and lock file, and the text in each before and after a change.
struct Change {
    manifest: (&'static str, &'static str),
    edit: (&'static str, &'static str),
    lock: (&'static str, &'static str),
    locked: &'static str,
}

const CORE: &str = "{\n  \"name\": \"core\",\n  \"version\": \"1.0.0\"\n}\n";
const CARGO: &str =
    "[package]\nname = \"app\"\nversion = \"0.1.0\"\n\n[dependencies]\nbase = \"1\"\n";
const CARGO_LOCK: &str =
    "name = \"app\"\nversion = \"0.1.0\"\n\nname = \"base\"\nversion = \"1.0.0\"\n";

const CHANGES: &[Change] = &[
    Change {
        manifest: ("package.json", MANIFEST),
        edit: ("\"^1.0.0\"", "\"^1.0.0\",\n    \"pad\": \"^2.0.0\""),
        lock: ("package-lock.json", "{\n\"base\": \"^1.0.0\"\n}\n"),
        locked: "{\n\"base\": \"^1.0.0\",\n\"pad\": \"^2.0.0\"\n}\n",
    },
    Change {
        manifest: ("packages/a/package.json", MANIFEST),
        edit: ("^1.0.0", "^1.1.0"),
        lock: ("pnpm-lock.yaml", "base:\n  specifier: ^1.0.0\n"),
        locked: "base:\n  specifier: ^1.1.0\n",
    },
    Change {
        manifest: ("Cargo.toml", CARGO),
        edit: ("base = \"1\"\n", ""),
        lock: ("Cargo.lock", CARGO_LOCK),
        locked: "name = \"app\"\nversion = \"0.1.0\"\n",
    },
    Change {
        manifest: ("Cargo.toml", CARGO),
        edit: ("0.1.0", "0.2.0"),
        lock: ("Cargo.lock", CARGO_LOCK),
        locked: "name = \"app\"\nversion = \"0.2.0\"\n\nname = \"base\"\nversion = \"1.0.0\"\n",
    },
    Change {
        manifest: ("pyproject.toml", "dependencies = [\n    \"six\",\n]\n"),
        edit: ("[\n", "[\n    \"Flask_Login>=0.6\",\n"),
        lock: ("uv.lock", "name = \"six\"\n"),
        locked: "name = \"flask-login\"\n\nname = \"six\"\n",
    },
    Change {
        manifest: ("go.mod", "module app\n"),
        edit: ("app\n", "app\n\nrequire example.com/pad v1.0.0\n"),
        lock: ("go.sum", "example.com/base v1.0.0 h1:a\n"),
        locked: "example.com/base v1.0.0 h1:a\nexample.com/pad v1.0.0 h1:b\n",
    },
    Change {
        manifest: ("packages/core/package.json", CORE),
        edit: ("1.0.0", "1.1.0"),
        lock: (
            "package-lock.json",
            "\"packages/core\": {\n\"version\": \"1.0.0\"\n",
        ),
        locked: "\"packages/core\": {\n\"version\": \"1.1.0\"\n",
    },
];

impl Change {
    /// «A» has made it in the manifest.
    fn world(&self) -> World {
        let world = World::new(&[self.manifest, self.lock, ("notes", "old\n")]);
        (world.session("A")).edit(self.manifest.0, self.edit.0, self.edit.1);
        world
    }

    #[track_caller]
    fn assert_committed(&self, world: &World) {
        let manifest = self.manifest.1.replacen(self.edit.0, self.edit.1, 1);
        assert_eq!(world.committed(self.manifest.0), manifest);
        assert_eq!(world.committed(self.lock.0), self.locked);
    }
}

/// Commits by answering the question with `flag`, and returns the question.
#[track_caller]
fn commit_with(agent: &Agent, flag: &str) -> String {
    let question = agent.commit("x").code(1).stderr;
    answer(agent, &question, flag).ok();
    question
}

/// A program whose command does not name the lock file, so that the change is unsure.
fn run_that_locks(agent: &Agent, change: &Change) {
    let call = serde_json::json!({"command": "make test"});
    agent.hook("before", call.clone());
    agent.world.save(change.lock.0, change.locked);
    agent.hook("after", call);
}

#[test]
fn a_manifest_takes_the_lock_file_whoever_wrote_that() {
    for (at, change) in CHANGES.iter().enumerate() {
        let world = change.world();
        let b = world.session("B");
        match at % 3 {
            0 => drop(b.write(change.lock.0, change.locked)),
            1 => world.save(change.lock.0, change.locked),
            _ => run_that_locks(&b, change),
        }
        let question = commit_with(&world.session("A"), "--take");
        assert!(question.contains(change.lock.0), "{question}");
        change.assert_committed(&world);
        assert_eq!(world.owners(), [""; 0]);
    }
}

#[test]
fn a_lock_file_takes_what_it_was_made_from() {
    for (at, change) in CHANGES.iter().enumerate() {
        let world = change.world();
        let b = world.session("B");
        match at % 2 {
            0 => drop(b.write(change.lock.0, change.locked)),
            _ => run_that_locks(&b, change),
        }
        assert!(commit_with(&b, "--take").contains("uncommitted work of «A»"));
        change.assert_committed(&world);
    }
}

#[test]
fn a_lock_file_that_is_left_goes_with_the_manifests_commit() {
    let (change, world) = (&CHANGES[0], CHANGES[0].world());
    let (a, b) = (world.session("A"), world.session("B"));
    b.write(change.lock.0, change.locked);
    b.write("notes", "new\n");
    commit_with(&b, "--leave");
    assert_eq!(last_files(&world), ["notes"]);
    commit_with(&a, "--take");
    change.assert_committed(&world);
}

#[test]
fn a_manifest_that_goes_alone_frees_the_lock_file() {
    let (change, world) = (&CHANGES[0], CHANGES[0].world());
    let (a, b) = (world.session("A"), world.session("B"));
    b.write(change.lock.0, change.locked);
    commit_with(&a, "--leave");
    assert_eq!(last_files(&world), ["package.json"]);
    b.commit("b").ok();
    change.assert_committed(&world);
}

#[test]
fn the_state_that_is_taken_brings_its_dependencies_and_no_more() {
    let world = World::new(&[("package.json", MANIFEST), ("yarn.lock", "base\n")]);
    let [a, b, c] = ["A", "B", "C"].map(|id| world.session(id));
    let add = |agent: &Agent, name: &str| {
        let line = format!("\"dependencies\": {{\n    \"{name}\": \"^2.0.0\",");
        agent.edit("package.json", "\"dependencies\": {", &line);
    };
    add(&a, "first");
    add(&c, "second");
    c.edit("package.json", "\"t\"", "\"unfinished\"");
    b.write("yarn.lock", "base\nfirst\nsecond\n");
    let d = world.session("D");
    d.edit(
        "package.json",
        "\"^1.0.0\"",
        "\"^1.0.0\",\n    \"late\": \"^3.0.0\"",
    );
    d.write("yarn.lock", "base\nfirst\nlate\nsecond\n");
    commit_with(&a, "--take");
    assert_eq!(world.committed("yarn.lock"), "base\nfirst\nsecond\n");
    let manifest = world.committed("package.json");
    let has = ["first", "second", "late", "unfinished"].map(|it| manifest.contains(it));
    assert_eq!(has, [true, true, false, false], "{manifest}");
}

#[test]
fn installs_in_turn_need_no_question_though_they_share_a_package() {
    let world = World::new(&[("package.json", MANIFEST), ("yarn.lock", "base\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.edit("package.json", "\"t\"", "\"u\"");
    a.edit(
        "package.json",
        "    \"base\"",
        "    \"app\": \"^2.0.0\",\n    \"base\"",
    );
    a.write("yarn.lock", "app\n  uses pad\nbase\npad\n");
    b.edit(
        "package.json",
        "\"^1.0.0\"",
        "\"^1.0.0\",\n    \"pad\": \"^3.0.0\"",
    );
    b.write(
        "yarn.lock",
        "app\n  uses pad\nbase\npad\npad@^3\n  uses app\n",
    );
    a.commit("a").ok();
    assert!(!world.committed("package.json").contains("pad"));
    b.commit("b").ok();
}

#[test]
fn a_named_manifest_asks_for_the_callers_own_lock_file() {
    let (change, world) = (&CHANGES[0], CHANGES[0].world());
    let a = world.session("A");
    a.write(change.lock.0, change.locked);
    let stop = a.onetree(&["commit", "-m", "a", "package.json"]).code(1);
    answer(&a, &stop.stderr, "--take").ok();
    change.assert_committed(&world);
}

#[test]
fn two_new_packages_in_one_lock_file_do_not_wait_for_each_other() {
    let world = World::new(&[("Cargo.lock", "name = \"app\"\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("a/Cargo.toml", "[package]\nname = \"one\"\n");
    b.write("b/Cargo.toml", "[package]\nname = \"two\"\n");
    world.save(
        "Cargo.lock",
        "name = \"app\"\nname = \"one\"\nname = \"two\"\n",
    );
    commit_with(&a, "--take");
    assert_eq!(last_files(&world), ["a/Cargo.toml"]);
    commit_with(&b, "--take");
    assert_eq!(last_files(&world), ["Cargo.lock", "b/Cargo.toml"]);
}

#[test]
fn plain_git_is_refused_once_for_either_half() {
    let (change, world) = (&CHANGES[0], CHANGES[0].world());
    world.session("B").write(change.lock.0, change.locked);
    for (id, file) in [("A", "package.json"), ("B", "package-lock.json")] {
        let answer = world.session(id).shell(&format!("git commit -m x {file}"));
        let refusal = answer["refuse"].as_str().unwrap_or_default();
        assert!(refusal.contains("`pad`"), "{answer}");
    }
}

#[test]
fn a_new_version_of_a_package_waits_for_no_other_with_its_name_or_number() {
    let package = |version| format!("[package]\nname = \"glob\"\nversion = \"{version}\"\n");
    let user =
        |version| format!("[package]\nname = \"cli\"\n\n[dependencies]\nglob = \"{version}\"\n");
    let lock = |version| format!("[[package]]\nname = \"glob\"\nversion = \"{version}\"\n");
    let world = World::new(&[
        ("glob/Cargo.toml", &package("0.4.1")),
        ("cli/Cargo.toml", &user("0.4.1")),
        (
            "other/Cargo.toml",
            &package("0.4.1").replace("glob", "other"),
        ),
        ("Cargo.lock", &lock("0.4.1")),
    ]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("cli/Cargo.toml", user("0.4.2"));
    b.write(
        "other/Cargo.toml",
        package("0.4.2").replace("glob", "other"),
    );
    a.write("glob/Cargo.toml", package("0.4.2"));
    a.write("Cargo.lock", lock("0.4.2"));
    a.commit("release").ok();
    assert_eq!(world.committed("Cargo.lock"), lock("0.4.2"));
    assert_eq!(world.committed("cli/Cargo.toml"), user("0.4.1"));
}

#[test]
fn a_new_version_of_a_package_does_not_explain_anothers_new_use_of_it() {
    let user = "[package]\nname = \"cli\"\n\n[dependencies]\n";
    let world = World::new(&[
        ("app/Cargo.toml", CARGO),
        ("cli/Cargo.toml", user),
        ("Cargo.lock", CARGO_LOCK),
    ]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("cli/Cargo.toml", format!("{user}app = \"0.2\"\n"));
    a.edit("app/Cargo.toml", "0.1.0", "0.2.0");
    let released = CARGO_LOCK.replace("0.1.0", "0.2.0");
    a.write("Cargo.lock", released + "dependencies = [\n \"app\",\n]\n");
    a.commit("release").code(1).says("`app` in cli/Cargo.toml");
}
