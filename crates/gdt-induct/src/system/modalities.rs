//! The parts of a property that are about one moment.

use gdt_automata::automaton::{Inlined, Op, Pause, Site, Test};
use gdt_core::design::PropertyFormula as Formula;
use gdt_core::design::{
    ActionId, AgentId, Attitude, BinaryOp, BinderId, Design, Expr, NodeId, NodeKind, Position,
    Quantifier, Reading, Subject, Type,
};
use gdt_core::logic::{Sort, Term, rank};

use super::scope::{Instants, Viewpoint};
use super::{Event, Role, System, Transition, Updates};
use crate::formula::{Range, but_not, for_all, is_among, replace_one};

/// A quantifier with at most this many instances is written out.
const MOST_LISTED: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    pub values: &'a Updates,
    /// The step that ends at this moment. `None` for a pause.
    pub step: Option<&'a Transition>,
}

/// The values of a property's quantified names.
pub(super) type Bound = Vec<(BinderId, Term)>;

/// Whether no temporal operator stands in it.
pub(super) fn is_momentary(formula: &Formula) -> bool {
    match formula {
        Formula::Now(..) => true,
        Formula::Temporal(..) => false,
        Formula::Not(operand) | Formula::Quantified(_, _, operand) => is_momentary(operand),
        Formula::Binary(_, sides) => sides.iter().all(is_momentary),
    }
}

/// Whether it can tell the end of a step from the pause after it.
pub(super) fn sees_steps(formula: &Formula) -> bool {
    match formula {
        Formula::Now(_, readings) => readings.iter().any(|reading| match reading.subject {
            Subject::Goal(..) | Subject::Action(..) => true,
            Subject::Value(_) | Subject::Position(..) => false,
        }),
        Formula::Not(operand) | Formula::Quantified(_, _, operand) => sees_steps(operand),
        Formula::Binary(_, sides) => sides.iter().any(sees_steps),
        Formula::Temporal(_, operands) => operands.iter().any(sees_steps),
    }
}

fn scope_of(bound: &Bound) -> Viewpoint {
    Viewpoint {
        bound: bound.clone(),
        ..Viewpoint::default()
    }
}

