use super::*;

#[test]
fn status_and_log_show_a_sessions_commits_and_branch() {
    let world = in_turn();
    world.session("A").onetree(&["branch", "pets"]).ok();
    let id = &world.git(&["rev-parse", "HEAD"])[..8];
    let viewer = world.session("viewer");
    viewer
        .onetree(&["status"])
        .ok()
        .says("branch pets: 1 commit, not pushed")
        .says(&format!("{id} A"));
    let status = viewer.onetree(&["status", "--json"]).ok().json();
    assert_eq!(status["sessions"][0]["branch"], "pets");
    assert_eq!(status["sessions"][1]["commits"][0]["subject"], "B");

    viewer
        .onetree(&["log"])
        .ok()
        .says(&format!("«A» committed {id} A"))
        .says("«B» wrote list");
    viewer
        .onetree(&["log", "other"])
        .ok()
        .never_says("committed");
    world
        .onetree(&["--session", "A", "log"])
        .ok()
        .says("«A» wrote list")
        .never_says("«B»");
    let log = world
        .onetree(&["--session", "B", "log", "--json"])
        .ok()
        .json();
    assert_eq!(log["commits"].as_array().unwrap().len(), 1);
    assert_eq!(log["commits"][0]["session"], "B");
}

#[test]
fn diff_all_is_one_sessions_work_since_the_upstream() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    append(&world, &b, "list", "B's draft");
    replace(&world, &a, "list", "from A", "from A, better");
    a.write("new", "a\n");
    let patch = world
        .onetree(&["--session", "A", "diff", "--all"])
        .ok()
        .silent()
        .stdout;
    world.save("../patch", patch);
    forge(&world, "git apply ../patch");
    assert_eq!(world.read("../forge/list"), "one\ntwo\nfrom A, better\n");
    assert_eq!(world.read("../forge/new"), "a\n");
    a.onetree(&["diff", "--all", "new"]).ok().never_says("list");
}
