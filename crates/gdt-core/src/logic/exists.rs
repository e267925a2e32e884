//! "There are values such that ..", in the form that is easiest on a solver.
//!
//! Equations are solved, plain bounds are compared, and an array that is constrained cell by cell
//! becomes "for each index there is a value". A quantifier is left only where these fail.

use rustc_hash::FxHashMap;

use super::{Op, Sort, Symbol, Term, Terms};

/// Each elimination may double a formula, so a larger one is left to the solver.
const LARGEST_EXPANDED: usize = 120;

/// A formula that is true only if the values exist.
#[derive(Clone, Copy, Debug)]
pub struct Existence {
    pub formula: Term,
    /// It is also true whenever they do. If not, some arrays were tried and others were not.
    pub exact: bool,
}

impl Terms {
    /// Finds unknowns that conjuncts of `formula` give a value, as `x == e`, `b` and `!b` do.
    /// Returns the formula with those values in their place, and the values.
    pub fn solve(
        &mut self,
        mut formula: Term,
        unknowns: &[Symbol],
    ) -> (Term, FxHashMap<Term, Term>) {
        let mut values = FxHashMap::default();
        loop {
            let mut found = FxHashMap::default();
            for conjunct in self.conjuncts(formula) {
                for (name, value) in self.equations(conjunct) {
                    let is_unknown = |symbol: &Symbol| unknowns.binary_search(symbol).is_ok();
                    if self
                        .constant_symbol(name)
                        .is_some_and(|symbol| is_unknown(&symbol))
                        && !self.symbols(value).iter().any(is_unknown)
                    {
                        found.entry(name).or_insert(value);
                    }
                }
            }
            if found.is_empty() {
                return (formula, values);
            }
            values.extend(found.iter().map(|(&name, &value)| (name, value)));
            formula = self.substitute(formula, &mut found);
        }
    }

    fn constant_symbol(&self, term: Term) -> Option<Symbol> {
        match (self.op(term), self.operands(term)) {
            (Op::Apply(symbol), []) => Some(*symbol),
            _ => None,
        }
    }

    /// The ways to read a formula as "this is that".
    fn equations(&self, formula: Term) -> Vec<(Term, Term)> {
        match (self.op(formula), self.operands(formula)) {
            (Op::Eq, &[left, right]) => vec![(left, right), (right, left)],
            (Op::Not, &[inner]) => vec![(inner, Term::FALSE)],
            _ => vec![(formula, Term::TRUE)],
        }
    }

    /// Whether some values of the unknowns, which are sorted, satisfy `formula`. `arrays` are tried
    /// for an array that cannot be eliminated.
    pub fn exist(&mut self, unknowns: &[Symbol], formula: Term, arrays: &[Term]) -> Existence {
        let (formula, _) = self.solve(formula, unknowns);
        let mut parts: Vec<(Term, Vec<Symbol>)> = self
            .conjuncts(formula)
            .into_iter()
            .map(|part| (part, self.symbols(part)))
            .collect();
        // Arrays first: a quantifier over a scalar would hide their conjuncts.
        let (functions, scalars): (Vec<Symbol>, Vec<Symbol>) = unknowns
            .iter()
            .partition(|&&symbol| self.signature(symbol).arity > 0);
        let mut exact = true;
        for unknown in functions.into_iter().chain(scalars) {
            let about =
                parts.extract_if(.., |(_, symbols)| symbols.binary_search(&unknown).is_ok());
            let about: Vec<Term> = about.map(|(part, _)| part).collect();
            let formula = self.and(about);
            let without = if self.signature(unknown).arity == 0 {
                self.exists_scalar(unknown, formula)
            } else if let Some(pointwise) = self.exists_pointwise(unknown, formula) {
                pointwise
            } else {
                exact = false;
                self.try_arrays(unknown, formula, arrays)
            };
            for part in self.conjuncts(without) {
                parts.push((part, self.symbols(part)));
            }
        }
        Existence {
            formula: self.and(parts.into_iter().map(|(part, _)| part)),
            exact,
        }
    }

