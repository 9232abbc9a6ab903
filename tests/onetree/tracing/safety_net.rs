//! What a command takes away can be restored, and owners follow their lines, under either observer.

use super::{PAUSE, Running, evidence, helpers, kill, script};
use crate::common::{under_both_observers, wait_until};

const FILES: &[(&str, &str)] = &[("f", "one\ntwo\nthree\n"), ("dir/g", "g\n")];

under_both_observers! {
    fn wiped_work_is_told_and_restored(observer) {
        let world = observer.world(FILES);
        world.session("B").write("dir/new", "B's\n");
        world.save("f", "one\ntwo\nthree\nthe user's\n");
        world.session("A").onetree(&["run", "--force", "-c", "git reset -q --hard; git clean -qfd"]).ok().says("onetree restore");
        world.session("B").run("true").says("dir/new");
        world.session("B").onetree(&["restore", "dir/new"]).ok();
        world.onetree(&["--session", "user", "restore", "f"]).ok();
        assert_eq!(world.owners(), ["dir/new: B", "f: user"]);
    }

    fn content_that_was_only_staged_is_kept(observer) {
        let world = observer.world(FILES);
        world.save("f", "staged\n");
        world.git(&["add", "f"]);
        world.save("f", FILES[0].1);
        world.session("A").run("git reset -q").code(125);
        world.session("A").run("git reset -q").ok().says("onetree restore");
        world.onetree(&["--session", "user", "restore", "f"]).ok();
        assert_eq!(world.read("f"), "staged\n");
    }

    fn owners_follow_a_folder_that_is_renamed(observer) {
        let world = observer.world(FILES);
        world.session("B").write("dir/new", "B's\n");
        world.session("A").run("mv dir moved").ok().never_says("restore");
        assert_eq!(world.owners(), ["dir/g: A", "moved/g: A", "moved/new: B"]);
    }

    fn replacing_a_file_by_a_copy_takes_nobodys_lines(observer) {
        let world = observer.world(FILES);
        world.session("B").write("f", "one\ntwo\nthree\nB's\n");
        for text in ["sed -i.bak s/one/1/ f; rm f.bak", "sed s/two/2/ f >t; mv t f", "cp f ../t; rm f; cp ../t f"] {
            world.session("A").onetree(&["run", "--force", "-c", text]).ok().never_says("restore");
            assert_eq!(world.owners(), ["f: A B"], "{text}");
        }
    }

    fn stash_and_pop_in_one_command_change_nothing(observer) {
        let world = observer.world(FILES);
        world.session("B").write("f", "one\ntwo\nthree\nB's\n");
        let text = "git stash -q; sleep 0.2; git stash pop -q";
        world.session("A").onetree(&["run", "--force", "-c", text]).ok().never_says("restore");
        assert_eq!(world.owners(), ["f: B"]);
        world.session("B").run("true").silent();
    }

    fn the_users_stash_is_not_the_work_of_whoever_pops_it(observer) {
        // The first `git stash` has nothing to store.
        for text in ["git stash pop -q", "git stash -q; git stash apply -q"] {
            let world = observer.world(FILES);
            world.sh("echo user >>f; echo user >new; git stash -qu").ok();
            world.session("A").onetree(&["run", "--force", "-c", text]).ok();
            assert_eq!(world.owners(), ["f: (unsure)", "new: (unsure)"], "{text}");
        }
    }

    fn an_autostash_changes_no_owner_and_commits_nothing(observer) {
        let world = observer.world(FILES);
        world.sh("git switch -qc side; sed -i s/one/1/ f; git commit -qam side; git switch -q main").ok();
        world.session("B").write("f", "one\ntwo\nthree\nB's\n");
        let text = "git rebase -q --autostash side";
        world.session("A").onetree(&["run", "--force", "-c", text]).ok().never_says("committed your");
        assert_eq!(world.owners(), ["f: B"]);
    }

    fn work_that_is_committed_on_another_branch_is_not_lost(observer) {
        let world = observer.world(FILES);
        let a = world.session("A");
        a.run("echo A >>f").ok();
        world.sh("git switch -qc side; git commit -qam side").ok();
        a.run("git switch -q main").ok();
        world.save("f", "one\ntwo\nthree\nA\n");
        a.run("echo A >dir/g").ok().never_says("restore");
        assert_eq!(world.owners(), ["dir/g: A", "f: user"]);
    }

    fn a_write_that_is_on_record_before_its_commit_is_not_lost(observer) {
        let world = observer.world(FILES);
        let a = world.session("A");
        a.run("git switch -qc side; echo side >f; sleep 0.2; git commit -qam side; git switch -q main").ok().silent();
        world.session("B").run("echo B >>f").ok().silent();
        a.run("true").silent();
    }

    fn moves_of_head_are_followed(observer) {
        let world = observer.world(FILES);
        let a = world.session("A");
        a.run("git switch -qc side; echo side >f; git commit -qam side").ok().silent();
        a.run("git switch -q main").ok().silent();
        a.run("git switch -q side").ok().silent();
        assert!(world.owners().is_empty());
        a.run("git reset -q HEAD~").ok().silent();
        assert_eq!(world.owners(), ["f: A"]);
    }
}

#[test]
fn overwritten_work_is_kept_even_if_everything_is_killed() {
    let world = super::world(FILES);
    world.save("f", "the user's draft\n");
    let running = Running::paused(
        &world.session("A"),
        &script(&world, &format!("exec 3>f; {PAUSE}")),
    );
    wait_until("the write is on record", || {
        evidence(&world) == ["f unsure"]
    });
    let all = helpers(&world);
    for pid in &all {
        let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::STOP).unwrap();
    }
    all.into_iter().for_each(kill);
    running.finish();
    world.onetree(&["--session", "user", "restore", "f"]).ok();
    assert_eq!(world.read("f"), "the user's draft\n");
}

#[test]
fn a_slow_rewrite_is_one_write_in_the_end() {
    let world = super::world(FILES);
    world
        .session("B")
        .write("f", "one\ntwo\nthree\nB's  line\n");
    let text = format!("exec 3>f; {PAUSE}; printf \"1\\ntwo\\nthree\\nB's line\\n\" >&3");
    let running = Running::paused(&world.session("A"), &script(&world, &text));
    wait_until("the write is on record", || {
        evidence(&world).contains(&"f unsure".to_owned())
    });
    running.finish().ok().never_says("restore");
    assert_eq!(world.owners(), ["f: A B"]);
}
