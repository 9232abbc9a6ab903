//! Seeded chains of edits, commits and discards, checked against a model that is told each edit and
//! so never diffs.

use std::collections::BTreeMap;

use fastrand::Rng;

const NAMES: [&str; 5] = ["user", "A", "B", "C", "D"];

/// What the chain drives: the weave alone, or the binary.
pub trait Subject {
    fn new(head: &str) -> Self;
    fn write(&mut self, by: &str, text: &str);
    /// Gives HEAD afterwards, or `None` when it stops to ask.
    fn commit(&mut self, by: &str, leave_doubt: bool) -> Option<String>;
    /// Gives the file afterwards, or `None` when it stops to ask.
    fn discard(&mut self, by: &str) -> Option<String>;
    /// A commit that onetree does not make, with the file as given afterwards.
    fn move_head(&mut self, head: &str, disk: &str);
    fn disk(&self) -> String;
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub lines: usize,
    pub steps: usize,
    /// The share of lines that are `}` or blank.
    pub repeated: f64,
    /// Whether owners also edit within each other's uncommitted lines.
    pub trespass: bool,
}

#[derive(Clone)]
struct Line {
    text: String,
    added: Option<&'static str>,
    removed: Option<&'static str>,
}

type Counts = BTreeMap<(&'static str, String), isize>;

struct Chain<S> {
    subject: S,
    rng: Rng,
    shape: Shape,
    seed: u64,
    lines: Vec<Line>,
    head: String,
    /// How many of each line an owner has written, and deleted, and not committed.
    written: Counts,
    deleted: Counts,
    log: String,
    asked: bool,
    /// Whether the model still knows whose each line is.
    in_step: bool,
}

/// Runs one chain, panics on a wrong result, and says whether it needed a question.
pub fn run<S: Subject>(seed: u64, shape: Shape) -> bool {
    let mut rng = Rng::with_seed(seed);
    let lines = Vec::from_iter((0..shape.lines).map(|_| line(&mut rng, shape, None)));
    let head = spell(&lines, |_| true);
    let mut owners = NAMES[..rng.usize(3..=5)].to_vec();
    let mut chain = Chain {
        subject: S::new(&head),
        log: format!("{head:?}\n"),
        written: Counts::new(),
        deleted: Counts::new(),
        asked: false,
        in_step: true,
        rng,
        shape,
        seed,
        lines,
        head,
    };
    for _ in 0..shape.steps {
        let by = owners[chain.rng.usize(..owners.len())];
        match chain.rng.u8(..20) {
            _ if !chain.in_step => break,
            0 | 1 => drop(chain.commit(by, false)),
            2 => chain.discard(by),
            3 => chain.stash_and_pop(by),
            4 => chain.pull(),
            _ => chain.edit(by),
        }
    }
    chain.rng.shuffle(&mut owners);
    let disk = chain.subject.disk();
    for round in 0..shape.steps {
        let stopped = owners
            .iter()
            .filter(|by| !chain.commit(by, round > 1))
            .count();
        if stopped == 0 && round <= 1 && !shape.trespass || chain.head == disk {
            break;
        }
    }
    chain.check(chain.head == disk, "the commits do not add up to the file");
    chain.asked
}

fn line(rng: &mut Rng, shape: Shape, added: Option<&'static str>) -> Line {
    let text = match rng.f64() < shape.repeated {
        true => ["}", ""][rng.usize(..2)].to_owned(),
        false => format!(
            "{}{:x} = call({});",
            added.unwrap_or("k"),
            rng.u32(..),
            rng.u16(..)
        ),
    };
    Line {
        text,
        added,
        removed: None,
    }
}

/// HEAD plus the work of the owners that `applied` accepts.
fn spell(lines: &[Line], applied: impl Fn(&str) -> bool) -> String {
    let shown = lines
        .iter()
        .filter(|it| it.added.is_none_or(&applied) && !it.removed.is_some_and(&applied));
    shown.map(|it| format!("{}\n", it.text)).collect()
}

impl<S: Subject> Chain<S> {
    #[track_caller]
    fn check(&self, holds: bool, problem: &str) {
        assert!(holds, "seed {}: {problem}\n{}", self.seed, self.log);
    }

    fn disk(&self) -> String {
        spell(&self.lines, |_| true)
    }

    fn is_exact(&self) -> bool {
        self.shape.repeated == 0.0 && !self.shape.trespass
    }

    /// Inserts, deletes or replaces up to three lines.
    fn edit(&mut self, by: &'static str) {
        let shown =
            Vec::from_iter((0..self.lines.len()).filter(|&at| self.lines[at].removed.is_none()));
        let start = self.rng.usize(..=shown.len());
        let (cut, put) = [(0, 1), (0, 1), (1, 0), (1, 1)][self.rng.usize(..4)];
        let end = shown.len().min(start + cut * self.rng.usize(1..=3));
        let other = |at: usize| self.lines[*shown.get(at)?].added.filter(|&it| it != by);
        let between = start > 0 && other(start - 1).is_some() && other(start - 1) == other(end);
        if !self.shape.trespass && (between || (start..end).any(|at| other(at).is_some())) {
            return;
        }
        for &at in &shown[start..end] {
            self.lines[at].removed = Some(by);
            *self
                .deleted
                .entry((by, self.lines[at].text.clone()))
                .or_default() += 1;
        }
        let place = end.checked_sub(1).map_or(0, |at| shown[at] + 1);
        for _ in 0..put * self.rng.usize(1..=3) {
            let line = line(&mut self.rng, self.shape, Some(by));
            *self.written.entry((by, line.text.clone())).or_default() += 1;
            self.lines.insert(place, line);
        }
        self.lines
            .retain(|it| it.added.is_none() || it.removed.is_none());
        self.log += &format!("{by} writes {:?}\n", self.disk());
        self.subject.write(by, &self.disk());
    }

    /// Says whether it went through.
    fn commit(&mut self, by: &'static str, leave_doubt: bool) -> bool {
        let disk = self.subject.disk();
        let head = self.subject.commit(by, leave_doubt);
        self.log += &format!("{by} commits {head:?}\n");
        self.check(self.subject.disk() == disk, "a commit changed the file");
        let Some(head) = head else {
            self.asked = true;
            return false;
        };
        let before = std::mem::replace(&mut self.head, head);
        for (text, count) in difference(&before, &self.head) {
            let book = if count > 0 {
                &mut self.written
            } else {
                &mut self.deleted
            };
            let left = book.entry((by, text.clone())).or_default();
            *left -= count.abs();
            // Whoever deletes a rewritten line also answers for the line that it replaced, and a
            // blank line between another's is theirs.
            let holds = *left >= 0 || self.shape.trespass && (count < 0 || text.is_empty());
            self.check(holds, &format!("{text:?} ({count:+}) is not {by}'s"));
        }
        self.follow(&self.head.clone(), |it| it == by, by);
        self.lines.retain(|it| it.removed != Some(by));
        self.lines
            .iter_mut()
            .for_each(|it| it.added = it.added.filter(|&it| it != by));
        true
    }

    fn discard(&mut self, by: &'static str) {
        let before = self.subject.disk();
        let disk = self.subject.discard(by);
        self.log += &format!("{by} discards {disk:?}\n");
        let Some(disk) = disk else {
            self.asked = true;
            return;
        };
        for (text, _) in difference(&before, &disk).into_iter().filter(|it| it.1 < 0) {
            let wrote = self.written.contains_key(&(by, text.clone()));
            let is_between = self.shape.trespass && text.is_empty();
            self.check(
                wrote || is_between,
                &format!("{by} discarded another's {text:?}"),
            );
        }
        self.follow(&disk, |it| it != by, by);
        self.lines.retain(|it| it.added != Some(by));
        self.lines
            .iter_mut()
            .for_each(|it| it.removed = it.removed.filter(|&it| it != by));
    }

    /// Compares a result with the model's. With unique lines it must hold the same lines; only the
    /// order of an added line and another's deleted line beside it is open.
    fn follow(&mut self, result: &str, applied: impl Fn(&str) -> bool, by: &str) {
        let expected = spell(&self.lines, applied);
        let same_lines = difference(result, &expected).is_empty();
        self.check(
            same_lines || !self.is_exact(),
            &format!("{by} should get {expected:?}"),
        );
        self.in_step &= result == expected;
    }

    fn stash_and_pop(&mut self, by: &str) {
        self.log += &format!("{by} stashes and pops\n");
        self.subject.write(by, &self.head);
        self.subject.write(by, &self.disk());
    }

    /// Upstream added a line between two that nobody has touched.
    fn pull(&mut self) {
        let at = self.rng.usize(..self.lines.len().max(1));
        let untouched = |it: &Line| it.added.is_none() && it.removed.is_none();
        if self
            .lines
            .get(at..at + 2)
            .is_some_and(|it| it.iter().all(untouched))
        {
            self.lines
                .insert(at + 1, line(&mut self.rng, self.shape, None));
            self.head = spell(&self.lines, |_| false);
            self.log += &format!("pull gives {:?} under {:?}\n", self.head, self.disk());
            self.subject.move_head(&self.head, &self.disk());
        }
    }
}

/// How many more times each line is in `after` than in `before`, where that is not 0.
fn difference(before: &str, after: &str) -> BTreeMap<String, isize> {
    let mut counts = BTreeMap::new();
    for (text, sign) in [(before, -1), (after, 1)] {
        text.lines()
            .for_each(|line| *counts.entry(line.to_owned()).or_default() += sign);
    }
    counts.retain(|_, count| *count != 0);
    counts
}
