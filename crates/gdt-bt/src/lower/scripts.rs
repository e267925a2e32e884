//! Scripts, split by the values of their keys.

use gdt_core::source::Span;

use super::Lowerer;
use crate::keys::{Content, Storage, has_few_cases};
use crate::program::{Form, Label, Note, Term};
use crate::script::{Binary, Expr, Failure, Operand, Script, Sort, Unary, Value, evaluate};
use crate::tree::KeyId;

/// Makes the code for one value of an expression.
pub type Case<'c, 'a> = &'c mut dyn FnMut(&mut Lowerer<'a>, Result<Operand, Failure>) -> Label;

impl<'a> Lowerer<'a> {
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
