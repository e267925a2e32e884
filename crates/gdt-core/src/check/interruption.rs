//! `par`, `race`, `task`, marked goals and methods, and where each may stand.

use super::Checker;
use super::node::transposed;
use crate::codes;
use crate::design::{Expr, ExprKind, Interruption, Methods, NodeId, NodeKind};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast;

/// What a node stands inside of, each the innermost of its kind.
#[derive(Clone, Copy, Default)]
pub struct Around {
    /// Counted within the agent.
    pub thread: usize,
    /// The thread of the behaviour's methods.
    methods_thread: usize,
    pub method: Option<Span>,
    pub sync: Option<Span>,
    continuing: Option<Span>,
    /// The head of the child of the innermost `par`.
    branch: Option<Span>,
    /// In a tree, so that what is around differs from use to use.
    is_in_tree: bool,
    pub is_inlined: bool,
    pub can_be_suspended: bool,
    can_be_aborted: bool,
}

impl Around {
    pub fn tree(thread: usize) -> Self {
        Self {
            thread,
            is_in_tree: true,
            ..Self::default()
        }
    }

    pub fn inlined_tree(self) -> Self {
        Self {
            is_in_tree: true,
            is_inlined: true,
            ..self
        }
    }

    pub fn abortable(self) -> Self {
        Self {
            can_be_aborted: self.method.is_none(),
            ..self
        }
    }
}

impl<'a> Checker<'a> {
    fn new_thread(&mut self) -> usize {
        self.threads += 1;
        self.threads - 1
    }

    /// What is around the root of a new behaviour.
    pub(super) fn new_behaviour(&mut self) -> Around {
        Around {
            thread: self.new_thread(),
            methods_thread: self.new_thread(),
            ..Around::default()
        }
    }

    pub(super) fn under(&mut self, around: Around, written: &'a ast::Node) -> NodeId {
        let outer = std::mem::replace(&mut self.here.around, around);
        let node = self.node(written);
        self.here.around = outer;
        node
    }

    pub(super) fn par(&mut self, written: &'a [ast::Node]) -> Option<NodeKind> {
        let children = written
            .iter()
            .map(|child| self.thread(child, Some(child.head)));
        Some(NodeKind::Par(children.collect()))
    }

    pub(super) fn race(&mut self, written: &'a [ast::Node], span: Span) -> Option<NodeKind> {
        self.reject_in_method("`race`", span)?;
        self.here.around = self.here.around.abortable();
        let children = written.iter().map(|child| self.thread(child, None));
        Some(NodeKind::Race(children.collect()))
    }

    fn thread(&mut self, written: &'a ast::Node, branch: Option<Span>) -> NodeId {
        let around = Around {
            thread: self.new_thread(),
            branch,
            ..self.here.around
        };
        self.under(around, written)
    }

    pub(super) fn task(
        &mut self,
        methods: &'a ast::Methods,
        body: &'a ast::Node,
    ) -> Option<NodeKind> {
        let methods = self.methods(methods);
        let body = self.node(body);
        Some(NodeKind::Task(methods?, body))
    }

    /// Checks the marks and clauses of the goal with this head, and enters its plan.
    pub(super) fn interruption(
        &mut self,
        written: &'a ast::Interruption,
        head: Span,
    ) -> Option<Interruption> {
        let marks = [
            ("a `suspendable` goal", written.suspendable),
            ("an `abortable` goal", written.abortable),
        ];
        if let Some((what, Some(mark))) = marks.into_iter().find(|mark| mark.1.is_some()) {
            self.place_mark(what, mark, written.suspendable.is_some());
            let around = &mut self.here.around;
            around.can_be_suspended |= written.suspendable.is_some();
            around.can_be_aborted |= written.abortable.is_some();
        }
        if let Some(mark) = written.continuing {
            self.place_continuing(mark, head);
            self.here.around.can_be_suspended = false;
            self.here.around.continuing = Some(head);
        }
        let resume_when = written.resume_when.as_ref();
        let condition = resume_when.map(|(keywords, clause)| match written.suspendable {
            Some(_) => self.guard(&clause.condition, "`resume when`"),
            None => self.fail(
                Diagnostic::error(codes::PLACEMENT, "`resume when` needs a `suspendable` goal")
                    .label(*keywords, "this goal is not marked so")
                    .help("move the clause to the goal that is suspended, or mark this one"),
            ),
        });
        let invariants = self.each(
            &written.while_interrupted,
            |checker, (keywords, formula)| {
                checker.while_interrupted(written.suspendable.is_some(), *keywords, formula)
            },
        );
        let methods = self.methods(&written.methods);
        Some(Interruption {
            invariant: super::build::all(&invariants?),
            suspendable: written.suspendable.is_some(),
            abortable: written.abortable.is_some(),
            resume_when: transposed(condition)?,
            resumed_by_world: resume_when.is_some_and(|(_, clause)| clause.from_world),
            continuing: written.continuing.is_some(),
            methods: methods?,
        })
    }

