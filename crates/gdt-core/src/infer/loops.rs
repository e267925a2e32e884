//! `iter` and `for`.

use std::sync::Arc;

use super::effects::Bounds;
use super::goal::Pursuit;
use super::guarantee::{Guarantee, Motion};
use super::record::{About, Need, Part, Round};
use super::{Event, Exits, Guess, Place, Scope, Slot, State, Values, Walk};
use crate::design::{BinderId, Condition, Expr, For, Iter, NodeId, NodeKind, Variant};
use crate::logic::{Sort, Term, rank};
use crate::source::Span;

/// The rounds of a loop from some point on, as one.
pub(super) struct AnyRound {
    place: Place,
    span: Span,
    pub entry: State,
    pub changing: Vec<Slot>,
}

impl Walk<'_> {
    pub(super) fn iterate(
        &mut self,
        node: NodeId,
        iter: &Iter,
        pursuit: &Pursuit,
        entry: State,
    ) -> Exits {
        let (scope, span) = (pursuit.scope, self.design[node].span);
        let mut ends = Exits {
            success: self.never(&entry),
            failure: self.never(&entry),
        };
        let mut head = self.start_round(node, iter, pursuit, entry, None, &mut ends);
        for _ in 0..self.hints.exact_rounds {
            if !head.dead {
                head = self.round(node, iter, pursuit, head, &mut ends);
            }
        }

        let rounds = self.of_body(iter.body, scope, &head, None);
        let (any, mut head) = self.enter_rounds(
            self.place(Some(node), scope),
            &rounds,
            span,
            scope,
            scope,
            head,
        );
        let judged = self.holds(&pursuit.goal.sc, scope, pursuit.began, &head.values);
        let unfinished = self.terms().not(judged);
        self.history.assume(&mut head, unfinished);
        self.assume_head(iter, pursuit, &mut head);
        self.assume_guards(&mut head);
        // A lazy goal has seen its `sc` false before the first round too.
        if !pursuit.goal.lazy && self.hints.exact_rounds == 0 {
            head = self.merge(vec![any.entry.clone(), head]);
        }
        let mut again = self.round(node, iter, pursuit, head.clone(), &mut ends);
        self.leave_rounds(&any, scope, scope, &head, &mut again);
        if matches!(iter.variant, Variant::Missing) && !self.ambient.threads.is_timed {
            self.require_progress(&any, scope, &head, &again);
        }
        ends
    }

    /// From one head to the next.
    fn round(
        &mut self,
        node: NodeId,
        iter: &Iter,
        pursuit: &Pursuit,
        head: State,
        ends: &mut Exits,
    ) -> State {
        let Exits { success, failure } = self.node(iter.body, pursuit.scope, head.clone());
        let ran = self.merge(vec![success, failure]);
        let paused = self.pause(&ran, pursuit.scope);
        let judged = self.judge(pursuit, paused);
        ends.success = self.merge(vec![ends.success.clone(), judged.success]);
        self.start_round(
            node,
            iter,
            pursuit,
            judged.failure,
            Some(&head.values),
            ends,
        )
    }

    /// The tests and the requirements at a loop's head.
    fn start_round(
        &mut self,
        node: NodeId,
        iter: &Iter,
        pursuit: &Pursuit,
        mut state: State,
        last: Option<&Values>,
        ends: &mut Exits,
    ) -> State {
        let (scope, span) = (pursuit.scope, self.design[node].span);
        if let Some(guard) = &iter.guard {
            let goes_on = self.evaluate(guard, scope, &mut state);
            let tested = self.split(&state, goes_on);
            ends.failure = self.merge(vec![ends.failure.clone(), tested.failure]);
            state = tested.success;
        }
        self.require_invariants(
            &iter.invariants,
            last.is_none(),
            scope,
            pursuit.began,
            &mut state,
        );
        if let Variant::Given(measures) = &iter.variant {
            let span = measures
                .iter()
                .map(|measure| measure.span)
                .reduce(Span::to)
                .unwrap_or(span);
            let now: Vec<Term> = measures
                .iter()
                .map(|measure| self.evaluate(measure, scope, &mut state))
                .collect();
            let bounded = measures.iter().zip(&now).map(|(measure, &value)| Part {
                holds: self.not_negative(value),
                span: measure.span,
                about: About::Text,
            });
            let bounded = bounded.collect();
            self.require(Need::VariantNotNegative, span, bounded, scope, &mut state);
            if let Some(last) = last {
                let falls = self.falls(measures, false, scope, last, &state.values);
                self.require(
                    Need::VariantFalls,
                    span,
                    vec![Part::whole(falls, span)],
                    scope,
                    &mut state,
                );
            }
        }
        state
    }

    /// What `start_round` has seen or required.
    fn assume_head(&mut self, iter: &Iter, pursuit: &Pursuit, head: &mut State) {
        let (scope, now) = (pursuit.scope, head.values.clone());
        let mut facts = Vec::new();
        facts.extend(
            iter.guard
                .iter()
                .map(|guard| self.value(guard, scope, &now, &now)),
        );
        facts.extend(
            iter.invariants
                .iter()
                .map(|invariant| self.holds(invariant, scope, pursuit.began, &now)),
        );
        if let Variant::Given(measures) = &iter.variant {
            for measure in measures {
                let value = self.value(measure, scope, &now, &now);
                facts.push(self.not_negative(value));
            }
        }
        facts
            .into_iter()
            .for_each(|fact| self.history.assume(head, fact));
    }

    fn require_invariants(
        &mut self,
        invariants: &[Condition],
        on_entry: bool,
        scope: &Scope,
        began: &Values,
        state: &mut State,
    ) {
        let Some(span) = invariants
            .iter()
            .map(|invariant| invariant.expr.span)
            .reduce(Span::to)
        else {
            return;
        };
        self.assume_deferred(invariants.iter().map(|it| &it.expr), scope, state);
        let clauses = invariants
            .iter()
            .map(|invariant| (&invariant.expr, invariant.relational));
        let parts = self.conjuncts(clauses, scope, began, &state.values);
        self.require_defined(span, scope, state);
        self.require(Need::LoopInvariant { on_entry }, span, parts, scope, state);
    }

    pub fn not_negative(&mut self, value: Term) -> Term {
        let zero = self.terms().int(0);
        self.terms().le(zero, value)
    }

    /// Whether measures fall lexicographically. With `from_above_zero`, the one that falls must
    /// not have been negative.
    fn falls(
        &mut self,
        measures: &[Expr],
        from_above_zero: bool,
        scope: &Scope,
        last: &Values,
        now: &Values,
    ) -> Term {
        measures.iter().rfold(Term::FALSE, |later_falls, measure| {
            let [old, new] = [last, now].map(|values| self.value(measure, scope, values, values));
            let bounded = if from_above_zero {
                self.not_negative(old)
            } else {
                Term::TRUE
            };
            let terms = self.terms();
            let (lower, no_higher) = (terms.lt(new, old), terms.le(new, old));
            let (this, later) = (
                terms.and([lower, bounded]),
                terms.and([no_higher, later_falls]),
            );
            terms.or([this, later])
        })
    }

    /// For a loop with no `decreases`: a guessed variant falls or, with none, the loop has ended.
    fn require_progress(&mut self, any: &AnyRound, scope: &Scope, head: &State, again: &State) {
        let (need, holds) = match self.hints.variants.get(&any.place) {
            Some(measures) => (
                Need::GuessedVariantFalls,
                self.falls(measures, true, scope, &head.values, &again.values),
            ),
            None => (Need::NoFurtherRound, Term::FALSE),
        };
        if self.proves_text_of(scope.tree)
            && let Some(requirement) = self.record(
                need,
                any.span,
                vec![Part::whole(holds, any.span)],
                scope,
                again,
            )
        {
            requirement.place = Some(any.place.clone());
        }
    }

    pub(super) fn place(&self, node: Option<NodeId>, scope: &Scope) -> Place {
        let uses = scope.site.uses.iter().map(|&(_, node)| node).collect();
        Place {
            unit: self.unit,
            uses,
            node,
            of_interruptions: false,
        }
    }

    /// What a loop's rounds guarantee: their frame, and which cells they leave alone. How values
    /// move is for its invariants to say.
    pub(super) fn of_rounds(
        &mut self,
        frame: Vec<Slot>,
        read: impl FnOnce(&mut Self) -> Guarantee,
    ) -> Guarantee {
        let mut rounds = match frame.iter().all(|&slot| rank(self.type_of(slot)) == 0) {
            true => Guarantee::havoc(frame),
            false => read(self).weakened(|effect| effect.motion = Motion::Any),
        };
        // What a round starts has ended or been cancelled by the next.
        rounds.retain(|slot| self.design.counted_by(self.view.info(slot).var).is_none());
        rounds
    }

    fn of_body(
        &mut self,
        body: NodeId,
        scope: &Arc<Scope>,
        entry: &State,
        index: Option<(BinderId, Bounds)>,
    ) -> Guarantee {
        let frame = self.frame(body, scope);
        self.of_rounds(frame.clone(), |walk| {
            let varying = walk.changing_with(&frame);
            walk.guarantee_from(body, scope, (&entry.values, &varying), index)
        })
    }

    /// Goes from a loop's head to that head after any number of rounds. The scopes are those of the
    /// two heads.
    pub(super) fn enter_rounds(
        &mut self,
        place: Place,
        rounds: &Guarantee,
        span: Span,
        first: &Scope,
        later: &Scope,
        mut entry: State,
    ) -> (AnyRound, State) {
        let event = match place.node {
            _ if place.of_interruptions => Event::Interrupted,
            Some(node) if matches!(self.design[node].kind, NodeKind::Goal(_)) => Event::Interrupted,
            Some(node) => Event::Rounds(node),
            None => Event::AnyStart,
        };
        let changes = self.with_interference(rounds);
        let began = entry.values.clone();
        self.require_guesses(&place, true, span, first, &began, &mut entry);
        let mut head = self.havoc(&entry, &changes, rounds.slots(), event);
        head.held_at_pause.1 = self.ambient.locks.len();
        let guessed = self.invariant_at(&place, span, later, &began, &head.values);
        self.history.assume(&mut head, guessed);
        (
            AnyRound {
                place,
                span,
                entry,
                changing: changes.slots().to_vec(),
            },
            head,
        )
    }

    pub(super) fn leave_rounds(
        &mut self,
        any: &AnyRound,
        at_head: &Arc<Scope>,
        next: &Scope,
        head: &State,
        again: &mut State,
    ) {
        self.require_guesses(&any.place, false, any.span, next, &any.entry.values, again);
        self.note_round(any, at_head, head, again);
    }

    pub(super) fn note_round(
        &mut self,
        any: &AnyRound,
        at_head: &Arc<Scope>,
        head: &State,
        again: &State,
    ) {
        self.records.rounds.push(Round {
            place: any.place.clone(),
            scope: at_head.clone(),
            entry: any.entry.clone(),
            head: head.clone(),
            again: again.clone(),
            changing: any.changing.clone(),
        });
    }

    /// What `require_guesses` requires, as it may be assumed.
    pub(super) fn invariant_at(
        &mut self,
        place: &Place,
        span: Span,
        scope: &Scope,
        began: &Values,
        now: &Values,
    ) -> Term {
        let guesses = self.guesses(place, span, scope, began, now);
        self.all_guessed(place, &guesses)
    }

    fn guesses(
        &mut self,
        place: &Place,
        span: Span,
        scope: &Scope,
        began: &Values,
        now: &Values,
    ) -> Vec<Part> {
        let guesses = self
            .hints
            .invariants
            .get(place)
            .into_iter()
            .flatten()
            .enumerate();
        guesses
            .map(|(position, guess)| Part {
                holds: self.holds(guess, scope, began, now),
                span,
                about: About::Guess(position),
            })
            .collect()
    }

    fn all_guessed(&mut self, place: &Place, parts: &[Part]) -> Term {
        let each = parts.iter().enumerate();
        let facts =
            each.map(|(n, part)| self.switched(|| Guess::Invariant(place.clone(), n), part.holds));
        let facts: Vec<Term> = facts.collect();
        self.terms().and(facts)
    }

    pub(super) fn require_guesses(
        &mut self,
        place: &Place,
        on_entry: bool,
        span: Span,
        scope: &Scope,
        began: &Values,
        state: &mut State,
    ) {
        let parts = self.guesses(place, span, scope, began, &state.values);
        if !parts.is_empty() {
            let holds = self.all_guessed(place, &parts);
            if let Some(requirement) = self.record(
                Need::GuessedInvariant { on_entry },
                span,
                parts,
                scope,
                state,
            ) {
                requirement.place = Some(place.clone());
            }
            self.history.assume(state, holds);
        }
    }

    pub(super) fn count(
        &mut self,
        node: NodeId,
        each: &For,
        outer: &Arc<Scope>,
        mut state: State,
    ) -> Exits {
        let [low, high] =
            [&each.low, &each.high].map(|bound| self.evaluate(bound, outer, &mut state));
        let counting = Counting {
            each,
            outer,
            began: state.values.clone(),
            high,
        };
        let mut ends = Exits {
            success: self.never(&state),
            failure: self.never(&state),
        };
        let (mut index, mut head) = (low, self.test_index(&counting, low, true, state, &mut ends));
        for _ in 0..self.hints.exact_rounds {
            if !head.dead {
                (index, head) = self.count_once(&counting, index, head, &mut ends);
            }
        }

        let (_, later) = self.terms().fresh(Sort::Int);
        let (first, scope) = (counting.scope(index), counting.scope(later));
        let span = self.design[node].span;
        let one = self.terms().int(1);
        let so_far = [Some(index), Some(self.terms().sub(later, one))];
        let rounds = self.of_body(each.body, outer, &head, Some((each.index, so_far)));
        let (any, mut head) = self.enter_rounds(
            self.place(Some(node), &first),
            &rounds,
            span,
            &first,
            &scope,
            head,
        );
        let mut facts = vec![self.terms().le(index, later), self.terms().le(later, high)];
        facts.extend(
            each.invariants
                .iter()
                .map(|invariant| self.holds(invariant, &scope, &counting.began, &head.values)),
        );
        facts
            .into_iter()
            .for_each(|fact| self.history.assume(&mut head, fact));
        self.assume_guards(&mut head);
        let (next, mut again) = self.count_once(&counting, later, head.clone(), &mut ends);
        self.leave_rounds(&any, &scope, &counting.scope(next), &head, &mut again);
        ends
    }

    fn count_once(
        &mut self,
        counting: &Counting,
        index: Term,
        head: State,
        ends: &mut Exits,
    ) -> (Term, State) {
        let scope = counting.scope(index);
        let Exits { success, failure } = self.node(counting.each.body, &scope, head);
        ends.failure = self.merge(vec![ends.failure.clone(), failure]);
        let paused = self.pause(&success, &scope);
        let one = self.terms().int(1);
        let next = self.terms().add(index, one);
        (next, self.test_index(counting, next, false, paused, ends))
    }

    fn test_index(
        &mut self,
        counting: &Counting,
        index: Term,
        on_entry: bool,
        mut state: State,
        ends: &mut Exits,
    ) -> State {
        self.require_invariants(
            &counting.each.invariants,
            on_entry,
            &counting.scope(index),
            &counting.began,
            &mut state,
        );
        let within = self.terms().le(index, counting.high);
        let tested = self.split(&state, within);
        ends.success = self.merge(vec![ends.success.clone(), tested.failure]);
        tested.success
    }
}

/// A `for` that is under way.
struct Counting<'a> {
    each: &'a For,
    outer: &'a Scope,
    began: Values,
    high: Term,
}

impl Counting<'_> {
    fn scope(&self, index: Term) -> Arc<Scope> {
        Arc::new(self.outer.binding([(self.each.index, index)]))
    }
}
