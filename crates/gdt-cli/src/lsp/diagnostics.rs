//! The checker's and the prover's messages, as the editor takes them.

use gdt_engine::Verdict;
use gdt_engine::internal::core::diagnostic::{Diagnostic, Severity};
use gdt_engine::internal::core::source::FileId;
use lsp_types::DiagnosticSeverity;
use serde_json::{Value, json};

use super::names::location;
use super::server::{Document, Proof, Server};
use crate::proof;

const MOST_FAILURES: usize = 100;

pub fn of(server: &Server, document: &Document) -> Vec<Value> {
    let convert = |diagnostic: &Diagnostic| convert(server, document, diagnostic);
    let mut all: Vec<Value> = document.analysis.diagnostics.iter().map(convert).collect();
    let Some(Proof { report, is_final }) = &document.proof else {
        return all;
    };
    all.extend(
        report
            .warnings
            .iter()
            .chain(&report.refutations)
            .map(convert),
    );
    let open = report
        .obligations
        .iter()
        .filter_map(|it| Some((it, it.open.as_deref()?)));
    for (obligation, open) in open.take(MOST_FAILURES) {
        let mut diagnostic = proof::diagnostic(obligation, open);
        if *is_final || obligation.status != Verdict::Failed {
            all.push(convert(&diagnostic));
        } else {
            diagnostic
                .message
                .push_str(" (still looking for what would prove it)");
            all.push(convert(&diagnostic));
            all.last_mut()
                .into_iter()
                .for_each(|it| it["severity"] = json!(DiagnosticSeverity::INFORMATION));
        }
    }
    all
}

/// One about an imported file is shown at the `import`.
fn convert(server: &Server, document: &Document, diagnostic: &Diagnostic) -> Value {
    let analysis = &document.analysis;
    let mut message = diagnostic.message.clone();
    let mut span = diagnostic
        .labels
        .first()
        .map(|it| it.span)
        .unwrap_or_default();
    if span.file != FileId(0) {
        let (name, line) = (
            &analysis.sources.file(span.file).name,
            analysis.sources.line(span),
        );
        message = format!("{name}:{line}: {message}");
        span = analysis.import_of(span.file);
    }
    message.extend(diagnostic.notes.iter().map(|note| format!("\n{note}")));
    message.extend(diagnostic.help.iter().map(|help| format!("\nhelp: {help}")));
    let related = diagnostic.labels.iter().filter_map(|label| {
        Some(json!({ "location": location(server, analysis, label.span)?, "message": label.message }))
    });
    json!({
        "range": server.lines(document).range(span),
        "severity": match diagnostic.severity {
            Severity::Error => DiagnosticSeverity::ERROR,
            Severity::Warning => DiagnosticSeverity::WARNING,
        },
        "source": "gdt",
        "code": diagnostic.code,
        "message": message,
        "relatedInformation": Vec::from_iter(related),
    })
}
