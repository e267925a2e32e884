//! Changing variables: an action's outcomes, the world's moves and the initial states.
//!
//! Where a formula leaves values open, a loop first tries every candidate, to meet the faults and to
//! find one solution. Then any values are guessed, and that solution replaces a wrong guess.

use gdt_automata::machine::formula::{Code, Op, Word};
use gdt_automata::machine::{ClaimId, Clause, Event, OpId, Outcome, Perform};
use gdt_core::design::ClaimKind;
use gdt_core::fault::FaultKind;

use super::Writer;
use super::formula::{Binding, Target};
use super::term::{Term, Value};
use super::window::Window;

const MOST_CANDIDATES: f64 = (1 << 22) as f64;
/// A choice among more values is a loop.
const MOST_OPTIONS: Word = 16;

/// The solutions of a formula.
pub(super) struct Solutions {
    pub exist: Term,
    /// One of them, once [`Writer::guess`] has run.
    bindings: Vec<Binding>,
    /// A cell, the values that it may get, and the cell with a value that is known to do.
    guesses: Vec<(String, Window, String)>,
    formula: Term,
}

impl Writer<'_, '_> {
    pub(super) fn perform(&mut self, perform: &Perform) -> Vec<Solutions> {
        self.assign(&perform.bind);
        if let Some((pre, span)) = &perform.pre {
            let pre = self.eval(pre);
            let pre = self.defined(pre);
            self.require(perform.pre_fault, *span, &pre);
        }
        let each = perform.outcomes.iter().map(|outcome| {
            self.at = outcome.span;
            match &outcome.recipe {
                Some(recipe) => self.scoped(|this| this.cook(outcome, recipe)),
                None => {
                    let targets = Vec::from_iter(outcome.targets.iter().map(|it| self.locate(it)));
                    let windows = self.windows(outcome);
                    self.solve(&outcome.formula, targets.into_iter().zip(windows).collect())
                }
            }
        });
        let all = Vec::from_iter(each);
        let possible = Term::any(all.iter().map(|solutions| solutions.exist.clone()));
        if perform.pending.is_none() {
            self.require(FaultKind::Feasibility, perform.outcomes[0].span, &possible);
        }
        all
    }

    fn fits(&self, target: &Target, value: &Term) -> Term {
        let domain = self.machine.domains[target.extent.start as usize];
        value.between(domain.low, domain.high)
    }

    fn cook(&mut self, outcome: &Outcome, recipe: &[Clause]) -> Solutions {
        let (mut clauses, mut fit) = (Vec::new(), Vec::new());
        for clause in recipe {
            clauses.push(match clause {
                Clause::Test(test) => self.eval(test),
                Clause::Assign(place, value) => {
                    let (
                        mut target,
                        Value {
                            term: value,
                            defined,
                        },
                    ) = (self.locate(place), self.eval(value));
                    let defined =
                        std::mem::replace(&mut target.exists, Term::truth(true)).and(&defined);
                    fit.push(self.fits(&target, &value));
                    let term = Term::truth(outcome.keeps_types).implies(&fit[fit.len() - 1]);
                    self.bindings.push(Binding { target, value });
                    Value { term, defined }
                }
            });
        }
        let defined = clauses.iter().rfold(Term::truth(true), |later, clause| {
            clause.defined.and(&clause.term.implies(&later))
        });
        let exist = Term::all(clauses.into_iter().map(|clause| clause.term));
        self.require(FaultKind::Defined, outcome.span, &defined);
        if !outcome.keeps_types {
            self.require(
                FaultKind::Range,
                outcome.span,
                &exist.implies(&Term::all(fit)),
            );
        }
        Solutions {
            exist,
            bindings: self.bindings.clone(),
            guesses: Vec::new(),
            formula: Term::truth(true),
        }
    }

    fn solve(&mut self, formula: &Code, unknowns: Vec<(Target, Window)>) -> Solutions {
        let mut solutions = self.candidates(unknowns);
        let (Value { term, defined }, fit) = self.scoped(|this| {
            this.bindings.clone_from(&solutions.bindings);
            let fit = solutions.bindings.iter().map(|Binding { target, .. }| {
                let value = this.read(target);
                target.exists.implies(&this.fits(target, &value))
            });
            let fit = Term::all(Vec::from_iter(fit));
            (this.eval(formula), fit)
        });
        let is_empty = solutions
            .guesses
            .iter()
            .any(|(_, (low, high), _)| low > high);
        if is_empty || (term.constant().is_some() && defined.is_true() && fit.is_true()) {
            solutions.exist = term.and(&Term::truth(!is_empty));
            return solutions;
        }
        let count = solutions
            .guesses
            .iter()
            .map(|(_, (low, high), _)| (high - low + 1) as f64);
        if count.product::<f64>() > MOST_CANDIDATES {
            let help = "say what each variable becomes, as in `x' == x + 1`, or use smaller types";
            self.refuse(self.at, "this has too many candidates to try", help);
        }
        let found = self.storage.scratch(0, 1);
        self.out.open_step();
        for (cell, (low, high), witness) in &mut solutions.guesses {
            *witness = self.storage.scratch(*low, *high);
            // SPIN's `for` takes no array cell as its index.
            (self.out).open(format_args!("{cell} = {low}; do :: {cell} <= {high} ->"));
        }
        self.require(FaultKind::Defined, self.at, &defined);
        self.require(FaultKind::Range, self.at, &term.implies(&fit));
        let notes = solutions
            .guesses
            .iter()
            .map(|(cell, _, witness)| format!(" {witness} = {cell};"));
        let notes = String::from_iter(notes);
        (self.out).line(format_args!(
            "if :: {} -> {found} = 1;{notes} :: else fi;",
            term.bare()
        ));
        for (cell, ..) in solutions.guesses.iter().rev() {
            (self.out).close(format_args!("{cell}++ :: else -> break od;"));
        }
        self.out.close_step();
        (solutions.exist, solutions.formula) = (Term::flag(found), term);
        solutions
    }

