//! The system at small sizes, in a solver. There each quantifier can be written out, and each
//! model is a concrete state.

use std::rc::Rc;

use gdt_core::logic::{Op, Sort, Term, Terms};
use gdt_smt::{Answer, Incremental, Solver};
use rustc_hash::FxHashMap;

use super::evaluator::Evaluator;
use super::state::{State, Step};
use super::vocabulary::is_nonlinear;
use crate::formula::{Range, indicator, instance};
use crate::system::{Relation, Role, System};

const WORK_PER_QUERY: u32 = 1_500_000;
const WORK_ON_PRODUCTS: u32 = 300_000;
const MOST_CELLS: usize = 1500;
const LONGEST_WRITTEN_OUT: usize = 256;

pub enum Reply {
    /// These of the assumptions are enough to rule it out.
    Impossible(Vec<Term>),
    /// The position of a transition, and its step.
    Possible(usize, Step),
    Unknown,
}

pub struct Window<'s> {
    /// All are told the same. A query goes to each in turn, until one decides it.
    solvers: Vec<Incremental<'s>>,
    /// A range of open size has at most so many values.
    width: usize,
    /// A quantifier whose bounds vary has at most so many instances.
    reach: usize,
    written_out: FxHashMap<Term, Term>,
    /// For each variable, the position of its first watched cell and the size of each dimension.
    watched: Vec<(usize, Vec<usize>)>,
}

impl<'s> Window<'s> {
    /// `None` if the state is too large even so.
    pub fn new(
        system: &mut System,
        relation: &Relation,
        solver: &'s Solver,
        width: usize,
    ) -> Option<Self> {
        let ranges = Vec::from_iter(system.variables.iter().flat_map(|it| it.indices.clone()));
        let sizes = ranges
            .iter()
            .filter_map(|range| range.size(&system.lowering.terms));
        let has_products = [relation.taken, relation.faulty]
            .into_iter()
            .any(|it| is_nonlinear(&system.lowering.terms, it));
        let mut solvers = Vec::from_iter(
            has_products.then(|| Incremental::for_products(solver, WORK_ON_PRODUCTS)),
        );
        solvers.push(Incremental::for_ground_formulas(solver, WORK_PER_QUERY));
        let mut window = Window {
            reach: sizes.max().unwrap_or(0).max(width),
            solvers,
            width,
            written_out: FxHashMap::default(),
            watched: Vec::new(),
        };
        let (selector, count) = (system.selector, system.transitions.len());
        let (mut facts, terms) = (system.axioms.clone(), &mut system.lowering.terms);
        let [first, last, width] = [0, count - 1, width].map(|it| terms.int(it));
        facts.extend([terms.le(first, selector), terms.le(selector, last)]);
        for range in ranges
            .into_iter()
            .filter(|it| it.size(terms).is_none())
            .collect::<Vec<_>>()
        {
            let end = terms.add(range.low, width);
            facts.push(terms.lt(range.high, end));
        }
        facts.extend(
            system
                .facts
                .iter()
                .map(|&it| terms.or([relation.starting, it])),
        );
        let mut constants = vec![selector];
        for variable in &system.variables {
            let sizes = Vec::from_iter(
                variable
                    .indices
                    .iter()
                    .map(|it| it.size(terms).unwrap_or(window.width)),
            );
            if sizes
                .iter()
                .fold(1usize, |cells, &size| cells.saturating_mul(size))
                + constants.len() / 2
                > MOST_CELLS
            {
                return None;
            }
            let mut cells = vec![Vec::new()];
            for (range, &size) in variable.indices.iter().zip(&sizes) {
                let indices = range.first(terms, size);
                let longer = |cell: &Vec<Term>| {
                    Vec::from_iter(indices.iter().map(|&it| [&cell[..], &[it]].concat()))
                };
                cells = cells.iter().flat_map(longer).collect();
            }
            window.watched.push((constants.len(), sizes));
            for cell in cells {
                let [before, after] =
                    [variable.symbol, variable.next].map(|it| terms.apply(it, &cell));
                let successor =
                    terms.select(relation.successors[&variable.next], cell.len(), &cell);
                facts.push(terms.eq(after, successor));
                for value in [before, after] {
                    let constant = if cell.is_empty() {
                        value
                    } else {
                        terms.fresh(variable.sort).1
                    };
                    facts.push(terms.eq(constant, value));
                    constants.push(constant);
                }
            }
        }
        let all = terms.and(facts);
        window.assert(terms, all);
        (window.solvers.iter_mut()).for_each(|it| it.watch(terms, &constants));
        Some(window)
    }

