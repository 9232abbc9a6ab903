//! The doubtful lines of a file, as the question shows them.

use std::ops::RangeInclusive;

use crate::ledger::{ImageId, ShownLines};
use crate::ownership::DoubtfulLine;
use crate::text;

const LINE_CHARS: usize = 100;

/// The lines, cut where the file goes on without a change.
pub fn places(lines: &[DoubtfulLine]) -> impl Iterator<Item = &[DoubtfulLine]> {
    lines.chunk_by(|above, below| below.number == above.number + usize::from(!above.removed))
}

/// Of a place, which is never empty.
pub fn numbers(place: &[DoubtfulLine]) -> RangeInclusive<usize> {
    place[0].number..=place[place.len() - 1].number
}

/// What is remembered of these lines, to tell later whether they have moved.
pub fn shown(lines: &[DoubtfulLine]) -> impl Iterator<Item = ShownLines> {
    places(lines).map(|place| {
        let (first, last) = numbers(place).into_inner();
        let text = ImageId::of(&bstr::join("\n", place.iter().map(|line| &line.text)));
        ShownLines { first, last, text }
    })
}

/// At most `room` rows, for the lines of these files, each after its label. If that is too few, and
/// they are in several places, each place gets one.
pub fn excerpt(files: &[(String, &[DoubtfulLine])], room: usize) -> Vec<String> {
    let (mut single, mut by_place) = (Vec::new(), Vec::new());
    for (label, lines) in files {
        single.extend(lines.chunks(1).map(|it| (label, it)));
        by_place.extend(places(lines).map(|it| (label, it)));
    }
    let rows = match single.len() > room && by_place.len() > 1 {
        true => by_place,
        false => single,
    };
    let shown = if rows.len() > room {
        room.saturating_sub(1)
    } else {
        rows.len()
    };
    let mut excerpt = Vec::from_iter(rows[..shown].iter().map(|(label, it)| row(label, it)));
    if shown > 0 && shown < rows.len() {
        let more = text::count(rows[shown..].iter().map(|it| it.1.len()).sum(), "more line");
        excerpt.push(format!("          and {more}"));
    }
    excerpt
}

/// Several lines are shown by their first with a word.
fn row(file: &str, lines: &[DoubtfulLine]) -> String {
    let place = match numbers(lines).into_inner() {
        (first, last) if first < last => format!("{file}{first}-{last}"),
        (only, _) => format!("{file}{only}"),
    };
    let has_word = |it: &&DoubtfulLine| it.text.iter().any(u8::is_ascii_alphanumeric);
    let line = lines.iter().find(has_word).unwrap_or(&lines[0]);
    let sign = if line.removed { '-' } else { '+' };
    let text = text::one_line(&text::plain(line.text.trim_ascii()), LINE_CHARS);
    format!("     {place:>4} {sign} {text}")
}
