//! What a controller and its host say about actions: `Action`, `Outcome` and the `Actions` trait.

use std::collections::BTreeMap;

use gdt_core::design::*;

use super::store::Store;
use crate::automaton::{Automaton, Op};
use crate::controller::runnable_effects;
use crate::effects::Effects;
use crate::rust::layout::{Function, Member, Stmt, container, declaration, line, member};
use crate::rust::model::Model;
use crate::rust::names::Namer;
use crate::rust::shared::{PLAIN_DATA, field};
use crate::rust::text::quote;

pub struct Actions<'a> {
    model: &'a Model<'a>,
    pub all: BTreeMap<ActionId, Performed<'a>>,
    /// The agent has goals that its host may interrupt.
    pub is_supervised: bool,
}

/// An action that the agent performs somewhere.
pub struct Performed<'a> {
    pub declared: &'a Action,
    /// Its variant of `Action` and its method, unless the controller performs it itself.
    pub hosted: Option<(String, String)>,
    /// A field for each argument, then one for each variable parameter that it mentions.
    pub fields: Vec<(String, String)>,
    pub selected: Vec<VarId>,
    /// Its success, and its failure if it has one.
    pub endings: Vec<Ending>,
}

pub struct Ending {
    pub success: bool,
    pub effects: Effects,
    /// Present if the host has values to supply.
    pub report: Option<Report>,
}

pub struct Report {
    pub variant: String,
    pub name: String,
    /// One for each open variable or cell, in order.
    pub fields: Vec<(String, VarId, Type)>,
}

impl Ending {
    /// Its pattern, with `binding` for the report.
    pub fn pattern(&self, binding: &str) -> String {
        match (&self.report, self.success) {
            (Some(report), _) => format!("Outcome::{}({binding})", report.variant),
            (None, true) => "Outcome::Succeeded".into(),
            (None, false) => "Outcome::Failed".into(),
        }
    }

    pub fn noun(&self) -> &'static str {
        if self.success { "success" } else { "failure" }
    }
}

impl<'a> Actions<'a> {
    pub fn new(model: &'a Model<'a>, store: &Store, automaton: &Automaton) -> Self {
        let design = model.design;
        let ids = automaton.points.iter().filter_map(|point| match point.op {
            Op::Perform { action, .. } => Some(action),
            _ => None,
        });
        let (mut variants, mut methods) = (Namer::default(), Namer::without("new measure_effects"));
        let is_supervised = !super::threads::marked_goals(design, automaton).is_empty();
        if is_supervised {
            methods.reserve("supervise");
        }
        let mut outcomes = Namer::without("Succeeded Failed");
        let performed = |id: ActionId| {
            let (declared, name) = (&design[id], &design[id].name.text);
            let ending = |(outcome, success)| {
                ending(model, store, &mut outcomes, declared, outcome, success)
            };
            let endings: Vec<Ending> = declared.outcomes().zip([true, false]).map(ending).collect();
            if declared.is_assignment && endings[0].report.is_some() {
                model.refuse(
                    declared.name.span,
                    "the value of this assignment does not follow from it",
                    "split it into simpler ones",
                );
            }
            let mut selected: Vec<VarId> = declared.writes().collect();
            selected.extend(
                declared
                    .outcomes()
                    .map(|o| &o.formula)
                    .chain(&declared.pre)
                    .flat_map(|e| e.variables(design)),
            );
            selected.retain(|var| store.selectors.contains_key(var));
            selected.sort_unstable();
            selected.dedup();
            let mut names = model.locals.clone();

            let arguments = declared
                .parameters
                .iter()
                .map(|&b| (&design[b].name, model.rust_type(&design[b].ty)));
            let selectors = selected
                .iter()
                .map(|var| (&design[*var].name, store.selectors[var].name.clone()));
            let fields = arguments
                .chain(selectors)
                .map(|(name, ty)| (names.snake(&name.text), ty))
                .collect();
            let hosted =
                (!declared.is_assignment).then(|| (variants.camel(name), methods.snake(name)));
            (
                id,
                Performed {
                    declared,
                    hosted,
                    fields,
                    selected,
                    endings,
                },
            )
        };
        let ids: std::collections::BTreeSet<ActionId> = ids.collect();
        Self {
            model,
            is_supervised,
            all: ids.into_iter().map(performed).collect(),
        }
    }

