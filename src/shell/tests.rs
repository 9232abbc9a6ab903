use std::path::Path;

use super::{Naming, Script};

fn read(text: &str) -> Script {
    Script::parse(text, Path::new("/no/repo"))
}

/// Each invocation as `folder: words`, with `?` for what is unknown.
fn shown(text: &str) -> String {
    let script = read(text);
    let lines = script.invocations().iter().map(|it| {
        let folder = it.folder().map_or("?".into(), Path::to_string_lossy);
        let words: Vec<String> = it.words.iter().map(|word| word.text.to_string()).collect();
        format!("{}: {}", folder.replace("/no/repo", "."), words.join("|")).replace('\0', "?")
    });
    lines.collect::<Vec<_>>().join("; ")
}

#[test]
fn commands_are_found_wherever_they_stand() {
    for (text, expected) in [
        (
            "a 1 && b || c; d | e & f",
            ".: a|1; .: b; .: c; .: d; .: e; .: f",
        ),
        (
            "(cd x; a); b; cd y; c; cd -; d",
            "./x: a; .: b; ./y: c; .: d",
        ),
        (
            "pushd x >/dev/null; a; popd; b; cd $d; c",
            "./x: a; .: b; ?: c",
        ),
        (
            "if t; then cd x; a; else b; fi; c",
            ".: t; ./x: a; .: b; ?: c",
        ),
        ("cd x || exit 1; a", "./x: exit|1; ./x: a"),
        (
            "for d in p q; do a $d/{1,2}; done",
            ".: a|p/1|p/2; .: a|q/1|q/2",
        ),
        (
            "x='1 2'; a $x \"$x\" \"${x}y\" ${x%2} $y",
            ".: a|1|2|1 2|1 2y|?|?",
        ),
        ("x=(1 '2 3'); a \"${x[@]}\"", ".: a|1|2 3"),
        ("x=1; read x; a $x", ".: a|?"),
        (
            "a $(b) \"`c`\" <(d) ${x:-$(e)}",
            ".: b; .: c; .: d; .: e; .: a|?|?|/dev/fd/63|?",
        ),
        (
            "[[ -n $(a) ]] && case $(b) in x) c;; esac",
            ".: a; .: b; .: c",
        ),
        (
            "sudo -u me env -C x A=1 timeout 5 nice -n 1 a -n",
            "./x: a|-n",
        ),
        ("bash -lc 'cd x && sh -c \"a \\$1\" _ p'", "./x: a|p"),
        (
            "sh <<'E'\na\nE\necho b | bash; eval c '&&' d",
            ".: a; .: echo|b; .: b; .: c; .: d",
        ),
        (
            "echo p q | xargs a; b | xargs -I% c %.x",
            ".: echo|p|q; .: a|p|q; .: b; .: c|?.x",
        ),
        ("f() { a \"$1\"; }; g() { b; }; f 1", ".: a|1"),
        (
            "a \\\n b\\ c $'d\\te' é '' # it's; rm x",
            ".: a|b c|d\te|é|",
        ),
        ("a $((1 << 2)); b", ".: a|?; .: b"),
    ] {
        assert_eq!(shown(text), expected, "{text}");
    }
}

#[test]
fn heredocs_and_messages_are_data() {
    let message = format!("don't :) `rm x` $(rm y) {}", "(\"".repeat(99));
    let text = format!("git commit -m \"$(cat <<'EOF'\n{message}\nEOF\n)\" && a");
    assert_eq!(
        shown(&text),
        format!(".: cat; .: git|commit|-m|{message}; .: a")
    );
    assert_eq!(
        shown("a <<-A <<B; b\n\trm x\n\tA\n$(c)\nB\nd"),
        ".: c; .: a; .: b; .: d"
    );
}