    pub(super) fn instance(&mut self, formula: Term, name: Term, value: Term) -> Term {
        self.substitute(formula, &mut FxHashMap::from_iter([(name, value)]))
    }

    fn exists_scalar(&mut self, unknown: Symbol, formula: Term) -> Term {
        let name = self.apply(unknown, &[]);
        let (mut about, others): (Vec<Term>, Vec<Term>) = self
            .conjuncts(formula)
            .into_iter()
            .partition(|&part| self.mentions(part, unknown));
        let equations = about.iter().flat_map(|&part| self.equations(part));
        let mut values =
            equations.filter(|&(left, right)| left == name && !self.mentions(right, unknown));
        let value = values.next().map(|(_, value)| value);
        let joined = self.and(about.iter().copied());
        let mut size = 0;
        self.for_each_subterm(&[joined], |_| size += 1);
        let without = if let Some(value) = value {
            self.instance(joined, name, value)
        } else if size > LARGEST_EXPANDED {
            self.exists(unknown, joined)
        } else if self.sort(name) == Sort::Bool {
            let cases = [Term::FALSE, Term::TRUE].map(|value| self.instance(joined, name, value));
            self.or(cases)
        } else if let Some(room) = self.room_between_bounds(unknown, &about) {
            room
        } else if let Some(cases) = self.split_disjunction(&mut about) {
            let cases: Vec<Term> = cases
                .into_iter()
                .map(|case| self.exists_scalar(unknown, case))
                .collect();
            self.or(cases)
        } else {
            self.exists(unknown, joined)
        };
        self.and(others.into_iter().chain([without]))
    }

    /// The cases of a short conjunction that has one disjunction in it.
    fn split_disjunction(&mut self, conjuncts: &mut Vec<Term>) -> Option<Vec<Term>> {
        let is_branching = |part: &Term| *self.op(*part) == Op::Or;
        if conjuncts.iter().filter(|part| is_branching(part)).count() != 1 {
            return None;
        }
        let position = conjuncts.iter().position(is_branching)?;
        let cases = self.operands(conjuncts.remove(position)).to_vec();
        let with_rest = |case: Term| self.and(conjuncts.iter().copied().chain([case]));
        Some(cases.into_iter().map(with_rest).collect())
    }

    /// If every conjunct only bounds the unknown: that each lower bound is below each upper one.
    fn room_between_bounds(&mut self, unknown: Symbol, conjuncts: &[Term]) -> Option<Term> {
        let name = self.apply(unknown, &[]);
        let (mut lower, mut upper) = (Vec::new(), Vec::new());
        for &conjunct in conjuncts {
            let (Op::Le | Op::Lt, &[left, right]) = (self.op(conjunct), self.operands(conjunct))
            else {
                return None;
            };
            let strict = *self.op(conjunct) == Op::Lt;
            if left == name && !self.mentions(right, unknown) {
                upper.push((right, strict));
            } else if right == name && !self.mentions(left, unknown) {
                lower.push((left, strict));
            } else {
                return None;
            }
        }
        let mut ordered = Vec::new();
        for &(low, above) in &lower {
            for &(high, below) in &upper {
                let low = if above && below && self.sort(name) == Sort::Int {
                    let one = self.int(1);
                    self.add(low, one)
                } else {
                    low
                };
                ordered.push(if above || below {
                    self.lt(low, high)
                } else {
                    self.le(low, high)
                });
            }
        }
        Some(self.and(ordered))
    }

    /// If each conjunct speaks of one cell at a time: that each cell has a value that suits all.
    fn exists_pointwise(&mut self, function: Symbol, formula: Term) -> Option<Term> {
        if *self.op(formula) == Op::Or {
            let cases = self.operands(formula).to_vec();
            let each = cases
                .into_iter()
                .map(|case| self.exists_pointwise(function, case));
            let cases: Vec<Term> = each.collect::<Option<_>>()?;
            return Some(self.or(cases));
        }
        let signature = self.signature(function);
        let indices: Vec<(Symbol, Term)> = (0..signature.arity)
            .map(|_| self.fresh(Sort::Int))
            .collect();
        let (cell_symbol, cell) = self.fresh(signature.sort);
        let at: Vec<Term> = indices.iter().map(|&(_, index)| index).collect();
        let mut demands = Vec::new();
        for conjunct in self.conjuncts(formula) {
            demands.push(self.demand_on_cell(conjunct, function, &at, cell)?);
        }
        let all = self.and(demands);
        let some_value = self.exists_scalar(cell_symbol, all);
        Some(
            indices
                .iter()
                .rfold(some_value, |inner, &(index, _)| self.forall(index, inner)),
        )
    }

