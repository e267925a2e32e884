//! One step of one agent, and the words that the pseudo-code is written in.

use std::rc::Rc;

use gdt_core::design::{Condition, Design, Expr, NodeId, VarId};
use gdt_core::fault::FaultKind::{self, *};
use gdt_core::source::Span;

use super::eval::Eval;
use super::thread::{Frame, Line};
use super::{Beyond, Event, Fault, Instance, Run, Situation, State, Stop, Thread, Transition};

impl Instance<'_> {
    /// Every step that this member might try. It is run again for each way to make its choices.
    pub fn steps(&self, from: &Situation, member: usize) -> Result<Vec<Transition>, Beyond> {
        let mut found = Vec::new();
        let mut untried = Vec::from_iter((!from.threads[member].is_finished()).then(Vec::new));
        while let Some(script) = untried.pop() {
            let mut step = Step {
                instance: self,
                design: self.design,
                from,
                member,
                thread: Thread::clone(&from.threads[member]),
                state: from.state.clone(),
                script,
                choices_made: 0,
                untried: &mut untried,
                events: Vec::new(),
                faults: Vec::new(),
            };
            let end = step.until_pause().map(|()| {
                let mut threads = from.threads.clone();
                threads[member] = Rc::new(step.thread);
                Situation {
                    state: step.state,
                    threads,
                }
            });
            found.push(Transition::new(step.events, step.faults, end)?);
        }
        Ok(found)
    }
}

pub(super) struct Step<'a> {
    pub instance: &'a Instance<'a>,
    pub design: &'a Design,
    pub from: &'a Situation,
    pub member: usize,
    pub thread: Thread,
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
        let frame = self.thread.stack.pop().expect("a running node");
        self.thread.scope.values.truncate(frame.outer.0);
        self.thread.scope.aliases.truncate(frame.outer.1);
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

    pub fn require_pre(&mut self, pre: &Option<Expr>) -> Run<()> {
        if let Some(pre) = pre {
            let culprit = self.now().first_false(pre)?;
            self.blame(Precondition, culprit);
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

    /// Gives the step up if another member has locked one of these variables.
    pub fn need(&self, vars: &[VarId]) -> Run<()> {
        let vars = vars.iter().map(|&var| self.thread.scope.resolve(var));
        let vars = vars.filter(|&var| self.design[var].owner.is_environment());
        let holds_one = |other: usize| {
            vars.clone()
                .any(|var| self.from.threads[other].holds(self.design, var))
        };
        let others = (0..self.from.threads.len()).filter(|&other| other != self.member);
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
