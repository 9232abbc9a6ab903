//! Files that were written where git could not see them, and that a call brings to light.

use serde_json::json;

use super::{answer, last_files};
use crate::common::{Agent, World, under_both_observers};

const IGNORING: &[(&str, &str)] = &[(".gitignore", "lib/\n"), ("notes", "old\n")];

/// The commit asks about `file`, and then holds `all`.
#[track_caller]
fn assert_asks(agent: &Agent, file: &str, all: &[&str]) {
    let stop = agent.commit("x").code(1);
    let stop = stop.says(&format!("{file} (new): git could not see it"));
    answer(agent, &stop.stderr, "--take").ok();
    assert_eq!(last_files(agent.world), all);
}

#[test]
fn an_edit_of_the_rules_ties_what_it_reveals_to_its_session() {
    let world = World::new(IGNORING);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("src/lib/h.py", "h = 1\n");
    world.save("lib/built", "still ignored\n");
    let edit = json!({"writes": [".gitignore"]});
    a.hook("before", edit.clone());
    world.save(".gitignore", "/lib/\n");
    world.save("draft", "the user's\n");
    a.hook("after", edit);
    b.write("notes", "new\n");
    b.commit("b").ok();
    assert!(a.shell("git add -A")["refuse"].is_string());
    assert_asks(&a, "src/lib/h.py", &[".gitignore", "src/lib/h.py"]);
    assert_eq!(world.owners(), ["draft: user"]);
}

#[test]
fn so_does_an_edit_of_the_repositorys_own_rules() {
    let world = World::new(IGNORING);
    let a = world.session("A");
    world.save(".git/info/exclude", "*.py\n");
    a.write("h.py", "h = 1\n");
    a.edit(".git/info/exclude", "py", "pyc");
    assert_asks(&a, "h.py", &["h.py"]);
}

#[test]
fn a_file_that_is_left_is_not_asked_about_again() {
    let world = World::new(IGNORING);
    let a = world.session("A");
    world.save("lib/secret", "hush\n");
    a.write(".gitignore", "out/\n");
    answer(&a, &a.commit("x").code(1).stderr, "--leave").ok();
    a.write("notes", "new\n");
    a.commit("y").ok();
    assert_eq!(world.git(&["ls-files"]), ".gitignore\nnotes\n");
}

#[test]
fn a_nested_repository_is_named() {
    let world = World::new(IGNORING);
    let a = world.session("A");
    a.run("git init -q pkg && git init -q lib").ok();
    a.write("pkg/a.js", "a\n");
    a.write("lib/b.js", "b\n");
    a.write("notes", "new\n");
    a.commit("x").ok().says("left out pkg: ");
    a.onetree(&["status"]).ok().says("left out pkg: ");
}

under_both_observers! {
    fn a_command_that_changes_the_rules_is_tied_to_what_it_reveals(observer) {
        for command in ["echo /lib/ > .gitignore", "rm .gitignore", "echo '!src/lib/' >> .gitignore"] {
            let world = observer.world(IGNORING);
            let a = world.session("A");
            a.write("src/lib/h.py", "h = 1\n");
            a.run(command).ok();
            assert_asks(&a, "src/lib/h.py", &[".gitignore", "src/lib/h.py"]);
        }
    }

    fn so_is_one_that_dissolves_a_nested_repository(observer) {
        for command in ["rm -rf pkg/.git", "mv pkg/.git ../old"] {
            let world = observer.world(IGNORING);
            let a = world.session("A");
            a.run("git init -q pkg").ok();
            a.write("pkg/a.js", "a\n");
            a.run(command).ok();
            assert_asks(&a, "pkg/a.js", &["pkg/a.js"]);
        }
    }

    fn a_file_that_was_hidden_for_a_while_keeps_its_owner(observer) {
        let world = observer.world(IGNORING);
        let a = world.session("A");
        world.session("B").write("out/b", "b\n");
        a.run("echo out/ >> .gitignore").ok();
        a.run("echo lib/ > .gitignore").ok();
        assert_eq!(world.owners(), ["out/b: B"]);
    }
}

#[test]
fn a_revealed_file_is_guarded_as_the_users() {
    let world = World::new(&[(".gitignore", ".env\n")]);
    let a = world.session("A");
    world.save(".env", "KEY=1\n");
    a.edit(".gitignore", ".env", "dist");
    a.onetree(&["status"]).ok().says("git could not see it");
    a.run("git clean -fd").code(125).says("the user (.env)");
    assert!(world.exists(".env"));
}

#[test]
fn any_number_of_files_is_one_question_until_they_are_ignored_again() {
    let world = World::new(IGNORING);
    let a = world.session("A");
    world.sh("mkdir lib; cd lib; seq 600 | xargs touch").ok();
    a.edit(".gitignore", "lib", "dist");
    a.commit("x").code(1).says("lib/ (600 files)");
    a.edit(".gitignore", "dist/", "dist/\nlib/");
    a.commit("x").ok().never_says("lib/");
}

#[test]
fn of_hundreds_of_packages_only_vendored_ones_are_asked_about() {
    let world = World::new(&[(".gitignore", "node_modules/\nvendor/\n")]);
    let a = world.session("A");
    let fill = "for it in node_modules vendor; do mkdir $it; (cd $it; seq 300 | xargs touch); done";
    world.sh(fill).ok();
    a.write(".gitignore", "dist/\n");
    let stop = a.commit("x").code(1);
    stop.says("vendor/ (300 files)").never_says("node_modules");
}

#[test]
fn a_file_that_is_ignored_again_is_the_users_to_other_sessions() {
    let world = World::new(&[(".gitignore", ".env\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    world.save(".env", "KEY=1\n");
    a.edit(".gitignore", ".env", "dist");
    a.edit(".gitignore", "dist", "dist\n.env");
    b.run("rm .env").ok().says("work of the user");
    b.onetree(&["restore"]).ok();
    assert_eq!(world.read(".env"), "KEY=1\n");
}
