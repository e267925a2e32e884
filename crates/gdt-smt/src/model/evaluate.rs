//! The exact value of a term in a model. `None` means "cannot tell", and spreads only where it
//! matters: `false && None` is false.

use gdt_core::logic::{Op, Sort, Symbol};
use gdt_core::value::{Int, Real, Value};
use rustc_hash::FxHashMap;

use super::Model;
use super::arithmetic::{negate, truth};
use crate::dag::{Dag, Node};

/// Steps that one evaluation may take beyond one pass over its terms.
const FUEL: usize = 2_000_000;
/// A longer range is only sampled, which can refute a `forall` but not prove it.
const MAX_ENUMERATED: u32 = 4096;
const SAMPLES_FROM_EACH_END: u32 = 32;

pub(super) struct Evaluator<'a> {
    model: &'a Model,
    dag: &'a Dag<'a>,
    fuel: usize,
    /// The quantified symbols' values, innermost last.
    bindings: Vec<(Symbol, Value)>,
    closed: FxHashMap<Node, Option<Value>>,
    /// The values that hold only under the present bindings.
    open: FxHashMap<Node, Option<Value>>,
}

/// The integers outside of which a quantifier's body is plainly true.
#[derive(Default)]
struct Range {
    low: Option<Int>,
    high: Option<Int>,
}

impl<'a> Evaluator<'a> {
    pub fn new(model: &'a Model, dag: &'a Dag<'a>) -> Self {
        Evaluator {
            model,
            dag,
            fuel: FUEL + 8 * dag.nodes().len(),
            bindings: Vec::new(),
            closed: FxHashMap::default(),
            open: FxHashMap::default(),
        }
    }

    fn memo(&mut self, node: Node) -> &mut FxHashMap<Node, Option<Value>> {
        match self.dag.open(node) {
            [] => &mut self.closed,
            _ => &mut self.open,
        }
    }

    pub fn eval(&mut self, node: Node) -> Option<Value> {
        if let Some(known) = self.memo(node).get(&node) {
            return known.clone();
        }
        let confirmed = (self.model.confirmed.get(&self.dag.term(node)))
            .filter(|_| self.dag.open(node).is_empty());
        let value = match confirmed {
            Some(&holds) => Some(Value::Bool(holds)),
            None => self.compute(node),
        };
        self.memo(node).insert(node, value.clone());
        value
    }

    fn holds(&mut self, node: Node) -> Option<bool> {
        truth(self.eval(node)?)
    }

    fn compute(&mut self, node: Node) -> Option<Value> {
        self.fuel = self.fuel.checked_sub(1)?;
        let dag = self.dag;
        let operands = dag.operands(node);
        match dag.op(node) {
            Op::Bool(value) => Some(Value::Bool(*value)),
            Op::Int(value) => Some(Value::Int(value.clone())),
            Op::Real(value) => Some(Value::Real(value.clone())),
            Op::Apply(symbol) => self.apply(*symbol, operands),
            Op::Not => Some(Value::Bool(!self.holds(operands[0])?)),
            Op::And => self.junction(operands, false).map(Value::Bool),
            Op::Or => self.junction(operands, true).map(Value::Bool),
            Op::Ite => {
                let holds = self.holds(operands[0])?;
                self.eval(operands[if holds { 1 } else { 2 }])
            }
            Op::Neg => negate(self.eval(operands[0])?),
            Op::Forall(bound) => self.forall(*bound, operands[0]).map(Value::Bool),
            Op::Count(bound) => self.count(*bound, operands).map(Value::Int),
            op @ (Op::Eq | Op::Le | Op::Lt | Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod) => {
                let (left, right) = (self.eval(operands[0])?, self.eval(operands[1])?);
                (self.model.definitions).binary(op, left, right, &mut self.fuel)
            }
        }
    }

    fn apply(&mut self, symbol: Symbol, operands: &[Node]) -> Option<Value> {
        if let Some((_, value)) = self.bindings.iter().rfind(|(bound, _)| *bound == symbol) {
            return Some(value.clone());
        }
        let arguments = operands.iter().map(|&operand| self.eval(operand));
        let arguments = arguments.collect::<Option<Vec<_>>>()?;
        (self.model).apply(self.dag.terms, symbol, &arguments, &mut self.fuel)
    }

    /// `decisive` if some operand is, and its opposite if none is.
    pub fn junction(&mut self, operands: &[Node], decisive: bool) -> Option<bool> {
        let mut result = Some(!decisive);
        for &operand in operands {
            match self.holds(operand) {
                Some(value) if value == decisive => return Some(decisive),
                Some(_) => {}
                None => result = None,
            }
        }
        result
    }

