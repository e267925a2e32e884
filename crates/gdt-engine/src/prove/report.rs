//! What a proof found, as plain data.

use std::collections::BTreeMap;

use gdt_automata::run::Judged;
use gdt_core::design::{Design, NodeId, NodeKind, TreeId};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::fault::FaultKind;
use gdt_core::infer::{Ledger, Need, Unit};
use gdt_core::logic::{Lowering, Term};
use gdt_core::source::Span;
use gdt_po::{Counterexample, Findings, Obligation, Obligations, Sequent};
use gdt_smt::{Effort, Found};
use serde::Serialize;

use super::assumptions::Assumptions;
use super::discharge::{Outcome, Status};
pub use super::ledger::UncheckedTree;
use super::stages::Settled;
use super::{Discharged, Discharger, Method, Request, Verdict, ledger, warnings};
use crate::witness::Witness;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub verdict: Verdict,
    /// No run meets a fault. The verdict also needs the properties.
    #[serde(skip)]
    pub is_free_of_faults: bool,
    pub obligations: Vec<ObligationReport>,
    pub properties: Vec<PropertyReport>,
    /// The names of those that were not asked for.
    pub properties_left_out: Vec<String>,
    /// Each that proved an obligation or a property.
    pub methods: Vec<MethodReport>,
    pub goals: Vec<GoalReport>,
    pub agents: Vec<AgentReport>,
    pub unchecked_trees: Vec<UncheckedTree>,
    /// All of them: those of every agent, then each agent's own.
    pub assumptions: Vec<String>,
    /// How many of those are of every agent.
    #[serde(skip)]
    pub common_assumptions: usize,
    /// Guesses that were checked and that the proof uses.
    pub found: Vec<FoundFact>,
    pub solver: String,
    /// Something is not proved that more time for guessing might have proved.
    pub guessing_timed_out: bool,
    /// The limits that cut short a method that might have proved more, a sentence each.
    pub limits: Vec<String>,
    /// Whether failing runs were looked for.
    #[serde(skip)]
    pub searched: bool,
    #[serde(skip)]
    pub runs: Vec<Witness>,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
    /// The errors that no obligation stands for: false properties, and other faults of `runs`.
    #[serde(skip)]
    pub refutations: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PropertyReport {
    pub name: String,
    pub verdict: Verdict,
    pub line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// A run that breaks it.
    #[serde(skip)]
    pub breach: Option<Judged>,
    /// In the design's properties.
    #[serde(skip)]
    pub position: usize,
}

/// What one method proved.
#[derive(Clone, Debug, Serialize)]
pub struct MethodReport {
    pub method: Method,
    pub obligations: usize,
    pub properties: Vec<String>,
    /// What it took in each part of the design, such as `475 states`.
    #[serde(skip)]
    pub extent: Vec<String>,
}

