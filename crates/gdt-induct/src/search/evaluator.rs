//! The value of a term in a concrete state, quickly and approximately.

use std::rc::Rc;

use fastrand::Rng;
use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::state::{Extents, Layout, State, fingerprint};
use crate::formula::Range;
use crate::system::{Input, System, VariableId};

const LONGEST_RANGE: f64 = 4096.0;
/// Beyond this, an `f64` may have rounded an integer.
const LARGEST: f64 = 1e15;
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Copy, Default)]
enum Meaning {
    Before(VariableId),
    After(VariableId),
    Input(Input),
    #[default]
    Bound,
}

/// How the inputs that a term reads get their values.
pub struct Dice {
    pub random: Rng,
    /// The chance that a new value is the old one.
    pub calm: f32,
    /// How far from zero, or from its old value, an unbounded value goes.
    pub reach: i64,
    /// If given, each choice is the last or else the first.
    pub bias: Option<bool>,
    /// How many choices have followed a bias.
    pub biased: usize,
}

impl Dice {
    pub fn roll(&mut self, sort: Sort, [low, high]: [f64; 2], near: f64) -> f64 {
        if !near.is_nan() && self.random.f32() < self.calm {
            return near;
        }
        if let Some(is_last) = self.bias.filter(|_| near.is_nan()) {
            let ends = if sort == Sort::Bool {
                [0.0, 1.0]
            } else {
                [low, high]
            };
            if !ends[usize::from(is_last)].is_nan() {
                self.biased += 1;
                return ends[usize::from(is_last)];
            }
        }
        if sort == Sort::Bool {
            return self.random.u8(..2).into();
        }
        let (reach, random) = (self.reach, &mut self.random);
        let value = if high - low <= 2.0 * reach as f64 {
            low + random.i64(0..=(high - low).max(0.0) as i64) as f64
        } else {
            let anchors = [near, near, 0.0, low, high];
            let anchors =
                SmallVec::<[f64; 5]>::from_iter(anchors.into_iter().filter(|it| !it.is_nan()));
            let (anchor, step) = (
                anchors[random.usize(..anchors.len())],
                random.i64(-reach..=reach) as f64,
            );
            let is_outside = |value: f64| value < low || value > high;
            let scale = if sort == Sort::Real && random.bool() {
                0.5
            } else {
                1.0
            };
            anchor
                + scale
                    * if is_outside(anchor + step) {
                        -step
                    } else {
                        step
                    }
        };
        value.max(low).min(high)
    }
}

pub struct Evaluator {
    meanings: Vec<Meaning>,
    /// Of the symbols that are bound, and of the inputs that have been rolled.
    bound: Vec<f64>,
    rolled: Vec<Symbol>,
    rolled_cells: FxHashMap<(Symbol, u64), f64>,
    /// Each term's value, with the epoch in which it holds.
    memo: Vec<(u64, f64)>,
    epoch: u64,
    epochs: u64,
    ranges: FxHashMap<Term, Option<Range>>,
    placeholders: Vec<Symbol>,
    states: [Rc<State>; 2],
    pub dice: Dice,
    /// How many terms it has evaluated.
    pub work: u64,
}

impl Evaluator {
    pub fn new(system: &System) -> Self {
        let mut meanings = vec![Meaning::Bound; system.lowering.terms.symbol_count()];
        for (symbol, &input) in &system.inputs {
            meanings[symbol.index()] = Meaning::Input(input);
        }
        for (id, variable) in system.variables.iter().enumerate() {
            meanings[variable.symbol.index()] = Meaning::Before(id);
            meanings[variable.next.index()] = Meaning::After(id);
        }
        let nothing = Rc::new(State {
            layout: Rc::default(),
            cells: Vec::new(),
        });
        Evaluator {
            meanings,
            bound: Vec::new(),
            rolled: Vec::new(),
            rolled_cells: FxHashMap::default(),
            memo: Vec::new(),
            epoch: 1,
            epochs: 1,
            ranges: FxHashMap::default(),
            placeholders: system.placeholders.clone(),
            states: [nothing.clone(), nothing],
            dice: Dice {
                random: Rng::with_seed(0),
                calm: 0.0,
                reach: 4,
                bias: None,
                biased: 0,
            },
            work: 0,
        }
    }

    fn forget(&mut self) {
        self.epochs += 1;
        self.epoch = self.epochs;
    }

