use super::*;

fn binary(byte: u8) -> Version {
    Version::of(Mode::File, vec![0, byte])
}

#[test]
fn no_fragment_of_a_new_file_is_committed() {
    let mut file = File::holding("f", Version::Absent);
    file.write("A", "one\ntwo\n");
    file.write("B", "one\ntwo\nthree\n");
    let stop = file.stop("B");
    assert_eq!((stop.first, stop.can_take), (owners("A"), false));
    assert_eq!(file.choose("B", OnDoubt::Leave, false), Ok(Version::Absent));
    assert!(file.choose("A", OnDoubt::Stop, true).is_err());
    assert_eq!(file.choose("A", OnDoubt::Take, true), Ok(Version::Absent));
    assert_eq!(file.commit("A"), "one\ntwo\n");
    assert_eq!(file.summary(), "B+1-0");
}

#[test]
fn an_empty_new_file_goes_with_its_first_lines() {
    let mut file = File::holding("f", Version::Absent);
    file.write("user", "");
    assert_eq!(file.summary(), "user+0-0");
    file.write("A", "a\n");
    assert_eq!(file.commit("A"), "a\n");
}

#[test]
fn a_deletion_has_an_owner_and_undoing_it_brings_back_the_others() {
    let mut file = File::new("f", "j\nk\nz\n");
    file.write("A", "k\nz\na\n");
    assert_eq!(file.put("B", Version::Absent).removed, owners("A"));
    assert_eq!(file.summary(), "B+0-3");
    assert_eq!(file.clone().commit("B"), "Absent");
    assert_eq!(file.write("C", "k\nz\na\n").removed, owners("B"));
    assert_eq!(file.summary(), "A+1-1");
}

#[test]
fn a_mode_is_owned_apart_from_the_lines() {
    let executable = |text: &str| Version::of(Mode::Executable, text.into());
    let mut file = File::new("f", "k\n");
    file.put("A", executable("k\n"));
    file.put("B", executable("k\nb\n"));
    assert_eq!(
        file.choose("A", OnDoubt::Stop, false),
        Ok(executable("k\n"))
    );
    assert_eq!(file.choose("B", OnDoubt::Stop, false), Ok(text("k\nb\n")));
    file.discard("A");
    assert_eq!(file.disk, text("k\nb\n"));
}

#[test]
fn a_binary_file_with_two_writers_is_shared() {
    let mut file = File::holding("f", binary(0));
    file.put("A", binary(1));
    file.put("A", binary(2));
    assert_eq!(file.summary(), "A+0-0");
    assert_eq!(file.put("B", binary(3)).removed, owners("A"));
    for name in ["A", "B"] {
        assert!(file.stop(name).first.is_empty());
        assert_eq!(file.choose(name, OnDoubt::Take, false), Ok(binary(3)));
    }
    file.put("B", binary(2));
    assert_eq!(file.summary(), "A+0-0");
}

#[test]
fn a_symlink_is_its_last_writers() {
    let link = |target: &str| Version::of(Mode::Symlink, target.into());
    let mut file = File::new("f", "k\n");
    file.put("A", link("a"));
    assert_eq!(file.put("B", link("b")).removed, owners("A"));
    file.commit("B");
    assert_eq!(file.head, link("b"));
}

#[test]
fn a_rename_carries_the_owners_along() {
    let mut source = File::new("old", "limit = 1\nk\n");
    source.edit("A", "= 1", "= 2");
    let mut file = File::holding("new", Version::Absent);
    file.disk = source.disk.clone();
    file.step(owner("B").into(), "user", Some(&source.weave));
    assert_eq!(file.stop("A").first, owners("B"));
    assert_eq!(file.commit("B"), "limit = 1\nk\n");
    assert_eq!(file.commit("A"), "limit = 2\nk\n");

    let mut source = File::holding("old", Version::Absent);
    source.write("A", "a\n");
    let mut file = File::holding("new", Version::Absent);
    file.disk = source.disk.clone();
    file.step(owner("B").into(), "user", Some(&source.weave));
    assert_eq!(file.summary(), "A+1-0");
}

#[test]
fn a_restored_copy_names_the_owners_of_its_lines() {
    let mut copy = File::new("f", "k\n");
    copy.write("A", "k\na\n");
    let mut file = File::new("f", "other\nk\n");
    file.disk = text("b\nother\nk\na\n");
    file.step(owner("B").into(), "user", Some(&copy.weave));
    assert_eq!(file.summary(), "A+1-0 B+1-0");
}
