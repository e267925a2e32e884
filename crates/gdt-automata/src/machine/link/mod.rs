//! From one member's automaton to the machine's ops, with a copy of a tree for each use.

mod action;
mod calls;
mod locks;
mod threads;
mod whereabouts;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use gdt_core::design::*;
use gdt_core::source::Span;
use rustc_hash::FxHashMap;

pub(crate) use self::whereabouts::Whereabouts;
use super::claims::Claims;
use super::formula::{self, Binding, Bindings, Code, Domain, Slot, Translated, Translator, View};
use super::{Actor, ClaimId, Event, Member, Op, OpId, OpKind, Thread};
use crate::automaton::{self as auto, Automaton, Checks, Liveness, Output, Parents, PointId};

/// What the members of a family share.
pub(super) struct Blueprint {
    pub automaton: Automaton,
    liveness: Liveness,
    /// Whether any agent of the design does.
    locks_cells: bool,
}

impl Blueprint {
    pub fn new(design: &Design, agent: AgentId, locks_cells: bool) -> Self {
        let automaton = Automaton::new(design, agent);
        let liveness = Liveness::new(design, &automaton, Checks::All);
        Self {
            automaton,
            liveness,
            locks_cells,
        }
    }
}

/// A point in one chain of calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Site {
    call: usize,
    point: PointId,
}

/// One run of a routine, as one chain of calls leads to it.
#[derive(Default)]
struct Activation {
    caller: Option<Site>,
    scope: Bindings,
    /// The first slot and the number of slots.
    kept: FxHashMap<auto::Slot, (Slot, usize)>,
    /// Of all the trees that have been called.
    claims: Vec<ClaimId>,
}

pub(super) struct Linker<'a, 'd> {
    pub translator: &'a mut Translator<'d>,
    pub claims: &'a mut Claims,
    pub member: usize,
    ops: &'a mut Vec<Op>,
    blueprint: &'a Blueprint,
    calls: Vec<Activation>,
    /// The one that is being linked. The translator has its scope meanwhile.
    call: usize,
    ids: FxHashMap<Site, OpId>,
    /// Sites to link. Those of methods wait in the second, since they read other threads' slots.
    pending: [Vec<Site>; 2],
    /// A scheduler's guards and jumps are linked again when all else is.
    is_last_pass: bool,
    threads: Vec<Strand>,
    positions: FxHashMap<Site, u32>,
    registers: BTreeMap<auto::Register, Slot>,
    /// What [`auto::Point::claims`] gives, by address. Each stands in one place.
    placed: FxHashMap<*const gdt_core::design::Claim, ClaimId>,
}

/// A thread, while it is linked.
struct Strand {
    /// Its position in the machine.
    id: usize,
    control: Slot,
    /// Its rests. `None` is being dead.
    sites: Vec<Option<Site>>,
}

impl<'a, 'd> Linker<'a, 'd> {
    pub fn new(
        translator: &'a mut Translator<'d>,
        claims: &'a mut Claims,
        ops: &'a mut Vec<Op>,
        blueprint: &'a Blueprint,
        member: usize,
    ) -> Self {
        Self {
            translator,
            claims,
            member,
            ops,
            blueprint,
            calls: Vec::new(),
            call: 0,
            ids: FxHashMap::default(),
            pending: Default::default(),
            is_last_pass: false,
            threads: Vec::new(),
            positions: FxHashMap::default(),
            registers: BTreeMap::new(),
            placed: FxHashMap::default(),
        }
    }

    /// Follows control, so a slot is always given out before any op that reads it is linked.
    pub fn link(
        mut self,
        member: &mut Member,
        scope: Bindings,
        parents: &Parents,
    ) -> Translated<(Vec<Thread>, Whereabouts)> {
        let automaton = &self.blueprint.automaton;
        self.declare(member)?;
        self.calls.push(Activation {
            scope,
            ..Activation::default()
        });
        self.target(Automaton::START);
        let mut again = Vec::new();
        while let Some(site) = self.pending.iter_mut().find_map(Vec::pop) {
            self.link_site(site)?;
            if let auto::Op::Switch(_)
            | auto::Op::Test {
                test: auto::Test::Guard(_),
                ..
            } = automaton[site.point].op
            {
                again.push(site);
            }
        }
        self.is_last_pass = true;
        again
            .into_iter()
            .try_for_each(|site| self.link_site(site))?;
        self.translator.scope = self.calls[0].scope.clone();
        member.behaviours = self.behaviours()?;
        let whereabouts = self.whereabouts();
        let threads = (0..self.threads.len()).map(|at| {
            let Strand { control, .. } = self.threads[at];
            let sites = self.threads[at].sites.clone().into_iter();
            let rests = sites
                .map(|site| site.map_or(Ok(Default::default()), |site| self.rest(site, parents)));
            let rests = rests.collect::<Translated<Vec<_>>>()?;
            self.translator.domains[control as usize] = Domain::listed(rests.len());
            Ok(Thread {
                member: self.member,
                role: automaton.threads[at],
                control,
                rests,
            })
        });
        Ok((threads.collect::<Translated<_>>()?, whereabouts))
    }

