//! Links the binary on Linux so that it starts quickly, since starting is most of a hook call.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What the standard library links to.
const LIBRARIES: [&str; 7] = ["c", "m", "dl", "pthread", "rt", "util", "gcc_s"];

/// Written by `link/list-hot-functions.sh`. A name that is out of date only costs speed.
const HOT_FUNCTIONS: &str = "link/hot-functions.txt";

fn archive(name: &str) -> Option<String> {
    let name = if name == "gcc_s" { "gcc_eh" } else { name };
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let found = Command::new(linker)
        .arg(format!("-print-file-name=lib{name}.a"))
        .output()
        .ok()?;
    let path = String::from_utf8(found.stdout).ok()?.trim().to_owned();
    Path::new(&path)
        .is_absolute()
        .then(|| format!("\"{path}\""))
}

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    if !env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        return Ok(());
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    gather_hot_functions(&folder)?;
    link_statically(&folder)
}

/// Puts the functions that most calls run side by side, which saves a quarter of the page faults.
fn gather_hot_functions(folder: &Path) -> std::io::Result<()> {
    // A linker of the user's choice, such as mold, may not read scripts.
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_usual_linker = env::var_os("RUSTC_LINKER").is_none() && !flags.contains("link");
    if !is_usual_linker || env::var("PROFILE").as_deref() != Ok("release") {
        return Ok(());
    }
    // The C library, and the standard library, whose names begin with `_R`.
    let mut sections = String::from("*crt1.o(.text) *libc.a:*(.text .text.*) *(.text._R*)\n");
    for name in fs::read_to_string(HOT_FUNCTIONS)?.lines() {
        sections += &format!("*(.text.{name}17h* .text.unlikely.{name}17h*)\n");
    }
    let script = folder.join("hot.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}

/// Loading shared libraries is a fifth of a hook call.
///
/// `crt-static` would do, but a package cannot ask for it, and `cargo install --git` reads no
/// `.cargo/config.toml`. So the linker is shown a folder in which each system library is its archive.
fn link_statically(folder: &Path) -> std::io::Result<()> {
    // Some distributions package the archives apart. Without them the usual linking stands.
    let Some(archives) = LIBRARIES
        .into_iter()
        .chain(["gcc"])
        .map(archive)
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(());
    };
    for name in LIBRARIES {
        fs::write(
            folder.join(format!("lib{name}.a")),
            format!("GROUP({})", archives.join(" ")),
        )?;
    }
    // src/passwd.rs stands in for these.
    println!("cargo::rustc-cfg=static_glibc");
    let wrap = "-Wl,--wrap=getpwnam,--wrap=getpwuid_r";
    for argument in [
        "-static",
        "-no-pie",
        wrap,
        &format!("-L{}", folder.display()),
    ] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}
