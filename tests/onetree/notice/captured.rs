//! Real tools' output, in `tests/fixtures/output`. `--nocapture` shows the scores and each mistake.

use serde::Deserialize;

use super::{Stream, Tree};

#[derive(Deserialize)]
struct Case {
    id: String,
    cwd: String,
    command: String,
    stdout: String,
    stderr: String,
    foreign: Vec<String>,
    expect: Vec<String>,
    level: Option<String>,
}

#[derive(Debug, Default)]
struct Score {
    expected: usize,
    found: usize,
    look_alikes: usize,
    mistaken: usize,
}

fn score(cases: &str, wanted: impl Fn(&Case) -> bool) -> Score {
    let files = include_str!("../../fixtures/output/tree.txt")
        .lines()
        .filter_map(|line| line.split_once('\t'));
    let (tracked, untracked): (Vec<_>, Vec<_>) = files.partition(|(_, state)| *state == "tracked");
    let tree = Tree::new(&tracked.iter().map(|(path, _)| *path).collect::<Vec<_>>());
    untracked
        .iter()
        .for_each(|(path, _)| tree.world.save(path, ""));
    // The one folder that a case makes for itself.
    tree.world.save("native/out/build.ninja", "");
    let mut score = Score::default();
    for case in cases
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .filter(&wanted)
    {
        let foreign: Vec<&str> = case.foreign.iter().map(String::as_str).collect();
        let [stdout, stderr] =
            [&case.stdout, &case.stderr].map(|text| text.replace("{ROOT}", tree.root()));
        // Reads of three bytes split every path and escape.
        let reads = stdout
            .as_bytes()
            .chunks(3)
            .map(|read| (Stream::Stdout, read));
        let output = tree.heard(&foreign, reads.chain([(Stream::Stderr, stderr.as_bytes())]));
        let named = tree.named(
            &case.cwd,
            &case.command.replace("{ROOT}", tree.root()),
            output,
            &foreign,
        );
        for path in &case.foreign {
            let (is_meant, is_named) = (case.expect.contains(path), named.contains(path));
            score.expected += usize::from(is_meant);
            score.found += usize::from(is_meant && is_named);
            score.look_alikes += usize::from(!is_meant);
            score.mistaken += usize::from(!is_meant && is_named);
            if is_meant != is_named {
                println!(
                    "{}: {} {path}",
                    case.id,
                    if is_meant { "missed" } else { "mistook" }
                );
            }
        }
    }
    println!("{score:?}");
    score
}

#[track_caller]
fn assert_good(score: &Score) {
    assert!(
        score.expected > 50 && score.found * 100 >= score.expected * 95,
        "{score:?}"
    );
    assert!(
        score.look_alikes > 50 && score.mistaken * 100 <= score.look_alikes,
        "{score:?}"
    );
}

const CASES: &str = include_str!("../../fixtures/output/cases.jsonl");

#[test]
fn every_basic_case_is_right() {
    let score = score(CASES, |case| case.level.as_deref() == Some("basic"));
    assert_good(&score);
    assert_eq!((score.found, score.mistaken), (score.expected, 0));
}

#[test]
fn the_common_tools_are_read_as_a_person_would() {
    assert_good(&score(CASES, |_| true));
}

#[test]
fn so_are_other_tools() {
    for cases in [
        include_str!("../../fixtures/output/other-tools.jsonl"),
        include_str!("../../fixtures/output/more-tools.jsonl"),
    ] {
        assert_good(&score(cases, |_| true));
    }
}
