//! The designs in `tests/cases`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gdt_core::codes;
use gdt_core::load::load_text;
use gdt_core::source::FileId;
use gdt_core::syntax::lexer::lex;

use crate::support::{error_codes, messages, summary};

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

/// Text for a mutation to insert.
const PIECES: &str = "' ( ) { } [ ] ; , . .. := = == => ==> :: : - ! * + in if then else forall \
    old size 0 1.5 {} x goal lazy do use iter for pick plan var ghost set of array record def \
    type import \" /* // é ∀ ′ \u{0} 99999999999999999999999";

fn mutate(text: &str, random: &mut fastrand::Rng) -> String {
    let tokens = lex(FileId(0), text).tokens;
    let mut token = || tokens[random.usize(..tokens.len())];
    let (victim, mut donor) = (token(), token());
    // A token of the same kind gets past the parser, and so tries the checker.
    for _ in 0..20 {
        if donor.kind != victim.kind {
            donor = token();
        }
    }
    let pieces: Vec<_> = PIECES.split_whitespace().collect();
    let (piece, own) = (
        pieces[random.usize(..pieces.len())],
        &text[victim.span.range()],
    );
    let replacement = match random.u8(..10) {
        0 => String::new(),
        1 => piece.to_owned(),
        2 => format!("{own} {piece}"),
        3 => format!("{own}'"),
        _ => text[donor.span.range()].to_owned(),
    };
    let mut text = text.to_owned();
    text.replace_range(victim.span.range(), &replacement);
    text
}

#[test]
fn a_mutated_design_loads_or_is_refused_with_a_known_code_and_a_place() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut texts: Vec<_> = all().into_iter().map(|(_, text)| text).collect();
    texts.extend(vec![crate::lowering::EVERYTHING.to_owned(); 40]);
    let (mut loaded_count, mut codes_seen) = (0, BTreeSet::new());
    for _ in 0..4_000 {
        let mut text = texts[random.usize(..texts.len())].clone();
        for _ in 0..random.usize(1..=2) {
            text = mutate(&text, &mut random);
        }
        let loaded = std::panic::catch_unwind(|| load_text(&text));
        let loaded = loaded.unwrap_or_else(|_| panic!("a panic on:\n{text}"));
        let errors = error_codes(&loaded);
        assert_eq!(loaded.design.is_some(), errors.is_empty(), "{text}");
        assert!(loaded.diagnostics.iter().all(|d| !d.labels.is_empty()));
        assert!(errors.iter().all(|code| codes::find(code).is_some()));
        // These slice the text at every label, and print every formula.
        assert_eq!(messages(&loaded).is_empty(), loaded.diagnostics.is_empty());
        loaded_count += loaded
            .design
            .iter()
            .filter(|d| !summary(d).is_empty())
            .count();
        codes_seen.extend(errors);
    }
    assert!(
        loaded_count > 200 && codes_seen.len() > 18,
        "{loaded_count} {codes_seen:?}"
    );
}
