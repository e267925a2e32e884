//! States and steps that random runs of the system reach.

use std::collections::BTreeSet;
use std::rc::Rc;

use gdt_core::logic::{Op, Sort};
use rustc_hash::FxHashSet;

use super::evaluator::Evaluator;
use super::state::{State, Step, fingerprint};
use crate::system::{Role, System, Transition, VariableId};

const MOST_CELLS: usize = 2048;
const FARTHEST: i64 = 400;
const LONGEST_WALK: usize = 400;
/// A walk ends after so many tries in a row that change nothing.
const PATIENCE: usize = 24;

#[derive(Clone, Default)]
pub struct Samples {
    pub states: Vec<Rc<State>>,
    pub steps: Vec<Step>,
    /// The states of runs that take the first way of each choice, and of those that take the last.
    pub biased: [Vec<Rc<State>>; 2],
    seen: FxHashSet<u64>,
    shapes: FxHashSet<u64>,
}

/// The cells that are not outputs.
fn essence<'a>(system: &'a System, state: &'a State) -> impl Iterator<Item = f64> + 'a {
    let ids = (0..system.variables.len()).filter(|&id| system.variables[id].role != Role::Output);
    ids.flat_map(|id| &state.cells[state.layout.cells(id)])
        .copied()
}

impl Samples {
    /// Walks from random initial states, until that has cost about so much evaluation. Some have
    /// parameters just beyond the design's `constants`.
    pub fn gather(
        &mut self,
        system: &System,
        evaluator: &mut Evaluator,
        constants: &BTreeSet<i64>,
        work: u64,
        most: usize,
    ) {
        let (until, mut stale) = (evaluator.work + work, 0);
        let far = constants
            .iter()
            .map(|it| it.saturating_abs())
            .filter(|it| (12..=FARTHEST).contains(it));
        let far = Vec::from_iter(far);
        while evaluator.work < until && self.states.len() < most && stale < 200 {
            let (known, random) = (self.states.len(), &mut evaluator.dice.random);
            let far = random.choice(&far).filter(|_| random.u8(..5) == 0).copied();
            // Many short walks show more of the parameters, and a few long ones of the end.
            let steps = far.map_or(LONGEST_WALK >> [0, 2, 3, 3][random.usize(..4)], |it| {
                16 * it as usize
            });
            let bias = [Some(false), Some(true), None, None, None][random.usize(..5)];
            if let Some(state) = any_start(system, evaluator, far) {
                self.walk(system, evaluator, state, steps, bias);
                stale += 4;
            }
            stale = if self.states.len() > known {
                0
            } else {
                stale + 1
            };
        }
    }

    fn add(&mut self, system: &System, state: &Rc<State>) -> u64 {
        let key = fingerprint(essence(system, state));
        if self.seen.insert(key) {
            self.states.push(Rc::clone(state));
        }
        key
    }

    /// Adds the state, and those of a random run from it. Far into the run, it adds only some.
    pub fn walk(
        &mut self,
        system: &System,
        evaluator: &mut Evaluator,
        mut state: Rc<State>,
        steps: usize,
        bias: Option<bool>,
    ) {
        let movers = Vec::from_iter(
            system.transitions[1..].chunk_by(|a, b| a.process.is_some() && a.process == b.process),
        );
        // Some walks let one member run far ahead of the others.
        let loyalty = [0.0, 0.5, 0.85][evaluator.dice.random.usize(..3)];
        let (mut key, mut mover, mut member) = (self.add(system, &state), 0, None);
        let (mut taken, mut idle) = (0, 0);
        let (choices, mut visited) = (evaluator.dice.biased, vec![Rc::clone(&state)]);
        while taken < steps && idle < PATIENCE + 4 * movers.len() {
            let random = &mut evaluator.dice.random;
            if idle > 0 || taken == 0 || random.f32() >= loyalty {
                (mover, member) = (random.usize(..movers.len()), None);
            }
            evaluator.dice.calm = [0.0, 0.5, 0.85][evaluator.dice.random.usize(..3)];
            idle += 1;
            // The way that a bias asks for may be shut.
            let mut biases = bias.map(Some).into_iter().chain([None]);
            let next = biases.find_map(|bias| {
                any_step(system, evaluator, &state, movers[mover], &mut member, bias)
            });
            let Some(next) = next else {
                continue;
            };
            let new = fingerprint(essence(system, &next));
            if taken < LONGEST_WALK / 4
                || taken % 11 == 0
                || self.shapes.insert(shape(system, &state, &next))
            {
                let step = fingerprint(next.cells.iter().copied()) ^ key.rotate_left(17);
                if self.seen.insert(step) {
                    self.steps.push([Rc::clone(&state), Rc::clone(&next)]);
                }
                self.add(system, &next);
                visited.extend((new != key).then(|| Rc::clone(&next)));
            }
            if new != key {
                (key, state, taken, idle) = (new, next, taken + 1, 0);
            }
        }
        self.add(system, &state);
        if let Some(bias) = bias.filter(|_| evaluator.dice.biased > choices) {
            self.biased[usize::from(bias)].extend(visited);
        }
    }
}

