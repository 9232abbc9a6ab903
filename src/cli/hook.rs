//! `onetree hook`. Engines read a failing exit status as a denial, so this one never fails.

use std::{env, io, panic};

use clap::ValueEnum;

use super::out;
use crate::engine::{Protocol, Reply};
use crate::error::Error;

/// The protocol of an exact `onetree hook ENGINE`, which is too frequent to pay for the full parser.
pub fn plain_call() -> Option<Protocol> {
    match &env::args_os().skip(1).take(3).collect::<Vec<_>>()[..] {
        [verb, engine] if verb == "hook" => Protocol::from_str(engine.to_str()?, false).ok(),
        _ => None,
    }
}

pub fn run(protocol: Protocol) {
    let reply = panic::catch_unwind(|| protocol.answer(io::stdin().lock()));
    print(
        reply.unwrap_or_else(|_| {
            protocol.failure(Error::new("the hook panicked; please report it"))
        }),
    );
}

/// Exits as clap does, except for a hook, whose arguments may be those of a newer onetree.
pub fn exit_for(usage: &clap::Error) -> ! {
    if !usage.use_stderr() || env::args_os().nth(1).is_none_or(|verb| verb != "hook") {
        usage.exit();
    }
    let _ = usage.print();
    let _ = out::bytes(b"{}\n");
    std::process::exit(0)
}

fn print(Reply { json, problems }: Reply) {
    problems.iter().for_each(out::warn);
    let _ = out::bytes((json + "\n").as_bytes());
}
