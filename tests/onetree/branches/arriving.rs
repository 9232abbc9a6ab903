//! `pull` drops a local commit only when all of it has arrived upstream, not a likeness of it.

use super::*;

const SQUASH: &str =
    "git merge -q --squash origin/pets; git commit -qm Pets; git push -q origin main :pets";

fn numbered() -> String {
    (1..=30).map(|n| format!("line {n}\n")).collect()
}

fn commit_and_push(who: &Agent, subject: &str) {
    who.commit(subject).ok();
    who.onetree(&["branch", "pets"]).ok();
    who.onetree(&["push"]).ok();
}

#[test]
fn a_reordering_after_the_squash_stays() {
    let world = cloned(&[("other", "1\n")]);
    let a = world.session("A");
    a.write("main.py", "use()\ninit()\n");
    commit_and_push(&a, "Add");
    forge(&world, SQUASH);
    a.write("main.py", "init()\nuse()\n");
    a.commit("Init first").ok();
    world.session("B").onetree(&["pull"]);
    assert_eq!(world.read("main.py"), "init()\nuse()\n");
}

#[test]
fn the_same_line_in_another_place_is_another_change() {
    let world = cloned(&[("views", &numbered())]);
    let a = world.session("A");
    replace(&world, &a, "views", "line 3\n", "@login\nline 3\n");
    a.commit("Guard a view").ok();
    a.onetree(&["branch", "pets"]).ok();
    let upstream = numbered().replace("line 25\n", "@login\nline 25\n");
    world.save("../forge/views", upstream);
    forge(&world, "git commit -qam 'Guard another'; git push -q");
    world.session("B").onetree(&["pull"]).ok();
    assert_eq!(show(&world, "HEAD:views").matches("@login").count(), 2);
}

#[test]
fn an_amendment_after_the_squash_stays() {
    let world = cloned(&[("other", "1\n")]);
    let a = world.session("A");
    a.write("list.json", "[\n\"a\"\n\"b\"\n]\n");
    commit_and_push(&a, "Add");
    forge(&world, SQUASH);
    replace(&world, &a, "list.json", "\"a\"\n", "\"a\",\n");
    a.onetree(&["commit", "--amend", "-m", "Add"]).ok();
    world.session("B").onetree(&["pull"]);
    assert_eq!(world.read("list.json"), "[\n\"a\",\n\"b\"\n]\n");
}

#[test]
fn a_rejected_commit_stays_beside_another_with_its_subject() {
    let world = cloned(&[("text", &numbered())]);
    let a = world.session("A");
    replace(&world, &a, "text", "line 3\n", "mine\n");
    commit_and_push(&a, "Fix typo");
    world.save("../forge/text", numbered().replace("line 25\n", "other\n"));
    forge(
        &world,
        "git commit -qam 'Fix typo'; git push -q origin main :pets",
    );
    world.session("B").onetree(&["pull"]).ok();
    let text = world.read("text");
    assert!(
        text.contains("mine\n") && text.contains("other\n"),
        "{text}"
    );
}

#[test]
fn a_rejected_commit_stays_beside_another_that_makes_most_of_its_change() {
    let world = cloned(&[("text", &numbered())]);
    let a = world.session("A");
    let most = numbered()
        .replace("line 3\n", "three\n")
        .replace("line 9\n", "nine\n");
    a.write("text", most.replace("line 25\n", "only mine\n"));
    commit_and_push(&a, "Spell numbers");
    world.save("../forge/text", most);
    forge(
        &world,
        "git commit -qam 'Use words'; git push -q origin main :pets",
    );
    world.session("B").onetree(&["pull"]).ok();
    assert!(world.read("text").contains("only mine\n"));
}

#[test]
fn a_plain_pull_that_fails_after_a_squash_points_to_onetree_pull() {
    let world = cloned(&[("other", "1\n")]);
    let a = world.session("A");
    a.write("new", "a\n");
    commit_and_push(&a, "Add");
    a.run("git pull -q --ff-only").ok().silent();
    forge(&world, SQUASH);
    a.run("git pull -q --ff-only")
        .code(128)
        .says("`onetree pull`");
    a.onetree(&["pull"]).ok().says("pets is upstream");
}

