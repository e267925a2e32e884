//! Evaluating code while some slots are known only to lie in intervals, and shrinking those.

use smallvec::SmallVec;

use super::code::{ForAll, Operands};
use super::interval::Interval;
use super::number::{ABOVE_ALL, BELOW_ALL};
use super::{Code, Frame, Op, Place, Slot};

/// A quantifier over more values than this is approximated as one instance.
const MOST_INSTANCES: u64 = 1 << 16;

#[derive(Clone, Copy, Debug)]
pub(super) enum Status {
    /// The frame has its value.
    Known,
    Sought(Interval),
    /// It depends on sought slots.
    Derived(Interval),
}

pub(super) struct Openness {
    status: Vec<Status>,
    undo: Vec<(Slot, Status)>,
    /// How many operations were met that may be undefined.
    pub doubts: usize,
    /// The narrowest sought slot that kept a value from being decided.
    pub pivot: Option<(Slot, Interval)>,
}

impl Openness {
    pub fn new(slots: usize) -> Self {
        Self {
            status: vec![Status::Known; slots],
            undo: Vec::new(),
            doubts: 0,
            pivot: None,
        }
    }

    pub fn mark(&self) -> usize {
        self.undo.len()
    }

    pub fn back_to(&mut self, mark: usize) {
        for (slot, status) in self.undo.drain(mark..).rev() {
            self.status[slot as usize] = status;
        }
    }

    pub fn sought(&self, slot: Slot) -> Option<Interval> {
        match self.status[slot as usize] {
            Status::Sought(interval) => Some(interval),
            Status::Known | Status::Derived(_) => None,
        }
    }
}