    /// Gives slots to the threads and the registers.
    fn declare(&mut self, member: &mut Member) -> Translated<()> {
        let span = self.translator.design[member.agent].name.span;
        for &id in &member.threads {
            self.threads.push(Strand {
                id,
                control: self.translator.allocate(Domain::BOOL, 1, span)?,
                sites: Vec::from_iter((id != self.member).then_some(None)),
            });
        }
        for (register, greatest) in self.blueprint.automaton.registers() {
            let slot = self
                .translator
                .allocate(Domain::listed(greatest as usize + 1), 1, span)?;
            self.registers.insert(register, slot);
            member.registers.push(slot);
        }
        Ok(())
    }

    fn link_site(&mut self, site: Site) -> Translated<()> {
        let (design, automaton) = (self.translator.design, &self.blueprint.automaton);
        let point = &automaton[site.point];
        let span = point
            .node
            .map_or(design[automaton.agent].name.span, |node| design[node].span);
        self.translator.spend(4, span)?;
        self.call = site.call;
        std::mem::swap(&mut self.translator.scope, &mut self.calls[site.call].scope);
        for claim in point.claims(design) {
            if let Entry::Vacant(place) = self.placed.entry(claim) {
                place.insert(self.claims.add(self.translator, claim, Some(self.member))?);
            }
        }
        self.ops[self.ids[&site] as usize].kind = self.op(site, &point.op, span)?;
        std::mem::swap(&mut self.translator.scope, &mut self.calls[site.call].scope);
        Ok(())
    }

    pub fn target(&mut self, point: PointId) -> OpId {
        self.target_in(self.call, point)
    }

    /// Those of the running trees, and any `during`.
    fn claims_at(&self, site: Site) -> Vec<ClaimId> {
        let (design, automaton) = (self.translator.design, &self.blueprint.automaton);
        let placed = self
            .frames(site)
            .flat_map(|it| automaton[it.point].claims(design));
        let placed = placed.map(|claim| self.placed[&std::ptr::from_ref(claim)]);
        self.calls[site.call]
            .claims
            .iter()
            .copied()
            .chain(placed)
            .collect()
    }

    fn target_in(&mut self, call: usize, point: PointId) -> OpId {
        let automaton = &self.blueprint.automaton;
        match automaton[point].op {
            auto::Op::Emit(Output::Unlock, next) => return self.target_in(call, next),
            auto::Op::Return(success) => {
                let caller = self.calls[call]
                    .caller
                    .expect("only a called routine returns");
                let next = automaton[caller.point].op.after_return(success);
                return self.target_in(caller.call, next.expect("a call goes on if it can return"));
            }
            auto::Op::Switch(auto::Switch::Unwound) => {
                let caller = self.calls[call]
                    .caller
                    .expect("only a called routine unwinds");
                if let Some(next) = automaton[caller.point].unwind {
                    return self.target_in(caller.call, next);
                }
            }
            _ => {}
        }
        let site = Site { call, point };
        *self.ids.entry(site).or_insert_with(|| {
            let id = self.ops.len() as OpId;
            self.ops.push(Op {
                kind: OpKind::Rest(0, 0),
                node: automaton[point].node,
            });
            let role = automaton.threads[automaton[point].thread.index()];
            self.pending[usize::from(role.is_in_method())].push(site);
            id
        })
    }

    /// The site, then the calls that led to it.
    fn frames(&self, site: Site) -> impl Iterator<Item = Site> {
        std::iter::successors(Some(site), |site| self.calls[site.call].caller)
    }

    fn keep(
        &mut self,
        what: auto::Slot,
        domain: Domain,
        count: usize,
        span: Span,
    ) -> Translated<Slot> {
        let first = self.translator.allocate(domain, count, span)?;
        self.calls[self.call].kept.insert(what, (first, count));
        Ok(first)
    }

    fn kept(&self, what: auto::Slot) -> (Slot, usize) {
        self.calls[self.call].kept[&what]
    }

    fn keep_binder(&mut self, binder: BinderId, domain: Domain, span: Span) -> Translated<Slot> {
        let slot = self.keep(auto::Slot::Binder(binder), domain, 1, span)?;
        let binding = Binding::Scalar(Code::Slot(slot));
        self.translator.scope.binders.insert(binder, binding);
        Ok(slot)
    }

