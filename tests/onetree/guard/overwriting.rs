use super::*;
use crate::common::ONETREE;

const OLD_COPY: &str = "b\nsomething else\n";

#[test]
fn a_stale_whole_file_write_is_refused_once() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    let write = || a.command(ONETREE).args(["write", "b.txt"]).feed(OLD_COPY);
    write().code(1).says("«B»").says("Read the file again");
    assert_eq!(world.read("b.txt"), "b\nby B\n");
    write().ok();

    b.write("b.txt", "b\nby B, again\n");
    let call = json!({"writes": ["b.txt"], "content": OLD_COPY});
    let answer = a.hook("before", call.clone());
    assert_eq!(suggestion(answer["refuse"].as_str().unwrap()), "cat b.txt");
    assert!(a.hook("before", call).get("refuse").is_none());
}

#[test]
fn so_is_one_by_heredoc() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    let command = format!("cat > ../b.txt <<'EOF'\n{OLD_COPY}EOF");
    follow(&a.at("src"), &command).says("by B");
    all_allowed(&a.at("src"), &[&command]);
}

#[test]
fn a_whole_file_write_that_keeps_their_lines_runs() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    a.command(ONETREE)
        .args(["write", "b.txt"])
        .feed("first\nb\nby B\n")
        .ok();
    a.command(ONETREE)
        .args(["write", "a.txt"])
        .feed("anything\n")
        .ok();
    all_allowed(
        &a,
        &[
            "cat >> src/d.txt <<E\nmore\nE",
            "cat > src/d.txt <<E\nd\nby B\nmore\nE",
        ],
    );
}

#[test]
fn so_is_any_whose_content_does_not_come_from_the_file() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    world.save("../old/b.txt", OLD_COPY);
    world.save("../newer.txt", "b\nby B\nmore\n");
    all_refused_once(
        &a,
        "b.txt would erase uncommitted changes of «B»",
        &[
            "cp ../old/b.txt b.txt",
            "mv ../old/b.txt .",
            "cp -r ../old/. .",
            "generate > b.txt",
            "> b.txt",
            "generate > t && mv t b.txt",
            "truncate -s0 b.txt",
            "curl -o b.txt localhost",
        ],
    );
    all_allowed(
        &a,
        &[
            "cp ../newer.txt b.txt",
            "cp -n ../old/b.txt b.txt",
            "sed s/b/c/ b.txt > t && mv t b.txt",
            "sort b.txt | sponge b.txt",
            "sort -o b.txt b.txt",
            "generate > a.txt",
            "printf '%s\\n' b 'by B' more > b.txt",
            "generate >> b.txt",
            "mv b.txt moved",
        ],
    );
}

#[test]
fn what_git_has_stored_does_not_take_a_neighbours_place() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    for command in [
        "git show HEAD:b.txt > b.txt",
        "git cat-file blob :b.txt > b.txt",
        "git diff | git apply -R",
        "git diff HEAD -- src | patch -R -p1",
        "git archive HEAD | tar x",
        "git read-tree --reset -u HEAD",
        "git checkout-index -af",
        "git checkout -- $(git diff --name-only)",
        "git ls-files -z -m | xargs -0 git restore",
        "git diff --name-only | grep src | xargs -I{} git checkout {}",
        "git status -s | cut -c4- | while read -r f; do rm \"$f\"; done",
        "for f in $(git ls-files -o); do rm $f; done",
        "rtk git reset --hard",
        "apply_patch <<E\n*** Begin Patch\n*** Delete File: src/new.txt\n*** End Patch\nE",
    ] {
        all_refused(
            &a,
            "would remove uncommitted work of «B»",
            &[command, command],
        );
    }
    all_allowed(
        &a,
        &[
            "git show HEAD:a.txt > a.txt",
            "git show HEAD:b.txt > ../b.txt",
            "git diff a.txt | git apply -R",
            "git diff --name-only | grep a.txt | xargs git checkout",
            "git diff --name-only | xargs wc -l",
        ],
    );
}

#[test]
fn a_stale_write_does_not_undo_a_fresh_commit() {
    let world = World::new(&START);
    let (a, b) = both_have_work(&world);
    b.commit("by B").ok();
    let write = |text| a.command(ONETREE).args(["write", "b.txt"]).feed(text);
    write(OLD_COPY)
        .code(1)
        .says("would undo a recent commit of «B»");
    write("b\nby B\nsomething else\n").ok();
}

#[test]
fn the_users_line_counts_although_all_around_it_goes_too() {
    let text = String::from_iter((0..20).map(|n| format!("def f{n}():\n    return {n}\n")));
    let world = World::new(&[("m.py", &text)]);
    world.save("m.py", format!("LIMIT = 1\n{text}"));
    all_refused_once(&world.session("A"), "the user", &["echo x > m.py"]);
}

#[test]
fn a_file_that_has_been_moved_away_may_be_made_again() {
    let world = World::new(&START);
    let (a, _) = both_have_work(&world);
    world.save("../old/d.txt", "d\n");
    all_allowed(
        &a,
        &[
            "git mv b.txt e.txt && echo new > b.txt",
            "rsync -an ../old/ src/",
        ],
    );
    all_refused(
        &a,
        "«B»",
        &["mv b.txt .. && echo new > b.txt", "rsync -a ../old/ src/"],
    );
}
