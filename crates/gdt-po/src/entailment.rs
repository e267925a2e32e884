//! A sequent written out for a person: each instant's values have names such as `x@2`.

use gdt_core::infer::Instant;
use gdt_core::logic::{Op, Symbol, Term, Terms};
use gdt_core::print;
use rustc_hash::FxHashMap;

use crate::counterexample::slot_name;
use crate::{Obligations, Sequent};

/// A shared term that is taller than this is written once, under a name.
const REPEATED_HEIGHT: u32 = 3;

/// Names for a walk's symbols, after what they are the values of.
pub struct Vocabulary {
    names: FxHashMap<Symbol, String>,
}

impl Vocabulary {
    /// `None` for a bound variable, or for the choice between two branches.
    pub fn name(&self, symbol: Symbol) -> Option<String> {
        self.names.get(&symbol).cloned()
    }

    fn offer(&mut self, terms: &Terms, term: Term, name: impl FnOnce() -> String) {
        if let Op::Apply(symbol) = terms.op(term) {
            self.names.entry(*symbol).or_insert_with(name);
        }
    }
}

impl Obligations<'_> {
    pub fn vocabulary(&self) -> Vocabulary {
        let (walk, terms) = (&self.walk, &self.walk.lowering.terms);
        let mut vocabulary = Vocabulary {
            names: FxHashMap::default(),
        };
        for (&param, &term) in &walk.lowering.params {
            vocabulary.offer(terms, term, || walk.design[param].name.text.clone());
        }
        let mut versions = FxHashMap::default();
        for instant in walk.history.instants() {
            let Instant::After { values, .. } = instant else {
                continue;
            };
            for slot in walk.view.slots() {
                vocabulary.offer(terms, values.get(slot), || {
                    let version = versions
                        .entry(slot)
                        .and_modify(|n| *n += 1)
                        .or_insert(0usize);
                    format!("{}@{version}", slot_name(walk, slot, walk.actor()))
                });
            }
        }
        for &(binder, term) in walk
            .records
            .visits
            .iter()
            .flat_map(|visit| &visit.scope.binders)
        {
            vocabulary.offer(terms, term, || walk.design[binder].name.text.clone());
        }
        vocabulary
    }

    /// The facts, a line each, then `|-` and what must follow from them.
    pub fn entailment(&self, sequent: &Sequent, vocabulary: &Vocabulary) -> String {
        let terms = &self.walk.lowering.terms;
        let mut facts = self.walk.history.facts(&sequent.state);
        facts.retain(|&fact| fact != Term::TRUE);
        let goals: Vec<Term> = sequent.parts.iter().map(|part| part.holds).collect();
        let mut writer = Writer {
            terms,
            vocabulary,
            uses: FxHashMap::default(),
            short: FxHashMap::default(),
            unnamed: FxHashMap::default(),
            lines: Vec::new(),
            depth: 0,
        };
        terms.for_each_subterm(&[&facts[..], &goals].concat(), |term| {
            terms
                .operands(term)
                .iter()
                .for_each(|&operand| *writer.uses.entry(operand).or_default() += 1);
        });
        for fact in facts {
            let line = format!("   {}", writer.write(fact, LOOSEST));
            writer.lines.push(line);
        }
        let goals: Vec<String> = goals.iter().map(|&goal| writer.write(goal, AND)).collect();
        let goal = if goals.is_empty() {
            "true".into()
        } else {
            goals.join(" && ")
        };
        writer.lines.push(format!("|- {goal}"));
        writer.lines.join("\n")
    }
}

const LOOSEST: u8 = 0;
const OR: u8 = 1;
const AND: u8 = 2;
const COMPARISON: u8 = 3;
const SUM: u8 = 4;
const PRODUCT: u8 = 5;
const PREFIX: u8 = 6;

struct Writer<'a> {
    terms: &'a Terms,
    vocabulary: &'a Vocabulary,
    uses: FxHashMap<Term, usize>,
    short: FxHashMap<Term, String>,
    unnamed: FxHashMap<Symbol, usize>,
    lines: Vec<String>,
    /// How many quantifiers are open. A term under one cannot be named outside it.
    depth: usize,
}

