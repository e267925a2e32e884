//! Constructors that fold constants. They apply only rules that hold for every value, so a folded
//! term always equals the one asked for.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivEuclid, RemEuclid};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Op, Sort, Symbol, Term, Terms};
use crate::value::{Int, Real};

/// Repeated squaring would otherwise fill the memory with one number.
const FOLDED_PRODUCT_BITS: usize = 4096;
/// Flattening longer lists would copy a growing context at each step.
const FLATTENED_OPERANDS: usize = 16;

impl Terms {
    pub fn bool(value: bool) -> Term {
        if value { Term::TRUE } else { Term::FALSE }
    }

    pub fn int(&mut self, value: impl Into<Int>) -> Term {
        self.intern(Op::Int(value.into()), &[], Sort::Int)
    }

    pub fn real(&mut self, value: Real) -> Term {
        self.intern(Op::Real(value), &[], Sort::Real)
    }

    pub fn zero(&mut self, sort: Sort) -> Term {
        match sort {
            Sort::Bool => Term::FALSE,
            Sort::Int => self.int(0),
            Sort::Real => self.real(Real::ZERO),
        }
    }

    pub fn as_int(&self, term: Term) -> Option<&Int> {
        match self.op(term) {
            Op::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_literal(&self, term: Term) -> bool {
        matches!(self.op(term), Op::Bool(_) | Op::Int(_) | Op::Real(_))
    }

    pub fn apply(&mut self, symbol: Symbol, arguments: &[Term]) -> Term {
        if arguments.is_empty() {
            return self.constant(symbol);
        }
        self.intern(Op::Apply(symbol), arguments, self.signature(symbol).sort)
    }

    /// A new constant symbol, and the term for it.
    pub fn fresh(&mut self, sort: Sort) -> (Symbol, Term) {
        let symbol = self.declare(sort, 0);
        (symbol, self.apply(symbol, &[]))
    }

    pub fn not(&mut self, term: Term) -> Term {
        match (self.op(term), self.operands(term)) {
            (Op::Bool(value), _) => Self::bool(!value),
            (Op::Not, &[inner]) => inner,
            (Op::Le, &[left, right]) => self.intern(Op::Lt, &[right, left], Sort::Bool),
            (Op::Lt, &[left, right]) => self.intern(Op::Le, &[right, left], Sort::Bool),
            _ => self.intern(Op::Not, &[term], Sort::Bool),
        }
    }

    pub fn and(&mut self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.junction(Op::And, Term::TRUE, Term::FALSE, operands)
    }

    pub fn or(&mut self, operands: impl IntoIterator<Item = Term>) -> Term {
        self.junction(Op::Or, Term::FALSE, Term::TRUE, operands)
    }

    fn junction(
        &mut self,
        op: Op,
        neutral: Term,
        absorbing: Term,
        operands: impl IntoIterator<Item = Term>,
    ) -> Term {
        let mut kept = SmallVec::<[Term; 8]>::new();
        for operand in operands {
            let inner = self.operands(operand);
            if operand == absorbing {
                return absorbing;
            } else if *self.op(operand) == op && inner.len() <= FLATTENED_OPERANDS {
                kept.extend_from_slice(inner);
            } else if operand != neutral {
                kept.push(operand);
            }
        }
        if kept.len() > FLATTENED_OPERANDS {
            let mut seen = FxHashSet::default();
            kept.retain(|operand| seen.insert(*operand));
        } else {
            let mut seen = SmallVec::<[Term; FLATTENED_OPERANDS]>::new();
            for &operand in &kept {
                if seen.iter().any(|&other| self.opposite(operand, other)) {
                    return absorbing;
                } else if !seen.contains(&operand) {
                    seen.push(operand);
                }
            }
            kept = SmallVec::from_slice(&seen);
        }
        match kept[..] {
            [] => neutral,
            [only] => only,
            _ => self.intern(op, &kept, Sort::Bool),
        }
    }

    fn opposite(&self, a: Term, b: Term) -> bool {
        match (self.op(a), self.operands(a), self.op(b), self.operands(b)) {
            (Op::Not, &[inner], ..) => inner == b,
            (.., Op::Not, &[inner]) => inner == a,
            (Op::Le, &[p, q], Op::Lt, &[r, s]) | (Op::Lt, &[p, q], Op::Le, &[r, s]) => {
                p == s && q == r
            }
            _ => false,
        }
    }

    pub fn implies(&mut self, premise: Term, conclusion: Term) -> Term {
        if conclusion == Term::TRUE || conclusion == premise {
            return Term::TRUE;
        }
        let denied = self.not(premise);
        self.or([denied, conclusion])
    }

    pub fn ite(&mut self, test: Term, yes: Term, no: Term) -> Term {
        match (test, yes, no) {
            (Term::TRUE, ..) => yes,
            (Term::FALSE, ..) => no,
            _ if yes == no => yes,
            (_, Term::TRUE, _) => self.or([test, no]),
            (_, _, Term::FALSE) => self.and([test, yes]),
            (_, _, Term::TRUE) => self.implies(test, yes),
            (_, Term::FALSE, _) => {
                let denied = self.not(test);
                self.and([denied, no])
            }
            _ => self.intern(Op::Ite, &[test, yes, no], self.sort(yes)),
        }
    }

    /// An integer term as a base and a constant that is added to it.
    fn offset(&self, term: Term) -> Option<(Option<Term>, &Int)> {
        static ZERO: Int = Int::ZERO;
        match (self.op(term), self.operands(term)) {
            (Op::Int(value), _) => Some((None, value)),
            (Op::Add, &[base, added]) if self.as_int(added).is_some() => {
                Some((Some(base), self.as_int(added)?))
            }
            _ => (self.sort(term) == Sort::Int).then_some((Some(term), &ZERO)),
        }
    }

    /// Any term as a base and a constant that is added to it, which may be zero.
    pub fn split_offset(&self, term: Term) -> (Term, Int) {
        match self.offset(term) {
            Some((Some(base), added)) => (base, added.clone()),
            Some((None, _)) | None => (term, Int::ZERO),
        }
    }

    /// How two numbers compare, where their form tells.
    fn order(&self, left: Term, right: Term) -> Option<Ordering> {
        if left == right {
            return Some(Ordering::Equal);
        }
        if let (Op::Real(a), Op::Real(b)) = (self.op(left), self.op(right)) {
            return Some(a.cmp(b));
        }
        let ((left_base, a), (right_base, b)) = (self.offset(left)?, self.offset(right)?);
        (left_base == right_base).then(|| a.cmp(b))
    }

    pub fn eq(&mut self, left: Term, right: Term) -> Term {
        match (left, right, self.order(left, right)) {
            (.., Some(order)) => Self::bool(order.is_eq()),
            (Term::TRUE, other, _) | (other, Term::TRUE, _) => other,
            (Term::FALSE, other, _) | (other, Term::FALSE, _) => self.not(other),
            _ => self.intern(Op::Eq, &[left, right], Sort::Bool),
        }
    }

    pub fn le(&mut self, left: Term, right: Term) -> Term {
        match self.order(left, right) {
            Some(order) => Self::bool(order.is_le()),
            None => self.intern(Op::Le, &[left, right], Sort::Bool),
        }
    }

    pub fn lt(&mut self, left: Term, right: Term) -> Term {
        match self.order(left, right) {
            Some(order) => Self::bool(order.is_lt()),
            None => self.intern(Op::Lt, &[left, right], Sort::Bool),
        }
    }

    pub fn neg(&mut self, term: Term) -> Term {
        match self.op(term) {
            Op::Int(value) => self.int(-value),
            Op::Real(value) => self.real(-value),
            _ => self.intern(Op::Neg, &[term], self.sort(term)),
        }
    }

    pub fn add(&mut self, left: Term, right: Term) -> Term {
        if let (Op::Real(a), Op::Real(b)) = (self.op(left), self.op(right)) {
            return self.real(a + b);
        }
        let (base, sum) = match (self.offset(left), self.offset(right)) {
            (Some((base, a)), Some((None, b))) | (Some((None, b)), Some((base, a))) => {
                (base, a + b)
            }
            _ => return self.intern(Op::Add, &[left, right], self.sort(left)),
        };
        match base {
            None => self.int(sum),
            Some(base) if sum.is_zero() => base,
            Some(base) => {
                let added = self.int(sum);
                self.intern(Op::Add, &[base, added], Sort::Int)
            }
        }
    }

    pub fn sub(&mut self, left: Term, right: Term) -> Term {
        if self.is_literal(right) {
            let negated = self.neg(right);
            return self.add(left, negated);
        }
        self.intern(Op::Sub, &[left, right], self.sort(left))
    }

    pub fn mul(&mut self, left: Term, right: Term) -> Term {
        let small = |value: &Int| value.bit_len() <= FOLDED_PRODUCT_BITS;
        match (self.op(left), self.op(right)) {
            (Op::Int(a), Op::Int(b)) if small(a) && small(b) => self.int(a * b),
            (Op::Real(a), Op::Real(b)) if is_small(a) && is_small(b) => self.real(a * b),
            _ => self.intern(Op::Mul, &[left, right], self.sort(left)),
        }
    }

    pub fn div(&mut self, left: Term, right: Term) -> Term {
        match (self.op(left), self.op(right)) {
            (Op::Int(a), Op::Int(b)) if !b.is_zero() => self.int(a.div_euclid(b)),
            (Op::Real(a), Op::Real(b)) if !b.is_zero() && is_small(a) && is_small(b) => {
                self.real(a / b)
            }
            _ => self.intern(Op::Div, &[left, right], self.sort(left)),
        }
    }

    pub fn rem(&mut self, left: Term, right: Term) -> Term {
        match (self.op(left), self.op(right)) {
            (Op::Int(a), Op::Int(b)) if !b.is_zero() => self.int(a.rem_euclid(b)),
            _ => self.intern(Op::Mod, &[left, right], Sort::Int),
        }
    }

    pub fn forall(&mut self, bound: Symbol, body: Term) -> Term {
        if self.is_literal(body) {
            body
        } else {
            self.intern(Op::Forall(bound), &[body], Sort::Bool)
        }
    }

    pub fn exists(&mut self, bound: Symbol, body: Term) -> Term {
        let denied = self.not(body);
        let never = self.forall(bound, denied);
        self.not(never)
    }

    /// `op` on these operands, folded.
    pub fn make(&mut self, op: Op, operands: &[Term]) -> Term {
        let at = |position: usize| operands[position];
        match op {
            Op::Bool(value) => Self::bool(value),
            Op::Int(value) => self.int(value),
            Op::Real(value) => self.real(value),
            Op::Apply(symbol) => self.apply(symbol, operands),
            Op::Not => self.not(at(0)),
            Op::And => self.and(operands.iter().copied()),
            Op::Or => self.or(operands.iter().copied()),
            Op::Ite => self.ite(at(0), at(1), at(2)),
            Op::Eq => self.eq(at(0), at(1)),
            Op::Le => self.le(at(0), at(1)),
            Op::Lt => self.lt(at(0), at(1)),
            Op::Neg => self.neg(at(0)),
            Op::Add => self.add(at(0), at(1)),
            Op::Sub => self.sub(at(0), at(1)),
            Op::Mul => self.mul(at(0), at(1)),
            Op::Div => self.div(at(0), at(1)),
            Op::Mod => self.rem(at(0), at(1)),
            Op::Forall(bound) => self.forall(bound, at(0)),
            Op::Count(bound) => self.count(bound, at(0), at(1), at(2)),
        }
    }
}

fn is_small(value: &Real) -> bool {
    value.numerator().bit_len() + value.denominator().bit_len() <= FOLDED_PRODUCT_BITS
}
