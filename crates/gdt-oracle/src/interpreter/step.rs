//! One step of one agent, and the words that the pseudo-code is written in.

use std::rc::Rc;

use gdt_core::design::{BinderId, Condition, Design, Expr, NodeId, VarId};
use gdt_core::fault::FaultKind::{self, Invariant};
use gdt_core::source::Span;

use super::eval::Eval;
use super::thread::{Frame, Line, Part, Thread};
use super::{
    Actor, Beyond, Event, Fault, Instance, Mind, Run, Situation, State, Stop, Transition, Value,
};

impl Instance<'_> {
    /// Every step that this member might try. It is run again for each way to make its choices.
    pub fn steps(&self, from: &Situation, member: usize) -> Result<Vec<Transition>, Beyond> {
        let mut found = Vec::new();
        let mut untried = Vec::from_iter((!from.minds[member].is_finished()).then(Vec::new));
        while let Some(script) = untried.pop() {
            let mut step = Step {
                instance: self,
                design: self.design,
                from,
                member,
                mind: Mind::clone(&from.minds[member]),
                thread: Thread::new(NodeId(0), self.members[member].scope.clone()),
                level: 0,
                by: Actor::Scheduler,
                paused_in: None,
                state: from.state.clone(),
                script,
                choices_made: 0,
                untried: &mut untried,
                events: Vec::new(),
                faults: Vec::new(),
            };
            let end = step.take().map(|()| {
                let mut minds = from.minds.clone();
                minds[member] = Rc::new(step.mind);
                Situation {
                    state: step.state,
                    minds,
                }
            });
            let (by, paused_in) = (Some(step.by), step.paused_in);
            found.push(Transition {
                by,
                paused_in,
                ..Transition::new(step.events, step.faults, end)?
            });
        }
        found.extend(self.stall(from, member, &found));
        for step in &mut found {
            self.count_responses(from, Some(member), step)?;
        }
        Ok(found)
    }
}

pub(super) struct Step<'a> {
    pub instance: &'a Instance<'a>,
    pub design: &'a Design,
    pub from: &'a Situation,
    pub member: usize,
    pub mind: Mind,
    /// The one that is running, or else one whose scope is the member's.
    pub thread: Thread,
    /// Where the behaviour whose step it is stands on the stack.
    pub level: usize,
    pub by: Actor,
    pub paused_in: Option<NodeId>,
    pub state: State,
    /// The choices to make, and those left for other attempts.
    script: Vec<usize>,
    choices_made: usize,
    untried: &'a mut Vec<Vec<usize>>,
    pub events: Vec<Event>,
    pub faults: Vec<Fault>,
}

pub(super) enum Flow {
    Go(Line),
    Pause(Line),
}

impl Step<'_> {
    /// `return result`.
    pub fn give(&mut self, result: bool) -> Run<Flow> {
        self.thread.unwind(self.thread.stack.len() - 1);
        Ok(Flow::Go(Line::Returned(result)))
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.thread.stack.last_mut().expect("a running node")
    }

    /// `began = now`.
    pub fn note_beginning(&mut self) {
        let recalled = &self.instance.recalled[self.frame().node.index()];
        self.frame().began = self
            .instance
            .only(&self.thread.scope, recalled, &self.state);
    }

    pub fn now(&self) -> Eval<'_> {
        self.instance
            .eval(&self.thread.scope, &self.state, &self.state)
    }

    pub fn holds_if_given(&self, condition: &Option<Expr>) -> Run<bool> {
        condition
            .as_ref()
            .map_or(Ok(true), |condition| self.now().holds(condition))
    }

    /// The first false conjunct. The past is the beginning of the node so many calls `up`.
    pub fn judge(&self, condition: &Condition, up: usize) -> Run<Option<Span>> {
        let began = &self.thread.stack[self.thread.stack.len() - 1 - up].began;
        let plain = if condition.relational {
            began
        } else {
            &self.state
        };
        self.instance
            .eval(&self.thread.scope, plain, &self.state)
            .first_false(&condition.expr)
    }

    pub fn blame(&mut self, kind: FaultKind, culprit: Option<Span>) {
        self.faults.extend(culprit.map(|span| Fault { kind, span }));
    }

    pub fn require(&mut self, kind: FaultKind, condition: &Condition, up: usize) -> Run<bool> {
        let culprit = self.judge(condition, up)?;
        self.blame(kind, culprit);
        Ok(culprit.is_none())
    }

    pub fn require_pre(&mut self, kind: FaultKind, pre: &Option<Expr>) -> Run<()> {
        if let Some(pre) = pre {
            let culprit = self.now().first_false(pre)?;
            self.blame(kind, culprit);
        }
        Ok(())
    }

    pub fn require_invariants(&mut self, invariants: &[Condition], up: usize) -> Run<()> {
        for invariant in invariants {
            if !self.require(Invariant, invariant, up)? {
                break;
            }
        }
        Ok(())
    }

    /// What these variables and indices name, with more values in scope. Undefined indices name nothing.
    pub fn parts<'e>(
        &mut self,
        named: impl IntoIterator<Item = (VarId, &'e [Expr])>,
        values: Vec<(BinderId, Value)>,
    ) -> Vec<Part> {
        let mut scope = self.thread.scope.clone();
        scope.values.extend(values);
        let part = |(var, cell): (VarId, &[Expr])| {
            let mut now = self.instance.eval(&scope, &self.state, &self.state);
            let cell = cell.iter().map(|index| now.scalar(index).ok());
            Some((scope.resolve(var), cell.collect::<Option<_>>()?))
        };
        named.into_iter().filter_map(part).collect()
    }

    /// Gives the step up if another member holds a lock that is in its way.
    pub fn need(&self, is_in_the_way: impl Fn(&Part) -> bool) -> Run<()> {
        let holds_one =
            |other: usize| (self.from.minds[other].locks(self.design).iter()).any(&is_in_the_way);
        let others = (0..self.from.minds.len()).filter(|&other| other != self.member);
        let holders: Vec<usize> = others.filter(|&other| holds_one(other)).collect();
        if holders.is_empty() {
            Ok(())
        } else {
            Err(Stop::Blocked(holders))
        }
    }

    pub fn choose_among(&mut self, node: NodeId, open: Vec<i64>) -> i64 {
        let taken = open[self.choose(open.len())];
        self.events.push(Event::Chose { node, taken, open });
        taken
    }

    pub fn choose(&mut self, options: usize) -> usize {
        if self.choices_made == self.script.len() {
            self.untried
                .extend((1..options).map(|other| [&self.script[..], &[other]].concat()));
            self.script.push(0);
        }
        self.choices_made += 1;
        self.script[self.choices_made - 1]
    }
}
