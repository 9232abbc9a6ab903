//! The repository's hooks: in the checkout when the caller is alone, and otherwise in a view.

use std::process::Stdio;

use super::twins::Twins;
use super::{assert_sound, hook, status, subjects};
use crate::common::{ONETREE, Out, World, wait_until};

const ALL: &str = "pre-commit prepare-commit-msg commit-msg post-commit post-rewrite";

/// Each hook notes what it was given and what it sees.
fn recording(folder: &str) -> String {
    format!(
        r#"mkdir -p {folder}; for name in {ALL}; do cat >{folder}/$name <<'EOF'
{{ echo "${{0##*/}} $# ${{1##*/}} $2 $3 [$GIT_EDITOR] $GIT_AUTHOR_NAME $GIT_AUTHOR_DATE $GIT_PREFIX"
cat; git diff --cached --name-status; git diff --name-only; git log -1 --format=%H; git branch --show-current
test -x "$GIT_EXEC_PATH" && ls; }} | sed '/^post-rewrite/s/ \[.*//' >>~/hooks.log
case $0 in *-msg) echo "${{0##*/}}" >>"$1";; esac
EOF
chmod +x {folder}/$name; done"#
    )
}

fn assert_hooks_agree(twins: &Twins) {
    twins
        .agree("echo more >>g; echo new >new")
        .agree_on("echo more >>g", "--amend --no-edit");
    twins.agree_on("echo more >>g", "--no-verify -m unchecked");
    let log = |world: &World| world.read(world.home.join("hooks.log"));
    assert_eq!(log(&twins.ours), log(&twins.gits));
    assert!(ALL.split(' ').all(|name| log(&twins.ours).contains(name)));
}

#[test]
fn every_hook_sees_what_it_would_under_git() {
    assert_hooks_agree(&Twins::new(&recording(".git/hooks")).with_prelude("cd dir"));
}

#[test]
fn every_hook_sees_the_same_in_a_view_also_from_hooks_path() {
    let setup = format!(
        "{}; git add .; git commit -qm hooks; git config core.hooksPath checks",
        recording("checks")
    );
    let twins = Twins::new(&setup).with_prelude("cd dir");
    twins.ours.session("B").run("true").ok();
    assert_hooks_agree(&twins);
}

#[test]
fn hooks_of_the_index_and_the_refs_run_too() {
    let world = World::new(&[]);
    for name in ["reference-transaction", "post-index-change"] {
        hook(&world, name, "echo \"${0##*/} $*\" >>~/hooks.log");
    }
    world.session("A").write("f", "1\n");
    world.session("A").commit("x").ok();
    let log = world.read(world.home.join("hooks.log"));
    assert!(
        log.ends_with("prepared\nreference-transaction committed\npost-index-change 0 0\n"),
        "{log}"
    );
}

#[test]
fn a_failing_hook_stops_the_commit_unless_it_comes_after() {
    for name in ["pre-commit", "prepare-commit-msg", "commit-msg"] {
        let twins = Twins::new(&format!(
            "echo 'git add .; echo no good; exit 1' >.git/hooks/{name}; chmod +x .git/hooks/*"
        ));
        let refusal = twins
            .refuse("echo more >>f", "-m x")
            .says(name)
            .says("no good");
        assert_eq!(refusal.stdout, "");
    }
    let setup = "echo 'exit 1' | tee .git/hooks/pre-commit >.git/hooks/post-commit; chmod +x .git/hooks/post-commit";
    Twins::new(setup).agree("echo more >>f");
}

#[test]
fn what_a_hook_stages_is_committed() {
    let generate = "echo 'echo fixed >>f; echo made >made; git add f made; git rm -q dir/g' >.git/hooks/pre-commit";
    for neighbour in [false, true] {
        let twins = Twins::new(&format!("{generate}; chmod +x .git/hooks/*"));
        if neighbour {
            twins.ours.session("B").run("true").ok();
        }
        twins.agree("echo more >>f");
        assert_eq!(twins.ours.read("f"), "1\nmore\nfixed\n");
    }
}

