//! The language's pseudo-code, cut at its pauses.

use gdt_core::design::{
    ActionId, Argument, Arm, Await, ClaimKind, Expr, For, Goal, Group, Iter, NodeId, NodeKind,
    Pick, TreeId, TreeParameter, Variant,
};
use gdt_core::fault::FaultKind::*;
use smallvec::smallvec;

use super::step::Flow::{self, Go, Pause};
use super::step::Step;
use super::thread::{Frame, Line, Part, Thread};
use super::world::is_invariant;
use super::{Event, Mind, Run, Stop, stop};

impl Step<'_> {
    pub fn until_pause(&mut self) -> Run<()> {
        self.paused_in = self.thread.inside().next_back();
        loop {
            let flow = match (self.thread.resume, self.thread.stack.last()) {
                (Line::Run(node), _) => self.begin(node)?,
                (_, None) => return Ok(()),
                (line, Some(frame)) => self.go_on(frame.node, line)?,
            };
            let (Go(line) | Pause(line)) = flow;
            self.thread.resume = line;
            if let Pause(_) = flow {
                return Ok(());
            }
        }
    }

    fn begin(&mut self, node: NodeId) -> Run<Flow> {
        let outer = (
            self.thread.scope.values.len(),
            self.thread.scope.aliases.len(),
        );
        self.thread.stack.push(Frame {
            locked: Vec::new(),
            node,
            outer,
            began: Vec::new(),
            kept: Vec::new(),
        });
        match &self.design[node].kind {
            NodeKind::Goal(goal) => self.begin_goal(goal),
            NodeKind::Do(action, arguments) => {
                let succeeded = self.act(*action, arguments)?;
                self.give(succeeded == Some(true))
            }
            NodeKind::Check(condition) => {
                let holds = self.now().holds(condition)?;
                self.give(holds)
            }
            NodeKind::Await(_) => Ok(Go(Line::Wait)),
            NodeKind::Case(arms) => self.case(node, arms),
            NodeKind::Group(group) => {
                let indices = group.indices.iter().map(|(name, index)| (*name, index));
                let indices = self.now().arguments(indices)?;
                let locks = group.locks.iter().map(|it| (it.var, &it.cell[..]));
                let locks = self.parts(locks, indices);
                self.need(|held| locks.iter().any(|it| overlap(it, held)))?;
                self.frame().locked = locks;
                Ok(Go(Line::NextChild))
            }
            NodeKind::Iter(_) => Ok(Go(Line::Round)),
            NodeKind::Use(tree, arguments) => self.use_tree(*tree, arguments),
            NodeKind::RunParameter(tree, position) => {
                Ok(Go(Line::Run(self.passed_plan(*tree, *position))))
            }
            NodeKind::For(each) => self.begin_for(each),
            NodeKind::Task(_, body) => Ok(Go(Line::Run(*body))),
            NodeKind::Par(children) | NodeKind::Race(children) => {
                let thread = |&child: &NodeId| Thread::new(child, self.thread.scope.clone());
                self.thread.children = children.iter().map(thread).collect();
                Ok(Pause(Line::Join))
            }
            NodeKind::Pick(pick) => self.pick(node, pick),
            NodeKind::Long(long) => self.begin_long(long),
            NodeKind::Guard(guard) => self.begin_guard(guard),
        }
    }

    fn go_on(&mut self, node: NodeId, line: Line) -> Run<Flow> {
        match (&self.design[node].kind, line) {
            (NodeKind::Goal(goal), _) => self.goal(node, goal, line),
            (NodeKind::Await(wait), _) => self.wait(wait),
            (NodeKind::Group(group), _) => self.group(node, group, line),
            (NodeKind::Iter(iter), _) => self.iter(iter, line),
            (NodeKind::For(each), _) => self.each(each, line),
            (NodeKind::Long(long), _) => self.long(long, line),
            (NodeKind::Guard(guard), Line::Otherwise) => self.otherwise(guard),
            (_, Line::Join) => {
                let all = self
                    .thread
                    .children
                    .iter()
                    .all(|child| child.result() == Some(true));
                self.give(all)
            }
            (_, Line::Returned(result)) => self.give(result),
            _ => unreachable!("no other node has a pause of its own"),
        }
    }

    fn begin_goal(&mut self, goal: &Goal) -> Run<Flow> {
        for (local, initial) in &goal.locals {
            let value = self.now().value(initial)?;
            if !self.now().fits(&value, &self.instance.design[*local].ty)? {
                return stop(Range, initial.span);
            }
            self.state[self.instance.cells(&self.thread.scope, *local)].copy_from_slice(&value);
        }
        self.note_beginning();
        Ok(if goal.lazy {
            Pause(Line::LazyLook)
        } else {
            Go(Line::Run(goal.plan))
        })
    }

    fn goal(&mut self, node: NodeId, goal: &Goal, line: Line) -> Run<Flow> {
        let achieved = match line {
            Line::LazyLook if self.judge(&goal.sc, 0)?.is_none() => true,
            Line::LazyLook => return Ok(Go(Line::Run(goal.plan))),
            Line::Returned(true) => {
                self.require(Satisfaction, &goal.sc, 0)?;
                true
            }
            Line::Returned(false)
                if !matches!(
                    self.design[goal.plan].kind,
                    NodeKind::Do(..) | NodeKind::Long(_) | NodeKind::Check(_)
                ) =>
            {
                return Ok(Pause(Line::JudgeFailure));
            }
            _ if self.judge(&goal.sc, 0)?.is_none() => true,
            _ => {
                self.blame(Ns, goal.marked_ns.then_some(self.design[node].span));
                if let Some(gpf) = &goal.gpf {
                    self.require(Gpf, gpf, 0)?;
                }
                false
            }
        };
        self.end_goal(node, goal, achieved);
        self.give(achieved)
    }

    pub fn end_goal(&mut self, node: NodeId, goal: &Goal, achieved: bool) {
        for (local, _) in &goal.locals {
            self.state[self.instance.cells(&self.thread.scope, *local)].fill(0);
        }
        self.events.push(Event::GoalEnded {
            goal: node,
            achieved,
        });
    }

    /// Whether it succeeds. `None` for the end of a long action that has no outcome.
    pub fn act(&mut self, id: ActionId, given: &[Expr]) -> Run<Option<bool>> {
        let (instance, action) = (self.instance, &self.design[id]);
        let mut written = instance.footprints[id.index()].1.clone();
        (written.iter_mut()).for_each(|var| *var = self.thread.scope.resolve(*var));
        self.need(|(var, cell)| cell.is_empty() && written.contains(var))?;
        let bound = self
            .now()
            .arguments(action.parameters.iter().copied().zip(given))?;
        let cells = self.parts(action.written_cells(self.design), bound.clone());
        self.need(|held| cells.iter().any(|it| overlap(it, held)))?;
        let arguments = bound.iter().map(|(_, value)| value.clone()).collect();
        let outer = self.thread.scope.values.len();
        self.thread.scope.values.extend(bound);
        self.require_pre(action.pre_fault, &action.pre)?;
        let outcomes = instance.outcomes(id, &self.thread.scope, &self.state)?;
        self.thread.scope.values.truncate(outer);
        match (outcomes.allowed.is_empty(), outcomes.overflow) {
            (true, None) if action.long.is_some_and(|it| it.end == id) => return Ok(None),
            (true, None) => return stop(Feasibility, action.success.formula.span),
            (true, Some(overflow)) => return Err(Stop::Fault(overflow)),
            (false, overflow) => self.faults.extend(overflow),
        }
        let (succeeded, written) = &outcomes.allowed[self.choose(outcomes.allowed.len())];
        let (before, succeeded) = (self.state.clone(), *succeeded);
        written
            .iter()
            .for_each(|&(cell, value)| self.state[cell] = value);
        self.events.push(Event::Performed {
            action: id,
            arguments,
            succeeded,
        });

        let me = self.member;
        let minds = self.from.minds.iter().enumerate();
        let minds = minds.map(|(member, mind)| if member == me { &self.mind } else { mind });
        let threads = minds.flat_map(Mind::threads).chain([&self.thread]);
        let claims = instance
            .standing_claims()
            .filter(|(claim, scope)| claim.kind != ClaimKind::Rely || scope.member != Some(me))
            .chain(threads.flat_map(|thread| instance.tree_claims(thread)));
        instance.require_claims(claims, (&before, &self.state), &mut self.faults)?;
        Ok(Some(succeeded))
    }

    fn wait(&mut self, wait: &Await) -> Run<Flow> {
        if self.now().holds(&wait.condition)? {
            return self.give(true);
        }
        match &wait.unless {
            Some(unless) if self.now().holds(unless)? => self.give(false),
            _ => Ok(Pause(Line::Wait)),
        }
    }

    fn case(&mut self, node: NodeId, arms: &[Arm]) -> Run<Flow> {
        let mut open = Vec::new();
        for (position, arm) in (0..).zip(arms) {
            let holds = match &arm.guard {
                Some(guard) => self.now().holds(guard)?,
                None => open.is_empty(),
            };
            open.extend(holds.then_some(position));
        }
        if open.is_empty() {
            return stop(Case, self.design[node].span);
        }
        Ok(Go(Line::Run(
            arms[self.choose_among(node, open) as usize].body,
        )))
    }

    fn group(&mut self, node: NodeId, group: &Group, line: Line) -> Run<Flow> {
        let done = &self.frame().kept;
        let left: Vec<i64> = (0..group.children.len() as i64)
            .filter(|child| !done.contains(child))
            .collect();
        if let Line::Returned(result) = line {
            let is_decided = result != group.all || left.is_empty();
            return if is_decided {
                self.give(result)
            } else if group.pauses {
                Ok(Pause(Line::NextChild))
            } else {
                Ok(Go(Line::NextChild))
            };
        }
        let child = if group.ordered {
            left[0]
        } else {
            self.choose_among(node, left)
        };
        self.frame().kept.push(child);
        self.frame().kept.sort_unstable();
        Ok(Go(Line::Run(group.children[child as usize])))
    }

    fn iter(&mut self, iter: &Iter, line: Line) -> Run<Flow> {
        let around = self
            .thread
            .inside()
            .nth_back(1)
            .map(|node| &self.design[node].kind);
        let Some(NodeKind::Goal(goal)) = around else {
            unreachable!("a loop is the plan of a goal")
        };
        match line {
            Line::Returned(_) => return Ok(Pause(Line::AfterRound)),
            Line::AfterRound if self.judge(&goal.sc, 1)?.is_none() => return self.give(true),
            _ if !self.holds_if_given(&iter.guard)? => return self.give(false),
            _ => {}
        }
        self.require_invariants(&iter.invariants, 1)?;
        if let Variant::Given(parts) = &iter.variant {
            let variant = parts.iter().map(|part| self.now().scalar(part));
            let variant = variant.collect::<Run<Vec<i64>>>()?;
            let previous = std::mem::replace(&mut self.frame().kept, variant.clone());
            let falls = variant.iter().all(|&part| part >= 0)
                && (previous.is_empty() || variant < previous);
            self.blame(Termination, (!falls).then_some(parts[0].span));
        }
        Ok(Go(Line::Run(iter.body)))
    }

    fn use_tree(&mut self, id: TreeId, given: &[Argument]) -> Run<Flow> {
        let (instance, tree) = (self.instance, &self.design[id]);
        let (mut values, mut aliases) = (Vec::new(), Vec::new());
        for pair in tree.parameters.iter().zip(given) {
            match pair {
                (TreeParameter::Value(name), Argument::Value(value)) => values.push((*name, value)),
                (TreeParameter::Variable(name), Argument::Variable(var)) => {
                    aliases.push((*name, self.thread.scope.resolve(*var)));
                }
                _ => {}
            }
        }
        let values = self.now().arguments(values.into_iter())?;
        self.thread.scope.values.extend(values);
        self.thread.scope.aliases.extend(aliases);
        self.require_pre(Precondition, &tree.pre)?;
        let invariants = tree
            .claims
            .iter()
            .map(|claim| (claim, &self.thread.scope))
            .filter(is_invariant);
        instance.require_claims(invariants, (&self.state, &self.state), &mut self.faults)?;
        Ok(Go(Line::Run(tree.root)))
    }

    fn passed_plan(&self, tree: TreeId, position: usize) -> NodeId {
        let argument = self
            .thread
            .inside()
            .rev()
            .find_map(|node| match &self.design[node].kind {
                NodeKind::Use(used, arguments) if *used == tree => Some(&arguments[position]),
                _ => None,
            });
        match argument {
            Some(Argument::Plan(plan)) => *plan,
            _ => unreachable!("a plan parameter runs inside a use that passed it"),
        }
    }

    fn begin_for(&mut self, each: &For) -> Run<Flow> {
        let (low, high) = (
            self.now().scalar(&each.low)?,
            self.now().scalar(&each.high)?,
        );
        self.thread.scope.values.push((each.index, smallvec![low]));
        self.frame().kept.push(high);
        self.note_beginning();
        Ok(Go(Line::NextIndex))
    }

    fn each(&mut self, each: &For, line: Line) -> Run<Flow> {
        let (position, last) = (self.frame().outer.0, self.frame().kept[0]);
        match line {
            Line::Returned(false) => self.give(false),
            Line::Returned(true) => {
                self.thread.scope.values[position].1[0] += 1;
                Ok(Pause(Line::NextIndex))
            }
            _ => {
                self.require_invariants(&each.invariants, 0)?;
                let is_past = self.thread.scope.values[position].1[0] > last;
                if is_past {
                    self.give(true)
                } else {
                    Ok(Go(Line::Run(each.body)))
                }
            }
        }
    }

    fn pick(&mut self, node: NodeId, pick: &Pick) -> Run<Flow> {
        let mut open = Vec::new();
        for value in self.now().domain(&self.design[pick.binder].ty)?.all()? {
            let bound = [(pick.binder, smallvec![value])];
            open.extend(
                self.now()
                    .with(bound, |eval| eval.holds(&pick.condition))?
                    .then_some(value),
            );
        }
        if open.is_empty() {
            return self.give(false);
        }
        let value = self.choose_among(node, open);
        self.thread
            .scope
            .values
            .push((pick.binder, smallvec![value]));
        Ok(Go(Line::Run(pick.body)))
    }
}

fn overlap((var, cell): &Part, (other, other_cell): &Part) -> bool {
    var == other && (cell.is_empty() || other_cell.is_empty() || cell == other_cell)
}
