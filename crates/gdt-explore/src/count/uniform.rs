//! The paper's uniform goal-plan trees.

use super::circuit::{Circuit, FAIL, GATE_BYTES, Gate, GateId, Leaf, SUCCEED, known};
use super::table::{Table, totals};
use super::{Counts, Obstacle, Request, Row, RowKind, Ways, size};

#[derive(Clone, Copy, Debug)]
pub struct Uniform {
    /// `j`: the plans of each goal. At least 1.
    pub plans: u64,
    /// `k`: the subgoals of each plan but the lowest.
    pub subgoals: u64,
    /// `l`: the actions before, between and after them.
    pub actions: u64,
    /// `d`: the layers of goals. At least 1.
    pub depth: u64,
    /// A goal whose plan fails tries another.
    pub handling: bool,
    /// The chance that none of a goal's remaining plans applies.
    pub no_plan: f64,
}

impl Uniform {
    fn goal(&self, circuit: &mut Circuit, plan: GateId) -> GateId {
        if !self.handling {
            return circuit.add(Gate::Alike(self.plans, self.no_plan, plan));
        }
        // The paper's recurrence (11), on the number of plans that are left.
        (1..=self.plans).fold(FAIL, |others, left| {
            let attempt = circuit.then(plan, SUCCEED, others);
            circuit.add(Gate::Alike(left, self.no_plan, attempt))
        })
    }

    fn most_gates(&self) -> f64 {
        let choices = if self.handling { self.plans } else { 1 };
        2.0 * self.depth as f64 * (choices as f64 + (self.subgoals as f64 + 1.0).log2() + 1.0)
    }
}

/// It has a row for each layer, the root first.
pub fn uniform(tree: &Uniform, request: &Request) -> Result<Counts, Obstacle> {
    let least = tree.most_gates() * GATE_BYTES as f64;
    if least > request.max_memory as f64 {
        return Err(Obstacle::Memory(least));
    }
    let mut circuit = Circuit::new();
    let action = circuit.add(Gate::Leaf(Leaf {
        node: None,
        can: Ways::from_fn(|_| true),
        is_action: true,
        chance: request.action_failure.unwrap_or(f64::NAN),
        is_timed: false,
    }));
    let actions = circuit.repeat(action, tree.actions);
    let mut goals = Vec::new();
    for _ in 0..tree.depth {
        let plan = goals.last().map_or(actions, |&below| {
            let part = circuit.sequence(true, &[below, actions]);
            let parts = circuit.repeat(part, tree.subgoals);
            circuit.sequence(true, &[actions, parts])
        });
        goals.push(tree.goal(&mut circuit, plan));
    }
    size::afford(&circuit, request)?;
    let (tables, chances) = (circuit.tally::<Table>(request), circuit.chances());
    let mut counts = Counts::default();
    for (depth, &goal) in goals.iter().rev().enumerate() {
        if depth == 0 {
            counts.add_root(&tables[goal], request);
        }
        counts.rows.push(Row {
            kind: if depth == 0 {
                RowKind::Root
            } else {
                RowKind::Goal
            },
            name: format!("depth {}", goals.len() - depth),
            depth,
            span: None,
            count: totals(&tables[goal]),
            chance: known(chances[goal]),
            listing: Vec::new(),
        });
    }
    Ok(counts)
}
