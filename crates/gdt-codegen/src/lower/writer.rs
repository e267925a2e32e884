//! The body of one function, while it is written.

use gdt_automata::controller::Locals;
use gdt_core::design::{self as d, BinderId, NodeId, Time, VarId};

use super::agent::{Key, Store};
use super::model::{Func, Model};
use crate::ir::*;

/// Where one instant's variables are.
#[derive(Clone)]
pub struct Instant {
    pub agent: Option<Expr>,
    pub env: Expr,
}

pub struct Writer<'a> {
    pub model: &'a Model<'a>,
    store: Option<&'a Store<'a>>,
    pub params: Expr,
    pub plain: Instant,
    pub primed: Instant,
    /// If set, plain variables are those that this node saved.
    pub since: Option<NodeId>,
    /// The new values of an action's variables, so far.
    pub next: Vec<(VarId, Expr)>,
    pub bound: Vec<(BinderId, Expr)>,
    /// What is known of the arguments among `bound`.
    pub locals: Locals,
    /// This is a claim that only advises or watches, so no width is a reason to refuse it.
    pub may_overflow: bool,
    /// An equation with one of these on its left asks only that its sides be near.
    pub near: Vec<d::Expr>,
    /// This code is only there with the monitors.
    pub is_watching: bool,
    /// This code belongs to a tree that several threads share.
    pub is_shared: bool,
    /// How many blocks are around it.
    pub depth: usize,
    pub body: Block,
}

impl<'a> Writer<'a> {
    /// For a method of a controller, or with no store for a function of the design.
    pub fn new(model: &'a Model<'a>, store: Option<&'a Store<'a>>) -> Self {
        let agent = store.map(|store| store.this.clone());
        let params = agent
            .as_ref()
            .map_or(model.common.params.clone(), |agent| agent.get("params"));
        let now = Instant {
            agent,
            env: model.common.env.clone(),
        };
        Self {
            model,
            store,
            params,
            plain: now.clone(),
            primed: now,
            since: None,
            next: Vec::new(),
            bound: Vec::new(),
            locals: Vec::new(),
            may_overflow: false,
            near: Vec::new(),
            is_watching: false,
            is_shared: false,
            depth: 0,
            body: Vec::new(),
        }
    }

    /// Primed variables are those of `later`, and of the controller `after`.
    pub fn across(mut self) -> Self {
        let agent = self.store.map(|store| store.after.clone());
        self.primed = Instant {
            agent,
            env: self.model.common.later.clone(),
        };
        self.may_overflow = true;
        self
    }

    pub fn watching(mut self) -> Self {
        (self.is_watching, self.may_overflow) = (true, true);
        self
    }

    pub fn store(&self) -> &'a Store<'a> {
        self.store.expect("only an agent has a memory")
    }

