//! Long actions and time. The host runs the actions and tells the time; the controller keeps a
//! ticket for each action that runs, and a deadline for each `sleep` and `within`.

use gdt_automata::automaton::{Op, Output, PointId, Register};
use gdt_core::design::{self as d, ActionId, LongAction, NodeId};

use super::flow::Flow;
use super::outcomes::{is_still_allowed, perishable};
use super::store::{Key, Store};
use crate::ir::*;
use crate::lower::model::Func;
use crate::lower::writer::Writer;

const NEVER: i64 = i64::MAX;

impl Store<'_> {
    fn is_sleep(&self, site: NodeId) -> bool {
        let end = self.actions.sites.get(&site);
        end.and_then(|&end| self.model.design[end].long)
            .is_some_and(|long| long.is_sleep)
    }

    /// The nodes of the long actions that the host runs.
    pub fn hosted_sites(&self) -> Vec<NodeId> {
        self.actions
            .sites
            .keys()
            .copied()
            .filter(|&site| !self.is_sleep(site))
            .collect()
    }

    /// The nodes of each `within` and `sleep`.
    pub fn timers(&self) -> Vec<NodeId> {
        let limits = self
            .automaton
            .points
            .iter()
            .filter_map(|point| match point.op {
                Op::Emit(Output::StartTimer(node, _), _) => Some(node),
                _ => None,
            });
        let mut all = Vec::from_iter(
            limits.chain(
                self.actions
                    .sites
                    .keys()
                    .copied()
                    .filter(|&site| self.is_sleep(site)),
            ),
        );
        all.sort_unstable();
        all.dedup();
        all
    }
}

impl<'a> Flow<'a> {
    pub fn start_timer(&self, w: &mut Writer, node: NodeId, milliseconds: &Expr) {
        let arguments = [("now", &w.memory(Key::Now)), ("duration", milliseconds)];
        let deadline = w.helper(
            "deadline",
            "A time too far off to be told never comes.",
            arguments,
            |w, [now, duration]| {
                w.give_if(duration.le(&int(0)), now.clone());
                w.give(
                    duration
                        .lt(&int(NEVER).minus(now))
                        .select(&now.plus(duration), &int(NEVER)),
                );
            },
        );
        w.set(&w.memory(Key::Deadline(node)), deadline);
    }

    pub fn is_due(&self, w: &Writer, node: NodeId) -> Expr {
        w.memory(Key::Now).ge(&w.memory(Key::Deadline(node)))
    }

    /// Answers with the ticket. A result that has come for it, and is not taken yet, is dropped.
    pub fn start_or_cancel(
        &self,
        w: &mut Writer,
        site: NodeId,
        long: LongAction,
        starts: bool,
        arguments: &[Expr],
    ) -> Expr {
        match (long.is_sleep, starts) {
            (true, true) => self.start_timer(w, site, &arguments[0]),
            (true, false) => w.set(&w.memory(Key::Deadline(site)), int(0)),
            (false, true) => {
                let last = w.memory(Key::LastTicket);
                w.set(
                    &last,
                    Prim::Add.call(&[&last, &int(1), &self.store.agent_place()], Type::Int),
                );
                w.set(&w.memory(Key::Ticket(site)), last.clone());
                return last;
            }
            (false, false) => {
                let ticket = w.bind("ticket", w.memory(Key::Ticket(site)));
                self.forget(w, site);
                return ticket;
            }
        }
        int(0)
    }

    fn forget(&self, w: &mut Writer, site: NodeId) {
        [Key::Ticket(site), Key::Ending(site)]
            .into_iter()
            .for_each(|key| w.set(&w.memory(key), int(0)));
    }

