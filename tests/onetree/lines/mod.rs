//! Ownership by line, as users meet it.

mod chains;
mod formatters;
mod history;
mod model;
mod sequels;
mod splitting;
