//! `write`, `edit`, `status`, `diff`, `claim` and `log`, and awkward names and checkouts in all verbs.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::common::{ONETREE, Run, World};

#[test]
fn write_makes_folders_and_keeps_modes_and_symlinks() {
    let world = World::new(&[]);
    world.script("tool", "old\n");
    world
        .sh("ln -s tool link; git add -A; git commit -qm more")
        .ok();
    let a = world.session("A");
    a.write("deep/er/file", "1\n");
    a.write("link", "new\n");
    assert_eq!(world.read("tool"), "new\n");
    assert!(world.repo.join("link").is_symlink());
    assert_ne!(
        world
            .repo
            .join("tool")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o100,
        0
    );
    assert_eq!(world.owners(), ["deep/er/file: A", "tool: A"]);
}

#[test]
fn edit_credits_the_editors_change_and_returns_its_status() {
    let world = World::new(&[("a", "1\n")]);
    world.script(
        "../my editor",
        "#!/bin/sh\nshift; for f; do echo typed >> \"$f\"; done; exit 7\n",
    );
    let mut edit = world.session("A").command(ONETREE);
    edit.env("EDITOR", "false")
        .env("VISUAL", "'../my editor' --wait")
        .args(["edit", "--", "a", "-new"])
        .out()
        .code(7);
    assert_eq!(world.owners(), ["-new: A", "a: A"]);
}

#[test]
fn status_groups_lines_by_owner() {
    let world = World::new(&[("a.txt", "1\n2\n3\n"), ("gone", "x\n")]);
    let (a, b) = (world.session("A").titled(Some("Pets")), world.session("B"));
    b.edit("a.txt", "3\n", "3\n4\n");
    b.run("rm gone").ok();
    b.end();
    world.pass(Duration::from_mins(3));
    a.edit("a.txt", "1\n", "one\n");
    let expected = "«Pets» (live, you, A): 1 file +1 -1\n  a.txt     +1 -1     now  also «B»\n\
                    «B» (ended, B): 2 files +1 -1\n  a.txt     +1 -0     3 min ago  also «Pets»\n  gone      +0 -1     deleted  3 min ago\n\
                    «B» has ended; `onetree claim --from B` takes its work\n";
    assert_eq!(a.onetree(&["status"]).ok().silent().stdout, expected);
    a.onetree(&["status", "--color", "always"]).says("\x1b[32m");
    let status = a.onetree(&["status", "--json"]).json();
    assert_eq!(
        (&status["version"], &status["session"]),
        (&json!(1), &json!("A"))
    );
    assert_eq!(
        status["files"][0],
        json!({"path": "a.txt", "owners": ["A", "B"], "doubt": null})
    );
}

