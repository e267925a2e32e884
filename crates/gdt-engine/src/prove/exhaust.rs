//! Proof by a search of every run, at each allowed value of the parameters.
//!
//! A search counts only if it left nothing out: it met no limit, listed every initial state and
//! every outcome, and settled every formula. The values count only if the solver finds no other.

use gdt_core::design::{Design, ParamId, Type};
use gdt_core::logic::{Lowering, Term};
use gdt_core::value::Value;
use gdt_smt::{Effort, Found};

use super::Discharger;
use super::methods::Established;
use super::system::Problem;
use crate::witness::{Parameters, Refutations, Search, allowed};

/// The states that are searched before anything else is tried.
pub(super) const SHORT: usize = 50_000;
const MOST_SETTINGS: usize = 64;

pub(super) struct Outcome {
    pub established: Established,
    pub refutations: Refutations,
    /// The limit on states is all that was in the way.
    pub needs_more_states: bool,
}

/// Searches at most so many states in all. `None` if the parameters have too many values.
pub(super) fn exhaust(problem: &Problem, states: usize) -> Option<Outcome> {
    let settings = all_settings(problem.design, problem.discharger)?;
    let mut outcome = Outcome {
        established: Established {
            aspects: problem.open.clone(),
            never_fail: problem.nodes.clone(),
            ..Established::default()
        },
        refutations: Refutations::default(),
        needs_more_states: false,
    };
    let (established, mut spent) = (&mut outcome.established, 0);
    for values in &settings {
        let wanted = established.aspects.clone();
        let search = Search {
            wanted: &wanted,
            states: states.saturating_sub(spent).max(1),
            notes_failures: true,
            ..Search::new(problem, values)
        };
        let searched = search.run();
        spent += searched.states;
        established.aspects = searched.holding;
        match searched.never_fail {
            Some(nodes) => established.never_fail.retain(|it| nodes.contains(it)),
            None => established.never_fail.clear(),
        }
        outcome.refutations.absorb(searched.refutations, None);
        if let Some(stop) = searched.stop {
            outcome.needs_more_states |= stop.is_for_states();
            established.limit = established.limit.take().or(stop.advice(states));
        }
        if !outcome.refutations.faults.is_empty() {
            established.aspects.clear();
        }
        if established.aspects.is_empty() {
            established.never_fail.clear();
            break;
        }
    }
    established.extent = Some(match (spent, settings.len()) {
        (1, 1) => "1 state".into(),
        (_, 1) => format!("{spent} states"),
        (_, count) => format!("{spent} states, at all {count} settings of the parameters"),
    });
    Some(outcome)
}

/// Every allowed setting of the open parameters, in order, if there are few and at least one.
fn all_settings(design: &Design, discharger: Discharger) -> Option<Vec<Parameters>> {
    let open = Vec::from_iter(design.param_ids().filter(|&id| design[id].fixed.is_none()));
    if open.is_empty() {
        return Some(vec![Vec::new()]);
    }
    let mut lowering = Lowering::new(design);
    let mut facts = allowed(&mut lowering);
    let is_bounded = |&id: &ParamId| match &design[id].ty {
        Type::Bool | Type::Enum(_) => true,
        Type::Int { low, high } => {
            low.is_some() && high.is_some() || !design.assumptions.is_empty()
        }
        Type::Real | Type::Array(_) => false,
    };
    if !open.iter().all(is_bounded) || lowering.inexpressible.is_some() {
        return None;
    }
    let mut settings: Vec<Parameters> = Vec::new();
    while settings.len() <= MOST_SETTINGS {
        let model = match discharger
            .solver
            .model(&lowering.terms, &facts, Effort::Quick)
        {
            Found::Model(model) => model,
            Found::Unknown(_) => return None,
            Found::Unsat => {
                settings.sort_by_key(|values| Vec::from_iter(values.iter().map(|it| rank(&it.1))));
                return (!settings.is_empty()).then_some(settings);
            }
        };
        let (mut values, mut same, mut near) = (Vec::new(), Vec::new(), Vec::new());
        for &id in &open {
            let (term, ty) = (lowering.param(id), &design[id].ty);
            let value = lowering.read(term, ty, 1, &|terms, term| model.eval(terms, term))?;
            let (literal, terms) = (lowering.literal(&value, ty), &mut lowering.terms);
            same.push(terms.eq(term, literal));
            if let Type::Int { .. } = ty {
                let (distance, most) = (terms.sub(term, literal), terms.int(MOST_SETTINGS));
                let least = terms.neg(most);
                near.extend([terms.le(least, distance), terms.le(distance, most)]);
            }
            values.push((id, value));
        }
        // One query spares the listing where a parameter ranges far.
        let near = lowering.terms.and(near);
        if settings.is_empty() && near != Term::TRUE {
            let far = [&facts[..], &[lowering.terms.not(near)]].concat();
            discharger
                .refutes_quickly(&lowering.terms, &far)
                .then_some(())?;
        }
        let same = lowering.terms.and(same);
        facts.push(lowering.terms.not(same));
        settings.push(values);
    }
    None
}

fn rank(value: &Value) -> gdt_core::value::Int {
    match value {
        Value::Bool(value) => u8::from(*value).into(),
        Value::Enum(_, position) => (*position).into(),
        Value::Int(number) => number.clone(),
        Value::Real(_) | Value::Array(_) => unreachable!("no such parameter is listed"),
    }
}
