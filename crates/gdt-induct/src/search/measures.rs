//! The terms that rankings are made of, from the vocabulary.

use gdt_core::logic::Term;
use rustc_hash::FxHashSet;

use super::features::Kind;
use super::learner::Learner;
use crate::formula::{Range, replace_one};
use crate::system::Role;

/// A term that may serve as a rank, or as a part of one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Measure {
    pub term: Term,
    pub over: Option<Range>,
}

#[derive(Default)]
pub struct Measures {
    pub controls: Vec<Measure>,
    /// The likeliest first.
    pub numbers: Vec<Measure>,
    /// How many of those come from the design itself.
    pub plain: usize,
    pub conditions: Vec<Measure>,
}

impl Learner<'_, '_> {
    pub(super) fn measures(&mut self, suspect: usize) -> Measures {
        let (system, mut measures) = (&mut *self.system, Measures::default());
        let (stuck, [first, second]) = (system.fairness.suspects[suspect].over, system.indices);
        let families = Vec::from_iter(system.processes.iter().filter_map(|it| it.ids));
        let (mut paired, mut seen) = (Vec::new(), FxHashSet::default());
        for table in self.vocabulary.iter().flat_map(|it| &it.tables) {
            let ranges = Vec::from_iter(table.bound.iter().map(|it| it.1));
            let terms = &mut system.lowering.terms;
            let culprit = terms.apply(second, &[]);
            // The table's first index may be the member that is stuck, or each member.
            let mut readings = Vec::new();
            match ranges[..] {
                [] => readings.push((false, None)),
                [range] => {
                    readings.extend((Some(range) == stuck).then_some((true, None)));
                    readings.extend(families.contains(&range).then_some((false, Some(range))));
                }
                _ => {}
            }
            for (group, (is_stuck, over)) in table
                .groups
                .iter()
                .flat_map(|it| readings.iter().map(move |how| (it, *how)))
            {
                let mut measure = |terms: &mut gdt_core::logic::Terms, term: Term| {
                    let is_indexed = terms.mentions(term, first);
                    let term = if is_stuck {
                        replace_one(terms, term, first, culprit)
                    } else {
                        term
                    };
                    let measure = Measure {
                        term,
                        over: over.filter(|_| is_indexed),
                    };
                    seen.insert(measure).then_some(measure)
                };
                let feature = &table.features[group.sum[0].0];
                let atoms = (group.first..).take(group.at_most.len() + group.equal_to.len());
                if matches!(feature.role, Some(Role::Control(_))) {
                    measures.controls.extend(measure(terms, feature.term));
                } else if group.sum.len() == 1 {
                    for atom in atoms.filter(|_| feature.kind != Kind::Number) {
                        let holds = table.literal(terms, atom, true);
                        measures.conditions.extend(measure(terms, holds));
                    }
                }
                let is_number = matches!(feature.kind, Kind::Number | Kind::Margin);
                if !is_number || group.sum.iter().any(|it| it.1.abs() != 1) {
                    continue;
                }
                let sum = group.sum[1..]
                    .iter()
                    .fold(feature.term, |sum, &(at, sign)| match sign {
                        1 => terms.add(sum, table.features[at].term),
                        _ => terms.sub(sum, table.features[at].term),
                    });
                let (negated, zero) = (terms.neg(sum), terms.zero(terms.sort(sum)));
                let is_negative = terms.lt(sum, zero);
                let distance = terms.ite(is_negative, negated, sum);
                let list = if group.sum.len() == 1 {
                    &mut measures.numbers
                } else {
                    &mut paired
                };
                list.extend(
                    [sum, negated, distance]
                        .into_iter()
                        .filter_map(|it| measure(terms, it)),
                );
            }
        }
        measures.plain = measures.numbers.len();
        measures.numbers.append(&mut paired);
        measures
    }
}

/// The range of a term that is made of both, if they can be combined.
pub fn shared_range(a: Measure, b: Measure) -> Option<Option<Range>> {
    match (a.over, b.over) {
        (Some(one), Some(other)) if one != other => None,
        (one, other) => Some(one.or(other)),
    }
}
