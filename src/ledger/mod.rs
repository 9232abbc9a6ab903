//! The per-user append log of one checkout, with the images that it names.
//!
//! A record that `append` acknowledged survives any killed process. A power cut may cost the
//! records and images that the system had not yet written out, whose lines are then the user's.

mod by_file;
mod encoding;
mod format1;
mod frame;
mod image;
mod log;
mod memo;
mod occasion;
mod place;
mod record;
mod rewrite;
mod spool;
mod state;
mod table;
pub mod value;
pub mod visits;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use once_cell::unsync::OnceCell;

pub use image::{Image, ImageId, Images, OnDisk, Stamp};
use log::Log;
pub use memo::{Declined, IndexChange, IndexCommand, Memo, Memory, ShownLines};
pub use occasion::Occasion;
use place::{IMAGES, SPOOL, Writable};
pub use record::*;
pub use rewrite::History;
use state::Located;
pub use state::{State, Told};
pub use value::CommandText;

use crate::error::{Context, Error, Result};
use crate::git::Checkout;
use crate::path::RepoPath;
use crate::{files, limits, text};

const TAKE_BACK: &str =
    "any lines recorded there are now the user's; `onetree claim PATH` takes them back";

pub struct Ledger {
    checkout: Checkout,
    home: PathBuf,
    spools: [PathBuf; 2],
    /// An error where nothing can be written, not even a spool. Reading still works.
    writable: Result<Writable>,
    /// The ledger's own, then any spools that could not be absorbed.
    logs: Vec<Log>,
    images: Images,
    state: State,
    /// Further [`Self::warnings`].
    pub noted: Vec<Error>,
    /// `state.files` by path, each path's in the order appended.
    by_path: OnceCell<Vec<Located>>,
    look_ups: Cell<usize>,
    /// The files about which this process has met something unreadable.
    damaged: RefCell<BTreeSet<RepoPath>>,
}

/// The ledger's lock. It is never held while a command runs.
pub struct Held(Rc<File>);

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

fn damage_in(paths: &BTreeSet<RepoPath>) -> Option<Error> {
    (!paths.is_empty()).then(|| {
        let names = text::list(paths.iter().map(RepoPath::to_string), 5);
        Error::new(format!("what the ledger holds about {names} is damaged")).hint(TAKE_BACK)
    })
}

fn log_paths(home: &Path, [first, second]: &[PathBuf; 2]) -> [PathBuf; 3] {
    [home.join("log"), first.join(SPOOL), second.join(SPOOL)]
}

