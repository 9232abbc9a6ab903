//! A branch for a session, beside a worktree; and a commit that follows to one, beside one that does not.

use onetree::error::Result;

use crate::measure::{Case, Round};
use crate::place::{ME, Place, Timed};
use crate::trees::{GITS, MINE};

const COMMITS: usize = 5;

pub fn cases(files: usize) -> Vec<Case> {
    let is_large = files == 100_000;
    vec![
        Case::new(
            "branch of 5 commits",
            "git worktree add + cherry-pick",
            branch,
        )
        .goal(is_large.then_some(0.05))
        .rounds(if is_large { 1 } else { 3 }),
        Case::new("commit on a branch", "commit", commit_on_branch)
            .goal(2.0)
            .rounds(5),
        Case::new("uncommit", "git reset --soft", uncommit).rounds(3),
    ]
}

/// Makes every commit so far count as pushed, and then adds one that the session's must be replayed without.
fn start(place: &Place) -> Result<()> {
    place
        .git(&["update-ref", "refs/remotes/origin/main", "HEAD"])
        .ms()?;
    place.next_edit(GITS[0])?.apply()?;
    place
        .git(&["commit", "-qm", "another's", "--", GITS[0]])
        .ms()
        .map(drop)
}

fn commit(place: &Place) -> Result<f64> {
    place.edits(ME, &[place.file, MINE[1], MINE[2]])?;
    place.onetree(&["commit", "-m", "ours"]).ms()
}

fn branch(place: &Place) -> Round {
    start(place)?;
    (0..COMMITS).try_for_each(|_| commit(place).map(drop))?;
    let ours = place.onetree(&["branch", "ours"]).ms()?;
    let worktree = place.home.join("worktree");
    let mut add = place.git(&["worktree", "add", "-q", "-b", "theirs"]);
    let mut pick = place.git(&["cherry-pick", &format!("main~{COMMITS}..main")]);
    let theirs = add.arg(&worktree).arg("origin/main").ms()? + pick.current_dir(&worktree).ms()?;
    place.git(&["diff", "--quiet", "ours", "theirs"]).ms()?;
    place
        .git(&["worktree", "remove", "--force"])
        .arg(worktree)
        .ms()?;
    place.git(&["branch", "-qD", "ours", "theirs"]).ms()?;
    Ok([ours, theirs])
}

fn uncommit(place: &Place) -> Round {
    start(place)?;
    commit(place)?;
    let ours = place.onetree(&["uncommit"]).ms()?;
    commit(place)?;
    let theirs = place.git(&["reset", "-q", "--soft", "HEAD~"]).ms()?;
    place.git(&["reset", "-q", "--soft", "ORIG_HEAD"]).ms()?;
    Ok([ours, theirs])
}

fn commit_on_branch(place: &Place) -> Round {
    start(place)?;
    commit(place)?;
    let plain = commit(place)?;
    place.onetree(&["branch", "ours"]).ms()?;
    let followed = commit(place)?;
    // Fails unless it did follow.
    place
        .git(&["diff", "--quiet", "ours", "main", "--", place.file])
        .ms()?;
    place.git(&["branch", "-qD", "ours"]).ms()?;
    Ok([followed, plain])
}
