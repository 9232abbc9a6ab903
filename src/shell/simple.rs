//! A simple command: its assignments, arguments and redirections.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item};

use super::state::Shell;
use super::walk::{Output, Walker};
use super::{Invocation, Naming, Place, Unreadable, Word};

impl Walker {
    pub fn simple(
        &mut self,
        simple: &ast::SimpleCommand,
        input: Output,
        shell: &mut Shell,
    ) -> Result<Output, Unreadable> {
        let mut invocation = Invocation {
            input,
            ..shell.invocation(Vec::new())
        };
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            let Item::AssignmentWord(assignment, _) = item else {
                self.item(item, &mut invocation, shell)?;
                continue;
            };
            let (name, value) = self.assignment(assignment, shell)?;
            match simple.word_or_name {
                Some(_) => invocation.env.push((name.to_owned(), Word::joined(&value))),
                None => shell.set(name, value, false),
            }
        }
        if let Some(name) = &simple.word_or_name {
            invocation.words = self.arguments(&name.value, shell)?;
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut invocation, shell)?;
        }
        let name = invocation.words.first().map_or("", Word::as_str);
        let Some(function) = shell.functions.get(name).cloned() else {
            return self.start(invocation, shell);
        };
        let outer = shell
            .variables
            .get("@")
            .map_or(vec![Word::unknown()], |it| it.value.clone());
        shell.set_arguments(invocation.arguments());
        self.redirects(function.1.as_ref(), shell)?;
        self.compound(&function.0, shell)?;
        shell.set_arguments(&outer);
        Ok(None)
    }

    fn assignment<'a>(
        &mut self,
        assignment: &'a ast::Assignment,
        shell: &Shell,
    ) -> Result<(&'a str, Vec<Word>), Unreadable> {
        let mut value = Vec::new();
        match &assignment.value {
            ast::AssignmentValue::Scalar(word) => value = self.value(&word.value, shell)?,
            ast::AssignmentValue::Array(elements) => {
                for (_, word) in elements {
                    value.extend(self.arguments(&word.value, shell)?);
                }
            }
        }
        Ok(match &assignment.name {
            ast::AssignmentName::VariableName(name) if !assignment.append => (name, value),
            ast::AssignmentName::VariableName(name) => (name, vec![Word::unknown()]),
            ast::AssignmentName::ArrayElementName(name, index) => {
                self.value(index, shell)?;
                (name, vec![Word::unknown()])
            }
        })
    }

    fn item(
        &mut self,
        item: &Item,
        invocation: &mut Invocation,
        shell: &Shell,
    ) -> Result<(), Unreadable> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                invocation.words.extend(self.arguments(&word.value, shell)?);
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.subshell(subshell, shell)?;
                invocation.words.push(Word::literal("/dev/fd/63"));
            }
            Item::IoRedirect(redirect) => self.redirect(redirect, invocation, shell)?,
        }
        Ok(())
    }

    pub fn redirects(
        &mut self,
        list: Option<&ast::RedirectList>,
        shell: &Shell,
    ) -> Result<(), Unreadable> {
        let mut redirects = list.iter().flat_map(|list| &list.0);
        redirects.try_for_each(|it| self.redirect(it, &mut Invocation::default(), shell))
    }

    fn redirect(
        &mut self,
        redirect: &ast::IoRedirect,
        invocation: &mut Invocation,
        shell: &Shell,
    ) -> Result<(), Unreadable> {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as To, IoRedirect};
        let (descriptor, kind, word) = match redirect {
            IoRedirect::HereString(_, word) => {
                invocation.input = Some(Word::joined(&self.value(&word.value, shell)?));
                return Ok(());
            }
            IoRedirect::File(_, _, To::ProcessSubstitution(_, it)) => {
                return self.subshell(it, shell);
            }
            IoRedirect::File(_, _, To::Fd(_)) => return Ok(()),
            IoRedirect::HereDocument(..) => return Err(Unreadable::Syntax),
            IoRedirect::File(descriptor, kind, To::Filename(word) | To::Duplicate(word)) => {
                (*descriptor, kind, word)
            }
            IoRedirect::OutputAndError(word, true) => (None, &Kind::Append, word),
            IoRedirect::OutputAndError(word, false) => (None, &Kind::Write, word),
        };
        let file = Word::joined(&self.arguments(&word.value, shell)?);
        let naming = match kind {
            Kind::Read | Kind::DuplicateInput => {
                invocation.input = None;
                invocation.source = Some(file);
                return Ok(());
            }
            Kind::DuplicateOutput if file.text.iter().all(|b| b"0123456789-".contains(b)) => {
                return Ok(());
            }
            Kind::Append | Kind::ReadAndWrite => Naming::Edit,
            Kind::Write | Kind::Clobber | Kind::DuplicateOutput => Naming::Replace,
        };
        if descriptor.is_none_or(|number| number == 1) {
            invocation.output = Some((file.clone(), naming));
        }
        if !matches!(
            file.as_str(),
            "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/tty"
        ) {
            match Place::new(shell.folder.as_deref(), &file) {
                Some(place) => self.script.redirections.push((place, naming)),
                None => self.script.opaque = true,
            }
        }
        Ok(())
    }
}
