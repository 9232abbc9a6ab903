//! `run --alone` on real workspaces: their own packages must resolve to the view's sources.

use std::env;
use std::path::PathBuf;

use crate::alone::alone;
use crate::common::{Agent, Run, World, tools};

/// A project with a library and a test of it.
struct Case<'a> {
    check: &'a str,
    library: &'a str,
    /// The library with a function more.
    extended: &'a str,
    test: &'a str,
    /// The test, using that function.
    using: &'a str,
    /// What the failure says when the function is missing.
    missing: &'a str,
    /// Folders that no run in a view may change.
    dependencies: &'a str,
}

impl Case<'_> {
    fn prove(&self, world: &World) {
        let (a, b) = (world.session("A"), world.session("B"));
        let fingerprint = || {
            let list = format!(
                "find {} -name __pycache__ -prune -o -type f -exec cksum {{}} + -o -type l -exec ls -l {{}} + | sort",
                self.dependencies
            );
            world.sh(&list).ok().stdout
        };
        let check_alone = |agent: &Agent| {
            let before = fingerprint();
            let out = alone(agent, self.check).never_says("warning: ");
            assert_eq!(fingerprint(), before);
            out
        };

        b.write(self.library, "half done (\n");
        assert!(!a.run(self.check).status.success());
        check_alone(&a).ok();

        b.write(self.library, self.extended);
        a.write(self.test, self.using);
        a.run(self.check).ok();
        assert!(!check_alone(&a).says(self.missing).status.success());
        a.onetree(&["run", "--alone=head", "-c", self.check]).ok();

        // The warm view follows HEAD.
        world.git(&["commit", "-qm", "extend", self.library]);
        check_alone(&a).ok();
    }
}

fn cargo_workspace(settings: &str) {
    let package = |name: &str| {
        format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n")
    };
    let world = World::new(&[
        (".gitignore", "target\nCargo.lock\n"),
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"app\", \"sums\"]\nresolver = \"2\"\n",
        ),
        ("sums/Cargo.toml", &package("sums")),
        ("sums/src/lib.rs", "pub fn one() {}\n"),
        (
            "app/Cargo.toml",
            &(package("app") + "[dependencies]\nsums = { path = \"../sums\" }\n"),
        ),
        ("app/src/lib.rs", "pub use sums::one;\n"),
    ]);
    // The toolchain's own programs, since rustup's stand-ins need the real home folder.
    let programs = PathBuf::from(env!("CARGO")).with_file_name("");
    world.script(
        world.top.join("check"),
        &format!(
            "#!/bin/sh\nPATH='{}':$PATH exec cargo check --offline -q\n",
            programs.display()
        ),
    );
    world.save(world.home.join(".cargo/config.toml"), settings);
    let case = Case {
        check: &world.top.join("check").display().to_string(),
        library: "sums/src/lib.rs",
        extended: "pub fn one() {}\npub fn two() {}\n",
        test: "app/src/lib.rs",
        using: "pub use sums::one;\npub use sums::two;\n",
        missing: "unresolved import",
        dependencies: "Cargo.lock",
    };
    case.prove(&world);
}

#[test]
fn a_cargo_workspace() {
    cargo_workspace("");
}

#[test]
fn a_cargo_workspace_with_one_target_folder_for_all_projects() {
    cargo_workspace("[build]\ntarget-dir = \"shared-target\"\n");
}

/// The library is loaded by mocha, from inside `node_modules`, and not by the test.
fn node_workspace(install: &str, check: &str, link: &str) {
    let mocha = tools().join("view/mocha.tgz");
    let root = serde_json::json!({
        "name": "root",
        "private": true,
        "workspaces": ["packages/*"],
        "scripts": {"test": "mocha --require sums packages/app/test.js"},
        "devDependencies": {"mocha": format!("file:{}", mocha.display()), "sums": link},
    });
    let app =
        serde_json::json!({"name": "app", "version": "1.0.0", "dependencies": {"sums": link}});
    let one = "globalThis.one = exports.one = () => 1;\n";
    let test = "it('one', () => one() + require('sums').one());\n";
    let world = World::new(&[
        (".gitignore", "node_modules\n"),
        ("package.json", &root.to_string()),
        ("pnpm-workspace.yaml", "packages: ['packages/*']\n"),
        (
            "packages/sums/package.json",
            r#"{"name": "sums", "version": "1.0.0"}"#,
        ),
        ("packages/sums/index.js", one),
        ("packages/app/package.json", &app.to_string()),
        ("packages/app/test.js", test),
    ]);
    world.save(
        world.home.join(".npmrc"),
        "offline=true\nupdate-notifier=false\naudit=false\n",
    );
    world
        .sh(&format!("{install} && git add -A && git commit -qm lock"))
        .ok();
    let case = Case {
        check,
        library: "packages/sums/index.js",
        extended: &format!("{one}globalThis.two = () => 2;\n"),
        test: "packages/app/test.js",
        using: &format!("{test}it('two', () => two());\n"),
        missing: "two is not defined",
        dependencies: "node_modules",
    };
    case.prove(&world);

    let a = world.session("A");
    alone(&a, "rm -rf node_modules/* node_modules/.pnpm/*/*").ok();
    a.run(check).ok();
    alone(&a, check).ok();
}

