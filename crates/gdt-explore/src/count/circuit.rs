//! A tree as gates, each of which names only earlier ones, so that a part is counted once however
//! often it runs.

use gdt_core::design::NodeId;

use super::{Request, Ways};

pub type GateId = usize;

pub const SUCCEED: GateId = 0;
pub const FAIL: GateId = 1;
/// What a gate and its tallies take, with the smallest of numbers.
pub const GATE_BYTES: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub node: Option<NodeId>,
    pub can: Ways<bool>,
    /// Its failure counts against `max_failures`.
    pub is_action: bool,
    /// Of failure. NaN if it is not known.
    pub chance: f64,
    /// It is under a `par`, where the length of a behaviour matters.
    pub is_timed: bool,
}

#[derive(Clone, Debug)]
pub enum Gate {
    End(bool),
    Leaf(Leaf),
    /// One gate, then one of two others, by how it ended.
    Then(GateId, Ways<GateId>),
    Choice(Vec<GateId>),
    /// A choice among this many plans of one shape. With the given chance, none applies.
    Alike(u64, f64, GateId),
    /// `and`, or `or`.
    AnyOrder {
        all: bool,
        children: Vec<GateId>,
    },
    Par {
        is_outermost: bool,
        children: Vec<GateId>,
    },
}

/// A set of behaviours, or what one needs to know of it.
pub trait Tally: Clone {
    fn none() -> Self;
    /// Only the behaviour that does nothing.
    fn empty() -> Self;
    fn step(leaf: &Leaf, succeeded: bool, request: &Request) -> Self;
    fn or(self, other: Self, request: &Request) -> Self;
    /// Each of these, followed by each of the others.
    fn then(&self, other: &Self, request: &Request) -> Self;
    fn times(&self, copies: u64) -> Self;
    /// Each way to interleave one of these with one of the others.
    fn shuffle(&self, other: &Self, request: &Request) -> Self;

    /// Each of the others, put before, between or after the `parts` that were put into these.
    fn among(&self, parts: usize, other: &Self, request: &Request) -> Self {
        self.then(other, request).times(parts as u64 + 1)
    }

    /// The same, where lengths no longer matter.
    fn untimed(self) -> Self {
        self
    }
}

pub struct Circuit {
    pub gates: Vec<Gate>,
}

impl Circuit {
    pub fn new() -> Self {
        Circuit {
            gates: vec![Gate::End(true), Gate::End(false)],
        }
    }

    pub fn add(&mut self, gate: Gate) -> GateId {
        self.gates.push(gate);
        self.gates.len() - 1
    }

    pub fn then(&mut self, first: GateId, successes: GateId, failures: GateId) -> GateId {
        let after = Ways {
            successes,
            failures,
        };
        self.add(Gate::Then(first, after))
    }

    /// `seq_and` or `seq_or`. It is split in halves, so that few of its numbers are long.
    pub fn sequence(&mut self, all: bool, children: &[GateId]) -> GateId {
        match children {
            [] if all => SUCCEED,
            [] => FAIL,
            [only] => *only,
            _ => {
                let (first, rest) = children.split_at(children.len() / 2);
                let (first, rest) = (self.sequence(all, first), self.sequence(all, rest));
                match all {
                    true => self.then(first, rest, FAIL),
                    false => self.then(first, SUCCEED, rest),
                }
            }
        }
    }

    /// A `seq_and` of so many copies.
    pub fn repeat(&mut self, body: GateId, copies: u64) -> GateId {
        match copies {
            0 => SUCCEED,
            1 => body,
            _ => {
                let half = self.repeat(body, copies / 2);
                let parts = [half, half, body];
                self.sequence(true, &parts[..2 + copies as usize % 2])
            }
        }
    }

    /// Each gate's behaviours.
    pub fn tally<T: Tally>(&self, request: &Request) -> Vec<Ways<T>> {
        let mut done = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            done.push(tally(gate, &done, request));
        }
        done
    }

    /// Each gate's chances. Both are kept, since one minus the other would lose a small one.
    pub fn chances(&self) -> Vec<Ways<f64>> {
        let mut done: Vec<Ways<f64>> = Vec::with_capacity(self.gates.len());
        for gate in &self.gates {
            let raw = chances(gate, &done);
            // Otherwise each power would magnify the rounding.
            let sum = raw.successes + raw.failures;
            done.push(Ways::from_fn(|side| raw.side(side) / sum));
        }
        done
    }
}

