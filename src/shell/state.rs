//! What the shell remembers from one command to the next.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use brush_parser::ast;

use super::{Invocation, Word};

#[derive(Clone, Default)]
pub struct Shell {
    pub folder: Option<PathBuf>,
    pub previous_folder: Option<PathBuf>,
    pub pushed_folders: Vec<Option<PathBuf>>,
    pub variables: BTreeMap<String, Rc<Variable>>,
    /// What git has listed for a loop to `read`.
    pub listing: Option<Word>,
    pub functions: BTreeMap<String, Rc<ast::FunctionBody>>,
}

#[derive(PartialEq)]
pub struct Variable {
    pub value: Vec<Word>,
    pub exported: bool,
}

impl Shell {
    pub fn variable(&self, name: &str) -> Vec<Word> {
        let folder = match (self.variables.get(name), name) {
            (Some(variable), _) => return variable.value.clone(),
            (None, "PWD") => self.folder.clone(),
            (None, "HOME") => std::env::home_dir(),
            // Numbers, which can be neither options nor several words.
            (None, "?" | "$" | "!" | "#" | "RANDOM") => return vec![Word::literal("0\0")],
            (None, _) => None,
        };
        vec![folder.map_or_else(Word::unknown, |it| Word::literal(it.as_os_str().as_bytes()))]
    }

    pub fn set(&mut self, name: &str, value: Vec<Word>, export: bool) {
        let exported =
            export || name == "PATH" || self.variables.get(name).is_some_and(|it| it.exported);
        self.variables
            .insert(name.to_owned(), Rc::new(Variable { value, exported }));
    }

    /// Sets `$@`, `$1` and so on.
    pub fn set_arguments(&mut self, arguments: &[Word]) {
        self.set("@", arguments.to_vec(), false);
        for number in 1..=9 {
            let value = arguments
                .get(number - 1)
                .cloned()
                .unwrap_or_else(Word::unknown);
            self.set(&number.to_string(), vec![value], false);
        }
    }

    pub fn invocation(&self, words: Vec<Word>) -> Invocation {
        let exported = self
            .variables
            .iter()
            .filter(|(_, variable)| variable.exported);
        let env = exported
            .map(|(name, it)| (name.clone(), Word::joined(&it.value)))
            .collect();
        Invocation {
            words,
            folder: self.folder.clone(),
            env,
            ..Invocation::default()
        }
    }

    /// Forgets whatever a branch that may not have run left different.
    pub fn merge(&mut self, branch: Shell) {
        if self.folder != branch.folder {
            self.folder = None;
        }
        for (name, variable) in branch.variables {
            if self.variables.get(&name) != Some(&variable) {
                self.set(&name, vec![Word::unknown()], variable.exported);
            }
        }
        self.functions.extend(branch.functions);
    }

    /// Roughly what a copy costs.
    pub fn weight(&self) -> usize {
        let exported = self
            .variables
            .values()
            .filter(|it| it.exported)
            .flat_map(|it| &it.value);
        let folders = self.pushed_folders.iter().chain([&self.folder]).flatten();
        8 * (self.variables.len() + self.functions.len() + self.pushed_folders.len())
            + exported.map(|word| 1 + word.text.len() / 16).sum::<usize>()
            + folders
                .map(|folder| folder.as_os_str().len() / 16)
                .sum::<usize>()
    }
}
