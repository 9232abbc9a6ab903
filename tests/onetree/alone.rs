//! `run --alone`: what a view holds, and that nothing leaks into it or out of it.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use crate::common::{Agent, ONETREE, Out, Run, World, wait_until};

pub fn alone(agent: &Agent, text: &str) -> Out {
    agent.onetree(&["run", "--alone", "-c", text])
}

#[track_caller]
fn sees(agent: &Agent, text: &str) -> String {
    alone(agent, text).ok().stdout
}

fn view_root(agent: &Agent) -> PathBuf {
    sees(agent, "pwd -P").trim_end().into()
}

const LIST: &str = "find . -name .git -prune -o ! -name . -print | LC_ALL=C sort | xargs";

#[test]
fn a_view_holds_head_and_only_the_callers_work() {
    let world = World::new(&[("list", "1\n2\n3\n"), ("old/gone", "x\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("list", "a\n1\n2\n3\n");
    a.write("src/new", "a\n");
    a.run("rm old/gone").ok();
    b.write("list", "a\n1\n2\n3\nb\n");
    b.write("theirs/new", "b\n");
    world.save("users", "u\n");

    let look = format!("cat list; {LIST}");
    alone(&a, "true").ok().says("preparing a view");
    assert_eq!(
        alone(&a, &look).ok().never_says("onetree:").stdout,
        "a\n1\n2\n3\n./list ./src ./src/new\n"
    );
    assert_eq!(
        sees(&b, &look),
        "1\n2\n3\nb\n./list ./old ./old/gone ./theirs ./theirs/new\n"
    );
    let head = a.onetree(&["run", "--alone=head", "-c", &look]).ok();
    assert_eq!(head.stdout, "1\n2\n3\n./list ./old ./old/gone\n");
    assert_eq!(sees(&a.at("src"), "cat new"), "a\n");
    alone(&a.at("theirs"), "true")
        .code(125)
        .says("theirs is not in the view");
    alone(&a, "exit 7").code(7);
    a.onetree(&["run", "--alone", "--", "no-such-program"])
        .code(127);
}

#[test]
fn doubtful_lines_stop_it_as_they_stop_a_commit() {
    let world = World::new(&[("f", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("f", "1\nlet total = price * count;\n");
    a.write("f", "1\nlet total = price * count + tax;\n");
    let stop = alone(&a, "cat f").code(125).says("price * count + tax");
    assert_eq!(stop.stdout, "");
    let suggested = stop.stderr.lines().last().unwrap();
    let left = a.command("bash").args(["-c", suggested]).out();
    assert_eq!(left.ok().stdout, "1\n");
}

#[test]
fn writes_stay_in_the_view_and_last_one_run() {
    let world = World::new(&[("kept", "1\n"), ("dir/f", "1\n"), (".gitignore", "out\n")]);
    let a = world.session("A");
    a.write("mine", "a\n");
    let outside = world.top.join("tmp");
    let wreck = format!(
        "cd {}; echo 2 >> kept; echo 2 >> mine; echo x > junk; echo built > out; rm -r dir; ln -s {} dir
         mkdir hid; echo secret > hid/.gitignore; echo x > hid/secret; git update-index --assume-unchanged .gitignore",
        world.repo.display(),
        outside.display()
    );
    let wrecked = alone(&a, &wreck).ok();
    wrecked.says("not in the checkout: dir/f, kept, mine");
    assert_eq!(
        world.git(&["status", "--porcelain", "--ignored"]),
        "?? mine\n"
    );
    assert_eq!(world.owners(), ["mine: A"]);
    assert_eq!(
        sees(&a, &format!("cat kept mine out; {LIST}")),
        "1\na\nbuilt\n./.gitignore ./dir ./dir/f ./kept ./mine ./out\n"
    );
    assert!(!outside.join("f").exists());
}

#[test]
fn build_output_serves_only_the_work_that_it_came_from() {
    let ignored = "dist\n*.o\ntarget\n.yarn\n";
    let world = World::new(&[("src/f", "1\n"), (".gitignore", ignored)]);
    world.save(".yarn/cache/dep", "");
    let sessions = ["A", "B", "C", "D", "E"].map(|name| world.session(name));
    let [a, b, c, d, e] = &sessions;
    a.write("src/f", "by A\n");
    let build = "mkdir -p dist target/debug/deps target/debug/.fingerprint; cp src/f dist
        touch src/f.o .yarn/made target/.rustc_info.json target/debug/app target/debug/deps/lib";
    alone(a, build).ok();
    alone(b, "test ! -e dist").ok();
    a.onetree(&["run", "--alone=head", "-c", "test ! -e dist"])
        .ok();
    assert_eq!(sees(a, "cat dist/f"), "by A\n");

    // With every view in use, the one that was entered longest ago changes hands.
    for other in [b, c, d] {
        alone(other, "test ! -e dist").ok();
    }
    let files = "find . -type f | LC_ALL=C sort | xargs";
    assert_eq!(
        alone(e, files).ok().says("build output was removed").stdout,
        "./.gitignore ./.yarn/cache/dep ./src/f ./target/.rustc_info.json ./target/debug/deps/lib\n"
    );
}

#[test]
fn only_files_that_differ_are_written() {
    let world = World::new(&[("same", "1\n"), ("moves", "1\n"), ("turns", "file\n")]);
    let a = world.session("A");
    a.write("mine", "a\n");
    let root = view_root(&a);
    let times = || {
        ["same", "mine", "moves"]
            .map(|name| root.join(name).metadata().unwrap().modified().unwrap())
    };
    let before = times();
    world
        .sh("echo 22 > moves; rm turns; mkdir turns; echo in > turns/f; git add moves turns; git commit -qm on")
        .ok();
    assert_eq!(
        sees(&a, "cat moves turns/f; git status --porcelain"),
        "22\nin\n?? mine\n"
    );
    let after = times();
    assert_eq!(after[..2], before[..2]);
    assert!(after[2] > before[2]);
}

#[test]
fn git_works_inside_and_moves_no_real_ref() {
    let world = World::new(&[("f", "1\n")]);
    world
        .sh("git switch -qc topic/x; git tag v1; git config my.key yes")
        .ok();
    let condition = format!(
        "[includeIf \"gitdir:{}/\"]\npath = work\n",
        world.repo.display()
    );
    world
        .command("sh")
        .args([
            "-c",
            "cat >> ~/.gitconfig; printf '[user]\\nemail = work@example.com' > ~/work",
        ])
        .feed(condition)
        .ok();
    let a = world.session("A");
    a.write("f", "2\n");
    let real = || {
        world.sh("git for-each-ref; git worktree list; git count-objects; git status -s; git config -l").ok().stdout
    };
    let before = real();
    let ask = "git branch --show-current; git describe --tags; git config my.key; git config user.email; git status -s";
    let answer = "topic/x\nv1\nyes\nwork@example.com\n M f\n";
    assert_eq!(sees(&a, ask), answer);
    let wreck = "git commit -qam x; git tag -d v1; git branch -D main; git config my.key no; echo 3 > f; git stash; git switch -c y; git gc -q --prune=now";
    alone(&a, wreck).ok();
    assert_eq!(real(), before);
    assert_eq!(sees(&a, &format!("{ask}; git stash list")), answer);
}

#[test]
fn a_nested_onetree_only_runs_its_command() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    a.write("f", "2\n");
    assert_eq!(
        sees(
            &a,
            "onetree run --alone -- cat f; onetree run -c 'echo x > new'"
        ),
        "2\n"
    );
    assert!(!alone(&a, "onetree commit -m x").status.success());
    assert_eq!(world.owners(), ["f: A"]);
    assert_eq!(
        fs::read_dir(world.state_dir().join("checkouts"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn a_wrecked_view_is_built_anew() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    for wreck in [
        "echo junk > \"$(git rev-parse --git-dir)/index\"",
        "rm -rf .git; git init -q",
        "rm -rf \"$PWD\"",
    ] {
        alone(&a, wreck).ok();
        assert_eq!(
            sees(&a, "cat f; git status -s; git log --format=%s"),
            "1\nstart\n",
            "{wreck}"
        );
    }
}

#[test]
fn odd_repositories_have_views() {
    let world = World::unborn(&["--object-format=sha256"]);
    let a = world.session("A");
    a.write(".gitattributes", "*.bat text eol=crlf\n");
    a.write("run.bat", "x\r\n");
    a.run("ln -s run.bat link").ok();
    let look = "cat link; readlink link";
    assert_eq!(sees(&a, look), "x\r\nrun.bat\n");
    world
        .sh("git add -A; git commit -qm first; git switch -q --detach")
        .ok();
    assert_eq!(
        sees(&a, &format!("{look}; git status -s")),
        "x\r\nrun.bat\n"
    );
}

#[test]
fn a_large_change_of_head_is_checked_out_by_git() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    a.write("f", "mine\n");
    view_root(&a);
    world
        .sh("mkdir many; cd many; seq 1100 | xargs touch; git add .; git commit -qm many")
        .ok();
    assert_eq!(
        sees(&a, "ls many | grep -c .; cat f; git status -s"),
        "1100\nmine\n M f\n"
    );
}

#[test]
fn a_submodule_is_there_as_committed() {
    let world = World::new(&[]);
    let add =
        "git init -q ../lib; echo 1 > ../lib/f; git -C ../lib add f; git -C ../lib commit -qm one
               git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib";
    world.sh(add).ok();
    let a = world.session("A");
    assert_eq!(
        sees(&a, "cat lib/f; git status -s; echo wrecked > lib/f"),
        "1\n"
    );
    assert_eq!(world.read("lib/f"), "1\n");
    world.save("lib/f", "half done\n");
    let run = alone(&a, "cat lib/f")
        .ok()
        .says("submodule lib as committed")
        .never_says("preparing");
    assert_eq!(run.stdout, "1\n");
}

#[test]
fn dependencies_are_mirrored_and_kept_fresh_on_both_sides() {
    let world = World::new(&[
        (".gitignore", "node_modules\n.env\ndist\n"),
        ("app/main.js", ""),
    ]);
    world.save("app/node_modules/dep/index.js", "one\n");
    world.save("app/node_modules/old/index.js", "");
    world.save("app/node_modules/.cache/x", "");
    world.save("dist/out.js", "");
    world.save(".husky/_/.gitignore", "*\n");
    world.save(".env", format!("DB={}/db\n", world.repo.display()));
    symlink(
        world.repo.join("app"),
        world.repo.join("app/node_modules/self"),
    )
    .unwrap();
    let a = world.session("A");
    let root = view_root(&a);
    let look = "cat .env; cd app/node_modules; cat dep/*; readlink self; ls -A | xargs; cd ../..; ls -A | LC_ALL=C sort | xargs";
    let expect = |dep, names| {
        format!(
            "DB={0}/db\n{dep}\n{0}/app\n{names}\n.env .git .gitignore .husky app\n",
            root.display()
        )
    };
    assert_eq!(sees(&a, look), expect("one", "dep old self"));

    alone(
        &a,
        "cd app/node_modules; sed -i.old s/one/two/ dep/index.js; rm -r old; mkdir extra",
    )
    .ok();
    assert_eq!(world.read("app/node_modules/dep/index.js"), "one\n");
    assert_eq!(sees(&a, look), expect("one", "dep old self"));

    let untouched = || root.join(".env").metadata().unwrap().modified().unwrap();
    let before = untouched();
    world
        .sh("cd app/node_modules; echo new > dep/index.js; mv old young")
        .ok();
    assert_eq!(sees(&a, look), expect("new", "dep self young"));
    assert_eq!(untouched(), before);
    world.sh("rm -r app/node_modules").ok();
    assert_eq!(sees(&a, "ls app"), "main.js\n");
}

#[test]
fn packages_share_their_files_with_the_checkout_and_nothing_else_does() {
    let packages = [
        "node_modules/dep/index.js",
        "node_modules/dep/.eslintrc",
        "node_modules/dep/bin/native",
        "node_modules/.pnpm/dep@1/node_modules/dep/index.js",
        "env/lib/python3/site-packages/dep.py",
        "vendor/org/dep/dep.php",
        ".yarn/cache/dep.zip",
    ];
    let others = [
        ".env",
        ".git/hooks/pre-push",
        ".husky/_/h",
        "app.egg-info/PKG-INFO",
        "data/test.db",
        "env/.lock",
        "env/pyvenv.cfg",
        "env/lib/python3/site-packages/app.pth",
        "node_modules/.bin/tool",
        "node_modules/.yarn-state.yml",
        "node_modules/.pnpm/lock.yaml",
        "node_modules/.pnpm/app@file+app/node_modules/app/index.js",
        "node_modules/.pnpm/client@1/node_modules/.prisma/client/index.js",
        "vendor/composer/autoload_static.php",
    ];
    let world = World::new(&[(".gitignore", "/*\n!.gitignore\n")]);
    world.configure("[view]\nmirror = ['data']\n");
    for path in packages.iter().chain(&others) {
        world.save(path, "installed\n");
    }
    world.save("node_modules/dep/bin/native", "\0");
    let a = world.session("A");
    let root = view_root(&a);
    let inode = |root: &PathBuf, path| root.join(path).metadata().unwrap().ino();
    // A clone cannot be told from a copy by its stat data.
    let clone = "cp --reflink=always .env ../clone || cp -c .env ../clone";
    let links = !world.sh(clone).status.success();
    let all_are_shared = || {
        for path in packages {
            let is_linked = inode(&root, path) == inode(&world.repo, path);
            assert_eq!(is_linked, links, "{path}");
        }
    };
    all_are_shared();

    let in_view = others
        .join(" ")
        .replace(".git/", "$(git rev-parse --git-dir)/");
    let rewrite = format!("for f in {in_view}; do echo view >> $f; done");
    alone(&a, &format!("set -e; {rewrite}; rm {}", packages.join(" "))).ok();
    for path in packages.iter().chain(&others) {
        assert!(!world.read(path).contains("view"), "{path}");
    }

    // An upgrade puts new files in the place of the old.
    world
        .sh("cd node_modules/dep; echo newer > new; mv new index.js")
        .ok();
    assert_eq!(sees(&a, "cat node_modules/dep/index.js"), "newer\n");
    all_are_shared();
}

#[test]
fn the_mirror_list_is_configurable_within_the_checkout() {
    let world = World::new(&[(".gitignore", "*.local\n.env\ndata\n")]);
    for path in ["a.local", ".env", "data/in/x", "data/other"] {
        world.save(path, "");
    }
    world.save(
        ".onetree.toml",
        "[view]\nmirror = ['*.local', '!.env', 'data/in/', 'up/.gitconfig']\n",
    );
    world
        .sh("ln -s ../home up; echo up >> .git/info/exclude")
        .ok();
    let a = world.session("A");
    assert_eq!(
        sees(&a, LIST),
        "./.gitignore ./a.local ./data ./data/in ./data/in/x\n"
    );
    for outside in ["../home", "/etc", ".git/config"] {
        world.save(".onetree.toml", format!("[view]\nmirror = ['{outside}']\n"));
        alone(&a, "echo ran")
            .says("not a relative path inside the checkout")
            .never_says("ran\n");
    }
}

#[test]
fn layouts_that_reach_the_checkout_are_named_on_every_run() {
    let world = World::new(&[("src/f", "")]);
    symlink(world.repo.join("src"), world.repo.join("link")).unwrap();
    world.sh("git add link; git commit -qm link").ok();
    let environment = world.top.join("env");
    let pointer = environment.join("lib/python3.12/site-packages/app.pth");
    world.save(pointer, format!("{}/src\n", world.repo.display()));
    let a = world.session("A");
    for _ in 0..2 {
        let mut run = a.command(ONETREE);
        let run = run
            .env("VIRTUAL_ENV", &environment)
            .args(["run", "--alone", "--", "true"])
            .out();
        run.ok()
            .says("app.pth points Python at the shared checkout")
            .says("the symlink link leads into");
    }
}

#[test]
fn a_script_with_the_checkouts_path_in_it_is_named() {
    let world = World::new(&[("relative.sh", "cat ./f\n"), ("f", "1\n")]);
    let absolute = format!("cat {}/f\n", world.repo.display());
    let a = world.session("A");
    a.write("own.sh", &absolute);
    a.write("Makefile", format!("all:\n\t{absolute}"));
    world.save("../outside.sh", &absolute);
    let outside = format!("true; sh {}", world.top.join("outside.sh").display());
    let warning = "has the shared checkout's path in it";
    alone(&a, "sh own.sh").says(&format!("own.sh {warning}"));
    alone(&a, &outside).says(&format!("outside.sh {warning}"));
    alone(&a, "make").says(&format!("Makefile {warning}"));
    alone(&a, "sh relative.sh").ok().never_says(warning);
}

#[test]
fn views_are_locked_bounded_and_removed_when_unused() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    a.write("f", "2\n");
    let log = world.top.join("roots");
    let roots = || -> Vec<PathBuf> {
        fs::read_to_string(&log)
            .unwrap_or_default()
            .lines()
            .map(PathBuf::from)
            .collect()
    };
    let start = || {
        let mut command = a.command(ONETREE);
        command.args([
            "run",
            "--alone",
            "-c",
            &format!("pwd -P >> {}; cat", log.display()),
        ]);
        command
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut holders: Vec<_> = (0..4).map(|_| start()).collect();
    wait_until("four views are in use", || roots().len() == 4);
    let mut fifth = start();
    let mut said = String::new();
    std::io::BufRead::read_line(
        &mut std::io::BufReader::new(fifth.stderr.as_mut().unwrap()),
        &mut said,
    )
    .unwrap();
    assert!(said.contains("waiting for a free view"), "{said}");
    holders.push(fifth);
    for holder in holders {
        assert!(holder.wait_with_output().unwrap().status.success());
    }
    let distinct: std::collections::BTreeSet<_> = roots().into_iter().collect();
    assert_eq!((roots().len(), distinct.len()), (5, 4));

    world.pass(Duration::from_hours(8 * 24));
    view_root(&a);
    assert_eq!(distinct.iter().filter(|root| root.exists()).count(), 1);
}

#[test]
fn a_linked_environment_is_copied_and_a_linked_hook_follows_the_view() {
    let world = World::new(&[(".gitignore", ".venv\n.env\n"), ("example", "committed\n")]);
    let outside = world.top.join("env");
    world.save(outside.join("pyvenv.cfg"), "");
    world.save(
        outside.join("bin/tool"),
        format!("#!{}/bin/sh\n", outside.display()),
    );
    world
        .sh("ln -s ../env .venv; ln -s example .env; ln -s ../../example .git/hooks/pre-push")
        .ok();
    world.session("B").write("example", "by B\n");
    let a = world.session("A");
    let look =
        "cat .env \"$(git rev-parse --git-path hooks/pre-push)\" .venv/bin/tool; rm -r .venv/bin";
    let expected = format!(
        "committed\ncommitted\n#!{}/.venv/bin/sh\n",
        view_root(&a).display()
    );
    assert_eq!(sees(&a, look), expected);
    assert!(outside.join("bin/tool").exists());
}

#[test]
fn what_is_refused_in_the_checkout_runs_in_a_view_and_a_redirection_is_recorded() {
    let world = World::new(&[("f", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("f", "by B\n");
    a.run("git reset --hard").code(125);
    assert_eq!(
        a.shell("onetree run --alone -- git reset -q --hard")["refuse"],
        serde_json::Value::Null
    );
    a.command("sh")
        .args(["-c", "onetree run --alone -- cat f > copy"])
        .out()
        .ok();
    assert_eq!(
        (world.read("f"), world.read("copy")),
        ("by B\n".into(), "1\n".into())
    );
    assert_eq!(world.owners(), ["copy: A", "f: B"]);
}

#[test]
fn with_nothing_recorded_it_does_not_pass_head_off_as_the_callers_work() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    world.save("f", "2\n");
    alone(&a, "true").ok().says("the view holds HEAD alone");
    world.configure("tier = 'minimalist'");
    alone(&a, "true").code(125).says("one_tree is off");
    let as_user = world.onetree(&["--session", "user", "run", "--alone", "--", "cat", "f"]);
    assert_eq!(as_user.ok().stdout, "2\n");
}
