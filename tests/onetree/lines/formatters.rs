//! Real formatters over two sessions' untidy lines and an untidy committed one.

use std::time::Duration;

use crate::common::{Run, World};

struct Sample {
    file: &'static str,
    /// Formats the file that is named after it, in place.
    formatter: &'static str,
    /// Tidy, except for the line that holds `untidy`. `@` stands for where the sessions write.
    head: &'static str,
    a: &'static str,
    b: &'static str,
}

const PRETTIER: Sample = Sample {
    file: "app.ts",
    formatter: "prettier --log-level error --write",
    head: "const untidy=1\n\nexport function main() {\n  start();\n@  stop();\n}\n",
    a: "let alpha={'size':0XFF,ratio:.50,big:1E3}\nalpha_call(first_long_argument_name, second_long_argument_name, x => x + third_long_one)\n",
    b: "      if(beta) beta_call(\n'it\\'s',\n(1+2))\n",
};

const RUFF: Sample = Sample {
    file: "app.py",
    formatter: "ruff format -q --no-cache",
    head: "untidy=1\n\n\ndef main():\n    start()\n@    stop()\n",
    a: "    alpha={'size':0XFF,'ratio':.5,'big':1E3,'s':U'x'};alpha_two=(2)\n    alpha_call(first_long_argument_name, second_long_argument_name, third_long_argument_name, 4)\n",
    b: "    if (beta): beta_call(\n        'b', 1 +\n        2)\n    def beta_inner(): pass\n",
};

const RUSTFMT: Sample = Sample {
    file: "app.rs",
    formatter: "rustfmt --edition 2024",
    head: "const untidy:u8=1;\n\nfn main() {\n    start();\n@    stop();\n}\n",
    a: "use alpha::{z,y};\nlet alpha=alpha_items.iter().filter(|item| item.first_long_method_name().second_long_method_name(argument).is_some()).count();\n",
    b: "match beta {1=>{beta_one()} _=>beta_call(\n2,\n)};\n",
};

const GOFMT: Sample = Sample {
    file: "app.go",
    formatter: "gofmt -w",
    head: "package main\n\nvar untidy=1\n\nfunc main() {\n\tstart()\n@\tstop()\n}\n",
    a: "alpha:=[]int{0XFF,1<<N};alpha_call(`one\n  alpha`,alpha[1 : 2])\n",
    b: "    if (beta>1) { beta_call( 1+2 ) }\n",
};

impl Sample {
    fn world(&self) -> World {
        let world = World::new(&[(self.file, &self.head.replace('@', ""))]);
        world
            .session("A")
            .write(self.file, self.head.replace('@', self.a));
        world.session("B").write(
            self.file,
            self.head.replace('@', &[self.a, self.b].concat()),
        );
        world
    }

    fn format(&self) -> String {
        format!("{} {}", self.formatter, self.file)
    }

    /// Whoever ran the formatter owns the committed line that it changed, and nothing else.
    fn check(&self, world: &World, formatter: &str) {
        let (file, disk) = (self.file, world.read(self.file));
        assert!(!disk.contains(self.a) && !disk.contains(self.b), "{disk}");
        for (id, word) in [("B", "beta"), ("A", "alpha"), (formatter, "untidy")] {
            let before = world.committed(file);
            world.onetree(&["--session", id, "commit", "-m", word]).ok();
            let after = world.committed(file);
            for other in ["alpha", "beta", "untidy"] {
                let lines = |text: &str| {
                    Vec::from_iter(
                        text.lines()
                            .filter(|it| it.contains(other))
                            .map(str::to_owned),
                    )
                };
                let is_its = other == word || other == "untidy" && id == formatter;
                assert_eq!(
                    lines(&after),
                    lines(if is_its { &disk } else { &before }),
                    "{id} committed {after}"
                );
            }
            world.save(world.top.join(file), &after);
            world.sh(&format!("cd .. && {}", self.format())).ok();
            if after == disk {
                return;
            }
        }
        panic!("the commits do not add up to {disk}");
    }

    fn check_all(&self) {
        let world = self.world();
        world
            .session("C")
            .run(&self.format())
            .ok()
            .never_says("restore");
        self.check(&world, "C");

        // Format on save, some time later.
        let world = self.world();
        world.pass(Duration::from_secs(60));
        world.sh(&self.format()).ok();
        self.check(&world, "user");

        // A hook that follows an agent's edit tool.
        let world = self.world();
        world.session("A").edit(self.file, "alpha_", "alpha__");
        world
            .command("bash")
            .args(["-c", &self.format()])
            .out()
            .ok();
        self.check(&world, "A");
    }
}

#[test]
#[ignore = "needs prettier; .ci/run runs it"]
fn prettier() {
    PRETTIER.check_all();
}

#[test]
#[ignore = "needs ruff; .ci/run runs it"]
fn ruff() {
    RUFF.check_all();
}

#[test]
#[ignore = "needs rustfmt; .ci/run runs it"]
fn rustfmt() {
    RUSTFMT.check_all();
}

#[test]
#[ignore = "needs gofmt; .ci/run runs it"]
fn gofmt() {
    GOFMT.check_all();
}

#[test]
#[ignore = "needs prettier and ruff; .ci/run runs it"]
fn formatters_also_format_embedded_code() {
    for (file, text, command) in [
        (
            "a.ts",
            "@Component({\n  template: `\n<div   id=\"a\">hi</div>\n<p>x</p>`,\n})\nclass A {}\n",
            "prettier --write .",
        ),
        (
            "a.md",
            "```python\ncall(first_argument, 'second argument')\n```\n",
            "ruff format --no-cache --line-length 30 .",
        ),
        (
            "a.md",
            "Use it:\n\n```js\nconst double = n => n*2\nlog('four', double(2))\n```\n",
            "prettier --write .",
        ),
        (
            "a.py",
            "raise Error(f'no {name} '\n            'in here')\n",
            "ruff format --no-cache .",
        ),
    ] {
        let world = World::new(&[(file, ""), ("format.sh", command)]);
        world.session("A").write(file, text);
        world.session("B").run("sh format.sh").ok();
        assert_ne!(world.read(file), text);
        world.session("A").commit("a").ok();
        assert_eq!(world.committed(file), world.read(file));
    }
}

#[test]
fn the_braces_of_a_wrapped_entry_stay_with_its_owner() {
    let world = World::new(&[("f.js", "x = [\n];\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("f.js", "];", "  { alpha: 1, one: 2 },\n];");
    b.edit("f.js", "];", "  { beta: 3, two: 4 },\n];");
    let alpha = "  {\n    alpha: 1,\n    one: 2,\n  },\n";
    let beta = "  {\n    beta: 3,\n    two: 4,\n  },\n";
    world.save("f.js", format!("x = [\n{alpha}{beta}];\n"));
    a.commit("alpha").ok();
    assert_eq!(world.committed("f.js"), format!("x = [\n{alpha}];\n"));
}

#[test]
fn a_wrapper_around_anothers_line_waits_for_it() {
    let world = World::new(&[("f.js", "one();\ntwo();\n")]);
    let (a, b) = (world.session("A"), world.session("B"));
    a.edit("f.js", "one();\n", "one();\nalpha();\n");
    b.write("f.js", "if (x) {\n  one();\n  alpha();\n  two();\n}\n");
    b.commit("wrap").code(1).says("--leave");
    a.commit("alpha").ok();
    assert_eq!(world.committed("f.js"), "one();\nalpha();\ntwo();\n");
    b.commit("wrap").ok();
    assert_eq!(world.committed("f.js"), world.read("f.js"));
}
