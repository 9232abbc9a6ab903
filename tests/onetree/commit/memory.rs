//! A commit's memory follows its largest file, not the sum of them.

use crate::common::{Run, World};

/// In KB, for a formatter's change to this many files of 100 KB. A neighbour's work and a hook
/// bring in the search for what the commit needs, and a view.
fn peak(files: usize) -> u64 {
    let world = World::new(&[]);
    let text = |file: usize, end: &str| -> String {
        let line = |line| format!("const v{file}_{line} = '{:0>180}'{end}\n", line);
        (0..500).map(line).collect()
    };
    let save_all = |folder: &str, end| {
        (0..files).for_each(|file| world.save(format!("{folder}/{file}.ts"), text(file, end)))
    };
    save_all("src", "");
    world.sh("git add -A; git commit -qm all").ok();
    save_all("../formatted", ";");
    let (a, b) = (world.session("A"), world.session("B"));
    a.run("cp ../formatted/* src").ok();
    b.write("other.ts", "export const other = 1;\n");
    world.script(".git/hooks/pre-commit", "#!/bin/sh\n");

    let measure = format!(
        r#"system(@ARGV) and die; syscall {}, {}, $usage = "\0" x 144; print STDERR +(unpack "q*", $usage)[4]"#,
        libc::SYS_getrusage,
        libc::RUSAGE_CHILDREN
    );
    let commit = ["onetree", "commit", "--take", "src", "-m", "format"];
    let out = a.command("perl").args(["-e", &measure]).args(commit).out();
    assert_eq!(world.owners(), ["other.ts: B"]);
    assert_eq!(world.committed("src/19.ts"), text(19, ";"));
    out.ok().stderr.lines().last().unwrap().parse().unwrap()
}

#[test]
fn six_megabytes_more_text_take_less_than_half_of_that() {
    let (few, many) = (peak(20), peak(80));
    assert!(many < few + 3000, "{few} KB, then {many} KB");
}