#[test]
fn a_fixing_hook_works_in_every_kind_of_checkout() {
    let install = "echo 'echo fixed >>f; git add f' >.git/hooks/pre-commit; chmod +x .git/hooks/*";
    for neighbour in [false, true] {
        let kinds = [
            Twins::unborn(&["--object-format=sha256"]),
            Twins::new("git sparse-checkout set --sparse-index elsewhere"),
            Twins::new("git config core.autocrlf true; git checkout -q --detach"),
            Twins::new("git worktree add -q ../linked").with_prelude("cd ../linked"),
        ];
        for twins in kinds {
            twins.both(&format!("cd ../repo; {install}"));
            if neighbour {
                twins.sh(&twins.ours, "onetree --session B run true").ok();
            }
            twins.agree(r"printf 'more\r\n' >>f");
        }
    }
}

#[test]
fn an_empty_hooks_path_runs_no_hook() {
    let setup =
        "echo 'exit 1' | tee pre-commit >.git/hooks/pre-commit; chmod +x pre-commit .git/hooks/*
        git config core.hooksPath ''; git add .; git commit -qm decoy";
    Twins::new(setup).agree("echo more >>f");
}

#[test]
fn hooks_leave_the_checkout_only_when_someone_else_is_there() {
    let world = World::new(&[("f", "1\n")]);
    hook(&world, "pre-commit", "pwd -P; cat f");
    let (a, in_checkout) = (world.session("A"), format!("{}\n", world.repo.display()));
    a.write("a", "1\n");
    a.commit("alone").ok().says(&in_checkout);
    world.save("f", "by the user\n");
    a.write("a", "2\n");
    a.commit("beside the user's edit")
        .ok()
        .never_says(&in_checkout)
        .never_says("by the user");
}

const SHOUT: &str = "sed 's/by a/BY A/' f >f.new; mv f.new f";

#[test]
fn a_fix_reaches_the_commit_and_the_checkout_around_anothers_lines() {
    let world = World::new(&[("f", "top\nend\n")]);
    hook(&world, "pre-commit", &format!("{SHOUT}; git add f"));
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("f", "top\nfirst of B\nend\n");
    a.write("f", "top\nfirst of B\nby a\nend\n");
    b.write("f", "top\nfirst of B\nby a\nsecond of B\nend\n");
    a.commit("fixed").ok();
    assert_eq!(world.committed("f"), "top\nBY A\nend\n");
    assert_eq!(world.read("f"), "top\nfirst of B\nBY A\nsecond of B\nend\n");
    assert_eq!(world.owners(), ["f: B"]);
    assert_eq!(status(&world), " M f\n");
}

#[test]
fn a_failing_hooks_fix_stays_the_callers_for_the_next_try() {
    for neighbour in [false, true] {
        let world = World::new(&[("f", "top\nend\n")]);
        hook(&world, "pre-commit", &format!("{SHOUT}; git diff --quiet"));
        let a = world.session("A");
        a.write("f", "top\nby a\nend\n");
        if neighbour {
            world.session("B").write("f", "top\nby a\nend\nby B\n");
        }
        a.commit("first try").code(1).says("changed f");
        assert_eq!(world.owners(), [if neighbour { "f: A B" } else { "f: A" }]);
        a.commit("second try").ok();
        assert_eq!(world.committed("f"), "top\nBY A\nend\n");
    }
}

#[test]
fn a_fix_never_overwrites_anothers_line() {
    let world = World::new(&[("f", "old  line\n1\n2\n")]);
    hook(
        &world,
        "pre-commit",
        "tr -s ' ' <f >f.new; mv f.new f; git add f",
    );
    world.session("B").write("f", "rewritten  by B\n1\n2\n");
    world
        .session("A")
        .write("f", "rewritten  by B\n1\n2\nadded  by A\n");
    world.session("A").commit("fixed").ok().says("did not fit");
    assert_eq!(world.committed("f"), "old line\n1\n2\nadded by A\n");
    assert_eq!(world.read("f"), "rewritten  by B\n1\n2\nadded by A\n");
    assert_eq!(world.owners(), ["f: B"]);
}

