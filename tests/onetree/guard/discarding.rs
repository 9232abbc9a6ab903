use super::*;

#[test]
fn wiping_a_neighbours_work_is_refused_however_it_is_spelt() {
    let world = World::new(&START);
    add_upstream(&world);
    world.git(&["config", "alias.wipe", "reset --hard"]);
    world.git(&["config", "alias.undo", "!f() { git wipe \"$@\"; }; f"]);
    world.sh("ln -s repo ../link").ok();
    let (a, _) = both_have_work(&world);
    let by_link = format!("git checkout -- {}/link/b.txt", world.top.display());
    all_refused(
        &a,
        "would remove uncommitted work of «B»",
        &[
            "git reset --hard",
            "git reset --hard origin/main",
            "git fetch && git reset --har @{u}",
            "git reset --hard $(git merge-base HEAD @{u})",
            "git reset --hard --some-new-option",
            "git --some-new-option restore --inter-hunk-context 3 .",
            "git checkout .",
            "git checkout -f",
            "git checkout HEAD -- '*.txt'",
            "git checkout b.*",
            "git restore src",
            "git restore -SW :/",
            "git restore ':!a.txt'",
            "git switch --discard-changes main",
            "git clean -fd",
            "git clean -xdff src",
            "git rm -f b.txt",
            "git rm -rf src",
            "git mv -f a.txt b.txt",
            "rm b.txt",
            "rm -rf src",
            "rm src/*",
            "rm -r ../link/src",
            "unlink src/new.txt",
            "find . -name 'new.*' -delete",
            "echo b.txt | xargs rm",
            "for f in a b; do rm -f $f.txt; done",
            "cd src && git checkout -- ../b.txt",
            "git -C src restore d.txt",
            "(cd src; git clean -f)",
            "sudo -u me env X=1 timeout 9 /usr/bin/git -c a.b=c --no-pager reset --hard",
            "bash -lc 'make || git reset --hard' | tail",
            "echo $(git reset --hard)",
            "sh <<E\ngit reset --hard\nE",
            "cd \"$(git rev-parse --show-toplevel)\" && git checkout .",
            "git wipe",
            "git undo HEAD",
            "git -c alias.x=restore x .",
            "onetree run --force -- true; git reset --hard",
            &by_link,
        ],
    );
    all_refused(
        &a.at(".."),
        "«B»",
        &[
            "git -C repo reset --hard",
            "rm repo/b.txt",
            "rm -r link/src",
        ],
    );
    assert_b_is_untouched(&world);
}

#[test]
fn run_refuses_with_125_and_runs_nothing() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    a.run("touch ran; git reset --hard").code(125).says(
        "refused on purpose, and nothing ran: `git reset --hard` would remove uncommitted work of \
         «B» (b.txt, src/d.txt).\nonetree guards other sessions' work in this checkout; do not work around it. \
         To undo only your own changes:\n    onetree discard --all\n",
    );
    a.onetree(&["run", "--", "git", "clean", "-fd"])
        .code(125)
        .says("src/new.txt");
    assert!(!world.exists("ran"));
    assert_b_is_untouched(&world);
}

#[test]
fn the_suggestion_undoes_no_more_than_was_asked() {
    let world = World::new(&START);
    add_upstream(&world);
    let (a, _) = both_have_work(&world);
    a.write("src/it's -mine", "by A\n");
    follow(&a, "git clean -fd");
    assert!(!world.exists("src/it's -mine"));
    assert_eq!(world.read("src/c.txt"), "c\nby A\n");
    follow(&a.at("src"), "git checkout .");
    assert_eq!(
        (world.read("src/c.txt"), world.read("a.txt")),
        ("c\n".into(), "a\nby A\n".into())
    );
    follow(&a.at(".."), "git -C repo reset --hard origin/main");
    assert_eq!(
        (world.read("a.txt"), world.read("up.txt")),
        ("a\n".into(), "up\n".into())
    );
    follow(&a, "git checkout .").says("b.txt");
    follow(&a, "git rm -f 'src/*.txt'");
    follow(&a, "git rm -f --ignore-unmatch src/c.txt src/d.txt");
    follow(&a, "rm a.txt b.txt");
    assert!(!world.exists("a.txt") && !world.exists("src/c.txt"));
    assert_b_is_untouched(&world);
}

#[test]
fn forced_it_runs_and_can_be_restored_new_files_too() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    let answer = a.shell("onetree run --force -c 'git reset -q --hard && git clean -qfd'");
    assert!(answer.get("refuse").is_none(), "{answer}");
    assert!(!world.exists("src/new.txt"));
    b.onetree(&["restore"]).ok();
    assert_b_is_untouched(&world);
}

#[test]
fn a_deletion_has_an_owner() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("rm b.txt").ok();
    all_refused(
        &a,
        "«B» (b.txt)",
        &[
            "git checkout b.txt",
            "git restore .",
            "git add -u",
            "git rm b.txt",
        ],
    );
    all_allowed(
        &a,
        &[
            "rm -f b.txt",
            "git checkout -- *.txt",
            "git add --ignore-removal .",
        ],
    );
}

