//! What a design claims, each with its formula and how it fared.

use std::collections::{BTreeMap, BTreeSet};

use gdt_engine::Verdict;
use gdt_engine::internal::core::design::{
    Claim, ClaimKind, Expr, ExprKind, NodeKind, Owner, PropertyFormula,
};
use gdt_engine::internal::core::infer::Unit;
use gdt_engine::internal::core::source::Span;
use gdt_engine::internal::po::unit_name;
use gdt_engine::internal::report::AgentReport;
use gdt_engine::internal::show::Node;

use super::Page;
use super::html::{badge, code, list, sentences};
use crate::pictures::trees::Shares;

const NOT_ESTABLISHED: &str =
    "<span class=\"status\" role=\"img\" aria-label=\"not established\">–</span>";
const KEY: &str = "<p class=\"hint\">✓ proved; ✗ an obligation or a run is against it; ? undecided; \
    – not established, though nothing here is against it.</p>\n";

/// The lines of the list, and the formulas that they quote.
#[derive(Default)]
struct Listing<'d> {
    items: Vec<String>,
    formulas: Vec<&'d Expr>,
}

impl<'d> Page<'d> {
    pub fn claims(&self) -> String {
        let mut listing = Listing::default();
        self.list_roots(&mut listing);
        self.list_claims(&mut listing);
        self.list_properties(&mut listing);
        let proved = badge(Verdict::Proved, "");
        let needs_key = listing.items.iter().any(|it| !it.starts_with(&proved));
        let definitions = self.definitions(&listing.formulas);
        list("marked", listing.items) + &definitions + if needs_key { KEY } else { "" }
    }

    /// Each obligation assumes the others, so those of one claim cannot establish it alone.
    fn mark(&self, worst: Option<Verdict>) -> String {
        match worst.filter(|&it| it != Verdict::Proved) {
            Some(status) => badge(status, ""),
            None if self.report.is_free_of_faults => badge(Verdict::Proved, ""),
            None => NOT_ESTABLISHED.into(),
        }
    }

    /// What is said of each agent or, in a library, of each tree.
    fn list_roots(&self, listing: &mut Listing<'d>) {
        let (report, shares) = (self.report, Shares::new(self.report));
        for (agent, outline) in report.agents.iter().zip(&self.inferred.agents) {
            listing
                .items
                .extend(report.is_free_of_faults.then(|| outcome(agent)));
            let roots = outline.children.iter().flat_map(|it| &it.children);
            roots.for_each(|root| _ = self.list_goal(&outline.name, root, &shares, listing));
        }
        for tree in self
            .inferred
            .trees
            .iter()
            .filter(|_| report.agents.is_empty())
        {
            if report.is_free_of_faults {
                let (mark, name) = (badge(Verdict::Proved, ""), code(&tree.head));
                let pre = tree
                    .clauses
                    .iter()
                    .map(|it| format!(", if it starts with {}", code(it)));
                let pre = String::from_iter(pre);
                listing
                    .items
                    .push(format!("{mark} {name}: a use meets no fault{pre}."));
            }
            (tree.children.iter())
                .for_each(|it| _ = self.list_goal(&tree.name, it, &shares, listing));
        }
    }

    fn list_goal(
        &self,
        owner: &str,
        node: &Node,
        shares: &Shares,
        listing: &mut Listing<'d>,
    ) -> Option<()> {
        let (id, inferred) = (node.id?, node.goal.as_ref()?);
        let NodeKind::Goal(goal) = &self.design[id].kind else {
            return None;
        };
        let promise = match goal.marked_ns || inferred.ns && self.report.is_free_of_faults {
            true => "never fails, and achieves",
            false => "either fails, or achieves",
        };
        let (owner, name) = (code(owner), code(&inferred.name));
        let mark = self.mark(shares.status(shares.of_goal(id)));
        let condition = code(&inferred.sc);
        (listing.items).push(format!("{mark} {owner}: goal {name} {promise} {condition}"));
        listing.formulas.push(&goal.sc.expr);
        Some(())
    }

