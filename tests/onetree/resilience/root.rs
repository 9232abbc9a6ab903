//! Root acts on a user's files. Only root can run these; for anybody else they return at once.

use std::os::unix::process::CommandExt;

use crate::common::{ONETREE, Run, World};

const USER: u32 = 54321;

/// A checkout with an upstream that is ahead, in which `theirs` are the user's.
fn world(theirs: &str) -> Option<World> {
    rustix::process::geteuid().is_root().then(|| {
        let world = World::new(&[("a", "1\n"), ("deep/b", "1\n")]);
        world.script(".git/hooks/pre-commit", "#!/bin/sh\ngit write-tree >/dev/null\n");
        world.sh(&format!(
            "set -e; git config --global safe.directory '*'; git clone -q . ../up; git remote add origin ../up
             git fetch -q; git branch -qu origin/main; cd ../up; mkdir -p new/folder; echo 1 > new/folder/file
             ln -s a link; git add .; git commit -qm up; cd ..; chmod 755 .; chown -R {USER}:{USER} {theirs}"
        )).ok();
        world
    })
}

fn work_as_root(world: &World) {
    let r = world.session("R");
    r.write("made/by/root", "1\n");
    r.write("a", "2\n");
    r.run("echo 2 >> deep/b").ok();
    r.onetree(&["discard", "."]).ok();
    r.onetree(&["restore", "."]).ok();
    r.onetree(&["run", "--alone", "--", "mkdir", "-p", "target/debug"])
        .ok();
    r.commit("by root").ok();
    r.onetree(&["pull"]).ok();
    world.pass(std::time::Duration::from_hours(25));
    r.edit("a", "2", "3");
}

fn not_of(world: &World, uid: u32, folders: &str) -> String {
    let find = format!("cd ..; find {folders} ! -uid {uid} -o ! -gid {uid}");
    world.sh(&find).ok().stdout
}

#[test]
fn the_users_checkout_and_state_stay_the_users() {
    let Some(world) = world("home repo") else {
        return;
    };
    work_as_root(&world);
    assert_eq!(not_of(&world, USER, "home repo"), "");
}

#[test]
fn roots_own_state_stays_closed_to_the_user() {
    let Some(world) = world("repo") else { return };
    work_as_root(&world);
    assert_eq!(not_of(&world, USER, "repo"), "");
    assert_eq!(world.sh("stat -c '%u %a' ../home/state").stdout, "0 700\n");
    world.git(&["init", "-q", "../roots"]);
    world.session("R").at("../roots").write("new", "1\n");
    assert_eq!(not_of(&world, 0, "roots"), "");
}

#[test]
fn roots_checkout_stays_roots_under_the_users_state() {
    let Some(world) = world("home") else { return };
    work_as_root(&world);
    assert_eq!(
        not_of(&world, USER, "home") + &not_of(&world, 0, "repo"),
        ""
    );
}

#[test]
fn a_command_of_roots_is_roots() {
    let Some(world) = world("home repo") else {
        return;
    };
    let text = "grep -E '^([UG]id|Cap)' /proc/self/status; LD_SHOW_AUXV=1 /bin/true | grep SECURE; touch made; stat -c %u made; rm made";
    for trace in [false, true] {
        world.configure(&format!("[features]\ntrace = {trace}\n"));
        assert_eq!(
            world.session("R").run(text).ok().stdout,
            world.sh(text).stdout
        );
    }
    // As in a container, which takes this right from root.
    let contained = "setpriv --bounding-set -sys_ptrace onetree --session R run -c 'echo 2 > a'";
    world.sh(contained).ok();
    assert_eq!(world.owners(), ["a: R"]);
    world.session("R").write("../outside", "1\n");
    assert_eq!(
        not_of(&world, 0, "outside") + &not_of(&world, USER, "home"),
        ""
    );
}

#[test]
fn a_user_with_no_home_and_no_name_runs_commands() {
    let Some(world) = world("home repo") else {
        return;
    };
    // The build folder may be closed to that user.
    world.sh(&format!("cp '{ONETREE}' ../onetree")).ok();
    for unset in [
        &["HOME"][..],
        &["HOME", "ONETREE_CONFIG", "ONETREE_STATE_DIR"],
    ] {
        let mut command = world.command(world.top.join("onetree"));
        for name in unset {
            command.env_remove(name);
        }
        command.args(["run", "-c", "touch ~/x y; echo ran; exit 3"]);
        assert_eq!(command.uid(USER).gid(USER).out().code(3).stdout, "ran\n");
    }
}
