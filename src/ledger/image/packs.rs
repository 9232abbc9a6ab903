//! Content, cut into chunks that versions share, in append-only files.
//!
//! A record is a frame that holds an id and either the content itself, or the id of the list of its
//! chunks' ids. That list is stored as content too, so versions share most of it as well.
//!
//! Writers hold the lock on the index, and write a record before its entry. Only collection syncs, so
//! nothing is trusted: whatever is read or reused is checked, and the index can be made from the packs.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Instant, UNIX_EPOCH};

use fastcdc::v2020::FastCDC;
use xxhash_rust::xxh3::xxh3_128;

use super::index::{Entry, Index};
use crate::debug::OrLog;
use crate::ledger::frame::{self, Frames};
use crate::{files, limits};

/// The average size. An append stores the last chunk again, and the last chunk of each list.
const CHUNK: usize = 8 << 10;
const LIST_CHUNK: usize = 1 << 10;
/// Past this a new pack is begun, so that collection has little to copy for each.
const PACK_BYTES: u64 = 16 << 20;
/// Lists of lists this deep cover terabytes. A deeper one is damage.
const LIST_DEPTH: u8 = 8;
/// The id of the entry that names the pack to append to. An index that lacks it is incomplete.
const NEWEST: u128 = u128::MAX;

/// One use of a store. It remembers what it has read, so it is not kept for long.
pub struct Packs<'a> {
    folder: &'a Path,
    index: Index,
    reading: Option<(u32, File)>,
    /// The newest pack's number, file and length.
    appending: Option<(u32, File, u64)>,
}

fn open(path: &Path, write: bool) -> io::Result<File> {
    files::open_private(path, File::options().read(true).write(write).create(write))
}

impl<'a> Packs<'a> {
    /// Takes no lock, so a collection may move a record away under it.
    pub fn reader(folder: &'a Path) -> io::Result<Self> {
        Self::open(folder, false)
    }

    /// Holds the lock until it is dropped.
    pub fn writer(folder: &'a Path) -> io::Result<Self> {
        let mut packs = Self::open(folder, true)
            .or_else(|_| files::private_folder(folder).and_then(|()| Self::open(folder, true)))?;
        files::lock(&packs.index.file, limits::LEDGER_WAIT)?;
        if packs.index.get(NEWEST)?.is_none() {
            packs.reindex()?;
        }
        Ok(packs)
    }

    fn open(folder: &'a Path, write: bool) -> io::Result<Self> {
        let index = Index::new(open(&folder.join("index"), write)?);
        Ok(Self {
            folder,
            index,
            reading: None,
            appending: None,
        })
    }

    pub fn ids(&self) -> io::Result<HashSet<u128>> {
        let ids = self.index.entries()?.into_iter().map(|entry| entry.id);
        Ok(ids.filter(|id| *id != NEWEST).collect())
    }