/// B has rewritten a line of A's commit, and built its branch on that as it was told to.
fn stacked(is_on_branch: bool) -> World {
    let world = cloned(&[("list", "one\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    if is_on_branch {
        // The branches then hold copies, and not the shared branch's own commits.
        world.git(&["commit", "-q", "--allow-empty", "-m", "user"]);
    }
    replace(&world, &a, "list", "one", "by A");
    a.commit("A").ok();
    if is_on_branch {
        a.run("onetree branch lower && onetree push").ok();
    }
    replace(&world, &b, "list", "by A", "by B");
    b.commit("B").ok();
    b.run(&offered(&b.onetree(&["branch", "upper"]).code(1)))
        .ok();
    b.onetree(&["push"]).ok();
    world
}

#[test]
fn a_squash_of_a_branch_brings_the_commits_under_it_too() {
    for is_on_branch in [false, true] {
        let world = stacked(is_on_branch);
        let a = world.session("A");
        a.write("later", "later\n");
        a.commit("later").ok();
        forge(
            &world,
            "git merge -q --squash origin/upper && git commit -qm squash && git push -q",
        );
        a.onetree(&["pull"]).ok().says("upper is upstream");
        assert_eq!(
            subjects(&world, "main").replace("user ", ""),
            "later squash start"
        );
        assert_eq!(world.read("list"), "by B\n");
    }
}

#[test]
fn branches_that_need_each_other_end_in_one_order() {
    let world = stacked(true);
    let (a, b) = (world.session("A"), world.session("B"));
    replace(&world, &a, "list", "by B", "by A again");
    a.commit("again").says("--onto upper");
    a.onetree(&["branch", "lower", "--onto", "upper"]).ok();
    b.write("more", "more\n");
    b.commit("more").ok();
    for _ in 0..2 {
        a.onetree(&["pull"]).ok();
        assert_eq!(subjects(&world, "upper"), "more B A start");
        assert_eq!(subjects(&world, "lower"), "again more B A start");
    }
    let pushed = b.onetree(&["push"]).ok();
    assert!(!pushed.stdout.contains("--base"), "{pushed:?}");
    forge(
        &world,
        "git merge -q --no-ff --no-edit origin/upper && git push -q",
    );
    a.run("onetree pull && onetree push").ok();
    assert_eq!(show(&world, "origin/lower:list"), "by A again\n");
}

#[test]
fn a_merged_commit_is_no_earlier_version_of_one_that_was_made_in_the_same_second() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.write("cat", "cat\n");
    a.write("dog", "dog\n");
    a.run(
        "export GIT_AUTHOR_DATE=2026-01-01T00:00:00; onetree commit -m cat cat && onetree branch pets \
         && onetree push && onetree commit -m dog dog",
    )
    .ok();
    forge(
        &world,
        "git merge -q --no-ff --no-edit origin/pets && git push -q",
    );
    a.onetree(&["pull"]).ok();
    assert_eq!(world.read("cat"), "cat\n");
    assert_eq!(
        world.git(&["diff", "--name-status", "origin/main"]),
        "A\tdog\n"
    );
}

#[test]
fn blocks_that_sessions_put_between_each_others_keep_their_blank_lines_through_a_merge() {
    let long = |name: &str| format!("def {name}():\n{}", format!("    {name}()\n").repeat(60));
    let section = |name: &str| format!("## {name}\n\n### Usage\n\n```sh\n# run it\n{name}\n```\n");
    for (path, gap, block) in [
        ("m.py", "\n\n", long as fn(&str) -> _),
        ("m.md", "\n", section),
    ] {
        let text = |names: &[&str]| Vec::from_iter(names.iter().map(|it| block(it))).join(gap);
        let world = cloned(&[(path, &text(&["old"]))]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write(path, text(&["old", "one", "two"]));
        a.commit("A").ok();
        b.write(path, text(&["old", "one", "between", "two"]));
        b.commit("B").ok();
        b.run("onetree branch between && onetree push").ok();
        assert_eq!(
            show(&world, &format!("between:{path}")),
            text(&["old", "between"])
        );
        forge(
            &world,
            "git merge -q --squash origin/between && git commit -qm squash && git push -q",
        );
        b.onetree(&["pull"]).ok();
        let orders = [
            ["old", "between", "one", "two"],
            ["old", "one", "two", "between"],
        ];
        assert!(
            orders.map(|it| text(&it)).contains(&world.read(path)),
            "{}",
            world.read(path)
        );
    }
}

#[test]
fn a_commit_that_arrives_twice_is_not_undone_by_one_from_the_same_second() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    let commit = |name: &str| {
        a.write(name, name);
        a.run(&format!(
            "GIT_AUTHOR_DATE=2026-01-01T00:00:00 onetree commit -m {name}"
        ))
        .ok();
    };
    let squash = "git merge -q --squash origin/pets && git commit -qm 'Merge pets' && git push -q";
    commit("cat");
    a.run("onetree branch pets && onetree push").ok();
    forge(&world, squash);
    commit("dog");
    a.onetree(&["push"]).ok();
    commit("eel");
    a.onetree(&["pull"]).ok();
    forge(&world, &format!("{squash} && git push -q origin :pets"));
    a.onetree(&["pull"]).ok();
    assert_eq!(
        world.git(&["diff", "--name-status", "origin/main"]),
        "A\teel\n"
    );
}

#[test]
fn a_commit_that_is_made_again_after_a_revert_has_not_arrived() {
    let merges = [
        "git merge -q --no-ff --no-edit origin/pets",
        "git merge -q --squash origin/pets && git commit -qm squash",
        "git commit -q --allow-empty -m other && git cherry-pick origin/pets",
    ];
    for (merge, is_stacked) in merges.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let world = cloned(&[("list", "one\n")]);
        let a = world.session("A");
        a.write("cat", "cat\n");
        a.run("onetree commit -m cat && onetree branch pets && onetree push")
            .ok();
        if is_stacked {
            a.onetree(&["branch", "upper", "--onto", "pets"]).ok();
        }
        a.run("git revert --no-edit HEAD && git cherry-pick HEAD~")
            .ok();
        forge(&world, &format!("{merge} && git push -q"));
        a.onetree(&["pull"]).ok();
        assert_eq!(world.read("cat"), "cat\n", "{merge}");
    }
}

