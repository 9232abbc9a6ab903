use super::*;

#[test]
fn uncommit_takes_a_commit_from_under_anothers_and_leaves_the_files() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    append(&world, &a, "list", "A's draft");
    a.write("other", "staged\n");
    world.git(&["add", "other"]);
    let disk = world.read("list");
    b.onetree(&["uncommit"])
        .ok()
        .says("Uncommitted")
        .says("kept 1 later commit");
    assert_eq!(subjects(&world, "main"), "A start");
    assert_eq!(world.read("list"), disk);
    assert_eq!(world.git(&["status", "--porcelain"]), " M list\nM  other\n");
    assert_eq!(world.owners(), ["list: A B", "other: A"]);
    a.run("true").ok().silent();
    b.onetree(&["uncommit"]).code(1).says("nothing to uncommit");
    b.commit("again").ok();
    assert_eq!(world.committed("list"), "one\ntwo\nfrom B\nfrom A\n");
}

#[test]
fn uncommit_all_gives_back_every_kind_of_change_and_empties_the_branch() {
    let world = in_turn();
    let b = world.session("B");
    b.write("new", "b\n");
    b.run("rm other").ok();
    b.run("onetree commit -m more && onetree branch bs").ok();
    b.onetree(&["uncommit", "--all"]).ok();
    assert_eq!(subjects(&world, "bs"), "start");
    assert_eq!(world.owners(), ["list: B", "new: B", "other: B"]);
    b.onetree(&["discard", "--all"]).ok();
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_commit_that_is_pushed_or_built_on_stays() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    replace(&world, &a, "list", "from B", "from B, fixed");
    a.commit("fix").ok();
    let before = everything(&world);
    b.onetree(&["uncommit"]).code(1).says("(fix) of «A» needs");
    assert_eq!(everything(&world), before);
    world.git(&["push", "-q"]);
    a.onetree(&["uncommit"]).code(1).says("nothing to uncommit");
    b.onetree(&["commit", "--amend", "-m", "x"])
        .code(1)
        .says("nothing was amended");
}

#[test]
fn amend_reaches_under_others_commits() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    a.onetree(&["branch", "pets"]).ok();
    let pets = world.git(&["rev-parse", "pets"]);
    replace(&world, &b, "list", "from B", "from B, better");
    append(&world, &b, "list", "more of B");
    append(&world, &a, "list", "A's draft");
    let said = b.onetree(&["commit", "--amend", "-m", "amended"]).ok();
    said.says(&world.git(&["rev-parse", "main~"])[..7]);
    assert_eq!(subjects(&world, "main"), "A amended start");
    assert_eq!(
        show(&world, "main~:list"),
        "one\ntwo\nfrom B, better\nmore of B\n"
    );
    assert_eq!(
        world.committed("list"),
        "one\ntwo\nfrom B, better\nfrom A\nmore of B\n"
    );
    assert_eq!(world.owners(), ["list: A"]);
    a.onetree(&["push"]).ok();
    assert_eq!(world.git(&["rev-parse", "pets"]), pets);

    replace(&world, &b, "list", "from A", "from A, says B");
    let before = everything(&world);
    b.onetree(&["commit", "--amend", "--no-edit"])
        .code(1)
        .says("(A) of «A»");
    assert_eq!(everything(&world), before);
}

#[test]
fn an_undone_commit_stays_whole_under_later_edits_of_its_lines() {
    let written = "def total(xs):\n    n = 0\n    for x in xs:\n        n += x\n    return n\n";
    let edited = written.replace("n += x", "n += x.price");
    for head in [None, Some("def total(xs):\n    return sum(xs)\n")] {
        for by_reset in [false, true] {
            let world = cloned(&Vec::from_iter(
                [("list", "")]
                    .into_iter()
                    .chain(head.map(|it| ("n.py", it))),
            ));
            let (a, b) = (world.session("A"), world.session("B"));
            a.write("n.py", written);
            a.commit("A").ok();
            b.edit("n.py", "n += x", "n += x.price");
            if by_reset {
                b.commit("B").ok();
                world.git(&["reset", "-q", "HEAD~2"]);
            } else {
                a.onetree(&["uncommit"]).ok();
            }
            b.run("true").ok().never_says("committed your");
            a.commit("again").ok();
            assert_eq!(world.committed("n.py"), written);
            b.commit("B").ok();
            assert_eq!(world.committed("n.py"), edited);
        }
    }
}

