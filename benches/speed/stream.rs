//! Output through `run`, while a neighbour has 1,000 files uncommitted.
//!
//! The command is `cat`, whose output goes down a pipe to another `cat`. The baseline is that
//! pipeline without onetree.

use std::fs;
use std::process::{Child, Command, Stdio};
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

type Line = fn(usize) -> Vec<u8>;

/// Each kind of output: its name, how many pieces it has, and its nth line.
const OUTPUTS: [(&str, usize, Line); 6] = [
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

pub fn cases(observer: Observer) -> Vec<Case> {
    let time = |(name, pieces, _): (&'static str, usize, Line)| {
        let case = Case::new(name, "cat", move |place| {
            let ms = |wrapped| pipe(place, cat(place, name, pieces, wrapped)?, |_| ());
            Ok([ms(true)?, ms(false)?])
        });
        case.goal((pieces == 100).then_some(2.0))
    };
    let outputs = if observer == Observer::Scan {
        &OUTPUTS[..]
    } else {
        &OUTPUTS[..1]
    };
    let mut cases: Vec<Case> = outputs.iter().copied().map(time).collect();
    if cfg!(target_os = "linux") {
        let (name, pieces, _) = OUTPUTS[0];
        let memory = Case::new(format!("{name}, memory"), "the limit", move |place| {
            let mut peak = 0.0;
            pipe(place, cat(place, name, pieces, true)?, |child| {
                peak = peak_megabytes(child)
            })?;
            Ok([peak, MOST_MEGABYTES])
        });
        cases.push(memory.unit("MB").goal(1.0).rounds(1));
    }
    cases
}

fn cat(place: &Place, name: &str, pieces: usize, wrapped: bool) -> Result<Command> {
    let mut command = if wrapped {
        place.onetree(&["run", "--", "cat"])
    } else {
        place.command(on_path("cat")?)
    };
    command.args(vec![place.home.join(name); pieces]);
    Ok(command)
}

fn pipe(place: &Place, mut source: Command, watch: impl FnOnce(&Child)) -> Result<f64> {
    let mut sink = place.command(on_path("cat")?);
    let start = Instant::now();
    let mut source = source
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut sink = sink
        .stdin(source.stdout.take().context("no pipe")?)
        .stdout(Stdio::null())
        .spawn()?;
    watch(&source);
    if !(source.wait()?.success() && sink.wait()?.success()) {
        return Err(Error::new("the pipeline failed"));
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
