//! One abortion for guards, time-outs, races, in-conditions and the host.
//!
//! It goes through what is open from the inside out, and runs each cancellation and abort method
//! once for all the targets. At a `par` or a `race` the thread stops. When all the children have
//! been walked, their states are put together as one instant, and the abortion goes on from that.

use std::collections::BTreeSet;

use super::goal::Pursuit;
use super::guarantee::Guarantee;
use super::tasks::Open;
use super::{Event, Scope, Slot, State, Values, Walk};
use crate::design::{Expr, NodeKind, Watch};
use crate::logic::{Sort, Term};

/// What an abortion may be of. Several may be possible at once.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    /// Among what is open.
    pub position: usize,
    /// It is aborted while a goal around it is suspended, and that stays so.
    pub stays_suspended: bool,
    pub when: Term,
}

impl Target {
    pub fn new(position: usize, when: Term) -> Self {
        Self {
            position,
            stays_suspended: false,
            when,
        }
    }

    /// The same for every thread that it stops.
    fn number(&self) -> usize {
        2 * self.position + usize::from(self.stays_suspended)
    }
}

/// What an abortion has done to a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fate {
    /// It is a goal under the target.
    Failed,
    Aborted,
    AbortedWhileSuspended,
}

/// A goal that fails once the abort methods have run.
#[derive(Clone, Debug)]
struct Begun {
    goal: Open,
    /// If its thread has stopped: that it did so in this goal, and the goals' variables there.
    stopped: Option<(Term, Vec<(Slot, Term)>)>,
}

/// A child of a `par` or a `race`, at any instant after all in it has been cleaned up.
#[derive(Clone, Debug)]
pub(super) struct Stop {
    state: State,
    targets: Vec<Target>,
    begun: Vec<Begun>,
}

/// The ways in which a child may be found when its `par` or `race` is aborted.
pub(super) struct Remains {
    pub stops: Vec<Stop>,
    pub ended: State,
}

