//! What a count will cost, worked out in floating point before it starts.

use super::circuit::{Circuit, Gate, Leaf, Tally};
use super::{Obstacle, Request};

/// A series `P` of failures is evaluated at `x = 2^-e` for each `e` here. No term up to the `m`th
/// is above `P(x) / x^m`, so a count with few failures is not refused for the size of the rest.
const EXPONENTS: [f64; 6] = [0.0, 16.0, 1024.0, 65536.0, 16777216.0, 4294967296.0];
/// Bytes that a number takes beside its digits.
const OVERHEAD: f64 = 24.0;
/// A product needs this many times the room of its result.
const SCRATCH: f64 = 4.0;
/// How often the allowed memory may be filled with products that are only added up.
const PASSES: f64 = 64.0;

/// Upper bounds for a set of behaviours that is not empty.
#[derive(Clone, Copy)]
struct Bounds {
    log2: [f64; EXPONENTS.len()],
    failures: f64,
    steps: f64,
    timed_steps: f64,
}

type Size = Option<Bounds>;

impl Bounds {
    const EMPTY: Self = Bounds {
        log2: [0.0; EXPONENTS.len()],
        failures: 0.0,
        steps: 0.0,
        timed_steps: 0.0,
    };

    fn merge(self, other: Self, logs: fn(f64, f64) -> f64, lengths: fn(f64, f64) -> f64) -> Self {
        Bounds {
            log2: std::array::from_fn(|at| logs(self.log2[at], other.log2[at])),
            failures: lengths(self.failures, other.failures),
            steps: lengths(self.steps, other.steps),
            timed_steps: lengths(self.timed_steps, other.timed_steps),
        }
    }

    fn scaled(mut self, log2: f64) -> Self {
        self.log2 = self.log2.map(|own| own + log2);
        self
    }

    fn series_bytes(&self, request: &Request) -> f64 {
        let most = request.max_failures.map_or(f64::MAX, |most| most as f64);
        let failures = self.failures.min(most);
        let bounds = self.log2.iter().zip(EXPONENTS);
        let bits = bounds.map(|(log2, exponent)| log2 + failures * exponent);
        let bits = bits.fold(f64::INFINITY, f64::min).max(0.0);
        let terms = if request.splits() {
            failures + 1.0
        } else {
            1.0
        };
        terms * (bits / 8.0 + OVERHEAD)
    }

    fn bytes(&self, request: &Request) -> f64 {
        let listed = (request.list as f64).min(self.log2[0].exp2());
        let listing = match request.list {
            0 => 0.0,
            _ => listed * (8.0 * self.steps + 4.0 * OVERHEAD),
        };
        (self.timed_steps + 1.0) * self.series_bytes(request) + listing
    }
}

fn add_logarithms(a: f64, b: f64) -> f64 {
    let (low, high) = (a.min(b), a.max(b));
    match high - low < 64.0 {
        true => high + (1.0 + (low - high).exp2()).log2(),
        false => high,
    }
}

impl Tally for Size {
    fn none() -> Self {
        None
    }

    fn empty() -> Self {
        Some(Bounds::EMPTY)
    }

    fn step(leaf: &Leaf, succeeded: bool, _: &Request) -> Self {
        let failures = f64::from(leaf.is_action && !succeeded);
        Some(Bounds {
            log2: EXPONENTS.map(|exponent| -exponent * failures),
            failures,
            steps: 1.0,
            timed_steps: f64::from(leaf.is_timed),
        })
    }

    fn or(self, other: Self, _: &Request) -> Self {
        let both = self.zip(other);
        let both = both.map(|(a, b)| a.merge(b, add_logarithms, f64::max));
        Option::or(both, Option::or(self, other))
    }

    fn then(&self, other: &Self, _: &Request) -> Self {
        Some((*self)?.merge((*other)?, |a, b| a + b, |a, b| a + b))
    }

    fn times(&self, copies: u64) -> Self {
        Some((*self)?.scaled((copies as f64).log2()))
    }

    fn shuffle(&self, other: &Self, request: &Request) -> Self {
        let (whole, shorter) = (
            self.then(other, request)?,
            (*self)?.steps.min((*other)?.steps),
        );
        // Two bounds on a binomial coefficient.
        let orders = whole.steps.min(shorter * (whole.steps + 1.0).log2());
        Some(whole.scaled(orders))
    }

    fn untimed(self) -> Self {
        let bounds = self?;
        Some(Bounds {
            timed_steps: 0.0,
            ..bounds
        })
    }
}

/// Refuses a circuit that cannot be counted with what the request allows.
pub fn afford(circuit: &Circuit, request: &Request) -> Result<(), Obstacle> {
    let sizes = circuit.tally::<Size>(request);
    let (mut kept, mut largest, mut work) = (0.0, 0.0, 0.0);
    for (gate, ways) in circuit.gates.iter().zip(&sizes) {
        let Some(mut whole) = Tally::or(ways.successes, ways.failures, request) else {
            continue;
        };
        let sides = [ways.successes, ways.failures].into_iter().flatten();
        kept += sides.map(|side| side.bytes(request)).sum::<f64>();
        let parts = match gate {
            Gate::AnyOrder { children, .. } => children.len() as f64,
            Gate::Par { .. } => {
                whole.timed_steps = whole.steps;
                1.0
            }
            _ => 1.0,
        };
        let bytes = parts * whole.bytes(request);
        largest = f64::max(largest, bytes);
        work += bytes * parts * (whole.timed_steps / 4.0 + 1.0);
    }
    let (needed, allowed) = (kept + SCRATCH * largest, request.max_memory as f64);
    match needed {
        _ if needed.is_nan() => Err(Obstacle::Memory(f64::INFINITY)),
        _ if needed > allowed => Err(Obstacle::Memory(needed)),
        _ if work > PASSES * allowed => Err(Obstacle::Work),
        _ => Ok(()),
    }
}
