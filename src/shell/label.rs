//! A command as other sessions are shown it: its programs, their subcommands and the checkout's
//! paths. Any other argument may be a secret.

use std::path::Path;

use super::{Effects, Git, Invocation, Naming, Script, Word, is_among};
use crate::{path, text};

const CHARS: usize = 80;

/// The programs whose first argument says what they do.
const WITH_SUBCOMMANDS: &str = "npm pnpm yarn bun deno cargo go uv pip poetry pipenv bundle composer \
    make just rake gradle mvn dotnet mix docker podman kubectl terraform gh ruff biome onetree";

impl Script {
    /// One short line. `root` is the checkout's.
    pub fn label(&self, root: &Path) -> String {
        let effects = self.effects();
        let commands = self.invocations.iter().take(CHARS);
        let commands = Vec::from_iter(commands.map(|it| (it, shown(it, root, &effects))));
        let all = line(
            commands
                .iter()
                .map(|(_, (name, paths))| format!("{name}{paths}")),
        );
        // Of a long command, what matters is which programs may have written.
        let writing = commands.iter().filter(|(it, _)| !it.only_reads());
        let with_paths = line(
            writing
                .clone()
                .map(|(_, (name, paths))| format!("{name}{paths}")),
        );
        let bare = line(writing.map(|(_, (name, _))| name.clone()));
        let fits = |it: &&String| (1..=CHARS).contains(&it.chars().count());
        let label = [&all, &with_paths, &bare].into_iter().find(fits);
        match all.is_empty() {
            true => "…".to_owned(),
            false => text::one_line(
                label.unwrap_or(if bare.is_empty() { &all } else { &bare }),
                CHARS,
            ),
        }
    }
}

fn line(commands: impl Iterator<Item = String>) -> String {
    let mut commands = Vec::from_iter(commands);
    commands.dedup();
    commands.join("; ")
}

/// The program with its subcommands, and then its paths, each after a space.
fn shown(it: &Invocation, root: &Path, effects: &Effects) -> (String, String) {
    let git = Git::of(it);
    let command = git.as_ref().map_or(it, |git| &git.command);
    let if_path = |word: &Word| {
        let place = command.place(word).filter(|place| !place.is_glob())?;
        let file = path::resolve(place.base());
        let is_there = file.symlink_metadata().is_ok() || effects.writes_by_name(&file);
        (file.starts_with(root) && is_there).then(|| text::shell_word(&word.text))
    };
    let program = it.words.first().map_or("", Word::as_str);
    let name = program.rsplit('/').next().filter(|name| !name.is_empty());
    let own = it
        .words
        .first()
        .filter(|_| program.contains('/'))
        .and_then(if_path);
    let mut words = vec![own.unwrap_or_else(|| text::plain(name.unwrap_or("…")))];
    let mut arguments = command.arguments().iter().peekable();
    words.extend(git.iter().map(|git| text::plain(git.verb())));
    let mut has_subcommand = name.is_some_and(|name| is_among(WITH_SUBCOMMANDS, name));
    while let Some(word) = arguments.next_if(|word| has_subcommand && is_subcommand(word.as_str()))
    {
        words.push(word.as_str().to_owned());
        has_subcommand = word.as_str() == "run";
    }
    let redirection = |(file, naming): &(Word, Naming)| {
        let operator = if *naming == Naming::Edit { ">>" } else { ">" };
        Some(format!("{operator} {}", if_path(file)?))
    };
    let paths = arguments.filter_map(if_path).take(CHARS);
    let paths = paths.chain(it.output.as_ref().and_then(redirection));
    (words.join(" "), paths.map(|it| format!(" {it}")).collect())
}

fn is_subcommand(word: &str) -> bool {
    word.len() <= 24
        && word.starts_with(|c: char| c.is_ascii_lowercase())
        && word
            .chars()
            .all(|c| c.is_ascii_lowercase() || ":_-".contains(c))
}
