//! Fairness, deadlock and the passing of time.
//!
//! `turn` goes round the demands of fairness and waits at each until it is met, so a run is fair if
//! `turn` gets to the end again and again. A demand that binds only cycles with some mark is `owed`
//! from that mark on. What happens finitely often must not count, so with such demands the counting
//! starts when the run chooses to set `late`, and from then on the host keeps still.

use gdt_automata::automaton::Note;
use gdt_automata::machine::formula::Code;
use gdt_automata::machine::{Event, Mark, MarkId, Stay};
use gdt_core::fault::FaultKind;

use super::Writer;
use super::term::Term;
use super::text::Text;
use super::ways::Question;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mover {
    Member(usize),
    World,
    /// Time passes, and the marks of the state count.
    Clock,
}

impl<'m> Writer<'_, 'm> {
    fn needs_fairness(&self) -> bool {
        !(self.watches.is_empty() && self.fairness.suspects.is_empty())
    }

    fn has_threads(&self) -> bool {
        self.machine.members.iter().any(|it| it.is_threaded())
    }

    /// Each demand that a run can meet: what makes it owed, if not everything, and what meets it.
    fn demands(&self) -> Vec<(Option<MarkId>, MarkId)> {
        let demands = self.fairness.demands.iter();
        demands
            .filter_map(|it| Some((it.if_ever, it.then?)))
            .collect()
    }

    pub(super) fn is_fair(&self) -> Term {
        Term::flag(format!("(turn == {})", self.demands().len()))
    }

    pub(super) fn may_step(&self) -> Term {
        let lasts = Term::truth(!self.probes.is_empty()).and(&Term::flag("instant"));
        Term::flag("started").and(&lasts.not())
    }

    pub(super) fn host_may_step(&self) -> Term {
        Term::truth(self.needs_fairness()).implies(&Term::flag("late").not())
    }

    /// The marks of steps that a claim looks at. Each has a bit in `last`.
    pub(super) fn watched_marks(&self) -> Vec<MarkId> {
        let suspects = self.fairness.suspects.iter();
        suspects
            .flat_map(|it| it.never.into_iter().chain(it.repeats))
            .collect()
    }

    /// The members and events that marks are made of. Each has a bit in `noted`.
    fn noted_events(&self) -> Vec<(usize, Event)> {
        let marks = self.fairness.marks().iter();
        let events = marks.filter_map(|mark| self.event_of(*mark));
        events.filter(|_| self.needs_fairness()).collect()
    }

    fn event_of(&self, mark: Mark) -> Option<(usize, Event)> {
        match mark {
            Mark::Round(thread, node) => {
                Some((self.machine.threads[thread].member, Event::Round(node)))
            }
            Mark::Starts(member, which) => Some((member, Event::Scheduled(Note::Started(which)))),
            _ => None,
        }
    }

    fn lockers(&self) -> Vec<usize> {
        let threads = self.machine.threads.iter();
        let locking = threads.filter(|it| it.rests.iter().any(|rest| !rest.locks.is_empty()));
        let mut members = Vec::from_iter(locking.map(|thread| thread.member));
        members.sort_unstable();
        members.dedup();
        if members.len() < 2 {
            Vec::new()
        } else {
            members
        }
    }

    /// Returns how many cells a state has for these.
    pub(super) fn declare_bookkeeping(&self, out: &mut Text) -> usize {
        let mut cells = 0;
        let (fair, threads) = (self.needs_fairness(), self.has_threads());
        let demands = self.demands().len();
        let turn = if demands < 255 {
            "byte turn"
        } else {
            "int turn"
        };
        out.line("");
        for (is_used, declaration, remark) in [
            (true, "bit started", "the initial state is chosen"),
            (
                threads,
                "int actor",
                "the thread that takes the present step",
            ),
            (fair, turn, "the demand of fairness that is waited for"),
            (fair && threads, "bit late", "fairness counts from here on"),
            (
                !self.probes.is_empty(),
                "bit instant",
                "a step has just ended, and some of `seen` is set",
            ),
        ] {
            if is_used {
                out.line(format_args!("{declaration};  /* {remark} */"));
                cells += 1;
            }
        }
        for (name, count, remark) in [
            (
                "owed",
                demands * usize::from(fair && threads),
                "demands of fairness that bind",
            ),
            (
                "noted",
                self.noted_events().len(),
                "rounds and starts in the present step",
            ),
            (
                "last",
                self.watched_marks().len(),
                "what the last step did for `faults`",
            ),
            (
                "seen",
                self.probes.len(),
                "the modalities that the last step made true",
            ),
            (
                "stuck",
                self.lockers().last().map_or(0, |last| last + 1),
                "who may be deadlocked",
            ),
        ] {
            if count > 0 {
                out.line(format_args!("byte {name}[{count}];  /* {remark} */"));
                cells += count;
            }
        }
        cells
    }

    fn see(&mut self, probe: usize, shown: &Term) {
        let statements = format!("seen[{probe}] = 1; instant = 1");
        match shown.constant() {
            Some(0) => {}
            Some(_) => self.out.line(format_args!("{statements};")),
            None => (self.out).line(format_args!(
                "if :: {} -> {statements} :: else fi;",
                shown.bare()
            )),
        }
    }

    /// Sets the bits of an event.
    pub(super) fn notice(&mut self, member: usize, event: Event) {
        if let Some(bit) = self
            .noted_events()
            .iter()
            .position(|it| *it == (member, event))
        {
            self.out.line(format_args!("noted[{bit}] = 1;"));
        }
        for (bit, probe) in self.probes.clone().into_iter().enumerate() {
            for (_, test) in probe
                .on_events
                .iter()
                .filter(|it| (probe.member, it.0) == (member, event))
            {
                let shown = self.eval(test);
                let shown = self.defined(shown);
                self.see(bit, &shown);
            }
        }
    }

    /// Sets the bits of the probes that a thread shows by stepping at all.
    pub(super) fn prime(&mut self, thread: usize) {
        for (bit, probe) in self.probes.clone().into_iter().enumerate() {
            for station in probe.stations.iter().filter(|it| it.thread == thread) {
                let shown = self.by_rest(thread, &station.on_leaving);
                self.see(bit, &shown);
            }
        }
    }

    /// Whether the code for the rest where a thread is holds.
    pub(super) fn by_rest(&mut self, thread: usize, codes: &[Code]) -> Term {
        let truths = Vec::from_iter(codes.iter().map(|code| self.holds(code)));
        let mut parts = vec![self.rests_where(thread, |at, _| truths[at].is_true())];
        for (rest, truth) in truths
            .iter()
            .enumerate()
            .filter(|it| it.1.constant().is_none())
        {
            parts.push(self.rests_where(thread, |at, _| at == rest).and(truth));
        }
        Term::any(parts)
    }

    pub(super) fn stays(&mut self, stay: Stay) -> Term {
        match stay {
            Stay::Inside(thread, node) => {
                self.rests_where(thread, |_, it| it.within.contains(&node))
            }
            Stay::While(code) => self.holds(code),
        }
    }

    fn thread_is(&mut self, thread: usize, question: fn(usize) -> Question) -> Term {
        self.ask(self.machine.threads[thread].member, question(thread))
    }

    /// Only then can one thread have both a step that changes nothing and another.
    fn has_long_actions(&self) -> bool {
        (self.machine.design.actions.iter()).any(|it| it.long.is_some())
    }

    fn is_served(&mut self, thread: usize) -> Term {
        let rests = self.thread_is(thread, Question::Busy).not();
        match self.has_long_actions() {
            true => rests.or(&self.thread_is(thread, Question::Idle)),
            false => rests,
        }
    }

    /// As [`gdt_automata::machine::Fairness::of_state`].
    pub(super) fn state_has(&mut self, mark: MarkId) -> Term {
        let machine = self.machine;
        match self.fairness.marks()[mark] {
            Mark::Served(member) => {
                let [idle, busy] = [Question::Idle, Question::Busy].map(|question| {
                    let threads = machine.members[member].threads.iter();
                    Term::any(threads.map(|&thread| self.thread_is(thread, question)))
                });
                let alone = machine.members[member].threads.len() == 1;
                if alone && !self.has_long_actions() {
                    busy.not()
                } else {
                    idle.or(&busy.not())
                }
            }
            Mark::Turn(thread) => self.is_served(thread),
            Mark::Heard(thread) => {
                let mut is_alive = |thread| self.rests_where(thread, |_, it| it.resume.is_some());
                let cannot =
                    is_alive(thread).implies(&Term::any(machine.children(thread).map(is_alive)));
                let is_offered = self.thread_is(thread, Question::Offered);
                is_offered.choose(&self.is_served(thread), &cannot)
            }
            Mark::Takes(thread) => self.thread_is(thread, Question::Idle),
            Mark::Awake(thread) => self.is_awake(thread),
            Mark::Outside(thread, node) => self.stays(Stay::Inside(thread, node)).not(),
            Mark::False(code) => self.holds(code).not(),
            Mark::GoesOn(..) | Mark::Round(..) | Mark::Starts(..) | Mark::Host => {
                Term::truth(false)
            }
        }
    }

    fn is_awake(&mut self, thread: usize) -> Term {
        let below = Term::any(
            self.machine
                .children(thread)
                .map(|child| self.is_awake(child)),
        );
        self.thread_is(thread, Question::Offered).or(&below)
    }

    /// As [`gdt_automata::machine::Fairness::of_step`], at the step's end.
    fn step_has(&mut self, mark: MarkId, mover: Mover) -> Term {
        let Mover::Member(member) = mover else {
            return Term::truth(false);
        };
        let (machine, own) = (self.machine, &self.machine.members[member]);
        let by = |test: &dyn Fn(usize) -> bool| {
            let threads = own.threads.iter().filter(|&&thread| test(thread));
            Term::any(threads.map(|thread| match own.is_threaded() {
                true => Term::flag(format!("(actor == {thread})")),
                false => Term::truth(true),
            }))
        };
        let mark = self.fairness.marks()[mark];
        let event = self.event_of(mark).filter(|event| event.0 == member);
        let bit = self.noted_events().iter().position(|it| Some(*it) == event);
        let noted = bit.map_or(Term::truth(false), |bit| {
            Term::flag(format!("noted[{bit}]"))
        });
        match mark {
            Mark::Served(whose) => by(&|_| whose == member),
            Mark::Turn(it) | Mark::Heard(it) | Mark::Takes(it) => by(&|thread| thread == it),
            Mark::GoesOn(whose, behaviour) if whose == member => {
                let works = by(&|thread| machine.threads[thread].working_for() == Some(behaviour));
                works.and(&self.holds(&own.behaviours[behaviour].unsuspended))
            }
            Mark::Round(it, _) => by(&|thread| thread == it).and(&noted),
            Mark::Starts(..) => noted,
            _ => Term::truth(false),
        }
    }

    /// Without properties, fairness matters only while a run is where `faults` looks for cycles.
    fn is_watched(&mut self) -> Term {
        let stays = self.fairness.suspects.iter().map(|it| self.stays(it.stay));
        Term::any(Vec::from_iter(stays)).or(&Term::truth(!self.watches.is_empty()))
    }

    /// Ends a step.
    pub(super) fn tick(&mut self, mover: Mover) {
        let mut statements = Vec::new();
        if self.needs_fairness() {
            self.count(mover, &mut statements);
        }
        if let Mover::Member(member) = mover {
            let events = self.noted_events().into_iter().enumerate();
            statements.extend(
                events
                    .filter(|it| it.1.0 == member)
                    .map(|it| format!("noted[{}] = 0;", it.0)),
            );
            statements.extend(
                self.machine.members[member]
                    .is_threaded()
                    .then(|| "actor = 0;".into()),
            );
        }
        self.out.straight(&statements);
    }

    fn count(&mut self, mover: Mover, statements: &mut Vec<String>) {
        let mut counts = self.is_watched();
        for (bit, mark) in self.watched_marks().into_iter().enumerate() {
            statements.push(format!(
                "last[{bit}] = {};",
                counts.and(&self.step_has(mark, mover))
            ));
        }
        if self.has_threads() {
            statements.push(format!("late = {};", Term::flag("late").and(&counts)));
            counts = Term::flag("late");
        }
        let (demands, mut met) = (self.demands(), Vec::new());
        let turn = Term::new("turn".into(), 0, demands.len() as i64);
        for (at, (if_ever, then)) in (0..).zip(demands) {
            let mut is_met = match mover {
                Mover::Clock => self.state_has(then),
                _ => self.step_has(then, mover),
            };
            if let Some(mark) = if_ever {
                let owed = Term::flag(format!("owed[{at}]"));
                let binds = Term::any([
                    owed.clone(),
                    self.step_has(mark, mover),
                    self.state_has(mark),
                ]);
                statements.push(format!(
                    "{owed} = {};",
                    Term::all([counts.clone(), binds, is_met.not()])
                ));
                is_met = owed.not();
            }
            met.push(turn.is(at).and(&is_met));
        }
        let goes_on = counts.and(&self.is_fair().not());
        statements.push(format!(
            "turn = ({} -> turn + {} : 0);",
            goes_on.bare(),
            Term::any(met)
        ));
    }

    pub(super) fn clock(&mut self) {
        self.open_process("time_passes", &Term::flag("started"));
        self.require_no_deadlock();
        self.require_no_stall();
        let mut forgotten =
            Vec::from_iter((0..self.probes.len()).map(|bit| format!("seen[{bit}] = 0;")));
        forgotten.extend((!self.probes.is_empty()).then(|| "instant = 0;".into()));
        self.out.straight(&forgotten);
        if self.needs_fairness() && self.has_threads() {
            self.out.line("if :: late = 1 :: skip fi;");
        }
        self.tick(Mover::Clock);
        self.out.line("skip;");
        self.close_process();
    }

    /// A member that has finished, or is refused, may be called any number of times.
    fn require_no_stall(&mut self) {
        for response in &self.machine.responses {
            let has_finished = self.rests_where(response.member, |_, it| it.resume.is_none());
            let stalls = has_finished.or(&self.ask(response.member, Question::Refused));
            let is_late = stalls.and(&self.holds(&response.is_owed));
            self.require(FaultKind::Response, response.span, &is_late.not());
        }
    }

    /// Of those who hold locks, it strikes out whoever has a way that the others do not block.
    fn require_no_deadlock(&mut self) {
        let (machine, lockers) = (self.machine, self.lockers());
        let Some(&first) = lockers.first() else {
            return;
        };
        let stuck = |member: usize| Term::flag(format!("stuck[{member}]"));
        self.out.open_step();
        for &member in &lockers {
            let threads = machine.members[member].threads.iter();
            let holds =
                Term::any(threads.map(|&at| self.rests_where(at, |_, it| !it.locks.is_empty())));
            self.out.line(format_args!("{} = {holds};", stuck(member)));
        }
        self.out.line("do");
        for &member in &lockers {
            let is_free = stuck(member).and(&self.ask(member, Question::Free));
            self.out.line(format_args!(
                ":: {} -> {} = 0",
                is_free.bare(),
                stuck(member)
            ));
        }
        self.out.line(":: else -> break");
        self.out.line("od;");
        let span = machine.design[machine.members[first].agent].name.span;
        self.require(
            FaultKind::Deadlock,
            span,
            &Term::any(lockers.into_iter().map(stuck)).not(),
        );
        self.out.close_step();
    }
}
