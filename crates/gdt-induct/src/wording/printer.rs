//! Terms in the syntax of expressions.

use gdt_core::logic::{Op, Sort, Symbol, Term, Terms};
use rustc_hash::FxHashMap;

use crate::formula::Range;
use crate::system::System;

/// How tightly an expression's outermost operator binds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Binder,
    Implies,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

pub(super) type Text = (String, Level);

pub(super) struct Printer<'a, 'd> {
    pub system: &'a System<'d>,
    pub terms: &'a Terms,
    /// Only what a design may hold is allowed. A term that needs more has no text.
    pub is_strict: bool,
    pub shared: FxHashMap<Term, usize>,
    /// The quantified names, outermost first.
    pub bound: Vec<(Symbol, String, Option<Range>)>,
    /// What must hold for the clause so far to be defined.
    pub guards: Vec<String>,
    /// The names of inputs, in the order in which they come.
    inputs: FxHashMap<Symbol, usize>,
}

pub(super) fn joined(parts: Vec<Text>, word: &str, level: Level) -> Text {
    match <[Text; 1]>::try_from(parts) {
        Ok([only]) => only,
        Err(parts) => (
            Vec::from_iter(parts.into_iter().map(|it| within(it, level))).join(word),
            level,
        ),
    }
}

pub(super) fn within((text, own): Text, level: Level) -> String {
    if own < level {
        format!("({text})")
    } else {
        text
    }
}

impl<'a, 'd> Printer<'a, 'd> {
    pub fn new(system: &'a System<'d>, is_strict: bool) -> Self {
        Printer {
            system,
            terms: &system.lowering.terms,
            is_strict,
            shared: FxHashMap::default(),
            bound: Vec::new(),
            guards: Vec::new(),
            inputs: FxHashMap::default(),
        }
    }

    pub fn text(&mut self, term: Term) -> Option<String> {
        match self.is_strict && !matches!(self.terms.op(term), Op::Forall(_)) {
            true => self.clause(&self.disjuncts(term)).map(|it| it.0),
            false => self.term(term).map(|it| it.0),
        }
    }

    pub fn at(&mut self, term: Term, level: Level) -> Option<String> {
        Some(within(self.term(term)?, level))
    }

    fn disjuncts(&self, term: Term) -> Vec<Term> {
        match self.terms.op(term) {
            Op::Or => self.terms.operands(term).to_vec(),
            _ => vec![term],
        }
    }

    /// As an implication, whose premises are the denials of all parts but the last.
    fn clause(&mut self, parts: &[Term]) -> Option<Text> {
        let outer = std::mem::take(&mut self.guards);
        let (rests, others): (Vec<Term>, Vec<Term>) =
            parts.iter().partition(|&&it| self.rests(it).is_some());
        let mut parts = [rests, others].concat();
        // A part that denies something reads best as a premise.
        let denies = |&it: &Term| *self.terms.op(it) == Op::Not;
        let last = parts
            .iter()
            .rposition(|it| !denies(it))
            .unwrap_or(parts.len().checked_sub(1)?);
        let conclusion = parts.remove(last);
        let premises = parts.iter().map(|&part| self.formula(part, false));
        let premises: Vec<Text> = premises.collect::<Option<_>>()?;
        let conclusion = self.formula(conclusion, true)?;
        let guards = std::mem::replace(&mut self.guards, outer).into_iter();
        let premises = Vec::from_iter(guards.map(|it| (it, Level::Comparison)).chain(premises));
        if premises.is_empty() {
            return Some(conclusion);
        }
        Some(joined(
            vec![joined(premises, " && ", Level::And), conclusion],
            " ==> ",
            Level::Or,
        ))
        .map(|it| (it.0, Level::Implies))
    }

