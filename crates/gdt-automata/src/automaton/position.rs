//! What a formula calls each place where a thread rests.

use gdt_core::design::{Design, NodeId, Position};

use super::{Automaton, Guard, Method, Op, Pause, Phase, PointId, Register, Thread};

impl Automaton {
    /// How a thread that rests here stands to which node. Never `Inside`, which holds of
    /// [`Design::subtrees`] that have the node of one of its [frames](Self::frames), nor `Suspended`,
    /// which is [`Self::suspension`]. `None` for the scheduler, and for a point that is no rest.
    pub fn position(&self, design: &Design, at: PointId) -> Option<(Position, NodeId)> {
        let (point, root) = (&self[at], design[self.agent].behaviours[0].root);
        let pause = match point.op {
            Op::Pause(pause, _) => pause,
            Op::Stop => return Some((Position::Finished, root)),
            _ => return None,
        };
        Some(match pause {
            Pause::Scheduler => return None,
            Pause::Start | Pause::Trigger => (Position::Before, root),
            Pause::Before(Some(child)) => {
                (Position::Before, design[point.node?].kind.children()[child])
            }
            Pause::Spawned => match self.threads[point.thread.index()] {
                Thread::Child { node, .. } => (Position::Before, node),
                Thread::First | Thread::Main(_) | Thread::Methods(_) => return None,
            },
            Pause::Method(Method::Cancel, action) => (Position::At, action),
            Pause::Running | Pause::Cancelled => (Position::At, point.node?),
            Pause::Method(method, task) => (Position::Before, method.of(&design[task].kind)?),
            Pause::Lazy | Pause::Before(None) | Pause::Round | Pause::Await | Pause::Join => {
                (Position::At, point.node?)
            }
            Pause::Judge | Pause::Aborted => (Position::After, point.node?),
            Pause::InCondition(task) | Pause::Unwinding(task) => (Position::After, task),
        })
    }

    /// Holds while this goal is suspended.
    pub fn suspension(&self, design: &Design, goal: NodeId) -> Guard {
        let mut roots = design[self.agent].behaviours.iter().map(|it| it.root);
        let Some(behaviour) = roots.position(|root| design.subtrees(&[root]).contains(&goal))
        else {
            return Guard::Any(Vec::new());
        };
        Guard::All(vec![
            Guard::Is(Register::Phase(behaviour), vec![Phase::Suspended as u32]),
            Guard::Is(Register::Active(goal), vec![1]),
        ])
    }
}
