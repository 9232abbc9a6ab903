//! Which lines are one owner's: what `commit`, `diff` and a view take, and `discard` undoes.

use std::collections::BTreeMap;
use std::time::Instant;

use super::answers::{Answers, Asked};
use super::needs::{self, borrow};
use super::question::{Question, Reason};
use super::{FileStatus, wiped};
use crate::error::{Context, Error, Result};
use crate::git::{Content, Head, Mode, Oid, Spilled};
use crate::ledger::{Declined, FileRecord, Image, OnDisk, Position, Reading, Record};
use crate::limits;
use crate::ownership::{Choice, OnDoubt, Selection, Stop, Version, Weave};
use crate::path::RepoPath;
use crate::record::{found, writers};
use crate::session::Owner;
use crate::time::Timestamp;
use crate::work::snapshot::Copies;
use crate::work::{FileWork, Work};

#[derive(Debug, Clone)]
pub struct Request {
    pub owner: Owner,
    /// Files or folders. None means all.
    pub paths: Vec<RepoPath>,
    pub take: Vec<RepoPath>,
    pub leave: Vec<RepoPath>,
    /// Where the caller stands, for the commands that a stop suggests.
    pub folder: RepoPath,
    /// The command as it was typed, up to its paths: a stop adds `--take` or `--leave` to it.
    pub again: String,
    /// What follows its paths.
    pub then: String,
}

#[derive(Debug, Clone)]
pub struct Change {
    pub path: RepoPath,
    /// As git would store it. `None` for a deletion.
    pub content: Option<Spilled>,
    /// It is the file as it is on disk.
    pub whole: bool,
    /// The file when it was read. Its content is in `read`.
    found: OnDisk,
    read: Option<Spilled>,
    /// Others' lines that go in because the caller's need them.
    pub taken: Vec<Taken>,
    /// Nobody else has lines in the file, or lines that may be put back into it.
    sole: bool,
}

