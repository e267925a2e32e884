//! What might be said of a goal: conditions from the text near it, and from its variables.

use std::collections::BTreeSet;

use gdt_core::design::{
    BinaryOp, BinderId, Design, Expr, ExprKind, NodeId, NodeKind, Owner, Time, TreeParameter, Type,
    UnaryOp, VarId, build,
};
use gdt_core::infer::{ClaimOwner, Place, Scope, Visit, Walk, expressions_of};
use gdt_core::print;
use gdt_core::source::Span;
use gdt_core::value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::frames::Frame;
use super::wording::{Borrowed, Meaning, denied, instants, is_compound, is_writable, size};
use crate::guess::formulas::{
    at, binder, compute, for_all, free_binders, int, primed, relate, variable,
};

/// How many nodes before a goal, and from it on, lend their conditions.
const REACH: usize = 32;
const MOST_CONDITIONS: usize = 240;
const MOST_VARIABLES: usize = 24;
/// In parts, as it is printed and with its `def`s expanded.
const LARGEST_PRINTED: usize = 40;
const LARGEST_EXPANDED: usize = 400;

/// Of formulas that say the same, the earliest kind is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Flag,
    Unchanged,
    Constant,
    Written,
    Varied,
    Compound,
    Past,
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub rank: Rank,
    pub expr: Expr,
}

/// A goal as one walk meets it, with what can be said there.
pub(super) struct Goal<'a> {
    pub walk: &'a Walk<'a>,
    pub visits: Vec<&'a Visit>,
    pub frame: &'a Frame,
    /// Those that the candidates may mention.
    pub variables: Vec<VarId>,
    /// About one instant.
    conditions: Vec<Candidate>,
    /// About the instant when it began, and the present one.
    relations: Vec<Candidate>,
    /// The variables of the goals around it.
    locals: Vec<VarId>,
    /// Its own, which have no value yet as it begins.
    own: Vec<VarId>,
    names: FxHashMap<&'a str, Meaning>,
    seen: FxHashSet<String>,
}

impl<'a> Goal<'a> {
    pub fn new(walk: &'a Walk<'a>, positions: &[usize], frame: &'a Frame) -> Self {
        let (design, all, first) = (walk.design, &walk.records.visits, positions[0]);
        let around = || std::iter::successors(all[first].parent, |&at| all[at].parent);
        let mut goal = Self {
            walk,
            visits: positions.iter().map(|&position| &all[position]).collect(),
            frame,
            variables: Vec::new(),
            conditions: Vec::new(),
            relations: Vec::new(),
            locals: Vec::new(),
            own: Vec::new(),
            names: FxHashMap::default(),
            seen: FxHashSet::default(),
        };
        for outer in around().map(|at| &all[at]) {
            if let NodeKind::Goal(it) = &design[outer.node].kind
                && outer.scope.tree == goal.scope().tree
            {
                goal.locals.extend(it.locals.iter().map(|(var, _)| var));
            }
        }
        goal.name_inner();
        let near = (0..REACH).flat_map(|step| [Some(first + step), first.checked_sub(step + 1)]);
        let lenders = [first].into_iter().chain(around()).chain(near.flatten());
        let mut lenders = lenders.filter_map(|at| all.get(at));
        lenders.by_ref().take(REACH).for_each(|it| goal.borrow(it));
        goal.borrow_declarations();
        lenders.for_each(|visit| goal.borrow(visit));
        frame.variables.iter().for_each(|&var| _ = goal.admit(var));
        for var in goal.variables.clone() {
            goal.add_own_conditions(var);
        }
        goal
    }

