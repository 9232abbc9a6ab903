//! Follows what git, `find`, `ls` or `grep -l` prints through pipes, `$(…)`, `xargs`, `while read` and a
//! file, to the command that takes it for a list of files or for a patch.

use std::rc::Rc;

use bstr::ByteSlice;

use super::walk::Walker;
use super::{Invocation, Word};
use crate::limits;

/// Programs that pass on part of their input, each with the options and the number of operands with
/// which it reads nothing else.
const FILTERS: &[(&str, usize, &str)] = &[
    ("grep", 1, "-v|--invert-match -E -F -i -x -w -z -o -e"),
    ("egrep", 1, "-v -i -x -w"),
    ("sed", 1, "-n -E|-r"),
    ("awk", 1, "-F="),
    ("cut", 0, "-c= -b= -f= -d="),
    ("head", 0, "-n= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    ("tail", 0, "-n= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    ("sort", 0, "-u -r -z"),
    ("uniq", 0, ""),
    ("tr", 2, ""),
];

impl Invocation {
    /// What it prints, as an unknown word that remembers where it came from.
    pub(super) fn output_as_listing(&self) -> Option<Word> {
        let pipe = std::iter::successors(self.piped_from(), |it| it.piped_from());
        let is_followed = match pipe.count() {
            0 => self.program() == "git" || self.lists_files(),
            length => length < limits::COMMAND_NESTING && self.is_filter(),
        };
        is_followed.then(|| Word {
            printed_by: Some(Rc::new(self.clone())),
            ..Word::unknown()
        })
    }

    fn lists_files(&self) -> bool {
        let acts = |word: &Word| matches!(word.as_str(), "-exec" | "-delete");
        let lists = match self.program() {
            "ls" => true,
            "find" => !self.arguments().iter().any(acts),
            "grep" => self.options("-l|--files-with-matches -e= -f=").has("-l"),
            _ => false,
        };
        lists && self.only_reads()
    }

    fn is_filter(&self) -> bool {
        let Some(&(_, operands, spec)) = FILTERS.iter().find(|it| it.0 == self.program()) else {
            return false;
        };
        let options = self.options(spec);
        let may_not_end = |word: &Word| {
            // A `do` loop has a `while` too.
            let loops = ["while", "for", "getline", "func", "ARG"];
            self.program() == "awk" && loops.iter().any(|it| word.text.contains_str(it))
        };
        !options.has_unknown()
            && options.operands().len() == operands
            && !options.operands().iter().any(may_not_end)
            && self.only_reads()
    }

    /// The listing command, or the filter after one, whose output is its input.
    pub fn piped_from(&self) -> Option<&Invocation> {
        self.input.as_ref()?.printed_by.as_deref()
    }

    /// The same command with the files that are listed for it spelled out, if it has such operands.
    /// `output` tells what a command prints.
    pub fn with_listed(
        &self,
        output: impl Fn(&Invocation) -> Option<Vec<u8>>,
    ) -> Option<Invocation> {
        let source = |word: &Word| match word.as_str() {
            "--pathspec-from-file=-" | "--stdin" => self.input.clone().unwrap_or_default(),
            _ => word.clone(),
        };
        self.words.iter().find_map(|word| source(word).printed_by)?;
        let spelt = |word: &Word| source(word).listed(&output).unwrap_or(vec![word.clone()]);
        Some(Invocation {
            words: self.words.iter().flat_map(spelt).collect(),
            ..self.clone()
        })
    }
}

impl Word {
    /// The files that it stands for, if a command lists them. `output` tells what a command prints.
    pub fn listed(&self, output: impl Fn(&Invocation) -> Option<Vec<u8>>) -> Option<Vec<Word>> {
        let list = output(self.printed_by.as_ref()?)?;
        let names = list.split(|byte| matches!(byte, b'\0' | b'\n'));
        let names = names
            .map(|name| name.trim())
            .filter(|name| !name.is_empty());
        let unquoted = |name: &[u8]| {
            let (name, _) = gix_quote::ansi_c::undo(name.as_bstr()).ok()?;
            Some(Word::literal(name.as_bytes()))
        };
        Some(
            names
                .take(limits::COMMAND_TARGETS)
                .filter_map(unquoted)
                .collect(),
        )
    }
}

impl Walker {
    /// Remembers a listing or a diff that goes to a file.
    pub(super) fn note_saved(&mut self, it: &Invocation) {
        let Some(file) = it
            .output_file()
            .and_then(|file| it.place(file)?.into_path())
        else {
            return;
        };
        let printing = Invocation {
            output: None,
            ..it.clone()
        };
        self.saved.retain(|(known, _)| *known != file);
        self.saved
            .extend(printing.output_as_listing().map(|it| (file, it)));
    }

    /// What it reads from such a file: on stdin, or as the operand of `cat` or `git apply`.
    pub(super) fn saved_input(&self, it: &Invocation) -> Option<Word> {
        let operand = match (it.program(), it.arguments()) {
            _ if self.saved.is_empty() => return None,
            ("cat", [file]) => Some(file),
            ("git", [verb, .., file]) if verb.as_str() == "apply" => Some(file),
            _ => None,
        };
        let file = it.place(it.source.as_ref().or(operand)?)?.into_path()?;
        let found = self.saved.iter().find(|(known, _)| *known == file);
        found.map(|(_, printed)| printed.clone())
    }
}