impl Frame<'_> {
    pub(super) fn confine(&mut self, slot: Slot, to: Interval, status: fn(Interval) -> Status) {
        let status = match to.value() {
            Some(value) => {
                self.words[slot as usize] = value;
                Status::Known
            }
            None => status(to),
        };
        let old = std::mem::replace(&mut self.open.status[slot as usize], status);
        self.open.undo.push((slot, old));
    }

    /// Holds every value that the code can have. If it can be undefined, `doubts` grows.
    pub(super) fn approximate(&mut self, code: &Code) -> Interval {
        let (pivot, doubts) = (self.open.pivot, self.open.doubts);
        let value = self.approximate_parts(code);
        if value.value().is_some() && doubts == self.open.doubts {
            self.open.pivot = pivot;
        }
        value
    }

    fn approximate_parts(&mut self, code: &Code) -> Interval {
        match code {
            Code::Const(value) => Interval::point(*value),
            Code::Slot(slot) => self.range_of(*slot),
            Code::Between(slot, low, high) => {
                let value = self.range_of(*slot);
                match value.meet(Interval::new(*low, *high)) {
                    common if common.is_empty() => Interval::FALSE,
                    common if common == value => Interval::TRUE,
                    _ => Interval::EITHER,
                }
            }
            Code::Cell(place) => match self.settled_slot(place) {
                Some(slot) => self.range_of(slot),
                None => Interval::ALL,
            },
            Code::Undefined(_) => self.doubt(),
            Code::Not(operand) => Interval::of_truth(self.truth(operand).map(|truth| !truth)),
            Code::All(parts) => self.junction(parts, false, true),
            Code::Any(parts) => self.junction(parts, true, true),
            Code::Every(parts) => self.junction(parts, false, false),
            Code::If(parts) => match self.truth(&parts[0]) {
                Some(true) => self.approximate(&parts[1]),
                Some(false) => self.approximate(&parts[2]),
                None => self
                    .approximate(&parts[1])
                    .hull(self.approximate(&parts[2])),
            },
            Code::Binary(op, operands) => self.operation(*op, false, operands),
            Code::Real(op, operands) => self.operation(*op, true, operands),
            Code::Within(within) => {
                let value = self.approximate(&within.0);
                self.open.doubts += usize::from(!value.is_within(within.1));
                value
            }
            Code::Let(slot, value) => {
                let value = self.approximate(value);
                self.confine(*slot, value, Status::Derived);
                value
            }
            Code::Then(parts) => {
                let mark = self.open.mark();
                let parts = parts.iter();
                let value = parts.fold(Interval::ALL, |_, part| self.approximate(part));
                self.open.back_to(mark);
                value
            }
            Code::ForAll(all) => self.instances(all),
            Code::Sum(all) => self.approximate_sum(all),
        }
    }

    pub(super) fn truth(&mut self, code: &Code) -> Option<bool> {
        self.approximate(code).truth()
    }

    fn doubt(&mut self) -> Interval {
        self.open.doubts += 1;
        Interval::ALL
    }

    fn range_of(&mut self, slot: Slot) -> Interval {
        match self.open.status[slot as usize] {
            Status::Known => Interval::point(self.words[slot as usize]),
            Status::Derived(interval) => interval,
            Status::Sought(interval) => {
                let pivot = &mut self.open.pivot;
                if pivot.is_none_or(|(_, narrowest)| interval.width() < narrowest.width()) {
                    *pivot = Some((slot, interval));
                }
                interval
            }
        }
    }

    fn settled_slot(&mut self, place: &Place) -> Option<Slot> {
        let mut slot = Some(place.base);
        for index in &place.indices {
            let value = self.approximate(&index.value);
            let fits = index.low <= value.low && value.high < index.low + i64::from(index.count);
            self.open.doubts += usize::from(!fits);
            let both = slot.zip(value.value().filter(|_| fits));
            slot = both.map(|(slot, value)| slot + (value - index.low) as u32 * index.stride);
        }
        slot
    }

    fn junction(&mut self, parts: &[Code], decisive: bool, stops: bool) -> Interval {
        let mut truth = Some(!decisive);
        for part in parts {
            match self.truth(part) {
                Some(value) if value == decisive && stops => {
                    return Interval::of_truth(Some(value));
                }
                Some(value) if value == decisive => truth = Some(decisive),
                None if truth != Some(decisive) => truth = None,
                _ => {}
            }
        }
        Interval::of_truth(truth)
    }

    fn operation(&mut self, op: Op, real: bool, operands: &Operands) -> Interval {
        let left = self.approximate(&operands.left);
        let right = self.approximate(&operands.right);
        if let (Some(left), Some(right)) = (left.value(), right.value()) {
            let quick = if real { None } else { op.on_small(left, right) };
            let exact = quick.or_else(|| self.numbers.apply(op, real, left, right).ok());
            return exact.map_or_else(|| self.doubt(), Interval::point);
        }
        let may_be_zero = match real {
            true => right.value().is_none_or(|divisor| divisor == 0),
            false => right.low <= 0 && 0 <= right.high,
        };
        self.open.doubts += usize::from(matches!(op, Op::Div | Op::Rem) && may_be_zero);
        match (real, op.compares()) {
            (true, true) => Interval::EITHER,
            (true, false) => Interval::ALL,
            (false, _) => Interval::apply(op, left, right),
        }
    }

    fn instances(&mut self, all: &ForAll) -> Interval {
        let (low, high) = (self.approximate(&all.low), self.approximate(&all.high));
        let values = Interval::new(low.low, high.high).rounded();
        if values.is_empty() {
            return Interval::TRUE;
        }
        let mark = self.open.mark();
        let settled = low.value().is_some() && high.value().is_some();
        let mut truth = Some(true);
        if settled && self.can_list(values) {
            for value in values.low..=values.high {
                self.words[all.slot as usize] = value;
                match self.truth(&all.body) {
                    Some(false) => truth = Some(false),
                    None if truth == Some(true) => truth = None,
                    _ => {}
                }
            }
        } else {
            self.confine(all.slot, values, Status::Derived);
            truth = self.truth(&all.body).filter(|&holds| holds);
        }
        self.open.back_to(mark);
        Interval::of_truth(truth)
    }

    fn approximate_sum(&mut self, all: &ForAll) -> Interval {
        let (low, high) = (self.approximate(&all.low), self.approximate(&all.high));
        let values = Interval::new(low.low, high.high).rounded();
        let (mark, mut sum) = (self.open.mark(), Interval::point(0));
        if values.is_empty() {
            return sum;
        } else if low.value().is_some() && high.value().is_some() && values.width() < MOST_INSTANCES
        {
            for value in values.low..=values.high {
                self.words[all.slot as usize] = value;
                sum = Interval::apply(Op::Add, sum, self.approximate(&all.body));
            }
        } else {
            self.confine(all.slot, values, Status::Derived);
            sum = Interval::of_sum(values, self.approximate(&all.body));
        }
        self.open.back_to(mark);
        sum
    }

    /// Shrinks sought slots, and keeps all values for which the code is defined and in `to`.
    /// False if it finds that there are none.
    pub(super) fn narrow(&mut self, code: &Code, to: Interval) -> bool {
        match (code, to.truth()) {
            (Code::Slot(slot), _) => self.narrow_slot(*slot, to),
            (Code::Cell(place), _) => match self.settled_slot(place) {
                Some(slot) => self.narrow_slot(slot, to),
                None => true,
            },
            (&Code::Between(slot, low, high), Some(true)) => {
                self.narrow_slot(slot, Interval::new(low, high))
            }
            (Code::Not(operand), Some(truth)) => self.require(operand, !truth),
            (Code::All(parts) | Code::Every(parts), Some(truth @ true))
            | (Code::Any(parts), Some(truth @ false)) => {
                parts.iter().all(|part| self.require(part, truth))
            }
            (Code::All(parts) | Code::Every(parts) | Code::Any(parts), Some(truth)) => {
                self.require_some(parts, truth)
            }
            (Code::If(parts), _) => match self.truth(&parts[0]) {
                Some(test) => self.narrow(&parts[if test { 1 } else { 2 }], to),
                None => true,
            },
            (Code::Binary(op, operands), _) => self.narrow_operands(*op, operands, to),
            (Code::Real(Op::Eq, operands), Some(true)) => {
                let Operands { left, right, .. } = &**operands;
                [(left, right), (right, left)]
                    .into_iter()
                    .all(|(side, other)| {
                        let other = self.approximate(other);
                        other.value().is_none() || !is_place(side) || self.narrow(side, other)
                    })
            }
            (Code::ForAll(all), Some(true)) => self.narrow_instances(all),
            _ => !self.approximate(code).meet(to).is_empty(),
        }
    }

    pub(super) fn require(&mut self, code: &Code, truth: bool) -> bool {
        self.narrow(code, Interval::of_truth(Some(truth)))
    }

    /// Shrinks each slot that all the possible parts shrink, to the hull of what they leave.
    fn require_some(&mut self, parts: &[Code], truth: bool) -> bool {
        let mark = self.open.mark();
        let mut common: Option<SmallVec<[(Slot, Interval); 4]>> = None;
        for part in parts {
            if self.require(part, truth) {
                let shrunk = common.get_or_insert_with(|| {
                    let slots = self.open.undo[mark..].iter().map(|change| change.0);
                    slots.map(|slot| (slot, self.values_of(slot))).collect()
                });
                shrunk.retain(|(slot, values)| {
                    *values = values.hull(self.values_of(*slot));
                    self.open.undo[mark..]
                        .iter()
                        .any(|change| change.0 == *slot)
                });
            }
            self.open.back_to(mark);
            if common.as_ref().is_some_and(SmallVec::is_empty) {
                break;
            }
        }
        common.is_some_and(|all| all.into_iter().all(|(slot, to)| self.narrow_slot(slot, to)))
    }

    pub(super) fn values_of(&self, slot: Slot) -> Interval {
        let known = || Interval::point(self.words[slot as usize]);
        self.open.sought(slot).unwrap_or_else(known)
    }

    fn narrow_slot(&mut self, slot: Slot, to: Interval) -> bool {
        let old = self.range_of(slot);
        let new = old.meet(to);
        if new != old && !new.is_empty() && self.open.sought(slot).is_some() {
            self.confine(slot, new, Status::Sought);
        }
        !new.is_empty()
    }

    fn narrow_operands(&mut self, op: Op, operands: &Operands, to: Interval) -> bool {
        let Operands { left, right, .. } = operands;
        let (a, b) = (self.approximate(left), self.approximate(right));
        let below = |bound: Interval, gap: i128| {
            Interval::around(BELOW_ALL.into(), i128::from(bound.rounded().high) - gap)
        };
        let above = |bound: Interval, gap: i128| {
            Interval::around(i128::from(bound.rounded().low) + gap, ABOVE_ALL.into())
        };
        let (for_left, for_right) = match (op, to.truth()) {
            (Op::Eq, Some(true)) | (Op::Ne, Some(false)) => (b, a),
            (Op::Lt, Some(true)) => (below(b, 1), above(a, 1)),
            (Op::Le, Some(true)) => (below(b, 0), above(a, 0)),
            (Op::Lt, Some(false)) => (above(b, 0), below(a, 0)),
            (Op::Le, Some(false)) => (above(b, 1), below(a, 1)),
            (Op::Add, _) => (
                Interval::apply(Op::Sub, to, b),
                Interval::apply(Op::Sub, to, a),
            ),
            (Op::Sub, _) => (
                Interval::apply(Op::Add, to, b),
                Interval::apply(Op::Sub, a, to),
            ),
            _ => return !Interval::apply(op, a, b).meet(to).is_empty(),
        };
        let mut side = |code, value: Interval, to: Interval| match value.value() {
            Some(_) => !value.meet(to).is_empty(),
            None => self.narrow(code, to),
        };
        side(left, a, for_left) && side(right, b, for_right)
    }

    /// Whether to reason about each instance, which then counts as work.
    fn can_list(&mut self, values: Interval) -> bool {
        let can = values.width() < MOST_INSTANCES && self.work <= self.most_work;
        self.work += u64::from(can) * (values.width() / super::eval::INSTANCES_PER_WORK);
        can
    }

    fn narrow_instances(&mut self, all: &ForAll) -> bool {
        let (low, high) = (self.approximate(&all.low), self.approximate(&all.high));
        let surely = Interval::new(low.high, high.low);
        if surely.is_empty() || !self.can_list(surely) {
            return true;
        }
        (surely.low..=surely.high).all(|value| {
            self.words[all.slot as usize] = value;
            self.require(&all.body, true)
        })
    }
}

fn is_place(code: &Code) -> bool {
    matches!(code, Code::Slot(_) | Code::Cell(_))
}