    /// A formula over `at` and `cell` that holds at every index if and only if `formula` holds.
    fn demand_on_cell(
        &mut self,
        formula: Term,
        function: Symbol,
        at: &[Term],
        cell: Term,
    ) -> Option<Term> {
        let mut bound = Vec::new();
        let body = self.open_universals(formula, function, &mut bound);
        let application = match self.applications(body, function)[..] {
            [] => return Some(formula),
            [only] => only,
            _ => return None,
        };
        let arguments = self.operands(application).to_vec();
        if self.binds_any(body, &arguments) {
            return None;
        }
        let mut replaced = FxHashMap::from_iter([(application, cell)]);
        let mut elsewhere = Vec::new();
        for (&argument, &index) in arguments.iter().zip(at) {
            let symbol = self.constant_symbol(argument);
            if let Some(position) = bound.iter().position(|&name| Some(name) == symbol) {
                bound.remove(position);
                replaced.insert(argument, index);
            } else {
                let here = self.eq(argument, index);
                elsewhere.push(self.not(here));
            }
        }
        let demand = self.or(elsewhere.into_iter().chain([body]));
        let demand = self.substitute(demand, &mut replaced);
        Some(
            bound
                .iter()
                .rfold(demand, |inner, &symbol| self.forall(symbol, inner)),
        )
    }

    /// Takes off the leading quantifiers, also those behind guards that do not mention `function`.
    fn open_universals(
        &mut self,
        formula: Term,
        function: Symbol,
        bound: &mut Vec<Symbol>,
    ) -> Term {
        let mut parts = self.operands(formula).to_vec();
        match *self.op(formula) {
            Op::Forall(symbol) => {
                // Copies of this quantifier bind the same symbol. Renaming would spoil one inside it.
                let old = self.apply(symbol, &[]);
                if self.binds_any(parts[0], &[old]) {
                    return formula;
                }
                let (renamed, new) = self.fresh(self.signature(symbol).sort);
                bound.push(renamed);
                let body = self.instance(parts[0], old, new);
                self.open_universals(body, function, bound)
            }
            Op::Or => {
                let mut about = (0..parts.len()).filter(|&n| self.mentions(parts[n], function));
                if let (Some(only), None) = (about.next(), about.next()) {
                    parts[only] = self.open_universals(parts[only], function, bound);
                }
                self.or(parts)
            }
            _ => formula,
        }
    }

    /// Whether a quantifier inside `formula` binds a symbol of these terms.
    pub(super) fn binds_any(&self, formula: Term, terms: &[Term]) -> bool {
        let mut binds = false;
        self.for_each_subterm(&[formula], |part| {
            if let Op::Forall(symbol) | Op::Count(symbol) = self.op(part) {
                binds |= terms.iter().any(|&term| self.mentions(term, *symbol));
            }
        });
        binds
    }

    fn try_arrays(&mut self, function: Symbol, formula: Term, given: &[Term]) -> Term {
        let sort = self.signature(function).sort;
        let mut tries: Vec<Term> = given
            .iter()
            .copied()
            .filter(|&a| self.sort(a) == sort)
            .collect();
        tries.push(self.zero(sort));
        match sort {
            Sort::Bool => tries.push(Term::TRUE),
            Sort::Int => tries.extend([self.int(1), self.placeholder(0)]),
            Sort::Real => {}
        }
        let cases: Vec<Term> = tries
            .into_iter()
            .map(|array| self.define(formula, function, array))
            .collect();
        // An array with more indices leaves a placeholder behind.
        let closed: Vec<Term> = cases
            .into_iter()
            .filter(|&case| !self.has_placeholder(case))
            .collect();
        self.or(closed)
    }
}
