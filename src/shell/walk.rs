//! Walks the syntax tree as the shell would.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use brush_parser::ast::{self, CompoundCommand as Compound};

use super::lift::{Piece, lift};
use super::state::Shell;
use super::syntax::{self, Budget};
use super::{Script, Unreadable, Word};
use crate::limits;

pub fn text(text: &[u8], cwd: &Path) -> Script {
    walk(cwd, |walker, shell| walker.text(text, shell))
}

pub fn words(words: Vec<Word>, cwd: &Path) -> Script {
    walk(cwd, |walker, shell| {
        walker.start(shell.invocation(words), shell).map(drop)
    })
}

fn walk(cwd: &Path, go: impl FnOnce(&mut Walker, &mut Shell) -> Result<(), Unreadable>) -> Script {
    let mut walker = Walker {
        script: Script {
            folder: cwd.to_owned(),
            ..Script::default()
        },
        pieces: Vec::new(),
        saved: Vec::new(),
        budget: Budget::new(),
        depth: 0,
    };
    let mut shell = Shell {
        folder: Some(cwd.to_owned()),
        ..Shell::default()
    };
    let stopped = go(&mut walker, &mut shell).err();
    walker.script.opaque |= stopped.is_some();
    walker.script.past_limit |= stopped == Some(Unreadable::Limit);
    walker.script
}

pub struct Walker {
    pub script: Script,
    pub pieces: Vec<Rc<Piece>>,
    pub budget: Budget,
    /// The files that the script fills with what git or a listing command prints.
    pub saved: Vec<(PathBuf, Word)>,
    depth: usize,
}

/// What a command prints, without the last newline, if that is known.
pub type Output = Option<Word>;

impl Walker {
    pub fn text(&mut self, text: &[u8], shell: &mut Shell) -> Result<(), Unreadable> {
        if text.len() > limits::COMMAND_BYTES {
            return Err(Unreadable::Limit);
        }
        self.budget.spend(text.len() / 16)?;
        let skeleton = lift(text, &mut self.pieces)?;
        self.skeleton(&skeleton, shell).map(drop)
    }

    pub fn substitution(&mut self, skeleton: &str, shell: &Shell) -> Result<Output, Unreadable> {
        let mut subshell = self.copy(shell)?;
        self.skeleton(skeleton, &mut subshell)
    }

    fn skeleton(&mut self, skeleton: &str, shell: &mut Shell) -> Result<Output, Unreadable> {
        let program = syntax::parse(skeleton, &mut self.budget)?;
        let mut output = None;
        for list in &program.complete_commands {
            output = self.list(list, shell)?;
        }
        Ok(output.filter(|_| program.complete_commands.len() == 1))
    }

    fn copy(&mut self, shell: &Shell) -> Result<Shell, Unreadable> {
        self.budget.spend(shell.weight()).map(|()| shell.clone())
    }

    pub fn deeper<T>(
        &mut self,
        go: impl FnOnce(&mut Self) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        if self.depth >= limits::COMMAND_NESTING {
            return Err(Unreadable::Limit);
        }
        self.depth += 1;
        let result = go(self);
        self.depth -= 1;
        result
    }

    fn list(&mut self, list: &ast::CompoundList, shell: &mut Shell) -> Result<Output, Unreadable> {
        let mut output = None;
        for ast::CompoundListItem(chain, separator) in &list.0 {
            output = match separator {
                ast::SeparatorOperator::Sequence => self.chain(chain, shell)?,
                ast::SeparatorOperator::Async => {
                    self.script.detaches = true;
                    let mut subshell = self.copy(shell)?;
                    self.chain(chain, &mut subshell)?
                }
            };
        }
        Ok(output.filter(|_| list.0.len() == 1))
    }

    fn chain(&mut self, chain: &ast::AndOrList, shell: &mut Shell) -> Result<Output, Unreadable> {
        let start = self.script.invocations.len();
        let output = self.pipeline(&chain.first, shell)?;
        // After `||`, `!` or a group, the last program's success is not what decides.
        let is_simple =
            |it: &ast::Pipeline| !it.bang && matches!(it.seq.last(), Some(ast::Command::Simple(_)));
        let mut is_linked = is_simple(&chain.first);
        for link in &chain.additional {
            let at = self.script.invocations.len();
            match link {
                ast::AndOr::And(next) => {
                    self.pipeline(next, shell)?;
                    let started = &mut self.script.invocations[at..];
                    // A substitution that reads comes before its command, and decides nothing.
                    let last = (started.len() > 1)
                        .then(|| started.iter().position(|it| !it.only_reads()))
                        .flatten();
                    for it in started.iter_mut().take(last.map_or(1, |it| it + 1)) {
                        it.follows_success = is_linked && at > start;
                    }
                    is_linked &= is_simple(next);
                }
                ast::AndOr::Or(next) => {
                    self.maybe(shell, |it, shell| it.pipeline(next, shell))?;
                    is_linked = false;
                }
            }
        }
        Ok(output.filter(|_| chain.additional.is_empty()))
    }

