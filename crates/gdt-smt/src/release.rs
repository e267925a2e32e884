//! Z3's releases, and how far each is trusted.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release([u32; 3]);

impl Release {
    /// The one that `gdt setup` installs.
    pub const PINNED: Release = Release([5, 5, 0]);
    /// Debian 12's. No test runs an older one, so gdt does not either.
    pub const OLDEST: Release = Release([4, 8, 12]);

    /// From a version such as `Z3 5.5.0`. What is no number counts as 0.
    pub fn of(version: &str) -> Self {
        let mut numbers = version.trim_start_matches("Z3 ").split('.');
        Release([(); 3].map(|()| numbers.next().and_then(|n| n.parse().ok()).unwrap_or(0)))
    }

    /// Whether the tests hold its quantifier elimination to brute force.
    pub fn eliminates_soundly(self) -> bool {
        [Self::PINNED, Self::OLDEST].contains(&self)
    }
}
