//! Running out of memory ends gdt with exit 3 and the limit's name, not with an abort or a kill.

use std::alloc::{GlobalAlloc, Layout};
use std::io::{Cursor, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use gdt_engine::internal::core::limits::is_tentative;
use gdt_engine::internal::smt::memory::{self, Limit};
use mimalloc::MiMalloc;

use crate::Exit;

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// How the standard library's panics begin when a thread cannot have its stack.
const NO_STACK: [&str; 3] = [
    "failed to spawn thread",
    "failed to allocate an alternative stack",
    "failed to set up alternative stack guard page",
];

static WANTS_JSON: AtomicBool = AtomicBool::new(false);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// The system's allocator is slow off the main thread, and all the work is on large stacks.
#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// Stable Rust has no other hook for an allocation that fails.
struct Allocator;

// SAFETY: each call goes unchanged to `MiMalloc`, and `granted` does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() && !is_tentative() {
        end("out of memory", memory::address_limit());
    }
    block
}

/// Linux grants pages that it does not have, and later kills without a word. This stops short of that.
pub fn watch(wants_json: bool) {
    WANTS_JSON.store(wants_json, Relaxed);
    let look = || {
        loop {
            thread::sleep(LOOK_EVERY);
            let Some(limit) = memory::resident_limit() else {
                return;
            };
            if memory::resident() > limit.bytes / 10 * 9 {
                end("out of memory", Some(limit));
            }
        }
    };
    thread::spawn(look);
}

pub fn is_about_a_stack(panic: &str) -> bool {
    NO_STACK.iter().any(|start| panic.starts_with(start))
}

pub fn end_for_a_stack() -> ! {
    match memory::address_limit() {
        None => end("no thread can start (see `ulimit -u`)", None),
        limit => end("out of memory for a thread's stack", limit),
    }
}

/// It neither allocates nor takes a lock, which the caller may hold.
#[cold]
fn end(cause: &str, limit: Option<Limit>) -> ! {
    if IS_ENDING.swap(true, Relaxed) {
        loop {
            thread::sleep(LOOK_EVERY);
        }
    }
    let say = |stream, before: &str, after: &str| {
        let mut text = Cursor::new([0; 512]);
        let _ = match limit {
            Some(limit) => writeln!(text, "{before}{cause}: reached {limit}{after}"),
            None => writeln!(text, "{before}{cause}: the system grants no more{after}"),
        };
        let _ = rustix::io::write(stream, &text.get_ref()[..text.position() as usize]);
    };
    say(rustix::stdio::stderr(), "error: ", "");
    if WANTS_JSON.load(Relaxed) {
        let (before, after) = (
            r#"{ "verdict": "unknown", "error": ""#,
            r#"", "diagnostics": [] }"#,
        );
        say(rustix::stdio::stdout(), before, after);
    }
    std::process::exit(Exit::Undecided as i32)
}
