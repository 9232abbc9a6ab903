//! Repositories inside the checkout that are neither submodules nor ignored. Nothing in one is part
//! of the checkout's work, which whoever made it may not expect.

use crate::error::Result;
use crate::git::Checkout;
use crate::ledger::visits;
use crate::path::RepoPath;
use crate::session::Owner;
use crate::work::Work;

/// Those among these paths.
pub fn among<'p>(
    work: &Work,
    paths: impl IntoIterator<Item = &'p RepoPath>,
) -> Result<Vec<RepoPath>> {
    let (outer, mut nested) = (work.checkout(), Vec::new());
    for path in paths {
        let inner = Checkout::at(&outer.absolute(path));
        if inner.is_some_and(|it| it.common_dir != outer.common_dir)
            && !work.rules_cover(path, true)?
            && !work.repo()?.holds(work.head()?.commit, path)?
        {
            nested.push(path.clone());
        }
    }
    Ok(nested)
}

/// Those that an owner has worked in, which takes no scan to find.
pub fn visited_by(work: &Work, owner: &Owner) -> Result<Vec<RepoPath>> {
    let visited = owner
        .session()
        .map(visits::of)
        .transpose()?
        .into_iter()
        .flatten();
    let inside = visited.filter_map(|it| Checkout::holding(&it.root));
    let paths = Vec::from_iter(inside.filter(|it| it.0 == *work.checkout()).map(|it| it.1));
    among(work, &paths)
}
