//! A tree to the program of one tick, node by node as the engine's source has it.
//!
//! Code is built backwards: each function takes the labels that follow, and returns its entry. A
//! node's tick is made once. Its halt is made anew wherever a node above it can cut it short.

mod blackboard;
mod build;
mod controls;
mod decorators;
mod leaves;
mod nav2;
mod numbers;
mod parallel;
mod scripts;
mod status;

use std::ops::Index;

use gdt_core::diagnostic::Diagnostic;
use rustc_hash::FxHashMap;

use crate::contract::Contract;
use crate::keys::{self, KeyPlan};
use crate::limits;
use crate::program::{Label, Note, Op, Program, QuestionId, Range, Term, VarId};
use crate::tree::Status::{Failure, Running, Skipped, Success};
use crate::tree::{Kind, NodeId, Status, Tree};

pub struct Settings<'a> {
    /// For each key, whether the host gives it a value, which it may change between ticks.
    pub supplied: Vec<bool>,
    /// Whether a larger count is reached is left to a question.
    pub counts_to: Option<i64>,
    /// The program has notes, and a node that is not known runs one child at a time.
    pub is_traced: bool,
    pub contract: &'a Contract,
}

/// A node's status variable. One that has ended is idle at once, unless that can be told.
const IDLE: i64 = 0;
const RUNNING: i64 = 1;
const ENDED: i64 = 2;
/// Only format 3's `Parallel` asks how a child ended.
const FAILED: i64 = 3;

/// Where a node goes on with each status.
#[derive(Clone, Copy)]
struct Exits([Label; 4]);

impl Index<Status> for Exits {
    type Output = Label;

    fn index(&self, status: Status) -> &Label {
        &self.0[status as usize]
    }
}

impl Exits {
    fn all(label: Label) -> Exits {
        Exits([label; 4])
    }

    fn with(mut self, status: Status, label: Label) -> Exits {
        self.0[status as usize] = label;
        self
    }
}

