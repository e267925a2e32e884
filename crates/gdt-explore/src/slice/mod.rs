//! Slicing a machine for one property.
//!
//! A slice keeps the ops that the property can see, and those that decide whether and with what
//! values these run. Between them it only pauses, where the design would. Each run of the design
//! is then a run of the slice, up to repeated moments, and a fair one stays fair:
//!
//! - A wait, a trigger or a loop that could keep a member from a kept op for ever is kept. Any other
//!   stretch of dropped ops is finite in a fair run without faults.
//! - A member that has kept ops also keeps each op at which it can be refused, the step up to
//!   there, and whoever holds the lock. So it is blocked in the slice when it is in the design.
//! - Requirements and claims are dropped. They only ever end runs.
//!
//! The slice may have more runs, so only "holds" carries over to the design.

mod dropped;
mod faults;
pub(crate) mod flow;
mod relevance;
mod rewrite;

use gdt_automata::machine::Machine;
use gdt_automata::machine::property::Watch;
use gdt_core::design::{Node, NodeKind, Property};

pub use dropped::{Dropped, Subtree};
pub(crate) use faults::shows_no_fault;
use relevance::Relevance;

pub(crate) struct Slice<'d> {
    pub machine: Machine<'d>,
    pub watch: Watch<'d>,
    pub dropped: Dropped,
}

impl<'d> Slice<'d> {
    /// `None` if there is nothing to drop, or working it out would take too long.
    pub fn new(whole: &Machine<'d>, property: &'d Property) -> Option<Self> {
        // Which local it reads depends on where a member rests, and a slice has other rests.
        if !property.locals.is_empty() {
            return None;
        }
        // A slice has other steps than `respond` counts, and no rule for what takes time.
        let takes_time = |it: &Node| {
            matches!(
                it.kind,
                NodeKind::Long(_) | NodeKind::Guard(_) | NodeKind::Race(_)
            )
        };
        if !whole.responses.is_empty() || whole.design.nodes.iter().any(takes_time) {
            return None;
        }
        // Whether a step is refused would depend on values, which a slice may drop.
        if whole.design.locks_cells() {
            return None;
        }
        let built = Machine::watching(whole.design, whole.instance.clone(), &[property]);
        let (mut machine, mut watches) = built.ok()?;
        let mut watch = watches.pop()?;
        let relevance = Relevance::new(&machine, &watch)?;
        let dropped = Dropped::new(&machine, &relevance)?;
        rewrite::apply(&mut machine, &mut watch, &relevance);
        Some(Self {
            machine,
            watch,
            dropped,
        })
    }
}
