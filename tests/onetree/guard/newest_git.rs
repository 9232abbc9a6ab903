//! Commands that only a recent git has, run by that git.

use std::os::unix::fs::symlink;

use crate::common::{Run, World, tools};

#[test]
#[ignore = "needs git 2.56; .ci/run runs it"]
fn git_history_changes_only_ones_own_commits() {
    let world = World::new(&[("a", "1\n"), ("b", "1\n")]);
    symlink(tools().join("newest-git/bin"), world.top.join("newest")).unwrap();
    let (a, b) = (world.session("A"), world.session("B"));
    let run = |text: &str| {
        let on_path = r#"PATH=$PWD/../newest:$PATH GIT_EDITOR=true exec onetree run -c "$0""#;
        a.command("sh").args(["-c", on_path, text]).out()
    };
    let subjects = || world.git(&["log", "--format=%s"]);
    b.write("b", "2\n");
    b.commit("by B").ok();
    a.write("a", "2\n");
    a.commit("by A").ok();
    b.write("b", "2\n3\n");

    for command in ["drop HEAD~", "reword HEAD~2", "split HEAD~"] {
        run(&format!("git history {command}"))
            .code(125)
            .says("commits of «B»");
    }
    b.run("git add b").ok();
    run("git history fixup HEAD").code(125).says("work of «B»");
    b.run("git reset -q b").ok();

    a.write("a", "2\n3\n");
    run("git add a && git history fixup HEAD").ok();
    assert_eq!(world.committed("a"), "2\n3\n");
    assert_eq!(subjects(), "by A\nby B\nstart\n");
    run("git history drop HEAD").ok();
    assert_eq!(subjects(), "by B\nstart\n");
    assert_eq!(world.owners(), ["b: B"]);
}
