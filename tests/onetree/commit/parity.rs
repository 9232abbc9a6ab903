//! Kinds of repository, file and setting, each committed by onetree and by git.

use std::time::{Duration, SystemTime};

use super::twins::Twins;
use super::{assert_sound, git_predates, status, subjects};
use crate::common::{ONETREE, Run, World};

const EDIT: &str = "echo more >>f";
const EVERY_KIND: &str =
    "echo more >>f; chmod +x f; mv dir/g h; mkdir -p a/b; echo new >a/b/c; ln -s f link";

#[test]
fn new_changed_renamed_and_deleted_files_modes_and_symlinks() {
    Twins::new("")
        .agree(EVERY_KIND)
        .agree("rm a/b/c link; echo file >link; : >empty; chmod -x f");
}

#[test]
fn sha256() {
    Twins::init(&["--object-format=sha256"], "").agree(EVERY_KIND);
}

#[test]
fn unborn_and_detached_head() {
    Twins::unborn(&[])
        .agree("mkdir d; echo 1 >d/f; echo 2 >f")
        .agree(EDIT);
    Twins::new("git checkout -q --detach").agree(EDIT);
}

#[test]
fn packed_refs_and_a_branch_in_a_folder() {
    Twins::new("git switch -qc topic/deep/one; git gc -q").agree(EDIT);
}

#[test]
fn reflogs_are_made_only_where_git_makes_them() {
    let twins = Twins::new("rm -r .git/logs; git config core.logAllRefUpdates false");
    assert!(!twins.agree(EDIT).ours.exists(".git/logs"));
    twins.both("git config core.logAllRefUpdates true");
    twins.agree(EDIT);
}

#[test]
fn a_linked_worktree() {
    Twins::new("git worktree add -q ../linked")
        .with_prelude("cd ../linked")
        .agree(EVERY_KIND);
}

#[test]
fn reftable() {
    if git_predates(45) {
        return;
    }
    let twins = Twins::unborn(&["--ref-format=reftable"]);
    twins
        .agree("echo 1 >f")
        .agree(EDIT)
        .agree_on(EDIT, "--amend -m again");
    twins.both("git revert --no-commit HEAD");
    twins
        .ours
        .session("A")
        .commit("x")
        .code(1)
        .says("git revert is in progress");
}

const SUBMODULE: &str = "git init -q ../lib; (cd ../lib; echo 1 >f; git add f; git commit -qm lib)
    git -c protocol.file.allow=always submodule -q add ../lib sub; git commit -qm sub";

#[test]
fn inside_a_submodule_and_then_its_gitlink() {
    let twins = Twins::new(SUBMODULE);
    // The clone's reflog names each world's own folder.
    twins.both("rm -r .git/modules/sub/logs");
    let twins = twins.with_prelude("cd sub");
    twins.agree(EDIT);
    let twins = twins.with_prelude("");
    twins.ours.session("A").onetree(&["claim", "sub"]);
    twins.agree("true");
}

#[test]
fn a_path_inside_a_submodule_never_replaces_its_gitlink() {
    let world = Twins::new(SUBMODULE).ours;
    let a = world.session("A");
    a.write("sub/f", "changed\n");
    a.write("f", "changed\n");
    a.commit("outer").ok();
    assert!(world.git(&["ls-tree", "HEAD", "sub"]).starts_with("160000"));
    a.onetree(&["commit", "-m", "inner", "sub/f"])
        .code(1)
        .says("-C");
    a.onetree(&["-C", "sub", "commit", "-m", "inner"]).ok();
}

#[test]
fn an_uninitialised_submodule_is_no_deletion() {
    let twins = Twins::new(&format!("{SUBMODULE}; git submodule -q deinit sub"));
    twins.agree(EDIT);
    twins
        .ours
        .session("user")
        .commit("nothing")
        .code(1)
        .says("nothing to commit");
}

#[test]
fn a_file_becomes_a_folder_and_back() {
    Twins::new("").agree("rm f; mkdir f; echo x >f/x; rm dir/g; rmdir dir; echo y >dir");
}

#[test]
fn line_endings() {
    let crlf = r"printf 'a\r\nb\r\n' >new; printf 'c\r\n' >>old";
    let old = r"printf 'kept\r\n' >old; git add old; git commit -qm old";
    Twins::new(&format!("{old}; git config core.autocrlf true")).agree(crlf);
    Twins::new(old).agree(&format!("echo '* text=auto' >.gitattributes; {crlf}"));
    let strict = Twins::new("git config core.autocrlf input; git config core.safecrlf true");
    strict.refuse(crlf, "-m change").says("CRLF");
}

