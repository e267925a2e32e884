//! What the checker records for the editor.

use std::collections::BTreeSet;

use gdt_core::load::{NoImports, load_text, load_with_names};
use gdt_core::names::Names;
use gdt_core::source::FileId;
use gdt_core::syntax::lexer::lex;

use crate::cases;
use crate::support::{error_codes, messages};

const EVERYTHING: &str = include_str!("everything.gdt");
const POSITIONS: &str = include_str!("../../../../tests/designs/properties_positions.gdt");

fn names(text: &str) -> Names {
    load_with_names("design.gdt", text.as_bytes(), &NoImports).1
}

/// A mention that is missed keeps a name that nothing has, and one that is misread changes type.
#[test]
fn a_design_stays_sound_when_every_symbol_gets_a_name_of_its_own() {
    let mut designs = cases::all();
    designs.push(("everything.gdt".into(), EVERYTHING.into()));
    designs.push(("properties_positions.gdt".into(), POSITIONS.into()));
    for (name, mut text) in designs {
        let before = names(&text);
        for (span, symbol) in before.mentions.iter().rev() {
            text.replace_range(span.range(), &format!("s{symbol}"));
        }
        let loaded = load_text(&text);
        assert!(loaded.design.is_some(), "{name}: {}", messages(&loaded));
        let meanings = |names: &Names| Vec::from_iter(names.mentions.iter().map(|it| it.1));
        assert_eq!(meanings(&names(&text)), meanings(&before), "{name}");
    }
}

#[test]
fn a_text_with_any_token_missing_is_recorded_and_has_the_same_errors() {
    let outline = |names: Names| BTreeSet::from_iter(names.symbols.into_iter().map(|it| it.name));
    let (tokens, whole) = (
        lex(FileId(0), EVERYTHING).tokens,
        outline(names(EVERYTHING)),
    );
    let mut kept = 0;
    for token in &tokens {
        let mut text = EVERYTHING.to_owned();
        text.replace_range(token.span.range(), " ");
        let (loaded, names) = load_with_names("design.gdt", text.as_bytes(), &NoImports);
        assert_eq!(error_codes(&loaded), error_codes(&load_text(&text)));
        kept += outline(names).intersection(&whole).count();
    }
    assert!(kept * 10 > whole.len() * tokens.len() * 8, "{kept}");
}
