//! Scripts and the blackboard.

use gdt_core::source::Span;

use super::{Exits, Lowerer};
use crate::catalog::Format;
use crate::keys::{Content, Storage, has_few_cases};
use crate::program::{Form, Label, Note, Range, Term, VarId};
use crate::script::{Binary, Expr, Failure, Operand, Script, Sort, Unary, Value, evaluate};
use crate::tree::{KeyId, NodeId, Status};

/// Makes the code for one value of an expression.
pub type Case<'c, 'a> = &'c mut dyn FnMut(&mut Lowerer<'a>, Result<Operand, Failure>) -> Label;

impl<'a> Lowerer<'a> {
    pub fn key_variable(&mut self, key: KeyId) -> VarId {
        if let Some(&var) = self.variables.get(&(key, "key")) {
            return var;
        }
        let declared = &self.tree.keys[key];
        let range = match &self.plans[key].storage {
            Storage::Table(contents) => Range::Between(0, contents.len() as i64 - 1),
            Storage::Counter => Range::Integer,
            Storage::Declared(_) => Range::Declared,
        };
        let var = self.declare(declared.name.clone(), range);
        let variable = &mut self.program.variables[var];
        match range {
            Range::Between(..) => variable.is_cleared = true,
            _ => {
                variable.initial = declared
                    .initial
                    .as_ref()
                    .and_then(Value::leading_integer)
                    .unwrap_or(0)
            }
        }
        self.variables.insert((key, "key"), var);
        var
    }

    /// Whether a counter has a value.
    fn presence(&mut self, key: KeyId) -> VarId {
        if let Some(&var) = self.variables.get(&(key, "presence")) {
            return var;
        }
        let declared = &self.tree.keys[key];
        let var = self.declare(format!("{}_is_set", declared.name), Range::Between(0, 1));
        self.program.variables[var].initial = declared.initial.is_some().into();
        self.variables.insert((key, "presence"), var);
        var
    }

    fn position(&self, key: KeyId, content: &Content) -> Option<i64> {
        let Storage::Table(contents) = &self.plans[key].storage else {
            return None;
        };
        contents
            .iter()
            .position(|it| it == content)
            .map(|at| at as i64)
    }

    fn is_unset(&mut self, key: KeyId) -> Term {
        match self.position(key, &Content::Unset) {
            Some(unset) => Term::is(self.key_variable(key), unset),
            None if matches!(self.plans[key].storage, Storage::Counter) => {
                Term::is(self.presence(key), 0)
            }
            None => Term::Bool(false),
        }
    }

    pub fn forget_host_values(&mut self, mut next: Label) -> Label {
        for key in (0..self.plans.len()).filter(|&key| self.settings.supplied[key]) {
            if let Some(unknown) = self.position(key, &Content::Unknown) {
                let var = self.key_variable(key);
                next = self.set(var, unknown, next);
            }
        }
        next
    }

    /// Splits by the values of the expression's keys.
    pub fn cases(&mut self, expr: &Expr, case: Case<'_, 'a>) -> Label {
        let keys = expr.keys();
        if has_few_cases(&keys, &self.plans) && !self.is_full() {
            return self.split(expr, &keys, &mut Vec::new(), case);
        }
        let next = case(self, Ok(Operand::Unknown));
        self.require_set(&keys, next, case)
    }

    fn require_set(&mut self, keys: &[KeyId], mut next: Label, case: Case<'_, 'a>) -> Label {
        for &key in keys.iter().rev() {
            let is_unset = self.is_unset(key);
            if is_unset != Term::Bool(false) {
                let unset = case(self, Err(Failure::Unset(key)));
                next = self.test(is_unset, unset, next);
            }
        }
        next
    }

