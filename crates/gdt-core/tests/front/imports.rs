use std::io;

use gdt_core::load::{Imports, Loaded, load};

use crate::support::error_codes;

struct Files(&'static [(&'static str, &'static str)]);

impl Imports for Files {
    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let found = self.0.iter().find(|file| file.0 == name.replace('\\', "/"));
        Ok(found.ok_or(io::ErrorKind::NotFound)?.1.into())
    }
}

fn load_first(files: &'static [(&str, &str)]) -> Loaded {
    load(files[0].0, files[0].1.as_bytes(), &Files(files))
}

#[test]
fn a_diamond_is_read_once_and_a_library_may_have_unused_parts() {
    let loaded = load_first(&[
        (
            "main",
            r#"import "lib/a"; import "lib/b"; agent A { behaviour { use a(); } }"#,
        ),
        ("lib/a", r#"import "base"; tree a() { check LIMIT > 0; }"#),
        (
            "lib/b",
            r#"import "base"; tree b() { action spare { post true; } skip; }"#,
        ),
        (
            "lib/base",
            "const LIMIT: int = 3; environment { var idle: bool; }",
        ),
    ]);
    assert_eq!(loaded.diagnostics, []);
    assert_eq!(loaded.sources.files().len(), 4);
    assert_eq!(loaded.design.unwrap().consts.len(), 1);
}

#[test]
fn a_cycle_is_spelled_out() {
    let loaded = load_first(&[("a", r#"import "b";"#), ("b", r#"import "a";"#)]);
    assert_eq!(error_codes(&loaded), ["E0004"]);
    assert_eq!(loaded.diagnostics[0].notes, ["`a` imports `b` imports `a`"]);
}

#[test]
fn a_missing_file_is_one_error() {
    let loaded = load_first(&[(
        "a",
        r#"import "b"; agent A { behaviour { use from_b(); } }"#,
    )]);
    assert_eq!(error_codes(&loaded), ["E0003"]);
}

#[test]
fn one_message_may_point_into_two_files() {
    let loaded = load_first(&[
        ("a", r#"import "b"; const N: int = 1;"#),
        ("b", "const N: int = 2;"),
    ]);
    let labels = loaded.diagnostics[0].labels.iter();
    let files: Vec<_> = labels
        .map(|l| &*loaded.sources.file(l.span.file).name)
        .collect();
    assert_eq!(files, ["a", "b"]);
}
