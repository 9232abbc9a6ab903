//! The closed list of guarded commands, and what each would do.
//!
//! An option that its row does not list is taken for one that changes nothing about the harm. So
//! each row lists, after a `;`, those with which the command is not judged, as `--dry-run`.

mod branches;
mod exempt;
mod files;
mod history;
mod hook;
mod others;
mod plumbing;
pub(super) mod push;
mod reset;
mod stash;

use super::plan::Plan;
use super::reading::Reading;
use crate::error::Result;

pub use exempt::is_exempt;

/// The program with its verb, what it would do, and its options for [`crate::shell::Options::parse`].
pub type Command = (&'static str, fn(&Reading) -> Result<Plan>, &'static str);

pub const ONETREE: &str = "--session= --title= -C= --color= -m|--message= -F|--file= --dry-run";

const CONCLUDE: &str = "--abort --skip --continue --quit";

const COMMANDS: &[Command] = &[
    ("git add", files::add, files::ADD),
    ("git push", push::push, push::OPTIONS),
    ("git stage", files::add, files::ADD),
    (
        "git commit",
        history::commit,
        "-a|--all -i|--include -o|--only --amend -n|--no-verify -m|--message= -F|--file= \
         -C|--reuse-message= -c|--reedit-message= --fixup= --squash= --author= --date= --trailer= \
         -t|--template= --cleanup= -s|--signoff -S|--gpg-sign? -e|--edit -q|--quiet -v|--verbose \
         -u|--untracked-files? --allow-empty --allow-empty-message --reset-author --status --post-rewrite \
         -p|--patch|--interactive ; --dry-run --short|--porcelain|--long",
    ),
    (
        "git reset",
        reset::reset,
        "--soft --mixed --hard --merge --keep -q|--quiet -N --refresh --recurse-submodules? \
         -p|--patch ; --pathspec-from-file=",
    ),
    (
        "git restore",
        files::restore,
        "-s|--source= -S|--staged -W|--worktree --overlay -q|--quiet --progress --ours --theirs \
         --ignore-unmerged --recurse-submodules? -p|--patch",
    ),
    (
        "git checkout",
        branches::checkout,
        "-b|--create= -B|--force-create= --orphan= -d|--detach -f|--force -m|--merge -t|--track? \
         --guess --overlay -l -q|--quiet --progress --ours --theirs --recurse-submodules? \
         --ignore-other-worktrees -p|--patch ; --pathspec-from-file=",
    ),
    (
        "git switch",
        branches::switch,
        "-c|--create= -C|--force-create= --orphan= -d|--detach -f|--force|--discard-changes \
         -m|--merge -t|--track? --guess -q|--quiet --progress --recurse-submodules? \
         --ignore-other-worktrees",
    ),
    (
        "git symbolic-ref",
        branches::symbolic_ref,
        "-m= -q|--quiet -d|--delete",
    ),
    (
        "git bisect",
        branches::bisect,
        "--first-parent ; --no-checkout",
    ),
    (
        "git branch",
        reset::branch,
        "-D -d|--delete -f|--force -q|--quiet -m|-M|--move -c|--copy -t|--track?",
    ),
    (
        "git clean",
        files::clean,
        "-f|--force -d -x -e|--exclude= -q|--quiet ; -n|--dry-run -X -i|--interactive",
    ),
    (
        "git rm",
        files::remove,
        "-f|--force -r --cached --ignore-unmatch --sparse -q|--quiet ; -n|--dry-run",
    ),
    (
        "git mv",
        files::rename,
        "-f|--force -k -v|--verbose --sparse ; -n|--dry-run",
    ),
    (
        "git stash",
        stash::stash,
        "-u|--include-untracked -a|--all -k|--keep-index -S|--staged -m|--message= -q|--quiet \
         -p|--patch --index ; --pathspec-from-file=",
    ),
    (
        "git reflog",
        stash::reflog,
        "--all --expire= ; -n|--dry-run",
    ),
    (
        "git pull",
        history::pull,
        "--autostash -r|--rebase? --ff --ff-only --commit --squash -e|--edit -n --stat --log? \
         -s|--strategy= -X|--strategy-option= -S|--gpg-sign? --signoff --verify -p|--prune -t|--tags \
         --all -f|--force --depth= -q|--quiet -v|--verbose --progress --recurse-submodules? \
         --allow-unrelated-histories ; --dry-run",
    ),
    (
        "git merge",
        history::merge,
        "--autostash --abort --continue --quit --ff --ff-only --commit --squash -e|--edit -m|--message= -F|--file= -n \
         --stat --log? -s|--strategy= -X|--strategy-option= -S|--gpg-sign? --signoff --verify \
         -q|--quiet -v|--verbose --progress --allow-unrelated-histories",
    ),
    (
        "git rebase",
        history::rebase,
        "--autostash --abort --skip --continue --quit --edit-todo --show-current-patch \
         --onto= --root -i|--interactive -x|--exec= -f|--force-rebase|--no-ff \
         --signoff --autosquash -m|--merge -r|--rebase-merges? -s|--strategy= -X|--strategy-option= \
         -S|--gpg-sign? --empty= --keep-empty --update-refs --verify -n --stat -q|--quiet -v|--verbose",
    ),
    (
        "git read-tree",
        plumbing::read_tree,
        // A merge gives up where local changes are in its way.
        "--reset -u --empty -q|--quiet -v ; -m -n|--dry-run --prefix= --index-output=",
    ),
    (
        "git checkout-index",
        plumbing::checkout_index,
        "-f|--force -a|--all -u|--index -q|--quiet -z --stage= ; --prefix= --temp",
    ),
    (
        "git update-index",
        plumbing::update_index,
        "--add --remove --force-remove -q -z --chmod= --cacheinfo= --index-info \
         --assume-unchanged --skip-worktree --fsmonitor-valid --unresolve",
    ),
    ("git update-ref", plumbing::update_ref, "-d -m= --no-deref"),
    ("git refs", plumbing::update_ref, "--message= --no-deref"),
    ("git show", plumbing::show, ""),
    ("git cat-file", plumbing::show, "-p"),
    (
        "git apply",
        plumbing::unapply,
        "-R|--reverse --cached --index -p= -3 ; --check|--stat|--numstat",
    ),
    (
        "patch",
        plumbing::unapply,
        "-R|--reverse -p|--strip= ; --dry-run",
    ),
    (
        "tar",
        plumbing::unpack,
        "-x|--extract -f|--file= -C|--directory= -v",
    ),
    ("git cherry-pick", history::conclude, CONCLUDE),
    ("git revert", history::conclude, CONCLUDE),
    ("git am", history::conclude, CONCLUDE),
    (
        "git history",
        history::history,
        "--update-refs= --empty= --reedit-message ; -n|--dry-run",
    ),
    (
        "git replay",
        history::replay,
        "--onto= --ref-action= ; --ref=",
    ),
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
        "mv",
        others::move_away,
        "-t|--target-directory= -S|--suffix=",
    ),
    ("onetree", others::onetree, ONETREE),
];

pub fn find(program: &str, verb: &str) -> Option<&'static Command> {
    COMMANDS
        .iter()
        .find(|(name, ..)| name.split_once(' ').unwrap_or((name, "")) == (program, verb))
}