#[test]
fn fixes_to_one_file_at_the_same_time_each_stay_their_callers() {
    let world = World::new(&[("f", "top\n")]);
    hook(&world, "pre-commit", &format!("{SHOUT}; git add f"));
    let agents = ["one", "two", "three", "four"].map(|id| world.session(id));
    for agent in &agents {
        agent.write(
            "f",
            format!("{}{} by a session\n", world.read("f"), agent.id),
        );
    }
    std::thread::scope(|scope| {
        for agent in &agents {
            scope.spawn(|| agent.commit(&agent.id).ok());
        }
    });
    for (age, id) in subjects(&world)[..agents.len()].iter().enumerate() {
        let patch = world.git(&["show", "-U0", "--format=", &format!("HEAD~{age}")]);
        assert_eq!(
            patch.lines().skip(5).collect::<Vec<_>>(),
            [format!("+{id} BY A session")]
        );
    }
    assert_eq!(status(&world), "");
}

/// Runs `meanwhile` while A's commit is inside its pre-commit hook.
fn during_the_hook(world: &World, flags: &[&str], meanwhile: impl FnOnce()) -> Out {
    let wait = r#"[ "$ONETREE_SESSION" = A ] || exit 0; : >~/inside; until [ -e ~/go ]; do sleep 0.01; done"#;
    hook(world, "pre-commit", &format!("{wait}; {SHOUT}; git add f"));
    let mut commit = world.session("A").command(ONETREE);
    commit
        .args(["commit", "-m", "slow"])
        .args(flags)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child = commit.spawn().unwrap();
    wait_until("the hook runs", || world.home.join("inside").exists());
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
    world.save(world.home.join("go"), "");
    let out = child.wait_with_output().unwrap().into();
    outcome.unwrap();
    out
}

#[test]
fn a_slow_hook_blocks_nobody_and_its_commit_lands_on_theirs() {
    let world = World::new(&[("f", "top\nend\n"), ("g", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("f", "top\nby a\nend\n");
    a.write("g", "checked\n");
    b.write("f", "top\nby a\nby B\nend\n");
    let meanwhile = || {
        b.commit("quick").ok();
        a.write("g", "checked\nnot checked\n");
    };
    during_the_hook(&world, &[], meanwhile).ok();
    assert_eq!(subjects(&world), ["slow", "quick", "start"]);
    assert_eq!(world.committed("f"), "top\nBY A\nby B\nend\n");
    assert_eq!(world.committed("g"), "checked\n");
    assert_eq!(world.owners(), ["g: A"]);
    assert_sound(&world);
}

#[test]
fn an_amend_that_is_overtaken_refuses() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("f", "1\n");
    a.commit("by A").ok();
    a.write("f", "2\n");
    b.write("g", "1\n");
    during_the_hook(&world, &["--amend"], || drop(b.commit("by B").ok()))
        .code(1)
        .says("--amend");
    assert_eq!(subjects(&world), ["by B", "by A", "start"]);
}

#[test]
fn a_commit_does_not_follow_a_switch_of_branch() {
    let world = World::new(&[]);
    world.session("A").write("f", "1\n");
    during_the_hook(&world, &[], || drop(world.git(&["switch", "-qc", "other"])))
        .code(1)
        .says("other");
    assert_eq!(subjects(&world), ["start"]);
}

#[test]
fn a_hook_in_a_view_finds_the_message_under_dot_git() {
    let world = World::new(&[]);
    hook(
        &world,
        "commit-msg",
        "grep -q '^feat: ' .git/COMMIT_EDITMSG",
    );
    let a = world.session("A");
    world.session("B").write("b", "B\n");
    a.write("a", "A\n");
    a.commit("something").code(1).says("commit-msg hook failed");
    a.commit("feat: something").ok();
}

#[test]
fn a_hook_that_updates_another_file_and_fails_passes_the_second_time() {
    let world = World::new(&[("manifest", "1\n"), ("lock", "1\n")]);
    hook(
        &world,
        "pre-commit",
        "cmp -s manifest lock || { cp manifest lock; exit 1; }",
    );
    let a = world.session("A");
    world.session("B").write("b", "B\n");
    a.write("manifest", "2\n");
    a.commit("x").code(1).says("a hook changed lock");
    a.commit("x").ok();
    assert_eq!(world.committed("lock"), "2\n");
}