#[test]
fn a_commit_that_is_made_again_reaches_a_branch_whose_base_has_it_and_its_revert() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.write("cat", "cat\n");
    a.run("onetree commit -m cat && git revert --no-edit HEAD")
        .ok();
    a.run("onetree branch lower && onetree branch upper --onto lower")
        .ok();
    a.run("git cherry-pick HEAD~").ok();
    assert_eq!(show(&world, "upper:cat"), "cat\n");
}

#[test]
fn an_amend_of_message_and_lines_finds_its_earlier_version_among_commits_of_one_second() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.write("list", "one\nlimit\n");
    a.write("eel", "eel\n");
    a.run(
        "export GIT_AUTHOR_DATE=2026-01-01T00:00:00; onetree commit -m limit list \
         && onetree commit -m eel eel && onetree branch pets && onetree push && onetree uncommit",
    )
    .ok();
    a.write("list", "most\none\n");
    a.run("onetree commit --amend -m most list && onetree commit -m eel")
        .ok();
    forge(
        &world,
        "git merge -q --no-ff --no-edit origin/pets && git push -q",
    );
    a.onetree(&["pull"]).ok();
    assert_eq!(
        [world.read("list"), world.read("eel")],
        ["most\none\n", "eel\n"]
    );
}

#[test]
fn a_second_revert_is_not_taken_for_the_first() {
    let world = cloned(&[("list", "one\n")]);
    let a = world.session("A");
    a.write("cat", "cat\n");
    a.run("onetree commit -m cat && git revert --no-edit HEAD && git cherry-pick HEAD~")
        .ok();
    a.run("onetree branch pets && onetree push").ok();
    a.run("git rm -q cat && onetree commit -m gone").ok();
    forge(
        &world,
        "git commit -q --allow-empty -m other && git cherry-pick ..origin/pets && git push -q",
    );
    a.onetree(&["pull"]).ok();
    assert_eq!(
        world.git(&["diff", "--name-status", "origin/main"]),
        "D\tcat\n"
    );
}

#[test]
fn work_that_was_committed_again_since_the_push_arrives_once() {
    let world = cloned(&[("list", "one\ntwo\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    replace(&world, &a, "list", "one\n", "one\nby A\n");
    a.commit("A").ok();
    replace(&world, &b, "list", "one\n", "one\nby B\n");
    b.run("GIT_AUTHOR_DATE=2026-01-01T00:00:00 onetree commit -m B")
        .ok();
    b.run("onetree branch pets && onetree push && onetree uncommit")
        .ok();
    b.write("more", "\n");
    b.commit("again").ok();
    forge(
        &world,
        "git merge -q --no-ff --no-edit origin/pets && git push -q",
    );
    a.onetree(&["pull"]).ok();
    assert_eq!(world.read("list").matches("by B").count(), 1);
    assert_eq!(world.committed("more"), "\n");
}