impl Walk<'_> {
    /// Each abortion that may begin at an instant of which nothing else is known. `is_broken` says
    /// when a guard is.
    pub(super) fn any_abortion(
        &mut self,
        mut is_broken: impl FnMut(&mut Self, &Expr, &Scope) -> Term,
    ) -> Vec<Target> {
        let (open, mut targets) = (self.ambient.threads.open.clone(), self.of_host(false));
        let continuing = self.ambient.threads.continuing.as_ref();
        let outside = continuing.map_or(open.len(), |it| it.outside);
        let suspended = self.first_suspendable().unwrap_or(outside)..outside;
        let meanwhile = self.of_host(true).into_iter();
        targets.extend(meanwhile.filter(|it| it.stays_suspended && it.position < outside));
        for (position, Open { scope, .. }) in open.iter().enumerate() {
            let is_tested = self
                .methods_at(position)
                .is_some_and(|it| it.in_condition.is_some());
            let when = match self.open_kind(position) {
                Some(NodeKind::Guard(guard)) => match &guard.watch {
                    Watch::Condition(condition) => is_broken(self, condition, scope),
                    Watch::Timer(_) => Term::TRUE,
                },
                Some(NodeKind::Race(_)) => Term::TRUE,
                _ if is_tested && suspended.contains(&position) => Term::TRUE,
                _ => continue,
            };
            targets.push(Target::new(position, when));
        }
        targets
    }

    /// Aborts any one of the targets, and keeps the state for its exit. With `at_once`, the step that
    /// finds the cause does the first of the cleaning up.
    pub(super) fn abort(&mut self, targets: Vec<Target>, state: &State, at_once: bool) {
        if targets.is_empty() || self.ambient.threads.is_bystander {
            return;
        }
        let (outer, mut state) = (self.ambient.clone(), self.for_any(&targets, state));
        self.history.advance(&mut state, Event::Aborting);
        self.stop_threads();
        if !at_once {
            state = self.pause_aside(&state);
        }
        self.unwind(targets, state, Vec::new());
        self.ambient = outer;
    }

    fn for_any(&mut self, targets: &[Target], state: &State) -> State {
        let some = self.terms().or(targets.iter().map(|target| target.when));
        self.history.assuming(state, some)
    }

    /// During an abortion the other threads are at most cleaned up, unless some continue.
    pub(super) fn stop_threads(&mut self) {
        let agent = self.actor.agent;
        let some_continue = agent.is_none_or(|agent| self.survey.agent(agent).continues);
        let threads = &mut self.ambient.threads;
        if threads.continuing.take().is_some() {
            let beside = std::mem::take(&mut threads.beside);
            threads.beside = beside.or(&mut self.lowering.terms, &threads.interrupting);
        } else if !some_continue {
            threads.beside = threads.cleanup.clone();
        }
    }

    /// Closes what is open, up to the outermost of the targets.
    fn unwind(&mut self, mut targets: Vec<Target>, mut state: State, mut begun: Vec<Begun>) {
        while !targets.is_empty() {
            if let Some(cancelled) = self.cancel(&state) {
                state = cancelled;
            }
            let position = self.ambient.threads.open.len() - 1;
            match self.open_kind(position) {
                None => begun.push(Begun {
                    goal: self.ambient.threads.open[position].clone(),
                    stopped: None,
                }),
                Some(NodeKind::Par(_) | NodeKind::Race(_)) => {
                    return self.stop(targets, state, begun);
                }
                Some(_) => state = self.method(position, |methods| methods.abort, state),
            }
            state = self.close(&mut targets, state, &begun);
        }
    }

    /// Ends the abortions of the innermost open node. Returns the state in which the others go on.
    fn close(&mut self, targets: &mut Vec<Target>, state: State, begun: &[Begun]) -> State {
        let closed = self.ambient.threads.open.pop().expect("a target is open");
        let position = self.ambient.threads.open.len();
        let own = Vec::from_iter(targets.extract_if(.., |it| it.position == position));
        for target in &own {
            let mut state = self.history.assuming(&state, target.when);
            begun.iter().for_each(|goal| self.fail(goal, &mut state));
            let fate = match target.stays_suspended {
                true => Fate::AbortedWhileSuspended,
                false => Fate::Aborted,
            };
            (self.aborted.entry((closed.visit, fate)).or_default()).push(state);
        }
        match own.is_empty() {
            true => state,
            false => self.for_any(targets, &state),
        }
    }

    fn fail(&mut self, Begun { goal, stopped }: &Begun, state: &mut State) {
        let (NodeKind::Goal(declared), Some(began)) = (&self.design[goal.node].kind, &goal.began)
        else {
            unreachable!("only a goal begins")
        };
        let pursuit = Pursuit {
            goal: declared,
            scope: &goal.scope,
            began,
        };
        if let Some((here, locals)) = stopped {
            let mut own = self.history.assuming(state, *here);
            (locals.iter()).for_each(|&(slot, value)| own.values.set(slot, value));
            let known = self.records.visits[goal.visit].failure.clone();
            self.records.visits[goal.visit].failure = self.merge(vec![known, own.clone()]);
            self.require_marks(goal.node, &pursuit, &mut own);
        } else {
            let failures = self.aborted.entry((goal.visit, Fate::Failed)).or_default();
            failures.push(state.clone());
            self.require_marks(goal.node, &pursuit, state);
            self.take_locals(goal, state);
        }
    }

    /// Ends the life of a goal's variables, and gives their last values.
    fn take_locals(&self, goal: &Open, state: &mut State) -> Vec<(Slot, Term)> {
        let NodeKind::Goal(declared) = &self.design[goal.node].kind else {
            unreachable!("only a goal has variables")
        };
        Vec::from_iter(declared.locals.iter().map(|(var, _)| {
            let slot = goal.scope.slot(&self.view, *var);
            let value = state.values.get(slot);
            state.values.set(slot, Values::UNSET);
            (slot, value)
        }))
    }

    /// The thread is a child of the innermost open node, and has been cleaned up.
    fn stop(&mut self, targets: Vec<Target>, mut state: State, mut begun: Vec<Begun>) {
        self.keep_claims_until_unwound(&targets, &state);
        let own = begun.iter().filter(|it| it.stopped.is_none());
        let locals = Vec::from_iter(own.flat_map(|it| self.take_locals(&it.goal, &mut state)));
        for Begun { stopped, .. } in &mut begun {
            stopped
                .get_or_insert((Term::TRUE, Vec::new()))
                .1
                .extend(&locals);
        }
        let fork = self.ambient.threads.open.last().expect("it has a parent");
        (self.stops.entry(fork.visit).or_default()).push(Stop {
            state,
            targets,
            begun,
        });
    }

    /// A stopped thread is still in its trees while the abort methods around its parent run.
    fn keep_claims_until_unwound(&mut self, targets: &[Target], state: &State) {
        let open = self.ambient.threads.open.clone();
        let outside = open[open.len() - 1].claims;
        if self.ambient.tree_claims.len() == outside || self.trusting {
            return;
        }
        let mut methods = Guarantee::default();
        let outermost = targets.iter().map(|it| it.position).min().unwrap_or(0);
        for (position, task) in open.iter().enumerate().skip(outermost) {
            if let Some(method) = self.methods_at(position).and_then(|it| it.abort) {
                let method = self.guarantee(method, &task.scope);
                methods = methods.or(self.terms(), &method);
            }
        }
        self.ambient.tree_claims.drain(..outside);
        self.aside(true, |walk| walk.require_of_steps(&methods, state));
    }

    /// Goes on with the abortions that have stopped the children of the innermost open node, which
    /// began at `entry`. Returns, for each child, whether it had ended.
    pub(super) fn join_stopped(
        &mut self,
        entry: &State,
        children: Vec<Remains>,
        owed: Option<&[Term]>,
    ) -> Vec<Term> {
        let (cause, position) = (self.fresh_number(), self.ambient.threads.open.len() - 1);
        let (mut numbers, mut begun) = (BTreeSet::new(), Vec::new());
        let (mut views, mut have_ended) = (Vec::new(), Vec::new());
        for Remains { stops, ended } in children {
            let way = self.fresh_number();
            let has_ended = self.is_number(way, stops.len());
            let mut ways = vec![self.history.assuming(&ended, has_ended)];
            for (number, mut stop) in stops.into_iter().enumerate() {
                numbers.extend(stop.targets.iter().map(Target::number));
                for target in &mut stop.targets {
                    let is_cause = self.is_number(cause, target.number());
                    target.when = self.terms().and([target.when, is_cause]);
                }
                let (state, here) = (
                    self.for_any(&stop.targets, &stop.state),
                    self.is_number(way, number),
                );
                ways.push(self.history.assuming(&state, here));
                for (there, _) in stop.begun.iter_mut().flat_map(|it| &mut it.stopped) {
                    *there = self.terms().and([*there, here]);
                }
                begun.extend(stop.begun);
            }
            views.push(self.merge(ways));
            have_ended.push(has_ended);
        }
        let mut state = self.at_once(entry, views);
        let is_possible = match self.open_kind(position) {
            Some(NodeKind::Race(_)) => {
                let is_decided = self.is_number(cause, Target::new(position, Term::TRUE).number());
                self.one_if(is_decided, &have_ended)
            }
            _ => {
                let all = self.terms().and(have_ended.iter().copied());
                self.terms().not(all)
            }
        };
        self.history.assume(&mut state, is_possible);
        let mut targets = Vec::from_iter(numbers.into_iter().map(|number| Target {
            stays_suspended: number % 2 == 1,
            ..Target::new(number / 2, self.is_number(cause, number))
        }));
        self.begin_step(&mut state, owed.unwrap_or_default());
        self.stop_threads();
        state = self.close(&mut targets, state, &begun);
        self.unwind(targets, state, begun);
        have_ended
    }

    fn fresh_number(&mut self) -> Term {
        self.terms().fresh(Sort::Int).1
    }

    fn is_number(&mut self, term: Term, number: usize) -> Term {
        let number = self.terms().int(number);
        self.terms().eq(term, number)
    }

    /// Exactly one of `some` holds if `test` does, and none otherwise.
    fn one_if(&mut self, test: Term, some: &[Term]) -> Term {
        let (which, any) = (self.fresh_number(), self.terms().or(some.iter().copied()));
        let mut facts = vec![self.terms().eq(test, any)];
        for (number, &one) in some.iter().enumerate() {
            let is_it = self.is_number(which, number);
            facts.push(self.terms().implies(one, is_it));
        }
        self.terms().and(facts)
    }

    /// One instant, as each of several threads that began at `entry` knows it.
    fn at_once(&mut self, entry: &State, views: Vec<State>) -> State {
        let mut views = views.into_iter();
        let mut state = views.next().expect("there is a child");
        for view in views {
            let mut facts = self.history.facts_since(entry.facts, view.facts);
            if view.dead || state.dead {
                facts = vec![Term::FALSE];
            } else {
                for slot in state.values.differences(&view.values) {
                    let [mine, theirs] = [&state, &view].map(|it| it.values.get(slot));
                    facts.push(self.lowering.equal(mine, theirs, self.type_of(slot)));
                }
            }
            (facts.into_iter()).for_each(|fact| self.history.assume(&mut state, fact));
        }
        state
    }

    /// The instant at which the thread goes on after the node that is being visited was aborted.
    pub(super) fn after_abortion(&mut self, scope: &Scope) -> Option<State> {
        let visit = self.open_visit?;
        let mut ways = self
            .aborted
            .remove(&(visit, Fate::Aborted))
            .unwrap_or_default();
        if let Some(states) = self.aborted.remove(&(visit, Fate::AbortedWhileSuspended)) {
            let unwound = self.merge(states);
            let suspended = self.pause_aside(&unwound);
            ways.push(self.stay_suspended(suspended));
        }
        let aborted = (!ways.is_empty()).then(|| self.merge(ways))?;
        Some(self.pause_unless_fresh(&aborted, scope, true))
    }
}