    /// Looks at this state from now on, and rolls each input anew.
    pub fn visit(&mut self, state: &Rc<State>) {
        self.states[0] = Rc::clone(state);
        while let Some(symbol) = self.rolled.pop() {
            self.bound[symbol.index()] = f64::NAN;
        }
        self.rolled_cells.clear();
        self.forget();
    }

    pub fn visit_step(&mut self, [before, after]: &[Rc<State>; 2]) {
        self.states[1] = Rc::clone(after);
        self.visit(before);
    }

    pub fn bind(&mut self, symbol: Symbol, value: f64) {
        if self.bound.len() <= symbol.index() {
            self.bound.resize(symbol.index() + 1, f64::NAN);
        }
        self.bound[symbol.index()] = value;
        self.forget();
    }

    /// Gives an input its value, until the next visit.
    pub fn choose(&mut self, input: Symbol, value: f64) {
        self.bind(input, value);
        self.rolled.push(input);
    }

    pub fn holds(&mut self, terms: &Terms, formula: Term) -> bool {
        self.value(terms, formula) == 1.0
    }

    /// The values of a range, unless they are too many.
    pub fn values(&mut self, terms: &Terms, range: Range) -> Option<std::ops::RangeInclusive<i64>> {
        let [low, high] = [range.low, range.high].map(|it| self.value(terms, it));
        (high - low < LONGEST_RANGE).then_some(low as i64..=high as i64)
    }

    /// The cell of an array's term at these indices.
    pub fn cell(&mut self, terms: &Terms, array: Term, indices: &[f64]) -> f64 {
        if !terms.has_placeholder(array) {
            return self.value(terms, array);
        }
        let (epoch, mut old) = (self.epoch, SmallVec::<[f64; 2]>::new());
        for (number, &index) in indices.iter().rev().enumerate() {
            let symbol = self.placeholders[number];
            old.push(self.bound.get(symbol.index()).copied().unwrap_or(f64::NAN));
            self.bind(symbol, index);
        }
        let value = self.value(terms, array);
        for (symbol, old) in self.placeholders.iter().zip(old) {
            self.bound[symbol.index()] = old;
        }
        self.epoch = epoch;
        value
    }

    /// Where the cells of a state are whose variables with no index have these values.
    pub fn layout(
        &mut self,
        system: &System,
        scalar: impl Fn(VariableId) -> f64,
    ) -> Option<Layout> {
        let (mut scalars, mut cells) = (Layout::default(), Vec::new());
        for (id, variable) in system.variables.iter().enumerate() {
            scalars.push(Extents::from_iter(variable.indices.iter().map(|_| (0, 0))));
            cells.extend(variable.indices.is_empty().then(|| scalar(id)));
        }
        self.visit(&Rc::new(State {
            layout: Rc::new(scalars),
            cells,
        }));
        let mut layout = Layout::default();
        for variable in &system.variables {
            let each = variable.indices.iter().map(|&range| {
                let values = self.values(&system.lowering.terms, range)?;
                Some((*values.start(), values.count()))
            });
            layout.push(each.collect::<Option<_>>()?);
        }
        Some(layout)
    }

    pub fn value(&mut self, terms: &Terms, term: Term) -> f64 {
        match self.memo.get(term.index()) {
            Some(&(epoch, value)) if epoch == self.epoch || epoch == u64::MAX => return value,
            Some(_) => {}
            None => self.memo.resize(terms.term_count(), (0, 0.0)),
        }
        self.work += 1;
        let value = self.compute(terms, term);
        let epoch = if terms.is_literal(term) {
            u64::MAX
        } else {
            self.epoch
        };
        self.memo[term.index()] = (epoch, value);
        value
    }

