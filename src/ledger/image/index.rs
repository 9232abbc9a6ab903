//! Finds a record in the packs with a few small reads, however many there are.
//!
//! The file is a tree of pages, laid out like a heap: page `n` has the children `4n + 1` to `4n + 4`, and
//! an id's bits choose its way down. An entry takes the first free slot on that way. Nothing ever
//! moves, so each change is one write of one slot, which no kill can tear.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

const SLOT: usize = 32;
const PAGE: usize = 64 * SLOT;

/// Where a record is.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Entry {
    pub id: u128,
    pub pack: u32,
    pub offset: u32,
    pub length: u32,
    /// In minutes since 1970.
    pub put_at: u32,
}

impl Entry {
    /// `None` for a free slot, which is zeros.
    fn decode(slot: &[u8; SLOT]) -> Option<Self> {
        let id = u128::from_le_bytes(*slot.first_chunk()?);
        let number = |at: usize| u32::from_le_bytes(slot.as_chunks().0[at]);
        (id != 0).then(|| Self {
            id,
            pack: number(4),
            offset: number(5),
            length: number(6),
            put_at: number(7),
        })
    }

    fn encode(self) -> Vec<u8> {
        let numbers = [self.pack, self.offset, self.length, self.put_at].map(u32::to_le_bytes);
        [&self.id.to_le_bytes(), numbers.as_flattened()].concat()
    }
}

pub struct Index {
    pub file: File,
    /// Those read so far. One past the end of the file is empty.
    pages: HashMap<u64, Vec<u8>>,
}

impl Index {
    pub fn new(file: File) -> Self {
        Self {
            file,
            pages: HashMap::new(),
        }
    }

    pub fn get(&mut self, id: u128) -> io::Result<Option<Entry>> {
        Ok(self.find(id)?.1)
    }

    pub fn set(&mut self, entry: Entry) -> io::Result<()> {
        self.write(entry.id, &entry.encode())
    }

    pub fn remove(&mut self, id: u128) -> io::Result<()> {
        self.write(id, &[0; SLOT])
    }

    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let mut bytes = vec![0; self.file.metadata()?.len() as usize];
        self.file.read_exact_at(&mut bytes, 0)?;
        Ok(bytes
            .as_chunks()
            .0
            .iter()
            .filter_map(Entry::decode)
            .collect())
    }

    /// The page and offset of the id's slot, or of the one that it would take.
    fn find(&mut self, id: u128) -> io::Result<((u64, usize), Option<Entry>)> {
        let (mut number, mut way, mut free) = (0, id, None);
        loop {
            let page = self.page(number)?;
            if page.is_empty() {
                return Ok((free.unwrap_or((number, 0)), None));
            }
            for (at, slot) in page.as_chunks::<SLOT>().0.iter().enumerate() {
                if slot.first_chunk() == Some(&id.to_le_bytes()) {
                    return Ok(((number, at * SLOT), Entry::decode(slot)));
                } else if free.is_none() && slot.first_chunk() == Some(&[0; 16]) {
                    free = Some((number, at * SLOT));
                }
            }
            (number, way) = (4 * number + 1 + (way % 4) as u64, way / 4);
        }
    }

    fn page(&mut self, number: u64) -> io::Result<&mut Vec<u8>> {
        if !self.pages.contains_key(&number) {
            let mut page = vec![0; PAGE];
            if self.file.read_at(&mut page, number * PAGE as u64)? == 0 {
                page.clear();
            }
            self.pages.insert(number, page);
        }
        Ok(self.pages.entry(number).or_default())
    }

    fn write(&mut self, id: u128, slot: &[u8]) -> io::Result<()> {
        let ((number, at), _) = self.find(id)?;
        self.file
            .write_all_at(slot, number * PAGE as u64 + at as u64)?;
        let page = self.page(number)?;
        page.resize(PAGE, 0);
        page[at..at + SLOT].copy_from_slice(slot);
        Ok(())
    }
}