#[test]
fn ident_and_encodings() {
    let rules = r"printf 'id ident\nwide working-tree-encoding=UTF-16\njp working-tree-encoding=SHIFT-JIS\n' >.gitattributes";
    let twins = Twins::new(&format!("{rules}; git add .; git commit -qm rules"));
    twins.agree(
        r"echo '$Id: 123 $' >id; printf '\377\376a\000\n\000' >wide; printf '\202\240\n' >jp",
    );
    assert_eq!(twins.ours.committed("jp"), "あ\n");
}

#[test]
fn filters_that_work_fail_or_are_missing() {
    let filter = |settings: &str| {
        Twins::new(&format!(
            "echo 'new filter=x' >.git/info/attributes; printf '[filter \"x\"]\n{settings}\n' >>.git/config"
        ))
    };
    let change = "echo text >new";
    filter("clean = tr a-z A-Z").agree(change);
    filter("clean = false").agree(change);
    filter("clean = false\nrequired")
        .refuse(change, "-m change")
        .says("new");
    filter("required")
        .refuse(change, "-m change")
        .says("git filter x");
}

#[test]
fn committed_attributes_count_while_their_file_is_missing() {
    let setup = "echo 'new text' >.gitattributes; git add .; git commit -qm rules
        git update-index --skip-worktree .gitattributes; rm .gitattributes";
    Twins::new(setup).agree(r"printf 'a\r\n' >new");
}

#[test]
#[ignore = "needs git-lfs; .ci/run runs it"]
fn lfs() {
    let twins = Twins::new(
        "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; git add .; git commit -qm lfs",
    );
    twins.agree("seq 1000 >a.bin").agree("seq 10 >>a.bin");
    assert!(
        twins
            .ours
            .committed("a.bin")
            .starts_with("version https://git-lfs")
    );
    twins.ours.sh("git lfs fsck").ok();
}

#[test]
fn a_file_too_large_to_copy() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.run(&format!(
        "head -c {} /dev/zero >large",
        onetree::internal::FILE_BYTES + 1
    ))
    .ok();
    a.commit("large").ok();
    assert_eq!(
        world.git(&["rev-parse", "HEAD:large"]),
        world.git(&["hash-object", "large"])
    );
}

#[test]
fn file_systems_without_modes_or_symlinks() {
    Twins::new("").agree("echo x >new; chmod 655 new");
    let setup = "chmod +x f; ln -s f link; git add .; git commit -qm kinds; rm link; printf f >link
        git config core.fileMode false; git config core.symlinks false";
    Twins::new(setup)
        .agree("echo more >>f; chmod -x f; echo x >new; chmod +x new dir/g; printf dir >link");
}

#[test]
fn ignored_files_stay_out_unless_tracked() {
    let twins = Twins::new("echo 1 >kept.log; git add .; git commit -qm log");
    // It is recorded first, and ignored only afterwards.
    twins.ours.session("A").write(".env", "secret\n");
    twins.gits.save(".env", "secret\n");
    twins.agree(r"printf '.env\n*.log\n' >.gitignore; echo 2 >>kept.log; echo 3 >new.log");
}

#[test]
fn conditional_includes_and_settings_from_the_environment() {
    let twins = Twins::new(
        r#"printf '[user]\nname = By Folder\n' >~/a; printf '[user]\nemail = branch@x\n' >~/b
        printf '[committer]\nname = By Remote\n' >~/c; git remote add origin https://example.com/r
        git config --global includeIf.gitdir:repo/.path a; git config --global includeIf.onbranch:main.path b
        git config --global 'includeIf.hasconfig:remote.*.url:https://example.com/**.path' c"#,
    );
    twins.agree(EDIT);
    let people = twins.ours.git(&["log", "-1", "--format=%an %ae %cn"]);
    assert_eq!(people, "By Folder branch@x By Remote\n");
    let twins = twins.with_prelude(
        r#"export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=author.name GIT_CONFIG_VALUE_0=Counted
        export GIT_CONFIG_PARAMETERS="'user.email'='it'\''s@x' 'core.autocrlf'= 'i18n.commitEncoding=latin1'""#,
    );
    twins.agree(r"printf 'a\r\n' >new");
}

