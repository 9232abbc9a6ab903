use super::*;
use crate::common::ONETREE;

const OLD_COPY: &str = "b\nsomething else\n";

#[test]
fn a_stale_whole_file_write_is_refused_once() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    let write = || a.command(ONETREE).args(["write", "b.txt"]).feed(OLD_COPY);
    write().code(1).says("«B»").says("Read the file again");
    assert_eq!(world.read("b.txt"), "b\nby B\n");
    write().ok();

    b.write("b.txt", "b\nby B, again\n");
    let call = json!({"writes": ["b.txt"], "content": OLD_COPY});
    let answer = a.hook("before", call.clone());
    assert_eq!(suggestion(answer["refuse"].as_str().unwrap()), "cat b.txt");
    assert!(a.hook("before", call).get("refuse").is_none());
}

#[test]
fn so_is_one_by_heredoc() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    let command = format!("cat > ../b.txt <<'EOF'\n{OLD_COPY}EOF");
    follow(&a.at("src"), &command).says("by B");
    all_allowed(&a.at("src"), &[&command]);
}

#[test]
fn a_whole_file_write_that_keeps_their_lines_runs() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    a.command(ONETREE)
        .args(["write", "b.txt"])
        .feed("first\nb\nby B\n")
        .ok();
    a.command(ONETREE)
        .args(["write", "a.txt"])
        .feed("anything\n")
        .ok();
    all_allowed(
        &a,
        &[
            "cat >> src/d.txt <<E\nmore\nE",
            "cat > src/d.txt <<E\nd\nby B\nmore\nE",
        ],
    );
}
