//! A case, how its rounds are taken, and the table of results.

use std::time::{Duration, Instant};

use onetree::error::Result;

use crate::place::Place;

/// A case stops at the first round after this long, so that a slow one takes few.
const PATIENCE: Duration = Duration::from_millis(250);

/// What onetree took in one round, and what the baseline did: milliseconds or megabytes.
pub type Round = Result<[f64; 2]>;

pub struct Case {
    pub name: String,
    baseline: &'static str,
    /// The highest ratio that meets the goal.
    goal: Option<f64>,
    unit: &'static str,
    fewest_rounds: usize,
    round: Box<dyn Fn(&Place) -> Round>,
}

pub struct Figures {
    /// onetree's first round, which fills its caches and does not count.
    first: f64,
    medians: [f64; 2],
    rounds: usize,
}

impl Case {
    pub fn new(
        name: impl Into<String>,
        baseline: &'static str,
        round: impl Fn(&Place) -> Round + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            baseline,
            goal: None,
            unit: "ms",
            fewest_rounds: 3,
            round: Box::new(round),
        }
    }

    pub fn goal(self, goal: impl Into<Option<f64>>) -> Self {
        Self {
            goal: goal.into(),
            ..self
        }
    }

    pub fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    pub fn rounds(self, fewest_rounds: usize) -> Self {
        Self {
            fewest_rounds,
            ..self
        }
    }

    pub fn measure(&self, place: &Place) -> Result<Figures> {
        let [first, _] = (self.round)(place)?;
        let (start, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() < self.fewest_rounds || start.elapsed() < PATIENCE {
            rounds.push((self.round)(place)?);
        }
        let medians = [0, 1].map(|side| {
            rounds.sort_by(|a, b| a[side].total_cmp(&b[side]));
            rounds[rounds.len() / 2][side]
        });
        Ok(Figures {
            first,
            medians,
            rounds: rounds.len(),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    NoGoal,
    Met,
    Missed,
    Failed,
}

/// Prints itself as Markdown, a row at a time.
#[derive(Default)]
pub struct Table(Vec<(String, Verdict)>);

impl Table {
    pub fn add(&mut self, name: &str, case: &Case, figures: Result<Figures>) {
        if self.0.is_empty() {
            row([
                "case", "first", "onetree", "baseline", "which is", "rounds", "ratio", "goal",
            ]);
            println!("|---|--:|--:|--:|---|--:|--:|---|");
        }
        let verdict = match figures {
            Ok(Figures {
                first,
                medians: [ours, theirs],
                rounds,
            }) => {
                let ratio = ours / theirs;
                let (verdict, goal) = match case.goal {
                    None => (Verdict::NoGoal, String::new()),
                    Some(goal) if ratio <= goal => (Verdict::Met, format!("{goal} met")),
                    Some(goal) => (Verdict::Missed, format!("{goal} MISSED")),
                };
                let [first, ours, theirs] =
                    [first, ours, theirs].map(|value| format!("{value:.2} {}", case.unit));
                row([
                    name,
                    &first,
                    &ours,
                    &theirs,
                    case.baseline,
                    &rounds.to_string(),
                    &format!("{ratio:.2}"),
                    &goal,
                ]);
                verdict
            }
            Err(error) => {
                row([name, "", "", "", "", "", "", "FAILED"]);
                eprintln!("{name}: {error}");
                Verdict::Failed
            }
        };
        self.0.push((name.to_owned(), verdict));
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        self.0.iter().filter(|(_, given)| *given == verdict).count()
    }

    pub fn sum_up(&self) {
        if !self.0.is_empty() {
            let [met, missed, failed] =
                [Verdict::Met, Verdict::Missed, Verdict::Failed].map(|verdict| self.count(verdict));
            println!(
                "\n{} cases: {met} goals met, {missed} missed, {failed} failed to run.",
                self.0.len()
            );
        }
    }
}

fn row([name, first, ours, theirs, baseline, rounds, ratio, goal]: [&str; 8]) {
    println!(
        "| {name:<42} | {first:>11} | {ours:>10} | {theirs:>10} | {baseline:<18} | {rounds:>6} | {ratio:>6} | {goal:<10} |"
    );
}