    fn hosted(&self) -> impl Iterator<Item = (&Performed<'a>, &String, &String)> {
        self.all.values().filter_map(|action| {
            action
                .hosted
                .as_ref()
                .map(|names| (action, &names.0, &names.1))
        })
    }

    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.all
            .values()
            .flat_map(|action| &action.endings)
            .filter_map(|ending| ending.report.as_ref())
    }

    pub fn declarations(&self) -> Vec<String> {
        let mut items = vec![self.action_enum(), self.outcome_enum()];
        for action in self.all.values() {
            items.extend(
                action
                    .endings
                    .iter()
                    .filter_map(|ending| self.report_struct(action, ending)),
            );
        }
        let mut methods: Vec<String> = self
            .hosted()
            .map(|(action, _, name)| self.method(action, name).render(1))
            .collect();
        let measured = ["&mut self", "own: &mut Variables", "env: &mut Environment"];
        let measure = Function::new("fn measure_effects", &measured, "", Vec::new());
        methods.push(measure.doc("No action: with the `monitor` feature it is called after each, as by [`Controller::measure`].").render(1));
        if self.is_supervised {
            let supervise = Function::new(
                "fn supervise",
                &["&mut self", "agent: &mut Controller"],
                "",
                Vec::new(),
            );
            methods.push(supervise.doc("No action: it is called before each step, to `suspend`, `resume` or `abort` a goal.").render(1));
        }
        let doc = "The agent's actions, for [`Controller::run`] and [`Controller::advance`].\n\n\
            Each is given the agent as it is before the action. The controller then applies the effects \
            that follow from the design, and the method returns the rest.";
        items.push(container(doc, "pub trait Actions", &methods));
        items
    }

    /// Values are passed in place, since a controller does not allocate.
    fn attributes(has_arrays: bool) -> Vec<&'static str> {
        [PLAIN_DATA]
            .into_iter()
            .chain(has_arrays.then_some("#[allow(clippy::large_enum_variant)]"))
            .collect()
    }

    fn action_enum(&self) -> String {
        let (model, design) = (self.model, self.model.design);
        let variant = |(action, name, _): (&Performed, &String, _)| {
            let arguments = action
                .declared
                .parameters
                .iter()
                .map(|&b| model.doc_of_value(&design[b].name, &design[b].ty));
            let selectors = action.selected.iter().map(|var| {
                format!(
                    "The variable that {} stands for.",
                    quote(&design[*var].name.text)
                )
            });
            let fields = arguments.chain(selectors).zip(&action.fields);
            let fields = fields
                .map(|(doc, (name, ty))| member(doc, format!("{name}: {ty}")))
                .collect();
            Member {
                fields,
                ..member(model.doc(&action.declared.name, &self.title(action)), name)
            }
        };
        let variants: Vec<Member> = self.hosted().map(variant).collect();
        let is_large = |action: &Performed| {
            action.fields.len() > 20 || action.fields.iter().any(|f| f.1.starts_with('['))
        };
        let attributes = Self::attributes(self.all.values().any(is_large));
        declaration(
            "What the controller asks its host to do.",
            &attributes,
            "pub enum Action",
            &variants,
        )
    }

    fn title(&self, action: &Performed) -> String {
        let name = &action.declared.name;
        format!(
            "{}, {}.",
            quote(&format!("action {}", name.text)),
            self.model.line(name.span)
        )
    }

    fn outcome_enum(&self) -> String {
        let mut variants = vec![
            member(
                "It succeeded, and its success has no variant of its own here.",
                "Succeeded",
            ),
            member(
                "It failed, and its failure has no variant of its own here.",
                "Failed",
            ),
        ];
        for action in self.all.values() {
            for ending in &action.endings {
                let doc = format!(
                    "The {} of {}.",
                    ending.noun(),
                    quote(&action.declared.name.text)
                );
                variants.extend(
                    ending
                        .report
                        .iter()
                        .map(|r| member(&doc, format!("{}({})", r.variant, r.name))),
                );
            }
        }
        let attributes = Self::attributes(self.reports().any(|report| report.is_large(20)));
        declaration(
            "How an action ended.",
            &attributes,
            "pub enum Outcome",
            &variants,
        )
    }

    fn report_struct(&self, action: &Performed, ending: &Ending) -> Option<String> {
        let (model, report) = (self.model, ending.report.as_ref()?);
        let cells = ending
            .effects
            .open
            .iter()
            .flat_map(|change| match &change.cells {
                Some(cells) => cells.iter().map(Some).collect(),
                None => vec![None],
            });
        let member = |((name, var, ty), cell): (&(String, VarId, Type), Option<&Vec<Expr>>)| {
            let mut member = field(model, name, &model.design[*var].name, ty);
            if let Some(indices) = cell {
                let indices: Vec<String> = indices.iter().map(|index| model.quote(index)).collect();
                member.doc += &format!(", the cell at {}.", indices.join(", "));
            }
            member
        };
        let members: Vec<Member> = report.fields.iter().zip(cells).map(member).collect();
        let doc = format!(
            "The new values that the {} of {} leaves to the host.",
            ending.noun(),
            quote(&action.declared.name.text)
        );
        Some(declaration(
            &doc,
            &[PLAIN_DATA],
            &format!("pub struct {}", report.name),
            &members,
        ))
    }

    fn method(&self, action: &Performed, name: &str) -> Function {
        let (model, declared) = (self.model, action.declared);
        let mut parameters = vec!["&mut self".into(), "agent: &Controller".into()];
        parameters.extend((!model.environment.is_empty()).then(|| "env: &Environment".into()));
        parameters.extend(
            action
                .fields
                .iter()
                .map(|(name, ty)| format!("{name}: {ty}")),
        );
        let report = |ending: &Ending, none: &str| {
            ending
                .report
                .as_ref()
                .map_or(none.into(), |r| r.name.clone())
        };
        let returns = match &action.endings[..] {
            [success, failure] => format!(
                "Result<{}, {}>",
                report(success, "()"),
                report(failure, "Failed")
            ),
            endings => report(&endings[0], ""),
        };
        let mut doc = model.doc(&declared.name, &self.title(action));
        let failure = declared.failure.as_ref().map(|failure| &failure.formula);
        for (label, formula) in [
            ("Before", declared.pre.as_ref()),
            ("On success", Some(&declared.success.formula)),
            ("On failure", failure),
        ] {
            let is_real = |part: &&Expr| {
                part.variables(model.design)
                    .iter()
                    .all(|&var| !model.design[var].ghost)
            };
            let parts: Vec<String> = formula
                .iter()
                .flat_map(|f| f.conjuncts())
                .filter(is_real)
                .map(|part| model.quote(part))
                .collect();
            if !parts.is_empty() {
                doc += &format!("\n\n{label}: {}.", parts.join(", "));
            }
        }
        let mut attributes = Vec::new();
        if ["as_", "from_", "into_", "is_", "to_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
        {
            attributes.push("#[allow(clippy::wrong_self_convention)]");
        }
        if action
            .endings
            .get(1)
            .and_then(|failure| failure.report.as_ref())
            .is_some_and(|r| r.is_large(12))
        {
            attributes.push("#[allow(clippy::result_large_err)]");
        }
        Function {
            doc,
            attributes,
            head: format!("fn {name}"),
            parameters,
            returns,
            body: None,
        }
    }

    /// The method that hands an `Action` to the host's `Actions`.
    pub fn dispatch(&self) -> Function {
        let arm = |(action, variant, method): (&Performed, &String, &String)| {
            let names = action.fields.iter().map(|field| field.0.as_str());
            let pattern = match action.fields.is_empty() {
                true => line(format!("Action::{variant}")),
                false => Stmt::Struct(
                    format!("Action::{variant}"),
                    names
                        .clone()
                        .map(|name| (name.into(), name.into()))
                        .collect(),
                ),
            };
            let env = (!self.model.environment.is_empty()).then_some("env");
            let arguments: Vec<&str> = ["host", "self"]
                .into_iter()
                .chain(env)
                .chain(names)
                .collect();
            let call = format!("Actions::{method}({})", arguments.join(", "));
            let ending = |ending: &Ending, wrapper: &str, none: &str| {
                let binding = if ending.report.is_some() {
                    "report"
                } else {
                    none
                };
                (
                    line(format!("{wrapper}({binding})")),
                    vec![line(ending.pattern("report"))],
                )
            };
            let body = match &action.endings[..] {
                [success, failure] => vec![Stmt::Match(
                    call,
                    vec![
                        ending(success, "Ok", "()"),
                        ending(failure, "Err", "Failed"),
                    ],
                )],
                [Ending { report: None, .. }] => vec![line(call + ";"), line("Outcome::Succeeded")],
                endings => vec![
                    crate::rust::layout::bind("report", line(call)),
                    line(endings[0].pattern("report")),
                ],
            };
            (pattern, body)
        };
        let body = vec![Stmt::Match(
            "action".into(),
            self.hosted().map(arm).collect(),
        )];
        let parameters = [
            "&self",
            "action: Action",
            "env: &Environment",
            "host: &mut impl Actions",
        ];
        Function::new("pub(super) fn perform", &parameters, "Outcome", body).inline()
    }
}

