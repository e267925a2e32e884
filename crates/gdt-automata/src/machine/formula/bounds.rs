//! What the types of slots tell about a value before any run.

use gdt_core::source::Span;

use super::code::At;
use super::interval::Interval;
use super::number::Sort;
use super::{Code, Domain, Slot, Translator};

impl Translator<'_> {
    /// Holds every value of an integer, wherever it is defined.
    pub fn bounds(&self, code: &Code) -> Domain {
        let Interval { low, high } = self.interval(code).rounded();
        Domain::range(low, high)
    }

    /// The part of `declared` that the code can reach.
    pub fn reach(&self, code: &Code, declared: Domain) -> Domain {
        let values = self.interval(code).rounded().meet(Interval::of(declared));
        match declared.sort {
            Sort::Int => Domain::range(values.low, values.high),
            Sort::Listed | Sort::Real => declared,
        }
    }

    pub fn surely_within(&self, code: &Code, domain: Domain) -> bool {
        domain.sort != Sort::Int || self.interval(code).is_within(domain)
    }

    /// The code's value, which is undefined outside the domain.
    pub fn within(&self, code: Code, domain: Domain, span: Span) -> Code {
        match self.surely_within(&code, domain) {
            true => code,
            false => Code::Within(Box::new((code, domain, At(span)))),
        }
    }

    fn interval(&self, code: &Code) -> Interval {
        match code {
            Code::Const(value) => Interval::point(*value),
            Code::Slot(slot) => self.of_slot(*slot),
            Code::Cell(place) => self.of_slot(place.base),
            Code::If(parts) => self.interval(&parts[1]).hull(self.interval(&parts[2])),
            Code::Binary(op, operands) => {
                let (left, right) = (
                    self.interval(&operands.left),
                    self.interval(&operands.right),
                );
                Interval::apply(*op, left, right)
            }
            Code::Within(within) => match Interval::of(within.1) {
                empty if empty.is_empty() => Interval::ALL,
                values => values,
            },
            Code::Then(parts) => parts
                .last()
                .map_or(Interval::ALL, |last| self.interval(last)),
            Code::Sum(all) => Interval::of_sum(Interval::of(all.domain), self.interval(&all.body)),
            Code::Undefined(_) | Code::Real(..) | Code::Let(..) => Interval::ALL,
            Code::Between(..)
            | Code::Not(_)
            | Code::All(_)
            | Code::Any(_)
            | Code::Every(_)
            | Code::ForAll(_) => Interval::EITHER,
        }
    }

    fn of_slot(&self, slot: Slot) -> Interval {
        let mut domain = self.domains[slot as usize];
        if self.untyped_candidates && slot < self.variable_slots {
            domain = domain.widened();
        }
        // A slot of an empty type is never read, and arithmetic on intervals needs a value.
        Some(Interval::of(domain))
            .filter(|values| !values.is_empty())
            .unwrap_or(Interval::ALL)
    }
}