    /// Ends the step with the long action's end, if that has come.
    pub fn poll(&mut self, w: &mut Writer<'a>, id: PointId, end: ActionId, arguments: &[d::Expr]) {
        let (store, site) = (self.store, self.node_of(id));
        let (performed, outcomes, outer) = (
            &store.actions.all[&end],
            &store.actions.outcome,
            w.bound.len(),
        );
        for (position, ending) in performed.endings.iter().enumerate() {
            let has_come = match store.is_sleep(site) {
                true => self.is_due(w, site),
                false => w.memory(Key::Ending(site)).eq(&count(position + 1)),
            };
            w.when(has_come, |w| {
                let values = self.bind_arguments(w, performed.declared, arguments);
                // The host cannot know in which step a result is taken, so it waits for one that allows it.
                let report = outcomes
                    .member(ending.variant)
                    .ty
                    .decl()
                    .map(|_| w.memory(Key::Report(site, position)));
                let is_allowed = is_still_allowed(w, performed.declared, ending, report.as_ref());
                w.bound.truncate(outer);
                w.when(is_allowed, |w| {
                    self.prepare(w, performed.declared, &values);
                    match store.is_sleep(site) {
                        true => w.set(&w.memory(Key::Deadline(site)), int(0)),
                        false => self.forget(w, site),
                    }
                    self.settle(w, id, outcomes.variant(ending.variant, report));
                });
            });
        }
    }

    /// Turns a wait into one until the next deadline, if there is one.
    pub fn with_deadline(&self, w: &mut Writer, step: &Expr) {
        let (now, earliest) = (w.memory(Key::Now), w.bind("earliest", int(NEVER)));
        for node in self.store.timers() {
            let deadline = w.memory(Key::Deadline(node));
            let runs = if self.store.is_sleep(node) {
                truth(true)
            } else {
                w.memory(Key::Register(Register::Active(node)))
            };
            w.when(
                runs.and(&deadline.gt(&now)).and(&deadline.lt(&earliest)),
                |w| w.set(&earliest, deadline.clone()),
            );
        }
        w.when(earliest.lt(&int(NEVER)), |w| {
            w.set(step, self.step(Answer::WaitUntil, Some(earliest.clone())))
        });
    }

    /// The methods by which a host ends long actions, and by which a scenario ends timers.
    pub fn long_interface(&self) -> Vec<Func> {
        let (store, mut methods) = (self.store, Vec::new());
        let (this, ticket, sites) = (
            &store.this,
            local("ticket", Type::Int),
            store.hosted_sites(),
        );
        let is_open = |w: &Writer, site| {
            let performed = store.actions.all.get(&store.actions.sites[&site]);
            // The host must be able to replace a result that may have to wait.
            let may_wait = performed.iter().flat_map(|it| &it.endings).any(|ending| {
                let effects = &ending.effects;
                !effects
                    .conditions
                    .iter()
                    .all(|it| matches!(it.kind, d::ExprKind::Bool(true)))
                    || !perishable(self.model.design, effects).is_empty()
            });
            let is_awaited = truth(may_wait).or(&w.memory(Key::Ending(site)).eq(&int(0)));
            w.memory(Key::Ticket(site)).eq(&ticket).and(&is_awaited)
        };
        if !sites.is_empty() {
            let mut w = store.writer();
            w.require(
                this.get("state").ne(&store.states.halted()),
                "halted",
                &store.agent_place(),
            );
            w.give_if(ticket.le(&int(0)), truth(false));
            for &site in &sites {
                w.when(is_open(&w, site), |w| self.take_result(w, site));
            }
            w.give(truth(false));
            let doc = "Tells how the long action with this ticket has ended. A later step takes that up.\n\n\
                It answers false, and changes nothing, if the action has been cancelled or has ended before. \
                A result that may have to wait for a step that allows it is replaced by a later one.";
            let signature = [
                (this, Pass::Mutable),
                (&ticket, Pass::Value),
                (&store.outcome, Pass::Value),
            ];
            methods.push(
                w.finish("finish")
                    .exposed(Access::Public, &signature)
                    .doc(doc),
            );

            let (mut w, position) = (store.writer(), local("position", Type::Int));
            let arm = |(rank, &site)| {
                let ticket = w
                    .memory(Key::Ending(site))
                    .eq(&int(0))
                    .select(&w.memory(Key::Ticket(site)), &int(0));
                (vec![count(rank)], vec![Stmt::Return(Some(ticket))])
            };
            let arms = sites.iter().enumerate().map(arm).collect();
            w.choose(&position, arms, None);
            let doc = "The ticket whose end is awaited at this one of the places with a long action, or else 0.";
            methods.push(
                w.finish("ticket_at")
                    .exposed(
                        Access::Facade,
                        &[(this, Pass::Shared), (&position, Pass::Value)],
                    )
                    .doc(doc),
            );
        }
        if !store.timers().is_empty() {
            let (mut w, timer) = (store.writer(), local("timer", Type::Int));
            for (position, node) in store.timers().into_iter().enumerate() {
                w.set(
                    &w.memory(Key::Deadline(node)),
                    timer.eq(&count(position)).select(&int(0), &int(NEVER)),
                );
            }
            let doc = "For tests: of each `sleep` and `within` that runs, makes just the one at this position due, whatever the time.";
            methods.push(
                w.finish("expire")
                    .exposed(
                        Access::Public,
                        &[(this, Pass::Mutable), (&timer, Pass::Value)],
                    )
                    .doc(doc),
            );
        }
        methods
    }