impl MethodReport {
    /// One line.
    pub fn sentence(&self) -> String {
        let method = match self.method {
            Method::Tree => "the tree proof",
            Method::Exhaust => "a search of every run",
            Method::Induct => "induction over the whole system",
        };
        let extent = match &self.extent[..] {
            [] => String::new(),
            [one] => format!(" ({one})"),
            each => format!(" (in {} independent parts)", each.len()),
        };
        let obligations = counted(self.obligations, "obligation", "obligations");
        let obligations = (self.obligations > 0).then_some(obligations);
        let properties = self.properties.iter().map(|it| format!("property {it}"));
        let what = Vec::from_iter(obligations.into_iter().chain(properties));
        format!("by {method}{extent}: {}", what.join(", "))
    }
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

#[derive(Clone, Debug, Serialize)]
pub struct ObligationReport {
    pub id: String,
    pub kind: FaultKind,
    pub status: Verdict,
    pub line: usize,
    pub cached: bool,
    /// What proved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    #[serde(skip)]
    pub(super) is_cut_short: bool,
    #[serde(skip)]
    pub span: Span,
    /// The innermost goal around it, and that around each `use` that leads there.
    #[serde(skip)]
    pub goals: Vec<NodeId>,
    /// The place of the claim that it keeps.
    #[serde(skip)]
    pub claim: Option<Span>,
    /// What it says, as a clause. It is empty unless the design is being described.
    #[serde(skip)]
    pub statement: String,
    #[serde(flatten)]
    pub open: Option<Box<Open>>,
}

/// What there is to say of an obligation that is not proved.
#[derive(Clone, Debug, Serialize)]
pub struct Open {
    pub file: String,
    pub statement: String,
    #[serde(skip)]
    pub help: String,
    /// Why it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
}

#[derive(Clone, Debug, Serialize)]
pub struct GoalReport {
    /// For a goal of a tree that is declared outside the agents, the tree.
    pub agent: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    pub name: String,
    /// Shown never to fail, in any run up to its first fault.
    pub ns: bool,
    /// The proof covers it. It does not if no agent runs the tree or the plan that it is in.
    pub checked: bool,
    pub line: usize,
    #[serde(skip)]
    pub node: NodeId,
}

#[derive(Clone, Debug, Serialize)]
pub struct AgentReport {
    pub name: String,
    /// Its root is shown never to fail.
    pub ns: bool,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FoundFact {
    /// The agent or the tree.
    pub owner: String,
    /// As it would be written: `decreases n`, `invariant i <= n`, `rely ready`.
    pub text: String,
    pub line: usize,
    /// The loop, the `use` or the goal that takes it as a clause. With none, it is a declaration
    /// of its agent or, for the team, of the file.
    #[serde(skip)]
    pub node: Option<NodeId>,
}

/// What one subject adds to a report.
#[derive(Default)]
pub(crate) struct Section {
    /// Each with whether it needed no solver.
    obligations: Vec<(ObligationReport, bool)>,
    findings: Vec<(Unit, Findings)>,
    found: Vec<FoundFact>,
    warnings: Vec<Diagnostic>,
    ledger: Ledger,
    /// The tree that it proves for every use, if it is one's.
    tree: Option<TreeId>,
}

impl Section {
    /// `attempt` is the one that it was made of.
    pub(crate) fn with_statements(mut self, attempt: &[Discharged]) -> Self {
        let statements = attempt.iter().flat_map(|walk| {
            (walk.each()).map(|(obligation, _)| walk.obligations.statement(obligation))
        });
        for ((obligation, _), statement) in self.obligations.iter_mut().zip(statements) {
            obligation.statement = statement;
        }
        self
    }
}

pub(crate) fn section(attempt: &[Discharged], discharger: Discharger) -> Section {
    let is_proved = attempt.iter().all(Discharged::is_proved);
    let mut section = Section::default();
    for walk in attempt {
        let all = &walk.obligations;
        let mut spare = None;
        section.ledger.absorb(all.ledger(walk.is_joint));
        if let Unit::Tree(tree) = all.walk.unit {
            section.tree = Some(tree);
        }
        for (obligation, outcome) in walk.each() {
            let (status, open) = match &outcome.status {
                Status::Proved => (Verdict::Proved, None),
                Status::Refuted(_) | Status::Unknown(_) => {
                    let open = open(
                        all,
                        obligation,
                        outcome,
                        spare.get_or_insert_with(|| all.walk.lowering.clone()),
                        discharger,
                    );
                    (
                        if open.counterexample.is_some() {
                            Verdict::Failed
                        } else {
                            Verdict::Unknown
                        },
                        Some(Box::new(open)),
                    )
                }
            };
            let (id, kind, span) = (obligation.id.clone(), obligation.kind, obligation.span);
            let (line, cached) = (
                all.walk.design.sources.line(span),
                outcome.cached && open.is_none(),
            );
            section.obligations.push((
                ObligationReport {
                    id,
                    kind,
                    status,
                    line,
                    cached,
                    method: outcome.is_proved().then_some(outcome.method),
                    is_cut_short: outcome.is_cut_short,
                    span,
                    goals: obligation.goals.clone(),
                    claim: match obligation.need() {
                        Some(Need::Claim(id, _)) => Some(all.walk.survey.claim(id).claim.span),
                        _ => None,
                    },
                    statement: String::new(),
                    open,
                },
                outcome.is_trivial,
            ));
        }
        if !walk.is_joint {
            let findings = match all.walk.doubt().is_none() && !walk.is_partial {
                true => all.findings(is_proved, &|terms, facts| {
                    discharger.refutes_quickly(terms, facts)
                }),
                false => Findings::default(),
            };
            section.findings.push((all.walk.unit, findings));
            section
                .found
                .extend(super::found::facts(&all.walk, discharger));
            section.warnings.extend(warnings::overlaps(all, discharger));
        }
    }
    // What needs no solver is as cached as the rest of its subject.
    let asked = || {
        section
            .obligations
            .iter()
            .filter(|(_, is_trivial)| !is_trivial)
    };
    let has_fresh = asked().any(|(obligation, _)| !obligation.cached);
    if has_fresh {
        section
            .obligations
            .iter_mut()
            .for_each(|(obligation, is_trivial)| obligation.cached &= !*is_trivial);
    }
    section
}

fn open<'s>(
    all: &Obligations<'s>,
    obligation: &Obligation,
    outcome: &Outcome,
    spare: &mut Lowering<'s>,
    discharger: Discharger,
) -> Open {
    let (reason, counterexample) = match &outcome.status {
        Status::Refuted(position) => {
            let sequent = &obligation.sequents[*position];
            match small_model(all, sequent, spare, discharger) {
                Found::Model(model) => (
                    None,
                    Some(
                        all.counterexample(sequent, spare, &|terms, term| model.eval(terms, term)),
                    ),
                ),
                Found::Unknown(reason) => (Some(reason), None),
                Found::Unsat => (Some("the solver gave two different answers".into()), None),
            }
        }
        Status::Unknown(reason) => (Some(reason.clone()), None),
        Status::Proved => (None, None),
    };
    let file = all
        .walk
        .design
        .sources
        .file(obligation.span.file)
        .name
        .clone();
    Open {
        file,
        statement: all.statement(obligation),
        help: all.help(obligation),
        reason,
        counterexample,
    }
}

/// A model with small parameters, if there is one.
fn small_model<'s>(
    all: &Obligations<'s>,
    sequent: &Sequent,
    spare: &mut Lowering<'s>,
    discharger: Discharger,
) -> Found {
    let query = all.whole_query(sequent);
    for size in [3, 8] {
        let small = all.has_small_parameters(spare, size);
        if small != Term::TRUE
            && let found @ Found::Model(_) = discharger.solver.model(
                &spare.terms,
                &[&query[..], &[small]].concat(),
                Effort::Quick,
            )
        {
            return found;
        }
    }
    discharger.solver.model(&spare.terms, &query, Effort::Full)
}