    fn while_interrupted(
        &mut self,
        is_suspendable: bool,
        keywords: Span,
        written: &'a ast::Expr,
    ) -> Option<Expr> {
        const WHAT: &str = "`while interrupted`";
        if !is_suspendable {
            return self.fail(
                Diagnostic::error(
                    codes::PLACEMENT,
                    format!("{WHAT} needs a `suspendable` goal"),
                )
                .label(keywords, "this goal is not marked so")
                .help("move the clause to the goal that is suspended, or mark this one"),
            );
        }
        let (formula, mut of_plan) = (self.assertion(written, WHAT)?, None);
        let mut bound = Vec::from_iter(self.agents.iter().filter_map(|agent| agent.id));
        formula.walk(&self.design, &mut |part| match &part.kind {
            ExprKind::Quantified(_, binders, _) | ExprKind::Table(binders, _) => {
                bound.extend(binders)
            }
            ExprKind::Call(call) => bound.extend(call.arguments.iter().map(|it| it.0)),
            ExprKind::Binder(id) if !bound.contains(id) => _ = of_plan.get_or_insert(part.span),
            _ => {}
        });
        let Some(place) = of_plan else {
            return Some(formula);
        };
        self.fail(
            Diagnostic::error(codes::PLACEMENT, format!("{WHAT} mentions a plan's value"))
                .label(
                    place,
                    "the behaviours that interrupt the goal know nothing of this",
                )
                .help("keep the value in a variable of the goal"),
        )
    }

    fn place_mark(&mut self, what: &str, mark: Span, suspends: bool) -> Option<()> {
        self.reject_in_method(what, mark)?;
        let (outer, why) = match (self.here.around.sync, self.here.around.continuing) {
            (Some(sync), _) => (
                ("a `sync`", sync),
                "the host never interrupts an agent that holds a lock",
            ),
            (_, Some(goal)) if suspends => (
                ("a `continuing` goal", goal),
                "nothing under that goal is ever suspended",
            ),
            _ => return Some(()),
        };
        self.fail(misplaced(what, mark, outer).note(why))
    }

    fn place_continuing(&mut self, mark: Span, head: Span) -> Option<()> {
        self.reject_in_method("a `continuing` goal", mark)?;
        if self.here.around.branch != Some(head) {
            return self.fail(
                Diagnostic::error(
                    codes::PLACEMENT,
                    "a `continuing` goal is a child of a `par`",
                )
                .label(mark, "this goal has no thread of its own")
                .help("put it directly in a `par { .. }`"),
            );
        }
        Some(())
    }

    /// Checks the methods of the plan that comes next, and notes whether that can be aborted.
    fn methods(&mut self, written: &'a ast::Methods) -> Option<Methods> {
        let suspended = self.here.around.can_be_suspended;
        let in_condition = written.in_condition.as_ref().map(|(keyword, condition)| {
            const WHAT: &str = "an in-condition";
            self.warn_if_idle(suspended, WHAT, *keyword, "suspended");
            self.here.around.can_be_aborted |= suspended;
            self.guard(condition, WHAT)
        });
        let kinds = [
            (&written.suspend, suspended, "suspended"),
            (&written.resume, suspended, "suspended"),
            (&written.abort, self.here.around.can_be_aborted, "aborted"),
        ];
        let [suspend, resume, abort] = kinds.map(|(method, can_run, event)| {
            transposed(method.as_ref().map(|(keywords, plan)| {
                self.warn_if_idle(can_run, "a method", *keywords, event);
                let around = Around {
                    thread: self.here.around.methods_thread,
                    method: Some(*keywords),
                    is_in_tree: self.here.around.is_in_tree,
                    is_inlined: self.here.around.is_inlined,
                    ..Around::default()
                };
                Some(self.under(around, plan))
            }))
        });
        Some(Methods {
            suspend: suspend?,
            resume: resume?,
            abort: abort?,
            in_condition: transposed(in_condition)?,
        })
    }

    pub(super) fn reject_in_method(&mut self, what: &str, place: Span) -> Option<()> {
        let Some(method) = self.here.around.method else {
            return Some(());
        };
        self.fail(
            misplaced(what, place, ("a method", method))
                .note("a method takes no time, and nothing in it is ever interrupted")
                .help("clean-up that takes time belongs in the `else` of a `guard` or a `within`"),
        )
    }

    fn warn_if_idle(&mut self, matters: bool, what: &str, place: Span, event: &str) {
        if !matters && !self.here.around.is_in_tree {
            self.report(
                Diagnostic::warning(codes::IDLE_METHOD, format!("{what} has no effect here"))
                    .label(place, format!("this plan is never {event}")),
            );
        }
    }
}

fn misplaced(what: &str, place: Span, (outer, at): (&str, Span)) -> Diagnostic {
    Diagnostic::error(codes::PLACEMENT, format!("{what} cannot stand in {outer}"))
        .label(place, "not allowed here")
        .label(at, "it is inside this")
}
