//! A stack of jobs that several threads drain, where a job may add more.
//!
//! Last in, first out: the walk stays depth-first, so few folders are open at once.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

/// Runs `work` on `first` and on all that it adds, and returns each thread's findings.
pub fn drain<Job: Send, Found: Default + Send>(
    first: Job,
    threads: usize,
    work: impl Fn(Job, &mut Vec<Job>, &mut Found) + Sync,
) -> Vec<Found> {
    let queue = Queue {
        state: Mutex::new(State {
            jobs: vec![first],
            busy: 0,
            waiting: 0,
        }),
        changed: Condvar::new(),
    };
    let worker = || {
        let mut found = Found::default();
        while let Some((job, mut turn)) = queue.next() {
            work(job, &mut turn.added, &mut found);
        }
        found
    };
    thread::scope(|scope| {
        // A thread that cannot start leaves more for the others.
        let helpers: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, worker).ok())
            .collect();
        let mut all = vec![worker()];
        for helper in helpers {
            all.push(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        all
    })
}

struct Queue<Job> {
    state: Mutex<State<Job>>,
    changed: Condvar,
}

struct State<Job> {
    jobs: Vec<Job>,
    busy: usize,
    waiting: usize,
}

impl<Job> Queue<Job> {
    fn lock(&self) -> MutexGuard<'_, State<Job>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next(&self) -> Option<(Job, Turn<'_, Job>)> {
        let mut state = self.lock();
        loop {
            if let Some(job) = state.jobs.pop() {
                state.busy += 1;
                return Some((
                    job,
                    Turn {
                        queue: self,
                        added: Vec::new(),
                    },
                ));
            }
            if state.busy == 0 {
                return None;
            }
            state.waiting += 1;
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
    }
}

/// One job in progress. It ends on drop, so that a panic cannot leave the others waiting.
struct Turn<'a, Job> {
    queue: &'a Queue<Job>,
    added: Vec<Job>,
}

impl<Job> Drop for Turn<'_, Job> {
    fn drop(&mut self) {
        let mut state = self.queue.lock();
        state.jobs.append(&mut self.added);
        state.busy -= 1;
        // Waking nobody would still cost a system call.
        if state.waiting > 0 && (state.busy == 0 || !state.jobs.is_empty()) {
            self.queue.changed.notify_all();
        }
    }
}