impl Report {
    pub(crate) fn new(
        design: &Design,
        mut sections: Vec<Section>,
        settled: Settled,
        request: &Request,
        discharger: Discharger,
    ) -> Self {
        let (mut obligations, mut findings, mut found) = (Vec::new(), Vec::new(), Vec::new());
        let mut warnings: Vec<Diagnostic> = settled
            .unusable
            .iter()
            .map(|part| warnings::not_lasting(part.span))
            .collect();
        let common = Assumptions::common(design);
        let own = Vec::from_iter(
            design
                .agent_ids()
                .map(|it| Assumptions::of_agent(design, it)),
        );
        let mut ledger = Ledger::default();
        ledger.pay(
            own.iter()
                .chain([&common])
                .flat_map(|it| it.facts.iter().copied()),
        );
        for section in sections.iter_mut().filter(|it| it.tree.is_none()) {
            ledger.absorb(std::mem::take(&mut section.ledger));
        }
        sections.retain(|it| it.tree.is_none_or(|tree| ledger::is_checked(&ledger, tree)));
        let mut has_hits = false;
        for section in sections {
            ledger.absorb(section.ledger);
            has_hits |= section
                .obligations
                .iter()
                .any(|(obligation, is_trivial)| obligation.cached && !is_trivial);
            obligations.extend(
                section
                    .obligations
                    .into_iter()
                    .map(|(obligation, _)| obligation),
            );
            findings.extend(section.findings);
            found.extend(section.found);
            warnings.extend(section.warnings);
        }
        obligations
            .iter_mut()
            .for_each(|obligation| obligation.cached &= has_hits);
        obligations.extend(ledger::gaps(design, &ledger));
        let verdict = obligations
            .iter()
            .map(|obligation| obligation.status)
            .max()
            .unwrap_or(Verdict::Proved);

        let mut assumptions = common.sentences;
        let common_assumptions = assumptions.len();
        let roots: BTreeMap<Unit, bool> = findings
            .iter()
            .map(|(unit, found)| (*unit, found.root_never_fails))
            .collect();
        let agents = design.agent_ids().zip(own).map(|(agent, own)| AgentReport {
            name: design[agent].name.text.clone(),
            ns: roots[&Unit::Agent(agent)],
            assumptions: own.sentences,
        });
        let agents: Vec<AgentReport> = agents.collect();
        let mut seen = rustc_hash::FxHashSet::default();
        assumptions.extend(
            agents
                .iter()
                .flat_map(|agent| &agent.assumptions)
                .filter(|text| seen.insert(*text))
                .cloned(),
        );

        warnings.extend(warnings::never_succeeding(design, &findings));
        // A fault elsewhere can make a node look unreachable.
        for (_, findings) in findings.iter().filter(|_| verdict == Verdict::Proved) {
            warnings.extend(
                findings
                    .endless_waits
                    .iter()
                    .map(|&node| warnings::endless_wait(design[node].span)),
            );
            warnings.extend(
                findings
                    .unreachable
                    .iter()
                    .filter(|&&node| !design.sources.file(design[node].span.file).is_xml())
                    .map(|&node| warnings::unreachable(design[node].span)),
            );
        }
        warnings.sort_by_key(|warning| warning.labels[0].span);
        warnings.dedup();
        let mut report = Self {
            verdict,
            is_free_of_faults: false,
            goals: goals(design, &findings, &obligations),
            unchecked_trees: ledger::unchecked_trees(design, &ledger),
            obligations,
            properties: Vec::new(),
            properties_left_out: Vec::new(),
            methods: Vec::new(),
            agents,
            assumptions,
            common_assumptions,
            found,
            solver: discharger.solver.version().into(),
            guessing_timed_out: settled.guessing_timed_out,
            limits: Vec::new(),
            searched: request.may_search(),
            runs: Vec::new(),
            warnings,
            refutations: Vec::new(),
        };
        report.decide(design, settled.parts, request, discharger);
        report
    }

