//! Slicing for faults: the variables whose values decide none.
//!
//! Such a variable is read only to assign to others like it, by assignments that can neither be
//! undefined nor leave their types. States that differ only there have the same steps and faults.

use gdt_automata::machine::formula::{Code, Domain, Op, Place};
use gdt_automata::machine::{Clause, Machine, OpKind, Sensors};
use gdt_core::source::Span;

use crate::{Options, Space};

/// Whether a complete search without those variables finds no fault. False if there are none.
pub(crate) fn shows_no_fault(machine: &Machine, options: &Options) -> bool {
    let (sensors, needed) = (Sensors::new(machine), needed_variables(machine));
    let is_dropped =
        |at: usize| !(needed[at] || sensors.contains(at) || machine.variables[at].is_local);
    let dropped = Vec::from_iter((0..needed.len()).filter(|&at| is_dropped(at)));
    if dropped.is_empty() {
        return false;
    }
    let space = Space::search_without(machine, sensors, &dropped, options);
    space.is_complete() && !space.has_faults() && {
        let (faults, limit) = space.endless(options);
        faults.is_empty() && limit.is_none()
    }
}

fn needed_variables(machine: &Machine) -> Vec<bool> {
    let mut roots = vec![&machine.start.filter, &machine.world.filter];
    roots.extend(machine.claims.iter().map(|claim| &claim.code));
    let behaviours = machine.members.iter().flat_map(|it| &it.behaviours);
    roots.extend(behaviours.map(|behaviour| &behaviour.trigger));
    let mut assignments = Vec::new();
    for op in &machine.ops {
        read_op(&op.kind, &mut roots, &mut assignments);
    }
    let mut needed = machine.variables_read(roots.into_iter());
    let mut pending = Vec::new();
    for (place, value) in assignments {
        let codes = place
            .indices
            .iter()
            .map(|index| &index.value)
            .chain([value]);
        let reads = machine.variables_read(codes);
        let target = machine.variable_of(place.base);
        let is_needed = target.is_none_or(|at| needed[at] || machine.variables[at].is_local);
        let guard = target.filter(|_| !is_needed && is_harmless(machine, place, value));
        pending.push((
            guard,
            Vec::from_iter((0..reads.len()).filter(|&at| reads[at])),
        ));
    }
    loop {
        let counts = |it: &mut (Option<usize>, _)| it.0.is_none_or(|target| needed[target]);
        let reads = Vec::from_iter(pending.extract_if(.., counts).map(|it| it.1));
        if reads.is_empty() {
            return needed;
        }
        reads.iter().flatten().for_each(|&at| needed[at] = true);
    }
}

fn is_harmless(machine: &Machine, place: &Place, value: &Code) -> bool {
    let domain = machine.domains[place.base as usize];
    let at_most = |low, high| Code::binary(Op::Le, low, high, Span::default());
    let widest = Domain::INT;
    let above = (domain.low != widest.low).then(|| at_most(Code::Const(domain.low), value.clone()));
    let below =
        (domain.high != widest.high).then(|| at_most(value.clone(), Code::Const(domain.high)));
    let fits = Code::all(above.into_iter().chain(below));
    machine.is_valid(&Code::then([place.clone().read(), value.clone()], fits))
}

/// Adds what an op evaluates to `roots`, but for the plain assignments of an action.
fn read_op<'a>(
    kind: &'a OpKind,
    roots: &mut Vec<&'a Code>,
    assignments: &mut Vec<(&'a Place, &'a Code)>,
) {
    match kind {
        OpKind::Test(test, ..) | OpKind::Require(test, ..) => roots.push(test),
        OpKind::Set(stores, _) | OpKind::SetLocal(stores, ..) => {
            roots.extend(stores.iter().map(|it| &it.1))
        }
        OpKind::Descend(parts, ..) => roots.extend(parts),
        OpKind::Case(arms) => roots.extend(arms.iter().flat_map(|arm| &arm.0)),
        OpKind::Offer(ways) => roots.extend(ways.iter().map(|way| &way.0)),
        OpKind::Pick(pick) => roots.extend([&pick.low, &pick.high, &pick.condition]),
        OpKind::Perform(perform) => {
            roots.extend(perform.bind.iter().map(|store| &store.1));
            roots.extend(perform.pre.iter().map(|pre| &pre.0));
            for outcome in &perform.outcomes {
                let Some(recipe) = &outcome.recipe else {
                    let indices = outcome.targets.iter().flat_map(|place| &place.indices);
                    roots.extend(indices.map(|it| &it.value).chain([&outcome.formula]));
                    continue;
                };
                for clause in recipe {
                    match clause {
                        Clause::Test(test) => roots.push(test),
                        Clause::Assign(place, value) => assignments.push((place, value)),
                    }
                }
            }
        }
        OpKind::Rest(..)
        | OpKind::Note(..)
        | OpKind::ChooseChild(..)
        | OpKind::Lock(..)
        | OpKind::Jump(..) => {}
    }
}
