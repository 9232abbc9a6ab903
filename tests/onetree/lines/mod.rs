//! Ownership by line, as users meet it.

mod chains;
mod model;