/// A step by one of a mover's transitions. For a whole family, `member` is the id or becomes one.
fn any_step(
    system: &System,
    evaluator: &mut Evaluator,
    state: &Rc<State>,
    transitions: &[Transition],
    member: &mut Option<f64>,
    bias: Option<bool>,
) -> Option<Rc<State>> {
    let terms = &system.lowering.terms;
    evaluator.visit(state);
    if let Some(process) = transitions[0].process.map(|at| &system.processes[at])
        && let (Some(_), Some(id)) = (process.ids, process.id)
        && let Op::Apply(symbol) = *terms.op(id)
    {
        let id = *member.get_or_insert_with(|| evaluator.value(terms, id));
        evaluator.choose(symbol, id);
    }
    evaluator.dice.bias = bias;
    let possible = transitions
        .iter()
        .find(|it| evaluator.holds(terms, it.taken));
    let next = possible.and_then(|it| successor(system, evaluator, state, &it.updates));
    evaluator.dice.bias = None;
    next
}

/// The parameters, and which cells a step raises and lowers. A new one is worth keeping.
fn shape(system: &System, before: &State, after: &State) -> u64 {
    let is_parameter = |&id: &usize| matches!(system.variables[id].role, Role::Parameter(_));
    let parameters = (0..system.variables.len())
        .filter(is_parameter)
        .flat_map(|id| before.layout.cells(id));
    let pairs = essence(system, before).zip(essence(system, after));
    let changes = pairs.map(|(old, new)| f64::from(i8::from(new > old) - i8::from(new < old)));
    fingerprint(parameters.map(|at| before.cells[at]).chain(changes))
}

fn successor(
    system: &System,
    evaluator: &mut Evaluator,
    state: &State,
    updates: &crate::system::Updates,
) -> Option<Rc<State>> {
    let mut next = state.clone();
    for (&variable, &value) in updates {
        for position in state.layout.cells(variable) {
            let indices = state.layout.indices(variable, position);
            let value = evaluator.cell(&system.lowering.terms, value, &indices);
            next.cells[position] = Some(value).filter(|it| !it.is_nan())?;
        }
    }
    evaluator.work += next.cells.len() as u64;
    Some(Rc::new(next))
}

/// Whether the variable decides the size of an array or a family.
fn is_size(system: &System, id: VariableId) -> bool {
    let (terms, symbol) = (&system.lowering.terms, system.variables[id].symbol);
    let mut ranges = system.variables.iter().flat_map(|it| &it.indices);
    ranges.any(|range| terms.mentions(range.low, symbol) || terms.mentions(range.high, symbol))
}

fn any_start(system: &System, evaluator: &mut Evaluator, far: Option<i64>) -> Option<Rc<State>> {
    let terms = &system.lowering.terms;
    let reach = [2, 5, 12, 25][evaluator.dice.random.usize(..4)];
    let largest = [3, 4, 4, 4, 5, 7][evaluator.dice.random.usize(..6)];
    let mut scalars = vec![0.0; system.variables.len()];
    for (id, variable) in system.variables.iter().enumerate() {
        if matches!(variable.role, Role::Parameter(_)) && variable.indices.is_empty() {
            evaluator.layout(system, |id| scalars[id]);
            let mut bounds = variable
                .bounds
                .map(|it| it.map_or(f64::NAN, |it| evaluator.value(terms, it)));
            if variable.sort == Sort::Int && is_size(system, id) {
                bounds = [
                    bounds[0].max(0.0),
                    bounds[1].min(bounds[0].max(f64::from(largest))),
                ];
            }
            // The far end of a wide range makes for runs that never finish.
            let reach = far.map_or(reach, |far| far + far / 2);
            bounds[1] = bounds[1].min(bounds[0].max(0.0) + 2.0 * reach as f64 + 7.0);
            evaluator.dice.reach = reach.max(4);
            scalars[id] = evaluator.dice.roll(variable.sort, bounds, f64::NAN);
        }
    }
    let layout = Rc::new(evaluator.layout(system, |id| scalars[id])?);
    if layout.size > MOST_CELLS {
        evaluator.work += MOST_CELLS as u64;
        return None;
    }
    evaluator.dice.reach = reach;
    for _ in 0..8 {
        let mut cells = Vec::with_capacity(layout.size);
        for (id, variable) in system.variables.iter().enumerate() {
            let bounds = variable
                .bounds
                .map(|it| it.map_or(f64::NAN, |it| evaluator.value(terms, it)));
            let is_chosen =
                matches!(variable.role, Role::Parameter(_)) && variable.indices.is_empty();
            for _ in layout.cells(id) {
                cells.push(if is_chosen {
                    scalars[id]
                } else {
                    evaluator.dice.roll(variable.sort, bounds, f64::NAN)
                });
            }
        }
        let any = Rc::new(State {
            layout: Rc::clone(&layout),
            cells,
        });
        evaluator.visit(&any);
        evaluator.work += layout.size as u64;
        if !system
            .axioms
            .iter()
            .all(|&axiom| evaluator.holds(terms, axiom))
        {
            return None;
        }
        if evaluator.holds(terms, system.transitions[0].taken) {
            evaluator.dice.reach = reach.min(5);
            return successor(system, evaluator, &any, &system.transitions[0].updates);
        }
    }
    None
}
