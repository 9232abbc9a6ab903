//! Links the binary statically on Linux, since loading shared libraries is a fifth of a hook call.
//!
//! `crt-static` would do, but a package cannot ask for it, and `cargo install --git` reads no
//! `.cargo/config.toml`. So the linker is shown a folder in which each system library is its archive.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// What the standard library links to.
const LIBRARIES: [&str; 7] = ["c", "m", "dl", "pthread", "rt", "util", "gcc_s"];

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
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    if !env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        return Ok(());
    }
    // Some distributions package the archives apart. Without them the usual linking stands.
    let Some(archives) = LIBRARIES
        .into_iter()
        .chain(["gcc"])
        .map(archive)
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(());
    };
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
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
