//! Threads whose stacks have room for the deepest design that the limits allow.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::{panic, thread};

use crate::{Error, ErrorKind};

/// Address space only: pages are touched as they are needed.
const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static HAS_LARGE_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs the job on this thread if its stack is large, else on a new one.
pub fn with_large_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    if HAS_LARGE_STACK.get() {
        return job();
    }
    thread::scope(|scope| {
        let running = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || {
                HAS_LARGE_STACK.set(true);
                job()
            })
            .expect("failed to spawn thread");
        (running.join()).unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}

/// A pool of `jobs` threads with large stacks; by default, one for each core.
pub fn thread_pool(jobs: Option<NonZeroUsize>) -> Result<rayon::ThreadPool, Error> {
    let jobs = jobs.or_else(|| thread::available_parallelism().ok());
    rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(1, NonZeroUsize::get))
        .stack_size(STACK_BYTES)
        .start_handler(|_| HAS_LARGE_STACK.set(true))
        .build()
        .map_err(|cause| Error::new(ErrorKind::Memory, format!("cannot start threads: {cause}")))
}
