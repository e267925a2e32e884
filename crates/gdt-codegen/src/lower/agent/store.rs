//! Where a controller keeps things. A field of its memory exists once some code has asked for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use gdt_automata::automaton::{Automaton, Op, Phase, Register, Routine, Slot, ThreadId};
use gdt_core::design::{
    self as d, Argument, Design, NodeId, NodeKind, Owner, TreeId, TreeParameter, VarId,
};
use rustc_hash::FxHashMap;

use super::actions::Actions;
use super::places::{Places, action_word};
use super::sharing::Sharing;
use super::states::States;
use crate::ir::*;
use crate::lower::model::{Model, own_variables};
use crate::lower::writer::Writer;
use crate::text::quote;

/// What a memory can hold. A saved state has them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Ledger,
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
    /// What this thread holds, if several can hold locks at once.
    ThreadLocks(ThreadId),
    Now,
    Deadline(NodeId),
    LastTicket,
    Ticket(NodeId),
    /// 0 until the host has ended this long action, then 1 for a success and 2 for a failure.
    Ending(NodeId),
    /// The values that the host has given with that ending.
    Report(NodeId, usize),
    /// For monitors: the values at this node's beginning are all saved.
    Began(NodeId),
    InTree(TreeId),
    /// For monitors: a loop's variant in the round before, if it has had one.
    Variant(NodeId),
    HasVariant(NodeId),
}

/// For each parameter of a tree, the variables that it can come to stand for.
pub type Targets = BTreeMap<VarId, BTreeSet<VarId>>;

pub struct Selector {
    pub decl: Rc<Decl>,
    pub targets: Vec<VarId>,
}

pub struct Store<'a> {
    pub model: &'a Model<'a>,
    pub agent: &'a d::Agent,
    pub automaton: &'a Automaton,
    pub home: Home,
    pub sharing: Sharing,
    pub places: Places<'a>,
    pub states: States,
    pub actions: Actions<'a>,
    pub selectors: BTreeMap<VarId, Rc<Selector>>,
    pub phase: Rc<Decl>,
    pub variables: Rc<Decl>,
    pub memory: Rc<Decl>,
    pub watch: Rc<Decl>,
    pub controller: Rc<Decl>,
    /// The controller, and for a claim about two instants the controller at the later.
    pub this: Expr,
    pub after: Expr,
    pub outcome: Expr,
    /// What code has asked for that is there without monitors too.
    pub keys: RefCell<BTreeSet<Key>>,
    fields: RefCell<FxHashMap<String, usize>>,
}

impl<'a> Store<'a> {
    pub fn new(
        model: &'a Model<'a>,
        automaton: &'a Automaton,
        targets: &Targets,
        sharing: Sharing,
    ) -> Self {
        let (design, agent) = (model.design, &model.design[automaton.agent]);
        let (home, places) = (
            Home::Agent(automaton.agent.index()),
            Places::new(model, automaton, action_word),
        );
        let states = States::new(model, automaton, &places, &sharing, home);
        let selectors = selectors(model, targets, &sharing, home);
        let actions = Actions::new(model, automaton, &places, &sharing, &selectors);
        let record = |name: Name, visibility| Decl::new(Shape::Record, name, home, visibility);
        let own = own_variables(design, agent)
            .into_iter()
            .map(|var| model.variable(var));
        let variables =
            record("variables".into(), Visibility::Public).with("The agent's own variables.", own);
        let memory = record("memory".into(), Visibility::Private)
            .with("What the behaviour remembers beside its state.", []);
        let watch = Decl {
            is_bulky: true,
            ..record(Name::free("watch"), Visibility::Monitor)
        }
        .with("What the monitor keeps between calls.", []);
        let fields = [
            Some(("params", model.parameters.ty())),
            agent.id.map(|id| ("id", model.ty(&design[id].ty))),
            Some(("own", variables.ty())),
            Some(("state", states.decl.ty())),
            Some(("memory", memory.ty())),
        ];
        let fields = fields
            .into_iter()
            .flatten()
            .map(|(name, ty)| Member::new(name, "", ty));
        let controller = Decl {
            is_bulky: true,
            ..record("controller".into(), Visibility::Public)
        }
        .with(
            "Decides what the agent does next. It does no I/O, and never blocks or allocates.",
            fields.chain([Member::new("watch", "", watch.ty()).with_role(Role::Monitor)]),
        );
        let phases = Phase::ALL
            .map(phase_variant)
            .map(|(name, doc)| Member::new(name, doc, Type::Unit));
        Self {
            phase: Decl::new(Shape::Enum, Name::free("phase"), home, Visibility::Growing)
                .with("What a behaviour, and its marked goal, is doing.", phases),
            this: receiver(controller.ty()),
            after: local("after", controller.ty()),
            outcome: local("outcome", actions.outcome.ty()),
            keys: RefCell::default(),
            fields: RefCell::default(),
            model,
            agent,
            automaton,
            home,
            sharing,
            places,
            states,
            actions,
            selectors,
            variables,
            memory,
            watch,
            controller,
        }
    }