    /// The method that says whether a long action can end so now. `allows` is that for any other.
    pub fn allows_end(&self, allows: &Func) -> Option<Func> {
        let (store, mut w, ticket) = (self.store, self.store.writer(), local("ticket", Type::Int));
        let (ending, sites) = (w.bind("ending", store.this.clone()), store.hosted_sites());
        sites.first()?;
        w.plain.agent = Some(ending.clone());
        w.give_unless_fault(|w| {
            let is_running = w.bind("is running", truth(false));
            for (id, point) in self.automaton.ids().zip(&self.automaton.points) {
                if let (
                    Op::Poll {
                        action, arguments, ..
                    },
                    Some(site),
                ) = (&point.op, point.node.filter(|it| sites.contains(it)))
                {
                    w.when(w.memory(Key::Ticket(site)).eq(&ticket), |w| {
                        let values = self.bind_arguments(w, &self.model.design[*action], arguments);
                        w.bound.clear();
                        self.prepare(w, &self.model.design[*action], &values);
                        w.set(&ending.get("state"), store.states.at(id));
                        w.set(&is_running, ticket.gt(&int(0)));
                    });
                }
            }
            is_running.and(&w.call(allows, &[(&store.this, &ending)]))
        });
        let signature = [
            (&store.this, Pass::Shared),
            (&self.model.common.env, Pass::Shared),
            (&ticket, Pass::Value),
            (&store.outcome, Pass::Value),
        ];
        Some(
            w.finish("allows_end")
                .exposed(Access::Public, &signature)
                .doc("Whether the design lets the long action with this ticket end so now."),
        )
    }

    fn take_result(&self, w: &mut Writer, site: NodeId) {
        let store = self.store;
        let endings = store
            .actions
            .all
            .get(&store.actions.sites[&site])
            .map_or(&[][..], |it| &it.endings);
        for (position, ending) in endings.iter().enumerate() {
            let report = store
                .actions
                .outcome
                .member(ending.variant)
                .ty
                .decl()
                .map(|decl| local("report", decl.ty()));
            let body = w.block(|w| {
                report.iter().for_each(|report| {
                    w.set(&w.memory(Key::Report(site, position)), report.clone())
                });
                w.set(&w.memory(Key::Ending(site)), count(position + 1));
                w.give(truth(true));
            });
            w.body.push(Stmt::IfVariant(
                store.outcome.clone(),
                ending.variant,
                report,
                body,
            ));
        }
        w.set(&store.this.get("state"), store.states.halted());
        w.fail("protocol", &self.model.place(self.model.design[site].span));
    }
}
