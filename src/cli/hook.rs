//! `onetree hook`. Engines read a failing exit status as a denial, so this one never fails.

use std::{env, io};

use clap::ValueEnum;

use super::out;
use crate::debug::OrLog;
use crate::engine::{Protocol, Reply};
use crate::error::{Error, catch_panic};

/// The protocol of an exact `onetree hook ENGINE`, which is too frequent to pay for the full parser.
pub fn plain_call() -> Option<Protocol> {
    match &env::args_os().skip(1).take(3).collect::<Vec<_>>()[..] {
        [verb, engine] if verb == "hook" => Protocol::from_str(engine.to_str()?, false).ok(),
        _ => None,
    }
}

pub fn run(protocol: Protocol) {
    let Reply { json, problems } = catch_panic(|| protocol.answer(io::stdin().lock()))
        .unwrap_or_else(|| protocol.failure(Error::new("the hook panicked; please report it")));
    problems.iter().for_each(out::warn);
    out::bytes((json + "\n").as_bytes()).or_log();
}

/// Exits as clap does, except for a hook, whose arguments may be those of a newer onetree.
pub fn exit_for(usage: &clap::Error) -> ! {
    if !usage.use_stderr() || env::args_os().nth(1).is_none_or(|verb| verb != "hook") {
        usage.exit();
    }
    usage.print().or_log();
    out::bytes(b"{}\n").or_log();
    std::process::exit(0)
}