    /// `None` if it is missing or damaged.
    pub fn get(&mut self, id: u128) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        self.assemble(id, LIST_DEPTH, &mut content)?;
        (xxh3_128(&content) == id).then_some(content)
    }

    fn assemble(&mut self, id: u128, depth: u8, content: &mut Vec<u8>) -> Option<()> {
        let entry = self.index.get(id).or_log()??;
        let body = self.read(entry)?;
        let Some(list) = list_named(id, &body) else {
            content.extend(body);
            return Some(());
        };
        let (mut ids, depth) = (Vec::new(), depth.checked_sub(1)?);
        self.assemble(list, depth, &mut ids)?;
        ids_in(&ids).try_for_each(|chunk| self.assemble(chunk, depth, content))
    }

    /// Appends the chunks of which there is no sound record.
    pub fn put(&mut self, id: u128, content: &[u8]) -> io::Result<()> {
        self.put_in_chunks(id, content, CHUNK)
    }

    fn put_in_chunks(&mut self, id: u128, content: &[u8], size: usize) -> io::Result<()> {
        let mut list = Vec::new();
        for chunk in FastCDC::new(content, size / 4, size, size * 2) {
            if chunk.length < content.len() {
                let chunk = &content[chunk.offset..][..chunk.length];
                let id = xxh3_128(chunk);
                self.keep(id, chunk, 0)?;
                list.extend(id.to_le_bytes());
            }
        }
        let now = (UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / 60) as u32;
        if list.is_empty() {
            return self.keep(id, content, now);
        }
        let list_id = xxh3_128(&list);
        self.put_in_chunks(list_id, &list, LIST_CHUNK)?;
        self.keep(id, &list_id.to_le_bytes(), now)
    }

    fn keep(&mut self, id: u128, body: &[u8], put_at: u32) -> io::Result<()> {
        let old = self.index.get(id)?;
        let entry = match old.filter(|old| self.read(*old).is_some_and(|found| found == body)) {
            Some(sound) if sound.put_at >= put_at => return Ok(()),
            Some(sound) => sound,
            None => self.append(id, body)?,
        };
        let put_at = put_at.max(old.unwrap_or_default().put_at);
        self.index.set(Entry { put_at, ..entry })
    }

    /// The record's body, if it is sound.
    fn read(&mut self, entry: Entry) -> Option<Vec<u8>> {
        if self.reading.as_ref().is_none_or(|it| it.0 != entry.pack) {
            self.reading = Some((entry.pack, open(&self.path(entry.pack), false).or_log()?));
        }
        let mut bytes = vec![0; (entry.length as usize).min(CHUNK * 3)];
        let (_, file) = self.reading.as_ref()?;
        file.read_exact_at(&mut bytes, entry.offset.into())
            .or_log()?;
        let payload = &bytes[Frames::new(&bytes, 0).next()?];
        Some(payload.strip_prefix(&entry.id.to_le_bytes())?.to_vec())
    }

    fn append(&mut self, id: u128, body: &[u8]) -> io::Result<Entry> {
        let (pack, mut file, end) = match self.appending.take() {
            Some(newest) => newest,
            None => loop {
                let pack = self.index.get(NEWEST)?.unwrap_or_default().pack;
                let mut file = open(&self.path(pack), true)?;
                match io::Seek::seek(&mut file, io::SeekFrom::End(0))? {
                    end @ ..PACK_BYTES => break (pack, file, end),
                    _ => self.begin_pack(pack.wrapping_add(1))?,
                }
            },
        };
        let mut record = Vec::new();
        frame::push(&mut record, &[&id.to_le_bytes(), body].concat());
        file.write_all(&record)?;
        self.appending = Some((pack, file, end + record.len() as u64));
        Ok(Entry {
            id,
            pack,
            offset: end as u32,
            length: record.len() as u32,
            put_at: 0,
        })
    }

    fn begin_pack(&mut self, pack: u32) -> io::Result<()> {
        self.index.set(Entry {
            id: NEWEST,
            pack,
            ..Entry::default()
        })
    }

    fn path(&self, pack: u32) -> PathBuf {
        self.folder.join(format!("pack-{pack}"))
    }

    /// Each pack's number and length.
    fn sizes(&self) -> io::Result<BTreeMap<u32, u64>> {
        let size = |file: fs::DirEntry| {
            let pack = file
                .file_name()
                .to_str()?
                .strip_prefix("pack-")?
                .parse()
                .ok()?;
            Some((pack, file.metadata().or_log()?.len()))
        };
        Ok(fs::read_dir(self.folder)?
            .flatten()
            .filter_map(size)
            .collect())
    }

    /// Gives every sound record an entry.
    pub fn reindex(&mut self) -> io::Result<()> {
        let packs = self.sizes()?;
        for &pack in packs.keys() {
            let bytes = files::read(&self.path(pack), u32::MAX.into())
                .or_log()
                .unwrap_or_default();
            for payload in Frames::new(&bytes, 0) {
                let id = ids_in(&bytes[payload.clone()]).next().unwrap_or_default();
                let offset = (payload.start - frame::HEAD) as u32;
                let length = payload.end as u32 - offset;
                let put_at = self.index.get(id)?.unwrap_or_default().put_at;
                self.index.set(Entry {
                    id,
                    pack,
                    offset,
                    length,
                    put_at,
                })?;
            }
        }
        self.begin_pack(packs.into_keys().max().unwrap_or_default())
    }

    /// Keeps only `needed`, what was put since that minute, and their chunks.
    pub fn collect(&mut self, mut needed: Vec<u128>, since: u32) -> io::Result<()> {
        // An entry that was lost must not cost its record too.
        if needed
            .iter()
            .any(|id| matches!(self.index.get(*id), Ok(None)))
        {
            self.reindex()?;
        }
        let entries = self.index.entries()?;
        needed.extend(
            entries
                .iter()
                .filter(|it| it.put_at >= since)
                .map(|it| it.id),
        );
        let mut live = HashSet::new();
        while let Some(id) = needed.pop() {
            if live.insert(id)
                && let Some(entry) = self.index.get(id)?
                && entry.length as usize == frame::HEAD + 2 * size_of::<u128>()
                && let Some(list) = self.read(entry).and_then(|body| list_named(id, &body))
            {
                needed.extend(ids_in(&self.get(list).unwrap_or_default()).chain([list]));
            }
        }
        let mut kept = BTreeMap::<u32, Vec<Entry>>::new();
        for entry in entries.into_iter().filter(|entry| entry.id != NEWEST) {
            match live.contains(&entry.id) {
                true => kept.entry(entry.pack).or_default().push(entry),
                false => self.index.remove(entry.id)?,
            }
        }
        self.reclaim(kept)
    }

    /// Removes the packs that hold more than `kept`, those with the least to move first.
    fn reclaim(&mut self, mut kept: BTreeMap<u32, Vec<Entry>>) -> io::Result<()> {
        let (start, sizes) = (Instant::now(), self.sizes()?);
        self.begin_pack(sizes.keys().max().map_or(0, |last| last.wrapping_add(1)))?;
        let mut wasteful = Vec::new();
        for (pack, size) in sizes {
            let entries = kept.remove(&pack).unwrap_or_default();
            let used: u64 = entries.iter().map(|entry| u64::from(entry.length)).sum();
            wasteful.extend((used < size).then_some((used, pack, entries)));
        }
        wasteful.sort_by_key(|(used, ..)| *used);
        for (_, pack, entries) in wasteful {
            let mut moved = Vec::new();
            for entry in entries {
                if let Some(body) = self.read(entry) {
                    moved.push(Entry {
                        put_at: entry.put_at,
                        ..self.append(entry.id, &body)?
                    });
                }
            }
            // In this order, a power cut finds each record in one place or the other.
            if let Some((_, file, _)) = self.appending.take() {
                file.sync_data()?;
                moved
                    .into_iter()
                    .try_for_each(|entry| self.index.set(entry))?;
                self.index.file.sync_data()?;
            }
            fs::remove_file(self.path(pack))?;
            if start.elapsed() > limits::RECLAIMING {
                break;
            }
        }
        Ok(())
    }
}

/// The id of the list of chunks, for a record that does not hold its content itself.
fn list_named(id: u128, body: &[u8]) -> Option<u128> {
    Some(u128::from_le_bytes(body.try_into().ok()?)).filter(|_| xxh3_128(body) != id)
}

fn ids_in(list: &[u8]) -> impl Iterator<Item = u128> {
    list.as_chunks().0.iter().copied().map(u128::from_le_bytes)
}
