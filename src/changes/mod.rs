//! What can be done with the uncommitted changes of a checkout, owner by owner. One file a verb.

mod answers;
mod by_number;
mod candidates;
mod claim;
mod diff;
mod discard;
mod drafts;
mod expected;
mod needs;
pub mod nested;
mod offer;
mod omission;
mod question;
mod request;
mod restaging;
mod restore;
mod scripted;
mod select;
mod staging;
mod status;
mod wiped;

pub use answers::staged_by;
pub use claim::{claim, give_up, hand_over};
pub use diff::{DiffStyle, diff};
pub use discard::discard;
pub use drafts::wrote;
pub use needs::between::lack;
pub use offer::{Offer, Substitute, Typed};
pub use omission::Omission;
pub use request::Request;
pub use restore::{Missing, Restorer, history_of_removals, is_back, missing, restore, saved_copy};
pub use scripted::is_onetree_commit;
pub use select::{Change, Selected, Taken, select, select_whole};
pub use staging::note_staging;
pub use status::{FileStatus, status, status_in};
