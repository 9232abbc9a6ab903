//! onetree lets several coding agents and a person work in one git checkout.
//!
//! A harness reports each shell command and edit through [`call::before`] and [`call::after`].
//! `docs/architecture.md` shows how the modules stack.

pub mod cache;
pub mod call;
pub mod cli;
pub mod commit;
pub mod config;
pub mod engine;
pub mod error;
pub mod files;
pub mod git;
pub mod guard;
pub mod identity;
pub mod ledger;
pub mod limits;
pub mod notice;
pub mod observe;
pub mod ownership;
pub mod path;
pub mod process;
pub mod pull;
pub mod session;
pub mod shell;
pub mod text;
pub mod time;
pub mod view;
pub mod work;
