//! An automaton with a copy of each tree for each use, so that a thread's control is one number.

use gdt_core::design::{Claim, Design, Lock, NodeId, TreeId, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

/// A position in [`Inlined`]'s list of calls. The behaviours run in call 0.
pub type CallId = usize;

/// A point in one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub call: CallId,
    pub point: PointId,
}

#[derive(Clone, Debug)]
pub struct Inlined {
    pub automaton: Automaton,
    /// For each thread, its pauses and stops. It starts at the first. `None` is being dead.
    pub rests: Vec<Vec<Option<Site>>>,
    callers: Vec<Option<Site>>,
    callees: FxHashMap<Site, CallId>,
    positions: FxHashMap<Site, usize>,
    parents: Parents,
}

impl Inlined {
    /// `None` if it would have more than `most` sites.
    pub fn new(design: &Design, automaton: Automaton, most: usize) -> Option<Self> {
        let threads = 0..automaton.threads.len();
        let mut inlined = Inlined {
            rests: Vec::from_iter(threads.map(|at| Vec::from_iter((at > 0).then_some(None)))),
            callers: vec![None],
            callees: FxHashMap::default(),
            positions: FxHashMap::default(),
            parents: Parents::new(design),
            automaton,
        };
        let mut seen = FxHashSet::default();
        let mut pending = vec![inlined.follow(0, Automaton::START)];
        while let Some(site) = pending.pop() {
            if seen.insert(site) {
                pending.extend(inlined.discover(site).into_iter().rev());
            }
            if seen.len() > most {
                return None;
            }
        }
        Some(inlined)
    }

    /// Gives the site its call or its position, and lists the sites that it names.
    fn discover(&mut self, site: Site) -> Vec<Site> {
        let point = &self.automaton[site.point];
        match point.op {
            Op::Use { .. } | Op::RunPlan { .. } => {
                self.callees.insert(site, self.callers.len());
                self.callers.push(Some(site));
                return vec![self.enter(site)];
            }
            Op::Pause(..) | Op::Stop => {
                let rests = &mut self.rests[point.thread.index()];
                self.positions.insert(site, rests.len());
                rests.push(Some(site));
            }
            Op::Emit(Output::Control(Control::Put(_, Some(pause))), next) => {
                return vec![self.follow(site.call, next), self.follow(0, pause)];
            }
            _ => {}
        }
        let targets = point.targets().into_iter();
        targets.map(|next| self.follow(site.call, next)).collect()
    }

    /// The site that control reaches when it goes to this point, after any returns.
    pub fn follow(&self, call: CallId, point: PointId) -> Site {
        let caller = self.callers[call].map(|caller| (caller.call, &self.automaton[caller.point]));
        let outer = caller.and_then(|(call, caller)| match self.automaton[point].op {
            Op::Return(success) => Some((call, caller.op.after_return(success)?)),
            Op::Switch(Switch::Unwound) => Some((call, caller.unwind?)),
            _ => None,
        });
        outer.map_or(Site { call, point }, |(call, next)| self.follow(call, next))
    }

    /// The first site of what the [`Op::Use`] or [`Op::RunPlan`] here calls.
    pub fn enter(&self, site: Site) -> Site {
        let entry = match self[site].op {
            Op::Use { entry, .. } => Some(entry),
            Op::RunPlan { tree, position, .. } => {
                (self.user(site.call, tree)).and_then(|user| self[user].op.plan_at(position))
            }
            _ => None,
        };
        self.follow(self.callees[&site], entry.expect("a call has an entry"))
    }

    /// Where this pause or stop stands among its thread's rests.
    pub fn position(&self, rest: Site) -> usize {
        self.positions[&rest]
    }

    /// The calls that led to this one, innermost first.
    pub fn callers(&self, call: CallId) -> impl Iterator<Item = Site> {
        std::iter::successors(self.callers[call], |site| self.callers[site.call])
    }

    fn user(&self, call: CallId, tree: TreeId) -> Option<Site> {
        let mut callers = self.callers(call);
        callers.find(|&site| matches!(self[site].op, Op::Use { tree: used, .. } if used == tree))
    }

    /// Those of the running trees, and any `during`.
    pub fn claims<'d>(&self, design: &'d Design, site: Site) -> Vec<&'d Claim> {
        let mut claims = self[site].claims(design);
        for caller in self.callers(site.call).map(|it| &self[it]) {
            claims.extend(caller.claims(design));
            if let Op::Use { tree, .. } = caller.op {
                claims.extend(&design[tree].claims);
            }
        }
        claims
    }

    /// The variable that `var` stands for in this call.
    pub fn resolve(&self, design: &Design, call: CallId, var: VarId) -> VarId {
        self.automaton.resolve(design, var, |routine| {
            let user = match routine {
                Routine::Tree(tree) => self.user(call, tree),
                Routine::Behaviour | Routine::Plan(..) => None,
            };
            user.expect("only a running tree's parameter is named")
                .point
        })
    }

    /// What a thread holds of the environment while it rests here.
    pub fn locks(&self, design: &Design, rest: Site) -> Vec<Lock> {
        let frames = std::iter::once(rest).chain(self.callers(rest.call));
        let held = frames.flat_map(|frame| {
            self[frame].locks.iter().map(move |lock| Lock {
                var: self.resolve(design, frame.call, lock.var),
                cell: lock.cell.clone(),
            })
        });
        Vec::from_iter(held.filter(|lock| design[lock.var].owner.is_environment()))
    }

    /// The goals, loops and wait of its own that a thread is in while it rests here, innermost first.
    pub fn within(&self, design: &Design, rest: Site) -> Vec<NodeId> {
        let frames = std::iter::once(rest).chain(self.callers(rest.call));
        let each = frames.flat_map(|frame| self.parents.within(design, &self[frame]));
        each.collect()
    }
}

impl std::ops::Index<Site> for Inlined {
    type Output = Point;

    fn index(&self, site: Site) -> &Point {
        &self.automaton[site.point]
    }
}