struct Lowerer<'a> {
    tree: &'a Tree,
    settings: &'a Settings<'a>,
    plans: Vec<KeyPlan>,
    program: Program,
    /// The node whose code is being made.
    here: NodeId,
    end: Label,
    variables: FxHashMap<(usize, &'static str), VarId>,
    questions: FxHashMap<(usize, &'static str), QuestionId>,
    /// For each node, whether it can answer "skipped" though its preconditions let it run. It may
    /// then stay running inside.
    can_linger: Vec<bool>,
    /// The line of each node, for names.
    lines: Vec<usize>,
    /// For each key, the nodes that ask whether it was written.
    watchers: Vec<Vec<NodeId>>,
    errors: Vec<Diagnostic>,
}

pub fn lower(
    tree: &Tree,
    settings: &Settings,
    sources: &gdt_core::source::Sources,
) -> Result<Program, Vec<Diagnostic>> {
    let mut lowerer = Lowerer {
        tree,
        settings,
        plans: keys::plan(tree, settings),
        program: Program::default(),
        here: 0,
        end: 0,
        variables: FxHashMap::default(),
        questions: FxHashMap::default(),
        can_linger: vec![false; tree.nodes.len()],
        lines: tree
            .nodes
            .iter()
            .map(|node| sources.line(node.span))
            .collect(),
        watchers: vec![Vec::new(); tree.keys.len()],
        errors: Vec::new(),
    };
    for (id, node) in tree.nodes.iter().enumerate().rev() {
        lowerer.can_linger[id] = lowerer.body_can_skip(id);
        if let Kind::IfUpdated { key, .. } | Kind::WasUpdated(key) = node.kind {
            lowerer.watchers[key].push(id);
        }
    }
    lowerer.root();
    if lowerer.is_full() {
        lowerer.errors.push(limits::PROGRAM.exceeded(tree.span));
    }
    if !lowerer.errors.is_empty() {
        return Err(lowerer.errors);
    }
    lowerer.program.is_approximate |= lowerer.plans.iter().any(|plan| plan.has_overflowed);
    lowerer.program.simplify();
    Ok(lowerer.program)
}

impl<'a> Lowerer<'a> {
    fn root(&mut self) {
        self.end = self.block(Op::End);
        let result = self.declare("status".into(), Range::Status);
        let exits = Exits(Status::ALL.map(|status| {
            let next = self.note(Note::Ended(status), self.end);
            self.assign(result, Term::Name(status.name().into()), next)
        }));
        let tick = self.tick(0, exits);
        self.program.entry = self.forget_host_values(tick);
    }

    fn is_full(&self) -> bool {
        self.program.blocks.len() > limits::PROGRAM.most
    }

    fn children(&self) -> &'a [NodeId] {
        &self.tree.nodes[self.here].children
    }

    fn at<T>(&mut self, node: NodeId, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.here, node);
        let made = make(self);
        self.here = outer;
        made
    }

    fn tick(&mut self, id: NodeId, exits: Exits) -> Label {
        self.tick_or_yield(id, exits, None)
    }

    /// `at_once` is where to go on instead, if the node was idle and ends with that status.
    fn tick_or_yield(
        &mut self,
        id: NodeId,
        exits: Exits,
        at_once: Option<(Status, Label)>,
    ) -> Label {
        if self.is_full() {
            return self.end;
        }
        self.at(id, |this| {
            let (node, status) = (&this.tree.nodes[id], this.status(id));
            let [_, _, _, _, on_success, on_failure, post, _] = &node.conditions;
            let mut inner = exits.with(Running, this.set(status, RUNNING, exits[Running]));
            for (result, script) in [(Success, on_success), (Failure, on_failure)] {
                let stored = this.stored(id, result);
                let mut next = this.set(status, stored, exits[result]);
                if let Some((_, sooner)) = at_once.filter(|it| it.0 == result) {
                    let sooner = this.set(status, stored, sooner);
                    next = this.test(Term::is(status, IDLE), sooner, next);
                }
                let next = [post, script]
                    .into_iter()
                    .flatten()
                    .fold(next, |next, it| this.execute(it, next));
                inner = inner.with(result, next);
            }
            let body = this.body(inner);
            let body = this.note(Note::Entered(id), body);
            let entry = this.preconditions(body, inner);
            this.note(Note::Ticked(id), entry)
        })
    }

    fn stored(&self, id: NodeId, result: Status) -> i64 {
        let is_three = self.tree.format == crate::catalog::Format::Three;
        match self.remembers_end(id) {
            true if is_three && result == Failure => FAILED,
            true => ENDED,
            false => IDLE,
        }
    }

    fn preconditions(&mut self, body: Label, exits: Exits) -> Label {
        let (id, status) = (self.here, self.status(self.here));
        let [failure_if, success_if, skip_if, only_while, ..] = &self.tree.nodes[id].conditions;
        let (mut idle, mut running) = (body, body);
        if let Some(script) = only_while {
            idle = self.branch(script, body, exits[Skipped]);
            let halt = self.halt(id, id, exits[Skipped]);
            running = self.branch(script, body, halt);
        }
        for (script, result) in [
            (skip_if, Skipped),
            (success_if, Success),
            (failure_if, Failure),
        ] {
            if let Some(script) = script {
                idle = self.branch(script, exits[result], idle);
            }
        }
        if self.remembers_end(id) {
            running = self.test(Term::is(status, RUNNING), running, body);
        }
        self.test(Term::is(status, IDLE), idle, running)
    }

    fn body(&mut self, exits: Exits) -> Label {
        match &self.tree.nodes[self.here].kind {
            &Kind::Ordered {
                goes_on,
                yields,
                memory,
            } => self.ordered(goes_on, yields, memory, exits),
            &Kind::Reactive { goes_on } => self.reactive(goes_on, exits),
            Kind::Parallel {
                successes,
                failures,
            } => self.parallel(successes, failures, exits),
            Kind::ParallelAll { failures } => self.parallel_all(failures, exits),
            Kind::IfThenElse => self.if_then_else(exits),
            Kind::WhileDoElse => self.while_do_else(exits),
            Kind::Switch(tests) => self.switch(tests, exits),
            Kind::TryCatch { .. } => self.try_catch(exits),
            Kind::Pipeline => self.pipeline(exits),
            Kind::Recovery { retries } => self.recovery(retries, exits),
            &Kind::RoundRobin { wraps } => self.round_robin(wraps, exits),
            Kind::Nonblocking => self.nonblocking(exits),
            Kind::Persistent { index, moves } => self.persistent(index, moves, exits),
            Kind::PauseResume => self.pause_resume(exits),
            Kind::Unknown => self.unknown(exits),
            &Kind::Map { success, failure } => {
                let mapped = exits
                    .with(Success, exits[success])
                    .with(Failure, exits[failure]);
                self.pass(mapped)
            }
            Kind::KeepRunning => {
                self.child(Exits::all(exits[Running]).with(Failure, exits[Failure]))
            }
            Kind::Repeat { goes_on, times } => self.repeat(*goes_on, times, exits),
            Kind::Timeout(time) => self.timeout(time, exits),
            Kind::Delay(time) => self.delay(time, exits),
            &Kind::RunOnce { then_skips } => self.run_once(then_skips, exits),
            Kind::Precondition { test, otherwise } => self.precondition(test, *otherwise, exits),
            Kind::Check { test, otherwise } => self.check(test, *otherwise, exits),
            Kind::SubTree => self.subtree(exits),
            Kind::Loop { items, if_empty } => self.queue_loop(items.as_deref(), *if_empty, exits),
            &Kind::IfUpdated { key, otherwise } => self.if_updated(key, otherwise, exits),
            Kind::Limiter => self.limiter(exits),
            Kind::SingleTrigger => self.single_trigger(exits),
            Kind::GoalUpdater => self.goal_updater(exits),
            Kind::PathLonger => self.path_longer(exits),
            Kind::Constant(status) => exits[*status],
            Kind::Script(script) => self.execute(script, exits[Success]),
            Kind::ScriptCondition(script) => self.branch(script, exits[Success], exits[Failure]),
            Kind::SetBlackboard(value) => self.set_blackboard(value, exits),
            Kind::UnsetBlackboard(key) => self.erase(*key, exits[Success]),
            Kind::Sleep(time) => self.sleep(time, exits),
            Kind::WasUpdated(key) => self.was_updated(*key, exits[Success], exits[Failure]),
            Kind::Elapsed => self.elapsed(exits),
            Kind::Leaf(leaf) => self.leaf(leaf, exits),
            Kind::Throws { why, help } => self.throw(self.tree.nodes[self.here].span, why, help),
        }
    }
}
