//! `man/` and `completions/` are generated from the command line's definition. After changing that:
//!
//! ```sh
//! ONETREE_REGENERATE=1 cargo test --test onetree generated::
//! ```

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use clap::CommandFactory;

use crate::common::{ONETREE, Run, World};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn files_in(folder: &Path) -> BTreeMap<OsString, String> {
    let read = |entry: fs::DirEntry| (entry.file_name(), fs::read_to_string(entry.path()).unwrap());
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| read(entry.unwrap()))
        .collect()
}

#[track_caller]
fn is_current(name: &str, generate: impl Fn(&Path)) {
    let (kept, fresh) = (folder(name), tempfile::tempdir().unwrap());
    if env::var_os("ONETREE_REGENERATE").is_some() {
        let _ = fs::remove_dir_all(&kept);
        fs::create_dir(&kept).unwrap();
        generate(&kept);
    }
    generate(fresh.path());
    let (kept, fresh) = (files_in(&kept), files_in(fresh.path()));
    let stale = kept
        .keys()
        .chain(fresh.keys())
        .find(|file| kept.get(*file) != fresh.get(*file));
    assert_eq!(
        stale, None,
        "{name}/ is out of date; run: ONETREE_REGENERATE=1 cargo test --test onetree generated::"
    );
}

#[test]
fn the_man_pages_are_current() {
    is_current("man", |folder| {
        let mut command = onetree::internal::Cli::command().disable_help_subcommand(true);
        command.build();
        write_pages(&command, folder);
    });
}

fn write_pages(command: &clap::Command, folder: &Path) {
    // With no date at all, the footer's fields slip.
    let page = clap_mangen::Man::new(command.clone()).date(" ");
    let source = concat!("onetree ", env!("CARGO_PKG_VERSION"));
    page.source(source).generate_to(folder).unwrap();
    for verb in command.get_subcommands().filter(|verb| !verb.is_hide_set()) {
        write_pages(verb, folder);
    }
}

#[test]
fn the_completions_are_current() {
    let world = World::unborn(&[]);
    let scripts = [
        // Without this, bash would put a name on the line unquoted.
        (
            "bash",
            "onetree.bash",
            "compopt -o filenames onetree 2>/dev/null || true\n",
        ),
        // Loaded from fpath, the file itself has to answer the first Tab.
        (
            "zsh",
            "_onetree",
            "[[ $funcstack[1] != _onetree ]] || _clap_dynamic_completer_onetree \"$@\"\n",
        ),
        ("fish", "onetree.fish", ""),
    ];
    is_current("completions", |folder| {
        for (shell, file, ending) in scripts {
            let script = world
                .command(ONETREE)
                .env("ONETREE_COMPLETE", shell)
                .out()
                .ok()
                .stdout;
            fs::write(folder.join(file), format!("{}\n{ending}", script.trim())).unwrap();
        }
    });
}

/// Session `a1`, «Pet shop», changed one file and deleted another.
fn world_with_work() -> World {
    let world = World::new(&[("src/clean", "1"), ("src/gone", "1")]);
    let pets = world.session("a1").titled(Some("Pet shop"));
    pets.run("rm src/gone; echo 1 > 'my $(cat).txt'").ok();
    world
}

#[test]
fn sessions_and_uncommitted_files_complete() {
    let world = world_with_work();
    let offers = |line: &str| -> Vec<String> {
        let mut onetree = world.command(ONETREE);
        onetree
            .env("ONETREE_COMPLETE", "fish")
            .args(["--", "onetree"])
            .args(line.split(' '));
        onetree
            .out()
            .ok()
            .silent()
            .stdout
            .lines()
            .map(|line| line.split('\t').next().unwrap().into())
            .collect()
    };
    assert_eq!(offers("diff --session "), ["user", "a1", "Pet shop"]);
    assert_eq!(offers("run --session "), ["user", "a1"]);
    assert_eq!(offers("claim --from 'Pet"), ["Pet shop"]);
    assert_eq!(offers("discard src/"), ["src/gone"]);
    assert_eq!(offers("-C src diff g"), ["gone"]);
    assert_eq!(offers("edit src/c"), ["src/clean"]);
    assert_eq!(offers("-C .. diff --session "), [""; 0]);
}

#[test]
#[ignore = "needs zsh and fish; .ci/run runs it"]
fn real_shells_complete_and_quote() {
    let world = world_with_work();
    let scripts = folder("completions");
    // zsh's zpty is the terminal. The first Tab of each shell has to work.
    let drive = r#"zmodload zsh/zpty; zpty shell "$1"; zpty -w shell "$2"
        zpty -w shell 'echo rea""dy'; zpty -r shell seen '*ready*'
        zpty -w shell "onetree diff --session Pe"$'\t'" my"$'\t'" > ../patch; echo do''ne"
        zpty -r shell seen '*done*'; print -r -- $seen; zpty -d shell"#;
    let shells = [
        ("bash --norc -i", "source $SCRIPTS/onetree.bash"),
        (
            "zsh -fi",
            "fpath=($SCRIPTS $fpath); autoload compinit; compinit -uD",
        ),
    ];
    for (shell, setup) in shells {
        let mut terminal = world.command("timeout");
        terminal.args(["60", "zsh", "-fc", drive, "zsh", shell, setup]);
        let screen = terminal
            .env("SCRIPTS", &scripts)
            .env("TERM", "xterm")
            .out()
            .ok();
        assert!(
            world.read("../patch").contains("+++ b/my $(cat).txt"),
            "{screen:#?}"
        );
        fs::remove_file(world.top.join("patch")).unwrap();
    }
    let mut fish = world.command("fish");
    fish.args([
        "-Nc",
        "source $argv[1]; complete -C 'onetree diff --session a'",
    ]);
    fish.arg(scripts.join("onetree.fish"))
        .out()
        .ok()
        .says("a1\t«Pet shop», live");
}
