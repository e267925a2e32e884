//! The claims in force, and whether a change of state keeps them.

use gdt_core::design::{Claim, ClaimKind, NodeKind};
use gdt_core::fault::FaultKind;

use super::eval::Scope;
use super::instance::NOBODY;
use super::thread::{Line, Thread};
use super::{Fault, Instance, Run, State};

impl<'d> Instance<'d> {
    /// The environment's claims and each member's.
    pub(super) fn standing_claims(&self) -> impl Iterator<Item = (&Claim, &Scope)> {
        let of_members = self.members.iter().flat_map(|member| {
            let claims = self.design[member.agent].claims.iter();
            claims.map(|claim| (claim, &member.scope))
        });
        self.design
            .claims
            .iter()
            .map(|claim| (claim, &NOBODY))
            .chain(of_members)
    }

    /// The claims of the trees that this thread is inside, and the `during` of what it is running.
    pub(super) fn tree_claims<'a>(
        &'a self,
        thread: &'a Thread,
    ) -> impl Iterator<Item = (&'a Claim, &'a Scope)> {
        let claims = thread
            .inside()
            .flat_map(|node| match &self.design[node].kind {
                NodeKind::Use(tree, _) => &self.design[*tree].claims[..],
                NodeKind::Long(long) if thread.resume == Line::Running => long.during.as_slice(),
                _ => &[],
            });
        claims.map(|claim| (claim, &thread.scope))
    }

    pub(super) fn keeps(
        &self,
        claim: &Claim,
        scope: &Scope,
        before: &State,
        after: &State,
    ) -> Run<bool> {
        let holds = |plain, primed| self.eval(scope, plain, primed).holds(&claim.condition.expr);
        match claim.kind {
            ClaimKind::Init | ClaimKind::Invariant => holds(after, after),
            ClaimKind::Stable | ClaimKind::Rely if claim.condition.relational => {
                holds(before, after)
            }
            ClaimKind::Stable | ClaimKind::Rely => {
                Ok(!holds(before, before)? || holds(after, after)?)
            }
        }
    }

    /// Adds a fault for each of these claims that the change breaks.
    pub(super) fn require_claims<'a>(
        &self,
        claims: impl Iterator<Item = (&'a Claim, &'a Scope)>,
        (before, after): (&State, &State),
        faults: &mut Vec<Fault>,
    ) -> Run<()> {
        for (claim, scope) in claims {
            let kind = match claim.kind {
                ClaimKind::Init => continue,
                ClaimKind::Invariant => FaultKind::Invariant,
                ClaimKind::Stable => FaultKind::Stable,
                ClaimKind::Rely => FaultKind::Rely,
            };
            if !self.keeps(claim, scope, before, after)? {
                faults.push(Fault {
                    kind,
                    span: claim.condition.expr.span,
                });
            }
        }
        Ok(())
    }
}
