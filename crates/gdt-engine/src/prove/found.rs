//! The guesses that a proof uses, as a designer would write them.
//!
//! What no clause can say is given as a comment, so that all of it may be pasted into the design.

use gdt_core::design::*;
use gdt_core::infer::{ClaimOwner, Place, Round, Unit, Walk};
use gdt_core::print;
use gdt_core::source::Span;
use gdt_po::unit_name;
use rustc_hash::FxHashSet;

use super::Discharger;
use super::report::FoundFact;
use crate::guess::formulas::{binder, compute, int, relate};
use crate::show::wording::with_old;

/// The owner of a fact that is about no one agent.
pub(super) const TEAM: &str = "the team";

struct Writer<'a, 's> {
    walk: &'a Walk<'s>,
    discharger: Discharger<'a>,
    found: Vec<FoundFact>,
}

/// Those that belong to a walk's unit.
pub(super) fn facts(walk: &Walk, discharger: Discharger) -> Vec<FoundFact> {
    let mut writer = Writer {
        walk,
        discharger,
        found: Vec::new(),
    };
    if let Unit::Agent(agent) = walk.unit {
        writer.claims(agent);
    }
    let mut seen = FxHashSet::default();
    for round in &walk.records.rounds {
        let is_guessed = walk.hints.invariants.contains_key(&round.place)
            || walk.hints.variants.contains_key(&round.place);
        if is_guessed && seen.insert(&round.place) {
            writer.rounds(round);
        }
    }
    writer.found
}

