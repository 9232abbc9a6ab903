//! Output through `run`, while a neighbour has 1,000 files uncommitted.
//!
//! The command is `cat`, and its output ends in another `cat`. In the baseline, a third `cat` passes
//! it on in onetree's place. One row also compares with nothing in that place.

use std::fs;
use std::process::{Child, Stdio};
use std::time::Instant;

use onetree::error::{Context, Error, Result};

use crate::measure::Case;
use crate::place::{Place, ms_since, on_path};
use crate::scenes::{self, Observer};
use crate::trees;

const FOREIGN: usize = 1000;

/// An output is one file of this size, many times over.
const PIECE: usize = 10_000_000;

const MOST_MEGABYTES: f64 = 32.0;

/// A kind of output: its name, how many pieces it has, and its nth line.
type Output = (&'static str, usize, fn(usize) -> Vec<u8>);

const OUTPUTS: [Output; 6] = [
    ("1 GB build log", 100, |n| {
        let path = trees::path(if n % 1000 == 0 {
            n / 1000
        } else {
            FOREIGN + n % 10_000
        });
        format!(
            "[{n}/999999] {path}:{}: warning: unused variable\n",
            n % 400
        )
        .into()
    }),
    ("1 GB, every line foreign", 100, |n| {
        format!(
            "[{n}/999999] {}:{}: warning: unused variable\n",
            trees::path(n % FOREIGN),
            n % 400
        )
        .into()
    }),
    ("100 MB line", 10, |n| {
        format!("{} ", trees::path(n % 10_000)).into()
    }),
    ("100 MB binary", 10, |n| {
        fastrand::Rng::with_seed(n as u64)
            .u128(..)
            .to_le_bytes()
            .into()
    }),
    ("100 MB near misses", 10, |n| {
        format!("vendor/v{n}/{}\n", trees::path(n % FOREIGN)).into()
    }),
    ("100 MB in colour", 10, |n| {
        format!(
            "\x1b[32m[{n}]\x1b[0m \x1b[1m{}\x1b[0m: unused variable\n",
            trees::path(n % 10_000)
        )
        .into()
    }),
];

pub fn set_up(place: &mut Place) -> Result<()> {
    for (name, _, line) in OUTPUTS {
        fs::write(
            place.home.join(name),
            (0..).flat_map(line).take(PIECE).collect::<Vec<u8>>(),
        )?;
    }
    scenes::uncommitted(place, FOREIGN)
}

/// What stands between the command and its reader.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Through {
    Onetree,
    Cat,
    Nothing,
}

fn timed(name: String, baseline: &'static str, through: Through, output: Output) -> Case {
    Case::new(name, baseline, move |place| {
        let ms = |through| pipe(place, output, through, |_| ());
        Ok([ms(Through::Onetree)?, ms(through)?])
    })
}

pub fn cases(observer: Observer) -> Vec<Case> {
    let outputs = if observer == Observer::Scan {
        &OUTPUTS[..]
    } else {
        &OUTPUTS[..1]
    };
    let relayed = |&output: &Output| {
        timed(
            output.0.to_owned(),
            "cat in its place",
            Through::Cat,
            output,
        )
        .goal((output.1 == 100).then_some(1.25))
    };
    let mut cases: Vec<Case> = outputs.iter().map(relayed).collect();
    let log = OUTPUTS[0];
    cases.push(timed(
        format!("{}, direct", log.0),
        "a bare pipe",
        Through::Nothing,
        log,
    ));
    if cfg!(target_os = "linux") {
        let memory = Case::new(format!("{}, memory", log.0), "the limit", move |place| {
            let mut peak = 0.0;
            pipe(place, log, Through::Onetree, |child| {
                peak = peak_megabytes(child)
            })?;
            Ok([peak, MOST_MEGABYTES])
        });
        cases.push(memory.unit("MB").goal(1.0).rounds(1));
    }
    cases
}

fn pipe(
    place: &Place,
    (name, pieces, _): Output,
    through: Through,
    watch: impl FnOnce(&Child),
) -> Result<f64> {
    let cat = on_path("cat")?;
    let mut source = match through {
        Through::Onetree => place.onetree(&["run", "--", "cat"]),
        _ => place.command(&cat),
    };
    source
        .args(vec![place.home.join(name); pieces])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let start = Instant::now();
    let mut children = vec![source.spawn()?];
    let relay = (through == Through::Cat).then(Stdio::piped);
    for stdout in relay.into_iter().chain([Stdio::null()]) {
        let stdin = children
            .last_mut()
            .and_then(|last| last.stdout.take())
            .context("no pipe")?;
        children.push(place.command(&cat).stdin(stdin).stdout(stdout).spawn()?);
    }
    watch(&children[0]);
    for mut child in children {
        if !child.wait()?.success() {
            return Err(Error::new("the pipeline failed"));
        }
    }
    Ok(ms_since(start))
}

/// The kernel's high-water mark of resident memory, last read just before the process exits.
fn peak_megabytes(child: &Child) -> f64 {
    let read = || {
        std::thread::sleep(std::time::Duration::from_micros(200));
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
        status
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<f64>()
            .ok()
    };
    std::iter::from_fn(read)
        .last()
        .map_or(f64::NAN, |kibibytes| kibibytes * 1024.0 / 1e6)
}
