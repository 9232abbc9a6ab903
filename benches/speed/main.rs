//! Times onetree as a whole process, each case in turns with its baseline. `docs/performance.md`
//! has the method and the figures.
//!
//! `cargo bench -- WORD…` runs the rows whose names hold every word; `--list` only names them.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `ONETREE_BENCH_BINARY` | The binary to time, in place of the one just built. |
//! | `ONETREE_BENCH_REPO` | A repository to time it on too. Only a clone of it is touched. |
//! | `ONETREE_BENCH_DIR` | Where the generated trees are kept between runs. |

mod branches;
mod hooks;
mod measure;
mod place;
mod scenes;
mod stream;
mod tracing;
mod trees;
mod verbs;

use std::process::ExitCode;

use onetree::error::Result;

use measure::{Table, Verdict};

fn main() -> Result<ExitCode> {
    let (options, words): (Vec<String>, Vec<String>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with("--"));
    let has = |option: &str| options.iter().any(|given| given == option);
    if has(scenes::MAKE_HISTORY) {
        scenes::make_history()?;
        return Ok(ExitCode::SUCCESS);
    }
    // `cargo test --all-targets` runs this too, without the option.
    if !has("--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let mut table = Table::default();
    for scene in scenes::all() {
        let mut place = None;
        for case in &scene.cases {
            let name = format!("{}/{}", scene.name(), case.name);
            if !words.iter().all(|word| format!("/{name}/").contains(word)) {
                continue;
            }
            if has("--list") {
                println!("{name}");
                continue;
            }
            match place.get_or_insert_with(|| scene.prepare()) {
                Ok(place) => table.add(&name, case, case.measure(place)),
                Err(error) => table.add(&name, case, Err(error.clone())),
            }
        }
    }
    table.sum_up();
    Ok(ExitCode::from(u8::from(table.count(Verdict::Failed) > 0)))
}