impl Report {
    fn is_large(&self, fields: usize) -> bool {
        self.fields.len() > fields
            || self
                .fields
                .iter()
                .any(|field| matches!(field.2, Type::Array(_)))
    }
}

fn ending(
    model: &Model,
    store: &Store,
    variants: &mut Namer,
    declared: &Action,
    outcome: &Outcome,
    success: bool,
) -> Ending {
    let (design, action) = (model.design, &declared.name.text);
    let effects = runnable_effects(design, &model.instance, declared, outcome);
    let (mut names, mut fields) = (Namer::default(), Vec::new());
    for Change { var, cells } in &effects.open {
        let Variable { name, ty, .. } = &design[*var];
        let types = match (cells, ty) {
            (Some(cells), Type::Array(array)) => vec![&array.cell; cells.len()],
            _ => vec![ty],
        };
        fields.extend(
            types
                .into_iter()
                .map(|ty| (names.snake(&name.text), *var, ty.clone())),
        );
    }
    let (verb, noun) = if success {
        ("succeeded", "success")
    } else {
        ("failed", "failure")
    };
    let report = (!fields.is_empty()).then(|| Report {
        variant: variants.camel(&format!("{action} {verb}")),
        name: store.types.borrow_mut().camel(&format!("{action} {noun}")),
        fields,
    });
    Ending {
        success,
        effects,
        report,
    }
}
