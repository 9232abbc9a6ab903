//! Replaces the log with a shorter one while others go on appending. What leaves it but is still
//! of use, history and removals, moves to the archive, which no hook call reads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{Read, Write};

use super::log::{self, Decoded, Log};
use super::record::{Event, FileRecord, Position, Record, Removal};
use super::{ImageId, Ledger, frame, place, table};
use crate::error::{Context, Result};
use crate::path::RepoPath;
use crate::session::{Session, SessionId};
use crate::time::Timestamp;
use crate::{files, limits, text};

const ARCHIVE: &str = "archive";
const POSITION: usize = size_of::<Position>();

/// The least growth that is worth a compaction. Every call decodes this much, at worst.
const SLACK_BYTES: usize = 32 << 10;

/// The right to compact, which one process has at a time.
pub struct Compaction {
    _lock: File,
}

/// Where the log ended when a compaction read it.
#[derive(Clone, Copy)]
pub struct Mark(usize);

/// Oldest first.
#[derive(Default)]
pub struct History {
    pub sessions: BTreeMap<SessionId, Session>,
    pub events: Vec<(Position, Timestamp, RepoPath, Event)>,
    pub removals: Vec<(RepoPath, Removal)>,
}

fn checkpoint_of((_, record): &(Position, Record)) -> Option<&RepoPath> {
    match record {
        Record::File(path, FileRecord::Checkpoint(_)) => Some(path),
        _ => None,
    }
}

impl Ledger {
    pub fn wants_compaction(&self, now: Timestamp) -> bool {
        let (log, compacted) = (&self.logs[0], self.state.compacted_bytes);
        let began = self
            .state
            .sessions
            .values()
            .map(|session| session.began)
            .min()
            .unwrap_or(now);
        let stale =
            now.since(self.state.compacted.at.max(began)) > std::time::Duration::from_hours(24);
        // A table takes long to make, but no time to skip.
        let slack = compacted / 4 + log.skipped() as usize / 32 + SLACK_BYTES;
        !self.is_spooling()
            && (log.damaged > 0
                || !self.state.damaged.is_empty()
                || stale
                || log.bytes.len() > compacted + slack)
    }

    /// `None` while another process compacts, and in a sandbox.
    pub fn start_compaction(&mut self) -> Result<Option<Compaction>> {
        if self.is_spooling() {
            return Ok(None);
        }
        let lock = files::open_private(
            &self.home.join("compacting"),
            File::options().write(true).create(true),
        )?;
        if lock.try_lock().is_err() {
            return Ok(None);
        }
        // The log first, since version 0.1 goes on appending to the archive until it is.
        drop(self.hold()?);
        let (path, header) = (self.home.join(ARCHIVE), log::header());
        let mut start = vec![0; header.len()];
        let read = File::open(&path).and_then(|mut file| file.read_exact(&mut start));
        if read.is_ok() && start != header {
            Log::read(path, &[])?.migrate()?;
        }
        self.refresh()?;
        Ok(Some(Compaction { _lock: lock }))
    }

    pub fn mark(&self) -> Mark {
        Mark(self.logs[0].bytes.len())
    }

    /// Replaces the records up to `mark` with `kept`. What a later version wrote stays as it is:
    /// records of unknown kinds, and the unknown fields of a record that is kept unchanged.
    pub fn rewrite(
        &mut self,
        _: &Compaction,
        mark: Mark,
        kept: &[(Position, Record)],
        archived: &[(Position, Record)],
    ) -> Result<()> {
        let (mut unknown, mut originals) = (Vec::new(), HashMap::new());
        let tabled = self.table().map(table::Table::frames).transpose()?;
        let tabled = log::payloads(tabled.unwrap_or_default());
        for payload in tabled.chain(self.logs[0].payloads(mark.0)) {
            match log::decode(payload) {
                Decoded::Known(at, record) => {
                    let known = log::encode(at, &record)?;
                    if known != payload {
                        originals.insert(known[POSITION..].to_vec(), &payload[POSITION..]);
                    }
                }
                Decoded::Unknown => frame::push(&mut unknown, payload),
                Decoded::Damaged => {}
            }
        }
        let encode = |at: Position, record: &Record| -> Result<Vec<u8>> {
            let mut payload = log::encode(at, record)?;
            if let Some(original) = originals.get(&payload[POSITION..]) {
                payload.splice(POSITION.., original.iter().copied());
            }
            Ok(payload)
        };
        let damaged = self.damaged.take().into_iter();
        let damaged = Vec::from_iter(damaged.map(|it| (Position::default(), Record::Damaged(it))));
        let has_table = kept.iter().filter_map(checkpoint_of).count() >= table::LEAST_FILES;
        let (mut checkpoints, mut rest) = (BTreeMap::new(), unknown);
        for entry @ (at, record) in damaged.iter().chain(kept) {
            match checkpoint_of(entry).filter(|_| has_table) {
                Some(path) => drop(checkpoints.insert(path, encode(*at, record)?)),
                None => frame::push(&mut rest, &encode(*at, record)?),
            }
        }
        let table = has_table.then(|| table::encode(&checkpoints)).transpose()?;
        let bytes = [log::header(), table.unwrap_or_default(), rest].concat();
        let mut leaving = Vec::new();
        for (at, record) in archived {
            frame::push(&mut leaving, &encode(*at, record)?);
        }
        let path = self.logs[0].path().to_owned();
        let mut replace = || -> Result<()> {
            self.archive(&leaving)?;
            let (mut file, draft) = log::draft(&path, "new", &bytes)?;
            let _held = self.hold()?;
            let appended = self.logs[0].bytes.get(mark.0..);
            file.write_all(appended.context("it was replaced meanwhile")?)?;
            Ok(fs::rename(&draft, &path)?)
        };
        replace().with_context(|| format!("cannot compact {}", text::plain_path(&path)))?;
        self.refresh()
    }

