use super::*;

#[test]
fn a_branch_holds_only_its_sessions_commits_and_the_checkout_stays_as_it_is() {
    let world = in_turn();
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("other", "B's draft\n");
    world.git(&["add", "other"]);
    let before = everything(&world);
    a.onetree(&["branch", "pets"]).ok().says("1 commit");
    assert_eq!(subjects(&world, "pets"), "A start");
    assert_eq!(show(&world, "pets:list"), "one\ntwo\nfrom A\n");
    let author = |revision| world.git(&["log", "-1", "--format=%an %ae %ad %B", revision]);
    assert_eq!(author("pets"), author("main"));
    b.onetree(&["branch"])
        .ok()
        .says("pets  «A»: 1 commit, not pushed");

    world.git(&["branch", "-D", "pets"]);
    assert_eq!(everything(&world), before);
    a.write("new", "a\n");
    a.commit("later").ok().never_says("pets");
    assert_eq!(world.git(&["branch", "--list", "pets"]), "");
}

#[test]
fn entries_of_a_json_list_get_their_commas_on_each_branch() {
    let world = cloned(&[("a.json", "[\r\n  \"one\"\r\n]\r\n")]);
    for (who, last) in [("B", "one"), ("A", "B")] {
        let (session, last) = (world.session(who), format!("\"{last}\""));
        replace(
            &world,
            &session,
            "a.json",
            &last,
            &format!("{last},\r\n  \"{who}\""),
        );
        session.commit(who).ok();
        session.onetree(&["branch", &who.to_lowercase()]).ok();
    }
    assert_eq!(
        show(&world, "a:a.json"),
        "[\r\n  \"one\",\r\n  \"A\"\r\n]\r\n"
    );
    assert_eq!(
        show(&world, "b:a.json"),
        "[\r\n  \"one\",\r\n  \"B\"\r\n]\r\n"
    );
}

#[test]
fn a_commit_that_needs_anothers_stops_and_the_offered_base_works() {
    for (new, result) in [
        ("from B, fixed\n", "one\ntwo\nfrom B, fixed\nfrom A\n"),
        ("", "one\ntwo\nfrom A\n"),
    ] {
        let world = in_turn();
        let a = world.session("A");
        replace(&world, &a, "list", "from B\n", new);
        a.commit("fix").ok();
        let before = everything(&world);
        let stop = a
            .onetree(&["branch", "pets"])
            .code(1)
            .says("(fix) of «A» needs")
            .says("(B) of «B»");
        assert_eq!(everything(&world), before);
        a.run(&offered(&stop)).ok();
        assert_eq!(subjects(&world, "pets"), "fix A B start");
        assert_eq!(show(&world, "pets:list"), result);
    }
}

#[test]
fn a_name_that_is_taken_or_invalid_is_an_error() {
    let world = in_turn();
    let a = world.session("A");
    world
        .sh("git branch old/one; git push -q origin origin/main:refs/heads/theirs")
        .ok();
    world.session("B").onetree(&["branch", "bs"]).ok();
    let before = everything(&world);
    for name in ["main", "old", "old/one/two", "theirs", "bs"] {
        a.onetree(&["branch", name]).code(1).says("is taken");
    }
    for name in [
        "a b",
        "a..b",
        "HEAD",
        "x.lock",
        "",
        "-x",
        "a\u{202e}b",
        "a/",
    ] {
        a.onetree(&["branch", "--", name])
            .code(2)
            .says("not a valid name");
    }
    a.onetree(&["branch", "x", "--onto", "nowhere"])
        .code(1)
        .says("names no commit");
    assert_eq!(everything(&world), before);
}

