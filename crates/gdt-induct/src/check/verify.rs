//! From a certificate to the goals that it proves.

use gdt_core::logic::Term;

use super::{Checker, Inference};

pub enum Goal {
    /// No transition from a state that is reached meets this formula.
    Never { statement: String, bad: Term },
    /// No fair run has this suspect's fault, provided that none has that of an `assumed` one.
    /// It proves nothing if one of those is itself a goal, which could rest on this one.
    Cleared { suspect: usize, assumed: Vec<usize> },
}

#[derive(Clone, Default)]
pub struct Certificate {
    pub lemmas: Vec<Term>,
    /// The position of each goal, and its argument. One may rest on those before it.
    pub arguments: Vec<(usize, Vec<Inference>)>,
}

impl Checker<'_, '_> {
    /// The positions of the goals that the certificate proves.
    pub fn verify(&mut self, goals: &[Goal], certificate: &Certificate) -> Vec<usize> {
        let (mut proved, mut cleared) = (Vec::new(), Vec::new());
        if !self.admit(&certificate.lemmas) {
            return proved;
        }
        let is_goal = |it: &usize| {
            (goals.iter())
                .any(|goal| matches!(goal, Goal::Cleared { suspect, .. } if suspect == it))
        };
        for (position, inferences) in &certificate.arguments {
            let holds = match goals.get(*position) {
                None => false,
                Some(Goal::Never { statement, bad }) => self.excludes(statement, *bad),
                Some(Goal::Cleared { assumed, .. }) if assumed.iter().any(is_goal) => false,
                Some(Goal::Cleared { suspect, assumed }) => {
                    let holds =
                        self.clears(*suspect, inferences, &[&assumed[..], &cleared].concat());
                    cleared.extend(holds.then_some(*suspect));
                    holds
                }
            };
            proved.extend(holds.then_some(*position));
        }
        proved
    }
}