#[test]
fn status_watch_shows_each_change() {
    let world = World::new(&[]);
    let mut watch = world
        .command(ONETREE)
        .args(["status", "--watch", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pages = BufReader::new(watch.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(pages.next().unwrap().contains(r#""files":[]"#));
    world.session("A").write("a", "1\n");
    assert!(pages.any(|page| page.contains(r#""owners":["A"]"#)));
    watch.kill().unwrap();
    watch.wait().unwrap();
}

#[test]
fn diff_is_a_patch_that_git_applies() {
    let world = World::new(&[
        ("text", "1\n2\n3\n4\n5"),
        ("gone", "x\n"),
        ("tool", "t\n"),
        ("from", "moved\n"),
    ]);
    let a = world.session("A");
    a.run("printf '\\0\\1\\2' > binary; rm gone; chmod +x tool; ln -s text link; mv from to; printf 6 >> text; touch empty").ok();
    world.session("B").edit("text", "1\n", "by b\n");
    let patch = a.onetree(&["diff"]).ok().never_says("by b").stdout;
    world.git(&["clone", "-q", ".", "../copy"]);
    world
        .command("git")
        .args(["-C", "../copy", "apply", "--index"])
        .feed(patch)
        .ok();
    a.commit("same").ok();
    assert_eq!(
        world.git(&["-C", "../copy", "write-tree"]),
        world.git(&["rev-parse", "HEAD^{tree}"])
    );
    world
        .session("B")
        .onetree(&["diff", "--stat"])
        .ok()
        .says("1 file changed");
}

#[test]
fn claim_takes_the_users_and_an_ended_sessions_work_but_a_neighbours_only_by_force() {
    let world = World::new(&[]);
    let (a, b, old) = (world.session("A"), world.session("B"), world.session("old"));
    old.write("left", "1\n");
    old.end();
    b.write("live", "1\n");
    world.save("mine", "1\n");
    a.onetree(&["claim", "."])
        .code(1)
        .says("«B»")
        .says("onetree claim --force .");
    assert_eq!(world.owners(), ["left: old", "live: B", "mine: user"]);
    a.onetree(&["claim", "mine"]).ok();
    a.onetree(&["claim", "--from", "ol"]).ok();
    assert_eq!(world.owners(), ["left: A", "live: B", "mine: A"]);
    a.onetree(&["claim", "--from", "nobody"])
        .code(1)
        .says("no session");
    a.onetree(&["claim", "--force", "."]).ok();
    assert_eq!(world.owners(), ["left: A", "live: A", "mine: A"]);
}

#[test]
fn log_says_who_wrote_what_on_which_evidence() {
    let world = World::new(&[]);
    world.session("A").write("a", "1\n");
    world.session("B").run("TOKEN=hush touch b").ok();
    let entries = world
        .onetree(&["log", "--json"])
        .ok()
        .never_says("hush")
        .json()["entries"]
        .clone();
    let row = |index: usize| {
        json!(["path", "session", "evidence", "command"].map(|field| entries[index][field].clone()))
    };
    assert_eq!(row(0), json!(["b", "B", "scanned", "touch b"]));
    assert_eq!(row(1), json!(["a", "A", "declared", null]));
    world
        .onetree(&["log", "a"])
        .ok()
        .says("«A» wrote a")
        .never_says("«B»");
}

#[test]
fn awkward_names_work_in_every_verb() {
    let mut names: Vec<&[u8]> = vec![
        b"a b",
        b"it's \"q\"",
        b"new\nline",
        b"-dash",
        b"*[x]?",
        b"\x1b[2J",
        b":(top)x",
        b"$(id)",
    ];
    if cfg!(target_os = "linux") {
        names.push(b"caf\xe9");
    }
    let world = World::new(&[]);
    world.save("x", "a glob would match this\n");
    let (a, b) = (world.session("A"), world.session("B"));
    for name in names.into_iter().map(OsStr::from_bytes) {
        let verb = |agent: &crate::common::Agent, args: &[&str]| {
            agent
                .command(ONETREE)
                .env("EDITOR", "echo edited | tee -a")
                .args(args)
                .arg("--")
                .arg(name)
                .feed("1\n")
                .ok()
                .never_says("\x1b")
        };
        verb(&a, &["write"]);
        verb(&a, &["edit"]);
        verb(&a, &["diff"]).says("+1\n+edited").never_says("glob");
        verb(&b, &["log"]).says("«A» wrote");
        a.onetree(&["status"])
            .ok()
            .never_says("\x1b")
            .never_says("new\nline");
        verb(&a, &["discard"]);
        assert!(!world.exists(name));
        verb(&a, &["restore"]);
        verb(&b, &["claim", "--force"]);
        verb(&b, &["commit", "-m", "m"]);
        verb(&b, &["run", "--", "rm"]);
        assert_eq!(
            world
                .owners()
                .iter()
                .filter(|line| line.ends_with(": B"))
                .count(),
            1,
            "{name:?}"
        );
        verb(&b, &["commit", "-m", "m"]);
        assert_eq!(world.owners(), ["x: user"]);
    }
}

#[test]
fn any_way_into_a_checkout_works() {
    let world = World::unborn(&[]);
    let a = world.session("A");
    a.write("sub/first", "1\n");
    a.at("sub").run("echo 1 > second").ok();
    world.sh("ln -s repo ../link").ok();
    a.write(world.top.join("link/third").to_str().unwrap(), "1\n");
    assert_eq!(
        world.owners(),
        ["sub/first: A", "sub/second: A", "third: A"]
    );
    a.at("../link/sub")
        .onetree(&["status"])
        .ok()
        .says("  ../third")
        .says("  first");
    a.at("../link/sub")
        .onetree(&["commit", "-m", "root", "."])
        .ok();
    assert_eq!(world.owners(), ["third: A"]);

    world.git(&["worktree", "add", "-q", "../linked"]);
    a.at("../linked").run("echo 1 > there").ok();
    a.at("../linked").commit("there").ok();
    assert_eq!(
        world.git(&["show", "--format=", "--name-only", "linked"]),
        "there\n"
    );
    assert_eq!(world.owners(), ["third: A"]);
}

#[test]
fn outside_a_checkout_run_only_runs_and_other_verbs_say_so() {
    let world = World::new(&[]);
    let a = world.session("A").at("../home");
    assert_eq!(
        a.run("echo 1 > f; cat f; exit 4").code(4).silent().stdout,
        "1\n"
    );
    assert!(!world.state_dir().exists());
    a.onetree(&["status"]).code(1).says("not in a git checkout");
    world
        .session("A")
        .onetree(&["diff", "../home"])
        .code(1)
        .says("not in the work tree");
    world.onetree(&["nonsense"]).code(2);
}

#[test]
fn a_killed_write_leaves_no_file_behind() {
    use std::io::Write;
    use std::process::Stdio;
    let world = World::new(&[("d/a", "1\n")]);
    let mut write = world.session("A").command(crate::common::ONETREE);
    let mut child = write
        .args(["write", "d/a"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    // Past this size it streams, and so waits for the rest with its file open.
    let start = vec![b'x'; onetree::internal::FILE_BYTES as usize + 1];
    child.stdin.as_ref().unwrap().write_all(&start).unwrap();
    let status = || world.git(&["status", "--porcelain"]);
    crate::common::wait_until("it is writing", || !status().is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(world.owners(), [""; 0]);
    assert_eq!(status(), "");
}

#[test]
fn a_command_past_the_limits_runs_with_one_line_that_says_so() {
    let world = World::new(&[]);
    let nested = format!("{}echo ran{}", "{ ".repeat(200), "; }".repeat(200));
    world.session("A").run(&nested).ok().silent();
    let run = world.session("B").run(&nested).ok().says("not guarded");
    assert_eq!(
        (run.stdout.as_str(), run.stderr.lines().count()),
        ("ran\n", 1)
    );
}

#[test]
fn the_debug_log_says_why_a_line_has_its_owner() {
    let world = World::new(&[("f", "1\n")]);
    let (a, file) = (world.session("A"), world.top.join("debug.log"));
    let logged = |target: &OsStr, args: &[&str]| {
        a.command(ONETREE)
            .env("ONETREE_LOG", target)
            .args(args)
            .out()
            .ok()
    };
    logged(file.as_os_str(), &["run", "-c", "echo 2 >> f"]).silent();
    assert!(world.read(&file).contains("is credited to A (Scanned"));
    world.save("f", "1\n2\n3\n");
    logged("1".as_ref(), &["diff"])
        .says("as Scanned by")
        .says("no call accounts for it");
    logged("0".as_ref(), &["diff"]).never_says("onetree[");
}

#[test]
fn discarded_work_leaves_the_index_too() {
    let world = World::new(&[("changed", "1\n"), ("gone", "1\n"), ("users", "1\n")]);
    let a = world.session("A");
    world
        .sh("echo only-staged >users; git add users; echo 1 >users")
        .ok();
    a.run("echo 2 >changed; echo x >new; git add changed new; git rm -q gone")
        .ok();
    a.write("changed", "3\n");
    a.write("users", "1\nfrom A\n");
    a.onetree(&["discard", "--all"])
        .ok()
        .says("may hold those lines: users");
    assert_eq!(world.git(&["status", "--porcelain"]), "MM users\n");
}

#[test]
fn discarded_lines_leave_a_staged_version_and_others_lines_stay_in_it() {
    for (is_users_line_staged, staged) in [(false, "1\n2\n3\n"), (true, "1\n2\n3\nmine\n")] {
        let world = World::new(&[("f", "1\n2\n3\n")]);
        let a = world.session("A");
        a.write("f", "from A\n1\n2\n3\n");
        a.run("git add f").ok();
        world.sh("echo mine >>f").ok();
        if is_users_line_staged {
            world.git(&["add", "f"]);
        }
        a.onetree(&["discard", "--all"]).ok().never_says("may hold");
        assert_eq!(world.git(&["show", ":f"]), staged);
        assert_eq!(world.read("f"), "1\n2\n3\nmine\n");
    }
}

#[test]
fn discarded_work_on_the_index_is_forgotten() {
    let world = World::new(&[("f", "1\n"), ("g", "1\n")]);
    let a = world.session("A");
    a.run("git rm -q --cached f; git rm -q --cached g").ok();
    a.onetree(&["discard", "f"]).ok().never_says("a copy");
    assert_eq!(world.git(&["ls-files"]), "f\n");
    world.git(&["rm", "-q", "--cached", "f"]);
    a.write("new", "a\n");
    a.commit("x").ok();
    assert_eq!(world.git(&["ls-tree", "--name-only", "HEAD"]), "f\nnew\n");
}

#[test]
fn discard_takes_only_the_callers_lines_from_an_earlier_staged_version() {
    let world = World::new(&[("f", "a\nb\nc\nd\n\nx = 1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.edit("f", "x = 1", "x = 2");
    a.edit("f", "b\n", "from A\nb\n");
    world.git(&["add", "f"]);
    b.edit("f", "b\n", "b\nfrom B\n");
    a.edit("f", "c\n", "");
    a.onetree(&["discard", "f"]).ok();
    assert_eq!(world.git(&["show", ":f"]), "a\nb\nc\nd\n\nx = 2\n");
}

#[test]
fn a_file_that_is_emptied_and_written_again_holds_only_what_changed() {
    let text = String::from_iter((0..20).map(|it| format!("let item_{it} = {it};\n")));
    let first = text.replace("item_2 = 2", "item_2 = 0");
    let second = first.replace("item_9 = 9", "item_9 = 0");
    for clear in [": >f.rs", "echo draft >f.rs", "head -3 ../first >f.rs"] {
        let world = World::new(&[("f.rs", &text)]);
        let (a, b) = (world.session("A"), world.session("B"));
        world.save("../first", &first);
        a.run(clear).ok();
        a.write("f.rs", &first);
        b.edit("f.rs", "item_9 = 9", "item_9 = 0");
        b.commit("B").ok();
        assert_eq!(
            world.committed("f.rs"),
            text.replace("9 = 9;\nlet item_10", "9 = 0;\nlet item_10")
        );
        a.commit("A").ok();
        assert_eq!(world.committed("f.rs"), second, "{clear}");
    }
}
