//! The states that a checkout is timed in, and which cases each is worth.
//!
//! In all of them a live neighbour has uncommitted work, since a session alone has it easier.

use std::path::Path;
use std::{env, fs};

use onetree::call::{self, Action, Call, Described, Done, Edit};
use onetree::error::Result;
use onetree::session::{Caller, SessionId};

use crate::measure::Case;
use crate::place::{ME, OTHER, Place, Timed};
use crate::trees::{self, LONG, LONG_LINES, MINE, THEIRS, Tree};
use crate::{hooks, stream, tracing, verbs};

/// Runs [`make_history`], in a process that has the scratch environment.
pub const MAKE_HISTORY: &str = "--make-history";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Observer {
    Scan,
    Trace,
}

pub struct Scene {
    name: &'static str,
    tree: Tree,
    observer: Observer,
    set_up: fn(&mut Place) -> Result<()>,
    pub cases: Vec<Case>,
}

impl Scene {
    pub fn name(&self) -> String {
        format!(
            "{}/{}",
            self.name,
            if self.observer == Observer::Scan {
                "scan"
            } else {
                "trace"
            }
        )
    }

    pub fn prepare(&self) -> Result<Place> {
        let mut place = self.tree.place()?;
        let traces = self.observer == Observer::Trace;
        fs::write(
            place.config_file(),
            format!("[features]\ntrace = {traces}\n"),
        )?;
        (self.set_up)(&mut place)?;
        place.edits(OTHER, &THEIRS)?;
        if traces {
            tracing::check(&place)?;
        }
        Ok(place)
    }
}

pub fn all() -> Vec<Scene> {
    use Observer::{Scan, Trace};
    use Tree::Generated;
    let mut all = Vec::new();
    let mut add = |name, tree, observer, set_up, cases| {
        if observer == Scan || cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            all.push(Scene {
                name,
                tree,
                observer,
                set_up,
                cases,
            });
        }
    };
    let fresh: fn(&mut Place) -> Result<()> = |_| Ok(());
    let everyday = |files, observer| {
        let mut cases = hooks::everyday(files, Some(hooks::GOAL));
        cases.extend(verbs::everyday(files, observer));
        cases
    };
    let real = env::var_os("ONETREE_BENCH_REPO").and_then(|path| std::path::absolute(path).ok());
    for observer in [Scan, Trace] {
        for (name, files) in [("100", 100), ("1k", 1000), ("100k", 100_000)] {
            let mut cases = everyday(Some(files), observer);
            cases.extend(hooks::others().into_iter().chain(verbs::others()));
            // These observe nothing, and are slow.
            if observer == Scan {
                cases.extend(verbs::with_views(files));
                cases.extend(crate::branches::cases(files));
            }
            add(name, Generated(files), observer, fresh, cases);
        }
        if let Some(real) = &real {
            add(
                "real",
                Tree::Cloned(real.clone()),
                observer,
                fresh,
                everyday(None, observer),
            );
        }
        add(
            "1k-uncommitted",
            Generated(20_000),
            observer,
            |place| uncommitted(place, 1000),
            everyday(None, observer),
        );
        add(
            "10k-uncommitted",
            Generated(20_000),
            observer,
            |place| uncommitted(place, 10_000),
            (hooks::everyday(None, Some(hooks::LOADED_GOAL)).into_iter())
                .chain(verbs::everyday(None, observer))
                .collect(),
        );
        add(
            "32-sessions",
            Generated(1000),
            observer,
            sessions,
            everyday(None, observer),
        );
        add(
            "stream",
            Generated(20_000),
            observer,
            stream::set_up,
            stream::cases(observer),
        );
    }
    add(
        "100k-calls",
        Generated(1000),
        Scan,
        history,
        everyday(None, Scan),
    );
    let long = hooks::everyday(None, None)
        .into_iter()
        .chain(verbs::everyday(None, Scan));
    add("long-file", Generated(100), Scan, long_file, long.collect());
    add(
        "work",
        Generated(100),
        Trace,
        tracing::set_up,
        tracing::cases(),
    );
    all
}

/// The neighbour has changed this many files.
pub fn uncommitted(place: &Place, files: usize) -> Result<()> {
    let paths: Vec<String> = (0..files).map(trees::path).collect();
    paths
        .chunks(500)
        .try_for_each(|some| place.edits(OTHER, some))
}

fn sessions(place: &mut Place) -> Result<()> {
    (0..30).try_for_each(|n| {
        place.edits(
            &format!("session{n}"),
            &[3 * n, 3 * n + 1, 3 * n + 2].map(trees::path),
        )
    })
}

/// Two sessions have taken turns at 500 edits, all over a file of 50,000 lines.
fn long_file(place: &mut Place) -> Result<()> {
    const EDITS: usize = 500;
    place.file = LONG;
    let path = place.repo.join(LONG);
    let mut lines: Vec<String> = fs::read_to_string(&path)?
        .split_inclusive('\n')
        .map(str::to_owned)
        .collect();
    for n in 0..EDITS {
        lines[n * 7 % EDITS * (LONG_LINES / EDITS)] = format!("changed(edit{n});\n");
        place.writes([ME, OTHER][n % 2], &[LONG], || {
            Ok(fs::write(&path, lines.concat())?)
        })?;
    }
    Ok(())
}

/// Slow to make, so it is kept until the library that made it is built anew.
fn history(place: &mut Place) -> Result<()> {
    const TIP: &str = "refs/bench/history";
    let (maker, kept, state) = (
        env::current_exe()?,
        place.top.join("history"),
        place.state_dir(),
    );
    let built = maker.metadata()?.modified()?;
    let copy = |from: &Path, to: &Path| {
        place
            .command("cp")
            .arg("-Rp")
            .args([from, to])
            .ms()
            .map(drop)
    };
    let done = place.top.join("history.done");
    if done
        .metadata()
        .and_then(|done| done.modified())
        .is_ok_and(|made| made > built)
    {
        place.git(&["reset", "-q", "--hard", TIP]).ms()?;
        return copy(&kept, &state);
    }
    eprintln!("making 100,000 calls");
    place.command(maker).arg(MAKE_HISTORY).ms()?;
    place.git(&["update-ref", TIP, "HEAD"]).ms()?;
    let _ = fs::remove_dir_all(&kept);
    copy(&state, &kept)?;
    Ok(fs::write(done, "")?)
}

/// 100,000 calls through the library: 200 sessions one after another, with an edit in every twenty.
/// Their work is committed as they go.
pub fn make_history() -> Result<()> {
    let cwd = env::current_dir()?;
    for session in 0..200 {
        let caller = Caller::new(SessionId::new(&format!("past{session}"))?);
        for n in 0..500 {
            let path = cwd.join(if n % 100 == 0 {
                MINE[1].to_owned()
            } else {
                trees::path((session * 7 + n) % 900)
            });
            let edit = || Edit {
                path: path.clone(),
                change: Described::Unknown,
                moved_from: None,
            };
            let is_edit = n % 20 == 0;
            let action = if is_edit {
                Action::Edit(vec![edit()])
            } else {
                Action::Shell("ls".to_owned())
            };
            let call = Call {
                caller: caller.clone(),
                cwd: cwd.clone(),
                id: Some(n.to_string()),
                action,
            };
            call::before(&call)?;
            if is_edit {
                fs::write(
                    &path,
                    fs::read_to_string(&path)? + &format!("added({session}, {n});\n"),
                )?;
            }
            call::after(&call, Done::default())?;
        }
        std::process::Command::new("git")
            .args(["commit", "-qam", "past"])
            .ms()?;
        call::end(&caller)?;
    }
    Ok(())
}
