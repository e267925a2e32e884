//! Local search for a model: start from zeros, and move one unknown at a time to mend a false fact.
//!
//! It answers most questions of the kind "is this place reached?" far sooner than a solver can be
//! asked. It knows only Booleans and small integers, and it never says that there is no model.

use rustc_hash::FxHashMap;

use super::{Op, Sort, Term, Terms};

const MOST_MOVES: usize = 96;
/// How many subterms are evaluated in all.
const MOST_WORK: usize = 100_000;

struct Node<'t> {
    op: &'t Op,
    is_bool: bool,
    operands: std::ops::Range<usize>,
}

struct Search<'t> {
    /// Operands come first.
    nodes: Vec<Node<'t>>,
    operands: Vec<usize>,
    /// A Boolean is 0 or 1.
    values: Vec<i64>,
    /// The state of a fixed sequence of choices, so that the answer depends on the facts alone.
    choices: u64,
}

impl Terms {
    /// `true` only if the facts can all hold.
    pub fn finds_model(&self, facts: &[Term]) -> bool {
        let mut search = Search {
            nodes: Vec::with_capacity(64),
            operands: Vec::with_capacity(128),
            values: Vec::with_capacity(64),
            choices: 1,
        };
        let mut positions = FxHashMap::with_capacity_and_hasher(64, Default::default());
        let roots = facts.iter().map(|&it| search.add(self, it, &mut positions));
        (roots.collect::<Option<Vec<usize>>>()).is_some_and(|roots| search.run(&roots).is_some())
    }
}

impl<'t> Search<'t> {
    fn add(
        &mut self,
        terms: &'t Terms,
        term: Term,
        positions: &mut FxHashMap<Term, usize>,
    ) -> Option<usize> {
        if let Some(&known) = positions.get(&term) {
            return Some(known);
        }
        let (op, parts, sort) = (terms.op(term), terms.operands(term), terms.sort(term));
        if sort == Sort::Real || (matches!(op, Op::Apply(_)) && !parts.is_empty()) {
            return None;
        }
        let first = self.operands.len();
        self.operands.resize(first + parts.len(), 0);
        for (number, &part) in parts.iter().enumerate() {
            self.operands[first + number] = self.add(terms, part, positions)?;
        }
        self.nodes.push(Node {
            op,
            is_bool: sort == Sort::Bool,
            operands: first..first + parts.len(),
        });
        self.values.push(0);
        let position = self.nodes.len() - 1;
        self.values[position] = self.evaluate(position)?;
        positions.insert(term, position);
        Some(position)
    }

    fn run(&mut self, roots: &[usize]) -> Option<()> {
        for _ in 0..MOST_MOVES.min(1 + MOST_WORK / self.nodes.len().max(1)) {
            let Some(&wrong) = roots.iter().find(|&&root| self.values[root] == 0) else {
                return Some(());
            };
            let Some((unknown, value)) = self.mend(wrong, 1) else {
                continue;
            };
            self.values[unknown] = value;
            for later in unknown + 1..self.nodes.len() {
                self.values[later] = self.evaluate(later)?;
            }
        }
        None
    }

    fn parts(&self, node: usize) -> &[usize] {
        &self.operands[self.nodes[node].operands.clone()]
    }

    fn evaluate(&self, node: usize) -> Option<i64> {
        let parts = self.parts(node);
        let at = |number: usize| self.values[parts[number]];
        match self.nodes[node].op {
            Op::Bool(value) => Some(i64::from(*value)),
            Op::Int(value) => i64::try_from(value).ok(),
            Op::Apply(_) => Some(self.values[node]),
            Op::Not => Some(1 - at(0)),
            Op::And => Some(parts.iter().all(|&it| self.values[it] == 1).into()),
            Op::Or => Some(parts.iter().any(|&it| self.values[it] == 1).into()),
            Op::Ite => Some(at(if at(0) == 1 { 1 } else { 2 })),
            Op::Eq => Some((at(0) == at(1)).into()),
            Op::Le => Some((at(0) <= at(1)).into()),
            Op::Lt => Some((at(0) < at(1)).into()),
            Op::Neg => at(0).checked_neg(),
            Op::Add => at(0).checked_add(at(1)),
            Op::Sub => at(0).checked_sub(at(1)),
            Op::Mul => at(0).checked_mul(at(1)),
            Op::Div => at(0).checked_div_euclid(at(1)),
            Op::Mod => at(0).checked_rem_euclid(at(1)),
            Op::Real(_) | Op::Forall(_) | Op::Count(_) => None,
        }
    }

    fn choose(&mut self, count: usize) -> usize {
        // Knuth's linear congruential generator.
        self.choices =
            (self.choices.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        (self.choices >> 33) as usize % count
    }

    /// One operand of two that is no literal, and the other's value.
    fn side(&mut self, node: usize) -> (bool, usize, i64) {
        let (left, right) = (self.parts(node)[0], self.parts(node)[1]);
        let is_literal = |node: usize| matches!(self.nodes[node].op, Op::Int(_));
        let is_left = !is_literal(left) && (is_literal(right) || self.choose(2) == 0);
        let (moved, other) = if is_left {
            (left, right)
        } else {
            (right, left)
        };
        (is_left, moved, self.values[other])
    }

    /// An unknown, and a value of it that brings a node nearer to the one `wanted`.
    fn mend(&mut self, node: usize, wanted: i64) -> Option<(usize, i64)> {
        let (next, value) = match self.nodes[node].op {
            Op::Apply(_) => return Some((node, wanted)),
            Op::Not => (self.parts(node)[0], 1 - wanted),
            Op::Neg => (self.parts(node)[0], wanted.checked_neg()?),
            Op::And | Op::Or => {
                let count = self.parts(node).len();
                let first = self.choose(count);
                let mut parts = (0..count).map(|step| self.parts(node)[(first + step) % count]);
                (parts.find(|&part| self.values[part] != wanted)?, wanted)
            }
            Op::Ite => {
                let test = self.parts(node)[0];
                match self.choose(3) {
                    0 => (test, 1 - self.values[test]),
                    _ => (self.parts(node)[2 - self.values[test] as usize], wanted),
                }
            }
            op @ (Op::Eq | Op::Le | Op::Lt) => {
                let (is_left, moved, other) = self.side(node);
                let gap = match (op, wanted) {
                    (Op::Eq, 0) if self.nodes[moved].is_bool => 1 - 2 * other,
                    (Op::Eq, 0) => [1, -1][self.choose(2)],
                    (Op::Le, 0) => [-1, 1][usize::from(is_left)],
                    (Op::Lt, 1) => [1, -1][usize::from(is_left)],
                    _ => 0,
                };
                (moved, other.checked_add(gap)?)
            }
            op @ (Op::Add | Op::Sub | Op::Mul) => {
                let (is_left, moved, other) = self.side(node);
                let value = match (op, is_left) {
                    (Op::Add, _) => wanted.checked_sub(other),
                    (Op::Sub, true) => wanted.checked_add(other),
                    (Op::Sub, false) => other.checked_sub(wanted),
                    _ => wanted.checked_div(other),
                };
                (moved, value?)
            }
            Op::Div | Op::Mod => {
                let (dividend, gap) = (self.parts(node)[0], wanted.checked_sub(self.values[node])?);
                (dividend, self.values[dividend].checked_add(gap)?)
            }
            Op::Bool(_) | Op::Int(_) | Op::Real(_) | Op::Forall(_) | Op::Count(_) => return None,
        };
        self.mend(next, value)
    }
}
