//! Brings the dependencies that others added into a selection, with the lock file's matching state.

use bstr::ByteSlice;

use super::entries::Entries;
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

/// The lock file that a manifest's package manager writes: the nearest one that git does not ignore.
pub(super) fn lock_of(work: &Work, manifest: &RepoPath) -> Result<Option<RepoPath>> {
    let Some(language) = Language::of_manifest(manifest) else {
        return Ok(None);
    };
    let folders = std::iter::successors(path::parent(manifest.as_bytes()), |it| path::parent(it));
    let mut locks = folders.chain([&[][..]]).flat_map(|folder| {
        let names = language.locks.split_whitespace();
        names.filter_map(move |name| RepoPath::new(path::join(folder, name.as_bytes())))
    });
    Ok(
        match locks.find(|it| work.checkout().absolute(it).is_file()) {
            Some(lock) if !work.is_ignored(&lock)? => Some(lock),
            _ => None,
        },
    )
}

/// The manifests with uncommitted changes that a lock file may be made from.
pub(super) fn changed_manifests(work: &Work, lock: &RepoPath) -> Result<Vec<RepoPath>> {
    let folder = |path: &RepoPath| path::parent(path.as_bytes()).map(<[u8]>::to_vec);
    let mut manifests = Vec::new();
    for path in work.snapshot(Copies::Skip)?.files.into_keys() {
        if Language::of_manifest(&path) == Language::of_lock(lock)
            && lock_of(work, &path)?.is_some_and(|it| folder(&it) == folder(lock))
        {
            manifests.push(path);
        }
    }
    Ok(manifests)
}

/// A lock file as it was after the last turn of the caller or of `others`, since only the states
/// that its tool wrote are sound. Also says whose turns that holds besides the caller's.
pub(super) fn state_after(
    work: &Work,
    request: &Request,
    file: &FileWork,
    others: &[Owner],
) -> Result<Option<(Content, Vec<Owner>)>> {
    let mut owners = [std::slice::from_ref(&request.owner), others].concat();
    let choice = loop {
        match part_of(file, &owners, OnDoubt::Stop) {
            Ok(choice) => break choice,
            Err(stop) if stop.with.iter().all(|it| owners.contains(it)) => return Ok(None),
            Err(stop) => owners.extend(stop.with),
        }
    };
    owners.retain(|it| *it != request.owner);
    Ok(text_of(work, file, choice)?.map(|content| (content, owners)))
}

/// Takes the [`state_after`] `others`, with the dependencies of those who had a turn in it. Returns
/// whose those are, or `None` if there is no such state.
pub fn lock(
    work: &Work,
    request: &Request,
    selected: &mut Selected,
    path: &RepoPath,
    others: &[Owner],
) -> Result<Option<Vec<Owner>>> {
    let file = settled(work, request, path)?;
    let Some((content, others)) = state_after(work, request, &file, others)? else {
        return Ok(None);
    };
    let owners = [std::slice::from_ref(&request.owner), &others].concat();
    let head = text_of(work, &file, Choice::Head)?.map(|it| it.bytes);
    let states = [&head.unwrap_or_default(), &content.bytes].map(|it| Entries::of(it));
    let is_locked = |word: &[u8]| states.iter().any(|it| it.has(word));
    for manifest in changed_manifests(work, path)? {
        dependencies(work, request, selected, &manifest, &owners, is_locked)?;
    }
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
    let has_turn =
        |file: FileWork| (file.weave.summary().shares.iter()).any(|it| others.contains(&it.owner));
    if let Some(path) = lock_of(work, path)?
        && request.on_doubt(&path) != OnDoubt::Leave
        && has_turn(settled(work, request, &path)?)
    {
        lock(work, request, selected, &path, others)?;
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
    let taken = Taken::new("dependencies", &owners[1..]);
    from_version(work, selected, (file, choice), taken, test)
}

/// Takes the dependencies that pass `test` from one version of a manifest.
pub(super) fn from_version(
    work: &Work,
    selected: &mut Selected,
    (file, choice): (FileWork, Choice),
    taken: Taken,
    test: impl Fn(&[u8]) -> bool,
) -> Result<()> {
    let path = &file.path;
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
    selected.put(work, file, Content { bytes, ..wide }, taken)
}
