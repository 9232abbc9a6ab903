//! `onetree doctor`: one line a check, and a fix under each that fails.

use super::context;
use super::out::{self, GREEN, RED, YELLOW};
use crate::config::{self, Config, Feature};
use crate::engine::setup::{Scope, health};
use crate::engine::{self, Engine};
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::ledger::Ledger;
use crate::observe::trace;
use crate::time::{self, Timestamp};
use crate::{call, text};

/// A check that did not fail.
enum Finding {
    Good(String),
    /// Worth knowing, but it may be what the user wants.
    Note(String),
}

pub fn run() -> Result<()> {
    let checkout = Checkout::discover(&context::current_dir()?);
    let checkout = checkout.as_ref();
    let mut checks = vec![
        ("binary", binary()),
        ("config", settings(checkout)),
        ("ledger", ledger(checkout)),
    ];
    checks.extend(checkout.and_then(evidence).map(|it| ("evidence", Ok(it))));
    let agents: Vec<_> = Engine::ALL
        .into_iter()
        .flat_map(|engine| agent(engine, checkout))
        .collect();
    if agents.is_empty() {
        let none = "no agent found; `onetree install --help` lists those that it can connect";
        checks.push(("agents", Ok(Finding::Note(none.to_owned()))));
    }
    checks.extend(agents);

    for (subject, check) in &checks {
        let (style, verdict, detail) = match check {
            Ok(Finding::Good(detail)) => (GREEN, "ok", detail.as_str()),
            Ok(Finding::Note(detail)) => (YELLOW, "note", detail.as_str()),
            Err(error) => (RED, "FAIL", error.message()),
        };
        out::answer(format_args!(
            "{style}{verdict:4}{style:#}  {subject:11}  {detail}\n"
        ))?;
        for fix in check.as_ref().err().map_or(&[][..], Error::hints) {
            out::answer(format_args!("{:19}fix: {fix}\n", ""))?;
        }
    }
    match checks.iter().filter(|(_, check)| check.is_err()).count() {
        0 => Ok(()),
        failed => Err(Error::new(format!(
            "{} failed",
            text::count(failed, "check")
        ))),
    }
}

fn binary() -> Result<Finding> {
    let path = text::plain_path(&health::binary()?);
    Ok(Finding::Good(format!(
        "{path}, version {}",
        env!("CARGO_PKG_VERSION")
    )))
}

fn settings(checkout: Option<&Checkout>) -> Result<Finding> {
    let config = Config::load(checkout.map(|checkout| checkout.root.as_path()))?;
    if !config.is_on(Feature::OneTree) {
        let off = "one_tree is off, so nothing is recorded; `onetree tier` shows where that is set";
        return Ok(Finding::Note(off.to_owned()));
    }
    let file = text::plain_path(&config::user_file()?);
    Ok(Finding::Good(format!(
        "tier {}; your file is {file}",
        config.tier.value
    )))
}

fn ledger(checkout: Option<&Checkout>) -> Result<Finding> {
    let Some(checkout) = checkout else {
        return Ok(Finding::Note(
            "not checked; run this in a git checkout".to_owned(),
        ));
    };
    Repo::open(checkout)?;
    let mut ledger = Ledger::open(checkout)?;
    drop(ledger.hold()?);
    ledger.check_files();
    if let Some(warning) = ledger.warnings().into_iter().next() {
        return Err(warning);
    }
    let home = text::plain_path(ledger.home());
    Ok(if ledger.is_spooling() {
        Finding::Note(format!(
            "{home} is read-only here, as in a sandbox; records go to a spool"
        ))
    } else {
        Finding::Good(home)
    })
}

/// `None` where another check has said why nothing is recorded.
fn evidence(checkout: &Checkout) -> Option<Finding> {
    let work = call::open_if_on(checkout.clone()).ok()??;
    Some(Finding::Good(trace::explain(&work)))
}

/// A check for each file that connects the engine; none for an engine that the user does not have.
fn agent(engine: Engine, checkout: Option<&Checkout>) -> Vec<(&'static str, Result<Finding>)> {
    let root = checkout.map(|checkout| checkout.root.as_path());
    let checks = match health::connections(engine, root) {
        Err(error) => vec![Err(error)],
        Ok(none) if none.is_empty() && engine.is_found() => {
            let fix = format!("run `{}`", Scope::User.command("install", engine));
            vec![Err(Error::new("found, but not connected").hint(fix))]
        }
        Ok(connections) => connections
            .iter()
            .map(|connection| {
                connection
                    .check(root)
                    .map(|()| calls(engine, &text::plain_path(&connection.file)))
            })
            .collect(),
    };
    checks
        .into_iter()
        .map(|check| (engine.title(), check))
        .collect()
}

fn calls(engine: Engine, file: &str) -> Finding {
    match engine::last_heard(engine).map(|then| time::ago(Timestamp::now().since(then))) {
        Some(ago) => Finding::Good(format!("connected in {file}; last called {ago}")),
        None => Finding::Note(format!(
            "connected in {file}, but has not called yet; restart it and have it run a command"
        )),
    }
}