#[test]
fn in_a_shared_file_only_the_neighbours_lines_count() {
    let world = World::new(&[("list", "one\ntwo\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("list", "from B\none\ntwo\n");
    a.write("list", "from B\none\ntwo\nsomething else\n");
    follow(&a, "git checkout list");
    assert_eq!(world.read("list"), "from B\none\ntwo\n");
    b.run("git add list").ok();
    a.write("list", "from B\none\ntwo\nsomething else\n");
    a.run("git checkout list").ok();
    refused(&a, "git checkout HEAD list");
}

#[test]
fn work_that_is_only_staged_is_guarded() {
    let world = World::new(&START);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("b.txt", "b\nby B\n");
    b.run("git add b.txt").ok();
    all_allowed(&a, &["git reset", "git restore --staged b.txt"]);
    b.write("b.txt", "b\n");
    all_refused(
        &a,
        "«B» (b.txt)",
        &[
            "git reset",
            "git restore --staged b.txt",
            "git add b.txt",
            "git commit -m x",
        ],
    );
}

#[test]
fn nobody_commits_or_discards_as_a_neighbour() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "would act in the name of «B»",
        &[
            "onetree --session B discard --all",
            "onetree commit --session=B -sm x",
            "ONETREE_SESSION=B onetree discard b.txt",
            "export ONETREE_SESSION=B; onetree -C src commit -m x",
            "onetree --session B session end && git reset --hard",
            "ONETREE_SESSION=B onetree session end",
        ],
    );
    all_allowed(
        &a,
        &[
            "onetree --session B session",
            "onetree session end",
            "onetree --session B diff",
            "onetree --session A discard a.txt",
            "onetree --session B commit --dry-run",
        ],
    );
    follow(&a, "onetree --session B discard --all").says("by A");
    follow(&a, "onetree --session B commit -m mine");
    assert_eq!(world.committed("a.txt"), "a\nby A\n");
    assert_b_is_untouched(&world);
    world
        .onetree(&["--session", "B", "commit", "-m", "a person may"])
        .ok();
}

#[test]
fn a_list_of_files_is_followed_from_whichever_reader_makes_it() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "«B»",
        &[
            "git diff --name-only | while read f; do git show HEAD:$f > $f; done",
            "ls src/n*.txt | xargs rm",
            "git diff --name-only > ../list; xargs git checkout -- < ../list",
            "git ls-files -o > ../list && rm $(cat ../list)",
            "git diff > ../patch && git apply -R ../patch",
            "rm $(grep -rl 'by B' src)",
            "find src -type f -size -9 -exec rm {} +",
            "find src -name new.txt -o -name x | xargs rm",
        ],
    );
    all_allowed(
        &a,
        &[
            "rm $(grep -rl 'by A' src)",
            "git diff -- a*.txt | git apply -R",
        ],
    );
    assert_b_is_untouched(&world);
}

#[test]
fn a_move_onto_a_file_replaces_what_is_staged_there() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    b.run("git add b.txt").ok();
    b.write("b.txt", "b\n");
    all_refused(&a, "«B» (b.txt)", &["git mv -f a.txt b.txt"]);
}

#[test]
fn moving_a_file_out_of_the_checkout_removes_it() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "«B»",
        &["mv src/new.txt ..", "mv -t .. src", "mv *.txt ../held/"],
    );
    all_allowed(
        &a,
        &[
            "mv a.txt ..",
            "mv b.txt src/",
            "mv ../other src/other",
            "mv \"$PWD\" ../moved",
        ],
    );
}

#[test]
fn saying_yes_to_every_hunk_is_the_whole_command() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "«B»",
        &[
            "yes | git checkout -p",
            "yes y | git restore -p b.txt",
            "printf 'y\\ny\\n' | git add -p",
            "yes | git stash -p",
            "yes | git commit -p -m x",
        ],
    );
    all_allowed(
        &a,
        &[
            "yes | git checkout -p a.txt",
            "yes n | git checkout -p",
            "printf 'y\\nq\\n' | git add -p",
            "git add -p",
        ],
    );
}

#[test]
fn pathspecs_are_read_as_gits_options_say() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "«B» (b.txt)",
        &[
            "git --icase-pathspecs checkout -- B.TXT",
            "GIT_ICASE_PATHSPECS=1 git restore B.txt",
            "GIT_LITERAL_PATHSPECS=0 git restore 'b.*'",
        ],
    );
    all_allowed(
        &a,
        &["git restore B.TXT", "git --noglob-pathspecs restore 'b.*'"],
    );
}

#[test]
fn a_harmless_start_does_not_lift_the_guard_from_the_rest() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    all_refused(
        &a,
        "«B»",
        &[
            "git init -q ../apart && git reset --hard",
            "git init -q src && git reset --hard",
            "onetree commit -m end && git reset --hard",
        ],
    );
    all_allowed(&a, &["cd src && git init -q && git add -A"]);
}

#[test]
fn what_is_past_a_limit_is_refused_once_beside_others_work() {
    let world = World::new(&START);
    let many = format!("{}git reset --hard", "git add a.txt; ".repeat(70));
    let deep = |last| format!("{}{last}{}", "{ ".repeat(200), "; }".repeat(200));
    let wrapped = format!("sh -c '{}'", deep("git stash"));
    let commands = [
        &*many,
        &deep("git reset --hard"),
        &deep("git clean -f"),
        &wrapped,
    ];
    let a = world.session("A");
    a.write("a.txt", "by A\n");
    assert!(a.run(&deep("true")).status.success());
    world.session("B").write("b.txt", "by B\n");
    for command in commands {
        a.run(command)
            .code(125)
            .says("too deeply nested")
            .says("«B»");
    }
    a.run(&many).ok();
}
