//! The bytes of a log: records that stand alone, each with its own length and checksum, so that
//! damage costs one record and a reader finds the next.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Cannot occur in UTF-8, so no title or command can pose as a record.
const MARK: [u8; 2] = [0xff, 0xc1];
pub const HEAD: usize = MARK.len() + 4 + 4;

fn checksum(payload: &[u8]) -> [u8; 4] {
    (xxh3_64_with_seed(payload, payload.len() as u64) as u32).to_le_bytes()
}

pub fn push(out: &mut Vec<u8>, payload: &[u8]) {
    out.extend(MARK);
    out.extend((payload.len() as u32).to_le_bytes());
    out.extend(checksum(payload));
    out.extend(payload);
}

/// What the frame at the start of `bytes` says of its length.
pub fn payload_length(bytes: &[u8]) -> Option<usize> {
    let head = bytes.first_chunk::<HEAD>()?;
    Some(u32::from_le_bytes(*head[MARK.len()..].first_chunk()?) as usize)
}

/// The sound records in some bytes, as the ranges of their payloads.
pub struct Frames<'a> {
    bytes: &'a [u8],
    /// Where the last sound record, or skipped damage, ends. What follows at the end is a torn tail.
    pub end: usize,
    pub damaged: usize,
}

impl<'a> Frames<'a> {
    pub fn new(bytes: &'a [u8], start: usize) -> Self {
        Self {
            bytes,
            end: start,
            damaged: 0,
        }
    }

    /// The payload that a frame at `start` announces, if that many bytes are there.
    fn announced(&self, start: usize) -> Option<Range<usize>> {
        let length = payload_length(self.bytes.get(start..)?)?;
        let payload = start + HEAD..start + HEAD + length;
        (length > 0 && payload.end <= self.bytes.len()).then_some(payload)
    }

    fn sound(&self, start: usize) -> Option<Range<usize>> {
        self.announced(start).filter(|payload| {
            let head = &self.bytes[start..payload.start];
            head.starts_with(&MARK) && head.ends_with(&checksum(&self.bytes[payload.clone()]))
        })
    }
}

impl Iterator for Frames<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let found = self.sound(self.end).or_else(|| {
            let mut marks = memchr::memmem::find_iter(&self.bytes[self.end..], &MARK);
            let later = marks.find_map(|offset| self.sound(self.end + offset));
            // A last record that is all there but wrong is damage; a shorter one is a torn tail.
            if later.is_some() || self.announced(self.end).is_some() {
                self.damaged += 1;
                self.end = self.bytes.len();
            }
            later
        })?;
        self.end = found.end;
        Some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log() -> (Vec<Vec<u8>>, Vec<u8>) {
        let records: Vec<Vec<u8>> = (1..8u8)
            .map(|n| [vec![n; n as usize * 3], MARK.to_vec()].concat())
            .collect();
        let mut bytes = Vec::new();
        records.iter().for_each(|record| push(&mut bytes, record));
        (records, bytes)
    }

    fn read(bytes: &[u8]) -> (Vec<Vec<u8>>, usize) {
        let mut frames = Frames::new(bytes, 0);
        (
            frames.by_ref().map(|range| bytes[range].to_vec()).collect(),
            frames.damaged,
        )
    }

    #[test]
    fn a_cut_at_any_byte_keeps_every_whole_record_and_is_no_damage() {
        let (records, bytes) = log();
        for cut in 0..=bytes.len() {
            let ends = records.iter().scan(0, |end, record| {
                *end += HEAD + record.len();
                Some(*end)
            });
            let whole = ends.filter(|end| *end <= cut).count();
            assert_eq!(
                read(&bytes[..cut]),
                (records[..whole].to_vec(), 0),
                "cut at {cut}"
            );
        }
    }

    #[test]
    fn any_flipped_bit_costs_exactly_one_record() {
        let (records, bytes) = log();
        for bit in 0..bytes.len() * 8 {
            let mut flipped = bytes.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            let (kept, _) = read(&flipped);
            assert_eq!(kept.len(), records.len() - 1, "bit {bit}");
            assert!(kept.iter().all(|record| records.contains(record)));
        }
    }

    #[test]
    fn a_zero_filled_tail_does_not_parse() {
        let (records, mut bytes) = log();
        bytes.extend([0; 4096]);
        assert_eq!(read(&bytes), (records, 0));
    }
}