impl System<'_> {
    /// Whether a formula with no temporal operator holds, and whether it is defined.
    pub(super) fn moment(&mut self, formula: &Formula, bound: &Bound, at: Moment) -> (Term, Term) {
        match formula {
            Formula::Now(expr, readings) => {
                let (mut bound, mut defined) = (bound.clone(), Vec::new());
                for reading in readings {
                    let (value, is_defined) = self.reading(reading, &bound, at);
                    bound.push((reading.binder, value));
                    defined.push(is_defined);
                }
                let (holds, own) = self.lower(expr, &scope_of(&bound), Instants::at(at.values));
                (holds, self.terms().and(defined.into_iter().chain([own])))
            }
            Formula::Not(operand) => {
                let (holds, defined) = self.moment(operand, bound, at);
                (self.terms().not(holds), defined)
            }
            Formula::Binary(op, sides) => {
                let [(left, first), (right, second)] =
                    sides.each_ref().map(|side| self.moment(side, bound, at));
                let terms = self.terms();
                let (holds, goes_on) = match op {
                    BinaryOp::And => (terms.and([left, right]), left),
                    BinaryOp::Implies => (terms.implies(left, right), left),
                    BinaryOp::Iff => (terms.eq(left, right), Term::TRUE),
                    _ => (terms.or([left, right]), terms.not(left)),
                };
                let second = terms.implies(goes_on, second);
                (holds, terms.and([first, second]))
            }
            Formula::Quantified(quantifier, binders, body) => {
                let truth = *quantifier == Quantifier::Forall;
                let (all, defined) = self.always_is(truth, binders, body, bound, at);
                (if truth { all } else { self.terms().not(all) }, defined)
            }
            Formula::Temporal(..) => unreachable!("a monitor takes temporal operators apart"),
        }
    }

    /// Whether the body has this truth value for all values of the binders.
    fn always_is(
        &mut self,
        truth: bool,
        binders: &[BinderId],
        body: &Formula,
        bound: &Bound,
        at: Moment,
    ) -> (Term, Term) {
        let Some((&binder, rest)) = binders.split_first() else {
            let (holds, defined) = self.moment(body, bound, at);
            return (
                self.terms().eq(holds, gdt_core::logic::Terms::bool(truth)),
                defined,
            );
        };
        let instance = |system: &mut Self, value| {
            let bound = [&bound[..], &[(binder, value)]].concat();
            system.always_is(truth, rest, body, &bound, at)
        };
        match self.instances(binder, bound) {
            Ok(values) => {
                let each = values.into_iter().map(|value| instance(self, value));
                let (holds, defined): (Vec<_>, Vec<_>) = each.unzip();
                (self.terms().and(holds), self.terms().and(defined))
            }
            Err(range) => {
                let (symbol, value) = self.terms().fresh(Sort::Int);
                let both = <[Term; 2]>::from(instance(self, value));
                both.map(|it| for_all(self.terms(), &[(symbol, range)], it))
                    .into()
            }
        }
    }

    /// A quantified name's values or, if they are too many to list, their range.
    pub(super) fn instances(
        &mut self,
        binder: BinderId,
        bound: &Bound,
    ) -> Result<Vec<Term>, Range> {
        let (ty, none) = (&self.design()[binder].ty, Updates::new());
        let names = self.names(ty.bounds(), &scope_of(bound), Instants::at(&none));
        let range = match self.lowering.bounds(ty, &names) {
            [Some(low), Some(high)] => Range { low, high },
            _ => self.range(&Type::Bool),
        };
        let is_few = |&size: &usize| size <= MOST_LISTED || !matches!(ty, Type::Int { .. });
        let size = range.size(self.terms()).filter(is_few).ok_or(range)?;
        let indices = range.first(self.terms(), size).into_iter();
        Ok(Vec::from_iter(
            indices.map(|it| self.lowering.index_value(it, ty)),
        ))
    }

    fn reading(&mut self, reading: &Reading, bound: &Bound, at: Moment) -> (Term, Term) {
        let design = self.design();
        let Some(family) = design[reading.agent].id else {
            return self.of_member(reading, None, bound, at);
        };
        let ty = &design[family].ty;
        let ids = self.range(ty);
        if let Some(member) = &reading.member {
            let (id, defined) = self.lower(member, &scope_of(bound), Instants::at(at.values));
            let index = self.lowering.as_index(id);
            let (value, own) = self.of_member(reading, Some(index), bound, at);
            let exists = ids.contains(self.terms(), index);
            return (value, self.terms().and([defined, exists, own]));
        }
        let (symbol, index) = self.terms().fresh(Sort::Int);
        let (value, defined) = self.of_member(reading, Some(index), bound, at);
        let terms = self.terms();
        let first = terms.placeholder(rank(&design[reading.binder].ty) - 1);
        let defined = for_all(terms, &[(symbol, ids)], defined);
        (replace_one(terms, value, symbol, first), defined)
    }

    fn processes_of(&self, agent: AgentId) -> Vec<usize> {
        (0..self.processes.len())
            .filter(|&at| self.processes[at].agent == agent)
            .collect()
    }

    /// The reading of the member with this index, which is that of some member.
    fn of_member(
        &mut self,
        reading: &Reading,
        index: Option<Term>,
        bound: &Bound,
        at: Moment,
    ) -> (Term, Term) {
        let mut result = None;
        for process in self.processes_of(reading.agent) {
            let mut scope = Viewpoint {
                bound: bound.clone(),
                ..self.mover(process)
            };
            let own = scope.id.map(|id| self.lowering.as_index(id));
            scope.id = self.processes[process].ids.and(index).or(scope.id);
            let (value, defined) = self.subject(&reading.subject, &scope, at);
            let terms = self.terms();
            result = Some(match (result, own.zip(index)) {
                (Some((other, others)), Some((own, index))) => {
                    let is_it = terms.eq(own, index);
                    (
                        terms.ite(is_it, value, other),
                        terms.ite(is_it, defined, others),
                    )
                }
                _ => (value, defined),
            });
        }
        let sort = gdt_core::logic::sort_of(&self.design()[reading.binder].ty);
        result.unwrap_or((self.terms().zero(sort), Term::TRUE))
    }

    fn subject(&mut self, subject: &Subject, scope: &Viewpoint, at: Moment) -> (Term, Term) {
        match subject {
            Subject::Value(value) => self.lower(value, scope, Instants::at(at.values)),
            Subject::Goal(attitude, goals) => {
                (self.attitude(*attitude, goals, scope, at), Term::TRUE)
            }
            Subject::Position(position, nodes) => (
                self.position(*position, nodes, scope, at.values),
                Term::TRUE,
            ),
            Subject::Action(actions, given) => self.does(actions, given, scope, at),
        }
    }

    /// The step that ends now, if it is this process's, and whether it is this member's.
    fn own_step<'a>(
        &mut self,
        scope: &Viewpoint,
        at: Moment<'a>,
    ) -> Option<(&'a Transition, Term)> {
        let step = at.step.filter(|step| step.process == scope.process)?;
        let mover = self.processes[scope.process?].id;
        let is_it = (mover.zip(scope.id)).map_or(Term::TRUE, |(a, b)| self.terms().eq(a, b));
        let refused = self.terms().or(step.refusals.iter().map(|it| it.when));
        Some((step, but_not(self.terms(), is_it, refused)))
    }

    fn does(
        &mut self,
        actions: &[ActionId],
        given: &[Option<Expr>],
        scope: &Viewpoint,
        at: Moment,
    ) -> (Term, Term) {
        let Some((step, is_own)) = self.own_step(scope, at) else {
            return (Term::FALSE, Term::TRUE);
        };
        let (mut shown, mut defined) = (Vec::new(), Vec::new());
        for (event, when) in &step.events {
            let Event::Performed(action, arguments) = event else {
                continue;
            };
            let happens = gdt_core::logic::Terms::bool(actions.contains(action));
            let happens = self.terms().and([happens, is_own, *when]);
            let pairs = arguments
                .iter()
                .zip(given)
                .filter(|_| happens != Term::FALSE);
            let mut parts = vec![happens];
            for (&actual, wanted) in pairs.filter_map(|(a, b)| Some((a, b.as_ref()?))) {
                let instants = Instants::at(at.values);
                let (value, own) = self.lower(wanted, &scope_of(&scope.bound), instants);
                defined.push(self.terms().implies(happens, own));
                parts.push(self.lowering.equal(actual, value, &wanted.ty));
            }
            shown.push(self.terms().and(parts));
        }
        (self.terms().or(shown), self.terms().and(defined))
    }

    /// Whether some thread rests where `holds` says so.
    fn at_rest(
        &mut self,
        scope: &Viewpoint,
        values: &Updates,
        mut holds: impl FnMut(&mut Self, &Inlined, usize, Site) -> Term,
    ) -> Term {
        let code = self.processes[scope.process.expect("a reading is of a process")]
            .code
            .clone();
        let mut each = Vec::new();
        for (thread, rests) in code.rests.iter().enumerate() {
            let control = self.read_own(scope, values, Role::Control(thread));
            for (position, rest) in rests.iter().enumerate() {
                let holds = rest.map_or(Term::FALSE, |rest| holds(self, &code, thread, rest));
                let here = is_among(self.terms(), control, [position]);
                each.push(self.terms().and([here, holds]));
            }
        }
        self.terms().or(each)
    }

    fn position(
        &mut self,
        wanted: Position,
        nodes: &[NodeId],
        scope: &Viewpoint,
        now: &Updates,
    ) -> Term {
        let design = self.design();
        if wanted == Position::Suspended {
            let code = self.processes[scope.process.expect("it is of a process")]
                .code
                .clone();
            let guards = nodes
                .iter()
                .map(|&goal| code.automaton.suspension(design, goal));
            let each = Vec::from_iter(guards.map(|guard| self.guard(scope, now, &guard).0));
            return self.terms().or(each);
        }
        let inside = design.subtrees(nodes);
        self.at_rest(scope, now, |_, code, _, rest| {
            let mut frames = std::iter::once(rest).chain(code.callers(rest.call));
            gdt_core::logic::Terms::bool(
                match (wanted, code.automaton.position(design, rest.point)) {
                    (Position::Inside, _) => {
                        frames.any(|it| code[it].node.is_some_and(|it| inside.contains(&it)))
                    }
                    (Position::Finished, Some((own, _))) => own == wanted,
                    (_, Some((own, node))) => own == wanted && nodes.contains(&node),
                    (_, None) => false,
                },
            )
        })
    }

    fn attitude(
        &mut self,
        attitude: Attitude,
        goals: &[NodeId],
        scope: &Viewpoint,
        at: Moment,
    ) -> Term {
        let design = self.design();
        let resting = self.at_rest(scope, at.values, |system, code, _, rest| {
            system.stands(attitude, goals, code, rest, scope, at.values)
        });
        let Some((step, is_own)) = self.own_step(scope, at) else {
            return resting;
        };
        let is_lazy = matches!(&design[goals[0]].kind, NodeKind::Goal(goal) if goal.lazy);
        let mut shown = step.shows(self.terms(), |event| match (attitude, event) {
            (
                Attitude::Desires,
                Event::Began(goal) | Event::Achieved(goal) | Event::Failed(goal),
            )
            | (Attitude::Achieved, Event::Achieved(goal))
            | (Attitude::Failed, Event::Failed(goal)) => goals.contains(goal),
            (Attitude::Intends, Event::Began(goal)) => !is_lazy && goals.contains(goal),
            _ => false,
        });
        if attitude == Attitude::Intends {
            let before = Updates::new();
            let ran = self.at_rest(scope, &before, |system, code, thread, rest| {
                let mut runs = system.stands(attitude, goals, code, rest, scope, &before);
                if matches!(code[rest].op, Op::Pause(Pause::Lazy, _))
                    && code
                        .within(design, rest)
                        .first()
                        .is_some_and(|it| goals.contains(it))
                {
                    let achieved = system.first_test(code, rest, scope, &before);
                    let unmet = system.terms().not(achieved);
                    runs = system.terms().or([runs, unmet]);
                }
                let acts = is_among(system.terms(), step.actor, [thread]);
                system.terms().and([acts, runs])
            });
            shown = self.terms().or([shown, ran]);
        }
        let shown = self.terms().and([is_own, shown]);
        self.terms().or([resting, shown])
    }

    /// Whether a thread that rests here has this attitude to one of the goals.
    fn stands(
        &mut self,
        attitude: Attitude,
        goals: &[NodeId],
        code: &Inlined,
        rest: Site,
        scope: &Viewpoint,
        values: &Updates,
    ) -> Term {
        let (design, Op::Pause(pause, _)) = (self.design(), &code[rest].op) else {
            return Term::FALSE;
        };
        let (within, behaviours) = (
            code.within(design, rest),
            &design[code.automaton.agent].behaviours,
        );
        let is_root = |at: usize| goals.contains(&root(design, behaviours[at].root));
        let is_among = |nodes: &[NodeId]| nodes.iter().any(|node| goals.contains(node));
        // A goal's own first and last pauses lie outside its plan.
        let in_plans = &within[usize::from(matches!(pause, Pause::Lazy | Pause::Judge))..];
        match (attitude, pause) {
            (Attitude::Desires, _) if is_among(&within) => Term::TRUE,
            (Attitude::Desires, Pause::Start) if is_root(0) => Term::TRUE,
            (Attitude::Desires, Pause::Trigger) if is_root(0) => {
                self.first_test(code, rest, scope, values)
            }
            (Attitude::Desires, Pause::Scheduler) => {
                let rooted = (0..behaviours.len()).filter(|&at| is_root(at));
                let ready = Vec::from_iter(rooted.map(|at| self.is_ready(scope, values, at)));
                self.terms().or(ready)
            }
            (Attitude::Intends, _) if is_among(in_plans) => Term::TRUE,
            _ => Term::FALSE,
        }
    }

    /// The test with which a step from this rest begins.
    fn first_test(
        &mut self,
        code: &Inlined,
        rest: Site,
        scope: &Viewpoint,
        values: &Updates,
    ) -> Term {
        let first = code.follow(rest.call, code[rest].op.targets()[0]);
        let Op::Test {
            test: Test::Holds(formula),
            ..
        } = &code[first].op
        else {
            unreachable!("a trigger and a lazy goal are tested first thing")
        };
        let scope = Viewpoint {
            call: first.call,
            ..scope.clone()
        };
        self.lower(&formula.expr, &scope, Instants::at(values)).0
    }
}

/// The node that a trigger starts, seen through uses of trees.
fn root(design: &Design, node: NodeId) -> NodeId {
    match design[node].kind {
        NodeKind::Use(tree, _) => root(design, design[tree].root),
        _ => node,
    }
}
