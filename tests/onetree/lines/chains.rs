//! The seeded chains of [`model`], against the weave and against the binary.

use onetree::internal::{Choice, Mode, OnDoubt, RepoPath, Selection, Step, Version, Weave};
use onetree::session::{Owner, SessionId};

use super::model::{self, Shape, Subject};
use crate::common::{Out, World};

const UNIQUE: Shape = Shape {
    lines: 30,
    steps: 12,
    repeated: 0.0,
    trespass: false,
};
const REPEATED: Shape = Shape {
    repeated: 0.3,
    ..UNIQUE
};

struct Pure {
    weave: Weave,
    head: String,
    disk: String,
}

fn version(text: &str) -> Version {
    Version::of(Mode::File, text.into())
}

fn owner(name: &str) -> Owner {
    SessionId::new(name).unwrap().into()
}

impl Pure {
    fn advance(&mut self, by: &str) {
        let (head, disk) = (version(&self.head), version(&self.disk));
        let head_by = owner(by).session().cloned();
        self.weave.advance(Step {
            head_by,
            by_hand: by != "user",
            ..Step::new(&head, &disk, owner(by))
        });
    }

    fn text(&self, choice: Choice, nothing: &str) -> String {
        match choice {
            Choice::Nothing => nothing.to_owned(),
            Choice::Disk => self.disk.clone(),
            Choice::Head => self.head.clone(),
            Choice::Part(Version::Text { bytes, .. }) => String::from_utf8(bytes).unwrap(),
            Choice::Part(other) => panic!("{other:?} is no part of a text"),
        }
    }
}

impl Subject for Pure {
    fn new(head: &str) -> Self {
        let weave = Weave::new(&RepoPath::new("file").unwrap(), &version(head));
        Self {
            weave,
            head: head.into(),
            disk: head.into(),
        }
    }

    fn write(&mut self, by: &str, text: &str) {
        self.disk = text.into();
        self.advance(by);
    }

    fn commit(&mut self, by: &str, leave_doubt: bool) -> Option<String> {
        let doubt = if leave_doubt {
            OnDoubt::Leave
        } else {
            OnDoubt::Stop
        };
        let selection = Selection {
            owners: &[owner(by)],
            doubt,
            neighbour: &|_| true,
        };
        self.head = self.text(self.weave.select(&selection).ok()?, &self.head);
        self.advance(by);
        Some(self.head.clone())
    }

    fn discard(&mut self, by: &str) -> Option<String> {
        let selection = Selection {
            owners: &[owner(by)],
            doubt: OnDoubt::Stop,
            neighbour: &|_| true,
        };
        self.disk = self.text(self.weave.without(&selection).ok()?, &self.disk);
        self.advance(by);
        self.weave.forget(&owner(by));
        Some(self.disk.clone())
    }

    fn move_head(&mut self, head: &str, disk: &str) {
        (self.head, self.disk) = (head.into(), disk.into());
        self.advance("user");
    }

    fn disk(&self) -> String {
        self.disk.clone()
    }
}

impl World {
    /// `None` where it stopped to ask. Having nothing to do is no question.
    fn unless_asked(&self, by: &str, args: &[&str]) -> Option<Out> {
        let out = self.onetree(&[&["--session", by], args].concat());
        if out.stderr.contains("--leave") {
            return None;
        }
        Some(if out.stderr.contains("nothing to") {
            out
        } else {
            out.ok()
        })
    }
}

impl Subject for World {
    fn new(head: &str) -> Self {
        let world = World::new(&[("file", head)]);
        for id in ["A", "B", "C", "D"] {
            world.session(id).run("true").ok();
        }
        world
    }

    fn write(&mut self, by: &str, text: &str) {
        match by {
            "user" => self.save("file", text),
            id => drop(self.session(id).write("file", text)),
        }
    }

    fn commit(&mut self, by: &str, leave_doubt: bool) -> Option<String> {
        let args = ["commit", "-m", by, "--leave", "file"];
        self.unless_asked(by, &args[..if leave_doubt { 5 } else { 3 }])?;
        Some(self.committed("file"))
    }

    fn discard(&mut self, by: &str) -> Option<String> {
        self.unless_asked(by, &["discard", "file"])?;
        Some(self.disk())
    }

    fn move_head(&mut self, head: &str, disk: &str) {
        self.save("file", head);
        self.git(&["commit", "-qam", "upstream"]);
        self.save("file", disk);
    }

    fn disk(&self) -> String {
        self.read("file")
    }
}

/// The percentage of chains that need no question.
fn unasked<S: Subject>(chains: u32, shape: Shape) -> f64 {
    let unasked = (0..chains)
        .filter(|&seed| !model::run::<S>(seed.into(), shape))
        .count();
    let percent = 100.0 * unasked as f64 / f64::from(chains);
    println!(
        "{unasked} of {chains} chains ({percent:.2}%) of {} lines needed no question",
        shape.lines
    );
    percent
}

#[test]
fn unique_lines_need_no_question() {
    assert!(unasked::<Pure>(400, UNIQUE) >= 99.5);
}

#[test]
fn lone_braces_among_them_mostly_need_none() {
    assert!(unasked::<Pure>(600, REPEATED) >= 50.0);
}

#[test]
fn edits_within_each_others_lines_still_add_up() {
    for repeated in [0.0, 0.3] {
        let shape = Shape {
            lines: 6,
            steps: 16,
            repeated,
            trespass: true,
        };
        assert!(unasked::<Pure>(300, shape) < 100.0);
    }
}

#[test]
fn lines_that_their_writer_took_back_hold_nothing_up() {
    let shape = Shape {
        lines: 6,
        steps: 16,
        trespass: true,
        ..UNIQUE
    };
    assert!(unasked::<Pure>(1000, shape) < 100.0);
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn thousands_of_chains_of_unique_lines() {
    chains_of_each_size(UNIQUE, [5000, 1000, 5000], 99.5);
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn thousands_of_chains_with_lone_braces() {
    chains_of_each_size(REPEATED, [5000, 1000, 5000], 50.0);
}

fn chains_of_each_size(shape: Shape, [short, long, crowded]: [u32; 3], least: f64) {
    let sized = |lines| Shape { lines, ..shape };
    assert!(unasked::<Pure>(short, shape) >= least);
    assert!(unasked::<Pure>(long, sized(300)) >= least);
    let trespassing = Shape {
        steps: 16,
        trespass: true,
        ..sized(6)
    };
    unasked::<Pure>(crowded, trespassing);
}

#[test]
fn a_few_chains_through_the_binary() {
    assert_eq!(unasked::<World>(3, UNIQUE), 100.0);
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn more_chains_through_the_binary() {
    assert!(unasked::<World>(60, UNIQUE) >= 99.5);
    assert!(unasked::<World>(60, REPEATED) >= 50.0);
    unasked::<World>(
        30,
        Shape {
            lines: 6,
            steps: 16,
            trespass: true,
            ..UNIQUE
        },
    );
}
