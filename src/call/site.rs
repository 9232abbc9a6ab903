//! The checkouts that a call touches, wherever its session stands.

use std::path::Path;

use super::{Action, Call, Described};
use crate::config::{Config, Feature};
use crate::debug::OrLog;
use crate::error::Result;
use crate::git::{Checkout, Queue, ignore};
use crate::observe::declared::Target;
use crate::path;
use crate::record::abandoned;
use crate::shell::Effects;
use crate::work::Work;

/// One checkout's part in a call.
pub struct Site {
    pub work: Work,
    pub targets: Vec<Target>,
}

/// A checkout's work, after finishing what a killed onetree left half done there.
pub fn open(checkout: Checkout, config: Config) -> Result<Work> {
    crate::file_owner::enter(&checkout.git_dir);
    // Where that fails, as in a sandbox, a later call tries again.
    Queue::recover(&checkout).or_log();
    let mut work = Work::open(checkout, config)?;
    abandoned::remove_leftovers(&work);
    if let Err(problem) = crate::pull::recover(&mut work) {
        work.warn(problem);
    }
    Ok(work)
}

/// `None` where onetree is switched off. The project's settings can break in a merge or a pull, which
/// must not cost everybody the guard and the copies, so then the user's own hold, with a warning.
pub fn open_if_on(checkout: Checkout) -> Result<Option<Work>> {
    let (config, problem) = match Config::load(Some(&checkout.root)) {
        Ok(config) => (config, None),
        Err(problem) => (Config::load(None)?, Some(problem)),
    };
    if !config.is_on(Feature::OneTree) {
        return problem.map_or(Ok(None), Err);
    }
    let mut work = open(checkout, config)?;
    problem.into_iter().for_each(|it| work.warn(it));
    Ok(Some(work))
}

/// [`open_if_on`] for the checkout that holds a folder, if there is one.
pub fn open_at(folder: &Path) -> Result<Option<Work>> {
    Checkout::discover(folder).map_or(Ok(None), open_if_on)
}

#[derive(Default)]
pub struct Plan(pub Vec<(Checkout, Vec<Target>)>);

/// The checkouts whose ignore rules a call edits.
pub fn with_edited_rules(call: &Call) -> impl Iterator<Item = Checkout> {
    let edits = match &call.action {
        Action::Edit(edits) => &edits[..],
        _ => &[],
    };
    (edits.iter())
        .filter_map(|edit| Checkout::discover(ignore::ruled_folder(&call.cwd.join(&edit.path))?))
}

impl Plan {
    pub fn of(call: &Call, effects: Option<&Effects>) -> Self {
        let mut plan = Self::default();
        for checkout in with_edited_rules(call) {
            plan.add(checkout);
        }
        if let Action::Edit(edits) = &call.action {
            for edit in edits {
                // A deleted or renamed symlink is itself the file; a write goes through it.
                let itself = matches!(edit.change, Described::Delete) || edit.moved_from.is_some();
                let real = |path: &Path| {
                    if itself {
                        path::resolve(&call.cwd.join(path))
                    } else {
                        path::follow(&call.cwd.join(path))
                    }
                };
                if let Some((checkout, path)) = Checkout::holding(&real(&edit.path)) {
                    let moved_from = edit
                        .moved_from
                        .as_deref()
                        .and_then(|from| checkout.locate(&real(from)));
                    let targets = plan.add(checkout);
                    // To git, a move to another spelling of the same name is none.
                    if moved_from.as_ref() == Some(&path) {
                        targets.retain(|earlier| earlier.path != path);
                    }
                    targets.push(Target {
                        moved_from: moved_from.filter(|from| *from != path),
                        path,
                        change: edit.change.clone(),
                        truncated: false,
                    });
                }
            }
        } else {
            let folders = effects
                .iter()
                .flat_map(|effects| effects.folders())
                .filter(|folder| **folder != call.cwd);
            for checkout in [&call.cwd]
                .into_iter()
                .chain(folders)
                .filter_map(|folder| Checkout::discover(folder))
            {
                plan.add(checkout);
            }
        }
        plan
    }

    /// A file that the command's output is redirected to.
    pub fn add_output(&mut self, file: &Path) {
        if let Some((checkout, path)) = Checkout::holding(file) {
            let truncated = file.metadata().is_ok_and(|found| found.len() == 0);
            self.add(checkout).push(Target {
                path,
                change: Described::Unknown,
                moved_from: None,
                truncated,
            });
        }
    }

    pub fn add(&mut self, checkout: Checkout) -> &mut Vec<Target> {
        let index = self
            .0
            .iter()
            .position(|(known, _)| *known == checkout)
            .unwrap_or_else(|| {
                self.0.push((checkout, Vec::new()));
                self.0.len() - 1
            });
        &mut self.0[index].1
    }
}
