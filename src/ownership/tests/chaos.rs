//! Any step after any other: [`File::step`] checks that the weave still spells HEAD and the disk.

use fastrand::Rng;

use super::*;

const NAMES: [&str; 4] = ["A", "B", "C", "user"];
const LINES: [&str; 18] = [
    "\n",
    "\r\n",
    "}\n",
    "  }\n",
    "{\n",
    ");\n",
    "f(\n",
    "  a,\n",
    "f(a)\n",
    "f(a, b);\r\n",
    "  b\n",
    "\"k\": 1\n",
    "\"k\": 1,\n",
    "if x:\n",
    "x = .50\n",
    "x = 0.5 + 'é\\\n",
    "\r",
    "a_line_that_is_long_enough_to_be_known_again\n",
];

/// A near relative of one of the versions so far.
fn mutate(rng: &mut Rng, seen: &[Version]) -> Version {
    let base = &seen[seen.len() - 1 - rng.usize(..seen.len().min(5))];
    let mode = [Mode::File, Mode::Executable][usize::from(rng.u8(..12) == 0)];
    let text = match (rng.u8(..24), base) {
        (0, _) => return Version::Absent,
        (1, _) => return Version::of(mode, vec![0, rng.u8(..3)]),
        (2, _) => return Version::of(Mode::Symlink, vec![rng.u8(1..3)]),
        (3..8, _) => return base.clone(),
        (_, Version::Text { .. }) => show(base),
        _ => String::new(),
    };
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    for _ in 0..rng.usize(1..4) {
        let start = rng.usize(..=lines.len());
        let end = lines.len().min(start + rng.usize(..3));
        lines.splice(
            start..end,
            (0..rng.usize(..4)).map(|_| LINES[rng.usize(..LINES.len())]),
        );
    }
    let text = lines.concat();
    Version::of(
        mode,
        if rng.u8(..8) == 0 {
            text.trim_end()
        } else {
            &text
        }
        .into(),
    )
}

fn chain(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let name = ["f", "f.py", "f.json", "f.lock", "f.md", "f.js", "f.sh"][rng.usize(..7)];
    let mut file = File::new(
        name,
        &LINES[..rng.usize(..12)].concat().repeat(rng.usize(1..3)),
    );
    let (mut seen, mut earlier) = (vec![file.head.clone()], file.weave.clone());
    for _ in 0..30 {
        let by = NAMES[rng.usize(..4)];
        let doubt = [OnDoubt::Stop, OnDoubt::Take, OnDoubt::Leave][rng.usize(..3)];
        let mut author = Author::from(owner(by));
        match rng.u8(..16) {
            0 => file.head = mutate(&mut rng, &seen),
            1 => (file.head, file.disk) = (mutate(&mut rng, &seen), mutate(&mut rng, &seen)),
            2 | 3 => file.head = file.choose(by, doubt, false).unwrap_or(file.head.clone()),
            4 => file.disk = file.choose(by, doubt, true).unwrap_or(file.disk.clone()),
            5 => file.weave.claim(Claimed::Everything, owner(by)),
            6 => (earlier, file.ended) = (file.weave.clone(), owners(by)),
            kind => {
                file.disk = mutate(&mut rng, &seen);
                if kind == 7 {
                    let (session, command) = (SessionId::new("A").unwrap(), by.into());
                    author = Author::Unsure(vec![(session, command)]);
                }
            }
        }
        file.by_hand = rng.bool();
        file.step(author, by, (rng.u8(..6) == 0).then_some(&earlier));
        assert_eq!(
            file.weave.summary() == Summary::default(),
            file.head == file.disk
        );
        // With no ring of needs, there is always somebody who can commit first.
        let needs = file.weave.with_ambiguities(&file.weave.needs());
        for &(of, on) in needs
            .0
            .iter()
            .filter(|_| file.weave.body.disk == version::Body::Text)
        {
            assert!(
                !needs.needed([on].into()).contains(&of),
                "{of:?} on {on:?} in {:?}",
                file.weave
            );
        }
        seen.push(file.disk.clone());
    }
}

#[test]
fn no_sequence_of_steps_loses_track_of_the_file() {
    for seed in 0..250 {
        assert!(
            std::panic::catch_unwind(|| chain(seed)).is_ok(),
            "seed {seed}"
        );
    }
}