    fn maybe(
        &mut self,
        shell: &mut Shell,
        go: impl FnOnce(&mut Self, &mut Shell) -> Result<Output, Unreadable>,
    ) -> Result<(), Unreadable> {
        let mut branch = self.copy(shell)?;
        go(self, &mut branch)?;
        shell.merge(branch);
        Ok(())
    }

    fn pipeline(
        &mut self,
        pipeline: &ast::Pipeline,
        shell: &mut Shell,
    ) -> Result<Output, Unreadable> {
        if let [command] = pipeline.seq.as_slice() {
            return self.deeper(|it| it.command(command, None, shell));
        }
        pipeline.seq.iter().try_fold(None, |input, command| {
            let mut subshell = self.copy(shell)?;
            self.deeper(|it| it.command(command, input, &mut subshell))
        })
    }

    fn command(
        &mut self,
        command: &ast::Command,
        input: Output,
        shell: &mut Shell,
    ) -> Result<Output, Unreadable> {
        self.budget.spend(16 + shell.weight())?;
        match command {
            ast::Command::Simple(simple) => return self.simple(simple, input, shell),
            ast::Command::Compound(compound, redirects) => {
                if let Some(input) = input.filter(|it| it.printed_by.is_some()) {
                    shell.listing = Some(input);
                }
                self.redirects(redirects.as_ref(), shell)?;
                self.compound(compound, shell)?;
            }
            ast::Command::Function(function) => {
                self.budget.spend(function.body.to_string().len())?;
                shell
                    .functions
                    .insert(function.fname.value.clone(), function.body.clone().into());
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref(), shell)?;
                self.value(&test.expr.to_string(), shell)?;
            }
        }
        Ok(None)
    }

    pub fn compound(&mut self, compound: &Compound, shell: &mut Shell) -> Result<(), Unreadable> {
        match compound {
            Compound::BraceGroup(group) => drop(self.list(&group.list, shell)?),
            Compound::Subshell(subshell) => self.subshell(subshell, shell)?,
            Compound::ForClause(clause) => {
                let mut values = Vec::new();
                match &clause.values {
                    Some(words) => {
                        for word in words {
                            values.extend(self.arguments(&word.value, shell)?);
                        }
                    }
                    None => values.push(Word::unknown()),
                }
                for value in values {
                    shell.set(&clause.variable_name, vec![value], false);
                    self.list(&clause.body.list, shell)?;
                }
            }
            Compound::IfClause(clause) => {
                self.list(&clause.condition, shell)?;
                let others = clause.elses.iter().flatten();
                let others = others.flat_map(|it| it.condition.iter().chain([&it.body]));
                self.branches([&clause.then].into_iter().chain(others), shell)?;
            }
            Compound::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                for word in patterns.chain([&clause.value]) {
                    self.value(&word.value, shell)?;
                }
                self.branches(
                    clause.cases.iter().filter_map(|case| case.cmd.as_ref()),
                    shell,
                )?;
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.list(&clause.0, shell)?;
                self.branches([&clause.1.list].into_iter(), shell)?;
            }
            Compound::ArithmeticForClause(clause) => {
                self.script.opaque = true;
                self.branches([&clause.body.list].into_iter(), shell)?;
            }
            // The parser also takes `((cd x; rm y) )` for arithmetic.
            Compound::Arithmetic(_) | Compound::Coprocess(_) => self.script.opaque = true,
        }
        Ok(())
    }

    fn branches<'a>(
        &mut self,
        lists: impl Iterator<Item = &'a ast::CompoundList>,
        shell: &mut Shell,
    ) -> Result<(), Unreadable> {
        let start = self.copy(shell)?;
        for list in lists {
            let mut branch = self.copy(&start)?;
            self.list(list, &mut branch)?;
            shell.merge(branch);
        }
        Ok(())
    }

    pub fn subshell(
        &mut self,
        subshell: &ast::SubshellCommand,
        shell: &Shell,
    ) -> Result<(), Unreadable> {
        let mut shell = self.copy(shell)?;
        self.list(&subshell.list, &mut shell).map(drop)
    }
}
