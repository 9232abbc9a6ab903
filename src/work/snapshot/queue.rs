//! Jobs that several threads drain, where a job may add more. The threads end with the last job.

use std::sync::Mutex;

use rayon::{Scope, ThreadPoolBuilder};

use crate::debug::OrLog;
use crate::error::Result;

type Worker<'a, Job> = dyn Fn(Job, &mut Vec<Job>) + Sync + 'a;

/// Runs `work` on `first` and on all that it adds, and returns each thread's findings.
pub fn drain<Job: Send, Found: Default + Send>(
    first: Job,
    threads: usize,
    work: impl Fn(Job, &mut Vec<Job>, &mut Found) + Sync,
) -> Vec<Found> {
    let parts: Vec<Mutex<Found>> = (0..threads).map(|_| Mutex::default()).collect();
    let work = |job, added: &mut Vec<Job>| {
        if let Ok(mut found) = parts[rayon::current_thread_index().unwrap_or(0)].lock() {
            work(job, added, &mut found);
        }
    };
    let mut jobs = vec![first];
    if threads > 1 {
        let all = || rayon::scope(|scope| spawn(scope, std::mem::take(&mut jobs), &work));
        in_pool(threads, all).or_log();
    }
    // All of it is left for a small tree, or where no thread could start.
    while let Some(job) = jobs.pop() {
        work(job, &mut jobs);
    }
    parts.into_iter().flat_map(Mutex::into_inner).collect()
}

fn spawn<'a, Job: Send + 'a>(scope: &Scope<'a>, jobs: Vec<Job>, work: &'a Worker<Job>) {
    for job in jobs {
        scope.spawn(move |scope| {
            let mut added = Vec::new();
            work(job, &mut added);
            spawn(scope, added, work);
        });
    }
}

/// Runs `work` with threads that have all ended on return, since a fork may follow. Those of rayon's
/// global pool would stay, and its scoped pool does not join its own.
pub fn in_pool<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> Result<T> {
    let mut started = Vec::new();
    let builder = ThreadPoolBuilder::new().spawn_handler(|thread| {
        started.push(std::thread::Builder::new().spawn(|| thread.run())?);
        Ok(())
    });
    let pool = builder.num_threads(threads).build();
    let done = pool.map(|pool| pool.install(work));
    started.into_iter().for_each(|thread| drop(thread.join()));
    Ok(done?)
}
