//! The message, the people and `--amend`.

use super::subjects;
use super::twins::Twins;
use crate::common::{Run, World};

const EDIT: &str = "echo more >>f";

#[test]
fn messages_are_cleaned_up_as_git_does() {
    let twins =
        Twins::new(r"printf '\n\nsubject  \r\ngoes\ton\r\n\r\n\r\n# kept\r\nbody' >../message");
    for flags in [
        "-m one -m '' -m two",
        "-F ../message",
        "-F - <../message",
        "-m '- dash'",
        r"-m $'caf\xe9'",
    ] {
        twins.agree_on(EDIT, flags);
    }
    for mode in ["strip", "verbatim", "scissors"] {
        twins.both(&format!("git config commit.cleanup {mode}"));
        twins.agree_on(EDIT, "-F ../message");
    }
    twins.both("git config i18n.commitEncoding ISO-8859-1");
    twins.agree_on(EDIT, r"-m $'caf\xe9'");
}

#[test]
fn empty_and_unreadable_messages_are_refused() {
    let twins = Twins::new(r"printf 'a\0b' >../nul");
    twins.refuse(EDIT, "-m ' '").says("empty");
    twins.refuse(EDIT, "-s -m ''").says("empty");
    twins.refuse(EDIT, "-F ../nul").says("NUL");
    twins.refuse(EDIT, "-F ../missing").says("missing");
}

#[test]
fn sign_offs_and_trailers() {
    let twins = Twins::new("");
    let own = "Signed-off-by: Tester <tester@example.com>";
    for body in [
        "",
        "text",
        "Fixes: 1\n  continued",
        "https://example.com",
        own,
        &format!("{own}\ntext"),
        "a: b\ntext",
    ] {
        twins.agree_on(EDIT, &format!("-s -m 'fix: subject' -m '{body}'"));
    }
    twins.agree_on(
        EDIT,
        "-s -m subject --trailer 'Reviewed-by: R <r@x>' --trailer key=value",
    );
}

#[test]
fn authors() {
    let twins = Twins::new("");
    twins
        .agree_on(EDIT, "-m x --author ' Ann Other. <ann@x>'")
        .agree_on(EDIT, "-m x --author ANN");
    twins.refuse(EDIT, "-m x --author nobody").says("nobody");
    twins.both("git config user.name ' \"Odd <Name>\", '; git config committer.email ' c@x '");
    twins.agree(EDIT);
    twins.both("git config --global --remove-section user; git config --remove-section committer; git config --remove-section user
         git config user.useConfigOnly true");
    twins.refuse(EDIT, "-m x").says("user.email");
}

#[test]
fn without_given_dates_the_people_and_the_zone_are_gits() {
    let world = World::new(&[]);
    world.git(&["config", "author.email", "author@x"]);
    let a = world.session("A");
    for environment in [
        "",
        "TZ=XYZ-5:30 GIT_COMMITTER_NAME=Zoë",
        "TZ=America/St_Johns",
    ] {
        a.write("f", format!("{environment}\n"));
        let both = format!(
            "export _=1 {environment}; onetree commit -m x >/dev/null; git commit -q --allow-empty -m x
            git log -2 --date=format:%z --format='%an %ae %ad %cn %ce %cd'"
        );
        let out = a.command("bash").args(["-ec", &both]).out().ok().stdout;
        let (gits, ours) = out.split_once('\n').unwrap();
        assert_eq!(ours.trim_end(), gits);
    }
}

#[test]
fn the_editor_writes_the_message() {
    let twins = Twins::new(
        r#"echo '{ printf "typed\n# hash\n; semicolon\n"; cat "$1"; } >../new; mv ../new "$1"' >../editor
        git config core.editor 'sh ../editor'"#,
    );
    twins
        .agree_on(EDIT, "")
        .agree_on(EDIT, "-s")
        .agree_on(EDIT, "-e -m given")
        .agree_on(EDIT, "--amend");
    twins.both("git config core.commentChar ';'");
    twins.agree_on(EDIT, "");
    twins.both("git config commit.cleanup scissors");
    twins.agree_on(EDIT, "");
    twins.both("git config --unset commit.cleanup; echo template >../template; git config commit.template ../template");
    twins.agree_on(EDIT, "");
    twins.both("git config core.editor true");
    twins.refuse(EDIT, "").says("empty");
    twins.both("git config core.editor false");
    twins.refuse(EDIT, "").says("editor");
}

#[test]
fn with_no_editor_the_way_on_is_named() {
    Twins::new("").refuse(EDIT, "").says("onetree commit -m");
}

#[test]
fn a_typed_message_outlives_a_refusal() {
    let world = World::new(&[]);
    super::hook(&world, "commit-msg", "exit 1");
    world.git(&["config", "core.editor", "echo 'long and careful' >"]);
    let a = world.session("A");
    a.write("f", "1\n");
    let refusal = a.onetree(&["commit"]).code(1).stderr;
    let again = refusal[refusal.find("onetree commit").unwrap()..].trim_end();
    a.command("sh")
        .args(["-c", &format!("{again} --no-verify")])
        .out()
        .ok();
    assert_eq!(subjects(&world)[0], "long and careful");
}

#[test]
fn amend_keeps_the_parent_and_the_author() {
    let twins = Twins::new("git config notes.rewriteRef refs/notes/commits");
    twins.agree_on(EDIT, "-m first --author 'Ann <ann@x>'");
    twins.both("git notes add -m noted");
    twins
        .agree_on("echo new >new", "--amend --no-edit")
        .agree_on("true", "--amend -m reworded");
    twins.agree_on("true", "--amend --no-edit --author 'Bo <bo@x>'");
    assert_eq!(twins.ours.git(&["notes", "show"]), "noted\n");
    twins
        .refuse("rm new; echo 1 >f", "--amend --no-edit")
        .says("empty");
    Twins::unborn(&[])
        .agree("echo 1 >f")
        .agree_on(EDIT, "--amend -m root");
}

#[test]
fn only_the_callers_own_commit_is_amended() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    let amend = ["commit", "--amend", "-m", "amended"];
    a.write("a", "1\n");
    a.onetree(&amend).code(1).says("without --amend");
    a.commit("by A").ok();
    b.write("b", "1\n");
    b.commit("by B").ok();
    a.write("a", "2\n");
    world.session("C").onetree(&amend).code(1).says("«B»");
    world.session("user").onetree(&amend).code(1).says("«B»");
    b.onetree(&amend).ok();
    assert_eq!(subjects(&world), ["amended", "by A", "start"]);
    assert_eq!(world.owners(), ["a: A"]);
}
