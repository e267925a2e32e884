//! The designs in `tests/cases`.

use std::fs;
use std::path::Path;

use gdt_core::load::load_text;

/// The name and text of each, sorted.
pub fn all() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let folders = ["single", "team"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let paths = folders
        .into_iter()
        .flatten()
        .map(|file| file.unwrap().path());
    let mut cases: Vec<_> = paths
        .map(|path| {
            (
                path.display().to_string(),
                fs::read_to_string(path).unwrap(),
            )
        })
        .collect();
    cases.sort();
    assert!(cases.len() > 50);
    cases
}

#[test]
fn every_case_loads() {
    for (name, text) in all() {
        let loaded = load_text(&text);
        assert!(loaded.design.is_some(), "{name}: {:#?}", loaded.diagnostics);
    }
}
