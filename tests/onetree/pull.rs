//! `pull`, under others' uncommitted work. The remote is a local folder.

use crate::common::{ONETREE, Run, World};

const LIST: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// A checkout with an upstream, and a teammate's clone of that beside it.
fn cloned(files: &[(&str, &str)]) -> World {
    let world = World::new(files);
    world.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main; git clone -q ../remote ../mate").ok();
    world
}

fn teammate(world: &World, edit: &str) {
    world
        .sh(&format!(
            "set -e; cd ../mate; {edit}; git add -A; git commit -qm theirs; git push -q"
        ))
        .ok();
}

fn subjects(world: &World) -> String {
    world.git(&["log", "--format=%s"]).replace('\n', " ")
}

/// The branch, the index and every file.
fn everything(world: &World) -> String {
    let files = "find . -name .git -prune -o -type f -exec cksum {} + -o -print | sort";
    world
        .sh(&format!("git rev-parse HEAD; git ls-files -s; {files}"))
        .ok()
        .stdout
}

/// A local commit of A's, staged files, B's and the user's lines in an incoming file, and a push.
fn busy() -> World {
    let world = cloned(&[
        ("list", LIST),
        ("staged", LIST),
        ("old/gone", "x\n"),
        ("plain", "1\n"),
    ]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("local", "a\n");
    a.commit("ours").ok();
    b.write("list", LIST.replace("2\n", "2\nby B\n"));
    world.save("list", world.read("list") + "by the user\n");
    b.write("staged", format!("{LIST}staged\n"));
    b.write("added", "b\n");
    world.git(&["add", "staged", "added"]);
    teammate(
        &world,
        "perl -pi -e 's/5/five/' list staged; git rm -q old/gone; mkdir new; echo n > new/f; echo 2 > plain; chmod +x plain",
    );
    world
}

#[track_caller]
fn assert_pulled(world: &World) {
    let pulled = LIST.replace('5', "five");
    assert_eq!(subjects(world), "ours theirs start ");
    assert_eq!(
        world.read("list"),
        pulled.replace("2\n", "2\nby B\n") + "by the user\n"
    );
    assert_eq!(world.git(&["show", ":staged"]), pulled + "staged\n");
    assert_eq!(
        world.git(&["status", "--porcelain"]),
        "A  added\n M list\nM  staged\n"
    );
    assert!(!world.exists("old"));
    assert_eq!(world.owners(), ["added: B", "list: B user", "staged: B"]);
    assert_eq!(
        world
            .sh("git fsck --no-dangling; find .git -name '*.lock' ! -path '*/onetree/*'")
            .ok()
            .stdout,
        ""
    );
}

#[test]
fn local_commits_staged_files_and_a_neighbours_lines_all_survive() {
    let world = busy();
    let (a, b) = (world.session("A"), world.session("B"));
    b.onetree(&["pull"])
        .ok()
        .says("Pulled 1 commit from origin/main")
        .says("rebased 1 local commit");
    assert_pulled(&world);
    assert_eq!(
        world.git(&["rev-parse", "HEAD~"]),
        world.git(&["rev-parse", "origin/main"])
    );
    b.run("true").ok().silent();
    b.onetree(&["pull"]).ok().says("up to date");

    b.onetree(&["commit", "--amend", "-m", "taken"]).code(1);
    a.onetree(&["commit", "--amend", "-m", "still ours"]).ok();
    b.commit("B's").ok();
    assert_eq!(
        world.committed("list"),
        LIST.replace('5', "five").replace("2\n", "2\nby B\n")
    );
}

#[test]
fn a_running_command_is_not_credited_with_what_came_in() {
    let world = busy();
    let c = world.session("C");
    let call = serde_json::json!({"command": "make"});
    c.hook("before", call.clone());
    world.session("A").onetree(&["pull"]).ok();
    assert_eq!(c.hook("after", call), serde_json::json!({}));
    assert_pulled(&world);
}

#[test]
fn a_conflict_with_uncommitted_work_changes_nothing_and_names_its_owner() {
    let cases = [
        (
            "echo theirs > f",
            "echo mine > f",
            "f: uncommitted changes of «B»",
        ),
        (
            "git rm -q f",
            "echo more >> f",
            "f: uncommitted changes of «B»",
        ),
        ("echo theirs > f", "rm f", "f: uncommitted changes of «B»"),
        (
            "echo theirs > new",
            "echo mine > new",
            "new: uncommitted changes of «B»",
        ),
        (
            "mkdir d; echo theirs > d/f",
            "echo mine > d",
            "d: uncommitted changes of «B»",
        ),
        (
            "echo theirs > d",
            "mkdir d; echo mine > d/f",
            "d: uncommitted changes of «B»",
        ),
        (
            "echo theirs > .env; git add -f .env",
            "echo secret > .env",
            ".env: an ignored",
        ),
        (
            "echo theirs > f",
            "echo mine > f; git add f; echo 1 > f",
            "f: what is staged",
        ),
    ];
    for (theirs, mine, message) in cases {
        let world = cloned(&[("f", "1\n"), (".gitignore", ".env\n")]);
        teammate(&world, &format!("{theirs}; echo x > other"));
        world.session("B").run(mine).ok();
        let before = everything(&world);
        world
            .session("A")
            .onetree(&["pull"])
            .code(1)
            .says(message)
            .says("nothing was changed");
        assert_eq!(everything(&world), before, "{theirs} against {mine}");
    }
}

#[test]
fn a_conflict_with_a_local_commit_changes_nothing_and_names_its_owner() {
    let world = cloned(&[("f", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    teammate(&world, "echo theirs > f");
    b.write("f", "mine\n");
    b.commit("Change f").ok();
    let before = everything(&world);
    a.onetree(&["pull"])
        .code(1)
        .says("Change f")
        .says("«B»")
        .says("in f");
    assert_eq!(everything(&world), before);
    assert_eq!(
        crate::alone::alone(&a, "git status -sb; cat f").ok().stdout,
        "## main...origin/main [ahead 1, behind 1]\nmine\n"
    );
}

#[test]
fn every_kind_of_change_arrives_as_git_would_write_it() {
    let world = cloned(&[
        ("to-dir", "1\n"),
        ("to-file/a/f", "1\n"),
        ("to-link", "1\n"),
        ("dos.bat", "1\n2\n3\n"),
        ("name", LIST),
        (".gitattributes", "*.bat eol=crlf\n"),
    ]);
    world.session("B").write("dos.bat", "1\r\n2\r\n3\r\nB\r\n");
    teammate(
        &world,
        "rm -r to-*; mkdir to-dir; echo 2 | tee to-dir/f to-file new.cmd $'odd\\n\\xc3\\xa9 *' > /dev/null; ln -s to-file to-link; git mv name Name
         echo '*.cmd eol=crlf' >> .gitattributes; printf '0\\n1\\n2\\n3\\n' > dos.bat
         mkdir sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub",
    );
    world
        .session("A")
        .at("")
        .onetree(&["pull"])
        .ok()
        .says("git submodule update");
    assert_eq!(world.git(&["status", "--porcelain"]), " M dos.bat\n");
    assert_eq!(world.read("dos.bat"), "0\r\n1\r\n2\r\n3\r\nB\r\n");
    assert_eq!(world.read("new.cmd"), "2\r\n");
    assert_eq!(world.read("to-link"), "2\n");
    assert_eq!(world.owners(), ["dos.bat: B"]);
}

#[test]
fn history_ends_as_under_git_pull_rebase() {
    let world = cloned(&[("f", "1\n")]);
    teammate(&world, "echo dropped > dropped");
    let history = "git pull -q; for name in picked ours; do echo x > $name; git add $name; git commit -qm $name; done
                   git switch -qc side HEAD~; git commit -q --allow-empty -m side; git switch -q main; git merge -q --no-edit side
                   cd ../mate; git reset -q --hard HEAD~; echo x > picked; git add picked; git commit -qm 'picked there'; git push -qf
                   cp -R ../repo ../oracle; cd ../oracle; git pull -q --rebase; git log --format='%s %T'";
    let oracle = world.sh(history).ok().stdout;
    world.session("A").onetree(&["pull"]).ok();
    assert_eq!(world.git(&["log", "--format=%s %T"]), oracle);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn the_first_commits_can_be_pulled_into_an_empty_clone() {
    let world = World::unborn(&[]);
    world.sh("git init -q --bare ../remote; git clone -q ../remote ../mate; git remote add origin ../remote; git config branch.main.remote origin; git config branch.main.merge refs/heads/main").ok();
    let a = world.session("A");
    a.onetree(&["pull"])
        .code(1)
        .says("the upstream of main does not exist");
    teammate(&world, "echo 1 > f");
    a.onetree(&["pull"]).ok();
    assert_eq!(
        (world.read("f"), subjects(&world)),
        ("1\n".into(), "theirs ".into())
    );
}

#[test]
fn what_cannot_be_pulled_says_why() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    a.onetree(&["pull"]).code(1).says("main has no upstream");
    world.sh("git remote add origin ../nowhere; git config branch.main.remote origin; git config branch.main.merge refs/heads/main").ok();
    a.onetree(&["pull"]).code(1).says("git fetch failed");
    world.sh("git switch -q --detach").ok();
    a.onetree(&["pull"]).code(1).says("HEAD is detached");
    world
        .sh("git switch -q main; git rev-parse HEAD > .git/MERGE_HEAD")
        .ok();
    a.onetree(&["pull"]).code(1).says("merge is in progress");
}

#[test]
fn hooks_run_as_under_git_pull_rebase() {
    let world = cloned(&[("f", "1\n")]);
    for hook in ["pre-rebase", "post-merge", "post-rewrite"] {
        world.script(
            format!(".git/hooks/{hook}"),
            &format!("#!/bin/sh\necho {hook} $(cat f) $(wc -w) >> ../log; test ! -e ../veto\n"),
        );
    }
    let a = world.session("A");
    teammate(&world, "echo 2 > f");
    a.onetree(&["pull"]).ok();
    teammate(&world, "echo 3 > f");
    world.git(&["commit", "-qm", "ours", "--allow-empty"]);
    world.save("../veto", "");
    a.onetree(&["pull"]).code(1).says("pre-rebase");
    world.sh("rm ../veto").ok();
    a.onetree(&["pull"]).ok();
    assert_eq!(
        world.read("../log"),
        "post-merge 2 0\npre-rebase 2 0\npre-rebase 2 0\npost-rewrite 3 2\n"
    );
}

/// Has `action` run whenever the checkout's `trap` file is about to be written, after the branch moved.
fn set_trap(world: &World, action: &str) {
    let script = format!(
        "#!/bin/sh\ncd {}\n[ -e trap ] || ! git cat-file -e HEAD:trap 2> /dev/null || {{ {action}; }}\nexec cat\n",
        world.repo.display()
    );
    world.script("../trap", &script);
    world.save(".git/info/attributes", "trap filter=trap\n");
    world.git(&[
        "config",
        "filter.trap.smudge",
        &format!("exec {}/trap", world.top.display()),
    ]);
}

#[test]
fn a_commit_or_a_save_during_the_pull_is_kept() {
    let world = cloned(&[("f", "1\n"), ("z", LIST)]);
    teammate(&world, "echo t > trap; perl -pi -e 's/5/five/' z");
    world.git(&["commit", "-qm", "first", "--allow-empty"]);
    world.script(
        ".git/hooks/pre-rebase",
        "#!/bin/sh\nrm \"$0\"; git commit -qm second --allow-empty\n",
    );
    set_trap(&world, "echo saved >> z");
    world.session("A").onetree(&["pull"]).ok();
    assert_eq!(subjects(&world), "second first theirs start ");
    assert_eq!(world.read("z"), LIST.replace('5', "five") + "saved\n");
}

#[test]
fn the_next_call_finishes_a_killed_pull_around_later_saves() {
    let world = cloned(&[("a", "1\n"), ("y", LIST), ("z", "1\n")]);
    teammate(
        &world,
        "echo t > trap; echo 2 | tee a > z; perl -pi -e 's/5/five/' y",
    );
    let b = world.session("B");
    b.write("y", format!("{LIST}by B\n"));
    set_trap(&world, "rm .git/info/attributes; kill -9 $PPID");
    assert_eq!(world.session("A").onetree(&["pull"]).status.code(), None);
    assert_eq!(
        (world.read("a"), world.read("z")),
        ("2\n".into(), "1\n".into())
    );

    world.save("y", format!("saved\n{LIST}by B\n"));
    world.save("z", "saved\n");
    b.run("true").ok().says("z").says("git diff");
    assert_eq!(
        world.read("y"),
        format!("saved\n{}by B\n", LIST.replace('5', "five"))
    );
    assert_eq!(
        (world.read("trap"), world.read("z")),
        ("t\n".into(), "saved\n".into())
    );
    assert_eq!(world.owners(), ["y: B user", "z: user"]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace; .ci/run runs it"]
fn a_kill_before_any_change_to_a_file_loses_nothing() {
    let world = busy();
    world
        .sh("mkdir ../saved; cp -a . ../saved/repo; cp -a ../home ../saved")
        .ok();
    let (before, mut kills) = (everything(&world), 0);
    for call in [
        "linkat",
        "?rename,?renameat,renameat2",
        "?unlink,unlinkat",
        "?rmdir",
        "?mkdir,mkdirat",
        "pwrite64",
        "write",
        "ftruncate",
        "wait4",
    ] {
        for nth in 1.. {
            // Into the same folders, by which onetree knows a checkout.
            let empty = "find . ../home -mindepth 1 ! -path ./.git -delete";
            world.sh(&format!("{empty}; cp -a ../saved/* ..")).ok();
            let inject = format!("inject={call}:signal=KILL:when={nth}");
            let mut strace = world.session("A").command("strace");
            let out = strace
                .args(["-o", "/dev/null", "-e", &inject, ONETREE, "pull"])
                .out();
            if out.status.success() {
                break;
            }
            assert_eq!(out.status.code(), None, "{out:#?}");
            kills += 1;
            println!("killed at {call} {nth}");
            world.session("B").run("true").ok().silent();
            if everything(&world) == before {
                world.session("A").onetree(&["pull"]).ok();
            }
            assert_pulled(&world);
            world
                .session("A")
                .onetree(&["commit", "--amend", "--dry-run"])
                .ok();
        }
    }
    eprintln!("recovered from {kills} kills");
    assert!(kills > 40);
}

#[test]
fn the_suggested_ways_on_work() {
    let world = cloned(&[("f", "1\n"), ("g", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    teammate(&world, "echo theirs | tee f > g");
    b.write("f", "mine\n");
    b.write("g", "mine\n");
    a.write("own", "a\n");
    a.commit("A's").ok();
    a.onetree(&["pull"])
        .code(1)
        .says("onetree discard g")
        .says("onetree commit -m MESSAGE f");
    b.onetree(&["discard", "g"]).ok();
    b.onetree(&["commit", "-m", "MESSAGE", "f"]).ok();
    let stop = a.onetree(&["pull"]).code(1).says("«B» must resolve it");
    let suggested = stop.stderr.rsplit('`').nth(1).unwrap();
    b.command("sh")
        .args(["-c", suggested])
        .out()
        .code(1)
        .says("CONFLICT");
    b.write("f", "both\n");
    b.run("git add f && GIT_EDITOR=true git rebase --continue")
        .ok();
    assert_eq!(subjects(&world), "MESSAGE A's theirs start ");
}

#[test]
fn a_neighbour_that_never_stops_appending_loses_no_line() {
    let world = cloned(&[("log", LIST)]);
    let append = "n=0; until [ -e ../stop ]; do n=$((n + 1)); echo line $n >> log; sleep 0.002; done; echo $n";
    let mut writer = world.command("bash");
    let writer = writer
        .args(["-c", append])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let pulls: Vec<_> = (1..=4)
        .map(|number| {
            teammate(&world, &format!("perl -pi -e 's/^{number}$/pulled/' log"));
            world.session("A").onetree(&["pull"])
        })
        .collect();
    world.save("../stop", "");
    let written: usize = crate::common::Out::from(writer.wait_with_output().unwrap())
        .stdout
        .trim()
        .parse()
        .unwrap();
    pulls.into_iter().for_each(|pull| drop(pull.ok()));
    let text = world.read("log");
    assert!(text.starts_with(&world.committed("log")), "{text}");
    let lines: std::collections::HashSet<_> = text
        .lines()
        .filter(|line| line.starts_with("line"))
        .collect();
    assert_eq!((lines.len(), text.lines().count()), (written, written + 9));
}
