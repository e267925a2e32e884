//! The variables of keys, and what writes them.

use gdt_core::source::Span;

use super::{Exits, Lowerer};
use crate::catalog::Format;
use crate::keys::{Content, Storage};
use crate::program::{Form, Label, Note, Range, Term, VarId};
use crate::script::{Expr, Failure, Operand, Script, Sort, Value};
use crate::tree::{KeyId, NodeId, Status};

impl Lowerer<'_> {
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
    pub fn presence(&mut self, key: KeyId) -> VarId {
        if let Some(&var) = self.variables.get(&(key, "presence")) {
            return var;
        }
        let declared = &self.tree.keys[key];
        let var = self.declare(format!("{}_is_set", declared.name), Range::Between(0, 1));
        self.program.variables[var].initial = declared.initial.is_some().into();
        self.variables.insert((key, "presence"), var);
        var
    }

    pub fn position(&self, key: KeyId, content: &Content) -> Option<i64> {
        let Storage::Table(contents) = &self.plans[key].storage else {
            return None;
        };
        contents
            .iter()
            .position(|it| it == content)
            .map(|at| at as i64)
    }

    pub fn is_unset(&mut self, key: KeyId) -> Term {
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