    /// That a formula has this truth value.
    fn formula(&mut self, term: Term, truth: bool) -> Option<Text> {
        if let Some((control, rests, own)) = self.rests(term) {
            return self.positions(control, &rests, own == truth);
        }
        let (op, operands) = (self.terms.op(term), self.terms.operands(term));
        let is_shared = self.shared.contains_key(&term);
        let mut compared =
            |words: [&str; 2]| self.comparison(operands[0], words[usize::from(truth)], operands[1]);
        match op {
            _ if is_shared => {}
            Op::Not => return self.formula(operands[0], !truth),
            Op::Eq => return compared([" != ", " == "]),
            Op::Le => return compared([" > ", " <= "]),
            Op::Lt => return compared([" >= ", " < "]),
            op @ (Op::And | Op::Or) => {
                let parts = operands
                    .iter()
                    .map(|&it| self.formula(it, truth))
                    .collect::<Option<_>>()?;
                return Some(match (*op == Op::And) == truth {
                    true => joined(parts, " && ", Level::And),
                    false => joined(parts, " || ", Level::Or),
                });
            }
            _ => {}
        }
        let text = self.term(term)?;
        Some(if truth {
            text
        } else {
            (format!("!{}", within(text, Level::Prefix)), Level::Prefix)
        })
    }

    fn comparison(&mut self, left: Term, word: &str, right: Term) -> Option<Text> {
        if self.terms.is_literal(left) && !self.terms.is_literal(right) {
            let mirrored = word.replace('<', "{").replace('>', "<").replace('{', ">");
            return self.comparison(right, &mirrored, left);
        }
        let enumeration = self.enumeration(left).or(self.enumeration(right));
        if self.is_strict && enumeration.is_some() && !matches!(word, " == " | " != ") {
            return None;
        }
        let [left, right] = [left, right].map(|side| self.value(side, enumeration));
        Some((
            format!(
                "{}{word}{}",
                within(left?, Level::Sum),
                within(right?, Level::Sum)
            ),
            Level::Comparison,
        ))
    }

    pub fn term(&mut self, term: Term) -> Option<Text> {
        if let Some(number) = self.shared.get(&term) {
            return Some((format!("${number}"), Level::Atom));
        }
        let (terms, operands) = (self.terms, self.terms.operands(term));
        let is_number = |this: &Self| {
            !this.is_strict || operands.iter().all(|&it| this.enumeration(it).is_none())
        };
        let infix = |this: &mut Self, word: &str, level: Level, right: Level| {
            is_number(this).then_some(())?;
            Some((
                format!(
                    "{}{word}{}",
                    this.at(operands[0], level)?,
                    this.at(operands[1], right)?
                ),
                level,
            ))
        };
        let signed = |text: String| {
            let level = if text.contains('/') {
                Level::Product
            } else {
                Level::Prefix
            };
            Some((text, level))
        };
        match terms.op(term) {
            Op::Bool(value) => Some((value.to_string(), Level::Atom)),
            Op::Int(value) => signed(value.to_string()),
            Op::Real(value) => signed(gdt_core::print::real(value)),
            Op::Apply(symbol) => self.application(*symbol, operands),
            Op::Not | Op::And | Op::Or | Op::Eq | Op::Le | Op::Lt => self.formula(term, true),
            Op::Ite => {
                let [test, yes, no] = [0, 1, 2].map(|at| self.at(operands[at], Level::Implies));
                Some((
                    format!("if {} then {} else {}", test?, yes?, no?),
                    Level::Binder,
                ))
            }
            Op::Neg => Some((
                format!("-{}", self.at(operands[0], Level::Atom)?),
                Level::Prefix,
            )),
            Op::Add => match terms.as_int(operands[1]).filter(|it| **it < 0.into()) {
                Some(negative) if is_number(self) => Some((
                    format!("{} - {}", self.at(operands[0], Level::Sum)?, -negative),
                    Level::Sum,
                )),
                _ => infix(self, " + ", Level::Sum, Level::Sum),
            },
            Op::Sub => infix(self, " - ", Level::Sum, Level::Product),
            Op::Mul => infix(self, " * ", Level::Product, Level::Prefix),
            Op::Div | Op::Mod if self.is_strict && !terms.is_literal(operands[1]) => None,
            Op::Div => infix(self, " / ", Level::Product, Level::Prefix),
            Op::Mod => infix(self, " % ", Level::Product, Level::Prefix),
            Op::Forall(_) => self.for_all(term),
            Op::Count(symbol) => {
                let (low, high) = (operands[0], operands[1]);
                let head = self.bind(*symbol, Some(Range { low, high }))?;
                let guards = self.guards.len();
                let body = self
                    .at(operands[2], Level::Binder)
                    .filter(|_| guards == self.guards.len());
                self.bound.pop();
                Some((format!("count {head} :: {}", body?), Level::Binder))
            }
        }
    }

