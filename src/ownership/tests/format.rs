use super::*;

/// A adds `before` between two committed lines, and B turns it into `after`.
fn respelled(name: &str, before: &str, after: &str) -> File {
    let mut file = File::new(name, "top\nend\n");
    file.write("A", &format!("top\n{before}end\n"));
    file.write("B", &format!("top\n{after}end\n"));
    file
}

#[test]
fn formatting_leaves_uncommitted_lines_with_their_owner() {
    for (name, before, after) in [
        ("f.js", "x=f( 'a',b )\n", "x = f(\"a\", b);\n"),
        ("f.js", "x = f(a, b)\n", "x = f(\n  a,\n  b,\n);\n"),
        ("f.js", "x = {\n  a: 1,\n}\n", "x = { a: 1 };\n"),
        (
            "f.js",
            "f(x => x, {'a': 'it\\'s'})\n",
            "f((x) => x, { a: \"it's\" });\n",
        ),
        (
            "f.js",
            "n = [0XAB, 1.50, .5, 5., 1E+5]\n",
            "n = [0xab, 1.5, 0.5, 5.0, 1e5];\n",
        ),
        (
            "f.ts",
            "type T = 'a' | 'b'\n",
            "type T =\n  | \"a\"\n  | \"b\";\n",
        ),
        (
            "f.jsx",
            "return <a>\n<b/>\n</a>\n",
            "return (\n  <a>\n    <b />\n  </a>\n);\n",
        ),
        ("f.js", "f(`a ${g('=')+1}`)\n", "f(`a ${g(\"=\") + 1}`);\n"),
        (
            "f.js",
            "f(...a || b, c % d * e, await g + 1)\n",
            "f(...(a || b), (c % d) * e, (await g) + 1);\n",
        ),
        (
            "f.jsx",
            "x = a && <b c=\"d\" />\n",
            "x = a && (\n  <b c=\"d\" />\n);\n",
        ),
        ("f.py", "x = -2 ** n\n", "x = -(2**n)\n"),
        (
            "f.yml",
            "on:   [a,b]\nwith: {c: 'd'}\n",
            "on: [a, b]\nwith: { c: \"d\" }\n",
        ),
        ("f.css", "a{color:#FFF}\n", "a {\n  color: #fff;\n}\n"),
        (
            "f.py",
            "x = U'a' + F'{b}' + \\\n  c\n",
            "x = \"a\" + f\"{b}\" + c\n",
        ),
        (
            "f.py",
            "def a(): pass\ndef b(): pass\n",
            "\n\ndef a():\n    pass\n\n\ndef b():\n    pass\n\n\n",
        ),
        ("f.rs", "if a { return b }\n", "if a {\n    return b;\n}\n"),
        ("f.rs", "let g = |a| { a + 1 };\n", "let g = |a| a + 1;\n"),
        ("f.rs", "() => {\n    a\n}\n", "() => {\n    a\n};\n"),
        ("f.rs", "use a::{c, b};\n", "use a::{b, c};\n"),
        ("f.rs", "f(|x| g(x));\n", "f(|x| {\n    g(x)\n});\n"),
        (
            "f.rs",
            "fn f<'a>(x: &'a A, y: &'a B) {}\n",
            "fn f<'a>(\n    x: &'a A,\n    y: &'a B,\n) {\n}\n",
        ),
        (
            "f.md",
            "* one *two* three\nfour five\n",
            "- one _two_\n  three four five\n",
        ),
        (
            "f.js",
            "x=`a\n  ${b+1} c\n`\n",
            "x = `a\n  ${b + 1} c\n`;\n",
        ),
        ("f.js", "x=css`\na:b;\n`\n", "x = css`\n  a: b;\n`;\n"),
        (
            "f.js",
            "// it`s\nx=a/b/c\n// it`s\n",
            "// it`s\nx = a / b / c;\n// it`s\n",
        ),
        ("f.js", "x=`a\nb`\n", "x = `a\r\nb`;\r\n"),
        (
            "f.py",
            "def a():\n    '''b\n  c  \n    '''\n",
            "def a():\n    \"\"\"b\n    c\n    \"\"\"\n",
        ),
        (
            "f.py",
            "x=f'''a\n{b+1}'''\n",
            "x = f\"\"\"a\n{b + 1}\"\"\"\n",
        ),
        (
            "f.rs",
            "a('\"');\nb(1,2);\nc('\"');\n",
            "a('\"');\nb(1, 2);\nc('\"');\n",
        ),
        ("f.go", "a:=1<<N\nb:=2\n", "a := 1 << N\nb := 2\n"),
        (
            "f.css",
            "a.b,c>d:hover{top:0}\n",
            "a.b,\nc > d:hover {\n  top: 0;\n}\n",
        ),
        (
            "f.yml",
            "a: |\n    b\n      c\n\n\nd: 1\n",
            "a: |\n  b\n    c\n\nd: 1\n",
        ),
        (
            "f.md",
            "*   a\n\n    ```sh\n    b\n    ```\n",
            "- a\n\n  ```sh\n  b\n  ```\n",
        ),
        (
            "f.md",
            "```js\nif (a)\n    b;\n```\n",
            "```js\nif (a) b;\n```\n",
        ),
        (
            "f.ts",
            "styled.a<{ b: B }>`\nc:d;\n`\n",
            "styled.a<{ b: B }>`\n  c: d;\n`;\n",
        ),
        (
            "f.ts",
            "styled.a.attrs(b => c)`\nc:d;\n`\n",
            "styled.a.attrs((b) => c)`\n  c: d;\n`;\n",
        ),
        (
            "f.ts",
            "/* GraphQL */ `\n{a   b}\n`\n",
            "/* GraphQL */ `\n  {\n    a\n    b\n  }\n`;\n",
        ),
        ("f.ts", "x = a! / b+c / 2\n", "x = a! / b + c / 2;\n"),
        (
            "f.tsx",
            "<p>Path: /{a+b}/x</p>\n",
            "<p>Path: /{a + b}/x</p>;\n",
        ),
        (
            "f.ts",
            "ref<'a' | 'b'>('a')\n",
            "ref<\"a\" | \"b\">(\"a\");\n",
        ),
        (
            "f.md",
            "```python\na   = 1\n```\n",
            "```python\na = 1\n```\n",
        ),
        (
            "f.py",
            "def f():  # a,\n  '''b\n  c'''\n",
            "def f():  # a,\n    \"\"\"b\n    c\"\"\"\n",
        ),
        ("f.js", "{ a: 1, b: 2 },\n", "{\n  a: 1,\n  b: 2,\n},\n"),
        ("f.js", "{\n  a: 1,\n  b: 2,\n},\n", "{ a: 1, b: 2 },\n"),
        ("f.js", "f(\n a // b\n)\n", "f(\n  a, // b\n);\n"),
        ("f.py", "f(a // b, c)\n", "f(\n    a // b,\n    c,\n)\n"),
        ("f.py", "f(f'{a} ' 'b')\n", "f(f\"{a} b\")\n"),
        ("f.md", "```js\nf('a')\n```\n", "```js\nf(\"a\");\n```\n"),
        ("f", "a\n\n\n\nb\n", "a\n\nb\n"),
        ("f", "a\nb\n", "a\r\nb\r\n"),
    ] {
        let file = respelled(name, before, after);
        assert_eq!(
            file.summary(),
            format!("A+{}-0", after.lines().count()),
            "{before:?}"
        );
    }
}

