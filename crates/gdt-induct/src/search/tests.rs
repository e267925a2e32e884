//! The transition system has the machine's steps: along random runs of random designs, each has the
//! same successors, refusals and faults as the other. A window lists the system's.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use fastrand::Rng;
use gdt_automata::automaton::PointId;
use gdt_automata::instance::Instance;
use gdt_automata::machine::{Chooser, End, Machine, Stepper};
use gdt_core::design::Design;
use gdt_core::logic::{Sort, Symbol, Term};
use gdt_oracle::generate::{CELLS, EVERYDAY, FIELD, HANDSHAKE, REACTIVE, SINGLE, TEAM};
use gdt_smt::Solver;

use super::evaluator::Evaluator;
use super::state::State;
use super::window::{Reply, Window};
use crate::formula::{but_not, is_among};
use crate::system::{Relation, Role, System};

const STEPS: usize = 14;
const MOST_SUCCESSORS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mover {
    Start,
    World,
    Member(usize),
}

/// What a run shows of a step: whether it was refused, the variables, and where each thread rests.
type Seen = (bool, Vec<i64>, Vec<Option<PointId>>);
type Frame = Vec<i64>;

/// The machine's steps from some states.
#[derive(Default)]
struct Steps {
    successors: BTreeMap<Seen, BTreeSet<Frame>>,
    has_fault: bool,
    is_partial: bool,
}

fn steps(machine: &Machine, frames: &BTreeSet<Frame>, mover: Mover) -> Steps {
    let (mut steps, mut stepper) = (Steps::default(), Stepper::new(machine, Chooser::All));
    let see = |stepper: &Stepper, is_refused| {
        let values = machine
            .lasting_slots()
            .map(|it| stepper.words()[it as usize]);
        let rests = (0..machine.threads.len()).map(|thread| stepper.rest(thread).point);
        (is_refused, values.collect(), rests.collect())
    };
    for frame in frames {
        stepper.words_mut().copy_from_slice(frame);
        let (before, mut count) = (see(&stepper, true), 0);
        if matches!(mover, Mover::Member(member) if stepper.rest(member).resume.is_none()) {
            (steps.successors.entry(see(&stepper, false)).or_default()).insert(frame.clone());
        }
        let visit = &mut |stepper: &mut Stepper, end: End| {
            let mut add = |seen, frame| _ = steps.successors.entry(seen).or_default().insert(frame);
            match end {
                End::Taken => add(see(stepper, false), stepper.words().to_vec()),
                End::Refused(_) => add(before.clone(), frame.clone()),
                End::Fault(_) => steps.has_fault = true,
                End::Gap(_) => steps.is_partial = true,
            }
            count += 1;
            steps.is_partial |= count > MOST_SUCCESSORS;
            if count > MOST_SUCCESSORS {
                Break(())
            } else {
                Continue(())
            }
        };
        let _ = match mover {
            Mover::Start => stepper.start(&[], visit),
            Mover::World => stepper.move_world(visit),
            Mover::Member(member) => stepper.step(member, visit),
        };
    }
    steps
}

struct Pair<'a, 'd> {
    machine: &'a Machine<'d>,
    system: System<'d>,
    relation: Relation,
    window: Window<'a>,
    evaluator: Evaluator,
}

impl Pair<'_, '_> {
    fn ask(&mut self, facts: &[Term]) -> Option<Rc<State>> {
        let all = self.system.terms().and(facts.iter().copied());
        let switch = self.window.switch(self.system.terms(), all);
        let reply = self
            .window
            .ask(&self.system, &mut self.evaluator, &[switch]);
        self.window.retire(self.system.terms(), switch);
        match reply {
            Reply::Possible(_, [_, after]) => Some(after),
            Reply::Impossible(_) => None,
            Reply::Unknown => panic!("the solver cannot decide a step"),
        }
    }

    fn cell_is(&mut self, symbol: Symbol, indices: &[i64], value: i64) -> Term {
        let terms = self.system.terms();
        let indices = Vec::from_iter(indices.iter().map(|&it| terms.int(it)));
        let cell = terms.apply(symbol, &indices);
        let value = match terms.sort(cell) {
            Sort::Bool => gdt_core::logic::Terms::bool(value != 0),
            Sort::Int | Sort::Real => terms.int(value),
        };
        terms.eq(cell, value)
    }

    /// That the state before the step is this one or, with `next`, the state after it.
    fn state_is(&mut self, state: &State, next: bool) -> Term {
        let mut cells = Vec::new();
        for (id, variable) in self.system.variables.clone().iter().enumerate() {
            for position in state
                .layout
                .cells(id)
                .filter(|_| variable.role != Role::Output)
            {
                let indices = Vec::from_iter(
                    state
                        .layout
                        .indices(id, position)
                        .iter()
                        .map(|&it| it as i64),
                );
                let symbol = if next { variable.next } else { variable.symbol };
                cells.push(self.cell_is(symbol, &indices, state.cells[position] as i64));
            }
        }
        self.system.terms().and(cells)
    }