    fn forall(&mut self, bound: Symbol, body: Node) -> Option<bool> {
        if !self.dag.open(body).contains(&bound) {
            return self.holds(body);
        }
        let mut range = Range::default();
        if self.narrow(&mut range, bound, body, true) {
            return Some(true);
        }
        let (instances, complete) = match self.dag.terms.signature(bound).sort {
            Sort::Bool => (vec![Value::Bool(false), Value::Bool(true)], true),
            Sort::Int => range.instances(),
            Sort::Real => (vec![Value::Real(Real::ZERO)], false),
        };
        self.fuel = self.fuel.saturating_sub(instances.len());
        let outer = std::mem::take(&mut self.open);
        let mut result = complete.then_some(true);
        for instance in instances {
            self.bindings.push((bound, instance));
            let holds = self.holds(body);
            self.bindings.pop();
            self.open.clear();
            if holds != Some(true) {
                result = holds;
            }
            if holds == Some(false) {
                break;
            }
        }
        self.open = outer;
        result
    }

    fn count(&mut self, bound: Symbol, operands: &[Node]) -> Option<Int> {
        let [low, high] = [0, 1].map(|end| match self.eval(operands[end]) {
            Some(Value::Int(value)) => Some(value),
            _ => None,
        });
        let (instances, true) = Range { low, high }.instances() else {
            return None;
        };
        let outer = std::mem::take(&mut self.open);
        let each = instances.into_iter().map(|instance| {
            self.bindings.push((bound, instance));
            let holds = self.holds(operands[2]);
            self.bindings.pop();
            self.open.clear();
            holds.map(usize::from)
        });
        let count: Option<usize> = each.sum();
        self.open = outer;
        count.map(Int::from)
    }

    /// Leaves out of the range the values of `bound` for which `node` plainly has the truth value
    /// `wanted`. Returns whether it has that for all values.
    fn narrow(&mut self, range: &mut Range, bound: Symbol, node: Node, wanted: bool) -> bool {
        let dag = self.dag;
        let fixed = |node| !dag.open(node).contains(&bound);
        if fixed(node) {
            return self.holds(node) == Some(wanted);
        } else if self.fuel == 0 {
            return false;
        }
        self.fuel -= 1;
        match (dag.op(node), dag.operands(node), wanted) {
            (Op::Not, &[inner], _) => return self.narrow(range, bound, inner, !wanted),
            (Op::Or, operands, true) | (Op::And, operands, false) => {
                return (operands.iter()).any(|&inner| self.narrow(range, bound, inner, wanted));
            }
            (op @ (Op::Le | Op::Lt | Op::Eq), &[left, right], _) => {
                let on_left = fixed(right);
                let (variable, limit) = if on_left {
                    (left, right)
                } else {
                    (right, left)
                };
                if *dag.op(variable) == Op::Apply(bound)
                    && fixed(limit)
                    && let Some(Value::Int(limit)) = self.eval(limit)
                {
                    range.keep_where(op, on_left, limit, !wanted);
                }
            }
            _ => {}
        }
        false
    }
}

impl Range {
    /// Keeps the `x` for which `x op limit`, or else `limit op x`, has this truth value.
    fn keep_where(&mut self, op: &Op, on_left: bool, limit: Int, holds: bool) {
        let strict = Int::from((*op == Op::Lt) == holds);
        let (low, high) = match op {
            Op::Eq if holds => (Some(limit.clone()), Some(limit)),
            Op::Eq => (None, None),
            _ if on_left == holds => (None, Some(limit - strict)),
            _ => (Some(limit + strict), None),
        };
        self.low = self.low.take().into_iter().chain(low).max();
        self.high = self.high.take().into_iter().chain(high).min();
    }

    /// The values to try, and whether they are all that the range holds.
    fn instances(&self) -> (Vec<Value>, bool) {
        if let (Some(low), Some(high)) = (&self.low, &self.high)
            && let Ok(count) = u32::try_from((high - low + Int::ONE).max(Int::ZERO))
            && count <= MAX_ENUMERATED
        {
            return ((0..count).map(|at| Value::Int(low + at)).collect(), true);
        }
        let [low, high] = [&self.low, &self.high].map(|end| end.clone().unwrap_or_default());
        let samples = (0..SAMPLES_FROM_EACH_END).flat_map(|at| [&low + at, &high - at]);
        (samples.map(Value::Int).collect(), false)
    }
}
