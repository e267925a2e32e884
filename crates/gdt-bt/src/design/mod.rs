//! A program's steps as the declarations of an agent:
//!
//! ```text
//! tree Main() { goal tick: Main_at == 0 iter { if Main_at < 2 { .. } else { .. } } }
//! ```

mod long;
mod names;
pub mod syntax;

use gdt_core::design::BinaryOp;
use gdt_core::source::Span;
use gdt_core::syntax::ast::{self, Clause, Expr, ExprKind, Item, ItemKind, Node, NodeKind};
use gdt_core::value::Real;
use rustc_hash::FxHashMap;

use crate::program::{Branch, Form, Program, QuestionId, Range, Stage, Step, Steps, Term, VarId};
use crate::tree::{NodeId, Status, Tree};
pub use long::LongActions;
pub use names::{Names, identifier};
use syntax::At;

const STATUS_TYPE: &str = "NodeStatus";
const IDLE: &str = "IDLE";
/// In a traced design, one more than the position of the edge that was last taken.
pub const EDGE: &str = "edge taken";

pub fn status_type(span: Span) -> Item {
    let names = [IDLE].into_iter().chain(Status::ALL.map(Status::name));
    let values = names.map(|name| (At(span).ident(name), None)).collect();
    At(span).item(ItemKind::Enum(At(span).ident(STATUS_TYPE), values))
}

/// A design whose one agent ticks the tree for ever.
pub fn standalone(tree: &Tree, program: &Program, steps: &Steps, is_traced: bool) -> ast::File {
    let (at, name) = (At(tree.span), identifier(&tree.id));
    let mut items = declarations(
        tree,
        program,
        steps,
        &mut Names::default(),
        &mut LongActions::default(),
        &[],
        is_traced,
    );
    let trigger = ast::WorldCondition {
        condition: at.truth(true),
        from_world: false,
    };
    items.push(at.item(ItemKind::Behaviour(ast::Behaviour {
        keyword: tree.span,
        name: None,
        items: vec![at.item(ItemKind::Trigger(trigger))],
        root: at.node(NodeKind::Use(at.ident(&name), Vec::new(), Vec::new())),
    })));
    let agent = ast::Agent {
        name: at.ident(&name),
        id: None,
        items,
    };
    let items = vec![status_type(tree.span), at.item(ItemKind::Agent(agent))];
    ast::File {
        doc: None,
        items,
        comments: Vec::new(),
    }
}

/// The tree of one tick, with its variables and actions. `sensed` is locked during a tick.
pub fn declarations(
    tree: &Tree,
    program: &Program,
    steps: &Steps,
    names: &mut Names,
    long: &mut LongActions,
    sensed: &[String],
    is_traced: bool,
) -> Vec<Item> {
    let (at, name) = (At(tree.span), identifier(&tree.id));
    let mut writer = Writer {
        tree,
        program,
        steps,
        is_traced,
        position: names.value(&format!("{name}_at")),
        names,
        long,
        sites: FxHashMap::default(),
        items: Vec::new(),
        variables: FxHashMap::default(),
        actions: FxHashMap::default(),
        answers: [None, None],
    };
    let last = steps.steps.len() as i64 - 1;
    writer
        .items
        .push(at.variable(&writer.position, at.range(0, last), at.int(0)));
    if is_traced {
        writer
            .items
            .push(at.variable(EDGE, at.range(0, steps.edges.len() as i64), at.int(0)));
    }
    // A contract may read the status even of a tree that always throws.
    writer.variable(0);
    let body = writer.dispatch(0..steps.steps.len());
    let clauses = Vec::from_iter(program.may_loop.then_some(ast::LoopClause::Decreases(None)));
    let mut root = at.node(NodeKind::Goal(ast::Goal {
        name: at.ident("tick"),
        doc: None,
        lazy: false,
        ns: false,
        sc: at.binary(BinaryOp::Eq, at.name(&writer.position), at.int(0)),
        gpf: None,
        locals: Vec::new(),
        interruption: Box::default(),
        plan: at.node(NodeKind::Iter(clauses, body)),
    }));
    if !sensed.is_empty() {
        root = at.sequence(
            true,
            sensed.iter().map(|name| at.name(name)).collect(),
            vec![root],
        );
    }
    let tick = ast::Tree {
        name: at.ident(&name),
        parameters: Vec::new(),
        items: Vec::new(),
        root,
    };
    writer.items.push(at.item(ItemKind::Tree(tick)));
    writer.items
}