#[test]
fn conditional_includes_that_gix_cannot_judge() {
    if git_predates(45) {
        return;
    }
    let twins = Twins::init(
        &["--ref-format=reftable"],
        r#"printf '[user]\nemail = "a#b@x"\n[core]\nautocrlf\n[i18n]\ncommitEncoding = latin1\n' >~/work
        printf '[user]\nname = Elsewhere\n' >~/other
        git config --global includeIf.onbranch:main.path work
        git config --global includeIf.onbranch:other.path other"#,
    );
    twins.agree(r"printf 'a\r\n' >new");
    let people = || twins.ours.git(&["log", "-1", "--format=%an %ae"]);
    assert_eq!(people(), "Tester a#b@x\n");
    twins.both("git switch -qc third; rm new; git restore new");
    twins.agree("echo 3 >third");
    assert_eq!(people(), "Tester tester@example.com\n");
    twins.both("git switch -qc other");
    twins.agree("echo 4 >fourth");
    assert_eq!(people(), "Elsewhere tester@example.com\n");
}

#[test]
fn a_conditional_include_is_matched_by_way_of_a_symlink_as_git_does() {
    let world = World::new(&[]);
    let setup =
        r#"ln -s "$PWD" ../link; git config --global "includeIf.gitdir:${PWD%/*}/link/.path" work"#;
    world.sh(setup).ok();
    let commit = "cd ../link; echo 1 | onetree write f$RANDOM; onetree commit -m x >&2
        git config user.email; git log -1 --format=%ae";
    let emails = || {
        world
            .sh(&format!("export ONETREE_SESSION=A; {commit}"))
            .ok()
    };
    assert_eq!(emails().stdout, "tester@example.com\n".repeat(2));
    world.save(world.home.join("work"), "[user]\nemail = work@x\n");
    assert_eq!(emails().stdout, "work@x\n".repeat(2));
}

#[test]
fn an_extension_that_only_git_knows_works_through_git() {
    if git_predates(56) {
        return;
    }
    let twins = Twins::new(
        "git config core.repositoryFormatVersion 1; git config extensions.submodulePathConfig true",
    );
    twins.agree(EDIT).agree("mkdir d; echo 1 >d/new");
}

#[test]
fn refs_that_are_kept_outside_the_repository() {
    if git_predates(56) {
        return;
    }
    for format in ["files", "reftable"] {
        let twins = Twins::unborn(&[]);
        twins.both(&format!(
            "rm -rf .git; mkdir ~/refs; GIT_REFERENCE_BACKEND={format}://$HOME/refs git init -q"
        ));
        twins.agree("echo 1 >f").agree(EDIT).agree("echo 1 >g");
    }
}

#[test]
fn the_system_settings_of_a_git_with_another_prefix() {
    if git_predates(42) {
        return;
    }
    let world = World::new(&[]);
    let (real, top) = (world.sh("command -v git").ok().stdout, world.top.display());
    world.save(
        world.top.join("etc/gitconfig"),
        "[author]\nname = From System\n",
    );
    let git = format!(
        "#!/bin/sh\nGIT_CONFIG_SYSTEM={top}/etc/gitconfig exec {} \"$@\"\n",
        real.trim()
    );
    world.script(world.top.join("bin/git"), &git);
    let a = world.session("A");
    for round in ["asked", "cached"] {
        a.write("f", round);
        let commit =
            format!("unset GIT_CONFIG_NOSYSTEM; PATH={top}/bin:$PATH onetree commit -m {round}");
        a.command("sh").args(["-c", &commit]).out().ok();
        assert_eq!(world.git(&["log", "-1", "--format=%an"]), "From System\n");
    }
}

#[test]
fn gits_variables_for_another_repository_are_ignored() {
    let world = World::new(&[("f", "1\n")]);
    let a = world.session("A");
    a.write("f", "2\n");
    let elsewhere = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
        .map(|name| (name, world.top.join("elsewhere")));
    a.command(ONETREE)
        .envs(elsewhere)
        .args(["commit", "-m", "here"])
        .out()
        .ok();
    assert_eq!(
        (world.committed("f"), status(&world)),
        ("2\n".into(), String::new())
    );
}

const SSH_KEY: &str = "git config gpg.format ssh; git config user.signingKey ../key";

