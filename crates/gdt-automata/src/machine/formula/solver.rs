//! Handing a formula to the solver, with every known slot replaced by its value.

use std::sync::OnceLock;

use gdt_core::logic::{self, Term, Terms};
use gdt_smt::{Effort, Options, Solver};
use rustc_hash::FxHashMap;

use super::code::{ForAll, Operands};
use super::number::{ABOVE_ALL, BELOW_ALL, Sort, is_small};
use super::search::{Aim, Found, Unknown};
use super::{Code, Domain, Frame, Op, Place, Slot, Word};

/// A quantifier over at most this many values is written out.
const MOST_INSTANCES: Word = 64;

/// A solver that is looked for when a formula first needs one.
#[derive(Default)]
pub(crate) struct LazySolver(OnceLock<Result<Solver, String>>);

impl LazySolver {
    #[cfg(test)]
    pub fn absent() -> Self {
        Self(OnceLock::from(Err("there is none".into())))
    }

    fn get(&self) -> Option<&Solver> {
        let find = || Solver::find(Options::default()).map_err(|error| error.to_string());
        self.0.get_or_init(find).as_ref().ok()
    }

    /// Why there was none, if one was needed.
    pub fn absence(&self) -> Option<&str> {
        self.0.get()?.as_ref().err().map(String::as_str)
    }
}

impl Frame<'_> {
    pub(super) fn ask_solver(&mut self, formula: &Code, unknowns: &[Unknown], aim: Aim) -> Found {
        let Some(solver) = self.solver.get() else {
            return Found::Unsettled;
        };
        let mut query = Query {
            frame: self,
            terms: Terms::default(),
            bound: FxHashMap::default(),
            is_loose: false,
        };
        let mut facts = Vec::new();
        for unknown in unknowns {
            let (_, term) = query.fresh(unknown.slot);
            facts.push(query.within(term, unknown.domain));
        }
        let (holds, defined) = query.truth(formula);
        match aim {
            Aim::True => facts.extend([defined, holds]),
            Aim::Undefined => facts.push(query.terms.not(defined)),
        }
        if query.is_loose {
            return Found::Unsettled;
        }
        let Query { terms, bound, .. } = query;
        let model = match solver.model(&terms, &facts, Effort::Full) {
            gdt_smt::Found::Model(model) => model,
            gdt_smt::Found::Unsat => return Found::No,
            gdt_smt::Found::Unknown(_) => return Found::Unsettled,
        };
        for unknown in unknowns {
            let mut word = Vec::new();
            let value = model.eval(&terms, bound[&unknown.slot]);
            match value.and_then(|value| self.numbers.encode(&value, &mut word)) {
                Some(()) => self.words[unknown.slot as usize] = word[0],
                None => return Found::Unsettled,
            }
        }
        match (aim, self.checked(formula)) {
            (Aim::True, Ok(1)) | (Aim::Undefined, Err(_)) => Found::Yes,
            _ => Found::Unsettled,
        }
    }
}

/// A value, and the condition under which it is defined.
type Lowered = (Term, Term);

struct Query<'a, 'm> {
    frame: &'a Frame<'m>,
    terms: Terms,
    /// The slots that stand for terms. Booleans are 0 and 1 here too.
    bound: FxHashMap<Slot, Term>,
    /// Some code has no term, so an answer would mean nothing.
    is_loose: bool,
}

impl Query<'_, '_> {
    fn is_real(&self, slot: Slot) -> bool {
        self.frame.domains[slot as usize].sort == Sort::Real
    }

    fn fresh(&mut self, slot: Slot) -> (logic::Symbol, Term) {
        let real = self.is_real(slot);
        let fresh = (self.terms).fresh(if real {
            logic::Sort::Real
        } else {
            logic::Sort::Int
        });
        self.bound.insert(slot, fresh.1);
        fresh
    }

    fn literal(&mut self, word: Word, real: bool) -> Term {
        match real {
            true => self.terms.real(self.frame.numbers.real(word)),
            false => self.terms.int(self.frame.numbers.int(word)),
        }
    }

    fn slot(&mut self, slot: Slot) -> Term {
        let known = self.bound.get(&slot).copied();
        known.unwrap_or_else(|| self.literal(self.frame.words[slot as usize], self.is_real(slot)))
    }