struct Writer<'a> {
    tree: &'a Tree,
    program: &'a Program,
    steps: &'a Steps,
    is_traced: bool,
    names: &'a mut Names,
    long: &'a mut LongActions,
    sites: FxHashMap<NodeId, long::Site>,
    /// The variable that holds the next step.
    position: String,
    items: Vec<Item>,
    variables: FxHashMap<VarId, String>,
    actions: FxHashMap<QuestionId, String>,
    /// The variables in which a leaf's status and another choice come back from the host.
    answers: [Option<String>; 2],
}

impl Writer<'_> {
    fn at(&self, node: NodeId) -> At {
        At(self.tree.nodes[node].span)
    }

    fn fresh(&mut self, name: &str) -> String {
        self.names.value(&format!("{}_{name}", self.tree.id))
    }

    /// Its name. It is declared when it is first needed.
    fn variable(&mut self, var: VarId) -> String {
        if let Some(name) = self.variables.get(&var) {
            return name.clone();
        }
        let variable = &self.program.variables[var];
        let at = self.at(variable.node);
        let (ty, initial) = match variable.range {
            Range::Declared => return variable.name.clone(),
            Range::Between(low, high) => (at.range(low, high), at.int(variable.initial)),
            Range::Integer => (at.named_type("int"), at.int(variable.initial)),
            Range::Status => (at.named_type(STATUS_TYPE), at.name(IDLE)),
        };
        let name = self.fresh(&variable.name);
        self.items.push(at.variable(&name, ty, initial));
        self.variables.insert(var, name.clone());
        name
    }

    fn term(&mut self, term: &Term, at: At) -> Expr {
        match term {
            Term::Bool(truth) => at.truth(*truth),
            Term::Int(number) => at.int(*number),
            Term::Real(number) => at.expr(
                0,
                ExprKind::Real(Real::simplest_from_f64(*number).unwrap_or_default()),
            ),
            Term::Var(var) => at.name(&self.variable(*var)),
            Term::Name(name) => at.name(name),
            Term::Call(name, arguments) => at.call(name, self.terms(arguments, at)),
            Term::Not(operand) => at.not(self.term(operand, at)),
            Term::Binary(op, parts) => {
                at.binary(*op, self.term(&parts[0], at), self.term(&parts[1], at))
            }
            Term::If(parts) => {
                let [condition, then, otherwise] = parts.each_ref().map(|part| self.term(part, at));
                let below = condition.depth.max(then.depth).max(otherwise.depth);
                at.expr(below, ExprKind::If(condition, then, otherwise))
            }
        }
    }

    fn terms(&mut self, terms: &[Term], at: At) -> Vec<Expr> {
        terms.iter().map(|term| self.term(term, at)).collect()
    }

    fn dispatch(&mut self, steps: std::ops::Range<usize>) -> Node {
        if steps.len() == 1 {
            return self.step(&self.steps.steps[steps.start]);
        }
        // Every tick takes the first step, so that is found first.
        let middle = if steps.start == 0 {
            1
        } else {
            steps.start.midpoint(steps.end)
        };
        let at = At(self.tree.span);
        let is_low = at.binary(BinaryOp::Lt, at.name(&self.position), at.int(middle as i64));
        at.branch(
            is_low,
            self.dispatch(steps.start..middle),
            self.dispatch(middle..steps.end),
        )
    }

    fn step(&mut self, step: &Step) -> Node {
        let at = self.at(step.node);
        let then = |first, second| at.sequence(true, Vec::new(), vec![first, second]);
        let Some(question) = step.question else {
            return self.branch(&step.branches[0], None);
        };
        let ask = self.ask(question, at);
        match &step.branches[..] {
            [only] => then(ask, self.branch(only, None)),
            [success, failure] => {
                let children = vec![
                    then(ask, self.branch(success, None)),
                    self.branch(failure, None),
                ];
                let asked = at.sequence(false, Vec::new(), children);
                match &self.program.questions[question].form {
                    Form::Long(Stage::Poll, _) => at.branch(
                        self.sites[&step.node].can_end.clone(),
                        asked,
                        self.branch(failure, None),
                    ),
                    _ => asked,
                }
            }
            branches => {
                let (answer, values) = self.answer(question, at);
                let cleared = (
                    answer.as_str(),
                    values.last().expect("the last value clears it"),
                );
                let mut plans =
                    Vec::from_iter(branches.iter().map(|it| self.branch(it, Some(cleared))));
                let last = plans.pop().expect("there are three or more");
                let is =
                    |value: &Expr| Some(at.binary(BinaryOp::Eq, at.name(&answer), value.clone()));
                let arms = values
                    .iter()
                    .map(is)
                    .zip(plans)
                    .chain([(None, last)])
                    .collect();
                then(ask, at.node(NodeKind::Case(arms)))
            }
        }
    }

    /// The variable of a question with three options or more, and its value for each, then its first value.
    fn answer(&mut self, question: QuestionId, at: At) -> (String, Vec<Expr>) {
        let questions = &self.program.questions;
        let (count, is_status) = (
            questions[question].options.len(),
            questions[question].form == Form::Tick,
        );
        let values = match is_status {
            true => Vec::from_iter(
                Status::ALL[..count]
                    .iter()
                    .map(|it| it.name())
                    .chain([IDLE])
                    .map(|it| at.name(it)),
            ),
            false => (0..count as i64).chain([0]).map(|it| at.int(it)).collect(),
        };
        let known = self.answers[usize::from(is_status)].clone();
        let name = known.unwrap_or_else(|| {
            let most = questions
                .iter()
                .map(|it| it.options.len() as i64)
                .max()
                .unwrap_or(0);
            let (name, ty) = match is_status {
                true => (self.fresh("answer"), at.named_type(STATUS_TYPE)),
                false => (self.fresh("choice"), at.range(0, most - 1)),
            };
            self.items
                .push(at.variable(&name, ty, values[count].clone()));
            name
        });
        self.answers[usize::from(is_status)] = Some(name.clone());
        (name, values)
    }

    fn ask(&mut self, id: QuestionId, at: At) -> Node {
        let question = &self.program.questions[id];
        let perform = |name: &str, arguments| at.node(NodeKind::Do(at.ident(name), arguments));
        if let Some(name) = self.actions.get(&id) {
            return perform(name, Vec::new());
        }
        let changes = |name: &str| at.item(ItemKind::Changes(vec![at.name(name)]));
        let items = match (&question.form, question.options.len()) {
            (Form::Throw(span), _) => {
                return At(*span).node(NodeKind::Assert(At(*span).truth(false)));
            }
            (Form::Action(arguments), _) => {
                return perform(&question.action, self.terms(arguments, at));
            }
            (Form::Long(stage, arguments), _) => return self.stage(question, *stage, arguments),
            (Form::Output(var), _) => vec![changes(&self.variable(*var))],
            (Form::Halt | Form::Tick | Form::Choice, 1) => Vec::new(),
            (Form::Halt | Form::Tick | Form::Choice, 2) => {
                vec![at.clause(Clause::Gpf, at.truth(true))]
            }
            (Form::Halt | Form::Tick | Form::Choice, count) => {
                let (answer, values) = self.answer(id, at);
                let allowed = match question.form == Form::Tick {
                    true => {
                        let is = |value: &Expr| {
                            at.binary(BinaryOp::Eq, at.primed(&answer), value.clone())
                        };
                        at.joined(BinaryOp::Or, values[..count].iter().map(is))
                    }
                    false => at.binary(BinaryOp::Lt, at.primed(&answer), at.int(count as i64)),
                };
                vec![changes(&answer), at.clause(Clause::Post, allowed)]
            }
        };
        let name = self.names.action(&question.action);
        self.items.push(at.action(&name, Vec::new(), items));
        perform(self.actions.entry(id).or_insert(name), Vec::new())
    }

    fn branch(&mut self, branch: &Branch, cleared: Option<(&str, &Expr)>) -> Node {
        match branch {
            Branch::If(test, node, arms) => {
                let at = self.at(*node);
                at.branch(
                    self.term(test, at),
                    self.branch(&arms[0], cleared),
                    self.branch(&arms[1], cleared),
                )
            }
            Branch::Take(number) => {
                let edge = &self.steps.edges[*number];
                let at = self.at(edge.node);
                let mut sets = vec![(at.name(&self.position), at.int(edge.to as i64))];
                sets.extend(cleared.map(|(name, value)| (at.name(name), value.clone())));
                sets.extend(
                    self.is_traced
                        .then(|| (at.name(EDGE), at.int(*number as i64 + 1))),
                );
                for (var, term) in &edge.sets {
                    sets.push((at.name(&self.variable(*var)), self.term(term, at)));
                }
                let (targets, values) = sets.into_iter().unzip();
                at.node(NodeKind::Assign(targets, values))
            }
        }
    }
}