    pub fn scope(&self) -> &'a Scope {
        &self.visits[0].scope
    }

    fn design(&self) -> &'a Design {
        self.walk.design
    }

    fn name_inner(&mut self) {
        let (design, scope) = (self.design(), self.scope());
        let NodeKind::Goal(goal) = &design[self.visits[0].node].kind else {
            return;
        };
        let formals = scope.tree.iter().flat_map(|&tree| &design[tree].parameters);
        let formals = formals.filter_map(|parameter| match parameter {
            TreeParameter::Variable(var) => Some(*var),
            _ => None,
        });
        self.own = goal.locals.iter().map(|(var, _)| *var).collect();
        let own = self.own.iter().copied();
        let variables = formals.chain(self.locals.iter().rev().copied()).chain(own);
        let variables = variables.map(|var| (&design[var].name, Meaning::Variable(var)));
        let binders =
            (scope.binders.iter()).map(|&(id, _)| (&design[id].name, Meaning::Binder(id)));
        for (name, meaning) in variables.chain(binders) {
            // Which of two namesakes is the inner is not worth finding out: neither is used.
            let known = self.names.entry(&name.text).or_insert(meaning);
            if *known != meaning {
                *known = Meaning::Other;
            }
        }
    }

    /// Whether the goal's text can name it.
    fn sees(&self, var: VarId) -> bool {
        let (design, scope) = (self.design(), self.scope());
        let is_named = match (design[var].owner, scope.tree) {
            (Owner::Goal(_), _) => self.locals.contains(&var) || self.own.contains(&var),
            (Owner::OwnParameter(of) | Owner::EnvParameter(of), tree) => return tree == Some(of),
            // Any other may be what a parameter stands for.
            (_, Some(tree)) => self.walk.survey.tree(tree).mentions.contains(&var),
            (Owner::Agent(of), None) => scope.member.agent == Some(of),
            (Owner::World | Owner::Shared, None) => (scope.member.agent)
                .and_then(|agent| design[agent].sees.as_ref())
                .is_none_or(|seen| seen.contains(&var)),
        };
        is_named && self.walk.view.find(var, scope.member).is_some()
    }

    /// Makes it one of the variables, if it can be.
    fn admit(&mut self, var: VarId) -> bool {
        let is_new = !self.variables.contains(&var);
        if is_new && self.variables.len() < MOST_VARIABLES && self.sees(var) {
            self.variables.push(var);
        }
        self.variables.contains(&var)
    }

    fn borrow(&mut self, visit: &Visit) {
        let design = self.design();
        let kind = &design[visit.node].kind;
        let arguments = match kind {
            NodeKind::Do(action, values) => design[*action].parameters.iter().zip(values).collect(),
            _ => Vec::new(),
        };
        for expr in expressions_of(design, kind) {
            self.borrow_from(&visit.scope, expr, &arguments);
        }
        if let NodeKind::For(each) = kind {
            let index = binder(design, each.index);
            for bounded in [(&each.low, &index), (&index, &each.high)] {
                let bounded = relate(bounded.0, BinaryOp::Le, bounded.1);
                self.borrow_from(&visit.scope, &bounded, &[]);
            }
        }
        if let NodeKind::Iter(_) | NodeKind::For(_) = kind {
            self.borrow_guesses(&visit.scope, Some(visit.node));
        }
    }

    fn borrow_guesses(&mut self, scope: &Scope, node: Option<NodeId>) {
        let place = Place {
            of_interruptions: false,
            unit: self.walk.unit,
            uses: scope.site.uses.iter().map(|&(_, node)| node).collect(),
            node,
        };
        for guess in self.walk.hints.invariants.get(&place).into_iter().flatten() {
            self.borrow_from(scope, &guess.expr, &[]);
        }
    }

    fn borrow_declarations(&mut self) {
        let (walk, design, scope) = (self.walk, self.design(), self.scope());
        let mut owners = vec![ClaimOwner::Environment];
        let mut texts: Vec<&Expr> = Vec::new();
        if let Some(tree) = scope.tree {
            texts.extend(&design[tree].pre);
            owners.push(ClaimOwner::Tree(tree));
        } else if let Some(agent) = scope.member.agent {
            for behaviour in design[agent].behaviours.iter().take(REACH) {
                texts.extend(behaviour.trigger.iter().chain(&behaviour.pre));
            }
            owners.push(ClaimOwner::Agent(agent));
            self.borrow_guesses(scope, None);
        }
        let claims = owners
            .iter()
            .rev()
            .flat_map(|&of| walk.survey.claims_of(of));
        texts.extend((claims.take(REACH)).map(|&id| &walk.survey.claim(id).claim.condition.expr));
        for expr in texts {
            self.borrow_from(scope, expr, &[]);
        }
    }

    fn borrow_from(&mut self, from: &Scope, expr: &Expr, arguments: &[(&BinderId, &Expr)]) {
        let (design, view, here) = (self.design(), &self.walk.view, self.scope());
        let mut parts = 0;
        expr.walk(design, &mut |_| parts += 1);
        if self.conditions.len() >= MOST_CONDITIONS {
            return;
        } else if parts > LARGEST_EXPANDED {
            let conjuncts = expr.conjuncts();
            for part in conjuncts.iter().take(REACH).filter(|_| conjuncts.len() > 1) {
                self.borrow_from(from, part, arguments);
            }
            return;
        }
        let rename = |var: VarId| {
            let passed = from.aliases.iter().find(|(formal, _)| *formal == var);
            let slot = passed.map(|&(_, slot)| slot);
            let slot = slot.or_else(|| view.find(var, from.member))?;
            let formal = here.aliases.iter().find(|(_, actual)| *actual == slot);
            Some(formal.map_or(view.info(slot).var, |&(formal, _)| formal))
        };
        let borrowed = Borrowed {
            design,
            rename: &rename,
            is_foreign: from.tree != here.tree,
        };
        let values = (arguments.iter())
            .filter_map(|&(&binder, value)| Some((binder, borrowed.reword(value, &[])?)));
        if let Some(reworded) = borrowed.reword(expr, &Vec::from_iter(values)) {
            self.harvest(&reworded, true);
        }
    }

    /// Adds a formula and the tests in it.
    fn harvest(&mut self, expr: &Expr, is_whole: bool) {
        let design = self.design();
        let is_negation = matches!(expr.kind, ExprKind::Unary(UnaryOp::Not, _));
        if matches!(expr.ty, Type::Bool) && !is_negation && (is_whole || !is_compound(expr)) {
            self.add_written(expr);
        }
        match &expr.kind {
            ExprKind::Binary(BinaryOp::And, ..) => {
                (expr.conjuncts().into_iter()).for_each(|part| self.harvest(part, is_whole))
            }
            ExprKind::Call(call) if !call.arguments.is_empty() => {}
            ExprKind::Var(var, _) => _ = self.admit(*var),
            _ => expr.for_each_part(design, |part| self.harvest(part, is_whole && is_negation)),
        }
    }

    fn add_written(&mut self, test: &Expr) {
        let design = self.design();
        let rank = match test.kind {
            _ if is_compound(test) => Rank::Compound,
            ExprKind::Var(..) => Rank::Flag,
            _ => Rank::Written,
        };
        let mut readings = BTreeSet::new();
        test.walk(design, &mut |part| {
            if let ExprKind::Var(var, time) = part.kind {
                readings.insert((var, time));
            }
        });
        let is_relation = instants(design, test) == (true, true);
        if is_relation && test.variables(design).iter().any(|&var| self.changes(var)) {
            self.add(rank, test.clone());
        }
        // `x' == x + 1` says nothing of one instant, but `x' == y` does.
        let present = match instants(design, test) {
            (_, false) => Some(test.clone()),
            _ if readings.len() > test.variables(design).len() => None,
            _ => at(design, test, Time::Plain, &|var| var),
        };
        let Some(present) = present else { return };
        self.add(rank, present.clone());
        self.add(rank, denied(&present));
        if let ExprKind::Binary(op, left, right) = &present.kind
            && matches!(left.ty, Type::Int { .. } | Type::Real)
            && COMPARISONS.contains(op)
        {
            for op in COMPARISONS {
                self.add(Rank::Varied, relate(left, op, right));
            }
        }
    }

    /// Whether the goal's own actions may.
    pub fn changes(&self, var: VarId) -> bool {
        self.frame.variables.contains(&var) || !self.frame.plans.is_empty()
    }

    /// What a variable's type and its initial value suggest.
    fn add_own_conditions(&mut self, var: VarId) {
        let design = self.design();
        let before = variable(design, var);
        let after = primed(design, &before);
        let is_number = matches!(before.ty, Type::Int { .. } | Type::Real);
        if matches!(before.ty, Type::Bool) {
            self.add_written(&before);
        } else if let Some(initial) = &design[var].initial {
            let is_initial = filled_with(design, &before, initial);
            self.add(Rank::Constant, is_initial);
            for op in COMPARISONS.into_iter().filter(|_| is_number) {
                self.add(Rank::Varied, relate(&before, op, initial));
            }
        }
        if self.changes(var) {
            self.add(Rank::Unchanged, relate(&after, BinaryOp::Eq, &before));
            for op in COMPARISONS.into_iter().filter(|_| is_number) {
                self.add(Rank::Varied, relate(&after, op, &before));
            }
        }
    }

    fn add(&mut self, rank: Rank, expr: Expr) {
        let design = self.design();
        let in_scope = |id: &BinderId| self.scope().binders.iter().any(|(bound, _)| bound == id);
        let is_new = size(design, &expr) <= LARGEST_PRINTED
            && free_binders(design, &expr).iter().all(in_scope)
            && (expr.variables(design).into_iter()).all(|var| self.admit(var))
            && is_writable(design, &expr, &self.names)
            && self.seen.insert(print::expr(design, &expr));
        if is_new && instants(design, &expr).1 {
            self.relations.push(Candidate { rank, expr });
        } else if is_new {
            self.conditions.push(Candidate { rank, expr });
        }
    }

    /// Whether it reads one of the goal's own variables at the start.
    fn is_premature(&self, candidate: &Candidate) -> bool {
        let mut found = false;
        candidate.expr.walk(self.design(), &mut |part| {
            found |=
                matches!(part.kind, ExprKind::Var(var, Time::Plain) if self.own.contains(&var));
        });
        found
    }

    /// The candidates for its context.
    pub fn at_start(&self) -> Vec<Candidate> {
        let usable = self.conditions.iter().filter(|it| !self.is_premature(it));
        usable.cloned().collect()
    }

    /// The candidates for its GPF, in which the present is primed.
    pub fn on_failure(&self) -> Vec<Candidate> {
        let design = self.design();
        let mut all = self.relations.clone();
        for Candidate { rank, expr } in &self.conditions {
            let now = at(design, expr, Time::Primed, &|var| var);
            all.extend(now.map(|expr| Candidate { rank: *rank, expr }));
            let (rank, expr) = (Rank::Past, expr.clone());
            let may_differ = expr.variables(design).iter().any(|&var| self.changes(var));
            all.extend(may_differ.then_some(Candidate { rank, expr }));
        }
        all.retain(|it| !self.is_premature(it));
        all
    }

    /// That a variable has the value that it has in one example, and has moved by as much.
    pub fn as_in_example(&self, var: VarId, began: Option<Value>, now: Value) -> Vec<Candidate> {
        let design = self.design();
        let time = began.as_ref().map_or(Time::Plain, |_| Time::Primed);
        let (name, mut values) = (read_at(design, var, time), Vec::new());
        let literal = |kind| Expr::new(kind, name.ty.clone(), Span::default());
        if let (Some(Value::Int(began)), Value::Int(now)) = (began, &now)
            && matches!(name.ty, Type::Int { .. })
            && self.changes(var)
        {
            let (op, by) = match now - began {
                by if by < 0.into() => (BinaryOp::Sub, -by),
                by => (BinaryOp::Add, by),
            };
            values.push((Rank::Written, compute(&variable(design, var), op, &int(by))));
        }
        values.extend(match now {
            Value::Int(value) => Some((Rank::Constant, int(value))),
            Value::Real(value) => Some((Rank::Constant, literal(ExprKind::Real(value)))),
            Value::Enum(id, n) => Some((Rank::Constant, literal(ExprKind::Enum(id, n)))),
            Value::Bool(_) | Value::Array(_) => None,
        });
        let each = values.into_iter().map(|(rank, value)| Candidate {
            rank,
            expr: relate(&name, BinaryOp::Eq, &value),
        });
        each.filter(|it| !self.is_premature(it) && is_writable(design, &it.expr, &self.names))
            .collect()
    }
}

const COMPARISONS: [BinaryOp; 6] = {
    use BinaryOp::*;
    [Eq, Lt, Gt, Le, Ge, Ne]
};

fn read_at(design: &Design, var: VarId, time: Time) -> Expr {
    build::variable(design, var, time, Span::default())
}

/// `name == value`, cell by cell for an array.
fn filled_with(design: &Design, name: &Expr, value: &Expr) -> Expr {
    match &value.kind {
        ExprKind::Table(binders, cell) if !print::expr(design, value).starts_with('{') => {
            let at = binders.iter().map(|&id| binder(design, id));
            let name = build::index(name.clone(), at.collect(), Span::default());
            for_all(binders, filled_with(design, &name, cell))
        }
        _ => relate(name, BinaryOp::Eq, value),
    }
}
