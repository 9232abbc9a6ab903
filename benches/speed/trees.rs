//! The repositories to time on. Each is made once, and put back to its first commit for every use.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use onetree::error::{Context, Result};

use crate::place::{Place, Timed};

/// Every tree has these files, for the cases to change.
pub const MINE: [&str; 3] = ["bench/mine0.txt", "bench/mine1.txt", "bench/mine2.txt"];
pub const THEIRS: [&str; 3] = ["bench/theirs0.ts", "bench/theirs1.rs", "bench/theirs2.py"];
pub const GITS: [&str; 3] = ["bench/git0.txt", "bench/git1.txt", "bench/git2.txt"];
pub const LONG: &str = "bench/long.txt";
pub const LONG_LINES: usize = 50_000;

const START: &str = "refs/bench/start";

#[derive(Clone)]
pub enum Tree {
    Generated(usize),
    Cloned(PathBuf),
}

/// The path of a generated tree's nth file. There are twenty to a folder, and some share a name.
pub fn path(n: usize) -> String {
    const ENDINGS: [&str; 11] = [
        "ts", "tsx", "js", "rs", "py", "go", "c", "h", "md", "json", "toml",
    ];
    let name = if n.is_multiple_of(20) {
        "index".to_owned()
    } else {
        format!("file{n}")
    };
    format!(
        "packages/p{}/src/m{}/{name}.{}",
        n / 1000,
        n / 20 % 50,
        ENDINGS[n % ENDINGS.len()]
    )
}

pub fn save(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().context("no folder")?)?;
    Ok(fs::write(path, content)?)
}

fn text(name: &str, lines: usize) -> String {
    let lines = (1..lines).map(|line| format!("let value{line} = read(\"{name}\");\n"));
    lines.chain(["counter 0;\n".to_owned()]).collect()
}

impl Tree {
    /// The tree as first committed, with no ledger.
    pub fn place(&self) -> Result<Place> {
        let place = Place::new(&match self {
            Self::Generated(files) => files.to_string(),
            Self::Cloned(source) => format!(
                "real-{:x}",
                xxhash_rust::xxh3::xxh3_64(source.as_os_str().as_encoded_bytes())
            ),
        })?;
        if place.git(&["rev-parse", "--verify", START]).ms().is_err() {
            self.make(&place)?;
        }
        for args in [
            &["reset", "-q", "--hard", START][..],
            &["clean", "-qfdx"],
            &["worktree", "prune"],
        ] {
            place.git(args).ms()?;
        }
        // Until a file is older than the index, git and onetree must both read it to trust it.
        std::thread::sleep(Duration::from_millis(1100));
        place.git_status()?;
        Ok(place)
    }

    fn make(&self, place: &Place) -> Result<()> {
        eprintln!("making {}", place.repo.display());
        fs::remove_dir_all(&place.repo)?;
        fs::create_dir(&place.repo)?;
        let own = [MINE, THEIRS, GITS].concat();
        match self {
            Self::Cloned(source) => {
                place
                    .git(&["clone", "-q", "--no-hardlinks"])
                    .arg(source)
                    .arg(".")
                    .ms()?;
                place.git(&["checkout", "-qB", "main"]).ms()?;
                // The pull case pushes, and must never reach the source.
                place.git(&["remote", "remove", "origin"]).ms()?;
            }
            Self::Generated(files) => {
                place
                    .git(&["init", "-q", "--template=", "-b", "main"])
                    .ms()?;
                for n in 0..files - own.len() - 2 {
                    save(&place.repo.join(path(n)), text(&n.to_string(), 10))?;
                }
                save(&place.repo.join(".gitignore"), "node_modules/\n*.o\n")?;
            }
        }
        for name in own {
            save(&place.repo.join(name), text(name, 100))?;
        }
        save(&place.repo.join(LONG), text(LONG, LONG_LINES))?;
        for args in [
            &["add", "-A"][..],
            &["add", "-f", "bench"],
            &["commit", "-qm", "start"],
            &["repack", "-adq", "--window=0"],
            &["update-ref", START, "HEAD"],
        ] {
            place.git(args).ms()?;
        }
        Ok(())
    }
}