impl<'a> Writer<'a, '_> {
    fn add(&mut self, node: Option<NodeId>, span: Span, text: String) -> &mut FoundFact {
        let design = self.walk.design;
        self.found.push(FoundFact {
            owner: unit_name(design, self.walk.unit),
            text,
            line: design.sources.line(span),
            node,
        });
        self.found.last_mut().expect("one was just added")
    }

    fn claims(&mut self, id: AgentId) {
        let (design, survey) = (self.walk.design, self.walk.survey);
        let (agent, all) = (&design[id], survey.claims_of(ClaimOwner::Agent(id)));
        for known in all
            .iter()
            .map(|&it| survey.claim(it))
            .filter(|it| it.guessed)
        {
            let text = print::expr(design, &known.claim.condition.expr);
            let Some(lock) = known.lock else {
                let keyword = if known.kind() == ClaimKind::Rely {
                    "rely"
                } else {
                    "invariant"
                };
                self.add(None, agent.name.span, format!("{keyword} {text}"));
                continue;
            };
            let mut id = None;
            known.claim.condition.expr.walk(design, &mut |part| {
                id = id.or(agent
                    .id
                    .filter(|&it| matches!(part.kind, ExprKind::Binder(named) if named == it)));
            });
            let each =
                id.map(|id| format!("forall {}: {} :: ", design[id].name.text, agent.name.text));
            let (each, lock) = (each.unwrap_or_default(), &design[lock].name.text);
            let text = format!("invariant {each}locked({lock}) || ({text})");
            self.add(None, agent.name.span, text).owner = TEAM.into();
        }
    }

    fn rounds(&mut self, round: &Round) {
        let (design, place) = (self.walk.design, &round.place);
        match (
            place.node.map(|node| (node, &design[node].kind)),
            self.walk.unit,
        ) {
            (Some((node, _)), _) if place.of_interruptions => {
                self.between_runs(
                    place,
                    Some(node),
                    design[node].span,
                    None,
                    "between the interruptions of one pause here",
                );
            }
            (Some((node, NodeKind::Iter(_) | NodeKind::For(_))), _) => self.of_loop(round, node),
            (Some((goal, _)), _) => {
                self.between_runs(
                    place,
                    Some(goal),
                    design[goal].span,
                    Some("while interrupted"),
                    "while it is interrupted",
                );
            }
            (None, Unit::Agent(agent)) => {
                self.between_runs(
                    place,
                    None,
                    design[agent].name.span,
                    Some("pre"),
                    "as each run starts",
                );
            }
            (None, _) => {}
        }
    }

    fn invariants(&self, place: &Place) -> &'a [Condition] {
        (self.walk.hints.invariants.get(place)).map_or(&[], Vec::as_slice)
    }

    /// A guess holds only after the rounds that were followed one by one.
    fn comment(&self, when: &str, text: &str) -> String {
        match self.walk.hints.exact_rounds {
            0 => format!("// {when}: {text}"),
            1 => format!("// {when}, but for the first time: {text}"),
            exact => format!("// {when}, but for the first {exact} times: {text}"),
        }
    }

    fn between_runs(
        &mut self,
        place: &Place,
        node: Option<NodeId>,
        span: Span,
        keyword: Option<&str>,
        when: &str,
    ) {
        for Condition { expr, relational } in self.invariants(place) {
            let text = print::expr(self.walk.design, expr);
            let text = match keyword.filter(|_| !relational && self.walk.hints.exact_rounds == 0) {
                Some(keyword) => format!("{keyword} {text}"),
                None => self.comment(when, &text),
            };
            self.add(node, span, text);
        }
    }

    fn of_loop(&mut self, round: &Round, node: NodeId) {
        let (design, place) = (self.walk.design, &round.place);
        let (taker, target) = match place.uses.split_first() {
            Some((&first, rest)) => (first, target(design, first, rest, node)),
            None => (node, String::new()),
        };
        let is_exact = self.walk.hints.exact_rounds == 0;
        let when = format!("as each round starts{}", target.trim_end_matches(':'));
        for guess in self.invariants(place) {
            let text = match self.as_invariant(round, node, guess).filter(|_| is_exact) {
                Some(written) => format!("invariant{target} {}", print::expr(design, &written)),
                None => self.comment(&when, &print::expr(design, &guess.expr)),
            };
            self.add(Some(taker), design[taker].span, text);
        }
        if let Some(measures) = self.walk.hints.variants.get(place) {
            let each = measures
                .iter()
                .map(|it| print::expr(design, &self.as_variant(place, it)));
            let text = Vec::from_iter(each).join(", ");
            let text = match is_exact {
                true => format!("decreases{target} {text}"),
                false => self.comment(&when, &format!("{text} is lower")),
            };
            self.add(Some(taker), design[taker].span, text);
        }
    }

    /// A guess speaks of the rounds that start, and of the instant when the first does.
    fn as_invariant(&self, round: &Round, node: NodeId, guess: &Condition) -> Option<Expr> {
        let (walk, design) = (self.walk, self.walk.design);
        let slot = |var| round.scope.slot(&walk.view, var);
        let mut expr = guess.expr.clone();
        if let NodeKind::For(each) = &design[node].kind {
            let moves = |var: VarId| round.changing.contains(&slot(var));
            (guess.relational || !each.high.variables(design).into_iter().any(moves))
                .then_some(())?;
            let goes_on = relate(&binder(design, each.index), BinaryOp::Le, &each.high);
            expr = relate(&goes_on, BinaryOp::Implies, &expr);
        } else if guess.relational
            && let Some(goal) = round.scope.site.goal
        {
            // A lazy goal's first pause comes between its beginning and its loop.
            let visit = walk
                .records
                .visits
                .iter()
                .find(|it| it.node == node && it.scope.site == round.scope.site)?;
            let began = &walk.records.visits[visit.parent?];
            let mut is_same = began.node == goal;
            expr.walk(design, &mut |part| {
                if let ExprKind::Var(var, Time::Plain) = part.kind {
                    is_same &= design[var].owner == Owner::Goal(goal)
                        || began.entry.values.get(slot(var)) == visit.entry.values.get(slot(var));
                }
            });
            is_same.then_some(())?;
        }
        Some(if guess.relational {
            with_old(design, &expr)
        } else {
            expr
        })
    }

    /// A guessed measure may be negative in a round where it need not fall, and a written one never.
    fn as_variant(&self, place: &Place, measure: &Expr) -> Expr {
        let mut walk = self.walk.clone();
        let mut rounds = self
            .walk
            .records
            .rounds
            .iter()
            .filter(|it| it.place == *place);
        let is_bounded = rounds.all(|round| {
            let value = walk.value(
                measure,
                &round.scope,
                &round.head.values,
                &round.head.values,
            );
            let bounded = walk.not_negative(value);
            let mut facts = vec![walk.terms().not(bounded)];
            facts.extend(walk.history.facts(&round.head));
            round.head.dead
                || self
                    .discharger
                    .refutes_quickly(&walk.lowering.terms, &facts)
        });
        match is_bounded {
            true => measure.clone(),
            false => compute(
                &compute(measure, BinaryOp::Add, &int(1)),
                BinaryOp::Max,
                &int(0),
            ),
        }
    }
}

/// How the use `first` names a loop that the `rest` lead to: ` at level:`.
fn target(design: &Design, first: NodeId, rest: &[NodeId], node: NodeId) -> String {
    let NodeKind::Use(tree, _) = design[first].kind else {
        unreachable!("only a `use` leads to a tree's loop")
    };
    let mut loops = design.loops_of(tree);
    let is_it = |(_, uses, it): &(&str, Vec<NodeId>, NodeId)| *it == node && uses == rest;
    let name = loops.iter().find(|it| is_it(it)).map_or("", |it| it.0);
    loops.retain(|it| it.0 == name);
    match loops.iter().position(is_it) {
        Some(position) if loops.len() > 1 => format!(" at {name}[{}]:", position + 1),
        _ => format!(" at {name}:"),
    }
}
