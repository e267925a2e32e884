//! The parts of the argument that one helper ends one wait.

use std::sync::Arc;

use gdt_core::design::{Behaviour, Expr, Helper, NodeId};
use gdt_core::fault::FaultKind;
use gdt_core::infer::{FreshRun, Hypothesis, Member, Part, Scope, State, Unit, Waiting};
use gdt_core::logic::{NoNames, Sort, Term};
use gdt_core::print;

use super::{Dependence, Prover, key, wait_at};
use crate::naming::goal_name;
use crate::obligation::{Draft, Sequent, Topic};
use crate::starvation::{RESTART_HELP, endless_restarts};

/// What is awaited, or a part of it.
#[derive(Clone)]
pub(super) struct Target {
    pub scope: Arc<Scope>,
    pub awaited: Expr,
    /// For an instance of a quantifier, that it is one.
    pub relevant: Term,
    /// The quantified value. It may be the id of the member that helps.
    pub instance: Option<Term>,
}

#[derive(Default)]
pub(super) struct Argument {
    pub drafts: Vec<Draft>,
    pub dependences: Vec<Dependence>,
    /// How many of the drafts were not shown to hold.
    pub missing: usize,
}

impl Argument {
    /// Leaning on fewer waits is better, since they may lean on this one.
    pub fn weakness(&self) -> (usize, usize) {
        (self.missing, self.dependences.len())
    }

    pub fn is_self_contained(&self) -> bool {
        self.weakness() == (0, 0)
    }

    pub fn absorb(&mut self, other: Argument) {
        self.drafts.extend(other.drafts);
        self.dependences.extend(other.dependences);
        self.missing += other.missing;
    }
}

/// An argument in the making.
pub(super) struct Case<'a> {
    pub waiting: &'a Waiting,
    pub target: &'a Target,
    pub helper: Member,
    /// Any instant of a wait that never ends.
    pub stuck: State,
    /// That `helper` is the member of its family that is meant.
    pub is_meant: Term,
    pub argument: Argument,
}

