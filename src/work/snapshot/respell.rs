//! Gives what the walk found git's spelling. Where the disk ignores case, a path that only HEAD has
//! may open a file that has since been renamed, and one folder may be walked under two names.

use super::stat::Found;
use super::tracked::ONLY_IN_HEAD;
use super::walk::Candidate;
use crate::git::Checkout;

/// `candidates` are in path order, and stay so.
pub fn as_git_spells<'a>(
    checkout: &Checkout,
    mut candidates: Vec<Candidate<'a>>,
) -> Vec<Candidate<'a>> {
    let (mut speller, mut respelt) = (checkout.speller(), Vec::new());
    candidates.retain_mut(|candidate| {
        let in_index = (candidate.entry).is_some_and(|it| !it.flags.contains(ONLY_IN_HEAD));
        if in_index || candidate.found == Found::Nothing {
            return true;
        }
        let Some(path) = speller.respell(&candidate.path) else {
            return true;
        };
        if !speller.is_tracked(&path) {
            respelt.push(Candidate {
                path,
                entry: None,
                ..*candidate
            });
        }
        candidate.found = Found::Nothing;
        candidate.entry.is_some()
    });
    if !respelt.is_empty() {
        candidates.append(&mut respelt);
        candidates.sort_by(|a, b| a.path.cmp(&b.path));
        candidates.dedup_by(|later, first| later.path == first.path);
    }
    candidates
}
