//! The choices of control: a thread, an arm, a child or a picked value.

use std::ops::ControlFlow::{self, Continue};

use fastrand::Rng;
use gdt_core::design::NodeId;
use gdt_core::fault::FaultKind;
use smallvec::SmallVec;

use super::formula::{Code, Domain, Found, Slot, Sort, Unknown, Word};
use super::{Actor, End, Event, Gap, OpId, Pick, Stepper, Visit};

/// Resolves what a design leaves open.
pub enum Chooser {
    /// Takes each way in turn.
    All,
    /// Takes the ways of control in a random order, with one random outcome or value for each.
    Random(Rng),
    /// Takes the way that was recorded, if the design allows it.
    Script(Script),
    /// As `All`, but a step counts as taken when its action starts. Nothing is performed,
    /// and the host does nothing.
    Probe,
}

/// One recorded step, or initial state.
#[derive(Clone, Debug, Default)]
pub struct Script {
    /// For a member with a scheduler.
    pub actor: Option<Actor>,
    /// The position of each arm and child, and each picked value, in order.
    pub choices: Vec<Word>,
    /// `None` if the action had no outcome, or there was none.
    pub succeeded: Option<bool>,
    /// Variables' slots and their new values.
    pub values: Vec<(Slot, Word)>,
    /// For a controller's log, which names no choice and no actor, so that each is taken: the slots
    /// that it does not show, in order. They get any values that fit.
    pub hidden: Option<Vec<Slot>>,
}

impl Actor {
    pub fn is_host(self) -> bool {
        matches!(self, Actor::HostSuspends | Actor::HostAborts(_))
    }
}

impl<'m> Stepper<'m> {
    /// Whether the way being visited is the script's: by its actor, and no mere look at an action that ends.
    pub fn follows(&self, script: &Script, end: End) -> bool {
        let performed = || (self.events.iter()).any(|it| matches!(it, Event::Performed(_)));
        self.actor() == script.actor
            && (end != End::Taken || script.succeeded.is_none() || performed())
    }

    /// Keeps and orders the options that the chooser takes.
    #[inline(always)]
    fn arrange(&mut self, options: &mut SmallVec<[Word; 8]>) {
        if !matches!(self.chooser, Chooser::All) {
            self.rearrange(options);
        }
    }

    #[inline(never)]
    fn rearrange(&mut self, options: &mut SmallVec<[Word; 8]>) {
        match &mut self.chooser {
            Chooser::All | Chooser::Probe => {}
            Chooser::Random(random) => random.shuffle(options),
            Chooser::Script(script) if script.hidden.is_some() => {}
            Chooser::Script(_) => {
                let wanted = self.scripted_choice();
                options.retain(|option| Some(*option) == wanted);
            }
        }
    }

    fn scripted_choice(&self) -> Option<Word> {
        let Chooser::Script(script) = &self.chooser else {
            return None;
        };
        let is_choice = |event: &&Event| matches!(event, Event::Chose(..) | Event::Picked(..));
        script
            .choices
            .get(self.events.iter().filter(is_choice).count())
            .copied()
    }

    pub(super) fn case(
        &mut self,
        arms: &[(Option<Code>, OpId)],
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        let case = node.expect("a case is a node");
        let mut options = SmallVec::new();
        for (position, (guard, _)) in (0..).zip(arms) {
            if guard
                .as_ref()
                .map_or(options.is_empty(), |guard| self.frame.holds(guard))
            {
                options.push(position);
            }
        }
        if let Some(trouble) = self.frame.take_trouble() {
            return visit(self, self.end_of(trouble, node));
        }
        if options.is_empty() {
            let span = self.machine.design[case].span;
            return visit(self, End::Fault(self.fault(FaultKind::Case, span, node)));
        }
        self.arrange(&mut options);
        let mark = self.mark();
        for &position in &options {
            self.back_to(mark);
            self.events.push(Event::Chose(case, position as u32));
            self.follow(arms[position as usize].1, visit)?;
        }
        Continue(())
    }