#[test]
#[ignore = "needs Node and mocha; .ci/run runs it"]
fn an_npm_workspace_with_mocha_require() {
    node_workspace("npm install", "npm test", "*");
}

#[test]
#[ignore = "needs Node, pnpm and mocha; .ci/run runs it"]
fn a_pnpm_workspace_with_mocha_require() {
    node_workspace("pnpm install", "pnpm test", "workspace:*");
}

fn python_project(install: &str) -> World {
    let project = "[project]\nname = \"sums\"\nversion = \"1\"\nrequires-python = \">=3.8\"\n[project.scripts]\nsums = \"sums:one\"\n\
                   [build-system]\nrequires = [\"uv_build\"]\nbuild-backend = \"uv_build\"\n";
    let world = World::new(&[
        (".gitignore", "__pycache__\n"),
        ("pyproject.toml", project),
        ("src/sums/__init__.py", "def one(): pass\n"),
        ("tests/check.py", "from sums import one\n"),
    ]);
    world.save(world.home.join(".config/uv/uv.toml"), "offline = true\n");
    world
        .sh(&format!("{install} && git add -A && git commit -qm lock"))
        .ok();
    world
}

#[test]
#[ignore = "needs Python and uv; .ci/run runs it"]
fn an_editable_python_package_under_uv_run() {
    let world = python_project("uv sync");
    let case = Case {
        check: "uv run sums && uv run python tests/check.py",
        library: "src/sums/__init__.py",
        extended: "def one(): pass\ndef two(): pass\n",
        test: "tests/check.py",
        using: "from sums import one\nfrom sums import two\n",
        missing: "cannot import name 'two'",
        dependencies: ".venv",
    };
    case.prove(&world);

    // A change that keeps the size, within a second, must not be hidden by cached bytecode.
    let a = world.session("A");
    for value in ["1", "2", "3"] {
        a.write("src/sums/value.py", format!("print({value})\n"));
        let run = alone(&a, ". .venv/bin/activate; python -c 'import sums.value'");
        assert_eq!(run.ok().stdout.trim(), value);
    }
}

#[test]
#[ignore = "needs Python and uv; .ci/run runs it"]
fn a_python_package_that_was_installed_as_a_copy_is_named() {
    let world = python_project("uv sync --no-editable");
    alone(&world.session("A"), "uv run sums")
        .ok()
        .says("sums-1.dist-info was copied from the shared checkout");
}

#[test]
#[ignore = "needs Python and uv; .ci/run runs it"]
fn an_editable_install_in_the_python_on_the_path_is_named() {
    let world = python_project(
        "mkdir backend && mv src pyproject.toml backend && uv venv ../env && uv pip install -p ../env -e backend",
    );
    let run = "PATH=$PWD/../env/bin:$PATH onetree run --alone -- sums";
    let out = world.session("A").command("sh").args(["-c", run]).out();
    out.ok()
        .says("sums.pth points Python at the shared checkout");
}

#[test]
#[ignore = "needs Python and uv; .ci/run runs it"]
fn an_editable_install_outside_the_checkout_resolves_to_the_view() {
    let world = python_project("uv venv ../env && uv pip install -p ../env -e . && touch lock");
    let (a, b) = (world.session("A"), world.session("B"));
    let own = "echo 'print(\"own\")' > \"$(echo ../env/lib/*)/site-packages/sitecustomize.py\"";
    world.sh(own).ok();
    a.write("src/sums/mine.py", "print('mine')\n");
    b.write("src/sums/__init__.py", "half done (\n");
    b.write("src/theirs.py", "");
    let python = world.top.join("env/bin/python");
    let import = |name| alone(&a, &format!("{} -c 'import {name}'", python.display()));
    assert_eq!(import("sums.mine").ok().stdout, "own\nmine\n");
    import("theirs").code(1).says("No module named 'theirs'");
}
