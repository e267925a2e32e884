//! What a design calls the cells of the state, and the places where a thread rests.

use std::collections::BTreeSet;

use gdt_automata::automaton::{Op as Operation, Output, Site, Slot};
use gdt_core::design::{BinderId, EnumId, NodeId, Owner, Position, Type};
use gdt_core::logic::{Op, Term};
use gdt_core::print;

use super::printer::{Level, Printer, Text, joined, within};
use crate::formula::Range;
use crate::system::{Process, Role, Variable};

impl<'a> Printer<'a, '_> {
    fn variable(&self, cell: Term) -> Option<&'a Variable> {
        match *self.terms.op(cell) {
            Op::Apply(symbol) => self.system.variable_of(symbol),
            _ => None,
        }
    }

    pub(super) fn enumeration(&self, term: Term) -> Option<EnumId> {
        match self.terms.op(term) {
            Op::Ite => self.terms.operands(term)[1..]
                .iter()
                .find_map(|&it| self.enumeration(it)),
            _ => self.variable(term)?.enumeration,
        }
    }

    /// A number or, if it is given, a value of this enum.
    pub(super) fn value(&mut self, term: Term, enumeration: Option<EnumId>) -> Option<Text> {
        let position = self
            .terms
            .as_int(term)
            .and_then(|it| usize::try_from(it).ok());
        let values = enumeration.map(|id| &self.system.design()[id].values);
        match values.zip(position).and_then(|(values, at)| values.get(at)) {
            Some(name) => Some((name.text.clone(), Level::Atom)),
            None if self.is_strict
                && (self.enumeration(term) != enumeration || self.is_mixed(term)) =>
            {
                None
            }
            None => self.term(term),
        }
    }

    /// A choice between a value of an enum and a number that stands for one.
    fn is_mixed(&self, term: Term) -> bool {
        *self.terms.op(term) == Op::Ite && self.enumeration(term).is_some()
    }

    pub(super) fn is_taken(&self, name: &str) -> bool {
        let design = self.system.design();
        let global = design
            .variables
            .iter()
            .filter(|it| it.owner.is_environment())
            .map(|it| &it.name);
        let mut names = (global.chain(design.params.iter().map(|it| &it.name)))
            .chain(design.consts.iter().map(|it| &it.name))
            .chain(design.enums.iter().flat_map(|it| &it.values));
        names.any(|it| it.text == name)
    }

    /// The agent, or the member of a family that the first of these indices names, and the others.
    fn member<'i>(
        &mut self,
        process: &Process,
        indices: &'i [Term],
    ) -> Option<(String, &'i [Term])> {
        let Some(ids) = process.ids else {
            return Some((process.name.clone(), indices));
        };
        let id = self.index(indices[0], ids, &Type::INT)?;
        Some((format!("{}[{id}]", process.name), &indices[1..]))
    }

    /// An index into this range, with a guard unless it is plainly inside.
    fn index(&mut self, index: Term, range: Range, ty: &Type) -> Option<String> {
        let number = self.terms.as_int(index);
        match ty {
            Type::Bool => return number.map(|it| (!it.is_zero()).to_string()),
            Type::Enum(id) => return self.value(index, Some(*id)).map(|it| it.0),
            _ => {}
        }
        let text = self.value(index, None)?;
        let is_bound = self
            .bound
            .iter()
            .any(|it| *self.terms.op(index) == Op::Apply(it.0) && it.2 == Some(range));
        let is_typed = self
            .variable(index)
            .is_some_and(|it| it.bounds == [Some(range.low), Some(range.high)]);
        let is_listed = number.is_some() && range.size(self.terms).is_some();
        if !(is_bound || is_typed || is_listed) {
            let (low, high) = (
                self.at(range.low, Level::Sum)?,
                self.at(range.high, Level::Sum)?,
            );
            self.guard(format!(
                "{low} <= {} <= {high}",
                within(text.clone(), Level::Sum)
            ));
        }
        Some(text.0)
    }

    fn guard(&mut self, guard: String) {
        if !self.guards.contains(&guard) {
            self.guards.push(guard);
        }
    }

    pub(super) fn cell(&mut self, variable: &Variable, indices: &[Term]) -> Option<String> {
        let design = self.system.design();
        let process = variable.process.map(|at| &self.system.processes[at]);
        let (name, mut ty, home) = match variable.role {
            Role::Parameter(id) => (&design[id].name, &design[id].ty, None),
            Role::Declared(var) => match design[var].owner {
                Owner::Goal(node) => (&design[var].name, &design[var].ty, Some(node)),
                _ => (&design[var].name, &design[var].ty, None),
            },
            Role::Slot(Slot::Binder(id), _) => (
                &design[id].name,
                &design[id].ty,
                Some(home_of(process?, id)?),
            ),
            _ => return None,
        };
        // What the checker makes of a mailbox, or of an array of records, has no name of its own.
        let is_plain = name
            .text
            .chars()
            .all(|it| it == '_' || it.is_alphanumeric());
        let is_field = design.sources.text(name.span) == name.text.split('.').next()?
            && !matches!(ty, Type::Array(_));
        (is_plain || is_field).then_some(())?;
        let (mut text, mut indices) = (name.text.clone(), indices);
        if let Some(process) = process {
            let (member, rest) = self.member(process, indices)?;
            if let Some(node) = home {
                self.guard(format!(
                    "{member} {}",
                    print::position(design, process.agent, Position::Inside, node)
                ));
            }
            (text, indices) = (format!("{member}.{text}"), rest);
        }
        let mut each = indices
            .iter()
            .zip(&variable.indices[variable.indices.len() - indices.len()..]);
        while let Type::Array(array) = ty {
            let own = array
                .indices
                .iter()
                .zip(&mut each)
                .map(|(ty, (&index, &range))| self.index(index, range, ty));
            text += &format!("[{}]", own.collect::<Option<Vec<_>>>()?.join(", "));
            ty = &array.cell;
        }
        Some(text)
    }

    /// If the formula says that a thread's control is among some rests, or that it is not: the
    /// control, those rests, and which of the two.
    pub(super) fn rests(&self, formula: Term) -> Option<(Term, BTreeSet<usize>, bool)> {
        let operands = self.terms.operands(formula);
        match self.terms.op(formula) {
            _ if !self.is_strict => None,
            Op::Not => self
                .rests(operands[0])
                .map(|(control, rests, truth)| (control, rests, !truth)),
            Op::Eq => {
                matches!(self.variable(operands[0])?.role, Role::Control(_)).then_some(())?;
                let rest = usize::try_from(self.terms.as_int(operands[1])?).ok()?;
                Some((operands[0], [rest].into(), true))
            }
            Op::Or => {
                let parts: Vec<_> = operands
                    .iter()
                    .map(|&it| self.rests(it))
                    .collect::<Option<_>>()?;
                let is_alike = parts.iter().all(|it| it.0 == parts[0].0 && it.2);
                is_alike.then(|| {
                    (
                        parts[0].0,
                        parts.iter().flat_map(|it| &it.1).copied().collect(),
                        true,
                    )
                })
            }
            _ => None,
        }
    }

    /// That a thread is at one of these rests or, unless `truth`, that it is at none.
    pub(super) fn positions(
        &mut self,
        control: Term,
        rests: &BTreeSet<usize>,
        truth: bool,
    ) -> Option<Text> {
        let variable = self.variable(control)?;
        let (Role::Control(thread), process) =
            (variable.role, &self.system.processes[variable.process?])
        else {
            return None;
        };
        let (member, _) = self.member(process, self.terms.operands(control))?;
        let all = &process.code.rests[thread];
        let side = |is_in: bool| {
            let own = all
                .iter()
                .enumerate()
                .filter(|it| rests.contains(&it.0) == is_in);
            own.map(|it| *it.1)
                .collect::<Option<Vec<Site>>>()
                .and_then(|sites| self.places(process, &sites, &member))
        };
        let (places, truth) = match (side(true), side(false)) {
            (Some(inside), Some(outside)) if outside.len() < inside.len() => (outside, !truth),
            (Some(inside), _) => (inside, truth),
            (None, outside) => (outside?, !truth),
        };
        if places.is_empty() {
            return Some(((!truth).to_string(), Level::Atom));
        }
        let any = joined(places, " || ", Level::Or);
        Some(if truth {
            any
        } else {
            (format!("!({})", any.0), Level::Prefix)
        })
    }

    /// Formulas of which one holds just when a thread is at one of these sites.
    fn places(&self, process: &Process, sites: &[Site], member: &str) -> Option<Vec<Text>> {
        let (design, code) = (self.system.design(), &process.code);
        let said = |position, node| {
            (
                format!(
                    "{member} {}",
                    print::position(design, process.agent, position, node)
                ),
                Level::Comparison,
            )
        };
        let position = |site: Site| code.automaton.position(design, site.point);
        let callers =
            |site: Site| Vec::from_iter(code.callers(site.call).filter_map(|it| code[it].node));
        let mut places = Vec::new();
        for &site in sites {
            let (own, node) = position(site)?;
            let all = code.rests.iter().flatten().flatten().copied();
            let rivals = Vec::from_iter(
                all.filter(|&it| position(it) == Some((own, node)) && !sites.contains(&it)),
            );
            let mut parts = vec![said(own, node)];
            if !rivals.is_empty() {
                let is_told_apart = |&rival: &Site| {
                    let frames = [callers(rival), Vec::from_iter(code[rival].node)].concat();
                    let is_inside = |&caller: &NodeId| {
                        frames
                            .iter()
                            .any(|it| design.subtrees(&[caller]).contains(it))
                    };
                    !callers(site).iter().all(is_inside)
                };
                rivals.iter().all(is_told_apart).then_some(())?;
                parts.extend(
                    callers(site)
                        .into_iter()
                        .map(|caller| said(Position::Inside, caller)),
                );
            }
            let place = joined(parts, " && ", Level::And);
            places.extend((!places.contains(&place)).then_some(place));
        }
        Some(places)
    }
}

/// The `for` or the `pick` that a binder lives in.
fn home_of(process: &Process, binder: BinderId) -> Option<NodeId> {
    process
        .code
        .automaton
        .points
        .iter()
        .find_map(|point| match point.op {
            Operation::Pick { binder: own, .. }
            | Operation::Emit(Output::BeginFor { index: own, .. }, _) => {
                point.node.filter(|_| own == binder)
            }
            _ => None,
        })
}