impl Writer<'_> {
    fn write(&mut self, term: Term, context: u8) -> String {
        if let Some(name) = self.short.get(&term) {
            return name.clone();
        }
        let (text, level) = self.spell(term);
        if self.depth == 0
            && self.terms.height(term) > REPEATED_HEIGHT
            && self.uses.get(&term) > Some(&1)
        {
            let name = format!("${}", self.short.len() + 1);
            self.lines.push(format!("   let {name} = {text}"));
            return self.short.entry(term).or_insert(name).clone();
        }
        if level < context {
            format!("({text})")
        } else {
            text
        }
    }

    fn spell(&mut self, term: Term) -> (String, u8) {
        let operands = self.terms.operands(term);
        match self.terms.op(term) {
            Op::Bool(value) => (value.to_string(), PREFIX),
            Op::Int(value) => (value.to_string(), PREFIX),
            Op::Real(value) => (print::real(value), PRODUCT),
            Op::Apply(symbol) if operands.is_empty() => (self.symbol(*symbol), PREFIX),
            Op::Apply(symbol) => (
                format!(
                    "{}[{}]",
                    self.symbol(*symbol),
                    self.infix(operands, ", ", LOOSEST).0
                ),
                PREFIX,
            ),
            Op::Not if *self.terms.op(operands[0]) == Op::Eq => {
                self.infix(self.terms.operands(operands[0]), " != ", COMPARISON)
            }
            Op::Not => (format!("!{}", self.write(operands[0], PREFIX)), PREFIX),
            Op::Neg => (format!("-{}", self.write(operands[0], PREFIX)), PREFIX),
            Op::And => self.infix(operands, " && ", AND),
            Op::Or => self.infix(operands, " || ", OR),
            Op::Eq => self.infix(operands, " == ", COMPARISON),
            Op::Le => self.infix(operands, " <= ", COMPARISON),
            Op::Lt => self.infix(operands, " < ", COMPARISON),
            Op::Add => match self
                .terms
                .as_int(operands[1])
                .filter(|added| **added < 0.into())
            {
                Some(negative) => (
                    format!("{} - {}", self.write(operands[0], SUM), -negative),
                    SUM,
                ),
                None => self.infix(operands, " + ", SUM),
            },
            Op::Sub => self.infix(operands, " - ", SUM),
            Op::Mul => self.infix(operands, " * ", PRODUCT),
            Op::Div => self.infix(operands, " / ", PRODUCT),
            Op::Mod => self.infix(operands, " % ", PRODUCT),
            Op::Ite => {
                let [test, yes, no] = [0, 1, 2].map(|position| self.write(operands[position], OR));
                (format!("if {test} then {yes} else {no}"), LOOSEST)
            }
            Op::Count(bound) => {
                let [low, high] = [0, 1].map(|end| self.write(operands[end], SUM));
                self.depth += 1;
                let (name, body) = (self.symbol(*bound), self.write(operands[2], LOOSEST));
                self.depth -= 1;
                (format!("count {name}: {low}..{high} :: {body}"), LOOSEST)
            }
            Op::Forall(bound) => {
                self.depth += 1;
                let text = format!(
                    "forall {} :: {}",
                    self.symbol(*bound),
                    self.write(operands[0], LOOSEST)
                );
                self.depth -= 1;
                (text, LOOSEST)
            }
        }
    }

    fn infix(&mut self, operands: &[Term], sign: &str, level: u8) -> (String, u8) {
        let texts: Vec<String> = operands
            .iter()
            .map(|&operand| self.write(operand, level + 1))
            .collect();
        (texts.join(sign), level)
    }

    fn symbol(&mut self, symbol: Symbol) -> String {
        self.vocabulary.name(symbol).unwrap_or_else(|| {
            let next = self.unnamed.len() + 1;
            format!("?{}", self.unnamed.entry(symbol).or_insert(next))
        })
    }
}
