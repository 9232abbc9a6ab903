//! The closed list of guarded commands, and what each would do.
//!
//! With an option that its row does not list, a command is not understood, and runs.

mod branches;
mod files;
mod history;
mod others;
mod reset;

use super::reading::{Plan, Reading};
use crate::error::Result;

pub struct Command {
    /// The program, and its verb if it has verbs.
    pub name: &'static str,
    /// See [`crate::shell::Options::parse`].
    pub options: &'static str,
    pub plan: fn(&Reading) -> Result<Plan>,
}

const fn row(
    name: &'static str,
    plan: fn(&Reading) -> Result<Plan>,
    options: &'static str,
) -> Command {
    Command {
        name,
        options,
        plan,
    }
}

const ADD: &str = "-A|--all -u|--update -f|--force -v|--verbose -n|--dry-run --ignore-removal \
    --ignore-errors --sparse --renormalize --chmod= --warn-embedded-repo";

const COMMANDS: &[Command] = &[
    row("git add", files::add, ADD),
    row("git stage", files::add, ADD),
    row(
        "git commit",
        history::commit,
        "-a|--all -i|--include -o|--only --amend -n|--no-verify --dry-run -m|--message= -F|--file= \
         -C|--reuse-message= -c|--reedit-message= --fixup= --squash= --author= --date= --trailer= \
         -t|--template= --cleanup= -s|--signoff -S|--gpg-sign? -e|--edit -q|--quiet -v|--verbose \
         -u|--untracked-files? --allow-empty --allow-empty-message --reset-author --status --post-rewrite",
    ),
    row(
        "git reset",
        reset::reset,
        "--soft --mixed --hard --merge --keep -q|--quiet -N --refresh --recurse-submodules?",
    ),
    row(
        "git restore",
        files::restore,
        "-s|--source= -S|--staged -W|--worktree --overlay -q|--quiet --progress --ours --theirs \
         --ignore-unmerged --recurse-submodules?",
    ),
    row(
        "git checkout",
        branches::checkout,
        "-b|--create= -B|--force-create= --orphan= -d|--detach -f|--force -m|--merge -t|--track? \
         --guess --overlay -l -q|--quiet --progress --ours --theirs --recurse-submodules? \
         --ignore-other-worktrees",
    ),
    row(
        "git switch",
        branches::switch,
        "-c|--create= -C|--force-create= --orphan= -d|--detach -f|--force|--discard-changes \
         -m|--merge -t|--track? --guess -q|--quiet --progress --recurse-submodules? \
         --ignore-other-worktrees",
    ),
    row("git symbolic-ref", branches::symbolic_ref, "-m= -q|--quiet"),
    row("git bisect", branches::bisect, "--first-parent"),
    row(
        "git branch",
        reset::delete_branch,
        "-D -d|--delete -f|--force -q|--quiet",
    ),
    row(
        "git clean",
        files::clean,
        "-f|--force -n|--dry-run -d -x -e|--exclude= -q|--quiet",
    ),
    row(
        "git rm",
        files::remove,
        "-f|--force -n|--dry-run -r --cached --ignore-unmatch --sparse -q|--quiet",
    ),
    row(
        "git mv",
        files::rename,
        "-f|--force -n|--dry-run -k -v|--verbose --sparse",
    ),
    row(
        "git stash",
        files::stash,
        "-u|--include-untracked -a|--all -k|--keep-index -S|--staged -m|--message= -q|--quiet",
    ),
    row(
        "git pull",
        history::pull,
        "--autostash -r|--rebase? --ff --ff-only --commit --squash -e|--edit -n --stat --log? \
         -s|--strategy= -X|--strategy-option= -S|--gpg-sign? --signoff --verify -p|--prune -t|--tags \
         --all -f|--force --depth= -q|--quiet -v|--verbose --progress --recurse-submodules? \
         --allow-unrelated-histories",
    ),
    row(
        "git merge",
        history::merge,
        "--autostash --abort --ff --ff-only --commit --squash -e|--edit -m|--message= -F|--file= -n \
         --stat --log? -s|--strategy= -X|--strategy-option= -S|--gpg-sign? --signoff --verify \
         -q|--quiet -v|--verbose --progress --allow-unrelated-histories",
    ),
    row(
        "git rebase",
        history::rebase,
        "--autostash --abort --skip --onto= --root -i|--interactive -x|--exec= -f|--force-rebase|--no-ff \
         --signoff --autosquash -m|--merge -r|--rebase-merges? -s|--strategy= -X|--strategy-option= \
         -S|--gpg-sign? --empty= --keep-empty --update-refs --verify -n --stat -q|--quiet -v|--verbose",
    ),
    row("git cherry-pick", history::abort, "--abort --skip"),
    row("git revert", history::abort, "--abort --skip"),
    row(
        "gh",
        branches::pull_request,
        "-b|--branch= -R|--repo= -f|--force --detach",
    ),
    row(
        "rm",
        others::remove,
        "-r|-R|--recursive -f|--force -d|--dir -v|--verbose -I",
    ),
    row("unlink", others::remove, ""),
    row(
        "onetree",
        others::onetree,
        "--session= --title= -C= --color= -m|--message= -F|--file= --dry-run",
    ),
];

pub fn find(program: &str, verb: &str) -> Option<&'static Command> {
    COMMANDS
        .iter()
        .find(|it| it.name.split_once(' ').unwrap_or((it.name, "")) == (program, verb))
}
