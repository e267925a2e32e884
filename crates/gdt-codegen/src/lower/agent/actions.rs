//! What a controller and its host say about actions: the unions of actions and of outcomes.

use std::collections::BTreeMap;
use std::rc::Rc;

use gdt_automata::automaton::{Automaton, Op, PointId};
use gdt_automata::controller::runnable_effects;
use gdt_automata::effects::Effects;
use gdt_core::design::{self as d, ActionId, NodeId, VarId};

use super::places::Places;
use super::sharing::Sharing;
use super::store::Selector;
use crate::ir::*;
use crate::lower::model::{Model, doc};
use crate::text::quote;

pub struct Actions<'a> {
    pub all: BTreeMap<ActionId, Performed<'a>>,
    pub action: Rc<Decl>,
    pub outcome: Rc<Decl>,
    /// One value for none, and one for each of `all`.
    pub pending: Rc<Decl>,
    pub methods: Vec<Method>,
    /// The types of the fields of each variant of `outcome`.
    pub reports: Vec<Vec<d::Type>>,
    /// The end of the long action, or of the sleep, at each node.
    pub sites: BTreeMap<NodeId, ActionId>,
}

/// An action that the agent performs somewhere.
pub struct Performed<'a> {
    pub declared: &'a d::Action,
    /// Its variant of the union, unless the controller performs it itself.
    pub variant: Option<usize>,
    pub pending: Expr,
    /// The variable parameters that it mentions. Its variant has them after the arguments.
    pub selected: Vec<VarId>,
    /// Its success, and its failure if it has one.
    pub endings: Vec<Ending>,
    /// Where it is performed.
    pub points: Vec<PointId>,
    pub is_shared: bool,
}

pub struct Ending {
    pub effects: Effects,
    /// Of the union of outcomes. It has a field for each open variable or cell, in order.
    pub variant: usize,
}

/// The action of a point, and where each of its endings leads.
pub fn performed(op: &Op) -> Option<(ActionId, Vec<PointId>)> {
    let (&Op::Perform {
        action,
        succeeded,
        failed,
        ..
    }
    | &Op::Poll {
        action,
        succeeded,
        failed,
        ..
    }) = op
    else {
        return None;
    };
    Some((action, [succeeded].into_iter().chain(failed).collect()))
}

impl<'a> Actions<'a> {
    pub fn new(
        model: &'a Model<'a>,
        automaton: &Automaton,
        places: &Places,
        sharing: &Sharing,
        selectors: &BTreeMap<VarId, Rc<Selector>>,
    ) -> Self {
        let (design, home) = (model.design, Home::Agent(automaton.agent.index()));
        let union = |name| Decl::new(Shape::Union, name, home, Visibility::Public);
        let plain = |name, doc| Member::new(name, doc, Type::Unit);
        let mut actions = Actions {
            all: BTreeMap::new(),
            action: union("action").with("What the controller asks its host to do.", []),
            outcome: union("outcome").with(
                "How an action ended.",
                [
                    plain(
                        "succeeded",
                        "It succeeded, and its success has no variant of its own here.",
                    ),
                    plain(
                        "failed",
                        "It failed, and its failure has no variant of its own here.",
                    ),
                ],
            ),
            pending: Decl::new(
                Shape::Enum,
                Name::free("pending"),
                home,
                Visibility::Private,
            )
            .with(
                "The action whose outcome the step is waiting for.",
                [plain("nothing", "")],
            ),
            methods: Vec::new(),
            reports: vec![Vec::new(); 2],
            sites: BTreeMap::new(),
        };
        let mut points = BTreeMap::<ActionId, Vec<PointId>>::new();
        for id in automaton.ids().filter(|&id| sharing.original(id) == id) {
            if let Some((action, _)) = performed(&automaton[id].op) {
                points.entry(action).or_default().push(id);
                actions.sites.extend(
                    automaton[id]
                        .node
                        .zip(design[action].long.map(|long| long.end)),
                );
            }
        }
        for (id, points) in points {
            let declared = &design[id];
            let formulas = declared
                .outcomes()
                .map(|it| &it.formula)
                .chain(&declared.pre);
            let mut selected = Vec::from_iter(
                declared
                    .writes()
                    .chain(formulas.flat_map(|it| it.variables(design))),
            );
            selected.retain(|var| selectors.contains_key(var));
            selected.sort_unstable();
            selected.dedup();
            let endings = declared
                .outcomes()
                .enumerate()
                .map(|(position, outcome)| actions.ending(model, declared, outcome, position));
            let endings = Vec::from_iter(endings);
            if declared.is_assignment && !endings[0].effects.open.is_empty() {
                model.refuse(
                    declared.name.span,
                    "the value of this assignment does not follow from it",
                    "split it into simpler ones",
                );
            }
            let is_hosted = !declared.is_assignment
                && declared
                    .long
                    .is_none_or(|long| !long.is_sleep && long.end != id);
            let variant = is_hosted.then(|| {
                let selected = selected.iter().map(|var| {
                    let name = &design[*var].name.text;
                    Member::new(
                        Name::free(name),
                        format!("The variable that {} stands for.", quote(name)),
                        selectors[var].decl.ty(),
                    )
                });
                actions.host(model, id, selected.collect(), &endings)
            });
            let pending = actions.pending.at(actions.pending.add(Member::new(
                Name::free(places.action(id)),
                "",
                Type::Unit,
            )));
            let is_shared = points.iter().all(|&point| sharing.is_shared(point));
            actions.all.insert(
                id,
                Performed {
                    declared,
                    variant,
                    pending,
                    selected,
                    endings,
                    points,
                    is_shared,
                },
            );
        }
        for (&id, performed) in &actions.all {
            if let Some((long, variant)) = performed.declared.long.zip(performed.variant) {
                let name = &design[long.end].name;
                let endings = actions.all.get(&long.end).map_or(vec![0], |end| {
                    end.endings.iter().map(|it| it.variant).collect()
                });
                let about = format!(
                    "{}, {}. It is cancelled if it is cut short.",
                    quote(&format!("long action {}", name.text)),
                    model.line(name.span)
                );
                let start = Stage::Start {
                    name: name.text.clone(),
                    doc: doc(name, &about),
                    endings,
                };
                actions.methods[variant].stage = if id == long.start {
                    start
                } else {
                    Stage::Cancel
                };
            }
        }
        actions
    }

