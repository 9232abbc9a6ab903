//! `onetree doctor`: one line a check, and a fix under each that fails.

use std::collections::BTreeSet;
use std::path::Path;

use super::context;
use super::out::{self, GREEN, RED, YELLOW};
use crate::config::{self, Config, Feature};
use crate::debug::OrLog;
use crate::engine::setup::{Scope, health};
use crate::engine::{self, Engine};
use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::ledger::{FileRecord, Image, Ledger};
use crate::observe::trace;
use crate::path::RepoPath;
use crate::time::{self, Timestamp};
use crate::work::Work;
use crate::work::snapshot::Copies;
use crate::{call, text};

/// How many files a check names.
const NAMES: usize = 5;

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
    // Otherwise a check above has said why nothing is recorded.
    if let Some(work) = checkout.and_then(|it| call::open_if_on(it.clone()).or_log()?) {
        checks.push(("evidence", Ok(Finding::Good(trace::explain(&work)))));
        checks.extend([("copies", copies(&work)), ("state", state(&work))]);
    }
    let agents: Vec<_> = Engine::all()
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

/// Reads every copy that a record names, and mends those that it can.
fn copies(work: &Work) -> Result<Finding> {
    let (ledger, images) = (work.ledger(), work.images());
    let removals = ledger.history()?.removals.into_iter();
    let mut records: Vec<_> = removals
        .map(|(path, it)| (path, FileRecord::Removal(it)))
        .collect();
    for path in ledger.paths() {
        records.extend(
            ledger
                .file(&path)
                .into_iter()
                .map(|(_, it)| (path.clone(), it)),
        );
    }
    let ids = records
        .iter()
        .flat_map(|(path, it)| it.images().into_iter().map(move |id| (id, path)));
    let mut damaged: BTreeSet<_> = ids.collect();
    let names = |copies: &BTreeSet<(_, &RepoPath)>| {
        let paths: BTreeSet<_> = copies.iter().map(|(_, path)| path.to_string()).collect();
        text::list(paths, NAMES)
    };
    damaged.retain(|(id, _)| images.get(*id).is_err());
    if damaged.is_empty() {
        return Ok(Finding::Good("none is damaged".to_owned()));
    }
    let found = names(&damaged);
    images.reindex()?;
    for (_, path) in &damaged {
        images.capture(&work.checkout().absolute(path)).or_log();
    }
    damaged.retain(|(id, _)| images.get(*id).is_err());
    if damaged.is_empty() {
        return Ok(Finding::Note(format!(
            "saved again what was damaged of {found}"
        )));
    }
    let lost = format!(
        "damaged, and cannot be restored: versions of {}",
        names(&damaged)
    );
    Err(Error::new(lost).hint("`onetree claim PATH` takes back lines that are now the user's"))
}

/// The size of the ledger's folder, and the uncommitted files of which it has no copy.
fn state(work: &Work) -> Result<Finding> {
    let files = work.snapshot(Copies::Save)?.files.into_iter();
    let (paths, sizes): (Vec<_>, Vec<_>) = files
        .filter(|(_, file)| matches!(file.image, Image::Large { .. }))
        .map(|(path, file)| (path.to_string(), file.stamp.size))
        .unzip();
    let megabytes = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
    let size = megabytes(size_of_tree(work.ledger().home()));
    if paths.is_empty() {
        return Ok(Finding::Good(format!(
            "{size}; every uncommitted file has a copy"
        )));
    }
    let (count, bulk) = (
        text::count(paths.len(), "file"),
        megabytes(sizes.iter().sum()),
    );
    let names = text::list(paths, NAMES);
    Ok(Finding::Note(format!(
        "{size}; no copy of {count} ({bulk}): {names}"
    )))
}

fn size_of_tree(path: &Path) -> u64 {
    let inside = path.read_dir().into_iter().flatten().flatten();
    let own = path.symlink_metadata().map_or(0, |it| it.len());
    own + inside.map(|it| size_of_tree(&it.path())).sum::<u64>()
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