#[test]
#[ignore = "needs ssh-keygen; .ci/run runs it"]
fn ssh_signatures_are_the_same_as_gits() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let twins = Twins::init(&[format], SSH_KEY);
        let share = format!(
            "ssh-keygen -qt ed25519 -N '' -f ../key; cp ../key {}",
            twins.gits.top.display()
        );
        twins.ours.sh(&share).ok();
        twins.agree_on(EDIT, "-S -m signed");
        twins.both("git config commit.gpgSign true");
        let twins = twins.with_prelude("cd dir");
        twins
            .agree("echo more >>g")
            .agree_on("echo more >>g", "--no-gpg-sign -m plain");
        twins.both("git config --unset user.signingKey");
        twins.agree_on("echo more >>g", "--gpg-sign=../key -m named");
        twins
            .refuse("echo more >>g", "--gpg-sign=../missing -m unsigned")
            .says("cannot sign");
    }
}

#[test]
#[ignore = "needs gpg; .ci/run runs it"]
fn git_verifies_a_gpg_signature() {
    let world = World::new(&[]);
    world.session("A").write("f", "1\n");
    let steps = "trap 'gpgconf --kill all' EXIT; set -e
        gpg -q --batch --passphrase '' --quick-generate-key 'Tester <tester@example.com>' ed25519
        onetree --session A commit -S -m signed; git verify-commit HEAD";
    world.sh(steps).ok().says("Good signature");
}

#[test]
fn an_unfinished_git_operation_refuses() {
    let world = World::new(&[("f", "1\n")]);
    let branches = "git switch -qc side; echo side >f; git commit -qam side
        git switch -q main; echo 2 >f; git commit -qam two; echo 3 >f; git commit -qam three";
    world.sh(branches).ok();
    let a = world.session("A");
    a.write("mine", "1\n");
    let operations = [
        ("merge", "side"),
        ("rebase", "side"),
        ("cherry-pick", "side"),
        ("revert", "HEAD~"),
        ("bisect", "start"),
    ];
    for (verb, argument) in operations {
        world.sh(&format!("git {verb} {argument}"));
        let head = subjects(&world);
        let refusal = a
            .commit("mine")
            .code(1)
            .says(&format!("git {verb} is in progress"));
        assert_eq!(subjects(&world), head);
        let way_out = refusal.stderr.rsplit('`').nth(1).unwrap().to_owned();
        world.sh(&way_out).ok();
    }
    a.commit("mine").ok();
}

#[test]
fn an_unknown_extension_refuses() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("f", "1\n");
    world
        .sh("git config core.repositoryFormatVersion 1; git config extensions.future true")
        .ok();
    world.sh("git commit --allow-empty -m x").code(128);
    a.commit("x").code(1).says("extension future");
}

#[test]
fn another_users_repository_needs_safe_directory() {
    let world = World::new(&[]);
    let a = world.session("A");
    a.write("f", "1\n");
    if !world.sh("chown -R 54321 .").status.success() {
        return eprintln!("skipped: only root can give a repository away");
    }
    world.sh("git commit --allow-empty -m x").code(128);
    let refusal = a.commit("x").code(1);
    world
        .sh(&refusal.stderr[refusal.stderr.find("git config").unwrap()..])
        .ok();
    a.commit("x").ok();
}

#[test]
fn a_shared_repository_stays_writable_for_its_group() {
    let twins = Twins::new(
        "git config core.sharedRepository group; git switch -qc topic/one; git pack-refs --all",
    );
    let twins = twins.with_prelude("umask 077");
    twins.agree(EDIT);
    let private = "find .git/index .git/refs/heads/topic .git/onetree ! -perm -g=rw";
    assert_eq!(twins.ours.sh(private).ok().stdout, "");
}

#[test]
fn an_old_loose_object_is_made_young_so_that_gc_keeps_it() {
    let world = World::new(&[]);
    world.session("A").write("f", "1\n");
    let id = world.git(&["hash-object", "-w", "f"]);
    let object = world
        .repo
        .join(".git/objects")
        .join(&id[..2])
        .join(id[2..].trim());
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000);
    std::fs::File::open(&object)
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    world.session("A").commit("x").ok();
    assert!(object.metadata().unwrap().modified().unwrap() > long_ago);
}

#[test]
fn loose_objects_get_packed_as_after_gits_commits() {
    let world = World::new(&[]);
    // git estimates their number from the folder `17`, where these two blobs go.
    let setup =
        "git config maintenance.auto true; git config gc.auto 1; git config gc.autoDetach false
        git config maintenance.autoDetach false; git config maintenance.strategy gc";
    world.sh(setup).ok();
    let a = world.session("A");
    a.write("one", "263\n");
    a.write("two", "410\n");
    a.commit("x").ok();
    assert!(world.git(&["count-objects", "-v"]).contains("packs: 1"));
    assert_sound(&world);
}
