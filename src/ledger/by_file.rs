//! Finds the records about one file, which are decoded only now.

use std::collections::BTreeSet;

use super::log::{self, Decoded};
use super::state::Located;
use super::table::Table;
use super::value::StoredWeave;
use super::{FileRecord, FileState, Ledger, Position, Record};
use crate::path::RepoPath;

/// Sorting the records pays only from this many look-ups on.
const UNSORTED_LOOK_UPS: usize = 8;

impl Ledger {
    /// Differs once a file has a new record.
    pub fn revision(&self) -> impl PartialEq + use<> {
        (self.state.compacted.at, self.state.files.len())
    }

    /// Notes that a record about this file, or a saved weave of it, cannot be read.
    pub fn note_damage(&self, path: &RepoPath) {
        self.damaged.borrow_mut().insert(path.clone());
    }

    /// Reads every file's records and checkpoint, so that [`Self::warnings`] has all their damage.
    pub fn check_files(&self) {
        for path in self.paths() {
            for (_, record) in self.file(&path) {
                if let FileRecord::Checkpoint(it) = record
                    && self.images.get_value::<StoredWeave>(it.weave).is_err()
                {
                    self.note_damage(&path);
                }
            }
        }
    }

    pub(super) fn table(&self) -> Option<&Table> {
        self.logs[0].table.as_ref()
    }

    fn path_of(&self, record: &Located) -> &[u8] {
        &self.logs[usize::from(record.log)].bytes
            [record.path.start as usize..record.path.end as usize]
    }

    fn by_path(&self) -> &[Located] {
        self.by_path.get_or_init(|| {
            let mut sorted = self.state.files.clone();
            sorted.sort_by_key(|record| self.path_of(record));
            sorted
        })
    }

    /// The path of every record about a file, so some of them several times. Allocates nothing.
    pub fn raw_paths(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let logged = self.state.files.iter().map(|record| self.path_of(record));
        let tabled = self.table().into_iter().flat_map(Table::paths);
        tabled.chain(logged)
    }

    /// Every file that has records, in order.
    pub fn paths(&self) -> Vec<RepoPath> {
        let mut paths = Vec::from_iter(self.raw_paths());
        paths.sort();
        paths.dedup();
        let paths = paths.into_iter().filter_map(RepoPath::new);
        paths.filter(|path| !path.is_root()).collect()
    }

    /// The files that have a record after `position`.
    pub fn paths_since(&self, position: Position) -> BTreeSet<RepoPath> {
        let later = self.state.files.iter().filter(|it| it.position > position);
        let table = self.table().filter(|table| table.latest > position);
        let tabled = table
            .into_iter()
            .flat_map(Table::paths)
            .filter_map(RepoPath::new);
        let is_later = |path: &RepoPath| self.tabled(path).is_some_and(|(at, _)| at > position);
        let logged = later.filter_map(|it| RepoPath::new(self.path_of(it)));
        tabled.filter(is_later).chain(logged).collect()
    }

    /// One file's records, in order.
    pub fn file(&self, path: &RepoPath) -> Vec<(Position, FileRecord)> {
        Vec::from_iter(self.records_of(path))
    }

    /// The file as it was last found or written. Reads no more records than that takes.
    pub fn last_state(&self, path: &RepoPath) -> Option<FileState> {
        self.records_of(path)
            .rev()
            .find_map(|(_, record)| match record {
                FileRecord::Events(it) if it.revises.is_none() => it
                    .events
                    .iter()
                    .rev()
                    .find_map(|event| Some(event.states()?.1)),
                FileRecord::Checkpoint(checkpoint) => Some(checkpoint.state),
                _ => None,
            })
    }

    fn records_of(
        &self,
        path: &RepoPath,
    ) -> impl DoubleEndedIterator<Item = (Position, FileRecord)> {
        self.look_ups.set(self.look_ups.get() + 1);
        let sorted = (self.look_ups.get() > UNSORTED_LOOK_UPS).then(|| self.by_path());
        let candidates = sorted.map_or(&self.state.files[..], |sorted| {
            let rest =
                &sorted[sorted.partition_point(|record| self.path_of(record) < path.as_bytes())..];
            &rest[..rest.partition_point(|record| self.path_of(record) == path.as_bytes())]
        });
        let decode = move |record: &Located| {
            let bytes = &self.logs[usize::from(record.log)].bytes;
            let payload = record.payload.start as usize..record.payload.end as usize;
            self.decode(path, &bytes[payload])
        };
        let mut records = Vec::from_iter(
            candidates
                .iter()
                .filter(|record| self.path_of(record) == path.as_bytes()),
        );
        // A spool's records come into the log late.
        records.sort_by_key(|record| record.position);
        let tabled = std::iter::once_with(|| self.tabled(path)).flatten();
        tabled.chain(records.into_iter().filter_map(decode))
    }

    fn tabled(&self, path: &RepoPath) -> Option<(Position, FileRecord)> {
        let frame = self.table()?.frame(path)?;
        self.decode(path, log::payloads(&frame).next().unwrap_or_default())
    }

    fn decode(&self, path: &RepoPath, payload: &[u8]) -> Option<(Position, FileRecord)> {
        match log::decode(payload) {
            Decoded::Known(position, Record::File(_, it)) => return Some((position, it)),
            Decoded::Unknown => {}
            _ => self.note_damage(path),
        }
        None
    }
}
