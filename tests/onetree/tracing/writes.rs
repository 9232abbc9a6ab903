//! Every way of writing is credited, and nothing else is.

use super::{PAUSE, Running, evidence, perl, script, world};
use crate::common::{Run, World};

const FILES: &[(&str, &str)] = &[
    ("f", "one\n"),
    ("dir/a", "a\n"),
    ("dir/deep/b", "b\n"),
    ("mine", "u\n"),
    (".gitignore", "build/\n*.log\n"),
];

/// Runs `text` as A while the user saves another file. Exactly `paths` have to be A's, as traced.
#[track_caller]
fn credits(world: &World, text: &str, paths: &[&str]) {
    let running = Running::paused(
        &world.session("A"),
        &script(world, &format!("set -e; {text}\n{PAUSE}")),
    );
    world.save("mine", "saved\n");
    running.finish().ok();
    let mut expected: Vec<String> = paths
        .iter()
        .map(|path| format!("{path}: A"))
        .chain(["mine: user".into()])
        .collect();
    expected.sort();
    assert_eq!(world.owners(), expected, "{text}");
    let evidence = evidence(world);
    assert!(
        evidence.iter().all(|line| line.ends_with(" traced")),
        "{text}: {evidence:?}"
    );
}

#[test]
fn everyday_writes() {
    let cases: &[(&str, &[&str])] = &[
        ("echo two >>f; echo new >new", &["f", "new"]),
        (
            "sed -i s/one/two/ f; perl -pi -e s/a/z/ dir/a",
            &["dir/a", "f"],
        ),
        ("rm f; rm -r dir", &["dir/a", "dir/deep/b", "f"]),
        (
            "chmod +x f; ln -s f soft; ln dir/a hard",
            &["f", "hard", "soft"],
        ),
        (
            "mv dir moved",
            &["dir/a", "dir/deep/b", "moved/a", "moved/deep/b"],
        ),
        (
            "mkdir -p ../out/x; echo x >../out/x/y; mv ../out in; mv f ../f",
            &["f", "in/x/y"],
        ),
        (
            "cd dir/deep; echo x >\"$PWD/../../f\"; echo x >../a; echo x >/proc/self/cwd/b",
            &["dir/a", "dir/deep/b", "f"],
        ),
        (
            "echo x >temp; rm temp; touch f; : >>dir/a; cp f copy; mv copy f",
            &[],
        ),
    ];
    for (text, paths) in cases {
        credits(&world(FILES), text, paths);
    }
}

#[test]
fn symlinks_lead_to_the_file_that_is_written() {
    let text = "ln -s \"$PWD/f\" ../to-file; ln -s repo/dir ../to-dir; mkdir build; ln -s ../new build/link
        echo x >../to-file; echo x >../to-dir/a; echo x >build/link";
    credits(&world(FILES), text, &["dir/a", "f", "new"]);
}

#[test]
fn rarer_system_calls() {
    use libc::*;
    let code = format!(
        r#"sub call {{ my ($n, @a) = @_; my $r = syscall $n, @a; die "$n: $!" if $r == -1; $r }}
        my $fd = call {SYS_openat2}, {AT_FDCWD}, "how", pack("QQQ", {O_WRONLY} | {O_CREAT}, 0644, 0), 24;
        call {SYS_write}, $fd, "x\n", 2;
        $fd = call {SYS_openat}, {AT_FDCWD}, ".", {O_TMPFILE} | {O_WRONLY}, 0644;
        call {SYS_write}, $fd, "x\n", 2;
        call {SYS_linkat}, {AT_FDCWD}, "/proc/self/fd/$fd", {AT_FDCWD}, "linked", {AT_SYMLINK_FOLLOW};
        call {SYS_renameat2}, {AT_FDCWD}, "dir/a", {AT_FDCWD}, "dir/deep/b", {RENAME_EXCHANGE};
        truncate "f", 1 or die;
        open my $ignore, "<", ".gitignore"; chmod 0755, $ignore or die;"#
    );
    credits(
        &world(FILES),
        &perl(&code),
        &[".gitignore", "dir/a", "dir/deep/b", "f", "how", "linked"],
    );
}

#[test]
fn a_mapped_file_is_finished_when_it_is_unmapped() {
    use libc::*;
    let world = world(FILES);
    let code = format!(
        r#"open F, "+<", "f"; $at = syscall {SYS_mmap}, 0, 4, {PROT_WRITE}, {MAP_SHARED}, fileno F, 0; close F;
        open G, ">", "../another-call"; select undef, undef, undef, 0.05;
        pipe R, W; syswrite W, "two"; syscall {SYS_read}, fileno R, $at, 3;"#
    );
    credits(&world, &perl(&code), &["f"]);
    assert_eq!(world.read("f"), "two\n");
}

#[test]
fn a_file_is_followed_through_a_rename_while_it_is_open() {
    credits(
        &world(FILES),
        "exec 3>temp; echo a >&3; mv temp f; echo b >&3; exec 3>&-",
        &["f"],
    );
}

