//! A hook call is mostly process start-up, so the binary is linked to need little of it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("OS") == "linux"
        && target("ENV") == "gnu"
        && !target("FEATURE").contains("crt-static")
    {
        // At a fixed address, some 14,000 pointers need no patching and their pages no copying.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With the unwinder linked in, one shared library fewer is loaded.
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state"
        );
    }
}
