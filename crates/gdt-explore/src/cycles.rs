//! Loops and waits that can go on for ever.
//!
//! To leave a loop or a wait and enter it again, a member must rest outside it. So an endless one
//! is a fair cycle among the states in which the member is inside. Each demand of fairness is met
//! by passing some state or taking some step, so a strongly connected component holds a fair cycle
//! if and only if it meets them all.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use gdt_automata::machine::{Duty, Event, Fault, Readiness};
use gdt_core::design::NodeId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{Cursor, Edge, Move, Options, Space, StateId};

/// A cycle through a state. With no moves, the run stays in that state.
#[derive(Clone, Debug)]
pub struct Lasso {
    pub entry: StateId,
    pub moves: Vec<Move>,
}

/// Tarjan's algorithm, without recursion, over vertices numbered from 0.
pub struct Components {
    /// 0 before a vertex is met, then its height on `open` plus one, then `DONE`.
    marks: Vec<u32>,
    open: Vec<u32>,
    /// A vertex, the lowest mark that it reaches, and where its part of `targets` starts.
    path: Vec<(u32, u32, usize)>,
    targets: Vec<u32>,
}

const DONE: u32 = u32::MAX;

impl Components {
    pub fn new(vertices: usize) -> Self {
        Self {
            marks: vec![0; vertices],
            open: Vec::new(),
            path: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// Gives `found` each strongly connected component that `root` leads to and that it has not
    /// been given yet. `expand` appends a vertex's successors, and is called once for each.
    pub fn visit<T>(
        &mut self,
        root: u32,
        context: &mut T,
        mut expand: impl FnMut(&mut T, u32, &mut Vec<u32>),
        mut found: impl FnMut(&mut T, &[u32]),
    ) {
        self.targets.push(root);
        loop {
            let first = self.path.last().map_or(0, |top| top.2);
            let reached = match self.targets.len() > first {
                true => {
                    let vertex = self.targets.pop().expect("there is one above `first`");
                    if self.marks[vertex as usize] == 0 {
                        self.open.push(vertex);
                        self.marks[vertex as usize] = self.open.len() as u32;
                        self.path
                            .push((vertex, self.open.len() as u32, self.targets.len()));
                        expand(context, vertex, &mut self.targets);
                    }
                    self.marks[vertex as usize]
                }
                false => {
                    let Some((vertex, lowest, _)) = self.path.pop() else {
                        return;
                    };
                    if lowest == self.marks[vertex as usize] {
                        found(context, &self.open[lowest as usize - 1..]);
                        for member in self.open.drain(lowest as usize - 1..) {
                            self.marks[member as usize] = DONE;
                        }
                    }
                    lowest
                }
            };
            if let Some(top) = self.path.last_mut() {
                top.1 = top.1.min(reached);
            }
        }
    }
}

/// What a cycle must do at least once.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// The member steps, or has nothing to do, or is refused.
    Serve(usize),
    /// The member is outside this `from world` wait or `decreases *` loop.
    Leave(usize, NodeId),
    /// The member starts a round of this loop.
    Round(usize, NodeId),
}

/// A loop or a wait that must end, and who runs it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Suspect {
    member: usize,
    node: NodeId,
    duty: Duty,
}

impl Space<'_> {
    /// For each loop or wait that need not end, the fair cycle that is nearest to a start.
    pub(crate) fn endless(&self, options: &Options) -> Vec<(Fault, Lasso)> {
        let (machine, mut suspects) = (self.machine, Vec::new());
        for (member, declared) in machine.members.iter().enumerate() {
            let mut duties: Vec<_> = declared
                .rests
                .iter()
                .flat_map(|rest| machine.duties(rest))
                .collect();
            duties.sort_unstable_by_key(|duty| duty.0);
            duties.dedup();
            duties.retain(|&(node, duty)| {
                duty != Duty::Assumed && options.wants(&machine.endless(member, node))
            });
            suspects.extend(
                duties
                    .into_iter()
                    .map(|(node, duty)| Suspect { member, node, duty }),
            );
        }
        let hunt = |&suspect: &Suspect| {
            let lasso = Hunt::new(self, suspect, options).nearest()?;
            Some((machine.endless(suspect.member, suspect.node), lasso))
        };
        let mut found: Vec<_> = suspects.par_iter().filter_map(hunt).collect();
        found.sort_by_key(|(fault, lasso)| (fault.span, lasso.entry));
        found.dedup_by_key(|(fault, _)| fault.span);
        found
    }
}

struct Hunt<'s, 'm> {
    space: &'s Space<'m>,
    options: &'s Options<'s>,
    cursor: Cursor<'s, 'm>,
    suspect: Suspect,
    /// The states in which the member is inside, in order. A position here is a vertex.
    inside: Vec<StateId>,
    /// For each vertex, whether a run might stay in that one state.
    can_stay: Vec<bool>,
    /// The fair component with the lowest state so far, in order.
    best: Vec<StateId>,
}

impl<'s, 'm> Hunt<'s, 'm> {
    fn new(space: &'s Space<'m>, suspect: Suspect, options: &'s Options<'s>) -> Self {
        let rests = space.machine.members[suspect.member].rests.iter();
        let is_inside: Vec<_> = rests
            .map(|rest| rest.within.contains(&suspect.node))
            .collect();
        let rest = |state| space.layout.rest_of(space.store.get(state), suspect.member);
        let inside: Vec<_> = (0..space.expanded as StateId)
            .filter(|&state| is_inside[rest(state)])
            .collect();
        Self {
            space,
            options,
            cursor: space.cursor(),
            suspect,
            can_stay: vec![false; inside.len()],
            inside,
            best: Vec::new(),
        }
    }

