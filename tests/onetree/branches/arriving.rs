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
