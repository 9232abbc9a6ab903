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
    replace(&world, &a, "list", "one", "by A");
    a.commit("A").ok();
    if is_on_branch {
        a.onetree(&["branch", "lower"]).ok();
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
        assert_eq!(subjects(&world, "main"), "later squash start");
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
}
