//! Long actions and guards, as their own thread runs them.

use gdt_core::design::{Guarded, Long, NodeId, NodeKind, Watch};
use gdt_core::fault::FaultKind::Invariant;

use super::Run;
use super::step::Flow::{self, Go, Pause};
use super::step::Step;
use super::thread::Line;

impl Step<'_> {
    pub fn begin_long(&mut self, long: &Long) -> Run<Flow> {
        let kept = long.kept.iter().map(|(name, value)| (*name, value));
        let kept = self.now().arguments(kept)?;
        self.thread.scope.values.extend(kept);
        Ok(Go(Line::StartLong))
    }

    pub fn long(&mut self, long: &Long, line: Line) -> Run<Flow> {
        if line == Line::StartLong {
            self.act(long.action.start, &long.arguments)?;
            let during = long.during.as_ref().map(|it| it.condition.expr.clone());
            self.require_pre(Invariant, &during)?;
            return Ok(Pause(Line::Running));
        }
        if self.choose(2) == 1 {
            // Its `during` does not bind its own end.
            self.thread.resume = Line::StartLong;
            if let Some(succeeded) = self.act(long.action.end, &long.arguments)? {
                return self.give(succeeded);
            }
        }
        Ok(Pause(Line::Running))
    }

    pub fn cancel(&mut self, node: NodeId) -> Run<()> {
        let NodeKind::Long(long) = &self.design[node].kind else {
            unreachable!("only a long action is cancelled")
        };
        self.act(long.action.cancel, &long.arguments).map(drop)
    }

    pub fn begin_guard(&mut self, guard: &Guarded) -> Run<Flow> {
        let holds = match &guard.watch {
            Watch::Condition(condition) => self.now().holds(condition)?,
            Watch::Timer(time) => self.now().scalar(time).map(|_| true)?,
        };
        Ok(Go(if holds {
            Line::Run(guard.body)
        } else {
            Line::Otherwise
        }))
    }

    pub fn otherwise(&mut self, guard: &Guarded) -> Run<Flow> {
        self.frame().kept.push(1);
        match guard.otherwise {
            Some(plan) => Ok(Go(Line::Run(plan))),
            None => self.give(false),
        }
    }
}
