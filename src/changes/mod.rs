//! What can be done with the uncommitted changes of a checkout, owner by owner. One file a verb.

mod claim;
mod diff;
mod discard;
mod restore;
mod select;
mod status;
mod stop;

pub use claim::{claim, hand_over};
pub use diff::{DiffStyle, diff};
pub use discard::discard;
pub use restore::{Missing, Restorer, history_of_removals, is_back, missing, restore, saved_copy};
pub use select::{Request, Selected, record_commit, record_landing, select};
pub use status::{FileStatus, status};
