//! The scan, with real `git status` as the oracle.

mod cases;
mod oracle;
mod seeded;

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use onetree::internal::{Checkout, Copies, Images, Repo, RepoPath, Snapshot};

use crate::common::{World, wait_until};

struct Scanner {
    world: World,
    images: Images,
    cache: PathBuf,
}

impl Scanner {
    fn new(files: &[(&str, &str)]) -> Self {
        Self::of(World::new(files))
    }

    /// The scan runs in this process, so the settings of whoever runs the tests are overridden.
    fn of(world: World) -> Self {
        world.sh("git config core.excludesFile ~/ignore && git config core.attributesFile ~/attributes \
                  && git config core.autocrlf false").ok();
        let state = world.state_dir();
        Self {
            images: Images::new(state.join("images"), None),
            cache: state.join("scan"),
            world,
        }
    }

    #[track_caller]
    fn sh(&self, text: &str) {
        self.world.sh(&format!("set -e; {text}")).ok();
    }

    #[track_caller]
    fn take(&self, copies: Copies) -> Snapshot {
        let repo = Repo::open(&Checkout::at(&self.world.repo).unwrap()).unwrap();
        Snapshot::take(&repo, &self.images, &self.cache, copies).unwrap()
    }

    /// The changed paths, which must come out the same from a fresh look and from the caches.
    #[track_caller]
    fn changed(&self) -> Vec<String> {
        let first = self.take(Copies::Save);
        self.settle();
        assert_eq!(self.take(Copies::Save), first);
        assert_eq!(self.take(Copies::Save), first);
        first.files.keys().map(ToString::to_string).collect()
    }

    /// Lets the file clock move on, and dates the index later, so that stat data is trusted.
    fn settle(&self) {
        let start = SystemTime::now();
        wait_until("the file clock has moved on", || {
            start.elapsed().unwrap() > Duration::from_millis(25)
        });
        if let Ok(index) = File::open(self.world.repo.join(".git/index")) {
            index.set_modified(start + Duration::from_secs(2)).unwrap();
        }
    }
}

fn path(text: &str) -> RepoPath {
    RepoPath::new(text).unwrap()
}