    fn for_all(&mut self, mut term: Term) -> Option<Text> {
        let (terms, outer, mut heads) = (self.terms, self.bound.len(), Vec::new());
        while let Op::Forall(symbol) = *terms.op(term) {
            heads.push(self.bind(symbol, Range::of_quantifier(terms, term))?);
            term = terms.operands(term)[0];
        }
        let mut parts = self.disjuncts(term);
        let is_name = |term: Term, symbol: Symbol| *terms.op(term) == Op::Apply(symbol);
        parts.retain(|&part| {
            let (op, sides) = (terms.op(part), terms.operands(part));
            let mut ranges = self.bound[outer..]
                .iter()
                .filter_map(|it| Some((it.0, it.2?)));
            *op != Op::Lt
                || !ranges.any(|(symbol, range)| {
                    is_name(sides[0], symbol) && sides[1] == range.low
                        || is_name(sides[1], symbol) && sides[0] == range.high
                })
        });
        parts.extend(parts.is_empty().then_some(Term::FALSE));
        let body = self.clause(&parts);
        self.bound.truncate(outer);
        Some((
            format!("forall {} :: {}", heads.join(", "), body?.0),
            Level::Binder,
        ))
    }

    /// Names a quantified symbol, and gives `name: type`.
    fn bind(&mut self, symbol: Symbol, range: Option<Range>) -> Option<String> {
        let ty = match (range, self.terms.signature(symbol).sort) {
            (Some(range), _) => format!(
                "{}..{}",
                self.at(range.low, Level::Sum)?,
                self.at(range.high, Level::Sum)?
            ),
            (None, Sort::Int) => "int".into(),
            (None, Sort::Bool) => "bool".into(),
            (None, Sort::Real) => "real".into(),
        };
        let names = ["i", "j", "k"]
            .map(String::from)
            .into_iter()
            .chain((1..).map(|it| format!("i{it}")));
        let mut free =
            names.filter(|name| !self.is_taken(name) && self.bound.iter().all(|it| it.1 != *name));
        let name = free.next()?;
        self.bound.push((symbol, name.clone(), range));
        Some(format!("{name}: {ty}"))
    }

    fn application(&mut self, symbol: Symbol, indices: &[Term]) -> Option<Text> {
        if let Some((_, name, _)) = self.bound.iter().rfind(|it| it.0 == symbol) {
            return Some((name.clone(), Level::Atom));
        }
        let variable = self.system.variable_of(symbol);
        if self.is_strict {
            return self
                .cell(variable?, indices)
                .map(|text| (text, Level::Atom));
        }
        let next = || self.system.variables.iter().find(|it| it.next == symbol);
        let placeholder = self.system.placeholders.iter().position(|&it| it == symbol);
        let count = self.inputs.len();
        let name = match (variable, placeholder) {
            (Some(variable), _) => variable.name.clone(),
            (_, Some(number)) => format!("@{number}"),
            _ => match self.system.inputs.contains_key(&symbol) {
                false if let Some(variable) = next() => format!("{}'", variable.name),
                _ => format!("?{}", self.inputs.entry(symbol).or_insert(count)),
            },
        };
        let indices: Vec<String> = indices
            .iter()
            .map(|&it| self.at(it, Level::Binder))
            .collect::<Option<_>>()?;
        Some((
            if indices.is_empty() {
                name
            } else {
                format!("{name}[{}]", indices.join(", "))
            },
            Level::Atom,
        ))
    }
}