    pub fn this(&self) -> &'a Expr {
        &self.store().this
    }

    /// A field of the agent's memory, at the plain instant.
    pub fn memory(&self, key: Key) -> Expr {
        self.memory_at(key, &self.plain)
    }

    pub fn memory_at(&self, key: Key, at: &Instant) -> Expr {
        let agent = at.agent.as_ref().expect("only an agent has a memory");
        self.store()
            .place(key, agent, self.is_watching, self.is_shared)
    }

    pub fn instant(&self, time: Time) -> &Instant {
        match time {
            Time::Plain => &self.plain,
            Time::Primed => &self.primed,
        }
    }

    pub fn home(&self) -> Home {
        self.store.map_or(Home::Design, |store| store.home)
    }

    pub fn finish(self, name: impl Into<Name>) -> Function {
        Function::new(name.into(), self.home(), self.body)
    }

    /// A private function whose name is only a hint.
    pub fn named(self, name: &str, doc: &str) -> Func {
        self.finish(Name::free(name)).doc(doc)
    }

    /// A call that passes on this function's own variables, but for those that are given values.
    pub fn call(&self, function: &Func, values: &[(&Expr, &Expr)]) -> Expr {
        function.call(&[values, &[(&self.model.common.params, &self.params)]].concat())
    }

    pub fn run(&mut self, function: &Func, values: &[(&Expr, &Expr)]) {
        if !function.body.is_empty() {
            self.body.push(Stmt::Do(self.call(function, values)));
        }
    }

    pub fn prim(&mut self, prim: Prim, arguments: &[&Expr]) {
        self.body.push(Stmt::Do(prim.call(arguments, Type::Unit)));
    }

    /// Writes a block apart.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = std::mem::take(&mut self.body);
        self.depth += 1;
        let result = write(self);
        self.depth -= 1;
        (std::mem::replace(&mut self.body, outer), result)
    }

    pub fn block(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        self.nested(write).0
    }

    /// Evaluates the value here, into a new variable.
    pub fn bind(&mut self, hint: &str, value: Expr) -> Expr {
        // The variables of a mailbox have long, dotted names.
        let last_part = hint.rsplit('.').next().filter(|_| hint.len() > 20);
        let variable = local(last_part.unwrap_or(hint), value.ty.clone());
        self.body.push(Stmt::Let(variable.clone(), value));
        variable
    }

    /// The same, unless nothing can change it.
    pub fn settle(&mut self, hint: &str, value: Expr) -> Expr {
        match value.is_literal() || value.as_local().is_some() || matches!(*value.kind, Kind::Zero)
        {
            true => value,
            false => self.bind(hint, value),
        }
    }

    /// The same, unless it is cheap to read again.
    pub fn shorten(&mut self, hint: &str, value: Expr) -> Expr {
        if value.root().is_some() {
            value
        } else {
            self.settle(hint, value)
        }
    }

    /// The same, if it is a call that can fail.
    pub fn hoist(&mut self, hint: &str, value: Expr) -> Expr {
        if value.can_fail() {
            self.bind(hint, value)
        } else {
            value
        }
    }

    pub fn set(&mut self, place: &Expr, value: Expr) {
        self.body.push(Stmt::Assign(place.clone(), value));
    }

    pub fn give(&mut self, value: Expr) {
        self.body.push(Stmt::Return(Some(value)));
    }

    pub fn give_if(&mut self, test: Expr, value: Expr) {
        self.when(test, |w| w.give(value));
    }

    pub fn leave(&mut self) {
        self.body.push(Stmt::Return(None));
    }

    pub fn when(&mut self, test: Expr, write: impl FnOnce(&mut Self)) {
        self.either(test, write, |_| {});
    }

    pub fn either(&mut self, test: Expr, yes: impl FnOnce(&mut Self), no: impl FnOnce(&mut Self)) {
        let (yes, no) = (self.block(yes), self.block(no));
        self.body.push(Stmt::If(test, yes, no));
    }

    pub fn each(
        &mut self,
        hint: &str,
        first: Expr,
        last: Expr,
        write: impl FnOnce(&mut Self, &Expr),
    ) {
        let index = local(hint, Type::Int);
        let body = self.block(|w| write(w, &index));
        if first.gt(&last).as_bool() != Some(true) {
            self.body.push(Stmt::For(index, first, last, body));
        }
    }

    /// Visits each innermost cell of an array, or else the value itself.
    pub fn each_cell(&mut self, whole: &Expr, write: &mut dyn FnMut(&mut Self, &Expr)) {
        match whole.ty {
            Type::Array(_, length) => self.each("at", int(0), int(length as i64 - 1), |w, at| {
                w.each_cell(&whole.cell(at), write)
            }),
            _ => write(self, whole),
        }
    }

    pub fn repeat(&mut self, test: Expr, write: impl FnOnce(&mut Self)) {
        let body = self.block(write);
        self.body.push(Stmt::While(test, body));
    }

    /// With no `others`, or with arms for all of an enum's values, the last arm takes the rest.
    pub fn choose(
        &mut self,
        value: &Expr,
        mut arms: Vec<(Vec<Expr>, Block)>,
        others: Option<Block>,
    ) {
        arms.retain(|arm| !arm.0.is_empty());
        let covered: usize = arms.iter().map(|arm| arm.0.len()).sum();
        let is_whole = value
            .ty
            .decl()
            .is_some_and(|decl| decl.members().len() == covered);
        let others = others
            .filter(|_| !is_whole)
            .or_else(|| Some(arms.pop()?.1))
            .unwrap_or_default();
        match arms.pop() {
            None => self.body.extend(others),
            Some((labels, arm)) if arms.is_empty() && labels.len() == 1 => {
                self.body.push(Stmt::If(value.eq(&labels[0]), arm, others))
            }
            Some(last) => {
                arms.push(last);
                self.body.push(Stmt::Match(value.clone(), arms, others));
            }
        }
    }

    pub fn fault(&self, kind: &str, place: &Expr) -> Stmt {
        Stmt::Fail(Prim::Fault.call(&[&self.model.words.fault.value(kind), place], Type::Fault))
    }

    pub fn fail(&mut self, kind: &str, place: &Expr) {
        self.body.push(self.fault(kind, place));
    }

    pub fn require(&mut self, holds: Expr, kind: &str, place: &Expr) {
        if holds.as_bool() != Some(true) {
            self.when(!holds, |w| w.fail(kind, place));
        }
    }

    pub fn attempt(
        &mut self,
        body: impl FnOnce(&mut Self),
        handler: impl FnOnce(&mut Self, &Expr),
    ) {
        let fault = local("fault", Type::Fault);
        let (body, handler) = (self.block(body), self.block(|w| handler(w, &fault)));
        self.body.push(Stmt::Try(body, fault, handler));
    }

    pub fn pass_on(&mut self, fault: &Expr) {
        self.body.push(Stmt::Fail(fault.clone()));
    }

    pub fn is_kind(&self, fault: &Expr, kind: &str) -> Expr {
        let kinds = &self.model.words.fault;
        Prim::KindOf
            .call(&[fault], kinds.ty())
            .eq(&kinds.value(kind))
    }

    /// Writes what only a controller with monitors does.
    pub fn monitor(&mut self, write: impl FnOnce(&mut Self)) {
        self.monitor_or(write, |_| {});
    }

    pub fn monitor_or(&mut self, with: impl FnOnce(&mut Self), without: impl FnOnce(&mut Self)) {
        let outer = (self.is_watching, self.may_overflow);
        (self.is_watching, self.may_overflow) = (true, true);
        let with = self.block(with);
        (self.is_watching, self.may_overflow) = outer;
        let without = self.block(without);
        self.body
            .push(Stmt::Monitor(self.this().clone(), with, without));
    }
}
