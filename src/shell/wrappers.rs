//! Commands that only change the shell or start another command: `cd`, `env`, `bash -c`, `xargs`…

use super::printed::found;
use super::state::Shell;
use super::walk::{Output, Walker};
use super::{Invocation, Options, Unreadable, Word, effects};

/// A wrapper's name, how many operands come before the command, and its options. With any other
/// option it stays a program of its own, about which nothing is known.
const WRAPPERS: &[(&str, usize, &str)] = &[
    ("builtin", 0, ""),
    ("command", 0, "-p"),
    ("exec", 0, "-a= -c -l"),
    ("env", 0, "-i|--ignore-environment -u|--unset= -C|--chdir="),
    (
        "sudo",
        0,
        "-u|--user= -g|--group= -D|--chdir= -E|--preserve-env? -H -n -k -S",
    ),
    ("doas", 0, "-u= -n"),
    (
        "timeout",
        1,
        "-k|--kill-after= -s|--signal= --foreground --preserve-status -v",
    ),
    (
        "gtimeout",
        1,
        "-k|--kill-after= -s|--signal= --foreground --preserve-status -v",
    ),
    ("nice", 0, "-n|--adjustment="),
    ("ionice", 0, "-c= -n="),
    ("nohup", 0, ""),
    ("setsid", 0, "-f -w"),
    ("stdbuf", 0, "-i= -o= -e="),
    ("time", 0, "-p -v -l -f="),
    ("busybox", 0, ""),
    (
        "npx",
        0,
        "-y|--yes --no-install --no -q|--quiet -p|--package=",
    ),
    ("bunx", 0, "--bun"),
    ("uvx", 0, "-q|--quiet --from="),
    (
        "xargs",
        0,
        "-0|--null -r|--no-run-if-empty -t -I= -n|--max-args= -L= -P|--max-procs= -d|--delimiter=",
    ),
];

/// Programs that run a project's tool when their first argument is this one.
const RUNNERS: &[(&str, &str)] = &[
    ("uv", "run"),
    ("poetry", "run"),
    ("pipenv", "run"),
    ("bundle", "exec"),
    ("pnpm", "exec"),
    ("pnpm", "dlx"),
    ("python", "-m"),
    ("python3", "-m"),
];

/// Programs that do not run `git …` here when those words are among their arguments.
const NO_PREFIX: &[&str] = &[
    "git", "onetree", "gh", "ssh", "mosh", "docker", "podman", "kubectl", "vagrant", "lxc", "adb",
    "man", "tldr", "help", "info", "printf", "rg", "apt", "apt-get", "brew", "dnf", "yum", "apk",
    "pacman", "mkdir", "touch", "rm", "cp", "mv",
];

impl Walker {
    /// Follows an invocation down to the programs that do the work.
    pub(super) fn start(
        &mut self,
        mut it: Invocation,
        shell: &mut Shell,
    ) -> Result<Output, Unreadable> {
        if it.words.is_empty() || builtin(&it, shell) {
            return Ok(None);
        }
        self.budget.spend(it.words.len())?;
        self.script.detaches |= matches!(it.program(), "setsid" | "tmux" | "screen" | "pm2");
        let saved = self.saved_input(&it);
        it.input = saved.clone().or(it.input);
        if let Some(inner) = unwrapped(&it) {
            return self.deeper(|walker| walker.start(inner, shell));
        }
        match it.program() {
            "eval" => return self.nested(&Word::joined(it.arguments()), shell),
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => {
                if let Some((text, mut shell)) = new_shell(&it) {
                    return self.nested(&text, &mut shell);
                }
            }
            "find" => {
                if let Some(action) = find_action(&it) {
                    self.budget
                        .spend(action.words.iter().map(|word| word.text.len()).sum())?;
                    self.deeper(|walker| walker.start(action, shell))?;
                }
            }
            _ => self.script.invocations.extend(behind_prefix(&it)),
        }
        self.note_saved(&it);
        let output = saved
            .filter(|_| it.program() == "cat")
            .or_else(|| it.prints());
        let output = output.filter(|_| it.output.is_none());
        self.budget
            .spend(output.as_ref().map_or(0, |word| word.text.len() / 64))?;
        self.script.invocations.push(it);
        Ok(output)
    }

    fn nested(&mut self, text: &Word, shell: &mut Shell) -> Result<Output, Unreadable> {
        // What is unknown could be more commands, so the rest is read only for what it names.
        self.script.opaque |= text.known().is_none() || text.is_glob();
        let read = self.deeper(|walker| walker.text(&text.text, shell));
        self.script.opaque |= read.is_err();
        self.script.past_limit |= read == Err(Unreadable::Limit);
        Ok(None)
    }
}