    /// A member's process, and its index there.
    fn process(&self, member: usize) -> (usize, Vec<i64>) {
        let member = &self.machine.members[member];
        let mut processes = self.system.processes.iter();
        let at = processes
            .position(|it| it.name == member.name || it.agent == member.agent && it.ids.is_some());
        let id = member
            .id
            .as_ref()
            .filter(|_| self.system.processes[at.unwrap()].ids.is_some());
        (
            at.unwrap(),
            id.map_or(Vec::new(), |id| self.machine.words(id).unwrap()),
        )
    }

    fn moves(&mut self, mover: Mover) -> Term {
        let (selector, transitions) = (self.system.selector, &self.system.transitions);
        let own = (0..transitions.len()).filter(|&at| match mover {
            Mover::Start => at == 0,
            Mover::World => transitions[at].name == "the world moves",
            Mover::Member(member) => transitions[at].process == Some(self.process(member).0),
        });
        let own = Vec::from_iter(own);
        let mut parts = vec![is_among(self.system.terms(), selector, own)];
        if let Mover::Member(member) = mover
            && let (process, index) = self.process(member)
            && let Some((id, &index)) = self.system.processes[process].id.zip(index.first())
        {
            let index = self.system.terms().int(index);
            parts.push(self.system.terms().eq(id, index));
        }
        self.system.terms().and(parts)
    }

    fn shows(&mut self, (is_refused, values, rests): &Seen) -> Term {
        let (machine, mut values) = (self.machine, values.iter());
        let refused = self
            .system
            .variables
            .iter()
            .find(|it| it.name.starts_with("#refused"));
        let mut parts = vec![self.cell_is(refused.unwrap().next, &[], i64::from(*is_refused))];
        for variable in machine.variables.iter().filter(|it| !it.is_local) {
            let (process, id) = variable.member.map(|it| self.process(it)).unzip();
            let own = self
                .system
                .find(process, Role::Declared(variable.id))
                .unwrap();
            let (mut cells, mut shape) = (vec![id.unwrap_or_default()], &variable.shape);
            while let gdt_automata::instance::Shape::Array(array) = shape {
                for index in &array.indices {
                    let all = Vec::from_iter(
                        (0..index.count().unwrap())
                            .map(|it| machine.words(&index.nth(it)).unwrap()),
                    );
                    cells = cells
                        .iter()
                        .flat_map(|cell| all.iter().map(move |it| [&cell[..], it].concat()))
                        .collect();
                }
                shape = &array.cell;
            }
            for cell in cells {
                parts.push(self.cell_is(
                    self.system.variables[own].next,
                    &cell,
                    *values.next().unwrap(),
                ));
            }
        }
        for (at, member) in machine.members.iter().enumerate() {
            let (process, id) = self.process(at);
            for (own, &thread) in member.threads.iter().enumerate() {
                let control = self.system.find(Some(process), Role::Control(own)).unwrap();
                let (symbol, code) = (
                    self.system.variables[control].next,
                    self.system.processes[process].code.clone(),
                );
                let alike = (0..)
                    .zip(&code.rests[own])
                    .filter(|it| it.1.map(|site| site.point) == rests[thread]);
                let each =
                    Vec::from_iter(alike.map(|(position, _)| self.cell_is(symbol, &id, position)));
                parts.push(self.system.terms().or(each));
            }
        }
        self.system.terms().and(parts)
    }

    /// Holds one mover's steps to the machine's, and returns those.
    fn compare(
        &mut self,
        frames: &BTreeSet<Frame>,
        from: Term,
        mover: Mover,
        random: &mut Rng,
    ) -> Steps {
        let (steps, moves) = (steps(self.machine, frames, mover), self.moves(mover));
        let faulty = self
            .system
            .picked(|terms, it| terms.or(it.faults.iter().map(|it| it.when)));
        let has_fault = self.ask(&[from, moves, faulty]).is_some();
        assert!(
            has_fault == steps.has_fault || has_fault && steps.is_partial,
            "{mover:?}: the system has a fault: {has_fault}"
        );
        let mut shown = Vec::from_iter(steps.successors.keys().map(|it| (self.shows(it), it)));
        // Where some outcomes are faults, the machine takes none.
        if !steps.is_partial && !has_fault {
            let known = self.system.terms().or(shown.iter().map(|it| it.0));
            let other = but_not(self.system.terms(), self.relation.taken, known);
            let extra = self.ask(&[from, moves, other]).map(|it| it.cells.clone());
            assert_eq!(extra, None, "{mover:?}: a step that the machine has not");
        }
        random.shuffle(&mut shown);
        for (shows, seen) in shown.into_iter().take(4) {
            let found = self.ask(&[from, moves, self.relation.taken, shows]);
            assert!(found.is_some(), "{mover:?}: no step to {seen:?}");
        }
        steps
    }

