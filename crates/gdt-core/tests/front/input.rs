//! A file as editors save it and as people paste it gives the clean file's design.

use gdt_core::load::{NoImports, load};

use crate::cases;
use crate::support::{design, error_codes, summary};

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes_of)
        .collect()
}

fn in_code(text: &str, replacements: &[(&str, &str)]) -> Vec<u8> {
    let lines = text.split_inclusive('\n').map(|line| {
        let replace = |line: String, (from, to): &(&str, &str)| line.replace(from, to);
        match line.starts_with("//") {
            true => line.to_owned(),
            false => replacements.iter().fold(line.to_owned(), replace),
        }
    });
    lines.collect::<String>().into_bytes()
}

#[test]
fn every_form_of_every_case_is_read_alike() {
    #[rustfmt::skip]
    let symbols = [
        ("<==>", "⇔"), ("==>", "⇒"), ("=>", "⇒"), ("&&", "∧"), ("||", "∨"), ("<=", "≤"), (">=", "≥"),
        ("!=", "≠"), ("!", "¬"), ("forall ", "∀"), ("exists ", "∃"), ("'", "′"), ("-", "−"),
    ];
    for (name, text) in cases::all() {
        let clean = summary(&design(&text));
        let forms = [
            format!("\u{feff}{text}").into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            text.trim_end().as_bytes().to_vec(),
            utf16(&text, u16::to_le_bytes),
            utf16(&text, u16::to_be_bytes),
            in_code(
                &text,
                &[
                    ("  ", "\t"),
                    (" ", "\u{a0}"),
                    (";", ";\u{200b}"),
                    ("'", "’"),
                ],
            ),
            in_code(&text, &symbols),
        ];
        for (form, bytes) in forms.iter().enumerate() {
            let loaded = load("form.gdt", bytes, &NoImports);
            let read = loaded.design.as_ref().map(summary);
            assert_eq!(
                read.as_ref(),
                Some(&clean),
                "{name}, form {form}: {:?}",
                loaded.diagnostics
            );
        }
    }
}

#[test]
fn names_in_any_script_are_normalised() {
    let design = design("environment { var cafe\u{301}, 位置, δ_1: int; init café < 位置 + δ_1; }");
    let names: Vec<_> = design.variables.iter().map(|v| &*v.name.text).collect();
    assert_eq!(names, ["café", "位置", "δ_1"]);
}

#[test]
fn bytes_that_are_not_text_matter_only_outside_comments() {
    let read = |bytes: &[u8]| load("latin1.gdt", bytes, &NoImports);
    let commented = read(b"// caf\xe9\nconst A: int = 1;");
    assert!(commented.design.is_some() && commented.diagnostics[0].code == "W0004");
    assert_eq!(error_codes(&read(b"const caf\xe9: int = 1;")), ["E0001"]);
    assert_eq!(error_codes(&read(b"c\0o\0n\0s\0t\0")), ["E0001"]);
}
