//! What a proof takes for granted.

use gdt_core::design::*;
use gdt_core::infer::{ClaimKey, ClaimOwner, Fact, Mover};
use gdt_core::logic::{Sort, sort_of};
use gdt_core::print;
use gdt_core::source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

/// Sentences for the reader, and the debts of the ledger that they pay.
pub(super) struct Assumptions<'d> {
    design: &'d Design,
    pub sentences: Vec<String>,
    pub facts: Vec<Fact>,
    said: FxHashSet<String>,
    /// What a time-out ends, so that it need not.
    timed: FxHashSet<NodeId>,
}

const TIME_PASSES: &str = "time passes, so each `sleep` and `within` ends";

/// Who may change the variable that each of a tree's parameters stands for.
type Passed = Vec<(VarId, Owner)>;

impl<'d> Assumptions<'d> {
    fn new(design: &'d Design) -> Self {
        Self {
            design,
            sentences: Vec::new(),
            facts: Vec::new(),
            said: FxHashSet::default(),
            timed: FxHashSet::default(),
        }
    }

    /// Those that concern every agent.
    pub fn common(design: &'d Design) -> Self {
        let mut all = Self::new(design);
        all.say("steps are atomic: from sensing to an action's outcome, nothing else changes what the step reads or writes", []);
        all.say(
            "each action ends as its `post` or its `gpf` says, and changes nothing else",
            [],
        );
        all.parameters();
        all.claims(ClaimOwner::Environment, &design.claims);
        match design.agents.is_empty() {
            true => all.library(),
            false => all.shared_variables(),
        }
        all.numbers();
        all
    }

    /// Those of one agent, and of the trees that it uses.
    pub fn of_agent(design: &'d Design, id: AgentId) -> Self {
        let (mut all, agent) = (Self::new(design), &design[id]);
        all.claims(ClaimOwner::Agent(id), &agent.claims);
        let from_world = agent.behaviours.iter().filter(|it| it.is_from_world);
        for (behaviour, trigger) in from_world.flat_map(|it| Some((it, it.trigger.as_ref()?))) {
            let urgent = match behaviour.mailbox {
                Some(mailbox) => format!("posting `{}`", design[mailbox].message.text),
                None => format!("`{}`", print::expr(design, trigger)),
            };
            let sentence = format!("{urgent} does not keep less urgent work waiting for ever");
            all.say_at(sentence, trigger.span, []);
        }
        all.plans(
            Some(id),
            agent.behaviours.iter().map(|it| it.root).collect(),
        );
        all
    }

    fn say(&mut self, sentence: impl Into<String>, facts: impl IntoIterator<Item = Fact>) {
        let sentence = sentence.into();
        self.facts.extend(facts);
        if self.said.insert(sentence.clone()) {
            self.sentences.push(sentence);
        }
    }

    fn say_at(&mut self, sentence: String, span: Span, facts: impl IntoIterator<Item = Fact>) {
        self.say(
            format!("{sentence} ({})", self.design.sources.place(span)),
            facts,
        );
    }

    fn parameters(&mut self) {
        let design = self.design;
        for param in &design.params {
            if let Some(value) = &param.fixed {
                let (name, value) = (&param.name.text, print::value(design, value));
                self.say(
                    format!("`{name}` is {value}: the proof covers that value only"),
                    [],
                );
            }
        }
        for (position, clause) in design.assumptions.iter().enumerate() {
            let sentence = format!(
                "the parameters meet `assume {}`",
                print::expr(design, clause)
            );
            self.say_at(sentence, clause.span, [Fact::Assume(position)]);
        }
    }

    fn claims(&mut self, owner: ClaimOwner, claims: &[Claim]) {
        for (position, claim) in claims.iter().enumerate() {
            self.claim((owner, position), claim);
        }
    }