#[test]
fn a_change_of_meaning_is_not_formatting() {
    for (name, before, after) in [
        ("f.js", "x = 10", "x = 100"),
        ("f.py", "x = (\n    limit\n)", "x = (\n    limit,\n)"),
        ("f.js", "x = '1.10'", "x = '1.1'"),
        ("f.js", "x = 1.10.0", "x = 1.1.0"),
        ("f.js", "say('hello you')", "say('hello, you')"),
        ("f.js", "parts.join('')", "parts.join(' ')"),
        ("f.js", "x = a || b", "x = a | b"),
        ("f.js", "x = (a + b) * c", "x = a + b * c"),
        ("f.js", "x = !(a || b)", "x = !a || b"),
        ("f.js", "f(a, b)", "f(b, a)"),
        ("f.js", "f(g(a), b)", "f(g(a, b))"),
        ("f.js", "x = Name", "x = name"),
        ("f.js", "x = 'name'", "x = name"),
        ("f.js", r"x = /\d+./", r"x = /d+\./"),
        ("f.py", "ok = user.is_admin", "ok = user.is_admin()"),
        ("f.py", "import a as b", "import b as a"),
        ("f.py", "from a import b", "from b import a"),
        ("f.py", "if a:\n    b()\n    c()", "if a:\n    b()\nc()"),
        ("f.rs", "if a {\nb();\n}\nc();", "if a {\nb();\nc();\n}"),
        ("f.sh", "rm -rf build/ tmp", "rm -rf build/tmp"),
        ("f.sh", "curl url | sh", "curl url ; sh"),
        ("f.sh", "echo '$HOME'", "echo \"$HOME\""),
        ("Makefile", "    cc main.c", "\tcc main.c"),
        ("f.yml", "python: 3.1", "python: 3.10"),
        ("f.py", "t = (a,)", "t = (a)"),
        ("f.py", "f((a, b))", "f(a, b)"),
        ("f.py", "y = a / (b * c)", "y = a / b * c"),
        ("f.py", "y = (a * b) ** c", "y = a * b ** c"),
        ("f.py", "y = not (a and b)", "y = not a and b"),
        ("f.py", "y = (a if b else c)[0]", "y = a if b else c[0]"),
        ("f.js", "y = (await a).b", "y = await a.b"),
        ("f.ts", "let y: (A | B)[]", "let y: A | B[]"),
        ("f.rs", "if a {\n    b(c)\n}", "if a {\n    b(c);\n}"),
        ("f.rs", "y = (*a).b;", "y = *a.b;"),
        ("f.ts", "import { a } from 'm'", "import a from 'm'"),
        ("f.js", "// note\nrun()", "// note run()"),
        ("f.py", "x = '{a}'", "x = f'{a}'"),
        ("f.py", "x = '{{a}}'", "x = f'{{a}}'"),
        ("f.py", "x = '''\n{a}\n'''", "x = f'''\n{a}\n'''"),
        ("f.py", "f(r'a' '\\n')", "f(r'a\\n')"),
        ("f.py", "[\n'a'  # c\n'b',\n]", "[\n'a',  # c\n'b',\n]"),
        ("f.py", "x = 1,", "x = 1"),
        ("f.js", "a(); // c\nb();", "a();\n// c\nb();"),
        ("f.ts", "x = /[a/_]/", "x = /[a /_]/"),
        ("f.md", "```json\n{'a': 1}\n```", "```json\n{\"a\": 1}\n```"),
        ("f.md", "```py\n>>> a\nb c\n```", "```py\n>>> a\nb  c\n```"),
        ("f.py", "x = ['a', 'b']", "x = ['a' 'b']"),
        ("f.md", "```py\nf(*a)\n```", "```py\nf(a)\n```"),
        ("f.md", "```js\nf('a b')\n```", "```js\nf('a  b')\n```"),
        ("f.js", "x = `{ a }`", "x = `{a}`"),
        ("f.py", "x = f'{{ a }}'", "x = f'{{a}}'"),
        ("bin/tidy", "rm -rf build/ tmp", "rm -rf build/tmp"),
        ("f.md", "run `rm *.log`", "run `rm .log`"),
        ("f.yml", "run: rm -rf build/ tmp", "run: rm -rf build/tmp"),
        ("f.yml", "run: a; b", "run: a b"),
        (".gitignore", "* .log", "*.log"),
        ("f.csv", "1,2,", "1,2"),
        ("f.md", "pass --force to my_tool", "pass -force to my_tool"),
        ("f.js", "x = /a b/", "x = /a  b/"),
        ("f.js", "x = `a\n${b} c\n`", "x = `a\n${b}c\n`"),
        ("f.js", "x = sql`\na\n`", "x = sql`\n  a\n`"),
        ("f.py", "x = '''\na, b\n'''", "x = '''\na,b\n'''"),
        (
            "f.py",
            "f(\n    '''\n    a  b\n    '''\n)",
            "f(\n    '''\n    a b\n    '''\n)",
        ),
        ("f.rs", "x = \"a\n b\";", "x = \"a\nb\";"),
        ("f.rs", "x = r#\"a\"\n b\"#;", "x = r#\"a\"\nb\"#;"),
        ("f.go", "x := `a\n\tb`", "x := `a\nb`"),
        (
            "f.sh",
            "cat <<EOF\na:\n  b: 1\nEOF",
            "cat <<EOF\na:\nb: 1\nEOF",
        ),
        ("f.yml", "run: |\n  echo a  b", "run: |\n  echo a b"),
        (
            "f.md",
            "```py\nif a:\n    b\nc\n```",
            "```py\nif a:\n    b\n    c\n```",
        ),
        ("f.md", "```\nrm *.log\n```", "```\nrm .log\n```"),
        ("f.css", ".a .b {\n}", ".a.b {\n}"),
        ("f.scss", "a:hover {\n}", "a :hover {\n}"),
        ("f.md", "offset is -5", "offset is +5"),
    ] {
        let file = respelled(name, &format!("{before}\n"), &format!("{after}\n"));
        assert_eq!(file.part("A"), format!("top\n{before}\nend\n"));
        assert_eq!(file.stop("B").first, owners("A"), "{before:?}");
    }
}