#[test]
fn only_what_cannot_write_counts_as_reading() {
    for text in [
        "",
        "ls -la; cat $f | grep -n x 2>&1 | sort -rn | uniq -c | head >/dev/null",
        "cd src && rg -n 'a > b' --pretty; sleep 1; echo $?",
        "sed -n '1,20p;/a/,/b/p' f; sed -e 's|a|w|g' f; awk -F: '{print $1}' f",
        "find . -name '*.rs' -exec grep -l x {} +",
        "git -C x --no-pager log -p; LC_ALL=C git status; git stash list; git branch -a",
        "for f in *.rs; do wc -l \"$f\"; done",
        "/opt/x/onetree commit -m 'rm -rf .'",
    ] {
        assert!(read(text).effects().reads_only, "{text}");
    }
    for text in [
        "make",
        "./ls",
        "bin/test",
        "$x",
        "ls > f",
        "ls >& f",
        "ls 2>>$f",
        "{ ls; } > f",
        "exec 3>f",
        "echo $(make)",
        "cat <<E\n`make`\nE",
        "ls '",
        "ls() { make; }; ls",
        "((make) )",
        "echo $((make; $(ls)) )",
        "sed -ni p f",
        "sed 'w g' f",
        "sed s/a/b/w\\ g f",
        "sed -f s f",
        "sed 's/[/]/p/w g' f",
        "sed 's/[]/]/p/w g/' f",
        "sed 's/[[:alpha:]/]/p/w g/' f",
        "sed $x p f",
        "sed -n p f --in-p",
        "sort -ro f f",
        "sort --out=f f",
        "uniq a b",
        "uniq *",
        "xxd -r a b",
        "awk '{print > \"f\"}'",
        "awk -f x",
        "find . -delete",
        "awk 'BEGIN{system(\"x\")}'",
        "find . -exec ls {} + -delete",
        "find . -fprint f",
        "find . -exec rm {} +",
        "fd -x rm",
        "rg --pre x y",
        "tree -o f",
        "git diff --output=f",
        "git -c core.pager=x log",
        "PAGER=x git log",
        "PATH=. ls",
        "PATH=.; ls",
        "git st",
        "export GIT_EXTERNAL_DIFF=x; git diff",
        "git stash",
        "git branch -m x",
        "git grep -Ox y",
        "git grep -e -- -Ox",
        "ls | xargs rm",
        "ls | sh",
        "eval \"ls $x\"",
        "source x",
        "trap make EXIT",
        "env -S make",
        "time -o f ls",
        "command time -o f ls",
        "nohup ls",
        "npx ls",
        "uv run ls",
        "onetree diff > f",
        "sh -c \"ls $x\"",
        "ls | xargs sed -n p",
    ] {
        assert!(!read(text).effects().reads_only, "{text}");
    }
}

#[test]
fn written_files_are_named_and_read_ones_are_not() {
    // The command, the files that it names, and files that it does not.
    for (text, named, others) in [
        ("sort a > b 2>> c", "b c", "a"),
        (
            "sed -i.bak -e s/a/b/ -f s src/*.c",
            "src/x.c src/x.c.bak",
            "s src/d/x.c src/.x.c",
        ),
        ("sed -i '' 's/a/b/' f; sed s/a/b/ g", "f", "g s/a/b"),
        ("perl -0pi -e 's/a/b/' f; perl -ne print g", "f", "g"),
        ("cd d && rm -rf x '*' ../y", "d/x/z d/* y", "d/z x"),
        ("cp a b; cp c d e/", "b e/c e/d", "a c e/other"),
        ("mv src/*.c lib", "src/a.c lib/a.c", "lib/a.h"),
        (
            "find src -name '*.c' | xargs sed -i s/a/b/",
            "src/a.c src/d/.b.c",
            "a.c src/a.h",
        ),
        ("find . -name '*.c' -newer x -exec rm {} +", "", "a.c x"),
        ("for f in *.c; do sed -i 1d \"$f\"; done", "a.c", "a.h"),
        (
            "git -C d rm -r x '*.c'; git rm --cached y",
            "d/x/a d/e/a.c",
            "y a.c",
        ),
        (
            "git checkout src; git restore --staged a; git checkout HEAD -- b",
            "b",
            "src/a a",
        ),
        ("git restore . && npm test", "", "a package.json"),
        (
            "git apply <<E\n--- a/x y\n+++ b/x y\n--- a/z\n+++ /dev/null\nE",
            "z",
            "x b/z",
        ),
        (
            "npx prettier --write 'src/**/*.ts' --config c",
            "src/a.ts src/b/c.ts",
            "c src/a.js",
        ),
        (
            "python -m black src; ruff check lib; black --check x.py",
            "src/a.py",
            "src/a.md lib/a.py x.py",
        ),
        (
            "cd web && npm i left-pad",
            "web/package.json package-lock.json",
            "web/a.js api/package.json",
        ),
        ("cargo test", "Cargo.lock", "Cargo.toml"),
        (
            "pytest tests/x.py; python x.py; node y.js",
            "",
            "tests/x.py x.py y.js",
        ),
        (
            "python3 -c \"open('a','w').write(open('b').read())\"",
            "a",
            "b",
        ),
        (
            "python3 - <<'E'\np = Path('a')\ns = p.read_text()\np = Path('b')\np.write_text('''open('c','w')''')\nE",
            "b",
            "a c",
        ),
        (
            "python3 <<E\nfor f in ['a', 'b']:\n  with open(f, mode='w') as o: o.write('c')\nl.remove('d')\nopen('e' + x, 'w')\nE",
            "a b",
            "c d e",
        ),
        (
            "node -e \"const p='a'; fs.writeFileSync(p, fs.readFileSync('b'))\"",
            "a",
            "b",
        ),
    ] {
        let effects = read(text).effects();
        let names = |file: &str| effects.names(&Path::new("/no/repo").join(file)).is_some();
        for file in named.split_whitespace() {
            assert!(names(file), "{text} should name {file}");
        }
        for file in others.split_whitespace() {
            assert!(!names(file), "{text} should not name {file}");
        }
    }
    let naming = |text| read(text).effects().names(Path::new("/no/repo/f"));
    assert_eq!(naming("echo >> f"), Some(Naming::Edit));
    assert_eq!(naming("echo >> f; rm f"), Some(Naming::Replace));
}