    /// `values` are those of the first keys.
    fn split(
        &mut self,
        expr: &Expr,
        keys: &[KeyId],
        values: &mut Vec<Option<Operand>>,
        case: Case<'_, 'a>,
    ) -> Label {
        let Some(&key) = keys.get(values.len()) else {
            let read = |key| values[keys.iter().position(|it| *it == key)?].clone();
            return case(self, evaluate(expr, &read));
        };
        let var = self.key_variable(key);
        let mut with = |this: &mut Self, value| {
            values.push(value);
            let label = this.split(expr, keys, values, case);
            values.pop();
            label
        };
        match self.plans[key].storage.clone() {
            Storage::Declared(sort) => with(self, Some(Operand::Term(Term::Var(var), sort))),
            Storage::Counter => {
                let labels =
                    [None, Some(Operand::Term(Term::Var(var), Sort::Int))].map(|it| with(self, it));
                let presence = self.presence(key);
                self.select(presence, &labels)
            }
            Storage::Table(contents) => {
                let mut labels =
                    Vec::from_iter(contents.iter().map(|content| with(self, content.operand())));
                if let Some(unknown) = self.position(key, &Content::Unknown)
                    && !self.plans[key].readings.is_empty()
                {
                    labels[unknown as usize] = self.ask_reading(key, &labels);
                }
                self.select(var, &labels)
            }
        }
    }

    /// Asks which kind of value an unknown key has, and keeps the answer.
    fn ask_reading(&mut self, key: KeyId, labels: &[Label]) -> Label {
        let (var, readings) = (self.key_variable(key), self.plans[key].readings.clone());
        let question = self.question_of((key, "reading"), |this| {
            let name = &this.tree.keys[key].name;
            let options = readings
                .iter()
                .map(|value| value.to_string().replace(',', "_"))
                .collect();
            this.question(name.clone(), format!("read_{name}"), Form::Choice, options)
        });
        let targets = Vec::from_iter(readings.into_iter().map(|value| {
            let at = self
                .position(key, &Content::Known(value))
                .expect("each reading is in the table");
            self.set(var, at, labels[at as usize])
        }));
        self.ask(question, &targets)
    }

    pub fn fail(&mut self, failure: Failure, span: Span) -> Label {
        match failure {
            Failure::Unset(key) => {
                let name = &self.tree.keys[key].name;
                let (why, help) = (
                    format!("`{name}` has no value"),
                    format!("set `{name}` first"),
                );
                let throw = self.throw(span, &why, &help);
                self.note(Note::Read(key, self.here, span), throw)
            }
            Failure::Refused(why) => self.throw(
                span,
                why,
                "give each key one type, and compare it with values of that type",
            ),
        }
    }

    pub fn execute(&mut self, script: &Script, next: Label) -> Label {
        script
            .statements
            .iter()
            .rev()
            .fold(next, |next, it| self.statement(it, script.span, next))
    }

    fn statement(&mut self, expr: &Expr, span: Span, mut next: Label) -> Label {
        if !expr.assigns() {
            let mut failures = Vec::new();
            next = self.cases(expr, &mut |this, value| match value {
                Ok(_) => next,
                Err(failure) => this.fail_once(failure, span, &mut failures),
            });
        }
        self.assignments(expr, span, next)
    }

    fn fail_once(
        &mut self,
        failure: Failure,
        span: Span,
        made: &mut Vec<(Failure, Label)>,
    ) -> Label {
        let known = made.iter().find(|it| it.0 == failure).map(|it| it.1);
        known.unwrap_or_else(|| {
            made.push((failure, self.fail(failure, span)));
            made[made.len() - 1].1
        })
    }

    /// Does those in the expression, innermost first.
    fn assignments(&mut self, expr: &Expr, span: Span, next: Label) -> Label {
        match expr {
            _ if !expr.assigns() => next,
            Expr::Assign {
                key,
                value,
                creates,
            } => {
                let mut failures = Vec::new();
                let assign = self.cases(value, &mut |this, value| match value {
                    Ok(operand) => this.store(*key, operand, span, next),
                    Err(failure) => this.fail_once(failure, span, &mut failures),
                });
                let assign = self.assignments(value, span, assign);
                let declared = &self.tree.keys[*key];
                if *creates || declared.has_entry || value.keys().contains(key) {
                    return assign;
                }
                let why = format!(
                    "`=` assigns to `{}`, which does not exist yet",
                    declared.name
                );
                let (is_unset, throw) = (
                    self.is_unset(*key),
                    self.throw(span, &why, "write `:=`, which makes the key"),
                );
                self.test(is_unset, throw, assign)
            }
            Expr::If(condition, then, otherwise) => {
                let (yes, no) = (
                    self.statement(then, span, next),
                    self.statement(otherwise, span, next),
                );
                let is_nonzero = Expr::If(
                    condition.clone(),
                    Expr::Literal(Value::Int(1)).into(),
                    Expr::Literal(Value::Int(0)).into(),
                );
                let decide = self.decide(&is_nonzero, span, [yes, no], None);
                self.assignments(condition, span, decide)
            }
            Expr::Literal(_) | Expr::Key(_) | Expr::Unary(..) | Expr::Binary(..) => expr
                .operands()
                .into_iter()
                .rev()
                .fold(next, |next, it| self.assignments(it, span, next)),
        }
    }

