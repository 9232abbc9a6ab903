//! The closed list of guarded commands, and what each would do.
//!
//! With an option that its row does not list, a command is not understood, and runs.

mod branches;
mod files;
mod history;
mod others;
mod reset;

use super::plan::Plan;
use super::reading::Reading;
use crate::error::Result;

/// The program with its verb, what it would do, and its options for [`crate::shell::Options::parse`].
pub type Command = (&'static str, fn(&Reading) -> Result<Plan>, &'static str);

const ADD: &str = "-A|--all -u|--update -f|--force -v|--verbose -n|--dry-run --ignore-removal \
    --ignore-errors --sparse --renormalize --chmod= --warn-embedded-repo";

const COMMANDS: &[Command] = &[
    ("git add", files::add, ADD),
    ("git stage", files::add, ADD),
    (
        "git commit",
        history::commit,
        "-a|--all -i|--include -o|--only --amend -n|--no-verify --dry-run -m|--message= -F|--file= \
         -C|--reuse-message= -c|--reedit-message= --fixup= --squash= --author= --date= --trailer= \
         -t|--template= --cleanup= -s|--signoff -S|--gpg-sign? -e|--edit -q|--quiet -v|--verbose \
         -u|--untracked-files? --allow-empty --allow-empty-message --reset-author --status --post-rewrite",
    ),
    (
        "git reset",
        reset::reset,
        "--soft --mixed --hard --merge --keep -q|--quiet -N --refresh --recurse-submodules?",
    ),
    (
        "git restore",
        files::restore,
        "-s|--source= -S|--staged -W|--worktree --overlay -q|--quiet --progress --ours --theirs \
         --ignore-unmerged --recurse-submodules?",
    ),
    (
        "git checkout",
        branches::checkout,
        "-b|--create= -B|--force-create= --orphan= -d|--detach -f|--force -m|--merge -t|--track? \
         --guess --overlay -l -q|--quiet --progress --ours --theirs --recurse-submodules? \
         --ignore-other-worktrees",
    ),
    (
        "git switch",
        branches::switch,
        "-c|--create= -C|--force-create= --orphan= -d|--detach -f|--force|--discard-changes \
         -m|--merge -t|--track? --guess -q|--quiet --progress --recurse-submodules? \
         --ignore-other-worktrees",
    ),
    ("git symbolic-ref", branches::symbolic_ref, "-m= -q|--quiet"),
    ("git bisect", branches::bisect, "--first-parent"),
    (
        "git branch",
        reset::delete_branch,
        "-D -d|--delete -f|--force -q|--quiet",
    ),
    (
        "git clean",
        files::clean,
        "-f|--force -n|--dry-run -d -x -e|--exclude= -q|--quiet",
    ),
    (
        "git rm",
        files::remove,
        "-f|--force -n|--dry-run -r --cached --ignore-unmatch --sparse -q|--quiet",
    ),
    (
        "git mv",
        files::rename,
        "-f|--force -n|--dry-run -k -v|--verbose --sparse",
    ),
    (
        "git stash",
        files::stash,
        "-u|--include-untracked -a|--all -k|--keep-index -S|--staged -m|--message= -q|--quiet",
    ),
    (
        "git pull",
        history::pull,
        "--autostash -r|--rebase? --ff --ff-only --commit --squash -e|--edit -n --stat --log? \
         -s|--strategy= -X|--strategy-option= -S|--gpg-sign? --signoff --verify -p|--prune -t|--tags \
         --all -f|--force --depth= -q|--quiet -v|--verbose --progress --recurse-submodules? \
         --allow-unrelated-histories",
    ),
    (
        "git merge",
        history::merge,
        "--autostash --abort --ff --ff-only --commit --squash -e|--edit -m|--message= -F|--file= -n \
         --stat --log? -s|--strategy= -X|--strategy-option= -S|--gpg-sign? --signoff --verify \
         -q|--quiet -v|--verbose --progress --allow-unrelated-histories",
    ),
    (
        "git rebase",
        history::rebase,
        "--autostash --abort --skip --onto= --root -i|--interactive -x|--exec= -f|--force-rebase|--no-ff \
         --signoff --autosquash -m|--merge -r|--rebase-merges? -s|--strategy= -X|--strategy-option= \
         -S|--gpg-sign? --empty= --keep-empty --update-refs --verify -n --stat -q|--quiet -v|--verbose",
    ),
    ("git cherry-pick", history::abort, "--abort --skip"),
    ("git revert", history::abort, "--abort --skip"),
    (
        "gh",
        branches::pull_request,
        "-b|--branch= -R|--repo= -f|--force --detach",
    ),
    (
        "rm",
        others::remove,
        "-r|-R|--recursive -f|--force -d|--dir -v|--verbose -I",
    ),
    ("unlink", others::remove, ""),
    (
        "onetree",
        others::onetree,
        "--session= --title= -C= --color= -m|--message= -F|--file= --dry-run",
    ),
];

pub fn find(program: &str, verb: &str) -> Option<&'static Command> {
    COMMANDS
        .iter()
        .find(|(name, ..)| name.split_once(' ').unwrap_or((name, "")) == (program, verb))
}
