//! Where a controller keeps things. A field or an accessor exists once some code has asked for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use gdt_core::design::*;

use super::monitor::Watched;
use crate::automaton::{Automaton, Op, Register, Routine, Slot, Thread, ThreadId};
use crate::rust::layout::{Function, Stmt, bind, constant, container, declaration, line, member};
use crate::rust::model::Model;
use crate::rust::names::Namer;
use crate::rust::shared::{PLAIN_DATA, PLAIN_ENUM};
use crate::rust::text::quote;
use crate::rust::writer::Instant;

const METHODS: &str = "advance allows allows_move allows_start attempt clone conclude halt id ids locks \
    new outcome_holds parameters perform rely_holds report report_with resume run abort go_on is_idle phase suspend threads state \
    step step_with variables";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Ledger,
    /// The step that is being worked out holds an assignment.
    Assigning,
    /// It has checked the environment that it first sensed.
    Started,
    Slot(Slot),
    /// What a tree's `var` or `env` parameter stands for.
    Selected(VarId),
    /// The locks that were held before this `sync`.
    OuterLocks(NodeId),
    Thread(ThreadId),
    Register(Register),
    /// The host has asked to suspend this goal.
    Held(NodeId),
    /// The host has asked to abort this goal.
    ToAbort(NodeId),
    /// For each choice among threads, the one that it took last.
    Turns,
    Watched(Watched),
}

struct Field {
    name: String,
    ty: String,
    zero: String,
    doc: String,
}

/// An enum of the variables that a tree's parameter can stand for.
pub struct Selector {
    pub name: String,
    pub variants: Vec<(VarId, String)>,
}

pub struct Store<'a> {
    model: &'a Model<'a>,
    id: Option<BinderId>,
    automaton: &'a Automaton,
    /// The names of the enums of phases and of marked goals.
    pub phase: String,
    pub goal: String,
    /// This is the controller of the `monitor` feature.
    pub is_watched: bool,
    pub selectors: BTreeMap<VarId, Selector>,
    pub types: RefCell<Namer>,
    pub methods: RefCell<Namer>,
    field_names: RefCell<Namer>,
    fields: RefCell<BTreeMap<Key, Field>>,
    /// For a parameter, the method that writes it (`true`) or reads it.
    accessors: RefCell<BTreeMap<(VarId, bool), String>>,
}

impl<'a> Store<'a> {
    pub fn new(model: &'a Model<'a>, automaton: &'a Automaton, is_watched: bool) -> Self {
        let (design, mut types) = (model.design, model.items.clone());
        let [phase, goal] = ["Phase", "Goal"].map(|name| match automaton.is_threaded() {
            true => types.camel(name),
            false => String::new(),
        });
        let selector = |(parameter, targets): (VarId, BTreeSet<VarId>)| {
            let (Owner::OwnParameter(tree) | Owner::EnvParameter(tree)) = design[parameter].owner
            else {
                unreachable!("only a parameter is passed a variable");
            };
            let mut names = Namer::default();
            let variant = |var: VarId| {
                if design[var].ghost {
                    let why = "this ghost is passed for a tree's parameter that is not one";
                    model.refuse(design[var].name.span, why, "drop `ghost` from it");
                }
                (var, names.camel(&design[var].name.text))
            };
            let name = types.camel(&format!(
                "{} {}",
                design[tree].name.text, design[parameter].name.text
            ));
            (
                parameter,
                Selector {
                    name,
                    variants: targets.into_iter().map(variant).collect(),
                },
            )
        };
        let selectors = targets(design, automaton)
            .into_iter()
            .map(selector)
            .collect();
        Self {
            model,
            id: design[automaton.agent].id,
            automaton,
            phase,
            goal,
            is_watched,
            selectors,
            types: RefCell::new(types),
            methods: RefCell::new(Namer::without(METHODS)),
            field_names: RefCell::new(Namer::without("ledger assigning turns has_started")),
            fields: RefCell::default(),
            accessors: RefCell::default(),
        }
    }

    pub fn has(&self, key: Key) -> bool {
        self.fields.borrow().contains_key(&key)
    }

    pub fn keys(&self) -> Vec<Key> {
        self.fields.borrow().keys().copied().collect()
    }

    /// The type of a field that some code has asked for.
    pub fn rust_type(&self, key: Key) -> String {
        self.fields.borrow()[&key].ty.clone()
    }