    fn archive(&self, frames: &[u8]) -> Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        let mut file = files::open_private(
            &self.home.join(ARCHIVE),
            File::options().append(true).create(true),
        )?;
        if file.metadata()?.len() == 0 {
            file.write_all(&log::header())?;
        }
        file.write_all(frames)?;
        Ok(file.sync_data()?)
    }

    /// All that is still known of the past, from the archive and the log.
    pub fn history(&self) -> Result<History> {
        let mut history = History::default();
        let current = self.paths().into_iter().flat_map(|path| {
            self.file(&path)
                .into_iter()
                .map(move |(at, record)| (at, Record::File(path.clone(), record)))
        });
        // A killed compaction leaves a record in both, and a removal is recorded again once its
        // cause is known.
        let (mut events, mut removals) = (BTreeMap::new(), HashMap::new());
        let archive = Log::read(self.home.join(ARCHIVE), &[])?;
        let archived = archive
            .payloads(usize::MAX)
            .filter_map(|it| match log::decode(it) {
                Decoded::Known(position, record) => Some((position, record)),
                _ => None,
            });
        let records = archived.chain(self.state.retracted.clone()).chain(current);
        for (index, (position, record)) in records.enumerate() {
            match record {
                Record::File(path, FileRecord::Events(it)) => {
                    drop(events.insert((it.revises.unwrap_or(position), path), it))
                }
                Record::File(path, FileRecord::Removal(removal)) => {
                    removals.insert(
                        (path, removal.before.image, removal.weave.is_some()),
                        (index, removal),
                    );
                }
                Record::Session(session) => {
                    drop(history.sessions.insert(session.id.clone(), session))
                }
                _ => {}
            }
        }
        history.sessions.extend(self.state.sessions.clone());
        for ((position, path), it) in events {
            let dated = |event| (position, it.at, path.clone(), event);
            history.events.extend(it.events.into_iter().map(dated));
        }
        // The steps of one event share its position, and were recorded in order.
        let mut removals = Vec::from_iter(removals);
        removals
            .sort_by_cached_key(|((path, ..), (index, it))| (it.position, path.clone(), *index));
        history
            .removals
            .extend(removals.into_iter().map(|((path, ..), (_, it))| (path, it)));
        Ok(history)
    }

    /// Drops what has been kept long enough, and the images that neither a record nor `needed` names.
    pub fn collect(
        &self,
        _: &Compaction,
        mut needed: HashSet<ImageId>,
        now: Timestamp,
    ) -> Result<()> {
        let (archive, mut bytes) = (Log::read(self.home.join(ARCHIVE), &[])?, log::header());
        for payload in archive.payloads(usize::MAX) {
            let decoded = log::decode(payload);
            let at = match &decoded {
                Decoded::Known(_, Record::File(_, FileRecord::Events(it))) => it.at,
                Decoded::Known(_, Record::File(_, FileRecord::Removal(it))) => it.at,
                Decoded::Known(_, Record::Session(session)) => session.last_call,
                Decoded::Unknown => now,
                _ => continue,
            };
            if now.since(at) <= limits::KEEP {
                frame::push(&mut bytes, payload);
                if let Decoded::Known(_, Record::File(_, it @ FileRecord::Removal(_))) = decoded {
                    needed.extend(it.images());
                }
            }
        }
        if bytes.len() < archive.bytes.len() {
            fs::rename(log::draft(archive.path(), "new", &bytes)?.1, archive.path())?;
        }
        needed.extend(
            self.paths()
                .iter()
                .flat_map(|path| self.file(path))
                .flat_map(|(_, record)| record.images()),
        );
        self.sweep_spools(now);
        super::visits::sweep(now);
        place::sweep(&self.home, now);
        self.images.collect(&needed, now)
    }

    /// The folder for this checkout's views. In a sandbox it is in the temporary folder.
    pub fn views_dir(&self) -> Result<std::path::PathBuf> {
        let mut folder = crate::config::cache_dir()?;
        if self.is_spooling() {
            folder = place::in_temp(&std::env::temp_dir(), &self.checkout);
            place::make_private(&folder)
                .with_context(|| format!("cannot use {}", text::plain_path(&folder)))?;
        }
        folder.extend(["views", &place::key(&self.checkout)]);
        files::private_folder(&folder)?;
        Ok(folder)
    }
}
