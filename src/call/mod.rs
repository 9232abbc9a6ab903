//! The one pipeline that `run`, `edit`, `write` and every hook go through.

mod types;

pub use types::{Action, Answer, Call, Described, Done, Edit, Replacement};