    fn ending(
        &mut self,
        model: &Model,
        declared: &d::Action,
        outcome: &d::Outcome,
        position: usize,
    ) -> Ending {
        let effects = runnable_effects(model.design, &model.instance, declared, outcome);
        let (mut fields, mut types) = (Vec::new(), Vec::new());
        for (var, cell, ty) in open_values(model.design, &effects) {
            let mut field = model.field(&model.design[var].name, ty);
            if let Some(indices) = cell {
                field.doc += &format!(
                    ", the cell at {}.",
                    Vec::from_iter(indices.iter().map(|it| model.quote(it))).join(", ")
                );
            }
            fields.push(field);
            types.push(ty.clone());
        }
        if fields.is_empty() {
            return Ending {
                effects,
                variant: position,
            };
        }
        let ([verb, noun], name) = (
            [["succeeded", "success"], ["failed", "failure"]][position],
            &declared.name.text,
        );
        let about = format!("{noun} of {}", quote(name));
        let report = Decl::new(
            Shape::Record,
            Name::free(format!("{name} {noun}")),
            self.outcome.home,
            Visibility::Public,
        );
        let report = report.with(
            format!("The new values that the {about} leaves to the host."),
            fields,
        );
        self.reports.push(types);
        let variant = self.outcome.add(Member::new(
            Name::free(format!("{name} {verb}")),
            format!("The {about}."),
            report.ty(),
        ));
        Ending { effects, variant }
    }

    /// Adds the variant by which the host is asked for the action.
    fn host(
        &mut self,
        model: &Model,
        id: ActionId,
        selected: Vec<Member>,
        endings: &[Ending],
    ) -> usize {
        let (design, declared) = (model.design, &model.design[id]);
        let (name, line) = (&declared.name, model.line(declared.name.span));
        let title = match declared.long {
            None => format!("{}, {line}.", quote(&format!("action {}", name.text))),
            Some(long) => {
                let long_action = quote(&format!("long action {}", design[long.end].name.text));
                match long.start == id {
                    true => format!(
                        "Starts {long_action}, {line}. When that ends, give its ticket to `finish`."
                    ),
                    false => format!("Cancels {long_action}, {line}. It may have ended already."),
                }
            }
        };
        let ticket = declared.long.map(|_| {
            Member::new(
                "ticket",
                "No other start by this controller has the same.",
                Type::Int,
            )
        });
        let arguments = declared
            .parameters
            .iter()
            .map(|&it| model.field(&design[it].name, &design[it].ty));
        let fields = Vec::from_iter(ticket.into_iter().chain(arguments).chain(selected));
        let ty = match fields.is_empty() {
            true => Type::Unit,
            false => Decl::new(
                Shape::Record,
                Name::free(&name.text),
                self.action.home,
                Visibility::Inline,
            )
            .with("", fields)
            .ty(),
        };
        let mut contract = doc(name, &title);
        let failure = declared.failure.as_ref().map(|failure| &failure.formula);
        for (label, formula) in [
            ("Before", declared.pre.as_ref()),
            ("On success", Some(&declared.success.formula)),
            ("On failure", failure),
        ] {
            let is_real =
                |part: &&d::Expr| part.variables(design).iter().all(|&var| !design[var].ghost);
            let parts = Vec::from_iter(
                formula
                    .iter()
                    .flat_map(|it| it.conjuncts())
                    .filter(is_real)
                    .map(|part| model.quote(part)),
            );
            // That an action can fail is worth saying, though nothing is promised then.
            if !parts.is_empty() && (parts != ["`true`"] || label == "On failure") {
                contract += &format!("\n{label}: {}.", parts.join(", "));
            }
        }
        self.methods.push(Method {
            doc: contract,
            stage: Stage::Whole,
            endings: endings.iter().map(|it| it.variant).collect(),
        });
        self.action
            .add(Member::new(Name::free(&name.text), doc(name, &title), ty))
    }

    pub fn report_at(&self, site: NodeId, ending: usize) -> Type {
        self.outcome
            .member(self.all[&self.sites[&site]].endings[ending].variant)
            .ty
    }

    /// The records of both unions.
    pub fn records(&self) -> Vec<Rc<Decl>> {
        let members = [&self.action, &self.outcome].map(|union| union.members().to_vec());
        members
            .concat()
            .iter()
            .filter_map(|member| member.ty.decl().cloned())
            .collect()
    }
}

/// What an outcome leaves to the host: variables, or cells of them, with their types.
pub fn open_values<'e>(
    design: &'e d::Design,
    effects: &'e Effects,
) -> Vec<(VarId, Option<&'e Vec<d::Expr>>, &'e d::Type)> {
    let values = |change: &'e d::Change| match (&change.cells, &design[change.var].ty) {
        (Some(cells), d::Type::Array(array)) => cells
            .iter()
            .map(|cell| (change.var, Some(cell), &array.cell))
            .collect(),
        (_, ty) => vec![(change.var, None, ty)],
    };
    effects.open.iter().flat_map(values).collect()
}
