//! From a design's automata to the IR. All that a controller means is decided here, once.

mod agent;
mod condition;
mod design;
mod locks;
mod model;
mod monitor;
mod samples;
mod saved;
mod scenario;
mod sizes;
mod support;
mod value;
mod vocabulary;
mod writer;

use gdt_automata::controller::is_double;
use gdt_automata::instance::Instance;
use gdt_core::design::{Design, Owner};
use gdt_core::diagnostic::Diagnostic;
use model::{Model, ParamPlace};
use samples::Sampler;
use vocabulary::Vocabulary;

use crate::Options;
use crate::ir::{Exact, Program, Type};
use crate::text::{file_name, prose};

pub struct Lowered {
    pub program: Program,
    pub unwatched: Vec<Diagnostic>,
    pub lacks_lemmas: bool,
}

/// The program, or all that keeps a controller from running the design.
pub fn lower(design: &Design, options: &Options) -> Result<Lowered, Vec<Diagnostic>> {
    let design = &sizes::with_sizes_fixed(design).map_err(|why| vec![why])?;
    let instance = Instance::fixed_only(design).map_err(|why| vec![why])?;
    let model = &Model::new(design, instance, &options.lasting);
    let (sampler, fingerprint) = (Sampler::new(model), saved::design_fingerprint(design));
    let mut types = model.enums.clone();
    types.extend([model.parameters.clone(), model.environment.clone()]);
    types.extend(model.words.types());
    let (mut functions, mut agents) = (model.design_functions(), Vec::new());
    functions.extend(
        model
            .posts()
            .into_iter()
            .map(|it| it.1)
            .chain(sampler.of_design()),
    );
    for id in design.agent_ids() {
        let scenarios = Vec::from_iter(
            options
                .scenarios
                .iter()
                .flatten()
                .filter(|it| it.agent == id),
        );
        let lowered = agent::lower(model, id, &fingerprint, &sampler, &scenarios);
        types.extend(lowered.types);
        functions.extend(lowered.functions);
        agents.push(lowered.agent);
    }
    let refusals = model.refusals();
    if !refusals.is_empty() {
        return Err(refusals);
    }
    let fixed = model.params.iter().filter_map(|param| match param {
        ParamPlace::Fixed(constant) => Some(constant),
        ParamPlace::Field(_) => None,
    });
    let constants = Vec::from_iter(
        model
            .consts
            .iter()
            .flatten()
            .chain(fixed)
            .cloned()
            .chain(Vocabulary::messages()),
    );
    let is_real = |ty: &gdt_core::design::Type| {
        matches!(
            gdt_automata::controller::scalar(ty),
            gdt_core::design::Type::Real
        )
    };
    let landmarks = model
        .numbers
        .landmarks
        .iter()
        .map(|(bits, value)| (bits, (!is_double(value)).then(|| value::ratio(value))));
    let exact = Exact {
        bits: model.fraction_bits.get(),
        landmarks: landmarks.collect(),
    };
    let mut lines = 0;
    let file = |file: &gdt_core::source::SourceFile| {
        lines += file.line_starts().len();
        (
            file_name(&file.name).into(),
            lines - file.line_starts().len(),
        )
    };
    let holds_real = |ty: &Type| matches!(ty.cells().0, Type::Real);
    let program = Program {
        doc: overview(design, options.proved),
        files: design.sources.files().iter().map(file).collect(),
        has_reals: !exact.landmarks.is_empty()
            || exact.bits > 0
            || design.binders.iter().any(|it| is_real(&it.ty))
            || design.variables.iter().any(|it| is_real(&it.ty))
            || model
                .parameters
                .members()
                .iter()
                .any(|it| holds_real(&it.ty))
            || constants.iter().any(|it| holds_real(&it.value.ty)),
        types,
        environment: model.environment.clone(),
        locks: model.locks.names.clone(),
        defaults: model.default_parameters(),
        constants,
        functions,
        world_moves: model
            .sensed
            .iter()
            .any(|&var| design[var].owner == Owner::World),
        has_wide_integers: model.has_wide_integers.get(),
        exact,
        agents,
        has_scenarios: options.scenarios.is_some(),
    };
    let lacks_lemmas = model
        .unwatched
        .borrow()
        .keys()
        .any(|key| key.1 == monitor::NOT_LASTING);
    Ok(Lowered {
        program,
        lacks_lemmas,
        unwatched: monitor::unwatched(model),
    })
}

fn overview(design: &Design, is_proved: bool) -> String {
    let proof = match is_proved {
        true => {
            "The design is proved. The proof covers this code as long as the host starts it in a state that the design allows, performs each action as the design describes it, and lets nothing else change what a step reads or writes, from sensing to the reported outcome."
        }
        false => {
            "**The design is not proved.** Only its monitors test preconditions, satisfaction conditions and invariants."
        }
    };
    let comment = design.doc.as_deref().map(prose).unwrap_or_default();
    format!("{}\n\n{proof}", comment.trim()).trim().into()
}