    /// The path to a field, from the controller.
    pub fn field(&self, key: Key) -> String {
        let mut fields = self.fields.borrow_mut();
        let field = fields.entry(key).or_insert_with(|| self.describe(key));
        format!("memory.{}", field.name)
    }

    pub fn slot(&self, slot: Slot) -> String {
        self.field(Key::Slot(slot))
    }

    pub fn binder(&self, binder: BinderId) -> String {
        if self.id == Some(binder) {
            "id".into()
        } else {
            self.slot(Slot::Binder(binder))
        }
    }

    fn describe(&self, key: Key) -> Field {
        let (model, design) = (self.model, self.model.design);
        let field = |name: &str, ty: &str, zero: &str, doc: String| Field {
            name: match key {
                Key::Ledger | Key::Assigning | Key::Started | Key::Turns => name.into(),
                _ => self.field_names.borrow_mut().snake(name),
            },
            ty: ty.into(),
            zero: zero.into(),
            doc,
        };
        let typed =
            |name: &str, ty: &Type, doc| field(name, &model.rust_type(ty), &model.zero(ty), doc);
        let named = |name: &Name, ty| {
            typed(
                &name.text,
                ty,
                format!("{}, {}.", quote(&name.text), model.line(name.span)),
            )
        };
        let at = |node: NodeId| model.line(design[node].span);
        match key {
            Key::Watched(what) => {
                let (name, ty, zero) = what.field();
                field(name, &ty, zero, "For the monitor.".into())
            }
            Key::Ledger => field("ledger", "Ledger", "Ledger::EMPTY", String::new()),
            Key::Started => {
                let ty = "super::support::Unnoticed";
                field("has_started", ty, &format!("{ty}(false)"), String::new())
            }
            Key::Assigning => field(
                "assigning",
                "Option<bool>",
                "None",
                "If this step holds an assignment that is yet to be made, whether it succeeds."
                    .into(),
            ),
            Key::Thread(_) | Key::Register(_) | Key::Held(_) | Key::ToAbort(_) | Key::Turns => {
                let (name, ty, zero, doc) = self.describe_control(key);
                field(&name, &ty, &zero, doc)
            }
            Key::OuterLocks(node) => field(
                "outer locks",
                "Locks",
                "Locks::NONE",
                format!("What was held before the `sync` on {}.", at(node)),
            ),
            Key::Selected(var) => {
                let (Selector { name, variants }, text) =
                    (&self.selectors[&var], &design[var].name.text);
                field(
                    text,
                    name,
                    &format!("{name}::{}", variants[0].1),
                    format!("What {} stands for.", quote(text)),
                )
            }
            Key::Slot(Slot::Binder(binder)) => named(&design[binder].name, &design[binder].ty),
            Key::Slot(Slot::Local(var)) => named(&design[var].name, &design[var].ty),
            Key::Slot(Slot::Saved(node, var)) => {
                let Variable { name, ty, .. } = &design[var];
                typed(
                    &format!("old {}", name.text),
                    ty,
                    format!("{} when the goal on {} began.", quote(&name.text), at(node)),
                )
            }
            Key::Slot(Slot::Last(node)) => typed(
                "last",
                &Type::INT,
                format!("The last index of the `for` on {}.", at(node)),
            ),
            Key::Slot(Slot::Done(node)) => {
                let count = design[node].kind.children().len();
                let doc = format!(
                    "The children of the plan on {} that have not run.",
                    at(node)
                );
                field(
                    "to run",
                    &format!("[bool; {count}]"),
                    &format!("[false; {count}]"),
                    doc,
                )
            }
            Key::Slot(Slot::Caller(Routine::Tree(tree))) => {
                let name = &design[tree].name.text;
                field(
                    &format!("use of {name}"),
                    "u32",
                    "0",
                    format!("Which use of {} is running.", quote(name)),
                )
            }
            Key::Slot(Slot::Caller(Routine::Plan(tree, _))) => {
                let name = &design[tree].name.text;
                field(
                    &format!("plan in {name}"),
                    "u32",
                    "0",
                    format!(
                        "Where {} is running a plan that it was passed.",
                        quote(name)
                    ),
                )
            }
            Key::Slot(Slot::Caller(Routine::Behaviour) | Slot::Variant(_)) => {
                unreachable!("no controller keeps this")
            }
        }
    }

    fn behaviour_name(&self, position: usize) -> &str {
        let design = self.model.design;
        let behaviour = &design[self.automaton.agent].behaviours[position];
        let name = behaviour
            .name
            .as_ref()
            .or(behaviour.mailbox.map(|mailbox| &design[mailbox].message));
        name.map_or("main", |name| &name.text)
    }

