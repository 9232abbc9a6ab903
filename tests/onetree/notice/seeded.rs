//! Generated output. `ONETREE_FUZZ_ROUNDS` makes it longer.

use fastrand::Rng;

use super::{Stream, Tree};

const FILES: [&str; 9] = [
    "a.ts",
    "src/a.ts",
    "src/data.ts",
    "p/src/a.ts",
    "p/my notes.md",
    "p/é/日本.md",
    "p/[id]/x.c",
    "test",
    "Makefile",
];

fn seeds() -> impl Iterator<Item = Rng> {
    let rounds =
        std::env::var("ONETREE_FUZZ_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    (0..rounds).map(Rng::with_seed)
}

#[test]
fn no_bytes_upset_the_matcher_or_make_up_a_name() {
    let tree = Tree::new(&FILES);
    let signs = "\x1b|\x1b[|\x1b]8;;|\x1b\\|\x07|m|\\|\\u|d83d|001b|%|2F|303|/|//|..|...|…|.|{|}| => |\n|\r|\0|\t| |\"|:|-1-|?? |--- |a/|p|src|.ts|é|> |@|Entering directory ";
    let pieces: Vec<&str> = signs.split('|').chain(FILES).chain([tree.root()]).collect();
    for mut rng in seeds() {
        let mut output = Vec::new();
        for _ in 0..rng.usize(..60) {
            match rng.u8(..12) {
                0 => output.push(rng.u8(..)),
                _ => output.extend(rng.choice(&pieces).unwrap().as_bytes()),
            }
        }
        let foreign = [&FILES[..], &["never/said.ts"]].concat();
        let (folder, command) = rng
            .choice([
                ("", "ls -R . p"),
                ("p", "git status"),
                ("", "npm test -w p"),
                ("..", ""),
            ])
            .unwrap();
        let named = tree.named(folder, command, &output, &foreign);
        assert!(
            named.iter().all(|path| FILES.contains(&path.as_str())),
            "{output:?}"
        );
        let reads = output
            .chunks(rng.usize(1..9))
            .map(|read| (Stream::Stderr, read));
        assert_eq!(tree.heard(&foreign, reads), output);
    }
}

/// One of the ways in which a tool could print the path.
fn spell(rng: &mut Rng, root: &str, path: &str) -> String {
    let start = rng
        .choice(["./", "src/../", "ROOT/", "file://ROOT/", "../repo/"])
        .unwrap();
    let path = if path.contains('.') && rng.bool() {
        path.to_owned()
    } else {
        start.replace("ROOT", root) + path
    };
    let escape = rng.u8(..5);
    let each =
        |c: char, spelt: fn(u8) -> String| c.to_string().bytes().map(spelt).collect::<String>();
    let letter = |c: char| match escape {
        1 if rng.u8(..4) == 0 => format!("\x1b[{}m{c}", rng.u8(..99)),
        2 if !c.is_ascii_graphic() => each(c, |byte| format!("\\{byte:03o}")),
        3 if !c.is_ascii_alphanumeric() => each(c, |byte| format!("%{byte:02X}")),
        4 if !c.is_ascii() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    path.chars().map(letter).collect()
}

#[test]
fn exactly_the_printed_files_are_named() {
    let tree = Tree::new(&FILES);
    for mut rng in seeds() {
        let (mut output, mut meant) = (String::new(), Vec::new());
        for _ in 0..rng.usize(1..6) {
            let file = rng.choice(FILES).unwrap();
            let printed = match rng.u8(..5) {
                0 => format!("{file}{}", rng.choice(["x", ".bak", "~", "/y"]).unwrap()),
                1 => format!("{}{file}", rng.choice(["x", "vendor/", "_"]).unwrap()),
                _ => {
                    meant.push(file);
                    file.to_owned()
                }
            };
            let (before, after) = rng
                .choice([
                    ("", "\n"),
                    ("at (", ":1:2)\n"),
                    ("\"", "\","),
                    ("‘", "’ "),
                    ("in ", ".\r\n"),
                ])
                .unwrap();
            output += &[before, &spell(&mut rng, tree.root(), &printed), after].concat();
        }
        meant.sort_unstable();
        meant.dedup();
        assert_eq!(
            tree.named("", "check", &output, &FILES),
            meant,
            "{output:?}"
        );
    }
}
