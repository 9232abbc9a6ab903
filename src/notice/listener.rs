//! Hears any amount of output in bounded memory, and keeps what a notice can be made from.
//!
//! Which paths matter is known only when the command ends, so the start and the end of the output
//! are kept whole. What lies between is filtered on a second thread, as late as possible, for the paths
//! known by then. So a file is missed only if it is named nowhere but in the middle, and its write
//! was recorded more than [`limits::NOTICE_END_BYTES`] of output later.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use super::line_filter::{CUT, LineFilter, SEAM};
use crate::limits;
use crate::path::RepoPath;
use crate::process::Stream;

const BLOCK: usize = 512 << 10;

/// How many blocks are kept at each end.
const KEPT_BLOCKS: usize = limits::NOTICE_END_BYTES / BLOCK;

/// The longest unfinished line that waits for its end while the other stream goes on.
const LONGEST_WAIT: usize = 64 << 10;

pub struct Listener<'a> {
    root: &'a Path,
    foreign: Box<dyn FnMut() -> Vec<RepoPath> + 'a>,
    /// The unfinished line of stdout and of stderr.
    waiting: [Vec<u8>; 2],
    /// The stream whose overlong line the blocks end in.
    open: Option<Stream>,
    head: Vec<Vec<u8>>,
    tail: VecDeque<Vec<u8>>,
    current: Vec<u8>,
    /// How many blocks have left the tail.
    passed: usize,
    /// Whether the last of those ended in the middle of a line.
    tail_is_cut: bool,
    /// Made once there is a path to look for. It is here while no worker has it.
    filter: Option<LineFilter>,
    worker: Option<Worker>,
    /// Until there is a worker, the block to use again.
    unused: Option<Vec<u8>>,
}

struct Worker {
    jobs: SyncSender<(Vec<RepoPath>, Vec<u8>)>,
    spare: Receiver<Vec<u8>>,
    thread: JoinHandle<LineFilter>,
}

impl<'a> Listener<'a> {
    /// `foreign` gives other sessions' paths as of now, and may leave out those that it gave before.
    /// It is called only for a long output, about once a megabyte.
    pub fn new(root: &'a Path, foreign: impl FnMut() -> Vec<RepoPath> + 'a) -> Self {
        Self {
            root,
            foreign: Box::new(foreign),
            waiting: Default::default(),
            open: None,
            head: Vec::new(),
            tail: VecDeque::new(),
            current: Vec::new(),
            passed: 0,
            tail_is_cut: false,
            filter: None,
            worker: None,
            unused: None,
        }
    }

