//! Parameter values to search at.

use gdt_automata::instance::Instance;
use gdt_core::design::{Design, ParamId, Type};
use gdt_core::logic::{Lowering, NoNames, Term};
use gdt_core::value::Value;
use gdt_smt::{Effort, Found, Model, Solver};

use super::Parameters;

pub(super) const MOST_CELLS: usize = 4096;
const SMALL_INTEGERS: [i32; 7] = [1, 2, 0, 3, 4, 5, -1];
const MOST_VARIED: usize = 4;

/// Values for some of the open parameters: all alike, then one at a time.
pub(super) fn small(design: &Design) -> Vec<Parameters> {
    let nth = |id: ParamId, n: i32| {
        let value = match design[id].ty {
            Type::Int { .. } => Value::Int(n.into()),
            Type::Real => Value::Real(n.into()),
            Type::Bool => Value::Bool(n == 1),
            Type::Enum(of) if (0..design[of].values.len() as i32).contains(&n) => {
                Value::Enum(of, n as u32)
            }
            Type::Enum(_) | Type::Array(_) => return None,
        };
        design[id].fixed.is_none().then_some((id, value))
    };
    let alike = SMALL_INTEGERS.map(|n| design.param_ids().filter_map(|id| nth(id, n)).collect());
    let single = SMALL_INTEGERS.into_iter().flat_map(|n| {
        let each = design.param_ids().filter_map(move |id| nth(id, n));
        each.take(MOST_VARIED).map(|one| vec![one])
    });
    alike.into_iter().chain(single).collect()
}

/// Allowed values for all parameters, these among them: the others' defaults, or else small ones.
pub(super) fn complete(
    design: &Design,
    wanted: &Parameters,
    solver: &Solver,
) -> Option<Parameters> {
    let instance = Instance::with_values(design, wanted)
        .ok()
        .or_else(|| Instance::with_values(design, &solve(design, wanted, solver)?).ok())?;
    let each = design
        .param_ids()
        .map(|id| Some((id, instance.param(design, id).ok()?)));
    each.collect()
}

/// That the parameters are of their types, and meet the `assume` clauses.
pub(crate) fn allowed(lowering: &mut Lowering) -> Vec<Term> {
    let design = lowering.design;
    let assumptions = design.assumptions.iter();
    let mut facts: Vec<Term> = assumptions.map(|it| lowering.value(it, &NoNames)).collect();
    for id in design.param_ids() {
        let value = lowering.param(id);
        facts.push(lowering.fits(value, &design[id].ty, &NoNames));
    }
    facts
}

fn solve(design: &Design, wanted: &Parameters, solver: &Solver) -> Option<Parameters> {
    let mut lowering = Lowering::new(design);
    let is_scalar = |(id, _): &&(ParamId, Value)| !matches!(design[*id].ty, Type::Array(_));
    for (id, value) in wanted.iter().filter(is_scalar) {
        let literal = lowering.literal(value, &design[*id].ty);
        lowering.params.insert(*id, literal);
    }
    let facts = allowed(&mut lowering);
    let model = small_model(&mut lowering, &facts, solver)?;
    let mut values = read(&mut lowering, &model)?;
    for (id, value) in wanted {
        values[id.index()].1 = value.clone();
    }
    Some(values)
}

/// A model of the facts, with small parameters if there is one.
pub(crate) fn small_model(
    lowering: &mut Lowering,
    facts: &[Term],
    solver: &Solver,
) -> Option<Model> {
    let (design, mut small) = (lowering.design, Vec::new());
    for id in design.param_ids() {
        let value = lowering.param(id);
        if matches!(design[id].ty, Type::Int { .. }) && !lowering.terms.is_literal(value) {
            let terms = &mut lowering.terms;
            let (low, high) = (terms.int(0), terms.int(4));
            small.extend([terms.le(low, value), terms.le(value, high)]);
        }
    }
    if facts.contains(&Term::FALSE) {
        return None;
    }
    small.splice(..0, facts.iter().copied());
    let queries = [&small, facts].into_iter();
    let mut found = queries.map(|query| solver.model(&lowering.terms, query, Effort::Quick));
    found.find_map(|found| match found {
        Found::Model(model) => Some(model),
        Found::Unsat | Found::Unknown(_) => None,
    })
}

/// Each parameter's value in a model.
pub(crate) fn read(lowering: &mut Lowering, model: &Model) -> Option<Parameters> {
    let design = lowering.design;
    let each = design.param_ids().map(|id| {
        let (term, eval) = (lowering.param(id), |terms: &_, term| {
            model.eval(terms, term)
        });
        Some((id, lowering.read(term, &design[id].ty, MOST_CELLS, &eval)?))
    });
    each.collect()
}
