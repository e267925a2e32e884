//! Building a machine: the members, their variables, and how runs start.

use gdt_core::design::{AgentId, Design, Owner, VarId};
use gdt_core::diagnostic::Diagnostic;
use gdt_core::source::Span;
use gdt_core::value::Value;
use rustc_hash::FxHashSet;

use super::claims::Claims;
use super::formula::*;
use super::link::{Blueprint, Linker};
use super::{Extension, Machine, Member, Refusal, Start, Variable};
use crate::automaton::{Op, Output, Parents};
use crate::instance::{Instance, NoValue, show_value};

const MOST_MEMBERS: usize = 1 << 16;

impl<'d> Machine<'d> {
    pub fn new(design: &'d Design, instance: Instance) -> Result<Self, Refusal> {
        Ok(Self::with(design, instance, |_, _| Ok(()))?.0)
    }

    /// As [`Self::new`], and lets `extend` compile formulas for [`super::Stepper::evaluate`].
    pub fn with<T>(
        design: &'d Design,
        instance: Instance,
        extend: impl FnOnce(&mut Extension, &[Member]) -> Result<T, Refusal>,
    ) -> Result<(Self, T), Refusal> {
        let (numbers, solver) = (Numbers::default(), LazySolver::default());
        let mut translator = Translator::new(design, &instance, &numbers);
        let locks_cells = design.locks_cells();
        let blueprints: Vec<_> = design
            .agent_ids()
            .map(|id| Blueprint::new(design, id, locks_cells))
            .collect();
        let (mut members, scopes) = declare(&mut translator, &blueprints)?;
        let mut claims = Claims::new(&mut translator, &members, &scopes)?;
        let start = start(&mut translator, &scopes, &claims, &solver)?;
        let mut world = claims.world(&translator);
        let (mut ops, parents) = (Vec::new(), Parents::new(design));
        let (mut threads, mut others, first_other) = (Vec::new(), Vec::new(), members.len());
        let (mut whereabouts, mut own_ops) = (Vec::new(), Vec::new());
        for (position, member) in members.iter_mut().enumerate() {
            let blueprint = &blueprints[member.agent.index()];
            let more = (first_other + others.len()..).take(blueprint.automaton.threads.len() - 1);
            member.threads = [position].into_iter().chain(more).collect();
            let first_op = ops.len();
            let linker = Linker::new(&mut translator, &mut claims, &mut ops, blueprint, position);
            let (own, places) = linker.link(member, scopes[position].clone(), &parents)?;
            let mut own = own.into_iter();
            whereabouts.push(places);
            own_ops.push(first_op..ops.len());
            threads.extend(own.next());
            others.extend(own);
        }
        threads.append(&mut others);
        world.spare_locked_cells(&threads);
        let responses = super::responses::weave(
            &mut translator,
            (&mut members, &scopes),
            &mut threads,
            (&mut ops, &own_ops),
        )?;
        let mut extension = Extension {
            translator: &mut translator,
            scopes: &scopes,
            whereabouts: &whereabouts,
        };
        let extra = extend(&mut extension, &members)?;
        let those = |test: fn(&super::Rest) -> bool| {
            let positions = 0..threads.len();
            positions
                .filter(|&at| threads[at].rests.iter().any(test))
                .collect()
        };
        let machine = Machine {
            design,
            watchers: those(|rest| !rest.claims.is_empty()),
            lockers: those(|rest| !rest.locks.is_empty()),
            variables: translator.variables,
            domains: translator.domains,
            variable_slots: translator.variable_slots,
            blank: translator.words,
            claims: claims.all,
            responses,
            members,
            threads,
            ops,
            start,
            world,
            instance,
            numbers,
            solver,
        };
        Ok((machine, extra))
    }
}

/// Gives every variable its slots, and every member the scope of its own names.
fn declare(
    translator: &mut Translator,
    blueprints: &[Blueprint],
) -> Translated<(Vec<Member>, Vec<Bindings>)> {
    let design = translator.design;
    for id in design
        .var_ids()
        .filter(|&id| design[id].owner.is_environment())
    {
        let position = add_variable(translator, id, None, design[id].name.text.clone())?;
        translator.environment.insert(id, position);
    }
    let (mut members, mut scopes) = (Vec::new(), Vec::new());
    for (agent, blueprint) in design.agent_ids().zip(blueprints) {
        let own = own_variables(design, agent, blueprint);
        for id in ids(translator, agent, MOST_MEMBERS - members.len())? {
            let (mut name, mut scope) = (design[agent].name.text.clone(), Bindings::default());
            if let (Some(binder), Some(id)) = (design[agent].id, &id) {
                name += &format!("[{}]", show_value(design, id));
                let word = translator.words_of(id, design[binder].name.span)?[0];
                scope
                    .binders
                    .insert(binder, Binding::Scalar(Code::Const(word)));
            }
            for (var, path) in &own {
                let full = format!("{name}.{path}");
                let position = add_variable(translator, *var, Some(members.len()), full)?;
                scope.variables.insert(*var, position);
            }
            scopes.push(scope);
            members.push(Member {
                agent,
                id,
                name,
                threads: Vec::new(),
                registers: Vec::new(),
                behaviours: Vec::new(),
                stall: None,
            });
        }
    }
    translator.variable_slots = translator.words.len() as Slot;
    translator.words.extend_from_within(..);
    translator.domains.extend_from_within(..);
    Ok((members, scopes))
}