    pub fn count(&self, status: Verdict) -> usize {
        self.obligations
            .iter()
            .filter(|obligation| obligation.status == status)
            .count()
    }

    /// One line.
    pub fn summary(&self) -> String {
        let obligations = Vec::from_iter(self.obligations.iter().map(|it| it.status));
        let properties = Vec::from_iter(self.properties.iter().map(|it| it.verdict));
        let mut parts = Vec::new();
        if self.runs.iter().any(|it| it.obligation.is_none()) && self.count(Verdict::Failed) == 0 {
            parts.push("a run meets a fault".to_owned());
        }
        let has_news = |all: &[Verdict]| all.iter().any(|&it| it != Verdict::Proved);
        if has_news(&obligations) || self.verdict == Verdict::Proved {
            parts.push(tally(&obligations, "obligation", "obligations"));
        }
        if has_news(&properties) || self.verdict == Verdict::Proved && !properties.is_empty() {
            parts.push(tally(&properties, "property", "properties"));
        }
        if parts.is_empty() {
            parts.push("it is not shown that no run meets a fault".into());
        }
        if let left_out @ 1.. = self.properties_left_out.len() {
            parts.push(counted(left_out, "property", "properties") + " left out");
        }
        match self.verdict {
            Verdict::Proved => format!("proved: {}", parts.join(", ")),
            Verdict::Unknown => format!("unknown: {}", parts.join("; ")),
            Verdict::Failed => format!("not proved: {}", parts.join("; ")),
        }
    }
}

fn tally(verdicts: &[Verdict], one: &str, many: &str) -> String {
    let count = |verdict| verdicts.iter().filter(|&&it| it == verdict).count();
    let all = counted(verdicts.len(), one, many);
    match (count(Verdict::Failed), count(Verdict::Unknown)) {
        (0, 0) => all,
        (0, unknown) => format!("{unknown} of {all} undecided"),
        (failed, 0) => format!("{failed} of {all} failed"),
        (failed, unknown) => format!("{failed} of {all} failed, {unknown} undecided"),
    }
}

fn goals(
    design: &Design,
    findings: &[(Unit, Findings)],
    obligations: &[ObligationReport],
) -> Vec<GoalReport> {
    let checked = rustc_hash::FxHashSet::from_iter(obligations.iter().flat_map(|it| &it.goals));
    let mut never_fails: BTreeMap<NodeId, bool> = BTreeMap::new();
    for (&node, &never) in findings
        .iter()
        .flat_map(|(_, findings)| &findings.never_fails)
    {
        *never_fails.entry(node).or_insert(true) &= never;
    }
    let agents = design.agents.iter().flat_map(|agent| {
        agent
            .behaviours
            .iter()
            .map(|behaviour| (&agent.name, None, behaviour.root))
    });
    let trees = design.trees.iter().map(|tree| {
        (
            tree.agent.map_or(&tree.name, |agent| &design[agent].name),
            Some(&tree.name),
            tree.root,
        )
    });
    let mut goals = Vec::new();
    for (agent, tree, root) in agents.chain(trees) {
        let mut pending = vec![root];
        while let Some(node) = pending.pop() {
            pending.extend(design[node].kind.children().into_iter().rev());
            if let NodeKind::Goal(goal) = &design[node].kind {
                goals.push(GoalReport {
                    agent: agent.text.clone(),
                    tree: tree.map(|name| name.text.clone()),
                    name: goal.name.text.clone(),
                    ns: never_fails.get(&node) == Some(&true),
                    checked: checked.contains(&node),
                    line: design.sources.line(design[node].span),
                    node,
                });
            }
        }
    }
    // A tree is declared again for each thread that uses it, and the first may have no use.
    let places = rustc_hash::FxHashSet::from_iter(checked.iter().map(|&&it| design[it].span));
    goals.retain(|goal| goal.checked || !places.contains(&design[goal.node].span));
    goals
}