    /// Returns how many steps it has followed.
    fn walk(&mut self, mut from: Term, random: &mut Rng) -> usize {
        let machine = self.machine;
        let mut frames = BTreeSet::from([Stepper::new(machine, Chooser::All).words().to_vec()]);
        let mut movers = vec![Mover::Start];
        for step in 0..STEPS {
            let mut options = Vec::new();
            for &mover in &movers {
                let all = self
                    .compare(&frames, from, mover, random)
                    .successors
                    .into_iter();
                // An initial state may be the very one that a new stepper holds.
                let moving = all.filter(|it| step == 0 || it.1 != frames);
                let moving = Vec::from_iter(moving.map(|it| (mover, it)));
                options.extend(random.choice(moving));
            }
            let Some((mover, (seen, next))) = random.choice(options) else {
                return step;
            };
            let mut facts = vec![
                from,
                self.moves(mover),
                self.relation.taken,
                self.shows(&seen),
            ];
            let mut states = Vec::new();
            while let Some(state) = self.ask(&facts) {
                let again = self.state_is(&state, true);
                facts.push(self.system.terms().not(again));
                states.push(self.state_is(&state, false));
            }
            (frames, from) = (next, self.system.terms().or(states));
            let mut stepper = Stepper::new(machine, Chooser::All);
            stepper.words_mut().copy_from_slice(frames.first().unwrap());
            if stepper.deadlock().is_some() {
                let stepping = self.system.terms().not(self.relation.starting);
                assert!(
                    self.ask(&[from, stepping, self.system.deadlock]).is_some(),
                    "no deadlock"
                );
            }
            movers = (0..machine.members.len())
                .map(Mover::Member)
                .chain([Mover::World])
                .collect();
        }
        STEPS
    }
}

fn compare(design: &Design, solver: &Solver, seed: u64) -> usize {
    let Some(machine) = Instance::new(design)
        .ok()
        .and_then(|it| Machine::new(design, it).ok())
    else {
        return 0;
    };
    let mut system = System::new(design).unwrap();
    let mut parameters = Vec::new();
    for id in design.param_ids() {
        let value = system
            .lowering
            .literal(&machine.instance.param(design, id).unwrap(), &design[id].ty);
        let param = system.lowering.param(id);
        parameters.push(system.lowering.equal(param, value, &design[id].ty));
    }
    let (start, relation) = (system.terms().and(parameters), system.relation());
    let mut pair = Pair {
        window: Window::new(&mut system, &relation, solver, 6).unwrap(),
        evaluator: Evaluator::new(&system),
        machine: &machine,
        system,
        relation,
    };
    pair.walk(start, &mut Rng::with_seed(seed))
}

/// Names the design if a comparison fails.
struct Blame<'a>(&'a str);

impl Drop for Blame<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}

fn on_a_large_stack(test: impl FnOnce(&Solver) + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(gdt_core::limits::STACK_BYTES);
    let test = || test(&Solver::find(gdt_smt::Options::default()).unwrap());
    thread.spawn(test).unwrap().join().unwrap();
}

#[test]
fn random_designs_have_the_steps_of_the_machine() {
    on_a_large_stack(|solver| {
        let setting =
            |name, default| std::env::var(name).map_or(default, |it: String| it.parse().unwrap());
        let (first, mut followed) = (setting("GDT_SEED", 0), 0);
        for seed in first..first + 8 * setting("GDT_SCALE", 1) {
            for mix in [
                &SINGLE, &EVERYDAY, &TEAM, &HANDSHAKE, &FIELD, &REACTIVE, &CELLS,
            ] {
                let mut original = mix.original(seed);
                for sample in [original.variant(), original.sample] {
                    let _blame = Blame(&sample.text);
                    followed += compare(&sample.design, solver, seed);
                }
            }
        }
        assert!(followed > 400, "only {followed} steps were followed");
    });
}

#[test]
fn every_op_has_the_steps_of_the_machine() {
    on_a_large_stack(|solver| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/cases/");
        for kind in ["single", "team", "field", "reactive"] {
            for file in std::fs::read_dir(format!("{folder}{kind}")).unwrap() {
                let path = file.unwrap().path();
                if path.is_dir() {
                    continue;
                }
                let text = std::fs::read_to_string(path).unwrap();
                let (design, _blame) = (gdt_oracle::load(&text).unwrap(), Blame(&text));
                // A machine's word for a real is no number.
                if !text.contains("real") {
                    compare(&design, solver, 0);
                }
            }
        }
    });
}

/// A walk through a larger design seldom comes to these.
#[test]
fn so_have_a_case_with_no_arm_and_a_group_that_runs_again() {
    on_a_large_stack(|solver| {
        for text in [
            "agent A { var x: 0..1 = 0; behaviour { case { x == 1 => skip; } } }",
            "agent A { var x: bool; behaviour { trigger true; and { x := true; x := false; } } }",
        ] {
            let (design, _blame) = (gdt_oracle::load(text).unwrap(), Blame(text));
            compare(&design, solver, 0);
        }
    });
}
