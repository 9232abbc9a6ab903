//! An offered commit has the files of the caller's that git would have committed, and no others.

use super::*;

const HOOK: &str = ".git/hooks/pre-commit";

fn last_commit(world: &World) -> String {
    world.git(&["show", "--format=%s", "--name-only", "--no-renames"])
}

/// A also has new files. With the hook, every commit is refused.
fn crowded(world: &World) -> Agent<'_> {
    let (a, _) = both_have_work(world);
    a.write("key.json", "secret\n");
    a.write("src/mine.txt", "by A\n");
    world.script(HOOK, "#!/bin/sh\n");
    a
}

#[test]
fn the_offer_commits_the_callers_part_of_what_git_would() {
    for (earlier, command) in [
        ("", "git add -A -- . ':!key.json' && git commit -m x"),
        ("", "git add -A && git reset -q key.json && git commit -m x"),
        ("", "git add . && git reset -q '*.json' && git commit -am x"),
        (
            "",
            "git add . && git restore --staged src && git commit -m x",
        ),
        (
            "",
            "git add -A && git reset -q && git add a.txt && git commit -m x",
        ),
        ("", "git add -u && git commit -m x"),
        ("", "git add -u src && git commit -m x"),
        ("", "git add '*.txt' && git commit -m x"),
        ("", "cd src && git add . && git commit -m x"),
        ("", "git commit -m x src"),
        ("", "git add -A && git commit -m x 'src/*'"),
        ("", "git mv a.txt src && git commit -m x"),
        ("git add src/c.txt", "git commit -m x"),
        ("git add src/c.txt", "git add key.json && git commit -m x"),
        ("git add src/c.txt", "git commit -m x a.txt"),
        ("git add src/c.txt", "git commit -im x a.txt"),
        ("git add -N key.json && git add a.txt", "git commit -m x"),
    ] {
        let [by_git, offered] = [true, false].map(|is_git| {
            let world = World::new(&START);
            let a = crowded(&world);
            a.run(&format!("true; {earlier}")).ok();
            match is_git {
                true => world.sh(command).ok(),
                false => follow(&a, command),
            };
            last_commit(&world)
        });
        let theirs = ["b.txt\n", "src/d.txt\n", "src/new.txt\n"];
        let own = theirs.iter().fold(by_git, |all, it| all.replace(it, ""));
        assert_eq!(offered, own, "{earlier}; {command}");
    }
}

#[test]
fn no_commit_is_offered_where_the_files_are_not_known() {
    let world = World::new(&START);
    let a = crowded(&world);
    for command in ["git commit -m x", "git add $FILES && git commit -m x"] {
        let refusal = refused(&a, command);
        assert!(refusal.contains("name them to"), "{refusal}");
        assert_eq!(suggestion(&refusal), "onetree status");
    }
}

#[test]
fn many_files_are_named_by_folders_that_hold_nothing_left_out() {
    let world = World::new(&START);
    let a = crowded(&world);
    for n in 0..21 {
        a.write(&format!("many/{n}"), "by A\n");
    }
    let refusal = refused(&a, "git add . ':!src/mine.txt' && git commit -m x");
    assert_eq!(
        suggestion(&refusal),
        "onetree commit -m x a.txt key.json many src/c.txt"
    );
}

#[test]
fn an_unsure_file_that_only_the_offer_names_is_still_asked_about() {
    let world = World::new(&START);
    let a = crowded(&world);
    world.script("../generate", "#!/bin/sh\necho 1 > made; echo 2 > junk\n");
    a.run("../generate").ok();
    let command = "git add . ':!junk' ':!key.json' && git commit -m x";
    let refusal = refused(&a, command);
    assert!(refusal.contains("--leave made"), "{refusal}");
    follow(&a, command);
    assert_eq!(
        last_commit(&world),
        "x\n\na.txt\nmade\nsrc/c.txt\nsrc/mine.txt\n"
    );
}

#[test]
fn a_reword_or_an_empty_commit_takes_no_file() {
    let world = World::new(&START);
    let a = crowded(&world);
    a.run("onetree commit -m first a.txt").ok();
    world.session("B").run("git add b.txt").ok();
    follow(&a, "git commit --amend -m reworded");
    assert_eq!(last_commit(&world), "reworded\n\na.txt\n");
    follow(&a, "git commit --allow-empty -m again");
    assert_eq!(last_commit(&world), "again\n");
    assert_eq!(world.git(&["diff", "--cached", "--name-only"]), "b.txt\n");
    assert_b_is_untouched(&world);
}

#[test]
fn a_hook_that_stages_the_users_draft_is_refused_once() {
    let commit = "git add a.txt && git commit -m x";
    for (file, text, command) in [
        (HOOK, "true; git add -u", commit),
        (HOOK, "git add b.txt", commit),
        (HOOK, "git add -A", "git commit -m x a.txt"),
        (".husky/pre-commit", "git add .", commit),
    ] {
        let world = World::new(&START);
        world.script(file, &format!("#!/bin/sh\n{text}\n"));
        if file != HOOK {
            world.script(".husky/_/pre-commit", "#!/bin/sh\nsh .husky/pre-commit\n");
            world.sh("git add .husky && git commit -qm husky").ok();
            world.git(&["config", "core.hooksPath", ".husky/_"]);
        }
        let a = world.session("A");
        world.save("b.txt", "draft\n");
        a.write("a.txt", "by A\n");
        let stop = a
            .run(command)
            .code(125)
            .says("the user (b.txt)")
            .says("hook");
        a.run(suggestion(&stop.stderr)).ok();
        assert_eq!(last_commit(&world), "x\n\na.txt\n", "{text}");
        a.write("a.txt", "more\n");
        all_refused_once(&a, "b.txt", &[command]);
    }
}

#[test]
fn a_hook_that_stages_nothing_of_the_users_is_no_reason_to_refuse() {
    let world = World::new(&START);
    let a = world.session("A");
    world.save("b.txt", "draft\n");
    for text in [
        "echo 'run git add -u'",
        "git diff --cached --name-only | xargs git add",
        "git add -u src",
    ] {
        world.script(HOOK, &format!("#!/bin/sh\n{text}\n"));
        a.write("a.txt", text);
        a.run("git add a.txt && git commit -m x").ok();
        assert_eq!(last_commit(&world), "x\n\na.txt\n", "{text}");
    }
}
