//! Whether one file of a commit needs the work that is left out of another. These rules read names,
//! not syntax, so each asks for evidence beyond a shared name.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::committed::Committed;
use super::delta::{Definition, Delta, File, Wanted, folder};
use super::language::{Language, Name, is_among, stem_and_extension};
use super::manifest;
use super::source::{Line, Scope, Source, Token};
use crate::path;

/// In Rust, what is imported and never named again is there for its methods.
fn is_trait(source: &Source, import: &Line, name: &[u8]) -> bool {
    let mut code = source.lines.iter().filter(|line| line.import.is_none());
    source
        .statement(import)
        .next()
        .is_some_and(|it| it.is("use"))
        && name.first().is_some_and(u8::is_ascii_uppercase)
        && !code.any(|line| line.names().any(|it| it.1 == name))
}

/// One file of the commit, and one with work that is left out.
pub struct Pair<'p, 'a> {
    pub user: &'p File<'a>,
    pub source: &'p File<'a>,
    pub wanted: &'p Wanted<'a>,
    /// What the commit defines anywhere.
    pub own: &'p HashSet<&'a [u8]>,
    pub head: &'p dyn Committed,
}

impl<'a> Pair<'_, 'a> {
    fn is_one_file(&self) -> bool {
        self.user.delta.path == self.source.delta.path
    }

    fn folders(&self) -> (&[u8], &[u8]) {
        (
            folder(&self.user.delta.path),
            folder(&self.source.delta.path),
        )
    }

    pub fn imports(&self) -> Vec<(&'a [u8], usize)> {
        let lines = self.source.new_lines().filter(|_| self.is_one_file());
        let mut needed = Vec::new();
        for (source, line, at) in lines {
            for name in source.imported(line) {
                let is_unseen = || line.imports_all_of().is_some() || is_trait(source, line, name);
                if self.wanted.free.contains(name) || is_unseen() && self.shares_new_name() {
                    needed.push((name, at));
                }
            }
        }
        needed
    }

    /// Whether both use a name that the file did not have. That is all the evidence there is for an
    /// import that does not say what it brings.
    fn shares_new_name(&self) -> bool {
        let members = HashSet::<&[u8]>::from_iter(self.wanted.members.iter().map(|it| it.0));
        let mut code = self.source.new_lines().filter(|it| it.1.import.is_none());
        code.any(|(_, line, _)| {
            line.names().any(|(at, name)| match line.is_member(at) {
                true => members.contains(name),
                false => self.wanted.free.contains(name),
            })
        })
    }

    pub fn packages(&self) -> Vec<(&'a [u8], usize)> {
        let (Delta { path, before, .. }, (near, far)) = (self.source.delta, self.folders());
        let language = Language::of_manifest(path);
        let is_above = far.is_empty() || path::below(far, near).is_some();
        if language.is_none() || language != self.user.language() || !is_above {
            return Vec::new();
        }
        let mut modules = Vec::new();
        for (_, line, _) in self.user.new_lines() {
            for (at, token) in line.tokens.iter().enumerate() {
                let is_first = line.import.is_some() && at == 1 && line.has(0, "import from");
                let is_root = line.has(at + 1, "::") && !line.is_member(at);
                modules.extend(match *token {
                    Token::Text(text) if line.import.is_some() => Some(text),
                    Token::Name(name)
                        if is_root || is_first && path.file_name() != b"package.json" =>
                    {
                        Some(name)
                    }
                    _ => None,
                });
            }
        }
        let old = before.iter().flat_map(|text| text.lines());
        let known = Vec::from_iter(old.flat_map(|line| manifest::dependencies(path, line)));
        let new = self.source.added.iter().flat_map(|&at| {
            let names = manifest::dependencies(path, self.source.text[at]);
            names.into_iter().map(move |name| (name, at))
        });
        let is_used = |name| modules.iter().any(|it| manifest::provides(name, it));
        new.filter(|(name, _)| !known.contains(name) && is_used(name))
            .collect()
    }

    pub fn uses(&self, &(name, scope, at): &Definition<'a>) -> bool {
        let Some(language) = self
            .user
            .language()
            .filter(|it| Some(*it) == self.source.language())
        else {
            return false;
        };
        let (wanted, (near, far), module) = (self.wanted, self.folders(), self.source.module());
        let is_free = wanted.free.contains(name);
        let holders = wanted
            .members
            .range((name, &[][..])..)
            .take_while(|it| it.0 == name);
        let holders = Vec::from_iter(holders.map(|it| it.1));
        let is_wanted = |it: &&(&[u8], usize)| {
            it.0 == name && self.may_lead_to_source(it.1) && !self.has_same_origin(it.1, at)
        };
        let mut imports = wanted.imported.iter().filter(is_wanted).peekable();
        let is_imported = imports.peek().is_some();
        let is_new_below = |folder| {
            !self.own.contains(name)
                && !self.head.has_word(name, folder, Some(language))
                && !self.head.is_about_to_define(name)
        };
        match scope {
            Scope::Block if is_free => self.is_one_file() && self.is_used_in_block(name, at),
            Scope::File if self.is_one_file() && is_free => {
                !language.shares_names || is_new_below(near)
            }
            // pytest hands its fixtures to every test below.
            Scope::File if is_free && module == b"conftest" => {
                path::below(far, near).is_some() && is_new_below(b"")
            }
            Scope::Block | Scope::Member => {
                (!holders.is_empty() || is_free && self.is_one_file() && language.shares_names)
                    && is_new_below(b"")
            }
            // `crate::cart::add` in a cart.rs that defines it means no other cart.rs.
            Scope::File
                if !self.is_one_file()
                    && module == self.user.module()
                    && self.own.contains(name) =>
            {
                false
            }
            Scope::File
                if holders.contains(&module)
                    || imports.any(|it| self.imports_from(it.1, module)) =>
            {
                !language.shares_names || is_new_below(far)
            }
            Scope::File if is_free && language.shares_names && near == far => is_new_below(near),
            Scope::File => {
                (is_imported || !holders.is_empty() || is_free && language.is_typed)
                    && is_new_below(b"")
            }
        }
    }

    /// Whether one of the commit's lines has the name, between line `at` and the end of its block.
    fn is_used_in_block(&self, name: &[u8], at: usize) -> bool {
        let Some((_, disk)) = &self.source.code else {
            return false;
        };
        let below = disk.lines.iter().enumerate().skip(at + 1);
        below
            .take_while(|(_, line)| line.tokens.is_empty() || line.indent >= disk.lines[at].indent)
            .filter(|(number, _)| self.source.added.binary_search(number).is_err())
            .any(|(_, line)| line.names().any(|it| it.1 == name && line.is_free(it.0)))
    }

    /// False if the user's import on that line has a relative path into another part of the tree.
    fn may_lead_to_source(&self, at: usize) -> bool {
        let (near, far) = self.folders();
        let leads_away = |text: &[u8]| {
            let module = path::join(near, text);
            let folder = path::parent(&module).unwrap_or_default();
            text.starts_with(b".") && !folder.is_empty() && path::below(folder, far).is_none()
        };
        let tokens = (self.user.code.iter()).flat_map(|(_, it)| it.statement(&it.lines[at]));
        !tokens.filter_map(|token| token.text()).any(leads_away)
    }

    /// Whether the source's line only imports from where the user's line does.
    fn has_same_origin(&self, users: usize, sources: usize) -> bool {
        let origin = |file: &File<'a>, at: usize| {
            let (_, code) = file.code.as_ref()?;
            let line = Some(&code.lines[at]).filter(|it| it.import.is_some())?;
            let quoted = code.statement(line).find_map(|it| it.text());
            let named = code.statement(line).filter_map(|it| it.name());
            let named = Vec::from_iter(named.take_while(|it| *it != b"import"));
            Some(quoted.map_or(named, |it| vec![it])).filter(|it| !it.is_empty())
        };
        origin(self.source, sources).is_some_and(|it| Some(it) == origin(self.user, users))
    }

    /// Whether the user's import on that line names the module.
    fn imports_from(&self, at: usize, module: &[u8]) -> bool {
        let names = |token: Token| match token {
            Token::Text(text) => path::last_name(text).split_str(".").next() == Some(module),
            token => token.name() == Some(module),
        };
        (self.user.code.iter()).any(|(_, after)| after.statement(&after.lines[at]).any(names))
    }

    /// Whether the source is a new file, and the user's new lines name it.
    pub fn names_file(&self, paths: &[(&[u8], bool)]) -> bool {
        self.source.delta.before.is_none()
            && (self.imports_module()
                || paths
                    .iter()
                    .any(|&(text, is_imported)| self.is_path(text, is_imported)))
    }

    /// As in `from shop import prices` and `mod prices;`.
    fn imports_module(&self) -> bool {
        let Some((_, after)) = &self.user.code else {
            return false;
        };
        let (module, (near, far)) = (self.source.module(), self.folders());
        let is_index = after.language.is_index(&self.source.delta.path);
        let package = if is_index {
            path::parent(far).unwrap_or_default()
        } else {
            far
        };
        let is_meant = |at: usize| {
            let tokens = Vec::from_iter(after.statement(&after.lines[at]));
            let place = tokens
                .iter()
                .position(|it| it.name() == Some(module))
                .unwrap_or_default();
            let outer = tokens[..place].iter().filter_map(|it| it.name());
            let outer = Vec::from_iter(
                outer.filter(|it| !is_among(it, "import from use mod pub crate super self")),
            );
            let is_reachable = package.is_empty()
                || path::below(package, near).is_some()
                || [&b"src"[..], self.user.module()].contains(&path::last_name(package));
            tokens.iter().all(|it| it.text().is_none())
                && (outer.contains(&path::last_name(package)) || outer.is_empty() && is_reachable)
        };
        self.source.language() == Some(after.language)
            && (self.wanted.imported.iter()).any(|&(name, at)| name == module && is_meant(at))
    }

    fn is_path(&self, text: &[u8], is_imported: bool) -> bool {
        let (file, (near, far)) = (&self.source.delta.path, self.folders());
        let (language, extension) = (self.source.language(), stem_and_extension(file).1);
        let bare = file
            .as_bytes()
            .strip_suffix(extension)
            .and_then(|it| it.strip_suffix(b"."));
        let is_relative = text.starts_with(b"./") || text.starts_with(b"../");
        let is_module =
            language.is_some() && language == self.user.language() && (is_imported || is_relative);
        let is_package = language.is_some_and(|it| it.is_index(file)) && !far.is_empty();
        let modules = [bare, is_package.then_some(far)].into_iter().flatten();
        let mut spellings = modules.filter(|_| is_module).chain([file.as_bytes()]);
        // TypeScript imports `x.ts` as `x.js`.
        let text = match text.strip_suffix(b".js") {
            Some(stem) if is_module && extension.starts_with(b"ts") => stem,
            _ => text,
        };
        let tail = text.trim_start_with(|c| "@~#/".contains(c));
        let before = self.user.delta.before.as_ref();
        let was_there = || before.is_some_and(|it| it.contains_str(text));
        if !tail.contains_str(self.source.module()) && !tail.ends_with(file.file_name()) {
            return false;
        }
        let is_go_package = is_package && language.is_some_and(|it| it.name == Name::Go);
        if is_go_package && is_imported {
            return path::above(text, far).is_some() && !self.head.has_path(far);
        }
        let resolved = path::join(near, text);
        spellings.any(
            |it| match it == resolved && (is_relative || it == file.as_bytes()) {
                true => !was_there(),
                false if is_relative && self.user.code.is_some() => false,
                // A bare name, such as `react` or `package.json`, mostly means something else.
                false => {
                    let tail = tail.strip_prefix(b"./").unwrap_or(tail);
                    (it == tail || path::above(it, tail).is_some())
                        && (text.contains(&b'/') || it == file.as_bytes())
                        && !was_there()
                        && !self.head.has_word(tail, b"", None)
                }
            },
        )
    }
}