#[test]
fn ignored_files_are_neither_recorded_nor_copied() {
    let world = world(FILES);
    world.save("build/tracked", "t\n");
    world.git(&["add", "-f", "build/tracked"]);
    world.git(&["commit", "-qm", "forced"]);
    let text =
        "echo secret >build/out; echo secret >a.log; echo secret >>a.log; echo x >build/tracked
        echo late/ >>.gitignore; mkdir late; echo secret >late/f";
    credits(&world, text, &[".gitignore", "build/tracked"]);
    // The command's own text is in a script, so a hit could only be a copy.
    world
        .command("grep")
        .args(["-r", "secret"])
        .arg(world.state_dir())
        .out()
        .code(1);
}

#[test]
fn a_write_belongs_to_the_checkout_that_holds_it() {
    let world = world(FILES);
    world.git(&["worktree", "add", "-q", "../other"]);
    credits(
        &world,
        "echo x >../other/f; git init -q ../scratch; echo x >../scratch/f",
        &[],
    );
    let status = |folder| {
        world
            .onetree(&["-C", folder, "--session", "user", "status", "--json"])
            .ok()
            .json()
    };
    assert_eq!(
        status("../other")["files"][0]["owners"],
        serde_json::json!(["A"])
    );
    assert_eq!(status("../scratch")["sessions"], serde_json::json!([]));
}

#[test]
fn a_commit_in_a_submodule_is_a_write_of_it() {
    let world = world(FILES);
    world.sh("git init -q sub && git -C sub commit -qm one --allow-empty && git add sub && git commit -qm sub").ok();
    credits(&world, "git -C sub commit -qm two --allow-empty", &["sub"]);
}

#[test]
fn a_file_that_run_inherits_is_credited_too() {
    let world = world(FILES);
    world
        .session("A")
        .command("sh")
        .args(["-c", "onetree run -- perl -e 'print 1' >new"])
        .out()
        .ok();
    assert_eq!(world.owners(), ["new: A"]);
}

#[test]
fn a_save_after_the_commands_write_is_the_users() {
    let world = world(FILES);
    let running = Running::paused(
        &world.session("A"),
        &script(&world, &format!("echo A >>f; echo >../next; {PAUSE}")),
    );
    world.save("f", "first\none\nA\n");
    running.finish().ok();
    assert_eq!(world.owners(), ["f: A user"]);
}

#[test]
fn a_save_after_a_failed_call_is_the_users() {
    let world = world(FILES);
    let fail = perl(
        r#"use Fcntl; sysopen F, "f", O_WRONLY | O_CREAT | O_EXCL; sysopen F, "new", O_WRONLY; rename "f", "dir"; unlink "new""#,
    );
    let running = Running::paused(&world.session("A"), &format!("{fail}; {PAUSE}"));
    world.save("f", "saved\n");
    world.save("new", "saved\n");
    running.finish().ok();
    assert!(
        world
            .owners()
            .iter()
            .all(|line| !line.contains(" A") || line.ends_with("(unsure)")),
        "{:?}",
        world.owners()
    );
}

#[test]
fn a_save_while_the_command_holds_the_file_open_is_unsure() {
    let world = world(FILES);
    let running = Running::paused(
        &world.session("A"),
        &script(&world, &format!("exec 3>>f; echo A >&3; {PAUSE}")),
    );
    world.save("f", "first\none\nA\n");
    running.finish().ok();
    assert_eq!(evidence(&world), ["f unsure"]);
}

#[test]
fn a_write_is_announced_while_its_command_still_runs() {
    let world = world(FILES);
    let running = Running::paused(
        &world.session("A"),
        &script(&world, &format!("echo A >>f; {PAUSE}")),
    );
    crate::common::wait_until("the write is recorded", || world.owners() == ["f: A"]);
    world.session("B").run("echo f:1: error").says("[one tree]");
    running.finish().ok();
}

#[test]
#[ignore = "needs a static busybox; .ci/run runs it"]
fn a_static_program_with_no_environment() {
    credits(
        &world(FILES),
        "env -i \"$(command -v busybox)\" sed -i s/one/two/ f",
        &["f"],
    );
}

#[test]
#[ignore = "needs bubblewrap; .ci/run runs it"]
fn a_sandbox_that_binds_the_checkout_elsewhere() {
    let text = "bwrap --ro-bind / / --dev /dev --tmpfs /mnt --bind . /mnt/src --bind dir/deep '/mnt/a part' --unshare-pid \
        sh -c 'echo x >/mnt/src/f; echo x >/mnt/f; cd \"/mnt/a part\"; echo x >b'";
    credits(&world(FILES), text, &["dir/deep/b", "f"]);
}

#[test]
#[ignore = "needs Node; .ci/run runs it"]
fn node_is_traced_although_it_makes_a_ring() {
    credits(
        &world(FILES),
        r#"node -e 'require("fs/promises").writeFile("f", "x\n")'"#,
        &["f"],
    );
}
