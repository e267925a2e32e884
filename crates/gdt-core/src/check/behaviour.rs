//! An agent's behaviours. The handlers of one message become one, and so that each of several has
//! a trigger, one that runs once gets a flag.

use rustc_hash::FxHashMap;

use super::assign::internal_action;
use super::declare::flatten;
use super::expr::arity;
use super::interruption::Around;
use super::node::transposed;
use super::queue::Queue;
use super::rewrite::Rewrite;
use super::scope::name_of;
use super::shape::Shape;
use super::traffic::Address;
use super::{Checker, build, constant};
use crate::codes;
use crate::design::*;
use crate::diagnostic::Diagnostic;
use crate::fault::FaultKind;
use crate::source::Span;
use crate::syntax::ast::{self, ItemKind};

/// A behaviour as written, with its clauses found.
#[derive(Clone, Copy)]
struct Written<'a> {
    behaviour: &'a ast::Behaviour,
    doc: Option<&'a str>,
    priority: Option<&'a ast::Expr>,
    trigger: Option<(Span, &'a ast::WorldCondition)>,
    on: Option<(Span, &'a ast::Handler)>,
}

impl<'a> Written<'a> {
    fn of(item: &'a ast::Item) -> Option<Self> {
        let ItemKind::Behaviour(behaviour) = &item.kind else {
            return None;
        };
        let mut written = Self {
            behaviour,
            doc: item.doc.as_deref(),
            priority: None,
            trigger: None,
            on: None,
        };
        for clause in &behaviour.items {
            match &clause.kind {
                ItemKind::Priority(priority) => written.priority = Some(priority),
                ItemKind::Trigger(trigger) => written.trigger = Some((clause.span, trigger)),
                ItemKind::On(handler) => written.on = Some((clause.span, handler)),
                _ => {}
            }
        }
        Some(written)
    }

    fn name(&self) -> Option<Name> {
        (self.behaviour.name.as_ref()).map(|name| name_of(name, self.doc))
    }
}

/// A handler, with its `on` clause and the place of that.
type Handler<'a> = (Written<'a>, Span, &'a ast::Handler);

enum Source<'a> {
    Plain(Written<'a>),
    Handlers(Vec<Handler<'a>>),
}

/// In the order written; the handlers of a message stand where the first does.
fn sources<'a>(written: &[Written<'a>]) -> Vec<Source<'a>> {
    let (mut sources, mut firsts) = (Vec::new(), FxHashMap::default());
    for &written in written {
        let Some((span, on)) = written.on else {
            sources.push(Source::Plain(written));
            continue;
        };
        let position = *firsts.entry(&on.message.text).or_insert(sources.len());
        match sources.get_mut(position) {
            Some(Source::Handlers(handlers)) => handlers.push((written, span, on)),
            _ => sources.push(Source::Handlers(vec![(written, span, on)])),
        }
    }
    sources
}

fn flag_name(behaviour: &str) -> String {
    format!("{behaviour}.ran")
}

