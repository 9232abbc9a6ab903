//! The pairs of changes in a repository's first-parent history.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use crate::Result;

const LARGEST_BYTES: usize = 200_000;

pub struct Pair {
    /// The one that made the last version.
    pub commit: String,
    pub path: String,
    pub versions: [String; 3],
}

/// Up to `count` pairs of changes to text files, in a seeded order. No two versions are equal.
pub fn pairs(repository: &Path, seed: u64, count: usize) -> Result<Vec<Pair>> {
    let options = "log --first-parent --diff-merges=first-parent --reverse --raw --no-renames --no-abbrev --diff-filter=M --format=%H";
    let log = Command::new("git")
        .arg("-C")
        .arg(repository)
        .args(options.split(' '))
        .output()?;
    if !log.status.success() {
        return Err(String::from_utf8_lossy(&log.stderr).trim().into());
    }
    let log = String::from_utf8_lossy(&log.stdout);
    let (mut found, mut last, mut commit) = (Vec::new(), HashMap::new(), "");
    for line in log.lines().filter(|line| !line.is_empty()) {
        let Some((fields, path)) = line.split_once('\t') else {
            commit = line;
            continue;
        };
        if let [_, "100644", old, new, _] = Vec::from_iter(fields.split(' '))[..]
            && let Some((first, middle)) = last.insert(path, (old, new))
            && middle == old
            && first != old
            && first != new
            && old != new
            && !path.starts_with('"')
        {
            found.push((commit, path, [first, old, new]));
        }
    }
    fastrand::Rng::with_seed(seed).shuffle(&mut found);

    let objects = gix::discover(repository)?;
    let text = |id: &str| {
        let blob = objects
            .find_blob(gix::ObjectId::from_hex(id.as_bytes()).ok()?)
            .ok()?;
        let text = String::from_utf8(blob.data.clone()).ok();
        text.filter(|text| text.len() < LARGEST_BYTES && !text.contains('\0'))
    };
    let pairs = found
        .into_iter()
        .filter_map(|(commit, path, [v0, v1, v2])| {
            Some(Pair {
                commit: commit.into(),
                path: path.into(),
                versions: [text(v0)?, text(v1)?, text(v2)?],
            })
        });
    Ok(pairs.take(count).collect())
}
