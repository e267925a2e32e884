//! Where gdt keeps things for one user.

use std::path::PathBuf;

/// The value of an environment variable that is set and not empty.
pub(crate) fn path_from(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}

/// `GDT_CACHE_DIR`, or `gdt` in the user's cache folder.
pub fn default_cache_dir() -> Option<PathBuf> {
    path_from("GDT_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("gdt")))
}

/// `GDT_DATA_DIR`, or `gdt` in the user's data folder.
pub(crate) fn data_dir() -> Option<PathBuf> {
    path_from("GDT_DATA_DIR").or_else(|| Some(dirs::data_dir()?.join("gdt")))
}
