//! The dependencies that a manifest's lines name, and what else of them a lock file repeats.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use super::language::{is_among, stem_and_extension};
use crate::git::lines;
use crate::path::{self, RepoPath};

/// Keys whose values look like a dependency's.
const SETTINGS: &str = "version edition rust-version resolver requires-python python python_version minversion go toolchain node";

/// The most used Python packages that are imported under another name.
const MODULES: &str = "attrs:attr beautifulsoup4:bs4 djangorestframework:rest_framework grpcio:grpc \
    opencv_python:cv2 pillow:pil protobuf:google psycopg2_binary:psycopg2 scikit_image:skimage scikit_learn:sklearn";

pub fn dependencies<'a>(path: &RepoPath, line: &'a [u8]) -> Vec<&'a [u8]> {
    let line = line.trim_ascii();
    let strings = Vec::from_iter(line.split_str("\"").skip(1).step_by(2));
    let mut names = match (stem_and_extension(path).1, line.split_once_str(" = ")) {
        (b"json", _) => match strings[..] {
            [name, value] if is_version(value) => vec![name],
            _ => Vec::new(),
        },
        (b"mod", _) => {
            let words = Vec::from_iter(line.fields());
            let pairs = words.windows(2).filter(|it| it[1].starts_with(b"v"));
            pairs.map(|it| it[0]).collect()
        }
        (b"txt", _) => vec![leading_name(line)],
        (_, Some((key, value)))
            if value.starts_with(b"{")
                || key.ends_with(b".workspace")
                || strings.first().is_some_and(|it| is_version(it)) =>
        {
            vec![leading_name(key.strip_suffix(b".workspace").unwrap_or(key))]
        }
        // A requirement in a list, as `"httpx>=0.27"`. Without a version it stands alone on its line.
        (_, key) => {
            let is_requirement = |text: &&[u8]| match text[leading_name(text).len()..].trim_ascii()
            {
                [] => key.is_none_or(|(key, _)| key == b"dependencies"),
                [next, ..] => b"<>=~![(@;".contains(next),
            };
            strings
                .into_iter()
                .filter(is_requirement)
                .map(leading_name)
                .collect()
        }
    };
    names.retain(|name| !name.is_empty() && !name.starts_with(b"-") && !is_among(name, SETTINGS));
    names
}

/// The string after `key =` or `"key":`.
fn value_of<'a>(text: &'a [u8], key: &str) -> Option<&'a [u8]> {
    let rest = text.trim_start_with(|c| " \t\"".contains(c));
    let rest = rest.strip_prefix(key.as_bytes())?;
    let rest = rest.strip_prefix(b"\"").unwrap_or(rest).trim_ascii();
    let rest = rest.strip_prefix(b"=").or(rest.strip_prefix(b":"))?;
    rest.split_str("\"").nth(1).filter(|it| !it.is_empty())
}

/// The package's own name or version, which comes before those of its dependencies.
fn own<'a>(text: &'a [u8], key: &str) -> Option<&'a [u8]> {
    text.lines().find_map(|line| value_of(line, key))
}

/// The package's name, if its own version differs between the two texts.
pub fn released(before: &[u8], after: &[u8]) -> Option<BString> {
    let is_new = own(before, "version")? != own(after, "version")?;
    own(after, "name").filter(|_| is_new).map(BString::from)
}

/// What to look for in a lock file for a [`changed`] word. For the package's own version that is its
/// name, since any other package may have the same number, and its folder, by which npm knows it.
pub fn subjects<'a>(
    (path, lock): (&'a RepoPath, &RepoPath),
    texts: [&'a [u8]; 2],
    word: &'a [u8],
) -> Vec<&'a [u8]> {
    let mut versioned = texts
        .into_iter()
        .filter(|it| own(it, "version") == Some(word));
    let Some(name) = versioned.find_map(|it| own(it, "name")) else {
        return vec![word];
    };
    let top = path::parent(lock.as_bytes()).unwrap_or_default();
    let folder = path::below(top, path.as_bytes()).and_then(path::parent);
    Vec::from_iter([name].into_iter().chain(folder))
}