    pub fn writer(&'a self) -> Writer<'a> {
        Writer::new(self.model, Some(self))
    }

    pub fn selector(&self, parameter: VarId) -> &Selector {
        &self.selectors[&parameter]
    }

    pub fn has(&self, key: Key) -> bool {
        self.keys.borrow().contains(&key)
    }

    /// Where faults are placed that concern the agent as a whole.
    pub fn agent_place(&self) -> Expr {
        self.model.place(self.agent.name.span)
    }

    /// A field of the controller that only matters within a step, or follows from the others.
    pub fn scratch(&self, name: &'static str, doc: &str, ty: Type) -> Expr {
        let known = self.controller.position(name);
        self.this.field(known.unwrap_or_else(|| {
            self.controller
                .add(Member::new(name, doc, ty).with_role(Role::Scratch))
        }))
    }

    pub fn has_scratch(&self, name: &str) -> bool {
        self.controller.position(name).is_some()
    }

    /// The position of the thread that is stepping, which the code of a shared tree needs.
    pub fn stepping(&self) -> Expr {
        self.scratch("thread", "The thread that is stepping.", Type::Int)
    }

    /// Where each thread but the scheduler rests.
    pub fn threads(&self, agent: &Expr) -> Expr {
        if self.memory.position("threads").is_none() {
            let (ty, doc) = (
                self.states
                    .decl
                    .ty()
                    .array(self.automaton.threads.len() - 1),
                "Each that is not alive is `Halted`.",
            );
            self.memory.add(Member::new("threads", doc, ty));
        }
        agent.get("memory").get("threads")
    }

    /// `is_shared` is for the code of a shared tree, where a slot is that of the stepping thread.
    pub fn place(&self, key: Key, agent: &Expr, is_watching: bool, is_shared: bool) -> Expr {
        if !is_watching {
            self.keys.borrow_mut().insert(key);
        }
        if let Key::Thread(thread) = key {
            return self.threads(agent).cell(&position(thread));
        }
        let copy = self.sharing.locate(self.model.design, key);
        let identity = copy
            .as_ref()
            .map_or_else(|| format!("{key:?}"), |copy| copy.1.clone());
        let field = *self.fields.borrow_mut().entry(identity).or_insert_with(|| {
            let mut member = self.describe(key).with_role(Role::Monitor);
            if let Some((copy, _)) = &copy {
                member.ty = member.ty.array(copy.last_thread.index());
            }
            self.memory.add(member)
        });
        if !is_watching {
            self.memory.set_role(field, Role::Plain);
        }
        let field = agent.get("memory").field(field);
        match copy {
            None => field,
            Some(_) if is_shared => {
                self.stepping();
                field.cell(&agent.get("thread"))
            }
            Some((copy, _)) => field.cell(&position(copy.thread)),
        }
    }

    fn describe(&self, key: Key) -> Member {
        let (model, design, places) = (self.model, self.model.design, &self.places);
        let named = |name: &d::Name, ty| {
            (
                name.text.clone(),
                format!("{}, {}.", quote(&name.text), model.line(name.span)),
                model.ty(ty),
            )
        };
        let of = |node: NodeId, word: &str, doc: &str, ty| {
            (
                format!("{} {word}", places.head(node)),
                format!("{doc} on {}.", model.line(design[node].span)),
                ty,
            )
        };
        let plain = |name: String, doc: &str, ty| (name, doc.into(), ty);
        let (name, doc, ty) = match key {
            Key::Ledger => plain("ledger".into(), "", model.words.ledger.ty()),
            Key::Slot(Slot::Binder(binder)) => named(&design[binder].name, &design[binder].ty),
            Key::Slot(Slot::Local(var)) => named(&design[var].name, &design[var].ty),
            Key::Slot(Slot::Saved(node, var)) => of(
                node,
                &format!("old {}", design[var].name.text),
                "At the beginning of the goal",
                model.ty(&design[var].ty),
            ),
            Key::Slot(Slot::Last(node)) => {
                of(node, "last", "The last index of the `for`", Type::Int)
            }
            Key::Slot(Slot::Done(node)) => of(
                node,
                "to run",
                "The children that have not run, of the plan",
                Type::Bool.array(design[node].kind.children().len()),
            ),
            Key::Slot(Slot::Caller(Routine::Tree(tree))) => {
                plain(format!("use of {}", design[tree].name.text), "", Type::Int)
            }
            Key::Slot(Slot::Caller(Routine::Plan(tree, _))) => {
                plain(format!("plan in {}", design[tree].name.text), "", Type::Int)
            }
            Key::Slot(Slot::Caller(Routine::Behaviour) | Slot::Variant(_)) | Key::Thread(_) => {
                unreachable!("this is no field")
            }
            Key::Selected(var) => plain(
                design[var].name.text.clone(),
                "What this parameter of a tree stands for.",
                self.selector(var).decl.ty(),
            ),
            Key::OuterLocks(node) => of(
                node,
                "outer locks",
                "What was held before the `sync`",
                Type::Locks,
            ),
            Key::ThreadLocks(thread) => {
                plain(format!("{} locks", places.thread(thread)), "", Type::Locks)
            }
            Key::Held(goal) => of(
                goal,
                "held",
                "The host has asked to suspend the goal",
                Type::Bool,
            ),
            Key::ToAbort(goal) => of(
                goal,
                "to abort",
                "The host has asked to abort the goal",
                Type::Bool,
            ),
            Key::Register(Register::Active(task)) => of(
                task,
                "active",
                "Set from start to end of the plan",
                Type::Bool,
            ),
            Key::Register(Register::ChildFailed(par)) => {
                of(par, "child failed", "In the plan", Type::Bool)
            }
            Key::Register(Register::Phase(it)) => plain(
                format!("{} phase", places.behaviour(it)),
                "",
                self.phase.ty(),
            ),
            Key::Register(Register::Aborted(it)) => plain(
                format!("{} aborted", places.behaviour(it)),
                "Which task is being aborted, counted from 1.",
                Type::Int,
            ),
            Key::Register(Register::Turn(priority)) => plain(
                "first in line".into(),
                &format!("Among the behaviours of priority {priority}."),
                Type::Int,
            ),
            Key::Turns => plain(
                "turns".into(),
                "For each choice among threads, the one that it took last.",
                Type::Int.array(super::threads::rotas(self.automaton).len()),
            ),
            Key::Now => plain(
                "now".into(),
                "The latest time that the host has given, in milliseconds.",
                Type::Int,
            ),
            Key::Deadline(node) => of(node, "deadline", "When time is up for the plan", Type::Int),
            Key::LastTicket => plain("last ticket".into(), "", Type::Int),
            Key::Ticket(node) => of(
                node,
                "ticket",
                "0 unless it is running: the action",
                Type::Int,
            ),
            Key::Ending(node) => of(
                node,
                "ending",
                "1 if the host has told of its success, and 2 of its failure: the action",
                Type::Int,
            ),
            Key::Report(node, ending) => of(
                node,
                "report",
                "What the host has told of the end of the action",
                self.actions.report_at(node, ending),
            ),
            Key::Began(node) => of(
                node,
                "has begun",
                "The first values are saved, of the goal",
                Type::Bool,
            ),
            Key::InTree(tree) => plain(format!("is in {}", design[tree].name.text), "", Type::Bool),
            Key::Variant(node) => of(
                node,
                "variant",
                "In the round before, of the loop",
                Type::Int.array(variant_parts(design, node)),
            ),
            Key::HasVariant(node) => of(
                node,
                "has variant",
                "There has been a round of the loop",
                Type::Bool,
            ),
        };
        Member::new(Name::free(name), doc, ty)
    }
}

/// A thread's position among all but the scheduler.
pub fn position(thread: ThreadId) -> Expr {
    count(thread.index() - 1)
}

pub fn variant_parts(design: &Design, node: NodeId) -> usize {
    match &design[node].kind {
        NodeKind::Iter(d::Iter {
            variant: d::Variant::Given(parts),
            ..
        }) => parts.len(),
        _ => 0,
    }
}

fn phase_variant(phase: Phase) -> (&'static str, &'static str) {
    match phase {
        Phase::Off => ("off", "It has not begun, or it has ended."),
        Phase::Running => ("running", "Its threads take steps."),
        Phase::Fresh => (
            "resumed",
            "It runs again, and takes a step before it can be suspended.",
        ),
        Phase::Suspending => ("suspending", "Its suspend methods are running."),
        Phase::Suspended => ("suspended", "Only its continuing goals take steps."),
        Phase::Resuming => (
            "resuming",
            "Its resume methods and in-conditions are running.",
        ),
        Phase::Aborting => (
            "aborting",
            "The host has aborted it, and its abort methods are running.",
        ),
    }
}

fn selectors(
    model: &Model,
    targets: &Targets,
    sharing: &Sharing,
    home: Home,
) -> BTreeMap<VarId, Rc<Selector>> {
    let (design, mut shared) = (model.design, FxHashMap::<String, Rc<Selector>>::default());
    let selector = |(&parameter, targets): (&VarId, &BTreeSet<VarId>)| {
        let d::Variable {
            name,
            owner: Owner::OwnParameter(tree) | Owner::EnvParameter(tree),
            ..
        } = &design[parameter]
        else {
            unreachable!("only a parameter is passed a variable");
        };
        let variant = |&var: &VarId| {
            let name = &design[var].name;
            if design[var].ghost {
                model.refuse(
                    name.span,
                    "this ghost is passed for a tree's parameter that is not one",
                    "drop `ghost` from it",
                );
            }
            Member::new(Name::free(&name.text), quote(&name.text), Type::Unit)
        };
        let doc = format!(
            "The variable that a tree's {} ({}) stands for.",
            quote(&name.text),
            model.line(name.span)
        );
        let decl = Decl::new(
            Shape::Enum,
            Name::free(format!("{} {}", design[*tree].name.text, name.text)),
            home,
            Visibility::Public,
        );
        let own = Rc::new(Selector {
            decl: decl.with(doc, targets.iter().map(variant)),
            targets: targets.iter().copied().collect(),
        });
        match sharing.locate(design, Key::Selected(parameter)) {
            Some((_, identity)) => (parameter, shared.entry(identity).or_insert(own).clone()),
            None => (parameter, own),
        }
    };
    targets.iter().map(selector).collect()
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

pub fn targets(design: &Design, automaton: &Automaton) -> Targets {
    let uses = automaton
        .points
        .iter()
        .filter(|point| matches!(point.op, Op::Use { .. }));
    let pairs: Vec<_> = uses.flat_map(|point| passed(design, point.node)).collect();
    let mut targets: Targets = pairs.iter().map(|pair| (pair.0, BTreeSet::new())).collect();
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
