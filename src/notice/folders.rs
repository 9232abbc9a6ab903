//! The folders that a relative path could start from, as the command and the output give them.
//!
//! All are absolute and in normal form. Some may lie outside the checkout: a path from there is
//! then none of ours.

use std::os::unix::ffi::OsStrExt;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::context::{OutputContext, real_folder};
use super::spelling::{self, line_after, line_before};
use crate::limits;
use crate::path::{below, join, last_name, parent};
use crate::shell::Script;

/// Options whose value is the folder that the program works in, and prints paths from.
const FOLDER_OPTIONS: &[&str] = &[
    "-C",
    "-d",
    "--base-directory",
    "--chdir",
    "--cwd",
    "--dir",
    "--directory",
    "--prefix",
    "--root",
    "--rootdir",
    "--workspace",
    "-w",
];

/// Programs that print the names in a folder without the folder.
const LISTERS: &[&str] = &["ls", "dir", "eza", "exa", "lsd", "tree"];

/// Programs that run a script in a package, which they know by its name.
const WORKSPACE_TOOLS: &[&str] = &["npm", "pnpm", "yarn", "bun", "turbo", "nx", "lerna"];

/// How many of a command's arguments, and of an output's folders, are looked up on disk.
const MOST_LOOKUPS: usize = 256;

/// Why a folder is in question, weakest first. It decides when the output does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// Above a folder that a program ran in: many print from their project's root.
    Above,
    Operand,
    Session,
    /// The command went there.
    Entered,
}

#[derive(Default)]
pub struct Folders {
    /// Strongest first.
    pub given: Vec<(Vec<u8>, Reason)>,
    /// The folders that the output names, by where it does.
    announced: Vec<(usize, Vec<u8>)>,
    /// The packages whose scripts it says are starting, likewise.
    packages: Vec<(usize, Vec<u8>)>,
    pub arguments: Vec<Vec<u8>>,
    pub ran_git: bool,
    pub ran_workspace_tool: bool,
    ran_lister: bool,
}

impl Folders {
    pub fn new(text: &[u8], root: &[u8], context: &OutputContext) -> Self {
        let mut folders = Self::default();
        let mut known = HashMap::<Vec<u8>, Option<Vec<u8>>>::default();
        let mut find = |path: Vec<u8>| match known.get(&path) {
            Some(real) => real.clone(),
            None if known.len() >= MOST_LOOKUPS => None,
            None => known
                .entry(path)
                .or_insert_with_key(|path| real_folder(path))
                .clone(),
        };
        let session = join(b"", context.folder.as_os_str().as_bytes());
        let session = find(session.clone()).unwrap_or(session);
        folders.read_commands(&session, context, &mut find);
        folders.add_ancestors(&session, context.root.as_os_str().as_bytes());
        folders.read_output(text, root, &mut find);
        if folders.ran_workspace_tool {
            folders.packages = packages(text);
        }
        folders
    }

    /// The folders that the output named before `at`, and after it, each nearest first.
    pub fn around(&self, at: usize) -> [Vec<&[u8]>; 2] {
        const NEAREST: usize = 32;
        let (before, after) = self.announced.split_at(self.passage(at));
        let before = before.iter().rev().take(NEAREST).map(|it| &it.1[..]);
        let after = after.iter().take(NEAREST).map(|it| &it.1[..]);
        [before.collect(), after.collect()]
    }

    /// The same number for all places that have the same folders around them.
    pub fn passage(&self, at: usize) -> usize {
        self.announced.partition_point(|(place, _)| *place < at)
    }

    /// The package whose script was running at `at`.
    pub fn package(&self, at: usize) -> Option<&[u8]> {
        let started = self.packages.partition_point(|(place, _)| *place < at);
        Some(&self.packages[..started].last()?.1)
    }

    /// Where programs ran.
    pub fn working_folders(&self) -> impl Iterator<Item = &[u8]> {
        self.given
            .iter()
            .filter(|(_, reason)| *reason >= Reason::Session)
            .map(|(folder, _)| &folder[..])
    }

    fn add(&mut self, folder: Vec<u8>, reason: Reason) {
        if !self
            .given
            .iter()
            .any(|(known, why)| *known == folder && *why >= reason)
        {
            self.given.retain(|(known, _)| *known != folder);
            let place = self.given.partition_point(|(_, why)| *why >= reason);
            self.given.insert(place, (folder, reason));
        }
    }