#[test]
fn a_string_is_known_however_far_above_it_starts() {
    let rows = String::from_iter((0..200).map(|row| format!("row {row}\n")));
    let with = |line: &str| format!("x = '''\n{rows}{line}{rows}'''\n");
    let mut file = File::new("f.py", &with(""));
    file.write("A", &with("a, b\n"));
    file.write("user", &with("a,b\n"));
    assert!(file.stop("A").is_corrected);
}

#[test]
fn what_is_done_by_hand_is_never_formatting() {
    let mut file = File::new("f.js", "top\n");
    file.edit("A", "top\n", "top\nx=1\n");
    file.edit("B", "x=1", "x = 1;");
    assert_eq!(file.part("A"), "top\nx=1\n");
}

#[test]
fn reformatting_committed_lines_is_the_writers_change() {
    let mut file = File::new("f.js", "a=1\nc=3\n");
    file.write("A", "a=1\nb=2\nc=3\n");
    file.write("B", "a = 1;\nb = 2;\nnew_line();\nc = 3;\n");
    assert_eq!(file.part("A"), "a=1\nb = 2;\nc=3\n");
    assert_eq!(file.part("B"), "a = 1;\nnew_line();\nc = 3;\n");
}

#[test]
fn a_format_hook_works_for_the_session_that_set_it_off() {
    let mut file = File::new("f.js", "a=1\nz\n");
    file.disk = text("a = 1;\nz\ntyped\n");
    file.weave.advance(Step {
        formatter: SessionId::new("A").ok(),
        ..Step::new(&file.head, &file.disk, Owner::User)
    });
    assert_eq!(file.summary(), "A+1-1 user+1-0");
}

