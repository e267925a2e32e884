//! All that a printer is given.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

pub struct Program {
    /// In Markdown, as all documentation here.
    pub doc: String,
    /// Each of the design's files, and how many lines come before it.
    pub files: Vec<(String, usize)>,
    /// Those that the design declares come first, so that they keep their names.
    pub types: Vec<Rc<Decl>>,
    pub environment: Rc<Decl>,
    /// What can be locked: the environment's fields, then single cells of some.
    pub locks: Vec<String>,
    pub defaults: Option<Expr>,
    pub constants: Vec<Rc<Constant>>,
    /// Those that hosts or templates call. See [`Program::contents`] for the rest.
    pub functions: Vec<Rc<Function>>,
    /// The environment has variables that the world changes.
    pub world_moves: bool,
    pub has_wide_integers: bool,
    pub has_reals: bool,
    pub exact: Exact,
    pub agents: Vec<Agent>,
    pub has_scenarios: bool,
}

/// What the arithmetic on fractions must know of a design.
#[derive(Default)]
pub struct Exact {
    /// The most that a numerator or a denominator takes, or 0 if there are no fractions.
    pub bits: usize,
    /// The bits of the double of each constant, and its ratio unless it is a short decimal.
    pub landmarks: Vec<(u64, Option<String>)>,
}

/// What a printer needs to fit a controller to its language's hosts.
pub struct Agent {
    pub name: String,
    pub doc: String,
    pub action: Rc<Decl>,
    pub outcome: Rc<Decl>,
    pub state: Rc<Decl>,
    pub initial: Option<Rc<Decl>>,
    pub id: Option<Type>,
    pub goal: Option<Rc<Decl>>,
    /// One for each variant of `action`.
    pub methods: Vec<Method>,
    pub saved_bytes: usize,
    pub is_threaded: bool,
    pub can_finish: bool,
    /// At how many places it has a long action that the host runs.
    pub long_actions: usize,
    /// Its steps are given the time.
    pub is_timed: bool,
    /// For the simulation: a random `initial`, and any outcome of any action.
    pub draw_initial: Option<Rc<Function>>,
    pub draw_outcome: Rc<Function>,
    pub scenarios: Vec<Rc<Function>>,
}

/// How a host performs an action.
#[derive(Clone)]
pub struct Method {
    pub doc: String,
    /// The variant of the outcome for its success, and for its failure if it has one.
    pub endings: Vec<usize>,
    pub stage: Stage,
}

/// The part of a long action that an action is. Its first field is then the ticket.
#[derive(Clone)]
pub enum Stage {
    Whole,
    /// With the long action's name, its documentation, and the variants for its end.
    Start {
        name: String,
        doc: String,
        endings: Vec<usize>,
    },
    Cancel,
}

impl Agent {
    /// A host has something to tell it between steps.
    pub fn is_supervised(&self) -> bool {
        self.goal.is_some() || self.long_actions > 0
    }
}

/// One module's functions, each after those that it calls, and its types and constants.
#[derive(Default)]
struct Contents {
    pub types: Vec<Rc<Decl>>,
    pub functions: Vec<Rc<Function>>,
    pub constants: Vec<Rc<Constant>>,
}

/// All that some functions lead to.
#[derive(Default)]
pub struct Reached {
    modules: FxHashMap<Home, Contents>,
    seen: FxHashSet<usize>,
    /// The functions that [`Kind::Tested`] names.
    pub callbacks: FxHashSet<usize>,
}

impl Reached {
    pub fn has<T>(&self, item: &Rc<T>) -> bool {
        self.seen.contains(&identity(item))
    }

    pub fn types(&self, home: Home) -> &[Rc<Decl>] {
        self.modules.get(&home).map_or(&[], |module| &module.types)
    }

    pub fn functions(&self, home: Home) -> &[Rc<Function>] {
        self.modules
            .get(&home)
            .map_or(&[], |module| &module.functions)
    }

    pub fn constants(&self, home: Home) -> &[Rc<Constant>] {
        self.modules
            .get(&home)
            .map_or(&[], |module| &module.constants)
    }

    fn constant(&mut self, constant: &Rc<Constant>) {
        if self.seen.insert(identity(constant)) {
            self.modules
                .entry(constant.home)
                .or_default()
                .constants
                .push(constant.clone());
        }
    }

    fn function(&mut self, function: &Rc<Function>, monitors: Monitors) {
        if !self.seen.insert(identity(function)) {
            return;
        }
        walk(&function.body, monitors, &mut |stmt| {
            for operand in stmt.operands() {
                operand.walk(&mut |part| match &*part.kind {
                    Kind::Call(callee, _) => self.function(callee, monitors),
                    Kind::Tested(callee, _) => {
                        self.callbacks.insert(identity(callee));
                        self.function(callee, monitors);
                    }
                    Kind::Constant(constant) => self.constant(constant),
                    _ => {}
                });
            }
        });
        self.modules
            .entry(function.home)
            .or_default()
            .functions
            .push(function.clone());
    }
}

impl Program {
    pub fn contents(&self, monitors: Monitors) -> Reached {
        let mut reached = Reached::default();
        for decl in &self.types {
            let module = reached.modules.entry(decl.home).or_default();
            module.types.push(decl.clone());
        }
        self.constants
            .iter()
            .for_each(|constant| reached.constant(constant));
        let scenarios = self.agents.iter().flat_map(|agent| &agent.scenarios);
        for function in self.functions.iter().chain(scenarios) {
            reached.function(function, monitors);
        }
        reached
    }

    /// The modules of the agents and of their scenarios.
    pub fn agent_homes(&self) -> impl Iterator<Item = Home> + use<> {
        (0..self.agents.len()).flat_map(|it| [Home::Agent(it), Home::Scenarios(it)])
    }

    pub fn is_team(&self) -> bool {
        self.agents.len() > 1 || self.agents.iter().any(|agent| agent.id.is_some())
    }
}