    pub(super) fn offer(
        &mut self,
        ways: &[(Code, Actor, OpId)],
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        let open = ways.iter().filter(|way| self.frame.holds(&way.0));
        let mut open: SmallVec<[_; 8]> = open.map(|way| (way.1, way.2)).collect();
        if let Some(trouble) = self.frame.take_trouble() {
            return visit(self, self.end_of(trouble, None));
        }
        let is_thread = |actor: Actor| matches!(actor, Actor::Thread(_));
        if !open.iter().any(|way| is_thread(way.0)) {
            visit(self, End::Taken)?;
        }
        let scheduler = self.mover.map(Actor::Thread);
        match &mut self.chooser {
            Chooser::All => {}
            Chooser::Probe => open.retain(|way| !way.0.is_host()),
            Chooser::Random(random) => {
                // A host that interrupted whenever it could would let no goal get anywhere.
                open.retain(|way| !way.0.is_host() || random.u8(..8) == 0);
                random.shuffle(&mut open);
                // Nor would time that always ran out, so it mostly does when nothing else happens.
                open.sort_by_cached_key(|way| {
                    matches!(way.0, Actor::Timeout(_)) && random.u8(..8) != 0
                });
            }
            Chooser::Script(script) if script.hidden.is_some() => {}
            Chooser::Script(script) => {
                open.retain(|way| [script.actor, scheduler].contains(&Some(way.0)))
            }
        }
        let mark = self.mark();
        for &(actor, next) in &open {
            self.back_to(mark);
            self.events.push(Event::Turn(actor));
            self.follow(next, visit)?;
        }
        Continue(())
    }

    pub(super) fn choose_child(
        &mut self,
        first: Slot,
        children: &[OpId],
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        let done = &self.frame.words[first as usize..][..children.len()];
        let left = (0..).zip(done).filter(|(_, done)| **done == 0);
        let mut options = left.map(|(position, _)| position).collect();
        self.arrange(&mut options);
        let mark = self.mark();
        for &position in &options {
            self.back_to(mark);
            self.set(first + position as Slot, 1);
            self.events.push(Event::Chose(
                node.expect("a group is a node"),
                position as u32,
            ));
            self.follow(children[position as usize], visit)?;
        }
        Continue(())
    }

    pub(super) fn pick(
        &mut self,
        pick: &Pick,
        node: Option<NodeId>,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        let span = self.machine.design[pick.binder].name.span;
        let domain = match self.machine.domains[pick.slot as usize].sort {
            Sort::Real => Domain::REAL,
            _ => Domain::range(self.frame.eval(&pick.low), self.frame.eval(&pick.high)),
        };
        let unknown = [Unknown::new(pick.slot, domain)];
        self.set(pick.slot, 0);
        let mut trouble = self.frame.take_trouble();
        if trouble.is_none() && pick.condition.can_fail() {
            trouble = self.frame.find_trouble(&pick.condition, &unknown, span);
        }
        if let Some(trouble) = trouble {
            return visit(self, self.end_of(trouble, node));
        }
        let (options, complete) = self.pickable(pick, unknown[0]);
        if !complete {
            visit(self, End::Gap(Gap::TooManyValues(span)))?;
        } else if options.is_empty() {
            return self.follow(pick.none, visit);
        }
        let mark = self.mark();
        for &value in &options {
            self.back_to(mark);
            self.set(pick.slot, value);
            self.events
                .push(Event::Picked(node.expect("a pick is a node"), value));
            self.follow(pick.found, visit)?;
        }
        Continue(())
    }

    /// The values that the chooser takes, and whether that is all that it should.
    fn pickable(&mut self, pick: &Pick, unknown: Unknown) -> (SmallVec<[Word; 8]>, bool) {
        const MOST_SHUFFLED: u64 = 1 << 12;
        let (slot, mut options) = (pick.slot as usize, SmallVec::new());
        let few = unknown
            .domain
            .count()
            .is_some_and(|count| count <= MOST_SHUFFLED);
        let wanted = self.scripted_choice();
        let found = match &mut self.chooser {
            Chooser::Random(random) if !few => {
                self.frame.sample(&pick.condition, &[unknown], random)
            }
            Chooser::Script(Script { hidden: None, .. }) => {
                let fits = |&value: &Word| self.machine.numbers.contains(unknown.domain, value);
                self.frame.words[slot] = wanted.unwrap_or_default();
                if wanted.filter(fits).is_none() || self.frame.checked(&pick.condition) != Ok(1) {
                    return (
                        options,
                        self.frame.find(&pick.condition, &[unknown]) == Found::No,
                    );
                }
                Found::Yes
            }
            _ => {
                let complete = self.frame.list(&pick.condition, &[unknown], &mut |frame| {
                    options.push(frame.words[slot]);
                    true
                });
                self.arrange(&mut options);
                return (options, complete);
            }
        };
        options.extend((found == Found::Yes).then(|| self.frame.words[slot]));
        (options, found != Found::Unsettled)
    }
}
