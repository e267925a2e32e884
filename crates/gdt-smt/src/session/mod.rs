//! A conversation with Z3 in SMT-LIB.

#[cfg(feature = "z3-crate")]
pub(crate) mod in_process;
pub(crate) mod process;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How long a wait goes on before it looks for a cancellation.
const CANCEL_LATENCY: Duration = Duration::from_millis(50);
/// Stands for "no limit", and can still be added to an `Instant`.
const LONGEST_WAIT: Duration = Duration::from_secs(1 << 30);

/// After a [`Failure`] a session must be dropped, which stops its solver.
pub(crate) trait Session: Send {
    /// Runs `set-option` commands, at the latest before the next exchange.
    fn configure(&mut self, options: &str, deadline: Deadline) -> Result<(), Failure>;

    /// Runs the commands and returns all that they print.
    fn exchange(&mut self, commands: &[&str], deadline: Deadline) -> Result<String, Failure>;
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("the solver ran out of time")]
    Timeout,
    #[error("the query was cancelled")]
    Cancelled,
    #[error("the solver ran out of memory{}", crate::memory::reached())]
    OutOfMemory,
    #[error("the solver stopped ({0})")]
    Stopped(String),
    #[error("the solver gave an unexpected answer: {}", excerpt(.0))]
    Garbage(String),
    #[error("the solver could not be run: {0}")]
    Io(#[from] std::io::Error),
}

/// Whether Z3, or the C++ library under it, says so.
pub(crate) fn is_out_of_memory(output: &str) -> bool {
    output.contains("out of memory") || output.contains("bad_alloc")
}

/// The start of a solver's output, quoted so that it is safe to print.
pub(crate) fn excerpt(output: &str) -> String {
    format!("{:?}", output.trim().chars().take(400).collect::<String>())
}

#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    end: Instant,
    cancelled: &'a AtomicBool,
}

impl<'a> Deadline<'a> {
    pub fn after(time: Duration, cancelled: &'a AtomicBool) -> Self {
        let end = Instant::now() + time.min(LONGEST_WAIT);
        Deadline { end, cancelled }
    }

    fn left(self) -> Duration {
        self.end.saturating_duration_since(Instant::now())
    }

    /// The end of the first of so many equal parts of the time that is left.
    pub fn share(self, parts: u32) -> Self {
        Self::after(self.left() / parts, self.cancelled)
    }

    /// How long to wait before asking again, unless it is time to give up.
    pub fn next_wait(self) -> Result<Duration, Failure> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Failure::Cancelled);
        }
        match self.left() {
            Duration::ZERO => Err(Failure::Timeout),
            left => Ok(left.min(CANCEL_LATENCY)),
        }
    }
}
