//! A model of a failed sequent, in the designer's terms.

use gdt_core::design::{Design, Owner, ParamId, Type};
use gdt_core::infer::{About, Event, InstantId, Member, Part, Slot, Values, Walk};
use gdt_core::logic::{Hazard, Lowering, Sort, Term, Terms};
use gdt_core::print;
use gdt_core::source::Span;
use gdt_core::value::Value;
use serde::Serialize;

use crate::naming::goal_name;
use crate::{Obligations, Sequent, Weakness, weakness};

const MOST_INSTANTS: usize = 7;
const MOST_ROWS: usize = 16;
/// A table grows for the variables that the false text names.
const MOST_CULPRITS: usize = 64;
const MOST_CELLS: usize = 64;
const MOST_FALSE_PARTS: usize = 3;

/// The value of a term under a model.
pub type Evaluate<'a> = &'a dyn Fn(&Terms, Term) -> Option<Value>;

#[derive(Clone, Debug, Serialize)]
pub struct FalsePart {
    #[serde(skip)]
    pub span: Span,
    pub text: String,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cell {
    pub value: String,
    /// The world or another agent has just changed it.
    pub by_others: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub cells: Vec<Cell>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Counterexample {
    pub false_parts: Vec<FalsePart>,
    /// Parameters, arguments and ids, with their values.
    pub givens: Vec<(String, String)>,
    /// What led to each instant. The last is where the obligation fails.
    pub instants: Vec<String>,
    pub rows: Vec<Row>,
    /// There are instants before the first.
    pub is_cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weak_condition: Option<Weakness>,
    /// The values of those among `givens`, but for large arrays.
    #[serde(skip)]
    pub parameters: Vec<(ParamId, Value)>,
}

impl<'s> Obligations<'s> {
    /// That no integer parameter is beyond this size, which keeps a table readable.
    pub fn has_small_parameters(&self, lowering: &mut Lowering<'s>, size: i64) -> Term {
        let terms = &mut lowering.terms;
        let (low, high) = (terms.int(-size), terms.int(size));
        let mut open: Vec<Term> = self.walk.lowering.params.values().copied().collect();
        open.retain(|&param| {
            terms.sort(param) == Sort::Int
                && !terms.is_literal(param)
                && !terms.has_placeholder(param)
        });
        open.sort_unstable();
        let bounds: Vec<Term> = open
            .into_iter()
            .flat_map(|param| [terms.le(low, param), terms.le(param, high)])
            .collect();
        terms.and(bounds)
    }

    /// Makes new terms, so it takes a copy of the walk's lowering, which several calls may share.
    pub fn counterexample(
        &self,
        sequent: &Sequent,
        lowering: &mut Lowering<'s>,
        eval: Evaluate,
    ) -> Counterexample {
        let (walk, design) = (&self.walk, self.walk.design);
        let is_false = |part: &&Part| eval(&lowering.terms, part.holds) == Some(Value::Bool(false));
        let failing: Vec<Part> = sequent.parts.iter().filter(is_false).copied().collect();
        let mut reader = Reader {
            walk,
            lowering,
            eval,
        };

        let mut params: Vec<_> = walk
            .lowering
            .params
            .iter()
            .map(|(&id, &term)| (id, term))
            .collect();
        params.sort_unstable();
        let read = |&(id, term): &(ParamId, Term)| {
            Some((
                id,
                reader
                    .lowering
                    .read(term, &design[id].ty, MOST_CELLS, eval)?,
            ))
        };
        let parameters = params.iter().filter_map(read).collect();
        let params = params
            .into_iter()
            .map(|(id, term)| (&design[id].name, &design[id].ty, term));
        let binders = sequent
            .binders
            .iter()
            .map(|&(id, term)| (&design[id].name, &design[id].ty, term));
        let mut givens: Vec<(String, String)> = params
            .chain(binders)
            .map(|(name, ty, term)| (name.text.clone(), reader.show(term, ty)))
            .collect();

        let mut said = rustc_hash::FxHashSet::default();
        givens.retain(|given| said.insert(given.clone()));

        let mut false_parts: Vec<FalsePart> = Vec::new();
        for part in &failing {
            let message = reader.why_false(part, &sequent.state.values);
            if let Some(message) =
                message.filter(|_| false_parts.iter().all(|told| told.span != part.span))
            {
                false_parts.push(FalsePart {
                    span: part.span,
                    text: design.sources.text(part.span).into(),
                    message,
                });
            }
        }
        false_parts.truncate(MOST_FALSE_PARTS);
        let (instants, rows, is_cut) = reader.table(sequent, &failing);
        let (path, model) = (
            reader.path(sequent.state.instant),
            (&reader.lowering.terms, eval),
        );
        Counterexample {
            weak_condition: weakness::find(walk, sequent, &path, &failing, model),
            parameters,
            false_parts,
            givens,
            instants,
            rows,
            is_cut,
        }
    }
}

struct Reader<'a, 's> {
    walk: &'a Walk<'s>,
    lowering: &'a mut Lowering<'s>,
    eval: Evaluate<'a>,
}

impl<'a> Reader<'a, '_> {
    fn show(&mut self, term: Term, ty: &Type) -> String {
        let value = self.lowering.read(term, ty, MOST_CELLS, self.eval);
        value.map_or("?".into(), |value| print::value(self.walk.design, &value))
    }

    fn show_slot(&mut self, slot: Slot, values: &Values) -> String {
        let variable = &self.walk.design[self.walk.view.info(slot).var];
        let is_unset = values.get(slot) == Values::UNSET && !matches!(variable.ty, Type::Bool);
        if is_unset && matches!(variable.owner, Owner::Goal(_)) {
            return String::new();
        }
        self.show(values.get(slot), &variable.ty)
    }

    fn why_false(&mut self, part: &Part, values: &Values) -> Option<String> {
        Some(match part.about {
            About::Text => "this is false".into(),
            About::Hazard(Hazard::Divisor) => "this is zero".into(),
            About::Hazard(Hazard::Index) => "this index is out of range".into(),
            About::Hazard(Hazard::Argument) => "this argument is outside its type".into(),
            About::Slot(slot) => {
                let ty = print::ty(self.walk.design, self.walk.type_of(slot));
                format!(
                    "this becomes {}, which is not in `{ty}`",
                    self.show_slot(slot, values)
                )
            }
            About::Guess(_) | About::Whole => return None,
        })
    }

    /// The instants that the model goes through, latest first.
    fn path(&self, last: InstantId) -> Vec<(Event, &'a Values)> {
        let is_true = |test| (self.eval)(&self.lowering.terms, test) == Some(Value::Bool(true));
        self.walk.history.path(last, &is_true)
    }

    fn table(&mut self, sequent: &Sequent, failing: &[Part]) -> (Vec<String>, Vec<Row>, bool) {
        let path = self.path(sequent.state.instant);
        let slots = self.slots_to_show(sequent, failing, &path[..path.len().min(MOST_INSTANTS)]);
        let mut columns: Vec<(Event, Vec<String>)> = Vec::new();
        let mut is_cut = false;
        for (event, values) in path {
            let texts: Vec<String> = slots
                .iter()
                .map(|&slot| self.show_slot(slot, values))
                .collect();
            // A pause, or rounds, in which nothing changed tell nothing.
            columns.pop_if(|(later, same)| {
                *same == texts
                    && !matches!(
                        later,
                        Event::Action { .. }
                            | Event::Achieved(_)
                            | Event::Suspended(_)
                            | Event::Resumed(_)
                            | Event::Aborting
                    )
            });
            if columns.len() == MOST_INSTANTS {
                is_cut = true;
                break;
            }
            columns.push((event, texts));
        }
        columns.reverse();
        let rows = slots.iter().enumerate().map(|(row, &slot)| {
            let cell = |column: usize| {
                let (event, texts) = &columns[column];
                let changed = column > 0 && columns[column - 1].1[row] != texts[row];
                let by_others = changed && matches!(event, Event::Pause | Event::Move { .. });
                Cell {
                    value: texts[row].clone(),
                    by_others,
                }
            };
            Row {
                name: slot_name(self.walk, slot, sequent.member),
                cells: (0..columns.len()).map(cell).collect(),
            }
        });
        let rows = rows.collect();
        (
            columns
                .iter()
                .map(|(event, _)| heading(self.walk.design, *event))
                .collect(),
            rows,
            is_cut,
        )
    }

    /// All that the agent can see if that is few; else first what is at fault, then what changes.
    fn slots_to_show(
        &self,
        sequent: &Sequent,
        failing: &[Part],
        path: &[(Event, &Values)],
    ) -> Vec<Slot> {
        if let [(Event::Parameters, _)] = path {
            return Vec::new();
        }
        let terms = &self.lowering.terms;
        let at_fault: Vec<_> = failing
            .iter()
            .flat_map(|part| terms.symbols(part.holds))
            .collect();
        // A value that is known exactly leaves no symbol in a part, so its text must tell.
        let named = crate::mentions::named_by(self.walk, failing);
        let now = &sequent.state.values;
        let mut ranked = Vec::new();
        for slot in self.walk.view.slots() {
            let info = self.walk.view.info(slot);
            let is_named = named.contains(&info.var);
            let is_at_fault = is_named
                || terms
                    .symbols(now.get(slot))
                    .iter()
                    .any(|symbol| at_fault.contains(symbol));
            let changes = path
                .iter()
                .any(|(_, values)| values.get(slot) != now.get(slot));
            let is_local = matches!(self.walk.design[info.var].owner, Owner::Goal(_));
            let is_set = changes || now.get(slot) != Values::UNSET || !is_local;
            if is_set && (is_at_fault || info.holder.is_none_or(|holder| holder == sequent.member))
            {
                ranked.push((!is_named, !is_at_fault, !changes, info.var, slot));
            }
        }
        ranked.sort_unstable();
        let culprits = ranked.partition_point(|it| !it.0);
        ranked.truncate(culprits.clamp(MOST_ROWS, MOST_CULPRITS));
        ranked.sort_unstable_by_key(|&(.., var, slot)| (var, slot));
        ranked.into_iter().map(|(.., slot)| slot).collect()
    }
}

/// A variable as `reader` would speak of it.
pub(crate) fn slot_name(walk: &Walk, slot: Slot, reader: Member) -> String {
    let (design, info) = (walk.design, walk.view.info(slot));
    let name = &design[info.var].name.text;
    match info.holder {
        Some(
            holder @ Member {
                agent: Some(agent), ..
            },
        ) if holder != reader => {
            let other = if holder.agent == reader.agent {
                "other "
            } else {
                ""
            };
            format!("{other}{}.{name}", design[agent].name.text)
        }
        _ => name.clone(),
    }
}

fn heading(design: &Design, event: Event) -> String {
    match event {
        Event::Start => "start".into(),
        Event::Parameters => "parameters".into(),
        Event::AnyStart => "some start".into(),
        Event::Pause => "pause".into(),
        Event::Move { by_world: true } => "world moves".into(),
        Event::Move { by_world: false } => "another acts".into(),
        Event::Action { action, succeeded } => {
            format!(
                "{}{}",
                design[action].name.text,
                if succeeded { "" } else { " fails" }
            )
        }
        Event::Achieved(goal) => format!("{} achieved", goal_name(design, goal)),
        Event::Began(goal) => format!("{} begins", goal_name(design, goal)),
        Event::Suspended(goal) => format!("{} suspended", goal_name(design, goal)),
        Event::Resumed(goal) => format!("{} resumed", goal_name(design, goal)),
        Event::Aborting => "abort".into(),
        Event::Interrupted => "interruptions".into(),
        Event::Rounds(_) => "some rounds".into(),
        Event::Siblings(node) => format!("siblings ({})", design.sources.place(design[node].span)),
        Event::Passed(node) => design.sources.text(design[node].span).into(),
    }
}
