//! The terms that invariants are made of: the state's cells, and what the design itself reads,
//! compares and uses as an index.

use std::collections::BTreeSet;

use gdt_core::design::EnumId;
use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kinship::Kinship;
use crate::formula::{Range, binder, replace};
use crate::system::{Role, System, Variable};

/// An array with at most so many indices in a dimension has a feature for each.
const FEW: usize = 8;
const LARGEST_TERM: usize = 40;
const MOST_DOMAINS: usize = 3;
const MOST_HARVESTED: usize = 160;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Flag,
    /// A thread's control, a register or an enum: so many values, in no useful order.
    Choice(usize, Option<EnumId>),
    /// A cell, an index or a count. It is compared with constants and with others like it.
    Number,
    /// It is compared with zero alone, like the difference of the sides of a comparison.
    Margin,
    /// It has this value wherever it matters, or is not of interest.
    Remainder(i64),
}

#[derive(Clone, Debug)]
pub struct Feature {
    pub term: Term,
    pub kind: Kind,
    /// How unlikely it is to be what an invariant needs.
    pub cost: u32,
    pub symbols: Vec<Symbol>,
    pub has_count: bool,
    /// For one cell of a variable.
    pub role: Option<Role>,
}

/// The ranges that invariants may quantify over.
pub fn domains(system: &System) -> Vec<Range> {
    let mut found = Vec::from_iter(system.processes.iter().filter_map(|it| it.ids));
    let ranges = system.variables.iter().flat_map(|it| &it.indices);
    found.extend(ranges.filter(|it| {
        it.size(&system.lowering.terms)
            .is_none_or(|size| size > FEW)
    }));
    let mut seen = FxHashSet::default();
    found.retain(|range| seen.insert(*range));
    found.truncate(MOST_DOMAINS);
    found
}

/// How many atoms to offer. More are slower, and lead further astray.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Richness {
    #[default]
    Plain,
    /// Also sums of three, and equations that hold only where some condition does.
    Linear,
    /// Also polynomial equations, which otherwise only a design with products gets.
    Polynomial,
}

/// What the design's formulas offer. Their free symbols are the state's, and at most two more.
#[derive(Default)]
pub struct Harvest {
    pub numbers: Vec<Term>,
    pub margins: Vec<Term>,
    pub flags: Vec<Term>,
    pub constants: BTreeSet<i64>,
    pub moduli: BTreeSet<Term>,
    pub is_nonlinear: bool,
    pub richness: Richness,
    pub kinship: Kinship,
}

impl Harvest {
    /// For a rich vocabulary, each comparison also comes as it reads one step earlier.
    pub fn new(system: &mut System, goals: &[Term], richness: Richness) -> Self {
        let mut roots = [goals, &system.facts, &system.axioms, &system.conditions].concat();
        for transition in &system.transitions {
            roots.push(transition.taken);
            roots.extend(transition.faults.iter().map(|fault| fault.when));
            let updates = transition.updates.iter();
            let is_data = |id: usize| {
                !matches!(
                    system.variables[id].role,
                    Role::Output | Role::Control(_) | Role::Register(_)
                )
            };
            roots.extend(updates.filter(|it| is_data(*it.0)).map(|it| *it.1));
        }
        let mut harvest = Harvest {
            kinship: Kinship::new(system, &roots),
            richness,
            ..Harvest::default()
        };
        harvest.gather(system, &roots);
        if richness > Richness::Plain {
            let mut earlier = Vec::new();
            for transition in &system.transitions[1..] {
                let updates = transition.updates.iter();
                let values = updates
                    .map(|(&id, &value)| (system.variables[id].symbol, value))
                    .collect();
                for &margin in harvest.margins.iter().take(MOST_HARVESTED / 4) {
                    let terms = &mut system.lowering.terms;
                    let (margin, zero) = (
                        replace(terms, margin, &values),
                        terms.zero(terms.sort(margin)),
                    );
                    earlier.push(terms.le(margin, zero));
                }
            }
            harvest.gather(system, &earlier);
        }
        harvest
    }

