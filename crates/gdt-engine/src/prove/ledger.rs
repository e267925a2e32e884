//! Closing the ledger: each fact that a walk assumes is proved by another, or is a listed assumption.

use gdt_core::design::{Design, TreeId};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Fact, Ledger, Mover};
use gdt_core::source::{FileId, Span};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::Verdict;
use super::report::{ObligationReport, Open};

/// A tree that no agent runs. The verdict says nothing of it.
#[derive(Clone, Debug, Serialize)]
pub struct UncheckedTree {
    pub name: String,
    pub file: String,
    pub line: usize,
    #[serde(skip)]
    pub is_imported: bool,
    /// Of its name.
    #[serde(skip)]
    pub span: Span,
}

/// Whether something answers for the uses of this tree. Without that its own proof shows nothing.
pub(super) fn is_checked(ledger: &Ledger, tree: TreeId) -> bool {
    ledger.pays(Fact::Use(tree))
}

/// A tree that is declared several times is checked if one of those is.
pub(super) fn unchecked_trees(design: &Design, ledger: &Ledger) -> Vec<UncheckedTree> {
    let checked = design.tree_ids().filter(|&tree| is_checked(ledger, tree));
    let mut seen = FxHashSet::from_iter(checked.map(|tree| design[tree].name.span));
    let unchecked = design.trees.iter().filter(|it| seen.insert(it.name.span));
    let each = unchecked.map(|tree| UncheckedTree {
        name: tree.name.text.clone(),
        file: design.sources.file(tree.name.span.file).name.clone(),
        line: design.sources.line(tree.name.span),
        span: tree.name.span,
        is_imported: tree.name.span.file != FileId(0),
    });
    each.collect()
}

/// An undecided obligation for each debt that nothing pays.
pub(super) fn gaps(design: &Design, ledger: &Ledger) -> Vec<ObligationReport> {
    let each = (1..).zip(ledger.unpaid());
    each.map(|(number, (span, fact))| gap(design, number, span, fact))
        .collect()
}

fn gap(design: &Design, number: usize, span: Span, fact: Fact) -> ObligationReport {
    let (kind, statement) = match fact {
        Fact::Ends(..) => (FaultKind::Termination, "this ends".into()),
        Fact::Text(_) | Fact::Use(_) => (
            FaultKind::Precondition,
            "this tree is right in each use".into(),
        ),
        Fact::Claim(_) | Fact::AtStart(_) | Fact::Assume(_) => {
            (FaultKind::Invariant, "this holds".into())
        }
        Fact::Kept(_, mover) => {
            let mover = match mover {
                Mover::World => "the world",
                Mover::Agent(agent) => &design[agent].name.text,
                Mover::Tree(tree) => &design[tree].name.text,
                Mover::Users => "each agent",
            };
            (FaultKind::Invariant, format!("{mover} keeps this claim"))
        }
        Fact::Private(_) | Fact::Locked(_) => {
            (FaultKind::Rely, "the world leaves this alone".into())
        }
    };
    let open = Open {
        file: design.sources.file(span.file).name.clone(),
        statement,
        help: String::new(),
        reason: Some(
            "the proof assumes it, and nothing shows or lists it: this is a fault in gdt".into(),
        ),
        counterexample: None,
    };
    ObligationReport {
        id: format!("ledger/{kind}#{number}"),
        kind,
        status: Verdict::Unknown,
        line: design.sources.line(span),
        cached: false,
        method: None,
        is_cut_short: false,
        span,
        goals: Vec::new(),
        claim: None,
        statement: String::new(),
        open: Some(Box::new(open)),
    }
}
