//! Forty typical shell writes of agents, credited by the scan from the command's text alone.
//!
//! Another session's writing call stays open throughout, so being quick earns a command nothing.
//! Formatters and package managers are stand-ins that write what the real ones do: only the
//! command's text is under test.

use serde_json::json;

use crate::common::{Run, World};

/// A command, run in a fresh copy of the files below, and how many files it changes.
const WRITES: [(&str, usize); 40] = [
    ("sed -i.bak 's/old/new/' src/a.py && rm src/a.py.bak", 1),
    ("sed -i.bak -e 's/old/new/g' src/*.py; rm -f src/*.bak", 2),
    ("perl -pi -e 's/old/new/' src/a.py src/b.py", 2),
    ("perl -0pi -e 's/old\\n/new\\n/s' notes.md", 1),
    (
        "find src -name '*.py' -exec perl -pi -e 's/old/new/' {} +",
        2,
    ),
    ("grep -rl old src | xargs perl -pi -e 's/old/new/'", 3),
    ("for f in src/*.py; do echo '# end' >> \"$f\"; done", 2),
    ("cat > src/new.py <<'EOF'\nprint('$x')\nEOF", 1),
    ("cat <<EOF >> notes.md\nmore\nEOF", 1),
    (
        "mkdir -p lib/deep && cat > lib/deep/x.ts << 'EOF'\nexport {}\nEOF",
        1,
    ),
    ("echo 'dist/' >> notes.md", 1),
    ("printf '%s\\n' a b > list.txt", 1),
    ("cd src && echo x > made.txt", 1),
    ("echo hello | tee one.txt two.txt > /dev/null", 2),
    (
        "awk '{print $1 \"!\"}' notes.md > tmp && mv tmp notes.md",
        1,
    ),
    (
        "{ echo header; cat notes.md; } > \"$TMPDIR/n\" && cp \"$TMPDIR/n\" notes.md",
        1,
    ),
    (
        "F=src/a.py; head -n 0 \"$F\" > \"$F.tmp\" && mv \"$F.tmp\" \"$F\"",
        1,
    ),
    ("touch src/__init__.py", 1),
    ("chmod +x src/a.py", 1),
    ("mv src/a.py src/renamed.py", 2),
    ("mkdir lib && mv src/*.py lib/", 4),
    ("cp notes.md src", 1),
    ("cp -r src backup", 3),
    ("rm notes.md", 1),
    ("rm -rf src", 3),
    ("ln -s notes.md link.md", 1),
    (
        "python3 -c \"open('out.txt', 'w').write(open('notes.md').read())\"",
        1,
    ),
    (
        "python3 - <<'EOF'\nfrom pathlib import Path\np = Path('src/a.py')\np.write_text(p.read_text().replace('old', 'new'))\nEOF",
        1,
    ),
    (
        "python3 << 'EOF'\npath = 'src/b.py'\nwith open(path) as f:\n    s = f.read()\nwith open(path, 'w') as f:\n    f.write(s + 'x')\nEOF",
        1,
    ),
    (
        "python3 - <<'EOF'\nimport glob\nfor f in glob.glob('src/*.py'):\n    open(f, 'a').write('x')\nEOF",
        2,
    ),
    (
        "node -e \"require('fs').writeFileSync('src/c.js', 'new')\"",
        1,
    ),
    ("git mv src/a.py src/moved.py", 2),
    ("git rm -q notes.md", 1),
    ("git checkout HEAD~1 -- notes.md", 1),
    (
        "git apply <<'EOF'\n--- a/notes.md\n+++ b/notes.md\n@@ -1 +1 @@\n-old\n+new\nEOF",
        1,
    ),
    ("bash -c 'echo x >> src/c.js'", 1),
    ("prettier --write src/c.js", 1),
    ("ruff format src", 2),
    ("npm install left-pad", 2),
    ("cargo add serde", 2),
];

const FILES: [&str; 6] = [
    "src/a.py",
    "src/b.py",
    "src/c.js",
    "notes.md",
    "package.json",
    "Cargo.toml",
];

/// A program, the files that it writes, and how.
const STAND_INS: [(&str, &str, &str); 5] = [
    ("node", "src/c.js", "echo new >>"),
    ("prettier", "src/c.js", "echo 'x = old;' >"),
    ("ruff", "src/a.py src/b.py", "echo 'x = old' >"),
    ("npm", "package.json package-lock.json", "echo new >>"),
    ("cargo", "Cargo.toml Cargo.lock", "echo new >>"),
];

#[test]
#[ignore = "needs python3 and perl; .ci/run runs it"]
fn typical_writes_are_credited_without_a_question() {
    let world = World::new(&[("notes.md", "older\n")]);
    FILES.iter().for_each(|file| world.save(file, "old\n"));
    FILES[..3]
        .iter()
        .for_each(|file| world.save(file, "x=old\n"));
    world.sh("git add -A && git commit -qm files").ok();
    for (program, files, write) in STAND_INS {
        world.script(
            format!("../bin/{program}"),
            &format!("#!/bin/sh\nfor f in {files}; do {write} $f; done\n"),
        );
    }
    let path = format!(
        "{}/bin:{}",
        world.top.display(),
        world.sh("echo $PATH").stdout.trim()
    );
    let mut in_doubt = Vec::new();
    for (command, files) in WRITES {
        let (agent, other) = (world.session("A"), world.session("B"));
        other.hook("before", json!({"command": "make"}));
        assert_eq!(
            agent.hook("before", json!({"command": command})),
            json!({}),
            "{command}"
        );
        agent
            .command("bash")
            .env("PATH", &path)
            .args(["-c", command])
            .out()
            .ok();
        agent.hook("after", json!({"command": command}));
        other.hook("after", json!({"command": "make"}));
        let owners = world.owners();
        assert_eq!(owners.len(), files, "{command}: {owners:?}");
        assert!(
            !owners
                .iter()
                .any(|line| line.contains(": B") && !line.ends_with("(unsure)")),
            "{command}: {owners:?}"
        );
        if !owners.iter().all(|line| line.ends_with(": A")) {
            in_doubt.push(command);
        }
        world.sh("git reset -q --hard && git clean -qfd").ok();
        std::fs::remove_dir_all(world.state_dir()).unwrap();
    }
    // These find their files only as they run.
    assert_eq!(in_doubt, [WRITES[5].0, WRITES[29].0]);
}
