use crate::ownership::with_merged_imports;

fn merge(texts: [&str; 3]) -> Option<String> {
    let [base, there, changed] = with_merged_imports(texts.map(str::as_bytes), true);
    (base == there && there == changed).then(|| String::from_utf8(base).unwrap())
}

#[test]
fn the_result_is_wrapped_only_if_it_is_too_long() {
    let (a, b, c) = ("a".repeat(30), "b".repeat(30), "c".repeat(30));
    let wrapped = format!("from x import (\r\n    {a},\r\n    {b},\r\n    {c},\r\n)\r\n");
    let line = |names: String| format!("from x import {names}\r\n");
    let [ab, ac] = [&b, &c].map(|other| line(format!("{a}, {other}")));
    assert_eq!(merge([&ab, &line(a.clone()), &wrapped]), Some(ac.clone()));
    let longer = wrapped.replace(')', "    d,\r\n)");
    let with_d = line(format!("{a}, {b}, d"));
    assert_eq!(merge([&ab, &with_d, &wrapped]), Some(longer));
}

#[test]
fn lines_with_several_names_are_filled() {
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|it| it.repeat(29));
    let texts = [
        format!("use x::{{{a}, {c}}};\n"),
        format!("use x::{{{a}, {b}, {c}}};\n"),
        format!("use x::{{\n    {a}, {c}, {d},\n    e,\n}};\n"),
    ];
    let merged = format!("use x::{{\n    {a}, {b}, {c},\n    {d}, e,\n}};\n");
    assert_eq!(merge(texts.each_ref().map(String::as_str)), Some(merged));
}

#[test]
fn what_takes_a_decision_is_left_to_conflict() {
    for names in [
        ["a, old", "a, one", "a, other"],
        ["a", "a, b", "\n  a, // why\n  c,\n"],
        ["c, a, b", "c, a, b, d", "a, b, c"],
        ["a", "a, b", "\n  a,\n"],
        ["a", "*", "a, b"],
        ["a", "a, type B", "a, B"],
    ] {
        let texts = names.map(|names| format!("import {{{names}}} from 'x';\n"));
        assert_eq!(
            merge(texts.each_ref().map(String::as_str)),
            None,
            "{names:?}"
        );
    }
}

#[test]
fn a_name_that_the_other_side_has_begun_to_use_is_not_dropped() {
    let texts = [
        "from x import a, b\n",
        "from x import a\n",
        "from x import a, b, c\nb()\n",
    ];
    assert_eq!(
        with_merged_imports(texts.map(str::as_bytes), true),
        texts.map(str::as_bytes)
    );
}

#[test]
fn a_deliberate_wrap_stays() {
    let texts = [
        "from x import a\n",
        "from x import a, b\n",
        "from x import (\n    a,\n    c,\n)\n",
    ];
    let merged = "from x import (\n    a,\n    b,\n    c,\n)\n";
    assert_eq!(merge(texts).as_deref(), Some(merged));
}

#[test]
fn other_imports_of_the_module_and_a_missing_line_end_are_kept() {
    let text = |names, end| format!("from x import q as r\nfrom x import {names}{end}");
    let texts = [text("a", ""), text("a, b", ""), text("a, c", "\nc()")];
    assert_eq!(
        with_merged_imports(texts.each_ref().map(String::as_bytes), true),
        ["", "", "\nc()"].map(|end| text("a, b, c", end).into_bytes())
    );
}

#[test]
fn imports_that_one_side_joined_are_left_to_conflict() {
    let texts = [
        "from x import a\nfrom x import b\n",
        "from x import a, b\n",
        "from x import a, c\nfrom x import b, d\n",
    ]
    .map(str::as_bytes);
    assert_eq!(with_merged_imports(texts, true), texts);
}
