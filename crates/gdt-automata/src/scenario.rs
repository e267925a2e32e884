//! A run as one agent's controller meets it: what `gdt build --tests` turns into a test.

use gdt_core::design::{ActionId, AgentId, Expr, NodeId, VarId};
use gdt_core::value::Value;

use crate::automaton::PointId;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub agent: AgentId,
    pub id: Option<Value>,
    /// The environment's variables, and the agent's own.
    pub start: Vec<(VarId, Value)>,
    pub turns: Vec<Turn>,
}

/// One step of the agent.
#[derive(Clone, Debug)]
pub struct Turn {
    /// What the world and the other agents have changed since its last step.
    pub sensed: Vec<(VarId, Value)>,
    /// The host asks for this step.
    pub interruption: Option<Interruption>,
    /// The option taken wherever there were several. For a thread, its rank among them.
    pub choices: Vec<i64>,
    pub deed: Option<Deed>,
    pub changes: Vec<(VarId, Value)>,
    /// How the run of its root ended, if it did.
    pub ending: Option<bool>,
    /// It only found a trigger or an awaited condition still false.
    pub is_idle: bool,
    /// Where each living thread then rests, the first one first.
    pub rests: Vec<PointId>,
    /// Each variable that it then holds, with the position of the cell unless it holds all.
    pub locks: Vec<(VarId, Option<usize>)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Interruption {
    Suspend(NodeId),
    Abort(NodeId),
    /// This `within` runs out of time.
    Timeout(NodeId),
}

#[derive(Clone, Debug)]
pub struct Deed {
    pub point: PointId,
    pub action: ActionId,
    pub arguments: Vec<Value>,
    /// What the parameters of the running trees stand for.
    pub passed: Vec<(VarId, VarId)>,
    pub succeeded: bool,
    /// The new value of each variable, or of each cell with these indices, that it may change.
    pub results: Vec<(VarId, Option<Vec<Expr>>, Value)>,
}