    fn node_name(&self, node: NodeId, otherwise: &'a str) -> &'a str {
        match &self.model.design[node].kind {
            NodeKind::Goal(goal) => &goal.name.text,
            _ => otherwise,
        }
    }

    pub fn thread_name(&self, thread: ThreadId) -> String {
        match self.automaton.threads[thread.index()] {
            Thread::First => "scheduler".into(),
            Thread::Main(behaviour) => self.behaviour_name(behaviour).into(),
            Thread::Methods(behaviour) => format!("{} methods", self.behaviour_name(behaviour)),
            Thread::Child { node, .. } => self.node_name(node, "child").into(),
        }
    }

    /// The name, type, first value and documentation of one of the scheduler's fields.
    fn describe_control(&self, key: Key) -> (String, String, String, String) {
        let at = |node: NodeId| self.model.line(self.model.design[node].span);
        let plain = |name, ty: &str, zero: &str, doc| (name, ty.into(), zero.into(), doc);
        let flag = |node, what: &str, doc: &str| {
            plain(
                format!("{} {what}", self.node_name(node, "task")),
                "bool",
                "false",
                format!("{doc} on {}.", at(node)),
            )
        };
        match key {
            Key::Thread(thread) => plain(
                format!("{} thread", self.thread_name(thread)),
                "Option<State>",
                "None",
                String::new(),
            ),
            Key::Held(goal) => flag(goal, "held", "The host has asked to suspend the goal"),
            Key::ToAbort(goal) => flag(goal, "to abort", "The host has asked to abort the goal"),
            Key::Register(Register::Active(task)) => {
                flag(task, "active", "Set from start to end of the plan")
            }
            Key::Register(Register::ChildFailed(par)) => plain(
                "child failed".into(),
                "bool",
                "false",
                format!("In the `par` on {}.", at(par)),
            ),
            Key::Register(Register::Phase(b)) => plain(
                format!("{} phase", self.behaviour_name(b)),
                &self.phase,
                &format!("{}::Off", self.phase),
                String::new(),
            ),
            Key::Register(Register::Aborted(b)) => plain(
                format!("{} aborted", self.behaviour_name(b)),
                "i64",
                "0",
                "Which task is being aborted, counted from 1.".into(),
            ),
            Key::Register(Register::Turn(priority)) => plain(
                "first in line".into(),
                "i64",
                "0",
                format!("Among the behaviours of priority {priority}."),
            ),
            _ => {
                let count = super::threads::rotas(self.automaton).len();
                plain(
                    "turns".into(),
                    &format!("[i64; {count}]"),
                    &format!("[-1; {count}]"),
                    "For each choice among threads, the one that it took last.".into(),
                )
            }
        }
    }

    /// Where a variable is, unless it is a tree's parameter.
    pub fn place(&self, var: VarId, at: Instant) -> Option<String> {
        let field = || self.model.fields.get(&var).map_or("ghost", String::as_str);
        match self.model.design[var].owner {
            Owner::World | Owner::Shared => Some(format!("{}.{}", at.env, field())),
            Owner::Agent(_) => Some(format!("{}.own.{}", at.agent, field())),
            Owner::Goal(_) => Some(format!("{}.{}", at.agent, self.slot(Slot::Local(var)))),
            Owner::OwnParameter(_) | Owner::EnvParameter(_) => None,
        }
    }

    pub fn read(&self, var: VarId, at: Instant) -> String {
        self.place(var, at).unwrap_or_else(|| {
            let star = if let Type::Array(_) = self.model.design[var].ty {
                "*"
            } else {
                ""
            };
            format!(
                "{star}{}.{}({})",
                at.agent,
                self.accessor(var, false),
                at.env
            )
        })
    }

    pub fn accessor(&self, parameter: VarId, writes: bool) -> String {
        let verb = if writes { "write" } else { "read" };
        let name = || {
            self.methods.borrow_mut().snake(&format!(
                "{verb} {}",
                self.model.design[parameter].name.text
            ))
        };
        self.accessors
            .borrow_mut()
            .entry((parameter, writes))
            .or_insert_with(name)
            .clone()
    }

    /// A `match` on what the parameter stands for.
    pub fn select(&self, parameter: VarId, mut arm: impl FnMut(VarId) -> String) -> Stmt {
        let Selector { name, variants } = &self.selectors[&parameter];
        let arms = variants
            .iter()
            .map(|(var, variant)| (line(format!("{name}::{variant}")), vec![line(arm(*var))]));
        Stmt::Match(
            format!("self.{}", self.field(Key::Selected(parameter))),
            arms.collect(),
        )
    }

    pub fn accessors(&self) -> Vec<Function> {
        let accessor = |(&(parameter, writes), name): (&(VarId, bool), &String)| {
            let ty = &self.model.design[parameter].ty;
            let (rust_type, now) = (
                self.model.rust_type(ty),
                Instant {
                    agent: "self",
                    env: "env",
                },
            );
            let places = |prefix: &str| {
                self.select(parameter, |var| {
                    format!("{prefix}{}", self.place(var, now).unwrap_or_default())
                })
            };
            if writes {
                let parameters = [
                    "&mut self",
                    "env: &mut Environment",
                    &format!("value: {rust_type}"),
                ];
                let body = vec![bind("place", places("&mut ")), line("*place = value;")];
                Function::new(format!("fn {name}"), &parameters, "", body)
            } else if let Type::Array(_) = ty {
                let parameters = ["&'a self", "env: &'a Environment"];
                Function::new(
                    format!("fn {name}<'a>"),
                    &parameters,
                    &format!("&'a {rust_type}"),
                    vec![places("&")],
                )
            } else {
                Function::new(
                    format!("fn {name}"),
                    &["&self", "env: &Environment"],
                    &rust_type,
                    vec![places("")],
                )
            }
        };
        self.accessors
            .borrow()
            .iter()
            .map(accessor)
            .map(Function::inline)
            .collect()
    }

    pub fn selector_types(&self) -> impl Iterator<Item = String> {
        let design = self.model.design;
        self.selectors
            .iter()
            .map(|(&parameter, Selector { name, variants })| {
                let declared = &design[parameter].name;
                let doc = format!(
                    "The variable that a tree's {} ({}) stands for.",
                    quote(&declared.text),
                    self.model.line(declared.span)
                );
                let members: Vec<_> = variants
                    .iter()
                    .map(|(var, name)| member(quote(&design[*var].name.text), name))
                    .collect();
                declaration(&doc, &[PLAIN_ENUM], &format!("pub enum {name}"), &members)
            })
    }

    /// The `Memory` type, once all code has been written.
    pub fn memory(&self) -> String {
        let fields = self.fields.borrow();
        let members: Vec<_> = fields
            .values()
            .map(|f| member(&f.doc, format!("{}: {}", f.name, f.ty)))
            .collect();
        let doc = "What the behaviour remembers beside its state.";
        let zeros = fields
            .values()
            .map(|field| (field.name.clone(), field.zero.clone()));
        let mut empty = constant(
            1,
            "",
            "const EMPTY: Self",
            Stmt::Struct("Self".into(), zeros.collect()),
        );
        empty = container("", "impl Memory", &[empty]);
        format!(
            "{}\n{empty}",
            declaration(doc, &[PLAIN_DATA], "struct Memory", &members)
        )
    }
}

/// The variable parameters of the tree that a node uses, each with what it passes.
pub fn passed(design: &Design, node: Option<NodeId>) -> Vec<(VarId, VarId)> {
    let Some(NodeKind::Use(tree, arguments)) = node.map(|node| &design[node].kind) else {
        return Vec::new();
    };
    let pairs = design[*tree]
        .parameters
        .iter()
        .zip(arguments)
        .filter_map(|pair| match pair {
            (&TreeParameter::Variable(parameter), &Argument::Variable(var))
                if !design[parameter].ghost =>
            {
                Some((parameter, var))
            }
            _ => None,
        });
    pairs.collect()
}

/// For each parameter, the variables that it can come to stand for.
fn targets(design: &Design, automaton: &Automaton) -> BTreeMap<VarId, BTreeSet<VarId>> {
    let uses = automaton
        .points
        .iter()
        .filter(|point| matches!(point.op, Op::Use { .. }));
    let pairs: Vec<_> = uses.flat_map(|point| passed(design, point.node)).collect();
    let mut targets: BTreeMap<_, _> = pairs.iter().map(|pair| (pair.0, BTreeSet::new())).collect();
    let mut grew = true;
    while std::mem::take(&mut grew) {
        for &(parameter, var) in &pairs {
            for target in targets.get(&var).cloned().unwrap_or([var].into()) {
                grew |= targets.entry(parameter).or_default().insert(target);
            }
        }
    }
    targets
}
