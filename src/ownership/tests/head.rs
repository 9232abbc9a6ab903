use super::*;

/// A replaced one line and added two; B added one.
fn two_owners() -> File {
    let mut file = File::new("f", "top\nlimit = 1\nmid\nend\n");
    file.write("A", "top\nlimit = 2\nmid\na1\na2\nend\n");
    file.edit("B", "a2\n", "a2\nb\n");
    file
}

fn both(file: &mut File, by: &str, head: &str, disk: &str) -> Outcome {
    (file.head, file.disk) = (text(head), text(disk));
    file.step(owner(by).into(), by, None)
}

#[test]
fn a_plain_commit_of_all_or_part() {
    let mut file = two_owners();
    assert_eq!(
        file.move_head("user", "top\nlimit = 1\nmid\na1\nb\nend\n")
            .committed,
        owners("A B")
    );
    assert_eq!(file.summary(), "A+2-1");
    assert_eq!(
        file.move_head("user", &show(&file.disk)).committed,
        owners("A")
    );
    assert!(file.weave.is_clean() && !file.weave.has_tombstones());
}

#[test]
fn a_pull_under_uncommitted_work() {
    let mut file = two_owners();
    let head = "up\ntop\nlimit = 1\nend\nup2\n";
    let outcome = both(
        &mut file,
        "C",
        head,
        "up\ntop\nlimit = 2\na1\na2\nb\nend\nup2\n",
    );
    assert_eq!(
        (outcome.removed, file.summary()),
        (vec![], "A+3-1 B+1-0".into())
    );
    assert_eq!(file.part("B"), "up\ntop\nlimit = 1\nb\nend\nup2\n");
}

#[test]
fn a_pull_right_below_deleted_lines_leaves_no_work() {
    let mut file = File::new("f", "top\nold\nend\n");
    file.edit("A", "old\n", "");
    both(&mut file, "user", "top\nold\nup\nend\n", "top\nup\nend\n");
    assert_eq!(file.summary(), "A+0-1");
}

#[test]
fn a_soft_reset_gives_the_lines_to_their_committer_as_first_writer() {
    let mut file = File::new("f", "top\nfn a() {\n}\nlimit = 2\n");
    file.edit("B", "{\n", "{\n  b();\n");
    file.move_head("A", "top\nlimit = 1\n");
    assert_eq!(file.summary(), "A+3-1 B+1-0 shared");
    assert_eq!(file.commit("A"), "top\nfn a() {\n}\nlimit = 2\n");
}

#[test]
fn an_amend_that_drops_a_line_and_takes_another() {
    let mut file = two_owners();
    file.move_head("C", "limit = 1\nmid\nb\nend\n");
    assert_eq!(file.summary(), "A+3-1 C+1-0");
}

#[test]
fn of_two_equal_lines_the_committers_is_committed() {
    for (by, left) in [("A", "B+1-0"), ("B", "A+1-0")] {
        let mut file = File::new("f", "k\n");
        file.write("A", "k\nx\n");
        file.write("B", "k\nx\nx\n");
        assert_eq!(file.clone().move_head(by, "k\nx\n").committed, owners(by));
        both(&mut file, by, "up\nk\nx\n", "up\nk\nx\nx\n");
        assert_eq!(file.summary(), left);
    }
}

#[test]
fn a_hard_reset_removes_what_it_does_not_commit() {
    let mut file = two_owners();
    let other = "top\nlimit = 7\nmid\nb\nend\n";
    let outcome = both(&mut file, "C", other, other);
    assert_eq!(outcome.removed, owners("A"));
    assert!(outcome.committed.contains(&owner("B")));
}

#[test]
fn lines_committed_and_then_deleted_unseen_are_no_loss() {
    let mut file = two_owners();
    let outcome = both(
        &mut file,
        "user",
        "top\nlimit = 2\nmid\na1\nend\n",
        "top\nlimit = 2\nmid\na2\nb\nend\n",
    );
    assert_eq!(
        (outcome.removed, file.summary()),
        (vec![], "A+1-0 B+1-0 user+0-1".into())
    );
}

#[test]
fn lines_touched_up_and_committed_by_the_user_are_no_loss() {
    let mut file = two_owners();
    let all = show(&file.disk).replace("= 2", "= 22");
    assert_eq!(both(&mut file, "user", &all, &all).removed, []);
}

#[test]
fn a_plain_commit_of_a_rewrite_settles_it() {
    let mut file = two_owners();
    file.edit("B", "= 2", "= 3");
    file.move_head("user", "top\nlimit = 3\nmid\nend\n");
    assert_eq!(file.summary(), "A+2-0 B+1-0");
}

#[test]
fn a_stash_and_its_pop_change_no_owner() {
    let mut file = two_owners();
    file.edit("B", "= 2", "= 3");
    let (before, disk) = (file.summary(), show(&file.disk));
    for by in ["A", "C", "user"] {
        assert_eq!(file.put(by, file.head.clone()).removed, owners("A B"));
        assert!(file.weave.has_tombstones());
        assert_eq!(file.write("D", &disk), Outcome::default());
        assert_eq!(file.summary(), before);
    }
    file.put("C", file.head.clone());
    let pulled = show(&file.head).replace("top", "up");
    both(&mut file, "C", &pulled, &pulled);
    file.write("C", &format!("{}c\n", disk.replace("top", "up")));
    assert_eq!(file.summary(), "A+3-1 B+2-1 C+1-0 shared");
    assert_eq!(file.part("A"), "up\nlimit = 2\nmid\na1\na2\nend\n");
}

#[test]
fn what_was_discarded_belongs_to_whoever_writes_it_again() {
    let mut file = File::new("f", "k\n");
    file.write("A", "k\nfix\n");
    file.discard("A");
    file.weave.forget(&owner("A"));
    file.write("B", "k\nfix\n");
    assert_eq!(file.summary(), "B+1-0");
}

#[test]
fn tombstones_are_bounded() {
    let mut file = File::new("f", "k\n");
    for round in 0..50 {
        file.write("A", &format!("k\nline {round}\n"));
        file.write("B", "k\n");
    }
    assert_eq!(file.weave.runs.len(), 1 + crate::limits::TOMBSTONE_STEPS);
}