    fn gather(&mut self, system: &mut System, roots: &[Term]) {
        let mut parts = Vec::new();
        (system.lowering.terms).for_each_subterm(roots, |part| parts.push(part));
        parts.sort_unstable();
        for part in parts {
            let (op, operands) = (
                system.terms().op(part).clone(),
                system.terms().operands(part).to_vec(),
            );
            let is_usable = |system: &System| operands.iter().all(|&it| is_plain(system, it));
            match op {
                Op::Eq | Op::Le | Op::Lt if system.terms().sort(operands[0]) != Sort::Bool => {
                    if is_usable(system) && !operands.iter().any(|&it| is_choice(system, it)) {
                        let terms = system.terms();
                        let constants = operands
                            .iter()
                            .filter_map(|&it| i64::try_from(terms.as_int(it)?).ok());
                        self.constants.extend(constants);
                        let [left, right] = [0, 1].map(|side| operands[side]);
                        let (left, right) = if terms.is_literal(left) {
                            (right, left)
                        } else {
                            (left, right)
                        };
                        self.margins.push(terms.sub(left, right));
                    }
                    // What an array's placeholder is compared with is the index of a cell that changes.
                    if operands
                        .iter()
                        .any(|&it| system.terms().has_placeholder(it))
                    {
                        self.numbers
                            .extend(operands.iter().filter(|&&it| is_plain(system, it)));
                    }
                }
                Op::Apply(symbol)
                    if !operands.is_empty()
                        && system.is_state(symbol)
                        && is_plain(system, part) =>
                {
                    self.numbers.extend(&operands);
                    match system.terms().sort(part) {
                        Sort::Bool => self.flags.push(part),
                        Sort::Int | Sort::Real => self.numbers.push(part),
                    }
                }
                Op::Mod if is_plain(system, part) => {
                    self.numbers.push(part);
                    self.moduli
                        .extend(Some(operands[1]).filter(|&it| system.terms().is_literal(it)));
                }
                Op::Count(_) if !system.terms().has_placeholder(part) => self.numbers.push(part),
                Op::Mul => {
                    self.is_nonlinear |= !operands.iter().any(|&it| system.terms().is_literal(it))
                }
                _ => {}
            }
        }
        for list in [&mut self.numbers, &mut self.margins, &mut self.flags] {
            let mut seen = FxHashSet::default();
            list.retain(|&it| !system.lowering.terms.is_literal(it) && seen.insert(it));
            list.truncate(MOST_HARVESTED);
        }
    }
}

/// Small, and with no quantifier, no placeholder and no control in it.
fn is_plain(system: &System, term: Term) -> bool {
    let terms = &system.lowering.terms;
    if terms.has_placeholder(term) || terms.height(term) > 8 {
        return false;
    }
    let (mut size, mut fits) = (0, true);
    terms.for_each_subterm(&[term], |part| {
        size += 1;
        fits &= binder(terms.op(part)).is_none();
        if let Op::Apply(symbol) = *terms.op(part) {
            let role = system.variable_of(symbol).map(|it| it.role);
            fits &= !matches!(
                role,
                Some(Role::Control(_) | Role::Register(_) | Role::Output)
            );
        }
    });
    fits && size <= LARGEST_TERM
}

fn is_choice(system: &System, term: Term) -> bool {
    matches!(kind_of(system, term), Kind::Choice(..))
}

fn kind_of(system: &System, term: Term) -> Kind {
    let terms = &system.lowering.terms;
    let variable = match *terms.op(term) {
        Op::Apply(symbol) => system.variable_of(symbol),
        _ => None,
    };
    let size = variable.and_then(|it| match it.bounds {
        [Some(low), Some(high)] => Range { low, high }.size(terms),
        _ => None,
    });
    match (variable, size) {
        _ if terms.sort(term) == Sort::Bool => Kind::Flag,
        (Some(it), Some(size))
            if it.enumeration.is_some()
                || matches!(it.role, Role::Control(_) | Role::Register(_)) =>
        {
            Kind::Choice(size, it.enumeration)
        }
        _ => Kind::Number,
    }
}

/// The features of formulas that quantify over these ranges.
pub struct Features<'a> {
    pub list: Vec<Feature>,
    pub bound: &'a [(Symbol, Range)],
    known: FxHashSet<Term>,
}