#[test]
fn the_users_correction_of_an_undone_commit_is_asked_about() {
    let world = cloned(&[("list", "")]);
    let a = world.session("A");
    a.write("n", "one\ntwo\nthree\nfour\n");
    a.commit("A").ok();
    world.git(&["reset", "-q", "HEAD~"]);
    world.save("n", "one\ntwo, fixed\nthree\nfour\n");
    a.commit("again").code(1).says("--take n");
    a.onetree(&["commit", "-m", "again", "--leave", "n"]).ok();
    assert_eq!(world.committed("n"), "one\ntwo\nthree\nfour\n");
}

#[test]
fn what_a_commit_did_to_the_index_alone_comes_back() {
    for staging in [
        "git rm -q --cached .env",
        "echo .env >>.gitignore; git rm -q --cached .env",
        "echo x >kept.log; git add -f kept.log",
        "git add --chmod=+x .env",
    ] {
        let world = cloned(&[(".env", "KEY=1\n"), (".gitignore", "*.log\n")]);
        let a = world.session("A");
        a.run(staging).ok();
        a.commit("first").ok();
        let tree = world.git(&["rev-parse", "HEAD^{tree}"]);
        a.onetree(&["uncommit"]).ok();
        a.commit("again").ok();
        assert_eq!(world.git(&["rev-parse", "HEAD^{tree}"]), tree, "{staging}");
        a.run("onetree uncommit --all && onetree discard --all")
            .ok();
        assert_eq!(world.git(&["status", "--porcelain"]), "", "{staging}");
    }
}

#[test]
fn an_ended_sub_agents_undone_commit_is_its_parents_work() {
    let world = cloned(&[("list", "")]);
    let a = world.session("A");
    a.run("true").ok();
    let helper = a.sub_agent("helper");
    helper.hook("before", serde_json::json!({"command": "true"}));
    helper.write("new", "x\n");
    helper.commit("part").ok();
    helper.end();
    a.run("git reset -q --soft HEAD~").ok();
    a.commit("all").ok();
    assert_eq!(world.committed("new"), "x\n");
}

#[test]
fn an_amend_under_others_commits_is_not_reported_as_somebody_elses() {
    for message in ["--message=reworded", "--no-edit"] {
        let world = cloned(&[("list", "one\ntwo\nthree\nfour\nfive\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        world.sh("echo mine >>list").ok();
        replace(&world, &a, "list", "one\n", "one\nfrom A\n");
        a.commit("A").ok();
        replace(&world, &b, "list", "three\n", "three\nfrom B\n");
        b.commit("B").ok();
        a.run("sed -i.old 's/from A/better/' list; rm list.old")
            .ok();
        let call = serde_json::json!({"command": "onetree commit --amend; make test"});
        a.hook("before", call.clone());
        let said = a.onetree(&["commit", "--amend", message]).ok();
        said.never_says("committed your");
        let heard = a.hook("after", call).to_string();
        assert!(!heard.contains("committed your"), "{heard}");
        assert_eq!(world.owners(), ["list: user"]);
    }
}

#[test]
fn an_undone_block_stays_apart_from_a_sibling_that_begins_and_ends_like_it() {
    let text = |names: &[&str]| {
        let block =
            |name| format!("/**\n * {name}\n */\nfunction {name}() {{\n  {name}Of();\n}}\n\n");
        String::from_iter(names.iter().map(block)) + "// end\n"
    };
    for all in [
        ["old", "b", "a"],
        ["old", "a", "b"],
        ["b", "a", "old"],
        ["a", "b", "old"],
    ] {
        let without = |name| text(&Vec::from_iter(all.into_iter().filter(|it| *it != name)));
        let world = cloned(&[("s.js", &text(&["old"]))]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write("s.js", without("b"));
        a.commit("A").ok();
        b.write("s.js", text(&all));
        a.onetree(&["uncommit"]).ok();
        b.commit("B").ok();
        assert_eq!(world.committed("s.js"), without("a"));
    }
}

#[test]
fn an_undone_removal_takes_no_lines_of_a_like_entry_in_its_place() {
    let text = |names: &[&str]| {
        let entry = |name| format!("[[bin]]\nname = '{name}'\ntest = false\n\n");
        String::from_iter(names.iter().map(entry))
    };
    for has_committed in [false, true] {
        let world = cloned(&[("bins.toml", &text(&["gone", "kept"]))]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write("bins.toml", text(&["kept", "a"]));
        a.commit("A").ok();
        b.write("bins.toml", text(&["b", "kept", "a"]));
        if has_committed {
            b.commit("B").ok();
        }
        a.onetree(&["uncommit"]).ok();
        if has_committed {
            b.onetree(&["uncommit"]).ok();
        }
        a.commit("again").ok();
        assert_eq!(world.committed("bins.toml"), text(&["kept", "a"]));
    }
}