/// A part's name, what it says, and what to try if it is missing.
pub(super) struct Wording(pub &'static str, pub String, pub String);

impl Prover<'_, '_> {
    pub(super) fn name(&self, member: Member) -> &str {
        member
            .agent
            .map_or("", |agent| &self.walk.design[agent].name.text)
    }

    pub(super) fn draft(
        &mut self,
        waiting: &Waiting,
        state: State,
        holds: Term,
        wording: Wording,
    ) -> Draft {
        let (scope, span) = (&waiting.scope, self.walk.design[waiting.node].span);
        let Wording(subject, statement, help) = wording;
        let parts = vec![Part::whole(holds, span)];
        Draft {
            unit: scope.member.agent.map_or(Unit::Environment, Unit::Agent),
            site: scope.site.clone(),
            span,
            topic: Topic::Team {
                kind: FaultKind::Termination,
                subject: subject.into(),
                statement,
                help,
            },
            sequent: Sequent::new(self.walk, state, parts, scope.binders.clone(), scope.member),
            exact: true,
        }
    }

    /// Adds a part to an argument, and says whether it holds.
    pub(super) fn add(
        &mut self,
        argument: &mut Argument,
        waiting: &Waiting,
        state: State,
        holds: Term,
        wording: Wording,
    ) -> bool {
        let draft = self.draft(waiting, state, holds, wording);
        let is_shown = self.is_impossible(&draft.sequent.state, draft.sequent.denied);
        argument.missing += usize::from(!is_shown);
        argument.drafts.push(draft);
        is_shown
    }

    pub(super) fn never_blocked(&mut self, waiting: &Waiting) -> Argument {
        let wording = Wording(
            "wait",
            "this wait is over as soon as it starts".into(),
            String::new(),
        );
        let drafts = vec![self.draft(waiting, waiting.blocked.clone(), Term::FALSE, wording)];
        Argument {
            drafts,
            ..Argument::default()
        }
    }

    /// The states during the wait in which the target is true, and in which it is false.
    fn test(&mut self, waiting: &Waiting, target: &Target) -> (State, State) {
        let relevant = self.walk.history.assuming(&waiting.paused, target.relevant);
        let holds = self.walk.value(
            &target.awaited,
            &target.scope,
            &relevant.values,
            &relevant.values,
        );
        let tested = self.walk.split(&relevant, holds);
        (tested.success, tested.failure)
    }

    pub(super) fn without_helper(&mut self, waiting: &Waiting, target: &Target) -> Argument {
        let (_, stuck) = self.test(waiting, target);
        let awaited = print::expr(self.walk.design, &target.awaited);
        let statement = format!("some other agent makes `{awaited}` true");
        let help =
            "no other agent changes it; if the world does, assume so with `from world`".into();
        let mut argument = Argument::default();
        self.add(
            &mut argument,
            waiting,
            stuck,
            Term::FALSE,
            Wording("wait-helper", statement, help),
        );
        argument
    }

    pub(super) fn argue(&mut self, waiting: &Waiting, target: &Target, helper: Member) -> Argument {
        let (met, stuck) = self.test(waiting, target);
        let mut case = Case {
            waiting,
            target,
            helper,
            stuck,
            is_meant: Term::TRUE,
            argument: Argument::default(),
        };
        let awaited = print::expr(self.walk.design, &target.awaited);

        let later = self.walk.keep_waiting(waiting, &met);
        let still = self
            .walk
            .value(&target.awaited, &target.scope, &later.values, &later.values);
        let statement = format!(
            "`{awaited}` stays true until {} sees it",
            self.name(waiting.scope.member)
        );
        let help =
            "the others may undo it first; say that they do not with `rely` or `stable`".into();
        self.add(
            &mut case.argument,
            waiting,
            later,
            still,
            Wording("wait-lasts", statement, help),
        );

        self.choose_member(&mut case);
        self.gets_there(&mut case, &awaited);
        let meant = case.is_meant;
        self.lean_on_waits(&mut case, helper, meant, &|_| true);
        self.locks_come_free(&mut case);
        case.argument
    }

    /// In a family the helper is the member that is named, the one that is quantified over, or
    /// else the first.
    fn choose_member(&mut self, case: &mut Case) {
        let (design, scope) = (self.walk.design, &case.waiting.scope);
        let Some(&(binder, id)) = self.walk.scope_of(case.helper).binders.first() else {
            return;
        };
        let named = match &wait_at(design, case.waiting).helper {
            Helper::Goal {
                agent,
                member: Some(member),
                ..
            } if Some(*agent) == case.helper.agent => {
                // As the wait began, so that the helper is the same throughout.
                let began = &case.waiting.blocked.values;
                Some(self.walk.value(member, scope, began, began))
            }
            _ => None,
        };
        let sort = self.walk.terms().sort(id);
        let quantified = case
            .target
            .instance
            .filter(|&value| self.walk.lowering.terms.sort(value) == sort);
        let [first, _] = self.walk.lowering.bounds(&design[binder].ty, &NoNames);
        self.walk.lowering.checks.clear();
        let meant = named
            .or(quantified)
            .or(first)
            .unwrap_or_else(|| self.walk.terms().zero(Sort::Bool));
        case.is_meant = self.walk.terms().eq(id, meant);
        let present = self.walk.present(case.helper);
        let exists = self
            .walk
            .terms()
            .substitute(present, &mut [(id, meant)].into_iter().collect());
        let statement = format!(
            "the {} that is to help exists, and is not the waiter",
            self.name(case.helper)
        );
        let help = "name the member, as in `from Family[id].goal`".into();
        self.add(
            &mut case.argument,
            case.waiting,
            case.stuck.clone(),
            exists,
            Wording("wait-member", statement, help),
        );
    }

    /// The endless wait, at an instant when `member` is in this state and `which` holds of it.
    pub(super) fn meanwhile(
        &mut self,
        case: &Case,
        member: Member,
        which: Term,
        state: &State,
    ) -> State {
        let stuck = self.walk.history.assuming(&case.stuck, which);
        self.walk.together(&stuck, member, state)
    }

    pub(super) fn run_again(
        &mut self,
        case: &Case,
        member: Member,
        behaviour: Option<usize>,
        resting: &State,
    ) -> FreshRun {
        let (scope, awaited) = (case.target.scope.clone(), case.target.awaited.clone());
        self.walk.fresh_run(
            member,
            behaviour,
            Hypothesis {
                scope,
                awaited,
                busy: case.waiting.busy(),
            },
            resting,
        )
    }

    fn gets_there(&mut self, case: &mut Case, awaited: &str) {
        let (design, helper) = (self.walk.design, case.helper);
        let resting = self.meanwhile(case, helper, case.is_meant, &self.resting[&helper]);
        let mut best: Option<Argument> = None;
        for (position, behaviour) in helper
            .agent
            .iter()
            .flat_map(|&agent| &design[agent].behaviours)
            .enumerate()
        {
            let argument = match &behaviour.trigger {
                Some(trigger) => {
                    self.runs_again(case, (position, behaviour), trigger, &resting, awaited)
                }
                None => self.has_given(case, &resting, awaited),
            };
            if best
                .as_ref()
                .is_none_or(|best| argument.missing < best.missing)
            {
                best = Some(argument);
            }
        }
        case.argument
            .absorb(best.expect("an agent has a behaviour"));
    }

    fn has_given(&mut self, case: &Case, ended: &State, awaited: &str) -> Argument {
        let (mut argument, name) = (Argument::default(), self.name(case.helper));
        let statement = format!("`{awaited}` is true once {name} has ended");
        let help = format!(
            "{name} has no trigger, so it runs once: it must give `{awaited}`, and nobody may undo it"
        );
        self.add(
            &mut argument,
            case.waiting,
            ended.clone(),
            Term::FALSE,
            Wording("wait-given", statement, help),
        );
        argument
    }

    fn runs_again(
        &mut self,
        case: &Case,
        (position, behaviour): (usize, &Behaviour),
        trigger: &Expr,
        resting: &State,
        awaited: &str,
    ) -> Argument {
        let (design, helper, name) = (
            self.walk.design,
            case.helper,
            self.name(case.helper).to_owned(),
        );
        let (mut argument, scope) = (Argument::default(), self.walk.scope_of(helper));
        let fires = self
            .walk
            .value(trigger, &scope, &resting.values, &resting.values);
        let statement = format!(
            "{name}'s trigger `{}` holds for as long as `{awaited}` is awaited",
            print::expr(design, trigger)
        );
        let help = format!(
            "make it true before the wait, and say with `rely` that it lasts until `{awaited}`"
        );
        self.add(
            &mut argument,
            case.waiting,
            resting.clone(),
            fires,
            Wording("wait-triggered", statement, help),
        );

        let mut is_always_ready = false;
        if helper
            .agent
            .iter()
            .flat_map(|&agent| &design[agent].behaviours)
            .any(|other| other.is_from_world)
        {
            let stuck = self.walk.history.assuming(&case.stuck, case.is_meant);
            let fires = self
                .walk
                .value(trigger, &scope, &stuck.values, &stuck.values);
            let wording = Wording(
                "wait-ready",
                format!("{name}'s trigger holds throughout this wait"),
                String::new(),
            );
            let mut trial = Argument::default();
            is_always_ready = self.add(&mut trial, case.waiting, stuck, fires, wording);
            argument
                .drafts
                .extend(trial.drafts.into_iter().filter(|_| is_always_ready));
        }
        let mut above = behaviour.priority;
        // A suspension starts a long action afresh, so a run ends only if suspensions do.
        if let Some(agent) = helper.agent {
            let usage = self.walk.survey.agent(agent);
            if usage.suspends && usage.takes_time {
                let priorities = design[agent].behaviours.iter().map(|it| it.priority);
                (above, is_always_ready) = (priorities.fold(above, i64::min), false);
            }
            for (_, state) in endless_restarts(self.walk, agent, |_| true) {
                let statement = format!("{name} does not start a long action afresh for ever");
                let wording = Wording("wait-restart", statement, RESTART_HELP.into());
                argument
                    .drafts
                    .push(self.draft(case.waiting, state, Term::FALSE, wording));
            }
        }
        let turn = crate::starvation::no_urgent_cycle(
            self.walk,
            helper,
            above,
            is_always_ready,
            self.refute,
        );
        let statement = format!("more urgent work does not keep {name} from helping");
        for Draft { sequent, .. } in turn.drafts {
            let help = "one of its more urgent behaviours may be ready again after each run".into();
            let holds = self.walk.terms().not(sequent.denied);
            argument.drafts.push(self.draft(
                case.waiting,
                sequent.state,
                holds,
                Wording("wait-turn", statement.clone(), help),
            ));
        }
        argument.missing += usize::from(!turn.is_shown);

        let run = self.run_again(case, helper, Some(position), resting);
        let mut wording = Wording(
            "wait-given",
            format!("a run of {name} makes `{awaited}` true"),
            format!("{name} can end its run without it"),
        );
        if let Helper::Goal { agent, goal, .. } = wait_at(design, case.waiting).helper
            && Some(agent) == helper.agent
            && !self.is_impossible(&run.ended, Term::TRUE)
        {
            wording = self.what_the_goal_lacks(&run, goal, &name, awaited);
        }
        self.add(&mut argument, case.waiting, run.ended, Term::FALSE, wording);
        argument
    }

    pub(super) fn cycle_with(&self, other: &Waiting) -> Wording {
        let design = self.walk.design;
        let (name, place) = (
            self.name(other.scope.member),
            design.sources.place(design[other.node].span),
        );
        let help =
            "the waits form a cycle: one of the agents must do its part before it waits".into();
        Wording(
            "wait-cycle",
            format!("this wait and {name}'s on {place} do not wait for each other"),
            help,
        )
    }

    /// Why a run that should pass through the goal can end with the wait not over.
    fn what_the_goal_lacks(
        &mut self,
        run: &FreshRun,
        goal: NodeId,
        helper: &str,
        awaited: &str,
    ) -> Wording {
        let name = format!("{helper}.{}", goal_name(self.walk.design, goal));
        let visits = || run.visits.iter().filter(|visit| visit.node == goal);
        let (statement, help) =
            if !visits().all(|visit| self.is_impossible(&visit.failure, Term::TRUE)) {
                (
                    format!("goal `{name}` never fails"),
                    "an external goal must be NS: give it a fallback".into(),
                )
            } else if !visits().all(|visit| self.is_impossible(&visit.success, Term::TRUE)) {
                (
                    format!("goal `{name}` gives `{awaited}`"),
                    "await what that goal's condition says, or strengthen it".into(),
                )
            } else {
                (
                    format!("{helper} gets to goal `{name}`"),
                    format!("{helper} can take another branch, or fail before it"),
                )
            };
        Wording("wait-given", statement, help)
    }

    /// Notes the waits of `member`, of those that matter, at which it could be stuck meanwhile.
    pub(super) fn lean_on_waits(
        &mut self,
        case: &mut Case,
        member: Member,
        which: Term,
        matters: &dyn Fn(&Waiting) -> bool,
    ) {
        let waiter = case.waiting.scope.member;
        for other in self
            .waits
            .clone()
            .iter()
            .filter(|other| other.scope.member == member && matters(other))
        {
            let stuck = self.walk.split(&other.paused, other.over).failure;
            let both = self.meanwhile(case, member, which, &stuck);
            let wording = self.cycle_with(other);
            let draft = self.draft(case.waiting, both.clone(), Term::FALSE, wording);
            if self.is_impossible(&both, Term::TRUE) {
                case.argument.drafts.push(draft);
                continue;
            }
            let (from, on, mut id_order) = (key(case.waiting), key(other), [false; 2]);
            if let [Some(mine), Some(theirs)] =
                [waiter, member].map(|each| self.walk.scope_of(each).binders.first().map(|id| id.1))
                && from == on
            {
                let [mine, theirs] = [mine, theirs].map(|id| self.walk.lowering.as_index(id));
                let denials = [
                    self.walk.terms().le(mine, theirs),
                    self.walk.terms().le(theirs, mine),
                ];
                id_order = denials.map(|denial| self.is_impossible(&both, denial));
            }
            case.argument.dependences.push(Dependence {
                from,
                on,
                id_order,
                draft,
            });
        }
    }
}
