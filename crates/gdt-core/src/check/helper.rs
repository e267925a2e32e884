//! Waits, and the goals that they name.

use rustc_hash::FxHashSet;

use super::Checker;
use super::node::transposed;
use super::scope::unknown;
use crate::codes;
use crate::design::{AgentId, Await, Expr, Helper, NodeId, NodeKind};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{self, Ident};

/// A `from A.g` whose goal is looked up once every agent is checked.
pub struct Wait<'a> {
    node: NodeId,
    agent: AgentId,
    member: Option<Expr>,
    goal: &'a Ident,
}

impl<'a> Checker<'a> {
    pub(super) fn wait(&mut self, written: &'a ast::Await, node: NodeId) -> Option<Await> {
        let condition = self.guard(&written.condition, "an `await`");
        let unless = written
            .unless
            .as_ref()
            .map(|test| self.guard(test, "an `unless`"));
        let helper = match &written.helper {
            None => Helper::Unnamed,
            Some(ast::Helper::World) => Helper::World,
            Some(ast::Helper::Goal {
                agent: name,
                member,
                goal,
            }) => {
                let agent = self.agent_called(name)?;
                let member = transposed(member.as_ref().map(|id| self.member(agent, id)))?;
                self.waits.push(Wait {
                    node,
                    agent,
                    member,
                    goal,
                });
                Helper::Unnamed
            }
        };
        Some(Await {
            condition: condition?,
            unless: transposed(unless)?,
            helper,
        })
    }

    pub(super) fn member(&mut self, agent: AgentId, written: &'a ast::Expr) -> Option<Expr> {
        let entry = &self.agents[agent.index()];
        if entry.written.id.is_none() {
            let message = format!("`{}` is not a family", entry.written.name.text);
            let error = Diagnostic::error(codes::HELPER, message);
            return self.fail(error.label(written.span, "remove this index"));
        }
        let ty = self.design[entry.id?].ty.clone();
        let member = self.typed(written, &ty)?;
        self.require_instant(&member, "a member's id")
            .map(|_| member)
    }

    pub(super) fn find_helpers(&mut self) {
        for wait in std::mem::take(&mut self.waits) {
            let Wait { agent, member, .. } = wait;
            if !self.exhausted
                && let Some(goal) = self.goal_of(agent, wait.goal)
                && let NodeKind::Await(found) = &mut self.design[wait.node].kind
            {
                found.helper = Helper::Goal {
                    agent,
                    member,
                    goal,
                };
            }
        }
    }

    /// A goal of the behaviour, or else the only one of that name in the agent's trees.
    pub(super) fn goal_of(&mut self, agent: AgentId, name: &Ident) -> Option<NodeId> {
        let entry = &self.agents[agent.index()];
        if let Some(&(goal, declared)) = entry.body.goals.get(&*name.text) {
            self.names.refer(name.span, declared);
            return Some(goal);
        }
        let (mut bodies, mut seen) = (vec![&entry.body], FxHashSet::default());
        let mut next = 0;
        while let Some(&body) = bodies.get(next) {
            let fresh = body.uses.iter().filter(|&&tree| seen.insert(tree));
            bodies.extend(fresh.map(|tree| &self.trees[tree].body));
            next += 1;
        }
        let mut found = bodies.iter().filter_map(|body| body.goals.get(&*name.text));
        let Some(&(goal, first)) = found.next() else {
            let names = bodies.iter().flat_map(|body| body.goals.keys().copied());
            let mut error = unknown("goal", name, names);
            error.message += &format!(" in agent `{}`", entry.written.name.text);
            return self.fail(error);
        };
        match found.find(|other| other.1 != first) {
            Some(&(_, second)) => self.fail(ambiguous(name, first, second)),
            None => {
                self.names.refer(name.span, first);
                Some(goal)
            }
        }
    }
}

fn ambiguous(name: &Ident, first: Span, second: Span) -> Diagnostic {
    let message = format!("two of the agent's trees have a goal `{}`", name.text);
    Diagnostic::error(codes::HELPER, message)
        .label(name.span, "this could be either")
        .label(first, "one is here")
        .label(second, "the other is here")
        .help("rename one of them")
}