    /// The two streams are merged by whole lines, in the order in which they came. An empty piece
    /// ends the second thread until it is needed again, as [`crate::process::Tap`] asks.
    pub fn feed(&mut self, stream: Stream, bytes: &[u8]) {
        if bytes.is_empty() {
            return self.join();
        }
        let mut waiting = std::mem::take(&mut self.waiting[stream as usize]);
        let (mut lines, mut rest) =
            bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1));
        if waiting.len() + rest.len() > LONGEST_WAIT {
            (lines, rest) = (bytes, &[]);
        }
        if !lines.is_empty() {
            self.append(stream, &waiting, lines);
            waiting.clear();
        }
        waiting.extend_from_slice(rest);
        self.waiting[stream as usize] = waiting;
    }

    fn join(&mut self) {
        if let Some(Worker { jobs, thread, .. }) = self.worker.take() {
            drop(jobs);
            self.filter = thread.join().ok();
        }
    }

    /// The streams that stand in the middle of a line.
    pub fn unfinished(&self) -> impl Iterator<Item = Stream> {
        [Stream::Stdout, Stream::Stderr]
            .into_iter()
            .filter(|stream| {
                self.open == Some(*stream) || !self.waiting[*stream as usize].is_empty()
            })
    }

    /// The output, or as much of a long one as can name a file, for [`super::named`].
    pub fn finish(mut self) -> Vec<u8> {
        let waiting = std::mem::take(&mut self.waiting);
        let mut streams = [Stream::Stdout, Stream::Stderr];
        streams.sort_by_key(|stream| self.open != Some(*stream));
        for stream in streams {
            self.append(stream, &waiting[stream as usize], b"");
        }
        if self.head.is_empty() {
            return self.current;
        }
        let ends_line = |block: Option<&Vec<u8>>| block.is_some_and(|block| block.ends_with(b"\n"));
        let mut middle = Vec::new();
        if self.passed > 0 {
            if !ends_line(self.head.last()) {
                middle.extend([CUT, b"\n"].concat());
            }
            self.join();
            if let (Some(mut filter), Some(next)) = (self.filter.take(), self.tail.front()) {
                filter.watch((self.foreign)());
                filter.pass(&next[..next.len().min(2 * SEAM)]);
                middle.extend(filter.into_lines());
            }
            if self.tail_is_cut {
                middle.extend(CUT);
            }
        }
        let parts: Vec<Vec<u8>> = self
            .head
            .into_iter()
            .chain([middle])
            .chain(self.tail)
            .chain([self.current])
            .collect();
        let mut all = Vec::with_capacity(parts.iter().map(Vec::len).sum());
        // Each part is freed as it is copied.
        parts.into_iter().for_each(|part| all.extend(part));
        all
    }

    fn append(&mut self, stream: Stream, start: &[u8], rest: &[u8]) {
        let Some(last) = rest.last().or(start.last()) else {
            return;
        };
        if self.open.is_some_and(|open| open != stream) {
            self.current.push(b'\n');
        }
        self.open = (*last != b'\n').then_some(stream);
        self.current.extend_from_slice(start);
        for piece in rest.chunks(LONGEST_WAIT) {
            if self.current.len() >= BLOCK {
                self.next_block();
            }
            self.current.extend_from_slice(piece);
        }
    }

    /// Closes the current block at the end of a line, if one is near.
    fn next_block(&mut self) {
        let spare = self
            .worker
            .as_ref()
            .and_then(|worker| worker.spare.try_recv().ok())
            .or(self.unused.take());
        let mut next = spare.unwrap_or_else(|| Vec::with_capacity(BLOCK + 2 * LONGEST_WAIT));
        next.clear();
        let near = self.current.len() - LONGEST_WAIT;
        if let Some(end) = memchr::memrchr(b'\n', &self.current[near..]) {
            next.extend(self.current.drain(near + end + 1..));
        }
        let block = std::mem::replace(&mut self.current, next);
        if self.head.len() < KEPT_BLOCKS {
            return self.head.push(block);
        }
        self.tail.push_back(block);
        if self.tail.len() > KEPT_BLOCKS
            && let Some(oldest) = self.tail.pop_front()
        {
            self.filter(oldest);
        }
    }

    fn filter(&mut self, block: Vec<u8>) {
        let paths = if self.passed.is_multiple_of(2) {
            (self.foreign)()
        } else {
            Vec::new()
        };
        if self.worker.is_none() && self.filter.is_none() && !paths.is_empty() {
            let mut filter = LineFilter::new(self.root.to_owned());
            match self.head.last() {
                // A path may span the end of the head.
                Some(last) if self.passed == 0 => filter.pass(last),
                _ if self.tail_is_cut => filter.pass(CUT),
                _ => {}
            }
            self.filter = Some(filter);
        }
        if let Some(filter) = self.filter.take() {
            self.worker = Worker::start(filter);
        }
        self.passed += 1;
        self.tail_is_cut = !block.ends_with(b"\n");
        match &self.worker {
            Some(worker) => drop(worker.jobs.send((paths, block))),
            None => self.unused = Some(block),
        }
    }
}

impl Worker {
    fn start(mut filter: LineFilter) -> Option<Self> {
        let (jobs, queue) = mpsc::sync_channel::<(Vec<RepoPath>, Vec<u8>)>(2);
        let (done, spare) = mpsc::channel();

        let work = move || {
            for (paths, block) in queue {
                filter.watch(paths);
                filter.pass(&block);
                let _ = done.send(block);
            }
            filter
        };
        let thread = thread::Builder::new().spawn(work).ok()?;
        Some(Self {
            jobs,
            spare,
            thread,
        })
    }
}