#[test]
fn with_no_upstream_the_base_is_where_the_session_began() {
    let world = World::new(&[("f", "1\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    b.write("early", "b\n");
    b.commit("early").ok();
    a.write("own", "a\n");
    b.write("late", "b\n");
    b.commit("late").ok();
    a.commit("own").ok();
    world.onetree(&["--session", "A", "branch", "pets"]).ok();
    assert_eq!(subjects(&world, "pets"), "own early start");
    a.onetree(&["push"]).code(1).says("no remote");
}

#[test]
fn an_ended_sessions_branch_can_be_claimed() {
    let world = in_turn();
    let (a, c) = (world.session("A"), world.session("C"));
    a.onetree(&["branch", "pets"]).ok();
    c.onetree(&["claim", "--from", "A"])
        .code(1)
        .says("has not ended");
    a.end();
    c.onetree(&["claim", "--from", "A"])
        .ok()
        .says("the branch pets");
    replace(&world, &c, "list", "from A", "from C");
    c.commit("more").ok();
    c.onetree(&["push"]).ok().says("2 commits of «C»");
    assert_eq!(on_remote(&world, "pets"), "more A start");
}

#[test]
fn a_second_branch_takes_only_later_commits() {
    let world = in_turn();
    let a = world.session("A");
    for name in ["first", "second", "first"] {
        a.onetree(&["branch", name]).ok();
        append(&world, &a, "list", name);
        a.commit(name).ok();
        a.onetree(&["push"]).ok();
    }
    assert_eq!(on_remote(&world, "first"), "first first A start");
    assert_eq!(on_remote(&world, "second"), "second start");
}

#[test]
fn a_branch_that_is_checked_out_elsewhere_is_not_moved() {
    let world = in_turn();
    let a = world.session("A");
    a.onetree(&["branch", "pets"]).ok();
    world.git(&["worktree", "add", "-q", "../elsewhere", "pets"]);
    a.write("new", "a\n");
    a.commit("later").ok();
    a.onetree(&["push"]).code(1).says("is checked out");
    assert_eq!(subjects(&world, "pets"), "A start");
    world.git(&["worktree", "remove", "../elsewhere"]);
    a.onetree(&["push"]).ok();
    assert_eq!(on_remote(&world, "pets"), "later A start");
}

#[test]
#[ignore = "needs ssh-keygen; .ci/run runs it"]
fn a_signed_commits_copy_is_signed() {
    let world = in_turn();
    world.sh("ssh-keygen -q -t ed25519 -N '' -f ../key && echo \"tester@example.com $(cat ../key.pub)\" > ../signers
              git config gpg.format ssh; git config user.signingKey $PWD/../key; git config gpg.ssh.allowedSignersFile $PWD/../signers").ok();
    let a = world.session("A");
    a.write("new", "a\n");
    a.onetree(&["commit", "-S", "-m", "signed"]).ok();
    a.onetree(&["branch", "pets"]).ok();
    assert_eq!(world.git(&["log", "--format=%G?", "pets"]), "G\nN\nN\n");
}

#[test]
fn a_commit_that_uses_what_only_anothers_defines_stops_unless_forced() {
    let world = cloned(&[
        ("util.py", "def one():\n    pass\n"),
        ("app.py", "import util\n"),
    ]);
    let (a, b) = (world.session("A"), world.session("B"));
    append(&world, &b, "util.py", "\n\ndef feed_cat():\n    pass");
    b.commit("B").ok();
    append(&world, &a, "app.py", "util.feed_cat()");
    a.commit("A").ok();
    a.onetree(&["branch", "pets"])
        .code(1)
        .says("(B) of «B»")
        .says("`feed_cat`");
    a.onetree(&["branch", "pets", "--force"]).ok();
    assert_eq!(subjects(&world, "pets"), "A start");
}

#[test]
fn commits_from_before_a_clear_are_asked_about() {
    for (answer, result) in [("take", "second first start"), ("leave", "second start")] {
        let world = cloned(&[("list", "one\n")]);
        let (old, new) = (world.session("old"), world.session("new"));
        old.write("a", "a\n");
        old.commit("first").ok();
        old.end();
        new.hook(
            "before",
            serde_json::json!({"predecessor": "old", "command": "true"}),
        );
        new.write("b", "b\n");
        new.commit("second").ok();
        let before = everything(&world);
        let asked = "onetree branch pets --onto origin/main";
        let command = format!("{asked} --earlier {answer}");
        new.run(asked).code(1).says("(first) of").says(&command);
        assert_eq!(everything(&world), before);
        new.run(&command).ok();
        assert_eq!(subjects(&world, "pets"), result);
    }
}

#[test]
fn a_claim_takes_commits_that_have_no_branch() {
    let world = in_turn();
    let a = world.session("A");
    a.onetree(&["claim", "--from", "B"])
        .code(1)
        .says("has not ended");
    world.session("B").end();
    a.onetree(&["claim", "--from", "B"])
        .ok()
        .says("1 unpushed commit");
    a.onetree(&["branch", "pets"]).ok();
    assert_eq!(subjects(&world, "pets"), "A B start");
}

#[test]
fn the_commit_that_is_needed_is_the_one_that_brought_the_name_in() {
    let world = cloned(&[("m.py", "import os\n\nfirst = 1\n\nmiddle = 2\n\nlast = 3\n")]);
    for (who, old, new) in [
        (
            "B",
            "import os\n",
            "import os\nfrom collections import Counter\n",
        ),
        ("C", "first = 1", "first = 0"),
        ("A", "last = 3", "last = Counter()"),
    ] {
        let session = world.session(who);
        replace(&world, &session, "m.py", old, new);
        session.commit(who).ok();
    }
    let stop = world.session("A").onetree(&["branch", "pets"]).code(1);
    stop.says("(B) of «B»").says("`Counter`");
}

#[test]
fn names_that_two_sessions_add_to_one_import_go_to_their_own_branches() {
    for import in ["import { NAMES } from \"./x\";\n", "from x import NAMES\n"] {
        let path = if import.contains('{') { "t.ts" } else { "t.py" };
        let with = |names| import.replace("NAMES", names);
        let world = cloned(&[(path, &with("old"))]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write(path, with("first, old"));
        a.commit("A").ok();
        b.write(path, with("first, old, second"));
        b.commit("B").ok();
        b.onetree(&["branch", "second"]).ok();
        assert_eq!(show(&world, &format!("second:{path}")), with("old, second"));
        b.onetree(&["push"]).ok();
        forge(
            &world,
            "git merge -q --squash origin/second && git commit -qm squash && git push -q",
        );
        b.onetree(&["pull"]).ok();
        assert_eq!(subjects(&world, "main"), "A squash start");
        assert_eq!(world.read(path), with("first, old, second"));
    }
}

#[test]
fn an_import_that_one_session_wraps_ties_no_branches_together() {
    let [first, second, third] = ["first", "second", "third"].map(|it| it.repeat(5));
    let line = |names: &[&str]| format!("import {{ {} }} from \"./x\";\n", names.join(", "));
    let wrapped =
        |names: &[&str]| format!("import {{\n  {},\n}} from \"./x\";\n", names.join(",\n  "));
    let world = cloned(&[("t.ts", &line(&["old"]))]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("t.ts", line(&[&first, "old"]));
    a.commit("A").ok();
    b.write("t.ts", wrapped(&[&first, "old", &second]));
    b.commit("B").ok();
    let all = wrapped(&[&first, "old", &second, &third]);
    a.write("t.ts", &all);
    a.commit("more").ok();
    for (session, name) in [(&a, "first"), (&b, "second")] {
        session.onetree(&["branch", name]).ok();
    }
    assert_eq!(show(&world, "first:t.ts"), line(&[&first, "old", &third]));
    assert_eq!(show(&world, "second:t.ts"), line(&["old", &second]));
    b.onetree(&["push"]).ok();
    forge(
        &world,
        "git merge -q --squash origin/second && git commit -qm squash && git push -q",
    );
    b.onetree(&["pull"]).ok();
    assert_eq!(subjects(&world, "main"), "more A squash start");
    assert_eq!(world.read("t.ts"), all);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
}
