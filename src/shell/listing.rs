//! Follows what git prints through pipes, `$(…)`, `xargs` and `while read`, to the command that
//! takes it for a list of files or for a patch.

use std::rc::Rc;

use bstr::ByteSlice;

use super::{Git, Invocation, Word};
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
    pub(super) fn output_from_git(&self) -> Option<Word> {
        let pipe = std::iter::successors(self.piped_from(), |it| it.piped_from());
        let is_followed = match pipe.count() {
            0 => self.program() == "git",
            length => length < limits::COMMAND_NESTING && self.is_filter(),
        };
        is_followed.then(|| Word {
            printed_by: Some(Rc::new(self.clone())),
            ..Word::unknown()
        })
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

    /// The git command, or the filter after one, whose output is its input.
    pub fn piped_from(&self) -> Option<&Invocation> {
        self.input.as_ref()?.printed_by.as_deref()
    }

    /// The git command whose output is its input, unfiltered.
    pub fn piped_from_git(&self) -> Option<Git> {
        Git::of(self.piped_from()?)
    }

    /// The same command with the files that git lists for it spelled out, if it has such operands.
    /// `output` tells what a command prints.
    pub fn with_listed(
        &self,
        output: impl Fn(&Invocation) -> Option<Vec<u8>>,
    ) -> Option<Invocation> {
        let lister = |word: &Word| match word.as_str() {
            "--pathspec-from-file=-" | "--stdin" => self.input.as_ref()?.printed_by.clone(),
            _ => word.printed_by.clone(),
        };
        self.words.iter().find_map(lister)?;
        let mut words = Vec::new();
        for word in &self.words {
            let Some(list) = lister(word).and_then(|it| output(&it)) else {
                words.push(word.clone());
                continue;
            };
            let names = list.split(|byte| matches!(byte, b'\0' | b'\n'));
            let names = names
                .map(|name| name.trim())
                .filter(|name| !name.is_empty());
            let unquoted = |name: &[u8]| {
                gix_quote::ansi_c::undo(name.as_bstr())
                    .ok()
                    .map(|it| Word::literal(it.0.as_bytes()))
            };
            words.extend(names.take(limits::COMMAND_TARGETS).filter_map(unquoted));
        }
        Some(Invocation {
            words,
            ..self.clone()
        })
    }
}
