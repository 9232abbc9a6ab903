//! The README and the manual say what the product does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::common::World;

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The contents of a page's fenced blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(project(page)).unwrap();
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect()
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_below(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn the_readmes_other_onetree_commands_run() {
    let world = World::new(&[]);
    fs::create_dir(world.home.join(".claude")).unwrap();
    world
        .sh(&format!("set -e\n{}", blocks("README.md", "sh")[1]))
        .ok()
        .says("Claude Code");
}

#[test]
fn the_manuals_config_is_the_default() {
    let world = World::new(&[]);
    world.configure(&blocks("docs/configuration.md", "toml")[0]);
    world
        .onetree(&["tier"])
        .ok()
        .says("balanced")
        .says("trace     off");
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    for page in files_below(&project("docs"))
        .into_iter()
        .chain(["README.md", "CHANGELOG.md"].map(project))
    {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let linked = match file {
                "" => Ok(text.clone()),
                file => fs::read_to_string(page.with_file_name(file)),
            };
            assert!(
                linked.is_ok_and(|text| heading.is_empty() || has_heading(&text, heading)),
                "{} links to {target}",
                page.display()
            );
        }
    }
}

/// Whether a heading has this anchor, as GitHub makes them.
fn has_heading(page: &str, anchor: &str) -> bool {
    page.lines().filter(|it| it.starts_with('#')).any(|line| {
        let mut words = line.to_lowercase();
        words.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        words.trim().replace(' ', "-") == anchor
    })
}

#[test]
fn imports_point_downward() {
    let manual = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let rows = manual
        .lines()
        .skip_while(|line| !line.starts_with("| `cli/`"))
        .take_while(|line| line.starts_with('|'));
    let row_of: BTreeMap<&str, usize> = (rows.enumerate())
        .flat_map(|(row, line)| {
            line.split('|')
                .nth(1)
                .unwrap()
                .split(',')
                .map(move |name| (name.trim_matches([' ', '`', '/']), row))
        })
        .collect();
    let source = project("src");
    for file in files_below(&source)
        .into_iter()
        .filter(|file| file.extension().is_some_and(|it| it == "rs"))
    {
        let top = top_module(file.strip_prefix(&source).unwrap());
        if ["main", "lib"].contains(&top) {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        for used in names_after("crate::", &text) {
            assert!(
                row_of.get(used).is_none_or(|row| *row >= row_of[top]),
                "{} uses {used}",
                file.display()
            );
        }
    }
    for folder in [
        "guard",
        "guard/commands",
        "observe/trace",
        "observe/trace/linux",
        "process",
        "view",
    ] {
        assert_no_import_circle(folder);
    }
}

/// The name after each `prefix`, or those of the list in braces there.
fn names_after<'a>(prefix: &str, text: &'a str) -> Vec<&'a str> {
    let lists = text
        .split(prefix)
        .skip(1)
        .map(|rest| match rest.strip_prefix('{') {
            Some(list) => list.split('}').next().unwrap(),
            None => rest.split(',').next().unwrap(),
        });
    let name = |item: &'a str| {
        item.trim()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
    };
    let names = lists.flat_map(|list| list.split(',')).filter_map(name);
    names.filter(|name| !name.is_empty()).collect()
}

/// The files and subfolders of `folder` must not import each other in a circle. Its `mod.rs` has them
/// all, so none of them may use anything of that file's.
fn assert_no_import_circle(folder: &str) {
    let root = project("src").join(folder);
    let absolute = format!("crate::{}::", folder.replace('/', "::"));
    let mut uses = BTreeMap::<String, Vec<String>>::new();
    for file in files_below(&root) {
        let below = file.strip_prefix(&root).unwrap();
        let part = top_module(below);
        let depth = below.iter().count() - usize::from(below.ends_with("mod.rs"));
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        if depth > 0 {
            let names = [
                names_after(&"super::".repeat(depth), code),
                names_after(&absolute, code),
            ];
            let others = names.concat().into_iter().filter(|name| *name != part);
            uses.entry(part.into())
                .or_default()
                .extend(others.map(String::from));
        }
    }
    // Takes away the parts that use nothing any more. Those that stay are in a circle, or above one.
    while let Some(free) = uses
        .iter()
        .find(|(_, used)| used.is_empty())
        .map(|(part, _)| part.clone())
    {
        uses.remove(&free);
        uses.values_mut()
            .for_each(|used| used.retain(|name| *name != free));
    }
    assert!(
        uses.is_empty(),
        "src/{folder} has a circle, or uses its mod.rs: {uses:?}"
    );
}

/// The outermost module that a source file is in, from its path below a folder.
fn top_module(below: &Path) -> &str {
    let first = below.iter().next().unwrap();
    first.to_str().unwrap().trim_end_matches(".rs")
}