    fn claim(&mut self, key: ClaimKey, claim: &Claim) {
        let (design, expr) = (self.design, &claim.condition.expr);
        let variables = expr.variables(design);
        let any = |test: fn(&Variable) -> bool| variables.iter().any(|&var| test(&design[var]));
        let is_common = key.0 == ClaimOwner::Environment;
        let (keyword, selects_start, binds_world) = match claim.kind {
            ClaimKind::Init => ("init", true, false),
            ClaimKind::Invariant => (
                "invariant",
                is_common && any(|it| it.initial.is_none()),
                is_common,
            ),
            ClaimKind::Stable => ("stable", false, is_common),
            ClaimKind::Rely => ("rely", false, true),
        };
        let text = || format!("`{keyword} {}`", print::expr(design, expr));
        if selects_start {
            let sentence = format!("a run starts in a state that meets {}", text());
            self.say_at(sentence, claim.span, [Fact::AtStart(key)]);
        }
        if binds_world && any(|it| it.owner == Owner::World) {
            let mut mailboxes = design.mailboxes.iter();
            let sentence =
                match mailboxes.find(|it| it.variables.iter().any(|var| variables.contains(var))) {
                    Some(it) if claim.span == it.message.span => {
                        let receiver = &design[it.receiver].name.text;
                        format!("the world only adds messages to a mailbox of {receiver}")
                    }
                    _ => format!("the world keeps {}", text()),
                };
            self.say_at(sentence, claim.span, [Fact::Kept(key, Mover::World)]);
        }
        if design.agents.is_empty() && claim.kind != ClaimKind::Init {
            let sentence = format!("outside these trees, the agents keep {}", text());
            self.say_at(sentence, claim.span, [Fact::Kept(key, Mover::Users)]);
        }
    }

    fn shared_variables(&mut self) {
        let design = self.design;
        let shared = Vec::from_iter(
            design
                .var_ids()
                .filter(|&it| design[it].owner == Owner::Shared),
        );
        let what = match design.mailboxes.is_empty() {
            true => "a `shared` variable",
            false => "a `shared` variable or a mailbox",
        };
        if !shared.is_empty() {
            let sentence = format!("nothing but these agents changes {what}");
            self.say(sentence, shared.into_iter().map(Fact::Private));
        }
    }

    fn numbers(&mut self) {
        let design = self.design;
        let declared = (design.variables.iter().map(|it| &it.ty))
            .chain(design.params.iter().map(|it| &it.ty))
            .chain(design.consts.iter().map(|it| &it.ty))
            .chain(design.binders.iter().map(|it| &it.ty));
        if declared.clone().any(is_integer) {
            self.say("integers have no limit in the proof; a controller keeps them in 64 bits, and stops with a fault at one that does not fit", []);
        }
        if declared.clone().any(|ty| sort_of(ty) == Sort::Real) {
            self.say(
                "reals are exact in the proof, and run as floats in a controller",
                [],
            );
        }
    }

    /// What the design that uses a file with no agents must see to. Its own proof does.
    fn library(&mut self) {
        let design = self.design;
        if design.trees.is_empty() {
            return;
        }
        let uses = design.tree_ids().map(Fact::Use);
        self.say("a use of a tree is not interrupted, has no other thread beside it, and keeps the claims that its own design adds", uses);
        for tree in &design.trees {
            let name = &tree.name.text;
            let invariants = tree
                .claims
                .iter()
                .filter(|it| it.kind == ClaimKind::Invariant);
            for needed in tree
                .pre
                .iter()
                .chain(invariants.map(|it| &it.condition.expr))
            {
                let sentence = format!(
                    "a use of `{name}` starts where `{}` holds",
                    print::expr(design, needed)
                );
                self.say_at(sentence, needed.span, []);
            }
            if tree
                .parameters
                .iter()
                .any(|it| matches!(it, TreeParameter::Plan(_)))
            {
                let sentence =
                    format!("a plan passed to `{name}` ends, meets no fault and keeps the claims");
                self.say_at(sentence, tree.name.span, []);
            }
        }
        self.plans(None, design.trees.iter().map(|it| it.root).collect());
    }

    fn plans(&mut self, agent: Option<AgentId>, roots: Vec<NodeId>) {
        let (design, mut uses) = (self.design, FxHashSet::default());
        let mut pending = Vec::from_iter(roots.into_iter().rev().map(|root| (root, Passed::new())));
        while let Some((node, passed)) = pending.pop() {
            let kind = &design[node].kind;
            let owners = FxHashMap::from_iter(passed.iter().copied());
            let owner = |var: VarId| owners.get(&var).copied().unwrap_or(design[var].owner);
            pending.extend(
                kind.children()
                    .into_iter()
                    .rev()
                    .map(|it| (it, passed.clone())),
            );
            if let NodeKind::Use(tree, arguments) = kind {
                let pairs = design[*tree].parameters.iter().zip(arguments);
                let inner = Passed::from_iter(pairs.filter_map(|pair| match pair {
                    (&TreeParameter::Variable(formal), &Argument::Variable(var)) => {
                        match owner(var) {
                            Owner::Agent(_) | Owner::Goal(_) | Owner::OwnParameter(_) => {
                                Some((formal, Owner::OwnParameter(*tree)))
                            }
                            Owner::EnvParameter(_) => None,
                            other => Some((formal, other)),
                        }
                    }
                    _ => None,
                }));
                if uses.insert((*tree, inner.clone())) {
                    pending.push((design[*tree].root, inner));
                }
            }
            self.plan(agent, node, &owner);
        }
    }

