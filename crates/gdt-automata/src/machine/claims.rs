//! Compiling claims, and working out which ones a change can break.

use gdt_core::design::Owner;
use gdt_core::design::{self, ClaimKind};
use gdt_core::source::Span;

use super::formula::{Bindings, Code, Translated, Translator, View};
use super::{Claim, ClaimId, Member, World};

pub(super) struct Claims {
    /// The environment's and the members' come first, then those of each use of a tree.
    pub all: Vec<Claim>,
    /// For each variable, the standing claims that read it.
    readers: Vec<Vec<ClaimId>>,
    /// The standing claims that even a change to nothing may break.
    unframed: Vec<ClaimId>,
    standing: usize,
}

impl Claims {
    pub fn new(
        translator: &mut Translator,
        members: &[Member],
        scopes: &[Bindings],
    ) -> Translated<Self> {
        let design = translator.design;
        let mut claims = Claims {
            all: Vec::new(),
            readers: vec![Vec::new(); translator.variables.len()],
            unframed: Vec::new(),
            standing: 0,
        };
        for claim in &design.claims {
            claims.add(translator, claim, None)?;
        }
        for (position, member) in members.iter().enumerate() {
            translator.scope = scopes[position].clone();
            for claim in &design[member.agent].claims {
                claims.add(translator, claim, Some(position))?;
            }
        }
        claims.standing = claims.all.len();
        for (id, claim) in (0..).zip(&claims.all) {
            match claim.kind {
                ClaimKind::Init => {}
                _ if claim.is_framed => claim
                    .reads
                    .iter()
                    .for_each(|&var| claims.readers[var].push(id)),
                _ => claims.unframed.push(id),
            }
        }
        Ok(claims)
    }

    /// Compiles a claim in the translator's present scope.
    pub fn add(
        &mut self,
        translator: &mut Translator,
        claim: &design::Claim,
        member: Option<usize>,
    ) -> Translated<ClaimId> {
        let expr = &claim.condition.expr;
        let present = translator.viewed(View::Present, expr)?;
        let unchanged = match claim.kind {
            ClaimKind::Stable | ClaimKind::Rely if claim.condition.relational => present.clone(),
            _ => Code::then([present.clone()], Code::TRUE),
        };
        let (is_framed, code) = match claim.kind {
            ClaimKind::Init | ClaimKind::Invariant => (true, present),
            _ if claim.condition.relational => (
                present == Code::TRUE,
                translator.viewed(View::Change, expr)?,
            ),
            _ => {
                let before = translator.viewed(View::Before, expr)?;
                (!present.can_fail(), Code::any([before.negated(), present]))
            }
        };
        let reads = expr.variables(translator.design).into_iter();
        let reads = reads.map(|var| translator.variable(var, expr.span));
        self.all.push(Claim {
            kind: claim.kind,
            code,
            span: claim.span,
            member,
            reads: reads.collect::<Translated<_>>()?,
            is_framed,
            unchanged,
        });
        Ok(self.all.len() as ClaimId - 1)
    }

    /// The standing claims, and those of `also`, that a change to these variables can break.
    pub fn touched(&self, variables: &[usize], also: &[ClaimId]) -> Vec<ClaimId> {
        let also = also.iter().filter(|&&id| {
            let claim = &self.all[id as usize];
            !claim.is_framed || claim.reads.iter().any(|read| variables.contains(read))
        });
        let readers = variables
            .iter()
            .flat_map(|&variable| &self.readers[variable]);
        let mut ids: Vec<_> = readers.chain(&self.unframed).chain(also).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub fn initial_filter(&self) -> (Code, Span) {
        let filters = self.all.iter().filter(|claim| match claim.kind {
            ClaimKind::Init => true,
            ClaimKind::Invariant => claim.member.is_none(),
            ClaimKind::Stable | ClaimKind::Rely => false,
        });
        joined(filters.collect())
    }

    pub fn agents_invariants(&self) -> Vec<ClaimId> {
        let claims = (0..).zip(&self.all[..self.standing]);
        let own = claims.filter(|(_, c)| c.kind == ClaimKind::Invariant && c.member.is_some());
        own.map(|(id, _)| id).collect()
    }

    pub fn world(&self, translator: &Translator) -> World {
        let (design, all) = (translator.design, &translator.variables);
        let moves = |&at: &usize| design[all[at].id].owner == Owner::World;
        let variables: Vec<usize> = (0..all.len()).filter(moves).collect();
        let touched = self.touched(&variables, &[]).into_iter();
        let (filters, mut claims): (Vec<_>, Vec<_>) = touched.partition(|&id| {
            let claim = &self.all[id as usize];
            claim.member.is_none() || claim.kind == ClaimKind::Rely
        });
        // Only an action can break an agent's `stable` claim.
        claims.retain(|&id| self.all[id as usize].kind == ClaimKind::Invariant);
        let (filter, span) = joined(filters.iter().map(|&id| &self.all[id as usize]).collect());
        World {
            variables,
            can_fail: filter.can_fail(),
            filter,
            span,
            claims,
        }
    }
}

/// Each claim is evaluated on its own: one that is false does not guard the next.
fn joined(claims: Vec<&Claim>) -> (Code, Span) {
    let span = claims.first().map(|claim| claim.span).unwrap_or_default();
    (
        Code::every(claims.iter().map(|claim| claim.code.clone()).collect()),
        span,
    )
}
