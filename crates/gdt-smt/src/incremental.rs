//! A long conversation with one solver, for searches that ask many queries which are much alike.
//!
//! Nothing here is cached or confirmed, so an answer is a hint and never a proof.

use std::fmt::Write;

use gdt_core::logic::{Op, Symbol, Term, Terms};
use rustc_hash::FxHashMap;

use crate::dag::Dag;
use crate::encode::{named_formula, sort_name};
use crate::model::sexp::Sexp;
use crate::session::Session;
use crate::{Answer, Effort, Solver};

pub struct Incremental<'s> {
    solver: &'s Solver,
    /// `None` once it has failed.
    session: Option<Box<dyn Session>>,
    unsent: String,
    /// Each with the number of scopes that were open then.
    declared: FxHashMap<Symbol, usize>,
    scopes: usize,
    literals: FxHashMap<String, Term>,
    /// The command that asks for the watched terms.
    watched: String,
    work: u64,
}

fn name(symbol: Symbol) -> String {
    format!("s!{}", symbol.index())
}

impl<'s> Incremental<'s> {
    /// Each check may take this much work, in the units of Z3's `rlimit`.
    pub fn new(solver: &'s Solver, work_limit: u32) -> Self {
        Self::with_options(solver, work_limit, "")
    }

    /// As [`Self::new`], and faster where hardly any formula has a quantifier.
    pub fn for_ground_formulas(solver: &'s Solver, work_limit: u32) -> Self {
        Self::with_options(solver, work_limit, "(set-option :smt.relevancy 0)\n")
    }

    /// With Z3's older arithmetic. It decides fewer products of variables, but counts its work on them.
    pub fn for_products(solver: &'s Solver, work_limit: u32) -> Self {
        let options = "(set-option :smt.relevancy 0)\n(set-option :smt.arith.solver 2)\n";
        Self::with_options(solver, work_limit, options)
    }

    fn with_options(solver: &'s Solver, work_limit: u32, more: &str) -> Self {
        let options = format!(
            "(set-option :produce-unsat-cores true)\n(set-option :rlimit {work_limit})\n{more}"
        );
        Incremental {
            solver,
            session: solver.session(&options, solver.deadline(Effort::Full)).ok(),
            unsent: "(push 1)\n".into(),
            declared: FxHashMap::default(),
            scopes: 0,
            literals: FxHashMap::default(),
            watched: String::new(),
            work: 0,
        }
    }

    /// The work that the checks have taken so far.
    pub fn work(&self) -> u64 {
        self.work
    }

    /// Whether the solver has crashed or met the clock. Every answer is then unknown.
    pub fn has_failed(&self) -> bool {
        self.session.is_none()
    }

    pub fn push(&mut self) {
        self.scopes += 1;
        self.unsent.push_str("(push 1)\n");
    }

    /// Takes back all since the last [`Self::push`], the symbols too.
    pub fn pop(&mut self) {
        self.scopes -= 1;
        self.declared.retain(|_, scopes| *scopes <= self.scopes);
        self.unsent.push_str("(pop 1)\n");
    }

    /// Declares what is new in some facts, and gives their conjunction. They may hold no count.
    fn text(&mut self, terms: &Terms, facts: &[Term]) -> String {
        let dag = Dag::new(terms, facts);
        for node in dag.nodes() {
            if let Op::Apply(symbol) = *dag.op(node)
                && !self.declared.contains_key(&symbol)
            {
                self.declared.insert(symbol, self.scopes);
                let signature = terms.signature(symbol);
                let (indices, sort) = ("Int ".repeat(signature.arity), sort_name(signature.sort));
                let _ = writeln!(
                    self.unsent,
                    "(declare-fun {} ({indices}) {sort})",
                    name(symbol)
                );
            }
        }
        named_formula(&dag, &|symbol| Some(name(symbol)))
    }

    pub fn assert(&mut self, terms: &Terms, fact: Term) {
        self.assert_all(terms, &[fact]);
    }

    /// What the facts share is sent once.
    pub fn assert_all(&mut self, terms: &Terms, facts: &[Term]) {
        let text = self.text(terms, facts);
        let _ = writeln!(self.unsent, "(assert {text})");
    }

    /// Sets the constants whose values [`Self::values`] gives.
    pub fn watch(&mut self, terms: &Terms, constants: &[Term]) {
        let names = Vec::from_iter(constants.iter().map(|&it| self.constant(terms, it)));
        self.watched = format!("(get-value ({}))", names.join(" "));
    }

    fn constant(&mut self, terms: &Terms, constant: Term) -> String {
        let Op::Apply(symbol) = *terms.op(constant) else {
            unreachable!("only constants are watched and assumed")
        };
        if !self.declared.contains_key(&symbol) {
            self.text(terms, &[constant]);
        }
        name(symbol)
    }

    fn exchange(&mut self, command: &str) -> Option<String> {
        let (unsent, deadline) = (
            std::mem::take(&mut self.unsent),
            self.solver.deadline(Effort::Full),
        );
        let reply = self
            .session
            .as_mut()?
            .exchange(&[&unsent, command], deadline);
        if let Err(failure) = &reply {
            self.solver.note(failure);
            self.session = None;
        }
        reply.ok()
    }

    /// Whether the facts and these Boolean constants can all be true.
    pub fn check(&mut self, terms: &Terms, assumptions: &[Term]) -> Answer {
        let mut command = "(check-sat-assuming (".to_owned();
        for &assumption in assumptions {
            let name = self.constant(terms, assumption);
            command.extend([&name, " "]);
            self.literals.insert(name, assumption);
        }
        let reply = self
            .exchange(&(command + "))\n(get-info :rlimit)"))
            .unwrap_or_default();
        let (answer, work) = reply.trim().split_once("(:rlimit").unwrap_or_default();
        self.work = (work.trim_end_matches(')').trim().parse()).unwrap_or(self.work);
        match answer.trim() {
            "sat" => Answer::Sat,
            "unsat" => Answer::Unsat,
            _ => Answer::Unknown("the solver could not decide it".into()),
        }
    }

    /// After `unsat`: some of the assumptions that are enough for it.
    pub fn core(&mut self) -> Option<Vec<Term>> {
        let core = Sexp::parse(&self.exchange("(get-unsat-core)")?)?;
        let each = core.list()?.iter();
        each.map(|it| self.literals.get(it.atom()?).copied())
            .collect()
    }

    /// After `sat`: the watched values, rounded. True is 1, and an irrational number is NaN.
    pub fn values(&mut self) -> Option<Vec<f64>> {
        let pairs = Sexp::parse(&self.exchange(&self.watched.clone())?)?;
        let each = pairs.list()?.iter();
        each.map(|pair| Some(number(pair.list()?.last()?)))
            .collect()
    }
}

fn number(value: &Sexp) -> f64 {
    match (value.atom(), value.list()) {
        (Some("true"), _) => 1.0,
        (Some("false"), _) => 0.0,
        (Some(digits), _) => digits.parse().unwrap_or(f64::NAN),
        (_, Some([minus, operand])) if minus.atom() == Some("-") => -number(operand),
        (_, Some([over, top, bottom])) if over.atom() == Some("/") => number(top) / number(bottom),
        _ => f64::NAN,
    }
}