    fn plan(&mut self, agent: Option<AgentId>, node: NodeId, owner: &dyn Fn(VarId) -> Owner) {
        let (design, ends) = (self.design, Fact::Ends(agent, node));
        let span = design[node].span;
        match &design[node].kind {
            NodeKind::Guard(guard) if matches!(guard.watch, Watch::Timer(_)) => {
                self.timed.extend(design.subtrees(&[guard.body]));
                self.say(TIME_PASSES, [ends]);
            }
            NodeKind::Long(long) if long.action.is_sleep => self.say(TIME_PASSES, [ends]),
            NodeKind::Long(_) | NodeKind::Await(_) if self.timed.contains(&node) => {}
            NodeKind::Iter(iter) if matches!(iter.variant, Variant::Assumed) => {
                self.say_at("the loop with `decreases *` ends".into(), span, [ends]);
            }
            NodeKind::Await(wait) if matches!(wait.helper, Helper::World) => {
                let conditions = Vec::from_iter([&wait.condition].into_iter().chain(&wait.unless));
                self.say_at(brought_about(design, &conditions, owner), span, [ends]);
            }
            NodeKind::Long(long) => {
                let name = &design[long.action.end].name.text;
                self.say_at(
                    format!("`{name}` ends, unless it is cancelled"),
                    span,
                    [ends],
                );
            }
            NodeKind::Await(_) => {
                let sentence = "an agent that can step does step, so the wait can end";
                self.say_at(sentence.into(), span, []);
            }
            NodeKind::Goal(goal) if goal.interruption.is_marked() => {
                let (name, marks) = (&goal.name.text, &goal.interruption);
                let sentence = format!(
                    "the host interrupts goal `{name}` only finitely often, and lets it go on"
                );
                self.say_at(sentence, span, []);
                if let Some(condition) = marks
                    .resume_when
                    .as_ref()
                    .filter(|_| marks.resumed_by_world)
                {
                    let comes = brought_about(design, &[condition], owner);
                    let sentence = format!(
                        "goal `{name}` does not stay suspended: {comes}, and more urgent work lets up"
                    );
                    self.say_at(sentence, condition.span, []);
                }
            }
            NodeKind::Group(group) => {
                for var in group.locks.iter().map(|lock| lock.var) {
                    if matches!(owner(var), Owner::World | Owner::EnvParameter(_)) {
                        let name = &design[var].name.text;
                        let sentence =
                            format!("the world leaves `{name}` alone while `sync` locks it");
                        self.say_at(sentence, span, [Fact::Locked(node)]);
                    }
                }
                if agent.is_none() && !group.locks.is_empty() {
                    self.say("outside these trees, no agent that holds a lock needs one that a tree holds", []);
                }
            }
            _ => {}
        }
        if agent.is_none()
            && matches!(
                &design[node].kind,
                NodeKind::Iter(Iter {
                    variant: Variant::Assumed,
                    ..
                }) | NodeKind::Await(Await {
                    helper: Helper::World,
                    ..
                })
            )
        {
            self.say("what is left to fairness can come about from every state: this is only assumed here, and a design that uses the trees checks it", []);
        }
    }
}

/// That one of the conditions comes true, and who can see to it.
fn brought_about(design: &Design, conditions: &[&Expr], owner: &dyn Fn(VarId) -> Owner) -> String {
    let each = conditions
        .iter()
        .map(|it| format!("`{}`", print::expr(design, it)));
    let what = Vec::from_iter(each).join(" or ");
    let owners = Vec::from_iter(
        conditions
            .iter()
            .flat_map(|it| it.variables(design))
            .map(owner),
    );
    let any = |wanted| {
        owners
            .iter()
            .any(|&it| it == wanted || matches!(it, Owner::EnvParameter(_)))
    };
    match (any(Owner::World), any(Owner::Shared)) {
        (true, false) => format!("the world makes {what} true"),
        (true, true) => format!("the world or the agents make {what} true"),
        (false, _) => format!("the agents make {what} true"),
    }
}

fn is_integer(ty: &Type) -> bool {
    match ty {
        Type::Int { .. } => true,
        Type::Array(array) => is_integer(&array.cell),
        Type::Bool | Type::Real | Type::Enum(_) => false,
    }
}
