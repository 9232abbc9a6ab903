//! Brings the dependencies that others added into a selection, with the lock file's matching state.

use bstr::ByteSlice;

use super::language::Language;
use super::manifest;
use crate::changes::select::{Selected, settled};
use crate::changes::{Request, Taken};
use crate::error::Result;
use crate::git::Content;
use crate::ownership::{Choice, OnDoubt, Selection, Stop, Version};
use crate::path::{self, RepoPath};
use crate::session::Owner;
use crate::work::snapshot::Copies;
use crate::work::{FileWork, Work};

pub fn is_lock(path: &RepoPath) -> bool {
    Language::of_lock(path).is_some()
}

/// Whose part of a file, if it can be split off.
pub fn part_of(file: &FileWork, owners: &[Owner], doubt: OnDoubt) -> Result<Choice, Stop> {
    file.weave.select(&Selection {
        owners,
        doubt,
        neighbour: &|_| true,
    })
}

/// The text that a choice stands for.
pub(super) fn text_of(work: &Work, file: &FileWork, choice: Choice) -> Result<Option<Content>> {
    let head = work.head()?.commit;
    match (choice, &file.found.content) {
        (Choice::Part(Version::Text { mode, bytes }), _) => Ok(Some(Content { mode, bytes })),
        (Choice::Disk, Some(disk)) => work.contents().checked_in(&file.path, disk, head).map(Some),
        (Choice::Disk, None) => Ok(None),
        _ => work.repo()?.content(head, &file.path),
    }
}

/// Takes a lock file as it was after the last turn of the caller or of `others`, since only the
/// states that its tool wrote are sound. Every dependency in that state comes with it. Returns whose
/// those are, or `None` if there is no such state.
pub fn lock(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    path: &RepoPath,
    others: &[Owner],
) -> Result<Option<Vec<Owner>>> {
    let file = settled(work, request, path)?;
    let mut owners = [std::slice::from_ref(&request.owner), others].concat();
    let choice = loop {
        match part_of(&file, &owners, OnDoubt::Stop) {
            Ok(choice) => break choice,
            Err(stop) if stop.with.iter().all(|it| owners.contains(it)) => return Ok(None),
            Err(stop) => owners.extend(stop.with),
        }
    };
    let Some(content) = text_of(work, &file, choice)? else {
        return Ok(None);
    };
    let folder = path::parent(path.as_bytes())
        .and_then(RepoPath::new)
        .unwrap_or_default();
    for changed in work.snapshot(Copies::Skip)?.files.keys() {
        if folder.covers(changed) && Language::of_manifest(changed) == Language::of_lock(path) {
            dependencies(work, request, selected, changed, &owners, |_| true)?;
        }
    }
    let others = owners.split_off(1);
    selected.put(work, file, content, Taken::new("dependencies", &others))?;
    Ok(Some(others))
}

/// Takes the caller's dependencies where they are shared with others', as in a list that one of
/// those began. Returns whose come with them, or `None` if more than dependencies is shared.
pub fn shared_dependencies(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    (file, stop): (&FileWork, &Stop),
) -> Result<Option<Vec<Owner>>> {
    let (path, owners) = (
        &file.path,
        [std::slice::from_ref(&request.owner), &stop.first].concat(),
    );
    if Language::of_manifest(path).is_none()
        || stop.can_take
        || stop.is_corrected
        || stop.first.is_empty()
    {
        return Ok(None);
    }
    let text = |owners, doubt| {
        let choice = part_of(file, owners, doubt).ok();
        choice.map_or(Ok(None), |choice| text_of(work, file, choice))
    };
    let (Some(narrow), Some(wide)) = (
        text(&owners[..1], OnDoubt::Leave)?,
        text(&owners, OnDoubt::Stop)?,
    ) else {
        return Ok(None);
    };
    let bytes = manifest::with_dependencies(path, (&narrow.bytes, &wide.bytes), |_| true);
    let has = |text: &[u8], wanted: &[u8]| text.lines().any(|line| line == wanted);
    if !(stop.lines.iter()).all(|it| has(&bytes, &it.text) == has(&wide.bytes, &it.text)) {
        return Ok(None);
    }
    let (content, taken) = (
        Content { bytes, ..wide },
        Taken::new("dependencies", &stop.first),
    );
    selected.put(work, settled(work, request, path)?, content, taken)?;
    Ok(Some(stop.first.clone()))
}

/// Takes one dependency that `others` added to a manifest.
pub(super) fn package(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    (path, name): (&RepoPath, &[u8]),
    others: &[Owner],
) -> Result<()> {
    let owners = [std::slice::from_ref(&request.owner), others].concat();
    dependencies(work, request, selected, path, &owners, |it| it == name)?;
    let names = Language::of_manifest(path).map_or("", |it| it.locks);
    for folder in
        std::iter::successors(path::parent(path.as_bytes()), |it| path::parent(it)).chain([&[][..]])
    {
        let locks = names
            .split_whitespace()
            .map(|name| path::join(folder, name.as_bytes()));
        let mut locks = locks.filter_map(RepoPath::new);
        let Some(path) = locks.find(|it| work.checkout().absolute(it).is_file()) else {
            continue;
        };
        let has_turn = |file: FileWork| {
            (file.weave.summary().shares.iter()).any(|it| others.contains(&it.owner))
        };
        if request.on_doubt(&path) != OnDoubt::Leave
            && !work.is_ignored(&path)?
            && has_turn(settled(work, request, &path)?)
        {
            lock(work, request, selected, &path, others)?;
        }
        break;
    }
    Ok(())
}

/// Takes those dependencies of `owners` in one manifest that pass `test`. The first is the caller.
fn dependencies(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    path: &RepoPath,
    owners: &[Owner],
    test: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    let file = settled(work, request, path)?;
    let choice = part_of(&file, owners, OnDoubt::Stop).unwrap_or(Choice::Disk);
    let Some(wide) = text_of(work, &file, choice)? else {
        return Ok(());
    };
    let narrow = selected.planned(work, path)?;
    let bytes = match &narrow {
        Some(narrow) => manifest::with_dependencies(path, (&narrow.bytes, &wide.bytes), test),
        None => wide.bytes,
    };
    if narrow.is_some_and(|narrow| narrow.bytes == bytes) {
        return Ok(());
    }
    let taken = Taken::new("dependencies", &owners[1..]);
    selected.put(work, file, Content { bytes, ..wide }, taken)
}
