//! A certificate as text, for the cache. What is read back is well sorted, and no more.

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::check::{Certificate, Inference};
use crate::formula::Range;
use crate::system::System;

const PLAIN_OPS: [Op; 13] = [
    Op::Not,
    Op::And,
    Op::Or,
    Op::Ite,
    Op::Eq,
    Op::Le,
    Op::Lt,
    Op::Neg,
    Op::Add,
    Op::Sub,
    Op::Mul,
    Op::Div,
    Op::Mod,
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Name {
    Variable(usize),
    Index(usize),
    /// With whether it is a Boolean, else an integer.
    Bound(usize, bool),
}

#[derive(Serialize, Deserialize)]
enum Head {
    Bool(bool),
    Int(String),
    Real(String),
    Apply(Name),
    Forall(Name),
    Count(Name),
    Plain(usize),
}

/// Terms are positions in `nodes`.
#[derive(Serialize, Deserialize)]
enum Step {
    Ranking(Option<[usize; 2]>, [usize; 3]),
    Fairness(usize, usize),
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    nodes: Vec<(Head, Vec<usize>)>,
    lemmas: Vec<usize>,
    arguments: Vec<(usize, Vec<Step>)>,
}

struct Writer<'a, 'd> {
    system: &'a System<'d>,
    nodes: Vec<(Head, Vec<usize>)>,
    positions: FxHashMap<Term, usize>,
}

impl Writer<'_, '_> {
    fn name(&self, symbol: Symbol) -> Name {
        let variable = self
            .system
            .variables
            .iter()
            .position(|it| it.symbol == symbol);
        let index = self.system.indices.iter().position(|&it| it == symbol);
        let is_bool = self.system.lowering.terms.signature(symbol).sort == Sort::Bool;
        (variable.map(Name::Variable).or(index.map(Name::Index)))
            .unwrap_or(Name::Bound(symbol.index(), is_bool))
    }

    fn add(&mut self, term: Term) -> usize {
        if let Some(&known) = self.positions.get(&term) {
            return known;
        }
        let terms = &self.system.lowering.terms;
        let operands = terms
            .operands(term)
            .iter()
            .map(|&it| self.add(it))
            .collect();
        let head = match terms.op(term) {
            Op::Bool(value) => Head::Bool(*value),
            Op::Int(value) => Head::Int(value.to_string()),
            Op::Real(value) => Head::Real(value.to_string()),
            Op::Apply(symbol) => Head::Apply(self.name(*symbol)),
            Op::Forall(symbol) => Head::Forall(self.name(*symbol)),
            Op::Count(symbol) => Head::Count(self.name(*symbol)),
            plain => Head::Plain(
                PLAIN_OPS
                    .iter()
                    .position(|it| it == plain)
                    .unwrap_or(usize::MAX),
            ),
        };
        self.nodes.push((head, operands));
        *self.positions.entry(term).or_insert(self.nodes.len() - 1)
    }

    fn step(&mut self, inference: &Inference) -> Step {
        match *inference {
            Inference::Ranking {
                over,
                rank,
                floor,
                gap,
            } => {
                let over = over.map(|it| [it.low, it.high].map(|it| self.add(it)));
                Step::Ranking(over, [rank, floor, gap].map(|it| self.add(it)))
            }
            Inference::Fairness { demand, region } => Step::Fairness(demand, self.add(region)),
        }
    }
}

pub fn write(system: &System, certificate: &Certificate) -> String {
    let mut writer = Writer {
        system,
        nodes: Vec::new(),
        positions: FxHashMap::default(),
    };
    let arguments = certificate.arguments.iter();
    let stored = Stored {
        arguments: arguments
            .map(|(goal, all)| (*goal, all.iter().map(|it| writer.step(it)).collect()))
            .collect(),
        lemmas: certificate
            .lemmas
            .iter()
            .map(|&it| writer.add(it))
            .collect(),
        nodes: writer.nodes,
    };
    serde_json::to_string(&stored).expect("it is plain data")
}

pub fn read(system: &mut System, text: &str) -> Option<Certificate> {
    let stored: Stored = serde_json::from_str(text).ok()?;
    let (mut read, mut bound) = (Vec::new(), FxHashMap::default());
    for (head, operands) in &stored.nodes {
        let mut symbol = |name: &Name| match *name {
            Name::Variable(at) => system.variables.get(at).map(|it| it.symbol),
            Name::Index(at) => system.indices.get(at).copied(),
            Name::Bound(_, is_bool) => {
                let sort = if is_bool { Sort::Bool } else { Sort::Int };
                Some(
                    *bound
                        .entry(*name)
                        .or_insert_with(|| system.terms().declare(sort, 0)),
                )
            }
        };
        let op = match head {
            Head::Bool(value) => Op::Bool(*value),
            Head::Int(digits) => Op::Int(digits.parse().ok()?),
            Head::Real(digits) => Op::Real(digits.parse().ok().filter(|_| !digits.contains("/0"))?),
            Head::Apply(name) => Op::Apply(symbol(name)?),
            Head::Forall(name @ Name::Bound(..)) => Op::Forall(symbol(name)?),
            Head::Count(name @ Name::Bound(_, false)) => Op::Count(symbol(name)?),
            Head::Forall(_) | Head::Count(_) => return None,
            Head::Plain(at) => PLAIN_OPS.get(*at)?.clone(),
        };
        let operands: Vec<Term> = operands
            .iter()
            .map(|&at| read.get(at).copied())
            .collect::<Option<_>>()?;
        let terms = system.terms();
        read.push(is_well_sorted(terms, &op, &operands).then(|| terms.make(op, &operands))?);
    }
    let term = |at: usize| read.get(at).copied();
    let inference = |step: &Step| match *step {
        Step::Ranking(over, [rank, floor, gap]) => Some(Inference::Ranking {
            over: match over {
                Some([low, high]) => Some(Range {
                    low: term(low)?,
                    high: term(high)?,
                }),
                None => None,
            },
            rank: term(rank)?,
            floor: term(floor)?,
            gap: term(gap)?,
        }),
        Step::Fairness(demand, region) => {
            term(region).map(|region| Inference::Fairness { demand, region })
        }
    };
    let arguments = stored.arguments.iter();
    let arguments = arguments
        .map(|(goal, steps)| Some((*goal, steps.iter().map(inference).collect::<Option<_>>()?)));
    Some(Certificate {
        lemmas: stored
            .lemmas
            .iter()
            .map(|&at| term(at))
            .collect::<Option<_>>()?,
        arguments: arguments.collect::<Option<_>>()?,
    })
}

fn is_well_sorted(terms: &Terms, op: &Op, operands: &[Term]) -> bool {
    use Sort::{Bool, Int};
    let sorts = Vec::from_iter(operands.iter().map(|&it| terms.sort(it)));
    match (op, &sorts[..]) {
        (Op::Bool(_) | Op::Int(_) | Op::Real(_), []) => true,
        (Op::Apply(symbol), all) => all == vec![Int; terms.signature(*symbol).arity],
        (Op::Not | Op::Forall(_), [Bool])
        | (Op::Count(_), [Int, Int, Bool])
        | (Op::Mod, [Int, Int]) => true,
        (Op::And | Op::Or, all) => all.iter().all(|&it| it == Bool),
        (Op::Ite, [Bool, a, b]) | (Op::Eq, [a, b]) => a == b,
        (Op::Neg, [a]) => *a != Bool,
        (Op::Le | Op::Lt | Op::Add | Op::Sub | Op::Mul | Op::Div, [a, b]) => a == b && *a != Bool,
        _ => false,
    }
}
