//! An independent check on gdt, for its tests only: a plain interpreter of the language, and random
//! designs to try it on. Of the product it uses the parser and the type checker, and nothing else.

pub mod generate;
pub mod interpreter;

pub use gdt_core::design;
pub use gdt_core::fault::FaultKind;

/// Fails with gdt's errors.
pub fn load(text: &str) -> Result<design::Design, String> {
    let loaded = gdt_core::load::load_text(text);
    loaded.design.ok_or_else(|| {
        let errors = loaded
            .diagnostics
            .iter()
            .filter(|d| d.severity == gdt_core::diagnostic::Severity::Error);
        let described = errors.map(|error| {
            let line = error
                .labels
                .first()
                .map_or(0, |label| loaded.sources.line(label.span));
            format!("line {line}: {}\n", error.message)
        });
        described.collect()
    })
}