    /// Gives each unknown a cell.
    fn candidates(&mut self, unknowns: Vec<(Target, Window)>) -> Solutions {
        let (mut bindings, mut guesses) = (Vec::new(), Vec::new());
        for (target, (mut low, mut high)) in unknowns {
            if !Term::fits(low, high) {
                self.refuse(
                    self.at,
                    "a value here may not fit in 32 bits",
                    "use smaller ranges",
                );
                (low, high) = (0, 0);
            }
            // Whatever the formula says of a cell, it need not exist.
            let high = if target.exists.is_true() {
                high
            } else {
                high.max(low)
            };
            let mut value = Term::number(low);
            if low != high {
                let cell = self.storage.scratch(low.min(high), high.max(low));
                value = Term::new(cell.clone(), low, high);
                guesses.push((cell, (low, high), String::new()));
            }
            bindings.push(Binding { target, value });
        }
        Solutions {
            exist: Term::truth(true),
            bindings,
            guesses,
            formula: Term::truth(true),
        }
    }

    fn choose(&mut self, place: &str, (low, high): Window) {
        if high - low < MOST_OPTIONS {
            let options = (low..=high.max(low)).map(|value| format!(":: {place} = {value} "));
            return self
                .out
                .line(format_args!("if {}fi;", String::from_iter(options)));
        }
        self.out.line(format_args!("{place} = {low};"));
        (self.out).line(format_args!(
            "do :: {place} < {high} -> {place}++ :: break od;"
        ));
    }

    /// Takes any solution, and binds it.
    fn guess(&mut self, solutions: &Solutions) {
        for (cell, window, _) in &solutions.guesses {
            self.choose(cell, *window);
        }
        if !solutions.formula.is_true() && !solutions.guesses.is_empty() {
            let repairs = solutions
                .guesses
                .iter()
                .map(|(cell, _, witness)| format!(" {cell} = {witness};"));
            let (test, repairs) = (solutions.formula.bare(), String::from_iter(repairs));
            self.out
                .line(format_args!("if :: {test} :: else ->{repairs} fi;"));
        }
        self.bindings.clone_from(&solutions.bindings);
    }

    pub(super) fn take_outcome(
        &mut self,
        op: OpId,
        perform: &Perform,
        which: usize,
        solutions: &Solutions,
    ) {
        self.guess(solutions);
        self.check(
            &perform.outcomes[which].claims,
            Some(perform.thread),
            &Term::truth(true),
        );
        self.notice(
            self.machine.threads[perform.thread].member,
            Event::Started(op),
        );
        self.commit();
        self.storage.scratch = 0;
    }

    /// These claims, and those of the trees that other threads are in.
    fn check(&mut self, claims: &[ClaimId], thread: Option<usize>, applies: &Term) {
        let machine = self.machine;
        let mut due = Vec::from_iter(claims.iter().map(|&id| (id, applies.clone())));
        for other in (0..machine.threads.len()).filter(|&other| Some(other) != thread) {
            let rests = machine.threads[other].rests.iter();
            for &id in std::collections::BTreeSet::from_iter(rests.flat_map(|rest| &rest.claims)) {
                due.push((
                    id,
                    applies.and(&self.rests_where(other, |_, it| it.claims.contains(&id))),
                ));
            }
        }
        for (id, applies) in due {
            let claim = &machine.claims[id as usize];
            self.at = claim.span;
            let Value { term, defined } = self.eval(&claim.code);
            let kind = match claim.kind {
                ClaimKind::Init | ClaimKind::Invariant => FaultKind::Invariant,
                ClaimKind::Stable => FaultKind::Stable,
                ClaimKind::Rely => FaultKind::Rely,
            };
            self.require(FaultKind::Defined, claim.span, &applies.implies(&defined));
            self.require(kind, claim.span, &applies.implies(&term));
        }
    }

