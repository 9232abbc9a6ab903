//! Two identical checkouts: onetree commits in one, and git in the other.

use super::assert_sound;
use crate::common::{Out, Run, World};

const DATES: [(&str, &str); 2] = [
    ("GIT_AUTHOR_DATE", "1700000000 +0530"),
    ("GIT_COMMITTER_DATE", "2023-11-15T01:02:03-08:00"),
];

/// All that a commit changes.
const STATE: &str = r#"
    git rev-parse -q --verify HEAD && git cat-file commit HEAD
    for ref in HEAD $(git symbolic-ref -q HEAD); do
        git log -g --date=raw --format='%H %gd %gn %ge %gs' "$ref" -- 2>/dev/null
    done
    git ls-files --stage -v
    git status --porcelain -uall
    git write-tree
"#;

pub struct Twins {
    pub ours: World,
    pub gits: World,
    /// Shell text that comes before every later step, such as a `cd`.
    prelude: String,
}

impl Twins {
    /// After a first commit of `f` and `dir/g`, and then `setup`.
    pub fn new(setup: &str) -> Self {
        Self::init(&[], setup)
    }

    pub fn init(arguments: &[&str], setup: &str) -> Self {
        let twins = Self::unborn(arguments);
        twins.both(&format!(
            "mkdir dir; echo 1 >f; echo 2 >dir/g; git add .; git commit -qm start\n{setup}"
        ));
        twins
    }

    pub fn unborn(arguments: &[&str]) -> Self {
        Self {
            ours: World::unborn(arguments),
            gits: World::unborn(arguments),
            prelude: String::new(),
        }
    }

    pub fn with_prelude(self, prelude: &str) -> Self {
        Self {
            prelude: format!("{prelude}\n"),
            ..self
        }
    }

    pub fn sh(&self, world: &World, text: &str) -> Out {
        let text = format!("{}{text}", self.prelude);
        world
            .session("A")
            .command("bash")
            .envs(DATES)
            .args(["-c", &text])
            .out()
    }

    #[track_caller]
    pub fn both(&self, text: &str) {
        for world in [&self.ours, &self.gits] {
            self.sh(world, &format!("set -e\n{text}")).ok();
        }
    }

    fn attempt(&self, change: &str, flags: &str) -> (Out, Out) {
        let change = onetree::internal::shell_word(change);
        self.sh(&self.ours, &format!("onetree run -c {change}"))
            .ok();
        self.sh(&self.gits, &format!("sh -c {change}")).ok();
        (
            self.sh(&self.ours, &format!("onetree commit --take . {flags}")),
            self.sh(&self.gits, &format!("git add -A && git commit {flags}")),
        )
    }

    /// Both commit `change`, with the same result down to the commit's id.
    #[track_caller]
    pub fn agree_on(&self, change: &str, flags: &str) -> &Self {
        let (ours, gits) = self.attempt(change, flags);
        gits.ok();
        ours.ok();
        assert_eq!(
            self.sh(&self.ours, STATE).stdout,
            self.sh(&self.gits, STATE).stdout,
            "{change}; {flags}"
        );
        assert_sound(&self.ours);
        self
    }

    #[track_caller]
    pub fn agree(&self, change: &str) -> &Self {
        self.agree_on(change, "-m change")
    }

    /// Neither commits `change`, and onetree stages nothing. Returns what it said.
    #[track_caller]
    pub fn refuse(&self, change: &str, flags: &str) -> Out {
        let recorded = || {
            self.sh(&self.ours, "git rev-parse HEAD; git ls-files --stage")
                .stdout
        };
        let before = recorded();
        let (ours, gits) = self.attempt(change, flags);
        assert!(!gits.status.success(), "{gits:#?}");
        assert_eq!(recorded(), before, "{ours:#?}");
        assert_sound(&self.ours);
        ours.code(1)
    }
}
