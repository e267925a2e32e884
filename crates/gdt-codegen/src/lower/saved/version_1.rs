//! Version 1 has the same fields as version 2. Its layout's fingerprint is of the names that
//! gdt 0.1.0 gave to the states and the types in Rust, so those are worked out again here.

use gdt_automata::automaton::Slot;
use gdt_core::design::Owner;
use rustc_hash::FxHashMap;

use super::fingerprint;
use crate::ir::*;
use crate::lower::agent::{Key, Places, Store, can_finish, is_unnamed};
use crate::print::names::{Case, Namer, RUST};

const RESERVED: &str = "Action Actions Agent Alone Answer Arbiter Box Breach BreachKind ClaimTest CLAIMS FINGERPRINTS \
    RestoreError Choice ChoiceKind Clone Controller Copy Debug Default Draw Ending Environment Eq Err Failed Fault FaultKind \
    FILES Fn Hash Host Initial Iterator Ledger Locks LOCKS Memory None Number Numbers Ok Option Outcome Parameters PartialEq \
    Random Referee Request Result Search Send Sized Some State Step String Team Trouble Variables Vec";

pub fn layout(store: &Store, keys: &[Key]) -> i64 {
    let (model, design) = (store.model, store.model.design);
    let places = Places::new(model, store.automaton, |_, action| {
        if is_unnamed(action) {
            "assignment".into()
        } else {
            action.name.text.clone()
        }
    });
    let mut names = Namer::new(&RUST, "Achieved Failed Halted");
    let rests = store.states.points.iter().filter_map(|&id| places.rest(id));
    let mut words = Vec::from_iter(rests.map(|rest| names.fresh(Case::Camel, &rest.words)));
    words.extend(
        ["Achieved", "Failed"]
            .into_iter()
            .filter(|_| can_finish(store.agent))
            .chain(["Halted"])
            .map(String::from),
    );
    words
        .iter_mut()
        .for_each(|state| state.insert_str(0, "Self::"));

    let mut names = Namer::new(&RUST, RESERVED);
    let mut types = FxHashMap::from_iter(
        model
            .enums
            .iter()
            .map(|it| (identity(it), names.fresh(Case::Camel, &it.name.words))),
    );
    let fixed = design
        .params
        .iter()
        .filter(|it| it.fixed.is_some())
        .map(|it| &it.name.text);
    model
        .consts
        .iter()
        .flatten()
        .map(|it| &it.name.words)
        .chain(fixed)
        .for_each(|name| _ = names.fresh(Case::Shouty, name));
    if store.automaton.is_threaded() {
        types.insert(identity(&store.phase), names.fresh(Case::Camel, "Phase"));
        names.fresh(Case::Camel, "Goal");
    }
    let selectors = FxHashMap::from_iter(store.selectors.keys().filter_map(|&var| {
        let (Owner::OwnParameter(tree) | Owner::EnvParameter(tree)) = design[var].owner else {
            return None;
        };
        Some((
            var,
            names.fresh(
                Case::Camel,
                &format!("{} {}", design[tree].name.text, design[var].name.text),
            ),
        ))
    }));
    let spelled = |ty: &Type| {
        let (cell, lengths) = ty.cells();
        let cell = match cell {
            Type::Bool => "bool",
            Type::Real => "f64",
            Type::Locks => "Locks",
            Type::Named(decl) => types.get(&identity(decl)).map_or("Ledger", String::as_str),
            _ => "i64",
        };
        lengths.iter().rfold(cell.to_owned(), |inner, length| {
            format!("[{inner}; {length}]")
        })
    };
    words.extend(model.parameters.members().iter().map(|it| spelled(&it.ty)));
    words.extend(
        store
            .agent
            .id
            .map(|_| spelled(&store.this.get("id").ty))
            .into_iter()
            .chain(["State".into()]),
    );
    words.extend(store.variables.members().iter().map(|it| spelled(&it.ty)));
    words.extend(keys.iter().map(|&key| match key {
        Key::Thread(_) => "Option<State>".into(),
        Key::Slot(Slot::Caller(_)) => "u32".into(),
        Key::Selected(var) => selectors[&var].clone(),
        _ => spelled(&store.writer().memory(key).ty),
    }));
    fingerprint(words.iter().map(String::as_str))
}