    fn nearest(mut self) -> Option<Lasso> {
        let mut components = Components::new(self.inside.len());
        for root in 0..self.inside.len() {
            if self
                .best
                .first()
                .is_some_and(|&best| best <= self.inside[root])
            {
                break;
            }
            components.visit(root as u32, &mut self, Self::expand, Self::judge);
        }
        let component = std::mem::take(&mut self.best);
        Some(self.lasso(*component.first()?, &component))
    }

    fn expand(&mut self, vertex: u32, targets: &mut Vec<u32>) {
        if self.options.is_late() {
            return;
        }
        let (from, mut busy, mut loops) = (self.inside[vertex as usize], false, false);
        self.cursor.successors(from, |_, edge| {
            busy |= edge.mover.is_some() && !edge.is_idle;
            loops |= edge.to == Some(from) && !edge.is_idle;
            let target = edge.to.filter(|&to| to != from);
            targets.extend(
                target
                    .and_then(|to| self.inside.binary_search(&to).ok())
                    .map(|at| at as u32),
            );
        });
        self.can_stay[vertex as usize] = loops || !busy;
    }

    fn judge(&mut self, vertices: &[u32]) {
        if matches!(vertices, [only] if !self.can_stay[*only as usize]) {
            return;
        }
        let mut component: Vec<_> = vertices
            .iter()
            .map(|&at| self.inside[at as usize])
            .collect();
        component.sort_unstable();
        if self.best.first().is_some_and(|&best| best < component[0]) {
            return;
        }
        let mut needs = self.needs(component[0]);
        for &state in &component {
            self.pass(state, &mut needs);
            for (_, met) in self.edges(state, &component, &needs) {
                needs.retain(|need| !met.contains(need));
            }
            if needs.is_empty() {
                self.best = component;
                return;
            }
        }
    }

    /// Of a cycle through this state.
    fn needs(&self, entry: StateId) -> Vec<Need> {
        let (machine, Suspect { member, node, duty }) = (self.space.machine, self.suspect);
        let mut needs = Vec::from_iter((duty == Duty::Loop).then_some(Need::Round(member, node)));
        for member in 0..machine.members.len() {
            let duties = machine.duties(self.space.rest(entry, member));
            let assumed = duties.filter(|&(_, duty)| duty == Duty::Assumed);
            needs.extend(assumed.map(|(node, _)| Need::Leave(member, node)));
            needs.push(Need::Serve(member));
        }
        needs
    }

    /// Drops the needs that a cycle meets by passing this state.
    fn pass(&mut self, state: StateId, needs: &mut Vec<Need>) {
        let stepper = self.cursor.at(state);
        needs.retain(|need| match *need {
            Need::Serve(member) => stepper.readiness(member) == Readiness::Ready,
            Need::Leave(member, node) => stepper.rest(member).within.contains(&node),
            Need::Round(..) => true,
        });
    }

    /// The steps that stay in a component, each with the needs that it meets.
    fn edges(
        &mut self,
        from: StateId,
        component: &[StateId],
        needs: &[Need],
    ) -> Vec<(Edge, Vec<Need>)> {
        let mut edges = Vec::new();
        self.cursor.successors(from, |stepper, edge| {
            let meets = |need: &Need| match *need {
                Need::Serve(member) => edge.mover == Some(member),
                Need::Round(member, node) => {
                    edge.mover == Some(member) && stepper.events().contains(&Event::Round(node))
                }
                Need::Leave(..) => false,
            };
            if !edge.is_idle
                && edge
                    .to
                    .is_some_and(|to| component.binary_search(&to).is_ok())
            {
                edges.push((edge, needs.iter().copied().filter(meets).collect()));
            }
        });
        edges
    }

    /// Goes to the nearest unmet need again and again, and then home.
    fn lasso(&mut self, entry: StateId, component: &[StateId]) -> Lasso {
        let (mut needs, mut moves, mut at) = (self.needs(entry), Vec::new(), entry);
        self.pass(entry, &mut needs);
        while !needs.is_empty() || at != entry {
            at = self.leg(at, entry, component, &mut needs, &mut moves);
        }
        Lasso { entry, moves }
    }

    fn leg(
        &mut self,
        start: StateId,
        home: StateId,
        component: &[StateId],
        needs: &mut Vec<Need>,
        moves: &mut Vec<Move>,
    ) -> StateId {
        let mut came_by = FxHashMap::from_iter([(start, None)]);
        let mut queue = VecDeque::from([start]);
        while let Some(from) = queue.pop_front() {
            for (edge, met) in self.edges(from, component, needs) {
                let to = edge.to.expect("it is in the component");
                let mut left: Vec<_> = needs
                    .iter()
                    .copied()
                    .filter(|need| !met.contains(need))
                    .collect();
                self.pass(to, &mut left);
                if left.len() < needs.len() || (needs.is_empty() && to == home) {
                    let back = std::iter::successors(Some(edge.id), |step| came_by[&step.from]);
                    moves.extend(Vec::from_iter(back).into_iter().rev());
                    *needs = left;
                    return to;
                }
                if let Entry::Vacant(entry) = came_by.entry(to) {
                    entry.insert(Some(edge.id));
                    queue.push_back(to);
                }
            }
        }
        unreachable!("a component that meets every need is strongly connected")
    }
}
