//! Compiled expressions. The constructors fold what they can, and never lose a `defined` fault.

use gdt_core::source::Span;

use super::number::{ABOVE_ALL, BELOW_ALL, is_small};
use super::{Domain, Slot, Word};

/// An expression whose names are slots, and whose value is one word.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
pub enum Code {
    Const(Word),
    Slot(Slot),
    /// Whether an integer, a Boolean or an enum value lies between two bounds.
    Between(Slot, Word, Word),
    Cell(Box<Place>),
    Undefined(At),
    Not(Box<Code>),
    /// `&&`: left to right, as far as needed.
    All(Box<[Code]>),
    /// `||`, likewise.
    Any(Box<[Code]>),
    /// A conjunction that evaluates every operand.
    Every(Box<[Code]>),
    If(Box<[Code; 3]>),
    /// On anything but reals.
    Binary(Op, Box<Operands>),
    Real(Op, Box<Operands>),
    /// Its operand's value, which is undefined outside the domain.
    Within(Box<(Code, Domain, At)>),
    /// Gives a scratch slot a value, for the rest of the enclosing `Then`.
    Let(Slot, Box<Code>),
    /// Evaluates each, and has the value of the last.
    Then(Box<[Code]>),
    ForAll(Box<ForAll>),
    /// The sum of the instances, none of which is negative. Each is evaluated.
    Sum(Box<ForAll>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Eq,
    Ne,
    Lt,
    Le,
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Min,
    Max,
    /// `abs(left - right)`.
    Distance,
}

/// A place in the source. It plays no part in comparing code.
#[derive(Clone, Copy, Debug)]
pub struct At(pub Span);

impl PartialEq for At {
    fn eq(&self, _: &At) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operands {
    pub left: Code,
    pub right: Code,
    pub at: At,
}

/// The slot `base + stride * (index - low) + ..`.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub base: Slot,
    pub indices: Vec<Index>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Index {
    pub value: Code,
    pub low: Word,
    pub count: u32,
    pub stride: u32,
    /// Whether the value can be outside the index type.
    pub may_miss: bool,
    pub at: At,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ForAll {
    pub slot: Slot,
    /// Its bounds are those of `low` and `high`, or wider.
    pub domain: Domain,
    pub low: Code,
    pub high: Code,
    pub body: Code,
    /// The body can be undefined, so every instance is evaluated.
    pub strict: bool,
    pub at: At,
}

impl Place {
    pub fn fixed(base: Slot) -> Self {
        let indices = Vec::new();
        Self { base, indices }
    }

    pub fn shifted(&self, by: usize) -> Self {
        Self {
            base: self.base + by as Slot,
            indices: self.indices.clone(),
        }
    }

    /// The stretch of slots that holds every slot it can name.
    pub fn extent(&self) -> std::ops::Range<Slot> {
        let reach = |index: &Index| index.count.saturating_sub(1) * index.stride;
        self.base..self.base + self.indices.iter().map(reach).sum::<u32>() + 1
    }

    pub fn read(self) -> Code {
        match self.indices.is_empty() {
            true => Code::Slot(self.base),
            false => Code::Cell(Box::new(self)),
        }
    }
}

impl Code {
    pub const FALSE: Code = Code::Const(0);
    pub const TRUE: Code = Code::Const(1);

    pub fn negated(self) -> Code {
        match self {
            Code::Const(value) => Code::Const(Word::from(value == 0)),
            Code::Not(operand) => *operand,
            Code::Slot(slot) => Code::Between(slot, BELOW_ALL, 0),
            Code::Between(slot, BELOW_ALL, high) => Code::Between(slot, high + 1, ABOVE_ALL),
            Code::Between(slot, low, ABOVE_ALL) => Code::Between(slot, BELOW_ALL, low - 1),
            Code::Binary(Op::Eq, operands) => Code::Binary(Op::Ne, operands),
            Code::Binary(Op::Ne, operands) => Code::Binary(Op::Eq, operands),
            other => Code::Not(Box::new(other)),
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Code>) -> Code {
        Self::junction(parts, true)
    }

    pub fn any(parts: impl IntoIterator<Item = Code>) -> Code {
        Self::junction(parts, false)
    }

    fn junction(parts: impl IntoIterator<Item = Code>, all: bool) -> Code {
        let (neutral, decisive) = (Code::Const(all.into()), Code::Const((!all).into()));
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Code::All(inner) if all => kept.extend(inner),
                Code::Any(inner) if !all => kept.extend(inner),
                part if part == neutral => {}
                part => kept.push(part),
            }
            if kept.last() == Some(&decisive) {
                break;
            }
        }
        let decided = match &kept[..] {
            [.., last] if *last == decisive => true,
            [first, second] => first.is_negation_of(second) || second.is_negation_of(first),
            _ => false,
        };
        match kept.len() {
            _ if decided && !kept.iter().any(Code::can_fail) => decisive,
            0 => neutral,
            1 => kept.remove(0),
            _ if all => Code::All(kept.into()),
            _ => Code::Any(kept.into()),
        }
    }

    fn is_negation_of(&self, other: &Code) -> bool {
        match (self, other) {
            (Code::Not(operand), _) => **operand == *other,
            (Code::Slot(_) | Code::Between(..), _) => self.clone().negated() == *other,
            _ => false,
        }
    }

    pub fn every(parts: Vec<Code>) -> Code {
        match parts.iter().skip(1).any(Code::can_fail) {
            true => Code::Every(parts.into()),
            false => Code::all(parts),
        }
    }

    pub fn choice(test: Code, yes: Code, no: Code) -> Code {
        match test {
            Code::Const(0) => no,
            Code::Const(_) => yes,
            test => Code::If(Box::new([test, yes, no])),
        }
    }

    /// `value`, after whatever of `first` has an effect.
    pub fn then(first: impl IntoIterator<Item = Code>, value: Code) -> Code {
        let matters = |code: &Code| matches!(code, Code::Let(..)) || code.can_fail();
        let mut parts: Vec<_> = first.into_iter().filter(matters).collect();
        if parts.is_empty() {
            return value;
        }
        parts.push(value);
        Code::Then(parts.into())
    }

    pub fn binary(op: Op, left: Code, right: Code, span: Span) -> Code {
        if let (&Code::Const(a), &Code::Const(b)) = (&left, &right)
            && let Some(value) = op.on_small(a, b)
        {
            return Code::Const(value);
        }
        match (op, &left, &right) {
            (Op::Eq | Op::Ne, &Code::Slot(slot), &Code::Const(value))
            | (Op::Eq | Op::Ne, &Code::Const(value), &Code::Slot(slot))
                if is_small(value) =>
            {
                let equal = Code::Between(slot, value, value);
                if op == Op::Eq { equal } else { equal.negated() }
            }
            (Op::Lt | Op::Le, &Code::Slot(slot), &Code::Const(value)) if is_modest(value) => {
                Code::Between(slot, BELOW_ALL, value - Word::from(op == Op::Lt))
            }
            (Op::Lt | Op::Le, &Code::Const(value), &Code::Slot(slot)) if is_modest(value) => {
                Code::Between(slot, value + Word::from(op == Op::Lt), ABOVE_ALL)
            }
            (Op::Eq | Op::Le, ..) if left == right && !left.can_fail() => Code::TRUE,
            (Op::Add | Op::Sub, _, Code::Const(0)) => left,
            (Op::Add, Code::Const(0), _) => right,
            _ => {
                let at = At(span);
                Code::Binary(op, Box::new(Operands { left, right, at }))
            }
        }
    }

    pub fn for_each_part<'a>(&'a self, mut visit: impl FnMut(&'a Code)) {
        match self {
            Code::Const(_) | Code::Slot(_) | Code::Between(..) | Code::Undefined(_) => {}
            Code::Cell(place) => place.indices.iter().for_each(|index| visit(&index.value)),
            Code::Not(operand) | Code::Let(_, operand) => visit(operand),
            Code::All(parts) | Code::Any(parts) | Code::Every(parts) | Code::Then(parts) => {
                parts.iter().for_each(visit);
            }
            Code::If(parts) => parts.iter().for_each(visit),
            Code::Binary(_, operands) | Code::Real(_, operands) => {
                [&operands.left, &operands.right]
                    .into_iter()
                    .for_each(visit);
            }
            Code::Within(within) => visit(&within.0),
            Code::ForAll(all) | Code::Sum(all) => {
                [&all.low, &all.high, &all.body].into_iter().for_each(visit)
            }
        }
    }

    /// False if it is defined wherever it is evaluated.
    pub fn can_fail(&self) -> bool {
        let mut can = match self {
            Code::Undefined(_) | Code::Within(_) => true,
            Code::Cell(place) => place.indices.iter().any(|index| index.may_miss),
            Code::Binary(Op::Div | Op::Rem, operands) | Code::Real(Op::Div, operands) => {
                !matches!(operands.right, Code::Const(divisor) if divisor != 0)
            }
            _ => false,
        };
        self.for_each_part(|part| can = can || part.can_fail());
        can
    }

    /// Calls `visit` on stretches of slots that hold all it can read.
    pub fn for_each_read(&self, visit: &mut impl FnMut(std::ops::Range<Slot>)) {
        match self {
            Code::Slot(slot) | Code::Between(slot, ..) => visit(*slot..slot + 1),
            Code::Cell(place) => visit(place.extent()),
            _ => {}
        }
        self.for_each_part(|part| part.for_each_read(visit));
    }

    pub fn reads(&self, slots: &std::ops::Range<Slot>) -> bool {
        let mut found = false;
        self.for_each_read(&mut |read| found |= read.start < slots.end && slots.start < read.end);
        found
    }

    /// The operands of an outermost `&&`.
    pub fn conjuncts(&self) -> &[Code] {
        match self {
            Code::All(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }
}

/// Small, and so are its neighbours.
fn is_modest(word: Word) -> bool {
    is_small(word.saturating_mul(2))
}

impl Op {
    /// The fast path of integer arithmetic. `None` unless operands and result are small.
    #[inline(always)]
    pub fn on_small(self, left: Word, right: Word) -> Option<Word> {
        if !(is_small(left) && is_small(right)) {
            return None;
        }
        let value = match self {
            Op::Eq => return Some(Word::from(left == right)),
            Op::Ne => return Some(Word::from(left != right)),
            Op::Lt => return Some(Word::from(left < right)),
            Op::Le => return Some(Word::from(left <= right)),
            Op::Min => return Some(left.min(right)),
            Op::Max => return Some(left.max(right)),
            Op::Div => return left.checked_div_euclid(right),
            Op::Rem => return left.checked_rem_euclid(right),
            Op::Add => left + right,
            Op::Sub => left - right,
            Op::Mul => left.checked_mul(right)?,
            Op::Distance => (left - right).abs(),
        };
        is_small(value).then_some(value)
    }

    pub fn compares(self) -> bool {
        matches!(self, Op::Eq | Op::Ne | Op::Lt | Op::Le)
    }
}