impl Change {
    fn new(path: RepoPath, content: Option<Content>, whole: bool, mut found: OnDisk) -> Self {
        let other = found.content.take_if(|read| content.as_ref() != Some(read));
        let content = content.map(Spilled::from);
        let same = found.content.take().and(content.clone());
        Self {
            path,
            content,
            whole,
            found,
            read: same.or(other.map(Spilled::from)),
            taken: Vec::new(),
            sole: false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Taken {
    pub what: String,
    pub from: Vec<Owner>,
}

impl Taken {
    pub(super) fn new(what: &str, from: &[Owner]) -> Self {
        Self {
            what: what.to_owned(),
            from: from.to_vec(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Selected {
    pub head: Head,
    pub changes: Vec<Change>,
    /// Those of the caller's files in which something stays: doubtful lines, or others'.
    pub left: Vec<FileStatus>,
    /// While this is open, `changes` is only what taking everything would give.
    pub question: Question,
    pub(super) answers: Answers,
    /// Where the ledger ended when the files were read.
    position: Position,
}

impl Request {
    pub fn all_of(owner: Owner) -> Self {
        Self {
            owner,
            paths: Vec::new(),
            take: Vec::new(),
            leave: Vec::new(),
            folder: RepoPath::default(),
            again: String::new(),
            then: String::new(),
        }
    }

    /// The command as it was typed, with these further options.
    pub fn command(&self, flags: &str) -> String {
        let paths = self
            .paths
            .iter()
            .map(|path| format!(" {}", path.operand(&self.folder)));
        format!(
            "{}{flags}{}{}",
            self.again,
            String::from_iter(paths),
            self.then
        )
    }

    /// The start of a `commit`, up to its verb: the options that say who is calling, and where.
    pub fn program(&self) -> &str {
        self.again
            .split_once(" commit")
            .map_or("onetree", |it| it.0)
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        self.paths.is_empty()
            || self
                .paths
                .iter()
                .chain(&self.take)
                .any(|given| given.covers(path))
    }

    /// [`Self::on_doubt`] for what the caller's lines need. Given both answers, a file leaves its
    /// doubtful lines and takes that.
    pub(super) fn on_need(&self, path: &RepoPath) -> OnDoubt {
        match self.take.contains(path) {
            true => OnDoubt::Take,
            false => self.on_doubt(path),
        }
    }

    /// The more exact of `--take` and `--leave` decides.
    pub(super) fn on_doubt(&self, path: &RepoPath) -> OnDoubt {
        let nearest = |given: &[RepoPath]| {
            given
                .iter()
                .filter(|given| given.covers(path))
                .map(|given| given.as_bytes().len())
                .max()
        };
        match (nearest(&self.take), nearest(&self.leave)) {
            (None, None) => OnDoubt::Stop,
            (take, leave) if take > leave => OnDoubt::Take,
            _ => OnDoubt::Leave,
        }
    }
}

/// [`Weave::select`] or [`Weave::without`].
pub(super) type Split = fn(&Weave, &Selection) -> Result<Choice, Stop>;

/// HEAD plus the owner's work, as of now, and the question of whose some lines are.
pub fn select(work: &mut Work, request: &Request) -> Result<Selected> {
    at_rest(work, request, |work, files| {
        select_from(work, request, files)
    })
}

fn select_from(work: &Work, request: &Request, files: Files) -> Result<Selected> {
    let mut selected = Selected {
        head: work.head()?.clone(),
        changes: Vec::new(),
        left: Vec::new(),
        question: Question::default(),
        answers: Answers::default(),
        position: work.ledger().position(),
    };
    let (asked, mut locks) = (Asked::new(work, request), Vec::new());
    for file in files {
        let mut file = file?;
        asked.apply(&mut file, &mut selected.answers, &mut selected.question)?;
        let status = FileStatus::of(&file);
        asked.disown_rest(&mut file);
        let answer = request.on_doubt(&file.path);
        let is_clear = || choose(work, request, &file, Weave::select, OnDoubt::Stop).is_ok();
        let doubt = match answer {
            // The answer was for another point, and must not bring in lines that nobody asked about.
            OnDoubt::Take if borrow::is_lock(&file.path) || is_clear() => OnDoubt::Stop,
            doubt => doubt,
        };
        match choose(work, request, &file, Weave::select, doubt) {
            Err(stop) if borrow::is_lock(&file.path) => locks.push((file, stop)),
            Err(stop) => {
                let owners =
                    borrow::shared_dependencies(work, request, &mut selected, (&file, &stop))?;
                selected.ask_about_dependencies(work, request, (file, stop), owners)?;
            }
            Ok(choice) => {
                if let Some(mut status) = status.filter(|_| choice != Choice::Disk) {
                    status.summary.unsure.retain(|share| {
                        answer == OnDoubt::Take
                            || !asked
                                .has_declined(&Declined::Command(share.command.clone()), &file.path)
                    });
                    selected.left.push(status);
                }
                selected.add(work, request, file, choice)?;
            }
        }
    }
    // After the manifests, to which these add.
    for (file, stop) in locks {
        let owners = borrow::lock(work, request, &mut selected, &file.path, &[])?;
        selected.ask_about_dependencies(work, request, (file, stop), owners)?;
    }
    Ok(selected)
}

/// [`select`] for a commit, whose question also covers what would make that incomplete.
pub fn select_whole(work: &mut Work, request: &Request) -> Result<Selected> {
    wiped::look_for_losses(work, request);
    let mut selected = select(work, request)?;
    Asked::new(work, request).apply_to_index(&mut selected.answers, &mut selected.question);
    needs::ask(work, request, &mut selected)?;
    wiped::ask(work, request, &mut selected)?;
    Ok(selected)
}

/// A file with the owners that [`select`] gives its lines.
pub(super) fn settled(work: &Work, request: &Request, path: &RepoPath) -> Result<FileWork> {
    let mut file = work.owners().file(path)?;
    let (answers, question) = (&mut Answers::default(), &mut Question::default());
    let asked = Asked::new(work, request);
    asked.apply(&mut file, answers, question)?;
    asked.disown_rest(&mut file);
    Ok(file)
}

/// The file as the caller wrote it, if the user has since corrected its lines.
pub(super) fn if_corrected(
    work: &Work,
    request: &Request,
    path: &RepoPath,
) -> Result<Option<Version>> {
    let file = settled(work, request, path)?;
    let chosen = |doubt| choose(work, request, &file, Weave::select, doubt);
    Ok(match (chosen(OnDoubt::Stop), chosen(OnDoubt::Leave)) {
        (Err(stop), Ok(Choice::Part(written))) if stop.is_corrected => Some(written),
        _ => None,
    })
}

impl Selected {
    /// Remembers the answers or, while something is open, leaves word for those who are waited for.
    pub fn record_question(&mut self, work: &mut Work, request: &Request) -> Result<()> {
        match self.question.is_open() {
            true => work.append(&self.question.word_for_awaited(work, &request.owner)),
            false => std::mem::take(&mut self.answers).remember(work, &request.owner),
        }
    }

    fn add(
        &mut self,
        work: &Work,
        request: &Request,
        file: FileWork,
        choice: Choice,
    ) -> Result<()> {
        let FileWork {
            path,
            found,
            mut weave,
            ..
        } = file;
        weave.forget(&request.owner);
        let sole = choice == Choice::Disk
            && !weave.has_tombstones()
            && weave.summary().sole() == Some(&request.owner);
        let (content, whole) = match choice {
            Choice::Disk => (whole(work, &path, &found)?, true),
            Choice::Part(Version::Text { mode, bytes }) => (Some(Content { mode, bytes }), false),
            _ => return Ok(()),
        };
        self.changes.push(Change {
            sole,
            ..Change::new(path, content, whole, found)
        });
        Ok(())
    }

    /// For a file that cannot be split. `owners` are those whose dependencies were taken to make it whole.
    fn ask_about_dependencies(
        &mut self,
        work: &Work,
        request: &Request,
        (file, stop): (FileWork, Stop),
        owners: Option<Vec<Owner>>,
    ) -> Result<()> {
        match owners {
            None => self.stop_at(work, request, file, stop)?,
            Some(_) if request.on_doubt(&file.path) == OnDoubt::Take => {}
            Some(owners) => self.question.ask(&file.path, Reason::Dependencies(owners)),
        }
        Ok(())
    }

    /// Asks, and goes on with as much of the file as an answer could bring in.
    fn stop_at(
        &mut self,
        work: &Work,
        request: &Request,
        file: FileWork,
        stop: Stop,
    ) -> Result<()> {
        let doubt = if stop.can_take {
            OnDoubt::Take
        } else {
            OnDoubt::Leave
        };
        let choice = choose(work, request, &file, Weave::select, doubt).unwrap_or(Choice::Nothing);
        if !stop.can_take || request.on_doubt(&file.path) != OnDoubt::Take {
            self.question.ask(&file.path, Reason::Lines(stop));
        }
        self.add(work, request, file, choice)
    }

    /// Has `content` committed for the file, which then holds others' lines.
    pub(super) fn put(
        &mut self,
        work: &Work,
        file: FileWork,
        content: Content,
        taken: Taken,
    ) -> Result<()> {
        let is_whole = whole(work, &file.path, &file.found)?.as_ref() == Some(&content);
        self.left.retain(|left| !is_whole || left.path != file.path);
        let earlier = self
            .changes
            .extract_if(.., |it| it.path == file.path)
            .next();
        let mut all = earlier.map(|it| it.taken).unwrap_or_default();
        all.extend((!all.contains(&taken)).then_some(taken));
        self.changes.push(Change {
            taken: all,
            ..Change::new(file.path, Some(content), is_whole, file.found)
        });
        Ok(())
    }
}

fn choose(
    work: &Work,
    request: &Request,
    file: &FileWork,
    split: Split,
    doubt: OnDoubt,
) -> Result<Choice, Stop> {
    let selection = Selection {
        owners: std::slice::from_ref(&request.owner),
        doubt,
        neighbour: &|other| work.sessions().is_neighbour(&request.owner, other),
    };
    split(&file.weave, &selection)
}

fn whole(work: &Work, path: &RepoPath, found: &OnDisk) -> Result<Option<Content>> {
    let head = work.head()?.commit;
    match (found.image, &found.content) {
        (Image::Gitlink(commit), _) => Ok(Some(Content {
            mode: Mode::Gitlink,
            bytes: commit.0.to_string().into_bytes(),
        })),
        (Image::Large { mode, .. }, _) => {
            let file = work.checkout().absolute(path);
            let bytes = std::fs::read(&file).with_context(|| format!("cannot read {path}"))?;
            if found.stamp != (&file.symlink_metadata()?).into() {
                return Err(
                    Error::new(format!("{path} changed while it was being read"))
                        .hint("run the command again"),
                );
            }
            work.contents()
                .checked_in(path, &Content { mode, bytes }, head)
                .map(Some)
        }
        (_, content) => content
            .as_ref()
            .map(|content| work.contents().checked_in(path, content, head))
            .transpose(),
    }
}

pub(super) fn split(
    work: &mut Work,
    request: &Request,
    split: Split,
) -> Result<Vec<(FileWork, Choice)>> {
    let files: Vec<_> = at_rest(work, request, |_, files| files.collect())?;
    let (mut chosen, mut question) = (Vec::new(), Question::default());
    for file in files {
        match choose(work, request, &file, split, request.on_doubt(&file.path)) {
            Ok(Choice::Nothing) if file.weave.is_clean() => {}
            Ok(choice) => chosen.push((file, choice)),
            Err(stop) => question.ask(&file.path, Reason::Lines(stop)),
        }
    }
    question.check(work, request).map(|()| chosen)
}

/// Read one at a time, since a file with its owners takes many times its size.
type Files<'a> = &'a mut dyn Iterator<Item = Result<FileWork>>;

/// What `take` makes of the request's files, all under one HEAD. They are read again if one was
/// caught in the middle of another session's write.
fn at_rest<T>(
    work: &mut Work,
    request: &Request,
    take: impl Fn(&Work, Files) -> Result<T>,
) -> Result<T> {
    let (start, caller) = (Instant::now(), request.owner.session());
    loop {
        work.refresh()?;
        found::follow_renames(work, |_, log| caller.is_none_or(|id| log.may_hold(id)));
        let mut unexplained = Vec::new();
        let mut files = candidates(work, request)?.into_iter().map(|path| {
            let (file, log) = (work.owners().file(&path)?, work.log_of(&path));
            let written = log
                .last_where(|entry| entry.event.write().is_some())
                .or(log.last());
            if written.is_some_and(|last| last.state.image != file.found.image) {
                unexplained.push(path);
            }
            Ok(file)
        });
        let taken = take(work, &mut files)?;
        if unexplained.is_empty() || start.elapsed() > limits::WRITE_WAIT {
            return Ok(taken);
        }
        // A call is in the ledger before it writes.
        let position = work.ledger().position();
        work.refresh_ledger()?;
        let waited = writers::wait(work, limits::WRITE_WAIT, |work, call| {
            caller != Some(&call.session) && writers::names_any(work, call, &unexplained)
        })?;
        if !waited
            && !work
                .ledger()
                .paths_since(position)
                .iter()
                .any(|path| unexplained.contains(path))
        {
            return Ok(taken);
        }
    }
}

fn candidates(work: &Work, request: &Request) -> Result<Vec<RepoPath>> {
    if request.owner == Owner::User {
        return Ok(work
            .snapshot(Copies::Skip)?
            .files
            .into_keys()
            .filter(|path| request.covers(path))
            .collect());
    }
    let (asked, mut paths) = (Asked::new(work, request), Vec::new());
    for path in work
        .ledger()
        .paths()
        .into_iter()
        .filter(|path| request.covers(path))
    {
        let log = work.live_log_of(&path);
        let without = |current: &crate::ledger::Checkpoint| {
            (current.writers.iter()).all(|writer| !asked.is_tied_to(&writer.id))
        };
        if request.on_doubt(&path) == OnDoubt::Take
            || (asked.sessions().any(|id| log.may_hold(id))
                && !work.owners().current(&path, &log)?.is_some_and(without))
        {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// Notes which files a commit that has landed left clean, so that no later fold goes over their past.
pub fn record_landing(
    work: &mut Work,
    committed: &BTreeMap<RepoPath, Option<Spilled>>,
    selected: &Selected,
) -> Result<()> {
    let mut records = Vec::new();
    for change in selected
        .changes
        .iter()
        .filter(|change| change.sole && change.read.is_some())
    {
        // A hook may have changed what was committed.
        if committed.get(&change.path) == Some(&change.content) {
            records.push(Record::File(
                change.path.clone(),
                FileRecord::Clean(selected.position),
            ));
        }
    }
    work.append(&records)
}

/// Notes whose commit this is. Call it before the branch moves, so that no kill comes between.
pub fn record_commit(
    work: &mut Work,
    owner: &Owner,
    commit: Oid,
    selected: &Selected,
) -> Result<()> {
    work.append(&[Record::Commit(commit, owner.clone(), Timestamp::now())])?;
    // The fold has to meet a file as it was committed before it meets the commit.
    let mut readings = Vec::new();
    for Change {
        path, found, read, ..
    } in &selected.changes
    {
        if work
            .log_of(path)
            .last()
            .is_some_and(|last| last.state.image != found.image)
        {
            let found = &OnDisk {
                content: Spilled::load_any(read)?,
                ..*found
            };
            work.images().save(found)?;
            let state = work
                .contents()
                .state_under(selected.head.commit, path, found)?;
            readings.push((
                path.clone(),
                Reading {
                    position: selected.position,
                    state,
                },
            ));
        }
    }
    found::note(work, readings)
}
