//! The usual forms of each language.

use bstr::ByteSlice;

use super::committed::Committed;
use super::delta::Delta;
use super::find::{Kind, needs};
use super::imports::with_import;
use super::language::Language;
use crate::path::RepoPath;

/// A HEAD whose other files have these words.
struct Words(&'static str);

impl Committed for Words {
    fn has_word(&self, word: &[u8], _: &[u8], _: Option<&Language>) -> bool {
        super::language::is_among(word, self.0)
    }

    fn has_path(&self, _: &[u8]) -> bool {
        false
    }
}

fn delta(path: &str, before: Option<&str>, after: &str) -> Delta {
    Delta {
        path: RepoPath::new(path).unwrap(),
        before: before.map(Into::into),
        after: after.into(),
    }
}

/// What the commit's `(path, text)` needs of another's text, which is above it if the path is the same.
fn found((user, uses): (&str, &str), (source, gives): (&str, &str), is_new: bool) -> Option<Kind> {
    let rest = match user == source {
        true => delta(source, Some(uses), &format!("{gives}{uses}")),
        false => delta(source, (!is_new).then_some(""), gives),
    };
    let found = needs(
        &[delta(user, Some(""), uses)],
        &[rest],
        &Words("common package.json"),
    );
    found.first().map(|need| need.kind)
}

#[test]
#[rustfmt::skip]
fn needs_are_found() {
    use Kind::*;
    for (user, source, kind) in [
        (("a.ts", "z(`${net(1)}`);\n"), ("a.ts", "import { gross, net } from './p';\n"), Import),
        (("a.ts", "z(...all);\n"), ("a.ts", "import * as all from './p';\r\n"), Import),
        (("a.js", "fs.read();\n"), ("a.js", "const fs = require('fs');\n"), Import),
        (("a.tsx", "const x = <Cart />;\n"), ("a.tsx", "function Cart() {\n}\n"), Definition),
        (("a.ts", "import { net } from '@shop/core';\n"), ("p.ts", "export const net = 1;\n"), Definition),
        (("a.ts", "cart.totalPrice();\n"), ("c.ts", "  async totalPrice(x: T): number {\n"), Definition),
        (("a.ts", "import z from 'zod/v4';\n"), ("package.json", "  \"zod\": \"^4.0.0\",\n"), Package),
        (("s/a.ts", "import p from './p/x.js';\n"), ("s/p/x.ts", ""), File),
        (("s/a.ts", "export * from '../p';\n"), ("p/index.ts", ""), File),
        (("s/a.ts", "import p from '@/lib/p';\n"), ("s/lib/p.tsx", ""), File),
        (("a.py", "os.path.join()\n"), ("a.py", "\u{feff}import os.path\n"), Import),
        (("a.py", "f'{np.pi}'\n"), ("a.py", "import numpy as np\n"), Import),
        (("a.py", "    x = LIMIT\n"), ("a.py", "LIMIT: int = 3\n"), Definition),
        (("a.py", "    use(total)\n"), ("a.py", "    total = 3\n"), Definition),
        (("a.py", "from .p import (\n    common,\n)\n"), ("p.py", "def common():\n"), Definition),
        (("a.py", "import yaml\n"), ("pyproject.toml", "    \"PyYAML>=6\",\n"), Package),
        (("a.py", "from PIL import Image\n"), ("pyproject.toml", "    \"pillow>=6\",\n"), Package),
        (("a.py", "sqrt(2)\n"), ("a.py", "from math import *\nsqrt(3)\n"), Import),
        (("a.rs", "out.write_all(b);\n"), ("a.rs", "use std::io::Write;\nfile.write_all(a);\n"), Import),
        (("A.java", "List<T> b = of();\n"), ("A.java", "import java.util.*;\nList<T> a;\n"), Import),
        (("a.c", "cart_add(2);\n"), ("a.c", "#include \"cart.h\"\ncart_add(1);\n"), Import),
        (("t/a.py", "def test(cart):\n    assert cart\n"), ("t/conftest.py", "def cart():\n"), Definition),
        (("t/a.py", "from shop.prices import x\n"), ("src/shop/prices.py", ""), File),
        (("t/a.py", "open('data/one.json')\n"), ("t/data/one.json", ""), File),
        (("a.rs", "let m = HashMap::new();\n"), ("a.rs", "use std::collections::{BTreeMap, HashMap};\n"), Import),
        (("a.rs", "f('\"', r\"\n/*\\\");\nfn g() -> Cart {} /* */\n"), ("a.rs", "use shop::Cart;\n"), Import),
        (("a.rs", "cart::common();\n"), ("cart.rs", "pub(crate) const fn common() {}\n"), Definition),
        (("a.rs", "serde_json::json!(1);\n"), ("Cargo.toml", "serde-json = { version = \"1\" }\n"), Package),
        (("src/a.rs", "use crate::cart::Cart;\n"), ("src/cart/mod.rs", ""), File),
        (("a.go", "\tchi.New()\n"), ("a.go", "import (\n\t\"github.com/go-chi/chi/v5\"\n)\n"), Import),
        (("p/a.go", "\tnetPrice(1)\n"), ("p/b.go", "func netPrice(x int) {\n"), Definition),
        (("a.go", "\tc.Total()\n"), ("p/b.go", "func (c *Cart) Total() int {\n"), Definition),
        (("a.go", "import \"x.org/y/sub\"\n"), ("go.mod", "\tx.org/y v1.2.0\n"), Package),
        (("a.go", "import \"shop/internal/p\"\n"), ("internal/p/b.go", ""), File),
        (("A.java", "  List<T> all = x;\n"), ("A.java", "import java.util.List;\n"), Import),
        (("A.java", "  cart.netTotal();\n"), ("C.java", "  public List<T> netTotal(int x) {\n"), Definition),
        (("x/A.java", "import shop.model.Cart;\n"), ("j/shop/model/Cart.java", ""), File),
        (("a.c", "  n = strlen(s);\n"), ("a.c", "#include <string.h>\n"), Import),
        (("a.c", "  net_price(MAX);\n"), ("inc/p.h", "struct cart *net_price(int x);\n"), Definition),
        (("a.c", "  f(MAX);\n"), ("p.h", "#define MAX 3\n"), Definition),
        (("a.c", "#include \"p.h\"\n"), ("include/p.h", ""), File),
    ] {
        assert_eq!(found(user, source, kind == File), Some(kind), "{user:?} {source:?}");
    }
}

#[test]
#[rustfmt::skip]
fn a_shared_name_alone_is_no_need() {
    for (user, source) in [
        (("a.py", "# re\nx = 're' + y.re + f(re=1)\n"), ("a.py", "import re\n")),
        (("a.py", "import re\nre.X\n"), ("a.py", "import re\n")),
        (("a.py", "def g(total):\n    use(total)\n"), ("a.py", "def f():\n    total = 3\n")),
        (("a.py", "import json\n"), ("tests/deep/json.py", "")),
        (("t2/a.py", "def test(cart):\n    assert cart\n"), ("t/conftest.py", "def cart():\n")),
        (("a.py", "netPrice()\n"), ("p.ts", "export function netPrice() {}\n")),
        (("a.ts", "f(netPrice);\n"), ("p.ts", "export function netPrice() {}\n")),
        (("a.ts", "x.common();\n"), ("p.ts", "  common() {\n")),
        (("s/a.ts", "import u from './utils';\n"), ("t/utils.ts", "")),
        (("s/a.ts", "import { net } from './core/p';\n"), ("t/p.ts", "export const net = 1;\n")),
        (("a.ts", "import { root } from 'dom';\n"), ("index.ts", "import { root } from 'dom';\n")),
        (("a.py", "from typing import Self\n"), ("p/__init__.py", "from typing import Self\n")),
        (("a/cart.rs", "fn add() { crate::cart::add() }\n"), ("b/cart.rs", "pub fn add() {}\n")),
        (("a.ts", "read('package.json');\n"), ("p/package.json", "")),
        (("p/a.go", "\tcommon()\n"), ("p/b.go", "func common() {\n")),
    ] {
        assert_eq!(found(user, source, true), None, "{user:?} {source:?}");
    }
}

#[test]
#[rustfmt::skip]
fn an_import_is_taken_without_its_neighbours() {
    for (path, planned, disk, name, taken) in [
        ("a.py", "x\n", "import a\nimport b\n\n\nx\n", "b", Some("import b\n\n\nx\n")),
        ("a.go", "import \"a\"\n", "import (\n\t\"a\"\n\t\"b\"\n\t\"c\"\n)\n", "c", Some("import (\n\t\"a\"\n\t\"c\"\n)\n")),
        ("a.go", "import (\n\t\"a\"\n)\n", "import (\n\t\"a\"\n\t\"b\"\n\t\"c\"\n)\n", "b", Some("import (\n\t\"a\"\n\t\"b\"\n)\n")),
        ("a.ts", "import { a } from 'm';\r\n", "import { a, b } from 'm';\r\n", "b", Some("import { a, b } from 'm';\r\n")),
        ("a.ts", "import {\n  a\n} from 'm';\n", "import {\n  a,\n  b,\n  c\n} from 'm';\n", "b", Some("import {\n  a,\n  b,\n} from 'm';\n")),
        ("a.ts", "import { a, c } from 'm';\n", "import { b, c } from 'm';\n", "b", None),
    ] {
        let language = Language::of(&RepoPath::new(path).unwrap()).unwrap();
        let result = with_import(language, (planned.as_bytes(), disk.as_bytes()), name.as_bytes());
        assert_eq!(result.as_ref().map(|it| it.to_str().unwrap()), taken, "{disk}");
    }
}