impl<'a> Checker<'a> {
    fn written_behaviours(&self, agent: AgentId) -> Vec<Written<'a>> {
        let items = &self.agents[agent.index()].written.items;
        items.iter().filter_map(Written::of).collect()
    }

    /// They come before the agent's formulas, which may read them.
    pub(super) fn declare_flags(&mut self, agent: AgentId) {
        let sources = sources(&self.written_behaviours(agent));
        for source in sources.iter().filter(|_| sources.len() > 1) {
            if let Source::Plain(Written {
                behaviour,
                trigger: None,
                ..
            }) = source
                && let Some(name) = &behaviour.name
            {
                let (text, span) = (flag_name(&name.text), behaviour.keyword);
                self.generated_variable(text, Type::Bool, Owner::Agent(agent), span);
            }
        }
    }

    pub(super) fn behaviours(&mut self, agent: AgentId) -> Vec<Behaviour> {
        let written = self.written_behaviours(agent);
        self.reject_repeated_names(written.iter().filter_map(|w| w.behaviour.name.as_ref()));
        self.threads = 0;
        let (sources, mut behaviours) = (sources(&written), Vec::new());
        for source in &sources {
            let (around, mut handled) = (self.new_behaviour(), None);
            behaviours.extend(match source {
                Source::Plain(written) => {
                    let behaviour = self.plain_behaviour(written, around);
                    match sources.len() {
                        1 => behaviour,
                        _ => behaviour.and_then(|b| self.among_several(b, agent)),
                    }
                }
                Source::Handlers(handlers) => {
                    handled = self.message_named(&handlers[0].2.message, Some(agent), None);
                    let address = handled.map(|message| Address { message, agent });
                    address.and_then(|address| self.handlers(address, handlers, around))
                }
            });
            let sendings = self.body.sendings.drain(..);
            (self.post.sendings).extend(sendings.map(|sending| (agent, handled, sending)));
        }
        let lowest = behaviours.iter().map(|it| it.priority).min();
        for behaviour in behaviours
            .iter_mut()
            .filter(|it| Some(it.priority) > lowest)
        {
            let post = behaviour.mailbox.and_then(|it| self.design[it].post);
            behaviour.is_from_world |= post.is_some();
        }
        behaviours
    }

    fn priority(&mut self, written: &Written<'a>) -> Option<i64> {
        let Some(written) = written.priority else {
            return Some(0);
        };
        let value = self.typed(written, &Type::INT)?;
        self.measure(&value)?;
        let number = constant::integer(&self.design, &value);
        number
            .and_then(|number| number.try_into().ok())
            .or_else(|| {
                let error = Diagnostic::error(codes::BEHAVIOUR, "a priority is a constant");
                let label = "expected a 64-bit number that no parameter or variable changes";
                self.fail(error.label(written.span, label))
            })
    }

    fn plain_behaviour(&mut self, written: &Written<'a>, around: Around) -> Option<Behaviour> {
        let (priority, trigger) = (
            self.priority(written),
            written.trigger.map(|clause| clause.1),
        );
        let pre = self.precondition(&written.behaviour.items);
        let condition = trigger.map(|trigger| self.guard(&trigger.condition, "a trigger"));
        let root = self.under(around, &written.behaviour.root);
        Some(Behaviour {
            name: written.name(),
            priority: priority?,
            pre,
            trigger: transposed(condition)?,
            is_from_world: trigger.is_some_and(|trigger| trigger.from_world),
            runs_once: false,
            mailbox: None,
            bindings: Vec::new(),
            root,
            span: written.behaviour.keyword,
        })
    }

    fn among_several(&mut self, behaviour: Behaviour, agent: AgentId) -> Option<Behaviour> {
        let span = behaviour.span;
        let Some(name) = &behaviour.name else {
            return self.fail(
                Diagnostic::error(codes::BEHAVIOUR, "this behaviour needs a name")
                    .label(span, "the agent has several")
                    .help("write `behaviour NAME { .. }`"),
            );
        };
        if behaviour.trigger.is_some() {
            return Some(behaviour);
        }
        let text = flag_name(&name.text);
        let flag = self.generated_names[&(Owner::Agent(agent), text.clone())];
        let ran = build::variable(&self.design, flag, Time::Plain, span);
        let pairs = [(ran.clone(), build::truth(true, span))];
        let action = self.add_action(internal_action(format!("{text} := true"), &pairs, span));
        Some(Behaviour {
            trigger: Some(build::not(ran, span)),
            runs_once: true,
            root: self.preceded(NodeKind::Do(action, Vec::new()), behaviour.root, span),
            ..behaviour
        })
    }

    fn preceded(&mut self, first: NodeKind, root: NodeId, span: Span) -> NodeId {
        let group = Group::sequence(vec![self.new_node(first, span), root]);
        self.new_node(NodeKind::Group(group), span)
    }

    fn handlers(
        &mut self,
        address: Address,
        handlers: &[Handler<'a>],
        around: Around,
    ) -> Option<Behaviour> {
        let (first, span, on) = handlers[0];
        let places = handlers.iter().map(|handler| handler.1).collect();
        self.post.handlers.insert(address, places);
        let declared = self.post.messages[address.message].written.name.span;
        for (_, _, on) in handlers {
            self.names.refer(on.message.span, declared);
        }
        let (queue, priority) = (self.queue(address, span), self.shared_priority(handlers));
        let fields = self.payload(address.message, on)?;
        let arms = self.each(handlers, |checker, handler| {
            checker.scoped(|checker| checker.handler(handler, &fields, queue.as_deref(), around))
        });
        let (mut arms, queue, fields) = (arms?, queue?, flatten(&fields));
        let body = self.unhandled(&on.message.text, &fields, span);
        arms.push(Arm { guard: None, body });
        let member = queue.id.map(|id| self.binder_value(id, span));
        let (now, front) = (queue.of(member.as_ref(), span), build::integer(0, span));
        let oldest = now.content(&self.design, &front);
        let name = first.name().filter(|_| handlers.len() == 1);
        Some(Behaviour {
            name: name.or_else(|| {
                let (text, doc) = (
                    format!("on {}", on.message.text),
                    first.doc.map(str::to_owned),
                );
                Some(Name { text, span, doc })
            }),
            priority: priority?,
            pre: None,
            trigger: Some(now.holds_at(&self.design, &front)),
            is_from_world: false,
            runs_once: false,
            mailbox: Some(queue.mailbox),
            bindings: fields.into_iter().zip(oldest).collect(),
            root: self.new_node(NodeKind::Case(arms), span),
            span: first.behaviour.keyword,
        })
    }

    fn shared_priority(&mut self, handlers: &[Handler<'a>]) -> Option<i64> {
        let priorities = self.each(handlers, |checker, handler| checker.priority(&handler.0))?;
        let Some(other) = priorities.iter().position(|&other| other != priorities[0]) else {
            return Some(priorities[0]);
        };
        let message = format!(
            "the handlers of `{}` differ in priority",
            handlers[0].2.message.text
        );
        let has = |position: usize| format!("this one has {}", priorities[position]);
        self.fail(
            Diagnostic::error(codes::BEHAVIOUR, message)
                .label(handlers[other].1, has(other))
                .label(handlers[0].1, has(0))
                .note("they serve one queue, in the order of its messages")
                .help("give them the same priority, or use two messages"),
        )
    }

    /// Binders for the fields of the message in hand, named as `on` names them.
    fn payload(&mut self, message: usize, on: &ast::Handler) -> Option<Vec<Shape<BinderId>>> {
        let message = &self.post.messages[message];
        let (declared, fields) = (message.written, message.fields.clone()?);
        let binders = fields.iter().enumerate().map(|(position, field)| {
            let given = on.names.get(position).filter(|name| &*name.text != "_");
            let ty = field.map(&mut |&id| self.design[id].ty.clone());
            self.new_binders(given.unwrap_or(&declared.fields[position].name), &ty)
        });
        Some(binders.collect())
    }

    fn handler(
        &mut self,
        &(written, span, on): &Handler<'a>,
        fields: &[Shape<BinderId>],
        queue: Option<&Queue>,
        around: Around,
    ) -> Option<Arm> {
        if let Some((trigger, _)) = written.trigger {
            self.report(
                Diagnostic::error(
                    codes::BEHAVIOUR,
                    "a behaviour has `trigger` or `on`, not both",
                )
                .label(trigger, "this is a second way to start")
                .label(span, "a message starts it")
                .help("to choose among handlers, write `on .. when`; to wait, `await`"),
            );
        }
        if !on.names.is_empty() && on.names.len() != fields.len() {
            let name = format!("`{}`", on.message.text);
            return self.fail(arity(&name, "name", fields.len(), on.names.len(), span));
        }
        self.reject_repeated_names(on.names.iter().filter(|name| &*name.text != "_"));
        for (name, field) in on.names.iter().zip(fields) {
            self.here.locals.push((name, Some(self.bound(field))));
        }
        let guard = transposed(on.guard.as_ref().map(|guard| self.guard(guard, "a guard")));
        let pre = self.precondition(&written.behaviour.items);
        let root = self.under(around, &written.behaviour.root);
        let take = self.dequeue(queue?, span);
        let take = self.showing_payload(Action { pre, ..take }, &flatten(fields), span);
        Some(Arm {
            guard: Some(guard?.unwrap_or(build::truth(true, span))),
            body: self.preceded(take, root, span),
        })
    }

    fn unhandled(&mut self, message: &str, fields: &[BinderId], span: Span) -> NodeId {
        let action = Action {
            pre: Some(build::truth(false, span)),
            pre_fault: FaultKind::Unhandled,
            ..internal_action(format!("unhandled {message}"), &[], span)
        };
        let kind = self.showing_payload(action, fields, span);
        self.new_node(kind, span)
    }

    /// Performs an action with the fields as its arguments. Its `pre` may mention them.
    fn showing_payload(&mut self, action: Action, fields: &[BinderId], span: Span) -> NodeKind {
        let (parameters, values) = self.parameters_like(fields, span);
        let mut how = Rewrite::replacing(fields.iter().copied().zip(values));
        let pre = action.pre.as_ref().map(|pre| self.rewrite(pre, &mut how));
        let arguments = fields
            .iter()
            .map(|&id| self.binder_value(id, span))
            .collect();
        NodeKind::Do(
            self.add_action(Action {
                parameters,
                pre,
                ..action
            }),
            arguments,
        )
    }
}