fn ids(translator: &Translator, agent: AgentId, room: usize) -> Translated<Vec<Option<Value>>> {
    let design = translator.design;
    let too_many =
        || Refusal::too_large(design[agent].name.span, &format!("{MOST_MEMBERS} agents"));
    let shape = design[agent]
        .id
        .map(|id| translator.shape(&design[id].ty))
        .transpose()?;
    let count = shape.as_ref().map_or(Some(1), |shape| shape.count());
    let count = count.filter(|&count| count <= room).ok_or_else(too_many)?;
    Ok((0..count)
        .map(|at| shape.as_ref().map(|shape| shape.nth(at)))
        .collect())
}

/// An agent's variables and its goals' own, each with a name that no other has.
fn own_variables(design: &Design, agent: AgentId, blueprint: &Blueprint) -> Vec<(VarId, String)> {
    let points = blueprint.automaton.points.iter();
    let locals = points.filter_map(|point| match point.op {
        Op::Emit(Output::SetLocal(var, _), _) => Some(var),
        _ => None,
    });
    let (mut seen, mut taken) = (FxHashSet::default(), FxHashSet::default());
    let all = design[agent].variables.iter().copied().chain(locals);
    let named = all.filter(|&var| seen.insert(var)).map(|var| {
        let mut name = design[var].name.text.clone();
        if let Owner::Goal(goal) = design[var].owner
            && let gdt_core::design::NodeKind::Goal(goal) = &design[goal].kind
        {
            name = format!("{}.{name}", goal.name.text);
        }
        while !taken.insert(name.clone()) {
            name.push('#');
        }
        (var, name)
    });
    named.collect()
}

fn add_variable(
    translator: &mut Translator,
    id: VarId,
    member: Option<usize>,
    name: String,
) -> Translated<usize> {
    let declared = &translator.design[id];
    let span = declared.name.span;
    let shape = translator.shape(&declared.ty)?;
    let (domain, width) = (
        translator.domain(&shape, span)?,
        translator.width(&declared.ty, span)?,
    );
    let first = translator.allocate(domain, width, span)?;
    translator.variables.push(Variable {
        id,
        member,
        name,
        shape,
        domain,
        slots: first..first + width as Slot,
        is_local: matches!(declared.owner, Owner::Goal(_)),
    });
    Ok(translator.variables.len() - 1)
}

fn start(
    translator: &mut Translator,
    scopes: &[Bindings],
    claims: &Claims,
    solver: &LazySolver,
) -> Translated<Start> {
    let design = translator.design;
    let (mut values, mut open) = (Vec::new(), Vec::new());
    for position in 0..translator.variables.len() {
        let Variable {
            id,
            member,
            is_local,
            ..
        } = translator.variables[position];
        match &design[id].initial {
            _ if is_local => {}
            Some(initial) => {
                translator.scope = member
                    .map(|member| scopes[member].clone())
                    .unwrap_or_default();
                values.push((position, translator.scalars(initial)?));
            }
            None => open.push(position),
        }
    }
    let (filter, span) = claims.initial_filter();
    Ok(Start {
        assumptions: broken_assumptions(translator, solver)?,
        values,
        open,
        filter,
        span,
        claims: claims.agents_invariants(),
    })
}

/// Settles the assumptions that the instance could not.
fn broken_assumptions(
    translator: &mut Translator,
    solver: &LazySolver,
) -> Translated<Vec<(Code, Span)>> {
    let (design, instance) = (translator.design, translator.instance);
    let mut broken = Vec::new();
    for assumption in instance.unchecked_assumptions() {
        let code = translator.scalar(assumption)?;
        if let Err(NoValue::TooLarge(_)) = instance.value(design, assumption) {
            let words = translator.words.clone();
            match Frame::new(words, &translator.domains, translator.numbers, solver).checked(&code)
            {
                Ok(0) if !design.params.is_empty() => return Err(forbidden(assumption.span).into()),
                Ok(1) => continue,
                _ => {}
            }
        }
        broken.push((code, assumption.span));
    }
    Ok(broken)
}

fn forbidden(assumption: Span) -> Diagnostic {
    let message = "the design does not allow these parameter values";
    Diagnostic::error(gdt_core::codes::FORBIDDEN_VALUE, message)
        .label(assumption, "this assumption is false")
        .help("give values that it allows, with `--set NAME=VALUE`")
}
