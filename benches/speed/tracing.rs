//! What tracing adds to real work.

use std::fs;
use std::process::Command;

use onetree::error::Result;

use crate::measure::Case;
use crate::place::{Place, Timed, on_path};
use crate::trees::save;
use crate::verbs;

/// Where tracing is not to be had, onetree scans, and the figures would be of the wrong thing.
pub fn check(place: &Place) -> Result<()> {
    verbs::sed(place, true)?;
    place
        .onetree(&["log", "--json", place.file])
        .ran()?
        .saying(r#""evidence":"traced""#)
        .map(drop)
}

pub fn set_up(place: &mut Place) -> Result<()> {
    for unit in 0..10 {
        let functions = (0..20).map(|n| {
            format!("int f{unit}_{n}(int x) {{ return printf(\"%d\", x * {n}) + abs(x); }}\n")
        });
        let source =
            "#include <stdio.h>\n#include <stdlib.h>\n".to_owned() + &functions.collect::<String>();
        save(&place.home.join(format!("unit{unit}.c")), source)?;
    }
    for n in 0..10_000 {
        save(
            &place.home.join(format!("node_modules/p{}/f{n}.js", n / 20)),
            format!("module.exports = {n};\n"),
        )?;
    }
    let mut tar = place.command(on_path("tar")?);
    tar.args(["-cf", "modules.tar", "node_modules"])
        .current_dir(&place.home)
        .ms()
        .map(drop)
}

fn bare_and_wrapped(
    place: &Place,
    program: &str,
    run: impl Fn(&mut Command) -> Result<f64>,
) -> Result<[f64; 2]> {
    let program = on_path(program)?;
    Ok([
        run(place.onetree(&["run", "--"]).arg(&program))?,
        run(&mut place.command(program))?,
    ])
}

pub fn cases() -> Vec<Case> {
    let compile = Case::new("compile 10 files", "cc", |place| {
        let sources: Vec<_> = (0..10)
            .map(|unit| place.home.join(format!("unit{unit}.c")))
            .collect();
        bare_and_wrapped(place, "cc", |cc| cc.args(["-O2", "-c"]).args(&sources).ms())
    });
    let unpack = Case::new("unpack 10,000 ignored files", "tar", |place| {
        bare_and_wrapped(place, "tar", |tar| {
            let ms = tar.arg("-xf").arg(place.home.join("modules.tar")).ms()?;
            fs::remove_dir_all(place.repo.join("node_modules"))?;
            Ok(ms)
        })
    });
    vec![compile.goal(1.1).rounds(5), unpack.goal(2.5)]
}
