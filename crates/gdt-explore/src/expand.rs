//! One thread's part of a search: the successors of some states, while the store is only read.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use gdt_automata::machine::{End, Event, Fault, Gap, Stepper};
use gdt_core::design::NodeId;

use crate::search::{Place, Sighting, is_new};
use crate::space::{all_steps, at_some_reading};
use crate::store::{Store, same};
use crate::{Limit, Options, Space, StateId};

/// Words of successors that are looked up together.
const SIFTED: usize = 2048;
/// A run that has found more words than this drops its repeats.
const CROWDED: usize = 1 << 14;
/// What a batch may hold beside the store, however low the memory limit is.
const LEAST_SCRATCH_BYTES: usize = 1 << 27;

/// What a run of states led to.
#[derive(Default)]
pub(crate) struct Finds {
    pub unseen: Vec<u64>,
    pub sightings: Vec<Sighting>,
    pub gaps: BTreeSet<Gap>,
    pub transitions: u64,
    pub work: u64,
    pub failing_goals: Vec<NodeId>,
    pub failing_members: Vec<usize>,
    /// Some successors were dropped.
    pub cut: Option<Limit>,
}

/// What the threads share between two additions to the store.
pub(crate) struct Batch<'a, 'm> {
    space: &'a Space<'m>,
    options: &'a Options<'a>,
    /// How many more states the store may take, and why.
    room: (usize, Limit),
    /// Words in the finds of crowded runs.
    held: AtomicUsize,
}

struct Run<'a, 'm> {
    batch: &'a Batch<'a, 'm>,
    /// Successors that have not been looked up.
    pending: Vec<u64>,
    /// Words in `finds` after its repeats were last dropped.
    distinct: usize,
    finds: Finds,
}

impl<'a, 'm> Batch<'a, 'm> {
    pub fn new(space: &'a Space<'m>, options: &'a Options<'a>, room: (usize, Limit)) -> Self {
        let held = AtomicUsize::new(0);
        Self {
            space,
            options,
            room,
            held,
        }
    }

    pub fn expand(&self, stepper: &mut Stepper<'m>, states: Range<usize>) -> Finds {
        let mut run = Run {
            batch: self,
            pending: Vec::with_capacity(4 * states.len()),
            distinct: 0,
            finds: Finds::default(),
        };
        let before = stepper.work();
        stepper.limit_work(self.options.work_left(self.space.work));
        for state in states {
            if run.finds.cut.is_none() {
                run.expand(stepper, state as StateId);
            }
        }
        run.sift();
        run.finds.work = stepper.work() - before;
        run.finds
    }
}

impl<'m> Run<'_, 'm> {
    fn expand(&mut self, stepper: &mut Stepper<'m>, state: StateId) {
        let Space { layout, store, .. } = self.batch.space;
        let (source, mut refusals) = (store.get(state), 0);
        layout.unpack(source, stepper.words_mut());
        let flow = all_steps(stepper, &mut |stepper, end| {
            match end {
                End::Taken | End::Refused(_) if stepper.is_spent() => return Break(()),
                End::Taken if stepper.is_idle() => {}
                End::Taken => {
                    self.note_failures(stepper);
                    let start = self.pending.len();
                    source.iter().for_each(|&word| self.pending.push(word));
                    layout.update(stepper, &mut self.pending[start..]);
                    if same(&self.pending[start..], source) {
                        self.pending.truncate(start);
                    } else if start >= SIFTED {
                        self.sift();
                        if self.finds.cut.is_some() {
                            return Break(());
                        }
                    }
                }
                End::Refused(_) => refusals += 1,
                End::Fault(fault) => self.sight(fault, Place::Step(state)),
                End::Gap(_) if stepper.is_spent() => return Break(()),
                End::Gap(gap) => _ = self.finds.gaps.insert(gap),
            }
            Continue(())
        });
        if flow.is_continue()
            && refusals > 1
            && let Some((fault, _)) = at_some_reading(stepper, Stepper::deadlock)
        {
            self.sight(fault, Place::State(state));
        }
        if stepper.is_spent() {
            self.finds.cut = Some(Limit::Work);
        }
    }

    #[inline]
    fn note_failures(&mut self, stepper: &Stepper) {
        for event in stepper.events() {
            if matches!(event, Event::Failed(_) | Event::Ended(false)) {
                self.note_failure(*event, stepper.mover());
            }
        }
    }

    #[inline(never)]
    fn note_failure(&mut self, event: Event, mover: Option<usize>) {
        fn add<T: PartialEq>(all: &mut Vec<T>, one: T) {
            if !all.contains(&one) {
                all.push(one);
            }
        }
        match (event, mover) {
            (Event::Failed(goal), _) => add(&mut self.finds.failing_goals, goal),
            (_, member) => member
                .into_iter()
                .for_each(|it| add(&mut self.finds.failing_members, it)),
        }
    }

    #[cold]
    fn sight(&mut self, fault: Fault, place: Place) {
        let known = [&self.batch.space.sightings, &self.finds.sightings];
        if known.iter().all(|seen| is_new(seen, &fault)) {
            self.finds.sightings.push(Sighting { fault, place });
        }
    }

    fn sift(&mut self) {
        let Batch { space, options, .. } = self.batch;
        self.finds.transitions += (self.pending.len() / space.layout.width) as u64;
        space.store.sift(&self.pending, &mut self.finds.unseen);
        self.pending.clear();
        if self.finds.unseen.len() > CROWDED.max(2 * self.distinct) {
            self.drop_repeats();
        }
        if options.is_late() {
            self.finds.cut = Some(Limit::Time);
        }
    }

    /// A few states can have very many successors, so this is also where a run meets a limit.
    fn drop_repeats(&mut self) {
        let Batch {
            space,
            options,
            room,
            held,
        } = self.batch;
        let mut distinct = Store::new(space.layout.width);
        let fits = distinct.extend(&self.finds.unseen, room.0);
        self.finds.unseen = distinct.into_states();
        let more = self.finds.unseen.len().saturating_sub(self.distinct);
        self.distinct += more;
        let bytes = (held.fetch_add(more, Ordering::Relaxed) + more) * size_of::<u64>();
        if !fits {
            self.finds.cut = Some(room.1);
        } else if bytes > LEAST_SCRATCH_BYTES.max(options.max_memory / 4) {
            self.finds.cut = Some(Limit::Memory(options.max_memory));
        }
    }
}