    pub fn work(&self) -> u64 {
        self.solvers.iter().map(Incremental::work).sum()
    }

    pub fn assert(&mut self, terms: &mut Terms, fact: Term) {
        let fact = self.write_out(terms, fact);
        (self.solvers.iter_mut()).for_each(|it| it.assert(terms, fact));
    }

    /// A new constant, to assume which is to assume the formula.
    pub fn switch(&mut self, terms: &mut Terms, formula: Term) -> Term {
        let (_, switch) = terms.fresh(Sort::Bool);
        let fact = terms.implies(switch, formula);
        self.assert(terms, fact);
        switch
    }

    /// Turns a switch off for good, so that the solver can drop its formula.
    pub fn retire(&mut self, terms: &mut Terms, switch: Term) {
        let off = terms.not(switch);
        self.assert(terms, off);
    }

    fn write_out(&mut self, terms: &mut Terms, term: Term) -> Term {
        if let Some(&known) = self.written_out.get(&term) {
            return known;
        }
        let (op, operands) = (terms.op(term).clone(), terms.operands(term).to_vec());
        let range = match op {
            Op::Count(_) => Some(Range {
                low: operands[0],
                high: operands[1],
            }),
            _ => Range::of_quantifier(terms, term),
        };
        let size = range.map(|it| it.size(terms).unwrap_or(self.reach));
        let result = match range.zip(size) {
            Some((range, size))
                if size <= LONGEST_WRITTEN_OUT
                    || op != Op::Forall(crate::formula::binder(&op).expect("it has a range")) =>
            {
                let mut total = if let Op::Count(_) = op {
                    terms.int(0)
                } else {
                    Term::TRUE
                };
                for value in range.first(terms, size.min(LONGEST_WRITTEN_OUT)) {
                    let mut one = instance(terms, term, value);
                    if let Op::Count(_) = op {
                        let within = terms.le(value, range.high);
                        one = terms.and([within, one]);
                        one = indicator(terms, one);
                    }
                    let one = self.write_out(terms, one);
                    total = if let Op::Count(_) = op {
                        terms.add(total, one)
                    } else {
                        terms.and([total, one])
                    };
                }
                total
            }
            _ => {
                let new = Vec::from_iter(operands.iter().map(|&it| self.write_out(terms, it)));
                if new == operands {
                    term
                } else {
                    terms.make(op, &new)
                }
            }
        };
        self.written_out.insert(term, result);
        result
    }

    /// Whether any parameter values fit into it.
    pub fn is_inhabited(&mut self, terms: &Terms) -> bool {
        (self.solvers.iter_mut()).any(|it| it.check(terms, &[]) == Answer::Sat)
    }

    pub fn ask(
        &mut self,
        system: &System,
        evaluator: &mut Evaluator,
        assumptions: &[Term],
    ) -> Reply {
        let reply = (0..self.solvers.len()).find_map(|at| {
            let solver = &mut self.solvers[at];
            match solver.check(&system.lowering.terms, assumptions) {
                Answer::Unsat => solver.core().map(Reply::Impossible),
                Answer::Sat => {
                    let values = solver.values()?;
                    self.read(&values, system, evaluator)
                }
                Answer::Unknown(_) => None,
            }
        });
        reply.unwrap_or(Reply::Unknown)
    }

    fn read(&self, values: &[f64], system: &System, evaluator: &mut Evaluator) -> Option<Reply> {
        let is_fixed = |id: usize| matches!(system.variables[id].role, Role::Parameter(_));
        let scalar = |id: usize| {
            if is_fixed(id) {
                values[self.watched[id].0]
            } else {
                0.0
            }
        };
        let layout = Rc::new(evaluator.layout(system, scalar)?);
        let step = [0, 1].map(|time| {
            let cells = self
                .watched
                .iter()
                .enumerate()
                .flat_map(|(id, (first, sizes))| {
                    let (layout, values) = (&layout, &values);
                    layout.cells(id).map(move |position| {
                        let indices = layout
                            .indices(id, position)
                            .into_iter()
                            .zip(&layout.places[id].1);
                        let steps =
                            indices.map(|(index, extent)| (index as i64 - extent.0) as usize);
                        let offset = steps
                            .zip(sizes)
                            .fold(0, |offset, (step, size)| offset * size + step);
                        values
                            .get(first + 2 * offset + time)
                            .copied()
                            .unwrap_or(f64::NAN)
                    })
                });
            Rc::new(State {
                cells: cells.collect(),
                layout: Rc::clone(&layout),
            })
        });
        Some(Reply::Possible(values[0] as usize, step))
    }
}
