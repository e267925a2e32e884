//! From code to terms.

use std::ops::Range;

use gdt_automata::machine::Rest;
use gdt_automata::machine::formula::{Code, ForAll, Op, Place, Slot, Word};

use super::Writer;
use super::term::{Term, Value};

/// Values that a quantifier or a `pick` is written out for.
const MOST_INSTANCES: u64 = 1 << 12;

/// One of some slots, or none of them.
#[derive(Clone)]
pub(super) struct Target {
    pub extent: Range<Slot>,
    pub offset: Term,
    pub exists: Term,
}

impl Target {
    pub fn fixed(slot: Slot) -> Self {
        Self {
            extent: slot..slot + 1,
            offset: Term::number(0),
            exists: Term::truth(true),
        }
    }

    fn is(&self, other: &Target) -> Term {
        let shift = Term::number(Word::from(self.extent.start) - Word::from(other.extent.start));
        let own = self.offset.apply(Op::Add, &shift);
        Term::truth(own == other.offset).or(&own.apply(Op::Eq, &other.offset))
    }
}

/// A value that a slot is taken to have.
#[derive(Clone)]
pub(super) struct Binding {
    pub target: Target,
    pub value: Term,
}

impl Writer<'_, '_> {
    pub(super) fn bind(&mut self, slot: Slot, value: Term) {
        let target = Target::fixed(slot);
        self.bindings.push(Binding { target, value });
    }