    /// Assigns all that is bound, as if at once.
    pub(super) fn commit(&mut self) {
        let (mut first, mut then, mut changed) = (Vec::new(), Vec::new(), Vec::<String>::new());
        for Binding { target, value } in std::mem::take(&mut self.bindings) {
            let [exists, offset, value] =
                [target.exists.clone(), target.offset, value].map(|term| {
                    if !changed.iter().any(|name| term.mentions(name)) {
                        return term;
                    }
                    let cell = self.storage.scratch(term.low, term.high);
                    let guarded = target.exists.choose(&term, &Term::number(0));
                    first.push(format!("{cell} = {};", guarded.bare()));
                    Term::new(cell, term.low, term.high)
                });
            let place = self.storage.place(target.extent.start, &offset);
            then.push(match exists.is_true() {
                true => format!("{place} = {};", value.bare()),
                false => format!(
                    "if :: {} -> {place} = {} :: else fi;",
                    exists.bare(),
                    value.bare()
                ),
            });
            changed.push(self.storage.name(target.extent.start).to_owned());
            changed.dedup();
        }
        let last = (0..self.storage.scratch).map(|cell| format!("next[{cell}] = 0;"));
        self.out.straight(&[first, then, last.collect()].concat());
    }

    pub(super) fn world(&mut self) {
        let (machine, world) = (self.machine, &self.machine.world);
        let mut unknowns = Vec::new();
        for &at in &world.variables {
            let threads = 0..machine.threads.len();
            let locked = threads.map(|thread| self.rests_where(thread, |_, it| it.holds_whole(at)));
            let (exists, variable) = (Term::any(locked).not(), &machine.variables[at]);
            unknowns.extend(variable.slots.clone().map(|slot| {
                let target = Target {
                    exists: exists.clone(),
                    ..Target::fixed(slot)
                };
                (target, (variable.domain.low, variable.domain.high))
            }));
        }
        if unknowns.is_empty() {
            return;
        }
        self.at = world.span;
        self.open_process("world", &self.may_step());
        let solutions = self.solve(&world.filter, unknowns);
        self.out.line("if");
        self.out
            .open(format_args!(":: {} ->", solutions.exist.bare()));
        self.guess(&solutions);
        let differs = solutions.bindings.iter().map(|Binding { target, value }| {
            let old = self.storage.read(target.extent.clone(), &target.offset);
            target.exists.and(&old.apply(Op::Ne, value))
        });
        let moved = Term::any(Vec::from_iter(differs));
        self.check(&world.claims, None, &moved);
        self.commit();
        self.assign(&Vec::from_iter(
            machine.responses.iter().map(|it| it.reset()),
        ));
        self.out.depth -= 1;
        self.out.open(":: else ->");
        self.commit();
        self.out.line("skip;");
        self.out.close("fi;");
        self.storage.scratch = 0;
        self.tick(super::fairness::Mover::World);
        self.close_process();
    }

    pub(super) fn start(&mut self) {
        let (machine, start) = (self.machine, &self.machine.start);
        self.out.open("\ninit { atomic {");
        let before = std::mem::take(&mut self.out);
        for (assumption, span) in &start.assumptions {
            self.at = *span;
            let holds = self.eval(assumption);
            let holds = self.defined(holds);
            self.require(FaultKind::Vacuity, *span, &holds);
        }
        let mut given = Vec::new();
        for (at, values) in &start.values {
            let variable = &machine.variables[*at];
            self.at = machine.design[variable.id].name.span;
            for (slot, value) in variable.slots.clone().zip(values) {
                let value = self.eval(value);
                let value = self.defined(value);
                self.require(
                    FaultKind::Vacuity,
                    self.at,
                    &self.fits(&Target::fixed(slot), &value),
                );
                given.extend(
                    (!value.is_false()).then(|| format!("{} = {value};", self.storage.slot(slot))),
                );
            }
        }
        self.out.straight(&given);
        self.choose_initial_values();
        self.check(&start.claims, None, &Term::truth(true));
        self.out.line("started = 1;");
        // Only now are all the constant arrays known, and they must be filled first.
        let rest = std::mem::replace(&mut self.out, before).finish();
        let cells = self.storage.tables.values().flat_map(|(name, values)| {
            (0..)
                .zip(values)
                .map(move |(at, value)| format!("{name}[{at}] = {value};"))
        });
        self.out.straight(&Vec::from_iter(cells));
        rest.lines().for_each(|line| self.out.line(line));
        self.out.close("} }");
    }

    fn choose_initial_values(&mut self) {
        let (machine, start, mut unknowns) = (self.machine, &self.machine.start, Vec::new());
        for variable in start.open.iter().map(|&at| &machine.variables[at]) {
            let window = (variable.domain.low, variable.domain.high);
            for slot in variable
                .slots
                .clone()
                .filter(|_| self.refusal.is_none())
                .collect::<Vec<_>>()
            {
                match window.0 > window.1 || start.filter.reads(&(slot..slot + 1)) {
                    true => unknowns.push((Target::fixed(slot), window)),
                    false => self.choose(&self.storage.slot(slot), window),
                }
            }
        }
        self.at = start.span;
        let solutions = self.solve(&start.filter, unknowns);
        self.require(FaultKind::Vacuity, start.span, &solutions.exist);
        self.guess(&solutions);
        self.commit();
        self.storage.scratch = 0;
    }
}