    fn within(&mut self, value: Term, domain: Domain) -> Term {
        let mut sides = Vec::new();
        if domain.low != BELOW_ALL {
            let low = self.literal(domain.low, false);
            sides.push(self.terms.le(low, value));
        }
        if domain.high != ABOVE_ALL {
            let high = self.literal(domain.high, false);
            sides.push(self.terms.le(value, high));
        }
        self.terms.and(sides)
    }

    fn truth(&mut self, code: &Code) -> Lowered {
        let (value, defined) = self.lower(code, false);
        if self.terms.sort(value) == logic::Sort::Bool {
            return (value, defined);
        }
        let one = self.terms.int(1);
        (self.terms.eq(value, one), defined)
    }

    fn number(&mut self, code: &Code, real: bool) -> Lowered {
        let (value, defined) = self.lower(code, real);
        if self.terms.sort(value) != logic::Sort::Bool {
            return (value, defined);
        }
        let (one, zero) = (self.terms.int(1), self.terms.int(0));
        (self.terms.ite(value, one, zero), defined)
    }

    fn lower(&mut self, code: &Code, real: bool) -> Lowered {
        match code {
            Code::Const(word) => (self.literal(*word, real), Term::TRUE),
            Code::Slot(slot) => (self.slot(*slot), Term::TRUE),
            &Code::Between(slot, low, high) => {
                let value = self.slot(slot);
                (self.within(value, Domain::range(low, high)), Term::TRUE)
            }
            Code::Cell(place) => self.cell(place),
            Code::Undefined(_) => (self.literal(0, real), Term::FALSE),
            Code::Not(operand) => {
                let (value, defined) = self.truth(operand);
                (self.terms.not(value), defined)
            }
            Code::All(parts) | Code::Any(parts) => {
                let all = matches!(code, Code::All(_));
                let start = (Terms::bool(all), Term::TRUE);
                parts.iter().rfold(start, |(rest, rest_defined), part| {
                    let (value, defined) = self.truth(part);
                    let (stops, whole) = match all {
                        true => (self.terms.not(value), self.terms.and([value, rest])),
                        false => (value, self.terms.or([value, rest])),
                    };
                    let later = self.terms.or([stops, rest_defined]);
                    (whole, self.terms.and([defined, later]))
                })
            }
            Code::Every(parts) => {
                let (values, defined): (Vec<_>, Vec<_>) =
                    parts.iter().map(|part| self.truth(part)).unzip();
                (self.terms.and(values), self.terms.and(defined))
            }
            Code::If(parts) => {
                let (test, defined) = self.truth(&parts[0]);
                let (yes, no) = (self.number(&parts[1], real), self.number(&parts[2], real));
                let branch = self.terms.ite(test, yes.1, no.1);
                (
                    self.terms.ite(test, yes.0, no.0),
                    self.terms.and([defined, branch]),
                )
            }
            Code::Binary(op, operands) => self.operation(*op, false, operands),
            Code::Real(op, operands) => self.operation(*op, true, operands),
            Code::Within(within) => {
                let (value, defined) = self.number(&within.0, real);
                let fits = self.within(value, within.1);
                (value, self.terms.and([defined, fits]))
            }
            Code::Let(slot, value) => {
                let lowered = self.number(value, self.is_real(*slot));
                self.bound.insert(*slot, lowered.0);
                lowered
            }
            Code::Then(parts) => {
                let mut lowered = (Term::TRUE, Term::TRUE);
                for (position, part) in parts.iter().enumerate() {
                    let real = if position + 1 == parts.len() {
                        real
                    } else {
                        self.yields_real(part)
                    };
                    let (value, defined) = self.lower(part, real);
                    lowered = (value, self.terms.and([lowered.1, defined]));
                }
                lowered
            }
            Code::ForAll(all) => self.for_all(all),
            Code::Sum(all) => self.sum(all),
        }
    }

    /// For code whose value is dropped, any sort that is consistent will do.
    fn yields_real(&self, code: &Code) -> bool {
        match code {
            Code::Const(word) => !self.frame.numbers.real(*word).denominator().is_one(),
            Code::Slot(slot) => self.is_real(*slot),
            Code::Cell(place) => self.is_real(place.base),
            Code::Real(op, _) => !op.compares(),
            Code::If(parts) => parts[1..].iter().any(|part| self.yields_real(part)),
            Code::Then(parts) => parts.last().is_some_and(|last| self.yields_real(last)),
            _ => false,
        }
    }

