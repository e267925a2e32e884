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
use crate::witness::{Parameters, Refutations, Search, Stop, allowed};

/// The states that are searched before anything is guessed.
pub(super) const SHORT: usize = 25_000;
const MOST_SETTINGS: usize = 64;
/// The work for random walks where a search is partial, for each state that it may take.
const WALKS_PER_STATE: u64 = 8;

#[derive(Default)]
pub(super) struct Outcome {
    pub established: Established,
    pub refutations: Refutations,
    /// The first limit that was met.
    pub stop: Option<Stop>,
}

/// Searches about so many states in all. `None` if the parameters have too many values.
pub(super) fn exhaust(problem: &Problem, states: usize) -> Option<Outcome> {
    let settings = all_settings(problem.design, problem.discharger)?;
    let (mut outcome, mut spent) = (Outcome::default(), 0);
    let (mut holding, mut never_fail) = (problem.open.clone(), problem.nodes.clone());
    for values in &settings {
        let states = states.saturating_sub(spent).max(1);
        let search = Search {
            wanted: &holding,
            states,
            walks: WALKS_PER_STATE * states.min(10 * SHORT) as u64,
            slices: states > SHORT,
            ..Search::new(problem, values)
        };
        let searched = search.run();
        spent += searched.states;
        outcome.refutations.absorb(searched.refutations, None);
        outcome.stop = outcome.stop.or(searched.stop);
        (holding, never_fail) = (searched.holding, &never_fail & &searched.never_fail);
        if holding.is_empty() || !outcome.refutations.faults.is_empty() {
            holding.clear();
            never_fail.clear();
            break;
        }
    }
    outcome.established = Established {
        aspects: holding,
        never_fail,
        extent: match (spent, settings.len()) {
            (0, _) => Some("on a slice".into()),
            (1, 1) => Some("1 state".into()),
            (_, 1) => Some(format!("{spent} states")),
            (_, count) => Some(format!(
                "{spent} states, at all {count} settings of the parameters"
            )),
        },
        limit: outcome.stop.and_then(|stop| stop.advice(states)),
        ..Established::default()
    };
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