    fn compute(&mut self, terms: &Terms, term: Term) -> f64 {
        let (op, operands) = (terms.op(term), terms.operands(term));
        match *op {
            Op::Bool(value) => value.into(),
            Op::Int(ref value) => value.to_f64().value(),
            Op::Real(ref value) => value.to_f64().value(),
            Op::Apply(symbol) => self.apply(terms, symbol, operands),
            Op::Not => 1.0 - self.value(terms, operands[0]),
            Op::Neg => -self.value(terms, operands[0]),
            Op::And | Op::Or => {
                let (decisive, mut otherwise) =
                    (f64::from(*op == Op::Or), f64::from(*op == Op::And));
                for &operand in operands {
                    match self.value(terms, operand) {
                        value if value == decisive => return decisive,
                        value if value.is_nan() => otherwise = value,
                        _ => {}
                    }
                }
                otherwise
            }
            Op::Ite => match self.value(terms, operands[0]) {
                1.0 => self.value(terms, operands[1]),
                0.0 => self.value(terms, operands[2]),
                unknown => unknown,
            },
            Op::Forall(bound) => {
                let range =
                    *(self.ranges.entry(term)).or_insert_with(|| Range::of_quantifier(terms, term));
                let fold = |all: f64, one: f64| if one == 0.0 { 0.0 } else { all * one };
                range.map_or(f64::NAN, |range| {
                    self.fold(terms, bound, range, operands[0], 1.0, fold)
                })
            }
            Op::Count(bound) => {
                let (low, high) = (operands[0], operands[1]);
                self.fold(
                    terms,
                    bound,
                    Range { low, high },
                    operands[2],
                    0.0,
                    |sum, one| sum + one,
                )
            }
            Op::Eq | Op::Le | Op::Lt | Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod => {
                let (left, right) = (
                    self.value(terms, operands[0]),
                    self.value(terms, operands[1]),
                );
                binary(op, terms.sort(term), left, right)
            }
        }
    }

    fn fold(
        &mut self,
        terms: &Terms,
        bound: Symbol,
        range: Range,
        body: Term,
        first: f64,
        combine: impl Fn(f64, f64) -> f64,
    ) -> f64 {
        let (Some(values), epoch) = (self.values(terms, range), self.epoch) else {
            return f64::NAN;
        };
        let mut result = first;
        for value in values {
            self.bind(bound, value as f64);
            result = combine(result, self.value(terms, body));
            if first == 1.0 && result == 0.0 {
                break;
            }
        }
        self.epoch = epoch;
        result
    }

    fn apply(&mut self, terms: &Terms, symbol: Symbol, operands: &[Term]) -> f64 {
        let indices =
            SmallVec::<[f64; 2]>::from_iter(operands.iter().map(|&it| self.value(terms, it)));
        let known = self.bound.get(symbol.index()).copied().unwrap_or(f64::NAN);
        match self
            .meanings
            .get(symbol.index())
            .copied()
            .unwrap_or_default()
        {
            Meaning::Before(variable) => self.states[0].get(variable, &indices),
            Meaning::After(variable) => self.states[1].get(variable, &indices),
            Meaning::Input(input) if known.is_nan() => {
                let cell = (symbol, fingerprint(indices.iter().copied()));
                if let Some(&value) = self.rolled_cells.get(&cell) {
                    return value;
                }
                let bounds = input
                    .bounds
                    .map(|it| it.map_or(f64::NAN, |it| self.value(terms, it)));
                let near = input
                    .near
                    .map_or(f64::NAN, |it| self.cell(terms, it, &indices));
                let value = self.dice.roll(terms.signature(symbol).sort, bounds, near);
                if indices.is_empty() {
                    // No term has read it yet, so what is remembered stays true.
                    let epoch = self.epoch;
                    self.choose(symbol, value);
                    self.epoch = epoch;
                } else {
                    self.rolled_cells.insert(cell, value);
                }
                value
            }
            Meaning::Input(_) | Meaning::Bound => known,
        }
    }
}

/// `left - right`, as zero if it is only rounding.
pub fn difference(left: f64, right: f64) -> f64 {
    let difference = left - right;
    if difference.abs() < TOLERANCE {
        0.0
    } else {
        difference
    }
}

fn binary(op: &Op, sort: Sort, left: f64, right: f64) -> f64 {
    let value = match op {
        _ if left.is_nan() || right.is_nan() => f64::NAN,
        Op::Eq => (difference(left, right) == 0.0).into(),
        Op::Le => (difference(left, right) <= 0.0).into(),
        Op::Lt => (difference(left, right) < 0.0).into(),
        Op::Add => left + right,
        Op::Sub => left - right,
        Op::Mul => left * right,
        Op::Div if sort == Sort::Real => left / right,
        Op::Div => left.div_euclid(right),
        _ => left.rem_euclid(right),
    };
    if value.abs() < LARGEST {
        value
    } else {
        f64::NAN
    }
}
