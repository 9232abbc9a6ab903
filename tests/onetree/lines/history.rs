//! Ownership while HEAD moves.

use crate::common::{Run, World};

/// A changed one line and added another; B added one.
fn two_owners() -> World {
    let world = World::new(&[("f", "top\nlimit = 1\n1\n2\n3\n4\nend\n")]);
    world
        .session("A")
        .write("f", "top\nlimit = 2\n1\n2\n3\n4\na\nend\n");
    world.session("B").edit("f", "a\n", "a\nb\n");
    world
}

fn added_by(world: &World, id: &str) -> Vec<String> {
    let diff = world.session(id).onetree(&["diff"]).ok().stdout;
    let added = diff.lines().filter(|line| !line.starts_with("+++"));
    added
        .filter_map(|line| line.strip_prefix('+'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_plain_commit_of_part_and_then_of_all() {
    let world = two_owners();
    world
        .command("git")
        .args(["add", "-p"])
        .feed("s\ny\nn\n")
        .ok();
    world.git(&["commit", "-qm", "part"]);
    assert_eq!(
        (added_by(&world, "A"), added_by(&world, "B")),
        (vec!["a".into()], vec!["b".into()])
    );
    world.git(&["commit", "-qam", "all"]);
    world.session("C").edit("f", "a\n", "c\n");
    assert_eq!(world.owners(), ["f: C"]);
}

#[test]
fn an_amend_and_a_soft_reset() {
    let world = two_owners();
    let b = world.session("B");
    b.commit("b").ok();
    b.edit("f", "top\n", "top\nb2\n");
    b.onetree(&["commit", "--amend", "-m", "both"]).ok();
    world.git(&["commit", "-q", "--amend", "-m", "reworded"]);
    assert_eq!(world.owners(), ["f: A"]);
    b.edit("f", "end\n", "end\nb3\n");
    b.commit("b3").ok();
    b.run("git reset -q --soft HEAD~").ok();
    assert_eq!(added_by(&world, "B"), ["b3"]);
    assert_eq!(added_by(&world, "A"), ["limit = 2", "a"]);
}

#[test]
fn a_pull_by_git_or_by_onetree() {
    for pull in [
        "git pull -q --rebase --autostash",
        "onetree --session C pull",
    ] {
        let world = two_owners();
        let upstream = "git clone -q . ../up && git remote add origin ../up && git fetch -q && git branch -qu origin/main
                        cd ../up && sed -i.bak 's/^2$/two/' f && git commit -qam two";
        world.sh(upstream).ok();
        world.session("C").run("true").ok();
        world.sh(pull).ok();
        assert_eq!(world.owners(), ["f: A B"], "{pull}");
        world.session("B").commit("b").ok();
        assert_eq!(
            world.committed("f"),
            "top\nlimit = 1\n1\ntwo\n3\n4\nb\nend\n"
        );
    }
}

#[test]
fn a_stash_a_commit_and_a_pop_by_a_third_session() {
    let world = two_owners();
    let c = world.session("C");
    c.onetree(&["run", "--force", "-c", "git stash -q"]).ok();
    c.edit("f", "2\n", "two\n");
    c.commit("two").ok();
    c.onetree(&["run", "--force", "-c", "git stash pop -q"])
        .ok();
    assert_eq!(world.owners(), ["f: A B"]);
    assert_eq!(added_by(&world, "A"), ["limit = 2", "a"]);
}

#[test]
fn a_switch_of_branch_that_carries_the_changes() {
    let world = two_owners();
    world
        .sh("git switch -qc other && echo new > g && git add g && git commit -qm g")
        .ok();
    assert_eq!(added_by(&world, "B"), ["b"]);
    world.git(&["switch", "-q", "main"]);
    assert_eq!(world.owners(), ["f: A B"]);
}
