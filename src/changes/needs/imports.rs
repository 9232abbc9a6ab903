//! Takes one name's import out of another's uncommitted lines, and no other import with it: in Go
//! and under most linters an unused one is an error.

use std::collections::BTreeSet;

use super::language::Language;
use super::source::Source;
use crate::git::lines;

/// `planned`, with the import of `name` that `disk` has. `None` if that cannot be split off.
pub fn with_import(
    language: &'static Language,
    (planned, disk): (&[u8], &[u8]),
    name: &[u8],
) -> Option<Vec<u8>> {
    let (old, new) = (
        Source::read(language, planned),
        Source::read(language, disk),
    );
    let (old_text, new_text) = (lines::split(planned), lines::split(disk));
    let brings = |at: &usize| new.imported(&new.lines[*at]).contains(&name);
    let hunks = lines::hunks(planned, disk);
    let found = (hunks.iter().flat_map(|hunk| hunk.after.clone())).find(brings)?;
    let statement = new.lines[found].import.clone()?;
    let touching = Vec::from_iter(
        hunks
            .iter()
            .filter(|hunk| hunk.after.start < statement.end && statement.start < hunk.after.end),
    );

    // An import that the statement was rewritten from gives way, and its names must go on.
    let all = BTreeSet::from_iter(
        new.lines[statement.clone()]
            .iter()
            .flat_map(|it| new.imported(it)),
    );
    let mut kept = BTreeSet::from([name]);
    let mut replaced = BTreeSet::new();
    for at in touching.iter().flat_map(|hunk| hunk.before.clone()) {
        let names = old.imported(&old.lines[at]);
        if names.iter().any(|it| all.contains(it)) {
            names.iter().all(|it| all.contains(it)).then_some(())?;
            kept.extend(names);
            replaced.insert(at);
        }
    }

    let (mut result, mut next) = (Vec::<&[u8]>::new(), 0);
    for hunk in touching {
        result.extend(&old_text[next..hunk.before.start]);
        next = hunk.before.end;
        let is_blank = |at: usize| new_text[at].trim_ascii().is_empty();
        // The blank lines that set a file's first imports apart from its code.
        let only_imports =
            (hunk.after.clone()).all(|at| is_blank(at) || new.lines[at].import.is_some());
        let stands_apart = only_imports && old.lines.iter().all(|line| line.import.is_none());
        for at in hunk.after.clone() {
            let (line, names) = (&new.lines[at], new.imported(&new.lines[at]));
            let is_other = line.tokens.is_empty()
                || !names.is_empty() && !names.iter().any(|it| kept.contains(it));
            let is_frame = at == statement.start || at + 1 == statement.end && line.has(0, ") }");
            if statement.contains(&at) && (!is_other || is_frame)
                || stands_apart && is_blank(at) && line.import.is_none()
            {
                result.push(new_text[at]);
            }
        }
        let staying = hunk.before.clone().filter(|at| !replaced.contains(at));
        result.extend(staying.map(|at| old_text[at]));
    }
    result.extend(&old_text[next..]);
    let result = lines::join(&result);

    // It must import all that it did, each name once, and have the same code.
    let facts = |text| {
        let source = Source::read(language, text);
        let mut names = Vec::from_iter(source.lines.iter().flat_map(|it| source.imported(it)));
        names.sort_unstable();
        let code = source.lines.iter().filter(|line| line.import.is_none());
        (
            names,
            Vec::from_iter(code.flat_map(|line| line.tokens.clone())),
        )
    };
    let ((before, code), (after, same)) = (facts(planned), facts(&result));
    let count = |names: &[&[u8]], name: &[u8]| names.iter().filter(|it| **it == name).count();
    let is_sound = code == same
        && after.contains(&name)
        && before
            .iter()
            .all(|it| count(&before, it) == count(&after, it));
    is_sound.then_some(result)
}
