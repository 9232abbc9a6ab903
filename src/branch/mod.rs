//! A branch for each session, and the other changes to the shared branch's unpushed commits.
//!
//! Every commit lands on the shared branch. A session's branch is worked out from there: its
//! commits, replayed on a base. So whatever is interrupted is put right by working it out again.

mod absorbed;
mod amend;
mod arrival;
mod copies;
mod earlier;
mod follow;
mod local;
mod make;
mod merges;
mod names;
mod others_switch;
mod remote;
mod review;
mod rewrite;
mod store;
mod switch;
mod switch_back;
mod take_over;
mod total;
mod uncommit;

pub use absorbed::{TakenOut, taken_out};
pub use amend::{amend, amendable};
pub use arrival::Incoming;
pub use earlier::Earlier;
pub use follow::{Basing, Followed, Follower, catch_up, note_plain_pushes, note_pushed};
pub use local::{Local, describe, is_own, recent, whose};
pub use make::{Wanted, back_to_shared, make};
pub use merges::own_change;
pub use names::free_name;
pub use others_switch::{Switch, command_onto};
pub use remote::{Remote, is_default_branch};
pub use review::{Fate, Review, Tips, review, taken_off};
pub use rewrite::{check_no_operation, keep_owners};
pub use store::{Base, Branch, Branches, Carried};
pub use switch::check_following;
pub use switch_back::way_back;
pub use take_over::{TakenOver, take_commit, take_over};
pub use total::total;
pub use uncommit::uncommit;
