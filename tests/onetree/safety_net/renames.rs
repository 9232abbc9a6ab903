//! A rename keeps owners and is no loss, but what is done to the file afterwards can be one.

use std::time::Duration;

use serde_json::json;

use super::listed;
use crate::common::{World, under_both_observers};

under_both_observers! {
    fn an_overwrite_after_a_move_is_a_loss(observer) {
        let world = observer.world(&[("a", "1\n"), ("b", "other\n")]);
        let (a, b) = (world.session("A"), world.session("B"));
        a.write("a", "1\nby a\n");
        b.onetree(&["run", "--force", "-c", "mv a c && cp b c"]).ok().says("work of «A»");
        a.run("true").says("removed from c");
        a.onetree(&["restore"]);
        assert!(world.read("c").contains("by a\n") || listed(&a).contains("saved as"));
    }
}

#[test]
fn the_users_renames_keep_owners_in_any_order() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("old/one", "alike\n");
    b.write("old/two", "alike\n");
    a.write("first", "1\n2\n");
    world.sh("mv old new; mv first second").ok();
    a.edit("second", "2\n", "2\n3\n");
    assert_eq!(world.owners(), ["new/one: A", "new/two: B", "second: A"]);
    world.sh("mv new old").ok();
    assert_eq!(world.owners(), ["old/one: A", "old/two: B", "second: A"]);
    assert_eq!(listed(&a), "");
}

#[test]
fn a_slow_commands_rename_is_no_loss() {
    let world = World::new(&[]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.write("from", "1\n");
    let (tests, rename) = (
        json!({"command": "make"}),
        json!({"command": "mv from to && make"}),
    );
    a.hook("before", tests.clone());
    b.hook("before", rename.clone());
    world.sh("mv from to").ok();
    world.pass(Duration::from_mins(1));
    assert_eq!(a.hook("after", tests), json!({}));
    b.hook("after", rename);
    assert_eq!(
        (world.owners(), listed(&a)),
        (vec!["to: A".to_owned()], String::new())
    );
}
