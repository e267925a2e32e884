//! From a log's names and values to a machine's slots and words.

use gdt_core::design::Type;
use gdt_core::value::Value;
use rustc_hash::FxHashMap;
use serde_json::Value as Json;

use super::{Entry, Values, as_in_a_trace, logged_name};
use crate::machine::Machine;
use crate::machine::formula::{Slot, Word};
use crate::run::{Happening, from_json, show_json};

/// As in `templates/watching.rs`.
const TOLERANCE: f64 = 1e-9;

pub type Words = Vec<(Slot, Word)>;

pub struct Names<'m> {
    machine: &'m Machine<'m>,
    /// Positions among the machine's variables. A goal's own has one for each use of its tree.
    variables: FxHashMap<(Option<usize>, String), Vec<usize>>,
}

impl<'m> Names<'m> {
    pub fn new(machine: &'m Machine<'m>) -> Self {
        let mut variables = FxHashMap::<_, Vec<_>>::default();
        for (position, variable) in machine.variables.iter().enumerate() {
            let name = logged_name(machine.design, variable.id);
            variables
                .entry((variable.member, name))
                .or_default()
                .push(position);
        }
        Self { machine, variables }
    }

    pub fn member(&self, name: &str) -> Result<usize, String> {
        let position = self
            .machine
            .members
            .iter()
            .position(|member| member.name == name);
        position.ok_or_else(|| format!("the design has no agent `{name}`"))
    }

    /// Each cell of these variables of the member or the environment.
    pub fn words(&self, member: usize, values: &Values) -> Result<Words, String> {
        let (machine, mut words) = (self.machine, Vec::new());
        for (name, json) in values {
            let find = |owner| self.variables.get(&(owner, name.clone()));
            let positions = find(Some(member)).or_else(|| find(None));
            let positions =
                positions.ok_or_else(|| format!("the design has no variable `{name}`"))?;
            let before = words.len();
            for variable in positions
                .iter()
                .map(|&position| &machine.variables[position])
            {
                let value = value_of(machine, &machine.design[variable.id].ty, json);
                let cells = value.and_then(|value| machine.words(&value));
                let cells = cells.filter(|cells| cells.len() == variable.slots.len());
                words.extend(variable.slots.clone().zip(cells.into_iter().flatten()));
            }
            if words.len() == before && !machine.variables[positions[0]].slots.is_empty() {
                return Err(format!("`{name}` cannot be {}", show_json(json)));
            }
        }
        Ok(words)
    }
}

fn value_of(machine: &Machine, ty: &Type, json: &Json) -> Option<Value> {
    from_json(machine.design, ty, &as_in_a_trace(ty, json))
}

/// Whether a slot's two values are equal but for the rounding of reals.
pub fn are_alike(machine: &Machine, slot: Slot, a: Word, b: Word) -> bool {
    let value = |word| machine.value(machine.variable_at(slot).shape.scalar(), &[word]);
    a == b || are_near(&value(a), &value(b))
}

fn are_near(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Real(a), Value::Real(b)) => {
            let (a, b) = (a.to_f64().value(), b.to_f64().value());
            (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()).max(1.0)
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| are_near(a, b))
        }
        _ => a == b,
    }
}

/// Whether an action that a machine has started is the entry's, with the arguments that it gives.
pub fn is_logged(
    machine: &Machine,
    entry: &Entry,
    action: &gdt_core::design::Action,
    events: &[Happening],
) -> bool {
    let arguments = events.iter().find_map(|event| match event {
        Happening::Did { arguments, .. } => Some(arguments),
        _ => None,
    });
    let mut pairs = action
        .parameters
        .iter()
        .zip(arguments.into_iter().flatten());
    entry.action.as_ref() == Some(&action.name.text)
        && pairs.all(|(&binder, taken)| {
            let binder = &machine.design[binder];
            entry.arguments.get(&binder.name.text).is_none_or(|logged| {
                let taken = from_json(machine.design, &binder.ty, taken);
                value_of(machine, &binder.ty, logged)
                    .zip(taken)
                    .is_some_and(|(a, b)| are_near(&a, &b))
            })
        })
}