/// The words of a line that a lock file repeats: dependencies, and a package's name or version.
fn locked<'a>(path: &RepoPath, line: &'a [u8]) -> Vec<&'a [u8]> {
    let own = ["name", "version"].map(|key| value_of(line, key));
    // Cargo knows a renamed dependency by its real name.
    let real = line.split(|it| b"{,".contains(it));
    let real = real.filter_map(|it| value_of(it, "package"));
    let mut words = dependencies(path, line);
    words.extend(own.into_iter().flatten().chain(real));
    words
}

/// Those words whose lines differ between two versions.
pub fn changed(path: &RepoPath, before: &[u8], after: &[u8]) -> Vec<BString> {
    let read = |text| {
        // A comma comes and goes with the next entry.
        let lines = <[u8]>::lines(text).map(|line| line.trim_with(|c| " \t,".contains(c)));
        let words = |line| locked(path, line).into_iter().map(move |it| (it, line));
        let mut words = Vec::from_iter(lines.flat_map(words));
        words.sort_unstable();
        words
    };
    let (before, after) = (read(before), read(after));
    let differs = |word: &&[u8]| {
        let is_it = |it: &&(&[u8], &[u8])| it.0 == *word;
        !before.iter().filter(is_it).eq(after.iter().filter(is_it))
    };
    let words = BTreeSet::from_iter(before.iter().chain(&after).map(|it| it.0));
    words
        .into_iter()
        .filter(differs)
        .map(BString::from)
        .collect()
}

fn is_version(value: &[u8]) -> bool {
    let protocols = "workspace catalog npm file link github git+https git+ssh jsr";
    value == b"latest"
        || value
            .first()
            .is_some_and(|it| it.is_ascii_digit() || b"^~*<>=".contains(it))
        || value
            .split_once_str(":")
            .is_some_and(|it| is_among(it.0, protocols))
}

fn leading_name(text: &[u8]) -> &[u8] {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
    &text[..text.iter().take_while(is_part).count()]
}

/// Whether importing `module` uses the package. Python and Rust spell the two differently.
pub fn provides(package: &[u8], module: &[u8]) -> bool {
    let plain = |name: &[u8]| name.to_ascii_lowercase().replace("-", "_");
    let (package, module) = (plain(package), plain(module));
    let rest = module.strip_prefix(package.strip_prefix(b"@types/").unwrap_or(&package));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"/"))
        || is_among(&bstr::join(":", [&package, &module]), MODULES)
        || ["python_", "py"]
            .iter()
            .any(|it| package.strip_prefix(it.as_bytes()) == Some(&module))
}

/// `narrow` with those of its differences from `wide` that have a [`locked`] word passing `test`.
pub fn with_dependencies(
    path: &RepoPath,
    (narrow, wide): (&[u8], &[u8]),
    test: impl Fn(&[u8]) -> bool,
) -> Vec<u8> {
    let (old, new) = (lines::split(narrow), lines::split(wide));
    let (mut result, mut next) = (Vec::<&[u8]>::new(), 0);
    for hunk in lines::hunks(narrow, wide) {
        let mut changed = old[hunk.before.clone()]
            .iter()
            .chain(&new[hunk.after.clone()]);
        if changed.any(|line| locked(path, line).into_iter().any(&test)) {
            result.extend(&old[next..hunk.before.start]);
            result.extend(&new[hunk.after]);
            next = hunk.before.end;
        }
    }
    result.extend(&old[next..]);
    let result = lines::join(&result);
    let is_json = |text: &[u8]| serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok();
    // A comma or a brace may be in a difference that was passed over.
    match is_json(wide) && !is_json(&result) {
        true => wide.to_vec(),
        false => result,
    }
}