    fn cell(&mut self, place: &Place) -> Lowered {
        let mut cases = vec![(Term::TRUE, place.base)];
        let mut defined = Vec::new();
        for index in &place.indices {
            let (value, is_defined) = self.number(&index.value, false);
            let last = index.low + Word::from(index.count) - 1;
            defined.extend([
                is_defined,
                self.within(value, Domain::range(index.low, last)),
            ]);
            for (test, slot) in std::mem::take(&mut cases) {
                for position in 0..index.count {
                    let candidate = self.terms.int(index.low + Word::from(position));
                    let here = self.terms.eq(value, candidate);
                    if here != Term::FALSE {
                        cases.push((self.terms.and([test, here]), slot + position * index.stride));
                    }
                }
            }
        }
        let otherwise = self.literal(0, self.is_real(place.base));
        let value = cases
            .into_iter()
            .fold(otherwise, |otherwise, (test, slot)| {
                let value = self.slot(slot);
                self.terms.ite(test, value, otherwise)
            });
        (value, self.terms.and(defined))
    }

    fn operation(&mut self, op: Op, real: bool, operands: &Operands) -> Lowered {
        let (a, a_defined) = self.number(&operands.left, real);
        let (b, b_defined) = self.number(&operands.right, real);
        let mut defined = vec![a_defined, b_defined];
        if let Op::Div | Op::Rem = op {
            let zero = self.literal(0, real);
            let is_zero = self.terms.eq(b, zero);
            defined.push(self.terms.not(is_zero));
        }
        let terms = &mut self.terms;
        let (equal, ordered) = (terms.eq(a, b), terms.le(a, b));
        let value = match op {
            Op::Eq => equal,
            Op::Ne => terms.not(equal),
            Op::Lt => terms.lt(a, b),
            Op::Le => ordered,
            Op::Add => terms.add(a, b),
            Op::Sub => terms.sub(a, b),
            Op::Mul => terms.mul(a, b),
            Op::Div => terms.div(a, b),
            Op::Rem => terms.rem(a, b),
            Op::Min => terms.ite(ordered, a, b),
            Op::Max => terms.ite(ordered, b, a),
            Op::Distance => {
                let (up, down) = (terms.sub(b, a), terms.sub(a, b));
                terms.ite(ordered, up, down)
            }
        };
        (value, terms.and(defined))
    }

    fn sum(&mut self, all: &ForAll) -> Lowered {
        let [low, high] = [&all.low, &all.high].map(|bound| self.number(bound, false));
        let (symbol, value) = self.fresh(all.slot);
        let (part, is_defined) = self.number(&all.body, false);
        let terms = &mut self.terms;
        let cases = [terms.lt(value, low.0), terms.lt(high.0, value), is_defined];
        let (one, cases) = (terms.int(1), terms.or(cases));
        let (holds, all_defined) = (terms.eq(part, one), terms.forall(symbol, cases));
        let sum = match &all.body {
            Code::If(parts) if parts[1..] == [Code::Const(1), Code::Const(0)] => {
                terms.count(symbol, low.0, high.0, holds)
            }
            _ => {
                self.is_loose = true;
                terms.int(0)
            }
        };
        (sum, terms.and([low.1, high.1, all_defined]))
    }

    fn for_all(&mut self, all: &ForAll) -> Lowered {
        if let (&Code::Const(low), &Code::Const(high)) = (&all.low, &all.high)
            && is_small(low)
            && is_small(high)
            && high - low < MOST_INSTANCES
        {
            let instance = |value| {
                let value = self.terms.int(value);
                self.bound.insert(all.slot, value);
                self.truth(&all.body)
            };
            let (values, defined): (Vec<_>, Vec<_>) = (low..=high).map(instance).unzip();
            return (self.terms.and(values), self.terms.and(defined));
        }
        let mut bound = |code: &Code| {
            let missing = matches!(code, Code::Const(BELOW_ALL | ABOVE_ALL));
            (!missing).then(|| self.number(code, false))
        };
        let (low, high) = (bound(&all.low), bound(&all.high));
        let (symbol, value) = self.fresh(all.slot);
        let (holds, body_defined) = self.truth(&all.body);
        let below = low.map(|low| self.terms.lt(value, low.0));
        let above = high.map(|high| self.terms.lt(high.0, value));
        let [holds, body_defined] = [holds, body_defined].map(|fact| {
            let fact = self.terms.or(below.into_iter().chain(above).chain([fact]));
            self.terms.forall(symbol, fact)
        });
        let defined = low.into_iter().chain(high).map(|bound| bound.1);
        (holds, self.terms.and(defined.chain([body_defined])))
    }
}