impl<'a> Features<'a> {
    pub fn new(system: &mut System, harvest: &Harvest, bound: &'a [(Symbol, Range)]) -> Self {
        let mut features = Features {
            list: Vec::new(),
            bound,
            known: FxHashSet::default(),
        };
        for variable in system
            .variables
            .clone()
            .iter()
            .filter(|it| it.role != Role::Output)
        {
            for cell in features.cells(system, variable) {
                features.add(system, cell, kind_of(system, cell), 0, Some(variable.role));
            }
        }
        for &(symbol, _) in bound {
            let index = system.terms().apply(symbol, &[]);
            features.add(system, index, Kind::Number, 0, None);
        }
        for &term in harvest.numbers.iter().chain(&harvest.flags) {
            for term in features.instances(system, term) {
                features.add(system, term, kind_of(system, term), 1, None);
            }
        }
        let is_cell = |it: &&Feature| it.role.is_some() && it.kind == Kind::Number;
        let cells = Vec::from_iter(
            features
                .list
                .iter()
                .filter(is_cell)
                .map(|it| it.term)
                .take(FEW),
        );
        for (&cell, &modulus) in cells
            .iter()
            .flat_map(|cell| harvest.moduli.iter().take(2).map(move |it| (cell, it)))
        {
            if system.terms().sort(cell) == Sort::Int {
                let remainder = system.terms().rem(cell, modulus);
                features.add(system, remainder, Kind::Number, 1, None);
            }
        }
        for &margin in &harvest.margins {
            for margin in features.instances(system, margin) {
                // Such as the bounds of a quantifier, or an assumption.
                let is_fixed = |symbol| {
                    system
                        .variable_of(symbol)
                        .is_none_or(|it| matches!(it.role, Role::Parameter(_)))
                };
                let is_static = system
                    .lowering
                    .terms
                    .symbols(margin)
                    .into_iter()
                    .all(is_fixed);
                let is_relation = bound.len() == 2
                    && bound
                        .iter()
                        .all(|it| system.lowering.terms.mentions(margin, it.0));
                features.add(
                    system,
                    margin,
                    Kind::Margin,
                    if is_static && !is_relation { 4 } else { 0 },
                    None,
                );
            }
        }
        features
    }

    pub fn add(&mut self, system: &System, term: Term, kind: Kind, cost: u32, role: Option<Role>) {
        let terms = &system.lowering.terms;
        if !terms.is_literal(term) && self.known.insert(term) {
            self.list.push(Feature {
                symbols: crate::formula::free_symbols(terms, term),
                has_count: crate::formula::has_count(terms, term),
                term,
                kind,
                cost,
                role,
            });
        }
    }

    fn cells(&self, system: &mut System, variable: &Variable) -> Vec<Term> {
        let (domains, terms) = (domains(system), &mut system.lowering.terms);
        let mut cells = vec![Vec::new()];
        for range in &variable.indices {
            let indices = match range.size(terms) {
                Some(size) if size <= FEW && !domains.contains(range) => range.first(terms, size),
                _ => Vec::from_iter(self.bound.iter().map(|it| terms.apply(it.0, &[]))),
            };
            let longer = |cell: &Vec<Term>| {
                Vec::from_iter(indices.iter().map(|&it| [&cell[..], &[it]].concat()))
            };
            cells = cells.iter().flat_map(longer).take(FEW * FEW).collect();
        }
        cells
            .iter()
            .map(|cell| terms.apply(variable.symbol, cell))
            .collect()
    }

    /// The term with the bound variables in place of its other free symbols, in each way.
    fn instances(&self, system: &mut System, term: Term) -> Vec<Term> {
        let mut others = crate::formula::free_symbols(&system.lowering.terms, term);
        others.retain(|&symbol| !system.is_state(symbol));
        let terms: &mut Terms = system.terms();
        let is_index = |&symbol: &Symbol| {
            terms.signature(symbol).arity == 0 && terms.signature(symbol).sort == Sort::Int
        };
        if others.len() > self.bound.len() || !others.iter().all(is_index) {
            return Vec::new();
        }
        let ways = if others.is_empty() {
            1
        } else {
            self.bound.len()
        };
        let each = (0..ways).map(|shift| {
            let pairs = others.iter().enumerate();
            let values: FxHashMap<_, _> = pairs
                .map(|(at, &other)| (other, terms.apply(self.bound[(at + shift) % ways].0, &[])))
                .collect();
            replace(terms, term, &values)
        });
        each.collect()
    }
}