    fn list_claims(&self, listing: &mut Listing<'d>) {
        let (design, mut worst, mut seen) = (self.design, BTreeMap::new(), BTreeSet::new());
        for obligation in &self.report.obligations {
            let status = worst.entry(obligation.claim).or_insert(Verdict::Proved);
            *status = obligation.status.max(*status);
        }
        for (owner, claim) in self.written_claims().filter(|it| seen.insert(it.1.span)) {
            let mark = self.mark(worst.get(&Some(claim.span)).copied());
            let mut variables = claim.condition.expr.variables(design).into_iter();
            let binds_world = (owner.is_none() || claim.kind == ClaimKind::Rely)
                && variables.any(|var| design[var].owner == Owner::World);
            let assumed = match binds_world {
                true => ". That the world keeps it is <b>only assumed</b>.",
                false => "",
            };
            let owner = owner.unwrap_or_else(|| "The environment".into());
            let formula = self.source.quote(claim.span);
            listing
                .items
                .push(format!("{mark} {owner}: {formula}{assumed}"));
            listing.formulas.push(&claim.condition.expr);
        }
    }

    fn list_properties(&self, listing: &mut Listing<'d>) {
        let judged = self.report.properties.iter();
        let judged = BTreeMap::from_iter(judged.map(|it| (it.position, it.verdict)));
        for (position, property) in self.design.properties.iter().enumerate() {
            let (mark, remark) = match judged.get(&position) {
                Some(&verdict) => (badge(verdict, ""), ""),
                None => (
                    NOT_ESTABLISHED.into(),
                    ". It was <b>left out</b> of the verdict.",
                ),
            };
            let whole = self.source.declaration(property.keyword(), property.span);
            (listing.items).push(format!("{mark} {}{remark}", self.source.quote(whole)));
            moments(&property.formula, &mut listing.formulas);
        }
    }

    /// Each with its owner in words, unless that is the environment.
    fn written_claims(&self) -> impl Iterator<Item = (Option<String>, &'d Claim)> {
        let design = self.design;
        let agents = (design.agents.iter()).map(|it| (Some(code(&it.name.text)), &it.claims));
        let trees = design.tree_ids().filter_map(|id| {
            let name = unit_name(design, Unit::Tree(id));
            let is_shown = || self.inferred.trees.iter().any(|it| it.name == name);
            let owner = format!("During a use of {}", code(&name));
            let claims = &design[id].claims;
            (!claims.is_empty() && is_shown() && !self.unchecked.contains(&name))
                .then_some((Some(owner), claims))
        });
        let owners = [(None, &design.claims)]
            .into_iter()
            .chain(agents)
            .chain(trees);
        let all = owners.flat_map(|(owner, all)| all.iter().map(move |it| (owner.clone(), it)));
        all.filter(|(_, claim)| claim.kind != ClaimKind::Init)
    }

    /// A claim says little without the defs and constants that it names.
    fn definitions(&self, formulas: &[&Expr]) -> String {
        let (design, mut named) = (self.design, BTreeSet::<(Span, &str)>::new());
        for formula in formulas {
            formula.walk(design, &mut |part| match &part.kind {
                ExprKind::Call(call) => _ = named.insert((call.declared, "def")),
                ExprKind::Const(id) => _ = named.insert((design[*id].name.span, "const")),
                _ => {}
            });
        }
        let each = named.into_iter().filter_map(|(name, keyword)| {
            let whole = self.source.declaration(keyword, name);
            (whole.start < name.start).then(|| self.source.quote(whole))
        });
        match list("sentences", each) {
            none if none.is_empty() => none,
            each => format!("<p>where</p>\n{each}"),
        }
    }
}

fn outcome(agent: &AgentReport) -> String {
    let root = if agent.ns {
        "always succeeds"
    } else {
        "may fail"
    };
    let conditions = match agent.assumptions.is_empty() {
        true => ".".into(),
        false => format!(", <b>if</b>\n{}", sentences(&agent.assumptions)),
    };
    let (mark, name) = (badge(Verdict::Proved, ""), code(&agent.name));
    format!("{mark} {name}: no run meets a fault, and its root {root}{conditions}")
}

/// Adds the formula's parts that are about one moment.
fn moments<'d>(formula: &'d PropertyFormula, all: &mut Vec<&'d Expr>) {
    match formula {
        PropertyFormula::Now(expr, _) => all.push(expr),
        PropertyFormula::Not(inner) | PropertyFormula::Quantified(_, _, inner) => {
            moments(inner, all)
        }
        PropertyFormula::Binary(_, both) => both.iter().for_each(|it| moments(it, all)),
        PropertyFormula::Temporal(_, each) => each.iter().for_each(|it| moments(it, all)),
    }
}
