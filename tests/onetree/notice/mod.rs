//! The notice: the matcher on real and generated output, and the line as sessions get it.

mod captured;
mod line;
mod matcher;
mod seeded;

use std::cell::Cell;
use std::path::PathBuf;

use onetree::internal::{self as notice, Listener, OutputContext, RepoPath, Script, Stream};

use crate::common::World;

/// Files on disk, to match output against through the library.
struct Tree {
    world: World,
    tracked: Vec<String>,
    /// How often git's paths were asked for.
    looks: Cell<usize>,
}

impl Tree {
    fn new(tracked: &[&str]) -> Self {
        let world = World::unborn(&[]);
        tracked.iter().for_each(|path| world.save(path, ""));
        let tracked = tracked.iter().map(|path| (*path).to_owned()).collect();
        Self {
            world,
            tracked,
            looks: Cell::new(0),
        }
    }

    fn root(&self) -> &str {
        self.world.repo.to_str().unwrap()
    }

    /// Those of `foreign` that `output` names, when `command` printed it in `folder`.
    fn named(
        &self,
        folder: &str,
        command: &str,
        output: impl AsRef<[u8]>,
        foreign: &[&str],
    ) -> Vec<String> {
        let folder: PathBuf = self.world.repo.join(folder).components().collect();
        let context = OutputContext {
            root: &self.world.repo,
            folder: &folder,
            script: Some(&Script::parse(command, &folder)),
            tracked: &|visit| {
                self.looks.set(self.looks.get() + 1);
                self.tracked.iter().for_each(|path| visit(path.as_bytes()));
            },
        };
        let named = notice::named(
            output.as_ref(),
            foreign.iter().map(|path| path.as_bytes()),
            &context,
        );
        named
            .iter()
            .map(|path| path.as_bstr().to_string())
            .collect()
    }

    /// What a listener keeps of these reads.
    fn heard<'a>(
        &self,
        foreign: &[&str],
        reads: impl IntoIterator<Item = (Stream, &'a [u8])>,
    ) -> Vec<u8> {
        let mut listener = Listener::new(&self.world.repo, || paths(foreign));
        for (stream, bytes) in reads {
            listener.feed(stream, bytes);
        }
        listener.finish()
    }
}

fn paths(paths: &[&str]) -> Vec<RepoPath> {
    paths
        .iter()
        .map(|path| RepoPath::new(*path).unwrap())
        .collect()
}