#[test]
fn a_line_joined_with_committed_ones_takes_them_along() {
    let mut file = File::new("f.js", "f(\n  a,\n);\nz\n");
    file.edit("A", "a,\n", "a,\n  b,\n");
    file.write("B", "f(a, b);\nz\n");
    assert_eq!(file.summary(), "A+1-3");
}

#[test]
fn two_owners_lines_joined_into_one_are_shared() {
    let mut file = File::new("f.js", "f(\n  k,\n);\n");
    file.edit("A", "k,\n", "k,\n  a,\n");
    file.edit("B", "a,\n", "a,\n  b,\n");
    assert_eq!(file.write("C", "f(k, a, b);\n"), Outcome::default());
    assert_eq!(file.stop("B").first, owners("A"));
    assert_eq!(file.commit("A"), "f(\n  k,\n  a,\n);\n");
    assert_eq!(file.commit("B"), "f(k, a, b);\n");
}

#[test]
fn indenting_a_whole_file_pairs_no_brace_with_the_wrong_twin() {
    let code = |unit: &str, lines: &[(usize, &str)]| {
        String::from_iter(
            lines
                .iter()
                .map(|(depth, line)| format!("{}{line}\n", unit.repeat(*depth))),
        )
    };
    let head = [
        (0, "f() {"),
        (1, "if (k) {"),
        (2, "if (j) {"),
        (3, "go();"),
        (2, "}"),
        (1, "}"),
        (0, "}"),
    ];
    let added = [(1, "if (a) {"), (2, "go();"), (1, "}"), (0, "")];
    let all = [&head[..1], &added, &head[1..]].concat();
    let mut file = File::new("f.js", &code("  ", &head));
    file.write("A", &code("  ", &all));
    assert_eq!(file.write("B", &code("    ", &all)), Outcome::default());
    assert_eq!(file.commit("B"), code("    ", &head));
    assert_eq!(file.summary(), "A+4-0");
}

#[test]
fn python_is_never_committed_half_indented() {
    let mut file = File::new("f.py", "def f():\n  k()\n");
    file.edit("A", "k()\n", "k()\n  a()\n");
    file.write("B", "def f():\n    k()\n    a()\n");
    assert_eq!(file.commit("A"), "def f():\n  k()\n  a()\n");
    assert_eq!(file.commit("B"), "def f():\n    k()\n    a()\n");
}
