//! Replays a repository's history as two sessions in one file, and compares the splits with git's.
//!
//! A pair is two consecutive changes to one file, v0 to v1 to v2. With v0 committed, A writes v1
//! and B edits that into v2. The exit status is 1 if any result is wrong.

mod history;
mod moves;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use history::Pair;
use moves::{Trial, Verdict};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(about = "Replays real history as two sessions in one file")]
struct Args {
    /// Checkouts or bare repositories
    #[arg(required = true)]
    repositories: Vec<PathBuf>,
    /// Pairs from each repository
    #[arg(short = 'n', long, default_value_t = 600)]
    pairs: usize,
    /// Decides which pairs are taken
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Write each pair's versions and results to a folder in DIR, for a parser to judge
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
}

fn main() -> ExitCode {
    match replay(&Args::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("replay: {error}");
            ExitCode::from(2)
        }
    }
}

/// Says whether every result was right.
fn replay(args: &Args) -> Result<bool> {
    let mut counts = BTreeMap::<&str, BTreeMap<Verdict, usize>>::new();
    let (mut total, mut is_right) = (0, true);
    for repository in &args.repositories {
        for pair in history::pairs(repository, args.seed, args.pairs)? {
            let trials = moves::trials(&pair)?;
            for trial in &trials {
                let verdict = trial.verdict();
                *counts
                    .entry(trial.name)
                    .or_default()
                    .entry(verdict)
                    .or_default() += 1;
                if verdict == Verdict::Differs {
                    println!(
                        "{} differs: pair {total}, {} {}",
                        trial.name, pair.commit, pair.path
                    );
                    is_right = false;
                }
            }
            if let Some(folder) = &args.dump {
                dump(&folder.join(total.to_string()), &pair, &trials)?;
            }
            total += 1;
        }
    }
    if total == 0 {
        return Err("no text file was changed twice in this history".into());
    }
    println!("{total} pairs");
    for (name, verdicts) in counts {
        let verdicts = verdicts
            .iter()
            .map(|(verdict, count)| format!("{count} {verdict}"));
        println!("{name:18} {}", Vec::from_iter(verdicts).join(", "));
    }
    Ok(is_right)
}

/// The files are `v0/NAME` to `v2/NAME`, and `MOVE/NAME` for each move that did not ask.
fn dump(folder: &Path, pair: &Pair, trials: &[Trial]) -> Result<()> {
    let versions = ["v0", "v1", "v2"].into_iter().zip(&pair.versions);
    let results = trials
        .iter()
        .filter_map(|it| Some((it.name, it.result.as_ref()?)));
    for (name, text) in versions.chain(results) {
        let folder = folder.join(name);
        std::fs::create_dir_all(&folder)?;
        std::fs::write(
            folder.join(pair.path.rsplit('/').next().unwrap_or_default()),
            text,
        )?;
    }
    Ok(())
}
