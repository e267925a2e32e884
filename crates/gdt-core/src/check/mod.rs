//! Syntax trees to a [`Design`]: names are resolved, types and static rules checked, sugar removed.
//!
//! Declarations come in any order, so each is checked when it is first needed. A function that
//! returns `None` has met an error that is already reported, and its callers say no more about it.

mod action;
mod agent;
mod array;
mod assign;
mod behaviour;
mod binders;
mod constant;
mod declare;
mod enumeration;
mod expr;
mod formula;
mod generated;
mod given;
mod goal;
mod helper;
mod inline;
mod interruption;
mod lock;
mod long;
mod mailbox;
mod measure;
mod message;
mod node;
mod position;
mod prime;
mod property;
mod queue;
mod queue_actions;
mod reactive;
mod reading;
mod rewrite;
mod scope;
mod set;
mod shape;
mod strict;
mod symbols;
mod total;
mod traffic;
mod tree;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::codes;
use crate::design::build;
use crate::design::{ActionId, AgentId, Design, EnumId, Expr, NodeId, Owner, TreeId, VarId};
use crate::diagnostic::{Diagnostic, Severity};
use crate::limits::{self, Limit};
use crate::names::Recorder;
use crate::source::{FileId, Sources, Span};
use crate::syntax::ast::{self, Ident, ItemKind};
use crate::traffic::Traffic;
pub use action::forgotten_primes;
use scope::{Entry, GLOBAL, Namespace, NamespaceId};
use shape::Shape;
pub use total::is_total;
pub(crate) use types::same_type;

/// The design means nothing if an error is added. `files` ends with the one that the user named.
pub fn check(
    files: &[ast::File],
    sources: &Sources,
    diagnostics: &mut Vec<Diagnostic>,
    names: &mut Recorder,
) -> (Design, Option<Traffic>) {
    let mut checker = Checker {
        names: std::mem::take(names),
        ..Checker::default()
    };
    checker.design.sources = sources.clone();
    checker.design.doc = files.last().and_then(|file| file.doc.clone());
    let mut items = Vec::new();
    for item in files.iter().flat_map(|file| &file.items) {
        match &item.kind {
            ItemKind::Environment(inner) => items.extend(inner),
            _ => items.push(item),
        }
    }
    checker.everything(&items);
    let parsed = diagnostics.iter().all(|d| d.severity != Severity::Error);
    let traffic = checker.traffic().filter(|_| parsed);
    if checker.errors == 0 && parsed {
        checker.warn_of_unused();
    }
    diagnostics.append(&mut checker.diagnostics);
    *names = checker.names;
    (checker.design, traffic)
}

#[derive(Default)]
struct Checker<'a> {
    design: Design,
    diagnostics: Vec<Diagnostic>,
    /// A tree may be checked more than once, and so may a type that several names share.
    reported: FxHashSet<(Span, String)>,
    errors: usize,
    /// A limit was passed, so nothing more is checked.
    exhausted: bool,
    names: Recorder,

    scopes: Vec<Namespace<'a>>,
    entries: Vec<Entry<'a>>,
    type_names: FxHashMap<&'a str, usize>,
    /// The enums that have a value of each name, with its position.
    enum_values: FxHashMap<&'a str, Vec<(EnumId, u32)>>,
    agent_names: FxHashMap<&'a str, AgentId>,
    agents: Vec<agent::AgentEntry<'a>>,
    written_trees: Vec<tree::WrittenTree<'a>>,
    trees: FxHashMap<TreeId, std::rc::Rc<tree::CheckedTree<'a>>>,

    here: Context<'a>,
    body: Body<'a>,
    /// How many expressions and declarations are being checked, one inside the other.
    depth: usize,
    plan_depth: usize,
    /// A prime on more than a variable's name, in the formula being checked.
    wide_prime: Option<Span>,
    /// The variables whose own names are primed, in the `post` being checked.
    own_primes: Vec<(VarId, Span)>,

    measures: measure::Measures,
    /// By the address of the plain body, which is kept so that the address is not reused.
    primed_bodies: FxHashMap<usize, (Expr, Expr)>,
    /// One for each node.
    extents: Vec<node::Extent>,
    waits: Vec<helper::Wait<'a>>,
    usage: Usage<'a>,
    post: message::Post<'a>,
    /// The variables that sugar declares. Their names give way to the designer's.
    generated: FxHashSet<VarId>,
    generated_names: FxHashMap<(Owner, String), VarId>,
    /// How many threads the agent being checked has so far.
    threads: usize,
    property: Option<property::InProperty>,
    /// The uses whose trees are being checked anew for them, outermost first.
    givers: Vec<given::Giver<'a>>,
    inlining: inline::Inlining<'a>,
    /// For each long action that `running` asks about, by its declared name: its agent and its counter.
    counters: std::collections::BTreeMap<Span, (AgentId, VarId)>,
}

