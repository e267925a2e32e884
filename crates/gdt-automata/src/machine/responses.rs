//! `respond` claims: counting the steps through which a response is owed.
//!
//! Each count is a register, which ops around every step keep. A step of its own member adds one
//! if the response is owed before and after. Any state in which it is not owed resets it.

use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use gdt_core::fault::FaultKind;

use super::formula::{self, Bindings, Code, Domain, Slot, Translated, Translator};
use super::{Actor, Chooser, End, Member, Op, OpId, OpKind, Response, Stepper, Thread, Visit};

/// `own_ops` has the range of each member's ops.
pub(super) fn weave(
    translator: &mut Translator,
    (members, scopes): (&mut [Member], &[Bindings]),
    threads: &mut [Thread],
    (ops, own_ops): (&mut Vec<Op>, &[Range<usize>]),
) -> Translated<Vec<Response>> {
    let (design, mut responses, mut limits) = (translator.design, Vec::new(), Vec::new());
    for (position, member) in members.iter_mut().enumerate() {
        translator.scope = scopes[position].clone();
        for claim in &design[member.agent].responses {
            let (span, steps) = (claim.span, translator.scalar(&claim.steps)?);
            let most = translator.bounds(&steps).high.max(1);
            let count = translator.allocate(Domain::range(0, most), 1, span)?;
            let reads = claim.is_owed.variables(design).into_iter();
            let reads = reads.map(|var| translator.variable(var, span));
            responses.push(Response {
                member: position,
                reads: reads.collect::<Translated<_>>()?,
                is_owed: translator.scalar(&claim.is_owed)?,
                count,
                span,
            });
            let in_time = Code::binary(formula::Op::Lt, Code::Slot(count), steps, span);
            limits.push(Code::any([Code::Between(count, 0, 0), in_time]));
            member.registers.push(count);
        }
    }
    let is_shared =
        |it: &Response| (it.reads.iter()).any(|&at| translator.variables[at].member.is_none());
    let shared = Vec::from_iter(responses.iter().filter(|it| is_shared(it)));
    for (position, member) in members.iter_mut().enumerate() {
        let own = responses.iter().zip(&limits);
        let mut weaver = Weaver {
            own: own.filter(|it| it.0.member == position).collect(),
            others: shared
                .iter()
                .copied()
                .filter(|it| it.member != position)
                .collect(),
            ops,
        };
        let (range, span) = (own_ops[position].clone(), design[member.agent].name.span);
        let size = weaver.own.len() + weaver.others.len();
        if size > 0 {
            translator.spend(size * range.len(), span)?;
            member.stall = weaver.member(&mut threads[position], range);
        }
    }
    Ok(responses)
}

struct Weaver<'a> {
    /// Each with the test that it is not late.
    own: Vec<(&'a Response, &'a Code)>,
    others: Vec<&'a Response>,
    ops: &'a mut Vec<Op>,
}

impl Weaver<'_> {
    /// Gives the entry of a step that does nothing, if the member has claims of its own.
    fn member(&mut self, first: &mut Thread, range: Range<usize>) -> Option<OpId> {
        let stay = OpKind::Rest(first.control, 0);
        for at in range {
            if let OpKind::Rest(..) = self.ops[at].kind {
                self.ops[at].kind = self.after(self.ops[at].kind.clone());
            } else if let OpKind::Offer(ways) = &self.ops[at].kind {
                // With no thread to offer the step to, a scheduler would end it with no op.
                let threads = ways.iter().filter(|it| matches!(it.1, Actor::Thread(_)));
                let waits = Code::any(threads.map(|it| it.0.clone())).negated();
                if waits != Code::FALSE {
                    let (mut ways, end) = (ways.clone(), self.after(stay.clone()));
                    ways.push((waits, Actor::Thread(first.member), self.add(end)));
                    self.ops[at].kind = OpKind::Offer(ways);
                }
            }
        }
        for (_, entry) in first.rests.iter_mut().flat_map(|rest| &mut rest.resume) {
            *entry = self.before(*entry);
        }
        self.own.first()?;
        let end = self.add(OpKind::Offer(Vec::new()));
        let end = self.require_in_time(end);
        Some(self.before(end))
    }

    fn add(&mut self, kind: OpKind) -> OpId {
        self.ops.push(Op { kind, node: None });
        self.ops.len() as OpId - 1
    }

    fn before(&mut self, next: OpId) -> OpId {
        let counted = self.own.iter().map(|(it, _)| {
            let more = Code::binary(
                formula::Op::Add,
                Code::Slot(it.count),
                Code::Const(1),
                it.span,
            );
            (
                it.count,
                Code::choice(it.is_owed.clone(), more, Code::Const(0)),
            )
        });
        let stores = counted.chain(self.others.iter().map(|it| it.reset()));
        self.add(OpKind::Set(stores.collect(), next))
    }

    fn after(&mut self, end: OpKind) -> OpKind {
        let end = self.add(end);
        let all = self.own.iter().map(|it| &it.0).chain(&self.others);
        OpKind::Set(
            all.map(|it| it.reset()).collect(),
            self.require_in_time(end),
        )
    }

    fn require_in_time(&mut self, next: OpId) -> OpId {
        (self.own.clone().into_iter()).rfold(next, |next, (claim, limit)| {
            self.add(OpKind::Require(
                limit.clone(),
                FaultKind::Response,
                claim.span,
                next,
            ))
        })
    }
}

impl Response {
    /// Forgets the count if the response is not owed.
    pub fn reset(&self) -> (Slot, Code) {
        let goes_on = Code::all([
            Code::Between(self.count, 0, 0).negated(),
            self.is_owed.clone(),
        ]);
        let count = Code::choice(goes_on, Code::Slot(self.count), Code::Const(0));
        (self.count, count)
    }
}

impl<'m> Stepper<'m> {
    /// A call to a member that has finished, or that a lock refuses, counts as a step.
    #[cold]
    pub(super) fn stall(
        &mut self,
        member: usize,
        entry: OpId,
        visit: Visit<'_, 'm>,
    ) -> ControlFlow<()> {
        let mut own = self
            .machine
            .responses
            .iter()
            .filter(|it| it.member == member);
        if matches!(self.chooser, Chooser::Probe)
            || own.all(|it| self.frame.checked(&it.is_owed) == Ok(0))
        {
            return Continue(());
        }
        let chooser = std::mem::replace(&mut self.chooser, Chooser::Probe);
        let is_refused = &mut |_: &mut Stepper, end: End| match end {
            End::Refused(_) => Break(()),
            _ => Continue(()),
        };
        let stalls = self.rest(member).resume.is_none() || self.step(member, is_refused).is_break();
        self.undo();
        self.chooser = chooser;
        if stalls {
            self.follow(entry, visit)?;
            self.undo();
        }
        Continue(())
    }

    /// After a move of the world. What reads sensors is owed again once they move back.
    pub(super) fn reset_responses(&mut self) {
        for response in &self.machine.responses {
            if self.frame.words[response.count as usize] != 0
                && !response.reads.iter().any(|&at| self.sensors.contains(at))
                && self.frame.checked(&response.is_owed) == Ok(0)
            {
                self.set(response.count, 0);
            }
        }
    }
}