/// Applies a command that only changes the shell. False if it is not one.
fn builtin(it: &Invocation, shell: &mut Shell) -> bool {
    let operands = || {
        it.arguments()
            .iter()
            .filter(|word| word.text.len() < 2 || word.text[0] != b'-')
    };
    let folder = match it.program() {
        "cd" | "pushd" => {
            if it.program() == "pushd" {
                shell.pushed_folders.push(shell.folder.clone());
            }
            match operands().next() {
                Some(word) if word.as_str() == "-" => shell.previous_folder.clone(),
                Some(word) => {
                    let mut moved = Invocation {
                        folder: it.folder.clone(),
                        ..Invocation::default()
                    };
                    moved.enter(word);
                    moved.folder
                }
                None => None,
            }
        }
        "popd" => shell.pushed_folders.pop().flatten(),
        "export" | "local" | "declare" | "typeset" | "readonly" => {
            let export =
                it.program() == "export" || it.arguments().iter().any(|word| word.as_str() == "-x");
            for word in operands() {
                let old = || {
                    shell
                        .variables
                        .get(word.as_str())
                        .map(|it| it.value.clone())
                };
                let (name, value) = match word.assignment() {
                    Some((name, value)) => (name, vec![value]),
                    None => (word.as_str(), old().unwrap_or(vec![Word::unknown()])),
                };
                shell.set(name, value, export);
            }
            return true;
        }
        "read" | "mapfile" | "readarray" | "unset" => {
            let names = || operands().filter(|name| !name.text.is_empty());
            let listed = shell
                .listing
                .take_if(|_| it.program() == "read" && names().count() == 1);
            let value = listed.unwrap_or_else(Word::unknown);
            names().for_each(|name| shell.set(name.as_str(), vec![value.clone()], false));
            return true;
        }
        "shift" | "set" => {
            if it.program() == "shift" || operands().any(|word| word.as_str() != "pipefail") {
                shell.set_arguments(&[Word::unknown()]);
            }
            return true;
        }
        _ => return false,
    };
    shell.previous_folder = std::mem::replace(&mut shell.folder, folder);
    true
}

/// The command that a wrapper starts.
fn unwrapped(it: &Invocation) -> Option<Invocation> {
    let program = it.program();
    let first = it.arguments().first().map_or("", Word::as_str);
    if RUNNERS.contains(&(program, first)) {
        let mut inner = Invocation {
            words: it.words[2..].to_vec(),
            ..it.clone()
        };
        inner.distrust();
        return Some(inner).filter(|inner| !inner.words.is_empty());
    }
    let &(_, skip, spec) = WRAPPERS.iter().find(|(name, ..)| *name == program)?;
    let options = Options::leading(it.arguments(), spec);
    if options.has_unknown() {
        return None;
    }
    let mut inner = Invocation {
        words: Vec::new(),
        ..it.clone()
    };
    if let Some(folder) = options.value("--chdir") {
        inner.enter(folder);
    }
    let mut words = options.operands().get(skip..)?;
    while let Some((name, value)) = words.first().and_then(Word::assignment) {
        inner.env.push((name.to_owned(), value));
        words = &words[1..];
    }
    inner.words = words.to_vec();
    // `nohup` may write nohup.out.
    if matches!(program, "npx" | "bunx" | "uvx" | "nohup") {
        inner.distrust();
    }
    if program == "xargs" && !words.is_empty() {
        let input = inner.input.take().unwrap_or_else(Word::unknown);
        match options.value("-I") {
            Some(mark) => {
                inner.words = words
                    .iter()
                    .map(|word| word.replace(&mark.text, &input))
                    .collect()
            }
            None => inner.words.extend(input.fields()),
        }
    }
    Some(inner)
}

/// The git command that an unknown program is given to run, as in `rtk git reset --hard`.
fn behind_prefix(it: &Invocation) -> Option<Invocation> {
    let at = 1 + it
        .arguments()
        .iter()
        .position(|word| word.as_str() == "git")?;
    if NO_PREFIX.contains(&it.program()) || effects::always_reads(it.program()) {
        return None;
    }
    let mut inner = Invocation {
        words: it.words[at..].to_vec(),
        ..it.clone()
    };
    inner.distrust();
    Some(inner).filter(|it| !it.arguments().is_empty())
}

/// The text that a new shell runs, from `-c` or stdin, and the state that it starts in.
fn new_shell(it: &Invocation) -> Option<(Word, Shell)> {
    let options = Options::leading(
        it.arguments(),
        "-c -e -u -x -v -f -s -l|--login -o= -O= --norc --noprofile",
    );
    let (text, arguments) = match options.operands() {
        _ if options.has_unknown() => return None,
        [text, rest @ ..] if options.has("-c") => (text.clone(), rest.get(1..).unwrap_or_default()),
        arguments if arguments.is_empty() || options.has("-s") => (it.input.clone()?, arguments),
        _ => return None,
    };
    let mut shell = Shell {
        folder: it.folder.clone(),
        ..Shell::default()
    };
    shell.set_arguments(arguments);
    for (name, value) in &it.env {
        shell.set(name, vec![value.clone()], true);
    }
    Some((text, shell))
}

/// What the first `-exec` or `-delete` of a `find` does.
fn find_action(it: &Invocation) -> Option<Invocation> {
    let arguments = it.arguments();
    let at = arguments
        .iter()
        .position(|word| matches!(word.as_str(), "-exec" | "-delete"))?;
    let listing = || {
        let words = [&it.words[..=at], &[Word::literal("-print")]].concat();
        Invocation {
            words,
            output: None,
            ..it.clone()
        }
        .output_as_listing()
    };
    let files = found(&arguments[..at])
        .or_else(listing)
        .unwrap_or_else(Word::unknown);
    let words = if arguments[at].as_str() == "-delete" {
        // Without `-r`: `-delete` leaves a folder that still has files.
        vec![Word::literal("rm"), Word::literal("--"), files]
    } else {
        let command = arguments[at + 1..]
            .iter()
            .take_while(|word| !matches!(word.as_str(), ";" | "+"));
        command.map(|word| word.replace(b"{}", &files)).collect()
    };
    Some(Invocation {
        words,
        folder: it.folder.clone(),
        env: it.env.clone(),
        ..Invocation::default()
    })
}