fn tally<T: Tally>(gate: &Gate, done: &[Ways<T>], request: &Request) -> Ways<T> {
    match gate {
        Gate::End(ending) => Ways::from_fn(|side| match side == *ending {
            true => T::empty(),
            false => T::none(),
        }),
        Gate::Leaf(leaf) => Ways::from_fn(|side| match leaf.can.side(side) {
            true => T::step(leaf, side, request),
            false => T::none(),
        }),
        Gate::Then(first, after) => Ways::from_fn(|side| {
            let through = |way| {
                let rest = done[*after.side(way)].side(side);
                done[*first].side(way).then(rest, request)
            };
            through(true).or(through(false), request)
        }),
        Gate::Choice(arms) => Ways::from_fn(|side| {
            let arms = arms.iter().map(|&arm| done[arm].side(side).clone());
            arms.fold(T::none(), |sum, arm| sum.or(arm, request))
        }),
        Gate::Alike(copies, _, plan) => Ways::from_fn(|side| done[*plan].side(side).times(*copies)),
        Gate::AnyOrder { all, children } => {
            any_order(*all, children.iter().map(|&child| &done[child]), request)
        }
        Gate::Par {
            is_outermost,
            children,
        } => {
            let ways = interleaved(children.iter().map(|&child| &done[child]), request);
            Ways::from_fn(|side| match is_outermost {
                true => ways.side(side).clone().untimed(),
                false => ways.side(side).clone(),
            })
        }
    }
}

/// Takes the children in one at a time, so the work is quadratic in their number.
fn any_order<'a, T: Tally + 'a>(
    all: bool,
    children: impl Iterator<Item = &'a Ways<T>>,
    request: &Request,
) -> Ways<T> {
    // At `k`: some `k` children have run and the group goes on; or one more has then ended it.
    let (mut going, mut ended) = (vec![T::empty()], Vec::new());
    for child in children {
        let (goes_on, ends) = (child.side(all), child.side(!all));
        ended.push(T::none());
        going.push(T::none());
        for k in (0..ended.len()).rev() {
            let mut more = going[k].then(ends, request);
            if k > 0 {
                more = more.or(ended[k - 1].among(k - 1, goes_on, request), request);
            }
            ended[k] = std::mem::replace(&mut ended[k], T::none()).or(more, request);
            let more = going[k].among(k, goes_on, request);
            going[k + 1] = std::mem::replace(&mut going[k + 1], T::none()).or(more, request);
        }
    }
    let exhausted = going.pop().unwrap_or_else(T::empty);
    let ended = (ended.into_iter()).fold(T::none(), |sum, part| sum.or(part, request));
    let (successes, failures) = match all {
        true => (exhausted, ended),
        false => (ended, exhausted),
    };
    Ways {
        successes,
        failures,
    }
}

fn interleaved<'a, T: Tally + 'a>(
    children: impl Iterator<Item = &'a Ways<T>>,
    request: &Request,
) -> Ways<T> {
    let (mut successes, mut failures) = (T::empty(), T::none());
    for child in children {
        let either = child.successes.clone().or(child.failures.clone(), request);
        let first_failure = successes.shuffle(&child.failures, request);
        failures = (failures.shuffle(&either, request)).or(first_failure, request);
        successes = successes.shuffle(&child.successes, request);
    }
    Ways {
        successes,
        failures,
    }
}

fn chances(gate: &Gate, done: &[Ways<f64>]) -> Ways<f64> {
    let failing = |failures: f64| Ways {
        successes: 1.0 - failures,
        failures,
    };
    // What cannot happen needs no probability.
    let weigh = |weight: f64, chance: f64| if weight == 0.0 { 0.0 } else { weight * chance };
    let then = |first: Ways<f64>, success: Ways<f64>, failure: Ways<f64>| {
        Ways::from_fn(|side| {
            weigh(first.successes, *success.side(side)) + weigh(first.failures, *failure.side(side))
        })
    };
    let group = |all: bool, children: &[GateId]| {
        let children = children.iter().map(|&child| done[child]);
        match all {
            true => children.fold(failing(0.0), |so_far, next| {
                then(so_far, next, failing(1.0))
            }),
            false => children.fold(failing(1.0), |so_far, next| {
                then(so_far, failing(0.0), next)
            }),
        }
    };
    match gate {
        Gate::End(succeeded) => failing(f64::from(!succeeded)),
        Gate::Leaf(leaf) => failing(leaf.chance),
        Gate::Then(first, after) => then(done[*first], done[after.successes], done[after.failures]),
        Gate::Choice(arms) => {
            Ways::from_fn(|side| arms.iter().map(|&arm| done[arm].side(side)).sum())
        }
        Gate::Alike(_, no_plan, plan) => then(failing(*no_plan), done[*plan], failing(1.0)),
        Gate::AnyOrder { all, children } => group(*all, children),
        Gate::Par { children, .. } => group(true, children),
    }
}

pub fn known(chance: Ways<f64>) -> Option<Ways<f64>> {
    (!chance.failures.is_nan()).then_some(chance)
}