    pub fn branch(&mut self, script: &Script, yes: Label, no: Label) -> Label {
        let (last, first) = script
            .statements
            .split_last()
            .expect("a script has a statement");
        let mut next = self.decide(last, script.span, [yes, no], None);
        if matches!(
            last,
            Expr::Binary(Binary::And | Binary::Or, ..) | Expr::Unary(Unary::Not, _)
        ) {
            // The engine evaluates both operands, whatever the first gives.
            let keys = unconditional_keys(last);
            next = self.require_set(&keys, next, &mut |this, it| {
                it.map_or_else(|it| this.fail(it, script.span), |_| yes)
            });
        }
        let next = self.assignments(last, script.span, next);
        first
            .iter()
            .rev()
            .fold(next, |next, it| self.statement(it, script.span, next))
    }

    /// For a node that takes what it cannot compare as unequal.
    pub fn branch_leniently(&mut self, script: &Script, yes: Label, no: Label) -> Label {
        self.decide(&script.statements[0], script.span, [yes, no], Some(no))
    }

    fn decide(
        &mut self,
        expr: &Expr,
        span: Span,
        [yes, no]: [Label; 2],
        on_failure: Option<Label>,
    ) -> Label {
        match expr {
            Expr::Binary(op @ (Binary::And | Binary::Or), left, right) => {
                let rest = self.decide(right, span, [yes, no], on_failure);
                self.decide(
                    left,
                    span,
                    if *op == Binary::And {
                        [rest, no]
                    } else {
                        [yes, rest]
                    },
                    on_failure,
                )
            }
            Expr::Unary(Unary::Not, operand)
                if matches!(**operand, Expr::Binary(Binary::And | Binary::Or, ..)) =>
            {
                self.decide(operand, span, [no, yes], on_failure)
            }
            _ => {
                let (mut failures, mut guess) = (Vec::new(), None);
                self.cases(expr, &mut |this, value| {
                    let truth = value.and_then(|operand| match operand {
                        Operand::Known(value) => value
                            .truth()
                            .map(|it| Some(Term::Bool(it)))
                            .map_err(Failure::Refused),
                        operand => Ok(operand.truth()),
                    });
                    match (truth, on_failure) {
                        (Ok(Some(term)), _) => this.test(term, yes, no),
                        (Ok(None), _) => *guess.get_or_insert_with(|| this.guess(yes, no)),
                        (Err(Failure::Unset(key)), Some(next)) => {
                            this.note(Note::Read(key, this.here, span), next)
                        }
                        (Err(Failure::Refused(_)), Some(next)) => next,
                        (Err(failure), None) => this.fail_once(failure, span, &mut failures),
                    }
                })
            }
        }
    }

    /// A test of values that are not known may go either way.
    fn guess(&mut self, yes: Label, no: Label) -> Label {
        let (id, line) = (&self.tree.nodes[self.here].id, self.lines[self.here]);
        let options = vec!["true".into(), "false".into()];
        let question = self.question(
            format!("{id}@{line}"),
            format!("{id}_{line}_holds"),
            Form::Choice,
            options,
        );
        self.ask(question, &[yes, no])
    }

