use std::time::Duration;

use super::*;

const HARMFUL: [&str; 6] = [
    "git reset --hard",
    "git add -A",
    "git stash",
    "git clean -fd",
    "git checkout -b x",
    "rm -r src",
];

#[test]
fn what_does_no_harm_runs() {
    let world = World::new(&START);
    world
        .sh("git init -q ../apart && git init -q inner && echo inner > .git/info/exclude")
        .ok();
    world.git(&["config", "alias.st", "status"]);
    world.git(&["config", "alias.loop", "loop"]);
    let (a, _) = both_have_work(&world);
    all_allowed(
        &a,
        &[
            "git commit -m 'never git reset --hard' a.txt",
            "echo git reset --hard",
            "# git stash",
            "git commit -m \"$(cat <<'E'\nDon't :) `git reset --hard` or $(git stash)\nE\n)\" a.txt",
            "cat > notes <<'E'\ngit reset --hard\nrm b.txt\nE",
            "grep -r 'git add -A' .",
            "for dir in */; do git -C \"$dir\" log -1; done",
            "git checkout a.txt",
            "git restore src/c.txt",
            "rm a.txt",
            "rm src",
            "rm -rf build *.o",
            "git clean -n",
            "git clean -fdn",
            "git clean -fdX",
            "git clean -d",
            "git clean -fd -e new.txt",
            "git stash list",
            "git stash show -p",
            "git apply --cached x.patch",
            "git reset",
            "git reset --soft HEAD",
            "git rm b.txt",
            "git rm --cached b.txt",
            "git mv b.txt moved.txt",
            "git st",
            "git loop",
            "git add --help",
            "wipe() { git reset --hard; }",
            "git -C ../apart add -A",
            "cd inner && git clean -fd",
            "mkdir t && cd t && git init && git add -A",
            "cd $dir && git reset --hard",
            "GIT_INDEX_FILE=/tmp/index git add -A",
            "git checkout -- $file",
            "./rm b.txt",
            "ssh host git reset --hard",
            "onetree run --force -- git reset --hard",
            "git add nosuch b.txt",
            "git reset --hard nosuch",
            "onetree claim --force --from B && git add -A",
        ],
    );
}

#[test]
fn only_neighbours_are_guarded_for_good() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    world.pass(Duration::from_secs(3600));
    let newcomer = world.session("C");
    all_allowed(&newcomer, &["git stash", "git checkout -b x"]);
    all_refused_once(
        &newcomer,
        "«B»",
        &[
            "git reset --hard",
            "git add -A",
            "git clean -fd",
            "rm -r src",
        ],
    );
    newcomer.end();
    all_refused(&a, "«B»", &HARMFUL);
    let refusal = refused(&a, "git stash");
    let end_it = refusal
        .split('`')
        .find(|part| part.ends_with("session end"));
    all_allowed(&a, &[&format!("{} && git stash", end_it.unwrap())]);
    a.run(end_it.unwrap()).ok();
    world.save("b.txt", "the user's\n");
    all_allowed(&a, &["git stash", "git checkout -b x"]);
    all_refused_once(&a, "the user (b.txt)", &["git reset --hard", "git add -A"]);
}

#[test]
fn the_guard_can_be_turned_off() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    world.configure("[features]\nguard = false\ntrace = false\n");
    all_allowed(&a, &HARMFUL);
}

#[test]
fn an_agent_alone_for_a_week_hears_nothing() {
    let world = World::new(&START);
    for day in 0..4 {
        let agent = world.session(&format!("day {day}"));
        for command in [
            "echo more >> a.txt && echo new > new.txt",
            "git stash -u && git stash pop && git status",
            &format!("git checkout -b day{day} && git add -A && git commit -m work"),
            "echo again >> a.txt && git commit -a --amend -m better",
            "echo wrong >> a.txt && git reset --hard && git diff",
            &format!("mkdir out && echo built {day} > out/app"),
            "git stash -u",
            "git stash pop",
            "git clean -fd",
        ] {
            assert_eq!(agent.shell(command), json!({}), "day {day}: {command}");
        }
        // A /clear ends the session; a crash does not.
        if day % 2 == 0 {
            agent.end();
        }
        world.pass(Duration::from_secs(40 * 3600));
    }
}

#[test]
fn a_session_and_its_sub_agents_finish_their_job() {
    let world = World::new(&START);
    let parent = world.session("P");
    let (one, two) = (parent.sub_agent("one"), parent.sub_agent("two"));
    parent.write("a.txt", "by P\n");
    one.write("b.txt", "by one\n");
    let job = [
        "git add -A && git commit -m x",
        "git checkout -b topic",
        "rm a.txt b.txt",
        "git restore a.txt b.txt",
    ];
    all_allowed(&parent, &job);
    all_allowed(&one, &job);
    all_allowed(&one, &["onetree --session P commit -m x"]);
    all_refused(
        &one,
        "«P» (a.txt)",
        &["git reset --hard", "git stash", "git checkout ."],
    );
    all_refused(
        &two,
        "a sub-agent of «P» (b.txt)",
        &["git add -A", "rm b.txt"],
    );
    one.end();
    two.end();
    parent.run("git reset --hard").ok();
}
