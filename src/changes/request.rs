//! Whose work is asked for, in which files and with which answers, and how to spell that again.

use std::ops::RangeInclusive;

use crate::ownership::OnDoubt;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::text;

#[derive(Debug, Clone)]
pub struct Request {
    pub owner: Owner,
    /// Files or folders. None means all.
    pub paths: Vec<RepoPath>,
    pub take: Vec<RepoPath>,
    /// Files of whose unsure lines only those with these numbers are taken.
    pub take_lines: Vec<(RepoPath, RangeInclusive<usize>)>,
    pub leave: Vec<RepoPath>,
    /// Where the caller stands, for the commands that a stop suggests.
    pub folder: RepoPath,
    /// The start of any such command: `onetree`, with the options that say who is calling and where.
    pub program: String,
    /// The command as it was typed, up to its paths: a stop adds `--take` or `--leave` to it.
    pub again: String,
    /// What follows its paths.
    pub then: String,
}

impl Request {
    pub fn all_of(owner: Owner) -> Self {
        Self {
            owner,
            paths: Vec::new(),
            take: Vec::new(),
            take_lines: Vec::new(),
            leave: Vec::new(),
            folder: RepoPath::default(),
            program: "onetree".to_owned(),
            again: String::new(),
            then: String::new(),
        }
    }

    /// The command as it was typed, with these further options.
    pub fn command(&self, flags: &str) -> String {
        let paths = self.operands("", &self.paths);
        format!("{}{}{flags}{paths}{}", self.again, self.ranges(), self.then)
    }

    /// Each path as a shell word, after a space and `flag`.
    pub fn operands<'p>(
        &self,
        flag: &str,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> String {
        let operand = |path: &RepoPath| format!(" {flag}{}", path.operand(&self.folder));
        paths.into_iter().map(operand).collect()
    }

    /// The answers for whole files and folders, as options.
    pub fn answers(&self) -> String {
        self.operands("--take ", &self.take) + &self.operands("--leave ", &self.leave)
    }

    /// The answers by number, as options.
    pub fn ranges(&self) -> String {
        let option = |(path, numbers): &(_, _)| format!(" {}", self.taking(path, numbers));
        self.take_lines.iter().map(option).collect()
    }

    /// The option that takes these lines of a file.
    pub(super) fn taking(&self, path: &RepoPath, numbers: &RangeInclusive<usize>) -> String {
        format!(
            "--take {}:{}-{}",
            path.operand(&self.folder),
            numbers.start(),
            numbers.end()
        )
    }

    pub(super) fn lines_taken<'r>(
        &'r self,
        path: &'r RepoPath,
    ) -> impl Iterator<Item = &'r RangeInclusive<usize>> {
        self.take_lines
            .iter()
            .filter(move |it| it.0 == *path)
            .map(|it| &it.1)
    }

    /// A file as the caller would name it.
    pub fn name(&self, path: &RepoPath) -> String {
        text::plain(path.seen_from(&self.folder))
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        let in_part = self.take_lines.iter().map(|(path, _)| path);
        let mut given = self.paths.iter().chain(&self.take).chain(in_part);
        self.paths.is_empty() || given.any(|given| given.covers(path))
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
            let covering = given.iter().filter(|given| given.covers(path));
            covering.map(|given| given.as_bytes().len()).max()
        };
        match (nearest(&self.take), nearest(&self.leave)) {
            (None, None) => OnDoubt::Stop,
            (take, leave) if take > leave => OnDoubt::Take,
            _ => OnDoubt::Leave,
        }
    }
}