    pub fn store(&mut self, key: KeyId, operand: Operand, span: Span, mut next: Label) -> Label {
        let var = self.key_variable(key);
        for watcher in self.watchers[key].clone() {
            let updated = self.updated(watcher, key);
            next = self.set(updated, 1, next);
        }
        let next = self.note(Note::Wrote(key), next);
        let operand = match &operand {
            Operand::Known(value) => match self.plans[key].converted(value) {
                Ok(value) => Operand::Known(value),
                Err(why) => return self.fail(Failure::Refused(why), span),
            },
            Operand::Term(..) | Operand::Unknown => operand,
        };
        let (sort, next) = match self.plans[key].storage.clone() {
            Storage::Table(_) => {
                let known = if let Operand::Known(value) = operand {
                    Some(Content::Known(value))
                } else {
                    None
                };
                let at = known
                    .and_then(|it| self.position(key, &it))
                    .or(self.position(key, &Content::Unknown));
                // A value that is in no table is one that no run assigns.
                return at.map_or(next, |at| self.set(var, at, next));
            }
            Storage::Counter => {
                let presence = self.presence(key);
                (Sort::Int, self.set(presence, 1, next))
            }
            Storage::Declared(sort) => (sort, next),
        };
        match (operand.as_sort(&sort), operand) {
            (Some(term), _) => self.assign(var, term, next),
            (None, Operand::Known(_)) => self.fail(
                Failure::Refused("this value is not of the key's type"),
                span,
            ),
            (None, Operand::Term(..) | Operand::Unknown) => {
                let question = self.question_of((key, "output"), |this| {
                    let name = &this.tree.keys[key].name;
                    this.question(
                        name.clone(),
                        format!("write_{name}"),
                        Form::Output(var),
                        vec!["any".into()],
                    )
                });
                self.ask(question, &[next])
            }
        }
    }

    /// If the key has a value, that becomes unknown.
    pub fn blur(&mut self, key: KeyId, next: Label) -> Label {
        let (var, is_unset) = (self.key_variable(key), self.is_unset(key));
        let unknown = self
            .position(key, &Content::Unknown)
            .expect("a key that a leaf writes is open");
        self.assign(
            var,
            Term::choice(is_unset, Term::Var(var), Term::Int(unknown)),
            next,
        )
    }

    pub fn erase(&mut self, key: KeyId, next: Label) -> Label {
        let next = self.note(Note::Erased(key), next);
        let (var, value) = match self.plans[key].storage {
            Storage::Table(_) => (
                self.key_variable(key),
                self.position(key, &Content::Unset).unwrap_or(0),
            ),
            Storage::Counter => (self.presence(key), 0),
            Storage::Declared(_) => {
                let span = self.tree.nodes[self.here].span;
                return self.throw(
                    span,
                    "a key with a type is unset",
                    "assign it a value instead",
                );
            }
        };
        self.set(var, value, next)
    }

    pub fn set_blackboard(&mut self, script: &Script, exits: Exits) -> Label {
        let assign = self.execute(script, exits[Status::Success]);
        match script.statements[0].operands()[..] {
            [&Expr::Key(source)] if self.tree.format == Format::Four => {
                let empty = self.note(
                    Note::Read(source, self.here, script.span),
                    exits[Status::Failure],
                );
                let is_unset = self.is_unset(source);
                self.test(is_unset, empty, assign)
            }
            _ => assign,
        }
    }

    fn updated(&mut self, watcher: NodeId, key: KeyId) -> VarId {
        let var = self.at(watcher, |this| this.variable("updated", 1));
        self.program.variables[var].initial = self.tree.keys[key].initial.is_some().into();
        var
    }

    /// Whether the key was written since this node last looked.
    pub fn was_updated(&mut self, key: KeyId, yes: Label, no: Label) -> Label {
        let plan = &self.plans[key];
        if plan.is_open || matches!(plan.storage, Storage::Declared(_)) {
            let (is_unset, ask) = (
                self.is_unset(key),
                self.choose("is_updated", &[("updated", yes), ("same", no)]),
            );
            return self.test(is_unset, no, ask);
        }
        let updated = self.updated(self.here, key);
        let seen = self.set(updated, 0, yes);
        self.select(updated, &[no, seen])
    }
}

/// Those that it reads whatever their values are.
fn unconditional_keys(expr: &Expr) -> Vec<KeyId> {
    match expr {
        Expr::Key(key) => vec![*key],
        Expr::Literal(_) | Expr::Assign { .. } => Vec::new(),
        Expr::If(condition, ..) => unconditional_keys(condition),
        Expr::Unary(..) | Expr::Binary(..) => expr
            .operands()
            .into_iter()
            .flat_map(unconditional_keys)
            .collect(),
    }
}
