//! What goes into a commit, and what is said about it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{assert_sound, status, subjects};
use crate::common::{ONETREE, Run, World};

#[test]
fn each_commits_its_own_and_hears_what_was_left() {
    let world = World::new(&[("list", "top\nend\n"), ("notes", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("list", "top\nby A\nend\n");
    a.write("new", "1\n");
    b.write("list", "top\nby A\nby B\nend\n");
    world.save("notes", "by the user\n");
    let out = a.commit("by A").ok();
    let id = world.git(&["rev-parse", "--short=7", "HEAD"]);
    assert_eq!(
        out.stdout,
        format!(
            "[main {}] by A\n M list (your lines only)\n A new\n",
            id.trim()
        )
    );
    out.says("«B»");
    assert_eq!(world.committed("list"), "top\nby A\nend\n");
    assert_eq!(world.read("list"), "top\nby A\nby B\nend\n");
    assert_eq!(status(&world), " M list\n M notes\n");
    b.commit("by B").ok();
    world
        .onetree(&["--session", "user", "commit", "-m", "by the user"])
        .ok();
    assert_eq!(status(&world), "");
    assert_sound(&world);
}

#[test]
fn anothers_files_are_named_as_left_until_they_are_committed() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("theirs", "1\n");
    a.write("mine", "1\n");
    a.commit("first")
        .ok()
        .says("left in theirs: the lines of «B»");
    world.sh("git add theirs; git commit -qm plain").ok();
    a.write("mine", "2\n");
    a.commit("second").ok().silent();
}

#[test]
fn a_commit_that_is_taken_back_is_its_makers_work_again() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    for (content, reset) in [
        ("2\n", "git reset --soft HEAD~"),
        ("3\n", "git reset -q HEAD~"),
    ] {
        a.write("f", content);
        a.write(&format!("new{}", content.trim()), content);
        a.commit("first").ok();
        a.run(reset).ok();
        a.commit("again").ok();
        assert_eq!(status(&world), "");
    }
}

#[test]
fn a_person_commits_for_an_agent_by_its_title() {
    let world = World::new(&[]);
    world
        .session("0123-4567")
        .titled(Some("Pets"))
        .write("f", "1\n");
    world
        .onetree(&["--session", "Pets", "commit", "-m", "pets"])
        .ok();
    assert_eq!(world.committed("f"), "1\n");
}

#[test]
fn paths_are_relative_to_the_folder_also_through_a_symlink() {
    let world = World::new(&[("dir/a", "1\n"), ("dir/b", "1\n"), ("top", "1\n")]);
    let a = world.session("A");
    for path in ["dir/a", "dir/b", "top"] {
        a.write(path, "2\n");
    }
    world.sh("ln -s repo ../link").ok();
    a.at("../link/dir")
        .onetree(&["commit", "-m", "some", "a", "../top"])
        .ok();
    assert_eq!(status(&world), " M dir/b\n");
    a.onetree(&["commit", "-m", "typo", "dir/b", "dir/c"])
        .code(1)
        .says("dir/c");
    assert_eq!(status(&world), " M dir/b\n");
}

#[test]
fn odd_names_are_committed_exactly_and_printed_as_text() {
    let mut names: Vec<&[u8]> = vec![
        b"a b",
        b"it's \"q\"",
        b"new\nline",
        b"-dash",
        b"*",
        b":(top)",
        b"back\\slash",
        b"\x1b[2J",
    ];
    if cfg!(target_os = "linux") {
        names.push(b"d\xff/\xfe");
    }
    for setup in [
        "true",
        "git update-index --split-index; printf 'exit 0' >.git/hooks/pre-commit; chmod +x .git/hooks/*",
    ] {
        let world = World::new(&[("f", "1\n")]);
        world.sh(setup).ok();
        let a = world.session("A");
        a.write("f", "stays out\n");
        let names = || names.iter().map(|name| OsStr::from_bytes(name));
        for name in names() {
            a.command(ONETREE)
                .args(["write", "--"])
                .arg(name)
                .feed("1\n")
                .ok();
        }
        let out = a
            .command(ONETREE)
            .args(["commit", "-m", "odd", "--"])
            .args(names())
            .out()
            .ok();
        assert_eq!(
            out.never_says("\x1b").stdout.lines().count(),
            1 + names().count()
        );
        assert_eq!(status(&world), " M f\n");
        assert_sound(&world);
    }
}

#[test]
fn with_nothing_to_commit_leftovers_are_pointed_out() {
    let world = World::new(&[("f", "1\n")]);
    let (a, gone) = (world.session("A"), world.session("Gone"));
    a.commit("x")
        .code(1)
        .says("nothing to commit")
        .never_says("claim");
    gone.write("left", "1\n");
    gone.end();
    world.save("f", "by the user\n");
    let said = a.commit("x").code(1).says("«Gone»").stderr;
    for line in said.lines() {
        if let Some(at) = line.find("onetree claim") {
            a.command("sh").args(["-c", &line[at..]]).out().ok();
        }
    }
    a.commit("claimed").ok();
    assert_eq!(status(&world), "");
    a.commit("claimed").code(1).says("claimed");
}

#[test]
fn a_dry_run_changes_nothing() {
    let world = World::new(&[("f", "1\n")]);
    super::hook(&world, "pre-commit", "exit 1");
    let a = world.session("A");
    a.onetree(&["commit", "--dry-run"]).code(1);
    a.write("f", "2\n");
    let files = || {
        world
            .sh("find .git -type f | sort | xargs cksum")
            .ok()
            .stdout
    };
    let before = files();
    a.onetree(&["commit", "--dry-run"]).ok().says(" M f");
    assert_eq!(files(), before);
}

#[test]
fn doubtful_lines_stop_the_commit_until_they_are_left_out() {
    let world = World::new(&[("f", "1\n2\n3\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("f", "let total = price * 2;\n1\n2\n3\n");
    a.write("f", "let total = price * 3;\n1\n2\n3\nby A\n");
    a.commit("x").code(1).says("price * 3").says("--leave f");
    assert_eq!(
        (subjects(&world).len(), status(&world)),
        (1, " M f\n".into())
    );
    a.onetree(&["commit", "-m", "x", "--leave", "f"]).ok();
    assert_eq!(world.committed("f"), "1\n2\n3\nby A\n");
}

#[test]
fn a_new_file_does_not_commit_anothers_removal_of_what_stood_there() {
    let world = World::new(&[("dir/f", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.run("rm -r dir").ok();
    a.write("dir", "a file now\n");
    a.commit("x").code(1).says("dir is a folder");
    b.commit("removed").ok();
    a.commit("x").ok();
    assert_eq!(status(&world), "");
}

#[test]
fn a_read_only_git_folder_gives_the_command_to_rerun() {
    let world = World::new(&[("dir/f", "1\n")]);
    let a = world.session("A").at("dir");
    a.write("f", "2\n");
    // Permissions do not bind root; a read-only mount does.
    let sandbox = r#"if [ "$(id -u)" = 0 ]; then
            unshare -m mount -o bind,ro ../.git ../.git 2>/dev/null || exit 77
            unshare -m sh -c 'mount -o bind,ro ../.git ../.git; "$@"' - "$@"
        else
            chmod a-w ../.git; trap 'chmod u+w ../.git' EXIT; "$@"
        fi"#;
    let out = a
        .command("sh")
        .args([
            "-c",
            sandbox,
            "-",
            "onetree",
            "commit",
            "-m",
            "it's done",
            "f",
        ])
        .out();
    if out.status.code() == Some(77) {
        return eprintln!("skipped: root may not mount here");
    }
    let refusal = out
        .code(1)
        .says("read-only")
        .says("require_escalated")
        .stderr;
    let rerun = &refusal[refusal.rfind("onetree commit").unwrap()..];
    world.sh(&format!("cd dir; {rerun}")).ok();
    assert_eq!(subjects(&world)[0], "it's done");
}

#[test]
fn a_file_and_a_folder_trade_places_only_with_the_removal() {
    let world = World::new(&[("file", "1\n"), ("dir/sub/f", "1\n"), ("other", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("rm -r file dir").ok();
    a.write("file/inner", "in a folder now\n");
    a.write("dir", "a file now\n");
    a.commit("swapped").ok();
    assert_eq!(world.committed("file/inner"), "in a folder now\n");
    assert_eq!(world.committed("dir"), "a file now\n");
    assert_eq!(status(&world), "");

    b.run("rm other").ok();
    a.write("other/inner", "2\n");
    a.commit("x").code(1).says("other is a file");
    assert_eq!(world.committed("other"), "1\n");
}
