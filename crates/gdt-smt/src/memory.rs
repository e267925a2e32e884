//! The limits that the system puts on this process's memory, and so on a solver's.

use std::fmt;
use std::fs::read_to_string;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

const FALLBACK_MEMORY: usize = 2 << 30;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub name: &'static str,
    pub bytes: u64,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, {} MB", self.name, self.bytes >> 20)
    }
}

/// The least of the limits past which memory is refused. Asking allocates nothing.
pub fn address_limit() -> Option<Limit> {
    let limits = [
        (Resource::As, "the limit on address space (`ulimit -v`)"),
        (Resource::Data, "the limit on data (`ulimit -d`)"),
    ];
    let set = limits.into_iter().filter_map(|(resource, name)| {
        let bytes = getrlimit(resource).current?;
        Some(Limit { name, bytes })
    });
    set.min_by_key(|limit| limit.bytes)
}

/// The least of the limits on resident memory, past which Linux kills a process.
pub fn resident_limit() -> Option<Limit> {
    let machine = kilobytes("/proc/meminfo", "MemAvailable:").map(|free| Limit {
        name: "the machine's free memory",
        bytes: free + resident(),
    });
    let group = control_group_limit().map(|bytes| Limit {
        name: "the control group's limit on memory",
        bytes,
    });
    (machine.into_iter().chain(group)).min_by_key(|limit| limit.bytes)
}

/// What one solver may take. Past it the solver stops by itself, before Linux kills any process.
pub(crate) fn solver_limit() -> Option<Limit> {
    resident_limit().map(|limit| Limit {
        name: "the half of the free memory that a solver may take",
        bytes: limit.bytes / 2,
    })
}

/// The limit that a solver has most likely met, as the end of a sentence.
pub(crate) fn reached() -> String {
    let limits = address_limit().into_iter().chain(solver_limit());
    let least = limits.min_by_key(|limit| limit.bytes);
    least.map_or(String::new(), |limit| format!(": reached {limit}"))
}

/// The bytes that this process has in memory, or 0 if the system does not say.
pub fn resident() -> u64 {
    kilobytes("/proc/self/status", "VmRSS:").unwrap_or(0)
}

/// Half of what this process may still take.
pub fn default_memory() -> usize {
    let mapped = kilobytes("/proc/self/status", "VmSize:").unwrap_or(0);
    let addresses = address_limit().map(|limit| limit.bytes.saturating_sub(mapped));
    let pages = resident_limit().map(|limit| limit.bytes);
    let least = addresses.into_iter().chain(pages).min();
    least.map_or(FALLBACK_MEMORY, |bytes| (bytes / 2) as usize)
}

/// In bytes, a field that the file gives in kilobytes.
fn kilobytes(file: &str, field: &str) -> Option<u64> {
    let text = read_to_string(file).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(field))?;
    let count: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    count.checked_mul(1024)
}

/// The least limit of this process's group and of those around it.
fn control_group_limit() -> Option<u64> {
    let groups = read_to_string("/proc/self/cgroup").ok()?;
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let limits = Path::new(group).ancestors().filter_map(|group| {
        let file = Path::new("/sys/fs/cgroup").join(group).join("memory.max");
        read_to_string(file).ok()?.trim().parse().ok()
    });
    limits.min()
}
