//! Work in other checkouts, in `.git`, and in files that no scan sees.

use super::*;

#[test]
fn the_checkouts_that_a_command_reaches_are_guarded() {
    let world = World::new(&START);
    world.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm lib \
        && git clone -q . deep/nested && git worktree add -q ../side").ok();
    let (a, b) = (world.session("A"), world.session("B"));
    let commands = [
        "git submodule update --force",
        "git submodule deinit -f lib",
        "git submodule foreach 'git checkout .'",
        "git reset --hard --recurse-submodules",
        "git -c submodule.recurse=true checkout .",
        "rm -rf lib",
        "rm -rf deep",
        "git clean -ffd",
        "git worktree remove --force ../side",
        "rm -rf ../side",
    ];
    all_allowed(&a, &commands);
    for folder in ["lib", "deep/nested", "../side"] {
        b.at(folder).write("b.txt", "by B\n");
    }
    all_refused(&a, "«B» (b.txt)", &commands);
    all_allowed(
        &a,
        &[
            "git submodule update",
            "git reset --hard",
            "git clean -fd",
            "git worktree remove ../side",
        ],
    );
}

#[test]
fn the_users_edit_in_a_submodule_can_be_restored() {
    let world = World::new(&START);
    world.sh("git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib lib && git commit -qm lib").ok();
    world.save("lib/a.txt", "by the user\n");
    let a = world.session("A");
    a.run("git submodule update -f").code(125);
    a.run("git submodule update -f").ok();
    a.at("lib").onetree(&["restore"]).ok();
    assert_eq!(world.read("lib/a.txt"), "by the user\n");
}

#[test]
fn commits_live_in_dot_git() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    b.commit("by B").ok();
    all_refused(
        &a,
        "would drop commits of",
        &[
            "rm -rf .git && git init",
            "rm -r .git/*",
            "git update-ref refs/heads/main HEAD~",
        ],
    );
    all_allowed(&a, &["rm -f .git/index.lock"]);
    a.run("git init -q ../scratch && git -C ../scratch commit -q --allow-empty -m x")
        .ok();
    all_allowed(&a, &["rm -rf ../scratch"]);
}

const IGNORED: [(&str, &str); 2] = [
    (".gitignore", ".env\n*.db\nnotes/\nnode_modules/\n"),
    ("local.ini", "default\n"),
];

#[test]
fn ignored_files_are_copied_before_they_go_but_not_dependencies() {
    for command in [
        "git clean -qfdx",
        "rm -rf .env notes node_modules",
        "echo > .env; rm notes/*; rm -r node_modules",
    ] {
        let world = World::new(&IGNORED);
        world.save(".env", "MODE=local\n");
        world.save("notes/plan.md", "plan\n");
        world.save("node_modules/x/index.js", "x\n");
        let a = world.session("A");
        a.run(command).ok().says("onetree restore");
        a.onetree(&["restore"]).ok();
        assert_eq!(
            (world.read(".env"), world.read("notes/plan.md")),
            ("MODE=local\n".into(), "plan\n".into())
        );
        assert!(!world.exists("node_modules"));
        assert_eq!(world.owners(), [""; 0]);
    }
}

#[test]
fn a_session_hears_nothing_of_ignored_files_that_it_made() {
    let world = World::new(&IGNORED);
    let a = world.session("A");
    a.run("true").ok();
    a.run("sleep 0.05; echo rows > test.db").ok().silent();
    a.run("rm test.db").ok().silent();
}

#[test]
fn an_ignored_file_too_large_to_copy_is_protected_by_the_refusal() {
    let world = World::new(&IGNORED);
    let file = std::fs::File::create(world.repo.join("dev.db")).unwrap();
    file.set_len(40 << 20).unwrap();
    all_refused_once(
        &world.session("A"),
        "dev.db",
        &["git clean -fdX", "rm dev.db"],
    );
}

#[test]
fn what_a_reset_writes_over_unseen_can_be_restored() {
    let world = World::new(&IGNORED);
    world.sh("git switch -qc old && echo old > .env && git add -f .env && git commit -qm env && git switch -q main").ok();
    world.save(".env", "MODE=local\n");
    world.save("local.ini", "my setting\n");
    world.git(&["update-index", "--assume-unchanged", "local.ini"]);
    let a = world.session("A");
    a.run("git checkout -- . ; git reset -q --hard old").ok();
    let out = a.onetree(&["restore"]).code(1);
    assert_eq!(world.read("local.ini"), "my setting\n");
    // `.env` is another file now, so its copy is offered beside it.
    let compare = out.stderr.split("saved copy: ").nth(1).unwrap();
    world.sh(compare).says("MODE=local");
}

#[test]
fn a_file_that_is_flagged_after_an_earlier_call_is_copied() {
    let world = World::new(&IGNORED);
    let a = world.session("A");
    a.run("touch local.ini").ok();
    world.git(&["update-index", "--skip-worktree", "local.ini"]);
    world.save("local.ini", "my setting\n");
    a.onetree(&["run", "--force", "--", "rm", "local.ini"]).ok();
    a.onetree(&["restore", "local.ini"]).ok();
    assert_eq!(world.read("local.ini"), "my setting\n");
}