/// Where the text being checked stands.
#[derive(Default)]
struct Context<'a> {
    scope: NamespaceId,
    /// Binders and goals' variables, innermost last. `None` is one whose type has an error.
    locals: Vec<(&'a Ident, Option<Shape<Expr>>)>,
    /// The trees that an agent may be inside of when it gets here.
    running: Vec<TreeId>,
    around: interruption::Around,
    /// The goal whose plan comes next.
    goal: Option<&'a Ident>,
}

/// What is gathered from the agent or the tree being checked.
#[derive(Default)]
struct Body<'a> {
    /// With the first place, also through defs, actions and trees.
    mentions: FxHashMap<VarId, Span>,
    goals: FxHashMap<&'a str, (NodeId, Span)>,
    actions: Vec<ActionId>,
    uses: Vec<TreeId>,
    /// Each `send` and `raise`, also through trees.
    sendings: Vec<traffic::Sending>,
}

#[derive(Default)]
struct Usage<'a> {
    variables: Vec<(&'a Ident, Vec<VarId>)>,
    actions: Vec<(&'a Ident, ActionId)>,
    mentioned: FxHashSet<VarId>,
    performed: FxHashSet<ActionId>,
}

impl<'a> Checker<'a> {
    fn everything(&mut self, items: &[&'a ast::Item]) {
        self.scopes.push(Namespace::default());
        for item in items {
            self.declare(item, None);
        }
        let globals = 0..self.entries.len();
        for id in 0..self.agents.len() {
            self.declare_family(AgentId(id as u32));
        }
        self.resolve_variables(globals.clone());
        self.declare_messages(items);
        self.resolve_all(globals);
        for item in items {
            match &item.kind {
                ItemKind::Assume(assumption) => self.assumption(assumption),
                ItemKind::Claim(..) => {
                    let claim = self.claim(item, None);
                    self.design.claims.extend(claim);
                }
                _ => {}
            }
        }
        self.payload_invariants();
        for written in 0..self.written_trees.len() {
            self.tree(written, self.written_trees[written].name().span);
        }
        for id in 0..self.agents.len() {
            self.agent(AgentId(id as u32));
        }
        self.here.scope = GLOBAL;
        self.find_helpers();
        self.keep_generated_names_apart();
        self.properties(items);
        self.count_running();
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        let key = (diagnostic.labels[0].span, diagnostic.message.clone());
        if !self.exhausted && self.reported.insert(key) {
            self.errors += usize::from(diagnostic.severity == Severity::Error);
            self.exhausted = self.errors > limits::REPORTED_ERRORS;
            self.diagnostics.push(diagnostic);
        }
    }

    fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.report(diagnostic);
        None
    }

    fn within(&mut self, limit: Limit, amount: usize, span: Span) -> Option<()> {
        if amount > limit.most {
            self.report(limit.exceeded(span));
            self.exhausted = true;
        }
        (!self.exhausted).then_some(())
    }

    /// Runs `work` with the locals that it adds gone afterwards.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.here.locals.len();
        let result = work(self);
        self.here.locals.truncate(outer);
        result
    }

    /// Checks every item, even after one has an error.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut check: impl FnMut(&mut Self, I) -> Option<T>,
    ) -> Option<Vec<T>> {
        let (mut checked, mut sound) = (Vec::new(), true);
        for item in items {
            match check(self, item) {
                Some(item) => checked.push(item),
                None => sound = false,
            }
        }
        sound.then_some(checked)
    }

    fn warn_of_unused(&mut self) {
        let usage = std::mem::take(&mut self.usage);
        let matters = |name: &Ident| name.span.file == FileId(0) && !name.text.starts_with('_');
        for (name, fields) in usage.variables {
            if matters(name) && !fields.iter().any(|var| usage.mentioned.contains(var)) {
                let message = format!("variable `{}` is never mentioned", name.text);
                self.report(
                    Diagnostic::warning(codes::UNUSED_VARIABLE, message)
                        .label(name.span, "nothing reads or changes it")
                        .help("use it, remove it, or start its name with `_`"),
                );
            }
        }
        for (name, action) in usage.actions {
            if matters(name) && !usage.performed.contains(&action) {
                let message = format!("action `{}` is never performed", name.text);
                self.report(
                    Diagnostic::warning(codes::UNUSED_ACTION, message)
                        .label(name.span, "no `do` names it")
                        .help("use it, remove it, or start its name with `_`"),
                );
            }
        }
    }
}
