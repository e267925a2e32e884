//! Finitely many candidates that show a `range` or `defined` fault if any integer does.
//!
//! Without `changes`, an outcome's candidates are all integers. Mostly the formula bounds them.
//! If it does not, but only adds and compares at most two at a time, then its truth no longer changes
//! once they are further from 0 than everything else that it mentions. Anything else is refused.

use gdt_automata::machine::Outcome;
use gdt_automata::machine::formula::{Code, Op, Place, Slot, Sort, Word};
use rustc_hash::FxHashMap;

use super::Writer;
use super::formula::{Binding, Target};
use super::term::Term;

pub(super) type Window = (Word, Word);

const ALL: Window = (Word::MIN, Word::MAX);

fn is_bounded((low, high): Window) -> bool {
    low > Word::MIN && high < Word::MAX
}

/// Zero for a missing bound.
fn magnitude((low, high): Window) -> Word {
    let finite = [low, high]
        .into_iter()
        .filter(|&bound| Word::MIN < bound && bound < Word::MAX);
    finite.map(Word::abs).max().unwrap_or(0)
}

/// How many unbounded candidates a number is made of, and how large the rest of it can be.
#[derive(Clone, Copy, Default)]
struct Weight {
    unbounded: usize,
    known: Word,
}

struct Scales<'a> {
    targets: &'a [Place],
    windows: &'a [Window],
    bound: FxHashMap<Slot, Weight>,
    /// The most that any one comparison has of each.
    heaviest: Weight,
}

impl Writer<'_, '_> {
    /// One for each of the outcome's targets.
    pub(super) fn windows(&mut self, outcome: &Outcome) -> Vec<Window> {
        let targets = &outcome.targets[..];
        let domains = targets
            .iter()
            .map(|place| self.machine.domains[place.base as usize]);
        let domains = Vec::from_iter(domains);
        let is_typed = |sort| outcome.keeps_types || sort == Sort::Listed;
        let first = domains.iter().map(|it| {
            if is_typed(it.sort) {
                (it.low, it.high)
            } else {
                ALL
            }
        });
        let mut windows = Vec::from_iter(first);
        // A conjunct that may be undefined is evaluated for all that those before it allow.
        let conjuncts = outcome.formula.conjuncts().iter();
        let leading = Code::all(conjuncts.take_while(|it| !it.can_fail()).cloned());
        for at in (0..targets.len()).cycle().take(3 * targets.len()) {
            if !is_bounded(windows[at]) {
                windows[at] =
                    self.implied(&leading, &targets[at].clone().read(), targets, &windows);
            }
        }
        let open = windows
            .iter()
            .filter(|&&window| !is_bounded(window))
            .count();
        if open == 0 {
            return windows;
        }
        let mut scales = Scales {
            targets,
            windows: &windows,
            bound: FxHashMap::default(),
            heaviest: Weight::default(),
        };
        self.weigh(&outcome.formula, &mut scales);
        let Weight { unbounded, known } = scales.heaviest;
        if unbounded > 2 {
            let label = "only a solver can tell whether this keeps its variables in their types";
            self.refuse(
                outcome.span,
                label,
                "begin it with their bounds, or list them in `changes`",
            );
        }
        let types = domains.iter().map(|it| magnitude((it.low, it.high)));
        let step = types.fold(known, Word::max).saturating_add(1);
        let reach = step.saturating_mul(if unbounded > 1 { open as Word + 1 } else { 1 });
        let cut = |(low, high): Window| (low.max(-reach), high.min(reach));
        windows
            .into_iter()
            .map(|it| if is_bounded(it) { it } else { cut(it) })
            .collect()
    }

    /// Bounds on `unknown` wherever `code` holds.
    fn implied(
        &mut self,
        code: &Code,
        unknown: &Code,
        targets: &[Place],
        windows: &[Window],
    ) -> Window {
        let mut each = |parts: &[Code]| {
            Vec::from_iter(
                parts
                    .iter()
                    .map(|it| self.implied(it, unknown, targets, windows)),
            )
        };
        let hull = |all: Vec<Window>| all.into_iter().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        match code {
            Code::All(parts) | Code::Every(parts) => {
                (each(parts).into_iter()).fold(ALL, |a, b| (a.0.max(b.0), a.1.min(b.1)))
            }
            Code::Any(parts) => hull(each(parts)).unwrap_or(ALL),
            Code::If(parts) => hull(each(&parts[1..])).unwrap_or(ALL),
            &Code::Between(slot, low, high) if *unknown == Code::Slot(slot) => (low, high),
            Code::Binary(op @ (Op::Eq | Op::Le | Op::Lt), sides) => {
                let (other, is_above) = match (sides.left == *unknown, sides.right == *unknown) {
                    (true, _) => (&sides.right, true),
                    (_, true) => (&sides.left, false),
                    _ => return ALL,
                };
                match (self.span_of(other, targets, windows), op, is_above) {
                    (None, ..) => ALL,
                    (Some(values), Op::Eq, _) => values,
                    (Some((_, high)), _, true) => (Word::MIN, high),
                    (Some((low, _)), _, false) => (low, Word::MAX),
                }
            }
            _ => ALL,
        }
    }

