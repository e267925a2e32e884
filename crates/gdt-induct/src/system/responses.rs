//! `respond` claims: each has a count, which every transition keeps.

use gdt_core::design::Response;
use gdt_core::fault::FaultKind;
use gdt_core::logic::{Sort, Term};

use super::scope::{Instants, Path, Viewpoint};
use super::{Role, System, Updates};
use crate::formula::replace_one;

impl System<'_> {
    pub(super) fn count_responses(&mut self) {
        for process in 0..self.processes.len() {
            let agent = &self.design()[self.processes[process].agent];
            for (position, claim) in agent.responses.iter().enumerate() {
                for at in 1..self.transitions.len() {
                    self.count(at, &self.mover(process), Role::Owed(position), claim);
                }
            }
        }
    }

    /// A transition of the member's own adds one. Any that leaves nothing owed resets the count.
    fn count(&mut self, at: usize, mover: &Viewpoint, role: Role, claim: &Response) {
        let (now, counter) = (Updates::new(), self.own(mover, role));
        let is_own = self.transitions[at].process == mover.process;
        let mut after = Path::new(self.transitions[at].taken);
        after.values = self.transitions[at].updates.clone();
        let mut reads = claim.is_owed.variables(self.design()).into_iter();
        let zero = self.terms().int(0);
        let kept = |system: &mut Self, scope: &Viewpoint, count: Term, values: &Updates| {
            let (is_owed, _) = system.lower(&claim.is_owed, scope, Instants::at(values));
            system.terms().ite(is_owed, count, zero)
        };
        if reads.any(|var| after.values.contains_key(&self.resolve(mover, var))) {
            let mut any = mover.clone();
            let family = mover.process.and_then(|it| self.processes[it].ids);
            let member = family.map(|_| self.terms().fresh(Sort::Int));
            any.id = member.map(|it| it.1).or(mover.id);
            let old = self.read(&any, &now, counter);
            let mut new = kept(self, &any, old, &after.values);
            if let Some((member, _)) = member {
                let index = self.terms().placeholder(0);
                new = replace_one(self.terms(), new, member, index);
            }
            after.values.insert(counter, new);
            let is_defined =
                self.each_member(mover.process.unwrap_or_default(), None, |system, scope| {
                    system
                        .lower(&claim.is_owed, scope, Instants::at(&after.values))
                        .1
                });
            self.require(&mut after, FaultKind::Defined, claim.span, is_defined);
        }
        if is_own {
            let (was_owed, is_defined) = self.lower(&claim.is_owed, mover, Instants::at(&now));
            self.require(&mut after, FaultKind::Defined, claim.span, is_defined);
            let (old, one) = (self.read(mover, &now, counter), self.terms().int(1));
            let more = self.terms().add(old, one);
            let more = self.terms().ite(was_owed, more, zero);
            let new = kept(self, mover, more, &after.values);
            self.write(mover, &mut after.values, counter, new);
            let steps = self.evaluate(&mut after, mover, &claim.steps);
            let terms = self.terms();
            let ways = [terms.eq(new, zero), terms.lt(new, steps)];
            let in_time = terms.or(ways);
            self.require(&mut after, FaultKind::Response, claim.span, in_time);
        }
        let transition = &mut self.transitions[at];
        (transition.taken, transition.updates) = (after.guard, after.values);
        transition.faults.append(&mut after.faults);
    }
}
