//! The states of a traced design, as far as a budget allows.

use std::collections::VecDeque;
use std::hash::Hash;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use crate::Host;
use crate::drive::{Driver, State, Traced};
use crate::program::Note;
use crate::tree::Status;

/// A position in [`Graph::moves`].
pub type MoveId = usize;

#[derive(Clone, Copy)]
pub struct Move {
    pub from: u32,
    /// `None` where the run ends.
    pub to: Option<u32>,
    pub edge: u32,
}

/// State 0 is the initial one.
pub struct Graph {
    pub moves: Vec<Move>,
    /// Where each state's moves start. One that was not expanded has no entry.
    starts: Vec<u32>,
    pub states: usize,
    pub is_complete: bool,
}

impl Graph {
    /// Breadth first, until there are this many moves.
    pub fn explore(traced: &Traced, driver: &mut Driver, host: Host, budget: usize) -> Graph {
        let is_last = |note: &Note| match note {
            Note::Threw(_) => true,
            Note::Ended(status) => host == Host::TickWhileRunning && *status != Status::Running,
            _ => false,
        };
        let mut seen = IndexSet::<_, FxBuildHasher>::from_iter([packed(&State::new())]);
        let (mut moves, mut starts) = (Vec::new(), vec![0]);
        while let Some(state) = seen
            .get_index(starts.len() - 1)
            .filter(|_| moves.len() < budget)
        {
            let from = starts.len() as u32 - 1;
            driver.successors(unpacked(state), &mut |edge, next| {
                let goes_on = !traced.steps.edges[edge].notes.last().is_some_and(is_last);
                let to = goes_on.then(|| seen.insert_full(packed(&next)).0 as u32);
                moves.push(Move {
                    from,
                    to,
                    edge: edge as u32,
                });
            });
            starts.push(moves.len() as u32);
        }
        Graph {
            moves,
            is_complete: starts.len() > seen.len(),
            starts,
            states: seen.len(),
        }
    }

    pub fn leaving(&self, state: u32) -> Range<MoveId> {
        match self.starts.get(state as usize..state as usize + 2) {
            Some(&[first, end]) => first as usize..end as usize,
            _ => 0..0,
        }
    }

    /// A shortest run from a state, with some memory. `judge` says what a move does to that.
    pub fn search<M: Clone + Eq + Hash>(
        &self,
        start: (u32, M),
        most: usize,
        mut judge: impl FnMut(&M, MoveId) -> Judged<M>,
    ) -> Option<Vec<MoveId>> {
        let mut seen = IndexMap::<_, _, FxBuildHasher>::from_iter([(start, None)]);
        for at in 0..most {
            let (state, memory) = seen.get_index(at)?.0.clone();
            for id in self.leaving(state) {
                match (judge(&memory, id), self.moves[id].to) {
                    (Judged::Found, _) => {
                        let back = std::iter::successors(Some((at, id)), |&(at, _)| seen[at]);
                        let mut run = Vec::from_iter(back.map(|it| it.1));
                        run.reverse();
                        return Some(run);
                    }
                    (Judged::GoOn(memory), Some(to)) => {
                        _ = seen.entry((to, memory)).or_insert(Some((at, id)))
                    }
                    (Judged::GoOn(_), None) | (Judged::Barred, _) => {}
                }
            }
        }
        None
    }
}

pub enum Judged<M> {
    Found,
    GoOn(M),
    Barred,
}

/// A shortest run to each state that some allowed moves lead to.
pub struct Paths {
    last: Vec<Option<u32>>,
    /// The allowed moves that leave those states, nearest first.
    pub moves: Vec<MoveId>,
}

impl Paths {
    pub fn new(graph: &Graph, is_allowed: impl Fn(MoveId) -> bool) -> Paths {
        let mut paths = Paths {
            last: vec![None; graph.states],
            moves: Vec::new(),
        };
        let mut waiting = VecDeque::from([0]);
        while let Some(state) = waiting.pop_front() {
            for id in graph.leaving(state).filter(|&id| is_allowed(id)) {
                paths.moves.push(id);
                if let Some(to) = graph.moves[id]
                    .to
                    .filter(|&to| to != 0 && paths.last[to as usize].is_none())
                {
                    paths.last[to as usize] = Some(id as u32);
                    waiting.push_back(to);
                }
            }
        }
        paths
    }

    /// The run that ends with this move.
    pub fn through(&self, graph: &Graph, id: MoveId) -> Vec<MoveId> {
        let before = |&id: &MoveId| self.last[graph.moves[id].from as usize].map(|it| it as usize);
        let mut run = Vec::from_iter(std::iter::successors(Some(id), before));
        run.reverse();
        run
    }
}

/// Seven bits to a byte: most slots and values are small.
fn packed(state: &State) -> Box<[u8]> {
    let mut bytes = Vec::with_capacity(3 * state.len());
    for mut number in state
        .iter()
        .flat_map(|&(slot, value)| [slot.into(), value as u64])
    {
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
    }
    bytes.into()
}

fn unpacked(bytes: &[u8]) -> State {
    let number = |digits: &[u8]| {
        digits
            .iter()
            .rev()
            .fold(0, |high, low| high << 7 | u64::from(low & 0x7f))
    };
    let mut numbers = bytes.split_inclusive(|byte| *byte < 0x80).map(number);
    std::iter::from_fn(|| Some((numbers.next()? as u32, numbers.next()? as i64))).collect()
}