    /// Runs `work`, and forgets what it binds.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bindings.len();
        let result = work(self);
        self.bindings.truncate(outer);
        result
    }

    /// Nothing is written until a change is whole, so a variable still has the value of its copy.
    pub(super) fn read(&mut self, target: &Target) -> Term {
        let (copies, Range { start, end }) = (self.machine.variable_slots, target.extent.clone());
        if (copies..2 * copies).contains(&start) {
            return self
                .storage
                .read(start - copies..end - copies, &target.offset);
        }
        let mut value = self.storage.read(start..end, &target.offset);
        for Binding {
            target: bound,
            value: new,
        } in &self.bindings
        {
            if bound.extent.start < end && start < bound.extent.end {
                value = bound.exists.and(&target.is(bound)).choose(new, &value);
            }
        }
        self.spend(self.bindings.len());
        value
    }

    pub(super) fn slot(&mut self, slot: Slot) -> Term {
        self.read(&Target::fixed(slot))
    }

    /// It exists if the place is defined.
    pub(super) fn locate(&mut self, place: &Place) -> Target {
        let (mut offset, mut exists) = (Term::number(0), Term::truth(true));
        for index in &place.indices {
            let Value { term, defined } = self.eval(&index.value);
            let last = index.low + Word::from(index.count) - 1;
            exists = Term::all([exists, defined, term.between(index.low, last)]);
            let position = term
                .within(index.low, last)
                .apply(Op::Sub, &Term::number(index.low));
            offset = offset.apply(
                Op::Add,
                &position.apply(Op::Mul, &Term::number(index.stride.into())),
            );
        }
        Target {
            extent: place.extent(),
            offset,
            exists,
        }
    }

    /// Whether a thread is at a rest of this kind.
    pub(super) fn rests_where(
        &mut self,
        thread: usize,
        test: impl Fn(usize, &Rest) -> bool,
    ) -> Term {
        let thread = &self.machine.threads[thread];
        let rests = thread.rests.iter().enumerate();
        let chosen = Vec::from_iter(rests.filter(|it| test(it.0, it.1)).map(|it| it.0 as Word));
        let control = self.slot(thread.control);
        let runs = chosen.chunk_by(|a, b| a + 1 == *b);
        Term::any(runs.map(|run| control.between(run[0], run[run.len() - 1])))
    }

    /// Whether it is defined and true.
    pub(super) fn holds(&mut self, code: &Code) -> Term {
        let value = self.eval(code);
        value.defined.and(&value.term)
    }

    pub(super) fn eval(&mut self, code: &Code) -> Value {
        if self.refusal.is_some() {
            return Term::number(0).into();
        }
        let value = self.eval_parts(code);
        if !Term::fits(value.term.low, value.term.high) {
            let span = match code {
                Code::Binary(_, operands) => operands.at.0,
                _ => self.at,
            };
            self.refuse(
                span,
                "a value here may not fit in 32 bits",
                "use smaller ranges",
            );
        }
        match self.spend(1 + value.term.size() + value.defined.size()) {
            true => value,
            false => Term::number(0).into(),
        }
    }

    fn eval_parts(&mut self, code: &Code) -> Value {
        let (term, defined) = match code {
            Code::Const(value) => return Term::number(*value).into(),
            Code::Slot(slot) => return self.slot(*slot).into(),
            Code::Between(slot, low, high) => return self.slot(*slot).between(*low, *high).into(),
            Code::Undefined(_) => (Term::number(0), Term::truth(false)),
            Code::Cell(place) => {
                let target = self.locate(place);
                (self.read(&target), target.exists)
            }
            Code::Not(operand) => {
                let operand = self.eval(operand);
                (operand.term.not(), operand.defined)
            }
            Code::All(parts) | Code::Any(parts) => {
                return self.junction(parts, matches!(code, Code::All(_)));
            }
            Code::Every(parts) => return every(parts.iter().map(|part| self.eval(part)).collect()),
            Code::If(parts) => {
                let [test, yes, no] = parts.each_ref().map(|part| self.eval(part));
                let defined = test
                    .defined
                    .and(&test.term.choose(&yes.defined, &no.defined));
                (test.term.choose(&yes.term, &no.term), defined)
            }
            Code::Binary(op, operands) => {
                let (left, right) = (self.eval(&operands.left), self.eval(&operands.right));
                let by_zero = Term::truth(matches!(op, Op::Div | Op::Rem)).and(&right.term.is(0));
                let defined = Term::all([left.defined, right.defined, by_zero.not()]);
                (left.term.apply(*op, &right.term), defined)
            }
            Code::Real(_, operands) => {
                self.refuse(
                    operands.at.0,
                    "SPIN has no reals",
                    "scale them to a range of integers",
                );
                return Term::number(0).into();
            }
            Code::Within(within) => {
                let (Value { term, defined }, domain) = (self.eval(&within.0), within.1);
                let defined = defined.and(&term.between(domain.low, domain.high));
                (term.within(domain.low, domain.high), defined)
            }
            Code::Let(slot, value) => {
                let value = self.eval(value);
                self.bind(*slot, value.term);
                (Term::number(0), value.defined)
            }
            Code::Then(parts) => {
                let values =
                    self.scoped(|this| Vec::from_iter(parts.iter().map(|it| this.eval(it))));
                let defined = Term::all(values.iter().map(|value| value.defined.clone()));
                (values[values.len() - 1].term.clone(), defined)
            }
            Code::ForAll(all) => return self.for_all(all),
            Code::Sum(all) => return self.sum(all),
        };
        Value { term, defined }
    }

    /// An operand need be defined only if those before it do not decide.
    fn junction(&mut self, parts: &[Code], all: bool) -> Value {
        let values = Vec::from_iter(parts.iter().map(|part| self.eval(part)));
        let defined = values.iter().rfold(Term::truth(true), |later, value| {
            let decides = if all {
                value.term.not()
            } else {
                value.term.clone()
            };
            value.defined.and(&decides.or(&later))
        });
        let terms = values.into_iter().map(|value| value.term);
        let term = if all {
            Term::all(terms)
        } else {
            Term::any(terms)
        };
        Value { term, defined }
    }

    fn for_all(&mut self, all: &ForAll) -> Value {
        let outer = std::mem::replace(&mut self.at, all.at.0);
        let (instances, defined) =
            self.instances(all.slot, [&all.low, &all.high], |this, _, within| {
                let body = this.eval(&all.body);
                Value {
                    term: within.implies(&body.term),
                    defined: within.implies(&body.defined),
                }
            });
        self.at = outer;
        let whole = every(instances);
        Value {
            defined: defined.and(&whole.defined),
            ..whole
        }
    }

    fn sum(&mut self, all: &ForAll) -> Value {
        let outer = std::mem::replace(&mut self.at, all.at.0);
        let (instances, mut defined) =
            self.instances(all.slot, [&all.low, &all.high], |this, _, within| {
                (within, this.eval(&all.body))
            });
        self.at = outer;
        let mut term = Term::number(0);
        for (within, part) in instances {
            term = term.apply(Op::Add, &within.choose(&part.term, &Term::number(0)));
            defined = defined.and(&within.implies(&part.defined));
        }
        Value { term, defined }
    }

    /// Calls `each` with the slot bound to every value that the bounds could allow, and with whether
    /// they do. Also gives whether the bounds are defined.
    pub(super) fn instances<T>(
        &mut self,
        slot: Slot,
        bounds: [&Code; 2],
        mut each: impl FnMut(&mut Self, Word, Term) -> T,
    ) -> (Vec<T>, Term) {
        let domain = self.machine.domains[slot as usize];
        if domain.count().is_none_or(|count| count > MOST_INSTANCES) {
            let help = format!("give it a range of at most {MOST_INSTANCES} integers");
            self.refuse(self.at, "this has too many values to write out", &help);
            return (Vec::new(), Term::truth(true));
        }
        let [low, high] = bounds.map(|bound| self.eval(bound));
        let instances = (domain.low..=domain.high).map(|value| {
            let number = Term::number(value);
            let within = low
                .term
                .apply(Op::Le, &number)
                .and(&number.apply(Op::Le, &high.term));
            self.scoped(|this| {
                this.bind(slot, number);
                each(this, value, within)
            })
        });
        (instances.collect(), low.defined.and(&high.defined))
    }
}

fn every(values: Vec<Value>) -> Value {
    let (terms, defined): (Vec<_>, Vec<_>) =
        values.into_iter().map(|it| (it.term, it.defined)).unzip();
    Value {
        term: Term::all(terms),
        defined: Term::all(defined),
    }
}