    /// The values of code that reads no unbounded candidate.
    fn span_of(&mut self, code: &Code, targets: &[Place], windows: &[Window]) -> Option<Window> {
        self.scoped(|this| {
            for (place, &window) in targets.iter().zip(windows) {
                if code.reads(&place.extent()) {
                    is_bounded(window).then_some(())?;
                    let target = Target {
                        exists: Term::flag("perhaps"),
                        ..this.locate(place)
                    };
                    let value = Term::new("candidate".into(), window.0, window.1);
                    this.bindings.push(Binding { target, value });
                }
            }
            let term = this.eval(code).term;
            Some((term.low, term.high))
        })
    }

    fn weigh(&mut self, code: &Code, scales: &mut Scales) -> Weight {
        let mut parts = Vec::new();
        code.for_each_part(|part| parts.push(self.weigh(part, scales)));
        let largest = |a: Weight, b: &Weight| Weight {
            unbounded: a.unbounded.max(b.unbounded),
            known: a.known.max(b.known),
        };
        let sum = parts.iter().fold(Weight::default(), |a, b| Weight {
            unbounded: a.unbounded + b.unbounded,
            known: a.known.saturating_add(b.known),
        });
        let plain = |known| Weight {
            unbounded: 0,
            known,
        };
        let beside = |weight: Weight, known: Word| Weight {
            known: weight.known.saturating_add(known),
            ..weight
        };
        let (own, compared) = match code {
            Code::Const(value) => (plain(magnitude((*value, *value))), None),
            Code::Slot(slot) => (self.weigh_slots(*slot..slot + 1, scales), None),
            &Code::Between(slot, low, high) => {
                let value = self.weigh_slots(slot..slot + 1, scales);
                (plain(1), Some(beside(value, magnitude((low, high)))))
            }
            Code::Cell(place) => {
                let ends = place
                    .indices
                    .iter()
                    .map(|it| it.low.abs() + Word::from(it.count));
                (
                    self.weigh_slots(place.extent(), scales),
                    Some(beside(sum, ends.sum())),
                )
            }
            Code::Binary(op, _) if op.compares() => (plain(1), Some(sum)),
            Code::Binary(Op::Mul | Op::Div | Op::Rem, _) => {
                let product = parts[0].known.max(1).saturating_mul(parts[1].known.max(1));
                let untamed = (sum.unbounded > 0).then_some(Weight {
                    unbounded: 3,
                    known: 0,
                });
                (plain(product), untamed)
            }
            Code::Binary(..) | Code::Real(..) => (sum, None),
            Code::Within(within) => (
                sum,
                Some(beside(sum, magnitude((within.1.low, within.1.high)))),
            ),
            Code::Let(slot, _) => {
                scales.bound.insert(*slot, sum);
                (plain(0), None)
            }
            Code::If(_) | Code::Then(_) => (parts.iter().fold(plain(0), largest), None),
            Code::ForAll(_) | Code::Sum(_) => {
                let is_wild = parts[0].unbounded + parts[1].unbounded > 0;
                let instances = match code {
                    Code::Sum(_) => sum.known.saturating_add(1),
                    _ => 1,
                };
                (
                    plain(instances.saturating_mul(parts[2].known.max(1))),
                    is_wild.then_some(Weight {
                        unbounded: 3,
                        known: 0,
                    }),
                )
            }
            Code::Undefined(_) | Code::Not(_) | Code::All(_) | Code::Any(_) | Code::Every(_) => {
                (plain(1), None)
            }
        };
        scales.heaviest = compared.iter().fold(scales.heaviest, largest);
        own
    }

    fn weigh_slots(&mut self, slots: std::ops::Range<Slot>, scales: &Scales) -> Weight {
        let domain = self.machine.domains[slots.start as usize];
        let stored = self.storage.read(slots.clone(), &Term::flag("somewhere"));
        let mut weight = Weight {
            unbounded: 0,
            known: magnitude((domain.low, domain.high)).max(magnitude((stored.low, stored.high))),
        };
        for (place, &window) in scales.targets.iter().zip(scales.windows) {
            if place.extent().start < slots.end && slots.start < place.extent().end {
                weight.unbounded = weight.unbounded.max((!is_bounded(window)).into());
                weight.known = weight.known.max(magnitude(window));
            }
        }
        for bound in slots.filter_map(|slot| scales.bound.get(&slot)) {
            weight.unbounded = weight.unbounded.max(bound.unbounded);
            weight.known = weight.known.max(bound.known);
        }
        weight
    }
}
