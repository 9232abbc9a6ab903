//! Which lines are one owner's: what `commit`, `diff` and a view take, and `discard` undoes.

use super::answers::{Answers, Asked};
use super::candidates::{self, Files};
use super::needs::{self, borrow};
use super::question::{Question, Reason};
use super::{FileStatus, Request, by_number, wiped};
use crate::error::{Context, Error, Result};
use crate::git::{Content, Head, Mode, Spilled};
use crate::ledger::{Declined, Image, OnDisk, Position};
use crate::ownership::{Choice, OnDoubt, Selection, Stop, Version, Weave};
use crate::path::RepoPath;
use crate::session::{Owner, SessionId};
use crate::work::{FileWork, Work};

#[derive(Debug, Clone)]
pub struct Change {
    pub path: RepoPath,
    /// As git would store it. `None` for a deletion.
    pub content: Option<Spilled>,
    /// It is the file as it is on disk.
    pub whole: bool,
    /// The file when it was read. Its content is in `read`.
    pub found: OnDisk,
    pub read: Option<Spilled>,
    /// Others' lines that go in because the caller's need them.
    pub taken: Vec<Taken>,
    /// Nobody else has lines in the file, or lines that may be put back into it.
    pub sole: bool,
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
    pub position: Position,
}

/// [`Weave::select`] or [`Weave::without`].
pub(super) type Split = fn(&Weave, &Selection) -> Result<Choice, Stop>;

/// HEAD plus the owner's work, as of now, and the question of whose some lines are.
pub fn select(work: &mut Work, request: &Request) -> Result<Selected> {
    candidates::read(work, request, |work, files| {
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
        let is_clear = || choose(work, request, &file.weave, Weave::select, OnDoubt::Stop).is_ok();
        let doubt = match answer {
            // The answer was for another point, and must not bring in lines that nobody asked about.
            OnDoubt::Take if borrow::is_lock(&file.path) || is_clear() => OnDoubt::Stop,
            doubt => doubt,
        };
        match choose(work, request, &file.weave, Weave::select, doubt) {
            Err(stop) if borrow::is_lock(&file.path) => locks.push((file, stop)),
            Err(stop) => {
                let owners =
                    borrow::shared_dependencies(work, request, &mut selected, (&file, &stop))?;
                selected.stop_at(work, request, (file, stop), owners)?;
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
        selected.stop_at(work, request, (file, stop), owners)?;
    }
    Ok(selected)
}

/// [`select`] for what is to be built or committed. It also asks about a neighbour's generator's
/// lines, and takes no answer that fits nothing.
pub fn select_checked(work: &mut Work, request: &Request) -> Result<Selected> {
    let mut selected = select(work, request)?;
    if needs::derived::tie(work, request, &selected)? {
        selected = select(work, request)?;
    }
    by_number::check(work, request, &selected).map(|()| selected)
}

/// [`select_checked`] for a commit, whose question also covers what would make that incomplete.
pub fn select_whole(work: &mut Work, request: &Request) -> Result<Selected> {
    wiped::look_for_losses(work, request);
    let mut selected = select_checked(work, request)?;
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
    let chosen = |doubt| choose(work, request, &file.weave, Weave::select, doubt);
    Ok(match (chosen(OnDoubt::Stop), chosen(OnDoubt::Leave)) {
        (Err(stop), Ok(Choice::Part(written))) if stop.is_corrected => Some(written),
        _ => None,
    })
}

impl Selected {
    /// Remembers the answers or, while something is open, leaves word for those who are waited for.
    pub fn record_question(&mut self, work: &mut Work, request: &Request) -> Result<()> {
        match self.question.is_open() {
            true => {
                let word = self.question.word_for_awaited(work, &request.owner);
                work.append(&[word, self.question.memos_of_shown(&request.owner)].concat())
            }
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
        let (path, found, mut weave) = (file.path, file.found, file.weave);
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

    /// Asks about a file that cannot be split, and goes on with as much of it as an answer could bring
    /// in. With `owners`, it has been made whole with their dependencies.
    fn stop_at(
        &mut self,
        work: &Work,
        request: &Request,
        (file, stop): (FileWork, Stop),
        owners: Option<Vec<Owner>>,
    ) -> Result<()> {
        let can_take = stop.can_take || owners.is_some();
        let is_added = owners.is_some();
        if !can_take || request.on_doubt(&file.path) != OnDoubt::Take {
            let reason = owners.map_or(Reason::Lines(stop), Reason::Dependencies);
            self.question.ask(&file.path, reason);
        }
        let doubt = match can_take {
            _ if is_added => return Ok(()),
            true => OnDoubt::Take,
            false => OnDoubt::Leave,
        };
        let choice =
            choose(work, request, &file.weave, Weave::select, doubt).unwrap_or(Choice::Nothing);
        self.add(work, request, file, choice)
    }

    /// The file as the commit would have it.
    pub(super) fn planned(&self, work: &Work, path: &RepoPath) -> Result<Option<Content>> {
        match self.changes.iter().find(|it| it.path == *path) {
            Some(change) => Spilled::load_any(&change.content),
            None => work.repo()?.content(self.head.commit, path),
        }
    }

    /// Takes a file out of the commit again.
    pub(super) fn leave_out(&mut self, file: &FileWork) {
        self.changes.retain(|it| it.path != file.path);
        self.left.retain(|it| it.path != file.path);
        self.left.extend(FileStatus::of(file));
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

pub(super) fn choose(
    work: &Work,
    request: &Request,
    weave: &Weave,
    split: Split,
    doubt: OnDoubt,
) -> Result<Choice, Stop> {
    let selection = Selection {
        owners: std::slice::from_ref(&request.owner),
        doubt,
        neighbour: &|other| work.sessions().is_neighbour(&request.owner, other),
    };
    split(weave, &selection)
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
    let files: Vec<_> = candidates::read(work, request, |_, files| files.collect())?;
    let (mut chosen, mut question) = (Vec::new(), Question::default());
    for file in files {
        // What came while only neighbours' commands ran is guarded like their work.
        let is_neighbours = |id: &SessionId| {
            work.sessions()
                .is_neighbour(&request.owner, &id.clone().into())
        };
        let mut weave = file.weave.clone();
        if request.owner != Owner::User {
            weave.assign_unsure_among(is_neighbours);
        }
        match choose(work, request, &weave, split, request.on_doubt(&file.path)) {
            Ok(Choice::Nothing) if file.weave.is_clean() => {}
            Ok(choice) => chosen.push((file, choice)),
            Err(stop) => question.ask(&file.path, Reason::Lines(stop)),
        }
    }
    question.check(work, request).map(|()| chosen)
}