#[test]
fn a_rename_is_followed_back() {
    let effects = read("mv a b && git mv b c; mv d e; cp f g").effects();
    let from = |file| effects.renamed_from(&Path::new("/no/repo").join(file));
    assert_eq!(from("c"), Some("/no/repo/a".into()));
    assert_eq!(from("e/x"), Some("/no/repo/d/x".into()));
    assert_eq!(from("g"), None);
}

#[test]
fn a_script_holds_the_commands_that_it_may_start() {
    let script = read("cd x && onetree commit -m \"$(date)\" *.rs | tail");
    assert!(script.holds(&["/bin/onetree", "commit", "-m", "now", "a.rs", "b.rs"]));
    assert!(!script.holds(&["onetree", "discard", "a.rs"]));
    assert!(!read("echo onetree status").holds(&["onetree", "status"]));
}

#[test]
fn input_that_would_explode_is_opaque() {
    let doubling = format!("a=xx; {} ls $a", "a=$a$a; ".repeat(60));
    let cases = format!("{}ls{}", "case a in a) ".repeat(40), "; esac".repeat(40));
    let loops = format!(
        "{}ls{}",
        "for a in 1 2 3 4; do ".repeat(20),
        "; done".repeat(20)
    );
    let mut texts = vec![
        doubling,
        cases,
        loops,
        "f() { f; f; }; f".into(),
        "ls 99999999999>f".into(),
    ];
    let units = [
        "(",
        "$(",
        "\"$(",
        "${a:-",
        "$((",
        "{ ",
        "<(",
        "a[",
        "a[(",
        "{a,b}",
        "[[ ! ",
        "if ",
        "eval ",
        "env ",
        "coproc ",
        "cat <<'' ",
        "<\\\n<",
    ];
    for count in [30, 120, 5000, 100_000] {
        texts.extend(units.map(|unit| unit.repeat(count) + " x"));
    }
    for text in texts {
        assert!(!read(&text).effects().reads_only, "{text:.60}");
    }
}

#[test]
fn no_text_crashes_the_reader_or_hides_a_command() {
    let parts: Vec<&str> = "ls,cat,sed -i,git,rm,mv,cd,sh -c,eval,xargs,find,-exec,python3 -c,open(,patch,for,in,do,done,if,then,\
        fi,case,esac,while,f(),[[,]],a=,$a,${,$(,$((,$',`,',\",\\,(,),{,},[,],{},;,;;,&,&&,|,<,>,>&,<<,<<-,<<<,E,\nE\n,\n,#,*,**,/,..,~,=,-,--,!,é,\0,\u{1},\r,99999999999999999999"
        .split(',')
        .collect();
    let mut random = fastrand::Rng::with_seed(6);
    let mut readable = 0;
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..12))
            .flat_map(|_| {
                [
                    parts[random.usize(..parts.len())],
                    ["", " ", " "][random.usize(..3)],
                ]
            })
            .collect();
        let script = read(&text);
        readable += usize::from(!script.opaque);
        script.effects().names(Path::new("/no/repo/a/b"));
        script.overwrites().count();
        assert!(
            !read(&format!("{text}\n\nmake")).effects().reads_only,
            "{text:?}"
        );
    }
    assert!(readable > 2000, "only {readable} texts were shell syntax");
}
