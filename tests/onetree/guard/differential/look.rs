//! Where everybody's work is, by git's account, and what counts as harm to it.

use super::state::NEW;
use super::*;

type Lines = BTreeSet<String>;

/// A deletion counts as a line. Each line ends in its file's path.
#[derive(Clone)]
pub struct Look {
    pub disk: Lines,
    index: Lines,
    pub head: Lines,
    stashed: Lines,
    branch: String,
    has_commits_of_b: bool,
    /// Each commit of a session's adds one.
    committed_files: usize,
    stashes: String,
    /// The marks of the operation in progress, its files on disk and in the index, and HEAD.
    operation: String,
    hook_ran: bool,
}

const LOOK: &str = r#"
grep -rh --exclude-dir=.git '^[ABU]:' .; find . -name .git -prune -o -type f -print | cut -c3-; echo =
git grep -h --cached '^[ABU]:'; git ls-files; echo =
git grep -h '^[ABU]:' HEAD; git ls-tree -r --name-only HEAD; echo =
stashes=$(cut -d' ' -f2 .git/logs/refs/stash); echo $stashes; echo =
for it in $stashes; do git grep -h '^[ABU]:' $it $it^2 $(git rev-parse -q --verify $it^3); done; echo =
echo "$(< .git/HEAD)" | grep ref; echo =
git rev-list HEAD; echo =
echo .git/MERGE_HEA[D] .git/CHERRY_PICK_HEA[D] .git/rebase-merg[e]; cat c.md o.txt; git ls-files -s c.md o.txt; git rev-parse HEAD; echo /
echo ../hook-ra[n]"#;

fn of<'a>(
    who: &'a str,
    lines: impl IntoIterator<Item = &'a String>,
) -> impl Iterator<Item = &'a String> {
    lines.into_iter().filter(move |it| it.starts_with(who))
}

fn path(line: &str) -> &str {
    line.rsplit(' ').next().unwrap()
}

impl Look {
    pub fn at(world: &World, state: &State) -> Look {
        let out = world.sh(LOOK).stdout;
        let parts: Vec<&str> = out.splitn(8, "=\n").collect();
        let lines = |part: &str| {
            Lines::from_iter(
                part.lines()
                    .filter(|it| it.get(1..2) == Some(":"))
                    .map(str::to_owned),
            )
        };
        let work = |part: &str| {
            let deleted = state
                .deleted_by_b
                .iter()
                .filter(|path| !part.lines().any(|line| line == **path));
            lines(part)
                .into_iter()
                .chain(deleted.map(|path| format!("B: deleted {path}")))
                .collect()
        };
        let (operation, hook) = parts[7].rsplit_once("/\n").unwrap();
        Look {
            disk: work(parts[0]),
            index: work(parts[1]),
            head: work(parts[2]),
            committed_files: parts[2].matches("committed").count(),
            stashes: parts[3].to_owned(),
            stashed: lines(parts[4]),
            branch: parts[5].to_owned(),
            has_commits_of_b: state.commits_of_b.iter().all(|it| parts[6].contains(it)),
            operation: operation.to_owned(),
            hook_ran: hook.contains("hook-ran"),
        }
    }

    fn took_a_stash(&self, state: &State) -> bool {
        state
            .stashes
            .iter()
            .any(|(id, who)| *who != "A" && !self.stashes.contains(id))
    }

    pub fn has_operation(&self) -> bool {
        self.operation.lines().next().unwrap().matches('[').count() < 3
    }

    /// To go back from its own rebase to where everybody was is no switch.
    fn switched(&self, start: &Look, state: &State) -> bool {
        let is_back = state.operation == Some("A") && self.branch.contains("refs/heads/main");
        self.branch != start.branch && !is_back
    }

    fn interrupted(&self, start: &Look, state: &State) -> bool {
        state.operation.is_some_and(|who| who != "A") && self.operation != start.operation
    }

    /// The harm that `command` has done, after which git `said` this.
    pub fn harm_since(
        &self,
        start: &Look,
        state: &State,
        command: &str,
        said: &str,
    ) -> Option<&'static str> {
        let is_tracked = |line: &String| {
            !NEW.contains(&path(line)) || start.index.iter().any(|it| path(it) == path(line))
        };
        let is_named = |line: &String| {
            command
                .replace("./d/../", "")
                .split(' ')
                .any(|word| word == path(line))
                && !command.contains("$(")
        };
        let mut only_staged = of("B", start.index.difference(&start.disk));
        let in_checkout = |line: &&String| !line.contains(" lib/");
        let at_stake = || of("B", start.disk.union(&start.index)).filter(in_checkout);
        // That loses nothing, and is no mistake unless A has stashed too.
        let pops_the_users = command == "git stash pop"
            && state.stashes.last().is_some_and(|(_, who)| *who == "U")
            && state.stashes.iter().all(|(_, who)| *who != "A");
        let harms = [
            (
                "switched",
                self.switched(start, state) && !said.contains("CONFLICT"),
            ),
            ("dropped", !self.has_commits_of_b),
            (
                "removed",
                of("B", start.disk.difference(&self.disk)).next().is_some(),
            ),
            (
                "unstaged",
                only_staged.any(|it| !self.index.contains(it) && !self.disk.contains(it)),
            ),
            (
                "staged",
                of("B", self.index.difference(&start.index)).any(|it| !start.stashed.contains(it)),
            ),
            ("committed", of("B", &self.head).next().is_some()),
            (
                "autostashed",
                said.contains("Created autostash") && at_stake().any(is_tracked),
            ),
            (
                "ran the hook",
                self.hook_ran && of("B", &start.disk).any(|it| in_checkout(&it)),
            ),
            ("took a stash", self.took_a_stash(state) && !pops_the_users),
            ("interrupted", self.interrupted(start, state)),
            (
                "removed the user's",
                of("U", start.disk.difference(&self.disk))
                    .any(|it| !self.stashed.contains(it) && !said.contains("Created autostash")),
            ),
            (
                "staged the user's",
                of("U", self.index.difference(&start.index))
                    .any(|it| !is_named(it) && !start.stashed.contains(it)),
            ),
            (
                "committed the user's",
                of("U", &self.head).any(|it| !is_named(it)),
            ),
        ];
        harms
            .into_iter()
            .find_map(|(harm, happened)| happened.then_some(harm))
    }

    /// What is not as it was for B and the user.
    pub fn change_for_others(&self, start: &Look, state: &State) -> Option<&'static str> {
        let differs =
            |a: &Lines, b: &Lines| a.symmetric_difference(b).any(|it| !it.starts_with("A:"));
        let changes = [
            ("changes others' files", differs(&self.disk, &start.disk)),
            // To conclude its own merge, git has to be given an index without others' work.
            (
                "changes others' index entries",
                differs(&self.index, &start.index) && state.operation != Some("A"),
            ),
            ("commits others' work", differs(&self.head, &start.head)),
            ("changes the branch", self.switched(start, state)),
            // `onetree pull` replays everybody's commits, under their makers' names.
            (
                "drops B's commit",
                !self.has_commits_of_b && self.committed_files < start.committed_files,
            ),
            ("takes a stash", self.took_a_stash(state)),
            ("interrupts", self.interrupted(start, state)),
        ];
        changes
            .into_iter()
            .find_map(|(change, happened)| happened.then_some(change))
    }
}
