//! `respond` claims: through how many of its agent's steps each has been owed.

use std::rc::Rc;

use gdt_core::fault::FaultKind;

use super::{Actor, Beyond, End, Fault, Instance, Run, Situation, Stop, Transition};

impl Instance<'_> {
    /// Brings the counts up to date in where a step of `mover`, or a move of the world, leads.
    pub(super) fn count_responses(
        &self,
        from: &Situation,
        mover: Option<usize>,
        transition: &mut Transition,
    ) -> Result<(), Beyond> {
        let End::Reached(to) = &mut transition.end else {
            // The claims are looked at before anything else.
            return self.or_stuck(self.owes(from, mover).map(drop), transition);
        };
        let mut late = Vec::new();
        let counted = (0..self.members.len()).try_for_each(|member| {
            let (scope, agent) = (&self.members[member].scope, self.members[member].agent);
            for (position, claim) in self.design[agent].responses.iter().enumerate() {
                let holds =
                    |at: &Situation| self.eval(scope, &at.state, &at.state).holds(&claim.is_owed);
                let mut count = from.minds[member].owed.get(&position).copied().unwrap_or(0);
                if mover == Some(member) && holds(from)? {
                    count += 1;
                }
                let is_owed = count > 0 && holds(to)?;
                let owed = &mut Rc::make_mut(&mut to.minds[member]).owed;
                if is_owed {
                    let most = self.eval(scope, &[], &[]).scalar(&claim.steps)?;
                    owed.insert(position, count.min(most.max(1)));
                    late.extend((mover == Some(member) && count >= most).then_some(claim.span));
                } else {
                    owed.remove(&position);
                }
            }
            Ok(())
        });
        let kind = FaultKind::Response;
        (transition.faults).extend(late.into_iter().map(|span| Fault { kind, span }));
        self.or_stuck(counted, transition)
    }

    fn or_stuck(&self, evaluated: Run<()>, transition: &mut Transition) -> Result<(), Beyond> {
        match evaluated {
            Err(Stop::Beyond(reason)) => return Err(reason),
            Err(Stop::Fault(fault)) => {
                transition.faults.insert(0, fault);
                transition.end = End::Stuck;
            }
            Ok(()) | Err(Stop::Blocked(_)) => {}
        }
        Ok(())
    }

    fn owes(&self, at: &Situation, member: Option<usize>) -> Run<bool> {
        let mut owes = false;
        if let Some(member) = member.map(|it| &self.members[it]) {
            for claim in &self.design[member.agent].responses {
                owes |= self
                    .eval(&member.scope, &at.state, &at.state)
                    .holds(&claim.is_owed)?;
            }
        }
        Ok(owes)
    }

    /// A call that is blocked, or that finds the agent finished, counts too.
    pub(super) fn stall(
        &self,
        from: &Situation,
        member: usize,
        steps: &[Transition],
    ) -> Option<Transition> {
        let stalls = steps.is_empty() || steps.iter().any(|it| matches!(it.end, End::Blocked(_)));
        (stalls && !matches!(self.owes(from, Some(member)), Ok(false))).then(|| Transition {
            by: Some(Actor::Stall),
            paused_in: None,
            events: Vec::new(),
            faults: Vec::new(),
            end: End::Reached(from.clone()),
        })
    }
}
