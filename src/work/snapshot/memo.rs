//! What the scan's cache holds: answers that were costly to get, each under a digest of all it depends on.
//!
//! So nothing is ever invalidated, and it does not matter which of two scans writes last. A scan
//! keeps the answers that it used and drops the rest.

use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(#[serde(with = "postcard::fixint::le")] u64);

pub fn key(parts: impl Hash) -> Key {
    let mut bytes = Collected(Vec::with_capacity(256));
    parts.hash(&mut bytes);
    Key(bytes.finish())
}

/// For short input, hashing once at the end is several times faster than a streaming xxh3.
struct Collected(Vec<u8>);

impl Hasher for Collected {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.0)
    }
}

/// Answers of one kind. Threads may look them up at once.
pub struct Memo<T> {
    /// Sorted by key; the flag says that this scan used it.
    old: Vec<(Key, T, AtomicBool)>,
    new: Vec<(Key, T)>,
}

impl<T> Memo<T> {
    /// The answer under `key`, if `stands` accepts it. It is then kept.
    pub fn get_if(&self, key: Key, stands: impl FnOnce(&T) -> bool) -> Option<&T> {
        let at = self.old.binary_search_by_key(&key, |(key, ..)| *key).ok()?;
        let (_, answer, used) = &self.old[at];
        stands(answer).then(|| {
            used.store(true, Relaxed);
            answer
        })
    }

    pub fn get(&self, key: Key) -> Option<&T> {
        self.get_if(key, |_| true)
    }

    pub fn learn(&mut self, key: Key, answer: T) {
        self.new.push((key, answer));
    }

    pub fn known(&self) -> impl Iterator<Item = &T> {
        self.old.iter().map(|(_, answer, _)| answer)
    }

    pub fn len(&self) -> usize {
        self.old.len()
    }

    pub fn changed(&self) -> bool {
        !self.new.is_empty() || self.old.iter().any(|(.., used)| !used.load(Relaxed))
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self {
            old: Vec::new(),
            new: Vec::new(),
        }
    }
}

impl<T: Serialize> Serialize for Memo<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let used = self.old.iter().filter(|(.., used)| used.load(Relaxed));
        let mut kept: Vec<_> = used.map(|(key, answer, _)| (key, answer, false)).collect();
        kept.splice(
            ..0,
            self.new.iter().map(|(key, answer)| (key, answer, false)),
        );
        kept.sort_by_key(|(key, ..)| *key);
        kept.dedup_by_key(|(key, ..)| *key);
        kept.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Memo<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self {
            old: Vec::deserialize(deserializer)?,
            new: Vec::new(),
        })
    }
}
