//! Intervals of integers.

use super::number::{ABOVE_ALL, BELOW_ALL, SMALL, is_small};
use super::{Domain, Op, Word};

/// Either one word of any kind, or the integers between two small or missing bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Interval {
    pub low: Word,
    pub high: Word,
}

impl Interval {
    pub const ALL: Interval = Interval::new(BELOW_ALL, ABOVE_ALL);
    pub const FALSE: Interval = Interval::point(0);
    pub const TRUE: Interval = Interval::point(1);
    pub const EITHER: Interval = Interval::new(0, 1);

    pub const fn new(low: Word, high: Word) -> Self {
        Self { low, high }
    }

    pub const fn point(value: Word) -> Self {
        Self::new(value, value)
    }

    /// Rounds outwards whatever bound is not small.
    pub fn around(low: i128, high: i128) -> Self {
        let edge = i128::from(SMALL) - 1;
        Self {
            low: if low < -edge {
                BELOW_ALL
            } else {
                low.min(edge) as Word
            },
            high: if high > edge {
                ABOVE_ALL
            } else {
                high.max(-edge) as Word
            },
        }
    }

    pub fn of(domain: Domain) -> Self {
        Self::around(domain.low.into(), domain.high.into())
    }

    pub fn of_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::EITHER, |truth| Self::point(truth.into()))
    }

    pub fn truth(self) -> Option<bool> {
        self.value().map(|value| value != 0)
    }

    pub fn value(self) -> Option<Word> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    /// One less than the number of its values, at most `u64::MAX`.
    pub fn width(self) -> u64 {
        match is_small(self.low) && is_small(self.high) {
            true => self.high.abs_diff(self.low),
            false => u64::MAX,
        }
    }

    /// The same, but a handle becomes all the integers beyond the small ones.
    pub fn rounded(self) -> Self {
        Self::around(self.low.into(), self.high.into())
    }

    /// Whether it surely lies in a domain.
    pub fn is_within(self, domain: Domain) -> bool {
        let rounded = self.rounded();
        domain.low <= rounded.low && rounded.high <= domain.high
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    /// Holds the sum of an `each`, which is not negative, for any number of the `indices`.
    pub fn of_sum(indices: Interval, each: Interval) -> Self {
        if indices.is_empty() {
            return Self::point(0);
        }
        let gap = Self::apply(Op::Sub, indices, indices);
        let number = Self::apply(Op::Add, gap, Self::point(1));
        Self::new(0, Self::apply(Op::Mul, number, each).rounded().high.max(0))
    }

    pub fn hull(self, other: Self) -> Self {
        if self == other {
            return self;
        }
        Self::new(self.low.min(other.low), self.high.max(other.high)).rounded()
    }

    /// Holds `a op b` for all `a` and `b` for which that is defined.
    pub fn apply(op: Op, left: Self, right: Self) -> Self {
        let (left, right) = (left.rounded(), right.rounded());
        let [a, b, c, d] = [left.low, left.high, right.low, right.high].map(i128::from);
        let decide = |yes: bool, no: bool| Self::of_truth((yes || no).then_some(yes));
        let same = a == b && left == right;
        match op {
            Op::Eq => decide(same, b < c || d < a),
            Op::Ne => decide(b < c || d < a, same),
            Op::Lt => decide(b < c, d <= a),
            Op::Le => decide(b <= c, d < a),
            Op::Add => Self::around(a + c, b + d),
            Op::Sub => Self::around(a - d, b - c),
            Op::Min => Self::around(a.min(c), b.min(d)),
            Op::Max => Self::around(a.max(c), b.max(d)),
            Op::Distance => Self::around((a - d).max(c - b).max(0), (b - c).max(d - a)),
            Op::Mul => {
                let [p, q, r, s] = [a * c, a * d, b * c, b * d];
                Self::around(p.min(q).min(r).min(s), p.max(q).max(r).max(s))
            }
            Op::Div if c == d && c > 0 => {
                let part = |n: Word| {
                    if is_small(n) {
                        n.div_euclid(right.low)
                    } else {
                        n
                    }
                };
                Self::new(part(left.low), part(left.high))
            }
            Op::Div => Self::around(-(b.max(-a)), b.max(-a)),
            Op::Rem => Self::around(0, (d.max(-c) - 1).max(0)),
        }
    }

    /// The value nearest to zero.
    pub fn anchor(self) -> Word {
        0.clamp(self.low, self.high)
    }

    /// The values no further than `reach` from the anchor.
    pub fn near(self, reach: Word) -> Self {
        let anchor = self.anchor();
        self.meet(Self::new(
            (anchor - reach).max(1 - SMALL),
            (anchor + reach).min(SMALL - 1),
        ))
    }

    /// Two parts, the one nearer to zero first. `None` if its values are too large to split.
    pub fn split(self) -> Option<[Self; 2]> {
        let Self { low, high } = self;
        let cut = match (low, high) {
            (BELOW_ALL, 0..) | (..0, ABOVE_ALL) => -1,
            (BELOW_ALL, _) => (2 * high).min(high - 8),
            (_, ABOVE_ALL) => (2 * low).max(low + 8),
            _ => low + (high - low) / 2,
        };
        if !(is_small(cut) && is_small(cut + 1)) {
            return None;
        }
        let (lower, upper) = (Self::new(low, cut), Self::new(cut + 1, high));
        Some(if cut < 0 {
            [upper, lower]
        } else {
            [lower, upper]
        })
    }
}
