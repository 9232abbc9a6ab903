//! `onetree install`.

use super::args::Connect;
use super::{context, out};
use crate::engine::Engine;
use crate::engine::setup::{Connection, Scope, health};
use crate::error::{Error, Result};
use crate::text;

pub fn run(args: &Connect) -> Result<()> {
    let scope = scope(args)?;
    let program = scope.program()?;
    let engines = chosen(args, Engine::is_found);
    if engines.is_empty() {
        return Err(Error::new("found no agent that onetree knows")
            .hint("name the agent to connect, as in `onetree install claude`"));
    }
    let connected = each(&engines, |engine| {
        connect(engine, &scope, &program, args.dry_run)
    });
    if let Err(problem) = health::binary() {
        out::warn(&problem);
    }
    connected
}

fn connect(engine: Engine, scope: &Scope, program: &str, dry_run: bool) -> Result<()> {
    let connection = Connection::read(engine, scope)?;
    let (title, file) = (engine.title(), text::plain_path(&connection.file));
    match connection.to_install(program)? {
        None => out::answer(format_args!("{title} is already connected in {file}\n"))?,
        Some(_) if dry_run => {
            return out::answer(format_args!("would connect {title} in {file}\n"));
        }
        Some(change) => {
            connection.apply(&change)?;
            out::answer(format_args!("connected {title} in {file}\n"))?;
            out::answer(format_args!("  to do: {}\n", connection.next_step()))?;
        }
    }
    match Connection::read(engine, scope)?.check(scope.root()) {
        Ok(()) => Ok(()),
        Err(obstacle) => out::answer(format_args!("  to do: {obstacle}\n")),
    }
}

pub fn scope(args: &Connect) -> Result<Scope> {
    if !args.project {
        return Ok(Scope::User);
    }
    Ok(Scope::Project(
        context::checkout(&context::current_dir()?)?.root,
    ))
}

/// The engines that were named, or else those that `by_default` picks.
pub fn chosen(args: &Connect, by_default: fn(Engine) -> bool) -> Vec<Engine> {
    let is_chosen = |engine: &Engine| match &args.engines[..] {
        [] => by_default(*engine),
        named => named.contains(engine),
    };
    Engine::all().filter(is_chosen).collect()
}

/// One engine's failure does not stop the others.
pub fn each(engines: &[Engine], mut step: impl FnMut(Engine) -> Result<()>) -> Result<()> {
    let mut failures: Vec<_> = engines
        .iter()
        .filter_map(|engine| step(*engine).err())
        .collect();
    let last = failures.pop();
    failures.iter().for_each(out::error);
    last.map_or(Ok(()), Err)
}
