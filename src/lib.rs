//! onetree lets several coding agents and a person work in one git checkout.
//!
//! A harness reports each shell command and edit through [`call::before`] and [`call::after`].
//! Those, their types in [`call`], [`session::Caller`] and [`error`] are the library's interface.
//! The other modules may change in any release; `docs/architecture.md` shows how they stack.

mod cache;
pub mod call;
pub mod cli;
mod commit;
pub mod config;
mod debug;
mod engine;
pub mod error;
mod file_owner;
mod files;
pub mod git;
mod guard;
mod identity;
pub mod ledger;
pub mod limits;
pub mod notice;
pub mod observe;
pub mod ownership;
pub mod path;
pub mod process;
mod pull;
pub mod session;
pub mod shell;
pub mod text;
pub mod time;
mod view;
pub mod work;
