use super::*;

#[test]
fn uncommit_takes_a_commit_from_under_anothers_and_leaves_the_files() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    append(&world, &a, "list", "A's draft");
    a.write("other", "staged\n");
    world.git(&["add", "other"]);
    let disk = world.read("list");
    b.onetree(&["uncommit"])
        .ok()
        .says("Uncommitted")
        .says("kept 1 later commit");
    assert_eq!(subjects(&world, "main"), "A start");
    assert_eq!(world.read("list"), disk);
    assert_eq!(world.git(&["status", "--porcelain"]), " M list\nM  other\n");
    assert_eq!(world.owners(), ["list: A B", "other: A"]);
    a.run("true").ok().silent();
    b.onetree(&["uncommit"]).code(1).says("nothing to uncommit");
    b.commit("again").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nfrom B\nfrom A\n");
}

#[test]
fn uncommit_all_gives_back_every_kind_of_change_and_empties_the_branch() {
    let world = in_turn();
    let b = world.session("B");
    b.write("new", "b\n");
    b.run("rm other").ok();
    b.run("onetree commit -m more && onetree branch bs").ok();
    b.onetree(&["uncommit", "--all"]).ok();
    assert_eq!(subjects(&world, "bs"), "start");
    assert_eq!(world.owners(), ["list: B", "new: B", "other: B"]);
    b.onetree(&["discard", "--all"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_commit_that_is_pushed_or_built_on_stays() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    replace(&world, &a, "list", "from B", "from B, fixed");
    a.commit("fix").ok();
    let before = everything(&world);
    b.onetree(&["uncommit"]).code(1).says("(fix) of «A» needs");
    assert_eq!(everything(&world), before);
    world.git(&["push", "-q"]);
    a.onetree(&["uncommit"]).code(1).says("nothing to uncommit");
    b.onetree(&["commit", "--amend", "-m", "x"])
        .code(1)
        .says("nothing was amended");
}

#[test]
fn amend_reaches_under_others_commits() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    a.onetree(&["branch", "pets"]).ok();
    let pets = world.git(&["rev-parse", "pets"]);
    replace(&world, &b, "list", "from B", "from B, better");
    append(&world, &b, "list", "more of B");
    append(&world, &a, "list", "A's draft");
    b.onetree(&["commit", "--amend", "-m", "amended"]).ok();
    assert_eq!(subjects(&world, "main"), "A amended start");
    assert_eq!(
        show(&world, "main~:list"),
        "one\ntwo\nfrom B, better\nmore of B\n"
    );
    assert_eq!(
        world.committed("list"),
        "one\ntwo\nfrom B, better\nfrom A\nmore of B\n"
    );
    assert_eq!(world.owners(), ["list: A"]);
    a.onetree(&["push"]).ok();
    assert_eq!(world.git(&["rev-parse", "pets"]), pets);

    replace(&world, &b, "list", "from A", "from A, says B");
    let before = everything(&world);
    b.onetree(&["commit", "--amend", "--no-edit"])
        .code(1)
        .says("(A) of «A»");
    assert_eq!(everything(&world), before);
}