    fn formula(&mut self, formula: &auto::Formula) -> Translated {
        let view = formula.since.map_or(View::Present, |node| {
            let saved = formula.expr.variables(self.translator.design).into_iter();
            let kept = &self.calls[self.call].kept;
            let slot = |var| Some((var, kept.get(&auto::Slot::Saved(node, var))?.0));
            View::Since(saved.filter_map(slot).collect())
        });
        self.translator.viewed(view, &formula.expr)
    }

    fn op(&mut self, site: Site, op: &auto::Op, span: Span) -> Translated<OpKind> {
        Ok(match op {
            auto::Op::Pause(..) | auto::Op::Stop => {
                let point = &self.blueprint.automaton[site.point];
                point
                    .targets()
                    .into_iter()
                    .for_each(|next| _ = self.target(next));
                OpKind::Rest(self.control_of(point.thread), self.position(site))
            }
            &auto::Op::Fault(kind, span) => {
                OpKind::Require(Code::FALSE, kind, span, self.ids[&site])
            }
            auto::Op::Emit(output, next) => {
                let next = self.target(*next);
                self.output(output, next, span)?
            }
            auto::Op::Test {
                test: auto::Test::Guard(guard),
                no,
                ..
            } if self.never_holds(guard) => OpKind::Set(Vec::new(), self.target(*no)),
            auto::Op::Test { test, yes, no } => {
                OpKind::Test(self.test(test, span)?, self.target(*yes), self.target(*no))
            }
            auto::Op::Case(arms) => {
                let arms = arms.iter().map(|(guard, body)| {
                    let guard = guard.as_ref().map(|guard| self.translator.scalar(guard));
                    Ok((guard.transpose()?, self.target(*body)))
                });
                OpKind::Case(arms.collect::<Translated<_>>()?)
            }
            auto::Op::ChooseChild(group, children) => {
                let children = children.iter().map(|&child| self.target(child)).collect();
                OpKind::ChooseChild(self.kept(auto::Slot::Done(*group)).0, children)
            }
            auto::Op::Pick {
                binder,
                condition,
                found,
                none,
            } => {
                let ty = &self.translator.design[*binder].ty;
                let (low, high, domain) = self.translator.extent(ty, span)?;
                OpKind::Pick(Box::new(super::Pick {
                    binder: *binder,
                    slot: self.keep_binder(*binder, domain, span)?,
                    low,
                    high,
                    condition: self.translator.scalar(condition)?,
                    found: self.target(*found),
                    none: self.target(*none),
                }))
            }
            auto::Op::Perform {
                action,
                arguments,
                succeeded,
                failed,
            } => {
                let exits = [Some(*succeeded), *failed];
                OpKind::Perform(Box::new(self.perform(site, *action, arguments, exits)?))
            }
            auto::Op::Poll {
                action,
                arguments,
                succeeded,
                failed,
                pending,
            } => {
                let mut end =
                    self.perform(site, *action, arguments, [Some(*succeeded), *failed])?;
                let (actor, pending) = (Actor::Thread(end.thread), self.target(*pending));
                end.pending = Some(pending);
                self.ops.push(Op {
                    kind: OpKind::Perform(Box::new(end)),
                    node: self.blueprint.automaton[site.point].node,
                });
                let ways = [pending, self.ops.len() as OpId - 1];
                OpKind::Offer(ways.map(|next| (Code::TRUE, actor, next)).into())
            }
            auto::Op::Use {
                tree,
                values,
                entry,
                ..
            } => self.use_tree(site, *tree, values, *entry)?,
            &auto::Op::RunPlan { tree, position, .. } => self.run_plan(site, tree, position),
            auto::Op::Switch(switch) => self.switch(site, switch, span)?,
            auto::Op::Return(_) => unreachable!("a return is followed at once"),
        })
    }

    fn test(&mut self, test: &auto::Test, span: Span) -> Translated {
        Ok(match *test {
            auto::Test::Holds(ref formula) => self.formula(formula)?,
            auto::Test::Guard(ref guard) => self.guard(guard, span)?,
            auto::Test::AllDone(group) => {
                let (first, count) = self.kept(auto::Slot::Done(group));
                Code::all((first..).take(count).map(Code::Slot))
            }
            auto::Test::PastLast(node, index) => {
                let last = Code::Slot(self.kept(auto::Slot::Last(node)).0);
                let index = Code::Slot(self.kept(auto::Slot::Binder(index)).0);
                Code::binary(formula::Op::Lt, last, index, span)
            }
        })
    }