    fn read_commands(
        &mut self,
        session: &[u8],
        context: &OutputContext,
        find: &mut impl FnMut(Vec<u8>) -> Option<Vec<u8>>,
    ) {
        let among = |list: &[&str], word: &[u8]| list.iter().any(|one| one.as_bytes() == word);
        for command in context.script.into_iter().flat_map(Script::invocations) {
            let program = command.program().as_bytes();
            if among(&["cd", "pushd", "popd"], program) {
                continue;
            }
            let lists = among(LISTERS, program);
            self.ran_lister |= lists;
            self.ran_git |= program == b"git";
            self.ran_workspace_tool |= among(WORKSPACE_TOOLS, program);
            let mut working = command
                .folder()
                .and_then(|folder| find(join(session, folder.as_os_str().as_bytes())))
                .unwrap_or_else(|| session.to_vec());
            let (mut option, mut moved) = (&b""[..], false);
            for argument in command.arguments().iter().take(MOST_LOOKUPS / 2) {
                let argument = argument.known().map_or(&b""[..], |known| known);
                let (named_by, value) = argument.split_once_str("=").unwrap_or((option, argument));
                option = argument;
                if value.starts_with(b"-") || value.is_empty() {
                    continue;
                }
                self.arguments.push(join(b"", value));
                let Some(folder) = find(join(&working, value)) else {
                    continue;
                };
                // To grep, `-w docs` is a word to look for.
                let enters = among(FOLDER_OPTIONS, named_by)
                    && (named_by != b"-w" || self.ran_workspace_tool);
                match (enters, lists) {
                    (true, _) if named_by == b"-C" => working = folder,
                    (false, false) => self.add(folder, Reason::Operand),
                    _ => {
                        moved = true;
                        self.add(folder, Reason::Entered);
                    }
                }
            }
            if !(moved && lists) {
                let reason = if working == session {
                    Reason::Session
                } else {
                    Reason::Entered
                };
                self.add(working, reason);
            }
        }
        if self.working_folders().next().is_none() {
            self.add(session.to_vec(), Reason::Session);
        }
    }

    /// Adds the folders between where programs ran and the root, and the session's own.
    fn add_ancestors(&mut self, session: &[u8], root: &[u8]) {
        let inside = |folder: &&[u8]| below(root, folder).is_some();
        let working_folders: Vec<Vec<u8>> = self
            .working_folders()
            .filter(inside)
            .map(<[u8]>::to_vec)
            .collect();
        for working in &working_folders {
            for folder in
                std::iter::successors(parent(working), |folder| parent(folder)).take_while(inside)
            {
                self.add(folder.to_vec(), Reason::Above);
            }
        }
        if !working_folders.is_empty() {
            self.add(session.to_vec(), Reason::Above);
        }
    }

    /// An output announces a folder by its absolute path, by entering it, or as a listing's heading.
    fn read_output(
        &mut self,
        text: &[u8],
        root: &[u8],
        find: &mut impl FnMut(Vec<u8>) -> Option<Vec<u8>>,
    ) {
        let mut announced = Vec::new();
        let mut from = 0;
        for at in text.find_iter(root) {
            if at >= from {
                from = spelling::word_end(text, at + root.len());
                let path = text[at..from].trim_end_with(|c| c == '.');
                // Most are files, and are not worth a look at the disk.
                let goes_on = path.ends_with(b"/")
                    && text.get(from).is_some_and(|byte| b"[({".contains(byte));
                if path == root || !(goes_on || last_name(path).contains(&b'.')) {
                    announced.extend(find(join(b"", path)).map(|folder| (at, folder)));
                }
            }
        }
        let mut relative = |at: usize, path: &[u8]| {
            let folder = self
                .given
                .iter()
                .find_map(|(base, _)| find(join(base, path)));
            announced.extend(folder.map(|folder| (at, folder)));
        };
        const ENTERING: &str = "Entering directory ";
        for at in text.find_iter(ENTERING) {
            relative(
                at,
                line_after(text, at + ENTERING.len()).trim_with(|c| "'`\"‘’".contains(c)),
            );
        }
        if self.ran_lister {
            for at in text
                .find_iter(":")
                .filter(|at| line_after(text, at + 1).is_empty())
            {
                relative(at, line_before(text, at));
            }
        }
        announced.sort();
        announced.dedup_by(|next, last| next.1 == last.1);
        self.announced = announced;
    }
}

/// The name in each `> name@1.0.0 script` or `> @scope/name`.
fn packages(text: &[u8]) -> Vec<(usize, Vec<u8>)> {
    let names = text.find_iter("> ").filter_map(|mark| {
        let word = &text[mark + 2..spelling::word_end(text, mark + 2)];
        let sign = word.rfind_byte(b'@')?;
        Some((mark, if sign == 0 { word } else { &word[..sign] }.to_vec()))
    });
    names.take(limits::NOTICE_MENTIONS).collect()
}
