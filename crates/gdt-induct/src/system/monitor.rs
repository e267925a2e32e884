//! A property, as a system whose faults are the runs that break it.
//!
//! This is the symbolic tableau of Clarke, Grumberg and Hamaguchi. The property's negation gets a
//! flag for each temporal operator, which says that this part is still owed. A step is taken only
//! if its moments pay what is owed now, and inputs choose how. A run that has no flag left has
//! broken the property, and so has a fair one that pays each `until` in the end.

use gdt_core::design::PropertyFormula as Formula;
use gdt_core::design::{BinaryOp, BinderId, Property, Quantifier, TemporalOp};
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Sort, Term};

use super::declare::Shape;
use super::fairness::Basis;
use super::modalities::{Bound, Moment, is_momentary, sees_steps};
use super::{Demand, Fault, Role, Suspect, System, Transition, Unsupported, Updates, VariableId};
use crate::formula::but_not;

const MOST_FLAGS: usize = 64;

/// A formula with its negations pushed down to the moments.
enum Owed<'f> {
    Holds(Term),
    /// A formula about one moment has this truth value.
    Moment(&'f Formula, Bound, bool),
    All(Vec<Owed<'f>>),
    Any(Vec<Owed<'f>>),
    Until(VariableId, Box<[Owed<'f>; 2]>),
    Release(VariableId, Box<[Owed<'f>; 2]>),
}

/// Where a part of a property stands.
#[derive(Clone)]
struct Context {
    bound: Bound,
    /// The part is owed at one moment at most, so one value can witness an `exists`.
    is_once: bool,
}

/// What one moment makes of the flags.
#[derive(Default)]
struct Payment {
    flags: Updates,
    conditions: Vec<Term>,
}

/// A system for one property.
pub struct Monitored<'d> {
    pub system: System<'d>,
    /// The position of the suspect, unless only a finite run can break the property.
    pub suspect: Option<usize>,
}

impl<'d> System<'d> {
    /// `p`, if the property is `always p` and a state is enough to judge `p`.
    pub fn invariant_of(&mut self, property: &Property) -> Option<Term> {
        let Formula::Temporal(TemporalOp::Always, operands) = &property.formula else {
            return None;
        };
        (is_momentary(&operands[0]) && !sees_steps(&operands[0])).then_some(())?;
        let now = Moment {
            values: &Updates::new(),
            step: None,
        };
        let (holds, defined) = self.moment(&operands[0], &Vec::new(), now);
        self.expressible().ok()?;
        Some(self.terms().and([defined, holds]))
    }

    /// True of each transition that leads to a moment at which the property is undefined.
    pub fn undefined(&mut self, property: &Property) -> Result<Term, Unsupported> {
        let transitions = self.transitions.clone();
        let mut each = transitions.iter().map(|step| {
            let moments = moments(property, step).into_iter();
            let defined = moments.map(|at| self.is_defined(&property.formula, &Vec::new(), at));
            let defined = Vec::from_iter(defined);
            let defined = self.terms().and(defined);
            but_not(self.terms(), step.taken, defined)
        });
        let mut each = Vec::from_iter(&mut each).into_iter();
        self.expressible()?;
        Ok(self.picked(|_, _| each.next().expect("there is one for each")))
    }

    /// A quantified name that is left free stands for any value.
    fn is_defined(&mut self, formula: &Formula, bound: &Bound, at: Moment) -> Term {
        let parts = match formula {
            _ if is_momentary(formula) => return self.moment(formula, bound, at).1,
            Formula::Quantified(_, binders, body) => {
                let (mut bound, mut within) = (bound.clone(), Vec::new());
                for &binder in binders {
                    let ty = &self.design()[binder].ty;
                    let (_, value) = self.terms().fresh(gdt_core::logic::sort_of(ty));
                    within.push(match self.instances(binder, &bound) {
                        Err(range) => range.contains(self.terms(), value),
                        Ok(all) => {
                            let terms = self.terms();
                            let each = Vec::from_iter(all.iter().map(|&it| terms.eq(value, it)));
                            terms.or(each)
                        }
                    });
                    bound.push((binder, value));
                }
                let (defined, within) =
                    (self.is_defined(body, &bound, at), self.terms().and(within));
                return self.terms().implies(within, defined);
            }
            Formula::Not(operand) => std::slice::from_ref(&**operand),
            Formula::Binary(_, sides) => &sides[..],
            Formula::Temporal(_, operands) => operands,
            Formula::Now(..) => &[],
        };
        let each = Vec::from_iter(parts.iter().map(|part| self.is_defined(part, bound, at)));
        self.terms().and(each)
    }

    /// The same system with the property's flags, and with its breach as the only fault.
    pub fn monitored(&self, property: &Property) -> Result<Monitored<'d>, Unsupported> {
        let mut system = self.clone();
        let whole = Context {
            bound: Vec::new(),
            is_once: true,
        };
        let owed = system.owe(&property.formula, false, &whole)?;
        let is_flag = |&id: &VariableId| system.variables[id].role == Role::Pending;
        let flags = Vec::from_iter((self.variables.len()..system.variables.len()).filter(is_flag));
        let mut paid = Vec::new();
        for position in 0..system.transitions.len() {
            let mut step = system.transitions[position].clone();
            paid.push(system.pay_step(property, &owed, &flags, &mut step, position == 0));
            system.transitions[position] = step;
        }
        system.deadlock = Term::FALSE;
        let (suspect, mut is_endless) = (system.fairness.suspects.len(), false);
        owed.for_each(&mut |part| match *part {
            Owed::Release(..) => is_endless = true,
            Owed::Until(flag, _) => {
                let mut each = paid.iter().map(|paid: &Updates| paid[&flag]);
                let then =
                    system.observe("paid", Sort::Bool, |_, _| each.next().unwrap_or(Term::TRUE));
                let region = system.lowering.terms.not(system.variables[flag].value);
                system.fairness.demands.push(Demand {
                    basis: Basis::Shows(suspect),
                    over: None,
                    if_ever: Term::TRUE,
                    then,
                    region,
                    turn: None,
                });
            }
            _ => {}
        });
        system.fairness.suspects.push(Suspect {
            name: format!("what property {} waits for", property.name.text),
            node: None,
            over: None,
            stay: Term::TRUE,
        });
        system.expressible()?;
        Ok(Monitored {
            system,
            suspect: is_endless.then_some(suspect),
        })
    }

    /// Makes a transition pay at each of its moments. Returns, for each flag, whether it was down
    /// after one of them.
    fn pay_step(
        &mut self,
        property: &Property,
        owed: &Owed,
        flags: &[VariableId],
        step: &mut Transition,
        is_start: bool,
    ) -> Updates {
        let first = |&id: &VariableId| {
            if is_start {
                Term::FALSE
            } else {
                self.variables[id].value
            }
        };
        let mut payment = Payment {
            flags: flags.iter().map(|id| (*id, first(id))).collect(),
            conditions: vec![step.taken],
        };
        let mut paid = Updates::new();
        for at in moments(property, step) {
            self.pay(
                owed,
                gdt_core::logic::Terms::bool(is_start),
                at,
                &mut payment,
            );
            for (&flag, &owed) in &payment.flags {
                let down = self.terms().not(owed);
                let known = paid.entry(flag).or_insert(Term::FALSE);
                *known = self.terms().or([*known, down]);
            }
        }
        step.taken = self.terms().and(payment.conditions);
        let left = self.terms().or(payment.flags.values().copied());
        step.faults = vec![Fault {
            kind: FaultKind::Invariant,
            span: property.span,
            when: but_not(self.terms(), step.taken, left),
        }];
        step.updates.append(&mut payment.flags);
        paid
    }

    fn pay(&mut self, owed: &Owed, due: Term, at: Moment, payment: &mut Payment) {
        match owed {
            Owed::Holds(holds) => payment.conditions.push(self.terms().implies(due, *holds)),
            Owed::Moment(..) if due == Term::FALSE => {}
            Owed::Moment(formula, bound, truth) => {
                let (holds, _) = self.moment(formula, bound, at);
                let holds = self.terms().eq(holds, gdt_core::logic::Terms::bool(*truth));
                payment.conditions.push(self.terms().implies(due, holds));
            }
            Owed::All(parts) => parts.iter().for_each(|it| self.pay(it, due, at, payment)),
            Owed::Any(parts) => {
                let mut left = due;
                for (position, part) in parts.iter().enumerate() {
                    let now = self.chosen(left, position + 1 == parts.len());
                    self.pay(part, now, at, payment);
                    left = but_not(self.terms(), left, now);
                }
                (payment.conditions).extend(parts.is_empty().then(|| self.terms().not(due)));
            }
            Owed::Until(flag, sides) | Owed::Release(flag, sides) => {
                let due = self.terms().or([due, payment.flags[flag]]);
                let never_ends = matches!(
                    (owed, &sides[0]),
                    (Owed::Release(..), Owed::Holds(Term::FALSE))
                );
                let ends = self.chosen(if never_ends { Term::FALSE } else { due }, false);
                let goes_on = but_not(self.terms(), due, ends);
                let shares = match owed {
                    Owed::Until(..) => [goes_on, ends],
                    _ => [ends, due],
                };
                (sides.iter().zip(shares)).for_each(|(it, due)| self.pay(it, due, at, payment));
                payment.flags.insert(*flag, goes_on);
            }
        }
    }

    /// `due`, if an input says so or there is no other choice.
    fn chosen(&mut self, due: Term, is_forced: bool) -> Term {
        if is_forced || due == Term::FALSE {
            return due;
        }
        let choice = self.input(Sort::Bool, [None, None], None);
        self.terms().and([due, choice])
    }

    /// That the formula has this truth value.
    fn owe<'f>(
        &mut self,
        it: &'f Formula,
        truth: bool,
        at: &Context,
    ) -> Result<Owed<'f>, Unsupported> {
        let junction = |is_all: bool, parts| {
            if is_all {
                Owed::All(parts)
            } else {
                Owed::Any(parts)
            }
        };
        Ok(match it {
            _ if is_momentary(it) => Owed::Moment(it, at.bound.clone(), truth),
            Formula::Not(operand) => self.owe(operand, !truth, at)?,
            Formula::Binary(BinaryOp::Iff, sides) => {
                let mut case = |left: bool| {
                    let both = [
                        self.owe(&sides[0], left, at)?,
                        self.owe(&sides[1], left == truth, at)?,
                    ];
                    Ok(Owed::All(both.into()))
                };
                Owed::Any(vec![case(true)?, case(false)?])
            }
            Formula::Binary(op, sides) => {
                let left = self.owe(&sides[0], truth != (*op == BinaryOp::Implies), at)?;
                junction(
                    truth == (*op == BinaryOp::And),
                    vec![left, self.owe(&sides[1], truth, at)?],
                )
            }
            Formula::Quantified(quantifier, binders, body) => {
                let is_all = truth == (*quantifier == Quantifier::Forall);
                self.owe_each(is_all, binders, body, truth, at)?
            }
            Formula::Temporal(op, operands) => self.owe_temporal(*op, operands, truth, at)?,
            Formula::Now(..) => unreachable!("it is momentary"),
        })
    }

    fn owe_temporal<'f>(
        &mut self,
        op: TemporalOp,
        operands: &'f [Formula],
        truth: bool,
        at: &Context,
    ) -> Result<Owed<'f>, Unsupported> {
        let is_until = truth == matches!(op, TemporalOp::Eventually | TemporalOp::Until);
        // The side that ends the operator is owed once, and the other at each moment until then.
        let [left, right] = [!is_until, is_until].map(|ends| Context {
            is_once: at.is_once && ends,
            ..at.clone()
        });
        let trivial = Owed::Holds(gdt_core::logic::Terms::bool(is_until));
        let sides = match op {
            TemporalOp::Always | TemporalOp::Eventually => {
                [trivial, self.owe(&operands[0], truth, &right)?]
            }
            TemporalOp::Until | TemporalOp::Release => [
                self.owe(&operands[0], truth, &left)?,
                self.owe(&operands[1], truth, &right)?,
            ],
            TemporalOp::LeadsTo => {
                let cause = self.owe(&operands[0], !truth, &right)?;
                let effect =
                    self.owe_temporal(TemporalOp::Eventually, &operands[1..], truth, &right)?;
                let both = vec![cause, effect];
                [
                    trivial,
                    if truth {
                        Owed::Any(both)
                    } else {
                        Owed::All(both)
                    },
                ]
            }
        };
        let count = self
            .variables
            .iter()
            .filter(|it| it.role == Role::Pending)
            .count();
        if count == MOST_FLAGS {
            return Err(Unsupported("the property has too many temporal parts"));
        }
        let flag = self.add(
            None,
            Role::Pending,
            &format!("#owed{count}"),
            Shape::scalar(Sort::Bool),
        );
        Ok(match is_until {
            true => Owed::Until(flag, sides.into()),
            false => Owed::Release(flag, sides.into()),
        })
    }

    fn owe_each<'f>(
        &mut self,
        is_all: bool,
        binders: &[BinderId],
        body: &'f Formula,
        truth: bool,
        at: &Context,
    ) -> Result<Owed<'f>, Unsupported> {
        let Some((&binder, rest)) = binders.split_first() else {
            return self.owe(body, truth, at);
        };
        let instance = |system: &mut Self, value| {
            let mut inner = at.clone();
            inner.bound.push((binder, value));
            system.owe_each(is_all, rest, body, truth, &inner)
        };
        match self.instances(binder, &at.bound) {
            Ok(values) => {
                let each = values.into_iter().map(|value| instance(self, value));
                let parts = each.collect::<Result<_, _>>()?;
                Ok(if is_all {
                    Owed::All(parts)
                } else {
                    Owed::Any(parts)
                })
            }
            Err(range) if !is_all && at.is_once => {
                let mut shape = Shape::scalar(Sort::Int);
                shape.bounds = [Some(range.low), Some(range.high)];
                let name = format!(
                    "#{}{}",
                    self.design()[binder].name.text,
                    self.variables.len()
                );
                let witness = self.add(None, Role::Witness, &name, shape);
                let value = self.variables[witness].value;
                let exists = Owed::Holds(range.contains(self.terms(), value));
                Ok(Owed::All(vec![exists, instance(self, value)?]))
            }
            // To owe less only lets more runs pass for breaches.
            Err(_) => Ok(Owed::Holds(Term::TRUE)),
        }
    }
}

/// The moments that a transition adds to a run, less one that only repeats.
fn moments<'a>(property: &Property, step: &'a Transition) -> Vec<Moment<'a>> {
    let pause = Moment {
        values: &step.updates,
        step: None,
    };
    let instant = Moment {
        step: Some(step),
        ..pause
    };
    match step.process.is_some() && sees_steps(&property.formula) {
        true => vec![instant, pause],
        false => vec![pause],
    }
}

impl Owed<'_> {
    fn for_each(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        let parts = match self {
            Owed::Holds(_) | Owed::Moment(..) => &[][..],
            Owed::All(parts) | Owed::Any(parts) => parts,
            Owed::Until(_, sides) | Owed::Release(_, sides) => &sides[..],
        };
        parts.iter().for_each(|part| part.for_each(visit));
    }
}