    fn output(&mut self, output: &Output, next: OpId, span: Span) -> Translated<OpKind> {
        let design = self.translator.design;
        let set = |stores| OpKind::Set(stores, next);
        Ok(match *output {
            Output::Require(kind, span, ref what) => {
                OpKind::Require(self.formula(what)?, kind, span, next)
            }
            Output::StartTimer(_, ref time) => {
                let is_defined = Code::then([self.translator.scalar(time)?], Code::TRUE);
                OpKind::Require(
                    is_defined,
                    gdt_core::fault::FaultKind::Defined,
                    time.span,
                    next,
                )
            }
            Output::Control(ref control) => self.control(control, next, span)?,
            Output::Began(goal) => OpKind::Note(Event::Began(goal), next),
            Output::Achieved(goal) => OpKind::Note(Event::Achieved(goal), next),
            Output::Failed(goal) => OpKind::Note(Event::Failed(goal), next),
            Output::Ended(success) => OpKind::Note(Event::Ended(success), next),
            Output::Round(iter) => OpKind::Note(Event::Round(iter), next),
            Output::Save(node, ref vars) => set(self.save(node, vars, span)?),
            Output::SetLocal(var, ref value) => {
                let local = self.translator.variable(var, span)?;
                let slots = self.translator.variables[local].slots.clone();
                OpKind::SetLocal(
                    slots.zip(self.translator.scalars(value)?).collect(),
                    value.span,
                    next,
                )
            }
            Output::Lock(ref locks) => {
                let parts = locks.iter().map(|lock| (lock.var, &lock.cell[..]));
                OpKind::Lock(self.locks_on(parts, span)?, next)
            }
            Output::Unlock => unreachable!("where a member rests says what it holds"),
            Output::BeginGroup(group) => {
                let count = design[group].kind.children().len();
                let first = self.keep(auto::Slot::Done(group), Domain::BOOL, count, span)?;
                set((first..)
                    .take(count)
                    .map(|slot| (slot, Code::FALSE))
                    .collect())
            }
            Output::BeginVariant(iter) => {
                let NodeKind::Iter(Iter {
                    variant: Variant::Given(parts),
                    ..
                }) = &design[iter].kind
                else {
                    unreachable!("only a loop with a variant begins one")
                };
                let first = self.keep(auto::Slot::Variant(iter), Domain::INT, parts.len(), span)?;
                set(vec![(first, Code::Const(-1))])
            }
            Output::Descend(iter, ref parts) => {
                let first = self.kept(auto::Slot::Variant(iter)).0;
                let codes = parts.iter().map(|part| self.translator.scalar(part));
                let codes = codes.collect::<Translated<Vec<_>>>()?;
                for (slot, code) in (first as usize..).zip(&codes) {
                    self.translator.domains[slot] =
                        Domain::range(0, self.translator.bounds(code).high);
                }
                let whole = parts.iter().map(|part| part.span).reduce(Span::to);
                OpKind::Descend(codes, first, whole.unwrap_or(span), next)
            }
            Output::BeginFor {
                node,
                index,
                ref low,
                ref high,
            } => {
                let (low, high) = (self.translator.scalar(low)?, self.translator.scalar(high)?);
                let (lows, highs) = (self.translator.bounds(&low), self.translator.bounds(&high));
                let past = Code::binary(formula::Op::Add, high.clone(), Code::Const(1), span);
                let top = self.translator.bounds(&past).high.max(lows.high);
                let index = self.keep_binder(index, Domain::range(lows.low, top), span)?;
                set(vec![
                    (index, low),
                    (self.keep(auto::Slot::Last(node), highs, 1, span)?, high),
                ])
            }
            Output::Advance(index) => {
                let slot = self.kept(auto::Slot::Binder(index)).0;
                set(vec![(
                    slot,
                    Code::binary(formula::Op::Add, Code::Slot(slot), Code::Const(1), span),
                )])
            }
        })
    }

    fn save(&mut self, node: NodeId, vars: &[VarId], span: Span) -> Translated<Vec<(Slot, Code)>> {
        let mut stores = Vec::new();
        for &var in vars {
            let variable = &self.translator.variables[self.translator.variable(var, span)?];
            let (domain, slots) = (variable.domain, variable.slots.clone());
            let first = self.keep(auto::Slot::Saved(node, var), domain, slots.len(), span)?;
            stores.extend((first..).zip(slots.map(Code::Slot)));
        }
        Ok(stores)
    }

    /// What these stand for, less the member's own variables.
    pub fn in_environment(
        &self,
        vars: impl Iterator<Item = VarId>,
        span: Span,
    ) -> Translated<Vec<usize>> {
        let all = vars.map(|var| self.translator.variable(var, span));
        let mut all = all.collect::<Translated<Vec<_>>>()?;
        all.retain(|&variable| self.translator.variables[variable].member.is_none());
        all.sort_unstable();
        all.dedup();
        Ok(all)
    }
}