impl Ledger {
    pub fn open(checkout: &Checkout) -> Result<Self> {
        let home = place::home(checkout)?;
        let spools = place::spools(checkout, &home);
        let writable = place::writable(checkout, &home);
        let target = writable
            .as_ref()
            .map_or(&home, |writable| &writable.folder)
            .clone();
        let mut folders = vec![home.clone()];
        if target != home || writable.is_err() {
            folders.extend(
                spools
                    .iter()
                    .filter(|spool| place::is_private(spool))
                    .cloned(),
            );
        }
        let all = log_paths(&home, &spools);
        let logs = (all.iter())
            .filter(|path| folders.iter().any(|folder| path.parent() == Some(folder)))
            .map(|path| Log::new(path.clone(), &all));
        let others = folders
            .iter()
            .filter(|folder| **folder != target)
            .map(|folder| folder.join(IMAGES));
        let mut ledger = Self {
            checkout: checkout.clone(),
            logs: logs.collect(),
            images: Images::new(target.join(IMAGES), others),
            home,
            spools,
            writable,
            state: State::default(),
            noted: Vec::new(),
            by_path: OnceCell::new(),
            look_ups: Cell::new(0),
            damaged: RefCell::default(),
        };
        ledger.read_on()?;
        ledger.absorb_spools()?;
        Ok(ledger)
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn images(&self) -> &Images {
        &self.images
    }

    /// The ledger's own folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Where this process may keep a cache: the ledger's folder, or the spool.
    pub fn folder(&self) -> &Path {
        self.writable
            .as_ref()
            .map_or(&self.home, |writable| &writable.folder)
    }

    pub fn is_spooling(&self) -> bool {
        self.writable.is_err() || self.folder() != self.home
    }

    /// Why nothing can be recorded, if so.
    pub fn check_writable(&self) -> Result<()> {
        self.writable.as_ref().map(drop).map_err(Error::clone)
    }

    /// What the user should hear about, though the ledger works.
    pub fn warnings(&self) -> Vec<Error> {
        let damage = self.logs.iter().filter(|log| log.damaged > 0).map(|log| {
            let records = text::count(log.damaged, "damaged record");
            Error::new(format!(
                "skipped {records} in {}",
                text::plain_path(log.path())
            ))
            .hint(TAKE_BACK)
        });
        damage
            .chain(damage_in(&self.state.damaged))
            .chain(self.damage_met())
            .chain(self.noted.clone())
            .chain(
                self.writable
                    .iter()
                    .filter_map(|writable| writable.warning.clone()),
            )
            .collect()
    }

    /// The warning for what [`Self::note_damage`] was told.
    pub fn damage_met(&self) -> Option<Error> {
        damage_in(&self.damaged.borrow())
    }

    /// Catches up with what others have appended.
    pub fn refresh(&mut self) -> Result<()> {
        self.catch_up()?;
        self.absorb_spools()
    }

    fn catch_up(&mut self) -> Result<()> {
        if self.logs.iter().any(Log::is_stale) {
            self.logs.iter_mut().for_each(Log::restart);
            self.state = State::default();
            self.by_path.take();
        }
        self.read_on()
    }

    fn read_on(&mut self) -> Result<()> {
        let known = self.state.files.len();
        for (number, log) in (0..).zip(&mut self.logs) {
            log.read_on(|payload, place| self.state.take(number, payload, place))?;
        }
        if self.state.files.len() != known {
            self.by_path.take();
        }
        Ok(())
    }

    fn absorb_spools(&mut self) -> Result<()> {
        for spool in self.spools.clone() {
            if !self.is_spooling() && spool.join(SPOOL).exists() && place::is_private(&spool) {
                self.absorb(&spool)
                    .with_context(|| format!("cannot take in {}", text::plain_path(&spool)))?;
            }
        }
        Ok(())
    }

    pub fn append(&mut self, records: &[Record]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let held = self.hold()?;
        self.append_held(held, records)
    }

    /// Takes the lock and catches up, so that what is decided next rests on every record.
    /// A log of format 1 is migrated here, before its first write.
    pub fn hold(&mut self) -> Result<Held> {
        let writable = self.writable.as_ref().map_err(Error::clone)?;
        files::lock(&writable.lock, limits::LEDGER_WAIT).map_err(|_| {
            Error::new(format!(
                "another process keeps {} locked",
                text::plain_path(&writable.folder)
            ))
            .hint("resume or end the onetree process that is stopped")
        })?;
        let held = Held(Rc::clone(&writable.lock));
        self.catch_up()?;
        if self.own_log()?.migrate()? {
            self.catch_up()?;
        }
        Ok(held)
    }

    fn own_log(&self) -> Result<&Log> {
        let is_own = |log: &&Log| log.path().parent() == Some(self.folder());
        self.logs.iter().find(is_own).context("the spool went away")
    }

    pub fn append_held(&mut self, held: Held, records: &[Record]) -> Result<()> {
        let spool = self.spools.iter().position(|it| it == self.folder());
        let log = spool.map_or(0, |index| index as u8 + 1);
        let (mut frames, mut position) = (Vec::new(), self.state.position);
        for record in records {
            position = position.next_in(log);
            frame::push(&mut frames, &log::encode(position, record)?);
        }
        self.write(held, &frames)
    }

    fn write(&mut self, held: Held, frames: &[u8]) -> Result<()> {
        self.own_log()?.append(frames)?;
        drop(held);
        self.read_on()
    }

    /// Of the last record that has been read.
    pub fn position(&self) -> Position {
        self.state.position
    }
}
